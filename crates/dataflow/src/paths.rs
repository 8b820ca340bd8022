//! Takes out the paths that contradict themselves.
//!
//! Generated kernels test one loop counter again and again: a prefetch is skipped when it is 1, and so
//! is the loop that counts on that prefetch. A path that skips one and enters the other never runs.
//!
//! A block is copied for each set of outcomes of `s_cmp` that leads to it, for as long as a later
//! branch tests the same registers unchanged. An edge whose outcome no value allows is left out.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavefence_isa::{Class, Flow, Implicit, Opcode, Operand, RegFile};
use wavefence_machine::{Block, BlockId, Cfg, InstId, Instruction, Program};

use crate::Order;

/// Further paths into a block share one copy, of which nothing is known.
const MOST_COPIES: usize = 8;
const MOST_FACTS: usize = 8;
/// Past this many blocks and instructions in all copies, every path is taken to be possible.
const MOST_SIZE: usize = 1_000_000;

const IF_SET: Opcode = Opcode::known("s_cbranch_scc1");
const IF_CLEAR: Opcode = Opcode::known("s_cbranch_scc0");
const MOVE: Opcode = Opcode::known("s_mov_b32");

/// A bit for each SGPR.
type Registers = u128;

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
    /// A bit each for less, equal and greater.
    orders: u8,
}

const EQUAL: u8 = 0b010;

/// Sorted.
type Facts = SmallVec<[Fact; 2]>;

/// What a block does with scalars.
#[derive(Clone, Debug, Default)]
struct Summary {
    written: Registers,
    /// The constants that it leaves in registers.
    constants: Facts,
    /// What holds at its end if its branch is taken.
    test: Option<Fact>,
}

