//! Changes of order that give a wait more cover.
//!
//! Each keeps every dependence through registers, and the order of the accesses to each kind of memory. Whether it leaves a wait or a wait
//! state missing is not reasoned out here: the changes are made on a copy of the program, and the checker judges that.

mod moves;
mod repeats;
mod verify;

use std::ops::Range;

use wavefence_dataflow::{Order, TooComplex};
use wavefence_isa::Counter;
use wavefence_machine::{Cfg, InstId, Program};

use crate::Cover;
use crate::clock::Clock;
use crate::completion::Completions;
use crate::operands::Operands;

/// Two runs of one block, from `start` to `middle` and from there to `end`, which change places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub start: InstId,
    pub middle: InstId,
    pub end: InstId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// The first run is a wait and its first consumers, and the second needs neither.
    Sink { exchange: Exchange, producer: InstId, before: Cover, after: Cover },
    /// The second run is loads, which need nothing of the first.
    Hoist { exchange: Exchange, wait: InstId, before: Cover, after: Cover },
    /// One wait before `branch` would do for `first` and `repeat`, and leave `store` in flight. `removed` has the waits
    /// that are then left with nothing to do, in order.
    Repeat {
        branch: InstId,
        counter: Counter,
        first: InstId,
        repeat: InstId,
        store: InstId,
        removed: Vec<InstId>,
    },
}

impl Hint {
    /// The instruction that it is about.
    pub fn place(&self) -> InstId {
        match self {
            Hint::Sink { exchange, .. } => exchange.start,
            Hint::Hoist { exchange, .. } => exchange.middle,
            Hint::Repeat { repeat, .. } => *repeat,
        }
    }

    /// The instructions that it may change.
    fn window(&self) -> Range<InstId> {
        match self {
            Hint::Sink { exchange, .. } | Hint::Hoist { exchange, .. } => exchange.start..exchange.end,
            Hint::Repeat { branch, removed, .. } => *branch..removed[removed.len() - 1].next(),
        }
    }
}

struct Context<'a> {
    program: &'a Program,
    cfg: &'a Cfg,
    order: &'a Order,
    operands: Operands<'a>,
    clock: &'a Clock,
    completions: Completions<'a>,
    plain_lds: &'a [InstId],
}

/// In the order of the code. They lie far enough apart to be followed one by one or together. `plain_lds` has the LDS
/// accesses that no wave takes for a flag, sorted.
pub fn find(program: &Program, cfg: &Cfg, plain_lds: &[InstId]) -> Result<Vec<Hint>, TooComplex> {
    let (mut order, clock) = (Order::default(), Clock::new(program));
    order.compute(program, cfg);
    let completions = Completions::new(program, cfg, &order, &clock);
    let context = Context {
        program,
        cfg,
        order: &order,
        operands: Operands::new(program),
        clock: &clock,
        completions,
        plain_lds,
    };
    let mut hints = context.moves();
    hints.extend(context.repeats());
    verify::keep_safe(program, cfg, hints)
}
