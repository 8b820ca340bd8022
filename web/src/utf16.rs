//! The engine counts bytes, and the editor counts UTF-16 units.

use wavefence_core::Edit;

use crate::protocol::TextEdit;

/// Converts offsets in one text. It walks from the last one, so offsets in or near their order are cheap.
pub struct Utf16Cursor<'a> {
    text: &'a str,
    byte: usize,
    unit: u32,
}

impl<'a> Utf16Cursor<'a> {
    pub fn new(text: &'a str) -> Utf16Cursor<'a> {
        Utf16Cursor { text, byte: 0, unit: 0 }
    }

    pub fn edit(&mut self, edit: Edit) -> TextEdit {
        TextEdit { from: self.offset(edit.start), to: self.offset(edit.end), insert: edit.text }
    }

    pub fn offset(&mut self, byte: u32) -> u32 {
        let byte = self.text.floor_char_boundary(byte as usize);
        if byte >= self.byte {
            self.unit += length(&self.text[self.byte..byte]);
        } else {
            self.unit -= length(&self.text[byte..self.byte]);
        }
        self.byte = byte;
        self.unit
    }
}

/// The columns, from 0, of a range of bytes. It is cut at the end of its first line.
pub fn columns(text: &str, start: u32, end: u32) -> (u32, u32) {
    let start = text.floor_char_boundary(start as usize);
    let end = text.floor_char_boundary(end as usize).max(start);
    let before = length(text[..start].rsplit('\n').next().unwrap_or_default());
    (before, before + length(text[start..end].split('\n').next().unwrap_or_default()))
}

fn length(text: &str) -> u32 {
    (if text.is_ascii() { text.len() } else { text.encode_utf16().count() }) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emoji_is_four_bytes_and_two_units() {
        let text = "é🌊\n🌊 v1, v2\nx";
        let mut cursor = Utf16Cursor::new(text);
        assert_eq!([2, 6, 12, 7, 4, 99].map(|byte| cursor.offset(byte)), [1, 3, 7, 4, 1, 15]);
        assert_eq!(columns(text, 12, 14), (3, 5));
        assert_eq!(columns(text, 12, 99), (3, 9));
    }
}
