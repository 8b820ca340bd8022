//! A direct-mapped cache of the statements that have been read.
//!
//! Most lines of a long kernel stand in it more than once: waits, no-ops, the bodies of unrolled loops. Such a
//! line is not parsed again, and its instruction shares the operands of the first.

use std::hash::{BuildHasher, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};

use super::cursor::Cursor;
use super::encodings::Trust;
use super::symbols::Activity;
use super::{Reader, limits};
use wavefence_machine::InstId;

const MOST_SLOTS: usize = 1 << 13;
const MOST_TEXT: usize = 256 << 10;
/// So much of a statement stands in its entry, which then fills one line of the processor's cache.
const HEAD: usize = 45;
const LONGEST_STATEMENT: usize = u8::MAX as usize;

#[derive(Default)]
pub(super) struct StatementCache {
    /// Indexed by hash. A statement evicts the one that has its slot. A new one then reads no more than `hashes`.
    hashes: Vec<u32>,
    entries: Vec<Entry>,
    /// What follows the head of each statement.
    tails: Vec<u8>,
    /// The statements of earlier instructions are forgotten.
    since: InstId,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Entry {
    first: InstId,
    head: [u8; HEAD],
    /// An index into `tails`.
    tail: u32,
    /// The version of the symbols that it was read with, if it names any.
    symbols: Option<u32>,
    text_len: u8,
    /// How much of the text its span covers, and how much was taken.
    span_len: u8,
    taken: u8,
}

/// A statement that may be an instruction, before it is read.
pub(super) struct Statement<'t> {
    /// With the delimiter that ends it.
    text: &'t [u8],
    hash: u32,
    start: usize,
    first: InstId,
    symbols: Activity,
}

impl StatementCache {
    /// For a text of so many bytes. Macros may make a long one of a short one.
    pub fn new(bytes: usize) -> StatementCache {
        let slots = (bytes / 32).next_power_of_two().clamp(128, MOST_SLOTS);
        let (first, tail, symbols, text_len, span_len, taken) = Default::default();
        let empty = Entry { first, head: [0; HEAD], tail, symbols, text_len, span_len, taken };
        StatementCache { hashes: vec![0; slots], entries: vec![empty; slots], ..StatementCache::default() }
    }

    fn slot(&self, hash: u32) -> usize {
        hash as usize & (self.entries.len() - 1)
    }
}

fn head_and_tail(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.len().min(HEAD))
}

/// The length and a hash of the text up to a line end, a `;` or a `/`.
fn up_to_delimiter(text: &[u8]) -> Option<(usize, u32)> {
    let len = memchr::memchr3(b'\n', b';', b'/', text).filter(|&len| len + 2 <= LONGEST_STATEMENT)?;
    let mut hasher = FxHasher::default();
    hasher.write(&text[..len]);
    Some((len, hasher.finish() as u32))
}

impl Reader<'_> {
    /// For when the same text may come to mean something else.
    pub(super) fn forget_statements(&mut self) {
        self.cache.since = self.program.end();
        self.cache.tails.clear();
    }

    /// Absent for one that is not worth keeping, or whose end is not plain.
    pub(super) fn statement_at<'t>(&self, cursor: &Cursor<'t>) -> Option<Statement<'t>> {
        let rest = &cursor.view.text.as_bytes()[cursor.at..];
        let (end, hash) = up_to_delimiter(rest).filter(|_| !self.is_inline)?;
        let text = match rest[end..] {
            [b'/', b'/', ..] => &rest[..end + 2],
            [b'\n' | b';', ..] => &rest[..=end],
            _ => return None,
        };
        // Lines that are spelt alike may have other encodings.
        let encoding = || {
            let comment = &rest[end..][..memchr::memchr(b'\n', &rest[end..]).unwrap_or(rest.len() - end)];
            FxBuildHasher.hash_one(&comment[memchr::memchr(b':', comment).unwrap_or(0)..]) as u32
        };
        let hash = if self.encodings.trust == Trust::Always { hash ^ encoding() } else { hash };
        let first = self.program.end();
        Some(Statement { text, hash, start: cursor.at, first, symbols: self.symbols.activity() })
    }

    /// Appends the statement's instruction if it is known, and says whether it was.
    pub(super) fn read_again(&mut self, cursor: &mut Cursor, statement: &Statement) -> bool {
        let (slot, (head, tail)) = (self.cache.slot(statement.hash), head_and_tail(statement.text));
        let entry = &self.cache.entries[slot];
        let is_same = self.cache.hashes[slot] == statement.hash
            && entry.first >= self.cache.since
            && usize::from(entry.text_len) == statement.text.len()
            && entry.head.starts_with(head)
            && (tail.is_empty() || self.cache.tails[entry.tail as usize..].starts_with(tail))
            && entry.symbols.is_none_or(|version| version == statement.symbols.version)
            && self.sections.in_code()
            && !self.jumps.is_watching(statement.first)
            && self.program.len() + 1 < limits::INSTRUCTIONS;
        if is_same {
            let span = cursor.view.span(cursor.at..cursor.at + usize::from(entry.span_len));
            self.program.push_again(entry.first, self.origin(span));
            cursor.at += usize::from(entry.taken);
        }
        is_same
    }

    /// Keeps a statement that has just been read, up to the cursor. Its last operand ends at `end`.
    pub(super) fn remember(&mut self, cursor: &Cursor, statement: &Statement, end: usize) {
        let &Statement { text, hash, start, first, symbols } = statement;
        if cursor.at - start >= text.len() {
            return;
        }
        if self.cache.tails.len() > MOST_TEXT {
            return self.forget_statements();
        }
        let (slot, (head, tail)) = (self.cache.slot(hash), head_and_tail(text));
        self.cache.hashes[slot] = hash;
        let entry = &mut self.cache.entries[slot];
        *entry = Entry {
            first,
            head: [0; HEAD],
            tail: self.cache.tails.len() as u32,
            symbols: (self.symbols.activity() != symbols).then_some(symbols.version),
            text_len: text.len() as u8,
            span_len: (end - start) as u8,
            taken: (cursor.at - start) as u8,
        };
        entry.head[..head.len()].copy_from_slice(head);
        self.cache.tails.extend_from_slice(tail);
    }
}
