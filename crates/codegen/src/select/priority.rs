//! The priority of a wave that must yield after its exports. The yielding itself is a wait state.

use wavefence_hazards::EXPORTING_PRIORITY;
use wavefence_ir::{CallingConvention, InstKind};
use wavefence_isa::Feature;
use wavefence_machine::FunctionKind;

use super::{Selector, intrinsic};
use crate::build::op;
use crate::code::Arg;
use crate::reason::Reason;

const HIGHEST: u32 = 3;

impl Selector<'_, '_> {
    fn may_yield(&self) -> bool {
        let computes = self.frame.is_kernel() || self.frame.convention == CallingConvention::Compute;
        self.b.has(Feature::RequiredExportPriority) && !computes
    }

    /// Call this at the start of the first block. A shader raises its priority for its callees too.
    pub(super) fn plan_priority(&mut self) {
        if !self.may_yield() || self.frame.convention == CallingConvention::Gfx {
            return;
        }
        let is_shader = self.frame.kind == FunctionKind::Shader;
        let exports = |kind: &InstKind| {
            let InstKind::Call(call) = kind else { return false };
            intrinsic::name(self.module, call).map_or(is_shader, |name| name.starts_with("amdgcn.exp."))
        };
        // A pixel shader that kills lanes may end with an export that the IR does not show.
        if self.pixels.has_dormant_lanes() || self.function.insts.iter().any(|inst| exports(&inst.kind)) {
            self.set_priority(0);
        }
    }

    pub(super) fn set_priority(&mut self, asked: u32) {
        let lowest = if self.may_yield() { EXPORTING_PRIORITY.into() } else { 0 };
        let priority = if asked < lowest { (asked + lowest).min(HIGHEST) } else { asked };
        self.b.emit(op!(s_setprio), &[Arg::integer(priority)]);
        if priority != asked {
            self.b.explain(Reason::note(
                "the priority is raised, so that the wave can drop it after an export",
            ));
        }
    }
}
