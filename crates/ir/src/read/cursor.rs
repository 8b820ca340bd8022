//! Looking at tokens, taking them, and saying what was expected.

use std::fmt::Display;
use std::mem;
use std::str::FromStr;

use wavefence_text::{Diagnostic, Span};

use super::{Reader, Result, fail};
use crate::lexer::{Kind, Lexer, Name, Token, unquote};
use crate::limits;

impl<'a> Reader<'a> {
    /// Takes the present token, and gives its span.
    pub(super) fn advance(&mut self) -> Span {
        let span = self.token.span;
        self.find_token();
        span
    }

    /// The same, where a separator is likely to follow.
    #[inline(always)]
    pub(super) fn advance_past_operand(&mut self) -> Span {
        let span = self.token.span;
        match self.lexer.separator() {
            Some(token) => (self.previous_end, self.token, self.word) = (span.end, token, ""),
            None => self.find_token(),
        }
        span
    }

    /// Takes all up to a place between two tokens, unread.
    pub(super) fn skip_to(&mut self, place: u32) {
        self.lexer = Lexer::new(self.module.source, Span { start: place, ..self.module.span });
        self.find_token();
        self.previous_end = place;
    }

    #[inline(never)] // Keeps its hot callers small.
    fn find_token(&mut self) {
        self.previous_end = self.token.span.end;
        match self.lexer.short_token() {
            Some(found) => (self.token, self.word) = found,
            None => self.find_any_token(),
        }
    }

    #[inline(never)] // Keeps its hot callers small.
    fn find_any_token(&mut self) {
        self.token = self.lexer.next_token();
        self.word = if self.token.kind == Kind::Word { self.text(self.token.span) } else { "" };
    }

