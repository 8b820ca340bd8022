//! Follows the calls and jumps of hand-written code, which go through registers and obey no calling convention.
//!
//! The graph grows with a value-set analysis of those registers. A block is copied for each *context* that leads to
//! it: the calls that have not returned. So a subroutine returns only to where it was called from.
//!
//! Some kernels take their address with `s_getpc_b64`, branch to a subroutine, and return to a distance from that
//! address. So the last `s_getpc_b64` into registers that no jump names is part of the context too.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavefence_isa::{Flow, Operand};
use wavefence_machine::{Block, BlockId, Cfg, Exit, FunctionKind, InstId, Program, RETURN_ADDRESS};

use crate::addresses::{Addresses, Registers, is_indirect, pointer};
use crate::sgprs::{Sgprs, sgprs_of};

/// Past this many instructions in all copies, or visits of nodes, nothing is followed.
const MOST_SIZE: usize = 1_000_000;

/// The registers that hold a place to return to, each with the instruction that wrote them. Sorted.
type Context = SmallVec<[(Sgprs, InstId); 2]>;

/// A copy of a block, or of its part up to a call.
struct Node {
    /// Without its edges.
    block: Block,
    context: Context,
    /// At its start.
    registers: Registers,
    next: Option<usize>,
    taken: Vec<usize>,
}

struct Follower<'p> {
    program: &'p Program,
    cfg: &'p Cfg,
    addresses: Addresses<'p>,
    /// The registers that jumps and calls name.
    pointers: Sgprs,
    nodes: Vec<Node>,
    index: FxHashMap<(InstId, Context), usize>,
    /// The nodes to visit, by their starts.
    queue: BTreeSet<(InstId, usize)>,
    /// Where the calls that are followed go.
    called: FxHashSet<InstId>,
    size: usize,
    visits: usize,
}

/// Whether a call's callee waits for all that is pending, and returns to the next instruction.
pub fn follows_convention(program: &Program, call: InstId) -> bool {
    let callee = program.destination(call).and_then(|label| program.position(label));
    program.instruction(call).is_some_and(|inst| inst.operands.first() == Some(&RETURN_ADDRESS))
        && callee.is_none_or(|to| program.function_at(to).is_some_and(|function| function.start == to))
}

fn is_local_call(program: &Program, id: InstId, flow: Flow) -> bool {
    flow == Flow::Call && !follows_convention(program, id)
}

fn is_in(kind: FunctionKind, program: &Program, id: InstId) -> bool {
    program.function_at(id).is_some_and(|function| function.kind == kind)
}

/// Whether control may leave a block for a place that no edge leads to, and that is no caller.
fn is_open(program: &Program, block: &Block) -> bool {
    block.exit == Some(Exit::Unknown)
        || (block.exit == Some(Exit::Return) && is_in(FunctionKind::Kernel, program, block.start))
}

/// A graph with an edge for each call and jump that is followed, or `None` if the program has none to follow.
///
/// A call that is followed ends its block, and is that block's `taken`. An instruction with several targets leads to
/// a chain of empty blocks, each of which leads to one of them.
pub fn follow(program: &Program, cfg: &Cfg) -> Option<Cfg> {
    let transfers =
        || program.control_transfers(InstId(0)..program.end()).filter(|row| is_indirect(row.1.flow()));
    let has_call = transfers().any(|(id, form)| is_local_call(program, id, form.flow()));
    (has_call || cfg.blocks.iter().any(|block| is_open(program, block))).then_some(())?;
    let named = transfers().filter_map(|(id, _)| pointer(&program.instruction(id)?));
    let pointers = named.fold(0, |all, pair| all | sgprs_of(pair));
    let mut follower = Follower {
        program,
        cfg,
        addresses: Addresses::new(program, pointers)?,
        pointers,
        nodes: Vec::new(),
        index: FxHashMap::default(),
        queue: BTreeSet::new(),
        called: FxHashSet::default(),
        size: 0,
        visits: 0,
    };
    // A subroutine may look like a function. It is no entry if a call is followed into it.
    let calls = transfers().filter(|&(id, form)| is_local_call(program, id, form.flow()));
    let callees: FxHashSet<_> =
        calls.filter_map(|(id, _)| program.position(program.destination(id)?)).collect();
    let mut entries: Vec<_> =
        program.functions.iter().filter(|function| function.start < function.end).collect();
    entries
        .sort_by_key(|function| (function.kind != FunctionKind::Kernel, callees.contains(&function.start)));
    for function in entries {
        if function.kind == FunctionKind::Kernel || !follower.called.contains(&function.start) {
            follower.reach(function.start, &Context::new(), &Registers::default(), false);
            follower.settle()?;
        }
    }
    follower.add_unreached();
    Some(follower.finish())
}

