//! Copies and fills of a block of memory: in a straight line where the block is small, and else in loops.

use wavefence_ir::IntPredicate;

use super::split::{Payload, WIDEST, alignment_at, in_bytes};
use super::{Bool, Builder, Location, MemoryAddress, Step, Word, Words};
use crate::reason::Reason;

/// As in llc, a longer block gets a loop.
const MOST_IN_LINE: u64 = 1024;
/// The registers that a copy fills before it starts to store.
const BATCH: usize = 16;
/// Blocks that may overlap are read whole before anything is written, if they fit in so many registers.
const MOST_HELD: u64 = 64;
/// What one trip of a loop moves, where the size is known and the pieces are words or wider.
const UNROLLED: u32 = 64;

pub enum Filling {
    /// The byte, in each byte of a word.
    Bytes(Word),
    Copy(Location),
    /// A copy between blocks that may overlap. It must go from the end in the lanes that are `backward`.
    Move {
        from: Location,
        backward: Bool,
    },
}

impl Filling {
    fn source(&self) -> Option<&Location> {
        match self {
            Filling::Bytes(_) => None,
            Filling::Copy(from) | Filling::Move { from, .. } => Some(from),
        }
    }
}

/// The offsets from `start` up to `end`, which is a multiple of `step` away.
struct Stretch {
    start: Words,
    end: Words,
    step: u32,
}

