//! One access as the race detector remembers it, and the words for a race between two.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;
use wavefence_isa::Counter;
use wavefence_machine::InstId;

use crate::{Fault, FaultKind, Piece, Space, Stream, WaveId};

/// For each wave, the time up to which its accesses are known to be over.
#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[u64; 4]>);

/// An aligned dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word {
    is_in_lds: bool,
    number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    Atomic,
}

/// Whether a race of an access counts.
#[derive(Debug)]
pub enum Fate {
    /// Nothing has used its result yet. It keeps its first race until something does.
    Unused(Option<Box<Fault>>),
    Used,
    Harmless,
}

#[derive(Debug)]
pub struct Event {
    pub(super) wave: usize,
    inst: InstId,
    pub(super) kind: Kind,
    issued: u64,
    /// Those of one wave keep their order only within a stream.
    pub(super) stream: Stream,
    /// The time of the last signal at which it was in flight, and its counter.
    outlasts: Cell<Option<(u64, Counter)>>,
    /// The words that it reads, if they may be flags.
    pub(super) flags: Vec<Word>,
    fate: RefCell<Fate>,
}

impl Clock {
    fn get(&self, wave: usize) -> u64 {
        self.0.get(wave).copied().unwrap_or(0)
    }

    /// Advances a wave's time, and gives it.
    pub(super) fn tick(&mut self, wave: usize) -> u64 {
        self.0.resize(self.0.len().max(wave + 1), 0);
        self.0[wave] += 1;
        self.0[wave]
    }

    pub fn join(&mut self, other: &Clock) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }
}

impl Word {
    pub fn all_of(piece: &Piece) -> impl Iterator<Item = Word> + use<> {
        let is_in_lds = piece.space == Space::Lds;
        (piece.address / 4..piece.end().div_ceil(4)).map(move |number| Word { is_in_lds, number })
    }
}

impl Kind {
    fn verb(self) -> &'static str {
        match self {
            Kind::Read => "reads",
            Kind::Write => "writes",
            Kind::Atomic => "updates",
        }
    }
}

impl Event {
    pub(super) fn new(
        wave: usize,
        inst: InstId,
        (kind, stream): (Kind, Stream),
        issued: u64,
        flags: Vec<Word>,
        fate: Fate,
    ) -> Event {
        Event { wave, inst, kind, issued, stream, outlasts: Cell::new(None), flags, fate: RefCell::new(fate) }
    }

    pub(super) fn outlast(&self, signal: u64, counter: Counter) {
        self.outlasts.set(Some((signal, counter)));
    }

    /// Whether it happens before all that a wave with this clock does.
    pub(super) fn precedes(&self, clock: &Clock) -> bool {
        self.outlasts.get().map_or(self.issued, |(signal, _)| signal + 1) <= clock.get(self.wave)
    }

    pub(super) fn is_used(&self) -> bool {
        matches!(*self.fate.borrow(), Fate::Used)
    }

    /// Whether a use of its result would still change anything.
    pub(super) fn is_awaited(&self) -> bool {
        !self.flags.is_empty() || matches!(*self.fate.borrow(), Fate::Unused(_))
    }

    pub(super) fn is_harmless(&self) -> bool {
        matches!(*self.fate.borrow(), Fate::Harmless)
    }

    /// Gives the fault, or keeps it until the result is used.
    pub(super) fn blame(&self, fault: Fault) -> Result<(), Fault> {
        match &mut *self.fate.borrow_mut() {
            Fate::Unused(kept) => drop(kept.get_or_insert(Box::new(fault))),
            Fate::Used => return Err(fault),
            Fate::Harmless => {}
        }
        Ok(())
    }

    /// The first use of a result decides.
    pub(super) fn settle(&self, fate: Fate) -> Result<(), Fault> {
        let kept = match &mut *self.fate.borrow_mut() {
            Fate::Unused(kept) => kept.take(),
            Fate::Used | Fate::Harmless => return Ok(()),
        };
        self.fate.replace(fate);
        kept.map_or(Ok(()), |fault| self.blame(*fault))
    }

    /// With an earlier access of its own wave, which `counter` still counts.
    pub(super) fn overtakes(&self, earlier: &Event, bytes: Vec<u32>, counter: Counter) -> Fault {
        let what = if earlier.stream == Stream::Lds { "an earlier access" } else { "a copy" };
        let (verb, bytes, counter) = (self.kind.verb(), describe(bytes), counter.name());
        let message =
            format!("race: {verb} {bytes} while {what} is using them; a wait on {counter} is missing");
        FaultKind::Race.because(message).against(earlier.inst, "this has not finished").at(self.inst)
    }

    /// With another wave's access. `clock` is this event's.
    pub(super) fn race(&self, earlier: &Event, bytes: Vec<u32>, clock: &Clock, workgroup: [u32; 3]) -> Fault {
        let (verb, bytes, other) = (self.kind.verb(), describe(bytes), earlier.wave);
        let fault = match earlier.outlasts.get().filter(|_| earlier.issued <= clock.get(other)) {
            Some((_, counter)) => FaultKind::Race
                .because(format!(
                    "race: {verb} {bytes}, which wave {other} was still using at the barrier; a wait on {} is missing before the barrier",
                    counter.name()
                ))
                .against(earlier.inst, "this had not finished"),
            None => FaultKind::Race
                .because(format!("race: {verb} {bytes}, which wave {other} {} with no barrier between", earlier.kind.verb()))
                .against(earlier.inst, format!("wave {other} {} them here", earlier.kind.verb())),
        };
        Fault { wave: Some(WaveId { index: self.wave, workgroup }), ..fault.at(self.inst) }
    }
}

/// The first run of bytes, and how many follow.
fn describe(mut bytes: Vec<u32>) -> String {
    bytes.sort_unstable();
    bytes.dedup();
    let run = bytes.chunk_by(|&byte, &next| next == byte + 1).next().unwrap_or_default();
    let first = match run {
        [first, .., last] => format!("LDS bytes {first} to {last}"),
        [only] => format!("LDS byte {only}"),
        [] => "LDS".to_owned(),
    };
    match bytes.len() - run.len() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
