//! Vector arithmetic, in all its encodings.
//!
//! An instruction is one or two parts, and all parts read before any writes. The halves of a packed
//! operation, of a dual instruction and of a swap are parts.

use smallvec::SmallVec;
use wavefence_isa::integer::{Inputs, Output};
use wavefence_isa::operation::ValueType::{F32, F64, U32, U64};
use wavefence_isa::operation::{
    Arithmetic, FloatFormula, Formula, IntegerFormula, Shape, low_bits, sign_extend,
};
use wavefence_isa::{Class, Encoding, Feature, Implicit, Modifier, Operand, RegFile, Role};

use super::Wave;
use super::decode::{Decoded, Decoder, Written, unknown};
use super::lanes::{Dpp, Gathered};
use super::operand::{Location, Named, Source};
use crate::alu::Alu;
use crate::number::{FloatFormat, Rounding, ones};
use crate::registers::{ALL_LANES, Lanes};
use crate::{Fault, FaultKind};

pub struct VectorOp {
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    alu: Alu,
    /// It rounds its result to a double.
    gives_double: bool,
    sources: SmallVec<[Source; 3]>,
    dpp: Option<Dpp>,
    flags_in: Option<Location>,
    destination: Option<Named>,
    field: Field,
    flags_out: Option<Named>,
    sets_exec: bool,
}

/// Where in its destination a result goes.
#[derive(Clone, Copy)]
struct Field {
    shift: u32,
    width: u32,
    rest: Rest,
}

/// What becomes of the other bits, in the order of the values of `dst_unused`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    Zero,
    Sign,
    Kept,
}

struct Results {
    lanes: u64,
    values: Lanes,
    flags: u64,
}

impl VectorOp {
    pub fn decode(d: &Decoder, arithmetic: Arithmetic) -> Decoded<VectorOp> {
        let parts = match arithmetic.shape {
            // The first half does the work of both.
            _ if d.image.program.is_second_half(d.id) => {
                Part::plain(d, arithmetic)?;
                Vec::new()
            }
            _ if d.inst.form.is(Class::Dual) => {
                let other = Decoder::new(d.image, d.target, d.id.next()).ok_or("it has no second half")?;
                let second = Part::plain(&other, other.inst.form.arithmetic().map_or_else(unknown, Ok)?)?;
                other.finish()?;
                vec![Part::plain(d, arithmetic)?, second]
            }
            Shape::Packed => vec![Part::packed(d, arithmetic, 0)?, Part::packed(d, arithmetic, 1)?],
            Shape::Swap => vec![Part::swapped(d, arithmetic, 0)?, Part::swapped(d, arithmetic, 1)?],
            Shape::Mixed | Shape::MixedHigh => vec![Part::mixed(d, arithmetic)?],
            Shape::Dot | Shape::DotOfEitherSign => vec![Part::dot(d, arithmetic)?],
            shape @ (Shape::RelativeSource | Shape::RelativeDestination | Shape::RelativeBoth) => {
                let mut part = Part::plain(d, arithmetic)?;
                let source = part.sources[0].register().filter(|_| shape != Shape::RelativeDestination);
                let destination = part.destination.as_mut().filter(|_| shape != Shape::RelativeSource);
                source.into_iter().chain(destination).for_each(|named| named.is_relative = true);
                vec![part]
            }
            Shape::Plain | Shape::CompareExec => vec![Part::plain(d, arithmetic)?],
            Shape::Uniform | Shape::SaveExec | Shape::WriteExec => return unknown(),
        };
        Ok(VectorOp { parts })
    }

    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let exec = wave.exec()?;
        match &self.parts[..] {
            [only] => only.write(wave, &only.compute(wave, exec)?),
            [first, second] => {
                let results = [first.compute(wave, exec)?, second.compute(wave, exec)?];
                first.write(wave, &results[0])?;
                second.write(wave, &results[1])
            }
            _ => Ok(()),
        }
    }
}

