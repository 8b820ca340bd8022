//! The waves of one workgroup, which run round-robin, and their barrier.
//!
//! A barrier finishes no memory operation. What a wave still has in flight when it signals is
//! remembered, and another wave that touches those bytes after the barrier is in a race.

use std::rc::Rc;

use wavefence_isa::{Counter, RegRange};
use wavefence_machine::InstId;

use super::Memory;
use super::bounded::BoundedAccess;
use super::queues::{Context, Queues};
use crate::fault::WaveId;
use crate::{Access, Barrier, Code, Fault, FaultKind, Space, Step, Wave};

/// The instructions that a wave may run before the next one runs.
const TURN: u64 = 1 << 14;

#[derive(Clone, Debug)]
pub struct Workgroup {
    id: [u32; 3],
    members: Vec<Member>,
    /// What was in flight at the signals of the barrier that is now filling.
    unfinished: Vec<Unfinished>,
    /// The instructions that all its waves have run.
    pub steps: u64,
}

#[derive(Clone, Debug)]
struct Member {
    wave: Wave,
    queues: Queues,
    has_ended: bool,
    /// It has signalled the barrier that is now filling.
    has_signalled: bool,
    /// The barrier instruction that it is stopped at.
    waits_at: Option<InstId>,
    /// The accesses still in flight at a barrier that is complete, and that this wave has yet to wait for.
    released: Option<Rc<[Unfinished]>>,
    /// Those still in flight at the last barrier that it passed.
    at_last_barrier: Rc<[Unfinished]>,
}

#[derive(Clone, Debug)]
struct Unfinished {
    wave: usize,
    bounded: BoundedAccess,
    counter: Counter,
}

impl Workgroup {
    pub fn new(id: [u32; 3], waves: impl Iterator<Item = Wave>) -> Workgroup {
        let member = |wave| Member {
            wave,
            queues: Queues::default(),
            has_ended: false,
            has_signalled: false,
            waits_at: None,
            released: None,
            at_last_barrier: Rc::new([]),
        };
        Workgroup { id, members: waves.map(member).collect(), unfinished: Vec::new(), steps: 0 }
    }

    /// Runs until every wave has ended, or `limit` instructions have run.
    pub fn run(&mut self, code: &Code, memory: &mut Memory, limit: u64) -> Result<(), Fault> {
        while let Some(first) = self.members.iter().position(|member| !member.has_ended) {
            let before = self.steps;
            for index in first..self.members.len() {
                self.take_turn(index, code, memory, limit)
                    .map_err(|fault| Fault { wave: Some(WaveId { index, workgroup: self.id }), ..fault })?;
            }
            if self.steps == before {
                let fault = FaultKind::Runaway.because("waits at a barrier that can never be complete");
                return Err(Fault {
                    at: self.members[first].waits_at,
                    wave: Some(WaveId { index: first, workgroup: self.id }),
                    ..fault
                });
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, index: usize, code: &Code, memory: &mut Memory, limit: u64) -> Result<(), Fault> {
        for _ in 0..TURN {
            let member = &mut self.members[index];
            if member.has_ended || !member.pass_barrier() {
                return Ok(());
            }
            let inst = member.wave.pc;
            let step = member.wave.step(code)?;
            self.steps += 1;
            if self.steps > limit {
                let message =
                    format!("runaway loop: the workgroup is past its limit of {limit} instructions");
                return Err(FaultKind::Runaway.because(message).at(inst));
            }
            self.serve(index, inst, step, code, memory).map_err(|fault| fault.at(inst))?;
        }
        // The wave may be spinning on a write that nobody waits for.
        self.members.iter_mut().try_for_each(|member| member.queues.let_writes_through(memory))
    }

    fn serve(
        &mut self,
        index: usize,
        inst: InstId,
        step: Step,
        code: &Code,
        memory: &mut Memory,
    ) -> Result<(), Fault> {
        let is_first = !self.members.iter().any(|member| member.has_signalled);
        let member = &mut self.members[index];
        let mut cx = Context { target: &code.target, registers: &mut member.wave.registers, memory };
        match step {
            Step::Done => return Ok(()),
            Step::Wait(wait) => return member.queues.wait(wait, &mut cx),
            Step::Issue(access) => {
                check_unfinished(index, &access, &member.at_last_barrier)?;
                return member.queues.issue(*access, &mut cx);
            }
            Step::End => {
                member.queues.drain(memory)?;
                member.has_ended = true;
            }
            Step::Barrier(barrier) => {
                if barrier == Barrier::SignalIsFirst {
                    cx.registers.set_scalar(RegRange::SCC, is_first.into())?;
                }
                member.waits_at = barrier.waits().then_some(inst);
                if barrier.signals() {
                    member.has_signalled = true;
                    let unfinished = |(it, counter): (&BoundedAccess, _)| Unfinished {
                        wave: index,
                        bounded: it.clone(),
                        counter,
                    };
                    self.unfinished.extend(member.queues.unsettled(&code.target).map(unfinished));
                }
            }
        }
        // A wave that has ended no longer counts.
        let mut live = self.members.iter().filter(|member| !member.has_ended);
        if live.all(|member| member.has_signalled) {
            let in_flight: Rc<[Unfinished]> = std::mem::take(&mut self.unfinished).into();
            for member in &mut self.members {
                (member.has_signalled, member.released) = (false, Some(in_flight.clone()));
            }
        }
        Ok(())
    }
}

impl Member {
    /// Whether the wave is free to run.
    fn pass_barrier(&mut self) -> bool {
        if self.waits_at.is_some()
            && !self.has_signalled
            && let Some(at_last_barrier) = self.released.take()
        {
            (self.at_last_barrier, self.waits_at) = (at_last_barrier, None);
        }
        self.waits_at.is_none()
    }
}

fn check_unfinished(wave: usize, access: &Access, at_last_barrier: &[Unfinished]) -> Result<(), Fault> {
    let both_atomic = |it: &Unfinished| access.atomic.is_some() && it.bounded.access.atomic.is_some();
    let mut others = at_last_barrier.iter().filter(|it| it.wave != wave && !both_atomic(it)).peekable();
    if others.peek().is_none() {
        return Ok(());
    }
    let own = BoundedAccess::new(access.clone());
    for Unfinished { wave, bounded, counter } in others {
        for (space, name) in [(Space::Global, "memory"), (Space::Lds, "LDS")] {
            if let Some(address) = bounded.conflict(&own, space) {
                let message = format!(
                    "race: touches {name} at {address:#x}, which wave {wave} was still using at the barrier; a wait on {} is missing before the barrier",
                    counter.name()
                );
                return Err(FaultKind::Race
                    .because(message)
                    .against(bounded.access.inst, "this had not finished"));
            }
        }
    }
    Ok(())
}
