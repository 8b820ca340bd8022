//! Which lanes of a shader run: those that fill up a quad for its derivatives, and those that are killed.
//!
//! A shader that needs whole quads switches the helper lanes on at its start. They go off after the last need, if
//! that is in the first block. Until then each effect is narrowed to the live lanes by itself.

use enumset::EnumSet;
use wavefence_ir::{BlockId, CallingConvention, InstId, InstKind};
use wavefence_isa::{ExportTarget, Modifier, Modifiers};
use wavefence_machine::FunctionKind;

use super::{Selector, space};
use crate::abi::FirstLanes;
use crate::build::{Bool, Words, alu, op};
use crate::code::{Arg, Units};
use crate::flow::NodeId;
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};

#[derive(Default)]
pub struct Pixels {
    /// The lanes that may have effects. Absent where those are all that run.
    live: Option<Units>,
    /// The lanes that may run, in a shader that kills some.
    running: Option<Units>,
    /// While the helper lanes are on, the last instruction that needs them.
    last_need: Option<InstId>,
}

impl Pixels {
    /// Whether lanes that are off may hold values, though no branch has split the wave.
    pub fn has_dormant_lanes(&self) -> bool {
        self.live.is_some()
    }

    pub fn is_in_quads(&self) -> bool {
        self.last_need.is_some()
    }
}

impl Selector<'_, '_> {
    /// Call this at the start of the first block.
    pub(super) fn plan_pixels(&mut self) {
        if self.frame.kind != FunctionKind::Shader {
            return;
        }
        let (is_pixel, mut kills) = (self.frame.convention == CallingConvention::Pixel, false);
        for (inst, index) in self.function.insts.iter().zip(0..) {
            let InstKind::Call(call) = &inst.kind else { continue };
            let Some(intrinsic) = self.linking.intrinsic(self.module, call) else { continue };
            kills |= intrinsic.kills();
            if intrinsic.needs_whole_quads(is_pixel) {
                self.pixels.last_need = Some(InstId(index));
            }
        }
        if kills || self.pixels.is_in_quads() {
            let live = self.new_exec_mask();
            self.pixels.live = Some(live);
            self.frame.first_lanes =
                Some(FirstLanes::Recorded { live, fills_quads: self.pixels.is_in_quads() });
        }
        if kills {
            let running = self.new_exec_mask();
            self.pixels.running = Some(running);
            self.b.copy_mask(running.first, Bool::Const(true));
        }
    }

    /// Selects an instruction, in the live lanes alone if it has an effect.
    pub(super) fn instruction_in_quads(&mut self, id: InstId) -> Result<Words> {
        let (inst, live) = (&self.function[id], self.pixels.live.map(|live| Bool::Mask(live.first)));
        let Some(live) = live.filter(|_| self.has_effect(&inst.kind)) else {
            let words = self.instruction(id, inst);
            if self.pixels.last_need == Some(id) && inst.block == BlockId::ENTRY {
                self.leave_quads();
            }
            return words;
        };
        if self.uses.is_read(id) && self.graph.loops_left(self.node, NodeId(0)).next().is_some() {
            // A helper lane gets no result, and might never leave the loop.
            return Err(Refusal::unsupported(
                "the result of an atomic or a call in a loop that helper lanes run",
            ));
        }
        let saved = self.new_exec_mask();
        self.b.narrow_exec(live, Some(saved));
        self.b.explain(Reason::note(
            "helper lanes must have no effect, so they are off for the next operation",
        ));
        let words = self.instruction(id, inst);
        self.b.set_exec(Arg::read(saved));
        self.b.forget_copies();
        words
    }

    fn has_effect(&self, kind: &InstKind) -> bool {
        match *kind {
            InstKind::Store { pointer, .. }
            | InstKind::AtomicRmw { pointer, .. }
            | InstKind::CmpXchg { pointer, .. } => self.address_space(pointer) != space::PRIVATE,
            InstKind::Call(ref call) => {
                self.call_may_write_global(call)
                    || self.linking.intrinsic(self.module, call).is_some_and(|it| it.is_seen_outside())
            }
            _ => false,
        }
    }

    pub(super) fn leave_quads(&mut self) {
        if let Some(live) = self.pixels.last_need.take().and(self.pixels.live) {
            self.b.narrow_exec(Bool::Mask(live.first), None);
            self.b.explain(Reason::note("nothing after this needs whole quads, so the helper lanes go off"));
        }
    }

    /// Call this where lanes may have come back to EXEC.
    pub(super) fn keep_killed_lanes_off(&mut self) {
        if let Some(running) = self.pixels.running {
            self.b.narrow_exec(Bool::Mask(running.first), None);
        }
    }

    pub(super) fn live_lanes(&mut self) -> Bool {
        let Some(live) = self.pixels.live else { return Bool::Const(true) };
        let mask = self.b.new_mask().first;
        self.b.copy_mask(mask, Bool::Mask(live.first));
        Bool::Mask(mask)
    }

    /// Kills the lanes in which `stays` is false. With `keeps_helpers` they go on as helpers while their quad
    /// has a live lane. Returns whether the function is one that can do so.
    pub(super) fn drop_lanes(&mut self, stays: Bool, keeps_helpers: bool) -> bool {
        let Some((live, running)) = self.pixels.live.zip(self.pixels.running) else { return false };
        if stays == Bool::Const(true) {
            return true;
        }
        let (leaves, without) = (self.b.not(stays), self.b.for_wave(op!(s_andn2_b32), op!(s_andn2_b64)));
        let killed = Arg::read(self.b.active_lanes(leaves));
        self.b.emit(without, &[Arg::write(live), Arg::read(live), killed]);
        let (onward, depth) = (self.b.new_label(), self.b.block().depth);
        self.b.branch(op!(s_cbranch_scc1), onward, EnumSet::all());
        self.end_early();
        self.b.run_into(onward, depth);
        if keeps_helpers && self.pixels.is_in_quads() {
            let quads = alu!(self.b, self.b.for_wave(op!(s_wqm_b32), op!(s_wqm_b64)), live.words());
            let args = [Arg::write(running), Arg::read(running), self.b.scalar(&quads)];
            self.b.emit(self.b.for_wave(op!(s_and_b32), op!(s_and_b64)), &args);
        } else {
            self.b.emit(without, &[Arg::write(running), Arg::read(running), killed]);
        }
        self.keep_killed_lanes_off();
        true
    }

    /// The hardware awaits an export from each wave of a pixel shader, unless it is set up for none.
    fn end_early(&mut self) {
        let is_pixel = self.frame.convention == CallingConvention::Pixel;
        let attribute = |name| self.module.attribute(self.function.attributes, name).map(|text| text != "0");
        let has_color = attribute("amdgpu-color-export").unwrap_or(true);
        let target = match () {
            _ if self.b.target.has_legacy_exports() => ExportTarget::Null,
            _ if has_color => ExportTarget::Color(0),
            _ => ExportTarget::Depth,
        };
        let exports = has_color
            || attribute("amdgpu-depth-export") == Some(true)
            || self.b.target.pixel_shaders_must_export();
        self.b.set_exec(Arg::integer(0));
        self.b.explain(Reason::note("no lane is left alive, so the wave ends here"));
        if is_pixel && exports {
            let mut modifiers = Modifiers::NONE;
            modifiers.insert(Modifier::Done);
            if target == ExportTarget::Null {
                modifiers.insert(Modifier::Vm);
            }
            self.b.export(target, [Arg::OFF; 4], modifiers);
        }
        self.b.emit(op!(s_endpgm), &[]);
    }
}