/// Decoding.
impl Part {
    /// Takes each source and the destination whole, or as the half that the text names.
    fn new(d: &Decoder, arithmetic: Arithmetic) -> Decoded<Part> {
        let written = d.in_role(Role::Destination).next();
        let destination = written.and_then(|it| it.named()).map(|named| Named { position: Some(3), ..named });
        let mut sources = SmallVec::<[Source; 3]>::new();
        for written in d.in_role(Role::Source).take(3) {
            let mut source = d.source(written, &arithmetic, sources.len())?;
            source.register().into_iter().for_each(|named| named.position = Some(sources.len() as u8));
            sources.push(source);
        }
        sources.extend(
            destination.filter(|_| arithmetic.accumulates).map(|named| Location::Register(named).into()),
        );

        // The short encodings may leave VCC out of the text.
        let vcc = Named::from(Implicit::Vcc.register(d.target));
        let mask = |writes| d.in_role(Role::LaneMask).find(|it| it.slot.access.writes() == writes);
        let flags_in = mask(false).map_or(Ok(Location::Register(vcc)), |it| d.location(it, U64))?;
        let writes_vcc = d.inst.form.implicit_writes().contains(Implicit::Vcc);
        let is_high = written.is_some_and(|it| it.is_high_half());
        Ok(Part {
            alu: Alu::decode(d, &arithmetic),
            gives_double: arithmetic.result == F64 && !arithmetic.formula.is_test(),
            sources,
            dpp: Dpp::decode(d),
            flags_in: arithmetic.formula.reads_flag().then_some(flags_in),
            destination,
            field: Field {
                shift: 16 * u32::from(is_high),
                width: arithmetic.result.bits(),
                rest: Rest::Kept,
            },
            flags_out: mask(true).map_or(writes_vcc.then_some(vcc), |it| it.named()),
            sets_exec: arithmetic.shape == Shape::CompareExec,
        })
    }

    fn plain(d: &Decoder, arithmetic: Arithmetic) -> Decoded<Part> {
        let mut part = Part::new(d, arithmetic)?;
        if arithmetic.formula == Formula::Integer(IntegerFormula::TruthTable) && part.sources.len() == 2 {
            part.sources.push(Location::Constant(0).into());
        }
        if d.inst.form.is(Class::Sdwa) {
            part.select_subwords(d);
            return Ok(part);
        }
        let count = part.sources.len();
        let written = count - usize::from(arithmetic.accumulates);
        for (index, source) in part.sources.iter_mut().enumerate().take(written) {
            if arithmetic.sources[index].bits() == 16 && d.item(Modifier::OpSel, index) == Some(true) {
                source.shift = 16;
            }
        }
        if part.field.width == 16 {
            if !arithmetic.formula.is_test() && d.item(Modifier::OpSel, count) == Some(true) {
                part.field.shift = 16;
            }
            if let Some(accumulator) = part.sources.last_mut().filter(|_| arithmetic.accumulates) {
                accumulator.shift = part.field.shift;
                // Its own item may only say the same as the destination's.
                if accumulator.shift == 16 {
                    d.item(Modifier::OpSel, written);
                }
            }
            // gfx9 began to keep the other half, in the instructions that it gave `op_sel`.
            // It also did in `v_mac_f16`, `v_madak_f16` and `v_madmk_f16`.
            let is_short_mad = arithmetic.formula == Formula::Float(FloatFormula::Mad)
                && (arithmetic.accumulates || d.inst.form.encoding() == Encoding::Vop2);
            let is_newer = d.inst.form.modifiers().contains(Modifier::OpSel) || is_short_mad;
            if d.target.zeroes_high_16_bits(is_newer) {
                part.field.rest = Rest::Zero;
            }
        }
        Ok(part)
    }

