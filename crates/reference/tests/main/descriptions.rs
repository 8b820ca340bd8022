//! Descriptions, against the table that they must agree with.

use std::collections::{BTreeSet, HashMap};

use wavefence_isa::{Opcode, Os, Processor, Target};
use wavefence_reference::{Instruction, describe, instruction, instructions};

use crate::{families, on};

fn assert_of_all(fault: impl Fn(&Instruction) -> Option<String>) {
    let faults: BTreeSet<_> = (families().flat_map(|target| instructions(&target)))
        .filter_map(|entry| Some(format!("{}: {} ({})\n", entry.name, fault(&entry)?, entry.description)))
        .collect();
    assert!(faults.is_empty(), "\n{}", faults.into_iter().collect::<String>());
}

#[test]
fn every_mnemonic_of_every_processor_has_a_sentence() {
    for processor in Processor::all() {
        let target = Target::new(processor, Os::Hsa);
        for opcode in Opcode::all().filter(|opcode| opcode.on(&target) == Some(*opcode)) {
            let text = describe(opcode, &target);
            let is_tidy =
                text.ends_with('.') && ![" .", " ,", ",,", ",.", "{", "|"].iter().any(|it| text.contains(it));
            assert!(is_tidy && text.len() > 20, "{opcode} on {processor}: {text}");
        }
    }
}

#[test]
fn operands_and_registers_are_named_as_the_table_has_them() {
    assert_of_all(|entry| {
        let words: Vec<_> = entry.description.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |role: &&str| {
            entry.forms.iter().flat_map(|form| &form.operands).any(|operand| operand.role == *role)
        };
        let unknown = ["D", "S0", "S1", "S2"].into_iter().find(|role| words.contains(role) && !has(role));
        let writes_scc = entry.implicit_writes.iter().any(|name| name == "scc");
        let sets_scc = entry.description.contains("SCC =") || entry.description.contains("SCC tells");
        let uses_m0 = entry.implicit_reads.iter().chain(&entry.implicit_writes).any(|name| name == "m0");
        match unknown {
            Some(role) => Some(format!("it has no {role}")),
            // LLVM has `s_setvskip` write SCC like the comparisons whose encoding it shares.
            None if sets_scc != writes_scc && entry.name != "s_setvskip" => {
                Some(format!("it writes SCC: {writes_scc}"))
            }
            None => (words.contains(&"M0") && !uses_m0).then(|| "it does not use M0".into()),
        }
    });
}

#[test]
fn no_two_operations_share_a_description() {
    // The low half of a product has no sign.
    const TWINS: [&str; 1] = ["v_mul_lo_u32"];
    for target in families() {
        let mut seen = HashMap::new();
        for entry in instructions(&target).into_iter().filter(|entry| !TWINS.contains(&entry.name.as_str())) {
            let twin = seen.insert(entry.description, entry.name.clone());
            assert_eq!(twin, None, "{} on {}", entry.name, target.processor);
        }
    }
}

#[test]
fn a_description_follows_the_target() {
    for (processor, name, part) in [
        ("gfx803", "v_add_u32", "carry goes to its bit of the mask"),
        ("gfx900", "v_add_u32", "no carry written"),
        ("gfx900", "v_cmpx_lt_f32", "as well as to the mask"),
        ("gfx1010", "v_cmpx_lt_f32", "EXEC alone"),
        ("gfx900", "global_atomic_add", "With glc it returns"),
        ("gfx942", "global_atomic_add", "With sc0 it returns"),
        ("gfx1200", "global_atomic_add", "With th:TH_ATOMIC_RETURN it returns"),
        ("gfx908", "global_atomic_add_f32", "returns nothing"),
        ("gfx1030", "ds_cmpst_rtn_b32", "second data if it equals the first"),
        ("gfx1100", "ds_cmpstore_rtn_b32", "first data if it equals the second"),
        ("gfx908", "v_mfma_f32_32x32x1f32", "2 separate"),
        ("gfx942", "v_mfma_f32_32x32x1f32", "2 separate"),
        ("gfx1250", "v_wmma_f32_32x16x128_f4", "A 32×128 and B 128×16"),
    ] {
        let description = instruction(name, &on(processor)).unwrap().description;
        assert!(description.contains(part), "{name} on {processor}: {description}");
    }
}
