//! Races in LDS between the waves of a workgroup, found by vector clocks and a shadow of each byte.
//!
//! Two accesses race if they touch the same byte, one changes it, not both are atomic, and neither happens before the
//! other. Barriers and flags make one happen before another, and the order in which the waves took their turns does not.
//! A copy between memory and LDS is not ordered with its own wave's other accesses either, until a wait.
//!
//! | Does no harm | Known by |
//! |---|---|
//! | Two writes of one value, or a write of what the reader has written there itself | The values, in `shadow` |
//! | A read whose result is never used, or only as the guess of a compare-and-swap | Following the result, in `results` |
//! | A read of a flag | The same, in a kernel in which `polling` finds a spin loop |

mod event;
mod polling;
mod results;
mod shadow;

use std::collections::BTreeMap;
use std::rc::Rc;

use wavefence_isa::Counter;

use super::queues::Queues;
use crate::{Access, Code, Fault, Piece, Space, Stream, Unit, Wave};
pub use event::{Clock, Event};
use event::{Fate, Kind, Word};
pub use polling::Traits;
use results::{Purpose, Results};
use shadow::Shadow;

#[derive(Clone, Debug)]
pub struct Detector {
    workgroup: [u32; 3],
    /// For each wave, what it knows of all. Its own entry is its time.
    clocks: Vec<Clock>,
    results: Vec<Results>,
    shadow: Shadow,
    /// What the writers of each word that may be a flag knew.
    flags: BTreeMap<Word, Clock>,
}

impl Detector {
    pub fn new(workgroup: [u32; 3], waves: usize) -> Detector {
        Detector {
            workgroup,
            clocks: vec![Clock::default(); waves],
            results: vec![Results::default(); waves],
            shadow: Shadow::default(),
            flags: BTreeMap::new(),
        }
    }

    /// Looks at what the next instruction of a wave does with the results that it holds.
    pub fn before_step(&mut self, index: usize, wave: &Wave, code: &Code) -> Result<(), Fault> {
        for (event, purpose) in self.results[index].step(wave, code) {
            let synchronizes = purpose == Purpose::Decision && !event.flags.is_empty();
            if synchronizes {
                let released = event.flags.iter().filter_map(|word| self.flags.get(word));
                released.for_each(|clock| self.clocks[index].join(clock));
            } else if purpose == Purpose::Decision && code.traits.retries_at(wave.pc) {
                // A minimum compares its guess before the swap checks it.
                continue;
            }
            event.settle(if synchronizes || purpose == Purpose::Guess {
                Fate::Harmless
            } else {
                Fate::Used
            })?;
        }
        Ok(())
    }

    /// `lds_bytes` is the size of LDS. Gives the event of an access that touches it.
    pub fn issue(
        &mut self,
        wave: usize,
        access: &Access,
        code: &Code,
        queues: &Queues,
        lds_bytes: usize,
    ) -> Result<Option<Rc<Event>>, Fault> {
        let (traits, is_atomic) = (&code.traits, access.atomic.is_some());
        let in_lds = |pieces: &[Piece]| pieces.iter().any(|piece| piece.space == Space::Lds);
        let touches_lds = in_lds(&access.reads) || in_lds(&access.writes);
        let may_synchronize = (is_atomic || traits.has_spin_loop()) && !access.is_copy();
        if (self.clocks.len() == 1 && !traits.has_copies)
            || lds_bytes == 0
            || !(touches_lds || may_synchronize)
        {
            return Ok(None);
        }
        let time = self.clocks[wave].tick(wave);
        let pieces = if access.writes.is_empty() { &access.reads } else { &access.writes };
        let is_one_word = pieces.iter().all(|piece| piece.address == pieces[0].address && piece.len <= 8);
        let mut words = Vec::new();
        if may_synchronize && (is_one_word || touches_lds) {
            words.extend(pieces.iter().flat_map(Word::all_of));
            words.dedup();
        }
        if !access.writes.is_empty() {
            words.iter().for_each(|&word| self.flags.entry(word).or_default().join(&self.clocks[wave]));
        }
        if access.destination.is_none() || !(is_one_word || is_atomic || traits.polls(access.inst)) {
            words.clear();
        }
        let kind = match (is_atomic, in_lds(&access.writes)) {
            (true, _) => Kind::Atomic,
            (false, true) => Kind::Write,
            (false, false) => Kind::Read,
        };
        let is_followed = access.destination.is_some()
            && (!words.is_empty() || (touches_lds && kind == Kind::Read && traits.has_output));
        let fate = match kind {
            // The atomic that takes a lock meets the plain store that frees it.
            Kind::Atomic if traits.polls(access.inst) => Fate::Harmless,
            Kind::Read if is_followed => Fate::Unused(None),
            _ => Fate::Used,
        };
        let is_copy = touches_lds && matches!(access.unit, Unit::Vector | Unit::Async);
        let stream = Stream::of(access, &code.target).filter(|_| is_copy).unwrap_or(Stream::Lds);
        let event = Rc::new(Event::new(wave, access.inst, (kind, stream), time, words, fate));
        if let Some(destination) = access.destination.filter(|_| is_followed) {
            self.results[wave].hold(destination.registers, access.lanes, &event);
        }
        if !touches_lds {
            return Ok(None);
        }
        for (earlier, bytes) in self.shadow.record(&event, access, &self.clocks[wave], queues, lds_bytes) {
            let fault = match earlier.wave == wave {
                true if !queues.has(&earlier) => continue,
                true => event.overtakes(&earlier, bytes, earlier.stream.counter(&code.target)),
                false => event.race(&earlier, bytes, &self.clocks[wave], self.workgroup),
            };
            let is_harmless = earlier.is_harmless() || event.is_harmless();
            if !is_harmless {
                if event.kind == Kind::Read { &event } else { &earlier }.blame(fault)?;
            }
        }
        Ok(Some(event))
    }

    /// What a wave's signal tells the others. It does not cover the events that are `in_flight`.
    pub fn release<'a>(
        &mut self,
        wave: usize,
        in_flight: impl Iterator<Item = (&'a Event, Counter)>,
    ) -> Clock {
        let time = self.clocks[wave].tick(wave);
        in_flight.for_each(|(event, counter)| event.outlast(time, counter));
        self.clocks[wave].clone()
    }

    pub fn acquire(&mut self, wave: usize, clock: &Clock) {
        self.clocks[wave].join(clock);
    }
}
