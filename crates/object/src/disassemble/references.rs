//! Gives labels to the places that code refers to.
//!
//! A distance within a function stays a number unless it is a branch's. One that leaves the function becomes a
//! symbol, as the compiler wrote it, since the listing does not keep the distances between functions.

use std::ops::Range;

use wavefence_isa::decode::Decoder;
use wavefence_isa::operation::{Formula, IntegerFormula};
use wavefence_isa::{Operand, RegRange};
use wavefence_machine::{Definition, InstId, LabelId, PC_SEQUENCE, Part, Reference, Relocation};

use super::{Extent, Job};
use crate::elf::{self, Referent};

impl Job<'_, '_> {
    /// The label for an address: its symbol's, or else one that is named after it.
    pub(super) fn label(&mut self, address: u64) -> LabelId {
        if let Some(&label) = self.labels.get(&address) {
            return label;
        }
        let (object, elf) = (self.object, &self.object.elf);
        let function =
            object.function_at(address).map(|id| &object.functions[id.0]).filter(|it| it.address == address);
        let symbol = || elf.symbols_in(address, address.saturating_add(1)).first().map(|symbol| &symbol.name);
        let label = match function.map(|function| &function.name).or_else(symbol) {
            Some(name) => {
                let suffixes =
                    std::iter::once(String::new()).chain((self.out.names.len()..).map(|n| format!(".{n}")));
                let mut names = suffixes.map(|suffix| format!("{name}{suffix}"));
                let name = names.find(|name| self.out.names.insert(name.clone())).unwrap_or_default();
                self.out.program.add_label(&[&name])
            }
            None => {
                let section = elf
                    .section_at(address)
                    .map_or(0, |section| section.address * u64::from(!elf.is_linked()));
                let number = *self.sections.entry(section).or_insert_with(|| {
                    self.out.sections += 1;
                    self.out.sections - 1
                });
                let prefix = if number == 0 { ".L".to_owned() } else { format!(".L{number}_") };
                self.out.program.add_label(&[&format!("{prefix}{:x}", elf.listed(address))])
            }
        };
        self.labels.insert(address, label);
        label
    }

    /// Brings in what lies at an address, if the extent has it. With `is_call`, control comes back from there.
    pub(super) fn reach(&mut self, address: u64, is_call: bool) {
        let object = self.object;
        match object.function_at(address) {
            Some(id) if self.queued.contains(&id) => {}
            Some(id) => {
                let function = &object.functions[id.0];
                let stands_alone =
                    function.address == address && function.is_callable(Decoder::of(&object.function_target));
                if self.extent == Extent::Whole || !(is_call && stands_alone) {
                    self.queued.insert(id);
                    self.queue.push_back(id);
                }
            }
            None if self.extent == Extent::Whole => self.reach_data(address),
            None => {}
        }
    }

    /// What a relocation refers to. `offset` is the part of its addend that does not lead to that place.
    pub(super) fn reference(&mut self, relocation: &elf::Relocation, offset: i64) -> Reference {
        let (label, addend) = match &relocation.referent {
            Referent::Undefined(name) => {
                let program = &mut self.out.program;
                (
                    *self.undefined.entry(name.to_string()).or_insert_with(|| program.add_label(&[name])),
                    relocation.addend,
                )
            }
            &Referent::Defined(address) => (self.reached_label(address), relocation.addend),
            Referent::Base(base) => {
                (self.reached_label(base.wrapping_add_signed(relocation.addend.wrapping_sub(offset))), offset)
            }
        };
        Reference::Symbol { label, relocation: relocation.suffix, addend }
    }

    fn reached_label(&mut self, address: u64) -> LabelId {
        self.reach(address, true);
        self.label(address)
    }

    /// Puts a relocation's symbol in the place of an instruction's literal. `pc` is what the last `s_getpc_b64` gave.
    pub(super) fn relocate(
        &mut self,
        id: InstId,
        address: u64,
        relocation: &elf::Relocation,
        pc: Option<u64>,
    ) {
        let is_relative = matches!(relocation.suffix, Relocation::Relative(_));
        let offset = pc.filter(|_| is_relative).map_or(0, |pc| relocation.address.wrapping_sub(pc) as i64);
        if relocation.suffix == Relocation::Plain && relocation.address == address {
            if let Reference::Symbol { label, .. } = self.reference(relocation, 0)
                && self.out.program.form(id).is_some_and(|form| form.has_branch_target())
            {
                let last = self.out.program.form(id).map_or(0, |form| form.slots().len() - 1);
                *self.out.program.operand_mut(id, last) = label.operand();
            }
            return;
        }
        let reference = self.reference(relocation, offset);
        self.replace_literal(id, reference);
    }

