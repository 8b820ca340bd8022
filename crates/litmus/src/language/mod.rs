//! What LLVM's memory model allows of a test in IR.
//!
//! Each thread is interpreted with every value that each of its reads might give. Each choice of one path
//! for every thread is then checked against the model's axioms.

mod availability;
mod axioms;
mod event;
mod interpret;
mod relation;

use std::collections::BTreeSet;

use event::{Ending, Path};
use interpret::Interpreter;
use wavefence_ir::Module;
use wavefence_isa::{Feature, Target};
use wavefence_text::{Diagnostic, LineIndex};

use crate::{Race, Test};

/// The work that each of the two phases may do: instructions, and then candidate executions.
const BUDGET: usize = 1_000_000;

/// `None` is an undefined value.
type Number = Option<u64>;

#[derive(Clone, Debug, Default)]
pub struct Allowed {
    pub(crate) outcomes: BTreeSet<Vec<Number>>,
    pub(crate) races: BTreeSet<Race>,
    pub(crate) is_undefined: bool,
    pub(crate) is_complete: bool,
}

/// The error names a construct whose meaning is not modelled.
pub fn allowed(
    test: &Test,
    module: &Module,
    target: &Target,
    lines: &LineIndex,
) -> Result<Allowed, Box<Diagnostic>> {
    let mut interpreter = Interpreter {
        module,
        test,
        lines,
        has_clusters: target.has(Feature::Clusters),
        values: test.locations.iter().map(|it| BTreeSet::from([None, Some(it.initial)])).collect(),
        written: Vec::new(),
        budget: BUDGET,
    };
    // A value that n writes in a row lead to is found in round n, and no execution has more than `writes`.
    let mut round = 0;
    let paths = loop {
        let paths = (0..test.threads.len()).map(|it| interpreter.paths(it)).collect::<Result<Vec<_>, _>>()?;
        let count = |path: &Path| path.events.iter().filter(|it| it.written.is_some()).count();
        let writes: usize = paths.iter().filter_map(|paths| paths.iter().map(count).max()).sum();
        let mut has_grown = false;
        for (location, value) in std::mem::take(&mut interpreter.written) {
            has_grown |= interpreter.values[location].insert(value);
        }
        if !has_grown || round >= writes || interpreter.budget == 0 {
            break paths;
        }
        round += 1;
    };

    let mut allowed = Allowed { is_complete: interpreter.budget > 0, ..Allowed::default() };
    let mut budget = BUDGET;
    let sizes: Vec<_> = paths.iter().map(Vec::len).collect();
    each_choice(&sizes, &mut budget, &mut |choice, budget| {
        let chosen: Vec<_> = choice.iter().zip(&paths).map(|(&index, paths)| &paths[index]).collect();
        axioms::check(test, &chosen, budget, &mut allowed);
    });
    allowed.is_complete &= budget > 0;
    Ok(allowed)
}

/// Visits each way to pick one of so many for each place, while the budget lasts.
fn each_choice(sizes: &[usize], budget: &mut usize, visit: &mut dyn FnMut(&[usize], &mut usize)) {
    let mut choice = vec![0; sizes.len()];
    while !sizes.contains(&0) && *budget > 0 {
        *budget -= 1;
        visit(&choice, budget);
        let Some(place) = (0..sizes.len()).find(|&place| choice[place] + 1 < sizes[place]) else { return };
        choice[..place].fill(0);
        choice[place] += 1;
    }
}

impl Allowed {
    fn add(&mut self, paths: &[&Path], outcome: Vec<Number>) {
        let has = |ending| paths.iter().any(|path| path.ending == ending);
        if has(Ending::Undefined) {
            self.is_undefined = true;
        } else if has(Ending::Cut) {
            self.is_complete = false;
        } else if !has(Ending::Spinning) {
            self.outcomes.insert(outcome);
        }
    }
}
