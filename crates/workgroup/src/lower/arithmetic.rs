//! Decodes scalar and vector arithmetic.

use smallvec::{SmallVec, smallvec};
use wavefence_isa::operation::{Arithmetic, Formula, IntegerFormula, Shape, ValueType, low_bits};
use wavefence_isa::{
    Class, Encoding, Feature, Generation, Half, Implicit, Modifier, Operand, RegFile, RegRange, Role,
    SourceModifier,
};
use wavefence_machine::registers::RegUnits;

use super::alu::{Alu, Field, Selection};
use super::code::{Compute, Place};
use super::hash_of;
use super::lanes::Dpp;
use super::operands::Operands;

/// A [`Compute`] whose ALU has no index yet.
pub struct Decoded {
    alu: Alu,
    compute: Compute,
}

/// `None` where the instruction is not modelled.
pub fn decode(operands: &Operands) -> Option<SmallVec<[Decoded; 2]>> {
    let arithmetic = operands.inst.form.arithmetic()?;
    Some(match arithmetic.shape {
        _ if operands.inst.form.is(Class::Salu) => smallvec![Decoded::scalar(operands, arithmetic)],
        Shape::Uniform => smallvec![Decoded::scalar(operands, arithmetic)],
        Shape::Plain | Shape::CompareExec => smallvec![Decoded::plain(operands, arithmetic)],
        Shape::Packed if arithmetic.result.bits() <= 32 => {
            (0..2).map(|half| Decoded::packed(operands, arithmetic, half)).collect()
        }
        Shape::Swap => (0..2).map(|into| Decoded::swapped(operands, arithmetic, into)).collect(),
        _ => return None,
    })
}

fn is_high_half(operands: &Operands, index: usize) -> bool {
    matches!(operands.inst.operands[index], Operand::Register { half: Some(Half::High), .. })
}

impl Decoded {
    pub fn finish(mut self, operands: &Operands, needs_scc: bool, alus: &mut Vec<Alu>) -> Compute {
        if self.alu.sets_scc && !needs_scc {
            (self.alu.sets_scc, self.compute.flag_out) = (false, None);
        }
        let Alu { arithmetic, selections, field, .. } = self.alu;
        let modifiers = [Modifier::Clamp, Modifier::Bitop3, Modifier::Mul, Modifier::Div];
        let modifiers = modifiers.map(|modifier| operands.inst.modifiers.get(modifier));
        self.alu.id = hash_of(&(
            arithmetic.formula,
            arithmetic.result,
            arithmetic.sources,
            selections,
            field,
            modifiers,
        ));
        self.alu.is_whole =
            selections == [Selection::WHOLE; 3] && field == Field::of(0, arithmetic.result.bits() as u8);
        alus.push(self.alu);
        Compute { alu: alus.len() as u32 - 1, ..self.compute }
    }

    /// Takes each source and the destination whole, or as the half that the text names.
    fn new(operands: &Operands, arithmetic: Arithmetic, sources: &[usize], is_scalar: bool) -> Decoded {
        let mut alu = Alu::new(arithmetic, operands.inst.modifiers, is_scalar);
        let result = operands.in_role(Role::Destination).next();
        let destination = result.and_then(|index| operands.units(index));
        let mut places = [Place::Constant(0); 3];
        for (position, &index) in sources.iter().enumerate() {
            let (ty, modifiers) = (arithmetic.sources[position], operands.inst.operands[index].modifiers());
            let sign = |modifier| {
                if arithmetic.takes_sign(position) && modifiers.contains(modifier) {
                    ty.sign_bit()
                } else {
                    0
                }
            };
            places[position] = operands.place(index, ty);
            alu.selections[position] = Selection {
                field: Field::of(16 * u8::from(is_high_half(operands, index)), 64),
                cleared: sign(SourceModifier::Abs),
                flipped: sign(SourceModifier::Neg),
            };
        }
        if let Some((place, units)) =
            places.get_mut(sources.len()).zip(destination).filter(|_| arithmetic.accumulates)
        {
            *place = Place::Registers(units);
        }
        alu.field.shift = 16 * u8::from(result.is_some_and(|index| is_high_half(operands, index)));
        let compute = Compute {
            alu: 0,
            sources: places,
            dpp: None,
            flag_in: None,
            destination,
            written: u64::MAX,
            saves_exec: false,
            flag_out: None,
            sets_exec: None,
        };
        Decoded { alu, compute }
    }

