//! Finds where jumps go that name no label: branches by a number, and jumps through registers
//! whose address is built from the program counter.

use rustc_hash::FxHashMap;
use wavefence_dataflow::constants::{Assignment, RegisterValues};
use wavefence_isa::operation::{Control, IntegerFormula, ValueType};
use wavefence_isa::{Class, Encoding, Flow, Form, Operand, Operation, RegRange, Role};
use wavefence_machine::registers::RegUnits;
use wavefence_text::Span;

use super::addresses::Addresses;
use super::cursor::Cursor;
use super::instruction::Line;
use super::problem::Problem;
use super::symbols::{SymbolId, Value};
use super::{Dialect, Reader};
use wavefence_machine::{InstId, JumpKind, LabelId, Layout, NumericJump, Reference};

/// How many instructions after `s_getpc_b64` its address is followed for.
pub(super) const REACH: u32 = 64;

#[derive(Default)]
pub(super) struct Jumps {
    /// Every instruction that may not go on to the next.
    pub all: Vec<InstId>,
    /// Branches to an expression such as `label+8`.
    pub computed: Vec<(InstId, Value, Span)>,
    pub get_pcs: Vec<InstId>,
    /// Present once some jump has needed it.
    pub layout: Option<Layout>,
    watched_until: InstId,
    /// Where the numbers were written that may be distances, by instruction and operand.
    numbers: FxHashMap<(InstId, usize), Span>,
}

/// The low half of an address, or of a distance that is to be added to one.
#[derive(Clone, Copy, Default)]
pub(super) struct Distance {
    /// From the end of `s_getpc_b64`, if `has_pc`. Unknown for a symbol that lies elsewhere.
    pub bytes: Option<i64>,
    pub has_pc: bool,
    pub label: Option<LabelId>,
    /// The greatest number in it.
    pub number: Option<Number>,
}

/// A number in the text that is part of a distance.
#[derive(Clone, Copy)]
pub(super) struct Number {
    value: i64,
    pub inst: InstId,
    operand: usize,
    is_subtracted: bool,
}

impl Distance {
    const PC: Distance = Distance { bytes: Some(0), has_pc: true, label: None, number: None };

    fn negated(self) -> Distance {
        let number = self.number.map(|number| Number { is_subtracted: !number.is_subtracted, ..number });
        Distance { bytes: self.bytes.map(i64::wrapping_neg), number, ..self }
    }

    fn plus(self, other: Distance) -> Option<Distance> {
        let is_sound = !(self.has_pc && other.has_pc) && self.label.and(other.label).is_none();
        is_sound.then(|| Distance {
            bytes: self.bytes.zip(other.bytes).map(|(left, right)| left.wrapping_add(right)),
            has_pc: self.has_pc || other.has_pc,
            label: self.label.or(other.label),
            number: other
                .number
                .into_iter()
                .chain(self.number)
                .max_by_key(|number| number.value.unsigned_abs()),
        })
    }
}

pub(super) type Registers = RegisterValues<Distance>;

impl Jumps {
    pub fn is_of_note(&self, form: Form, id: InstId) -> bool {
        form.flow() != Flow::Next || self.is_watching(id) || is_get_pc(form)
    }

    /// Whether an `s_getpc_b64` stands shortly before.
    pub fn is_watching(&self, id: InstId) -> bool {
        id < self.watched_until
    }

    /// For an instruction that [is of note](Jumps::is_of_note).
    pub fn note(&mut self, id: InstId, form: Form) {
        if is_get_pc(form) {
            self.get_pcs.push(id);
            self.watched_until = InstId(id.0 + REACH);
        } else if form.flow() != Flow::Next {
            self.all.push(id);
        }
    }

    pub fn note_number(&mut self, id: InstId, index: usize, span: Span) {
        self.numbers.insert((id, index), span);
    }
}

