//! Redundant waits, and waits that are stricter than they need be.
//!
//! A wait is *idle* when the most that its counters can hold is no more than its counts. Whether a
//! register needs it plays no part, since a wait that can block may be there to order memory.
//!
//! A wait is *strict* when the youngest operation that it completes is not needed before a later wait
//! would complete it anyway, and nothing that another wave can synchronize with comes in between.

use wavefence_isa::{Counter, Opcode, Wait};
use wavefence_machine::{FunctionKind, InstId, Instruction};

use crate::control::is_legacy_wait;
use crate::interpreter::{Interpreter, Observation};
use crate::solve::Solver;
use crate::{Bound, Gap, Slack};
use wavefence_dataflow::TooComplex;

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

/// `plain_lds` has the LDS accesses that no wave takes for a flag.
pub(crate) fn find(
    solver: &mut Solver,
    interpreter: &mut Interpreter,
    plain_lds: &[InstId],
) -> Result<Vec<Hint>, TooComplex> {
    let mut hints = Vec::new();
    each_wait(solver, interpreter, |interpreter, id, wait| {
        if !wait.iter().any(|(counter, count)| interpreter.can_block(counter, count)) {
            let (mut depths, summary) = (Wait::default(), interpreter.summary());
            wait.iter().for_each(|(counter, _)| depths.tighten(counter, summary.depth[counter]));
            return hints.push(Hint { wait: id, advice: Advice::Idle { depths } });
        }
        for (counter, count) in wait.iter() {
            if !interpreter.can_block(counter, count) {
                continue;
            }
            let Slack { loosest, bound, relies_on, .. } =
                interpreter.slack((id, wait), counter, plain_lds, false);
            let needed = if let Bound::Needed(hazard) = bound { hazard.producer } else { None };
            let advice = Advice::Strict { counter, count: loosest, needed, relies_on };
            hints.extend((loosest > count).then_some(Hint { wait: id, advice }));
        }
    })?;
    Ok(hints)
}

/// For each counter of each wait that can be judged, in order.
pub(crate) fn slacks(
    solver: &mut Solver,
    interpreter: &mut Interpreter,
    plain_lds: &[InstId],
) -> Result<Vec<Slack>, TooComplex> {
    let mut slacks = Vec::new();
    each_wait(solver, interpreter, |interpreter, id, wait| {
        slacks.extend(wait.iter().map(|(counter, count)| match interpreter.can_block(counter, count) {
            true => interpreter.slack((id, wait), counter, plain_lds, true),
            false => Slack::idle(id, counter, count),
        }));
    })?;
    Ok(slacks)
}

/// Visits the waits that can be judged, with the interpreter in the state before each.
fn each_wait(
    solver: &mut Solver,
    interpreter: &mut Interpreter,
    mut visit: impl FnMut(&mut Interpreter, InstId, &Wait),
) -> Result<(), TooComplex> {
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
                visit(interpreter, id, &wait);
            }
            interpreter.buffers.observations.clear();
            interpreter.step(id, block);
        }
        solver.check_effort(interpreter)?;
    }
    Ok(())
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

    fn can_block(&self, counter: Counter, count: u8) -> bool {
        let summary = &self.buffers.state.summary;
        summary.depth[counter] > count || summary.must_drain.contains(counter)
    }
}
