//! How long an instruction takes, by LLVM's scheduling model.

use std::fmt;

use serde::{Deserialize, Serialize};
use wavefence_isa::{Class, Feature, Opcode, Target};

const SOURCE: &str = "LLVM 24's scheduling model";

/// A scheduler's weight, and no measurement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latency {
    pub estimate: u32,
    /// The estimate for an `f8f6f4` multiplication when A or B has 8 bits.
    pub with_8_bit_inputs: Option<u32>,
    pub unit: String,
    pub source: String,
}

pub(crate) fn latency(opcode: Opcode, target: &Target) -> Option<Latency> {
    let form = opcode.forms(target).next()?;
    // The model takes a wait for an ordinary scalar instruction, and before gfx1250 a WMMA for an addition.
    if form.is(Class::Wait) || (form.is(Class::Wmma) && !target.has(Feature::Gfx1250Insts)) {
        return None;
    }
    let passes = opcode.forms(target).filter_map(|form| form.matrix_passes()).min();
    let (estimate, unit) = match passes {
        Some(passes) => (passes, "passes"),
        None => (opcode.latency(target)?, "cycles"),
    };
    let with_8_bit_inputs = form.is(Class::MixedFormats).then_some(estimate * 2);
    Some(Latency { estimate, with_8_bit_inputs, unit: unit.into(), source: SOURCE.into() })
}

impl fmt::Display for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.estimate, self.unit)?;
        if let Some(longer) = self.with_8_bit_inputs {
            // An MFMA counts in passes, and takes 6 bits as quickly as 4. A WMMA does not.
            let bits = if self.unit == "passes" { "8" } else { "6 or 8" };
            write!(f, ", or {longer} if A or B has {bits} bits")?;
        }
        write!(f, " (an estimate, from {})", self.source)
    }
}
