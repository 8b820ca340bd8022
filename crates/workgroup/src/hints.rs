//! What a barrier that no LDS access needs may still be for.

use wavefence_machine::{InstId, Program};

use crate::kernel::effect::{accesses_global_memory, writes_global_memory};
use crate::kernel::graph::Graph;
use crate::report::RedundantBarrier;

/// The nearest access to global memory, and the nearest that writes.
#[derive(Default)]
struct Nearest {
    access: Option<InstId>,
    write: Option<InstId>,
}

/// A barrier in a macro is named once, and only if it can go from every expansion.
pub fn holds_for_all_expansions(program: &Program, barrier: InstId, redundant: &[InstId]) -> bool {
    let origin = program.origin(barrier);
    let mut expansions = program.ids().filter(|&id| program.origin(id).span == origin.span);
    origin.expansion.is_none() || expansions.all(|id| id >= barrier && redundant.contains(&id))
}

pub fn redundant_barrier(program: &Program, graph: &Graph, barrier: InstId) -> RedundantBarrier {
    let [before, after] = [false, true].map(|forward| nearest(program, graph, barrier, forward));
    let may_order = before.write.zip(after.access).or(before.access.zip(after.write));
    RedundantBarrier { barrier, may_order: may_order.map(|(before, after)| [before, after]) }
}

fn nearest(program: &Program, graph: &Graph, barrier: InstId, forward: bool) -> Nearest {
    let (mut nearest, mut seen) = (Nearest::default(), vec![false; graph.nodes.len()]);
    let holders = graph.ids().filter(|&id| (graph[id].start..graph[id].end).contains(&barrier));
    let mut queue: std::collections::VecDeque<_> = holders.map(|id| (id, true)).collect();
    while let Some((id, is_first)) = queue.pop_front().filter(|_| nearest.write.is_none()) {
        let mut ids: Vec<_> =
            graph[id].ids().filter(|&inst| !is_first || (inst > barrier) == forward).collect();
        if !forward {
            ids.reverse();
        }
        for (inst, form) in ids.into_iter().filter_map(|inst| Some((inst, program.form(inst)?))) {
            nearest.access = nearest.access.or(accesses_global_memory(form).then_some(inst));
            nearest.write = nearest.write.or(writes_global_memory(form).then_some(inst));
        }
        let next = if forward { graph[id].successors().collect() } else { graph.predecessors(id).to_vec() };
        queue.extend(
            next.into_iter()
                .filter(|&to| !std::mem::replace(&mut seen[to as usize], true))
                .map(|to| (to, false)),
        );
    }
    nearest
}
