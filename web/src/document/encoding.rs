//! The encodings that a file is read in. The browser decodes, but it encodes only UTF-8.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    /// This and UTF-16 start with a byte order mark, which is no part of the text.
    MarkedUtf8,
    Utf16Le,
    Utf16Be,
    Windows1252,
}

/// As links and web/editor/files.ts spell them.
const NAMES: [(Encoding, &str); 4] = [
    (Encoding::MarkedUtf8, "utf-8-bom"),
    (Encoding::Utf16Le, "utf-16le"),
    (Encoding::Utf16Be, "utf-16be"),
    (Encoding::Windows1252, "windows-1252"),
];

/// The characters of the bytes 0x80 to 0x9f. Every other byte is its own code point.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

impl Encoding {
    /// UTF-8 for a name that is not known.
    pub fn named(name: &str) -> Encoding {
        NAMES.iter().find(|row| row.1 == name).map_or(Encoding::Utf8, |row| row.0)
    }

    /// Empty for UTF-8.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|row| row.0 == self).map_or("", |row| row.1)
    }

    /// The error is a character that this encoding lacks.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        const MARK: &str = "\u{feff}";
        let units = MARK.encode_utf16().chain(text.encode_utf16());
        Ok(match self {
            Encoding::Utf8 => text.into(),
            Encoding::MarkedUtf8 => [MARK, text].concat().into(),
            Encoding::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
            Encoding::Windows1252 => text.chars().map(windows_1252).collect::<Result<_, _>>()?,
        })
    }
}

fn windows_1252(c: char) -> Result<u8, char> {
    match u8::try_from(c) {
        Ok(byte @ (..0x80 | 0xa0..)) => Ok(byte),
        _ => (0x80..).zip(WINDOWS_1252.chars()).find(|row| row.1 == c).map(|row| row.0).ok_or(c),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_windows_1252_comes_back() {
        let bytes: Vec<u8> = (0..=255).collect();
        let text = encoding_rs::WINDOWS_1252.decode_without_bom_handling(&bytes).0;
        assert_eq!(Encoding::Windows1252.encode(&text), Ok(bytes.clone()));
        assert_eq!(Encoding::Windows1252.encode("a🌊"), Err('🌊'));
        assert_eq!(Encoding::Windows1252.encode("\u{80}"), Err('\u{80}'));
    }

    #[test]
    fn a_marked_file_is_read_back_by_its_mark() {
        for (encoding, name) in &NAMES[..3] {
            let bytes = encoding.encode("größe 🌊\r\n").unwrap();
            let (text, found, _) = encoding_rs::WINDOWS_1252.decode(&bytes);
            assert_eq!(text, "größe 🌊\r\n");
            assert!(name.starts_with(&found.name().to_lowercase()), "{name}");
        }
    }
}
