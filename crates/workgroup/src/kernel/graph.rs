//! The control-flow graph of one kernel, with its calls expanded.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavefence_isa::{Class, Flow, Operand, RegRange};
use wavefence_machine::{Cfg, Exit, Function, InstId, Program, RETURN_ADDRESS, Reference};

use super::effect::Effects;
use super::steps::is_move;
use crate::{Obstacle, limits};

/// Nodes are numbered in reverse postorder, and the kernel starts at the first.
pub type NodeId = u32;

/// A block, or its part up to a call, in one chain of calls. Never empty.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub start: InstId,
    pub end: InstId,
    /// 0 in the kernel itself, and another number for each call.
    pub context: u32,
    pub next: Option<NodeId>,
    /// Only a conditional branch has both.
    pub taken: Option<NodeId>,
    /// Whether its last instruction is a conditional branch. A side with no node ends the wave.
    pub branches: bool,
    /// Why no wave can be followed past its last instruction.
    pub obstacle: Option<Obstacle>,
    /// Its last instruction calls a function that is not known, and that touches no LDS.
    pub calls_unknown: bool,
    /// Whether an access or a barrier can be reached from its start. A wave is followed no further than that.
    pub is_live: bool,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    predecessors: Vec<SmallVec<[NodeId; 2]>>,
    /// The function's instructions that no edge leads to, if it has a call that may lead there.
    pub subroutines: Vec<InstId>,
}

/// A call that is being expanded.
#[derive(Clone, Copy)]
struct Frame {
    caller: u32,
    returns_to: InstId,
    depth: u32,
}

/// An instruction in a context.
type Place = (u32, InstId);

impl Node {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = InstId> + use<> {
        (self.start.0..self.end.0).map(InstId)
    }

    pub fn last(&self) -> InstId {
        InstId(self.end.0 - 1)
    }

    pub fn successors(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.next.into_iter().chain(self.taken.filter(|_| self.taken != self.next))
    }
}

impl Graph {
    pub fn new(program: &Program, cfg: &Cfg, function: &Function, effects: &Effects) -> Option<Graph> {
        let mut frames = vec![Frame { caller: 0, returns_to: function.end, depth: 0 }];
        let (mut places, mut numbers) = (vec![(0, function.start)], FxHashMap::default());
        numbers.insert(places[0], 0);
        let (mut nodes, mut size) = (Vec::new(), 0);
        while let Some(&place) = places.get(nodes.len()) {
            let (mut node, successors) = cut_node(program, cfg, place, &mut frames, effects);
            [node.next, node.taken] = successors.map(|place| {
                let place = place?;
                Some(*numbers.entry(place).or_insert_with(|| {
                    places.push(place);
                    places.len() as NodeId - 1
                }))
            });
            size += (node.end.0 - node.start.0) as usize;
            if size > limits::INSTRUCTIONS {
                return None;
            }
            node.is_live = node.ids().any(|id| effects.matters(program, id))
                || node.obstacle == Some(Obstacle::Call) && effects.callees_synchronize;
            nodes.push(node);
        }
        let subroutines = resolve_local_calls(program, function, effects, &mut nodes);
        let nodes = in_reverse_postorder(&nodes);
        let mut predecessors = vec![SmallVec::new(); nodes.len()];
        for (node, id) in nodes.iter().zip(0..) {
            node.successors().for_each(|to| predecessors[to as usize].push(id));
        }
        let mut graph = Graph { nodes, predecessors, subroutines };
        graph.spread_liveness();
        Some(graph)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        0..self.nodes.len() as NodeId
    }

    pub fn live(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.ids().filter(|&id| self[id].is_live)
    }

    pub fn predecessors(&self, id: NodeId) -> &[NodeId] {
        &self.predecessors[id as usize]
    }

