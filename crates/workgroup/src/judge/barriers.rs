//! Where a barrier can be added, and which barriers can go.

use wavefence_isa::operation::BranchCondition;
use wavefence_machine::{InstId, Program};

use super::conflicts::Event;
use crate::kernel::graph::NodeId;
use crate::launch::WORKGROUP_BARRIER;
use crate::lower::code::{BarrierOp, Exit};
use crate::search::{Search, Subject};
use crate::trace::{Run, Sync, Time, Trace};

/// How far back from an access a place for a barrier is looked for, in nodes.
const MOST_NODES: usize = 64;

/// Just before an instruction of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub node: NodeId,
    pub before: InstId,
}

/// A change to the kernel's barriers.
#[derive(Clone, Default)]
pub struct Changes {
    pub added: Vec<Point>,
    /// Instructions that signal the workgroup's barrier. Each goes with its wait.
    pub removed: Vec<InstId>,
}

/// The times at which a wave passes a point.
fn arrivals(subject: Subject, trace: &Trace, point: Point) -> Vec<Time> {
    let offset = 2 * (point.before.0 - subject.kernel.graph[point.node].start.0);
    trace.path.iter().filter(|visit| visit.node == point.node).map(|visit| visit.time + offset - 1).collect()
}

impl Changes {
    /// The barrier instructions of each wave.
    pub fn apply(&self, subject: Subject, run: &Run) -> Vec<Vec<Sync>> {
        let changed = |trace: &Trace| {
            let (mut syncs, mut owed_waits) = (trace.syncs.clone(), 0);
            syncs.retain(|sync| match sync.op {
                _ if sync.barrier != WORKGROUP_BARRIER => true,
                BarrierOp::Signal if self.removed.contains(&sync.inst) => {
                    owed_waits += 1;
                    false
                }
                BarrierOp::Wait if owed_waits > 0 => {
                    owed_waits -= 1;
                    false
                }
                _ => true,
            });
            for &point in &self.added {
                let sync =
                    |time, op| Sync { inst: point.before, time, op, barrier: WORKGROUP_BARRIER, members: 0 };
                let times = arrivals(subject, trace, point).into_iter();
                syncs.extend(
                    times.flat_map(|time| [sync(time, BarrierOp::Signal), sync(time, BarrierOp::Wait)]),
                );
            }
            syncs.sort_by_key(|sync| sync.time);
            syncs
        };
        run.waves.iter().map(changed).collect()
    }
}

/// The last point before `second` at which a barrier puts `first` before it, and which every wave reaches alike.
pub fn place(
    program: &Program,
    subject: Subject,
    search: &Search,
    run: &Run,
    [first, second]: [Event; 2],
) -> Option<Point> {
    let (graph, trace) = (&subject.kernel.graph, &run.waves[second.wave]);
    let visits = trace.path[..=trace.visit_at(run[second].issued)].iter().rev().take(MOST_NODES);
    let points = visits.enumerate().flat_map(|(back, visit)| {
        let node = &graph[visit.node];
        let last = if back == 0 { run[second].inst } else { node.last() };
        [last, node.start]
            .map(|before| (Point { node: visit.node, before }, visit.time + 2 * (before.0 - node.start.0)))
    });
    let passed =
        |trace: &Trace, point, time: Time| arrivals(subject, trace, point).partition_point(|&at| at < time);
    let mut fitting = points.filter(|&(point, time)| {
        graph[point.node].context == 0
            && !program.is_second_half(point.before)
            && passed(&run.waves[first.wave], point, run[first].issued) < passed(trace, point, time)
    });
    fitting.find(|&(point, _)| is_uniform(subject, search, point)).map(|row| row.0)
}

/// Whether all waves reach a point equally often, and between the same barriers.
fn is_uniform(subject: Subject, search: &Search, point: Point) -> bool {
    let controllers = &subject.kernel.control.controllers;
    let (mut branches, mut done) = (controllers[point.node as usize].to_vec(), 0);
    while let Some(&branch) = branches.get(done) {
        let is_uniform = match subject.code.nodes[branch as usize].exit {
            Exit::Branch(BranchCondition::ExecZero | BranchCondition::ExecNotZero)
            | Exit::Join
            | Exit::Poll { .. } => false,
            Exit::Branch(_) | Exit::Next => !search.data_dependent.contains(&branch),
        };
        if !is_uniform {
            return false;
        }
        for &outer in &controllers[branch as usize] {
            branches.extend((!branches.contains(&outer)).then_some(outer));
        }
        done += 1;
    }
    search.runs.iter().all(|run| {
        let barriers_passed = |trace: &Trace| {
            let count = |time| {
                let before = trace
                    .syncs
                    .iter()
                    .take_while(|sync| sync.time < time)
                    .filter(|it| it.barrier == WORKGROUP_BARRIER);
                [BarrierOp::Signal, BarrierOp::Wait]
                    .map(|op| before.clone().filter(|sync| sync.op == op).count())
            };
            arrivals(subject, trace, point).into_iter().map(count).collect::<Vec<_>>()
        };
        let first = barriers_passed(&run.waves[0]);
        let is_cut = run.waves.iter().any(|trace| trace.stop.is_some());
        let agrees = |other: Vec<_>| {
            (is_cut || other.len() == first.len()) && other.iter().zip(&first).all(|(a, b)| a == b)
        };
        first.iter().all(|[signals, waits]| signals == waits)
            && run.waves[1..].iter().map(barriers_passed).all(agrees)
    })
}

/// The instructions that signal the workgroup's barrier, and at which all waves always meet. In order.
pub fn aligned(runs: &[Run]) -> Vec<InstId> {
    let (mut all, mut staggered) = (Vec::new(), Vec::new());
    for run in runs {
        let signals = |trace: &Trace| {
            let signals =
                trace.syncs.iter().filter(|it| it.op == BarrierOp::Signal && it.barrier == WORKGROUP_BARRIER);
            signals.map(|sync| sync.inst).collect::<Vec<_>>()
        };
        let waves: Vec<_> = run.waves.iter().map(signals).collect();
        let longest = waves.iter().max_by_key(|signals| signals.len()).into_iter().flatten();
        for (round, &inst) in longest.enumerate() {
            let others =
                waves.iter().filter_map(|signals| signals.get(round)).filter(|&&other| other != inst);
            staggered.extend(others.flat_map(|&other| [inst, other]));
            all.push(inst);
        }
    }
    all.sort_unstable();
    all.dedup();
    staggered.sort_unstable();
    all.retain(|inst| staggered.binary_search(inst).is_err());
    all
}
