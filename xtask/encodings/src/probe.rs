//! Finds the bit fields of one form.

use anyhow::{Context, Result, ensure};
use wavefence_isa::decode::{BitField, Code, LONGEST_INSTRUCTION, Part, Statement};
use wavefence_isa::{
    Class, Form, Generation, Modifier, ModifierSyntax, Operand, RegFile, RegRange, Role, Target, select,
};

use crate::assembler::{Assembler, Pending, Side};

/// A form's example, with what is known of its bits.
pub struct Encoding {
    pub form: Form,
    pub side: Side,
    pub size: u8,
    pub bits: u128,
    pub fields: Vec<Probed>,
}

#[derive(Clone)]
pub struct Probed {
    pub part: Part,
    /// Each bit of the code that the encoding holds, and where.
    pub places: Vec<(u8, u8)>,
    /// The example's.
    pub code: Code,
    /// Whether the example leaves it out.
    pub is_optional: bool,
}

/// What stands for any literal. It is no inline constant of any type.
const LITERAL: [u8; 8] = [0x34, 0x12, 0, 0, 0, 0, 0, 0];

impl Probed {
    pub fn bit_field(&self) -> BitField {
        let mut field = BitField::default();
        self.places.iter().for_each(|&(bit, at)| field.push(bit, at));
        field.constant = self.places.iter().fold(self.code, |code, (bit, _)| code & !(1 << bit));
        field
    }
}

/// `None` for a form that leaves out an operand which LLVM prints, and so is only another spelling.
pub fn example_bytes(assembler: &mut Assembler, form: Form, side: Side) -> Result<Option<Vec<u8>>> {
    let (example, processor) = (examples(form, &assembler.target)[0], assembler.target.processor);
    // The assembler takes the shorter of two encodings that are spelt alike.
    let Some(line) = assembler.line(&example, side).filter(|_| is_selected(&example, &assembler.target))
    else {
        return Ok(None);
    };
    let Ok(answer) = assembler.assemble(&example, side) else { return Ok(None) };
    let answer = answer.with_context(|| format!("LLVM refuses `{line}` on {processor}"))?;
    let operands = |text: &str| text.matches(", ").count();
    // A sample with `off` for its result has the bits of one into v0.
    let is_spelling = (operands(&answer.text) != operands(&line) && !form.is(Class::Export))
        || (form.is(Class::Image) && example.operands()[0] == Operand::Off);
    Ok((!is_spelling).then(|| answer.bytes.clone()))
}

fn is_selected(example: &Statement, target: &Target) -> bool {
    let Statement { form, modifiers, .. } = example;
    form.is(Class::Dual)
        || select(form.opcode(), form.suffix(), example.operands(), modifiers, target)
            .is_ok_and(|selected| selected == *form)
}

pub fn encodings(assembler: &mut Assembler, form: Form, side: Side) -> Result<Vec<Encoding>> {
    let mut encodings = Vec::new();
    for example in examples(form, &assembler.target) {
        let mut prober = Prober { assembler, example, side, size: 0, bits: 0 };
        if let Ok(Some((size, bits))) = prober.assemble(&example) {
            (prober.size, prober.bits) = (size, bits);
            let fields =
                parts(form).into_iter().map(|part| prober.field(part)).collect::<Result<Vec<_>>>()?;
            encodings.push(Encoding {
                form,
                side,
                size,
                bits,
                fields: fields.into_iter().flatten().collect(),
            });
        }
    }
    Ok(encodings)
}

/// One for each way to encode the form that is more than a value in a field.
fn examples(form: Form, target: &Target) -> Vec<Statement> {
    let (operands, modifiers) = form.example(target);
    let mut example = Statement::new(form, &operands, modifiers);
    // Their modifiers move registers from field to field, which shows least where all are v0.
    if form.is(Class::Export) || form.is(Class::Image) {
        for (index, operand) in (0..).zip(operands) {
            if operand.registers().any(|range| range.file == RegFile::Vgpr) {
                _ = Part::Operand(index).apply(Part::VECTOR, &[], &mut example, target);
            }
        }
        _ = example.complete(&[0; LONGEST_INSTRUCTION], target);
    }
    let mut other = example;
    let offset = form.slots().iter().position(|slot| slot.role == Role::Offset && slot.takes_immediate());
    if form.modifiers().is_superset(Modifier::Dpp8 | Modifier::Fi) {
        _ = other.modifiers.set(Modifier::Fi, 1);
    } else if let Some(index) =
        form.slots().iter().position(|slot| slot.takes_resource_index() && slot.takes_vgpr())
    {
        // Two bits tell an index in an SGPR from one in a VGPR.
        other.operands_mut()[index] = RegRange::new(RegFile::Sgpr, 20, 1).into();
    } else if let Some(index) = offset.filter(|_| target.generation == Generation::Gfx7) {
        // It follows the instruction.
        other.operands_mut()[index] = Operand::integer(0x300);
    }
    if other == example { vec![example] } else { vec![example, other] }
}

