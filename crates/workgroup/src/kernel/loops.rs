//! The natural loops among the live nodes.

use super::graph::{Graph, NodeId};

/// A loop goes by the node that heads it.
pub struct Loops {
    /// For each node, the innermost loop that holds it. A header is in its own loop.
    innermost: Vec<Option<NodeId>>,
    /// For each header, the loop around its own.
    outer: Vec<Option<NodeId>>,
    /// For each header, whether its loop holds another.
    has_inner: Vec<bool>,
}

impl Loops {
    pub fn new(graph: &Graph) -> Loops {
        let count = graph.nodes.len();
        let mut loops =
            Loops { innermost: vec![None; count], outer: vec![None; count], has_inner: vec![false; count] };
        // An inner loop's header comes later, so it is found first.
        for header in graph.live().rev() {
            let inside =
                |id: NodeId| graph.predecessors(id).iter().copied().filter(move |&from| from >= header);
            let mut stack: Vec<_> = inside(header).collect();
            if !stack.is_empty() {
                loops.innermost[header as usize] = Some(header);
            }
            while let Some(id) = stack.pop() {
                let entry = match loops.around(id).last() {
                    Some(outermost) if outermost == header => continue,
                    Some(outermost) => {
                        loops.outer[outermost as usize] = Some(header);
                        loops.has_inner[header as usize] = true;
                        outermost
                    }
                    None => {
                        loops.innermost[id as usize] = Some(header);
                        id
                    }
                };
                stack.extend(inside(entry));
            }
        }
        loops
    }

    pub fn innermost(&self, id: NodeId) -> Option<NodeId> {
        self.innermost[id as usize]
    }

    /// Whether the innermost loop around a node holds another.
    pub fn is_in_outer(&self, id: NodeId) -> bool {
        self.innermost(id).is_some_and(|header| self.has_inner[header as usize])
    }

    /// The loops that hold a node, innermost first.
    pub fn around(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self.innermost(id), |&header| self.outer[header as usize])
    }

    pub fn contains(&self, header: NodeId, id: NodeId) -> bool {
        self.around(id).any(|other| other == header)
    }

    /// For a branch with one side that leaves its loop, whether that is the taken side.
    pub fn exits_if_taken(&self, graph: &Graph, id: NodeId) -> Option<bool> {
        let header = self.innermost(id).filter(|_| graph[id].branches)?;
        let leaves = |side: Option<NodeId>| side.is_none_or(|to| !self.contains(header, to));
        Some(leaves(graph[id].taken)).filter(|&taken| taken != leaves(graph[id].next))
    }
}
