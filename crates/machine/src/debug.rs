//! The source line that a compiler made an instruction from, as `.loc` or DWARF's line table gives it.

use crate::{InstId, Program};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DebugLocation {
    /// A key of [`Program::debug_files`].
    pub file: u32,
    /// 0 for code that belongs to no line.
    pub line: u32,
    /// 0 where it is not known.
    pub column: u32,
}

impl Program {
    /// Gives a location to this instruction and to those after it. Calls must come in the order of the code.
    pub fn set_debug_location(&mut self, from: InstId, location: DebugLocation) {
        self.debug_locations.pop_if(|&mut (id, _)| id == from);
        self.debug_locations.push((from, location));
    }

    /// A location ends with its function.
    pub fn debug_location(&self, id: InstId) -> Option<DebugLocation> {
        let index = self.debug_locations.partition_point(|&(from, _)| from <= id).checked_sub(1)?;
        let (from, location) = self.debug_locations[index];
        (location.line != 0 && self.function_at(id)?.start <= from).then_some(location)
    }
}
