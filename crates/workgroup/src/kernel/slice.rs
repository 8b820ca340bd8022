//! The backward slice: the instructions and branches that decide which bytes of LDS a wave touches, and when.
//!
//! A register is live only if something in the slice reads it, and a branch is in the slice only if something in the
//! slice is control dependent on it. A wave jumps from any other branch straight to where its sides meet.
//!
//! A vector register is live for a lane's own path: a lane that is switched off goes on where its region ends.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavefence_machine::InstId;
use wavefence_machine::registers::RegUnits;

use super::Kernel;
use super::effect::AccessKind;
use super::graph::NodeId;
use super::regions::Change;
use super::steps::{Purpose, Step, StepKind};
use super::units::{Unit, UnitSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// What the addresses are computed from, whichever lanes and paths are taken.
    Operands,
    Addresses,
    /// The addresses, and the values that are stored.
    Values,
}

pub struct Slice {
    /// For each step, whether its results are needed.
    pub is_needed: Vec<bool>,
    /// For each step, whether an inactive lane may still need what its results replace.
    pub keeps_inactive: Vec<bool>,
    /// For each step, whether what it leaves in SCC is read.
    pub needs_scc: Vec<bool>,
    /// For each node, whether its branch is decided.
    pub decides: Vec<bool>,
    /// At the start of each live node.
    starts: Vec<Live>,
}

#[derive(Clone)]
struct Live {
    /// In the active lanes.
    active: UnitSet,
    /// In any lane, since EXEC is later set in a way that is not followed, or an instruction reads inactive lanes.
    any: UnitSet,
}

/// The lanes that one region switches off.
struct Waiting {
    /// What they need where they go on.
    live: UnitSet,
    /// The nodes that switch them off.
    nodes: Vec<NodeId>,
}

struct Slicer<'a> {
    kernel: &'a Kernel,
    criterion: Criterion,
    slice: Slice,
    waiting: FxHashMap<InstId, Waiting>,
    due: BTreeSet<NodeId>,
}

impl Live {
    const NONE: Live = Live { active: UnitSet::EMPTY, any: UnitSet::EMPTY };

    fn unite(&mut self, other: &Live) -> bool {
        self.active.unite(&other.active) | self.any.unite(&other.any)
    }

    fn overlaps(&self, units: RegUnits) -> bool {
        self.active.overlaps(units) || self.any.overlaps(units)
    }
}

impl Slice {
    pub fn new(kernel: &Kernel, criterion: Criterion) -> Slice {
        let Kernel { graph, steps, control, .. } = kernel;
        // Live nodes come early in the order, unless they are few.
        let live_count = graph.live().next_back().map_or(0, |last| last as usize + 1);
        let slice = Slice {
            is_needed: vec![false; steps.all.len()],
            keeps_inactive: vec![false; steps.all.len()],
            needs_scc: vec![false; steps.all.len()],
            decides: vec![false; graph.nodes.len()],
            starts: vec![Live::NONE; live_count],
        };
        let mut it =
            Slicer { kernel, criterion, slice, waiting: FxHashMap::default(), due: graph.live().collect() };
        let follows_branches = criterion != Criterion::Operands;
        control.endless.iter().for_each(|&branch| it.slice.decides[branch as usize] = follows_branches);
        let mut is_relevant = vec![false; live_count];
        while let Some(id) = it.due.pop_last() {
            if it.visit(id) && follows_branches && !std::mem::replace(&mut is_relevant[id as usize], true) {
                let new = control.controllers[id as usize].iter();
                it.due.extend(
                    new.filter(|&&branch| !std::mem::replace(&mut it.slice.decides[branch as usize], true)),
                );
            }
        }
        let Slicer { mut slice, waiting, .. } = it;
        for (index, step) in steps.all.iter().enumerate().filter(|row| slice.is_needed[row.0]) {
            let mut around = steps.regions(step).iter().filter_map(|region| waiting.get(region));
            slice.keeps_inactive[index] |=
                around.any(|it| steps.results(step).any(|units| it.live.overlaps(units)));
        }
        slice
    }

    pub fn is_live_at(&self, node: NodeId, unit: Unit) -> bool {
        self.starts.get(node as usize).is_some_and(|live| live.overlaps(RegUnits { first: unit, len: 1 }))
    }
}