    fn spread_liveness(&mut self) {
        let mut stack: Vec<_> = self.live().collect();
        while let Some(id) = stack.pop() {
            for &from in &self.predecessors[id as usize] {
                if !std::mem::replace(&mut self.nodes[from as usize].is_live, true) {
                    stack.push(from);
                }
            }
        }
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}

/// The node that starts at a place, and where its `next` and its `taken` start.
fn cut_node(
    program: &Program,
    cfg: &Cfg,
    (context, start): Place,
    frames: &mut Vec<Frame>,
    effects: &Effects,
) -> (Node, [Option<Place>; 2]) {
    let block = cfg[cfg.block_of(start)];
    let call = program.control_transfers(start..block.end).find(|row| row.1.flow() == Flow::Call);
    let end = call.map_or(block.end, |row| row.0.next());
    let mut node = Node {
        start,
        end,
        context,
        next: None,
        taken: None,
        branches: false,
        obstacle: None,
        calls_unknown: false,
        is_live: false,
    };
    let last = node.last();
    let destination = program.destination(last).and_then(|label| program.position(label));
    let destination = destination
        .or_else(|| callee_by_symbol(program, block.start, call?.0))
        .filter(|&to| to < program.end());
    let after = (end < block.end || block.next.is_some()).then_some((context, end));
    let taken = block.taken.map(|to| (context, cfg[to].start));
    let frame = frames[context as usize];
    let successors = match program.form(last).map_or(Flow::Next, |form| form.flow()) {
        Flow::Next => [after, None],
        Flow::End => [None, None],
        Flow::Call => match destination.filter(|_| frame.depth < limits::CALL_DEPTH) {
            Some(callee) => {
                frames.push(Frame { caller: context, returns_to: end, depth: frame.depth + 1 });
                [Some((frames.len() as u32 - 1, callee)), None]
            }
            None => {
                let link = program.instruction(last).and_then(|inst| inst.operands.first());
                node.calls_unknown = !effects.callees_synchronize && link == Some(&RETURN_ADDRESS);
                node.obstacle = (!node.calls_unknown).then_some(Obstacle::Call);
                [after, None]
            }
        },
        Flow::ConditionalBranch => {
            node.branches = true;
            node.obstacle = (block.exit == Some(Exit::Unknown)).then_some(Obstacle::Jump);
            [after, taken]
        }
        Flow::Branch | Flow::IndirectJump if taken.is_some() => [taken, None],
        // A tail call.
        Flow::IndirectJump if block.exit == Some(Exit::Return) && destination.is_some() => {
            [destination.map(|to| (context, to)), None]
        }
        Flow::IndirectJump if context != 0 => {
            [Some((frame.caller, frame.returns_to)).filter(|place| place.1 < program.end()), None]
        }
        Flow::Branch | Flow::IndirectJump => {
            node.obstacle = (block.exit == Some(Exit::Unknown)).then_some(Obstacle::Jump);
            [None, None]
        }
    };
    (node, successors)
}

/// Hand-written code calls one of its own subroutines through registers. That is no obstacle if none of them touches LDS
/// or a barrier. Returns their instructions.
fn resolve_local_calls(
    program: &Program,
    function: &Function,
    effects: &Effects,
    nodes: &mut [Node],
) -> Vec<InstId> {
    if effects.callees_synchronize || nodes.iter().all(|node| node.obstacle != Some(Obstacle::Call)) {
        return Vec::new();
    }
    let mut is_reached = vec![false; function.ids().len()];
    let reached = nodes.iter().flat_map(Node::ids).filter(|id| (function.start..function.end).contains(id));
    reached.for_each(|id| is_reached[id.index() - function.start.index()] = true);
    let orphans: Vec<_> = function.ids().zip(is_reached).filter(|row| !row.1).map(|row| row.0).collect();
    // Data with no instruction beside it is padding, as is what follows the last instruction.
    let is_code = |&id: &InstId| program.form(id).is_some();
    let orphans = &orphans[..orphans.iter().rposition(is_code).map_or(0, |last| last + 1)];
    let pieces = orphans.chunk_by(|a, b| a.next() == *b).filter(|piece| piece.iter().any(is_code));
    let orphans: Vec<_> = pieces.flatten().copied().collect();
    let returns = |&id: &InstId| program.form(id).is_some_and(|form| form.flow() == Flow::IndirectJump);
    if !orphans.iter().any(returns)
        || orphans.iter().any(|&id| effects.matters(program, id) || program.form(id).is_none())
    {
        return Vec::new();
    }
    for node in nodes.iter_mut().filter(|node| node.obstacle == Some(Obstacle::Call)) {
        (node.obstacle, node.calls_unknown) = (None, true);
    }
    orphans
}

/// The function whose address a call has just computed, in a compiled program that does not record it.
fn callee_by_symbol(program: &Program, block_start: InstId, call: InstId) -> Option<InstId> {
    let mut address = program.instruction(call)?.operands.last()?.as_register()?;
    let low = |range: RegRange| RegRange { len: 1, ..range };
    for inst in (block_start.0..call.0).rev().map_while(|id| program.instruction(InstId(id))) {
        let result = inst
            .operands
            .first()
            .and_then(Operand::as_register)
            .filter(|_| inst.form.slots()[0].access.writes());
        if !result.is_some_and(|range| range.overlaps(low(address))) {
            continue;
        }
        match *inst.operands.last()? {
            Operand::Text(index) => {
                let &Reference::Symbol { label, .. } = program.reference(index) else { return None };
                return program.position(label);
            }
            // A load from the global offset table, or a copy.
            _ if inst.form.is(Class::Smem) || is_move(&inst) => {
                address = inst.operands.get(1)?.as_register()?
            }
            _ => return None,
        }
    }
    None
}

fn in_reverse_postorder(nodes: &[Node]) -> Vec<Node> {
    // Going first to the later node keeps the order close to that of the text.
    let successors = |id: usize| {
        let mut successors: SmallVec<[usize; 2]> = nodes[id].successors().map(|to| to as usize).collect();
        successors.sort_by_key(|&to| nodes[to].start);
        successors
    };
    let order = postorder(nodes.len(), 0, successors);
    let mut numbers = vec![0; nodes.len()];
    order.iter().rev().zip(0..).for_each(|(&old, new)| numbers[old] = new);
    let renumbered = |id: Option<NodeId>| id.map(|id| numbers[id as usize]);
    let nodes = order.iter().rev().map(|&old| nodes[old]);
    nodes.map(|node| Node { next: renumbered(node.next), taken: renumbered(node.taken), ..node }).collect()
}

/// Of the nodes that `root` leads to. The last of a node's successors is visited first.
pub fn postorder(
    count: usize,
    root: usize,
    successors: impl Fn(usize) -> SmallVec<[usize; 2]>,
) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; count], Vec::with_capacity(count));
    seen[root] = true;
    let mut stack = vec![(root, successors(root))];
    while let Some((id, left)) = stack.last_mut() {
        match left.pop() {
            Some(to) if std::mem::replace(&mut seen[to], true) => {}
            Some(to) => stack.push((to, successors(to))),
            None => {
                order.push(*id);
                stack.pop();
            }
        }
    }
    order
}
