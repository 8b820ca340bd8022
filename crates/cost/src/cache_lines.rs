//! The lines of the vector cache that one wave's access to global memory touches.

use serde::{Deserialize, Serialize};
use wavefence_isa::operation::Memory;
use wavefence_isa::{Feature, Generation, Target};
use wavefence_workgroup::{LaneAddresses, Offsets, WaveAddresses};

/// For the worst wave and trip, with each buffer aligned to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheLines {
    pub lines: u32,
    /// How many the same bytes would fill if they lay together.
    pub least: u32,
    pub line_bytes: u32,
    /// An argument spaces the lanes, and the count holds for large, round values of it.
    pub depends_on_argument: bool,
}

impl CacheLines {
    /// Absent where the lanes' offsets are not known well enough.
    pub(crate) fn of(memory: Memory, addresses: &LaneAddresses, target: &Target) -> Option<CacheLines> {
        let is_long = target.generation >= Generation::Gfx10 || target.has(Feature::Gfx940Insts);
        let (line_bytes, bytes) = (if is_long { 128 } else { 64 }, u64::from(memory.element.bytes));
        let count = |pattern: &WaveAddresses| {
            let mut starts: Vec<_> = pattern.lanes.iter().map(|&(_, address)| address).collect();
            starts.sort_unstable();
            starts.dedup();
            let ends = starts.iter().flat_map(|&start| [start, start.saturating_add(bytes - 1)]);
            let mut lines: Vec<_> = ends.map(|address| address / line_bytes).collect();
            lines.sort_unstable();
            lines.dedup();
            let least = (starts.len() as u64 * bytes).div_ceil(line_bytes).min(lines.len() as u64);
            (lines.len() as u32, least as u32)
        };
        let (lines, least) = match &addresses.offsets {
            Offsets::Fixed => addresses.patterns.iter().map(count).max()?,
            Offsets::Argument(Some(larger)) => {
                Some(count(larger)).filter(|&it| it == count(&addresses.patterns[0]))?
            }
            Offsets::Argument(None) | Offsets::Data => return None,
        };
        let depends_on_argument = addresses.offsets != Offsets::Fixed;
        Some(CacheLines { lines, least, line_bytes: line_bytes as u32, depends_on_argument })
    }
}
