//! Waits that could sink below arithmetic, and loads that could rise above it and above accesses to LDS.

use wavefence_isa::operation::Control;
use wavefence_isa::{Class, Counter, Event, Opcode, Operand};
use wavefence_machine::registers::{RegUnitSet, RegUnits, Use};
use wavefence_machine::{Block, InstId};
use wavefence_waitcnt::may_order_memory;

use super::{Context, Exchange, Hint};
use crate::Cover;
use crate::clock::{Work, is_padding};
use crate::completion::{counts, is_ordered};

/// A change must add at least so many instructions to a cover.
const LEAST_GAIN: u32 = 4;
/// The most instructions that are passed, and the most consumers that sink with a wait.
const MOST_PASSED: usize = 48;
const MOST_CONSUMERS: usize = 8;
/// How far after a load its wait is looked for.
const REACH: usize = 256;
/// A cover of so many cycles hides an access to LDS, or one to memory that misses the first cache.
const ENOUGH_FOR_LDS: u32 = 64;
const ENOUGH_FOR_MEMORY: u32 = 300;

const CLAUSE: Opcode = Opcode::known("s_clause");

/// The registers of the run that is moved.
#[derive(Default)]
struct Touched {
    all: RegUnitSet,
    written: RegUnitSet,
}

impl Touched {
    fn add(&mut self, uses: &[Use]) {
        for it in uses {
            self.all.insert(it.units);
            if it.access.writes() {
                self.written.insert(it.units);
            }
        }
    }

    fn conflicts_with(&self, uses: &[Use]) -> bool {
        uses.iter().any(|it| if it.access.writes() { &self.all } else { &self.written }.may_overlap(it.units))
    }
}

