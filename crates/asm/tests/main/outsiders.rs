//! What llc prints, and what llvm-objdump makes of it.

use wavefence_asm::Dialect;
use wavefence_machine::{FunctionKind, Layout};

use crate::*;

const MODULE: &str = r#"
@table = addrspace(4) constant [2 x i32] [i32 7, i32 9]
define float @helper(float %x) noinline {
  %y = fmul float %x, 1234.5
  ret float %y
}
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %skip = icmp eq i32 %n, 0
  br i1 %skip, label %exit, label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %x = load float, ptr addrspace(4) %at
  %y = call float @helper(float %x)
  %old = atomicrmw fadd ptr addrspace(1) %p, float %y seq_cst
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
"#;

#[test]
fn a_dump_and_its_disassembly_have_the_same_code_and_branches() {
    for mcpu in ["gfx700", "gfx803", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1250"] {
        let flag = format!("--mcpu={mcpu}");
        // So few bits turn most branches into long ones.
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &flag, "-amdgpu-s-branch-bits=5"];
        let dump = String::from_utf8(llvm("llc", &flags, MODULE.as_bytes())).unwrap();
        let program = clean(mcpu, &*dump).program;
        let kinds: Vec<_> = program.functions.iter().map(|function| function.kind).collect();
        assert_eq!(kinds, [FunctionKind::Callable, FunctionKind::Kernel], "{mcpu}");
        let cfg = wavefence_machine::Cfg::new(&program);
        assert!(
            cfg.blocks.iter().all(|block| block.exit != Some(wavefence_machine::Exit::Unknown)),
            "{mcpu}"
        );
        // LLVM has no disassembler for gfx7.
        if mcpu == "gfx700" {
            continue;
        }
        let object = llvm("llvm-mc", &["-triple=amdgcn-amd-amdhsa", &flag, "-filetype=obj"], dump.as_bytes());
        let text = String::from_utf8(llvm("llvm-objdump", &["-d", &flag, "-"], &object)).unwrap();
        let listing = clean(mcpu, &*text);
        assert_eq!(listing.dialect, Dialect::Objdump);
        let layout = Layout::new(&program);
        let listed_address = |id: u32| {
            let span = listing.program.origin(wavefence_machine::InstId(id)).span;
            u64::from_str_radix(&text[span.end as usize..].split_once("// ").unwrap().1[..12], 16).unwrap()
        };
        let address = |id| layout.address(wavefence_machine::InstId(id));
        let ours: Vec<_> =
            jumps(&program).into_iter().map(|(from, to)| (address(from), to.map(address))).collect();
        let theirs: Vec<_> = jumps(&listing.program)
            .into_iter()
            .map(|(from, to)| (listed_address(from), to.map(listed_address)))
            .collect();
        assert_eq!(ours, theirs, "{mcpu}");
    }
}
