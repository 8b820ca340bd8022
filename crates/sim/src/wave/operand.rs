//! Decoded operands, and how a wave finds their registers and values.

use wavefence_isa::operation::ValueType::{self, BF16, F64};
use wavefence_isa::operation::{Arithmetic, low_bits, sign_extend};
use wavefence_isa::{BankSlot, Feature, Half, Operand, RegFile, RegRange, SourceModifier, SpecialSource};

use super::Wave;
use super::decode::{Decoded, Decoder, Written};
use crate::registers::Lanes;
use crate::system::{PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE};
use crate::{Fault, FaultKind};

/// Registers as the text names them. Which ones they are may depend on the wave's state.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub range: RegRange,
    pub bank: Option<BankSlot>,
    /// The bit of the `s_set_gpr_idx_on` mode that applies: sources 0 to 2, then the destination.
    pub position: Option<u8>,
    /// M0 is added to its number.
    pub is_relative: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Location {
    Register(Named),
    Constant(u64),
    /// `vccz` or `execz`.
    IsZero(RegFile),
}

/// An input of arithmetic, with the selections and modifiers that stand between it and the formula.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub location: Location,
    pub shift: u32,
    pub width: u32,
    pub sign_extends: bool,
    /// `abs` clears a bit, and then `neg` flips it.
    pub cleared: u64,
    pub flipped: u64,
}

impl From<RegRange> for Named {
    fn from(range: RegRange) -> Named {
        Named { range, bank: None, position: None, is_relative: false }
    }
}

impl From<Location> for Source {
    fn from(location: Location) -> Source {
        Source { location, shift: 0, width: 64, sign_extends: false, cleared: 0, flipped: 0 }
    }
}

impl Source {
    pub fn pick(&self, bits: u64) -> u64 {
        let field = bits >> self.shift & low_bits(self.width);
        let field = if self.sign_extends { sign_extend(field, self.width) as u64 } else { field };
        field & !self.cleared ^ self.flipped
    }

    pub fn register(&mut self) -> Option<&mut Named> {
        if let Location::Register(named) = &mut self.location { Some(named) } else { None }
    }
}

impl Written<'_> {
    /// `None` for `null`, and for whatever else is no register.
    pub fn named(&self) -> Option<Named> {
        Some(Named { bank: self.slot.bank, ..self.operand.as_register()?.into() })
    }

    pub fn is_high_half(&self) -> bool {
        matches!(self.operand, Operand::Register { half: Some(Half::High), .. })
    }
}

