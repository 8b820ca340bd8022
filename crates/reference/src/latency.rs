//! How long an instruction takes, as others have measured it, or else by LLVM's scheduling model.

use std::fmt;

use serde::{Deserialize, Serialize};
use wavefence_isa::operation::{Addresses, MemoryKind, Segment};
use wavefence_isa::{Class, Feature, Opcode, Target};

const SOURCE: &str = "LLVM 24's scheduling model";

/// Unless it is measured, this is a scheduler's weight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latency {
    pub estimate: u32,
    /// The estimate for an `f8f6f4` multiplication when A or B has 8 bits.
    pub with_8_bit_inputs: Option<u32>,
    pub unit: String,
    pub source: String,
    #[serde(default)]
    pub is_measured: bool,
    /// For a measured load from memory, the cycles when it is served by L2 and by DRAM. `estimate` is for the first cache.
    pub on_miss: Option<(u32, u32)>,
}

pub(crate) fn latency(opcode: Opcode, target: &Target) -> Option<Latency> {
    let form = opcode.forms(target).next()?;
    // The model takes a wait for an ordinary scalar instruction, and before gfx1250 a WMMA for an addition.
    if form.is(Class::Wait) || (form.is(Class::Wmma) && !target.has(Feature::Gfx1250Insts)) {
        return None;
    }
    if let Some(measured) = measured(opcode, target) {
        return Some(measured);
    }
    let passes = opcode.forms(target).filter_map(|form| form.matrix_passes()).min();
    let (estimate, unit) = match passes {
        Some(passes) => (passes, "passes"),
        None => (opcode.latency(target)?, "cycles"),
    };
    let with_8_bit_inputs = form.is(Class::MixedFormats).then_some(estimate * 2);
    Some(Latency {
        estimate,
        with_8_bit_inputs,
        unit: unit.into(),
        source: SOURCE.into(),
        is_measured: false,
        on_miss: None,
    })
}

/// Published measurements of loads on CDNA 2 to 4, from issue to result.
fn measured(opcode: Opcode, target: &Target) -> Option<Latency> {
    let memory =
        opcode.memory().filter(|it| it.kind == MemoryKind::Load && it.addresses == Addresses::One)?;
    // A dword of LDS, the first vector cache, L2 and DRAM; and four dwords of LDS.
    let (gpu, [lds, first, l2, dram], wide_lds) = if target.has(Feature::Gfx950Insts) {
        ("MI350P", [48, 112, 256, 740], Some(56))
    } else if target.has(Feature::Gfx940Insts) {
        ("MI300X", [52, 116, 288, 876], Some(64))
    } else if target.has(Feature::Gfx90aInsts) {
        ("MI210", [48, 124, 292, 684], None)
    } else {
        return None;
    };
    let by_mt4g = format!("mt4g's results for the {gpu}");
    let (estimate, on_miss, source) = match (memory.segment, memory.element.bytes) {
        (Segment::Lds, ..=4) => (lds, None, by_mt4g),
        (Segment::Lds, 16) => (wide_lds?, None, "public thread traces".to_owned()),
        (Segment::Lds, _) => (lds, None, format!("{by_mt4g}, for one dword")),
        (Segment::Scalar | Segment::ScalarBuffer, _) => {
            (48, None, format!("{by_mt4g}, for a hit in the scalar cache"))
        }
        (Segment::Buffer | Segment::Global | Segment::Scratch | Segment::Flat, _) => {
            (first, Some((l2, dram)), by_mt4g)
        }
    };
    Some(Latency {
        estimate,
        with_8_bit_inputs: None,
        unit: "cycles".into(),
        source,
        is_measured: true,
        on_miss,
    })
}

impl fmt::Display for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.estimate, self.unit)?;
        if let Some(longer) = self.with_8_bit_inputs {
            // An MFMA counts in passes, and takes 6 bits as quickly as 4. A WMMA does not.
            let bits = if self.unit == "passes" { "8" } else { "6 or 8" };
            write!(f, ", or {longer} if A or B has {bits} bits")?;
        }
        if let Some((l2, dram)) = self.on_miss {
            write!(f, " from L1, {l2} from L2 and {dram} from DRAM, with no other traffic")?;
        }
        write!(f, " ({}, from {})", if self.is_measured { "measured" } else { "an estimate" }, self.source)
    }
}
