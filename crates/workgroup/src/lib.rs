//! Follows all the waves of a workgroup with no input, and finds their races in LDS.
//!
//! # The model
//!
//! An LDS address comes from work-item ids, constants and loop counters, so it can be computed.
//!
//! 1. `kernel` slices out what decides the addresses, the barriers and the waits, and `lower` decodes that.
//! 2. `eval` runs the slice for each wave, lane by lane. What a wave loads is data, and stays marked as such.
//! 3. `search` chooses launches: values for the arguments that take each branch both ways, and end each loop after
//!    each few trips. A launch is concrete, so it never takes a path that cannot happen.
//! 4. `judge` compares the bytes of accesses that no barrier orders. An access counts from its issue to the wait that
//!    completes it.
//!
//! So each finding has a [`Witness`], and the absence of findings holds for what [`Coverage`] says was reached. The
//! analysis shares what instructions compute with the emulator, and none of its rules.

mod analysis;
mod eval;
mod explain;
mod footprint;
mod hints;
mod judge;
mod kernel;
mod launch;
mod limits;
mod lower;
mod memo;
mod picture;
mod probe;
mod report;
mod search;
mod shape;
mod trace;

pub use analysis::{Analysis, Options, analyze};
pub use explain::{Note, NoteSubject};
pub use kernel::effect::{AccessKind, touches_lds};
pub use launch::{Input, Launch};
pub use memo::Memo;
pub use picture::{
    AccessMap, LaneBytes, Phase, PhaseBytes, Timeline, TimelineEvent, TimelineKind, WaveMap, WaveTimeline,
};
pub use probe::{LaneAddresses, Offsets, WaveAddresses, lane_addresses};
pub use report::{
    Access, Barrier, Coverage, Doubt, KernelReport, MissingWait, Obstacle, Outcome, Race, RedundantBarrier,
    Witness,
};
pub use shape::{GroupSize, Shape, ShapeSource};
