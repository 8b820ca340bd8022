//! A position in a text, and the smallest things that can be read there.
//!
//! There is no stream of tokens: each parser looks at the next byte and takes what it expects, so
//! that a line is passed over once. The end of the text reads as a line feed.

use std::ops::Range;

use wavefence_text::{Span, is_blank, markdown_fence};

use super::mapped::{Piece, View};
use super::problem::{Parse, Problem};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub view: View<'t>,
    pub at: usize,
}

const WORD: u8 = 1;
const WORD_START: u8 = 2;
/// May end a statement, or hide its end.
const STOP: u8 = 4;
/// May start a blank.
const BLANK: u8 = 8;

const CLASSES: [u8; 256] = {
    let mut classes = [BLANK; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'$' => WORD | WORD_START,
            b'0'..=b'9' => WORD,
            b'\n' | b'\r' | b';' | b'"' => STOP,
            b'/' => STOP | BLANK,
            b' ' | b'\t' | b'`' | 0 | 0x0b | 0x0c | 0x1a => BLANK,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

pub(super) fn is_word_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & WORD != 0
}

pub(super) fn starts_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & WORD_START != 0
}

impl<'t> Cursor<'t> {
    pub fn new(view: View<'t>) -> Cursor<'t> {
        Cursor { view, at: 0 }
    }

    /// On a text whose offsets count from 0.
    pub fn over(text: &'t str) -> Cursor<'t> {
        Cursor::new(View { text, pieces: &Piece::FIRST_FILE })
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.view.text.len()
    }

    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.view.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    pub fn rest(&self) -> &'t str {
        self.view.text.get(self.at..).unwrap_or_default()
    }

    fn rest_bytes(&self) -> &'t [u8] {
        self.view.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The text from `start` up to here.
    pub fn since(&self, start: usize) -> &'t str {
        self.view.text.get(start..self.at).unwrap_or_default()
    }

    pub fn span_since(&self, start: usize) -> Span {
        self.view.span(start..self.at)
    }

    /// Passes over spaces, Markdown fences and `/* */` comments, and gives the byte that follows them.
    pub fn skip_blanks(&mut self) -> u8 {
        loop {
            let byte = self.peek();
            if CLASSES[usize::from(byte)] & BLANK == 0 {
                return byte;
            } else if matches!(byte, b' ' | b'\t') {
                self.at += 1;
            } else if !self.skip_rare_blank() {
                return byte;
            }
        }
    }

    #[cold]
    fn skip_rare_blank(&mut self) -> bool {
        let rest = self.rest();
        let length = match rest.strip_prefix("/*") {
            // A comment that is never closed stays in place, and is reported as what it is.
            Some(comment) => memchr::memmem::find(comment.as_bytes(), b"*/").map(|end| end + 4),
            None if rest.starts_with('`') => markdown_fence(rest),
            None => rest.chars().next().filter(|&c| is_blank(c)).map(char::len_utf8),
        };
        self.at += length.unwrap_or(0);
        length.is_some()
    }

    /// Takes `byte` if it is the very next one.
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    /// Takes `byte` if it follows after blanks, and otherwise stays in place.
    pub fn eat(&mut self, byte: u8) -> bool {
        let before = self.at;
        let found = self.skip_blanks() == byte;
        self.at = if found { self.at + 1 } else { before };
        found
    }

