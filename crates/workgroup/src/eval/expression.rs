//! How values follow from the inputs of a launch.
//!
//! A wave records each operation on a value that depends on an input, for one lane. The search evaluates these
//! expressions with other inputs, which is much quicker than a launch. They only guide it: a launch decides.

use rustc_hash::FxHashMap;

use crate::launch::Input;
use crate::limits;
use crate::lower::alu::Alu;

/// A part of an expression's result, or none for a value that no input changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy)]
pub enum Part {
    Low,
    High,
    /// The flag, as a mask of all lanes or of none.
    Mask,
    /// The flag, as 0 or 1.
    Bit,
}

impl Term {
    pub const NONE: Term = Term(0);

    fn new(index: usize) -> Term {
        Term((index as u32 + 1) << 2)
    }

    pub fn index(self) -> Option<usize> {
        (self.0 as usize >> 2).checked_sub(1)
    }

    pub fn is_some(self) -> bool {
        self != Term::NONE
    }

    pub fn part(self, part: Part) -> Term {
        if self.is_some() { Term(self.0 & !3 | part as u32) } else { self }
    }
}

/// A word, with the value that it had in the launch.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub term: Term,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Expression {
    Input(Input),
    /// The operands are the halves of three sources, and the flag.
    Alu {
        alu: u32,
        lane: u8,
        operands: [Operand; 7],
    },
}

/// The words of a result, in the order of [`Part`].
pub type Result = [u32; 4];

#[derive(Default)]
pub struct Expressions {
    /// Each comes after its operands.
    pub all: Vec<Expression>,
    inputs: FxHashMap<Input, Term>,
}

impl Operand {
    /// `changed` has the results that differ from the launch's.
    pub fn value(self, changed: &[Option<Result>]) -> u32 {
        let result = self.term.index().and_then(|index| changed[index]);
        result.map_or(self.bits, |result| result[self.term.0 as usize & 3])
    }
}

impl Expression {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Expression::Input(_) => &[],
            Expression::Alu { operands, .. } => operands,
        }
    }

    /// With every input that is asked for set to `input`.
    pub fn evaluate(&self, alus: &[Alu], input: u32, changed: &[Option<Result>]) -> Result {
        let &Expression::Alu { alu, lane, ref operands } = self else { return [input, 0, 0, 0] };
        let word = |index: usize| u64::from(operands[index].value(changed));
        let sources = [0, 2, 4].map(|low| word(low) | word(low + 1) << 32);
        let (bits, flag) = alus[alu as usize].apply(sources, word(6) != 0, lane.into());
        [bits as u32, (bits >> 32) as u32, u32::from(flag).wrapping_neg(), flag.into()]
    }
}

impl Expressions {
    pub fn input(&mut self, input: Input) -> Term {
        *self.inputs.entry(input).or_insert_with(|| {
            self.all.push(Expression::Input(input));
            Term::new(self.all.len() - 1)
        })
    }

    pub fn push(&mut self, expression: Expression) -> Term {
        if self.all.len() >= limits::EXPRESSIONS {
            // It still depends on the launch, though no longer in a way that can be evaluated.
            let mut terms = expression.operands().iter().map(|operand| operand.term);
            return terms.find(|term| term.is_some()).unwrap_or(Term::NONE);
        }
        self.all.push(expression);
        Term::new(self.all.len() - 1)
    }

    /// The indices of all that these terms are computed from, in order.
    pub fn cone(&self, terms: impl IntoIterator<Item = Term>) -> Vec<usize> {
        let mut stack: Vec<_> = terms.into_iter().filter_map(Term::index).collect();
        let (mut seen, mut cone) = (vec![false; stack.iter().max().map_or(0, |last| last + 1)], Vec::new());
        while let Some(index) = stack.pop() {
            if !std::mem::replace(&mut seen[index], true) {
                cone.push(index);
                stack.extend(self.all[index].operands().iter().filter_map(|operand| operand.term.index()));
            }
        }
        cone.sort_unstable();
        cone
    }

    /// The inputs among a cone, each with its index.
    pub fn inputs_in(&self, cone: &[usize]) -> impl Iterator<Item = (usize, Input)> {
        cone.iter().filter_map(|&index| match self.all[index] {
            Expression::Input(input) => Some((index, input)),
            Expression::Alu { .. } => None,
        })
    }

    /// The part of a cone that depends on one of its members, with that member first.
    pub fn dependents(&self, cone: &[usize], source: usize) -> Vec<usize> {
        let mut depends = vec![false; cone.last().map_or(0, |last| last + 1)];
        let is_dependent = |&index: &usize| {
            let mut operands = self.all[index].operands().iter().filter_map(|operand| operand.term.index());
            depends[index] = index == source || operands.any(|operand| depends[operand]);
            depends[index]
        };
        cone.iter().copied().filter(is_dependent).collect()
    }
}
