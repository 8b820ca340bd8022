//! The counters of every memory instruction, against the waits that llc puts after it.
//!
//! llvm-mc turns the example of each form into LLVM's own opcode and operands. Those become a machine
//! function, in which each instruction is followed by a soft wait for 0 on every counter. llc's wait
//! pass keeps only the counts of a soft wait that something has raised.

use enumset::EnumSet;
use wavefence_isa::{
    Class, Counter, Event, Feature, Form, Generation, Implicit, Opcode, Operand, Os, Processor, Role, Target,
};

use crate::assembler::{print, single_forms};
use crate::llvm_mc::{Differences, output_of, start};

const FAMILIES: &str =
    "gfx600 gfx700 gfx803 gfx900 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1200 gfx1250 gfx1310";
/// The parser wants each instruction's implicit operands, and takes more.
const IMPLICIT: &str = "implicit $exec, implicit $m0, implicit $flat_scr, implicit $scc";
const COPY_COUNTS: &str =
    ", implicit $asynccnt, implicit-def $asynccnt, implicit $tensorcnt, implicit-def $tensorcnt";
/// gfx12 has no soft wait for expcnt, so this draws one.
const OVERWRITE: &str = "$vgpr0 = V_MOV_B32_e32 0, implicit $exec";

#[test]
fn counters_are_those_that_llc_waits_on() {
    let mut differences = Differences::default();
    let mut compared = 0;
    for name in FAMILIES.split(' ') {
        let target = &Target::parse(name, "", "").unwrap();
        let event = |form: Form| form.event(&form.example(target).1);
        let mut forms: Vec<_> =
            single_forms(target).into_iter().filter(|&form| event(form).is_some()).collect();
        // The commit that reads MIR has no indexed descriptors yet.
        forms.retain(|form| form.slots().iter().all(|slot| slot.role != Role::Resource || slot.width > 1));
        // On gfx6 the pass takes the descriptor of a copy to LDS for its data, and asserts.
        forms.retain(|&form| target.generation > Generation::Gfx6 || event(form) != Some(Event::LdsDma));
        let waited = waits_after(&machine_instructions(&forms, target), target);
        assert_eq!(waited.len(), forms.len());
        for (&form, theirs) in forms.iter().zip(waited) {
            let event = event(form).unwrap();
            let ours = as_llc_counts(form, event, target);
            if theirs != ours {
                differences.add(
                    &format!("{event:?}: {ours:?}, and llc {theirs:?}"),
                    target,
                    form.to_string(),
                );
            }
        }
        compared += forms.len();
    }
    differences.assert_none();
    assert!(compared > 5000, "only {compared} forms were compared");
    println!("compared {compared} forms");
}

/// The counters that llc 24 should wait on: ours, but for its known differences.
fn as_llc_counts(form: Form, event: Event, target: &Target) -> EnumSet<Counter> {
    let ours = target.counters_for(event);
    let writes_memory = form.is(Class::Store) || form.is(Class::Atomic);
    match event {
        // It leaves these two counters to the programmer.
        _ if ours == Counter::Async || ours == Counter::Tensor => EnumSet::empty(),
        // It misses `buffer_inv`, and takes a copy from scratch to LDS for a flat access.
        Event::Invalidate if target.generation == Generation::Gfx9 => EnumSet::empty(),
        Event::LdsDma if form.is(Class::Scratch) => ours | Counter::Lgkm,
        // On gfx6 expcnt guards the data registers, which is no part of completion.
        _ if target.generation == Generation::Gfx6 && writes_memory && !form.is(Class::Ds) => {
            ours | Counter::Exp
        }
        _ => ours,
    }
}

/// One line of MIR for each form.
fn machine_instructions(forms: &[Form], target: &Target) -> Vec<String> {
    let line = |form: &Form| {
        let (operands, modifiers) = form.example(target);
        print(*form, &operands, &modifiers, target) + "\n"
    };
    let listing =
        output_of("llvm-mc-24", &["--show-inst"], target, &forms.iter().map(line).collect::<String>());
    let instruction = |(form, listed): (&Form, &str)| {
        let mut opcode = listed.split([' ', '\n', '>']).nth(1).unwrap().to_owned();
        // The pass knows these by their opcodes before encoding, which lack the generation.
        if form.is(Class::Salu) || form.is(Class::CacheControl) || form.is(Class::AlwaysGds) {
            opcode.truncate(opcode.find(char::is_lowercase).map_or(opcode.len(), |at| at - 1));
        }
        // The assembler picks the returning opcode of an image atomic, with or without its modifier.
        let has_false_result = form.is(Class::Image) && form.is(Class::Atomic) && !form.is(Class::Returns);
        if has_false_result {
            opcode = opcode.replacen("_V", "_NORTN_V", 1);
        }
        let operand = |text: &str| match text.split('>').next().unwrap().split_once(':').unwrap() {
            ("Reg", name) => format!("${}", name.to_lowercase()),
            (_, number) => number.into(),
        };
        let operands: Vec<_> =
            listed.split("<MCOperand ").skip(1 + usize::from(has_false_result)).map(operand).collect();
        let written = form.slots().iter().filter(|slot| slot.access.writes()).count();
        let (results, sources) = operands.split_at(written + 2 * usize::from(form.is(Class::UpdatesRay)));
        let scc = if form.implicit_writes().contains(Implicit::Scc) { ", implicit-def $scc" } else { "" };
        let counters = form.usual_event().map(|event| target.counters_for(event)).unwrap_or_default();
        let counts = if counters.is_disjoint(Counter::Async | Counter::Tensor) { "" } else { COPY_COUNTS };
        let sources = [sources, &[format!("{IMPLICIT}{scc}{counts}")]].concat().join(", ");
        format!("{}{}{opcode} {sources}", results.join(", "), if results.is_empty() { "" } else { " = " })
    };
    forms.iter().zip(listing.split("<MCInst #").skip(1)).map(instruction).collect()
}

