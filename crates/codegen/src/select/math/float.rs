//! Floating-point instructions, on scalars and vectors.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{
    BinaryOp, CastOp, Constant, Flags, FloatKind, FloatPredicate, Inst, InstKind, Metadata, Type, TypeId,
    Value, ValueKind,
};

use crate::build::{Float, FloatOp, Math, Word, Words};
use crate::refusal::{Refusal, Result};
use crate::select::Selector;
use crate::select::value::Elements;

/// What an instruction lets its arithmetic assume and lose.
#[derive(Clone, Copy, Default)]
pub struct FastMath {
    pub flags: Flags,
    /// In units in the last place.
    pub tolerance: f32,
}

impl<'a, 'b> Selector<'a, 'b> {
    pub(in crate::select) fn math(&mut self, FastMath { flags, tolerance }: FastMath) -> Math<'_, 'b> {
        Math { b: self.b, modes: self.frame.modes, flags, tolerance }
    }

    pub(super) fn licence(&self, inst: &Inst) -> FastMath {
        let module = self.module;
        let tolerance = || {
            let node = module.attachment(inst.attachments, "fpmath")?;
            let Metadata::Value(value) = module[*module.metadata_tuple(node).first()?] else { return None };
            let &Constant::Float(bits) = module.constant(value)? else { return None };
            Some(f32::from_bits(bits as u32))
        };
        FastMath { flags: inst.flags, tolerance: tolerance().unwrap_or(0.0) }
    }

    /// Of a scalar, or of the elements of a vector.
    pub(super) fn float_kind(&self, ty: TypeId) -> Result<FloatKind> {
        let scalar = self.module.types.scalar(ty);
        match self.module[scalar] {
            Type::Float(kind) if kind.bits() <= 64 => Ok(kind),
            _ => {
                Err(Refusal::not_on_target(format!("arithmetic on `{}`", self.module.types.display(scalar))))
            }
        }
    }

    /// One operation on scalars or vectors of type `ty`, with no fast-math flags.
    pub(in crate::select) fn float_operation(
        &mut self,
        op: FloatOp,
        ty: TypeId,
        operands: &[&[Word]],
    ) -> Result<Words> {
        self.licensed_operation(op, ty, operands, FastMath::default())
    }

    pub(super) fn licensed_operation(
        &mut self,
        op: FloatOp,
        ty: TypeId,
        operands: &[&[Word]],
        licence: FastMath,
    ) -> Result<Words> {
        let (kind, count) = (self.float_kind(ty)?, self.module.types.vector_len(ty).unwrap_or(1) as usize);
        if op.is_transcendental() && kind == FloatKind::Double {
            let name = format!("{op:?}").to_lowercase();
            return Err(Refusal::not_on_target(format!(
                "instruction for `{name}` of a `double`: call the device library's `__ocml_{name}_f64`"
            )));
        }
        let (math, mut result) = (&mut self.math(licence), Words::new());
        let pair_len = kind.bits() as usize / 16;
        for (first, at) in (0..count).step_by(2).zip((0..).step_by(pair_len)) {
            let parts: SmallVec<[&[Word]; 3]> =
                operands.iter().map(|words| &words[at..words.len().min(at + pair_len)]).collect();
            if first + 1 < count && math.prefers_pairs(op, kind, &parts) {
                let pairs: SmallVec<[Float; 3]> =
                    parts.iter().map(|words| math.read_pair(kind, words)).collect();
                let pair = math.compute(op, &pairs);
                result.extend(math.words(pair));
                continue;
            }
            let mut elements = Words::new();
            for index in 0..(count - first).min(2) {
                let element = |words: &&[Word]| {
                    let words = math.b.bits_at(words, index as u32 * kind.bits(), kind.bits());
                    math.read(kind, &words)
                };
                let floats: SmallVec<[Float; 3]> = parts.iter().map(element).collect();
                let float = math.compute(op, &floats);
                elements.extend(math.words(float));
            }
            result.extend(if kind.bits() == 16 { math.b.pack(&elements, 16) } else { elements });
        }
        Ok(result)
    }