    pub(super) fn text(&self, span: Span) -> &'a str {
        &self.module.source[span.range()]
    }

    /// The name in a token that starts with a sigil.
    pub(super) fn name(&self, span: Span) -> Name<'a> {
        Name::new(self.text(Span { start: span.start + 1, ..span }))
    }

    pub(super) fn name_in(&self, token: Token) -> Name<'a> {
        token.number.map_or_else(|| self.name(token.span), Name::Number)
    }

    /// From `start` to the last token taken.
    pub(super) fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.previous_end.max(start.start) }
    }

    /// The present token if it is a word, or else nothing.
    pub(super) fn word(&self) -> &'a str {
        self.word
    }

    pub(super) fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    pub(super) fn eat_kind(&mut self, kind: Kind) -> Option<Span> {
        (self.token.kind == kind).then(|| self.advance())
    }

    pub(super) fn eat(&mut self, mark: u8) -> bool {
        self.eat_kind(Kind::Mark(mark)).is_some()
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.eat_keyword(|found| (found == word).then_some(())).is_some()
    }

    pub(super) fn eat_keyword<T>(&mut self, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
        let found = lookup(self.word())?;
        self.advance();
        Some(found)
    }

    /// Takes a comma, unless it is the one before an instruction's metadata.
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        self.at(b',') && self.lexer.peek() != Some(b'!') && self.eat(b',')
    }

    pub(super) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.expected_text(&char::from(mark)) }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected_text(&word) }
    }

    #[cold]
    fn expected_text(&self, text: &dyn Display) -> Result<()> {
        self.expected(&format!("`{text}`"))
    }

    pub(super) fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Span> {
        self.eat_kind(kind).map_or_else(|| self.expected(what), Ok)
    }

    pub(super) fn keyword<T>(&mut self, what: &str, lookup: impl Fn(&str) -> Option<T>) -> Result<T> {
        self.eat_keyword(lookup).map_or_else(|| self.expected(what), Ok)
    }

    /// The text between the quotes, as written.
    pub(super) fn string(&mut self) -> Result<&'a str> {
        self.expect_kind(Kind::String, "a string").map(|span| unquote(self.text(span)))
    }

    /// The span between a string's quotes.
    pub(super) fn string_span(&mut self) -> Result<Span> {
        self.expect_kind(Kind::String, "a string")
            .map(|span| Span { start: span.start + 1, end: span.end - 1 })
    }

    pub(super) fn number<T: FromStr + TryFrom<u32>>(&mut self, what: &str) -> Result<T> {
        let (known, span) = (self.token.number, self.expect_kind(Kind::Number, what)?);
        if let Some(number) = known.and_then(|number| number.try_into().ok()) {
            return Ok(number);
        }
        let text = self.text(span);
        text.parse().or_else(|_| fail(span, format!("`{}` is out of range for {what}", shorten(text))))
    }

    /// Items with commas between them, up to and with the closing mark.
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            self.check_size()?;
            if self.eat(close) {
                return Ok(());
            }
            if !self.eat(b',') {
                return self.expected(&format!("`,` or `{}`", char::from(close)));
            }
        }
    }

    /// Past one of these limits, nothing of the module is kept.
    pub(super) fn check_size(&self) -> Result<()> {
        let counts = [
            (self.module.globals.len(), limits::GLOBALS, "functions and variables in a module"),
            (self.values, limits::VALUES, "instructions and parameters in a module"),
            (self.body.block_count(), limits::BLOCKS, "blocks and switch cases in a function"),
        ];
        for (count, most, what) in counts {
            if count > most {
                return self.past_limit(most, what);
            }
        }
        Ok(())
    }

    #[cold]
    fn past_limit(&self, most: usize, what: &str) -> Result<()> {
        fail(self.token.span, format!("this is past the limit of {most} {what}"))
    }

    /// Passes over parentheses whose content is not kept, and gives that content.
    pub(super) fn skip_parentheses(&mut self) -> Result<&'a str> {
        let start = self.token.span.end;
        self.expect(b'(')?;
        let mut open = 1;
        while open > 0 {
            match self.token.kind {
                Kind::Mark(b'(') => open += 1,
                Kind::Mark(b')') => open -= 1,
                Kind::Mark(b'=') | Kind::Invalid | Kind::End => return self.expected("`)`"),
                Kind::Word if matches!(self.word(), "define" | "declare") => return self.expected("`)`"),
                _ => {}
            }
            self.advance();
        }
        Ok(self.text(Span { start, end: self.previous_end - 1 }))
    }

    /// Every rule that can contain itself passes through here.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return too_deep(self.token.span);
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Reads another part of the text, and comes back.
    pub(super) fn elsewhere<T>(&mut self, part: Span, rule: impl FnOnce(&mut Self) -> T) -> T {
        let lexer = mem::replace(&mut self.lexer, Lexer::new(self.module.source, part));
        let (token, word, previous_end) = (self.token, self.word, self.previous_end);
        self.advance();
        let result = rule(self);
        (self.lexer, self.token, self.word, self.previous_end) = (lexer, token, word, previous_end);
        result
    }

    #[cold]
    pub(super) fn expected<T>(&self, what: &str) -> Result<T> {
        let (span, found) = (self.token.span, self.text(self.token.span));
        let end_of_previous = Span { start: self.previous_end, end: self.previous_end };
        let error = match self.token.kind {
            Kind::End => {
                Diagnostic::error(end_of_previous, format!("expected {what}, but the text ends here"))
            }
            Kind::Invalid if found.starts_with("/*") => {
                Diagnostic::error(Span { end: span.start + 2, ..span }, "this comment is never closed")
            }
            Kind::Invalid if found.ends_with('"') => Diagnostic::error(span, "this quote is never closed"),
            Kind::Invalid if found.starts_with(['“', '”', '„']) => {
                Diagnostic::error(span, format!("`{found}` is a typographic quote")).with_help("write `\"`")
            }
            Kind::Invalid if found.starts_with(['−', '–', '—']) => {
                Diagnostic::error(span, format!("`{found}` is a typographic dash")).with_help("write `-`")
            }
            Kind::Invalid if self.module.source[span.start as usize..].starts_with("//") => {
                Diagnostic::error(span, "a comment in LLVM IR starts with `;`")
            }
            _ => Diagnostic::error(span, format!("expected {what}, found `{}`", shorten(found))),
        };
        Err(error.into())
    }
}

pub(super) fn too_deep<T>(span: Span) -> Result<T> {
    fail(span, format!("this is nested past the limit of {} levels", limits::NESTING))
}

pub(super) fn check_expansion(entries: usize, what: &str, span: Span) -> Result<()> {
    if entries <= limits::EXPANDED_ENTRIES {
        return Ok(());
    }
    fail(span, format!("the module's {what} are past the limit of {} entries", limits::EXPANDED_ENTRIES))
}

/// A token as it may stand in a message.
pub(super) fn shorten(text: &str) -> String {
    let shown: String = text.chars().take_while(|c| !matches!(c, '\n' | '\r')).take(60).collect();
    let rest = if shown.len() < text.len() { "…" } else { "" };
    shown.replace(char::is_control, "\u{fffd}") + rest
}
