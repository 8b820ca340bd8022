//! Numbers, as the GNU assembler writes them.

use super::cursor::{Cursor, is_word_byte, quoted};
use super::problem::Parse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Integer(i64),
    Float(f64),
    /// `1b` or `1f`: the nearest label `1:` backward or forward.
    LocalLabel {
        number: u32,
        forward: bool,
    },
}

impl Cursor<'_> {
    pub fn at_number(&self) -> bool {
        self.peek().is_ascii_digit() || (self.peek() == b'.' && self.at_bare_fraction())
    }

    /// `.5` is a number, and `.5x` a name.
    fn at_bare_fraction(&self) -> bool {
        let digits = (1..).take_while(|&ahead| self.peek_at(ahead).is_ascii_digit()).count();
        let next = self.peek_at(digits + 1);
        digits > 0 && (!is_word_byte(next) || next | 0x20 == b'e')
    }

    /// Takes up to nine decimal digits with no leading zero, which is how most numbers are written.
    pub fn small_decimal(&mut self) -> Option<u32> {
        let (mut value, mut length) = (0, 0);
        while length < 9 && self.peek_at(length).is_ascii_digit() {
            value = value * 10 + u32::from(self.peek_at(length) - b'0');
            length += 1;
        }
        if length == 0 || is_word_byte(self.peek_at(length)) || (length > 1 && self.peek() == b'0') {
            return None;
        }
        self.at += length;
        Some(value)
    }

    pub fn number(&mut self) -> Parse<Number> {
        match self.small_decimal() {
            Some(value) => Ok(Number::Integer(value.into())),
            None => self.other_number(),
        }
    }

    fn other_number(&mut self) -> Parse<Number> {
        let start = self.at;
        let word = self.word();
        let exponent = if strip_radix(word, b'x').is_some() { ['p', 'P'] } else { ['e', 'E'] };
        if word.ends_with(exponent) && (self.take(b'-') || self.take(b'+')) {
            self.word();
        }
        let text = self.since(start);
        parse(text).ok_or_else(|| self.problem(start, format!("{} is not a 64-bit number", quoted(text))))
    }
}

fn parse(text: &str) -> Option<Number> {
    let integer = |digits: &str, radix| {
        let value = u64::from_str_radix(digits.trim_end_matches(['u', 'U', 'l', 'L']), radix);
        value.ok().map(|value| Number::Integer(value as i64))
    };
    if let Some(digits) = strip_radix(text, b'x') {
        return integer(digits, 16).or_else(|| hex_float(digits).map(Number::Float));
    }
    if let Some(Ok(number)) = text.strip_suffix(['b', 'f']).map(str::parse) {
        return Some(Number::LocalLabel { number, forward: text.ends_with('f') });
    }
    if let Some(digits) = strip_radix(text, b'b') {
        integer(digits, 2)
    } else if let Some(digits) = text.strip_suffix(['h', 'H']) {
        integer(digits, 16)
    } else if text.contains(['.', 'e', 'E']) {
        text.parse().ok().map(Number::Float)
    } else {
        integer(text, if text.starts_with('0') { 8 } else { 10 })
    }
}

fn strip_radix(text: &str, letter: u8) -> Option<&str> {
    matches!(text.as_bytes(), [b'0', second, ..] if second | 0x20 == letter).then(|| &text[2..])
}

/// What follows the `0x` of `0x1.8p-3`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    // In two steps, since the power alone may be out of range where the product is not.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
