//! Calls of intrinsics, held to the signatures that LLVM 22 gives them.
//!
//! `intrinsics.txt` is written by `cargo xtask isa`. Its lines are sorted, and each has a name, the result and the
//! parameters:
//!
//! | Notation | Type |
//! |---|---|
//! | `i32`, `float`, `void`, `p3` | That type; `p3` is `ptr addrspace(3)` |
//! | `4*i32`, `*i1` | A vector; a scalar or any vector of it |
//! | `{@0,i1}` | A structure |
//! | `@0`, `int@0`, `fp@0`, `vector@0`, `ptr@0` | Any type, or any of a kind, and the same wherever `@0` stands |
//! | `?` | A type derived from another, which is not checked |
//! | `i32!` | A literal |
//! | `...` | Any further arguments |

use super::require;
use crate::{Call, Constant, FloatKind, Module, Type, TypeId, Types};

const TABLE: &str = include_str!("intrinsics.txt");

/// Intrinsics that LLVM 7 to 21 gave other parameters, and that the reader does not upgrade.
const CHANGED: [&str; 5] = ["lifetime.", "objectsize", "masked.", "ptr.annotation", "var.annotation"];

/// The line of the table for one intrinsic.
#[derive(Clone, Copy)]
pub(crate) struct Intrinsic {
    name: &'static str,
    types: &'static str,
}

/// The name of an intrinsic that LLVM 22 has, without `llvm.` and the suffixes of its types.
pub fn intrinsic_name(full: &str) -> Option<&'static str> {
    const UNLISTED: [&str; 2] = ["experimental.noalias.scope.decl", "experimental.convergence."];
    let name = full.strip_prefix("llvm.")?;
    let unlisted = || UNLISTED.into_iter().find(|start| name.starts_with(start));
    Intrinsic::holding(name).map(|found| found.name).or_else(unlisted)
}

impl Intrinsic {
    /// From a name such as `llvm.fma.f32`. Only an overloaded intrinsic has types after its name.
    pub fn named(full: &str) -> Option<Intrinsic> {
        let name = full.strip_prefix("llvm.")?;
        if CHANGED.iter().any(|changed| name.starts_with(changed)) {
            return None;
        }
        Intrinsic::holding(name)
    }

    /// Takes a name without `llvm.`.
    fn holding(name: &str) -> Option<Intrinsic> {
        let found = [name.len()].into_iter().chain(name.rmatch_indices('.').map(|(end, _)| end));
        let found = found.filter_map(|end| Intrinsic::find(&name[..end])).next()?;
        (found.name == name || found.types.contains('@')).then_some(found)
    }

    fn find(name: &str) -> Option<Intrinsic> {
        let mut rest = TABLE;
        while !rest.is_empty() {
            let start = rest[..rest.len() / 2].rfind('\n').map_or(0, |end| end + 1);
            let (line, after) = rest[start..].split_once('\n')?;
            let (found, types) = line.trim_end().split_once(' ')?;
            rest = match found.cmp(name) {
                std::cmp::Ordering::Equal => return Some(Intrinsic { name: found, types }),
                std::cmp::Ordering::Less => after,
                std::cmp::Ordering::Greater => &rest[..start],
            };
        }
        None
    }

    /// Gives a mask of the arguments that must be literals.
    pub fn check_signature(self, types: &Types, signature: TypeId) -> Result<u64, String> {
        let Type::Function { result, parameters, .. } = &types[signature] else { return Ok(0) };
        let Intrinsic { name, types: patterns } = self;
        let (patterns, variadic) =
            patterns.strip_suffix(" ...").map_or((patterns, false), |rest| (rest, true));
        let (given, taken) = (parameters.len(), patterns.matches(' ').count());
        require!(
            given == taken || variadic && given > taken,
            "`llvm.{name}` takes {taken} arguments, and this passes {given}"
        );
        let mut matcher = Matcher { types, slots: [None; 10] };
        let mut literals = 0;
        for (number, (pattern, &ty)) in
            patterns.split(' ').zip([result].into_iter().chain(&**parameters)).enumerate()
        {
            let bare = pattern.trim_end_matches('!');
            if !matcher.matches(bare, ty) {
                let place = if number == 0 { "the result".into() } else { format!("argument {number}") };
                let (wanted, found) = (matcher.describe(bare), types.display(ty));
                return Err(format!("{place} of `llvm.{name}` is {wanted}, not `{found}`"));
            }
            literals |= u64::from(bare != pattern) << number >> 1;
        }
        check_relations(types, name, *result, parameters)?;
        Ok(literals)
    }
}

/// What the table cannot say of the types, and the code generator relies on.
fn check_relations(types: &Types, name: &str, result: TypeId, parameters: &[TypeId]) -> Result<(), String> {
    const ELEMENTWISE: [&str; 10] = [
        "scmp",
        "ucmp",
        "fptosi.sat",
        "fptoui.sat",
        "lrint",
        "llrint",
        "lround",
        "llround",
        "ldexp",
        "fptrunc.round",
    ];
    if let Some((&vector, start)) = parameters.split_last().filter(|_| name.starts_with("vector.reduce.")) {
        let element = types.scalar(vector);
        require!(
            start.iter().chain([&result]).all(|&ty| ty == element),
            "`llvm.{name}` of `{}` works in `{}`",
            types.display(vector),
            types.display(element)
        );
        let is_float = matches!(types[element], Type::Float(_));
        let (fits, kind) = match name.starts_with("vector.reduce.f") {
            true => (is_float, "floats"),
            false => (matches!(types[element], Type::Int { .. }), "integers"),
        };
        require!(fits, "`llvm.{name}` takes a vector of {kind}");
    } else if ELEMENTWISE.contains(&name) {
        let mut values = parameters.iter().filter(|&&ty| types[ty] != Type::Metadata);
        require!(
            values.all(|&ty| types.vector_len(ty) == types.vector_len(result)),
            "the result and the arguments of `llvm.{name}` must have as many elements"
        );
        let orders = name.ends_with("cmp");
        require!(!orders || types.scalar(result) != TypeId::I1, "the result of `llvm.{name}` needs two bits");
    }
    Ok(())
}

