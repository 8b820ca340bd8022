//! Which values are the same in all active lanes.
//!
//! Everything starts uniform, and a value becomes divergent when it comes from a source that is, from a
//! divergent operand, from a phi at which lanes gather from different edges, or out of a loop that
//! lanes leave on different trips. One walk in layout order finds these together with the
//! [`Schedule`]. It goes through a loop again while something at the loop's header changes. For a deep nest that
//! takes too long, so after a while it puts those trips off, and makes them all in one more walk.

use wavefence_ir::{BlockId, Function, Inst, InstId, InstKind, Module, Value, ValueKind};

use super::{Graph, NodeId, NodeKind, Schedule};
use crate::limit;
use crate::refusal::Result;

/// How often each node may be visited, on average, before trips are put off.
const MOST_VISITS: usize = 8;

/// How an instruction's result may differ from lane to lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Same,
    Differ,
    AsOperands,
}

pub struct Uniformity<'a> {
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    graph: &'a Graph,
    pub schedule: Schedule,
    uniform_arguments: bool,
    divergent: Vec<bool>,
    escapes: Vec<bool>,
}

impl<'a> Uniformity<'a> {
    /// Without `uniform_arguments`, only the arguments marked `inreg` are uniform.
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn new(
        module: &'a Module<'a>,
        function: &'a Function<'a>,
        graph: &'a Graph,
        uniform_arguments: bool,
        lanes: impl Fn(&Inst) -> Lanes,
    ) -> Result<Uniformity<'a>> {
        let flags = vec![false; function.insts.len()];
        let schedule = Schedule::new(graph);
        let mut this = Uniformity {
            module,
            function,
            graph,
            schedule,
            uniform_arguments,
            divergent: flags.clone(),
            escapes: flags,
        };
        let (mut node, mut visits, mut put_off) = (NodeId(0), 0, None::<NodeId>);
        while node.index() < graph.len() {
            if let NodeKind::Block(block) = graph[node].kind {
                this.visit_phis(node);
                this.visit_body(block, node, &lanes);
            }
            limit::WAITING_BLOCKS.check(this.schedule.waiting_before(node).iter().len())?;
            let mut again = this.schedule.visit(graph, node, this.branch_diverges(node));
            let header = graph[node].header.filter(|_| graph[node].kind == NodeKind::Latch);
            again |= header.is_some_and(|header| this.visit_phis(header));
            visits += 1;
            node = match header.filter(|_| again) {
                Some(header) if visits < MOST_VISITS * (node.index() + 16) => header,
                header => {
                    put_off = put_off.into_iter().chain(header).min();
                    let leaves_nest = graph[node].kind == NodeKind::Latch
                        && graph.loops_left(node, NodeId(0)).nth(1).is_none();
                    put_off.take_if(|_| leaves_nest).unwrap_or(NodeId(node.0 + 1))
                }
            };
        }
        Ok(this)
    }

    /// Whether all the lanes that are active in `node` see one value.
    pub fn is_uniform(&self, value: Value, node: NodeId) -> bool {
        match value.kind() {
            ValueKind::Inst(id) => !self.divergent[id.index()] && !self.has_escaped(id, node),
            ValueKind::Argument(index) => {
                self.uniform_arguments || self.function.parameters[index as usize].attributes.inreg
            }
            ValueKind::Constant(_) | ValueKind::Global(_) => true,
        }
    }

    /// Whether, seen from `node`, each lane has the result from its own last trip of some loop.
    pub fn has_escaped(&self, id: InstId, node: NodeId) -> bool {
        let home = self.graph.node_of(self.function[id].block);
        home.is_some_and(|home| home != node && self.leaves_divergent_loop(home, node))
    }

    fn leaves_divergent_loop(&self, home: NodeId, node: NodeId) -> bool {
        self.graph.loops_left(home, node).any(|header| self.schedule.is_divergent_loop(header))
    }

    /// Whether [`Self::has_escaped`] holds for some use of the result.
    pub fn escapes(&self, id: InstId) -> bool {
        self.escapes[id.index()]
    }

    pub fn branch_diverges(&self, node: NodeId) -> bool {
        let (NodeKind::Block(block) | NodeKind::Case { block, .. }) = self.graph[node].kind else {
            return true;
        };
        match self.function.terminator(block).kind {
            InstKind::CondBr { condition: value, .. } | InstKind::Switch { value, .. } => {
                !self.is_uniform(value, node)
            }
            _ => false,
        }
    }

    /// Whether the lanes that reach a phi of `node` together may have left `from` at different times,
    /// or have come by other edges.
    pub fn gathers_at_phi(&self, node: NodeId, from: NodeId) -> bool {
        let way = match self.graph[node].latch {
            Some(latch) if from >= node => latch,
            Some(_) => self.graph[node].parent,
            None => node,
        };
        self.graph[node].dispatched || self.schedule.gathers(way)
    }

    /// Returns whether a phi became divergent.
    fn visit_phis(&mut self, node: NodeId) -> bool {
        let NodeKind::Block(block) = self.graph[node].kind else { return false };
        let mut changed = false;
        for id in self.function[block].insts() {
            let InstKind::Phi { values, blocks } = self.function[id].kind else { break };
            // The first value seen from outside the loop, and from its back edges.
            let mut seen = [None, None];
            let mut divergent = self.graph[node].dispatched;
            for (&value, &from) in self.module[values].iter().zip(&self.module[blocks]) {
                let Some(from) = self.graph.node_of(from) else { continue };
                let first = *seen[usize::from(from >= node)].get_or_insert(value);
                divergent |= self.read(value, node) || (first != value && self.gathers_at_phi(node, from));
            }
            changed |= divergent && !self.divergent[id.index()];
            self.divergent[id.index()] |= divergent;
        }
        changed
    }

    fn visit_body(&mut self, block: BlockId, node: NodeId, lanes: &impl Fn(&Inst) -> Lanes) {
        let own = self.function[block].first..self.function[block].terminator;
        for id in self.function[block].insts() {
            let inst = &self.function[id];
            if matches!(inst.kind, InstKind::Phi { .. }) {
                continue;
            }
            let operands = self.module.operands(&inst.kind).fold(false, |any, value| match value.kind() {
                ValueKind::Inst(near) if own.contains(&near) => any | self.divergent[near.index()],
                _ => any | self.read(value, node),
            });
            self.divergent[id.index()] |= match lanes(inst) {
                Lanes::Same => false,
                Lanes::Differ => true,
                Lanes::AsOperands => operands,
            };
        }
    }

    /// Notes a use, and returns whether the value is divergent there.
    fn read(&mut self, value: Value, node: NodeId) -> bool {
        match value.kind() {
            ValueKind::Inst(id) => {
                let escaped = self.has_escaped(id, node);
                self.escapes[id.index()] |= escaped;
                escaped || self.divergent[id.index()]
            }
            _ => !self.is_uniform(value, node),
        }
    }
}