impl Builder<'_> {
    /// Writes `size` bytes, a number of one word or two.
    pub fn fill_block(&mut self, to: &Location, filling: &Filling, size: &[Word]) {
        let known = Word::all_known(size).map(|size| size as u64);
        if known == Some(0) {
            return;
        }
        let unit = self.unit_at(to, filling, 0, WIDEST);
        let most = match filling {
            Filling::Move { .. } => MOST_HELD * u64::from(unit.min(4)),
            _ => MOST_IN_LINE,
        };
        if let Some(bytes) = known.filter(|&bytes| bytes <= most) {
            let order = match filling {
                Filling::Move { .. } => ", all read before any is written, as the blocks may overlap",
                _ => "",
            };
            self.explain_block(to, filling, bytes as u32, format!("a block of {}{order}", in_bytes(bytes)));
            return self.fill_in_line(to, filling, bytes as u32);
        }

        let step = if known.is_some() && unit >= 4 { UNROLLED } else { WIDEST };
        let mut whole = Words::from_slice(size);
        whole[0] = self.and(size[0], !(step - 1));
        let rest = known.map(|bytes| bytes as u32 % step);
        let body = Stretch { start: Word::constant(0, size.len()), end: whole.clone(), step };
        let tail = Stretch { start: whole, end: size.into(), step: rest.unwrap_or(1) };
        let cause = match known {
            Some(bytes) => {
                format!("{bytes} bytes are more than the {most} that are moved in a straight line")
            }
            None => "the size is not a constant".into(),
        };
        let run = |b: &mut Self, descends: bool, order: &str| {
            for is_tail in [descends, !descends] {
                let text = match (is_tail, rest) {
                    (false, _) => format!("{cause}, so a loop moves {step} bytes on each trip{order}"),
                    (true, Some(0)) => continue,
                    (true, Some(rest)) => format!("the tail of {} that the loop leaves", in_bytes(rest)),
                    (true, None) => {
                        format!("this loop moves the tail of up to {} bytes, one by one", step - 1)
                    }
                };
                let (stretch, align) =
                    if is_tail { (&tail, rest.map_or(1, |_| step)) } else { (&body, step) };
                b.for_each_offset(stretch, descends, |b, offset| {
                    let to = b.moved(to, offset, align);
                    let filling = match *filling {
                        Filling::Bytes(word) => Filling::Bytes(word),
                        Filling::Copy(ref from) => Filling::Copy(b.moved(from, offset, align)),
                        Filling::Move { ref from, backward } => {
                            Filling::Move { from: b.moved(from, offset, align), backward }
                        }
                    };
                    b.explain_block(&to, &filling, stretch.step, text);
                    b.fill_in_line(&to, &filling, stretch.step);
                });
            }
        };
        let Filling::Move { backward, .. } = *filling else { return run(self, false, "") };
        let forward = self.not(backward);
        for (lanes, descends, order) in [
            (
                backward,
                true,
                "; the blocks may overlap, so it starts at the end where the destination is the higher",
            ),
            (forward, false, "; this one starts at the front, where the destination is not the higher"),
        ] {
            self.only_if(lanes, |b| run(b, descends, order));
        }
    }

    /// Runs `body` on each of `count` elements, which are `step` bytes apart.
    pub fn for_each_element(
        &mut self,
        first: &Location,
        count: &[Word],
        step: u32,
        body: impl FnOnce(&mut Self, &Location),
    ) {
        let len = first.place.address_len();
        let count = self.resize(count, 32 * count.len() as u32, false, len);
        let end = self.mul_wide(&count, &Word::constant(step.into(), len));
        self.for_each_offset(&Stretch { start: Word::constant(0, len), end, step }, false, |b, offset| {
            let element = b.moved(first, offset, alignment_at(first.align, step.into()));
            body(b, &element);
        });
    }

    fn only_if(&mut self, condition: Bool, body: impl FnOnce(&mut Self)) {
        match condition {
            Bool::Const(false) => {}
            Bool::Const(true) => body(self),
            Bool::Mask(_) => {
                let region = self.begin_if(condition, &[]);
                body(self);
                self.end_if(region, &[]);
            }
        }
    }

    fn for_each_offset(&mut self, stretch: &Stretch, descends: bool, body: impl FnOnce(&mut Self, &[Word])) {
        let Stretch { start, end, step } = stretch;
        if Word::all_known(start).is_some_and(|start| Word::all_known(end) == Some(start + u128::from(*step)))
        {
            return body(self, start);
        }
        let (first, last, step) =
            if descends { (end, start, -i128::from(*step)) } else { (start, end, (*step).into()) };
        let has_trips = self.compare(IntPredicate::Ne, start, end);
        self.only_if(has_trips, |b| {
            let (region, offset) = b.begin_loop(first);
            let next = b.add_wide(&offset, &Word::constant(step, offset.len()));
            body(b, if descends { &next } else { &offset });
            let again = b.compare(IntPredicate::Ne, &next, last);
            b.end_loop(region, &next, again);
        });
    }

    /// The location at an offset that is a multiple of `align`.
    fn moved(&mut self, at: &Location, offset: &[Word], align: u32) -> Location {
        let mut place = at.place.clone();
        let pointer = place.address_mut();
        let offset = self.resize(offset, 32 * offset.len() as u32, false, pointer.len());
        let step = match Word::all_known(&offset) {
            Some(offset) => Step { offset: offset as i64, in_object: true, ..Step::default() },
            None => Step { terms: smallvec::smallvec![(offset, 1)], offset: 0, in_object: true },
        };
        let moved = self.advance(pointer, &step);
        pointer.copy_from_slice(&moved);
        Location { place, align: at.align.min(align), semantics: at.semantics }
    }

    /// The bytes that travel together: the wider of the next load and the next store.
    fn unit_at(&self, to: &Location, filling: &Filling, offset: u32, bytes: u32) -> u32 {
        let width = |at: &Location| {
            self.widest(at, bytes, alignment_at(at.align, offset.into()), Payload::Block).bytes
        };
        filling.source().map_or(0, width).max(width(to))
    }

    fn fill_in_line(&mut self, to: &Location, filling: &Filling, bytes: u32) {
        let (mut held, mut registers, mut done) = (Vec::new(), 0, 0);
        while done < bytes {
            let unit = self.unit_at(to, filling, done, bytes - done);
            let words = match *filling {
                Filling::Bytes(word) => smallvec::smallvec![word; unit.div_ceil(4) as usize],
                Filling::Copy(ref from) | Filling::Move { ref from, .. } => {
                    self.load_pieces(from, done.into(), unit, false, Payload::Block)
                }
            };
            registers += words.len();
            held.push((done, unit, words));
            done += unit;
            if done == bytes || (registers >= BATCH && !matches!(filling, Filling::Move { .. })) {
                for (offset, unit, words) in held.drain(..) {
                    self.store_pieces(to, offset.into(), unit, &words, Payload::Block);
                }
                registers = 0;
            }
        }
    }

    /// The first access gets `text`, and what limits the width on each side.
    fn explain_block(&mut self, to: &Location, filling: &Filling, bytes: u32, text: String) {
        let sides = filling.source().map(|from| (from, "read")).into_iter().chain([(to, "write")]);
        let limits: Vec<_> =
            sides.filter_map(|(at, verb)| self.limit_on(at, bytes, at.align, Payload::Block, verb)).collect();
        self.next_access_reasons.extend([text].into_iter().chain(limits).map(Reason::note));
    }
}

impl MemoryAddress {
    pub fn address_len(&self) -> usize {
        if matches!(self, MemoryAddress::Flat(_) | MemoryAddress::Global(_)) { 2 } else { 1 }
    }

    /// The words that pointer arithmetic changes.
    pub fn address_mut(&mut self) -> &mut [Word] {
        match self {
            MemoryAddress::Flat(words) | MemoryAddress::Global(words) => words,
            MemoryAddress::Lds(word) | MemoryAddress::Gds(word) | MemoryAddress::Private(word) => {
                std::slice::from_mut(word)
            }
            MemoryAddress::Buffer(buffer) => std::slice::from_mut(&mut buffer.offset),
            MemoryAddress::Stack(..) => unreachable!("no pointer of the IR names a slot of the stack"),
        }
    }
}
