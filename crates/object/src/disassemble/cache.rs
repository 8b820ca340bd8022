//! Instructions that have been decoded and printed before.
//!
//! The kernels of a library are instances of a few templates: four in five of rocSPARSE's instructions have the
//! bytes of an earlier one in their code object. Copying one costs a tenth of decoding and printing it.

use std::cell::RefCell;
use std::ops::Range;

use wavefence_isa::Target;
use wavefence_isa::decode::Decoded;
use wavefence_machine::{InstId, Origin, Program};

const SLOT_BITS: u32 = 15;
const MOST_ENTRIES: usize = 1 << 16;

thread_local!(static CACHE: RefCell<Option<Cache>> = const { RefCell::new(None) });

/// Direct-mapped, by a hash of an instruction's first bytes.
pub(super) struct Cache {
    /// One more than an index into `entries`.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    /// Holds the entries' operands. They are printed for its target.
    instructions: Program,
    /// The one that the entries in `slots` were decoded for.
    target: Target,
    pub text: String,
    /// Counts the functions.
    function: u32,
}

struct Entry {
    bytes: [u8; 12],
    size: u8,
    id: InstId,
    text: Range<u32>,
    /// The last function that had it, and where it first stands there.
    function: u32,
    original: InstId,
}

/// An instruction that has been appended from the cache.
pub(super) struct Hit {
    pub size: usize,
    pub text: Range<u32>,
}

impl Cache {
    /// Lends this thread's cache, for a program of this target.
    pub fn with<T>(target: Target, work: impl FnOnce(&mut Cache) -> T) -> T {
        CACHE.with_borrow_mut(|cache| {
            cache.take_if(|it| it.instructions.target != target || it.entries.len() >= MOST_ENTRIES);
            work(cache.get_or_insert_with(|| Cache {
                slots: vec![0; 1 << SLOT_BITS],
                entries: Vec::new(),
                instructions: Program::new(target),
                target,
                text: String::new(),
                function: 0,
            }))
        })
    }

    pub fn start_function(&mut self, target: Target) {
        self.function += 1;
        if std::mem::replace(&mut self.target, target) != target && !self.entries.is_empty() {
            self.slots.fill(0);
        }
    }

    /// Appends the instruction that `bytes` start with, if it is known and `is_wanted` takes its size. Within one
    /// function it repeats its original, for which the analyses then do less work.
    pub fn append(
        &mut self,
        bytes: &[u8],
        is_wanted: impl Fn(usize) -> bool,
        out: &mut Program,
    ) -> Option<Hit> {
        let index = [4, 8].into_iter().find_map(|size| {
            let index = self.slots[slot(bytes, size)].checked_sub(1)? as usize;
            let entry = &self.entries[index];
            bytes.starts_with(&entry.bytes[..entry.size.into()]).then_some(index)
        })?;
        let entry = Some(&mut self.entries[index]).filter(|entry| is_wanted(entry.size.into()))?;
        if entry.function == self.function {
            out.push_again(entry.original, Origin::default());
        } else {
            (entry.function, entry.original) = (self.function, out.end());
            for half in self.instructions.halves(entry.id) {
                let id = out.push(half.form, half.operands, half.modifiers, Origin::default());
                if id != entry.original {
                    out.set_second_half(id);
                }
            }
        }
        Some(Hit { size: entry.size.into(), text: entry.text.clone() })
    }

    /// Keeps the instruction that `bytes` start with, which stands at `original`. Returns where its text is.
    pub fn insert(&mut self, bytes: &[u8], decoded: &Decoded, original: InstId) -> Option<Range<u32>> {
        let mut own = [0; 12];
        own.get_mut(..decoded.size)?.copy_from_slice(&bytes[..decoded.size]);
        if self.entries.len() >= MOST_ENTRIES {
            return None;
        }
        let (id, start) =
            (self.instructions.push_decoded(decoded, Origin::default()), self.text.len() as u32);
        self.instructions.write_instruction(&mut self.text, id);
        let (text, function) = (start..self.text.len() as u32, self.function);
        self.entries.push(Entry {
            bytes: own,
            size: decoded.size as u8,
            id,
            text: text.clone(),
            function,
            original,
        });
        self.slots[slot(bytes, decoded.size)] = self.entries.len() as u32;
        Some(text)
    }
}

fn slot(bytes: &[u8], size: usize) -> usize {
    let key = match (bytes.first_chunk(), bytes.first_chunk()) {
        (Some(&long), _) if size > 4 => u64::from_le_bytes(long),
        (_, short) => short.map_or(0, |&short| u32::from_le_bytes(short).into()),
    };
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
}
