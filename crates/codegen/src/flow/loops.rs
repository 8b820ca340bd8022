//! Finds the cycles of a graph, and gives each one header, one preheader and one latch.
//!
//! A cycle is a strongly connected component; the cycles inside it are those that remain without the
//! edges to its header. A cycle with several entries gets a new header, which sends each lane on to
//! the entry that it was bound for.

use super::graph::{Exits, Node, NodeId, NodeKind, control_flow};
use crate::limit;
use crate::refusal::Result;

pub fn give_loops_one_shape(nodes: &mut Vec<Node>) -> Result<()> {
    let reachable = control_flow(nodes).reverse_post_order().iter().map(|block| NodeId(block.0)).collect();
    let (mut finder, mut searched) = (Components::default(), 0);
    let mut regions: Vec<(Vec<NodeId>, usize)> = vec![(reachable, 0)];
    while let Some((region, depth)) = regions.pop() {
        searched += region.len();
        limit::LOOP_DEPTH.check(depth)?;
        limit::LOOP_BLOCKS.check(searched)?;
        let cycles = finder.cycles(nodes, &region);
        if cycles.is_empty() {
            continue;
        }
        // For each cycle, the nodes outside it that have an edge into it.
        let mut sources = vec![Vec::new(); cycles.len()];
        for &from in &region {
            for to in nodes[from.index()].exits.iter() {
                if let Some(cycle) = finder.cycle_of(to).filter(|&cycle| finder.cycle_of(from) != Some(cycle))
                {
                    sources[cycle].push(from);
                }
            }
        }
        for (index, (members, mut sources)) in cycles.into_iter().zip(sources).enumerate() {
            sources.dedup();
            let mut entries: Vec<_> =
                sources.iter().flat_map(|from| nodes[from.index()].exits.iter()).collect();
            entries.retain(|&to| finder.cycle_of(to) == Some(index));
            entries.sort_unstable();
            entries.dedup();
            regions.push((shape(nodes, members, &sources, &entries), depth + 1));
        }
    }
    Ok(())
}

/// Returns the nodes of the loop, less its latch: the region in which to look for inner cycles.
fn shape(
    nodes: &mut Vec<Node>,
    mut members: Vec<NodeId>,
    sources: &[NodeId],
    entries: &[NodeId],
) -> Vec<NodeId> {
    let outer = nodes[members[0].index()].header;
    let add = |nodes: &mut Vec<Node>, kind, exits, header| {
        nodes.push(Node { header, ..Node::new(kind, exits) });
        NodeId(nodes.len() as u32 - 1)
    };
    let cycle = nodes.len() as u32;
    let original_members = members.len();
    let mut header = entries[entries.len() - 1];
    for (entry, &target) in entries.iter().enumerate().rev().skip(1) {
        header =
            add(nodes, NodeKind::Dispatch { cycle, entry: entry as u32 }, Exits::two(target, header), None);
        members.push(header);
    }
    let preheader = add(nodes, NodeKind::Preheader, Exits::One(header), outer);
    let latch = add(nodes, NodeKind::Latch, Exits::One(header), Some(header));

    let inside = members[..original_members].iter().map(|&from| (from, latch)).collect::<Vec<_>>();
    for (from, way) in sources.iter().map(|&from| (from, preheader)).chain(inside) {
        nodes[from.index()].exits = nodes[from.index()].exits.map(|to| match entries.binary_search(&to) {
            Err(_) => to,
            Ok(_) if entries.len() == 1 => way,
            Ok(entry) => {
                nodes[to.index()].dispatched = true;
                let choose =
                    add(nodes, NodeKind::Choose { cycle, entry: entry as u32 }, Exits::One(way), outer);
                members.extend((way == latch).then_some(choose));
                choose
            }
        });
    }
    for member in &members {
        nodes[member.index()].header = Some(header);
    }
    nodes[header.index()].latch = Some(latch);
    members
}

/// Tarjan's algorithm, without recursion, on one region at a time.
#[derive(Default)]
struct Components {
    states: Vec<State>,
    region: u32,
}

#[derive(Clone, Copy, Default)]
struct State {
    region: u32,
    /// From 1, in the order of the walk. 0 is not yet met.
    number: u32,
    lowest: u32,
    on_stack: bool,
    cycle: Option<u32>,
}

impl Components {
    fn cycle_of(&self, node: NodeId) -> Option<usize> {
        let state = self.states.get(node.index()).filter(|state| state.region == self.region)?;
        state.cycle.map(|cycle| cycle as usize)
    }

    fn cycles(&mut self, nodes: &[Node], region: &[NodeId]) -> Vec<Vec<NodeId>> {
        self.region += 1;
        self.states.resize(nodes.len(), State::default());
        for node in region {
            self.states[node.index()] = State { region: self.region, ..State::default() };
        }
        let (mut cycles, mut stack, mut path, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &root in region {
            if self.states[root.index()].number == 0 {
                path.push((root, nodes[root.index()].exits.iter()));
            }
            while let Some((node, rest)) = path.last_mut() {
                let node = *node;
                if self.states[node.index()].number == 0 {
                    count += 1;
                    let state = &mut self.states[node.index()];
                    (state.number, state.lowest, state.on_stack) = (count, count, true);
                    stack.push(node);
                }
                if let Some(next) = rest.find(|next| self.states[next.index()].region == self.region) {
                    let other = self.states[next.index()];
                    if other.number == 0 {
                        path.push((next, nodes[next.index()].exits.iter()));
                    } else if other.on_stack {
                        self.lower(node, other.number);
                    }
                    continue;
                }
                path.pop();
                let state = self.states[node.index()];
                if let Some(&(parent, _)) = path.last() {
                    self.lower(parent, state.lowest);
                }
                if state.lowest == state.number {
                    let start = stack.iter().rposition(|&member| member == node).unwrap_or(0);
                    let is_cycle =
                        start + 1 < stack.len() || nodes[node.index()].exits.iter().any(|to| to == node);
                    for member in &stack[start..] {
                        let state = &mut self.states[member.index()];
                        (state.on_stack, state.cycle) = (false, is_cycle.then_some(cycles.len() as u32));
                    }
                    if is_cycle {
                        cycles.push(stack[start..].to_vec());
                    }
                    stack.truncate(start);
                }
            }
        }
        cycles
    }

    fn lower(&mut self, node: NodeId, number: u32) {
        let state = &mut self.states[node.index()];
        state.lowest = state.lowest.min(number);
    }
}
