//! A function's control flow in the one shape that later passes know.
//!
//! No node has more than two successors, one node returns, and each loop has one way in (its preheader)
//! and one way back (its latch). Nodes are numbered in layout order: the nodes of a loop stand together,
//! and so do the nodes that one node dominates within its loop.

use std::ops::Index;

use wavefence_ir::{BlockId, ControlFlow, Dominators, Function, InstKind, Module};

use super::loops;
use crate::refusal::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Block(BlockId),
    /// Tests one case of the `switch` that ends a block.
    Case {
        block: BlockId,
        case: u32,
    },
    Preheader,
    Latch,
    /// On an edge into a cycle that has several entries: records which entry the lanes are bound for.
    Choose {
        cycle: u32,
        entry: u32,
    },
    /// Tests that record. The first of these is the cycle's header.
    Dispatch {
        cycle: u32,
        entry: u32,
    },
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exits {
    None,
    One(NodeId),
    Two { if_true: NodeId, if_false: NodeId },
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub exits: Exits,
    /// The header of the innermost loop that holds the node.
    pub header: Option<NodeId>,
    /// For a header, the last node of its loop.
    pub latch: Option<NodeId>,
    /// The closest dominator outside any loop that this node is not in.
    pub parent: NodeId,
    /// Whether every lane that passes the parent comes here.
    pub reconverges: bool,
    /// Whether it is an entry of a cycle that has several, and so is reached through a dispatch.
    pub dispatched: bool,
}

pub struct Graph {
    nodes: Vec<Node>,
    of_block: Vec<Option<NodeId>>,
}

impl Exits {
    pub fn iter(self) -> impl Iterator<Item = NodeId> + Clone {
        let targets = match self {
            Exits::None => [None, None],
            Exits::One(target) => [Some(target), None],
            Exits::Two { if_true, if_false } => [Some(if_true), Some(if_false)],
        };
        targets.into_iter().flatten()
    }

    pub(super) fn map(self, mut change: impl FnMut(NodeId) -> NodeId) -> Exits {
        match self {
            Exits::None => Exits::None,
            Exits::One(target) => Exits::One(change(target)),
            Exits::Two { if_true, if_false } => Exits::two(change(if_true), change(if_false)),
        }
    }

    pub(super) fn two(if_true: NodeId, if_false: NodeId) -> Exits {
        if if_true == if_false { Exits::One(if_true) } else { Exits::Two { if_true, if_false } }
    }
}

impl Node {
    pub(super) fn new(kind: NodeKind, exits: Exits) -> Node {
        Node {
            kind,
            exits,
            header: None,
            latch: None,
            parent: NodeId(0),
            reconverges: true,
            dispatched: false,
        }
    }
}

