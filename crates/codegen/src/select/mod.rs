//! Turns one IR function into machine instructions on virtual registers.
//!
//! One walk goes through the blocks in layout order. Each value becomes a list of words (see [`value`]), and
//! each instruction a few operations of the [`Builder`], which picks the scalar or the vector unit.

mod arguments;
mod atomic;
mod block;
mod call;
mod constant;
mod errata;
mod flow;
mod inline;
mod integer;
mod intrinsic;
mod math;
mod memory;
mod phi;
mod pixels;
mod pointer;
mod priority;
mod semantics;
mod uses;
mod value;
mod vector;
mod whole_wave;

use rustc_hash::FxHashMap;
use wavefence_ir::{BinaryOp, BlockId, CastOp, Flags, Function, Inst, InstId, InstKind, Module, TypeId};

pub use self::intrinsic::Intrinsic;
pub use self::pointer::constant_offset;
use self::uses::Uses;
use self::value::Values;
use crate::abi::Frame;
use crate::build::{Builder, Words};
use crate::code::Units;
use crate::flow::{Graph, Lanes, NodeId, NodeKind, Uniformity};
use crate::limit;
use crate::linking::Linking;
use crate::refusal::{Refusal, Result};

/// The address spaces of amdgcn.
pub mod space {
    pub const FLAT: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const GDS: u32 = 2;
    pub const LDS: u32 = 3;
    pub const CONSTANT: u32 = 4;
    pub const PRIVATE: u32 = 5;
    pub const SHORT_CONSTANT: u32 = 6;
    /// A resource and an offset.
    pub const BUFFER: u32 = 7;
    pub const RESOURCE: u32 = 8;
    /// A resource, an index and an offset.
    pub const STRIDED_BUFFER: u32 = 9;
    /// The number of a named barrier.
    pub const BARRIER: u32 = 15;
}

struct Selector<'a, 'b> {
    b: &'a mut Builder<'b>,
    frame: &'a mut Frame,
    linking: &'a Linking,
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    graph: &'a Graph,
    uniformity: &'a Uniformity<'a>,
    uses: Uses,
    /// The node that is being selected.
    node: NodeId,
    values: Values,
    masks: flow::Masks,
    /// The registers in which the edges into a block leave the words of each of its phis.
    phis: FxHashMap<InstId, smallvec::SmallVec<[Units; 2]>>,
    result: arguments::Returned,
    pixels: pixels::Pixels,
    reads: memory::ScalarReads,
    alias_scopes: semantics::AliasScopes,
    /// The last atomic load that acquired.
    last_acquire: Option<InstId>,
}

/// Builds the function's code, with its prologue. `frame` learns what the function needs.
pub fn select(
    b: &mut Builder,
    frame: &mut Frame,
    linking: &Linking,
    module: &Module,
    function: &Function,
) -> Result<()> {
    let graph = &Graph::new(module, function)?;
    let uniformity =
        &Uniformity::new(module, function, graph, frame.is_kernel(), |inst| lanes(module, linking, inst))?;
    let mut selector = Selector {
        b,
        frame,
        linking,
        module,
        function,
        graph,
        uniformity,
        uses: Uses::new(module, function),
        node: NodeId(0),
        values: Values::new(function),
        masks: flow::Masks::default(),
        phis: FxHashMap::default(),
        result: arguments::Returned::default(),
        pixels: pixels::Pixels::default(),
        reads: memory::ScalarReads::default(),
        alias_scopes: semantics::AliasScopes::default(),
        last_acquire: None,
    };
    selector.plan_flow();
    for node in graph.ids() {
        selector.enter(node);
        if node == NodeId(0) {
            selector.receive_arguments()?;
            selector.plan_pixels();
            selector.plan_priority();
        }
        if let NodeKind::Block(block) = graph[node].kind {
            selector.block(block)?;
        }
        selector.leave(node)?;
    }
    b.span = function.name_span;
    frame.build_prologue(b);
    b.eliminate_dead_code();
    b.check()
}

fn lanes(module: &Module, linking: &Linking, inst: &Inst) -> Lanes {
    match &inst.kind {
        InstKind::Load { pointer, .. } => match module.types.address_space(pointer.ty) {
            Some(space::FLAT | space::PRIVATE) => Lanes::Differ,
            _ => Lanes::AsOperands,
        },
        InstKind::AtomicRmw { .. } | InstKind::CmpXchg { .. } => Lanes::Differ,
        InstKind::Cast { op: CastOp::AddrSpaceCast, value }
            if module.types.address_space(value.ty) == Some(space::PRIVATE) =>
        {
            // Where scratch has global addresses, they hold the lane's number.
            Lanes::Differ
        }
        &InstKind::Call(wavefence_ir::Call { callee: wavefence_ir::Callee::Asm(asm), .. }) => {
            inline::lanes(module, &module[asm], inst.ty)
        }
        InstKind::Call(call) => match linking.intrinsic(module, call) {
            Some(intrinsic) => intrinsic.lanes(),
            None if intrinsic::name(module, call).is_some() => Lanes::AsOperands,
            None => Lanes::Differ,
        },
        _ => Lanes::AsOperands,
    }
}

