//! The module: its globals, and the arenas that everything else points into.

use std::borrow::Cow;
use std::ops::Index;

use rustc_hash::FxHashMap;
use wavefence_text::Span;

use crate::arena::{List, id, keywords};
use crate::constant::Scalar;
use crate::inst::operand_fields;
use crate::{
    Attachment, Attribute, BlockId, Call, Constant, ConstantId, Function, FunctionId, InlineAsm, InlineAsmId,
    InstKind, Metadata, MetadataId, ParameterAttributes, SyncScope, Type, TypeId, Types, Value, ValueKind,
};

id!(GlobalId);

#[derive(Clone, Debug, Default)]
pub struct Module<'a> {
    /// The whole text, which spans index.
    pub source: &'a str,
    /// The part of the text that was read: all of it, unless it is an offload bundle.
    pub span: Span,
    pub triple: Option<&'a str>,
    /// The first `module asm`. Its text is not kept.
    pub module_asm: Option<Span>,
    pub types: Types,
    /// Variables, functions and aliases, in order of first mention.
    pub globals: Vec<Global<'a>>,
    /// Definitions and declarations in source order, then intrinsics that are called and not declared.
    pub functions: Vec<Function<'a>>,
    /// Such as `llvm.module.flags`, with the nodes that each lists.
    pub named_metadata: Vec<(&'a str, List<MetadataId>)>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) scalars: FxHashMap<Scalar, ConstantId>,
    /// Where each constant expression stands, for printing.
    pub(crate) written_constants: FxHashMap<ConstantId, Span>,
    pub(crate) metadata: Vec<Metadata<'a>>,
    pub(crate) inline_asm: Vec<InlineAsm>,
    pub(crate) pools: Pools<'a>,
}

#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// Without `@`, quotes or escapes.
    pub name: Cow<'a, str>,
    /// The name where it is defined.
    pub span: Span,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub kind: GlobalKind<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum GlobalKind<'a> {
    Variable(Variable<'a>),
    Function(FunctionId),
    /// An alias or ifunc, with its target. Aliases form no cycle.
    Alias(Value),
    /// Not defined, or defined with an error. Every function that uses it is broken.
    Broken,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub ty: TypeId,
    /// `None` if it is defined elsewhere.
    pub initializer: Option<Value>,
    /// In bytes, if it is written.
    pub align: Option<u32>,
    pub constant: bool,
    pub section: Option<&'a str>,
    pub attachments: List<Attachment<'static>>,
}

keywords!(Linkage {
    External = "external",
    Private = "private",
    Internal = "internal",
    AvailableExternally = "available_externally",
    LinkOnce = "linkonce",
    LinkOnceOdr = "linkonce_odr",
    Weak = "weak",
    WeakOdr = "weak_odr",
    Common = "common",
    Appending = "appending",
    ExternWeak = "extern_weak",
});

keywords!(Visibility {
    Default = "default",
    Hidden = "hidden",
    Protected = "protected",
});

impl<'a> Module<'a> {
    /// Every value that an instruction or constant expression reads.
    #[inline(always)] // Saves 51,000 calls on a kernel of 14,000 lines.
    pub fn operands<'m>(&'m self, kind: &'m InstKind) -> impl Iterator<Item = Value> + Clone + use<'m> {
        // The fields that are there come first.
        let (mut fields, list) = operand_fields!(kind);
        let mut list = self[list].iter();
        std::iter::from_fn(move || {
            let first = fields[0];
            fields = [fields[1], fields[2], None];
            first.or_else(|| list.next()).copied()
        })
    }

