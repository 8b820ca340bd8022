//! What each operation asks of its operands, and the type of its result.

use rustc_hash::FxHashSet;

use super::require;
use crate::{
    Access, AtomicOp, BinaryOp, Call, Callee, CallingConvention, CastOp, Flags, InstKind, Module, Ordering,
    Type, TypeId, Types, Value,
};

type Checked<T> = Result<T, String>;

/// `written` is the result's type for the operations whose text gives it.
pub(crate) fn result_type(module: &mut Module, kind: &InstKind, written: TypeId) -> Checked<TypeId> {
    let (types, opcode) = (&module.types, kind.opcode());
    let show = |value: Value| types.display(value.ty);
    match *kind {
        InstKind::Binary { op, left, right } => {
            same_type(types, left, right)?;
            let (holds, what) = if op.is_float() {
                (of_floats(types, left.ty), "floats")
            } else {
                (of_integers(types, left.ty), "integers")
            };
            require!(holds, "`{op}` takes {what}, not `{}`", show(left));
            Ok(left.ty)
        }
        InstKind::FNeg { value } => {
            require!(of_floats(types, value.ty), "`fneg` takes floats, not `{}`", show(value));
            Ok(value.ty)
        }
        InstKind::Freeze { value } => Ok(value.ty),
        InstKind::Cast { op, value } => {
            let to = types.display(written);
            require!(
                can_cast(types, op, value.ty, written),
                "`{op}` cannot turn `{}` into `{to}`",
                show(value)
            );
            Ok(written)
        }
        InstKind::ICmp { left, right, .. } | InstKind::FCmp { left, right, .. } => {
            same_type(types, left, right)?;
            let comparable = match kind {
                InstKind::FCmp { .. } => of_floats(types, left.ty),
                _ => of_integers(types, left.ty) || types.address_space(left.ty).is_some(),
            };
            require!(comparable, "`{opcode}` cannot compare `{}`", show(left));
            Ok(shaped_like(&mut module.types, left.ty, TypeId::I1))
        }
        InstKind::Select { condition, if_true, if_false } => {
            same_type(types, if_true, if_false)?;
            let lane_by_lane =
                types.scalar(condition.ty) == TypeId::I1 && same_shape(types, condition.ty, if_true.ty);
            let holds = (condition.ty == TypeId::I1 || lane_by_lane) && if_true.ty != TypeId::TOKEN;
            require!(holds, "`{}` cannot select between values of `{}`", show(condition), show(if_true));
            Ok(if_true.ty)
        }
        InstKind::Phi { .. } => {
            require!(!matches!(written, TypeId::TOKEN | TypeId::METADATA), "a phi cannot have this type");
            Ok(written)
        }
        InstKind::GetElementPtr { source, base, indices } => {
            let shape = element_pointer_shape(module, source, base, &module[indices])?;
            let pointer = types.scalar(base.ty);
            Ok(shaped_like(&mut module.types, shape, pointer))
        }
        InstKind::Alloca { count, .. } => {
            require!(
                count.is_none_or(|count| is_integer(types, count.ty)),
                "the count of an `alloca` is an integer"
            );
            Ok(written)
        }
        InstKind::Load { pointer, access } => {
            check_access(types, opcode, pointer, written, access, &[Ordering::Release, Ordering::AcqRel])?;
            Ok(written)
        }
        InstKind::Store { pointer, value, access } => {
            check_access(types, opcode, pointer, value.ty, access, &[Ordering::Acquire, Ordering::AcqRel])?;
            Ok(TypeId::VOID)
        }
        InstKind::AtomicRmw { op, pointer, value, access } => {
            let fits = match types[types.scalar(value.ty)] {
                _ if is_scalable(types, value.ty) => false,
                Type::Int { .. } => !op.is_float(),
                Type::Float(_) => op.is_float() || op == AtomicOp::Xchg,
                Type::Pointer { .. } => op == AtomicOp::Xchg,
                _ => false,
            };
            require!(fits, "`atomicrmw {op}` does not take `{}`", show(value));
            check_access(types, opcode, pointer, value.ty, access, &[Ordering::Unordered])?;
            Ok(value.ty)
        }
        InstKind::CmpXchg { pointer, expected, new, access, failure, .. } => {
            same_type(types, expected, new)?;
            let comparable = matches!(types[new.ty], Type::Int { .. } | Type::Pointer { .. });
            require!(comparable, "`cmpxchg` takes integers or pointers, not `{}`", show(new));
            check_access(types, opcode, pointer, new.ty, access, &[Ordering::Unordered])?;
            let only_reads = matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
            require!(
                only_reads,
                "the ordering on failure is `monotonic`, `acquire` or `seq_cst`, not `{failure}`"
            );
            Ok(module.types.intern(Type::Struct { fields: [new.ty, TypeId::I1].into(), packed: false }))
        }
        InstKind::Fence { ordering, .. } => {
            require!(
                !matches!(ordering, Ordering::Unordered | Ordering::Monotonic),
                "a fence cannot be `{ordering}`"
            );
            Ok(TypeId::VOID)
        }
        InstKind::ExtractElement { vector, index } => lane_type(types, vector, index),
        InstKind::InsertElement { vector, element, index } => {
            let lane = lane_type(types, vector, index)?;
            require!(lane == element.ty, "`{}` is not an element of `{}`", show(element), show(vector));
            Ok(vector.ty)
        }
        InstKind::ShuffleVector { left, right, mask } => {
            same_type(types, left, right)?;
            let (element, len) = (types.scalar(left.ty), mask.len() as u32);
            let (lanes, result) = match types[left.ty] {
                Type::Vector { len: lanes, .. } => (2 * lanes, Type::Vector { len, element }),
                Type::ScalableVector { .. } => (1, Type::ScalableVector { len, element }),
                _ => return Err(format!("`shufflevector` takes vectors, not `{}`", show(left))),
            };
            require!(
                module[mask].iter().flatten().all(|&lane| lane < lanes),
                "the mask's entries must be below {lanes}"
            );
            Ok(module.types.intern(result))
        }
        InstKind::ExtractValue { aggregate, indices } => member_type(types, aggregate, &module[indices]),
        InstKind::InsertValue { aggregate, element, indices } => {
            let member = member_type(types, aggregate, &module[indices])?;
            require!(
                member == element.ty,
                "that member is a `{}`, not a `{}`",
                types.display(member),
                show(element)
            );
            Ok(aggregate.ty)
        }
        InstKind::Call(call) => check_call(module, &call, written).map(|()| written),
        InstKind::CondBr { condition, .. } => {
            require!(
                condition.ty == TypeId::I1,
                "a branch's condition is an `i1`, not `{}`",
                show(condition)
            );
            Ok(TypeId::VOID)
        }
        InstKind::Switch { value, cases, .. } => {
            require!(is_integer(types, value.ty), "`switch` takes an integer, not `{}`", show(value));
            let mut seen = FxHashSet::default();
            for &case in &module[cases] {
                require!(
                    module.is_integer_literal(case) && case.ty == value.ty,
                    "each case must be a literal of type `{}`",
                    show(value)
                );
                require!(seen.insert(case), "two cases have the same value");
            }
            Ok(TypeId::VOID)
        }
        InstKind::Ret { .. } | InstKind::Br { .. } | InstKind::Unreachable | InstKind::Unsupported { .. } => {
            Ok(written)
        }
    }
}

