//! Tokens. A token is a kind and a span, and names are decoded only where they are needed.

use std::borrow::Cow;

use wavefence_text::{Span, is_blank, markdown_fence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a type such as `i32`.
    Word,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `name:`, with the colon.
    Label,
    /// Anything that starts as a number does. Its reader checks the rest.
    Number,
    /// With its quotes.
    String,
    /// `!name`
    MetadataName,
    /// `!12`
    MetadataNumber,
    /// `#12`
    Group,
    /// `#dbg_value`
    Record,
    Ellipsis,
    Mark(u8),
    /// A character that the language does not have, or a string or comment that never ends.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// The value of `12`, `%12` or `!12`, where that was quick to find.
    pub number: Option<u32>,
}

/// The text from the start of a short token on.
type Window = [u8; 25];

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    /// The source up to the end of the part that is read.
    text: &'a str,
    at: usize,
}

const NAME_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// The length of a name, unless it is a long one, a label's, or has an escape.
#[inline(always)] // Saves 52,000 calls on a kernel of 14,000 lines.
fn short_name(window: &Window) -> Option<usize> {
    let mut len = 1;
    while NAME_BYTES[usize::from(*window.get(len)?)] {
        len += 1;
    }
    (!matches!(window[len], b':' | b'\\')).then_some(len)
}

