//! How work finishes, as far as the wait counters are concerned.

use crate::Feature;
use crate::Generation::*;

facts! {
    target;
    /// A flat access finishes in order with other accesses on both its counters.
    flat_finishes_in_order: target.generation >= Gfx10;
    /// A store holds its data registers until expcnt says that it has read them.
    stores_hold_data: target.generation == Gfx6;
    /// Depth, primitive and dual-source exports each finish in an order of their own.
    has_fine_export_groups: target.generation >= Gfx11;
    /// A scalar load in flight may corrupt vccz.
    scalar_loads_corrupt_vccz: target.generation <= Gfx7;
    /// A write of half of VCC does not update vccz.
    half_writes_leave_vccz: target.generation < Gfx10;
    /// A scalar load may overtake a scalar store.
    scalar_loads_pass_stores: target.generation == Gfx10;
    /// It is documented that a full counter stalls an instruction before that reads its operands.
    full_counter_stalls_early: target.has(Feature::Gfx940Insts) || target.has(Feature::Gfx1250Insts);
}