    pub(super) fn operate(&mut self, op: FloatOp, operands: &[Value], licence: FastMath) -> Result<Words> {
        let words: Elements = operands.iter().map(|&value| self.words(value)).collect();
        let slices: SmallVec<[&[Word]; 3]> = words.iter().map(|words| &words[..]).collect();
        self.licensed_operation(op, operands[0].ty, &slices, licence)
    }

    /// Applies an operation to each element of a float operand, and of the others, for a result of type `ty`.
    pub(super) fn each_float<const N: usize>(
        &mut self,
        ty: TypeId,
        operands: [Value; N],
        licence: FastMath,
        mut operation: impl FnMut(&mut Math, Float, [Words; N]) -> Words,
    ) -> Result<Words> {
        let kind = self.float_kind(operands[0].ty)?;
        Ok(self.each(ty, operands, |this, words| {
            let math = &mut this.math(licence);
            let first = math.read(kind, &words[0]);
            operation(math, first, words)
        }))
    }

    pub(in crate::select) fn float_binary(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        flags: Flags,
        inst: Option<&Inst>,
    ) -> Result<Words> {
        let licence = inst.map_or(FastMath { flags, tolerance: 0.0 }, |inst| self.licence(inst));
        let fused = match op {
            BinaryOp::FAdd | BinaryOp::FSub => self.contract(left, right, op == BinaryOp::FSub, licence)?,
            BinaryOp::FDiv => self.inverse_root(left, right, licence)?,
            _ => None,
        };
        fused.map_or_else(|| self.operate(float_op(op), &[left, right], licence), Ok)
    }

