//! Floating-point instructions, and the intrinsics that compute a value on any target.

mod environment;
mod float;
mod float_intrinsic;
mod integer;
mod rearrange;
mod reduce;

use wavefence_ir::{Call, Inst, InstId, Value};

use super::Selector;
use crate::build::Words;
use crate::refusal::Result;

impl Selector<'_, '_> {
    /// `None` for an intrinsic of another family. The name is without `llvm.` and the suffixes of its types.
    pub(super) fn math_intrinsic(&mut self, id: InstId, name: &str, call: &Call) -> Option<Result<Words>> {
        if name.starts_with("amdgcn.") {
            return None;
        }
        let inst = &self.function[id];
        let result = self.computed(inst, name, &self.module[call.arguments]);
        // Not every intrinsic's types were verified.
        result.filter(|result| result.as_ref().map_or(true, |words| words.len() == self.len(inst.ty)))
    }

    fn computed(&mut self, inst: &Inst, name: &str, arguments: &[Value]) -> Option<Result<Words>> {
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            return self.reduce(inst, operation, arguments);
        }
        if name == "experimental.cttz.elts" {
            return Some(Ok(self.first_set_element(*arguments.first()?, inst.ty)));
        }
        if let Some(operation) = name.strip_prefix("experimental.constrained.") {
            return self.constrained(inst, operation, arguments);
        }
        let words = (self.integer_intrinsic(inst.ty, name, arguments))
            .or_else(|| self.rearrange(inst.ty, name, arguments))
            .or_else(|| self.environment(name, arguments));
        words.map(Ok).or_else(|| self.float_intrinsic(inst, name, arguments).transpose())
    }
}