fn parts(form: Form) -> Vec<Part> {
    // `format:` is the other two together.
    let modifiers = form.modifiers() - (Modifier::Dfmt | Modifier::Nfmt);
    let operands = (0..form.slots().len() as u8).map(Part::Operand);
    let mut parts: Vec<_> = operands.chain(modifiers.iter().map(Part::of)).collect();
    parts.dedup();
    parts
}

struct Prober<'a> {
    assembler: &'a mut Assembler,
    example: Statement,
    side: Side,
    size: u8,
    bits: u128,
}

impl Prober<'_> {
    /// `None` for a modifier that the assembler takes and does not encode.
    fn field(&mut self, part: Part) -> Result<Option<Probed>> {
        let own = self.own_code(part)?;
        let (bases, width) = self.bases(part, own);
        let (mut places, mut sample) = (Vec::new(), None);
        for bit in 0..width {
            for &base in &bases {
                let pair = [base, base ^ 1 << bit].map(|code| self.with(part, code));
                let [Some(one), Some(other)] = pair else { continue };
                let (Ok(one), Ok(other)) = (self.assemble(&one), self.assemble(&other)) else { break };
                let (Some((size, one)), Some((other_size, other))) = (one, other) else { continue };
                if (size, other_size) == (self.size, self.size) && (one ^ other).is_power_of_two() {
                    places.push((bit, (one ^ other).ilog2() as u8));
                    sample.get_or_insert((base, one));
                    break;
                }
            }
        }
        // The parity of the two destinations picks the long encoding, so the partner's changes with this one.
        if let (Part::Operand(0), true, Some(&(1, at))) = (part, self.side != Side::Alone, places.first())
            && self.size == 12
            && self.example.form.slots()[0].width == 1
        {
            places.insert(0, (0, at - 1));
        }
        let mut probed = Probed { part, places, code: own.unwrap_or(0), is_optional: own.is_none() };
        match (own, sample) {
            (None, None) => {
                let with_modifier =
                    self.with(part, 1).and_then(|statement| self.assemble(&statement).ok()?);
                let is_encoded =
                    with_modifier.is_some_and(|(size, bits)| size == self.size && bits != self.bits);
                let (form, processor) = (self.example.form, self.assembler.target.processor);
                // These choose another row, or are the halves of the operands.
                let is_elsewhere = matches!(part, Part::Modifier(Modifier::Fi | Modifier::OpSel));
                ensure!(
                    !is_encoded || is_elsewhere,
                    "`{part}` changes the bits of {form} on {processor}, and has no field"
                );
                return Ok(None);
            }
            (None, Some((code, bits))) => probed.code = code ^ probed.bit_field().get(bits ^ self.bits),
            (Some(_), _) => {}
        }
        Ok(Some(probed))
    }

    /// The code that the example has, unless it leaves the part out.
    fn own_code(&self, part: Part) -> Result<Option<Code>> {
        let (example, target) = (&self.example, &self.assembler.target);
        let gives_example = |&code: &Code| self.with(part, code).is_some_and(|changed| changed == *example);
        Ok(match part {
            Part::Modifier(modifier) => example.modifiers.get(modifier).map(|value| value as Code),
            Part::OutputModifier => None,
            Part::DppControl => (0..512).find(gives_example),
            Part::Operand(index) => {
                let (slot, operand) =
                    (example.form.slots()[usize::from(index)], example.operands()[usize::from(index)]);
                let code = match (operand, operand.registers().next()) {
                    (Operand::Integer { value, .. }, _) if slot.takes_immediate() => Some(value as Code),
                    (Operand::Integer { .. }, _) if !slot.takes_inline() => Some(Part::LITERAL),
                    (Operand::Off, _) => Some(Part::OFF),
                    (_, Some(range)) if range.file.is_vector() => {
                        let file = if range.file == RegFile::Agpr { Part::AGPR } else { 0 };
                        Some(file | Part::VECTOR | Code::from(range.first))
                    }
                    // An export's target is never `null` in its example.
                    _ => (0..Part::LONG_LITERAL).find(gives_example),
                };
                Some(code.with_context(|| {
                    format!("no code gives {operand:?} in {} on {}", example.form, target.processor)
                })?)
            }
        })
    }

    /// The codes to change a bit of, since not every change of the example is valid; and how many bits to try.
    fn bases(&self, part: Part, own: Option<Code>) -> (Vec<Code>, u8) {
        let form = self.example.form;
        let (others, width): (&[Code], u8) = match part {
            Part::Operand(index) => match form.slots()[usize::from(index)] {
                slot if slot.takes_immediate() => (&[], if slot.role == Role::Offset { 32 } else { 16 }),
                _ if own == Some(Part::LITERAL) => (&[], 0),
                slot if slot.takes_vgpr() || slot.takes_half() || slot.takes_agpr() => {
                    let vector = own.unwrap_or(0) & Part::AGPR | Part::VECTOR;
                    let bases = [vector | 64, vector | 65, vector | 128, vector | 192, 0, Part::ZERO, 254];
                    return (own.into_iter().chain(bases).collect(), 15);
                }
                _ => (&[0, Part::ZERO, 4, 32, Part::ZERO + 1], 16),
            },
            Part::Modifier(Modifier::Offset | Modifier::Dpp8) => (&[0], 24),
            Part::Modifier(modifier) if modifier.syntax() == ModifierSyntax::Flag => (&[0], 1),
            Part::Modifier(_) => (&[0, 1, 2, 7], 8),
            Part::DppControl => (&[1, 0x150], 9),
            Part::OutputModifier => (&[0, 1], 2),
        };
        (own.into_iter().chain(others.iter().copied()).collect(), width)
    }

    /// The example with another code for one part.
    fn with(&self, part: Part, code: Code) -> Option<Statement> {
        let (mut statement, target) = (self.example, &self.assembler.target);
        let mut kept = wavefence_isa::Modifiers::NONE;
        for modifier in statement.modifiers.present().iter().filter(|&modifier| Part::of(modifier) != part) {
            kept.set(modifier, statement.modifiers.get(modifier)?).ok()?;
        }
        statement.modifiers = kept;
        // Before gfx11, `bound_ctrl:0` sets the bit too.
        let is_flag = matches!(part, Part::Modifier(modifier) if modifier.syntax() == ModifierSyntax::Flag || modifier == Modifier::BoundCtrl);
        if !(is_flag && code == 0) && part.apply(code, &LITERAL, &mut statement, target).ok()? != 0 {
            return None;
        }
        // One bit puts all the data of an access into AGPRs.
        if matches!(part, Part::Operand(_)) && code & Part::AGPR != 0 && !statement.form.is(Class::Valu) {
            for (slot, operand) in statement.form.slots().iter().zip(statement.operands_mut()) {
                if let (true, Operand::Register { range, .. }) = (slot.takes_agpr(), operand) {
                    range.file = RegFile::Agpr;
                }
            }
        }
        // An image's address is a first register again, until it is completed.
        if let (true, Some(address)) = (statement.form.is(Class::Image), statement.operands_mut().get_mut(1))
        {
            let first = address.registers().next();
            *address = first.map_or(*address, Operand::from);
        }
        statement.complete(&[0; LONGEST_INSTRUCTION], target).ok()?;
        Some(statement)
    }

    /// The size and the bits, without a literal that is an operand's.
    fn assemble(&mut self, statement: &Statement) -> Result<Option<(u8, u128)>, Pending> {
        let target = self.assembler.target;
        let slots = statement.form.slots().iter().zip(statement.operands());
        let literal = slots.map(|(slot, operand)| slot.literal_size(operand, &target)).max().unwrap_or(0);
        Ok(self.assembler.assemble(statement, self.side)?.and_then(|answer| {
            let bytes = answer
                .bytes
                .get(..answer.bytes.len() - literal as usize)
                .filter(|bytes| bytes.len() <= 16)?;
            Some((bytes.len() as u8, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))))
        }))
    }
}
