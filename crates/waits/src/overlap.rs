//! Which accesses may still be in flight when another issues. This is all the order that waits give to memory.

use enumset::EnumSet;
use wavefence_asm::InstId;
use wavefence_isa::{Counter, Event};

use crate::machine::Machine;
use crate::solve::Solver;
use crate::state::{Entry, Held, Key};
use crate::{Queue, TooComplex};

/// The tag of a place that stands for work which the text does not show.
const UNSEEN: u8 = 1;

/// Work that a counter still counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unfinished {
    pub counter: Counter,
    pub producer: InstId,
    /// Whether it is a caller's or a callee's. `producer` is then the function's start, or the call.
    pub is_unseen: bool,
}

/// Is given an instruction, what may be in flight when it is reached, and what may be after it.
pub type Visit<'a> = &'a mut dyn FnMut(InstId, &[Unfinished], &[Unfinished]);

impl Machine<'_> {
    /// Code that the text does not show may have left stores in flight here, and with `has_loads` anything.
    pub fn leave_unseen(&mut self, id: InstId, has_loads: bool) {
        if !self.job.keeps_unseen {
            return;
        }
        let stores = self.rules.vector_queue(Event::VectorStore, Queue::Store);
        let all = if has_loads {
            Queue::Vector | Queue::Lds | stores
        } else {
            EnumSet::only(stores) & Queue::Store
        };
        for queue in all {
            self.summary().busy |= queue;
            self.buffers.state.hold(Entry::new(Key { tag: UNSEEN, ..Key::of_member(id, queue) }, id, None));
        }
    }

    fn unfinished(&self, list: &mut Vec<Unfinished>) {
        let places = self.buffers.state.entries.iter().filter(|entry| entry.key.held == Held::Place);
        list.clear();
        list.extend(places.map(|entry| Unfinished {
            counter: self.rules.counter[entry.key.queue],
            producer: entry.producer,
            is_unseen: entry.key.tag == UNSEEN,
        }));
    }
}

/// Visits the `wanted` instructions, which are sorted, in that order.
pub(crate) fn walk(
    wanted: &[InstId],
    visit: Visit,
    solver: &mut Solver,
    machine: &mut Machine,
) -> Result<(), TooComplex> {
    solver.solve(machine)?;
    let cfg = machine.job.cfg;
    let (mut before, mut after, mut wanted) = (Vec::new(), Vec::new(), wanted.iter().peekable());
    for block in cfg.ids() {
        solver.enter(block, machine);
        for id in cfg[block].ids() {
            let is_wanted = wanted.next_if_eq(&&id).is_some();
            if is_wanted {
                machine.unfinished(&mut before);
            }
            machine.buffers.observations.clear();
            machine.step(id, &cfg[block]);
            if is_wanted {
                machine.unfinished(&mut after);
                visit(id, &before, &after);
                // The caller keeps these lists.
                machine.effort += 32 * before.len() as u64;
                solver.check_effort(machine)?;
            }
        }
    }
    Ok(())
}
