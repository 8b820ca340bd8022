//! What code costs, as far as that can be told exactly: occupancy, live registers, bank conflicts, cache lines, and the
//! work that covers each wait.
//!
//! Nothing here predicts a stall. How long memory takes depends on the other waves and on the data, so times come only
//! from thread traces.

mod banks;
mod cache_lines;
mod clock;
mod completion;
mod explain;
pub mod hints;
mod loops;
mod occupancy;
mod operands;
mod pressure;

use wavefence_dataflow::{Order, TooComplex};
use wavefence_isa::Counter;
use wavefence_isa::operation::Segment;
use wavefence_machine::{BlockId, Cfg, FunctionKind, InstId, Program};
use wavefence_waitcnt::{Checker, Slack};
use wavefence_workgroup::{GroupSize, Offsets, Outcome, Shape, ShapeSource, lane_addresses};

pub use banks::{Banks, Basis, Conflict};
pub use cache_lines::CacheLines;
pub use clock::{Cover, Unit};
pub use explain::describe_shape;
pub use loops::Loop;
pub use occupancy::{Amount, Limit, Occupancy, Resource};
pub use pressure::{Live, Spill};

use clock::Clock;
use completion::Completions;
use loops::Loops;
use operands::Operands;

pub struct Options<'a> {
    /// For the kernels that have no `reqd_workgroup_size`.
    pub group_size: Option<GroupSize>,
    /// What following the workgroup has found.
    pub outcome: &'a Outcome,
    /// For each instruction, whether a thread trace saw it run. Empty where there is no trace.
    pub has_run: &'a [bool],
}

/// One kernel, function or fragment. Its lists are in the order of the code.
pub struct FunctionCost {
    /// An index into the program's functions.
    pub function: usize,
    pub shape: Shape,
    /// Absent for a function that is called, which runs with its kernel's.
    pub occupancy: Option<Occupancy>,
    /// For each instruction, the registers that are live before it or that it writes.
    pub live: Vec<Live>,
    pub spills: Vec<(InstId, Spill)>,
    pub banks: Vec<(InstId, Banks)>,
    pub cache_lines: Vec<(InstId, CacheLines)>,
    pub waits: Vec<WaitCost>,
    pub loops: Vec<Loop>,
}

pub struct WaitCost {
    pub wait: InstId,
    pub counters: Vec<CounterCost>,
}

pub struct CounterCost {
    pub counter: Counter,
    pub count: u8,
    /// The operations that it completes on some path. Sorted.
    pub completes: Vec<InstId>,
    /// The one that has had the least time, and the work since. In a loop this is for a later trip.
    pub youngest: Option<(InstId, Cover)>,
    /// Absent where the wait analysis does not judge the wait.
    pub slack: Option<Slack>,
}

impl WaitCost {
    /// The least of its counters'.
    pub fn cover(&self) -> Option<Cover> {
        self.counters.iter().filter_map(|it| Some(it.youngest?.1)).min()
    }
}

pub fn analyze(program: &Program, cfg: &Cfg, options: &Options) -> Result<Vec<FunctionCost>, TooComplex> {
    let slacks = Checker::new(program, cfg, &[]).slacks(&options.outcome.plain_accesses())?;
    let mut order = Order::default();
    order.compute(program, cfg);
    let (operands, clock, loops) = (Operands::new(program), Clock::new(program), Loops::new(cfg, &order)?);
    let live = pressure::live(&operands, cfg, &order);
    let completions = Completions::new(program, cfg, &order, &clock);
    let has_run: Vec<_> = cfg
        .blocks
        .iter()
        .map(|block| block.ids().any(|id| options.has_run.get(id.index()) == Some(&true)))
        .collect();
    let wait_cost = |wait: InstId| {
        let block = cfg.block_of(wait);
        let is_taken = |other: BlockId| has_run[other.index()] || !has_run[block.index()];
        let of_counter = |(counter, count)| {
            let all = completions.of(wait, counter, count, &is_taken);
            let in_loop = loops.innermost(block).map(|body| {
                completions
                    .of(wait, counter, count, &|other| is_taken(other) && body.binary_search(&other).is_ok())
            });
            let candidates = in_loop.as_ref().filter(|it| !it.is_empty()).unwrap_or(&all);
            let slack = slacks.binary_search_by_key(&(wait, counter), |it| (it.wait, it.counter));
            CounterCost {
                counter,
                count,
                youngest: candidates.iter().copied().min_by_key(|&(_, cover)| cover),
                completes: all.iter().map(|&(id, _)| id).collect(),
                slack: slack.ok().map(|index| slacks[index].clone()),
            }
        };
        let counters: Vec<_> = completion::counts(program, wait).iter().map(of_counter).collect();
        (!counters.is_empty()).then_some(WaitCost { wait, counters })
    };
    let functions = program.functions.iter().enumerate().filter(|(_, it)| it.start < it.end);
    let costs = functions.map(|(index, function)| {
        let shape = options.outcome.shape_of(program, index, options.group_size);
        let is_entry = function.kind != FunctionKind::Callable;
        let (mut banks, mut cache_lines, mut lds_reach) = (Vec::new(), Vec::new(), 0);
        let addresses = if is_entry { lane_addresses(program, cfg, function, shape) } else { Vec::new() };
        for id in function.ids() {
            let Some(inst) = program.instruction(id) else { continue };
            let Some(memory) = inst.form.opcode().memory() else { continue };
            let lanes = addresses.binary_search_by_key(&id, |it| it.inst).ok().map(|index| &addresses[index]);
            if memory.segment == Segment::Lds {
                banks.extend(Banks::of(&inst, memory, lanes, &function.target).map(|it| (id, it)));
                let highest = lanes.filter(|it| it.offsets == Offsets::Fixed).and_then(|it| it.highest);
                let end = highest.map(|it| it + u64::from(banks::reach(&inst, memory)));
                lds_reach =
                    lds_reach.max(end.filter(|&it| it <= function.target.lds_bytes().into()).unwrap_or(0));
            } else if !pressure::is_scratch(&inst, function) {
                cache_lines.extend(
                    lanes.and_then(|it| CacheLines::of(memory, it, &function.target)).map(|it| (id, it)),
                );
            }
        }
        let is_sure = !matches!(shape.source, ShapeSource::Assumed);
        let lds = (!banks.is_empty()).then_some(if is_sure { lds_reach as u32 } else { 0 });
        let waits: Vec<_> = function.ids().filter_map(wait_cost).collect();
        FunctionCost {
            function: index,
            shape,
            occupancy: is_entry.then(|| Occupancy::of(&operands, function, shape, lds)),
            live: live[function.start.index()..function.end.index()].to_vec(),
            spills: pressure::spills(program, function),
            loops: loops.within(program, cfg, &clock, function, &waits),
            banks,
            cache_lines,
            waits,
        }
    });
    Ok(costs.collect())
}
