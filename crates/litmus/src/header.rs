//! The header comments of a test, and the words in them.

use wavefence_text::{Diagnostic, Span, is_blank};

use crate::condition::{AnyNames, Condition};

const KEYS: [&str; 5] = ["thread", "exists", "init", "show", "size"];

/// A piece of the text, which knows its place.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    start: usize,
}

impl<'a> Word<'a> {
    pub fn span(self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }

    pub fn error(self, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(self.span(), message).into()
    }

    /// Takes a slice of its own text.
    pub fn part(self, text: &'a str) -> Word<'a> {
        Word { text, start: self.start + (text.as_ptr().addr() - self.text.as_ptr().addr()) }
    }

    pub fn words(self) -> impl Iterator<Item = Word<'a>> {
        let words = self.text.split(|it: char| is_blank(it) || it == ',');
        words.filter(|it| !it.is_empty()).map(move |it| self.part(it))
    }

    pub fn assignment(self) -> Result<(Word<'a>, Word<'a>), Box<Diagnostic>> {
        match self.text.split_once('=') {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => {
                Ok((self.part(name), self.part(value)))
            }
            _ => Err(self.error(format!("expected NAME=VALUE with no spaces, and found `{}`", self.text))),
        }
    }

    /// A number that is written with a point.
    pub fn float(self) -> Option<f64> {
        self.text.parse().ok().filter(|_| self.text.contains('.'))
    }

    pub fn number(self) -> Result<u64, Box<Diagnostic>> {
        let digits = self.text.strip_prefix('-').unwrap_or(self.text);
        let value =
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |it| u64::from_str_radix(it, 16));
        let value = value.map_err(|_| self.error(format!("`{}` is not an integer of 64 bits", self.text)))?;
        Ok(if digits == self.text { value } else { value.wrapping_neg() })
    }
}

/// A comment that is a header, or looks much like one.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub key: &'static str,
    /// The key as it is written.
    pub written: Word<'a>,
    pub rest: Word<'a>,
    pub has_colon: bool,
    /// It starts with `;` or `//`, and has its key and a colon.
    pub is_exact: bool,
}

impl Line<'_> {
    /// Whether what follows the key is just what such a header has, and so is no prose.
    pub fn has_shape(&self) -> bool {
        let is_assignment = |word: Word| word.assignment().is_ok();
        let mut words = self.rest.words();
        !self.rest.text.is_empty()
            && match self.key {
                "thread" => words.skip(1).all(is_assignment),
                "init" | "size" => words.all(|it| it.text.starts_with('%') && is_assignment(it)),
                "show" => words.all(|it| it.text.trim_end_matches('.').contains(['%', '.'])),
                _ => Condition::parse(self.rest, &mut AnyNames).is_ok(),
            }
    }
}

/// Each `; KEY: REST` line, and each comment that is one slip away from that.
pub fn lines(source: &str) -> impl Iterator<Item = Line<'_>> {
    let whole = Word { text: source, start: 0 };
    source.split(['\n', '\r']).filter_map(move |line| {
        let line = line.trim_start_matches(is_blank);
        let comment = [";", "//", "#"].into_iter().find_map(|mark| line.strip_prefix(mark))?;
        let comment = comment.trim_start_matches([';', '/']).trim_start_matches(is_blank);
        let (written, rest) = comment.split_at(comment.find(|it: char| !it.is_alphabetic())?);
        let lower = Some(written).filter(|it| it.len() < 16)?.to_lowercase();
        let is_near = |key: &&str| lower.starts_with(key) || strsim::osa_distance(key, &lower) == 1;
        let key = KEYS.into_iter().find(is_near)?;
        let rest = rest.trim_start_matches(is_blank);
        let has_colon = rest.starts_with(':');
        let rest = rest.strip_prefix([':', '=', ';', '：']).unwrap_or(rest);
        let rest = rest.split(';').next()?.split("//").next()?.trim_matches(is_blank);
        let is_exact = written == key && has_colon && !line.starts_with('#');
        Some(Line { key, written: whole.part(written), rest: whole.part(rest), has_colon, is_exact })
    })
}
