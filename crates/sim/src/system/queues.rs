//! One wave's operations in flight, each finishing as late as the counters allow.
//!
//! An operation is in a stream, and each stream raises one counter. Those of an ordered stream
//! finish in the order of issue, and nothing orders two streams. So all that a count of N or less
//! proves is that each ordered stream has at most its N youngest left. Of an unordered stream it
//! proves nothing unless N is 0. A wait finishes exactly those operations.
//!
//! An operation takes effect in memory when it finishes, with two exceptions. A later access of the
//! same wave to the same bytes makes it take effect first. And before gfx10 the vector accesses of a
//! whole workgroup pass through one cache in the order of issue.

use std::rc::Rc;

use enumset::{EnumSet, EnumSetType};
use wavefence_isa::{Counter, Feature, RegRange, Target, Wait};

use super::Memory;
use super::bounded::BoundedAccess;
use super::races::Event;
use crate::registers::{ALL_LANES, Claim};
use crate::{Access, Fault, Registers, Space, Unit};

#[derive(Clone, Debug, Default)]
pub struct Queues {
    /// Oldest first.
    entries: Vec<Entry>,
    tickets: u64,
}

#[derive(Clone, Debug)]
struct Entry {
    ticket: u64,
    stream: Stream,
    /// `None` for an entry that only holds source registers.
    bounded: Option<Box<BoundedAccess>>,
    /// What the race detector keeps of an access to LDS.
    event: Option<Rc<Event>>,
    has_taken_effect: bool,
    /// Other waves of the workgroup see it in the order of issue, so a barrier needs no wait for it.
    is_ordered_for_all: bool,
}

/// Operations of one kind, which raise one counter.
#[derive(Debug, Hash, EnumSetType)]
pub enum Stream {
    /// Vector loads and, before gfx10, stores too.
    Vector,
    VectorStore,
    Lds,
    Scalar,
    AsyncLoad,
    AsyncStore,
    /// gfx6 reads the data of a store some time after its issue.
    StoreData,
    /// gfx1250 may replay an access until its addresses are translated.
    VectorTranslation,
    ScalarTranslation,
}

impl Stream {
    /// `None` for an operation that no counter counts. The LDS side of a flat access is in [`Stream::Lds`].
    pub fn of(access: &Access, target: &Target) -> Option<Stream> {
        // Nothing says that the older invalidations are counted, and one that is not ages no other.
        let is_counted = target.counts_invalidations();
        if access.sources.is_empty() && access.destination.is_none() && !access.is_one_way && !is_counted {
            return None;
        }
        Some(match access.unit {
            Unit::Scalar => Stream::Scalar,
            Unit::Lds => Stream::Lds,
            Unit::Async if access.is_one_way => Stream::AsyncStore,
            Unit::Async => Stream::AsyncLoad,
            _ if access.is_one_way && target.counts_stores_apart() => Stream::VectorStore,
            Unit::Vector | Unit::Flat => Stream::Vector,
        })
    }

    pub fn counter(self, target: &Target) -> Counter {
        match self {
            Stream::Vector => target.load_counter(),
            Stream::VectorStore => target.store_counter(),
            Stream::Lds => target.lds_counter(),
            Stream::Scalar => target.scalar_counter(),
            Stream::AsyncLoad | Stream::AsyncStore => Counter::Async,
            Stream::StoreData => Counter::Exp,
            Stream::VectorTranslation | Stream::ScalarTranslation => Counter::X,
        }
    }

    pub fn is_ordered(self) -> bool {
        !matches!(self, Stream::Scalar | Stream::ScalarTranslation)
    }

    /// The stream that holds the source registers of this one's operations.
    fn holder(self, target: &Target) -> Option<Stream> {
        match self {
            Stream::Vector if target.stores_hold_data() => Some(Stream::StoreData),
            Stream::Vector | Stream::VectorStore if target.has(Feature::WaitXcnt) => {
                Some(Stream::VectorTranslation)
            }
            Stream::Scalar if target.has(Feature::WaitXcnt) => Some(Stream::ScalarTranslation),
            _ => None,
        }
    }
}

/// What the queues act on.
pub struct Context<'a> {
    pub target: &'a Target,
    pub registers: &'a mut Registers,
    pub memory: &'a mut Memory,
}

impl Queues {
    pub fn issue(&mut self, access: Access, event: Option<Rc<Event>>, cx: &mut Context) -> Result<(), Fault> {
        let (before, is_flat) = (self.tickets, access.unit == Unit::Flat);
        self.enter(access, cx)?;
        let mut new = self.entries.iter_mut().rev().take_while(|entry| entry.ticket > before);
        if let Some(entry) = new.find(|it| it.bounded.is_some() && (!is_flat || it.stream == Stream::Lds)) {
            entry.event = event;
        }
        Ok(())
    }

