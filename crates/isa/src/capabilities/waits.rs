//! How work finishes, as far as the wait counters are concerned.

use crate::Generation::*;
use crate::Target;

impl Target {
    /// A flat access finishes in order with other accesses on both its counters.
    pub fn flat_finishes_in_order(&self) -> bool {
        self.generation >= Gfx10
    }

    /// A store holds its data registers until expcnt says that it has read them.
    pub fn stores_hold_data(&self) -> bool {
        self.generation == Gfx6
    }

    /// Depth, primitive and dual-source exports each finish in an order of their own.
    pub fn has_fine_export_groups(&self) -> bool {
        self.generation >= Gfx11
    }

    /// A scalar load in flight may corrupt vccz.
    pub fn scalar_loads_corrupt_vccz(&self) -> bool {
        self.generation <= Gfx7
    }

    /// A write of half of VCC does not update vccz.
    pub fn half_writes_leave_vccz(&self) -> bool {
        self.generation < Gfx10
    }

    /// A scalar load may overtake a scalar store.
    pub fn scalar_loads_pass_stores(&self) -> bool {
        self.generation == Gfx10
    }
}
