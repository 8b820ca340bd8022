//! What one edit did to a text.

use memchr::arch::all::is_equal;
use memchr::memchr_iter;

/// The old text's bytes `start..end` were replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub start: u32,
    pub end: u32,
    pub added_bytes: i32,
    pub added_lines: i32,
}

impl Difference {
    /// The least stretch outside which the texts are equal. `None` where they are equal throughout.
    pub fn between(old: &str, new: &str) -> Option<Difference> {
        let (old, new) = (old.as_bytes(), new.as_bytes());
        let start = equal_length(old.chunks(CHUNK), new.chunks(CHUNK));
        let start = start + equal_length(old[start..].chunks(1), new[start..].chunks(1));
        let (old, new) = (&old[start..], &new[start..]);
        let after = equal_length(old.rchunks(CHUNK), new.rchunks(CHUNK));
        let (old, new) = (&old[..old.len() - after], &new[..new.len() - after]);
        let after = equal_length(old.rchunks(1), new.rchunks(1));
        let (old, new) = (&old[..old.len() - after], &new[..new.len() - after]);
        let lines = |text| memchr_iter(b'\n', text).count() as i32;
        (old != new).then(|| Difference {
            start: start as u32,
            end: (start + old.len()) as u32,
            added_bytes: new.len() as i32 - old.len() as i32,
            added_lines: lines(new) - lines(old),
        })
    }

    /// Where an offset outside the stretch is in the new text.
    pub fn moved(&self, offset: u32) -> u32 {
        if offset < self.end { offset } else { offset.wrapping_add_signed(self.added_bytes) }
    }
}

const CHUNK: usize = 256;

fn equal_length<'a>(a: impl Iterator<Item = &'a [u8]>, b: impl Iterator<Item = &'a [u8]>) -> usize {
    // `==` goes byte by byte in wasm.
    a.zip(b).take_while(|(a, b)| is_equal(a, b)).map(|(chunk, _)| chunk.len()).sum()
}
