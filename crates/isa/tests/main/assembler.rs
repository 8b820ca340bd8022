//! The table against llvm-mc, on every distinct processor.

use wavefence_isa::{Class, Form, Modifiers, Opcode, Operand, Suffix, Target, select};

use crate::llvm_mc::{Differences, assemble, distinct_targets, start};

pub fn print(form: Form, operands: &[Operand], modifiers: &Modifiers, target: &Target) -> String {
    let mut text = String::new();
    form.write(&mut text, operands, modifiers, target, |out, _| out.push_str("symbol"));
    text
}

pub fn single_forms(target: &Target) -> Vec<Form> {
    let forms = Opcode::all().flat_map(|opcode| opcode.forms(target));
    forms.filter(|form| form.classes().is_disjoint(Class::Dual | Class::Withdrawn)).collect()
}

/// llvm-mc leaves out the suffix of a few SDWA and long forms.
fn has_name_of(text: &str, form: Form) -> bool {
    let mnemonic = text.split(' ').next().unwrap();
    mnemonic == form.to_string()
        || (matches!(form.suffix(), Suffix::Sdwa | Suffix::E64) && mnemonic == form.opcode().name())
}

#[test]
fn every_form_assembles_under_its_name_and_to_its_size() {
    let mut differences = Differences::default();
    for target in &distinct_targets() {
        let examples: Vec<_> =
            single_forms(target).into_iter().map(|form| (form, form.example(target))).collect();
        let lines: Vec<_> =
            examples.iter().map(|(form, line)| print(*form, &line.0, &line.1, target)).collect();
        for (((form, (operands, modifiers)), line), answer) in
            examples.iter().zip(&lines).zip(assemble(target, &lines))
        {
            let chosen = select(form.opcode(), form.suffix(), operands, modifiers, target);
            match answer {
                _ if chosen != Ok(*form) => {
                    differences.add("not selected", target, format!("{line}: {chosen:?}"))
                }
                Err(error) => differences.add(&error, target, line.clone()),
                Ok(theirs) if theirs.size() != form.size(operands, target) => {
                    differences.add("size", target, format!("{line}: {}", theirs.size()));
                }
                Ok(theirs) if !has_name_of(&theirs.text, *form) => {
                    differences.add("name", target, format!("{line}: {}", theirs.text));
                }
                Ok(_) => {}
            }
        }
    }
    differences.assert_none();
}

#[test]
fn every_alias_assembles_to_the_name_that_it_stands_for() {
    let mut differences = Differences::default();
    for target in &distinct_targets() {
        let aliases: Vec<_> = Opcode::all()
            .filter_map(|alias| Some((alias, alias.on(target).filter(|&own| own != alias)?)))
            .collect();
        let aliases: Vec<_> =
            aliases.into_iter().filter(|(_, own)| !own.name().starts_with("v_dual_")).collect();
        let line = |(alias, own): &(Opcode, Opcode)| {
            let form = own.forms(target).next().unwrap();
            let (operands, modifiers) = form.example(target);
            print(form, &operands, &modifiers, target).replacen(&form.to_string(), alias.name(), 1)
        };
        let lines: Vec<_> = aliases.iter().map(line).collect();
        for (((_, own), line), answer) in aliases.iter().zip(&lines).zip(assemble(target, &lines)) {
            // On gfx13 the assembler renames these two, and then reads none of their modifiers.
            let is_half_known = own.name().ends_with("_num_flt") && line.starts_with("image_atomic_fm");
            if !is_half_known && !answer.as_ref().is_ok_and(|theirs| theirs.text.starts_with(own.name())) {
                differences.add("alias", target, format!("{line}: {answer:?}"));
            }
        }
    }
    differences.assert_none();
}

#[test]
fn every_mnemonic_that_llvm_22_takes_is_still_read() {
    let names: String = Opcode::all().map(|opcode| format!("{opcode}\n")).collect();
    for name in "gfx600 gfx803 gfx908 gfx950 gfx1030 gfx1100 gfx1200 gfx1250".split(' ') {
        let target = &Target::parse(name, "", "").unwrap();
        let errors = String::from_utf8(start("llvm-mc-22", &[], target, &names).stderr).unwrap();
        let mut is_known = vec![true; Opcode::all().len()];
        let absences = ["invalid instruction", "not supported on this GPU", "requires wavesize"];
        for error in errors.lines().filter(|line| absences.iter().any(|words| line.contains(words))) {
            is_known[error.split(':').nth(1).unwrap().parse::<usize>().unwrap() - 1] = false;
        }
        let lost: Vec<_> =
            Opcode::all().filter(|it| is_known[it.index()] && it.on(target).is_none()).collect();
        assert_eq!(lost, [], "{name}");
    }
}