    fn select_subwords(&mut self, d: &Decoder) {
        let selected = |modifier| match d.value(modifier).unwrap_or(6) as u32 {
            byte @ 0..4 => (8 * byte, 8),
            word @ 4..6 => (16 * (word - 4), 16),
            _ => (0, 32),
        };
        let sources = self.sources.iter_mut().zip(d.in_role(Role::Source));
        for ((source, written), modifier) in sources.zip([Modifier::Src0Sel, Modifier::Src1Sel]) {
            (source.shift, source.width) = selected(modifier);
            source.sign_extends = d.extends(written);
        }
        let (shift, width) = selected(Modifier::DstSel);
        let rest = [Rest::Zero, Rest::Sign, Rest::Kept][d.value(Modifier::DstUnused).unwrap_or(2) as usize];
        self.field = Field { shift, width, rest };
    }

    /// The low or the high half of a packed operation.
    fn packed(d: &Decoder, arithmetic: Arithmetic, half: usize) -> Decoded<Part> {
        let (width, is_move) =
            (arithmetic.result.bits(), arithmetic.formula == Formula::Integer(IntegerFormula::Move));
        if width > 32 {
            return unknown();
        }
        if is_move {
            // It takes both of its choices from `op_sel`.
            d.allow(Modifier::OpSelHi);
        }
        let mut part = Part::new(d, arithmetic)?;
        let (select, negate) =
            [(Modifier::OpSel, Modifier::NegLo), (Modifier::OpSelHi, Modifier::NegHi)][half];
        for (index, written) in d.in_role(Role::Source).enumerate().take(3) {
            let source = &mut part.sources[index];
            let is_high = d
                .item(if is_move { Modifier::OpSel } else { select }, index)
                .unwrap_or(half == 1 && !is_move);
            let is_scalar = written.operand.as_register().is_none_or(|range| !range.file.is_vector());
            // Some processors read 32 bits of a scalar source, and give them to both halves.
            let is_shared = width == 32 && is_scalar && d.target.has(Feature::PackedFp32SingleSgprOps);
            source.shift = if is_high && !is_shared { width } else { 0 };
            if let (Location::Constant(bits), Some(_)) = (&mut source.location, written.operand.as_integer())
            {
                *bits &= low_bits(32);
            }
            // To integer halves, a float constant is its single-precision bits.
            if let (Operand::Float { value, .. }, false) = (*written.operand, arithmetic.result.is_float()) {
                source.location = Location::Constant((value as f32).to_bits().into());
            }
            if arithmetic.sources[index].is_float() && d.item(negate, index) == Some(true) {
                source.flipped ^= arithmetic.sources[index].sign_bit();
            }
        }
        if is_move {
            part.sources.swap(0, half);
        }
        part.field = Field { shift: width * half as u32, width, rest: Rest::Kept };
        if let Some(accumulator) = part.sources.last_mut().filter(|_| arithmetic.accumulates) {
            accumulator.shift = part.field.shift;
        }
        Ok(part)
    }

    /// `op_sel_hi` says which sources are narrow, and `neg_hi` means `abs`.
    fn mixed(d: &Decoder, mut arithmetic: Arithmetic) -> Decoded<Part> {
        let narrow = arithmetic.sources[0];
        for (index, ty) in arithmetic.sources.iter_mut().enumerate() {
            *ty = if d.item(Modifier::OpSelHi, index) == Some(true) { narrow } else { F32 };
        }
        let mut part = Part::new(d, arithmetic)?;
        for ((index, source), written) in part.sources.iter_mut().enumerate().zip(d.in_role(Role::Source)) {
            let ty = arithmetic.sources[index];
            let sign_if = |list| if d.item(list, index) == Some(true) { ty.sign_bit() } else { 0 };
            source.cleared |= sign_if(Modifier::NegHi);
            source.flipped |= sign_if(Modifier::NegLo);
            source.shift = if ty == narrow && d.item(Modifier::OpSel, index) == Some(true) { 16 } else { 0 };
            if let Operand::Float { value, .. } = *written.operand {
                source.location =
                    Location::Constant(d.inline_float(ty, ty.round(value, Rounding::NearestEven)));
            }
        }
        part.field.shift = if arithmetic.shape == Shape::MixedHigh { 16 } else { 0 };
        Ok(part)
    }

