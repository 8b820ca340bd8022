//! Whether what a read gives is ever used. A pipelined loop often reads once more than it needs.
//!
//! The registers that hold the result, or something computed from it, are followed along the wave's own path. Where the
//! wave was not followed, all paths count.

use rustc_hash::FxHashMap;
use wavefence_isa::{Class, Flow};
use wavefence_machine::registers::{self, RegUnits, Use};
use wavefence_machine::{InstId, Program};

use crate::kernel::Kernel;
use crate::kernel::effect::Queue;
use crate::kernel::graph::NodeId;
use crate::kernel::steps::{indexing, writes_part};
use crate::kernel::units::UnitSet;
use crate::lower::code::{Code, Exit};
use crate::trace::{Access, Trace};

/// A result that lives through more instructions is taken to be used.
const MOST_INSTRUCTIONS: u64 = 200_000;

struct Walker {
    node: NodeId,
    /// The index of the visit that comes next on the wave's path.
    next_visit: usize,
    held: UnitSet,
    /// Whether EXEC is as it was at the read, so that a write replaces all that it read.
    has_same_lanes: bool,
}

pub struct Walk<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub effort: u64,
}

impl Walk<'_> {
    pub fn is_used(&mut self, trace: &Trace, read: &Access) -> bool {
        if !matches!(read.queue, Queue::Lds | Queue::UnorderedFlat) || !self.kernel.has_output {
            return true;
        }
        let visit = trace.visit_at(read.issued);
        let first = Walker {
            node: trace.path[visit].node,
            next_visit: visit + 1,
            held: UnitSet::EMPTY,
            has_same_lanes: true,
        };
        let (mut stack, mut seen, mut read) = (vec![first], FxHashMap::default(), Some(read.inst));
        let most = self.effort + MOST_INSTRUCTIONS;
        while let Some(mut walker) = stack.pop() {
            if self.meets_use(&mut walker, read.take()) || self.effort > most {
                return true;
            }
            let (node, expected) =
                (&self.kernel.graph[walker.node], trace.path.get(walker.next_visit).map(|it| it.node));
            let is_decided = node.is_live
                && self.code.nodes[walker.node as usize].exit != Exit::Join
                && expected.is_some();
            for to in node
                .successors()
                .filter(|&to| walker.held != UnitSet::EMPTY && (!is_decided || Some(to) == expected))
            {
                let next_visit = walker.next_visit + usize::from(Some(to) == expected);
                let held: &mut UnitSet =
                    seen.entry((to, next_visit, walker.has_same_lanes)).or_insert(UnitSet::EMPTY);
                if held.unite(&walker.held) {
                    stack.push(Walker { node: to, next_visit, held: held.clone(), ..walker });
                }
            }
        }
        false
    }

    /// Steps through a node. In the first, the walk starts at the `read`.
    fn meets_use(&mut self, walker: &mut Walker, read: Option<InstId>) -> bool {
        let Kernel { graph, setting, target, .. } = self.kernel;
        let (node, mut modes, mut uses) =
            (&graph[walker.node], self.kernel.modes[walker.node as usize], Vec::<Use>::new());
        for id in node.ids() {
            let (banks, indexed, is_exec_full) = (modes.banks, modes.indexed, modes.is_exec_full(target));
            modes.apply(self.program, id, setting);
            if read.is_some_and(|read| id < read) {
                continue;
            }
            let Some(inst) = self.program.instruction(id) else { return true };
            self.effort += 2;
            uses.clear();
            registers::gather(&inst, banks, target, &mut uses);
            let reads = uses.iter().any(|it| it.access.reads() && walker.held.overlaps(it.units));
            let results = || uses.iter().filter(|it| it.access.writes());
            let is_matrix = inst.form.is(Class::Mfma) || inst.form.is(Class::Wmma);
            let passes_on =
                inst.form.is(Class::Valu) && !is_matrix && results().all(|it| it.units.is_vector());
            if (reads && !passes_on) || indexing(&inst, indexed).0 {
                return true;
            }
            let replaces = walker.has_same_lanes || is_exec_full;
            for it in results() {
                if reads || Some(id) == read {
                    walker.held.insert(it.units);
                } else if replaces && !writes_part(&inst, it) && !self.program.is_second_half(id.next()) {
                    walker.held.remove(it.units);
                }
                walker.has_same_lanes &= !it.units.overlaps(RegUnits::EXEC);
            }
            if walker.held == UnitSet::EMPTY {
                return false;
            }
        }
        let leaves = self.program.form(node.last()).is_some_and(|form| form.flow() == Flow::IndirectJump);
        node.calls_unknown || node.obstacle.is_some() || (leaves && node.next.is_none())
    }
}