    /// The instruction that computed a value for one user alone.
    pub(super) fn sole_producer(&self, value: Value) -> Option<&'a Inst> {
        let ValueKind::Inst(id) = value.kind() else { return None };
        let user = self.uses.only_user(id)?;
        self.producer(value).filter(|inst| inst.block == self.function[user].block)
    }

    /// A sum or a difference with a product, as one instruction.
    fn contract(
        &mut self,
        left: Value,
        right: Value,
        subtracts: bool,
        licence: FastMath,
    ) -> Result<Option<Words>> {
        let (ty, kind) = (left.ty, self.float_kind(left.ty)?);
        let math = &mut self.math(licence);
        let is_free = math.fuses_exactly(kind) && !math.prefers_pairs(FloatOp::MulAdd, kind, &[]);
        let is_allowed = licence.flags.contains(Flags::CONTRACT) && math.has_fast_fma(kind);
        if !is_free && !is_allowed {
            return Ok(None);
        }
        let factors = |mut value: Value| {
            let mut is_negated = false;
            if let InstKind::FNeg { value: inner } = self.sole_producer(value)?.kind {
                (value, is_negated) = (inner, true);
            }
            let inst =
                self.sole_producer(value).filter(|it| is_free || it.flags.contains(Flags::CONTRACT))?;
            let InstKind::Binary { op: BinaryOp::FMul, left, right } = inst.kind else { return None };
            Some(([left, right], is_negated))
        };
        let ([a, b], c, negations) = match (factors(left), factors(right)) {
            (Some((factors, is_negated)), _) => (factors, right, [is_negated, false, subtracts]),
            (_, Some((factors, is_negated))) => (factors, left, [is_negated != subtracts, false, false]),
            _ => return Ok(None),
        };
        let mut operands = [a, b, c].map(|value| self.words(value));
        for (words, _) in operands.iter_mut().zip(negations).filter(|(_, is_negated)| *is_negated) {
            *words = self.float_operation(FloatOp::Negate, ty, &[words])?;
        }
        self.licensed_operation(FloatOp::MulAdd, ty, &operands.each_ref().map(|words| &words[..]), licence)
            .map(Some)
    }

    /// One over a square root.
    fn inverse_root(&mut self, left: Value, right: Value, licence: FastMath) -> Result<Option<Words>> {
        let Some(root @ Inst { kind: InstKind::Call(call), .. }) = self.sole_producer(right) else {
            return Ok(None);
        };
        if self.linking.intrinsic_name(self.module, call) != Some("sqrt") {
            return Ok(None);
        }
        let (inner, mut is_possible) = (self.licence(root), true);
        let shared = [Flags::CONTRACT, Flags::AFN].into_iter();
        let shared = shared.filter(|&flag| licence.flags.contains(flag) && inner.flags.contains(flag));
        let flags = shared.fold(Flags::NONE, |all, flag| all | flag);
        let licence = FastMath { flags, tolerance: licence.tolerance.min(inner.tolerance) };
        let words = self.each_float(
            left.ty,
            [self.module[call.arguments][0], left],
            licence,
            |math, x, [words, one]| {
                let one = math.read(x.kind, &one).value().filter(|value| value.abs() == 1.0);
                let inverse = one.zip(math.inverse_root(x));
                is_possible &= inverse.is_some();
                inverse.map_or(words, |(one, inverse)| math.words(if one < 0.0 { -inverse } else { inverse }))
            },
        )?;
        Ok(is_possible.then_some(words))
    }

    pub(in crate::select) fn float_negate(&mut self, value: Value) -> Result<Words> {
        self.operate(FloatOp::Negate, &[value], FastMath::default())
    }

    pub(in crate::select) fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        left: Value,
        right: Value,
        ty: TypeId,
    ) -> Result<Words> {
        self.each_float(ty, [left, right], FastMath::default(), |math, x, [_, y]| {
            let y = math.read(x.kind, &y);
            smallvec![math.compare(predicate, x, y).into()]
        })
    }

    pub(in crate::select) fn float_cast(
        &mut self,
        op: CastOp,
        value: Value,
        to: TypeId,
        flags: Flags,
    ) -> Result<Words> {
        let (licence, signed) =
            (FastMath { flags, tolerance: 0.0 }, matches!(op, CastOp::FpToSi | CastOp::SiToFp));
        if matches!(op, CastOp::FpToSi | CastOp::FpToUi) {
            let bits = self.scalar_bits(to);
            return self.each_float(to, [value], licence, |math, x, _| {
                let words = math.integer_part(x, signed, bits.div_ceil(32) as usize);
                math.b.cut_to(words, bits)
            });
        }
        let (kind, bits) = (self.float_kind(to)?, self.scalar_bits(value.ty));
        if matches!(op, CastOp::FpExt | CastOp::FpTrunc) {
            return self.each_float(to, [value], licence, |math, x, _| {
                let converted = math.convert(x, kind);
                math.words(converted)
            });
        }
        Ok(self.each(to, [value], |this, [words]| {
            if bits == 1 {
                let values = [if signed { -1.0 } else { 1.0 }, 0.0].map(|value| Float::constant(kind, value));
                let [one, zero] = values.map(|value| this.math(licence).words(value));
                return this.b.select(words[0].as_bool(), &one, &zero);
            }
            let whole = this.extended(&words, bits, signed, words.len());
            let math = &mut this.math(licence);
            let float = match bits == 8 && !signed {
                true => math.of_byte(words[0], kind),
                false => math.of_integer(&whole, bits, signed, kind),
            };
            math.words(float)
        }))
    }
}

pub fn float_op(op: BinaryOp) -> FloatOp {
    match op {
        BinaryOp::FAdd => FloatOp::Add,
        BinaryOp::FSub => FloatOp::Sub,
        BinaryOp::FMul => FloatOp::Mul,
        BinaryOp::FDiv => FloatOp::Div,
        _ => FloatOp::Rem,
    }
}
