//! What the number in a bit field stands for. The generator probes the assembler through the same mapping.

use std::fmt;

use enumset::EnumSet;

use super::{Statement, Undecoded, little_endian};
use crate::select::takes_operand;
use crate::slot::takes;
use crate::{
    Encoding, ExportTarget, Form, Half, Modifier, Operand, RegFile, RegRange, Role, Slot, SourceModifier,
    SpecialSource, Target, number,
};

/// The number in a bit field.
pub type Code = u32;

/// What a bit field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Operand(u8),
    Modifier(Modifier),
    /// `dpp_ctrl`: the lane pattern of a DPP instruction.
    DppControl,
    /// `omod`: `mul:2`, `mul:4` or `div:2`.
    OutputModifier,
}

/// The code of a register or a constant is the hardware's 9-bit source operand, with these bits above it.
impl Part {
    pub const ZERO: Code = 128;
    pub const LONG_LITERAL: Code = 254;
    pub const LITERAL: Code = 255;
    pub const VECTOR: Code = 1 << 8;
    pub const AGPR: Code = 1 << 9;
    pub const HIGH_HALF: Code = 1 << 10;
    pub const NEG: Code = 1 << 11;
    pub const ABS: Code = 1 << 12;
    pub const SEXT: Code = 1 << 13;
    pub const OFF: Code = 1 << 14;
    /// An SDWA comparison has a bit that says VCC.
    pub const VCC: Code = 1 << 15;
}

impl Part {
    pub(super) fn named(name: &str) -> Option<Part> {
        match name {
            "dpp_ctrl" => Some(Part::DppControl),
            "omod" => Some(Part::OutputModifier),
            _ => name.parse().ok().map(Part::Operand).or_else(|| Modifier::named(name).map(Part::Modifier)),
        }
    }

    /// The part that a modifier belongs to.
    pub fn of(modifier: Modifier) -> Part {
        match modifier {
            Modifier::Mul | Modifier::Div => Part::OutputModifier,
            _ if (Modifier::QuadPerm..=Modifier::RowXmask).contains(&modifier) => Part::DppControl,
            _ => Part::Modifier(modifier),
        }
    }

    /// Puts what a code stands for into a statement. Returns the bytes of `literal` that it takes.
    pub fn apply(
        self,
        code: Code,
        literal: &[u8],
        statement: &mut Statement,
        target: &Target,
    ) -> Result<usize, Undecoded> {
        let form = statement.form;
        let (modifier, value) = match self {
            Part::Operand(index) => {
                let slot = &form.slots()[usize::from(index)];
                let (operand, size) = operand(form, slot, code, literal, target)?;
                statement.operands[usize::from(index)] = operand;
                // The long encodings pick the half by a bit of `op_sel`, which LLVM prints as well.
                if code & Part::HIGH_HALF != 0
                    && slot.takes & takes::HIGH_VGPR != 0
                    && form.modifiers().contains(Modifier::OpSel)
                {
                    let sources =
                        |slots: &[Slot]| slots.iter().filter(|slot| slot.role == Role::Source).count();
                    let before =
                        if slot.role == Role::Source { &form.slots()[..index.into()] } else { form.slots() };
                    Part::Modifier(Modifier::OpSel).apply(1 << sources(before), &[], statement, target)?;
                }
                return Ok(size);
            }
            Part::Modifier(Modifier::Offset) => (Modifier::Offset, offset(form, code, target)),
            Part::Modifier(Modifier::OpSel) => {
                (Modifier::OpSel, statement.modifiers.get(Modifier::OpSel).unwrap_or(0) | i64::from(code))
            }
            Part::Modifier(modifier) => (modifier, code.into()),
            Part::DppControl => dpp_control(code, form.modifiers()).ok_or(Undecoded::Unknown)?,
            Part::OutputModifier => match code {
                0 => return Ok(0),
                1 | 2 => (Modifier::Mul, 2 * i64::from(code)),
                _ => (Modifier::Div, 2),
            },
        };
        statement.modifiers.set(modifier, value).map(|()| 0).map_err(|_| Undecoded::Unknown)
    }
}