/// A graph with fewer paths, or `None` if none can be ruled out. The copies of a block stand in a row.
pub fn feasible(program: &Program, cfg: &Cfg, order: &Order) -> Option<Cfg> {
    let summaries: Vec<_> = cfg.blocks.iter().map(|block| Summary::of(program, block)).collect();
    let tested = tested_later(cfg, order, &summaries);
    let mut graph = Graph { copies: vec![0; cfg.blocks.len()], ..Graph::default() };
    for block in cfg.ids().filter(|&block| order.is_root(block)) {
        graph.node(block, Facts::new());
    }
    let (mut next, mut size, mut has_pruned) = (0, 0, false);
    while let Some((id, facts)) = graph.nodes.get(next).cloned() {
        let (block, summary) = (cfg[id], &summaries[id.index()]);
        size += 8 + block.ids().len();
        (size <= MOST_SIZE).then_some(())?;
        let unchanged = facts.iter().filter(|fact| fact.registers() & summary.written == 0);
        let known: Facts = unchanged.chain(&summary.constants).copied().collect();
        let mut follow = |to: Option<BlockId>, outcome: Option<Fact>| {
            let (to, mut facts) = (to?, known.clone());
            if let Some(outcome) = outcome {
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
        let edges = (follow(block.next, summary.test.map(Fact::negated)), follow(block.taken, summary.test));
        graph.edges.push(edges);
        next += 1;
    }
    has_pruned.then(|| graph.finish(cfg))
}

/// For each block, the registers that some branch tests before they are written.
fn tested_later(cfg: &Cfg, order: &Order, summaries: &[Summary]) -> Vec<Registers> {
    let mut tested = vec![0; cfg.blocks.len()];
    let mut stale: Vec<BlockId> = order.blocks.clone();
    while let Some(block) = stale.pop() {
        let summary = &summaries[block.index()];
        let own = summary.test.map_or(0, Fact::registers);
        let now =
            cfg[block].successors().fold(own, |all, next| all | tested[next.index()]) & !summary.written;
        if std::mem::replace(&mut tested[block.index()], now) != now {
            stale.extend(order.predecessors(block));
        }
    }
    tested
}

#[derive(Default)]
struct Graph {
    nodes: Vec<(BlockId, Facts)>,
    /// For each node, where it falls and where it jumps, as indices of nodes.
    edges: Vec<(Option<usize>, Option<usize>)>,
    index: FxHashMap<(BlockId, Facts), usize>,
    copies: Vec<usize>,
}

impl Graph {
    fn node(&mut self, block: BlockId, facts: Facts) -> usize {
        let mut key = (block, facts);
        if self.copies[block.index()] >= MOST_COPIES && !self.index.contains_key(&key) {
            key.1.clear();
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
            self.nodes.push((block, Facts::new()));
            self.edges.push((None, None));
        }
        let mut sorted: Vec<usize> = (0..self.nodes.len()).collect();
        sorted.sort_by_key(|&node| self.nodes[node].0);
        let mut ids = vec![BlockId(0); sorted.len()];
        sorted.iter().zip(0..).for_each(|(&node, id)| ids[node] = BlockId(id));
        let block = |&node: &usize| {
            let (next, taken) = self.edges[node];
            Block { next: next.map(|to| ids[to]), taken: taken.map(|to| ids[to]), ..cfg[self.nodes[node].0] }
        };
        Cfg { blocks: sorted.iter().map(block).collect() }
    }
}

impl Summary {
    fn of(program: &Program, block: &Block) -> Summary {
        let (mut summary, mut scc) = (Summary::default(), None::<Fact>);
        for inst in block.ids().map(|id: InstId| program.instruction(id)) {
            let inst = inst.filter(|inst| inst.form.flow() != Flow::Call && !inst.form.is(Class::Relative));
            let written = inst.as_ref().map_or(Registers::MAX, written_by);
            summary.written |= written;
            summary.constants.retain(|fact| fact.registers() & written == 0);
            scc = scc.filter(|fact| fact.registers() & written == 0);
            let Some(inst) = inst else { continue };
            if inst.form.implicit_writes().contains(Implicit::Scc) {
                scc = Fact::of_comparison(&inst);
            }
            match (inst.form.opcode(), inst.operands) {
                (IF_SET, _) => summary.test = scc,
                (IF_CLEAR, _) => summary.test = scc.map(Fact::negated),
                (MOVE, [to, value]) => {
                    if let (Some(Term::Register(register)), Some(term @ Term::Constant(_))) =
                        (Term::of(to), Term::of(value))
                    {
                        summary.constants.push(Fact { register, term, is_signed: false, orders: EQUAL });
                    }
                }
                _ => {}
            }
        }
        summary
    }
}

fn written_by(inst: &Instruction) -> Registers {
    let results = inst.form.slots().iter().zip(inst.operands).filter(|(slot, _)| slot.access.writes());
    let ranges =
        results.filter_map(|(_, operand)| operand.as_register().filter(|it| it.file == RegFile::Sgpr));
    ranges.fold(0, |all, range| all | ((1 << range.len) - 1) << range.first)
}

impl Term {
    fn of(operand: &Operand) -> Option<Term> {
        let register = operand.as_register().filter(|range| range.file == RegFile::Sgpr && range.len == 1);
        (register.map(|range| Term::Register(range.first)))
            .or(operand.as_integer().map(|n| Term::Constant(n as u32)))
    }
}

impl Fact {
    /// What SCC says after `s_cmp_lt_u32 s4, 2` and its kin.
    fn of_comparison(inst: &Instruction) -> Option<Fact> {
        let (kind, rest) = inst.form.opcode().name().strip_prefix("s_cmp")?.split_once('_')?;
        let (relation, number) = rest.split_once('_').filter(|parts| matches!(parts.1, "i32" | "u32"))?;
        let orders = 1 + ["lt", "eq", "le", "gt", "lg", "ge"].iter().position(|&it| it == relation)? as u8;
        let [Some(Term::Register(register)), Some(mut term)] =
            [0, 1].map(|at| Term::of(inst.operands.get(at)?))
        else {
            return None;
        };
        let is_signed = number == "i32";
        if let ("k", Term::Constant(short)) = (kind, &mut term) {
            *short = if is_signed { *short as i16 as u32 } else { *short & 0xffff };
        }
        Some(Fact { register, term, is_signed, orders })
    }

    fn negated(self) -> Fact {
        Fact { orders: self.orders ^ 0b111, ..self }
    }

    fn registers(self) -> Registers {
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
            return alike.fold(0b111, |orders, fact| orders & fact.orders) != 0;
        }
        let bounds = facts.filter_map(|fact| Some((fact, fact.constant()?)));
        let holds_for = |value: u32| {
            bounds.clone().all(|(fact, bound)| {
                let order =
                    if fact.is_signed { (value as i32).cmp(&(bound as i32)) } else { value.cmp(&bound) };
                fact.orders >> (order as i8 + 1) & 1 != 0
            })
        };
        // The values that are allowed form ranges, and each starts at a bound, after one, or where numbers wrap.
        let starts = bounds.clone().flat_map(|(_, bound)| [bound, bound.wrapping_add(1)]);
        starts.chain([0, 1 << 31]).any(holds_for)
    }
}
