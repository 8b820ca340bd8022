//! Calls of old intrinsics, read as what LLVM turns them into.

use wavefence_text::Span;

use super::{Reader, Result, fail};
use crate::verify::is_overload;
use crate::{
    Access, AtomicOp, Attachment, Call, Callee, CastOp, Constant, Flags, InstKind, List, Metadata, Ordering,
    SyncScope, Type, TypeId, Value, ValueKind,
};

/// Old names after `llvm.`, and the present ones.
const RENAMED: [(&str, &str); 5] = [
    ("amdgcn.alignbit", "fshr"),
    ("amdgcn.ldexp", "ldexp"),
    ("experimental.vector.reduce.v2.fadd", "vector.reduce.fadd"),
    ("experimental.vector.reduce.v2.fmul", "vector.reduce.fmul"),
    ("flt.rounds", "get.rounding"),
];

/// Intrinsics that gained a last argument, which is `false` for old calls, with how many they had before.
const GAINED_A_FLAG: [(&str, usize); 4] =
    [("ctlz", 1), ("cttz", 1), ("amdgcn.wmma.i32.16x16x64.iu8", 7), ("amdgcn.swmmac.i32.16x16x128.iu8", 8)];

const FLAT: u32 = 0;
const LOCAL: u32 = 3;
const PRIVATE: u64 = 5;

impl<'a> Reader<'a> {
    /// Changes the call, or adds the instructions that replace it and gives their result.
    pub(super) fn upgrade(&mut self, call: &mut Call, ty: TypeId, start: Span) -> Result<Option<Value>> {
        let Some(full) = self.intrinsic_name(call) else { return Ok(None) };
        let name = &full["llvm.".len()..];
        if let Some(op) = atomic_op(name) {
            return self.upgrade_atomic(op, call, ty, start).map(Some);
        }
        let family = name.split('.').next().unwrap_or(name);
        let renamed = RENAMED.iter().find(|row| is_overload(name, row.0));
        let name = match (family, call.arguments.len(), renamed) {
            (.., Some((_, new))) => format!("llvm.{new}"),
            ("memcpy" | "memmove" | "memset", 5, _) if is_overload(name, family) => {
                let (name, pointers) = (full.to_owned(), if family == "memset" { 1 } else { 2 });
                self.move_alignment_to_pointers(call, pointers);
                name
            }
            (_, count, _)
                if GAINED_A_FLAG.iter().any(|&(old, before)| count == before && is_overload(name, old)) =>
            {
                let name = full.to_owned();
                self.add_false_argument(call);
                name
            }
            _ => return Ok(None),
        };
        let arguments = self.module[call.arguments].to_vec();
        call.signature = self.signature(ty, &arguments);
        // The new name is left undeclared, so that the call implies its declaration.
        let global = self.add_global(name.into(), self.since(start));
        call.callee = Callee::Value(Value::new(TypeId::PTR, ValueKind::Global(global)));
        Ok(None)
    }

    fn add_false_argument(&mut self, call: &mut Call) {
        let added = self.module.intern(TypeId::I1, Constant::Int(0));
        let arguments = [&self.module[call.arguments], &[added][..]].concat();
        let attributes = [&self.module[call.argument_attributes], &[Default::default()][..]].concat();
        call.arguments = List::append(&mut self.module.pools.values, arguments);
        call.argument_attributes = List::append(&mut self.module.pools.parameter_attributes, attributes);
    }

    /// Until LLVM 7, the fourth argument of a block copy was the alignment of its pointers.
    fn move_alignment_to_pointers(&mut self, call: &mut Call, pointers: usize) {
        let (mut arguments, mut attributes) =
            (self.module[call.arguments].to_vec(), self.module[call.argument_attributes].to_vec());
        let bytes = self.module.unsigned(arguments.remove(3)).and_then(|bytes| u32::try_from(bytes).ok());
        attributes.remove(3);
        attributes[..pointers]
            .iter_mut()
            .for_each(|pointer| pointer.align = bytes.filter(|bytes| bytes.is_power_of_two()));
        call.arguments = List::append(&mut self.module.pools.values, arguments);
        call.argument_attributes = List::append(&mut self.module.pools.parameter_attributes, attributes);
    }

