//! Calls of intrinsics, held to the signatures that LLVM gives them.
//!
//! `intrinsics.txt` has those of LLVM 24, and is written by `cargo xtask isa`. `other_intrinsics.txt` has those of
//! LLVM 22 that 24 changed or dropped, and the marks with a mask of stages that LLVM's main branch has. A call may
//! fit either. The lines are sorted, and each has a name, the result and the parameters:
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

const TABLES: [&str; 2] = [include_str!("intrinsics.txt"), include_str!("other_intrinsics.txt")];

/// Intrinsics that LLVM 7 to 21 gave other parameters, and that the reader does not upgrade.
const CHANGED: [&str; 5] = ["lifetime.", "objectsize", "masked.", "ptr.annotation", "var.annotation"];

/// What the tables have for the name of a declaration.
#[derive(Clone, Copy)]
pub(crate) struct Intrinsic<'a> {
    name: &'static str,
    signatures: [Option<&'static str>; 2],
    /// The rest of the name, with its first dot.
    suffix: &'a str,
}

/// The name of a known intrinsic, without `llvm.` and the suffixes of its types.
pub fn intrinsic_name(full: &str) -> Option<&'static str> {
    Intrinsic::named(full).map(|found| found.name)
}

/// Whether a name is `base` with nothing after it but the names of types.
pub(crate) fn is_overload(name: &str, base: &str) -> bool {
    name.strip_prefix(base).and_then(count_types).is_some()
}

/// How many types a suffix such as `.v4f32.p1` names, if it holds nothing else.
///
/// LLVM reads any suffix of an overloaded name, and its own tests are careless: `.v2half`, `.v216`, or a `.p1` for a
/// pointer that is not open. So a part need only start as a type does, and a pointer after the first is not counted.
fn count_types(suffix: &str) -> Option<usize> {
    let mut parts = suffix.split('.');
    parts.next().filter(|before| before.is_empty())?;
    let mut count = 0;
    for part in parts {
        let is_sized =
            |kind: &str| part.strip_prefix(kind).is_some_and(|rest| rest.starts_with(char::is_numeric));
        count += usize::from(count == 0 || !is_sized("p"));
        if part.starts_with("s_") || (is_sized("p") && part.contains("s_")) {
            // The name of a structure may hold dots.
            break;
        }
        let is_type = ["i", "b", "f", "bf", "ppcf", "v", "nxv", "a", "p"].into_iter().any(is_sized)
            || matches!(part, "half" | "bfloat" | "float" | "double")
            || part.starts_with("sl_")
            || part.starts_with("f_");
        if !is_type {
            return None;
        }
    }
    Some(count)
}

/// How many types a name with this signature may end in.
fn count_overloads(signature: &str) -> usize {
    let slots = signature.split([' ', ',', '}', '!']).filter_map(slot_of).map(|(_, slot)| slot + 1);
    slots.max().unwrap_or(0) + signature.matches('?').count()
}

/// The name and the signature on a table's line.
fn find(mut table: &'static str, name: &str) -> Option<(&'static str, &'static str)> {
    while !table.is_empty() {
        let start = table[..table.len() / 2].rfind('\n').map_or(0, |end| end + 1);
        let (line, after) = table[start..].split_once('\n')?;
        let (found, signature) = line.trim_end().split_once(' ')?;
        table = match found.cmp(name) {
            std::cmp::Ordering::Equal => return Some((found, signature)),
            std::cmp::Ordering::Less => after,
            std::cmp::Ordering::Greater => &table[..start],
        };
    }
    None
}

impl<'a> Intrinsic<'a> {
    /// From a name such as `llvm.fma.f32`. What follows a known name must be types, and no more of them than it
    /// leaves open. So an intrinsic of a later LLVM is never taken for one with a shorter name.
    pub fn named(full: &'a str) -> Option<Intrinsic<'a>> {
        let name = full.strip_prefix("llvm.")?;
        let mut ends = [name.len()].into_iter().chain(name.rmatch_indices('.').map(|(end, _)| end));
        let found = ends.find_map(|end| {
            let lines = TABLES.map(|table| find(table, &name[..end]));
            let signatures = lines.map(|line| Some(line?.1));
            Some(Intrinsic { name: lines[0].or(lines[1])?.0, signatures, suffix: &name[end..] })
        })?;
        let open = found.signatures.into_iter().flatten().map(count_overloads).max()?;
        (count_types(found.suffix)? <= open).then_some(found)
    }

    /// Gives a mask of the arguments that must be literals.
    pub fn check(self, types: &Types, signature: TypeId) -> Result<u64, String> {
        if CHANGED.iter().any(|changed| self.name.starts_with(changed)) {
            return Ok(0);
        }
        // Many names end in a width such as `.b128`, which is also the name of a byte type.
        let bytes = self.suffix.split('.').filter(|part| part.starts_with('b') && *part != "bf16");
        for part in bytes {
            let Type::Function { result, parameters, .. } = &types[signature] else { break };
            require!(
                parameters.iter().chain([result]).any(|&ty| types.display(ty).to_string() == part),
                "`llvm.{}{}` is not a known intrinsic",
                self.name,
                self.suffix
            );
        }
        let mut results =
            self.signatures.into_iter().flatten().map(|it| self.check_against(it, types, signature));
        let first = results.next().expect("a table has the name");
        first.or_else(|fault| results.find(Result::is_ok).unwrap_or(Err(fault)))
    }

    fn check_against(self, patterns: &str, types: &Types, signature: TypeId) -> Result<u64, String> {
        let Type::Function { result, parameters, .. } = &types[signature] else { return Ok(0) };
        let name = self.name;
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

/// `literals` is what [`Intrinsic::check`] gave.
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
        for (table, line) in TABLES.into_iter().flat_map(|table| table.lines().map(move |line| (table, line)))
        {
            let (name, types) = line.split_once(' ').unwrap();
            assert_eq!(find(table, name), Some((name, types)));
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
        assert_eq!(name("llvm.amdgcn.raw.ptr.buffer.load.future.lds"), None);
        assert_eq!(name("llvm.amdgcn.raw.ptr.buffer.load.sl_v4f32i32s"), Some("amdgcn.raw.ptr.buffer.load"));
        assert_eq!(name("llvm.memcpy.p0s_struct.a.bs.p1i8.i64"), Some("memcpy"));
        assert_eq!(name("llvm.vector.reduce.fmin.v2half"), Some("vector.reduce.fmin"));
        assert_eq!(name("llvm.umax.v216"), Some("umax"));
        assert_eq!(name("llvm.amdgcn.cluster.load.b32.i32.p1"), Some("amdgcn.cluster.load.b32"));
        assert_eq!(name("llvm.fabs.f32.future"), None);
        assert_eq!(name("llvm.amdgcn.rcp.f32.f16"), None);
    }

    /// Were one of today's intrinsics not in the table, its name would not pass for another's.
    #[test]
    fn no_name_in_the_table_is_an_overload_of_a_shorter_one() {
        for name in TABLES[0].lines().filter_map(|line| line.split(' ').next()) {
            let shorter = name.rmatch_indices('.').find_map(|(end, _)| find(TABLES[0], &name[..end]));
            let Some((shorter, signature)) = shorter else { continue };
            let count = count_types(&name[shorter.len()..]);
            assert!(count.is_none_or(|count| count > count_overloads(signature)), "{name}");
        }
    }
}
