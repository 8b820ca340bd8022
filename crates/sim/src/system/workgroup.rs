//! The waves of one workgroup, which run round-robin.
//!
//! A barrier finishes no memory operation. What a wave still has in flight when it signals is
//! remembered, and another wave that touches those bytes after the barrier is in a race.

use std::rc::Rc;

use wavefence_isa::RegRange;
use wavefence_machine::InstId;

use super::Memory;
use super::barriers::{BarrierId, Barriers, Round, Unfinished};
use super::bounded::BoundedAccess;
use super::queues::{Context, Queues};
use super::races::Detector;
use crate::fault::WaveId;
use crate::{Access, Barrier, Code, Fault, FaultKind, NamedBarrier, Space, Step, Wave};

/// The instructions that a wave may run before the next one runs.
const TURN: u64 = 1 << 14;

#[derive(Clone, Debug)]
pub struct Workgroup {
    id: [u32; 3],
    members: Vec<Member>,
    barriers: Barriers,
    detector: Detector,
    /// The instructions that all its waves have run.
    pub steps: u64,
}

#[derive(Clone, Debug)]
struct Member {
    wave: Wave,
    queues: Queues,
    has_ended: bool,
    /// The instruction that it is stopped at, and its barrier.
    waits_at: Option<(InstId, BarrierId)>,
    /// The last that it passed.
    round: Rc<Round>,
}

impl Workgroup {
    pub fn new(id: [u32; 3], waves: impl Iterator<Item = Wave>) -> Workgroup {
        let member = |wave| Member {
            wave,
            queues: Queues::default(),
            has_ended: false,
            waits_at: None,
            round: Rc::default(),
        };
        let members: Vec<_> = waves.map(member).collect();
        let (barriers, detector) = (Barriers::new(members.len()), Detector::new(id, members.len()));
        Workgroup { id, members, barriers, detector, steps: 0 }
    }

    /// Runs until every wave has ended, or `limit` instructions have run.
    pub fn run(&mut self, code: &Code, memory: &mut Memory, limit: u64) -> Result<(), Fault> {
        while let Some(first) = self.members.iter().position(|member| !member.has_ended) {
            let before = self.steps;
            for index in first..self.members.len() {
                let wave = WaveId { index, workgroup: self.id };
                self.take_turn(index, code, memory, limit)
                    .map_err(|fault| Fault { wave: fault.wave.or(Some(wave)), ..fault })?;
            }
            if self.steps == before {
                let fault = FaultKind::Runaway.because("waits at a barrier that can never be complete");
                return Err(Fault {
                    at: self.members[first].waits_at.map(|(inst, _)| inst),
                    wave: Some(WaveId { index: first, workgroup: self.id }),
                    ..fault
                });
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, index: usize, code: &Code, memory: &mut Memory, limit: u64) -> Result<(), Fault> {
        for _ in 0..TURN {
            if self.members[index].has_ended || !self.pass_barrier(index) {
                return Ok(());
            }
            let member = &mut self.members[index];
            let inst = member.wave.pc;
            self.detector.before_step(index, &member.wave, code)?;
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
        let member = &mut self.members[index];
        let mut cx = Context { target: &code.target, registers: &mut member.wave.registers, memory };
        match step {
            Step::Done => {}
            Step::Wait(wait) => member.queues.wait(wait, &mut cx)?,
            Step::Issue(access) => {
                check_unfinished(index, &access, &member.round.unfinished)?;
                let event =
                    self.detector.issue(index, &access, code, &member.queues, cx.memory.lds.bytes.len())?;
                member.queues.issue(*access, event, &mut cx)?;
            }
            Step::End => {
                member.queues.drain(memory)?;
                member.has_ended = true;
                self.barriers.end(index, &self.detector.release(index, std::iter::empty()));
            }
            Step::Barrier(barrier) => {
                member.waits_at = barrier.waits().then_some((inst, BarrierId::Workgroup));
                if barrier.signals() {
                    self.signal(index, BarrierId::Workgroup, barrier == Barrier::SignalIsFirst, code)?;
                }
            }
            Step::NamedBarrier(NamedBarrier::Init { number, members }) => {
                self.barriers.expect(number, members)
            }
            Step::NamedBarrier(NamedBarrier::Join { number }) => self.barriers.join(index, number),
            Step::NamedBarrier(NamedBarrier::Leave) => self.barriers.leave(index),
            Step::NamedBarrier(NamedBarrier::Wait) => {
                member.waits_at = Some((inst, self.barriers.joined(index)))
            }
            Step::NamedBarrier(NamedBarrier::Signal { number, members, asks_if_first }) => {
                self.barriers.expect(number, members);
                self.signal(index, BarrierId::Named(number), asks_if_first, code)?;
            }
        }
        Ok(())
    }

    fn signal(&mut self, wave: usize, id: BarrierId, asks_if_first: bool, code: &Code) -> Result<(), Fault> {
        let member = &mut self.members[wave];
        let clock = self.detector.release(wave, member.queues.events(&code.target));
        let unsettled = member.queues.unsettled(&code.target);
        let unfinished =
            unsettled.map(|(it, counter)| Unfinished { wave, bounded: it.clone(), counter }).collect();
        let is_first = self.barriers.signal(wave, id, Round { clock, unfinished });
        if asks_if_first { member.wave.registers.set_scalar(RegRange::SCC, is_first.into()) } else { Ok(()) }
    }

    /// Whether the wave is free to run.
    fn pass_barrier(&mut self, wave: usize) -> bool {
        let member = &mut self.members[wave];
        if let Some(round) = member.waits_at.and_then(|(_, id)| self.barriers.pass(wave, id)) {
            self.detector.acquire(wave, &round.clock);
            (member.round, member.waits_at) = (round, None);
        }
        member.waits_at.is_none()
    }
}

/// In global memory. The detector sees to LDS.
fn check_unfinished(wave: usize, access: &Access, at_last_barrier: &[Unfinished]) -> Result<(), Fault> {
    let both_atomic = |it: &Unfinished| access.atomic.is_some() && it.bounded.access.atomic.is_some();
    let mut others = at_last_barrier.iter().filter(|it| it.wave != wave && !both_atomic(it)).peekable();
    if others.peek().is_none() {
        return Ok(());
    }
    let own = BoundedAccess::new(access.clone());
    for Unfinished { wave, bounded, counter } in others {
        if let Some(address) = bounded.conflict(&own, Space::Global) {
            let message = format!(
                "race: touches memory at {address:#x}, which wave {wave} was still using at the barrier; a wait on {} is missing before the barrier",
                counter.name()
            );
            return Err(FaultKind::Race
                .because(message)
                .against(bounded.access.inst, "this had not finished"));
        }
    }
    Ok(())
}
