//! Where the parts of an instruction lie in its bits, and what some bytes are. Both need the decoder's table.

use serde::{Deserialize, Serialize};
use wavefence_isa::decode::{Code, Decoded, Decoder, Layout, Part, Row, Statement, Undecoded};
use wavefence_isa::{Class, Form, Target};

use crate::operand::operands;

/// One 32-bit word of an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Word {
    /// From the highest bit down.
    pub fields: Vec<BitField>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BitField {
    /// Both are counted through the whole instruction.
    pub high: u32,
    pub low: u32,
    pub kind: FieldKind,
    /// An operand's role, or a modifier. Empty for fixed bits.
    pub name: String,
    /// In binary, where they are known.
    pub digits: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FieldKind {
    /// The encoding, the opcode, and the fields that this form does not use.
    Fixed,
    Operand,
    Modifier,
    /// A literal, or the other half of a dual instruction.
    Other,
}

/// One instruction among some bytes, or a word that starts none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decoding {
    /// Of its first byte.
    pub offset: u32,
    /// Its words, as `llvm-objdump` prints them.
    pub hex: String,
    /// As assembly, or else why it is none.
    pub text: String,
    /// Absent where it is no instruction.
    pub mnemonic: Option<String>,
    pub encoding: String,
    pub words: Vec<Word>,
}

/// What one bit belongs to.
#[derive(Clone, PartialEq)]
struct Bit {
    kind: FieldKind,
    name: String,
    value: Option<bool>,
}

/// The bits of an operand's code that are no part of its number.
const FLAGS: [(Code, &str); 7] = [
    (Part::AGPR, "acc"),
    (Part::HIGH_HALF, "hi"),
    (Part::NEG, "neg"),
    (Part::ABS, "abs"),
    (Part::SEXT, "sext"),
    (Part::OFF, "off"),
    (Part::VCC, "vcc"),
];

/// The layouts of a form. It has none if it is only another spelling of another.
pub(crate) fn layouts(form: Form, target: &Target) -> Vec<Vec<Word>> {
    let of_row = |(row, layout): (Row, &Layout)| {
        let rest = if form.is(Class::Dual) { "other half" } else { "ignored" };
        let mut bits = vec![Bit::other(rest); 8 * usize::from(row.size)];
        label(&mut bits, &row, layout, "", target);
        words(&bits)
    };
    Decoder::of(target).encodings(form).into_iter().map(of_row).collect()
}

/// The bytes that a text gives in hexadecimal: words of eight digits as in a listing, numbers with `0x` as after
/// `.long`, or bytes as `llvm-mc` prints them. `None` for any other text.
pub fn hex_bytes(text: &str) -> Option<Vec<u8>> {
    // What stands before the encoding in a line of a listing is its assembly and its address.
    let encodings = text.lines().map(|line| line.rsplit("encoding:").next().unwrap_or(line));
    let pieces = encodings.flat_map(|line| {
        let mut comments = line.split("//");
        let first = comments.next().filter(|_| !line.contains("//"));
        let digits =
            comments.flat_map(|comment| tokens(comment).take_while(|it| is_hex(it.trim_end_matches(':'))));
        first.into_iter().flat_map(tokens).chain(digits)
    });
    let is_data = |token: &&str| !token.ends_with(':') && !matches!(*token, ".long" | ".byte" | ".quad");
    let numbers: Vec<_> = pieces.filter(is_data).map(|it| (it.strip_prefix("0x"), it)).collect();
    let digits = |&(bare, whole): &(Option<&str>, &str)| bare.unwrap_or(whole).len();
    let are_bytes = !text.contains(".long") && numbers.iter().all(|number| digits(number) <= 2);
    let mut bytes = Vec::new();
    for number @ (bare, whole) in &numbers {
        let size = match digits(number) {
            _ if are_bytes => 1,
            ..=8 => 4,
            _ => 8,
        };
        let is_whole = is_hex(bare.unwrap_or(whole)) && (bare.is_some() || whole.len() == 2 * size);
        let value = u64::from_str_radix(bare.unwrap_or(whole), 16).ok().filter(|_| is_whole)?;
        bytes.extend(&value.to_le_bytes()[..size]);
    }
    (bytes.len() >= 4).then_some(bytes)
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', ',', '[', ']']).filter(|token| !token.is_empty())
}

fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// As [`hex_bytes`] reads them: words where the bytes are whole words, and else bytes.
pub fn hex_text(bytes: &[u8], separator: &str) -> String {
    let size = if bytes.len().is_multiple_of(4) { 4 } else { 1 };
    let number = |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02X}")).collect::<String>();
    bytes.chunks(size).map(number).collect::<Vec<_>>().join(separator)
}

