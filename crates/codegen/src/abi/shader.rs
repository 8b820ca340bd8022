//! What only shaders have: the lanes that they start with, and the inputs of a pixel shader.

use wavefence_ir::{Function, IntPredicate, Module};
use wavefence_isa::Os;

use crate::build::{Builder, Word, alu, op};
use crate::code::{Arg, Units};
use crate::reason::Reason;

/// What happens to EXEC before any vector instruction.
#[derive(Clone, Copy)]
pub enum FirstLanes {
    /// It is kept in `live`, and perhaps widened to whole quads.
    Recorded {
        live: Units,
        fills_quads: bool,
    },
    Exactly([Word; 2]),
    /// The lowest lanes, as many as seven bits of an argument say.
    Counted {
        input: Word,
        first: u32,
    },
}

impl FirstLanes {
    pub(super) fn build(self, b: &mut Builder) {
        let len = b.mask_len().into();
        let mask = match self {
            FirstLanes::Recorded { live, fills_quads } => {
                b.save_exec(live);
                if fills_quads {
                    b.emit(b.for_wave(op!(s_wqm_b32), op!(s_wqm_b64)), &[b.exec(), b.exec()]);
                    b.explain(Reason::note(
                        "derivatives need all four lanes of each quad, so the helper lanes go on",
                    ));
                }
                return;
            }
            FirstLanes::Exactly(mask) => mask[..len].into(),
            FirstLanes::Counted { input, first } => {
                let count = alu!(b, op!(s_bfe_u32), input, first & 31 | 7 << 16);
                let some = alu!(b, b.for_wave(op!(s_bfm_b32), op!(s_bfm_b64)), count[0], 0);
                let is_full = b.compare(IntPredicate::Eq, &count, &[b.target.wave_size().into()]);
                b.select(is_full, &Word::constant(-1, len), &some)
            }
        };
        let mask =
            if mask.iter().all(|&word| word == Word::Const(!0)) { Arg::integer(-1) } else { b.scalar(&mask) };
        b.set_exec(mask);
    }
}

/// The first 16 arguments of a pixel shader that are not `inreg` are the hardware's inputs. It leaves out the
/// registers of those that are not in `addressed`, and fills those that are in `enabled`.
#[derive(Clone, Copy)]
pub struct PixelInputs {
    pub addressed: u32,
    pub enabled: u32,
    /// It had to be given an input that it does not declare, in v0 and v1.
    pub is_padded: bool,
}

impl PixelInputs {
    pub fn new(module: &Module, function: &Function, os: Os, is_read: impl Fn(usize) -> bool) -> PixelInputs {
        let inputs =
            function.parameters.iter().enumerate().filter(|(_, parameter)| !parameter.attributes.inreg);
        let mut enabled =
            inputs.zip(0..16).fold(0, |all, ((index, _), bit)| all | u32::from(is_read(index)) << bit);
        let asked =
            module.attribute(function.attributes, "InitialPSInputAddr").and_then(wavefence_asm::integer);
        let mut addressed = enabled | asked.unwrap_or(0) as u32;
        // The hardware hangs with no interpolation on, and with the position's W but no perspective one.
        let hangs = |inputs: u32| inputs & 0x7f == 0 || (inputs & 0xf == 0 && inputs >> 11 & 1 == 1);
        let is_padded = hangs(addressed);
        addressed |= u32::from(is_padded);
        if is_padded || (os == Os::Pal && hangs(enabled)) {
            enabled |= 1 << addressed.trailing_zeros();
        }
        PixelInputs { addressed, enabled, is_padded }
    }

    /// Whether the argument with this number among those that are not `inreg` has no registers.
    pub fn skips(self, number: usize) -> bool {
        number < 16 && (self.addressed >> number & 1 == 0 || (number == 0 && self.is_padded))
    }
}