fn operand(
    form: Form,
    slot: &Slot,
    code: Code,
    literal: &[u8],
    target: &Target,
) -> Result<(Operand, usize), Undecoded> {
    let has = |kind| slot.takes & kind != 0;
    let mut size = 0;
    let mut operand = match code & 0x1ff {
        _ if has(takes::IMMEDIATE) => {
            let value = if slot.role == Role::Offset { offset(form, code, target) } else { code.into() };
            return Ok((Operand::integer(value), 0));
        }
        _ if has(takes::EXPORT) => export_target(code).ok_or(Undecoded::Unknown)?,
        _ if has(takes::ATTRIBUTE) => {
            Operand::Attribute { index: (code >> 2) as u8, channel: code as u8 & 3 }
        }
        0..3 if has(takes::PARAMETER) => Operand::Parameter(code as u8),
        _ if code & Part::OFF != 0 => Operand::Off,
        _ if code & Part::VCC != 0 => RegRange::new(RegFile::Vcc, 0, slot.width).into(),
        source @ Part::VECTOR.. => {
            let file = if code & Part::AGPR == 0 { RegFile::Vgpr } else { RegFile::Agpr };
            // In a short encoding, the top bit of the number picks the half.
            let first = source as u16 & if has(takes::HALF) && !has(takes::HIGH_VGPR) { 0x7f } else { 0xff };
            let half = if code & Part::HIGH_HALF == 0 { Half::Low } else { Half::High };
            let range = RegRange::new(file, first, slot.width.max(1));
            Operand::Register { range, half: has(takes::HALF).then_some(half), modifiers: EnumSet::empty() }
        }
        source @ Part::ZERO..=192 => Operand::integer((source - Part::ZERO).into()),
        source @ 193..=208 => Operand::integer(192 - i64::from(source)),
        source @ 240..=248 => Operand::float(number::INLINE_FLOATS[source as usize - 240].0),
        source @ (Part::LONG_LITERAL | Part::LITERAL) if has(takes::LITERAL) && is_literal(source, slot) => {
            // The constant of `v_fmaak_f64` is always whole.
            let is_long = source == Part::LONG_LITERAL || (has(takes::LONG_LITERAL) && !has(takes::INLINE));
            size = if is_long { 8 } else { 4 };
            literal_operand(
                slot,
                little_endian(literal.get(..size).ok_or(Undecoded::Truncated)?),
                size,
                target,
            )
        }
        source => scalar(source as u16, slot.width.max(1), target).ok_or(Undecoded::Unknown)?,
    };
    if code >= Part::NEG {
        // One bit is both, where an operand takes both.
        let code = if code & Part::NEG != 0 { code & !Part::SEXT } else { code };
        let modifiers = [
            (Part::NEG, SourceModifier::Neg),
            (Part::ABS, SourceModifier::Abs),
            (Part::SEXT, SourceModifier::Sext),
        ];
        for (_, modifier) in modifiers.into_iter().filter(|&(bit, _)| code & bit != 0) {
            operand = operand.with(modifier).ok_or(Undecoded::Unknown)?;
        }
    }
    // In the place of a flat access's scalar address, these two say that there is none, and that is another form.
    let is_off = code == 127 || operand == Operand::special(SpecialSource::Null);
    if is_off && form.encoding() == Encoding::Flat {
        return Err(Undecoded::Unknown);
    }
    let is_taken = size != 0 || takes_operand(slot, &operand, target);
    if is_taken { Ok((operand, size)) } else { Err(Undecoded::Unknown) }
}

fn is_literal(source: Code, slot: &Slot) -> bool {
    source == Part::LITERAL || slot.takes & takes::LONG_LITERAL != 0
}

/// The operand that the assembler gives a literal of this size for.
fn literal_operand(slot: &Slot, bits: u128, size: usize, target: &Target) -> Operand {
    let value = if slot.is_16_bit() { bits as u16 as i64 } else { bits as i64 };
    let operand = Operand::integer(value);
    let forced = if size == 8 { SourceModifier::Lit64 } else { SourceModifier::Lit };
    let is_plain = number::literal_size(slot, &operand, target) as usize == size;
    operand.with(forced).filter(|_| !is_plain).unwrap_or(operand)
}