    /// The arguments are a pointer and a value, then perhaps an ordering, a scope that never had an effect,
    /// and whether the access is volatile.
    fn upgrade_atomic(&mut self, op: AtomicOp, call: &Call, ty: TypeId, start: Span) -> Result<Value> {
        let arguments = &self.module[call.arguments];
        let (pointer, mut value) = match *arguments {
            [pointer, value, ..] if value.ty == ty => (pointer, value),
            _ => {
                return fail(
                    self.since(start),
                    "this intrinsic takes a pointer and a value of its result's type",
                );
            }
        };
        let ordering = match arguments.get(2).and_then(|&ordering| self.module.unsigned(ordering)) {
            Some(2) => Ordering::Monotonic,
            Some(4) => Ordering::Acquire,
            Some(5) => Ordering::Release,
            Some(6) => Ordering::AcqRel,
            _ => Ordering::SeqCst,
        };
        let volatile = arguments.get(4).is_some_and(|&volatile| self.module.unsigned(volatile) != Some(0));
        // Before there was a `bfloat`, its vectors were passed as integers.
        if let Type::Vector { len, element: TypeId::I16 } = self.module[ty] {
            let floats = self.module.types.intern(Type::Vector { len, element: TypeId::BFLOAT });
            value = self.body.push(InstKind::Cast { op: CastOp::BitCast, value }, floats, Flags::NONE);
        }
        let scope = SyncScope { span: self.since(start), is_written: false, implied_agent: true };
        let access = Access {
            align: self.atomic_alignment(ty),
            volatile,
            elementwise: false,
            ordering: Some(ordering),
            scope,
        };
        let kind = InstKind::AtomicRmw { op, pointer, value, access };
        self.checked_type(&kind, TypeId::VOID, Flags::NONE, start)?;
        let mut result = self.body.push(kind, value.ty, Flags::NONE);
        let attachments = self.promises(pointer, op == AtomicOp::FAdd && ty == TypeId::FLOAT, scope.span);
        self.body.insts.last_mut().into_iter().for_each(|inst| inst.attachments = attachments);
        if result.ty != ty {
            result = self.body.push(InstKind::Cast { op: CastOp::BitCast, value: result }, ty, Flags::NONE);
        }
        Ok(result)
    }

    /// The metadata that gets the native instruction, which the intrinsic always gave.
    fn promises(&mut self, pointer: Value, adds_floats: bool, span: Span) -> List<Attachment<'static>> {
        let address_space = self.module.types.address_space(pointer.ty);
        let mut promises = Vec::new();
        if address_space == Some(FLAT) {
            let bounds = [PRIVATE, PRIVATE + 1].map(|bound| {
                let bound = self.module.intern(TypeId::I32, Constant::Int(bound));
                self.add_node(Metadata::Value(bound))
            });
            promises.push(("noalias.addrspace", List::append(&mut self.module.pools.nodes, bounds)));
        }
        if address_space != Some(LOCAL) {
            promises.push(("amdgpu.no.fine.grained.memory", List::EMPTY));
            promises.extend(adds_floats.then_some(("amdgpu.ignore.denormal.mode", List::EMPTY)));
        }
        let start = self.module.pools.attachments.len();
        for (name, elements) in promises {
            let node = self.add_node(Metadata::Tuple(elements));
            self.module.pools.attachments.push(Attachment { name, node, span });
        }
        List::since(start, &self.module.pools.attachments)
    }
}

fn atomic_op(name: &str) -> Option<AtomicOp> {
    const FLOATS: [(&str, AtomicOp); 3] =
        [("fadd", AtomicOp::FAdd), ("fmin", AtomicOp::FMin), ("fmax", AtomicOp::FMax)];
    const INTEGERS: [(&str, AtomicOp); 6] = [
        ("atomic.inc", AtomicOp::UIncWrap),
        ("atomic.dec", AtomicOp::UDecWrap),
        ("atomic.cond.sub", AtomicOp::USubCond),
        ("atomic.cond.sub.u32", AtomicOp::USubCond),
        ("atomic.csub", AtomicOp::USubSat),
        ("global.atomic.csub", AtomicOp::USubSat),
    ];
    let name = name.strip_prefix("amdgcn.")?;
    let find = |name: &str, table: &[(&str, AtomicOp)]| {
        table.iter().find(|row| is_overload(name, row.0)).map(|row| row.1)
    };
    let float = ["ds.", "global.atomic.", "flat.atomic."].iter().find_map(|space| name.strip_prefix(space));
    float.and_then(|rest| find(rest, &FLOATS)).or_else(|| find(name, &INTEGERS))
}
