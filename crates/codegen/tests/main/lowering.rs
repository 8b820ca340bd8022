//! Block copies, split accesses and expanded atomics: what they do in the emulator, how they compare with llc's,
//! and what their reasons say.

mod atomics;
mod copies;
mod explanations;

use wavefence_isa::Feature;
use wavefence_testkit::Gpu;

/// The address spaces of global memory, LDS and scratch.
const MEMORIES: [u32; 3] = [1, 3, 5];

fn has_flat(gpu: &Gpu) -> bool {
    gpu.target().has(Feature::FlatAddressSpace)
}

fn pointer(space: u32) -> String {
    format!("ptr addrspace({space})")
}
