//! One call of each intrinsic. It must assemble, and where llc makes one instruction of it, ours must have the
//! same opcode, modifiers and operands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wavefence_testkit::Gpu;

const SIGNATURES: &str = include_str!("../../../../ir/src/verify/intrinsics.txt");

/// Intrinsics whose types are open, in the notation of the signatures. `=` gives a literal, and `s:` an SGPR.
const INSTANCES: &str = "
rcp.f32 float float
rcp.f16 half half
rsq.f64 double double
sqrt.f32 float float
sin.f32 float float
cos.f16 half half
tanh.f32 float float
log.f32 float float
exp2.f32 float float
fract.f32 float float
rcp.bf16 bfloat bfloat
frexp.mant.f32 float float
frexp.exp.i32.f64 i32 double
fmed3.f32 float float float float
div.fixup.f32 float float float float
trig.preop.f64 double double i32
ubfe.i32 i32 i32 i32 i32
sbfe.i32 i32 i32 i32 i32
sffbh.i32 i32 i32
mul.u24.i32 i32 i32 i32
bitop3.i32 i32 i32 i32 i32 i32=27
update.dpp.i32 i32 i32 i32 i32=273 i32=3 i32=5 i1=1
update.dpp.f32 float float float i32=320 i32=15 i32=15 i1=0
mov.dpp8.i32 i32 i32 i32=342391
permlane16.i32 i32 i32 i32 s:i32 s:i32 i1=1 i1=0
permlanex16.i32 i32 i32 i32 s:i32 s:i32 i1=0 i1=1
ds.read.tr8.b64.v2i32 2*i32 p3
ds.load.tr16.b128.v8i16 8*i16 p3
global.load.tr.b64.v2i32 2*i32 p1
permlane.xor.f32 float float s:i32 s:i32
ptr.s.buffer.load.v2i32 2*i32 s:p8 s:i32 i32=0
s.prefetch.inst.p4 void s:p4 i32=3
raw.buffer.load.v4f32 4*float s:4*i32 i32 s:i32 i32=3
raw.ptr.buffer.load.i16 i16 s:p8 i32 s:i32 i32=2
raw.buffer.store.v2i32 void 2*i32 s:4*i32 i32 s:i32 i32=17
raw.buffer.load.format.v2f32 2*float s:4*i32 i32 s:i32 i32=0
struct.buffer.store.format.v4f32 void 4*float s:4*i32 i32 i32 s:i32 i32=1
struct.ptr.buffer.load.i32 i32 s:p8 i32 i32 s:i32 i32=0
struct.buffer.atomic.umax.i64 i64 i64 s:4*i32 i32 i32 s:i32 i32=2
raw.buffer.atomic.cmpswap.i32 i32 i32 i32 s:4*i32 i32 s:i32 i32=0
image.load.2d.v4f32.i32.v8i32 4*float i32=15 i32 i32 s:8*i32 i32=0 i32=1
image.store.mip.1d.v4f32.i32.v8i32 void 4*float i32=15 i32 i32 s:8*i32 i32=0 i32=0
image.atomic.add.1d.i32.i32.v8i32 i32 i32 i32 s:8*i32 i32=0 i32=0
image.sample.c.l.2darray.f32.f32.v8i32.v4i32 float i32=2 float float float float float s:8*i32 s:4*i32 i1=1 i32=0 i32=0
image.gather4.lz.o.2d.v4f32.f32.v8i32.v4i32 4*float i32=4 i32 float float s:8*i32 s:4*i32 i1=0 i32=0 i32=0
mfma.scale.f32.16x16x128.f8f6f4.v8i32.v4i32 4*float 8*i32 4*i32 4*float i32=1 i32=4 i32=1 i32 i32=2 i32
wmma.f32.16x16x16.f16.v8f32.v16f16 8*float 16*half 16*half 8*float
wmma.f32.16x16x16.f16.v8f32.v8f16 8*float 8*half 8*half 8*float
wmma.f16.16x16x16.f16.tied.v16f16.v16f16 16*half 16*half 16*half 16*half i1=1
wmma.i32.16x16x16.iu8.v8i32.v4i32 8*i32 i1=1 4*i32 i1=0 4*i32 8*i32 i1=1
swmmac.i32.16x16x32.iu8.v8i32.v2i32.v4i32.i16 8*i32 i1=0 2*i32 i1=1 4*i32 8*i32 i16 i1=0
wmma.f32.16x16x32.f16.v8f32.v16f16 8*float 16*half 16*half i16=2 8*float i1=0 i1=1
wmma.scale.f32.16x16x128.f8f6f4.v8f32.v8i32.v8i32 8*float i32=4 8*i32 i32=4 8*i32 i16=1 8*float i32=1 i32=0 i32 i32=0 i32=0 i32 i1=1 i1=0
";