    fn dot(d: &Decoder, mut arithmetic: Arithmetic) -> Decoded<Part> {
        let item = |list, index| u64::from(d.item(list, index) == Some(true));
        if arithmetic.shape == Shape::DotOfEitherSign {
            for index in (0..2).filter(|&index| item(Modifier::NegLo, index) == 0) {
                arithmetic.sources[index] = U32;
            }
        }
        let mut part = Part::plain(d, arithmetic)?;
        for (index, source) in part.sources.iter_mut().enumerate().filter(|_| arithmetic.result.is_float()) {
            source.flipped ^= match arithmetic.sources[index] {
                sum if sum.is_float() => item(Modifier::NegLo, index) * sum.sign_bit(),
                _ => item(Modifier::NegLo, index) << 15 | item(Modifier::NegHi, index) << 31,
            };
        }
        // The sum has no halves to choose from, and the factors have theirs in place.
        if d.inst.modifiers.get(Modifier::OpSelHi).is_some_and(|items| items & 3 == 3) {
            d.allow(Modifier::OpSelHi);
        }
        Ok(part)
    }

    /// The move into one of the two operands.
    fn swapped(d: &Decoder, arithmetic: Arithmetic, into: usize) -> Decoded<Part> {
        let mut part = Part::new(d, arithmetic)?;
        let (to, from): (Written, Written) = (d.operand(into)?, d.operand(1 - into)?);
        part.sources = [d.source(from, &arithmetic, 0)?].into_iter().collect();
        part.destination = to.named();
        part.field.shift = 16 * u32::from(to.is_high_half());
        Ok(part)
    }
}

/// Running.
impl Part {
    fn compute(&self, wave: &Wave, exec: u64) -> Result<Results, Fault> {
        if self.gives_double && wave.mode.rounding(F64) != Rounding::NearestEven {
            return Err(FaultKind::Unsupported.because("the emulator rounds doubles only to nearest"));
        }
        let (mut inputs, mut lanes) = ([[0; 64]; 3], exec);
        for (index, (input, source)) in inputs.iter_mut().zip(&self.sources).enumerate() {
            match self.dpp.filter(|_| index == 0) {
                Some(dpp) => {
                    Gathered { values: *input, lanes } =
                        dpp.gather(&wave.each_lane(source.location, ALL_LANES)?, exec)
                }
                None => *input = wave.each_lane(source.location, exec)?,
            }
            input.iter_mut().for_each(|bits| *bits = source.pick(*bits));
        }
        let flags_in = self.flags_in.map_or(Ok(0), |location| wave.uniform(location))?;
        let mut results = Results { lanes, values: [0; 64], flags: 0 };
        let Field { shift, width, rest } = self.field;
        for lane in ones(lanes) {
            let sources = [inputs[0][lane], inputs[1][lane], inputs[2][lane]];
            let inputs = Inputs { sources, flag: flags_in >> lane & 1 != 0, lane: lane as u32 };
            let Output { bits: value, flag } = self.alu.evaluate(inputs, wave.mode);
            let value =
                if rest == Rest::Sign { sign_extend(value, width) as u64 } else { value & low_bits(width) };
            results.values[lane] = value << shift;
            results.flags |= u64::from(flag) << lane;
        }
        Ok(results)
    }

    fn write(&self, wave: &mut Wave, results: &Results) -> Result<(), Fault> {
        if let Some(named) = self.destination {
            let Field { shift, width, rest } = self.field;
            let kept = if rest == Rest::Kept { !(low_bits(width) << shift) } else { 0 };
            wave.registers.set_vector(wave.locate(named)?, results.lanes, &results.values, kept)?;
        }
        wave.set_uniform(self.flags_out, results.flags)?;
        wave.set_uniform(self.sets_exec.then(|| wave.mask_register(RegFile::Exec).into()), results.flags)
    }
}