/// The end and the value of up to eight digits, unless they start a longer token.
#[inline(always)] // Saves 44,000 calls on a kernel of 14,000 lines.
fn short_number(window: &Window, start: usize) -> Option<(usize, u32)> {
    let mut value = 0;
    for (&byte, at) in window[start..start + 9].iter().zip(start..) {
        if !byte.is_ascii_digit() {
            return (!NAME_BYTES[usize::from(byte)] && byte != b':').then_some((at, value));
        }
        value = value * 10 + u32::from(byte - b'0');
    }
    None
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, part: Span) -> Lexer<'a> {
        Lexer { text: &source[..part.end as usize], at: part.start as usize }
    }

    /// Takes `,` or ` =`, which are a third of all tokens.
    #[inline(always)]
    pub fn separator(&mut self) -> Option<Token> {
        let (start, mark) = match *self.text.as_bytes().get(self.at..)? {
            [b',', ..] => (self.at, b','),
            [b' ', b'=', ..] => (self.at + 1, b'='),
            _ => return None,
        };
        self.at = start + 1;
        Some(Token { kind: Kind::Mark(mark), span: Span::new(start, self.at), number: None })
    }

    /// Takes the next token, with its text if it is a word, if it is like most: short, unquoted, and after one
    /// space, none, or an indented line's start. Within a window of a fixed size no bound need be checked.
    #[inline(always)] // On the hot path of the inlined functions that it calls.
    pub fn short_token(&mut self) -> Option<(Token, &'a str)> {
        let text: &[u8; size_of::<Window>() + 3] = self.text.as_bytes().get(self.at..)?.first_chunk()?;
        let blanks = match text {
            [b' ', ..] => 1,
            [b'\n', b' ', b' ', ..] => 3,
            _ => 0,
        };
        let (start, window): (_, &Window) = (self.at + blanks, text[blanks..].first_chunk()?);
        let token = |kind, len, number| Token { kind, span: Span::new(start, start + len), number };
        let numbered = |kind, (len, value)| token(kind, len, Some(value));
        let mut word = "";
        let token = match *window {
            [b'a'..=b'z', ..] => {
                word = self.text.get(start..start + short_name(window)?)?;
                token(Kind::Word, word.len(), None)
            }
            [mark @ (b',' | b'=' | b'(' | b')' | b'[' | b']'), ..] => token(Kind::Mark(mark), 1, None),
            [b'%', b'0'..=b'9', ..] => numbered(Kind::Local, short_number(window, 1)?),
            [b'!', b'0'..=b'9', ..] => numbered(Kind::MetadataNumber, short_number(window, 1)?),
            [b'0'..=b'9', ..] => numbered(Kind::Number, short_number(window, 0)?),
            [b'%', b'a'..=b'z' | b'.', ..] => token(Kind::Local, short_name(window)?, None),
            [b'!', b'a'..=b'z', ..] => token(Kind::MetadataName, short_name(window)?, None),
            _ => return None,
        };
        self.at = token.span.end as usize;
        Some((token, word))
    }

    #[inline(never)] // Keeps its hot callers small.
    pub fn next_token(&mut self) -> Token {
        let first = self.next_byte();
        let start = self.at;
        let kind = first.map_or(Kind::End, |byte| self.rest_of_token(byte));
        Token { kind, span: Span::new(start, self.at), number: None }
    }

    /// The first byte of the next token, which mostly follows one space.
    pub fn peek(&mut self) -> Option<u8> {
        match self.text.as_bytes().get(self.at..) {
            Some(&[b' ', byte @ (b'!' | b'a'..=b'z'), ..]) => Some(byte),
            _ => self.next_byte(),
        }
    }

    /// Takes ` addrspace(1)`, with one digit.
    pub fn plain_address_space(&mut self) -> Option<u32> {
        const START: &[u8] = b" addrspace(";
        let &[digit @ b'0'..=b'9', b')', ..] = self.text.as_bytes().get(self.at..)?.strip_prefix(START)?
        else {
            return None;
        };
        self.at += START.len() + 2;
        Some((digit - b'0').into())
    }

    /// The present place, if what follows is plainly no part of a type that ends here.
    pub fn end_of_type(&self) -> Option<u32> {
        let is_end = matches!(
            self.text.as_bytes().get(self.at..)?,
            [b',', ..] | [b' ', b'%' | b'@' | b'[' | b'-' | b'0'..=b'9' | b'b'..=b'z', ..] | [b'\n', b' ', b' ', b'%', ..]
        );
        is_end.then_some(self.at as u32)
    }

    /// The tokens that remain.
    pub fn tokens(mut self) -> impl Iterator<Item = Token> + use<'a> {
        std::iter::from_fn(move || Some(self.next_token()).filter(|token| token.kind != Kind::End))
    }

    /// Passes blanks and comments, and gives the first byte of the next token.
    fn next_byte(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            self.at += bytes.get(self.at..)?.iter().take_while(|&&byte| matches!(byte, b' ' | b'\n')).count();
            match *bytes.get(self.at)? {
                b'\t' | b'\r' | 0 | 0x0b | 0x0c => self.at += 1,
                b';' => self.skip_line(),
                b'/' | b'`' | b'~' | b'*' | 0x1a | 0x80.. if self.skip_rare_blank() => {}
                byte => return Some(byte),
            }
        }
    }

    fn skip_line(&mut self) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
    }

    #[cold]
    fn skip_rare_blank(&mut self) -> bool {
        let rest = &self.text[self.at..];
        if let Some(blank) = rest.chars().next().filter(|&c| is_blank(c)) {
            self.at += blank.len_utf8();
        } else if let Some(end) = rest.strip_prefix("/*").and_then(|comment| comment.find("*/")) {
            self.at += end + "/**/".len();
        } else if let Some(length) = markdown_fence(rest) {
            self.at += length;
        } else if rest.starts_with("*** IR Dump ") {
            self.skip_line();
        } else {
            return false;
        }
        true
    }

    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    fn skip_name(&mut self) {
        self.at +=
            self.text.as_bytes()[self.at..].iter().take_while(|&&byte| NAME_BYTES[usize::from(byte)]).count();
    }

    /// From just after an opening quote. A string may have several lines, but one that runs into the next function
    /// lacks its end.
    fn close_quote(&mut self, kind: Kind) -> Kind {
        let rest = &self.text.as_bytes()[self.at..];
        for at in memchr::memchr2_iter(b'"', b'\n', rest) {
            if rest[at] == b'"' {
                self.at += at + 1;
                return kind;
            } else if [&b"\ndefine "[..], b"\ndeclare "].iter().any(|start| rest[at..].starts_with(start)) {
                break;
            }
        }
        Kind::Invalid
    }

    fn label_or(&mut self, kind: Kind) -> Kind {
        if self.byte() != b':' {
            return kind;
        }
        self.at += 1;
        Kind::Label
    }

    fn name_after_sigil(&mut self, kind: Kind) -> Kind {
        if self.byte() == b'"' {
            self.at += 1;
            return self.close_quote(kind);
        }
        let start = self.at;
        self.skip_name();
        if self.at == start { Kind::Invalid } else { kind }
    }

    fn rest_of_token(&mut self, first: u8) -> Kind {
        let start = self.at;
        self.at += 1;
        match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                self.skip_name();
                self.label_or(Kind::Word)
            }
            b'%' => self.name_after_sigil(Kind::Local),
            b'@' => self.name_after_sigil(Kind::Global),
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' | b':'
            | b'^' => Kind::Mark(first),
            b'0'..=b'9' | b'-' | b'+' => {
                self.skip_name();
                if self.byte() == b'+' && self.text[..self.at].ends_with(['e', 'E', 'p', 'P']) {
                    self.at += 1;
                    self.skip_name();
                } else if self.byte() == b'(' && self.text[..self.at].ends_with("nan") {
                    self.at += 1;
                    self.skip_name();
                    self.at += usize::from(self.byte() == b')');
                }
                self.label_or(Kind::Number)
            }
            b'"' => {
                let kind = self.close_quote(Kind::String);
                if kind == Kind::Invalid { kind } else { self.label_or(kind) }
            }
            b'!' if self.byte().is_ascii_digit() => {
                self.skip_name();
                Kind::MetadataNumber
            }
            b'!' => {
                while NAME_BYTES[self.byte() as usize] || self.byte() == b'\\' {
                    self.at += 1;
                }
                if self.at == start + 1 { Kind::Mark(b'!') } else { Kind::MetadataName }
            }
            b'#' => {
                let kind = if self.byte().is_ascii_digit() { Kind::Group } else { Kind::Record };
                self.name_after_sigil(kind)
            }
            b'$' => {
                let kind = self.name_after_sigil(Kind::Comdat);
                self.label_or(kind)
            }
            b'.' => {
                self.skip_name();
                self.label_or(if &self.text[start..self.at] == "..." {
                    Kind::Ellipsis
                } else {
                    Kind::Invalid
                })
            }
            b'/' if self.byte() == b'*' => {
                self.at = self.text.len();
                Kind::Invalid
            }
            _ => {
                self.at = self.text.ceil_char_boundary(self.at);
                Kind::Invalid
            }
        }
    }
}