impl Graph {
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn new(module: &Module, function: &Function) -> Result<Graph> {
        let mut nodes = nodes_of(module, function);
        if function.blocks.len() > 1 {
            loops::give_loops_one_shape(&mut nodes)?;
            nodes = in_layout_order(nodes);
            mark_reconvergence(&mut nodes);
        }
        let mut of_block = vec![None; function.blocks.len()];
        for (index, node) in nodes.iter().enumerate() {
            if let NodeKind::Block(block) = node.kind {
                of_block[block.index()] = Some(NodeId(index as u32));
            }
        }
        Ok(Graph { nodes, of_block })
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// `None` for a block that cannot be reached.
    pub fn node_of(&self, block: BlockId) -> Option<NodeId> {
        self.of_block[block.index()]
    }

    pub fn loop_contains(&self, header: NodeId, node: NodeId) -> bool {
        header <= node && Some(node) <= self[header].latch
    }

    /// The headers of the loops that hold `inner` but not `outer`, innermost first.
    pub fn loops_left(&self, inner: NodeId, outer: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self[inner].header, |&header| self[self[header].parent].header)
            .take_while(move |&header| !self.loop_contains(header, outer))
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

/// One node for each block under the block's own number, then the return, then the cases of switches.
fn nodes_of(module: &Module, function: &Function) -> Vec<Node> {
    let node = |block: BlockId| NodeId(block.0);
    let return_node = NodeId(function.blocks.len() as u32);
    let mut nodes: Vec<_> =
        function.block_ids().map(|id| Node::new(NodeKind::Block(id), Exits::None)).collect();
    nodes.push(Node::new(NodeKind::Return, Exits::None));
    for block in function.block_ids() {
        nodes[block.index()].exits = match function.terminator(block).kind {
            InstKind::Br { target } => Exits::One(node(target)),
            InstKind::CondBr { condition, if_true, if_false } => match module.unsigned(condition) {
                Some(known) => Exits::One(node(if known != 0 { if_true } else { if_false })),
                None => Exits::two(node(if_true), node(if_false)),
            },
            InstKind::Switch { default, targets, .. } => {
                let mut otherwise = node(default);
                for (case, &target) in module[targets].iter().enumerate().rev() {
                    let kind = NodeKind::Case { block, case: case as u32 };
                    nodes.push(Node::new(kind, Exits::two(node(target), otherwise)));
                    otherwise = NodeId(nodes.len() as u32 - 1);
                }
                Exits::One(otherwise)
            }
            _ => Exits::One(return_node),
        };
    }
    nodes
}

pub(super) fn control_flow(nodes: &[Node]) -> ControlFlow {
    let edges = nodes.iter().enumerate();
    let edges =
        edges.flat_map(|(from, node)| node.exits.iter().map(move |to| (BlockId::new(from), BlockId(to.0))));
    ControlFlow::from_edges(nodes.len(), edges)
}

/// Walks the dominator tree, in which each exit of a loop has been moved up to the loop's preheader.
/// Siblings go in reverse post-order, which makes the whole order topological. Unreachable nodes are dropped.
fn in_layout_order(mut nodes: Vec<Node>) -> Vec<Node> {
    let flow = control_flow(&nodes);
    let dominators = Dominators::new(&flow);
    let mut depths = vec![0u32; nodes.len()];
    for &id in &flow.reverse_post_order()[1..] {
        let mut parent = NodeId(dominators.immediate(id).map_or(0, |block| block.0));
        let node = nodes[id.index()];
        depths[id.index()] = match node.header {
            Some(header) if header.0 == id.0 => depths[parent.index()] + 1,
            Some(header) => depths[header.index()],
            None => 0,
        };
        while let Some(header) =
            nodes[parent.index()].header.filter(|_| depths[parent.index()] > depths[id.index()])
        {
            parent = nodes[header.index()].parent;
        }
        nodes[id.index()].parent = parent;
    }

    let mut sizes = vec![1u32; nodes.len()];
    for id in flow.reverse_post_order()[1..].iter().rev() {
        sizes[nodes[id.index()].parent.index()] += sizes[id.index()];
    }
    let (mut positions, mut next_child) = (vec![NodeId(0); nodes.len()], vec![1; nodes.len()]);
    for id in &flow.reverse_post_order()[1..] {
        let parent = nodes[id.index()].parent.index();
        positions[id.index()] = NodeId(next_child[parent]);
        next_child[id.index()] = next_child[parent] + 1;
        next_child[parent] += sizes[id.index()];
    }

    let moved = |id: NodeId| positions[id.index()];
    let mut ordered = vec![nodes[0]; sizes[0] as usize];
    for id in flow.reverse_post_order() {
        let node = nodes[id.index()];
        ordered[positions[id.index()].index()] = Node {
            exits: node.exits.map(moved),
            header: node.header.map(moved),
            latch: node.latch.map(moved),
            parent: moved(node.parent),
            ..node
        };
    }
    ordered
}

/// A node reconverges when no edge that starts between its parent and itself jumps past it.
fn mark_reconvergence(nodes: &mut [Node]) {
    let mut furthest: Vec<_> = nodes.iter().map(|node| node.exits.iter().max()).collect();
    let mut furthest_in_subtree = furthest.clone();
    for index in (1..nodes.len()).rev() {
        let parent = nodes[index].parent.index();
        furthest_in_subtree[parent] = furthest_in_subtree[parent].max(furthest_in_subtree[index]);
    }
    for index in 1..nodes.len() {
        let parent = nodes[index].parent.index();
        nodes[index].reconverges = furthest[parent] <= Some(NodeId(index as u32));
        furthest[parent] = furthest[parent].max(furthest_in_subtree[index]);
    }
}
