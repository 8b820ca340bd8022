//! Polling loops: those that read one address again and again, and end on its value.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;
use wavefence_isa::caches::AccessKind;
use wavefence_isa::operation::{BranchCondition, Control, Formula, IntegerFormula};
use wavefence_isa::{Class, Flow, Operation};
use wavefence_machine::registers::{RegUnits, Use};
use wavefence_machine::{BlockId, InstId};

use crate::code::Code;
use crate::step::{Access, Step};

/// A set of a loop's instructions, counted from its first, or of its blocks.
type Set = u64;

pub(crate) struct Poll {
    /// A load, or an atomic that returns a value.
    pub load: InstId,
    pub access: Access,
    pub body: Range<InstId>,
}

/// The blocks from the target of a backward branch to that branch, as far as they lie on a cycle.
struct Loop<'a> {
    code: &'a Code<'a>,
    start: InstId,
    body: Set,
    /// The branches that may leave it.
    exits: Set,
    /// Each with its instruction.
    uses: Vec<(u32, Use)>,
    /// Each register unit that is written, in order, with the instructions that write it.
    writers: Vec<(u16, Set)>,
    /// For each instruction, those whose results it reads, once that has been asked for.
    inputs: [Cell<Option<Set>>; Set::BITS as usize],
}

fn members(mut set: Set) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(member)
    })
}

/// In the order of their loads.
pub(crate) fn find(code: &Code) -> Vec<Poll> {
    let mut polls = Vec::new();
    for latch in code.blocks() {
        let Some(header) = code.cfg[latch].taken.filter(|&header| header <= latch) else { continue };
        let body = code.cfg[header].start..code.cfg[latch].end;
        // With no lanes left, a wave skips the rest of a loop's body, and does not spin.
        if body.end.0 - body.start.0 > Set::BITS || branches_on(code, latch, BranchCondition::ExecZero) {
            continue;
        }
        let candidates = candidates(code, body.clone());
        if candidates.is_empty() {
            continue;
        }
        let cycle = Loop::new(code, header, latch);
        let found = candidates.into_iter().filter(|&(id, access)| cycle.polls(id.0 - body.start.0, access));
        let found = found.filter(|_| is_closed(code, header, latch));
        polls.extend(found.map(|(load, access)| Poll { load, access, body: body.clone() }));
    }
    // The smallest loop of each comes first.
    polls.sort_by_key(|poll| (poll.load, poll.body.end.0 - poll.body.start.0));
    polls.dedup_by_key(|poll| poll.load);
    polls
}

fn branches_on(code: &Code, block: BlockId, condition: BranchCondition) -> bool {
    code.program
        .form(code.cfg[block].last())
        .is_some_and(|it| it.opcode().is_control(Control::Branch(condition)))
}

/// The reads of a word. A loop that stores does other work, and one with an atomic waits for that, if for anything.
fn candidates(code: &Code, body: Range<InstId>) -> SmallVec<[(InstId, Access); 4]> {
    let ids = (body.start.0..body.end.0).map(InstId);
    let mut reads = SmallVec::<[_; 4]>::new();
    if ids
        .clone()
        .any(|id| code.program.form(id).is_none_or(|it| it.is(Class::Store) || it.flow() == Flow::Call))
    {
        return reads;
    }
    for id in
        ids.filter(|&id| code.program.form(id).is_some_and(|it| it.is(Class::Load) || it.is(Class::Atomic)))
    {
        match code.step(id) {
            Some(Step::Access(access)) if access.is_global() => reads.push((id, access)),
            _ => {}
        }
    }
    let has_atomic = reads.iter().any(|it| it.1.is_update());
    reads.retain(|(_, access)| access.is_word && access.returns() && access.is_update() == has_atomic);
    reads
}

/// Whether these blocks are all of their loop. A compiler may place the part that advances an address elsewhere, and
/// the cycle without it cannot be taken. One with a single condition always can.
fn is_closed(code: &Code, header: BlockId, latch: BlockId) -> bool {
    let blocks = || (header.0..=latch.0).map(BlockId);
    let is_conditional = |block| {
        code.program.form(code.cfg[block].last()).is_some_and(|it| it.flow() == Flow::ConditionalBranch)
    };
    blocks().filter(|&block| is_conditional(block)).count() == 1
        || blocks().all(|block| {
            let goes_on_elsewhere =
                code.cfg[block].taken > Some(latch) && branches_on(code, block, BranchCondition::ExecNotZero);
            !goes_on_elsewhere
                && code.cfg[block].successors().all(|to| to >= header)
                && code.order().predecessors(block).all(|from| from <= latch)
        })
}

