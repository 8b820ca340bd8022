//! `.file` and `.loc`. They change no code, so what cannot be read of them is passed over.

use wavefence_machine::DebugLocation;

use super::Reader;
use super::cursor::Cursor;

fn number(cursor: &mut Cursor) -> Option<u32> {
    cursor.skip_blanks();
    cursor.small_decimal()
}

impl Reader<'_> {
    /// `.file 1 "folder" "name"`, where the folder may be left out.
    pub(super) fn debug_file(&mut self, cursor: &mut Cursor) -> Option<()> {
        let number = number(cursor).filter(|_| !self.is_inline)?;
        let mut string = || (cursor.skip_blanks() == b'"').then(|| cursor.string().ok())?;
        let path = match (string()?, string()) {
            (folder, Some(name)) if !matches!(folder, "" | ".") && !name.starts_with('/') => {
                format!("{folder}/{name}")
            }
            (name, None) | (_, Some(name)) => name.to_owned(),
        };
        self.program.debug_files.insert(number, path);
        Some(())
    }

    /// `.loc 1 42 7`
    pub(super) fn debug_location(&mut self, cursor: &mut Cursor) -> Option<()> {
        let (file, line) = (number(cursor).filter(|_| !self.is_inline)?, number(cursor)?);
        let location = DebugLocation { file, line, column: number(cursor).unwrap_or(0) };
        self.program.set_debug_location(self.program.end(), location);
        Some(())
    }
}
