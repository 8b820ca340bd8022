//! Takes out the paths that contradict themselves.
//!
//! Generated kernels test one loop counter again and again: a prefetch is skipped when it is 1, and so
//! is the loop that counts on that prefetch. A path that skips one and enters the other never runs.
//!
//! A block is copied for each set of outcomes of `s_cmp` that leads to it, for as long as a later
//! branch tests the same registers unchanged, or a copy of one with a constant added. An edge whose outcome no value allows is left out.

use std::convert::Infallible;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavefence_isa::operation::{
    Arithmetic, BranchCondition, Control, Formula, IntegerFormula, Orderings, ValueType,
};
use wavefence_isa::{Class, Implicit, Operation, RegFile};
use wavefence_machine::{Block, BlockId, Cfg, InstId, Instruction, Program};

use crate::constants::{Assignment, immediate};
use crate::sgprs::{Sgprs, written_by};
use crate::{Direction, Order, solve};

/// Further paths into a block share one copy, of which nothing is known.
const MOST_COPIES: usize = 32;
const MOST_FACTS: usize = 8;
/// Past this many blocks and instructions in all copies, every path is taken to be possible.
const MOST_SIZE: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Term {
    Register(u16),
    Constant(u32),
}

/// That a register is less than, equal to or greater than a term, or one of several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Fact {
    register: u16,
    term: Term,
    is_signed: bool,
    orders: Orderings,
}

/// Sorted.
type Facts = SmallVec<[Fact; 2]>;

/// What a block does with scalars.
#[derive(Clone, Debug, Default)]
struct Summary {
    written: Sgprs,
    /// The constants that it leaves in registers.
    constants: Facts,
    /// What holds at its end if its branch is taken. Each says the same, of another register.
    tests: Facts,
}

/// That a register holds another's value plus a constant.
#[derive(Clone, Copy)]
struct Alias {
    register: u16,
    base: u16,
    offset: u32,
}

/// The registers that the branch at the end of a block compares.
pub fn tested_by(program: &Program, block: &Block) -> Sgprs {
    Summary::of(program, block).tested()
}

/// A graph with fewer paths, or `None` if the tests of the `watched` registers rule none out. Each register
/// multiplies the copies of a block, which stand in a row.
pub fn feasible(program: &Program, cfg: &Cfg, order: &Order, watched: Sgprs) -> Option<Cfg> {
    let mut summaries = Vec::<Summary>::with_capacity(cfg.blocks.len());
    for (index, block) in cfg.blocks.iter().enumerate() {
        let copied = index
            .checked_sub(1)
            .filter(|&before| (cfg.blocks[before].start, cfg.blocks[before].end) == (block.start, block.end));
        summaries
            .push(copied.map_or_else(|| Summary::of(program, block), |before| summaries[before].clone()));
    }
    let mut tested = tested_later(cfg, order, &summaries);
    tested.iter_mut().for_each(|registers| *registers &= watched);
    let mut graph = Graph { copies: vec![0; cfg.blocks.len()], ..Graph::default() };
    for block in cfg.ids().filter(|&block| order.is_root(block)) {
        graph.node(block, Facts::new());
    }
    let (mut next, mut size, mut has_pruned) = (0, 0, false);
    while let Some(Node { block: id, facts }) = graph.nodes.get(next).cloned() {
        let (block, summary) = (cfg[id], &summaries[id.index()]);
        size += 8 + block.ids().len();
        (size <= MOST_SIZE).then_some(())?;
        let unchanged = facts.iter().filter(|fact| fact.registers() & summary.written == 0);
        let known: Facts = unchanged.chain(&summary.constants).copied().collect();
        let mut follow = |to: Option<BlockId>, is_taken: bool| {
            let (to, mut facts) = (to?, known.clone());
            for outcome in summary.tests.iter().map(|&test| if is_taken { test } else { test.negated() }) {
                if !outcome.is_possible(&known) {
                    has_pruned = true;
                    return None;
                }
                facts.extend(outcome.negated().is_possible(&known).then_some(outcome));
            }
            facts.retain(|fact| fact.registers() & !tested[to.index()] == 0);
            facts.truncate(MOST_FACTS);
            facts.sort_unstable();
            Some(graph.node(to, facts))
        };
        let edges = Edges { next: follow(block.next, false), taken: follow(block.taken, true) };
        graph.edges.push(edges);
        next += 1;
    }
    has_pruned.then(|| graph.finish(cfg))
}