    fn scalar(operands: &Operands, arithmetic: Arithmetic) -> Decoded {
        let form = operands.inst.form;
        let sources = (0..form.slots().len()).filter(|&index| form.slots()[index].role != Role::Destination);
        let sources: SmallVec<[usize; 3]> = sources.take(3).collect();
        let mut decoded = Decoded::new(operands, arithmetic, &sources, true);
        let compute = &mut decoded.compute;
        for (place, ty) in compute.sources.iter_mut().zip(arithmetic.sources) {
            if let (Encoding::Sopk, Place::Constant(bits)) = (form.encoding(), place) {
                *bits = ty.extend_short(*bits);
            }
        }
        if matches!(arithmetic.shape, Shape::SaveExec | Shape::WriteExec) {
            let exec = RegUnits::of(RegRange::new(RegFile::Exec, 0, (arithmetic.result.bits() / 32) as u8));
            (compute.sources[1], compute.sets_exec) = (Place::Registers(exec), Some(exec));
            compute.saves_exec = arithmetic.shape == Shape::SaveExec;
        }
        compute.flag_in = arithmetic.formula.reads_flag().then_some(Place::Registers(RegUnits::SCC));
        compute.flag_out = form.implicit_writes().contains(Implicit::Scc).then_some(RegUnits::SCC);
        decoded.alu.sets_scc = compute.flag_out.is_some();
        decoded
    }

    fn vector(operands: &Operands, arithmetic: Arithmetic) -> (Decoded, SmallVec<[usize; 3]>) {
        let (form, sources) =
            (operands.inst.form, operands.in_role(Role::Source).take(3).collect::<SmallVec<_>>());
        let mut decoded = Decoded::new(operands, arithmetic, &sources, false);
        // The short encodings may leave VCC out of the text.
        let [vcc, exec] =
            [Implicit::Vcc, Implicit::Exec].map(|it| RegUnits::of(it.register(operands.target)));
        let mask = |writes| {
            operands.in_role(Role::LaneMask).find(|&index| form.slots()[index].access.writes() == writes)
        };
        let flag_in =
            mask(false).map_or(Place::Registers(vcc), |index| operands.place(index, ValueType::U64));
        let compute = &mut decoded.compute;
        compute.flag_in = arithmetic.formula.reads_flag().then_some(flag_in);
        let implicit = form.implicit_writes().contains(Implicit::Vcc).then_some(vcc);
        compute.flag_out = mask(true).map_or(implicit, |index| operands.units(index));
        compute.sets_exec = (arithmetic.shape == Shape::CompareExec).then_some(exec);
        compute.dpp = Dpp::of(operands);
        (decoded, sources)
    }

    /// Leaves the bits outside the result's field as they were.
    fn keeping_the_rest(mut self) -> Decoded {
        self.compute.written = low_bits(self.alu.field.width.into()) << self.alu.field.shift;
        self
    }