    /// The target of each edge that leaves a terminator. A block may come more than once.
    pub fn successors(&self, kind: &InstKind) -> impl Iterator<Item = BlockId> + Clone + use<'_> {
        let (fields, list) = match *kind {
            InstKind::Br { target } => ([Some(target), None], List::EMPTY),
            InstKind::CondBr { if_true, if_false, .. } => ([Some(if_true), Some(if_false)], List::EMPTY),
            InstKind::Switch { default, targets, .. } => ([Some(default), None], targets),
            InstKind::Unsupported { targets, .. } => ([None, None], targets),
            _ => ([None, None], List::EMPTY),
        };
        fields.into_iter().flatten().chain(self[list].iter().copied())
    }

    /// The function that a call names.
    pub fn direct_callee(&self, call: &Call) -> Option<&Function<'a>> {
        let (global, _) = call.callee.global()?;
        let GlobalKind::Function(function) = self[global].kind else { return None };
        Some(&self[function])
    }

    pub fn constant(&self, value: Value) -> Option<&Constant> {
        let ValueKind::Constant(id) = value.kind() else { return None };
        Some(&self[id])
    }

    /// An integer constant of at most 64 bits, zero-extended.
    pub fn unsigned(&self, value: Value) -> Option<u64> {
        let &Constant::Int(bits) = self.constant(value)? else { return None };
        Some(bits)
    }

    /// As [`Self::unsigned`], and also the value of a vector that has it in every element.
    pub fn splat_unsigned(&self, value: Value) -> Option<u64> {
        match *self.constant(value)? {
            Constant::Zero => Some(0),
            Constant::Splat(element) => self.unsigned(element),
            Constant::Aggregate(elements) => {
                let (&first, rest) = self[elements].split_first()?;
                self.unsigned(first).filter(|_| rest.iter().all(|&element| element == first))
            }
            _ => self.unsigned(value),
        }
    }

    /// An integer constant of at most 64 bits, sign-extended.
    pub fn signed(&self, value: Value) -> Option<i64> {
        let bits = self.unsigned(value)?;
        let unused = 64 - self.types.bits(value.ty);
        Some((bits << unused) as i64 >> unused)
    }

    /// The name of a sync scope: empty for the system scope.
    pub fn scope_name(&self, scope: SyncScope) -> &'a str {
        if scope.implied_agent { "agent" } else { &self.source[scope.span.range()] }
    }

    /// The value of an attribute, which is empty for one such as `optnone`.
    pub fn attribute(&self, attributes: List<Attribute<'static>>, name: &str) -> Option<&'a str> {
        self[attributes].iter().rev().find(|attribute| attribute.name == name).map(|found| found.value)
    }

    /// The node attached under a name, which is given without its `!`.
    pub fn attachment(&self, attachments: List<Attachment<'static>>, name: &str) -> Option<MetadataId> {
        self[attachments].iter().rev().find(|attachment| attachment.name == name).map(|found| found.node)
    }

    /// The elements of a tuple; empty for any other node.
    pub fn metadata_tuple(&self, node: MetadataId) -> &[MetadataId] {
        match self[node] {
            Metadata::Tuple(elements) => &self[elements],
            _ => &[],
        }
    }

    /// The nodes that named metadata such as `!llvm.printf.fmts` lists.
    pub fn named_nodes(&self, name: &str) -> &[MetadataId] {
        self.named_metadata.iter().find(|row| row.0 == name).map_or(&[], |row| &self[row.1])
    }

    /// The name and the value of each module flag.
    pub fn flags(&self) -> impl Iterator<Item = (&'a str, MetadataId)> {
        self.named_nodes("llvm.module.flags").iter().filter_map(|&flag| {
            let &[_, name, value] = self.metadata_tuple(flag) else { return None };
            Some((self.metadata_string(name)?, value))
        })
    }

    /// The value of a module flag that is a number.
    pub fn flag(&self, name: &str) -> Option<u64> {
        self.metadata_unsigned(self.flags().find(|flag| flag.0 == name)?.1)
    }

    /// The prefix and the suffix of each tag in the node of an `!mmra`, which is one tag or a list of them.
    pub fn relaxation_tags(&self, node: MetadataId) -> impl Iterator<Item = [&'a str; 2]> {
        self.metadata_tuple(node).iter().copied().chain([node]).filter_map(|tag| {
            let &[prefix, suffix] = self.metadata_tuple(tag) else { return None };
            Some([self.metadata_string(prefix)?, self.metadata_string(suffix)?])
        })
    }

    /// Whether `!mmra` takes from an atomic or a fence its power to make other accesses available or visible.
    pub fn lacks_availability(&self, attachments: List<Attachment<'static>>) -> bool {
        let node = self.attachment(attachments, "mmra");
        node.is_some_and(|node| self.relaxation_tags(node).any(|tag| tag == ["amdgcn-av", "none"]))
    }

    /// The place of a name or a string that the module borrows from its source.
    pub fn span_of(&self, part: &'a str) -> Span {
        let start = part.as_bytes().first().and_then(|first| self.source.as_bytes().element_offset(first));
        start.map_or(Span::default(), |start| Span::new(start, start + part.len()))
    }

    pub fn metadata_string(&self, node: MetadataId) -> Option<&'a str> {
        let Metadata::String(text) = self[node] else { return None };
        Some(text)
    }

    pub fn metadata_unsigned(&self, node: MetadataId) -> Option<u64> {
        let Metadata::Value(value) = self[node] else { return None };
        self.unsigned(value)
    }
}

impl Index<TypeId> for Module<'_> {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

macro_rules! arenas {
    ($($field:ident: $id:ty => $item:ty,)*) => {$(
        impl<'a> Index<$id> for Module<'a> {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
    )*};
}

arenas! {
    globals: GlobalId => Global<'a>,
    functions: FunctionId => Function<'a>,
    constants: ConstantId => Constant,
    metadata: MetadataId => Metadata<'a>,
    inline_asm: InlineAsmId => InlineAsm,
}

// A list borrows nothing, so its item type says `'static` where the pool's says `'a`.
macro_rules! pools {
    ($($field:ident: $listed:ty => $item:ty,)*) => {
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Pools<'a> {
            $(pub $field: Vec<$item>,)*
        }

        $(impl<'a> Index<List<$listed>> for Module<'a> {
            type Output = [$item];

            fn index(&self, list: List<$listed>) -> &[$item] {
                &self.pools.$field[list.range()]
            }
        })*
    };
}

pools! {
    values: Value => Value,
    blocks: BlockId => BlockId,
    indices: u32 => u32,
    masks: Option<u32> => Option<u32>,
    words: u64 => u64,
    bytes: u8 => u8,
    nodes: MetadataId => MetadataId,
    parameter_attributes: ParameterAttributes => ParameterAttributes,
    attributes: Attribute<'static> => Attribute<'a>,
    attachments: Attachment<'static> => Attachment<'a>,
}
