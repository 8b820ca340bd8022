//! A file's bytes, its text, and the way back from edits of the text to the bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use wavefence_core::{Edit, MAX_SOURCE_BYTES, not_text, too_long};
use wavefence_trace as trace;

use crate::binary::BinaryFile;

pub struct Input {
    /// As messages call it.
    pub name: String,
    /// Absent where the text is these very bytes.
    bytes: Option<Vec<u8>>,
    encoding: &'static Encoding,
    /// The file is a thread trace, and the text is its listing.
    pub is_trace: bool,
}

/// What a file holds.
pub enum Contents {
    Text(Input, String),
    Binary(BinaryFile),
}

/// The most machine code that is taken from a pipe, which cannot be mapped.
const MOST_PIPED_BYTES: usize = 2 << 30;

impl Contents {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Contents> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let cannot_read = || format!("cannot read {name}");
        let file = (!is_stdin).then(|| File::open(path)).transpose().with_context(cannot_read)?;
        let size =
            file.as_ref().and_then(|file| file.metadata().ok()).filter(|it| it.is_file()).map(|it| it.len());
        crate::heap::expect_input(size.unwrap_or(0));
        let mut reader: Box<dyn Read> =
            file.as_ref().map_or_else(|| Box::new(io::stdin()) as _, |file| Box::new(file) as _);
        let mut bytes = Vec::new();
        reader.by_ref().take(32).read_to_end(&mut bytes).with_context(cannot_read)?;
        let is_binary = wavefence_object::is_binary(&bytes);
        if let (true, Some(file), Some(_)) = (is_binary, &file, size) {
            return Ok(Contents::Binary(BinaryFile::map(name.clone(), file).with_context(cannot_read)?));
        }
        let limit = if is_binary { MOST_PIPED_BYTES } else { MAX_SOURCE_BYTES };
        bytes.reserve(size.unwrap_or(0).min(limit as u64) as usize + 1);
        reader.take(limit as u64).read_to_end(&mut bytes).with_context(cannot_read)?;
        if is_binary {
            ensure!(
                bytes.len() <= limit,
                "{name}: machine code in a pipe has a limit of 2 GiB; give the file's name"
            );
            return Ok(Contents::Binary(BinaryFile::new(name, bytes)));
        }
        ensure!(bytes.len() <= limit, "{name}: {}", too_long());
        let (input, text) = Input::decode(name, bytes);
        if !trace::is_trace(&text) {
            return Ok(Contents::Text(input, text));
        }
        let listing = trace::listing_of(&text).map_err(|cause| anyhow!("{}: {cause}", input.name))?;
        Ok(Contents::Text(Input { is_trace: true, ..Input::named(input.name) }, listing))
    }
}

impl Input {
    /// A text that no file holds.
    pub fn named(name: String) -> Input {
        Input { name, bytes: None, encoding: UTF_8, is_trace: false }
    }

    /// Reads a file, or standard input for `-`, and returns it with its text.
    pub fn read(path: &Path) -> Result<(Input, String)> {
        match Contents::read(path)? {
            Contents::Text(input, text) => Ok((input, text)),
            Contents::Binary(file) => {
                bail!(
                    "{}: this is machine code (a code object or an offload bundle), and not text; `wavefence disasm` prints it as assembly",
                    file.name
                )
            }
        }
    }

    /// For a file that the engine does not get as its source, and so does not refuse if it is no text.
    pub fn read_text(path: &Path) -> Result<String> {
        let (input, text) = Input::read(path)?;
        input.ensure_text(&text).map(|()| text)
    }

    pub fn ensure_text(&self, text: &str) -> Result<()> {
        not_text(text).map_or(Ok(()), |cause| bail!("{}: {cause}", self.name))
    }

    fn decode(name: String, bytes: Vec<u8>) -> (Input, String) {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) if !text.starts_with('\u{feff}') => {
                return (Input::named(name), text);
            }
            Ok(text) => text.into_bytes(),
            Err(error) => error.into_bytes(),
        };
        // As in the page: what is neither UTF-16 nor UTF-8 is taken to be from a Western code page.
        let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let is_other = encoding == UTF_8 && str::from_utf8(&bytes).is_err();
        let encoding = if is_other { WINDOWS_1252 } else { encoding };
        let text = encoding.decode_without_bom_handling(&bytes[mark..]).0.into_owned();
        (Input { name, bytes: Some(bytes), encoding, is_trace: false }, text)
    }

    /// The file with edits of its `text` applied, and every other byte as it was. The edits are in
    /// order and do not overlap.
    pub fn edited(&self, text: &str, edits: &[Edit]) -> Vec<u8> {
        let bytes = self.bytes.as_deref().unwrap_or(text.as_bytes());
        let mark = Encoding::for_bom(bytes).map_or(0, |(_, len)| len);
        let (mut out, mut rest) = (bytes[..mark].to_vec(), &bytes[mark..]);
        let mut done = 0;
        for edit in edits {
            let (start, end) = (edit.start as usize, edit.end as usize);
            // Damaged UTF-16 does not encode to the same bytes again, but to as many.
            let [kept, replaced] = [done..start, start..end].map(|part| self.encode(&text[part]).len());
            out.extend(&rest[..kept.min(rest.len())]);
            out.extend(self.encode(&edit.text));
            (rest, done) = (rest.get(kept + replaced..).unwrap_or_default(), end);
        }
        out.extend(rest);
        out
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding {
            it if it == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            it if it == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            it => it.encode(text).0.into_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Inserts `new` before the word "second".
    fn insert(bytes: &[u8]) -> Vec<u8> {
        let (input, text) = Input::decode(String::new(), bytes.to_vec());
        let at = text.find("second").unwrap() as u32;
        input.edited(&text, &[Edit { start: at, end: at, text: "new ".into() }])
    }

    #[test]
    fn bytes_that_are_not_utf8_survive() {
        assert_eq!(
            insert(b"gr\xf6\xdfe \xef\xbf\xbd \xe2\x82 second \xff"),
            b"gr\xf6\xdfe \xef\xbf\xbd \xe2\x82 new second \xff"
        );
        let every_byte: Vec<u8> = (0..=255).collect();
        assert_eq!(
            insert(&[&every_byte, &b"second"[..]].concat()),
            [&every_byte, &b"new second"[..]].concat()
        );
        assert_eq!(insert(b"\xef\xbb\xbfsecond"), b"\xef\xbb\xbfnew second");
    }

    #[test]
    fn utf16_stays_utf16() {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let encode = |text: &str| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
            assert_eq!(insert(&encode("\u{feff}🌊\r\nsecond")), encode("\u{feff}🌊\r\nnew second"));
        }
    }
}
