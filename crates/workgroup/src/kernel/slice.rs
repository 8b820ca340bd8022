//! The backward slice: the instructions and branches that decide which bytes of LDS a wave touches, and when.
//!
//! A register is live only if something in the slice reads it, and a branch is in the slice only if something in the
//! slice is control dependent on it. A wave jumps from any other branch straight to where its sides meet.

use std::collections::BTreeSet;

use wavefence_machine::registers::RegUnits;

use super::Kernel;
use super::effect::AccessKind;
use super::graph::NodeId;
use super::steps::{Purpose, Step, StepKind, UnitSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    Addresses,
    /// The addresses, and the values that are stored.
    Values,
}

pub struct Slice {
    /// For each step, whether its results are needed.
    pub is_needed: Vec<bool>,
    /// For each node, whether its branch is decided.
    pub decides: Vec<bool>,
    /// The registers whose first values are needed.
    pub inputs: UnitSet,
}

impl Slice {
    pub fn new(kernel: &Kernel, criterion: Criterion) -> Slice {
        let Kernel { graph, steps, control, .. } = kernel;
        let count = graph.nodes.len();
        let mut slice = Slice {
            is_needed: vec![false; steps.all.len()],
            decides: vec![false; count],
            inputs: UnitSet::EMPTY,
        };
        control.endless.iter().for_each(|&branch| slice.decides[branch as usize] = true);
        // Live nodes come early in the order, unless they are few.
        let live_count = graph.live().next_back().map_or(0, |last| last as usize + 1);
        let (mut starts, mut is_relevant) = (vec![UnitSet::EMPTY; live_count], vec![false; count]);
        let mut due: BTreeSet<NodeId> = graph.live().collect();
        while let Some(id) = due.pop_last() {
            let (node, mut live) = (&graph[id], UnitSet::EMPTY);
            for start in node.successors().filter_map(|to| starts.get(to as usize)) {
                live.unite(start);
            }
            let mut matters = slice.decides[id as usize] || node.obstacle.is_some();
            for index in steps.of(id).rev() {
                let step = &steps.all[index];
                let is_decided = slice.decides[id as usize] && step.inst == node.last();
                slice.is_needed[index] |= is_decided;
                matters |=
                    step_back(step, steps.operands(step), criterion, &mut slice.is_needed[index], &mut live);
            }
            if matters && !std::mem::replace(&mut is_relevant[id as usize], true) {
                let new = control.controllers[id as usize].iter();
                due.extend(
                    new.filter(|&&branch| !std::mem::replace(&mut slice.decides[branch as usize], true)),
                );
            }
            if starts[id as usize].unite(&live) {
                due.extend(graph.predecessors(id));
            }
        }
        slice.inputs = starts.into_iter().next().unwrap_or(UnitSet::EMPTY);
        slice
    }
}

/// Turns what is live after a step into what is live before it. Returns whether it matters that the step runs.
fn step_back(
    step: &Step,
    operands: &[(RegUnits, Purpose)],
    criterion: Criterion,
    is_needed: &mut bool,
    live: &mut UnitSet,
) -> bool {
    let restores_live_exec = step.restores_exec && live.overlaps(RegUnits::EXEC);
    if step.restores_exec {
        live.remove(RegUnits::EXEC);
    }
    let is_result = |purpose| matches!(purpose, Purpose::Replaced | Purpose::Merged);
    *is_needed |= operands.iter().any(|&(units, purpose)| is_result(purpose) && live.overlaps(units));
    let acts = !matches!(step.kind, StepKind::Plain | StepKind::Copy) || !step.ages.is_empty();
    if !*is_needed && !acts {
        return restores_live_exec;
    }
    let stores = matches!(step.kind, StepKind::Access(access) if access.kind == AccessKind::Write);
    operands.iter().filter(|it| it.1 == Purpose::Replaced).for_each(|it| live.remove(it.0));
    for &(units, purpose) in operands {
        let is_read = match purpose {
            Purpose::Address => true,
            Purpose::Input => *is_needed,
            Purpose::Data => criterion == Criterion::Values && (*is_needed || stores),
            Purpose::Replaced | Purpose::Merged => false,
        };
        if is_read {
            live.insert(units);
        }
    }
    true
}
