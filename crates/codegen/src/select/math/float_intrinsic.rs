//! The generic intrinsics on floats.

use smallvec::smallvec;
use wavefence_ir::{BinaryOp, CastOp, Constant, Flags, FloatKind, FloatPredicate, Inst, Type, TypeId, Value};

use super::float::{FastMath, float_op};
use crate::build::{Builder, Direction, FloatOp, Word, Words};
use crate::refusal::{Refusal, Result};
use crate::select::Selector;
use crate::select::value::Elements;

/// An operation, and how many operands it has.
pub fn operation(name: &str) -> Option<(FloatOp, usize)> {
    use FloatOp::*;
    Some(match name {
        "fabs" => (Abs, 1),
        "copysign" => (CopySign, 2),
        "fma" => (Fma, 3),
        "fmuladd" => (MulAdd, 3),
        "minnum" | "minimumnum" => (MinNum, 2),
        "maxnum" | "maximumnum" => (MaxNum, 2),
        "minimum" => (Minimum, 2),
        "maximum" => (Maximum, 2),
        "canonicalize" => (Canonicalize, 1),
        "floor" => (Floor, 1),
        "ceil" => (Ceil, 1),
        "trunc" => (Trunc, 1),
        "rint" | "nearbyint" | "roundeven" => (RoundEven, 1),
        "round" => (Round, 1),
        "sqrt" => (Sqrt, 1),
        "exp" => (Exp, 1),
        "exp2" => (Exp2, 1),
        "exp10" => (Exp10, 1),
        "log" => (Log, 1),
        "log2" => (Log2, 1),
        "log10" => (Log10, 1),
        "sin" => (Sin, 1),
        "cos" => (Cos, 1),
        "pow" => (Pow, 2),
        _ => return None,
    })
}