impl Decoder<'_> {
    pub fn location(&self, written: Written, ty: ValueType) -> Decoded<Location> {
        use SpecialSource::*;
        Ok(match *written.operand {
            Operand::Special { source, .. } => match source {
                Vccz => Location::IsZero(RegFile::Vcc),
                Execz => Location::IsZero(RegFile::Exec),
                Scc => Location::Register(RegRange::SCC.into()),
                Null => Location::Constant(0),
                SharedBase => Location::Constant(SHARED_APERTURE),
                SharedLimit => Location::Constant(SHARED_APERTURE | low_bits(32)),
                PrivateBase => Location::Constant(PRIVATE_APERTURE),
                PrivateLimit => Location::Constant(PRIVATE_APERTURE | low_bits(32)),
                FlatScratchBaseLo => Location::Constant(SCRATCH_WINDOW),
                FlatScratchBaseHi => Location::Constant(SCRATCH_WINDOW >> 32),
                LdsDirect | PopsExitingWaveId => {
                    return Err(format!("the emulator has no `{}`", source.name()));
                }
            },
            Operand::Integer { value, .. } => Location::Constant(self.integer(written, value, ty)),
            Operand::Float { value, .. } => {
                let bits = written.slot.number.bits_of(value);
                let modifiers = written.operand.modifiers();
                let is_whole = !modifiers.contains(SourceModifier::Lit)
                    && (written.slot.number.is_inline(bits, self.target) || self.has_long_literals());
                Location::Constant(
                    bits as u64 & if ty == F64 && !is_whole { !low_bits(32) } else { ty.mask() },
                )
            }
            Operand::Text(index) => {
                let value = self.image.literal(self.id, self.image.program.reference(index))?;
                Location::Constant(self.integer(written, value, ty))
            }
            _ => Location::Register(written.named().ok_or("the emulator does not have such an operand")?),
        })
    }

    /// What an inline constant puts on a source. Some processors give a bfloat as the single that it is the top of.
    pub fn inline_float(&self, ty: ValueType, bits: u64) -> u64 {
        if ty == BF16 && self.target.has(Feature::Bf16FromUpperFp32) { bits << 16 } else { bits }
    }

    fn has_long_literals(&self) -> bool {
        self.target.has(Feature::Has64BitLiterals)
    }

    /// A literal has 32 bits, which are the high ones of a double and the low ones of an integer.
    fn integer(&self, written: Written, value: i64, ty: ValueType) -> u64 {
        let modifiers = written.operand.modifiers();
        let is_inline =
            written.slot.number.is_inline(value, self.target) && !modifiers.contains(SourceModifier::Lit);
        let is_short = (-(1 << 31)..1 << 32).contains(&value);
        if ty.bits() < 64 || is_inline || modifiers.contains(SourceModifier::Lit64) {
            value as u64
        } else if ty == F64 {
            if is_short { (value as u64) << 32 } else { value as u64 }
        } else if self.has_long_literals() {
            value as u64
        } else if ty.is_signed() {
            value as i32 as u64
        } else {
            (value as u32).into()
        }
    }

    /// The source at this index of an operation.
    pub fn source(&self, written: Written, arithmetic: &Arithmetic, index: usize) -> Decoded<Source> {
        let ty = arithmetic.sources[index];
        let signs = if arithmetic.takes_sign(index) { self.signs(written) } else { [false; 2] };
        let [cleared, flipped] = signs.map(|is_set| if is_set { ty.sign_bit() } else { 0 });
        let is_literal = written.operand.modifiers().contains(SourceModifier::Lit);
        let location = match self.location(written, ty)? {
            // The assembler takes the bits of such a constant for the constant, however they are written.
            Location::Constant(bits @ 65..0xfff0)
                if !is_literal && written.slot.number.is_inline(bits as i64, self.target) =>
            {
                Location::Constant(self.inline_float(ty, bits))
            }
            other => other,
        };
        Ok(Source { shift: if written.is_high_half() { 16 } else { 0 }, cleared, flipped, ..location.into() })
    }
}

impl Wave {
    pub(super) fn locate(&self, named: Named) -> Result<RegRange, Fault> {
        let Named { range, bank, position, is_relative } = named;
        let mut first = u64::from(range.first);
        if range.file == RegFile::Vgpr {
            first += bank.map_or(0, |slot| 256 * u64::from(self.banks >> (2 * slot as u8) & 3));
            if let Some(position) = position.filter(|_| self.is_indexing) {
                let m0 = u64::from(self.m0()?);
                first += (m0 >> (12 + position) & 1) * (m0 & 255);
            }
        }
        if is_relative {
            first = u64::from((first as u32).wrapping_add(self.m0()?));
        }
        let most = match range.file {
            RegFile::Vgpr | RegFile::Agpr => 1024,
            RegFile::Sgpr => 106,
            _ => range.end().into(),
        };
        if first + u64::from(range.len) > most {
            return Err(FaultKind::Wild.because(format!("{range} with its index is past the last register")));
        }
        Ok(RegRange { first: first as u16, ..range })
    }

    /// The value of an operand that is the same in all lanes.
    pub(super) fn uniform(&self, location: Location) -> Result<u64, Fault> {
        match location {
            Location::Register(named) => self.registers.scalar(self.locate(named)?),
            Location::Constant(bits) => Ok(bits),
            Location::IsZero(file) => Ok((self.registers.scalar(self.mask_register(file))? == 0).into()),
        }
    }

    /// The value in each lane, of which the instruction needs `lanes`.
    pub(super) fn each_lane(&self, location: Location, lanes: u64) -> Result<Lanes, Fault> {
        match location {
            Location::Register(named) if named.range.file.is_vector() => {
                self.registers.vector(self.locate(named)?, lanes)
            }
            _ => Ok([self.uniform(location)?; 64]),
        }
    }

    /// Writes scalar registers, or `null`.
    pub(super) fn set_uniform(&mut self, named: Option<Named>, value: u64) -> Result<(), Fault> {
        named.map_or(Ok(()), |named| self.registers.set_scalar(self.locate(named)?, value))
    }
}
