//! For each byte of LDS, the accesses that a later one may still race with.

use std::rc::Rc;

use smallvec::SmallVec;

use super::event::{Clock, Event, Kind};
use crate::system::queues::Queues;
use crate::{Access, Piece, Space, Stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Value {
    Unknown,
    Byte(u8),
    /// A copy has not read its data when it issues, so the address of the source stands for it.
    From(u64),
}

#[derive(Clone, Debug)]
struct Mark {
    event: Rc<Event>,
    /// What a write stores. For a read, what its own wave has stored there.
    value: Value,
}

/// It grows to the last byte that is touched. The marks of a byte are in the order of issue.
#[derive(Clone, Debug, Default)]
pub struct Shadow(Vec<SmallVec<[Mark; 2]>>);

impl Mark {
    fn conflicts_with(&self, other: &Mark) -> bool {
        let kind = self.event.kind;
        (kind != other.event.kind || kind == Kind::Write)
            && (self.value != other.value || self.value == Value::Unknown)
    }

    fn is_like(&self, other: &Event) -> bool {
        (self.event.wave, self.event.kind, self.event.stream) == (other.wave, other.kind, other.stream)
    }

    /// Whether one wave's two marks of one kind may race with different things.
    fn differs_from(&self, other: &Mark) -> bool {
        self.value != other.value || self.event.is_used() != other.event.is_used()
    }
}

impl Shadow {
    /// Gives the events that race with an access, each with its bytes. Those of its own wave do so only if they are
    /// still in flight. Bytes past `size` are left to the memory to refuse.
    pub fn record(
        &mut self,
        event: &Rc<Event>,
        access: &Access,
        clock: &Clock,
        queues: &Queues,
        size: usize,
    ) -> Vec<(Rc<Event>, Vec<u32>)> {
        let mut races = Vec::<(Rc<Event>, Vec<u32>)>::new();
        let pieces = if event.kind == Kind::Read { &access.reads } else { &access.writes };
        let mut sources = [None; 64];
        access.reads.iter().for_each(|piece| sources[piece.lane()] = Some(piece));
        for piece in pieces.iter().filter(|piece| piece.space == Space::Lds && piece.end() <= size as u64) {
            self.0.resize_with(self.0.len().max(piece.end() as usize), SmallVec::new);
            for (offset, address) in (piece.address as usize..piece.end() as usize).enumerate() {
                let marks = &mut self.0[address];
                let value = match event.kind {
                    Kind::Read => own_value(marks, event.wave, queues),
                    Kind::Write => stored(access, piece, sources[piece.lane()], offset),
                    Kind::Atomic => Value::Unknown,
                };
                let new = Mark { event: event.clone(), value };
                let others = marks.iter().filter(|it| match it.event.wave == event.wave {
                    true => it.event.stream != event.stream,
                    false => !it.event.precedes(clock),
                });
                for other in others.filter(|other| other.conflicts_with(&new)) {
                    match races.iter_mut().find(|race| Rc::ptr_eq(&race.0, &other.event)) {
                        Some((_, bytes)) => bytes.push(address as u32),
                        None => races.push((other.event.clone(), vec![address as u32])),
                    }
                }
                add(marks, new, clock);
            }
        }
        races
    }
}

/// What a wave's last write put in a byte. A later write of another value has dropped its mark.
fn own_value(marks: &[Mark], wave: usize, queues: &Queues) -> Value {
    let mut writes = marks.iter().rev().filter(|mark| mark.event.kind != Kind::Read);
    let own = writes.find(|mark| mark.event.wave == wave);
    let is_there = |mark: &&Mark| mark.event.stream == Stream::Lds || !queues.has(&mark.event);
    own.filter(is_there).map_or(Value::Unknown, |mark| mark.value)
}

/// `source` is what the lane reads, in a copy. Where it reads nothing, the access holds the zeros that it stores.
fn stored(access: &Access, piece: &Piece, source: Option<&Piece>, offset: usize) -> Value {
    match source.filter(|source| offset < usize::from(source.len)) {
        Some(source) => Value::From(source.address.wrapping_add(offset as u64)),
        None => Value::Byte(access.data[usize::from(piece.at) + offset]),
    }
}

/// Drops what the new mark makes needless, so that a byte has at most two marks of each kind for each wave and stream.
fn add(marks: &mut SmallVec<[Mark; 2]>, new: Mark, clock: &Clock) {
    let (wave, kind) = (new.event.wave, new.event.kind);
    // Of the lanes of one write that meet in a byte, the last wins.
    if marks.last().is_some_and(|last| Rc::ptr_eq(&last.event, &new.event)) {
        marks.pop();
    }
    let own = || marks.iter().enumerate().rev().filter(|row| row.1.is_like(&new.event));
    let differing = own().filter(|row| row.1.differs_from(&new));
    let kept = differing.min_by_key(|row| !row.1.event.is_used()).map(|row| row.0);
    let mut index = 0..;
    marks.retain(|mark| match (index.next() == kept, mark.event.wave == wave) {
        (true, _) => true,
        (false, true) => !mark.is_like(&new.event),
        (false, false) => kind != Kind::Write || mark.value == new.value || !mark.event.precedes(clock),
    });
    marks.push(new);
}
