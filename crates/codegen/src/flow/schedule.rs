//! Which lanes wait for which node, as the wave goes through the layout.
//!
//! The lanes in EXEC are bound for one node. Other lanes wait, each in the mask of the node that they
//! are bound for. The wave always goes on to the earliest node that any lane is bound for, so it
//! passes each node at most once in each trip of a loop, with every lane that comes there. A uniform
//! branch stays a scalar branch. A node whose lanes may turn out to be none is skipped when they are.

use smallvec::SmallVec;

use super::graph::{Exits, Graph, NodeId};

/// The nodes that lanes may be waiting for, earliest first.
#[derive(Clone, Debug, Default)]
pub struct Waiting(SmallVec<[NodeId; 4]>);

impl Waiting {
    pub fn contains(&self, node: NodeId) -> bool {
        self.0.binary_search(&node).is_ok()
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, node: NodeId) -> bool {
        self.0.binary_search(&node).map_err(|at| self.0.insert(at, node)).is_err()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        self.0.iter().copied()
    }

    /// The node that the wave goes on to, when the lanes in EXEC are bound for `target`.
    pub fn next(&self, target: NodeId) -> NodeId {
        self.0.first().map_or(target, |&first| first.min(target))
    }
}

#[derive(Clone, Debug, Default)]
struct Entry {
    waiting: Waiting,
    /// Some lanes may arrive in EXEC.
    direct: bool,
    /// It may follow a divergent branch that no lane took.
    after_split: bool,
    /// For a header: lanes may leave its loop on different trips.
    divergent_loop: bool,
}

pub struct Schedule {
    entries: Vec<Entry>,
}

impl Schedule {
    pub(super) fn new(graph: &Graph) -> Schedule {
        Schedule { entries: vec![Entry::default(); graph.len()] }
    }

    /// The masks that hold a value when the wave reaches `node`, its own among them.
    pub fn waiting_before(&self, node: NodeId) -> &Waiting {
        &self.entries[node.index()].waiting
    }

    /// The masks that hold a value while `node` runs.
    pub fn waiting_during(&self, node: NodeId) -> Waiting {
        Waiting(self.waiting_before(node).iter().filter(|&other| other != node).collect())
    }

    /// Whether lanes may be waiting for `node` when the wave reaches it.
    pub fn gathers(&self, node: NodeId) -> bool {
        self.waiting_before(node).0.first() == Some(&node)
    }

    pub fn is_entered_directly(&self, node: NodeId) -> bool {
        self.entries[node.index()].direct
    }

    pub fn is_divergent_loop(&self, header: NodeId) -> bool {
        self.entries[header.index()].divergent_loop
    }

    /// Where the wave goes if no lane comes to `node`. `None` if some lane always does.
    pub fn skip(&self, graph: &Graph, node: NodeId) -> Option<NodeId> {
        let entry = &self.entries[node.index()];
        let may_be_empty = (self.gathers(node) || entry.after_split) && !graph[node].reconverges;
        entry.waiting.iter().find(|&other| other != node).filter(|_| may_be_empty)
    }

    /// Hands the state at `node` on to the nodes that follow it. Sets only grow, so visits may be
    /// repeated. Returns whether the state at an earlier node changed.
    pub(super) fn visit(&mut self, graph: &Graph, node: NodeId, divergent: bool) -> bool {
        let mut waiting = self.waiting_during(node);
        if let Some(next) = self.skip(graph, node) {
            self.join(next, &waiting);
        }
        match graph[node].exits {
            Exits::Two { if_true, if_false } if divergent => {
                let (near, far) = (if_true.min(if_false), if_true.max(if_false));
                self.park(graph, &mut waiting, far, near);
                self.entries[near.index()].after_split = true;
                self.go(graph, waiting, near);
                false
            }
            exits => exits.iter().fold(false, |_, to| self.go(graph, waiting.clone(), to) && to <= node),
        }
    }

    fn go(&mut self, graph: &Graph, mut waiting: Waiting, target: NodeId) -> bool {
        let next = waiting.next(target);
        if next == target {
            self.entries[target.index()].direct = true;
        } else {
            self.park(graph, &mut waiting, target, next);
        }
        self.join(next, &waiting)
    }

    /// Some lanes wait for `target`, while others are bound for `other`.
    fn park(&mut self, graph: &Graph, waiting: &mut Waiting, target: NodeId, other: NodeId) {
        for header in graph.loops_left(waiting.next(other), target) {
            self.entries[header.index()].divergent_loop = true;
        }
        waiting.insert(target);
    }

    fn join(&mut self, node: NodeId, waiting: &Waiting) -> bool {
        let known = &mut self.entries[node.index()].waiting;
        waiting.iter().fold(false, |changed, other| known.insert(other) | changed)
    }
}
