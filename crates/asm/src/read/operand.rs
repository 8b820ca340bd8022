//! Registers, constants and the signs around them.

use smallvec::SmallVec;
use wavefence_isa::{
    Class, Encoding, Half, Opcode, Operand, Packer, RegFile, RegList, RegRange, SourceModifier,
};

use super::Reader;
use super::cursor::{Cursor, is_word_byte, quoted, starts_word};
use super::directives::lower_case;
use super::instruction::Line;
use super::number::Number;
use super::problem::Parse;
use super::symbols::Value;

/// More signs than `-|lit(1.0)|` has are a mistake.
const MOST_SIGNS: usize = 4;

/// Enough for `v[100:103], ` and for `0x12345678, `.
pub(super) const WINDOW: usize = 16;

/// Puts `v7`, `s[4:5]`, `12` or `0x30` in `operand`, and gives its length. Most operands are one of
/// these, and all others are left to the general path.
pub(super) fn plain_operand(text: &[u8; WINDOW], operand: &mut Operand) -> Option<usize> {
    let file = match text[0] {
        b'v' => RegFile::Vgpr,
        b's' => RegFile::Sgpr,
        b'a' => RegFile::Agpr,
        _ => {
            let (value, end) = if text.starts_with(b"0x") { hexadecimal(text)? } else { decimal(text, 0)? };
            // After a blank an operator may follow.
            matches!(text[end], b',' | b'\n').then_some(())?;
            *operand = Operand::integer(value.into());
            return Some(end);
        }
    };
    let (first, len, end) = if text[1] == b'[' {
        let (low, colon) = decimal(text, 2)?;
        let (high, bracket) = decimal(text, colon + 1)?;
        (text[colon] == b':' && text[bracket] == b']' && high.wrapping_sub(low) < 32).then_some(())?;
        (low, high - low + 1, bracket + 1)
    } else {
        let (number, end) = decimal(text, 1)?;
        (number, 1, end)
    };
    (!is_word_byte(text[end]) && text[end] != b'@').then_some(())?;
    *operand = Operand::register(RegRange::new(file, first as u16, len as u8));
    Some(end)
}

/// Up to three digits with no leading zero, and where they end.
fn decimal(text: &[u8; WINDOW], at: usize) -> Option<(u32, usize)> {
    let digit = |index: usize| u32::from(text[at + index].wrapping_sub(b'0'));
    match (digit(0), digit(1)) {
        (10.., _) | (0, 0..10) => None,
        (only, 10..) => Some((only, at + 1)),
        (first, second) => match digit(2) {
            10.. => Some((first * 10 + second, at + 2)),
            third => Some((first * 100 + second * 10 + third, at + 3)),
        },
    }
}

/// Up to eight digits after `0x`, and where they end.
fn hexadecimal(text: &[u8; WINDOW]) -> Option<(u32, usize)> {
    let digits = text[2..10].iter().map_while(|&byte| char::from(byte).to_digit(16));
    Some(digits.fold((0, 2), |(value, end), digit| (value << 4 | digit, end + 1))).filter(|&(_, end)| end > 2)
}

/// No register or modifier starts with a dot, as most labels do.
fn starts_keyword(byte: u8) -> bool {
    byte != b'.' && starts_word(byte)
}

fn file_named(prefix: &str) -> Option<RegFile> {
    match prefix {
        "v" => Some(RegFile::Vgpr),
        "s" => Some(RegFile::Sgpr),
        "a" | "acc" => Some(RegFile::Agpr),
        "ttmp" => Some(RegFile::Ttmp),
        _ => None,
    }
}

/// `v7`, `acc3`, `v1.h` or `vcc_lo`, in lower case.
pub(super) fn register_named(word: &str) -> Option<Operand> {
    let numbered = || {
        let (prefix, rest) = word.split_at(word.bytes().position(|byte| byte.is_ascii_digit())?);
        let (digits, half) = match rest.split_once('.') {
            None => (rest, None),
            Some((digits, "l")) => (digits, Some(Half::Low)),
            Some((digits, "h")) => (digits, Some(Half::High)),
            Some(_) => return None,
        };
        let (file, number) = (file_named(prefix)?, digits.parse::<u64>().ok()?);
        let range = RegRange::new(file, number.min(9999) as u16, 1);
        Some(Operand::Register { range, half, modifiers: Default::default() })
    };
    Operand::named(word).or_else(numbered)
}

