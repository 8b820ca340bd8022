//! The header comments of a test, and the words in them.

use wavefence_text::{Diagnostic, Span};

const KEYS: [&str; 4] = ["thread", "exists", "init", "show"];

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
        let words = self.text.split(|it: char| it.is_whitespace() || it == ',');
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

    pub fn number(self) -> Result<u64, Box<Diagnostic>> {
        let digits = self.text.strip_prefix('-').unwrap_or(self.text);
        let value =
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |it| u64::from_str_radix(it, 16));
        let value = value.map_err(|_| self.error(format!("`{}` is not an integer of 64 bits", self.text)))?;
        Ok(if digits == self.text { value } else { value.wrapping_neg() })
    }
}

/// Each `; KEY: REST` line, as its key and its rest.
pub fn lines(source: &str) -> impl Iterator<Item = (&'static str, Word<'_>)> {
    let whole = Word { text: source, start: 0 };
    source.lines().filter_map(move |line| {
        let line = line.trim_start_matches('\u{feff}').trim_start();
        let comment = line.strip_prefix(';').or_else(|| line.strip_prefix("//"))?;
        let (key, rest) = comment.trim_start_matches(';').split_once(':')?;
        let key = KEYS.into_iter().find(|known| *known == key.trim())?;
        Some((key, whole.part(rest.split(';').next()?.trim())))
    })
}
