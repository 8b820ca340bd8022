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
}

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

#[inline(always)]
fn name_end(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| NAME_BYTES[usize::from(byte)]) {
        at += 1;
    }
    at
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, part: Span) -> Lexer<'a> {
        Lexer { text: &source[..part.end as usize], at: part.start as usize }
    }

    #[inline(never)]
    pub fn next_token(&mut self) -> Token {
        self.next_token_inlined()
    }

    /// For the reader's own loop, where a token that came back through memory would stall it.
    #[inline(always)]
    pub fn next_token_inlined(&mut self) -> Token {
        // Most tokens follow one space or none, and are a name, a word or a comma.
        let bytes = self.text.as_bytes();
        let start = self.at + usize::from(bytes.get(self.at) == Some(&b' '));
        let (kind, end) = match bytes.get(start..) {
            Some(&[mark @ (b',' | b'=' | b'(' | b')'), ..]) => (Kind::Mark(mark), start + 1),
            Some(&[b'%', next, ..]) if NAME_BYTES[usize::from(next)] => {
                (Kind::Local, name_end(bytes, start + 2))
            }
            Some([b'a'..=b'z', ..]) => match name_end(bytes, start + 1) {
                end if bytes.get(end) == Some(&b':') => (Kind::Label, end + 1),
                end => (Kind::Word, end),
            },
            _ => {
                let first = self.next_byte();
                let start = self.at;
                let kind = first.map_or(Kind::End, |byte| self.rest_of_token(byte));
                return Token { kind, span: Span::new(start, self.at) };
            }
        };
        self.at = end;
        Token { kind, span: Span::new(start, end) }
    }

    /// Takes ` addrspace(1)`, with one digit, and adds it to the token before it.
    #[inline]
    pub fn plain_address_space(&mut self, before: &mut Token) -> Option<u32> {
        const START: &[u8] = b" addrspace(";
        let &[digit @ b'0'..=b'9', b')', ..] = self.text.as_bytes().get(self.at..)?.strip_prefix(START)?
        else {
            return None;
        };
        self.at += START.len() + 2;
        before.span.end = self.at as u32;
        Some((digit - b'0').into())
    }

    /// The tokens that remain.
    pub fn tokens(mut self) -> impl Iterator<Item = Token> + use<'a> {
        std::iter::from_fn(move || Some(self.next_token()).filter(|token| token.kind != Kind::End))
    }

    /// Passes blanks and comments, and gives the first byte of the next token.
    #[inline(always)]
    pub fn next_byte(&mut self) -> Option<u8> {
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
        self.at = name_end(self.text.as_bytes(), self.at);
    }

    /// From just after an opening quote.
    fn close_quote(&mut self, kind: Kind) -> Kind {
        let Some(length) = memchr::memchr(b'"', &self.text.as_bytes()[self.at..]) else {
            return Kind::Invalid;
        };
        self.at += length + 1;
        kind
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

    #[inline(never)]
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
                if self.byte() == b'+' && self.text[..self.at].ends_with(['e', 'E']) {
                    self.at += 1;
                    self.skip_name();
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
    #[inline]
    pub fn new(written: &'a str) -> Name<'a> {
        match written.as_bytes().first() {
            Some(b'"') => Name::Text(unescape(unquote(written))),
            Some(b'0'..=b'9') => decimal(written).map_or(Name::Text(written.into()), Name::Number),
            _ => Name::Text(written.into()),
        }
    }

    /// What is defined as `%""` has no name, and takes the next number.
    pub fn is_empty(&self) -> bool {
        matches!(self, Name::Text(text) if text.is_empty())
    }
}

/// Takes a text that starts with a digit.
#[inline]
fn decimal(text: &str) -> Option<u32> {
    if text.len() > 9 {
        return text.parse().ok();
    }
    let mut value = 0;
    for digit in text.bytes().map(|byte| byte.wrapping_sub(b'0')) {
        value = value * 10 + u32::from((digit < 10).then_some(digit)?);
    }
    Some(value)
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