/// llc fails on these as they are called here: `s.setreg` of a VGPR, and `fdot2c` with a clamp.
const NOT_IN_LLC: [&str; 2] = ["s.setreg", "fdot2c.f32.bf16"];

/// What no callable function can use, what only gfx6 or gfx13 has, and what is not supported.
const NOT_HERE: &str = "buffer.wbinvl1.sc cvt.scalef32.pk32.bf6.f32 cvt.scalef32.pk32.fp6.f32 \
    groupstaticsize implicit.buffer.ptr init.exec init.exec.from.input \
    init.whole.wave interp.inreg.p10 interp.inreg.p10.f16 interp.inreg.p2 interp.inreg.p2.f16 interp.p10.rtz.f16 \
    interp.p2.rtz.f16 kill lds.kernel.id lds.param.load s.alloc.vgpr wqm.demote";

fn type_of(pattern: &str) -> String {
    match (pattern.split_once('*'), pattern.strip_prefix('p')) {
        (Some((count, element)), _) => format!("<{count} x {element}>"),
        (_, Some(space)) => format!("ptr addrspace({space})"),
        _ => pattern.into(),
    }
}

fn function(signature: &str) -> (&str, String) {
    let mut parts = signature.split(' ');
    let (name, result) = (parts.next().unwrap(), type_of(parts.next().unwrap()));
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (index, pattern) in parts.enumerate() {
        match pattern.replace('!', "=1").split_once('=') {
            Some((ty, literal)) => arguments.push(format!("{ty} {literal}")),
            None => {
                let ty = type_of(pattern.trim_start_matches("s:"));
                parameters
                    .push(format!("{ty} {} %a{index}", if pattern.starts_with("s:") { "inreg" } else { "" }));
                arguments.push(format!("{ty} %a{index}"));
            }
        }
    }
    let (named, returned) = if result == "void" { ("", "") } else { ("%r =", "%r") };
    let call = format!("{named} call {result} @llvm.amdgcn.{name}({})", arguments.join(", "));
    (
        name,
        format!(
            "define {result} @f.{name}({}) {{\n{call}\nret {result} {returned}\n}}\n",
            parameters.join(", ")
        ),
    )
}

/// `v2`, `v2.l` and `v[2:3]` as single registers.
fn registers(operand: &str) -> Option<Vec<String>> {
    let (file, numbers) = operand.split_at_checked(1).filter(|(file, _)| "vsa".contains(file))?;
    let numbers = numbers.trim_matches(['[', ']']).trim_end_matches(".l");
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some((first.parse::<u16>().ok()?..=last.parse().ok()?).map(|number| format!("{file}{number}")).collect())
}

/// Without the brackets of a list of addresses, or the zeros that may end a list of bits.
fn bare(word: &str) -> String {
    let word = word.trim_end_matches(',').trim_start_matches('[');
    let word =
        if word.matches(']').count() > word.matches('[').count() { &word[..word.len() - 1] } else { word };
    word.strip_suffix(",0]").map_or(word.into(), |shorter| bare(&format!("{shorter}]")))
}

/// The instructions that are no copies or waits, with each register named for the argument that it holds.
/// A first operand that is only written is left out.
fn essence(body: &str) -> Vec<String> {
    const ALSO_READ: [&str; 7] = ["atomic", "store", "_dpp", "lane16_", "lanex16_", "smfmac", "swmmac"];
    let (mut holds, mut found) = (HashMap::<String, String>::new(), Vec::new());
    let lines = body.lines().filter_map(|line| line.strip_prefix('\t')?.split(';').next());
    for line in lines.flat_map(|line| line.split(" :: ")) {
        let words: Vec<String> = line.split_whitespace().map(bare).collect();
        let Some((mnemonic, words)) = words.split_first().filter(|_| !line.starts_with('.')) else {
            continue;
        };
        let starts = |all: &str| all.split(' ').any(|start| mnemonic.starts_with(start));
        let origin = |name: String| holds.get(&name).cloned().unwrap_or(name);
        let named = |word: &String| {
            registers(word).map_or(vec![word.clone()], |all| all.into_iter().map(origin).collect())
        };
        let operands: Vec<Vec<String>> = words.iter().map(named).collect();
        if starts("v_mov_b v_dual_mov v_accvgpr v_readfirstlane s_mov") && !mnemonic.contains("dpp") {
            holds.extend(
                registers(&words[0]).unwrap_or_default().into_iter().zip(operands[1].iter().cloned().cycle()),
            );
        } else if !starts("s_wait_ s_waitcnt s_nop s_delay s_setpc s_set_pc v_nop") {
            let is_written = words.first().and_then(|word| registers(word)).is_some()
                && !ALSO_READ.iter().any(|part| mnemonic.contains(part));
            let stem = mnemonic.replace("_e32", "").replace("_e64", "");
            found.push(format!("{stem} {}", operands[usize::from(is_written)..].concat().join(" ")));
        }
    }
    found
}