impl Selector<'_, '_> {
    fn block(&mut self, block: BlockId) -> Result<()> {
        self.b.block().source = Some(block);
        for id in self.function[block].insts() {
            let inst = &self.function[id];
            if self.uses.is_needed(id) {
                self.b.span = inst.span;
                let start = self.b.code.insts.len();
                let words = if self.pixels.is_in_quads() {
                    self.instruction_in_quads(id)
                } else {
                    self.instruction(id, inst)
                };
                self.b.check()?;
                match words {
                    Ok(ref words) => self.define(id, words),
                    Err(refusal) => return Err(refusal.at(inst.span)),
                }
                self.note_errata(id, start);
                limit::FUNCTION_SIZE.check(self.b.code.insts.len().max(self.values.len() / 8))?;
            }
        }
        Ok(())
    }

    fn instruction(&mut self, id: InstId, inst: &Inst) -> Result<Words> {
        self.check_type(inst.ty)?;
        self.module.operands(&inst.kind).try_for_each(|value| self.check_type(value.ty))?;
        let nothing = |()| Words::new();
        match inst.kind {
            InstKind::Phi { .. } => Ok(self.phi(id)),
            InstKind::Alloca { allocated, count, align } => self.alloca(inst.ty, allocated, count, align),
            InstKind::Load { pointer, access } => self.load(id, pointer, access),
            InstKind::Store { pointer, value, access } => {
                self.store(inst, pointer, value, access).map(nothing)
            }
            InstKind::AtomicRmw { op, pointer, value, access } => {
                self.atomic_update(id, op, pointer, value, access)
            }
            InstKind::CmpXchg { pointer, expected, new, access, failure, .. } => {
                self.compare_and_swap(id, pointer, [expected, new], access, failure)
            }
            InstKind::Fence { ordering, scope } => self.fence(inst, ordering, scope).map(nothing),
            InstKind::Call(ref call) => self.call(id, call),
            InstKind::Ret { value } => self.set_result(value).map(nothing),
            InstKind::Br { .. }
            | InstKind::CondBr { .. }
            | InstKind::Switch { .. }
            | InstKind::Unreachable => Ok(Words::new()),
            _ => self.compute(&inst.kind, inst.ty, inst.flags, Some(inst)),
        }
    }

    /// An operation that may also stand in a constant expression, and then has no `inst`.
    fn compute(&mut self, kind: &InstKind, ty: TypeId, flags: Flags, inst: Option<&Inst>) -> Result<Words> {
        match *kind {
            InstKind::Binary { op, left, right } if op.is_float() => {
                self.float_binary(op, left, right, flags, inst)
            }
            InstKind::Binary { op, left, right } => Ok(self.integer_binary(op, left, right)),
            InstKind::FNeg { value } => self.float_negate(value),
            InstKind::Freeze { value } => Ok(self.freeze(value)),
            InstKind::Cast { op, value } => self.cast(op, value, ty, flags),
            InstKind::ICmp { predicate, left, right } => Ok(self.integer_compare(predicate, left, right, ty)),
            InstKind::FCmp { predicate, left, right } => self.float_compare(predicate, left, right, ty),
            InstKind::Select { condition, if_true, if_false } => {
                Ok(self.choose(condition, if_true, if_false))
            }
            InstKind::GetElementPtr { source, base, indices } => {
                self.element_pointer(ty, source, base, &self.module[indices], flags)
            }
            InstKind::ExtractElement { vector, index } => Ok(self.extract_element(vector, index)),
            InstKind::InsertElement { vector, element, index } => {
                Ok(self.insert_element(vector, element, index))
            }
            InstKind::ShuffleVector { left, right, mask } => {
                Ok(self.shuffle(ty, left, right, &self.module[mask]))
            }
            InstKind::ExtractValue { aggregate, indices } => {
                Ok(self.extract_value(aggregate, &self.module[indices]))
            }
            InstKind::InsertValue { aggregate, element, indices } => {
                Ok(self.insert_value(aggregate, element, &self.module[indices]))
            }
            _ => Err(Refusal::unsupported(format!("`{}`", kind.opcode()))),
        }
    }

    fn cast(&mut self, op: CastOp, value: wavefence_ir::Value, to: TypeId, flags: Flags) -> Result<Words> {
        match op {
            CastOp::BitCast => {
                let words = self.words(value);
                let bits = self.bits_of(value.ty, &words);
                Ok(self.of_bits(to, &bits))
            }
            CastOp::AddrSpaceCast => self.cast_address_space(value, to, flags.contains(Flags::NONNULL)),
            CastOp::PtrToAddr if self.module.types.bits(self.module.types.scalar(value.ty)) > 64 => {
                Err(Refusal::unsupported("`ptrtoaddr` of a buffer pointer"))
            }
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr => {
                Ok(self.resize(value, to, false))
            }
            CastOp::SExt => Ok(self.resize(value, to, true)),
            _ => self.float_cast(op, value, to, flags),
        }
    }
}

fn is_bitwise(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
}
