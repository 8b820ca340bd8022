//! Finds the loops that wait for a flag in LDS.
//!
//! Waves are evaluated one at a time, so no flag ever changes. A wave leaves such a loop at once, and what it has read
//! there orders it after the waves that write the flag.

use rustc_hash::FxHashMap;
use wavefence_machine::Program;
use wavefence_machine::registers::RegUnits;

use super::code::{Addressing, Code, Exit, OpKind};
use crate::kernel::Kernel;
use crate::kernel::effect::AccessKind;
use crate::kernel::graph::NodeId;
use crate::kernel::slice::Slice;
use crate::kernel::steps::{Purpose, Step, StepKind, is_move};

/// A longer loop does work of its own.
const MOST_STEPS: usize = 64;

/// `slice` is the one of the addresses.
pub fn mark(program: &Program, kernel: &Kernel, slice: &Slice, code: &mut Code) {
    let mut bodies = FxHashMap::<NodeId, Vec<NodeId>>::default();
    for id in kernel.graph.live() {
        kernel.loops.around(id).for_each(|header| bodies.entry(header).or_default().push(id));
    }
    for (&header, body) in &bodies {
        let indices = || body.iter().flat_map(|&id| kernel.steps.of(id));
        let steps = || indices().map(|index| &kernel.steps.all[index]);
        let works = |step: &Step| match step.kind {
            StepKind::Access(access) => access.kind == AccessKind::Write,
            kind => kind == StepKind::Barrier,
        };
        if indices().nth(MOST_STEPS).is_some() || steps().any(works) {
            continue;
        }
        let written =
            |units: RegUnits| steps().any(|step| kernel.steps.results(step).any(|it| it.overlaps(units)));
        // A compiler may set the address anew in each trip.
        let sets_again = |step: &Step| {
            let inputs = kernel.steps.operands(step).iter().filter(|it| it.1 == Purpose::Input);
            program.instruction(step.inst).is_some_and(|inst| is_move(&inst))
                && inputs.filter(|it| !it.0.overlaps(RegUnits::EXEC)).all(|it| !written(it.0))
        };
        let varies = |units: RegUnits| {
            steps().any(|step| kernel.steps.results(step).any(|it| it.overlaps(units)) && !sets_again(step))
        };
        let is_needed =
            |inst| indices().any(|index| kernel.steps.all[index].inst == inst && slice.is_needed[index]);
        let mut has_poll = false;
        for op in body.iter().flat_map(|&id| code.nodes[id as usize].ops.clone()) {
            let op = &mut code.ops[op];
            if let OpKind::Access(access) = &mut op.kind
                && let Addressing::Register(first) = access.addressing
                && is_needed(op.inst)
                && !varies(RegUnits { first, len: 1 })
            {
                (access.polls, has_poll) = (true, true);
            }
        }
        for &id in body.iter().filter(|&&id| has_poll && kernel.loops.innermost(id) == Some(header)) {
            if let Some(taken) = kernel.loops.exits_if_taken(&kernel.graph, id) {
                code.nodes[id as usize].exit = Exit::Poll { taken };
            }
        }
    }
}
