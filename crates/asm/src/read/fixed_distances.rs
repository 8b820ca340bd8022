//! Finds the distances in the code that no edit of a number or a label can change.
//!
//! `jumps` finds those that an edit can. Whoever adds or removes code must keep out of the rest.

use std::ops::Range;

use rustc_hash::FxHashSet;
use wavefence_isa::operation::{Formula, IntegerFormula};
use wavefence_isa::{Class, Flow, Modifier, Operand, Role};
use wavefence_text::Span;

use super::jumps::{Distance, REACH, holding_pc, is_add_pc, is_get_pc};
use super::{Dialect, Reader};
use wavefence_machine::registers::RegUnits;
use wavefence_machine::{
    DistanceKind, FixedDistance, InstId, Instruction, LabelId, Layout, Opaque, PC_SEQUENCE, Program,
    Reference, Relocation,
};

/// How many instructions after `s_getpc_b64` are searched for a first sum with its address.
const LONGEST_SEARCH: u32 = 1024;

/// What is noted while the text is read.
#[derive(Default)]
pub(super) struct Distances {
    /// Branches by so many words that a condition switches off, with the instruction that follows.
    pub skipped: Vec<(Span, InstId, i16)>,
    /// Addresses such as `label+8`.
    pub offsets: Vec<(Span, LabelId, i64)>,
    /// The instructions that follow a count which is a distance, as in `.rept (64 - (. - start)) / 4`. In order.
    pub measured: Vec<InstId>,
}

struct Finder<'a> {
    reader: &'a Reader<'a>,
    program: &'a Program,
    layout: &'a Layout,
    found: Vec<FixedDistance>,
}

impl Reader<'_> {
    /// Follows the search for functions.
    pub(super) fn fixed_distances(&mut self) -> Vec<FixedDistance> {
        let Distances { skipped, offsets, .. } = &self.distances;
        let program = &self.program;
        // A call hands its callee the program counter too.
        let calls =
            self.jumps.all.iter().filter(|&&id| program.form(id).is_some_and(|it| it.flow() == Flow::Call));
        let calls: Vec<_> =
            calls.filter_map(|&id| Some((id, program.position(program.destination(id)?)?))).collect();
        let is_noted = !(skipped.is_empty() && offsets.is_empty() && calls.is_empty());
        let Some(layout) = self.jumps.layout.take().or_else(|| is_noted.then(|| self.addresses().layout))
        else {
            return Vec::new();
        };
        let mut finder = Finder { reader: self, program: &self.program, layout: &layout, found: Vec::new() };
        finder.in_branches();
        finder.in_offsets();
        self.jumps.get_pcs.iter().for_each(|&from| finder.after_get_pc(from, from.next()));
        calls.into_iter().for_each(|(from, callee)| finder.after_get_pc(from, callee));
        finder.found
    }
}

