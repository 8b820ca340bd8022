//! The machine around the waves, and its map of addresses.
//!
//! The code and each buffer start just below a multiple of 4 GiB, so that an address computed
//! without its carry is wild.

mod barriers;
mod bounded;
mod memory;
mod queues;
mod races;
mod workgroup;

pub use memory::{Memory, Region};
pub use queues::Stream;
pub use races::Traits;
pub use workgroup::Workgroup;

pub const CODE_BASE: u64 = (0x6000 << 32) - 4096;
pub const PACKET_BASE: u64 = 0x6400 << 32;
pub const QUEUE_BASE: u64 = 0x6500 << 32;
pub const KERNARG_BASE: u64 = 0x6600 << 32;
pub const SCRATCH_BASE: u64 = 0x6800 << 32;

/// Where flat addresses reach LDS, and each lane's own scratch.
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;
/// Takes the private aperture's place on gfx1250, where an address names the lane too.
pub const SCRATCH_WINDOW: u64 = 1 << 60 | 0x4000;

pub fn buffer_base(index: usize) -> u64 {
    ((0x7000 + 4 * index as u64) << 32) - 256
}