    fn plain(operands: &Operands, arithmetic: Arithmetic) -> Decoded {
        let (mut decoded, sources) = Decoded::vector(operands, arithmetic);
        let (form, alu) = (operands.inst.form, &mut decoded.alu);
        if form.is(Class::Sdwa) {
            return decoded.with_subwords(operands, &sources);
        }
        for position in (0..sources.len()).filter(|&position| arithmetic.sources[position].bits() == 16) {
            alu.selections[position].field.shift |=
                16 * u8::from(operands.item(Modifier::OpSel, position) == Some(true));
        }
        if alu.field.width != 16 {
            return decoded;
        }
        let count = sources.len() + usize::from(arithmetic.accumulates);
        alu.field.shift |= 16 * u8::from(operands.item(Modifier::OpSel, count) == Some(true));
        if let Some(accumulator) = alu.selections.get_mut(sources.len()).filter(|_| arithmetic.accumulates) {
            accumulator.field.shift = alu.field.shift;
        }
        // gfx9 began to keep the other half, in the instructions that it gave `op_sel`.
        let first =
            if form.modifiers().contains(Modifier::OpSel) { Generation::Gfx9 } else { Generation::Gfx10 };
        if operands.target.generation >= first { decoded.keeping_the_rest() } else { decoded }
    }

    fn with_subwords(mut self, operands: &Operands, sources: &[usize]) -> Decoded {
        let field = |modifier| match operands.inst.modifiers.get(modifier).unwrap_or(6) as u8 {
            byte @ 0..4 => Field::of(8 * byte, 8),
            word @ 4..6 => Field::of(16 * (word - 4), 16),
            _ => Field::of(0, 32),
        };
        let selections = self.alu.selections.iter_mut().zip(sources);
        for ((selection, &index), modifier) in selections.zip([Modifier::Src0Sel, Modifier::Src1Sel]) {
            let extends_sign = operands.inst.operands[index].modifiers().contains(SourceModifier::Sext);
            selection.field = Field { extends_sign, ..field(modifier) };
        }
        let unused = operands.inst.modifiers.get(Modifier::DstUnused).unwrap_or(2);
        self.alu.field = Field { extends_sign: unused == 1, ..field(Modifier::DstSel) };
        if unused == 2 { self.keeping_the_rest() } else { self }
    }

    /// The low or the high half of a packed operation.
    fn packed(operands: &Operands, arithmetic: Arithmetic, half: usize) -> Decoded {
        let (mut decoded, sources) = Decoded::vector(operands, arithmetic);
        let (alu, width) = (&mut decoded.alu, arithmetic.result.bits() as u8);
        // A move takes both of its choices from `op_sel`.
        let is_move = arithmetic.formula == Formula::Integer(IntegerFormula::Move);
        let select = if half == 0 || is_move { Modifier::OpSel } else { Modifier::OpSelHi };
        for (position, &index) in sources.iter().enumerate() {
            let is_scalar = operands.units(index).is_none_or(|units| !units.is_vector());
            let is_shared = width == 32 && is_scalar && operands.target.has(Feature::PackedFp32SingleSgprOps);
            let is_high =
                operands.item(select, position).unwrap_or(select == Modifier::OpSelHi) && !is_shared;
            let (selection, ty) = (&mut alu.selections[position], arithmetic.sources[position]);
            selection.field.shift = width * u8::from(is_high);
            if ty.is_float()
                && operands.item([Modifier::NegLo, Modifier::NegHi][half], position) == Some(true)
            {
                selection.flipped ^= ty.sign_bit();
            }
        }
        if is_move {
            alu.selections.swap(0, half);
            decoded.compute.sources.swap(0, half);
        }
        alu.field.shift = width * half as u8;
        if let Some(accumulator) = alu.selections.get_mut(sources.len()).filter(|_| arithmetic.accumulates) {
            accumulator.field.shift = alu.field.shift;
        }
        decoded.keeping_the_rest()
    }

    /// The move into one of the two operands.
    fn swapped(operands: &Operands, arithmetic: Arithmetic, into: usize) -> Decoded {
        let mut decoded = Decoded::new(operands, arithmetic, &[1 - into], false);
        decoded.compute.destination = operands.units(into);
        decoded.alu.field.shift = 16 * u8::from(is_high_half(operands, into));
        decoded.keeping_the_rest()
    }
}
