//! Floating-point operations.

use wavefence_ir::{BinaryOp, CastOp, Flags, FloatPredicate, Inst, TypeId, Value};

use super::Selector;
use crate::build::Words;
use crate::refusal::{Refusal, Result};

impl Selector<'_, '_> {
    pub(super) fn float_binary(
        &mut self,
        op: BinaryOp,
        _: Value,
        _: Value,
        _: Flags,
        _: Option<&Inst>,
    ) -> Result<Words> {
        Err(Refusal::unsupported(format!("`{op}`")))
    }

    pub(super) fn float_negate(&mut self, _: Value) -> Result<Words> {
        Err(Refusal::unsupported("`fneg`"))
    }

    pub(super) fn float_compare(
        &mut self,
        _: FloatPredicate,
        _: Value,
        _: Value,
        _: TypeId,
    ) -> Result<Words> {
        Err(Refusal::unsupported("`fcmp`"))
    }

    pub(super) fn float_cast(&mut self, op: CastOp, _: Value, _: TypeId, _: Flags) -> Result<Words> {
        Err(Refusal::unsupported(format!("`{op}`")))
    }
}
