//! Vector arithmetic, in all its encodings.
//!
//! An instruction is one or two parts, and all parts read before any writes. The halves of a packed
//! operation, of a dual instruction and of a swap are parts.

use smallvec::SmallVec;
use wavefence_isa::{Class, Feature, Generation, Modifier, RegFile, Role};

use super::Wave;
use super::decode::{Decoded, Decoder, Written, unknown};
use super::lanes::Dpp;
use super::operand::{Named, Place, Source};
use crate::alu::Operation;
use crate::number::{BF16, F16, F32, F64, Rounding, Type, U32, U64, low_bits, ones, sign_extend};
use crate::registers::{ALL_LANES, Lanes};
use crate::{Fault, FaultKind};

pub struct VectorOp {
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    operation: Operation,
    sources: SmallVec<[Source; 3]>,
    dpp: Option<Dpp>,
    flags_in: Option<Place>,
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
    pub fn decode(d: &Decoder) -> Decoded<VectorOp> {
        let Some(name) = d.name.strip_prefix("v_") else { return unknown() };
        let parts = match name.split_once('_') {
            // The first half does the work of both.
            Some(("dual", second)) if d.image.program.is_second_half(d.id) => {
                Part::plain(d, second)?;
                Vec::new()
            }
            Some(("dual", first)) => {
                let other = Decoder::new(d.image, d.target, d.id.next()).ok_or("it has no second half")?;
                let second = Part::plain(&other, other.name.trim_start_matches("v_dual_"))?;
                other.finish()?;
                vec![Part::plain(d, first)?, second]
            }
            Some(("pk", name)) => vec![Part::packed(d, name, 0)?, Part::packed(d, name, 1)?],
            Some(("swap", ty)) => vec![Part::swapped(d, ty, 0)?, Part::swapped(d, ty, 1)?],
            Some(("fma" | "mad", rest)) if rest.starts_with("mix") => vec![Part::mixed(d, name)?],
            Some((stem @ ("movrels" | "movreld" | "movrelsd"), "b32")) => {
                let mut part = Part::plain(d, "mov_b32")?;
                let source = part.sources[0].register().filter(|_| stem != "movreld");
                let destination = part.destination.as_mut().filter(|_| stem != "movrels");
                source.into_iter().chain(destination).for_each(|named| named.is_relative = true);
                vec![part]
            }
            Some(("dot2" | "dot4" | "dot8", _)) => vec![Part::dot(d, name)?],
            _ => vec![Part::plain(d, name)?],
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

fn operation(name: &str) -> Decoded<Operation> {
    Operation::named(name).map_or_else(unknown, Ok)
}

/// Decoding.
impl Part {
    /// Takes each source and the destination whole, or as the half that the text names.
    fn new(d: &Decoder, operation: Operation) -> Decoded<Part> {
        let operation = d.with_output_modifiers(operation);
        let written = d.in_role(Role::Destination).next();
        let destination = written.and_then(|it| it.named()).map(|named| Named { position: Some(3), ..named });
        let mut sources = SmallVec::<[Source; 3]>::new();
        for written in d.in_role(Role::Source).take(3) {
            let mut source = d.source(written, &operation, sources.len())?;
            source.register().into_iter().for_each(|named| named.position = Some(sources.len() as u8));
            sources.push(source);
        }
        sources
            .extend(destination.filter(|_| operation.accumulates).map(|named| Place::Register(named).into()));

        // The short encodings may leave VCC out of the text.
        let vcc = Named::from(wavefence_isa::Implicit::Vcc.register(d.target));
        let mask = |writes| d.in_role(Role::LaneMask).find(|it| it.slot.access.writes() == writes);
        let flags_in = mask(false).map_or(Ok(Place::Register(vcc)), |it| d.place(it, U64))?;
        let writes_vcc = d.inst.form.implicit_writes().contains(wavefence_isa::Implicit::Vcc);
        let is_high = written.is_some_and(|it| it.is_high_half());
        Ok(Part {
            operation,
            sources,
            dpp: Dpp::decode(d),
            flags_in: operation.reads_flag.then_some(flags_in),
            destination,
            field: Field { shift: 16 * u32::from(is_high), width: operation.result.bits(), rest: Rest::Kept },
            flags_out: mask(true).map_or(writes_vcc.then_some(vcc), |it| it.named()),
            sets_exec: d.name.starts_with("v_cmpx") || d.name.starts_with("v_cmpsx"),
        })
    }

    fn plain(d: &Decoder, name: &str) -> Decoded<Part> {
        let has_carry = d.in_role(Role::LaneMask).next().is_some()
            || d.inst.form.implicit_writes().contains(wavefence_isa::Implicit::Vcc);
        let name = match name {
            // gfx6 and gfx7 call their unsigned sums `i32`.
            "add_i32" | "sub_i32" | "subrev_i32" if has_carry => &name.replace("i32", "u32"),
            "bitop2_b32" => "bitop3_b32",
            _ => name,
        };
        let mut part = Part::new(d, operation(name)?)?;
        if name.starts_with("bitop3") {
            part.operation.table = d.value(Modifier::Bitop3).unwrap_or(0) as u8;
        }
        if d.name.ends_with("bitop2_b32") && part.sources.len() == 2 {
            part.sources.push(Place::Constant(0).into());
        }
        if d.inst.form.is(Class::Sdwa) {
            part.select_subwords(d);
            return Ok(part);
        }
        let count = part.sources.len();
        let written = count - usize::from(part.operation.accumulates);
        for (index, source) in part.sources.iter_mut().enumerate().take(written) {
            if part.operation.sources[index].bits() == 16 && d.item(Modifier::OpSel, index) == Some(true) {
                source.shift = 16;
            }
        }
        if part.field.width == 16 {
            if !part.operation.is_test() && d.item(Modifier::OpSel, count) == Some(true) {
                part.field.shift = 16;
            }
            if let Some(accumulator) = part.sources.last_mut().filter(|_| part.operation.accumulates) {
                accumulator.shift = part.field.shift;
                // Its own item may only say the same as the destination's.
                if accumulator.shift == 16 {
                    d.item(Modifier::OpSel, written);
                }
            }
            // gfx9 began to keep the other half, in the instructions that it gave `op_sel`.
            let is_newer = d.inst.form.modifiers().contains(Modifier::OpSel)
                || matches!(name, "mac_f16" | "madak_f16" | "madmk_f16");
            if d.target.generation < if is_newer { Generation::Gfx9 } else { Generation::Gfx10 } {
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
    fn packed(d: &Decoder, name: &str, half: usize) -> Decoded<Part> {
        let operation = operation(name)?;
        let (width, is_move) = (operation.result.bits(), name == "mov_b32");
        if width > 32 {
            return unknown();
        }
        if is_move {
            // It takes both of its choices from `op_sel`.
            d.allow(Modifier::OpSelHi);
        }
        let mut part = Part::new(d, operation)?;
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
            if let (Place::Constant(bits), Some(_)) = (&mut source.place, written.operand.as_integer()) {
                *bits &= low_bits(32);
            }
            // To integer halves, a float constant is its single-precision bits.
            if let (wavefence_isa::Operand::Float { value, .. }, false) =
                (*written.operand, operation.result.is_float())
            {
                source.place = Place::Constant((value as f32).to_bits().into());
            }
            if operation.sources[index].is_float() && d.item(negate, index) == Some(true) {
                source.flipped ^= operation.sources[index].sign_bit();
            }
        }
        if is_move {
            part.sources.swap(0, half);
        }
        part.field = Field { shift: width * half as u32, width, rest: Rest::Kept };
        if let Some(accumulator) = part.sources.last_mut().filter(|_| operation.accumulates) {
            accumulator.shift = part.field.shift;
        }
        Ok(part)
    }

    /// `op_sel_hi` says which sources are narrow, and `neg_hi` means `abs`.
    fn mixed(d: &Decoder, name: &str) -> Decoded<Part> {
        let narrow = if name.ends_with("bf16") { BF16 } else { F16 };
        let mut operation = operation(if name.starts_with("fma") { "fma_mix_f32" } else { "mad_mix_f32" })?;
        operation.result = if name.contains("mix_") { F32 } else { narrow };
        for (index, ty) in operation.sources.iter_mut().enumerate() {
            *ty = if d.item(Modifier::OpSelHi, index) == Some(true) { narrow } else { F32 };
        }
        let mut part = Part::new(d, operation)?;
        for ((index, source), written) in part.sources.iter_mut().enumerate().zip(d.in_role(Role::Source)) {
            let ty = operation.sources[index];
            let sign_if = |list| if d.item(list, index) == Some(true) { ty.sign_bit() } else { 0 };
            source.cleared |= sign_if(Modifier::NegHi);
            source.flipped |= sign_if(Modifier::NegLo);
            source.shift = if ty == narrow && d.item(Modifier::OpSel, index) == Some(true) { 16 } else { 0 };
            if let wavefence_isa::Operand::Float { value, .. } = *written.operand {
                source.place = Place::Constant(d.inline_float(ty, ty.round(value, Rounding::NearestEven)));
            }
        }
        part.field.shift = if name.contains("mixhi") { 16 } else { 0 };
        Ok(part)
    }

    fn dot(d: &Decoder, name: &str) -> Decoded<Part> {
        let mut part = Part::plain(d, &name.replace("_iu", "_i"))?;
        for (index, source) in part.sources.iter_mut().enumerate() {
            let item = |list| u64::from(d.item(list, index) == Some(true));
            let (low, high) = (|| item(Modifier::NegLo), || item(Modifier::NegHi));
            match &mut part.operation.sources[index] {
                // Here `neg_lo` says which factors are signed.
                ty if name.contains("_iu") && index < 2 && low() == 0 => *ty = U32,
                _ if !part.operation.result.is_float() => {}
                ty @ Type::Float { .. } => source.flipped ^= low() * ty.sign_bit(),
                _ => source.flipped ^= low() << 15 | high() << 31,
            }
        }
        // The sum has no halves to choose from, and the factors have theirs in place.
        if d.inst.modifiers.get(Modifier::OpSelHi).is_some_and(|items| items & 3 == 3) {
            d.allow(Modifier::OpSelHi);
        }
        Ok(part)
    }

    /// The move into one of the two operands.
    fn swapped(d: &Decoder, ty: &str, into: usize) -> Decoded<Part> {
        let mut part = Part::new(d, operation(&format!("mov_{ty}"))?)?;
        let (to, from): (Written, Written) = (d.operand(into)?, d.operand(1 - into)?);
        part.sources = [d.source(from, &part.operation, 0)?].into_iter().collect();
        part.destination = to.named();
        part.field.shift = 16 * u32::from(to.is_high_half());
        Ok(part)
    }
}

/// Running.
impl Part {
    fn compute(&self, wave: &Wave, exec: u64) -> Result<Results, Fault> {
        if self.operation.result == F64
            && wave.mode.rounding(F64) != Rounding::NearestEven
            && !self.operation.is_test()
        {
            return Err(FaultKind::Unsupported.because("the emulator rounds doubles only to nearest"));
        }
        let (mut inputs, mut lanes) = ([[0; 64]; 3], exec);
        for (index, (input, source)) in inputs.iter_mut().zip(&self.sources).enumerate() {
            match self.dpp.filter(|_| index == 0) {
                Some(dpp) => (*input, lanes) = dpp.gather(&wave.each_lane(source.place, ALL_LANES)?, exec),
                None => *input = wave.each_lane(source.place, exec)?,
            }
            input.iter_mut().for_each(|bits| *bits = source.pick(*bits));
        }
        let flags_in = self.flags_in.map_or(Ok(0), |place| wave.uniform(place))?;
        let mut results = Results { lanes, values: [0; 64], flags: 0 };
        let Field { shift, width, rest } = self.field;
        for lane in ones(lanes) {
            let bits = [inputs[0][lane], inputs[1][lane], inputs[2][lane]];
            let (value, flag) = self.operation.apply(bits, flags_in >> lane & 1 != 0, lane as u32, wave.mode);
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