    fn enter(&mut self, mut access: Access, cx: &mut Context) -> Result<(), Fault> {
        let Some(stream) = Stream::of(&access, cx.target) else { return Ok(()) };
        if let (Some(destination), Stream::Vector) = (access.destination, stream) {
            // A load that overwrites a source is held until that access is translated, as LLVM relies on.
            let is_overwritten = |claim: &&Claim| {
                claim.counter == Counter::X && claim.registers.overlaps(destination.registers)
            };
            if let Some(last) = cx.registers.claims.iter().rfind(is_overwritten).map(|claim| claim.ticket) {
                cx.registers.claims.retain(|claim| claim.counter != Counter::X || claim.ticket > last);
            }
        }
        if access.unit != Unit::Flat {
            return self.push(stream, access, cx);
        }
        // Before gfx10 the side of a flat access that has no lanes to serve may finish out of order.
        let in_lds = access.split_off_lds();
        for (stream, side) in [(Stream::Lds, in_lds), (stream, access)] {
            if side.lanes != 0 || cx.target.flat_finishes_in_order() {
                self.push(stream, side, cx)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, stream: Stream, access: Access, cx: &mut Context) -> Result<(), Fault> {
        let holder = stream.holder(cx.target);
        match holder {
            // Only one kind of access is translated at a time.
            Some(Stream::VectorTranslation) => self.finish_all_but(Stream::ScalarTranslation, 0, cx)?,
            Some(Stream::ScalarTranslation) => self.finish_all_but(Stream::VectorTranslation, 0, cx)?,
            _ => {}
        }
        self.make_room(stream, cx)?;
        let mut bounded = Box::new(BoundedAccess::new(access));
        self.order_after_earlier(stream, &bounded, cx)?;
        let access = &mut bounded.access;
        let has_halves = cx.target.loads_halves_apart();
        let written = access.destination.filter(|_| has_halves).map_or(u32::MAX, |it| !it.kept);
        if let Some(destination) = access.destination {
            self.check_destination(stream, destination.registers, access.lanes, written, cx)?;
        }

        let (by, lanes) = (access.inst, if stream == Stream::Scalar { ALL_LANES } else { access.lanes });
        let claim = |ticket, stream: Stream, registers: RegRange, is_result| {
            let lanes = if registers.file.is_vector() { lanes } else { ALL_LANES };
            let bits = if is_result { written } else { u32::MAX };
            Claim { ticket, by, registers, lanes, bits, counter: stream.counter(cx.target), is_result }
        };
        let held = match holder {
            Some(Stream::StoreData) if access.writes.is_empty() || access.is_copy() => &[][..],
            Some(Stream::StoreData) => &access.sources[..1],
            _ => &access.sources[..],
        };
        // An access with no register to hold is translated all the same.
        if let Some(holder) = holder.filter(|&it| !held.is_empty() || it == Stream::VectorTranslation) {
            self.make_room(holder, cx)?;
            let ticket = self.add(holder, None, false);
            cx.registers.claims.extend(held.iter().map(|&registers| claim(ticket, holder, registers, false)));
        }

        let shares_a_cache = !cx.target.reorders_accesses_of_a_cu() && !cx.target.has(Feature::Tgsplit);
        let at_once = stream == Stream::Vector && shares_a_cache && !access.is_copy();
        if at_once {
            cx.memory.perform(access)?;
        }
        let destination = access.destination;
        if destination.is_some() || !access.writes.is_empty() || stream.is_ordered() {
            let ticket = self.add(stream, Some(bounded), at_once);
            cx.registers.claims.extend(destination.map(|it| claim(ticket, stream, it.registers, true)));
        }
        Ok(())
    }

    fn add(&mut self, stream: Stream, bounded: Option<Box<BoundedAccess>>, at_once: bool) -> u64 {
        self.tickets += 1;
        let ticket = self.tickets;
        self.entries.push(Entry {
            ticket,
            stream,
            bounded,
            event: None,
            has_taken_effect: at_once,
            is_ordered_for_all: at_once,
        });
        ticket
    }

    /// The hardware stalls an operation rather than let its counter overflow.
    fn make_room(&mut self, stream: Stream, cx: &mut Context) -> Result<(), Fault> {
        let most = cx.target.counter_max(stream.counter(cx.target)).map_or(usize::MAX, usize::from);
        if stream.is_ordered() { self.finish_all_but(stream, most - 1, cx) } else { Ok(()) }
    }

    /// A load may overwrite a result that is sure to arrive before its own.
    fn check_destination(
        &self,
        stream: Stream,
        registers: RegRange,
        lanes: u64,
        bits: u32,
        cx: &Context,
    ) -> Result<(), Fault> {
        let writes_in_order = stream == Stream::Lds
            || (stream == Stream::Vector && cx.target.has(Feature::VmemWriteVgprInOrder));
        let hinders = |claim: &Claim| match self.entries.iter().find(|entry| entry.ticket == claim.ticket) {
            Some(entry) if claim.is_result => {
                entry.stream != stream || !(writes_in_order || claim.bits & bits == 0)
            }
            _ => true,
        };
        cx.registers.check_write(registers, if stream == Stream::Scalar { ALL_LANES } else { lanes }, hinders)
    }

    /// One wave's accesses to the same bytes take effect in the order of issue. The scalar cache is
    /// outside that order. So is the LDS end of a copy, which the race detector sees to.
    fn order_after_earlier(
        &mut self,
        stream: Stream,
        later: &BoundedAccess,
        cx: &mut Context,
    ) -> Result<(), Fault> {
        for entry in &mut self.entries {
            let Some(earlier) = &entry.bounded else { continue };
            let same_path = (entry.stream == Stream::Scalar) == (stream == Stream::Scalar);
            if same_path
                && [Space::Global, Space::Lds].into_iter().any(|space| earlier.may_conflict(later, space))
            {
                entry.take_effect(cx.memory)?;
            }
        }
        Ok(())
    }

    pub fn wait(&mut self, wait: Wait, cx: &mut Context) -> Result<(), Fault> {
        for (counter, count) in wait.iter() {
            for stream in EnumSet::<Stream>::all() {
                if stream.counter(cx.target) == counter && (stream.is_ordered() || count == 0) {
                    self.finish_all_but(stream, count.into(), cx)?;
                }
            }
        }
        Ok(())
    }

    /// Finishes the oldest operations of a stream, until `left` are left.
    fn finish_all_but(&mut self, stream: Stream, left: usize, cx: &mut Context) -> Result<(), Fault> {
        let youngest_done = self.entries.iter().rev().filter(|entry| entry.stream == stream).nth(left);
        let Some(last) = youngest_done.map(|entry| entry.ticket) else { return Ok(()) };
        // An operation that has finished has read its sources, and so have those before it.
        let holder = stream.holder(cx.target);
        let is_done = |entry: &mut Entry| {
            entry.ticket <= last && (entry.stream == stream || Some(entry.stream) == holder)
        };
        for mut entry in self.entries.extract_if(.., is_done) {
            entry.take_effect(cx.memory)?;
            cx.registers.claims.retain(|claim| claim.ticket != entry.ticket);
            entry.bounded.inspect(|it| it.access.deliver(cx.registers));
        }
        Ok(())
    }

    /// Lets every write take effect, as in time it does without a wait. No counter changes.
    pub fn let_writes_through(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        let writes =
            |entry: &&mut Entry| entry.bounded.as_ref().is_some_and(|it| !it.access.writes.is_empty());
        self.entries.iter_mut().filter(writes).try_for_each(|entry| entry.take_effect(memory))
    }

    /// The end of a wave waits for everything.
    pub fn drain(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        self.entries.drain(..).try_for_each(|mut entry| entry.take_effect(memory))
    }

    /// The accesses to LDS that are in flight, each with its counter.
    pub fn events<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = (&'a Event, Counter)> {
        self.entries.iter().filter_map(|entry| Some((entry.event.as_deref()?, entry.stream.counter(target))))
    }

    pub fn has(&self, event: &Rc<Event>) -> bool {
        self.entries.iter().any(|entry| entry.event.as_ref().is_some_and(|own| Rc::ptr_eq(own, event)))
    }

    /// The accesses to global memory that another wave cannot count on, each with its counter.
    pub fn unsettled<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = (&'a BoundedAccess, Counter)> {
        let open = self.entries.iter().filter(|entry| {
            !entry.is_ordered_for_all && !matches!(entry.stream, Stream::Scalar | Stream::Lds)
        });
        open.filter_map(|entry| Some((&**entry.bounded.as_ref()?, entry.stream.counter(target))))
    }
}

impl Entry {
    fn take_effect(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        match &mut self.bounded {
            Some(bounded) if !std::mem::replace(&mut self.has_taken_effect, true) => {
                memory.perform(&mut bounded.access)
            }
            _ => Ok(()),
        }
    }
}
