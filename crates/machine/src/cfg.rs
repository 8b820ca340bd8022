//! The control-flow graph of a whole program.
//!
//! One graph covers all functions, since hand-written code branches across them. A call does not end
//! its block, and has no edge.

use wavefence_isa::{Flow, Opcode, Operand, RegFile, RegRange};

use crate::{FunctionKind, InstId, LabelId, Program};

/// Blocks are numbered in the order of their instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub start: InstId,
    pub end: InstId,
    /// The block that control may fall into.
    pub next: Option<BlockId>,
    /// The block that the last instruction may jump to.
    pub taken: Option<BlockId>,
    /// A way out that is no edge.
    pub exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// `s_endpgm` and its kin.
    End,
    /// A jump through registers that leaves the function by the calling convention: a return or a
    /// tail call.
    Return,
    /// A jump to a place that the text does not give.
    Unknown,
    /// Control reaches the end of the function's text.
    RunsOff,
}

#[derive(Clone, Debug, Default)]
pub struct Cfg {
    pub blocks: Vec<Block>,
}

/// Where the calling convention keeps the return address.
pub const RETURN_ADDRESS: Operand = Operand::register(RegRange::new(RegFile::Sgpr, 30, 2));

impl Program {
    /// Whether control can get to an instruction from the one before it.
    pub fn falls_into(&self, id: InstId) -> bool {
        id.0 > 0 && self.form(InstId(id.0 - 1)).is_none_or(|form| form.falls_through())
    }

    /// Whether only padding lies between an instruction and the last one that stops control.
    pub fn follows_padding(&self, id: InstId) -> bool {
        const PADDING: [Opcode; 2] = [Opcode::known("s_nop"), Opcode::known("s_code_end")];
        let is_padding = |id: u32| self.form(InstId(id)).is_none_or(|form| PADDING.contains(&form.opcode()));
        // Padding reaches to the next multiple of 256 bytes, and some cache lines further.
        let mut before = (0..id.0).rev().take(256).take_while(|&id| is_padding(id));
        !self.falls_into(id) || before.any(|id| id > 0 && !self.falls_into(InstId(id)))
    }
}

impl Block {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        (self.start.0..self.end.0).map(InstId)
    }

    pub fn last(&self) -> InstId {
        InstId(self.end.0 - 1)
    }

    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        self.next.into_iter().chain(self.taken.filter(|_| self.taken != self.next))
    }
}

impl Cfg {
    pub fn new(program: &Program) -> Cfg {
        // A bit for each instruction that starts a block, and one for the end.
        let mut starts = vec![0u64; program.len() / 64 + 1];
        let mut mark = |id: InstId| starts[id.index() / 64] |= 1 << (id.0 % 64);
        program.functions.iter().map(|function| function.start).chain([program.end()]).for_each(&mut mark);
        // In a long program each destination is a miss in the processor's cache, so it is looked up once.
        let transfers = program.control_transfers(InstId(0)..program.end());
        let transfers: Vec<_> =
            transfers.map(|(id, form)| (id, form.flow(), program.destination(id))).collect();
        for &(id, flow, label) in &transfers {
            if let Some(to) = label.and_then(|label| program.position(label)) {
                mark(to);
            }
            if flow != Flow::Call {
                mark(id.next());
            }
        }
        starts[0] &= !1;
        let count = starts.iter().map(|bits| bits.count_ones() as usize).sum();
        let (mut cfg, mut start) = (Cfg { blocks: Vec::with_capacity(count) }, InstId(0));
        for (mut bits, first) in starts.into_iter().zip((0..).step_by(64)) {
            while bits != 0 {
                let end = InstId(first + bits.trailing_zeros());
                cfg.blocks.push(Block { start, end, next: None, taken: None, exit: None });
                (start, bits) = (end, bits & (bits - 1));
            }
        }
        let mut transfers = transfers.into_iter().peekable();
        for index in 0..cfg.blocks.len() {
            let last = cfg.blocks[index].last();
            let own =
                std::iter::from_fn(|| transfers.next_if(|it| it.0 <= last)).last().filter(|it| it.0 == last);
            let (flow, label) = own.map_or((Flow::Next, None), |(_, flow, label)| (flow, label));
            cfg.blocks[index] = cfg.linked(program, BlockId(index as u32), flow, label);
        }
        cfg
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, id: InstId) -> BlockId {
        BlockId(self.blocks.partition_point(|block| block.end <= id) as u32)
    }

    /// As [`Cfg::block_of`]. Most branches lead only a few blocks away.
    fn block_near(&self, near: BlockId, id: InstId) -> BlockId {
        const REACH: usize = 16;
        let first = near.index().saturating_sub(REACH);
        let around = &self.blocks[first..self.blocks.len().min(near.index() + REACH)];
        match around.partition_point(|block| block.end <= id) {
            index if 0 < index && index < around.len() => BlockId((first + index) as u32),
            _ => self.block_of(id),
        }
    }

    /// `flow` and `label` are those of the block's last instruction.
    fn linked(&self, program: &Program, id: BlockId, flow: Flow, label: Option<LabelId>) -> Block {
        let mut block = self[id];
        let function = program.function_at(block.start);
        let end = function.map_or(program.end(), |function| function.end);
        match flow {
            Flow::Next | Flow::Call | Flow::ConditionalBranch if block.end < end => {
                block.next = Some(BlockId(id.0 + 1));
            }
            Flow::Next | Flow::Call | Flow::ConditionalBranch => block.exit = Some(Exit::RunsOff),
            Flow::End => block.exit = Some(Exit::End),
            Flow::Branch | Flow::IndirectJump => {}
        }
        if !matches!(flow, Flow::Branch | Flow::ConditionalBranch | Flow::IndirectJump) {
            return block;
        }
        let names_function = |to| program.function_at(to).is_some_and(|function| function.name == label);
        let returns = || {
            function.is_some_and(|function| function.kind == FunctionKind::Callable)
                || program.instruction(block.last()).is_some_and(|jump| jump.operands == [RETURN_ADDRESS])
        };
        match label.and_then(|label| program.position(label)) {
            Some(to) if flow == Flow::IndirectJump && names_function(to) && returns() => {
                block.exit = Some(Exit::Return);
            }
            // A label at the very end of a function is not the start of the next one.
            Some(to) if to == program.end() || (to == end && !names_function(to)) => {
                block.exit = Some(Exit::RunsOff);
            }
            Some(to) => block.taken = Some(self.block_near(id, to)),
            None if flow == Flow::IndirectJump && returns() => block.exit = Some(Exit::Return),
            None => block.exit = Some(Exit::Unknown),
        }
        block
    }
}

impl std::ops::Index<BlockId> for Cfg {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}
