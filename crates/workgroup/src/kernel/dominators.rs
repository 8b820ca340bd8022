//! Post-dominators among the live nodes, and the branches that decide whether each node runs.

use smallvec::SmallVec;

use super::graph::{Graph, NodeId, postorder};

pub struct ControlDependence {
    /// For each node, where its paths meet again. `None` where they only meet at the end.
    pub joins: Vec<Option<NodeId>>,
    /// For each node, the branches that it is directly control dependent on.
    pub controllers: Vec<SmallVec<[NodeId; 2]>>,
    /// The branches from which no path leads to the end, and which so have no join.
    pub endless: Vec<NodeId>,
}

impl ControlDependence {
    pub fn new(graph: &Graph) -> ControlDependence {
        let exit = graph.nodes.len();
        let successors = |id: NodeId| {
            let node = &graph[id];
            let side = |to: Option<NodeId>| to.filter(|&to| graph[to].is_live).map_or(exit, |to| to as usize);
            [side(node.next), side(if node.branches { node.taken } else { node.next })]
        };
        let order = postorder(exit + 1, exit, |id| match id == exit {
            true => graph.live().filter(|&id| successors(id).contains(&exit)).map(|id| id as usize).collect(),
            false => graph.predecessors(id as NodeId).iter().map(|&from| from as usize).collect(),
        });
        let mut rank = vec![0; exit + 1];
        order.iter().enumerate().for_each(|(index, &id)| rank[id] = index);

        // Cooper, Harvey and Kennedy's algorithm, on the reversed graph.
        let mut parents: Vec<Option<usize>> = vec![None; exit + 1];
        parents[exit] = Some(exit);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &id in order.iter().rev().skip(1) {
                let known = successors(id as NodeId).into_iter().filter(|&to| parents[to].is_some());
                let parent = known.reduce(|mut a, mut b| {
                    while a != b {
                        let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                        *lower = parents[*lower].unwrap_or(exit);
                    }
                    a
                });
                has_changed |= std::mem::replace(&mut parents[id], parent) != parent;
            }
        }

        let (mut controllers, mut endless) = (vec![SmallVec::new(); exit], Vec::new());
        for branch in graph.live().filter(|&id| graph[id].branches) {
            let sides = successors(branch);
            if sides.iter().any(|&side| parents[side].is_none()) {
                endless.push(branch);
                continue;
            }
            for mut id in sides {
                while Some(id) != parents[branch as usize] && id != exit {
                    controllers[id].push(branch);
                    id = parents[id].unwrap_or(exit);
                }
            }
        }
        let joins =
            parents[..exit].iter().map(|parent| parent.filter(|&id| id != exit).map(|id| id as NodeId));
        ControlDependence { joins: joins.collect(), controllers, endless }
    }
}