impl<'a> Selector<'a, '_> {
    pub(super) fn float_intrinsic(
        &mut self,
        inst: &Inst,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Words>> {
        let (ty, licence) = (inst.ty, self.licence(inst));
        if let Some((op, count)) = operation(name) {
            return self.operate(op, &arguments[..count], licence).map(Some);
        }
        let words = match (name, arguments) {
            ("arithmetic.fence", &[x]) => self.words(x),
            ("is.fpclass", &[x, classes]) => {
                let classes = self.module.unsigned(classes).unwrap_or(0) as u32;
                self.each_float(ty, [x], licence, |math, x, _| smallvec![math.is_in(x, classes).into()])?
            }
            ("ldexp" | "powi", &[x, exponent, ..]) => {
                let bits = self.scalar_bits(exponent.ty);
                if bits == 1 {
                    return Err(Refusal::unsupported("an exponent of type `i1`"));
                }
                self.each_float(ty, [x, exponent], licence, |math, x, [_, exponent]| {
                    let exponent = math.b.resize(&exponent, bits, true, exponent.len());
                    let result = match name {
                        "powi" => math.integer_power(x, exponent[0]),
                        _ => {
                            let exponent = nearest_word(math.b, &exponent);
                            math.scale(x, exponent)
                        }
                    };
                    math.words(result)
                })?
            }
            ("frexp", &[x]) => self.fraction_and_exponent(ty, x, licence)?,
            ("modf", &[x]) => {
                let whole = self.operate(FloatOp::Trunc, arguments, licence)?;
                let mut both = self.each_float(x.ty, [x], licence, |math, x, _| {
                    let fraction = math.fraction(x);
                    math.words(fraction)
                })?;
                both.extend(whole);
                both
            }
            ("sincos", &[_]) => {
                let mut both = self.operate(FloatOp::Sin, arguments, licence)?;
                both.extend(self.operate(FloatOp::Cos, arguments, licence)?);
                both
            }
            ("fptosi.sat" | "fptoui.sat", &[x]) => {
                let bits = self.scalar_bits(ty);
                self.each_float(ty, [x], licence, |math, x, _| {
                    let words = math.saturated_integer(x, name == "fptosi.sat", bits);
                    math.b.cut_to(words, bits)
                })?
            }
            ("lround" | "llround" | "lrint" | "llrint", &[x, ..]) => {
                let op = if name.ends_with("round") { FloatOp::Round } else { FloatOp::RoundEven };
                let bits = self.scalar_bits(ty);
                self.each_float(ty, [x], licence, |math, x, _| {
                    let whole = math.compute(op, &[x]);
                    let words = math.integer_part(whole, true, bits.div_ceil(32) as usize);
                    math.b.cut_to(words, bits)
                })?
            }
            ("convert.to.fp16" | "convert.from.fp16", &[x]) => {
                let (from, to) = match name {
                    "convert.to.fp16" => (self.float_kind(x.ty)?, FloatKind::Half),
                    _ => (FloatKind::Half, self.float_kind(ty)?),
                };
                let words = self.words(x);
                let math = &mut self.math(licence);
                let x = math.read(from, &words);
                let converted = math.convert(x, to);
                math.words(converted)
            }
            ("fptrunc.round", &[x, rounding]) => {
                let direction = match self.metadata_text(rounding) {
                    "round.tonearest" => {
                        return self.float_cast(CastOp::FpTrunc, x, ty, inst.flags).map(Some);
                    }
                    "round.upward" => Direction::Up,
                    "round.downward" => Direction::Down,
                    "round.towardzero" => Direction::TowardZero,
                    other => return Err(Refusal::not_on_target(format!("conversion with `{other}`"))),
                };
                let to = self.float_kind(ty)?;
                self.each_float(ty, [x], FastMath::default(), |math, x, _| {
                    let converted = math.convert_toward(x, to, direction);
                    math.words(converted)
                })?
            }
            _ => return Ok(None),
        };
        Ok(Some(words))
    }

    fn fraction_and_exponent(&mut self, ty: TypeId, x: Value, licence: FastMath) -> Result<Words> {
        let exponent_ty = self.module.types.member(ty, 1).unwrap_or(TypeId::I32);
        let (bits, mut exponents) = (self.scalar_bits(exponent_ty), Elements::new());
        let mut words = self.each_float(x.ty, [x], licence, |math, x, _| {
            let (fraction, exponent) = math.split(x);
            let exponent = math.b.resize(&[exponent], 32, true, bits.div_ceil(32) as usize);
            exponents.push(math.b.cut_to(exponent, bits));
            math.words(fraction)
        })?;
        words.extend(self.join(exponent_ty, exponents));
        Ok(words)
    }

    /// The string of a `metadata !"..."` argument, or nothing.
    fn metadata_text(&self, value: Value) -> &'a str {
        let Some(&Constant::Metadata(node)) = self.module.constant(value) else { return "" };
        self.module.metadata_string(node).unwrap_or("")
    }

    /// Nothing is fused or reordered anyway. The rounding that such a call names is the one in force, which a
    /// single instruction obeys, and a sequence may not.
    pub(super) fn constrained(
        &mut self,
        inst: &Inst,
        name: &str,
        arguments: &[Value],
    ) -> Option<Result<Words>> {
        let (ty, texts) = (inst.ty, arguments.iter().map(|&value| self.metadata_text(value)));
        let rounding = texts.clone().find(|text| text.starts_with("round.") && *text != "round.tonearest");
        let operands = &arguments[..texts.take_while(|text| text.is_empty()).count()];
        let (&first, is_bfloat) = (operands.first()?, self.float_kind(ty).ok() == Some(FloatKind::BFloat));
        let obeys = match name {
            "fadd" | "fsub" | "fmul" | "fma" | "fmuladd" | "ldexp" => !is_bfloat,
            "fptrunc" | "sitofp" | "uitofp" => !is_bfloat && self.scalar_bits(first.ty) <= 32,
            _ => name == "frem",
        };
        if let Some(rounding) = rounding.filter(|_| !obeys) {
            return Some(Err(Refusal::unsupported(format!("this `{name}` under `{rounding}`"))));
        }
        let types = &self.module.types;
        let is_number = |ty| matches!(self.module[types.scalar(ty)], Type::Int { .. } | Type::Float(_));
        let has_shape =
            |value: &Value| is_number(value.ty) && types.vector_len(value.ty) == types.vector_len(ty);
        if !is_number(ty) || !has_shape(&first) || !(name == "powi" || operands.iter().all(has_shape)) {
            return None;
        }
        let are_alike = operands.iter().all(|value| value.ty == first.ty);
        match (BinaryOp::from_keyword(name), CastOp::from_keyword(name), operands) {
            (Some(op), _, [_, _]) if op.is_float() && are_alike && ty == first.ty => {
                Some(self.operate(float_op(op), operands, self.licence(inst)))
            }
            (_, Some(op), [_]) if op != CastOp::Trunc && name.contains("fp") => {
                Some(self.float_cast(op, first, ty, Flags::NONE))
            }
            (_, _, &[x, y])
                if matches!(name, "fcmp" | "fcmps") && are_alike && types.scalar(ty) == TypeId::I1 =>
            {
                let predicate = FloatPredicate::from_keyword(self.metadata_text(*arguments.get(2)?))?;
                Some(self.float_compare(predicate, x, y, ty))
            }
            _ if operation(name)
                .is_some_and(|(_, count)| count != operands.len() || !are_alike || ty != first.ty) =>
            {
                None
            }
            _ => self.float_intrinsic(inst, name, operands).transpose(),
        }
    }
}

/// The signed word that is nearest to a signed integer.
fn nearest_word(b: &mut Builder, value: &[Word]) -> Word {
    if value.len() == 1 {
        return value[0];
    }
    let [least, most] = [i32::MIN, i32::MAX].map(|end| Word::constant(end.into(), value.len()));
    let raised = b.extreme(value, &least, true, true);
    b.extreme(&raised, &most, true, false)[0]
}
