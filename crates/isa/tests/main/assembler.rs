//! The table against llvm-mc, on every distinct processor.

use wavefence_isa::{Class, Form, Modifiers, Opcode, Operand, Suffix, Target, select};

use crate::llvm_mc::{Differences, assemble, distinct_targets};

pub fn print(form: Form, operands: &[Operand], modifiers: &Modifiers, target: &Target) -> String {
    let mut text = String::new();
    form.write(&mut text, operands, modifiers, target, |out, _| out.push_str("symbol"));
    text
}

pub fn single_forms(target: &Target) -> Vec<Form> {
    Opcode::all().flat_map(|opcode| opcode.forms(target)).filter(|form| !form.is(Class::Dual)).collect()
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
            if !answer.as_ref().is_ok_and(|theirs| theirs.text.starts_with(own.name())) {
                differences.add("alias", target, format!("{line}: {answer:?}"));
            }
        }
    }
    differences.assert_none();
}
