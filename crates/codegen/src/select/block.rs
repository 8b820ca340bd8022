//! `memcpy`, `memmove` and `memset`, with their inline forms.

use wavefence_ir::{Call, InstId, IntPredicate, Value};
use wavefence_isa::Feature;

use super::semantics::memories_of;
use super::{Selector, space};
use crate::build::{Bool, Filling, Location, Word, Words};
use crate::memory_model::Semantics;
use crate::reason::Reason;
use crate::refusal::Result;

/// A copy from constant memory goes through the scalar cache up to this size, in steps of the widest load.
const MOST_SCALAR: u32 = 1024;
const SCALAR_STEP: u32 = 64;

const PATTERN: &str = "experimental.memset.pattern";

/// Takes an intrinsic's name, after `llvm.`.
pub fn is_block_operation(name: &str) -> bool {
    matches!(name, "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" | PATTERN)
}

impl Selector<'_, '_> {
    pub(super) fn block_operation(&mut self, id: InstId, name: &str, call: &Call) -> Result<Words> {
        let module = self.module;
        let [to, source, size, volatile] = std::array::from_fn(|index| module[call.arguments][index]);
        let to_space = self.writable_space(to);
        let side = |this: &mut Self, index: usize| -> Result<_> {
            let value = module[call.arguments][index];
            let semantics = Semantics {
                volatile: module.unsigned(volatile) != Some(0),
                ..this.hints(&this.function[id], this.reachable(this.address_space(value)))
            };
            let align = module[call.argument_attributes][index].align.unwrap_or(1);
            let align = align.max(this.known_alignment(value));
            Ok((this.pointer(value)?, move |place| Location { place, align, semantics }))
        };
        let (destination, destination_at) = side(self, 0)?;
        let mut size = self.whole_words(size, false, 2);
        // A block cannot be larger than its address space.
        if size[1].is_zero() || destination.place.address_len() == 1 {
            size.truncate(1);
        }

        if name.starts_with(PATTERN) {
            let (step, words) = (module.types.alloc_size(source.ty) as u32, self.words(source));
            let parts = self.image(source.ty, &words);
            return Ok(self.b.through(&destination, 0, |b, place| {
                b.for_each_element(&destination_at(place), &size, step, |b, to| {
                    parts.iter().for_each(|(bits, offset, bytes)| b.store_bytes(to, *offset, *bytes, bits));
                });
                Words::new()
            }));
        }
        if name.starts_with("memset") {
            let byte = self.whole_words(source, false, 1)[0];
            let filling = Filling::Bytes(self.b.mul(byte, 0x0101_0101));
            self.b.through(&destination, 0, |b, place| {
                b.fill_block(&destination_at(place), &filling, &size);
                Words::new()
            });
            return Ok(Words::new());
        }
        let (origin, origin_at) = side(self, 1)?;
        let source_space = self.address_space(source);
        let is_constant = matches!(source_space, space::CONSTANT | space::SHORT_CONSTANT);
        let from = origin_at(origin.place.clone());
        let is_scalar = is_constant && self.is_uniform(source) && from.align >= 4 && !from.semantics.volatile;
        if let (true, &[Word::Const(bytes @ 1..=MOST_SCALAR)]) = (is_scalar, &size[..]) {
            for start in (0..bytes).step_by(SCALAR_STEP as usize) {
                let count = (bytes - start).min(SCALAR_STEP);
                let words = self.load_scalar(source, start.into(), count, false);
                self.b.explain(Reason::note(
                    "all lanes copy the same constant bytes, so the scalar cache reads them",
                ));
                self.b.through(&destination, 0, |b, place| {
                    b.store_bytes(&destination_at(place), start.into(), count, &words);
                    Words::new()
                });
            }
            return Ok(Words::new());
        }
        let may_overlap = name.starts_with("memmove")
            && !is_constant
            && !memories_of(to_space).is_disjoint(memories_of(source_space));
        let backward = may_overlap.then(|| self.is_higher(to, source)).transpose()?;
        self.b.through(&destination, 0, |b, to| {
            b.through(&origin, 0, |b, from| {
                let filling = match (origin_at(from), backward) {
                    (from, Some(backward)) => Filling::Move { from, backward },
                    (from, None) => Filling::Copy(from),
                };
                b.fill_block(&destination_at(to), &filling, &size);
                Words::new()
            })
        });
        Ok(Words::new())
    }

    /// Whether one pointer is above another. Where they point to different memories, the answer is arbitrary.
    fn is_higher(&mut self, first: Value, second: Value) -> Result<Bool> {
        let spaces = [first, second].map(|pointer| self.address_space(pointer));
        let segment = spaces.into_iter().find(|it| matches!(*it, space::LDS | space::PRIVATE));
        let [first, second] = [first, second].map(|pointer| {
            let words = self.words(pointer);
            match (self.address_space(pointer), segment) {
                (space::FLAT, Some(segment)) => self.cast_pointer(&words, space::FLAT, segment, true),
                (space::BUFFER, _) => {
                    let base_bits =
                        if self.b.has(Feature::Has45BitNumRecordsBufferResource) { 57 } else { 48 };
                    let base = self.b.resize(&words[1..3], base_bits, false, 2);
                    Ok(self.b.add_wide(&base, &[words[0], Word::ZERO]))
                }
                _ => Ok(words),
            }
        });
        Ok(self.b.compare(IntPredicate::Ugt, &first?, &second?))
    }
}