/// Liveness: for each block, the registers that some branch tests before they are written.
fn tested_later(cfg: &Cfg, order: &Order, summaries: &[Summary]) -> Vec<Sgprs> {
    let live_in = |block: BlockId, live_out: Sgprs| {
        let summary = &summaries[block.index()];
        (live_out | summary.tested()) & !summary.written
    };
    let mut live_out = vec![0; cfg.blocks.len()];
    let transfer = |block, &live: &Sgprs| Ok::<_, Infallible>(live_in(block, live));
    let Ok(()) = solve(cfg, order, Direction::Backward, &mut live_out, transfer);
    cfg.ids().zip(live_out).map(|(block, live)| live_in(block, live)).collect()
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// For each node.
    edges: Vec<Edges>,
    index: FxHashMap<Node, usize>,
    copies: Vec<usize>,
}

/// A copy of a block, with what is known at its start.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    block: BlockId,
    facts: Facts,
}

/// Where a node falls and where it jumps, as indices of nodes.
#[derive(Clone, Copy, Default)]
struct Edges {
    next: Option<usize>,
    taken: Option<usize>,
}

impl Graph {
    fn node(&mut self, block: BlockId, facts: Facts) -> usize {
        let mut key = Node { block, facts };
        if self.copies[block.index()] >= MOST_COPIES && !self.index.contains_key(&key) {
            key.facts.clear();
        }
        *self.index.entry(key).or_insert_with_key(|key| {
            self.copies[block.index()] += 1;
            self.nodes.push(key.clone());
            self.nodes.len() - 1
        })
    }

    /// A function starts in the first copy of its first block. A block that never runs is kept, with
    /// no edges, so that what is wrong within it is still found.
    fn finish(mut self, cfg: &Cfg) -> Cfg {
        for block in cfg.ids().filter(|block| self.copies[block.index()] == 0) {
            self.nodes.push(Node { block, facts: Facts::new() });
            self.edges.push(Edges::default());
        }
        let id = |node: Option<usize>| node.map(|node| BlockId(node as u32));
        let block = |(node, edges): (&Node, &Edges)| Block {
            next: id(edges.next),
            taken: id(edges.taken),
            ..cfg[node.block]
        };
        crate::order::sorted(self.nodes.iter().zip(&self.edges).map(block).collect(), |block| block.start)
    }
}

impl Summary {
    fn of(program: &Program, block: &Block) -> Summary {
        let (mut summary, mut scc, mut aliases) = (Summary::default(), Facts::new(), Vec::<Alias>::new());
        for inst in block.ids().map(|id: InstId| program.instruction(id)) {
            let written = inst.as_ref().map_or(Sgprs::MAX, written_by);
            if written == 0 && inst.is_some_and(|inst| !inst.form.is(Class::Salu)) {
                continue;
            }
            let alias = inst.and_then(|inst| Alias::of(&inst, &aliases));
            summary.written |= written;
            summary.constants.retain(|fact| fact.registers() & written == 0);
            scc.retain(|fact| fact.registers() & written == 0);
            aliases.retain(|it| (1 << it.register | 1 << it.base) & written == 0);
            aliases.extend(alias.filter(|it| it.register != it.base));
            let Some(inst) = inst else { continue };
            if inst.form.implicit_writes().contains(Implicit::Scc) {
                let fact = Fact::of_comparison(&inst);
                scc =
                    fact.into_iter().chain(aliases.iter().find_map(|alias| alias.translate(fact?))).collect();
            }
            match inst.form.operation() {
                Operation::Control(Control::Branch(BranchCondition::SccSet)) => summary.tests = scc.clone(),
                Operation::Control(Control::Branch(BranchCondition::SccClear)) => {
                    summary.tests = scc.iter().map(|fact| fact.negated()).collect()
                }
                _ => summary.constants.extend(Fact::of_move(&inst)),
            }
        }
        summary
    }

    fn tested(&self) -> Sgprs {
        self.tests.iter().fold(0, |all, fact| all | fact.registers())
    }
}

