//! The intrinsics that vectorizers use to make vectors and to move their elements.

use smallvec::smallvec;
use wavefence_ir::{Type, TypeId, Value};

use crate::build::{Word, Words};
use crate::select::Selector;
use crate::select::value::Elements;

impl Selector<'_, '_> {
    /// `None` also where the types or the position do not fit each other.
    pub(super) fn rearrange(&mut self, ty: TypeId, name: &str, arguments: &[Value]) -> Option<Words> {
        let (module, types) = (self.module, &self.module.types);
        let (count, element) = (types.vector_len(ty).unwrap_or(1) as usize, types.scalar(ty));
        let position = || usize::try_from(module.unsigned(*arguments.last()?)?).ok();
        let elements = match (name.trim_end_matches(|letter: char| letter.is_ascii_digit()), arguments) {
            ("stepvector", []) => {
                (0..count).map(|index| Word::constant(index as i128, self.len(element))).collect()
            }
            ("get.active.lane.mask", &[first, end]) if element == TypeId::I1 => {
                let len = self.len(first.ty);
                let [first, end] = [first, end].map(|value| self.whole_words(value, false, len));
                let start = self.b.extreme(&first, &end, false, false);
                let left = self.b.sub_wide(&end, &start);
                let is_active =
                    |index| smallvec![self.b.is_less(&Word::constant(index, len), &left, false).into()];
                (0..count as i128).map(is_active).collect()
            }
            ("experimental.vector.extract.last.active", &[values, mask, otherwise])
                if [types.scalar(values.ty), otherwise.ty, types.scalar(mask.ty)] == [ty, ty, TypeId::I1] =>
            {
                let (pairs, otherwise) =
                    (self.elements(values).into_iter().zip(self.elements(mask)), self.words(otherwise));
                return Some(
                    pairs
                        .fold(otherwise, |last, (value, mask)| self.choose_words(ty, mask[0], &value, &last)),
                );
            }
            ("vector.reverse", &[vector]) => self.elements(vector).into_iter().rev().collect(),
            ("vector.extract", &[vector, _]) => {
                self.parts(&[vector], element)?.get(position()?..)?.get(..count)?.into()
            }
            ("vector.insert", &[vector, part, _]) => {
                let (mut all, part) = (self.elements(vector), self.parts(&[part], element)?);
                all.get_mut(position()?..)?.get_mut(..part.len())?.clone_from_slice(&part);
                all
            }
            ("vector.splice.left" | "vector.splice.right", &[a, b, _]) => {
                let first =
                    if name.ends_with("left") { position()? } else { count.checked_sub(position()?)? };
                self.parts(&[a, b], element)?.get(first..)?.get(..count)?.into()
            }
            ("vector.interleave", _) => {
                let (all, ways) = (self.parts(arguments, element)?, arguments.len());
                let pick = |index: usize| all.get(index % ways * (count / ways) + index / ways).cloned();
                (0..count).map(pick).collect::<Option<Elements>>()?
            }
            ("vector.deinterleave", &[vector]) => {
                let Type::Struct { fields, .. } = &module[ty] else { return None };
                let mut words = Words::new();
                for (index, &field) in fields.iter().enumerate() {
                    let all = self.parts(&[vector], types.scalar(field))?;
                    words.extend(self.join(field, all.into_iter().skip(index).step_by(fields.len())));
                }
                return Some(words);
            }
            _ => return None,
        };
        Some(self.join(ty, elements))
    }

    /// The elements of some vectors, end to end, if they are of this type.
    fn parts(&mut self, vectors: &[Value], element: TypeId) -> Option<Elements> {
        let are_alike = vectors.iter().all(|vector| self.module.types.scalar(vector.ty) == element);
        are_alike.then(|| vectors.iter().flat_map(|&vector| self.elements(vector)).collect())
    }
}