impl Slicer<'_> {
    /// Returns whether it matters that the node runs.
    fn visit(&mut self, id: NodeId) -> bool {
        let Kernel { graph, steps, .. } = self.kernel;
        let (node, mut live, decides) = (&graph[id], Live::NONE, self.slice.decides[id as usize]);
        for start in node.successors().filter_map(|to| self.slice.starts.get(to as usize)) {
            live.unite(start);
        }
        let mut matters = decides || node.obstacle.is_some();
        for index in steps.of(id).rev() {
            let step = &steps.all[index];
            self.slice.is_needed[index] |= decides && step.inst == node.last();
            if step.change != Change::None {
                self.change_lanes(id, step, &mut live);
            }
            matters |= self.step_back(index, &mut live);
        }
        if self.slice.starts[id as usize].unite(&live) {
            self.due.extend(graph.predecessors(id));
        }
        matters
    }

    fn waiting(&mut self, region: InstId) -> &mut Waiting {
        self.waiting.entry(region).or_insert(Waiting { live: UnitSet::EMPTY, nodes: Vec::new() })
    }

    fn change_lanes(&mut self, node: NodeId, step: &Step, live: &mut Live) {
        if let Change::Switches(region) | Change::Closes { region, .. } = step.change
            && self.waiting(region).live.unite_vectors(&live.active)
        {
            self.due.extend(&self.waiting[&region].nodes);
        }
        match step.change {
            Change::Narrows | Change::Opens | Change::Switches(_) => {
                for &region in self.kernel.steps.regions(step) {
                    let waiting = self.waiting(region);
                    live.active.unite(&waiting.live);
                    if !waiting.nodes.contains(&node) {
                        waiting.nodes.push(node);
                    }
                }
            }
            Change::Unknown => drop(live.any.unite_vectors(&live.active)),
            Change::None | Change::Closes { .. } => {}
        }
    }

    /// Turns what is live after a step into what is live before it. Returns whether it matters that the step runs.
    fn step_back(&mut self, index: usize, live: &mut Live) -> bool {
        let (step, criterion) = (&self.kernel.steps.all[index], self.criterion);
        let (operands, is_needed) = (self.kernel.steps.operands(step), &mut self.slice.is_needed[index]);
        let restores_live_exec = step.restores_exec && live.active.overlaps(RegUnits::EXEC);
        if step.restores_exec {
            live.active.remove(RegUnits::EXEC);
        }
        // What it writes in a lane that waits for its region's end is not known to be dead.
        let writes_inactive = |units: RegUnits| {
            step.ignores_exec && units.is_vector() && !self.kernel.steps.regions(step).is_empty()
        };
        *is_needed |= operands
            .iter()
            .any(|&(units, it)| it.is_result() && (live.overlaps(units) || writes_inactive(units)));
        let acts =
            !matches!(step.kind, StepKind::Plain | StepKind::Copy) || !step.ages.is_empty() || step.is_probed;
        if !*is_needed && !acts {
            return restores_live_exec;
        }
        self.slice.needs_scc[index] |= live.overlaps(RegUnits::SCC);
        for &(units, purpose) in operands.iter().filter(|it| it.1.is_result()) {
            match purpose {
                Purpose::Replaced => {
                    [&mut live.active, &mut live.any].into_iter().for_each(|it| it.remove(units))
                }
                Purpose::Masked => live.active.remove(units),
                _ => self.slice.keeps_inactive[index] = true,
            }
            self.slice.keeps_inactive[index] |= live.any.overlaps(units);
        }
        let stores = matches!(step.kind, StepKind::Access(access) if access.kind == AccessKind::Write);
        for &(units, purpose) in operands {
            let is_read = match purpose {
                _ if criterion == Criterion::Operands && units.overlaps(RegUnits::EXEC) => false,
                Purpose::Address => true,
                Purpose::Input => *is_needed,
                Purpose::Data => criterion == Criterion::Values && (*is_needed || stores),
                Purpose::Replaced | Purpose::Masked | Purpose::Merged => false,
            };
            if is_read {
                if step.ignores_exec && units.is_vector() { &mut live.any } else { &mut live.active }
                    .insert(units);
            }
        }
        true
    }
}
