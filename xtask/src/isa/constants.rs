//! The names of hardware registers, messages and buffer formats on one processor.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::oracle::Machine;

/// A name and its value, with the processors that take it and those that print it.
pub type Constants = BTreeMap<(String, u8), [u64; 2]>;

struct Kind {
    prefix: &'static str,
    count: u16,
    /// A line around a number, and the same line around a name.
    numbered: fn(u16) -> String,
    named: fn(&str) -> String,
    /// Names that are taken and never printed.
    unprinted: &'static [&'static str],
}

const KINDS: [Kind; 3] = [
    Kind {
        prefix: "HW_REG_",
        count: 64,
        numbered: |value| format!("s_getreg_b32 s0, hwreg({value})"),
        named: |name| format!("s_getreg_b32 s0, hwreg({name})"),
        unprinted: &["HW_REG_HW_ID"],
    },
    Kind {
        prefix: "MSG_",
        count: 256,
        numbered: |value| format!("s_sendmsg {value}"),
        named: |name| format!("s_sendmsg sendmsg({name})"),
        unprinted: &[],
    },
    Kind {
        prefix: "BUF_FMT_",
        count: 128,
        numbered: |value| format!("tbuffer_load_format_x v0, off, s[0:3], s0 format:{value}"),
        named: |name| format!("tbuffer_load_format_x v0, off, s[0:3], s0 format:[{name}]"),
        unprinted: &["BUF_FMT_8_UNORM"],
    },
];

/// Messages that need an operation, and so never print for a bare number.
const WITH_OPERATIONS: [(&str, u8, &str); 3] =
    [("MSG_GS", 2, "GS_OP_CUT"), ("MSG_GS_DONE", 3, "GS_OP_NOP"), ("MSG_SYSMSG", 15, "SYSMSG_OP_REG_RD")];

pub fn survey(machines: &[Machine]) -> Result<Constants> {
    let mut constants = Constants::new();
    for kind in &KINDS {
        let mut names: BTreeSet<String> = kind.unprinted.iter().map(|&name| name.into()).collect();
        let mut printed = Vec::new();
        for machine in machines {
            let answers = machine.assemble((0..kind.count).map(kind.numbered))?;
            let texts: Vec<_> = answers.iter().map(|answer| answer.text().map(String::from)).collect();
            names.extend(texts.iter().flatten().filter_map(|text| Some(name_in(text, kind.prefix)?.into())));
            printed.push(texts);
        }
        // The registers that gfx12 prints with `WAVE_` may also be written without it.
        names.extend(names.clone().iter().map(|name| name.replace("_WAVE_", "_")));
        for (index, (machine, printed)) in machines.iter().zip(printed).enumerate() {
            for (name, answer) in
                names.iter().zip(machine.assemble(names.iter().map(|name| (kind.named)(name)))?)
            {
                let Some(text) = answer.text() else { continue };
                let Some(value) = printed.iter().position(|known| known.as_deref() == Some(text)) else {
                    continue;
                };
                let masks = constants.entry((name.clone(), value as u8)).or_default();
                masks[0] |= 1 << index;
                masks[1] |= u64::from(name_in(text, kind.prefix) == Some(name)) << index;
            }
        }
    }
    for (index, machine) in machines.iter().enumerate() {
        let lines =
            WITH_OPERATIONS.map(|(name, _, operation)| format!("s_sendmsg sendmsg({name}, {operation})"));
        for ((name, value, _), answer) in WITH_OPERATIONS.into_iter().zip(machine.assemble(lines)?) {
            let masks = constants.entry((name.into(), value)).or_default();
            *masks = masks.map(|mask| mask | u64::from(answer.text().is_some()) << index);
        }
    }
    Ok(constants)
}

fn name_in<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split(['(', ')', '[', ']', ',']).find(|word| word.starts_with(prefix))
}
