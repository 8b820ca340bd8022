//! Redundant waits, and waits that are stricter than they need be.
//!
//! A wait is *idle* when the most that its counters can hold is no more than its counts. Whether a
//! register needs it plays no part, since a wait that can block may be there to order memory.
//!
//! A wait is *strict* when the youngest load that it completes is not used before a later wait in the
//! same block would complete it anyway, and nothing that another wave can see comes in between.

use wavefence_isa::{Class, Counter, Flow, Opcode, Wait};
use wavefence_machine::{Block, Exit, FunctionKind, InstId, Instruction};

use crate::control::is_legacy_wait;
use crate::interpreter::{Interpreter, Observation};
use crate::issue::may_order_memory;
use crate::scoreboard::{Entry, Scoreboard};
use crate::solve::Solver;
use crate::{Gap, Queue};
use wavefence_dataflow::TooComplex;

/// How many instructions after a wait are searched for the uses of what it completes.
const REACH: usize = 256;

/// These wait for more than the counters that the analysis knows.
const WIDER_WAITS: [Opcode; 3] =
    [Opcode::known("s_wait_idle"), Opcode::known("s_wait_alu"), Opcode::known("s_waitcnt_depctr")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub wait: InstId,
    pub advice: Advice,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// It can never block. `depths` has the most that each of its counters can hold.
    Idle { depths: Wait },
    Strict {
        counter: Counter,
        /// The loosest count that is safe.
        count: u8,
        /// The youngest producer that must be waited for here.
        needed: Option<InstId>,
        /// The later wait that completes the rest.
        relies_on: Option<InstId>,
    },
}

pub(crate) fn find(solver: &mut Solver, interpreter: &mut Interpreter) -> Result<Vec<Hint>, TooComplex> {
    solver.solve(interpreter)?;
    let (program, cfg) = (interpreter.job.program, interpreter.job.cfg);
    // A jump that is not followed may land anywhere in its function, with anything pending.
    let mut unfollowed: Vec<InstId> = (solver.observations(&interpreter.buffers.observations))
        .filter_map(|(_, observation)| match *observation {
            Observation::Gap(id, Gap::Jump | Gap::Call) => Some(program.function_at(id)?.start),
            _ => None,
        })
        .collect();
    unfollowed.dedup();
    let (mut hints, mut saved) = (Vec::new(), Scoreboard::default());
    for id in cfg.ids() {
        let block = &cfg[id];
        solver.enter(id, interpreter);
        let Some(function) = interpreter.function.filter(|it| unfollowed.binary_search(&it.start).is_err())
        else {
            continue;
        };
        // The text may have been cut from a longer one.
        let mut is_at_entry = function.kind == FunctionKind::Kernel && function.start == block.start;
        for id in block.ids() {
            let inst = program.instruction(id);
            is_at_entry &= inst.is_some_and(|inst| inst.form.event(inst.modifiers).is_none());
            if let Some(wait) = inst.filter(|_| !is_at_entry).and_then(|inst| interpreter.plain_wait(&inst)) {
                interpreter.advise(id, &wait, block, &mut saved, &mut hints);
            }
            interpreter.buffers.observations.clear();
            interpreter.step(id, block);
        }
        solver.check_effort(interpreter)?;
    }
    Ok(hints)
}

impl Interpreter<'_> {
    /// What a wait waits for, where that is all that it does.
    fn plain_wait(&self, inst: &Instruction) -> Option<Wait> {
        let wait = inst.form.wait(inst.operands, &self.rules.target)?;
        let is_mitigation = self.rules.target.vscnt_wait_orders_lds() && wait.get(Counter::Vs).is_some();
        let is_plain = !WIDER_WAITS.contains(&inst.form.opcode())
            && !is_legacy_wait(inst, self.rules)
            && crate::interpreter::has_known_count(inst)
            && !is_mitigation;
        is_plain.then_some(wait)
    }

    fn advise(
        &mut self,
        id: InstId,
        wait: &Wait,
        block: &Block,
        saved: &mut Scoreboard,
        hints: &mut Vec<Hint>,
    ) {
        let summary = self.buffers.state.summary;
        let can_block = |&(counter, count): &(Counter, u8)| {
            summary.depth[counter] > count || summary.must_drain.contains(counter)
        };
        if !wait.iter().any(|it| can_block(&it)) {
            let mut depths = Wait::default();
            wait.iter().for_each(|(counter, _)| depths.tighten(counter, summary.depth[counter]));
            return hints.push(Hint { wait: id, advice: Advice::Idle { depths } });
        }
        for (counter, count) in wait.iter().filter(can_block) {
            let mut queues = (summary.busy & self.rules.queues[counter]).iter();
            let (Some(queue @ (Queue::Vector | Queue::Sample | Queue::Bvh | Queue::Lds)), None) =
                (queues.next(), queues.next())
            else {
                continue;
            };
            let may_order = summary.visible.contains(counter) || summary.must_drain.contains(counter);
            if may_order || summary.disorder(queue, self.rules).is_some() {
                continue;
            }
            saved.clone_from(&self.buffers.state);
            wait.iter()
                .filter(|&(other, _)| other != counter)
                .for_each(|(counter, count)| self.wait(counter, count));
            let advice = self.looser_count(id, block, queue, count, &saved.entries);
            hints.extend(advice.map(|advice| Hint { wait: id, advice }));
            self.buffers.state.clone_from(saved);
        }
    }

    /// Runs on as if the wait left a queue alone, and sees which of the entries `before` it are missed.
    fn looser_count(
        &mut self,
        wait: InstId,
        block: &Block,
        queue: Queue,
        count: u8,
        before: &[Entry],
    ) -> Option<Advice> {
        let (program, counter) = (self.job.program, self.rules.counter[queue]);
        let completed = || before.iter().filter(|entry| entry.key.queue == queue && entry.age >= count);
        let youngest = *completed().min_by_key(|entry| entry.age)?;
        let is_pending = |state: &Scoreboard| {
            state.entries.iter().any(|entry| entry.key.queue == queue && entry.producer == youngest.producer)
        };
        let (mut needed, mut relies_on) = (None::<Entry>, None);
        let mut rest = (wait.0 + 1..block.end.0).map(InstId).take(REACH);
        loop {
            let id = rest.next()?;
            let inst = program.instruction(id)?;
            if inst.form.flow() == Flow::End && block.exit == Some(Exit::End) {
                break;
            }
            if inst.form.flow() != Flow::Next || may_order_memory(&inst) {
                return None;
            }
            self.buffers.observations.clear();
            self.step(id, block);
            self.effort += 8 + before.len() as u64;
            for observation in &self.buffers.observations {
                let Observation::Hazard(need) = observation else { return None };
                let is_missed = |entry: &&Entry| {
                    Some(entry.key) == need.key && Some(entry.producer) == need.hazard.producer
                };
                let missed = *completed().find(is_missed)?;
                needed = Some(needed.filter(|other| other.age <= missed.age).unwrap_or(missed));
            }
            if needed.is_some_and(|it| it.age <= youngest.age) {
                return None;
            }
            if !is_pending(&self.buffers.state) {
                // Unless a wait completed it, a later load has taken its place.
                relies_on = Some(inst.form.is(Class::Wait).then_some(id)?);
                break;
            }
        }
        let oldest = completed().map(|entry| entry.age).max()?;
        let loosest = needed.map_or(oldest.saturating_add(1), |it| it.age).min(self.rules.max[counter] - 1);
        let needed = needed.map(|entry| entry.producer);
        (loosest > count).then_some(Advice::Strict { counter, count: loosest, needed, relies_on })
    }
}