pub(crate) fn check_flags(types: &Types, kind: &InstKind, result: TypeId, flags: Flags) -> Checked<()> {
    use BinaryOp::*;
    if flags == Flags::NONE {
        return Ok(());
    }
    let allowed = match *kind {
        InstKind::Binary { op: Add | Sub | Mul | Shl, .. } | InstKind::Cast { op: CastOp::Trunc, .. } => {
            Flags::NUW | Flags::NSW
        }
        InstKind::Binary { op: UDiv | SDiv | LShr | AShr, .. } => Flags::EXACT,
        InstKind::Binary { op: Or, .. } => Flags::DISJOINT,
        InstKind::Cast { op: CastOp::ZExt, .. } => Flags::NNEG,
        InstKind::Cast { op: CastOp::UiToFp, .. } => Flags::NNEG | Flags::FAST,
        InstKind::Cast { op: CastOp::AddrSpaceCast, .. } => Flags::NONNULL,
        InstKind::ICmp { .. } => Flags::SAMESIGN,
        InstKind::GetElementPtr { .. } => Flags::INBOUNDS | Flags::NSW | Flags::NUW,
        InstKind::Binary { op: FAdd | FSub | FMul | FDiv | FRem, .. }
        | InstKind::Cast { op: CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp, .. }
        | InstKind::FNeg { .. }
        | InstKind::FCmp { .. } => Flags::FAST,
        InstKind::Select { .. } | InstKind::Phi { .. } | InstKind::Call(_) if holds_floats(types, result) => {
            Flags::FAST
        }
        _ => Flags::NONE,
    };
    if allowed.contains(flags) {
        return Ok(());
    }
    match flags.keywords(kind).find(|(flag, _)| !allowed.contains(*flag)) {
        Some((_, word)) => Err(format!("`{word}` does not apply to this `{}`", kind.opcode())),
        None => Ok(()),
    }
}

fn is_integer(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty], Type::Int { .. })
}

/// An integer, or a vector of them.
fn of_integers(types: &Types, ty: TypeId) -> bool {
    is_integer(types, types.scalar(ty))
}

