//! The program that the code generator returns is the one that a reader finds in its listing.

use std::fmt::Write;

use wavefence_codegen::{Output, Why};
use wavefence_machine::{Definition, LabelId, Layout, Program, Reference};
use wavefence_testkit::Gpu;
use wavefence_text::ReasonKind;

const MODULE: &str = r#"
@table = internal addrspace(4) constant [3 x i32] [i32 1, i32 0, i32 3], align 16
@text = addrspace(1) constant [3 x i8] c"ab\00"
@zeros = addrspace(1) global [5 x i64] zeroinitializer
@pointers = addrspace(1) constant { i8, ptr addrspace(4) } { i8 7, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 8) }
@second = internal alias i64, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @zeros, i64 8)
@shared = internal addrspace(3) global [64 x i32] poison

declare i32 @elsewhere(i32)

define internal i32 @helper(ptr %p, i32 %i) {
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %a = load i32, ptr addrspace(4) %at
  %b = load atomic i32, ptr %p syncscope("agent") acquire, align 4
  %sum = add i32 %a, %b
  ret i32 %sum
}

define amdgpu_kernel void @looping(ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  fence syncscope("workgroup") release
  br label %loop
loop:
  %i = phi i32 [ %id, %entry ], [ %next, %loop ]
  %old = atomicrmw add ptr addrspace(1) %out, i32 %i seq_cst
  store i32 %old, ptr addrspace(3) %slot
  %next = call i32 asm sideeffect "s_branch .Lover${:uid}\0As_nop 1\0A.Lover${:uid}:\0Av_or_b32 $0, 1, $1", "=v,v"(i32 %old)
  %done = icmp uge i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  store i32 %next, ptr addrspace(1) @second
  ret void
}

define amdgpu_kernel void @"two calls"(ptr %p, i8 %small, ptr addrspace(3) %dynamic) {
  %a = call i32 @helper(ptr %p, i32 2)
  %b = call i32 @elsewhere(i32 %a)
  store atomic i32 %b, ptr %p release, align 4
  ret void
}
"#;

/// All that a program holds, but for its origins and the numbers of its labels.
fn described(program: &Program) -> String {
    let (mut text, layout) = (String::new(), Layout::new(program));
    let label = |label: LabelId| format!("{} at {:?}", program.label_name(label), program.definition(label));
    let reference = |reference: &Reference| match *reference {
        Reference::Symbol { label: symbol, relocation, addend } => {
            format!("{} {relocation:?} {addend}", label(symbol))
        }
        ref other => format!("{other:?}"),
    };
    for function in &program.functions {
        let name = function.name.map(label);
        writeln!(text, "{name:?} {:?} {:?} {:?}", function.kind, function.ids().len(), function.descriptor)
            .unwrap();
        for id in function.ids() {
            let inst = program.instruction(id).unwrap();
            write!(text, "{:#x} {} {:?}", layout.address(id), inst.form, inst.form.encoding()).unwrap();
            match inst.operands.last() {
                Some(&wavefence_isa::Operand::Label(to)) => writeln!(text, " {}", label(LabelId(to))),
                Some(&wavefence_isa::Operand::Text(index)) => {
                    writeln!(text, " {}", reference(program.reference(index)))
                }
                _ => writeln!(text, " {}", program.instruction_text(id)),
            }
            .unwrap();
        }
    }
    for section in &program.data {
        let references: Vec<_> =
            section.references.iter().map(|(at, len, to)| (at, len, reference(to))).collect();
        let mut bytes = section.bytes.clone();
        bytes.resize(section.size as usize, 0);
        writeln!(text, "{} {bytes:?} {references:?}", section.name).unwrap();
    }
    let in_data = program.labels().filter(|&it| matches!(program.definition(it), Definition::Data { .. }));
    let mut variables: Vec<_> = in_data.map(label).collect();
    variables.sort();
    text + &variables.join("\n")
}

#[test]
fn the_program_equals_what_reading_its_listing_gives() {
    for mcpu in ["gfx700", "gfx900", "gfx942", "gfx1010", "gfx1100", "gfx1200", "gfx1250"] {
        let gpu = Gpu::new(mcpu, "");
        let (report, machine) = wavefence_core::compile_program(&gpu.request(MODULE));
        assert!(!report.has_errors(), "{mcpu}: {:?}", report.diagnostics);
        let (listing, machine) = (report.listing.unwrap(), machine.unwrap());
        let read = wavefence_asm::read(&*listing.text, &machine.program.target);
        assert_eq!(read.diagnostics, [], "{mcpu}");
        assert_eq!(machine.program.functions.len(), 3);
        let (own, others) = (described(&machine.program), described(&read.program));
        for (own, other) in own.lines().zip(others.lines()) {
            assert_eq!(own, other, "{mcpu}");
        }
        assert_eq!(own.len(), others.len(), "{mcpu}");
        for (id, &line) in machine.program.ids().zip(&machine.lines) {
            let start = machine.program.origin(id).span.start as usize;
            let source_line = 1 + MODULE[..start].matches('\n').count() as u32;
            assert_eq!(source_line, listing.source_lines[line as usize - 1], "{mcpu}");
        }
        let listed = machine.into_listed(&listing.text);
        assert!(listed.ids().all(|id| listed.origin(id) == read.program.origin(id)), "{mcpu}");
    }
}

#[test]
fn a_program_needs_no_listing_and_its_waits_name_their_producers() {
    let ((module, _), target) = (wavefence_ir::read(MODULE), Gpu::new("gfx942", "").target());
    let compiled = wavefence_codegen::compile(&module, &target, "", &mut |_| target, Output::Program(None));
    assert_eq!(compiled.listing.text, "");
    let machine = compiled.machine.unwrap();
    let waits: Vec<_> = machine.explanations.iter().filter(|it| it.why.kind() == ReasonKind::Wait).collect();
    assert!(waits.iter().any(|wait| wait.inst >= machine.program.functions[2].start));
    for wait in waits {
        let Why::Hazard(hazard) = &wait.why else { panic!("{wait:?}") };
        let [own, producer] =
            [wait.inst, hazard.producer.unwrap()].map(|id| machine.program.instruction(id).unwrap());
        assert_eq!(own.form.wait(own.operands, &target).unwrap().get(hazard.counter), Some(hazard.count));
        assert!(producer.form.event(producer.modifiers).is_some(), "{wait:?}");
        assert!(wait.inst < hazard.consumer);
    }
}

#[test]
fn scratch_pk() {
    use wavefence_isa::*;
    let v: Vec<_> = Opcode::all()
        .filter(|o| {
            o.name().starts_with("v_pk_")
                != matches!(o.operation(), Operation::Arithmetic(a) if a.shape == operation::Shape::Packed)
        })
        .map(|o| o.name())
        .collect();
    println!("PK {v:?}");
}