/// `literals` is what [`Intrinsic::check_signature`] gave.
pub(crate) fn check_literals(module: &Module, call: &Call, literals: u64) -> Result<(), String> {
    for (index, &argument) in module[call.arguments].iter().enumerate().take(64) {
        let is_literal = || {
            matches!(
                module.constant(argument),
                Some(Constant::Int(_) | Constant::Float(_) | Constant::Wide(_))
            )
        };
        require!(
            literals >> index & 1 == 0 || is_literal(),
            "argument {} of this intrinsic must be a literal",
            index + 1
        );
    }
    Ok(())
}

struct Matcher<'t> {
    types: &'t Types,
    /// What each `@` stands for, once it has been met.
    slots: [Option<TypeId>; 10],
}

impl Matcher<'_> {
    fn matches(&mut self, pattern: &str, ty: TypeId) -> bool {
        let types = self.types;
        if let Some(patterns) = pattern.strip_prefix('{') {
            let patterns = patterns.trim_end_matches('}').split(',');
            let Type::Struct { fields, packed: false } = &types[ty] else { return false };
            return patterns.clone().count() == fields.len()
                && patterns.zip(fields.iter()).all(|(pattern, &field)| self.matches(pattern, field));
        }
        if let Some((len, element)) = pattern.split_once('*') {
            return (len.is_empty() || len.parse().ok() == types.vector_len(ty))
                && self.matches(element, types.scalar(ty));
        }
        if let Some((kind, slot)) = slot_of(pattern) {
            let is_of_kind = match kind {
                "int" => matches!(types[types.scalar(ty)], Type::Int { .. }),
                "fp" => matches!(types[types.scalar(ty)], Type::Float(_)),
                "vector" => types.vector_len(ty).is_some(),
                "ptr" => matches!(types[ty], Type::Pointer { .. }),
                _ => true,
            };
            return is_of_kind && *self.slots[slot].get_or_insert(ty) == ty;
        }
        let number_after = |letter| pattern.strip_prefix(letter).and_then(|digits: &str| digits.parse().ok());
        match types[ty] {
            _ if pattern == "?" => true,
            Type::Int { bits } => number_after('i') == Some(bits),
            Type::Pointer { address_space } => number_after('p') == Some(address_space),
            Type::Float(kind) => FloatKind::from_keyword(pattern) == Some(kind),
            Type::Void => pattern == "void",
            Type::Token => pattern == "token",
            Type::Metadata => pattern == "metadata",
            _ => false,
        }
    }

    fn describe(&self, pattern: &str) -> String {
        if pattern.starts_with('{') {
            return format!("a structure of {} fields of other types", pattern.split(',').count());
        }
        match (pattern.split_once('*'), slot_of(pattern)) {
            (Some(("", element)), _) => format!("{} or a vector of it", self.describe(element)),
            (Some((len, element)), _) => format!("a vector of {len} of {}", self.describe(element)),
            (_, Some((kind, slot))) => match (self.slots[slot], kind) {
                (Some(ty), _) => format!("`{}`", self.types.display(ty)),
                (_, "int") => "an integer".into(),
                (_, "fp") => "a float".into(),
                (_, "vector") => "a vector".into(),
                _ => "a pointer".into(),
            },
            _ => match pattern.strip_prefix('p') {
                Some("0") => "`ptr`".into(),
                Some(space) => format!("`ptr addrspace({space})`"),
                None => format!("`{pattern}`"),
            },
        }
    }
}

fn slot_of(pattern: &str) -> Option<(&str, usize)> {
    let (kind, slot) = pattern.split_once('@')?;
    Some((kind, slot.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_found_and_fits_the_matcher() {
        for line in TABLE.lines() {
            let (name, types) = line.split_once(' ').unwrap();
            assert_eq!(Intrinsic::find(name).map(|found| found.types), Some(types));
            assert!(types.split(' ').count() < 64, "{line}");
            let patterns = types.split([' ', ',', '}', '!']);
            assert!(patterns.filter_map(slot_of).all(|(_, slot)| slot < 10), "{line}");
        }
    }

    #[test]
    fn the_longest_name_wins_and_only_overloads_have_suffixes() {
        let name = |full| Intrinsic::named(full).map(|found| found.name);
        assert_eq!(name("llvm.memcpy.inline.p0.p1.i64"), Some("memcpy.inline"));
        assert_eq!(name("llvm.memcpy.p0i8.p1i8.i64"), Some("memcpy"));
        assert_eq!(name("llvm.amdgcn.s.barrier"), Some("amdgcn.s.barrier"));
        assert_eq!(name("llvm.amdgcn.s.barrier.of.the.future"), None);
    }
}
