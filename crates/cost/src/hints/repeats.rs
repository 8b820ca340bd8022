//! Waits that are repeated because the first lies in a block that a branch can skip.
//!
//! Each later one is there for the path that skips the first. On the other path it waits for the stores in between.

use rustc_hash::FxHashSet;
use wavefence_isa::{Counter, Flow, Wait};
use wavefence_machine::{BlockId, Exit, InstId};
use wavefence_waitcnt::{is_plain_store, may_order_memory};

use super::{Context, Hint};
use crate::completion::counts;

/// How many instructions are searched for repeats, and then for what the stores may have to precede.
const REACH: usize = 1024;

impl Context<'_> {
    pub(super) fn repeats(&self) -> Vec<Hint> {
        let mut hints = Vec::<Hint>::new();
        for block in self.cfg.ids() {
            if hints.last().is_none_or(|last| last.window().end <= self.cfg[block].last()) {
                hints.extend(self.repeat(block));
            }
        }
        hints
    }

    fn raises(&self, id: InstId, counter: Counter) -> bool {
        let event = self.program.instruction(id).and_then(|inst| inst.form.event(inst.modifiers));
        event.is_some_and(|event| self.program.target.counters_for(event).contains(counter))
    }

    fn repeat(&self, head: BlockId) -> Option<Hint> {
        let (program, cfg, counter) = (self.program, self.cfg, self.program.target.load_counter());
        let (branch, skipped) = (cfg[head].last(), cfg[head].next?);
        let rejoins = cfg[cfg[head].taken.filter(|&taken| taken > skipped)?].start;
        let mut leading = cfg[skipped].ids().take_while(|&id| !self.raises(id, counter));
        let first = leading.find(|&id| counts(program, id).get(counter) == Some(0))?;
        // The blocks that only the branch leads to, and in which the counter gains nothing but plain stores.
        let is_inside =
            |block: &BlockId| self.order.predecessors(*block).all(|from| (head..*block).contains(&from));
        let region = cfg.ids().skip(skipped.index()).take_while(is_inside).flat_map(|block| cfg[block].ids());
        let (mut store, mut repeats) = (None, Vec::new());
        for id in region.take(REACH) {
            let Some(inst) = program.instruction(id).filter(|it| it.form.flow() != Flow::Call) else { break };
            if self.raises(id, counter) && !is_plain_store(&inst, program.target_at(id)) {
                break;
            } else if self.raises(id, counter) {
                store.get_or_insert(id);
            } else if id >= rejoins && store.is_some() && counts(program, id) == Wait::on(counter, 0) {
                repeats.push(id);
            }
        }
        // The last may be there to order the stores, and then it stays.
        if !repeats.is_empty() && !self.orders_nothing(&repeats, counter) {
            repeats.pop();
        }
        let completed = self.completions.of(*repeats.first()?, counter, 0, &|_| true);
        let is_for_load = completed.iter().any(|&(id, _)| !(branch..repeats[0]).contains(&id));
        let store = completed.iter().map(|&(id, _)| id).find(|&id| Some(id) >= store && id < repeats[0])?;
        let only_drains = (counts(program, first) == Wait::on(counter, 0)).then_some(first);
        let (repeat, removed) = (repeats[0], only_drains.iter().chain(&repeats).copied().collect());
        (is_for_load && self.orders_nothing(&repeats, counter)).then_some(Hint::Repeat {
            branch,
            counter,
            first,
            repeat,
            store,
            removed,
        })
    }

    /// Whether every path from these waits ends, or drains the counter anyway, before another wave can observe it.
    fn orders_nothing(&self, waits: &[InstId], counter: Counter) -> bool {
        let (program, cfg, mut seen, mut left) = (self.program, self.cfg, FxHashSet::default(), 4 * REACH);
        let mut open: Vec<_> = waits.iter().map(|&wait| (cfg.block_of(wait), wait)).collect();
        'paths: while let Some((block, from)) = open.pop() {
            for id in (from.0..cfg[block].end.0).map(InstId) {
                let Some(inst) =
                    program.instruction(id).filter(|it| left > 0 && it.form.flow() != Flow::Call)
                else {
                    return false;
                };
                left -= 1;
                if counts(program, id).get(counter) == Some(0) && !waits.contains(&id) {
                    continue 'paths;
                }
                if may_order_memory(&inst) && !is_plain_store(&inst, program.target_at(id)) {
                    return false;
                }
            }
            if cfg[block].exit.is_some_and(|exit| exit != Exit::End) {
                return false;
            }
            open.extend(cfg[block].successors().filter(|&it| seen.insert(it)).map(|it| (it, cfg[it].start)));
        }
        true
    }
}