impl Context<'_> {
    pub(super) fn moves(&self) -> Vec<Hint> {
        let (program, uses, mut hints) = (self.program, &mut Vec::new(), Vec::new());
        for function in program.functions.iter().filter(|it| it.start < it.end) {
            // With an index in M0, the text does not say which registers are used.
            if function
                .ids()
                .any(|id| program.form(id).is_some_and(|it| it.opcode().is_control(Control::IndexingOn)))
            {
                continue;
            }
            let blocks = self.cfg.blocks[self.cfg.block_of(function.start).index()..].iter();
            for block in blocks.take_while(|block| block.start < function.end) {
                for id in block.ids() {
                    let Some(form) = program.form(id) else { continue };
                    if form.is(Class::Wait) {
                        hints.extend(self.sink(id, block, uses));
                    } else if form.is(Class::Load) {
                        hints.extend(self.hoist(id, block, uses));
                    }
                }
            }
        }
        hints
    }

    /// Whether all that an instruction does is to compute registers from registers, wherever it stands.
    fn is_arithmetic(&self, id: InstId) -> bool {
        self.program.instruction(id).is_some_and(|inst| {
            let form = inst.form;
            let computes = form.arithmetic().is_some() || form.is(Class::Mfma) || form.is(Class::Wmma);
            (computes || is_padding(form))
                && form.usual_event().is_none()
                && !form.is(Class::Relative)
                && !inst.operands.iter().any(|it| matches!(it, Operand::Text(_) | Operand::Special { .. }))
        })
    }

    fn can_pass(&self, id: InstId, moved: &Touched, uses: &mut Vec<Use>) -> bool {
        let first = InstId(id.0 - u32::from(self.program.is_second_half(id)));
        self.is_arithmetic(id) && {
            let uses = self.operands.of(first, uses);
            !moved.conflicts_with(uses)
                && !uses.iter().any(|it| it.access.writes() && it.units.overlaps(RegUnits::EXEC))
        }
    }

    /// Whether an instruction is an access to data in LDS, or a wait for nothing else, that the moved run does not depend on.
    fn is_other_lds_work(&self, id: InstId, moved: &Touched, uses: &mut Vec<Use>) -> bool {
        let mut is_other = |id: InstId| {
            self.plain_lds.binary_search(&id).is_ok()
                && self.program.form(id).is_some_and(|form| form.is(Class::Ds))
                && !moved.conflicts_with(self.operands.of(id, uses))
        };
        let (counter, counts) = (self.program.target.lds_counter(), counts(self.program, id));
        match counts.get(counter).filter(|_| counts.counters() == counter) {
            Some(count) => {
                self.completions.of(id, counter, count, &|_| true).iter().all(|&(id, _)| is_other(id))
            }
            None => is_other(id),
        }
    }

    fn pads(&self, id: InstId) -> bool {
        self.program.form(id).is_some_and(is_padding)
    }

    /// The cover after a change, if the gain is worth a hint.
    fn improved(&self, producer: InstId, before: Cover, passed: std::ops::Range<InstId>) -> Option<Cover> {
        let is_lds = self.program.form(producer).is_some_and(|form| form.is(Class::Ds));
        let useful = (passed.start.0..passed.end.0).map(InstId).filter(|&id| !self.pads(id));
        let gain = Work::cover(self.clock.work(passed));
        let is_worth_it = before.cycles < if is_lds { ENOUGH_FOR_LDS } else { ENOUGH_FOR_MEMORY }
            && useful.filter(|&id| !self.program.is_second_half(id)).count() as u32 >= LEAST_GAIN
            && 2 * gain.cycles >= before.cycles;
        let instructions = before.instructions + gain.instructions;
        is_worth_it.then_some(Cover { cycles: before.cycles + gain.cycles, instructions })
    }

    fn sink(&self, wait: InstId, block: &Block, uses: &mut Vec<Use>) -> Option<Hint> {
        // The last instruction of a block stays, so that the moved run has one to stand before.
        let after = |id: InstId| (id.0..block.last().0).map(InstId);
        if after(wait.next()).take(LEAST_GAIN as usize).take_while(|&id| self.is_arithmetic(id)).count()
            < LEAST_GAIN as usize
        {
            return None;
        }
        let counts = counts(self.program, wait);
        let completed =
            counts.iter().flat_map(|(counter, count)| self.completions.of(wait, counter, count, &|_| true));
        let completed: Vec<_> = completed.collect();
        let &(producer, before) = completed.iter().min_by_key(|&&(_, cover)| cover)?;
        let mut moved = Touched::default();
        for &(id, _) in &completed {
            let results: Vec<_> =
                self.operands.of(id, uses).iter().filter(|it| it.access.writes()).copied().collect();
            moved.add(&results);
        }
        for middle in
            after(wait.next()).take(MOST_CONSUMERS + 1).filter(|&id| !self.program.is_second_half(id))
        {
            let passed = after(middle).take(MOST_PASSED).take_while(|&id| self.can_pass(id, &moved, uses));
            let last = passed.filter(|&id| !self.pads(id) && !self.program.is_second_half(id.next())).last();
            if let Some(end) = last.map(InstId::next)
                && let Some(after) = self.improved(producer, before, middle..end)
            {
                return Some(Hint::Sink {
                    exchange: Exchange { start: wait, middle, end },
                    producer,
                    before,
                    after,
                });
            }
            if !self.can_pass(middle, &Touched::default(), uses) {
                return None;
            }
            moved.add(self.operands.of(middle, uses));
        }
        None
    }

    /// The counter of a load into registers that no other wave can synchronize with.
    fn load_counter(&self, id: InstId) -> Option<(Event, Counter)> {
        let inst =
            self.program.instruction(id).filter(|it| it.form.is(Class::Load) && !may_order_memory(it))?;
        let event = inst.form.event(inst.modifiers).filter(|&it| it != Event::FlatLoad)?;
        let is_fixed = !inst.operands.iter().any(|it| matches!(it, Operand::Text(_)));
        Some((event, self.program.target.counters_for(event).iter().next().filter(|_| is_fixed)?))
    }

    fn hoist(&self, first: InstId, block: &Block, uses: &mut Vec<Use>) -> Option<Hint> {
        let (program, kind @ (event, counter)) = (self.program, self.load_counter(first)?);
        let before = |id: InstId| (block.start.0..id.0).rev().map(InstId);
        let clause =
            before(first).next().filter(|&id| program.form(id).is_some_and(|it| it.opcode() == CLAUSE));
        let middle = clause.unwrap_or(first);
        before(middle).next().filter(|&id| self.load_counter(id) != Some(kind))?;
        let run = (first.0..block.end.0).map(InstId).take_while(|&id| self.load_counter(id) == Some(kind));
        let (last, mut moved) = (run.clone().last()?, Touched::default());
        if clause.is_some()
            && program.form(last.next().min(block.last())).is_some_and(|it| it.usual_event().is_some())
        {
            return None;
        }
        run.for_each(|id| moved.add(self.operands.of(id, uses)));
        let passes_lds = event == Event::VectorLoad;
        let passed = (before(middle).take(MOST_PASSED)).take_while(|&id| {
            self.can_pass(id, &moved, uses) || (passes_lds && self.is_other_lds_work(id, &moved, uses))
        });
        // Padding stays beside the instruction that it is for.
        let is_cut =
            |id: InstId| !program.is_second_half(id) && before(id).next().is_none_or(|it| !self.pads(it));
        let start = passed.filter(|&id| is_cut(id) && !self.pads(id)).last()?;
        let wait = self.wait_for(last, block, counter, is_ordered(event, &program.target))?;
        let before = self.clock.work(last.next()..wait).cover();
        let after = self.improved(last, before, start..middle)?;
        Some(Hint::Hoist { exchange: Exchange { start, middle, end: last.next() }, wait, before, after })
    }

    /// The wait in a load's block that completes it, if it completes nothing younger.
    fn wait_for(&self, load: InstId, block: &Block, counter: Counter, is_ordered: bool) -> Option<InstId> {
        let (program, mut younger) = (self.program, 0);
        for id in (load.0 + 1..block.end.0).map(InstId).take(REACH) {
            let event = program.instruction(id).and_then(|inst| inst.form.event(inst.modifiers));
            younger += u32::from(event.is_some_and(|it| program.target.counters_for(it).contains(counter)));
            let count = counts(program, id).get(counter).map(u32::from);
            if let Some(count) = count.filter(|&count| count <= if is_ordered { younger } else { 0 }) {
                return (count == younger).then_some(id);
            }
        }
        None
    }
}
