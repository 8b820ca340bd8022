//! The counts for `asyncmark` and `wait.asyncmark`, by which compiled code waits for its asynchronous copies.
//!
//! Each stage of copies has its own sequence of marks. A copy in flight is an entry that holds how many marks
//! have followed it, so where paths join, their sequences are aligned at the newest mark.

use wavefence_isa::Wait;
use wavefence_machine::InstId;

use crate::Queue;
use crate::interpreter::Interpreter;
use crate::scoreboard::{Entry, Held, Key};
use wavefence_machine::registers::RegUnits;

/// Copies that more marks have followed are not told apart, which bounds the trips round a loop.
const MOST_MARKS: u16 = 64;

/// `stages` has a bit for each [`wavefence_machine::AccessFacts::stage`] that is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marking {
    Mark {
        stages: u16,
    },
    /// Waits for the copies before every mark but the newest `left`.
    Wait {
        left: u16,
        stages: u16,
    },
}

fn copy(id: InstId, queue: Queue, stage: u8) -> Entry {
    Entry::new(
        Key { held: Held::Marks, queue, units: RegUnits { first: 0, len: 0 }, tag: stage, owner: None },
        id,
        None,
    )
}

fn is_in(entry: &Entry, stages: u16) -> bool {
    entry.key.held == Held::Marks && stages >> entry.key.tag & 1 != 0
}

impl Interpreter<'_> {
    pub fn hold_copy(&mut self, id: InstId, queue: Queue) {
        if self.job.has_marks
            && let Some(stage) = self.job.program.facts(id).stage
        {
            self.buffers.state.hold(copy(id, queue, stage));
        }
    }

    /// A callee does not wait for its copies on counters of their own, and its caller's next mark covers them.
    pub fn hold_copies_of_callee(&mut self, id: InstId) {
        let queues = Queue::AsyncLoad | Queue::AsyncStore | Queue::Tensor;
        for queue in
            queues.iter().filter(|&queue| self.job.has_marks && self.rules.has(self.rules.counter[queue]))
        {
            self.buffers.state.summary.busy |= queue;
            (0..u16::BITS as u8).for_each(|stage| self.buffers.state.hold(copy(id, queue, stage)));
        }
    }

    /// Gives what must be waited for.
    pub fn follow_marking(&mut self, marking: Marking) -> Wait {
        let (state, mut wait) = (&mut self.buffers.state, Wait::default());
        match marking {
            Marking::Mark { stages } => {
                let mut marked: Vec<_> =
                    state.entries.iter().copied().filter(|it| is_in(it, stages)).collect();
                state.retain(|entry| !is_in(entry, stages));
                // Of two that come to have one key, the younger is held last, and stays.
                marked.sort_by_key(|entry| std::cmp::Reverse(entry.age));
                for mut entry in marked {
                    entry.key.units.first = MOST_MARKS.min(entry.key.units.first + 1);
                    state.hold(entry);
                }
            }
            Marking::Wait { left, stages } => {
                let is_due = |it: &&Entry| is_in(it, stages) && it.key.units.first > left.min(MOST_MARKS - 1);
                for entry in state.entries.iter().filter(is_due) {
                    wait.tighten(
                        self.rules.counter[entry.key.queue],
                        state.summary.count_for(entry, self.rules),
                    );
                }
            }
        }
        wait
    }
}