/// A scalar register, or a source that has a name.
fn scalar(source: u16, width: u8, target: &Target) -> Option<Operand> {
    use SpecialSource::*;
    let count = |file| target.register_count(file);
    let (sgprs, ttmps) = (count(RegFile::Sgpr), count(RegFile::Ttmp));
    let (m0, null) = if target.has(crate::Feature::Gfx11Insts) { (125, 124) } else { (124, 125) };
    let (file, base) = match source {
        _ if source < sgprs => (RegFile::Sgpr, 0),
        _ if source < sgprs + count(RegFile::FlatScratch) => (RegFile::FlatScratch, sgprs),
        104 | 105 => (RegFile::XnackMask, 104),
        106 | 107 => (RegFile::Vcc, 106),
        _ if (124 - ttmps..124).contains(&source) => (RegFile::Ttmp, 124 - ttmps),
        108 | 109 => (RegFile::Tba, 108),
        110 | 111 => (RegFile::Tma, 110),
        126 | 127 => (RegFile::Exec, 126),
        _ if source == m0 => (RegFile::M0, m0),
        _ => {
            return Some(Operand::special(match source {
                _ if source == null => Null,
                230 => FlatScratchBaseLo,
                231 => FlatScratchBaseHi,
                235 => SharedBase,
                236 => SharedLimit,
                237 => PrivateBase,
                238 => PrivateLimit,
                239 => PopsExitingWaveId,
                251 => Vccz,
                252 => Execz,
                253 => Scc,
                254 => LdsDirect,
                _ => return None,
            }));
        }
    };
    Some(RegRange::new(file, source - base, width).into())
}

/// Sign-extended, where the form's offset has a sign.
fn offset(form: Form, code: Code, target: &Target) -> i64 {
    let (value, least) = (i64::from(code), form.offset_range(target).map_or(0, |range| *range.start()));
    if value & -least != 0 { value + 2 * least } else { value }
}

fn export_target(code: Code) -> Option<Operand> {
    let code = u8::try_from(code).ok()?;
    Some(Operand::Export(match code {
        0..8 => ExportTarget::Color(code),
        8 => ExportTarget::Depth,
        9 => ExportTarget::Null,
        12..=16 => ExportTarget::Position(code - 12),
        20 => ExportTarget::Primitive,
        21 | 22 => ExportTarget::DualSourceBlend(code - 21),
        32..64 => ExportTarget::Parameter(code - 32),
        _ => return None,
    }))
}

fn dpp_control(code: Code, allowed: EnumSet<Modifier>) -> Option<(Modifier, i64)> {
    use Modifier::*;
    let low = i64::from(code & 15);
    let (modifier, value) = match code {
        0..=0xff => (QuadPerm, code.into()),
        0x101..=0x10f => (RowShl, low),
        0x111..=0x11f => (RowShr, low),
        0x121..=0x12f => (RowRor, low),
        0x130 => (WaveShl, 1),
        0x134 => (WaveRol, 1),
        0x138 => (WaveShr, 1),
        0x13c => (WaveRor, 1),
        0x140 => (RowMirror, 1),
        0x141 => (RowHalfMirror, 1),
        0x142 => (RowBcast, 15),
        0x143 => (RowBcast, 31),
        0x150..0x160 if allowed.contains(RowNewbcast) => (RowNewbcast, low),
        0x150..0x160 => (RowShare, low),
        0x160..0x170 => (RowXmask, low),
        _ => return None,
    };
    allowed.contains(modifier).then_some((modifier, value))
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Part::Operand(index) => index.fmt(f),
            Part::Modifier(modifier) => f.write_str(modifier.name()),
            Part::DppControl => f.write_str("dpp_ctrl"),
            Part::OutputModifier => f.write_str("omod"),
        }
    }
}