impl Follower<'_> {
    /// The block that starts at an instruction, up to the first call that may be followed.
    fn cut(&self, start: InstId) -> Block {
        let whole = self.cfg[self.cfg.block_of(start)];
        let mut transfers = self.program.control_transfers(start..whole.end);
        match transfers.find(|&(id, form)| is_local_call(self.program, id, form.flow())) {
            Some((call, _)) if call.next() < whole.end => Block {
                start,
                end: call.next(),
                next: Some(self.cfg.block_of(start)),
                taken: None,
                exit: None,
            },
            _ => Block { start, ..whole },
        }
    }

    fn add(&mut self, start: InstId, context: Context, registers: Registers) -> usize {
        let block = self.cut(start);
        self.size += 8 + block.ids().len();
        self.index.insert((start, context.clone()), self.nodes.len());
        self.nodes.push(Node { block, context, registers, next: None, taken: Vec::new() });
        self.nodes.len() - 1
    }

    /// The node that an edge leads to, which is visited again if the edge brings anything new.
    fn reach(&mut self, start: InstId, context: &Context, registers: &Registers, goes_back: bool) -> usize {
        let (node, has_changed) = match self.index.get(&(start, context.clone())) {
            Some(&node) => (node, self.addresses.join(&mut self.nodes[node].registers, registers, goes_back)),
            None => (self.add(start, context.clone(), registers.clone()), true),
        };
        if has_changed {
            self.queue.insert((start, node));
        }
        node
    }

    /// Visits nodes until nothing changes, or gives `None` at the limit.
    fn settle(&mut self) -> Option<()> {
        while let Some((_, node)) = self.queue.pop_first() {
            self.visits += 1;
            (self.size.max(self.visits) <= MOST_SIZE).then_some(())?;
            self.visit(node);
        }
        Some(())
    }

    fn visit(&mut self, node: usize) {
        let (program, Node { block, context, registers, .. }) = (self.program, &self.nodes[node]);
        let (mut block, mut context, mut registers) =
            (self.cut(block.start), context.clone(), registers.clone());
        let last = block.last();
        let jump = program.instruction(last).filter(|inst| {
            let flow = inst.form.flow();
            is_local_call(program, last, flow) || (flow == Flow::IndirectJump && block.taken.is_none())
        });
        let end = if jump.is_some() { last } else { block.end };
        for (pair, id) in self.addresses.execute(&mut registers, block.start, end) {
            if pair & self.pointers == 0 {
                enter(&mut context, pair, id);
            }
        }
        let (mut next, mut taken) = (None, Vec::new());
        match jump.and_then(|inst| Some((inst, self.targets(&block, &context, &registers)?))) {
            Some((inst, targets)) => {
                let link = inst.operands.first().and_then(Operand::as_register);
                let link = link.filter(|_| inst.form.flow() == Flow::Call);
                link.into_iter().for_each(|link| self.addresses.link(&mut registers, last, link));
                self.called.extend(targets.iter().filter(|_| link.is_some()));
                for to in targets {
                    let mut context = context.clone();
                    let depth = context.len();
                    context.retain(|&mut (pair, id)| id.next() != to || pair & self.pointers == 0);
                    // A call that goes back to its own caller resumes a coroutine, and opens no context.
                    if let Some(link) = link.filter(|_| context.len() == depth) {
                        enter(&mut context, sgprs_of(link), last);
                    }
                    taken.push(self.reach(to, &context, &registers, false));
                }
                block.exit = None;
            }
            None => {
                if jump.is_some() {
                    registers = Registers::default();
                }
                next = block.next.map(|_| self.reach(block.end, &context, &registers, false));
                let to = block.taken.map(|to| self.cfg[to].start);
                taken.extend(to.map(|to| self.reach(to, &context, &registers, to <= last)));
            }
        }
        let node = &mut self.nodes[node];
        (node.block, node.next, node.taken) = (block, next, taken);
    }

    /// Where the jump or the call at the end of a block may go.
    fn targets(&self, block: &Block, context: &Context, registers: &Registers) -> Option<Vec<InstId>> {
        let (program, last) = (self.program, block.last());
        if context.is_empty() && block.exit == Some(Exit::Return) && !is_open(program, block) {
            return None;
        }
        if let Some(label) = program.destination(last) {
            return program.position(label).filter(|&to| to < program.end()).map(|to| vec![to]);
        }
        let targets = self.addresses.targets(registers, pointer(&program.instruction(last)?)?)?;
        // In a listing of an object file, the linker has yet to fill the distance in.
        targets.iter().all(|&to| to <= block.start || last < to).then_some(targets)
    }

    /// Adds the code that no known path leads to, unless it cannot run: in a kernel whose every jump is followed.
    fn add_unreached(&mut self) {
        let program = self.program;
        let is_lost = |node: &Node| {
            let last = node.block.last();
            let calls = program.form(last).is_some_and(|form| is_local_call(program, last, form.flow()));
            is_open(program, &node.block) || (calls && node.taken.is_empty())
        };
        let (is_whole, first) = (!self.nodes.iter().any(is_lost), self.nodes.len());
        let mut is_reached = vec![false; program.len()];
        for node in &self.nodes {
            is_reached[node.block.start.index()..node.block.end.index()].fill(true);
        }
        for block in &self.cfg.blocks {
            let mut start = block.start;
            while start < block.end {
                let can_run = !is_whole || !is_in(FunctionKind::Kernel, program, start);
                if can_run && !is_reached[start.index()] {
                    self.add(start, Context::new(), Registers::default());
                }
                start = self.cut(start).end;
            }
        }
        for node in first..self.nodes.len() {
            let block = self.nodes[node].block;
            let at = |start| self.index.get(&(start, Context::new())).copied();
            let (next, taken) =
                (block.next.and(at(block.end)), block.taken.and_then(|to| at(self.cfg[to].start)));
            (self.nodes[node].next, self.nodes[node].taken) = (next, Vec::from_iter(taken));
        }
    }

    /// Sorts the copies by their place. A function starts in the first copy of its first block.
    fn finish(self) -> Cfg {
        let id = |node: usize| BlockId(node as u32);
        let unlinked = |node: &Node| Block { next: node.next.map(id), taken: None, ..node.block };
        let mut blocks: Vec<_> = self.nodes.iter().map(unlinked).collect();
        for (index, node) in self.nodes.iter().enumerate() {
            let (mut targets, at) = (node.taken.iter().map(|&to| id(to)), node.block.last());
            let last = targets.next_back();
            let chain = targets.fold(last, |next, to| {
                blocks.push(Block { start: at, end: at, next, taken: Some(to), exit: None });
                Some(id(blocks.len() - 1))
            });
            blocks[index].taken = chain;
        }
        crate::order::sorted(blocks, |block| block.start)
    }
}

fn enter(context: &mut Context, registers: Sgprs, id: InstId) {
    context.retain(|held| held.0 & registers == 0);
    context.push((registers, id));
    context.sort_unstable();
}