fn of_floats(types: &Types, ty: TypeId) -> bool {
    matches!(types[types.scalar(ty)], Type::Float(_))
}

/// Floats, or an aggregate whose members are all the same floats.
fn holds_floats(types: &Types, ty: TypeId) -> bool {
    match &types[ty] {
        Type::Array { element, .. } => holds_floats(types, *element),
        Type::Struct { fields, .. } => fields
            .first()
            .is_some_and(|&first| of_floats(types, first) && fields.iter().all(|&field| field == first)),
        _ => of_floats(types, ty),
    }
}

fn same_type(types: &Types, left: Value, right: Value) -> Checked<()> {
    require!(
        left.ty == right.ty,
        "the operands differ in type: `{}` and `{}`",
        types.display(left.ty),
        types.display(right.ty)
    );
    Ok(())
}

/// Both are scalars, or vectors of one length.
fn same_shape(types: &Types, left: TypeId, right: TypeId) -> bool {
    types.vector_len(left) == types.vector_len(right) && is_scalable(types, left) == is_scalable(types, right)
}

fn is_scalable(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty], Type::ScalableVector { .. })
}

fn shaped_like(types: &mut Types, shape: TypeId, element: TypeId) -> TypeId {
    match types[shape] {
        Type::Vector { len, .. } => types.intern(Type::Vector { len, element }),
        Type::ScalableVector { len, .. } => types.intern(Type::ScalableVector { len, element }),
        _ => element,
    }
}

fn can_cast(types: &Types, op: CastOp, from: TypeId, to: TypeId) -> bool {
    use Type::{Byte, Float, Int, Pointer};
    let (source, target) = (types.scalar(from), types.scalar(to));
    let growth = types.bits(target).cmp(&types.bits(source));
    let lane_by_lane = match (op, &types[source], &types[target]) {
        (CastOp::BitCast, Int { .. } | Byte { .. } | Float(_), Int { .. } | Byte { .. } | Float(_))
        | (CastOp::BitCast, Byte { .. }, Pointer { .. })
        | (CastOp::BitCast, Pointer { .. }, Byte { .. }) => {
            return types.bits(from) == types.bits(to) && is_scalable(types, from) == is_scalable(types, to);
        }
        (CastOp::BitCast, Pointer { .. }, Pointer { .. }) => {
            return source == target && types.bits(from) == types.bits(to);
        }
        (CastOp::BitCast, Type::Target(_), _) => source == target,
        (CastOp::Trunc, Int { .. }, Int { .. }) | (CastOp::FpTrunc, Float(_), Float(_)) => growth.is_lt(),
        (CastOp::ZExt | CastOp::SExt, Int { .. }, Int { .. }) | (CastOp::FpExt, Float(_), Float(_)) => {
            growth.is_gt()
        }
        (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int { .. })
        | (CastOp::UiToFp | CastOp::SiToFp, Int { .. }, Float(_))
        | (CastOp::PtrToInt | CastOp::PtrToAddr, Pointer { .. }, Int { .. })
        | (CastOp::IntToPtr, Int { .. }, Pointer { .. }) => true,
        (CastOp::AddrSpaceCast, Pointer { .. }, Pointer { .. }) => source != target,
        _ => false,
    };
    lane_by_lane && same_shape(types, from, to)
}

/// Gives a type that is a vector exactly if the result is, and of its length.
fn element_pointer_shape(module: &Module, source: TypeId, base: Value, indices: &[Value]) -> Checked<TypeId> {
    let types = &module.types;
    require!(
        types.address_space(base.ty).is_some(),
        "the base is a pointer, not `{}`",
        types.display(base.ty)
    );
    require!(types.is_sized(source), "`{}` has no size", types.display(source));
    let (mut shape, mut current) = (base.ty, source);
    for (position, &index) in indices.iter().enumerate() {
        require!(of_integers(types, index.ty), "an index is an integer, not `{}`", types.display(index.ty));
        if types.vector_len(index.ty).is_some() {
            require!(
                types.vector_len(shape).is_none() || same_shape(types, shape, index.ty),
                "the vectors differ in length"
            );
            shape = index.ty;
        }
        current = match types[current] {
            _ if position == 0 => current,
            Type::Array { element, .. }
            | Type::Vector { element, .. }
            | Type::ScalableVector { element, .. } => element,
            Type::Struct { .. } => {
                let field = module.splat_unsigned(index).filter(|_| types.scalar(index.ty) == TypeId::I32);
                let field = field.ok_or("an index into a structure is an `i32` literal")?;
                types
                    .member(current, field)
                    .ok_or_else(|| format!("`{}` has no field {field}", types.display(current)))?
            }
            _ => return Err(format!("`{}` has no members to index", types.display(current))),
        };
    }
    Ok(shape)
}