    fn replace_literal(&mut self, id: InstId, reference: Reference) {
        if let Some(index) = self.literal(id).map(|(index, _)| index) {
            *self.out.program.operand_mut(id, index) = self.out.program.add_reference(reference);
        }
    }

    /// The index and the value of the operand that is an instruction's literal.
    fn literal(&self, id: InstId) -> Option<(usize, i64)> {
        let inst = self.out.program.instruction(id)?;
        let mut operands = inst.form.slots().iter().zip(inst.operands).enumerate();
        let (index, (_, operand)) =
            operands.find(|(_, (slot, it))| slot.literal_size(it, &self.object.target) != 0)?;
        Some((index, operand.as_integer()?))
    }

    /// In a linked file, names the address that the sums after an `s_getpc_b64` give, if it is outside `function`.
    pub(super) fn name_pc_relative(&mut self, get_pc: InstId, function: Range<u64>) -> Option<()> {
        let (program, elf) = (&self.out.program, &self.object.elf);
        let (pair, pc) = (program.instruction(get_pc)?.operands[0].as_register()?, self.address(get_pc) + 4);
        let sum = |formula, range: RegRange| {
            program.ids_from(get_pc.next()).take(PC_SEQUENCE as usize).find_map(|id| {
                let inst = program.instruction(id)?;
                let reads =
                    inst.operands.get(1..)?.iter().any(|operand| operand.as_register() == Some(range));
                let is_sum = inst.form.arithmetic()?.formula == Formula::Integer(formula) && reads;
                Some((id, self.literal(id).filter(|_| is_sum)?.1))
            })
        };
        let half = |index| RegRange { first: pair.first + index, len: 1, ..pair };
        let (distance, sums) = match sum(IntegerFormula::Add, pair) {
            Some((id, distance)) => (distance, vec![(id, Part::Whole)]),
            None => {
                let (low, distance) = sum(IntegerFormula::Add, half(0))?;
                let high = sum(IntegerFormula::AddCarry, half(1)).map(|(id, _)| (id, Part::High));
                (i64::from(distance as i32), [(low, Part::Low)].into_iter().chain(high).collect())
            }
        };
        let to = pc.checked_add_signed(distance).filter(|to| !function.contains(to))?;
        let in_table = elf.section_at(to)?.name == ".got";
        let (label, suffix): (_, fn(Part) -> Relocation) = match elf.relocations_in(to, to + 1) {
            [entry, ..] if in_table && let Reference::Symbol { label, .. } = self.reference(entry, 0) => {
                (label, Relocation::GotRelative)
            }
            _ => (self.reached_label(to), Relocation::Relative),
        };
        for (id, part) in sums {
            let addend = (self.address(id) + 4 - pc) as i64;
            self.replace_literal(id, Reference::Symbol { label, relocation: suffix(part), addend });
        }
        Some(())
    }

    /// Puts the labels into the code. A branch to where no instruction starts keeps its number.
    pub(super) fn bind_labels(&mut self) {
        self.decoded.sort_by_key(|function| function.id);
        let mut symbols = Vec::new();
        for function in &self.decoded {
            let start = self.object.functions[function.id.0].address;
            symbols.extend(
                self.object.elf.symbols_in(start + 1, function.end).iter().map(|symbol| symbol.address),
            );
        }
        symbols.into_iter().for_each(|address| _ = self.label(address));
        for (id, to) in std::mem::take(&mut self.branches) {
            let is_left_out =
                self.object.function_at(to).is_some_and(|function| !self.queued.contains(&function));
            if is_left_out || self.instruction_at(to).is_some() {
                let last = self.out.program.form(id).map_or(0, |form| form.slots().len() - 1);
                *self.out.program.operand_mut(id, last) = Operand::Label(self.label(to).0);
            }
        }
        for (&address, &label) in &self.labels {
            if let Some(id) = self.instruction_at(address) {
                self.out.program.define(label, Definition::Code(id));
            }
        }
        self.decoded.sort_by_key(|function| function.index);
    }

    /// The functions must be in the order of their addresses.
    fn instruction_at(&self, address: u64) -> Option<InstId> {
        let id = self.object.function_at(address)?;
        let decoded = &self.decoded[self.decoded.binary_search_by_key(&id, |function| function.id).ok()?];
        let function = &self.out.program.functions[decoded.index];
        let addresses =
            &self.addresses[function.start.index() - self.first.index()..][..function.ids().len()];
        let index = addresses.partition_point(|&start| start < address);
        (addresses.get(index) == Some(&address)).then(|| InstId(function.start.0 + index as u32))
    }
}
