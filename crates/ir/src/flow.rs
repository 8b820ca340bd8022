//! The control-flow graph of a function, and its dominators.

use crate::{BlockId, Function, Module};

/// Edges in both directions. Two edges between the same blocks are listed twice.
#[derive(Clone, Debug)]
pub struct ControlFlow {
    successors: Adjacency,
    predecessors: Adjacency,
    reverse_post_order: Vec<BlockId>,
    /// The blocks as a depth-first walk first meets them, each with its parent's index in this list.
    walk: Vec<(BlockId, u32)>,
}

impl ControlFlow {
    pub fn new(module: &Module, function: &Function) -> ControlFlow {
        let edges = function
            .block_ids()
            .flat_map(|from| module.successors(&function.terminator(from).kind).map(move |to| (from, to)));
        ControlFlow::from_edges(function.blocks.len(), edges)
    }

    /// Any graph whose entry is node 0. Reversed edges from a common exit give post-dominators.
    pub fn from_edges(count: usize, edges: impl Iterator<Item = (BlockId, BlockId)> + Clone) -> ControlFlow {
        let successors = Adjacency::new(count, edges.clone());
        let predecessors = Adjacency::new(count, edges.map(|(from, to)| (to, from)));
        let (mut order, mut walk) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let (mut seen, mut stack) = (vec![false; count], Vec::new());
        if count > 0 {
            seen[0] = true;
            walk.push((BlockId::ENTRY, 0));
            stack.push((0, successors.of(BlockId::ENTRY).iter()));
        }
        // The last successor is walked first, so that the first comes first in the reversed order.
        while let Some((parent, rest)) = stack.last_mut() {
            if let Some(&next) = rest.rfind(|next| !seen[next.index()]) {
                seen[next.index()] = true;
                walk.push((next, *parent));
                stack.push((walk.len() as u32 - 1, successors.of(next).iter()));
            } else {
                order.push(walk[*parent as usize].0);
                stack.pop();
            }
        }
        order.reverse();
        ControlFlow { successors, predecessors, reverse_post_order: order, walk }
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.of(block)
    }

    /// Unreachable ones too.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each before its successors except along a back edge.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.reverse_post_order
    }
}

#[derive(Clone, Debug)]
struct Adjacency {
    starts: Vec<u32>,
    targets: Vec<BlockId>,
}

impl Adjacency {
    fn new(count: usize, edges: impl Iterator<Item = (BlockId, BlockId)> + Clone) -> Adjacency {
        // A counting sort: `starts[n + 1]` is where the next edge of `n` goes, and ends as the start of `n + 1`.
        let mut starts = vec![0u32; count + 2];
        edges.clone().for_each(|(from, _)| starts[from.index() + 2] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut targets = vec![BlockId::ENTRY; starts[count + 1] as usize];
        for (from, to) in edges {
            targets[starts[from.index() + 1] as usize] = to;
            starts[from.index() + 1] += 1;
        }
        Adjacency { starts, targets }
    }

    fn of(&self, block: BlockId) -> &[BlockId] {
        &self.targets[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The dominator tree, by Lengauer and Tarjan's algorithm, which stays near linear on any graph.
#[derive(Clone, Debug)]
pub struct Dominators {
    /// `None` for an unreachable block.
    nodes: Vec<Option<Node>>,
}

/// Numbered so that the blocks which one dominates are `position..position + size`.
#[derive(Clone, Copy, Debug)]
struct Node {
    parent: BlockId,
    position: u32,
    size: u32,
}

impl Dominators {
    pub fn new(flow: &ControlFlow) -> Dominators {
        let parents = immediate_dominators(flow);
        let mut sizes = vec![1; parents.len()];
        (1..parents.len()).rev().for_each(|index| sizes[parents[index]] += sizes[index]);
        let mut nodes = vec![None; flow.successors.starts.len() - 2];
        let mut next_child = vec![0; parents.len()];
        for (index, &parent) in parents.iter().enumerate() {
            let position = next_child[parent];
            next_child[parent] += sizes[index];
            next_child[index] = position + 1;
            let node = Node { parent: flow.walk[parent].0, position, size: sizes[index] };
            nodes[flow.walk[index].0.index()] = Some(node);
        }
        Dominators { nodes }
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes[block.index()].is_some()
    }

    /// `None` for the entry and for unreachable blocks.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block.index()].map(|node| node.parent).filter(|&parent| parent != block)
    }

    /// Whether every path from the entry to `block` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        match (self.nodes[dominator.index()], self.nodes[block.index()]) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(outer), Some(inner)) => inner.position.wrapping_sub(outer.position) < outer.size,
        }
    }
}

/// The immediate dominator of each reachable block. Blocks are named by their index in the walk.
fn immediate_dominators(flow: &ControlFlow) -> Vec<usize> {
    let count = flow.walk.len();
    let mut index_of = vec![None; flow.successors.starts.len()];
    flow.walk.iter().enumerate().for_each(|(index, (block, _))| index_of[block.index()] = Some(index));
    let mut forest = Forest {
        ancestor: flow.walk.iter().map(|&(_, parent)| parent as usize).collect(),
        best: (0..count).collect(),
        semi: (0..count).collect(),
        path: Vec::new(),
    };
    let mut dominators = vec![0; count];
    // Linked lists of the blocks that have each semidominator.
    let (mut first_in_bucket, mut next_in_bucket) = (vec![None; count], vec![None; count]);
    for index in (0..count).rev() {
        let mut waiting = first_in_bucket[index];
        while let Some(block) = waiting {
            let best = forest.least_semidominator(block, index);
            dominators[block] = if forest.semi[best] < index { best } else { index };
            waiting = next_in_bucket[block];
        }
        for from in flow.predecessors(flow.walk[index].0).iter().filter_map(|from| index_of[from.index()]) {
            let best = forest.least_semidominator(from, index);
            forest.semi[index] = forest.semi[index].min(forest.semi[best]);
        }
        next_in_bucket[index] = first_in_bucket[forest.semi[index]].replace(index);
    }
    for index in 1..count {
        if dominators[index] != forest.semi[index] {
            dominators[index] = dominators[dominators[index]];
        }
    }
    dominators
}

struct Forest {
    ancestor: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The block with the least semidominator among `block` and its ancestors after `current`.
    fn least_semidominator(&mut self, block: usize, current: usize) -> usize {
        let mut top = block;
        while self.ancestor[top] > current {
            self.path.push(top);
            top = self.ancestor[top];
        }
        while let Some(below) = self.path.pop() {
            if self.semi[self.best[top]] < self.semi[self.best[below]] {
                self.best[below] = self.best[top];
            }
            self.ancestor[below] = self.ancestor[top];
            top = below;
        }
        self.best[block]
    }
}
