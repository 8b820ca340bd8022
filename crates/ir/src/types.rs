//! Types, interned, and their layout on amdgcn.
//!
//! Equal types have equal ids. Pointers are opaque, and a named type is its body: two structures with
//! the same fields are laid out alike, and nothing in code generation tells them apart.

use std::fmt;
use std::ops::Index;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::arena::{id, keywords};

id!(TypeId);

keywords!(FloatKind {
    Half = "half",
    BFloat = "bfloat",
    Float = "float",
    Double = "double",
    X86Fp80 = "x86_fp80",
    Fp128 = "fp128",
    PpcFp128 = "ppc_fp128",
});

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            FloatKind::Half | FloatKind::BFloat => 16,
            FloatKind::Float => 32,
            FloatKind::Double => 64,
            FloatKind::X86Fp80 => 80,
            FloatKind::Fp128 | FloatKind::PpcFp128 => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int {
        bits: u32,
    },
    /// `b8` and its kin: raw memory, which may hold a pointer. Nothing computes with it.
    Byte {
        bits: u32,
    },
    Float(FloatKind),
    Pointer {
        address_space: u32,
    },
    Vector {
        len: u32,
        element: TypeId,
    },
    Array {
        len: u64,
        element: TypeId,
    },
    Struct {
        fields: Rc<[TypeId]>,
        packed: bool,
    },
    Function {
        result: TypeId,
        parameters: Rc<[TypeId]>,
        variadic: bool,
    },
    Label,
    Metadata,
    Token,
    /// `<vscale x len x element>`, which no AMD GPU has.
    ScalableVector {
        len: u32,
        element: TypeId,
    },
    /// `target("name", ...)`, or a type of another architecture, by its text.
    Target(Rc<str>),
    /// A named structure with no body.
    Opaque(Rc<str>),
}

/// The width of a pointer, by the amdgcn data layout.
pub fn pointer_bits(address_space: u32) -> u32 {
    match address_space {
        2 | 3 | 5 | 6 | 15 => 32,
        7 => 160,
        8 => 128,
        9 => 192,
        _ => 64,
    }
}

#[derive(Clone, Debug)]
struct Entry {
    ty: Type,
    /// Saturates, so that the reader can refuse a type that is too large.
    bits: u64,
    align: u64,
    sized: bool,
    depth: u32,
    offsets: Box<[u64]>,
}

#[derive(Clone, Debug)]
pub struct Types {
    entries: Vec<Entry>,
    ids: FxHashMap<Type, TypeId>,
}

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    pub const I1: TypeId = TypeId(1);
    pub const I8: TypeId = TypeId(2);
    pub const I16: TypeId = TypeId(3);
    pub const I32: TypeId = TypeId(4);
    pub const I64: TypeId = TypeId(5);
    pub const HALF: TypeId = TypeId(6);
    pub const BFLOAT: TypeId = TypeId(7);
    pub const FLOAT: TypeId = TypeId(8);
    pub const DOUBLE: TypeId = TypeId(9);
    pub const LABEL: TypeId = TypeId(10);
    pub const METADATA: TypeId = TypeId(11);
    pub const TOKEN: TypeId = TypeId(12);
    /// The flat pointer. Those to the other address spaces of amdgcn follow it in order.
    pub const PTR: TypeId = TypeId(13);
}

const ADDRESS_SPACES: u32 = 10;
pub(crate) const SPELLED_LEVELS: u32 = 4;

impl Default for Types {
    fn default() -> Types {
        let mut types = Types {
            entries: Vec::with_capacity(56),
            ids: FxHashMap::with_capacity_and_hasher(56, Default::default()),
        };
        let floats = [FloatKind::Half, FloatKind::BFloat, FloatKind::Float, FloatKind::Double];
        let common = [Type::Void]
            .into_iter()
            .chain([1, 8, 16, 32, 64].map(|bits| Type::Int { bits }))
            .chain(floats.map(Type::Float))
            .chain([Type::Label, Type::Metadata, Type::Token])
            .chain((0..ADDRESS_SPACES).map(|address_space| Type::Pointer { address_space }));
        for ty in common {
            types.intern(ty);
        }
        types
    }
}

