//! Functions and their blocks.

use std::borrow::Cow;
use std::ops::Index;

use wavefence_text::Span;

use crate::arena::{List, id, keywords};
use crate::{
    Attachment, Attribute, Inst, InstId, Linkage, ParameterAttributes, TypeId, Value, ValueKind, Visibility,
};

id!(FunctionId);
id!(BlockId);

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

keywords!(CallingConvention {
    C = "ccc",
    Fast = "fastcc",
    Cold = "coldcc",
    /// Also written `spir_kernel`.
    Kernel = "amdgpu_kernel",
    Vertex = "amdgpu_vs",
    Geometry = "amdgpu_gs",
    Pixel = "amdgpu_ps",
    Compute = "amdgpu_cs",
    Hull = "amdgpu_hs",
    Local = "amdgpu_ls",
    Export = "amdgpu_es",
    Gfx = "amdgpu_gfx",
    GfxWholeWave = "amdgpu_gfx_whole_wave",
    ComputeChain = "amdgpu_cs_chain",
    ComputeChainPreserve = "amdgpu_cs_chain_preserve",
    /// A convention of another architecture or language.
    Other = "another calling convention",
});

#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Without `@`, quotes or escapes.
    pub name: Cow<'a, str>,
    pub name_span: Span,
    /// From `define` or `declare` to the end of the body.
    pub span: Span,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub calling_convention: CallingConvention,
    pub return_type: TypeId,
    pub return_attributes: ParameterAttributes,
    pub parameters: Vec<Parameter<'a>>,
    pub variadic: bool,
    /// With groups resolved. See [`crate::Module::attribute`].
    pub attributes: List<Attribute<'static>>,
    /// See [`crate::Module::attachment`].
    pub attachments: List<Attachment<'static>>,
    /// In source order, the entry first. Empty for a declaration and for a broken function.
    pub blocks: Vec<Block<'a>>,
    /// In source order. Debug records and calls of `llvm.dbg.*` are left out.
    pub insts: Vec<Inst>,
    /// An error was reported for it, or for something that it uses. Only its name and span can be trusted,
    /// and its signature if a function that is not broken calls it.
    pub broken: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    /// Without `%` or quotes; empty if it has none.
    pub name: &'a str,
    pub span: Span,
    pub ty: TypeId,
    pub attributes: ParameterAttributes,
}

/// A run of instructions: its phis first, and its one terminator last.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// Empty if it has no label.
    pub name: &'a str,
    /// Its label, or the start of its first instruction.
    pub span: Span,
    pub first: InstId,
    pub terminator: InstId,
}

impl Block<'_> {
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        (self.first.0..self.terminator.0 + 1).map(InstId)
    }
}

impl Function<'_> {
    /// A function of which nothing is known yet.
    pub(crate) fn broken(span: Span) -> Self {
        Function {
            name: "".into(),
            name_span: span,
            span,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            calling_convention: CallingConvention::C,
            return_type: TypeId::VOID,
            return_attributes: ParameterAttributes::default(),
            parameters: Vec::new(),
            variadic: false,
            attributes: List::EMPTY,
            attachments: List::EMPTY,
            blocks: Vec::new(),
            insts: Vec::new(),
            broken: true,
        }
    }

    pub(crate) fn mark_broken(&mut self) {
        (self.broken, self.blocks, self.insts) = (true, Vec::new(), Vec::new());
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty() && !self.broken
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn terminator(&self, block: BlockId) -> &Inst {
        &self[self[block].terminator]
    }

    /// An instruction's result, as an operand.
    pub fn result(&self, id: InstId) -> Value {
        Value::new(self[id].ty, ValueKind::Inst(id))
    }
}

impl Index<InstId> for Function<'_> {
    type Output = Inst;

    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id.index()]
    }
}

impl<'a> Index<BlockId> for Function<'a> {
    type Output = Block<'a>;

    fn index(&self, id: BlockId) -> &Block<'a> {
        &self.blocks[id.index()]
    }
}