impl<'a> Loop<'a> {
    fn new(code: &'a Code<'a>, header: BlockId, latch: BlockId) -> Loop<'a> {
        let (start, count) = (code.cfg[header].start, latch.0 - header.0 + 1);
        let block = |index| &code.cfg[BlockId(header.0 + index)];
        let bit = |to: BlockId| if (header..=latch).contains(&to) { 1 << (to.0 - header.0) } else { 0 };
        let successors = |index| block(index).successors().fold(0, |set: Set, to| set | bit(to));
        let (mut reached, mut reaching) = (bit(header), bit(latch));
        loop {
            let before = (reached, reaching);
            for index in 0..count {
                reached |= if reached >> index & 1 == 1 { successors(index) } else { 0 };
                let back = count - 1 - index;
                reaching |= Set::from(successors(back) & reaching != 0) << back;
            }
            if before == (reached, reaching) {
                break;
            }
        }
        let (cycle, mut own) = (reached & reaching, Vec::new());
        let inputs = [const { Cell::new(None) }; _];
        let mut found =
            Loop { code, start, body: 0, exits: 0, uses: Vec::new(), writers: Vec::new(), inputs };
        for block in members(cycle).map(block) {
            let leaves = block.exit.is_some() || block.successors().any(|to| bit(to) & cycle == 0);
            found.exits |= Set::from(leaves) << (block.last().0 - start.0);
            for id in block.ids() {
                found.body |= 1 << (id.0 - start.0);
                code.gather(id, &mut own);
                // EXEC only chooses the lanes of a vector instruction.
                let is_scalar = code.inst(id).form.is(Class::Salu);
                own.retain(|it| {
                    is_scalar || it.role.is_some() || it.access.writes() || !it.units.overlaps(RegUnits::EXEC)
                });
                found.uses.extend(own.drain(..).map(|it| (id.0 - start.0, it)));
            }
        }
        for (at, it) in found.uses.iter().filter(|(_, it)| it.access.writes()) {
            found.writers.extend((it.units.first..it.units.end()).map(|unit| (unit, 1 << at)));
        }
        found.writers.sort_unstable_by_key(|&(unit, _)| unit);
        found.writers.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 |= if is_same { next.1 } else { 0 };
            is_same
        });
        found
    }

    /// Whether a read has the same operands on every trip, and some exit depends on nothing else that changes.
    fn polls(&self, read: u32, access: Access) -> bool {
        let own = 1 << read;
        if self.body & own == 0 {
            return false;
        }
        let operands = self.slice(read);
        let is_access = |index| matches!(self.code.step(InstId(self.start.0 + index)), Some(Step::Access(_)));
        // A compare-and-swap whose operands are loaded on each trip computes, and waits for nobody.
        let computes = access.is_update() && members(operands).any(is_access);
        operands & own == 0
            && !computes
            && self.is_steady(operands)
            && !members(self.exits).any(|exit| self.tests_constant(exit))
            && members(self.exits)
                .map(|exit| self.slice(exit))
                .any(|it| it & own != 0 && self.is_steady(it & !own))
    }

    /// Such a branch follows a mask that says which way the body went, so not every cycle through it can be taken.
    fn tests_constant(&self, exit: u32) -> bool {
        let slice = self.slice(exit);
        slice != 0 && members(slice).all(|index| self.is_idempotent(InstId(self.start.0 + index)))
    }

    /// Whether none of these counts the trips, or reads a clock, LDS or an atomic.
    fn is_steady(&self, set: Set) -> bool {
        members(set).all(|index| {
            let id = InstId(self.start.0 + index);
            let is_pure = match self.code.step(id) {
                Some(Step::Access(access)) => access.is_global() && access.kind == AccessKind::Load,
                Some(_) => false,
                None => self.code.inst(id).form.is(Class::Valu) || self.is_arithmetic(id),
            };
            is_pure && (self.is_idempotent(id) || self.slice(index) >> index & 1 == 0)
        })
    }

    fn is_arithmetic(&self, id: InstId) -> bool {
        matches!(self.code.inst(id).form.operation(), Operation::Arithmetic(_))
    }

    /// These gather the lanes that have left a divergent loop, and repeating them changes nothing.
    fn is_idempotent(&self, id: InstId) -> bool {
        use IntegerFormula::*;
        let form = self.code.inst(id).form;
        let Operation::Arithmetic(arithmetic) = form.operation() else { return false };
        let Formula::Integer(formula) = arithmetic.formula else { return false };
        form.is(Class::Salu) && matches!(formula, Move | And | Or | AndNot | OrNot | NotAnd | NotOr)
    }

    /// The instructions that one depends on, through any number of trips.
    fn slice(&self, index: u32) -> Set {
        let (mut slice, mut new) = (0, self.inputs(index));
        while new != 0 {
            slice |= new;
            new = members(new).fold(0, |set, member| set | self.inputs(member)) & !slice;
        }
        slice
    }

    /// For each register, the last writer before it in its block, or else the last of each block in the loop.
    fn inputs(&self, index: u32) -> Set {
        let known = &self.inputs[index as usize];
        if let Some(inputs) = known.get() {
            return inputs;
        }
        let cfg = self.code.cfg;
        let first = cfg[cfg.block_of(InstId(self.start.0 + index))].start.0 - self.start.0;
        let before_in_block: Set = (1 << index) - (1 << first);
        let own = self.uses[self.uses.partition_point(|&(at, _)| at < index)..].iter();
        let reads = own.take_while(|(at, _)| *at == index).filter(|(_, it)| it.access.reads());
        let inputs = reads.flat_map(|(_, it)| it.units.first..it.units.end()).fold(0, |inputs, first| {
            let written = self.writers.binary_search_by_key(&first, |&(unit, _)| unit);
            let writers = written.map_or(0, |at| self.writers[at].1);
            let block = |at: u32| cfg.block_of(InstId(self.start.0 + at));
            let is_last = |&at: &u32| {
                members(writers >> at >> 1).next().is_none_or(|gap| block(at + 1 + gap) != block(at))
            };
            let leaving = || members(writers).filter(is_last).fold(0, |set: Set, at| set | 1 << at);
            inputs | (writers & before_in_block).checked_ilog2().map_or_else(leaving, |last| 1 << last)
        });
        known.set(Some(inputs));
        inputs
    }
}