fn bodies(assembly: &str) -> BTreeMap<&str, &str> {
    let body = |text| {
        let (name, body) = str::split_once(text, ':')?;
        Some((name, body.split(".Lfunc_end").next()?))
    };
    assembly.split("\nf.").skip(1).filter_map(body).collect()
}

#[test]
fn every_intrinsic_assembles_and_agrees_with_llc() {
    let closed = SIGNATURES.lines().filter_map(|line| line.strip_prefix("amdgcn."));
    let closed = closed.filter(|line| !line.contains(['@', '?', '{']) && !line.contains("metadata"));
    let functions: BTreeMap<_, _> = closed.chain(INSTANCES.trim().lines()).map(function).collect();
    let module: String = functions.values().cloned().collect();
    let (mut compiled, mut compared, mut differences) = (BTreeSet::new(), 0, Vec::new());
    for mcpu in "gfx700 gfx908 gfx942 gfx950 gfx1010 gfx1100 gfx1170 gfx1200 gfx1250".split(' ') {
        // LLVM 24 names halves of VGPRs wherever there are such.
        let gpu = Gpu::new(mcpu, if mcpu.starts_with("gfx12") { "+real-true16" } else { "" });
        let report = wavefence_core::analyze(&gpu.request(&module));
        // A refusal that speaks of an instruction says that the target lacks it.
        let is_plain = |it: &str| {
            it.starts_with(&format!("{mcpu} has no ")) || !it.contains("`v_") && !it.contains("`s_")
        };
        let unclear = report.diagnostics.iter().find(|it| !is_plain(&it.message));
        assert!(unclear.is_none(), "{unclear:?}");
        let ours = report.listing.unwrap().text;
        gpu.assemble(&ours).unwrap_or_else(|why| panic!("{mcpu}: {why}"));
        let ours = bodies(&ours);
        compiled.extend(ours.keys().map(|name| name.to_string()));
        let taken: String =
            ours.keys().filter(|name| !NOT_IN_LLC.contains(name)).map(|name| &*functions[name]).collect();
        let theirs = gpu.llc_24(&taken, &[]).unwrap_or_else(|why| panic!("{mcpu}: {why}"));
        // llc prints an offset of 0, and marks what never changes.
        let theirs = theirs.replace(" offset:0x0 nv", "").replace(" offset:0x0\n", "\n");
        for (name, body) in bodies(&theirs) {
            if let ([theirs], ours) = (&essence(body)[..], essence(ours[name]))
                && !theirs.contains("exec")
                // llc spells the high half of this source with `op_sel`. The encoding is the same.
                && !(name.starts_with("cvt.pk.f32.") && ours.concat().ends_with(".h"))
            {
                compared += 1;
                if ours != [theirs.clone()] {
                    differences.push(format!("{mcpu} {name}: {ours:?}, and llc has {theirs:?}"));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared > 700, "only {compared} were compared");
    let left: Vec<_> = functions.keys().filter(|name| !compiled.contains(**name)).copied().collect();
    assert_eq!(left, NOT_HERE.split_whitespace().collect::<Vec<_>>());
}

#[test]
fn an_accumulator_stays_in_its_registers_through_a_loop() {
    let ir = r#"
define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x half> %a, <4 x half> %b, i32 %n) "amdgpu-flat-work-group-size"="1,256" {
entry:
  br label %loop
loop:
  %sum = phi <16 x float> [ zeroinitializer, %entry ], [ %again, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %once = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %a, <4 x half> %b, <16 x float> %sum, i32 0, i32 0, i32 0)
  %again = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %b, <4 x half> %a, <16 x float> %once, i32 0, i32 0, i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store <16 x float> %again, ptr addrspace(1) %out
  ret void
}"#;
    for (mcpu, size) in [("gfx908", "256"), ("gfx942", "256"), ("gfx942", "1024")] {
        let code = super::code(mcpu, &ir.replace("256", size));
        let first = code.iter().position(|line| line.starts_with("v_mfma")).unwrap();
        let rest: Vec<_> = code[first..].iter().take_while(|line| !line.starts_with("s_cbranch")).collect();
        assert!(
            !rest.iter().any(|line| line.starts_with("v_accvgpr") || line.starts_with("v_mov")),
            "{code:#?}"
        );
        assert_eq!(code[first].contains(" a["), size == "256", "{code:#?}");
    }
}