impl Finder<'_> {
    fn fix(&mut self, span: Span, kind: DistanceKind, over: Range<InstId>) {
        if !over.is_empty() {
            // The padding of an alignment changes with all the code before it.
            let is_padded = self.program.aligns_any(over.start..=over.end) || self.is_measured(&over);
            let start = if is_padded { InstId(0) } else { over.start };
            self.found.push(FixedDistance { span, kind, over: start..over.end });
        }
    }

    /// A jump lands on what is added before its target, so that place is free.
    fn fix_bytes(&mut self, span: Span, kind: DistanceKind, from: u64, bytes: i64) {
        let to = from.saturating_add_signed(bytes);
        let (start, end) =
            if bytes >= 0 { (from, to) } else { (to + u64::from(from >= bytes.unsigned_abs()), from) };
        self.fix(span, kind, self.layout.first_from(start)..self.layout.first_from(end));
    }

    fn is_measured(&self, over: &Range<InstId>) -> bool {
        let measured = &self.reader.distances.measured;
        measured.get(measured.partition_point(|&id| id < over.start)).is_some_and(|&id| id <= over.end)
    }

    fn span(&self, id: InstId) -> Span {
        self.program.origin(id).span
    }

    fn end_of(&self, id: InstId) -> u64 {
        self.layout.address(id) + u64::from(self.program.size(id).unwrap_or(4))
    }

    fn is_mended(&self, inst: InstId) -> bool {
        self.program.numeric_jumps.binary_search_by_key(&inst, |jump| jump.inst).is_ok()
    }

    fn in_branches(&mut self) {
        let program = self.program;
        for &id in &self.reader.jumps.all {
            let Some(jump) = program.instruction(id).filter(|_| !self.is_mended(id)) else { continue };
            let (span, from) = (self.span(id), self.end_of(id));
            let adds = is_add_pc(jump.form);
            match jump.form.slots().last().zip(jump.operands.last()) {
                Some((_, &Operand::Integer { value, .. })) if adds => {
                    self.fix_bytes(span, DistanceKind::Unplaced, from, value);
                }
                Some((_, Operand::Register { .. })) if adds => {
                    self.fix(span, DistanceKind::Register, InstId(0)..program.end());
                }
                Some((slot, &Operand::Integer { value, .. })) if slot.role == Role::BranchTarget => {
                    self.fix_bytes(span, DistanceKind::Unplaced, from, 4 * i64::from(value as i16));
                }
                _ => {}
            }
        }
        for &(span, next, words) in &self.reader.distances.skipped {
            self.fix_bytes(span, DistanceKind::OtherBuild, self.layout.address(next), 4 * i64::from(words));
        }
        // A listing gives the size of every line.
        if program.numeric_jumps.is_empty() || self.reader.dialect != Dialect::Source {
            return;
        }
        // A line that was not understood has no known size, so the target of a number is a guess.
        let unread: Vec<_> = program.ids().filter(|&id| program.size(id).is_none()).collect();
        for jump in &program.numeric_jumps {
            let over = jump.to.min(jump.from.next())..jump.to.max(jump.from.next());
            let next = unread.get(unread.partition_point(|&id| id < over.start));
            if next.is_some_and(|&id| id < over.end && program.opaque(id) == Some(Opaque::Unreadable)) {
                self.fix(jump.span, DistanceKind::Unread, over);
            } else if self.is_measured(&over) {
                self.fix(jump.span, DistanceKind::Measured, over);
            }
        }
    }

    fn in_offsets(&mut self) {
        let mended: FxHashSet<Span> = self.program.numeric_jumps.iter().map(|jump| jump.span).collect();
        for &(span, label, bytes) in
            self.reader.distances.offsets.iter().filter(|(span, ..)| !mended.contains(span))
        {
            if let Some(place) = self.program.position(label) {
                self.fix_bytes(span, DistanceKind::Offset, self.layout.address(place), bytes);
            }
        }
    }

    /// Goes on from `start` in the order of the text, so it also sees the sums that lie past a join.
    fn after_get_pc(&mut self, from: InstId, start: InstId) {
        let program = self.program;
        let Some(pair) = program.instruction(from).and_then(|inst| inst.operands[0].as_register()) else {
            return;
        };
        let mut registers = holding_pc(pair);
        for id in program.ids_from(start).take(LONGEST_SEARCH as usize) {
            let Some(inst) = program.instruction(id) else { continue };
            let is_near = id.0 + 1 - start.0 < REACH;
            let is_open = |held: Distance| held.has_pc && (is_near || held.label.is_none());
            if !registers.values().any(is_open) || matches!(inst.form.flow(), Flow::End | Flow::IndirectJump)
            {
                return;
            }
            let sources = || {
                let sources = inst.form.slots().iter().zip(inst.operands).enumerate();
                sources.filter(|(_, (slot, _))| slot.access.reads()).map(|(index, (_, it))| (index, it))
            };
            if sources().any(|(_, it)| it.as_register().is_some_and(|it| it.overlaps(pair))) {
                sources().for_each(|(_, operand)| self.in_literal(from, id, operand));
            }
            let value = |index| self.reader.distance_of(self.layout, &registers, id, index);
            let address = sources().find_map(|(index, _)| value(index).filter(|it| it.has_pc));
            let is_computed =
                sources().any(|(index, it)| it.as_register().is_some() && value(index).is_none());
            self.reader.execute(self.layout, &mut registers, id);
            if let Some(address) = address.filter(|_| !is_get_pc(inst.form)) {
                let result = inst.operands.first().and_then(Operand::as_register).map(RegUnits::of);
                let sum = result.and_then(|units| registers.get(units));
                self.in_use(from, id, &inst, address, sum.filter(|_| inst.form.is(Class::Salu)), is_computed);
            }
        }
    }

    /// A literal that counts from its own address, or from a label, has an addend that reaches `s_getpc_b64`.
    fn in_literal(&mut self, from: InstId, id: InstId, operand: &Operand) {
        let Operand::Text(reference) = *operand else { return };
        let (program, after) = (self.program, from.next());
        let over = match *program.reference(reference) {
            Reference::Symbol { relocation: Relocation::Absolute(_), .. } => return,
            Reference::Symbol { .. } if id.0.abs_diff(from.0) <= PC_SEQUENCE => return,
            Reference::Symbol { .. } | Reference::Other(_) => after..id.next(),
            Reference::Distance { from: base, .. } => match program.position(base) {
                // Added code follows a label, but comes before what `.` stands for.
                Some(place) if place == after && !matches!(program.label_name(base), "" | ".") => return,
                Some(place) if place < after => place..after,
                Some(place) => after..place.next(),
                None => return,
            },
        };
        self.fix(self.span(id), DistanceKind::Address, over);
    }

    /// `inst` reads an address. `sum` is what it makes of it, if that is known.
    fn in_use(
        &mut self,
        from: InstId,
        id: InstId,
        inst: &Instruction,
        address: Distance,
        sum: Option<Distance>,
        is_computed: bool,
    ) {
        let (program, span, pc) = (self.program, self.span(id), self.end_of(from));
        let adds = inst.form.arithmetic().is_some_and(|arithmetic| {
            use IntegerFormula::*;
            matches!(
                arithmetic.formula,
                Formula::Integer(
                    Add | Sub
                        | SubReversed
                        | AddCarry
                        | SubBorrow
                        | SubBorrowReversed
                        | Add3
                        | AddShift
                        | ShiftAdd
                )
            )
        });
        let accesses = inst.form.is(Class::Load);
        if !adds && !accesses {
            return;
        }
        let Distance { label, number, bytes, .. } = sum.unwrap_or(address);
        // What lies in another section keeps its own distances.
        let Some(place) = label.map_or(Some(None), |label| program.position(label).map(Some)) else { return };
        if is_computed && adds {
            return self.fix(span, DistanceKind::Register, place.unwrap_or(InstId(0))..program.end());
        }
        let offsets = inst.operands.iter().filter_map(Operand::as_integer).filter(|_| sum.is_none());
        let offset = offsets.chain(inst.modifiers.get(Modifier::Offset)).fold(0, i64::wrapping_add);
        let Some(bytes) = bytes.map(|bytes| bytes.wrapping_add(i64::from(offset as i32))) else { return };
        match place.map(|place| self.layout.address(place)) {
            Some(start) => {
                let beyond = (pc as i64 - start as i64).wrapping_add(bytes);
                self.fix_bytes(span, DistanceKind::Offset, start, beyond);
            }
            None if offset == 0 && number.is_some_and(|number| self.is_mended(number.inst)) => {}
            None => self.fix_bytes(span, DistanceKind::Address, pc, bytes),
        }
    }
}
