//! The canonical forms of `atomicrmw`, as LLVM's InstCombine has them.
//!
//! With some constants an operation leaves memory as it was, and with others it leaves the constant. The first
//! kind becomes `or 0` or `fadd -0.0`, and the second `xchg`. None becomes a load or a store: it still reads and
//! writes, and so still continues a release sequence. Ordering, scope, alignment and metadata stay.

use std::fmt;

use wavefence_text::Span;

use crate::number::Format;
use crate::print::Speller;
use crate::{AtomicOp, Constant, FloatKind, FunctionId, InstId, InstKind, List, Module, Type, TypeId, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub rule: Rule,
    /// The operation as it was written.
    pub op: AtomicOp,
    pub span: Span,
    /// The instruction, less the metadata that is written after it.
    pub before: String,
    pub after: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Memory always ends up holding the operand.
    Saturating,
    /// Memory always keeps its value.
    Idempotent,
}

/// Rewrites every `atomicrmw` that is not volatile and has a canonical form. The result is in source order.
pub fn canonicalize(module: &mut Module) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for function in (0..module.functions.len()).map(FunctionId::new) {
        let insts = module[function].insts.iter().enumerate();
        let found: Vec<_> = insts
            .filter_map(|(index, inst)| Some((InstId::new(index), rule_for(module, &inst.kind)?)))
            .collect();
        if found.is_empty() {
            continue;
        }
        let spell = |module: &Module| {
            let speller = Speller::new(module, &module[function]);
            found.iter().map(|&(id, _)| speller.instruction(id).unwrap_or_default()).collect::<Vec<_>>()
        };
        let before = spell(module);
        for &(id, (rule, _)) in &found {
            module.functions[function.index()].insts[id.index()].kind =
                apply(module, module[function][id].kind, rule);
        }
        for ((&(id, (rule, op)), before), after) in found.iter().zip(before).zip(spell(module)) {
            rewrites.push(Rewrite { rule, op, span: module[function][id].span, before, after });
        }
    }
    rewrites
}

fn rule_for(module: &Module, kind: &InstKind) -> Option<(Rule, AtomicOp)> {
    use AtomicOp::*;
    use Special::*;
    let &InstKind::AtomicRmw { op, value, access, .. } = kind else { return None };
    // People who write `volatile` expect the operation that they wrote.
    let rule = match (op, special(module, value).filter(|_| !access.volatile)?) {
        (And | UMin, Zero)
        | (Or | UMax, AllOnes)
        | (Min, Least)
        | (Max, Greatest)
        | (FMax, Infinity)
        | (FMin, MinusInfinity)
        | (FAdd | FSub, NaN) => Rule::Saturating,
        (Add | Sub | Xor | UMax | FSub, Zero) | (And | UMin, AllOnes) | (Min, Greatest) | (Max, Least) => {
            Rule::Idempotent
        }
        _ => return None,
    };
    Some((rule, op))
}

fn apply(module: &mut Module, mut kind: InstKind, rule: Rule) -> InstKind {
    if let InstKind::AtomicRmw { op, value, .. } = &mut kind {
        (*op, *value) = match rule {
            Rule::Saturating => (AtomicOp::Xchg, *value),
            Rule::Idempotent => {
                (if op.is_float() { AtomicOp::FAdd } else { AtomicOp::Or }, identity(module, value.ty))
            }
        };
    }
    kind
}

/// 0 of an integer type, and -0.0 of a float type.
fn identity(module: &mut Module, ty: TypeId) -> Value {
    let (bits, is_float) = (module.types.bits(ty), matches!(module[ty], Type::Float(_)));
    let top = u64::from(is_float) << ((bits - 1) % 64);
    let constant = match bits {
        ..=64 if is_float => Constant::Float(top),
        ..=64 => Constant::Int(0),
        _ => Constant::Wide(List::append(&mut module.pools.words, (1..bits / 64).map(|_| 0).chain([top]))),
    };
    module.intern(ty, constant)
}

enum Special {
    /// Also +0.0.
    Zero,
    AllOnes,
    /// Of signed integers.
    Least,
    Greatest,
    Infinity,
    MinusInfinity,
    NaN,
}

fn special(module: &Module, value: Value) -> Option<Special> {
    let words = match module.constant(value)? {
        Constant::Int(bits) | Constant::Float(bits) => std::slice::from_ref(bits),
        &Constant::Wide(words) => &module[words],
        _ => return None,
    };
    let (&top, lower) = words.split_last()?;
    let sign = 1 << ((module.types.bits(value.ty) - 1) % 64);
    let (is_negative, magnitude) = (top & sign != 0, top & !sign);
    let lower_are = |fill| lower.iter().all(|&word| word == fill);
    let is_zero = magnitude == 0 && lower_are(0);
    let Type::Float(kind) = module[value.ty] else {
        let is_full = magnitude == sign - 1 && lower_are(u64::MAX);
        return match (is_negative, is_zero, is_full) {
            (false, true, _) => Some(Special::Zero),
            (true, true, _) => Some(Special::Least),
            (false, _, true) => Some(Special::Greatest),
            (true, _, true) => Some(Special::AllOnes),
            _ => None,
        };
    };
    let infinity = if kind == FloatKind::Fp128 { 0x7fff << 48 } else { Format::of(kind)?.infinity() };
    if magnitude == infinity && lower_are(0) {
        Some(if is_negative { Special::MinusInfinity } else { Special::Infinity })
    } else if magnitude >= infinity {
        Some(Special::NaN)
    } else {
        (is_zero && !is_negative).then_some(Special::Zero)
    }
}

/// The reason, in plain words.
impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rule, effect, form) = match self.rule {
            Rule::Saturating => ("saturating", "always leaves the constant in memory", "xchg"),
            Rule::Idempotent => {
                ("idempotent", "never changes memory", if self.op.is_float() { "fadd -0.0" } else { "or 0" })
            }
        };
        write!(f, "{rule}: `{}` with this constant {effect}, and is written `{form}`", self.op)
    }
}