impl Alias {
    /// What holds after `s_mov_b32 s4, s5` or `s_sub_i32 s4, s5, 1`, given what held before.
    fn of(inst: &Instruction, known: &[Alias]) -> Option<Alias> {
        let assignment = inst.form.is(Class::Salu).then(|| Assignment::of(inst))??;
        let source =
            |index: usize| Term::of(inst, assignment.sources[index]?, assignment.source_types[index]);
        let offset = match (assignment.formula, source(1)) {
            (IntegerFormula::Move, _) => 0,
            (IntegerFormula::Add, Some(Term::Constant(number))) => number,
            (IntegerFormula::Sub, Some(Term::Constant(number))) => number.wrapping_neg(),
            _ => return None,
        };
        let (Term::Register(register), Term::Register(base)) =
            (Term::of(inst, 0, assignment.result)?, source(0)?)
        else {
            return None;
        };
        let (base, before) =
            known.iter().find(|it| it.register == base).map_or((base, 0), |it| (it.base, it.offset));
        Some(Alias { register, base, offset: offset.wrapping_add(before) })
    }

    /// The same fact of the base. A sum may wrap, so only equality carries over an offset.
    fn translate(self, fact: Fact) -> Option<Fact> {
        let is_equality = [Orderings::EQUAL, Orderings::EQUAL.negated()]
            .iter()
            .any(|&it| it.intersection(Orderings::ORDERED) == fact.orders.intersection(Orderings::ORDERED));
        let term = Term::Constant(fact.constant()?.wrapping_sub(self.offset));
        (fact.register == self.register && (is_equality || self.offset == 0)).then_some(Fact {
            register: self.base,
            term,
            ..fact
        })
    }
}

impl Term {
    fn of(inst: &Instruction, index: usize, ty: ValueType) -> Option<Term> {
        let operand = inst.operands.get(index)?;
        let register = operand.as_register().filter(|range| range.file == RegFile::Sgpr && range.len == 1);
        register
            .map(|range| Term::Register(range.first))
            .or(immediate(inst.form, operand, ty).map(Term::Constant))
    }
}

impl Fact {
    /// What SCC says after `s_cmp_lt_u32 s4, 2` and its kin.
    fn of_comparison(inst: &Instruction) -> Option<Fact> {
        let Arithmetic { formula, sources: [ty, ..], .. } = inst.form.arithmetic()?;
        let Formula::Integer(IntegerFormula::Compare(orders)) = formula else { return None };
        let (Term::Register(register), 32) = (Term::of(inst, 0, ty)?, ty.bits()) else { return None };
        Some(Fact { register, term: Term::of(inst, 1, ty)?, is_signed: ty.is_signed(), orders })
    }

    /// What holds after `s_mov_b32 s4, 2`.
    fn of_move(inst: &Instruction) -> Option<Fact> {
        let assignment = inst.form.is(Class::Salu).then(|| Assignment::of(inst))??;
        let term = |index| Term::of(inst, index, assignment.result);
        match (assignment.formula, term(0)?, term(assignment.sources[0]?)?) {
            (IntegerFormula::Move, Term::Register(register), term @ Term::Constant(_)) => {
                Some(Fact { register, term, is_signed: false, orders: Orderings::EQUAL })
            }
            _ => None,
        }
    }

    fn negated(self) -> Fact {
        Fact { orders: self.orders.negated(), ..self }
    }

    fn registers(self) -> Sgprs {
        1 << self.register | if let Term::Register(other) = self.term { 1 << other } else { 0 }
    }

    fn constant(self) -> Option<u32> {
        if let Term::Constant(constant) = self.term { Some(constant) } else { None }
    }

    /// Whether some value makes it true together with what is known.
    fn is_possible(self, known: &[Fact]) -> bool {
        let facts = known.iter().chain([&self]).filter(|fact| fact.register == self.register);
        if self.constant().is_none() {
            let alike = facts.filter(|fact| (fact.term, fact.is_signed) == (self.term, self.is_signed));
            return !alike
                .fold(Orderings::ORDERED, |orders, fact| orders.intersection(fact.orders))
                .is_empty();
        }
        let bounds = facts.filter_map(|fact| Some((fact, fact.constant()?)));
        let holds_for = |value: u32| {
            bounds.clone().all(|(fact, bound)| {
                let order =
                    if fact.is_signed { (value as i32).cmp(&(bound as i32)) } else { value.cmp(&bound) };
                fact.orders.contains(Some(order))
            })
        };
        // The values that are allowed form ranges, and each starts at a bound, after one, or where numbers wrap.
        let starts = bounds.clone().flat_map(|(_, bound)| [bound, bound.wrapping_add(1)]);
        starts.chain([0, 1 << 31]).any(holds_for)
    }
}