    pub fn expect(&mut self, byte: u8) -> Parse<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(byte)))) }
    }

    /// Whether only blanks and a comment are left of the statement. Passes over the blanks.
    pub fn at_statement_end(&mut self) -> bool {
        match self.skip_blanks() {
            b'\n' | b'\r' | b';' | b'#' => true,
            b'/' => self.peek_at(1) == b'/',
            _ => false,
        }
    }

    pub fn expect_statement_end(&mut self) -> Parse<()> {
        if self.at_statement_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Moves to the start of the next line, whatever is left of this one.
    pub fn skip_line(&mut self) {
        if !self.take(b'\n') {
            self.rest_of_line();
            self.take(b'\r');
            self.take(b'\n');
        }
    }

    /// Moves to the next statement, past any `/* */` comment that begins in this one.
    pub fn skip_statement(&mut self) {
        if !self.at_statement_end() {
            self.rest_of_statement();
            // A comment that is never closed runs to the end.
            if self.skip_blanks() == b'/' && self.peek_at(1) == b'*' {
                self.at = self.view.text.len();
            }
        }
        self.skip_line();
    }

    /// Takes the line up to its line end, comments and all.
    pub fn rest_of_line(&mut self) -> &'t str {
        let (start, rest) = (self.at, self.rest_bytes());
        self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.since(start)
    }

    /// Takes the statement up to its comment or line end, minding strings and `/* */` comments.
    pub fn rest_of_statement(&mut self) -> &'t str {
        let start = self.at;
        loop {
            self.take_while(|byte| CLASSES[usize::from(byte)] & STOP == 0);
            match (self.peek(), self.peek_at(1)) {
                (b'"', _) => drop(self.string_body()),
                (b'/', b'*') if self.skip_rare_blank() => {}
                (b'/', next) if next != b'/' && next != b'*' => self.at += 1,
                _ => break,
            }
        }
        let text = self.since(start).trim_end_matches(is_blank);
        self.at = start + text.len();
        text
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t str {
        let (start, rest) = (self.at, self.rest_bytes());
        self.at += rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        self.since(start)
    }

    /// Takes letters, digits, `_`, `.` and `$`. The result is empty where none follows.
    pub fn word(&mut self) -> &'t str {
        self.take_while(is_word_byte)
    }

    /// A symbol's name, which may be in quotes.
    pub fn name(&mut self) -> Parse<&'t str> {
        match self.skip_blanks() {
            b'"' => self.string(),
            byte if starts_word(byte) => Ok(self.word()),
            _ => Err(self.expected("a name")),
        }
    }

    /// The text between double quotes, with its escapes as written.
    pub fn string(&mut self) -> Parse<&'t str> {
        if self.skip_blanks() != b'"' {
            return Err(self.expected("a string in double quotes"));
        }
        let start = self.at;
        self.string_body().ok_or_else(|| self.problem(start, "this string has no closing quote"))
    }

    fn string_body(&mut self) -> Option<&'t str> {
        self.at += 1;
        let start = self.at;
        loop {
            match self.peek() {
                b'\n' | b'\r' => return None,
                b'\\' if matches!(self.peek_at(1), b'"' | b'\\') => self.at += 2,
                b'"' => break,
                _ => self.at += 1,
            }
        }
        let body = self.since(start);
        self.at += 1;
        Some(body)
    }

    /// A problem with the text from `start` up to here.
    #[cold]
    pub fn problem(&self, start: usize, message: impl Into<String>) -> Box<Problem> {
        self.problem_in(start..self.at, message)
    }

    #[cold]
    pub fn problem_in(&self, range: Range<usize>, message: impl Into<String>) -> Box<Problem> {
        Problem::new(self.view.span(range), message)
    }

    /// A problem with whatever comes next.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Problem> {
        let mut next = *self;
        if next.at_statement_end() {
            return self.problem(self.at, format!("expected {what}, but the line ends"));
        }
        let start = next.at;
        if next.rest().starts_with("/*") {
            return next.problem_in(start..start + 2, "this comment is never closed with `*/`").fatal();
        }
        if next.word().is_empty() {
            next.at += next.rest().chars().next().map_or(0, char::len_utf8);
        }
        next.problem(start, format!("expected {what}, found {}", quoted(next.since(start))))
    }
}

/// The user's text as a message shows it: in backquotes, and cut short where it is long.
pub(super) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(80)];
    let shown: String = shown.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{shown}{}`", if text.len() > 80 { "…" } else { "" })
}
