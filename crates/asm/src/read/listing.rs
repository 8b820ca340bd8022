//! What disassemblers print around the instructions.

use super::cursor::Cursor;
use super::problem::Parse;
use super::{Dialect, Reader};
use crate::{InstId, Layout};

pub(super) fn dialect_of(_text: &str) -> Dialect {
    Dialect::Source
}

impl Reader<'_> {
    pub(super) fn listing_line(&mut self, _: &mut Cursor) -> Parse<bool> {
        Ok(false)
    }
    pub(super) fn clrx_directive(&mut self, _: &mut Cursor, _: &str) -> Parse<()> {
        Ok(())
    }
    pub(super) fn listed_layout(&self) -> Layout {
        Layout::new(&self.program)
    }
    pub(super) fn listed_destination(&self, _: &Layout, _: InstId, _: i64) -> Option<InstId> {
        None
    }
}