impl Type {
    /// Whether it can be the element of a vector.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Int { .. } | Type::Byte { .. } | Type::Float(_) | Type::Pointer { .. })
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.entries[id.index()].ty
    }
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let id = TypeId::new(self.entries.len());
        self.entries.push(self.lay_out(ty.clone()));
        self.ids.insert(ty, id);
        id
    }

    /// The id of a type, if the module has it.
    pub fn find(&self, ty: &Type) -> Option<TypeId> {
        self.ids.get(ty).copied()
    }

    pub fn pointer(&mut self, address_space: u32) -> TypeId {
        match address_space {
            0..ADDRESS_SPACES => TypeId(TypeId::PTR.0 + address_space),
            _ => self.intern(Type::Pointer { address_space }),
        }
    }

    /// The bits that a value has: 1 for `i1`, 96 for `<3 x i32>`.
    pub fn bits(&self, id: TypeId) -> u64 {
        self.entries[id.index()].bits
    }

    /// The bytes that a load or store touches: 12 for `<3 x i32>`.
    pub fn store_size(&self, id: TypeId) -> u64 {
        self.bits(id).div_ceil(8)
    }

    /// The bytes from one element of an array to the next: 16 for `<3 x i32>`.
    pub fn alloc_size(&self, id: TypeId) -> u64 {
        self.store_size(id).next_multiple_of(self.align(id))
    }

    /// The ABI alignment, in bytes.
    pub fn align(&self, id: TypeId) -> u64 {
        self.entries[id.index()].align
    }

    /// Whether the type has a size, and so may be in memory.
    pub fn is_sized(&self, id: TypeId) -> bool {
        self.entries[id.index()].sized
    }

    /// The byte offset of each field of a structure; empty for other types.
    pub fn field_offsets(&self, id: TypeId) -> &[u64] {
        &self.entries[id.index()].offsets
    }

    /// The type of a structure's field or an array's element, if there is one at `index`.
    pub fn member(&self, id: TypeId, index: u64) -> Option<TypeId> {
        match &self[id] {
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Type::Array { len, element } => (index < *len).then_some(*element),
            _ => None,
        }
    }

    /// A vector's element type, or any other type itself.
    pub fn scalar(&self, id: TypeId) -> TypeId {
        match self[id] {
            Type::Vector { element, .. } | Type::ScalableVector { element, .. } => element,
            _ => id,
        }
    }

    pub fn vector_len(&self, id: TypeId) -> Option<u32> {
        match self[id] {
            Type::Vector { len, .. } | Type::ScalableVector { len, .. } => Some(len),
            _ => None,
        }
    }

    /// The address space of a pointer, or of a vector of pointers.
    pub fn address_space(&self, id: TypeId) -> Option<u32> {
        match self[self.scalar(id)] {
            Type::Pointer { address_space } => Some(address_space),
            _ => None,
        }
    }

    /// How many types enclose the innermost one.
    pub fn depth(&self, id: TypeId) -> u32 {
        self.entries[id.index()].depth
    }

    /// The type as LLVM spells it, for messages. Deep or long aggregates are cut short.
    pub fn display(&self, id: TypeId) -> impl fmt::Display {
        Spelling { types: self, id, levels: SPELLED_LEVELS }
    }

    fn lay_out(&self, ty: Type) -> Entry {
        // Scalars and vectors are aligned to their size, rounded up to a power of two.
        let natural = |bits: u64| bits.div_ceil(8).next_power_of_two();
        let mut entry = Entry { ty, bits: 0, align: 1, sized: true, depth: 0, offsets: Box::default() };
        match &entry.ty {
            &Type::Int { bits } | &Type::Byte { bits } => {
                (entry.bits, entry.align) = (bits.into(), natural(bits.into()).min(8))
            }
            Type::Float(kind) => {
                (entry.bits, entry.align) = (kind.bits().into(), natural(kind.bits().into()));
            }
            &Type::Pointer { address_space } => {
                entry.bits = pointer_bits(address_space).into();
                entry.align = natural(entry.bits);
            }
            &Type::Vector { len, element } | &Type::ScalableVector { len, element } => {
                entry.bits = self.bits(element).saturating_mul(len.into());
                (entry.align, entry.depth) = (natural(entry.bits), 1);
            }
            &Type::Array { len, element } => {
                entry.bits = self.alloc_size(element).saturating_mul(len).saturating_mul(8);
                (entry.align, entry.sized) = (self.align(element), self.is_sized(element));
                entry.depth = self.depth(element) + 1;
            }
            Type::Struct { fields, packed } => {
                let round_up = |end: u64, align| end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                let (mut end, mut offsets) = (0, Vec::with_capacity(fields.len()));
                for &field in fields.iter() {
                    let align = if *packed { 1 } else { self.align(field) };
                    end = round_up(end, align);
                    offsets.push(end);
                    end = end.saturating_add(self.alloc_size(field));
                    entry.align = entry.align.max(align);
                    entry.sized &= self.is_sized(field);
                    entry.depth = entry.depth.max(self.depth(field) + 1);
                }
                entry.bits = round_up(end, entry.align).saturating_mul(8);
                entry.offsets = offsets.into();
            }
            // A named barrier, the one target type of amdgcn, is laid out as `<4 x i32>`.
            Type::Target(_) => (entry.bits, entry.align) = (128, 16),
            Type::Void
            | Type::Function { .. }
            | Type::Label
            | Type::Metadata
            | Type::Token
            | Type::Opaque(_) => {
                entry.sized = false;
            }
        }
        entry
    }
}