/// The instructions in a row. After a word that starts none, it goes on at the next.
pub fn decode(bytes: &[u8], target: &Target) -> Vec<Decoding> {
    let (mut decodings, mut offset) = (Vec::new(), 0);
    while let rest @ [_, ..] = &bytes[offset..] {
        let decoded = Decoder::of(target).decode(rest, true);
        let (size, text) = match &decoded {
            Ok(decoded) => (decoded.size, decoded.text(target)),
            Err(Undecoded::Truncated) => (rest.len(), "the bytes end within an instruction".into()),
            Err(Undecoded::Unknown) => (4, format!("no instruction of {}", target.processor)),
        };
        let (own, decoded) = (&rest[..size], decoded.ok());
        decodings.push(Decoding {
            offset: offset as u32,
            hex: hex_text(own, " "),
            text,
            mnemonic: decoded.map(|it| it.first.form.opcode().to_string()),
            encoding: decoded.map(|it| crate::instruction::encoding(it.first.form)).unwrap_or_default(),
            words: decoded.map(|it| decoded_words(&it, own, target)).unwrap_or_default(),
        });
        offset += size;
    }
    decodings
}

fn decoded_words(decoded: &Decoded, bytes: &[u8], target: &Target) -> Vec<Word> {
    let word = bytes.iter().take(16).rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
    let row_of = |statement: &Statement, is_second_half| {
        let rows = Decoder::of(target).encodings(statement.form).into_iter();
        let rows = rows.filter(|(row, _)| row.is_second_half == is_second_half);
        let rows = rows.filter(|(row, _)| usize::from(row.size) <= bytes.len());
        rows.min_by_key(|(row, _)| ((word ^ row.bits) & row.mask).count_ones())
    };
    let rest = if decoded.first.form.is(Class::Image) { "addresses" } else { "literal" };
    let mut bits = vec![Bit::other(rest); 8 * bytes.len()];
    let prefixes = if decoded.second.is_some() { ["X ", "Y "] } else { ["", ""] };
    for (index, (statement, prefix)) in decoded.halves().zip(prefixes).enumerate() {
        let Some((row, layout)) = row_of(statement, index == 1) else { continue };
        if index == 0 {
            bits[..8 * usize::from(row.size)].fill(Bit::other("ignored"));
        }
        label(&mut bits, &row, layout, prefix, target);
    }
    for (index, bit) in bits.iter_mut().enumerate() {
        bit.value = Some(bytes[index / 8] >> (index % 8) & 1 == 1);
    }
    words(&bits)
}

fn label(bits: &mut [Bit], row: &Row, layout: &Layout, prefix: &str, target: &Target) {
    for (index, bit) in bits.iter_mut().enumerate().take(8 * usize::from(row.size)) {
        if row.mask >> index & 1 == 1 && bit.kind == FieldKind::Other {
            *bit =
                Bit { kind: FieldKind::Fixed, name: String::new(), value: Some(row.bits >> index & 1 == 1) };
        }
    }
    let roles: Vec<_> =
        operands(row.form, &row.form.example(target).0).into_iter().map(|it| it.role).collect();
    for field in &layout.fields {
        for code in (0..Code::BITS).map(|bit| 1 << bit) {
            let Some(bit) = bits
                .get_mut(field.bits.spread(code).trailing_zeros() as usize)
                .filter(|_| field.bits.spread(code) != 0)
            else {
                continue;
            };
            let (kind, name) = match field.part {
                Part::Operand(index) => {
                    let (index, place) = (usize::from(index), field.bits.spread(code));
                    let same = |range: &[String]| range.iter().filter(|role| **role == roles[index]).count();
                    let role = match same(&roles) {
                        1 => format!("{prefix}{}", roles[index]),
                        _ => format!("{prefix}{}{}", roles[index], same(&roles[..index])),
                    };
                    // In a source of nine bits, the highest says that it is a VGPR.
                    let is_apart = code == Part::VECTOR && field.bits.spread(code >> 1) != place >> 1;
                    let flag = FLAGS.iter().find(|flag| flag.0 == code).map(|flag| flag.1);
                    match flag.or(is_apart.then_some("file")) {
                        Some(flag) if !row.form.slots()[index].takes_immediate() => {
                            (FieldKind::Modifier, format!("{role} {flag}"))
                        }
                        _ => (FieldKind::Operand, role),
                    }
                }
                part => (FieldKind::Modifier, format!("{prefix}{part}")),
            };
            match bit.kind {
                FieldKind::Fixed | FieldKind::Other => *bit = Bit { kind, name, value: None },
                _ if bit.name.split(", ").any(|known| known == name) => {}
                _ => bit.name = format!("{}, {name}", bit.name),
            }
        }
    }
}

fn words(bits: &[Bit]) -> Vec<Word> {
    let word = |(index, bits): (usize, &[Bit])| {
        let mut end = 32 * index as u32 + bits.len() as u32;
        let field = |run: &[Bit]| {
            let (high, low) = (end - 1, end - run.len() as u32);
            end = low;
            let digits = run.iter().rev().map(|bit| Some(if bit.value? { '1' } else { '0' })).collect();
            BitField { high, low, kind: run[0].kind, name: run[0].name.clone(), digits }
        };
        Word {
            fields: bits.chunk_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name)).rev().map(field).collect(),
        }
    };
    bits.chunks(32).enumerate().map(word).collect()
}

impl Bit {
    fn other(name: &str) -> Bit {
        Bit { kind: FieldKind::Other, name: name.into(), value: None }
    }
}

impl BitField {
    /// "15:8", or "16".
    pub fn range(&self) -> String {
        if self.high == self.low { self.low.to_string() } else { format!("{}:{}", self.high, self.low) }
    }
}