fn waits_after(instructions: &[String], target: &Target) -> Vec<EnumSet<Counter>> {
    let soft: &[&str] = match target.generation {
        Generation::Gfx12 | Generation::Gfx13 => &[
            "LOADCNT_soft 0",
            "STORECNT_soft 0",
            "SAMPLECNT_soft 0",
            "BVHCNT_soft 0",
            "DSCNT_soft 0",
            "KMCNT_soft 0",
        ],
        Generation::Gfx10 | Generation::Gfx11 => &["_soft 0", "_VSCNT_soft undef $sgpr_null, 0"],
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => &["_soft 0"],
    };
    let start = if target.generation >= Generation::Gfx12 { "S_WAIT_" } else { "S_WAITCNT" };
    let soft: String = soft.iter().map(|wait| format!("    {start}{wait}\n")).collect();
    // `failedISel` turns off the verifier, which expects the opcodes from before encoding.
    let function = |(index, instruction): (usize, &String)| {
        format!(
            "---\nname: f{index}\nfailedISel: true\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n    {instruction}\n{soft}    {OVERWRITE}\n    S_ENDPGM 0\n...\n"
        )
    };
    let functions: String = instructions.iter().enumerate().map(function).collect();
    let result = output_of(
        "llc-24",
        &["-x=mir", "-run-pass=si-insert-waitcnts", "-simplify-mir", "-o=-"],
        target,
        &functions,
    );
    let counters = |line: &str| {
        // A wait on several counters names them: `S_WAITCNT .Vmcnt_0_Lgkmcnt_0`.
        if let Some((_, fields)) = line.trim().strip_prefix("S_WAIT").and_then(|rest| rest.split_once(" .")) {
            let is_named =
                |counter: &Counter| fields.split('_').any(|it| it.eq_ignore_ascii_case(counter.name()));
            return Some(EnumSet::all().iter().filter(is_named).collect());
        }
        let opcode =
            Opcode::named(&line.split_whitespace().next()?.trim_end_matches("_soft").to_lowercase())?;
        let count = Operand::integer(line.rsplit(' ').next()?.parse().ok()?);
        let form = opcode.forms(target).next()?;
        let wait =
            form.wait(&[Operand::NULL, count][2_usize.saturating_sub(form.slots().len())..], target)?;
        Some(wait.iter().map(|(counter, _)| counter).collect::<EnumSet<_>>() - Counter::X)
    };
    let of_function = |body: &str| body.lines().filter_map(counters).flatten().collect();
    result.split("bb.0:").skip(1).map(|rest| of_function(rest.split(OVERWRITE).next().unwrap())).collect()
}

#[test]
fn resources_are_those_that_llc_assumes() {
    for processor in Processor::all().filter(|processor| !processor.is_generic() && !processor.is_retired()) {
        let target = &Target::new(processor, Os::Hsa);
        let kernel =
            |name, body: &str| format!("define amdgpu_kernel void @{name}() {{\n{body}\nret void\n}}\n");
        let uses_vgprs = |count: u32| format!("call void asm sideeffect \"\", \"~{{v{}}}\"()", count - 1);
        let counts = [1, 73, 97, 129];
        let kernels = counts.map(|count| kernel(format!("v{count}"), &uses_vgprs(count))).concat();
        let listing = output_of("llc-24", &["-O0", "-o=-"], target, &kernels);
        let theirs: Vec<u32> =
            listing.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")?.parse().ok()).collect();
        let waves =
            |count: u32| target.vgprs_per_simd() / count.next_multiple_of(target.vgpr_allocation_block());
        // With this bug every wave takes 96 SGPRs and the trap handler 16, and those run out first.
        let most = if target.has(Feature::SgprInitBug) { 7 } else { target.waves_per_simd() };
        let ours = counts.map(|count| waves(count).min(most));
        assert_eq!(theirs, ours, "{processor}");

        let too_much = "@lds = addrspace(3) global [999999 x i8] poison\n".to_owned()
            + &kernel("k".into(), "store volatile i8 0, ptr addrspace(3) @lds");
        let errors = String::from_utf8(start("llc-24", &["-O0", "-o=-"], target, &too_much).stderr).unwrap();
        assert!(errors.contains(&format!("exceeds limit ({})", target.lds_bytes())), "{processor}: {errors}");
    }
}