#[derive(Clone, Copy)]
struct Spelling<'t> {
    types: &'t Types,
    id: TypeId,
    levels: u32,
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 8;
        let Some(levels) = self.levels.checked_sub(1) else { return f.write_str("…") };
        let inner = |id| Spelling { id, levels, ..*self };
        let list = |ids: &[TypeId], last: Option<&str>| {
            let shown = ids.iter().take(MOST_SHOWN).map(|&id| inner(id).to_string());
            let rest = (ids.len() > MOST_SHOWN).then_some("…").into_iter().chain(last);
            shown.chain(rest.map(str::to_owned)).collect::<Vec<_>>().join(", ")
        };
        match &self.types[self.id] {
            Type::Void => f.write_str("void"),
            Type::Int { bits } => write!(f, "i{bits}"),
            Type::Byte { bits } => write!(f, "b{bits}"),
            Type::Float(kind) => kind.fmt(f),
            Type::Pointer { address_space: 0 } => f.write_str("ptr"),
            Type::Pointer { address_space } => write!(f, "ptr addrspace({address_space})"),
            Type::Vector { len, element } => write!(f, "<{len} x {}>", inner(*element)),
            Type::ScalableVector { len, element } => write!(f, "<vscale x {len} x {}>", inner(*element)),
            Type::Array { len, element } => write!(f, "[{len} x {}]", inner(*element)),
            Type::Struct { fields, packed: false } => write!(f, "{{ {} }}", list(fields, None)),
            Type::Struct { fields, packed: true } => write!(f, "<{{ {} }}>", list(fields, None)),
            Type::Function { result, parameters, variadic } => {
                write!(f, "{} ({})", inner(*result), list(parameters, variadic.then_some("...")))
            }
            Type::Label => f.write_str("label"),
            Type::Metadata => f.write_str("metadata"),
            Type::Token => f.write_str("token"),
            Type::Target(text) => f.write_str(text),
            Type::Opaque(name) => write!(f, "%{name}"),
        }
    }
}