impl Reader<'_> {
    pub(super) fn note_jump(&mut self, cursor: &Cursor, id: InstId, form: Form, line: &Line) {
        self.jumps.note(id, form);
        for (index, _) in
            line.operands().iter().enumerate().filter(|(_, operand)| operand.as_integer().is_some())
        {
            self.jumps.note_number(id, index, line.span_of(cursor, index));
        }
    }

    pub(super) fn resolve_jumps(&mut self) {
        let program = &self.program;
        let open: Vec<InstId> = (self.jumps.all.iter().copied())
            .filter(|&id| {
                program.destination(id).and_then(|label| program.position(label)).is_none()
                    && program.form(id).is_some_and(|form| form.flow() != Flow::End)
            })
            .collect();
        let has_distance = |&id: &InstId| {
            program.instruction(id).is_some_and(|jump| {
                is_add_pc(jump.form) || jump.operands.last().is_some_and(|last| last.as_register().is_none())
            })
        };
        if self.jumps.get_pcs.is_empty() && !open.iter().any(has_distance) {
            return;
        }
        let addresses = self.addresses();
        let layout = &addresses.layout;
        for (id, value, span) in std::mem::take(&mut self.jumps.computed) {
            self.resolve_computed(layout, id, value, span);
        }
        for id in open {
            self.resolve_direct(&addresses, id);
        }
        let mut entries = FxHashMap::default();
        for &id in &self.jumps.all {
            if let Some(to) = self.program.destination(id).and_then(|label| self.program.position(label)) {
                *entries.entry(to).or_insert(0) += 1;
            }
        }
        for from in self.jumps.get_pcs.clone().into_iter().filter(|from| !entries.contains_key(&from.next()))
        {
            self.follow_address(layout, &entries, from);
        }
        self.program.numeric_jumps.sort_by_key(|jump| jump.inst);
        self.program.numeric_jumps.dedup_by_key(|jump| jump.inst);
        self.jumps.layout = Some(addresses.layout);
    }

    fn label_at(&mut self, to: InstId) -> LabelId {
        let label = self.program.add_label(&[]);
        self.program.define(label, wavefence_machine::Definition::Code(to));
        label
    }

    /// A branch to `label+8` or to `.+8`.
    fn resolve_computed(&mut self, layout: &Layout, id: InstId, value: Value, span: Span) {
        let address = |symbol: SymbolId| {
            Some(layout.address(self.program.position(self.symbols[symbol].label?)?) as i64)
        };
        let to =
            self.symbols.evaluate_with(value, &address).ok().and_then(|to| layout.instruction_at(to as u64));
        let is_address = match self.program.instruction(id).and_then(|jump| jump.operands.last()) {
            Some(&Operand::Text(index)) => matches!(self.program.reference(index), Reference::Symbol { .. }),
            _ => false,
        };
        if let Some(to) = to.filter(|_| is_address) {
            let label = self.label_at(to);
            self.program.set_destination(id, label);
            let kind = JumpKind::Address;
            self.program.numeric_jumps.push(NumericJump {
                inst: id,
                span,
                value: 0,
                unit: 4,
                from: id,
                to,
                kind,
            });
        }
    }

    /// A branch by a number of words, or `s_add_pc_i64`.
    fn resolve_direct(&mut self, addresses: &Addresses, id: InstId) {
        let layout = &addresses.layout;
        let Some(jump) = self.program.instruction(id) else { return };
        let Some(index) = jump.operands.len().checked_sub(1) else { return };
        if is_add_pc(jump.form) {
            if let Some(distance) = self.distance_of(layout, &Registers::default(), id, index) {
                self.arrive(layout, id, id, distance);
            }
            return;
        }
        // Of two labels at one address llvm-objdump shows one, and a branch may name the other.
        if let Operand::Label(label) = jump.operands[index] {
            if let Some(to) = self.encoded_destination(addresses, id) {
                self.program.define(LabelId(label), wavefence_machine::Definition::Code(to));
            }
            return;
        }
        let Some(words) =
            jump.operands[index].as_integer().filter(|_| jump.form.slots()[index].role == Role::BranchTarget)
        else {
            return;
        };
        let value = i64::from(words as i16);
        let assembled = self.reached(layout, id, value * 4);
        let listed = self.listed_destination(addresses, id, value);
        let span = self.jumps.numbers.get(&(id, index)).copied().unwrap_or_default();
        let is_source = self.dialect == Dialect::Source;
        if listed.is_some() && listed != assembled {
            let message = "lines have changed since this branch was listed, and its number has not";
            let help = match is_source {
                true => {
                    "it is followed to where the assembler sends it now; a label would keep its old target"
                }
                false => "it is followed to the listed address; give it a label before you assemble it",
            };
            self.report_in(self.program.origin(id), Problem::new(span, message).help(help).warning());
        }
        let end = self.program.end();
        let (to, kind) = match if is_source { assembled } else { listed.or(assembled) } {
            Some(to) => {
                *self.program.operand_mut(id, index) = self.label_at(to).operand();
                (to, JumpKind::Exact)
            }
            None => match layout.address(id).checked_add_signed(4 + value * 4) {
                None => (InstId(0), JumpKind::Outside),
                Some(address) if address > layout.address(end) => (end, JumpKind::Outside),
                Some(_) => return,
            },
        };
        self.program.numeric_jumps.push(NumericJump { inst: id, span, value, unit: 4, from: id, to, kind });
    }

    /// The instruction that lies so many bytes from the end of `from`.
    fn reached(&self, layout: &Layout, from: InstId, bytes: i64) -> Option<InstId> {
        let end = layout.address(from) + u64::from(self.program.size(from)?);
        layout.instruction_at(end.checked_add_signed(bytes)?)
    }

    /// Follows what is computed from one `s_getpc_b64`, along the paths that no other joins.
    fn follow_address(&mut self, layout: &Layout, entries: &FxHashMap<InstId, u32>, from: InstId) {
        let Some(pair) = self.program.instruction(from).and_then(|inst| inst.operands[0].as_register())
        else {
            return;
        };
        let mut paths = vec![(from.next(), holding_pc(pair))];
        for _ in 0..REACH {
            let Some((id, mut registers)) = paths.pop() else { return };
            let Some(inst) = (id < self.program.end()).then(|| self.program.instruction(id)).flatten() else {
                continue;
            };
            let (flow, last) = (inst.form.flow(), inst.operands.len().saturating_sub(1));
            if matches!(flow, Flow::IndirectJump | Flow::Call) {
                let is_through_registers =
                    inst.operands.last().is_some_and(|last| last.as_register().is_some());
                if is_through_registers
                    && let Some(distance) =
                        self.distance_of(layout, &registers, id, last).filter(|distance| distance.has_pc)
                {
                    self.arrive(layout, from, id, distance);
                }
                continue;
            }
            self.note_data_address(layout, &registers, from, id);
            let taken = self.program.destination(id).and_then(|label| self.program.position(label));
            if let Some(to) = taken.filter(|&to| entries.get(&to) == Some(&1) && !self.program.falls_into(to))
            {
                paths.push((to, registers.clone()));
            }
            self.execute(layout, &mut registers, id);
            if self.program.falls_into(id.next())
                && !entries.contains_key(&id.next())
                && registers.values().len() != 0
            {
                paths.push((id.next(), registers));
            }
        }
    }

    /// An address that leaves the scalar ALU points at data, which moves with the code around it.
    fn note_data_address(&mut self, layout: &Layout, registers: &Registers, from: InstId, id: InstId) {
        let Some(inst) = self.program.instruction(id).filter(|inst| !inst.form.is(Class::Salu)) else {
            return;
        };
        let sources = inst.form.slots().iter().zip(inst.operands).filter(|(slot, _)| slot.access.reads());
        let address = sources
            .filter_map(|(_, operand)| operand.as_register())
            .find_map(|range| registers.get(RegUnits::of(range)).filter(|held| held.has_pc));
        if let Some(distance) = address
            && let Some(to) = distance.bytes.and_then(|bytes| self.reached(layout, from, bytes))
            && !(from < to && to <= id)
        {
            self.note_distance(from, to, distance);
        }
    }

    /// The transfer function of constant propagation over distances.
    pub(super) fn execute(&self, layout: &Layout, registers: &mut Registers, id: InstId) {
        let Some(inst) = self.program.instruction(id) else { return };
        let assignment = Assignment::of(&inst)
            .filter(|_| inst.form.is(Class::Salu) && inst.form.encoding() != Encoding::Sopk);
        let mut result = None;
        if let Some(Assignment { destination, formula, source_types, sources, .. }) = assignment {
            let source = |at: usize| self.distance_of(layout, registers, id, sources[at]?);
            let plain = |at| source(at).filter(|value| !value.has_pc);
            result = match (formula, source_types[0]) {
                (IntegerFormula::Add, _) => {
                    source(0).zip(source(1)).and_then(|(left, right)| left.plus(right))
                }
                (IntegerFormula::Sub, _) => {
                    source(0).zip(plain(1)).and_then(|(left, right)| left.plus(right.negated()))
                }
                (IntegerFormula::Move, _) => source(0),
                // Generators take the absolute value on the path where the distance is negative.
                (IntegerFormula::Abs, _) => plain(0).map(Distance::negated),
                // These finish the high half, which is the same for all code in one text.
                (IntegerFormula::AddCarry | IntegerFormula::SubBorrow, _)
                | (IntegerFormula::Extend, ValueType::I16) => {
                    return registers.kill(RegUnits::of(destination));
                }
                _ => None,
            };
        }
        let results = inst.form.slots().iter().zip(inst.operands).filter(|(slot, _)| slot.access.writes());
        for written in results.filter_map(|(_, operand)| operand.as_register()).map(RegUnits::of) {
            // An address also has a high half.
            registers
                .retain(|low, value| !written.overlaps(RegUnits { len: 1 + u16::from(value.has_pc), ..low }));
            if let Some(result) = result {
                registers.set(written, result);
            }
        }
    }

    pub(super) fn distance_of(
        &self,
        layout: &Layout,
        registers: &Registers,
        id: InstId,
        index: usize,
    ) -> Option<Distance> {
        let inst = self.program.instruction(id)?;
        match inst.operands[index] {
            Operand::Register { range, .. } => registers.get(RegUnits::of(range)),
            Operand::Integer { value, .. } => {
                let value = i64::from(value as i32);
                Some(Distance {
                    bytes: Some(value),
                    number: Some(Number { value, inst: id, operand: index, is_subtracted: false }),
                    ..Distance::default()
                })
            }
            Operand::Text(reference) => {
                let reference = self.program.reference(reference);
                let (Reference::Symbol { label, .. } | Reference::Distance { to: label, .. }) = *reference
                else {
                    return None;
                };
                let bytes =
                    layout.value(&self.program, id, reference, 0).map(|value| i64::from(value as i32));
                Some(Distance { bytes, label: Some(label), ..Distance::default() })
            }
            _ => None,
        }
    }

    /// Records where `jump` goes, given its distance from the end of `from`.
    fn arrive(&mut self, layout: &Layout, from: InstId, jump: InstId, distance: Distance) {
        let to = distance.bytes.and_then(|bytes| self.reached(layout, from, bytes));
        let label = match (distance.label, to) {
            // In a listing of an object file, the linker has yet to fill the distance in.
            (None, Some(to)) if from < to && to <= jump => return,
            (Some(label), _)
                if distance.bytes.is_none() || (to.is_some() && to == self.program.position(label)) =>
            {
                label
            }
            (_, Some(to)) => self.label_at(to),
            (_, None) => return,
        };
        self.program.set_destination(jump, label);
        if let Some(to) = to {
            self.note_distance(from, to, distance);
        }
    }

    fn note_distance(&mut self, from: InstId, to: InstId, distance: Distance) {
        if let (None, Some(Number { value, inst, operand, is_subtracted })) =
            (distance.label, distance.number)
            && let Some(&span) = self.jumps.numbers.get(&(inst, operand))
        {
            let unit = if is_subtracted { -1 } else { 1 };
            self.program.numeric_jumps.push(NumericJump {
                inst,
                span,
                value,
                unit,
                from,
                to,
                kind: JumpKind::Exact,
            });
        }
    }
}

pub(super) fn is_get_pc(form: Form) -> bool {
    form.opcode().operation() == Operation::Control(Control::GetPc)
}

pub(super) fn is_add_pc(form: Form) -> bool {
    form.opcode().operation() == Operation::Control(Control::AddPc)
}

/// What is known right after `s_getpc_b64`.
pub(super) fn holding_pc(pair: RegRange) -> Registers {
    let mut registers = Registers::default();
    registers.set(RegUnits::of(pair), Distance::PC);
    registers
}
