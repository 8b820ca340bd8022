//! What stands in each place of an instruction, under the names that descriptions use.

use std::fmt;

use serde::{Deserialize, Serialize};
use wavefence_isa::{Access, Class, Form, Operand, Role, Slot};

use crate::words::listed;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperandEntry {
    /// `D` for a destination, `S0` and on for the sources, and otherwise its role: "address", "mask".
    pub role: String,
    /// "read", "written", "read and written" or "partly written".
    pub access: String,
    /// How many 32-bit registers stand here. Absent where that varies, or none may.
    pub registers: Option<u8>,
    /// "VGPR, SGPR or constant"
    pub takes: String,
}

/// "written; 2 registers; VGPR or AGPR"
impl fmt::Display for OperandEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.registers {
            Some(count @ 2..) => write!(f, "{}; {count} registers; {}", self.access, self.takes),
            _ => write!(f, "{}; {}", self.access, self.takes),
        }
    }
}

/// `example` tells what stands in the places that take only one thing, such as `vcc` or `off`.
pub(crate) fn operands(form: Form, example: &[Operand]) -> Vec<OperandEntry> {
    let mut sources = 0..;
    let is_matrix = form.is(Class::Mfma) || form.is(Class::Wmma);
    let is_dense = form.slots().first().is_some_and(|result| result.access == Access::Write);
    let matrices: &[_] =
        if is_dense { &["A", "B", "C", "A's scales", "B's scales"] } else { &["A", "B", "indices"] };
    let entry = |(slot, operand): (&Slot, &Operand)| {
        let role = match slot.role {
            Role::Source => {
                let index = sources.next().unwrap_or_default();
                matrices.get(index).filter(|_| is_matrix).map_or(format!("S{index}"), |&name| name.into())
            }
            Role::Destination => "D".into(),
            Role::LaneMask => "mask".into(),
            Role::Address => "address".into(),
            Role::Base => "base".into(),
            Role::Offset => "offset".into(),
            Role::Data => "data".into(),
            Role::Resource => "descriptor".into(),
            Role::Sampler => "sampler".into(),
            Role::BranchTarget => "label".into(),
        };
        let access = match slot.access {
            Access::Read => "read",
            Access::Write => "written",
            Access::ReadWrite => "read and written",
            Access::Merge => "partly written",
        };
        let registers = Some(slot.width).filter(|&width| width != 0);
        OperandEntry { role, access: access.into(), registers, takes: takes(slot, operand) }
    };
    form.slots().iter().zip(example).map(entry).collect()
}

fn takes(slot: &Slot, example: &Operand) -> String {
    let kinds = [
        (slot.takes_vgpr(), "VGPR"),
        (slot.takes_half(), "half of a VGPR"),
        (slot.takes_agpr(), "AGPR"),
        (slot.takes_sgpr(), "SGPR"),
        (slot.takes_inline(), "inline constant"),
        (slot.takes_literal(), "literal"),
        (slot.takes_immediate() && slot.role != Role::BranchTarget, "immediate"),
    ];
    let kinds = listed(kinds.iter().filter(|kind| kind.0).map(|kind| kind.1), "or");
    match example {
        _ if !kinds.is_empty() => kinds,
        Operand::Register { range, .. } => range.to_string(),
        Operand::Off => "off".into(),
        Operand::Special { source, .. } => source.name().into(),
        Operand::Export(_) => "export target".into(),
        Operand::Attribute { .. } => "attribute".into(),
        Operand::Parameter(_) => "p0, p10 or p20".into(),
        _ => "label or offset".into(),
    }
}
