//! How values follow from the inputs of a launch.
//!
//! A wave records each operation on a value that depends on an input, for one lane. The search evaluates these
//! expressions with other inputs, which is much quicker than a launch. They only guide it: a launch decides.

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::launch::Input;
use crate::limits;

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

    pub fn which_part(self) -> Part {
        [Part::Low, Part::High, Part::Mask, Part::Bit][self.0 as usize & 3]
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

#[derive(Default)]
pub struct Expressions {
    /// Each comes after its operands.
    pub all: Vec<Expression>,
    /// For each, a bit for each input that it depends on. Inputs that are 64 apart share one.
    sources: Vec<u64>,
    inputs: FxHashMap<Input, Term>,
}

impl Expression {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Expression::Input(_) => &[],
            Expression::Alu { operands, .. } => operands,
        }
    }
}

impl Expressions {
    pub fn with_capacity(count: usize, inputs: usize) -> Expressions {
        let (all, sources) = (Vec::with_capacity(count), Vec::with_capacity(count));
        Expressions { all, sources, inputs: FxHashMap::with_capacity_and_hasher(inputs, FxBuildHasher) }
    }

    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    pub fn input(&mut self, input: Input) -> Term {
        let bit = 1 << (self.inputs.len() % 64);
        *self.inputs.entry(input).or_insert_with(|| {
            self.sources.push(bit);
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
        let operands = expression.operands().iter().filter_map(|operand| operand.term.index());
        self.sources.push(operands.fold(0, |sources, index| sources | self.sources[index]));
        self.all.push(expression);
        Term::new(self.all.len() - 1)
    }

    /// The indices of all that these terms are computed from, in order.
    pub fn cone(&self, terms: impl IntoIterator<Item = Term>) -> Vec<usize> {
        let mut is_in = vec![false; self.all.len()];
        terms.into_iter().filter_map(Term::index).for_each(|index| is_in[index] = true);
        let mut cone = Vec::new();
        for (index, expression) in self.all.iter().enumerate().rev() {
            if is_in[index] {
                cone.push(index);
                expression
                    .operands()
                    .iter()
                    .filter_map(|it| it.term.index())
                    .for_each(|index| is_in[index] = true);
            }
        }
        cone.reverse();
        cone
    }

    /// The inputs among a cone, each with its index.
    pub fn inputs_in(&self, cone: &[usize]) -> impl Iterator<Item = (usize, Input)> {
        cone.iter().filter_map(|&index| match self.all[index] {
            Expression::Input(input) => Some((index, input)),
            Expression::Alu { .. } => None,
        })
    }

    /// False only where an expression does not depend on an input. Both go by their indices.
    pub fn may_depend(&self, expression: usize, input: usize) -> bool {
        self.sources[expression] & self.sources[input] != 0
    }
}