fn check_access(
    types: &Types,
    opcode: &str,
    pointer: Value,
    ty: TypeId,
    access: Access,
    barred: &[Ordering],
) -> Checked<()> {
    require!(
        matches!(types[pointer.ty], Type::Pointer { .. }),
        "the address is a pointer, not `{}`",
        types.display(pointer.ty)
    );
    if access.elementwise {
        require!(access.ordering.is_some(), "only an atomic access can be `elementwise`");
        require!(access.ordering != Some(Ordering::SeqCst), "an `elementwise` access cannot be `seq_cst`");
        require!(
            matches!(types[ty], Type::Vector { element, .. } if types.bits(element) >= 8),
            "an `elementwise` access takes a vector whose elements are whole bytes, not `{}`",
            types.display(ty)
        );
    }
    let Some(ordering) = access.ordering else { return Ok(()) };
    require!(!barred.contains(&ordering), "`{opcode}` cannot be `{ordering}`");
    let is_plain = types[ty].is_scalar() || matches!(types[ty], Type::Vector { .. });
    let (bits, ty) = (types.bits(ty), types.display(ty));
    require!(is_plain, "an atomic access takes integers, floats or pointers, not `{ty}`");
    require!(
        bits >= 8 && bits.is_power_of_two(),
        "an atomic access is a power of two of bytes, which `{ty}` is not"
    );
    Ok(())
}

fn lane_type(types: &Types, vector: Value, index: Value) -> Checked<TypeId> {
    require!(types.vector_len(vector.ty).is_some(), "`{}` is not a vector", types.display(vector.ty));
    require!(is_integer(types, index.ty), "an index is an integer, not `{}`", types.display(index.ty));
    Ok(types.scalar(vector.ty))
}

fn member_type(types: &Types, aggregate: Value, indices: &[u32]) -> Checked<TypeId> {
    indices.iter().try_fold(aggregate.ty, |ty, &index| {
        types.member(ty, index.into()).ok_or_else(|| format!("`{}` has no member {index}", types.display(ty)))
    })
}

fn check_call(module: &Module, call: &Call, result: TypeId) -> Checked<()> {
    use CallingConvention::*;
    let (types, arguments) = (&module.types, &module[call.arguments]);
    let convention = call.calling_convention;
    require!(
        matches!(convention, C | Fast | Cold | Gfx | Other),
        "a function of `{convention}` cannot be called"
    );
    if let Type::Function { parameters, variadic, .. } = &types[call.signature] {
        let (given, taken) = (arguments.len(), parameters.len());
        require!(
            given == taken || *variadic && given > taken,
            "this passes {given} arguments for {taken} parameters"
        );
        for (number, (argument, &parameter)) in (1..).zip(arguments.iter().zip(parameters.iter())) {
            let (found, wanted) = (types.display(argument.ty), types.display(parameter));
            require!(argument.ty == parameter, "argument {number} is a `{found}`, not a `{wanted}`");
        }
    }
    match call.callee {
        Callee::Asm(asm) => check_constraints(types, &module[asm].constraints, arguments.len(), result),
        Callee::Value(_) => Ok(()),
    }
}

/// Outputs come first, then inputs, then clobbers. An indirect output is passed as an argument.
fn check_constraints(types: &Types, constraints: &str, arguments: usize, result: TypeId) -> Checked<()> {
    let (mut outputs, mut inputs, mut stage) = (0, 0, 0);
    for constraint in constraints.split(',').filter(|_| !constraints.is_empty()) {
        let (its_stage, is_output, is_input) = match constraint.as_bytes() {
            [] => return Err("a constraint of this inline assembly is empty".into()),
            [b'=', b'*', ..] => (0, false, true),
            [b'=', ..] => (0, true, false),
            [b'~', ..] => (2, false, false),
            [b'!', ..] => (1, false, false),
            _ => (1, false, true),
        };
        require!(its_stage >= stage, "constraints list outputs first, then inputs, then clobbers");
        let tied = constraint.parse::<usize>().ok();
        require!(
            tied.is_none_or(|output| output < outputs + inputs),
            "a constraint is tied to an output that is not there"
        );
        (outputs, inputs, stage) =
            (outputs + usize::from(is_output), inputs + usize::from(is_input), its_stage);
    }
    let fits = match &types[result] {
        Type::Void => outputs == 0,
        Type::Struct { fields, .. } => outputs > 1 && outputs == fields.len(),
        _ => outputs == 1,
    };
    require!(fits, "the constraints have {outputs} outputs, and the result is `{}`", types.display(result));
    require!(
        inputs == arguments,
        "the constraints have {inputs} inputs, and there are {arguments} arguments"
    );
    Ok(())
}