impl Reader<'_> {
    /// Gives an operand, or sets a modifier in `line`.
    pub(super) fn operand_or_modifier(
        &mut self,
        cursor: &mut Cursor,
        opcode: Opcode,
        after_comma: bool,
        line: &mut Line,
    ) -> Parse<Option<Operand>> {
        let start = cursor.at;
        // Listings align their operands, so the first one comes this way.
        let mut operand = Operand::Off;
        if let Some(window) = cursor.rest().as_bytes().first_chunk().filter(|window| window[0] != b'a')
            && let Some(length) = plain_operand(window, &mut operand)
        {
            cursor.at += length;
            return Ok(Some(operand));
        }
        if starts_keyword(cursor.peek()) {
            let word = cursor.word();
            match (word, cursor.peek()) {
                ("vcc" | "exec" | "off" | "vcc_lo" | "exec_lo", _) => return Ok(Operand::named(word)),
                (_, b'(' | b' ')
                    if let Some(packer) = Packer::named(&lower_case(word))
                        && cursor.eat(b'(') =>
                {
                    line.call = Some((line.operands().len(), packer.syntax()));
                    return Ok(Some(Operand::integer(self.packed(cursor, start, packer)?.into())));
                }
                _ if self.modifier(cursor, start, word, opcode, after_comma, line)? => return Ok(None),
                _ if let Some(operand) = self.graphics_operand(opcode, word) => return Ok(Some(operand)),
                _ => cursor.at = start,
            }
        }
        if cursor.peek() == b'{' {
            let (bits, syntax) = self.structured_immediate(cursor)?;
            line.call = Some((line.operands().len(), Some(syntax)));
            return Ok(Some(Operand::integer(bits.into())));
        }
        self.operand(cursor, line, 0, false).map(Some)
    }

    fn graphics_operand(&self, opcode: Opcode, word: &str) -> Option<Operand> {
        let operand = Operand::named_in_graphics(&lower_case(word))?;
        let is_graphics = opcode.name().starts_with("v_interp")
            || opcode
                .on(&self.target)?
                .forms(&self.target)
                .next()
                .is_some_and(|form| form.is(Class::Export) || form.encoding() == Encoding::LdsDirect);
        is_graphics.then_some(operand)
    }

    /// `in_bars` holds between `|` and `|`, where that sign is no operator.
    fn operand(
        &mut self,
        cursor: &mut Cursor,
        line: &mut Line,
        signs: usize,
        in_bars: bool,
    ) -> Parse<Operand> {
        let first = cursor.skip_blanks();
        let start = cursor.at;
        let Some((sign, closer)) = self.sign(cursor, first) else {
            return self.bare_operand(cursor, line, in_bars);
        };
        if signs == MOST_SIGNS {
            return Err(cursor.problem(start, "this operand has too many signs"));
        }
        let inner = self.operand(cursor, line, signs + 1, first == b'|')?;
        closer.map(|closer| cursor.expect(closer)).transpose()?;
        // The hardware takes the absolute value first and negates it afterwards.
        if inner.modifiers().contains(sign) || inner.modifiers().contains(SourceModifier::Neg) {
            return Err(
                cursor.problem(start, "write the signs of an operand once each, in the order of `-|v0|`")
            );
        }
        match inner.with(sign) {
            Some(operand) => Ok(operand),
            None if matches!(sign, SourceModifier::Lit | SourceModifier::Lit64) => Ok(inner),
            None => Err(cursor.problem(start, "only a register or a constant can have a sign")),
        }
    }

    /// Takes what opens a source modifier, and gives the byte that closes it.
    fn sign(&self, cursor: &mut Cursor, first: u8) -> Option<(SourceModifier, Option<u8>)> {
        let mut ahead = *cursor;
        let found = match first {
            b'|' if ahead.take(b'|') => (SourceModifier::Abs, Some(b'|')),
            b'-' if ahead.take(b'-') && self.starts_register_or_abs(ahead) => (SourceModifier::Neg, None),
            _ if !starts_keyword(first) => return None,
            _ => {
                let sign = match &*lower_case(ahead.word()) {
                    "neg" => SourceModifier::Neg,
                    "abs" => SourceModifier::Abs,
                    "sext" => SourceModifier::Sext,
                    "rsrcidx" => SourceModifier::ResourceIndex,
                    "lit" => SourceModifier::Lit,
                    "lit64" => SourceModifier::Lit64,
                    _ => return None,
                };
                ahead.eat(b'(').then_some((sign, Some(b')')))?
            }
        };
        *cursor = ahead;
        Some(found)
    }

    fn starts_register_or_abs(&self, mut cursor: Cursor) -> bool {
        let first = cursor.skip_blanks();
        let word = self.keyword(cursor.word());
        first == b'|'
            || register_named(&word).is_some()
            || (file_named(&word).is_some() && cursor.eat(b'['))
            || (word == "abs" && cursor.eat(b'('))
    }

    /// A name in capitals is a register's only where the text has no such symbol.
    fn keyword<'w>(&self, word: &'w str) -> std::borrow::Cow<'w, str> {
        let lower = lower_case(word);
        if *lower != *word && self.symbols.is_defined(word) { word.into() } else { lower }
    }

    fn bare_operand(&mut self, cursor: &mut Cursor, line: &mut Line, in_bars: bool) -> Parse<Operand> {
        let start = cursor.at;
        // `A1` may be a label further down.
        let may_be_label = cursor.peek().is_ascii_uppercase() && line.is_at_branch_target(&self.target);
        if !may_be_label && let Some(register) = self.register(cursor)? {
            return Ok(register);
        }
        if cursor.take(b'[') {
            cursor.skip_blanks();
            if let Some(first) = self.register(cursor)? {
                return self.register_list(cursor, start, first, line.is_at_image_address());
            }
        }
        cursor.at = start;
        let is_negative = cursor.take(b'-');
        cursor.skip_blanks();
        if cursor.at_number() {
            match cursor.number()? {
                Number::Float(value) => return Ok(Operand::float(if is_negative { -value } else { value })),
                Number::Integer(value) if matches!(cursor.peek(), b',' | b'\n') => {
                    return Ok(Operand::integer(if is_negative { value.wrapping_neg() } else { value }));
                }
                _ => {}
            }
        }
        cursor.at = start;
        match if in_bars { self.primary_expression(cursor)? } else { self.expression(cursor)? } {
            Value::Known(value) => Ok(Operand::integer(value)),
            deferred => {
                line.deferred.push((line.operands().len(), deferred));
                Ok(Operand::Text(0))
            }
        }
    }

    /// Stays in place where no register follows.
    fn register(&mut self, cursor: &mut Cursor) -> Parse<Option<Operand>> {
        let start = cursor.at;
        if !starts_keyword(cursor.peek()) {
            return Ok(None);
        }
        let word = cursor.word();
        let Some(file) = file_named(&lower_case(word)).filter(|_| cursor.eat(b'[')) else {
            // A function may be called `v0`, and its relocation says so.
            let register = register_named(&self.keyword(word)).filter(|_| cursor.peek() != b'@');
            cursor.at = if register.is_some() { cursor.at } else { start };
            return Ok(register);
        };
        let first = self.constant(cursor)?;
        let last = if cursor.eat(b':') { self.constant(cursor)? } else { first };
        cursor.expect(b']')?;
        let half = match cursor.word() {
            "" => None,
            ".l" | ".L" => Some(Half::Low),
            ".h" | ".H" => Some(Half::High),
            other => return Err(cursor.problem(start, format!("{} cannot follow a register", quoted(other)))),
        };
        if !(0..10_000).contains(&first) || !(first..first + 32).contains(&last) {
            let name = file.name();
            return Err(cursor
                .problem(start, format!("`{name}[{first}:{last}]` is not a range of 1 to 32 registers")));
        }
        let range = RegRange::new(file, first as u16, (last - first + 1) as u8);
        Ok(Some(Operand::Register { range, half, modifiers: Default::default() }))
    }

    /// What follows the first register of `[v4, v9]`.
    fn register_list(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        first: Operand,
        may_scatter: bool,
    ) -> Parse<Operand> {
        let mut items: SmallVec<[Operand; 16]> = SmallVec::from_slice(&[first]);
        while items.len() < 32 && cursor.eat(b',') {
            cursor.skip_blanks();
            items.push(self.register(cursor)?.ok_or_else(|| cursor.expected("a register"))?);
        }
        cursor.expect(b']')?;
        if items.len() == 1 {
            return Ok(first);
        }
        let ranges: SmallVec<[RegRange; 16]> = items.iter().filter_map(Operand::as_register).collect();
        let follows =
            |pair: &[RegRange]| pair[0].len == 1 && pair[1] == RegRange::new(pair[0].file, pair[0].end(), 1);
        let list = if ranges.len() < items.len() {
            None
        } else if may_scatter && let Some(list) = RegList::new(&ranges) {
            Some(Operand::List(list))
        } else {
            let joined = RegRange::new(ranges[0].file, ranges[0].first, ranges.len() as u8);
            ranges.windows(2).all(follows).then_some(joined.into())
        };
        list.ok_or_else(|| cursor.problem(start, "the registers of this list must follow each other"))
    }
}