/// What a value, block, type or global is called. `%5` and `%"5"` differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

impl<'a> Name<'a> {
    /// From the text after a sigil, or before a label's colon.
    pub fn new(written: &'a str) -> Name<'a> {
        match written.as_bytes().first() {
            Some(b'"') => Name::Text(unescape(unquote(written))),
            Some(b'0'..=b'9') => written.parse().map_or(Name::Text(written.into()), Name::Number),
            _ => Name::Text(written.into()),
        }
    }

    /// What is defined as `%""` has no name, and takes the next number.
    pub fn is_empty(&self) -> bool {
        matches!(self, Name::Text(text) if text.is_empty())
    }
}

pub fn unquote(written: &str) -> &str {
    written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written)
}

pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    String::from_utf8_lossy(&unescaped_bytes(text).collect::<Vec<_>>()).into_owned().into()
}

/// Decodes `\\` and `\0A`. Any other backslash stands for itself.
pub fn unescaped_bytes(text: &str) -> impl Iterator<Item = u8> {
    let mut rest = text.as_bytes();
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|value| value as u8);
    std::iter::from_fn(move || {
        let (byte, length) = match *rest {
            [] => return None,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(h, l)| (h << 4 | l, 3))
            }
            [byte, ..] => (byte, 1),
        };
        rest = &rest[length..];
        Some(byte)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_token_is_what_the_general_rule_finds() {
        let parts = [
            " ",
            " ",
            "\n  ",
            "\n",
            "%",
            "!",
            ",",
            "[",
            ":",
            "\\",
            "\"",
            "0",
            "7",
            "1234",
            "e",
            "+",
            "-",
            ".",
            "a",
            "getelementptr",
            "X",
            ";",
            "é",
        ];
        let (mut random, mut short) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let text: String = (0..30).map(|_| parts[random.usize(..parts.len())]).collect();
            let (mut quick, mut general) = [Lexer::new(&text, Span::new(0, text.len())); 2].into();
            let Some((token, word)) = quick.short_token() else { continue };
            assert_eq!(word, if token.kind == Kind::Word { &text[token.span.range()] } else { "" });
            let wanted = general.next_token();
            assert_eq!(
                (token.kind, token.span, quick.at),
                (wanted.kind, wanted.span, general.at),
                "{text:?}"
            );
            let digits = text[token.span.range()].trim_start_matches(['%', '!']);
            assert_eq!(token.number, digits.parse().ok(), "{text:?}");
            short += 1;
        }
        assert!(short > 2000, "{short}");
    }
}
