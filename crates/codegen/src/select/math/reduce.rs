//! `llvm.vector.reduce.*`.

use wavefence_ir::{BinaryOp, Flags, Inst, TypeId, Value};

use super::float::float_op;
use crate::build::{FloatOp, Word, Words};
use crate::refusal::Result;
use crate::select::Selector;

impl Selector<'_, '_> {
    /// The index of the first element that is not zero, or else the number of elements.
    pub(super) fn first_set_element(&mut self, vector: Value, ty: TypeId) -> Words {
        let (elements, bits) = (self.elements(vector), self.scalar_bits(vector.ty));
        let none = Word::constant(elements.len() as i128, self.len(ty));
        elements.iter().enumerate().rfold(none, |later, (index, element)| {
            let is_set = if bits == 1 {
                element[0].as_bool()
            } else {
                let whole = self.extended(element, bits, false, element.len());
                self.b.compare(wavefence_ir::IntPredicate::Ne, &whole, &Word::constant(0, whole.len()))
            };
            self.b.select(is_set, &Word::constant(index as i128, later.len()), &later)
        })
    }

    pub(super) fn reduce(&mut self, inst: &Inst, name: &str, arguments: &[Value]) -> Option<Result<Words>> {
        let (&vector, licence, bits) = (arguments.last()?, self.licence(inst), self.scalar_bits(inst.ty));
        let binary = BinaryOp::from_keyword(name);
        let float = match name {
            "fmin" | "fminimumnum" => Some(FloatOp::MinNum),
            "fmax" | "fmaximumnum" => Some(FloatOp::MaxNum),
            "fminimum" => Some(FloatOp::Minimum),
            "fmaximum" => Some(FloatOp::Maximum),
            _ => binary.filter(|op| op.is_float()).map(float_op),
        };
        if float.is_none() && binary.is_none() && !matches!(name, "smin" | "smax" | "umin" | "umax") {
            return None;
        }
        let combine = |this: &mut Self, ty: TypeId, a: &[Word], b: &[Word]| match (float, binary) {
            (Some(op), _) => this.licensed_operation(op, ty, &[a, b], licence),
            (_, Some(op)) => {
                let packed = this.packed_operation(op, ty, a, b);
                Ok(packed.unwrap_or_else(|| this.integer_operation(op, a, b, bits)))
            }
            _ => Ok(this.bounded_operation(name, ty, a, b)),
        };
        // A sum or a product of floats starts from a value of its own, and goes in order unless it is told.
        let start = (arguments.len() == 2).then(|| self.words(arguments[0]));
        let mut elements = self.elements(vector);
        if start.is_none() || inst.flags.contains(Flags::REASSOC) {
            // Neighbours first, so that few steps wait for each other.
            while elements.len() > 1 {
                let pairs = elements.chunks(2).map(|pair| match pair {
                    [a, b] => combine(self, inst.ty, a, b),
                    _ => Ok(pair[0].clone()),
                });
                elements = match pairs.collect() {
                    Ok(fewer) => fewer,
                    Err(refusal) => return Some(Err(refusal)),
                };
            }
        }
        let mut all = start.into_iter().chain(elements);
        let first = all.next()?;
        Some(all.try_fold(first, |so_far, next| combine(self, inst.ty, &so_far, &next)))
    }
}
