//! A file's bytes, its text, and the way back from edits of the text to the bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use wavefence_core::{Edit, MAX_SOURCE_BYTES, too_long};

pub struct Input {
    /// As messages call it.
    pub name: String,
    /// Absent where the text is these very bytes.
    bytes: Option<Vec<u8>>,
    encoding: &'static Encoding,
}

impl Input {
    /// Reads a file, or standard input for `-`, and returns it with its text.
    pub fn read(path: &Path) -> Result<(Input, String)> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let limit = MAX_SOURCE_BYTES as u64 + 1;
        let mut bytes = Vec::new();
        let read = if is_stdin {
            io::stdin().take(limit).read_to_end(&mut bytes)
        } else {
            File::open(path).and_then(|file| {
                bytes.reserve(file.metadata()?.len().min(limit) as usize + 1);
                file.take(limit).read_to_end(&mut bytes)
            })
        };
        read.with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() <= MAX_SOURCE_BYTES, "{name}: {}", too_long());
        Ok(Input::decode(name, bytes))
    }

    fn decode(name: String, bytes: Vec<u8>) -> (Input, String) {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) if !text.starts_with('\u{feff}') => {
                return (Input { name, bytes: None, encoding: UTF_8 }, text);
            }
            Ok(text) => text.into_bytes(),
            Err(error) => error.into_bytes(),
        };
        let (text, encoding, _) = UTF_8.decode(&bytes);
        let text = text.into_owned();
        (Input { name, bytes: Some(bytes), encoding }, text)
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
            out.extend(self.take(&mut rest, &text[done..start]));
            self.take(&mut rest, &text[start..end]);
            if self.encoding == UTF_8 {
                out.extend(edit.text.bytes());
            } else {
                let bytes = if self.encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
                out.extend(edit.text.encode_utf16().flat_map(bytes));
            }
            done = end;
        }
        out.extend(rest);
        out
    }

    /// Splits off the bytes that were decoded as `text`.
    fn take<'a>(&self, bytes: &mut &'a [u8], text: &str) -> &'a [u8] {
        let mut len = 2 * text.encode_utf16().count();
        if self.encoding == UTF_8 {
            // Each run of bytes that is not UTF-8 became one replacement character.
            len = 0;
            for piece in text.split_inclusive(char::REPLACEMENT_CHARACTER) {
                let valid = piece.strip_suffix(char::REPLACEMENT_CHARACTER);
                len += valid.unwrap_or(piece).len();
                if valid.is_some() {
                    let next = bytes[len..bytes.len().min(len + 4)].utf8_chunks().next();
                    len += next.filter(|run| run.valid().is_empty()).map_or(3, |run| run.invalid().len());
                }
            }
        }
        let (taken, rest) = bytes.split_at(len.min(bytes.len()));
        *bytes = rest;
        taken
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
