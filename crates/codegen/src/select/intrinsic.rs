//! Sends each intrinsic to the code for its family.

use wavefence_ir::{Call, InstId, Module};

use super::Selector;
use crate::abi::Input;
use crate::build::Words;
use crate::flow::Lanes;
use crate::refusal::{Refusal, Result};

/// The name of the intrinsic that a call calls, after `llvm.` and with the suffixes of its types.
pub fn name<'m>(module: &'m Module, call: &Call) -> Option<&'m str> {
    module.direct_callee(call)?.name.strip_prefix("llvm.")
}

pub fn lanes(name: &str) -> Lanes {
    if name.starts_with("amdgcn.workitem.id") { Lanes::Differ } else { Lanes::AsOperands }
}

pub fn may_write_global(name: &str) -> bool {
    ["store", "atomic", "memcpy", "memmove", "memset", "scatter"].into_iter().any(|part| name.contains(part))
}

impl Selector<'_, '_> {
    pub(super) fn intrinsic(&mut self, _id: InstId, name: &str, _call: &Call) -> Result<Words> {
        let input = match name {
            "amdgcn.workitem.id.x" => Input::ItemX,
            "amdgcn.workgroup.id.x" => Input::GroupX,
            "amdgcn.sched.barrier" => return Ok(Words::new()),
            _ => return Err(Refusal::unsupported(format!("`@llvm.{name}`"))),
        };
        self.frame.input(self.b, input)
    }
}
