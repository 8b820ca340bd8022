//! Symbols, and the values of expressions over them.
//!
//! An expression is worked out as it is read, with each symbol's value at that moment, since
//! symbols are used as counters. Only what depends on a label, or on a symbol with no value yet,
//! is kept as a tree, to be tried again where it is used.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::limits;
use wavefence_machine::{LabelId, Relocation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SymbolId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Known(i64),
    Deferred(TermId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TermId(u32);

#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    Symbol(SymbolId),
    /// `name@rel32@lo` and the like: a part of the symbol's address, or of its distance.
    Relocation(SymbolId, Relocation),
    Binary(Operator, Value, Value),
    /// A function whose value only the assembler can tell, such as `occupancy(…)`.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Max,
    Min,
    AlignTo,
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unknown {
    Undefined(SymbolId),
    /// It depends on where this symbol lies in memory.
    Address(SymbolId),
    DivisionByZero,
    Opaque,
    TooDeep,
}

#[derive(Debug)]
pub(super) struct Symbol {
    pub name: Rc<str>,
    pub value: Option<Value>,
    /// Present once the symbol is defined as a label, or named by a branch.
    pub label: Option<LabelId>,
    pub is_label: bool,
    /// For a label in code, the alignment that stood before it at its instruction.
    pub alignment: u32,
    pub declared: Declared,
}

/// What directives say of a label. Each overrides those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Declared {
    Nothing,
    Global,
    Object,
    Function,
    Kernel,
}

/// How often the symbols have been changed, and how often searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Activity {
    pub version: u32,
    lookups: u32,
}

#[derive(Default)]
pub(super) struct Symbols {
    ids: FxHashMap<Rc<str>, SymbolId>,
    symbols: Vec<Symbol>,
    terms: Vec<Term>,
    steps: Cell<u32>,
    /// Counts the changes, and the searches for a name.
    version: u32,
    lookups: Cell<u32>,
}

impl Operator {
    /// `None` is a division by zero.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        // As in the GNU assembler, a comparison that holds is -1, while `&&` and `||` give 1.
        let truth = |holds: bool| -i64::from(holds);
        Some(match self {
            Operator::Divide | Operator::Remainder | Operator::AlignTo if right == 0 => return None,
            Operator::LogicalOr => i64::from(left != 0 || right != 0),
            Operator::LogicalAnd => i64::from(left != 0 && right != 0),
            Operator::Equal => truth(left == right),
            Operator::NotEqual => truth(left != right),
            Operator::Less => truth(left < right),
            Operator::LessOrEqual => truth(left <= right),
            Operator::Greater => truth(left > right),
            Operator::GreaterOrEqual => truth(left >= right),
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::Or => left | right,
            Operator::OrNot => left | !right,
            Operator::Xor => left ^ right,
            Operator::And => left & right,
            Operator::Multiply => left.wrapping_mul(right),
            Operator::Divide => left.wrapping_div(right),
            Operator::Remainder => left.wrapping_rem(right),
            Operator::ShiftLeft => left.wrapping_shl(right as u32),
            Operator::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
            Operator::Max => left.max(right),
            Operator::Min => left.min(right),
            Operator::AlignTo => (left as u64).div_ceil(right as u64).wrapping_mul(right as u64) as i64,
        })
    }
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.is_label || self.value.is_some()
    }
}

impl Symbols {
    /// Makes room for the labels that a compiler writes in so many bytes.
    pub fn reserve_for(&mut self, bytes: usize) {
        self.ids.reserve(bytes / 1024);
    }

    pub fn activity(&self) -> Activity {
        Activity { version: self.version, lookups: self.lookups.get() }
    }

    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.lookups.set(self.lookups.get().wrapping_add(1));
        self.ids.get(name).copied()
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.find(name).is_some_and(|id| self[id].is_defined())
    }

    pub fn intern(&mut self, name: &str) -> SymbolId {
        self.find(name).unwrap_or_else(|| self.shadow(name))
    }

    /// A new symbol, which the name leads to from now on.
    pub fn shadow(&mut self, name: &str) -> SymbolId {
        let id = self.add_unnamed(name);
        self.ids.insert(self[id].name.clone(), id);
        id
    }

    /// Frees the symbol's name for another.
    pub fn forget(&mut self, id: SymbolId) {
        self.version += 1;
        self.ids.remove(&self.symbols[id.0 as usize].name);
    }

    /// A symbol that no name leads to. `shown` is what messages call it.
    pub fn add_unnamed(&mut self, shown: &str) -> SymbolId {
        let name = shown.into();
        self.version += 1;
        self.symbols.push(Symbol {
            name,
            value: None,
            label: None,
            is_label: false,
            alignment: 1,
            declared: Declared::Nothing,
        });
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn set(&mut self, name: &str, value: i64) -> SymbolId {
        let id = self.intern(name);
        self[id].value = Some(Value::Known(value));
        id
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (SymbolId, &Symbol)> {
        self.symbols.iter().enumerate().map(|(index, symbol)| (SymbolId(index as u32), symbol))
    }

    /// `None` once there are too many.
    pub fn defer(&mut self, term: Term) -> Option<Value> {
        self.terms.push(term);
        let count = self.terms.len();
        (count <= limits::DEFERRED_TERMS).then_some(Value::Deferred(TermId(count as u32 - 1)))
    }

    pub fn term(&self, value: Value) -> Option<Term> {
        if let Value::Deferred(id) = value { Some(self.terms[id.0 as usize]) } else { None }
    }

    /// The value with the symbols as they are now.
    pub fn evaluate(&self, value: Value) -> Result<i64, Unknown> {
        match value {
            Value::Known(value) => Ok(value),
            Value::Deferred(_) => self.evaluate_with(value, &|_| None),
        }
    }

    /// The same, where `address` may tell the value of a label.
    pub fn evaluate_with(&self, value: Value, address: &Addresses) -> Result<i64, Unknown> {
        self.evaluate_within(value, address, limits::EXPRESSION_DEPTH * 4)
    }

    /// Counts one step of evaluation, and tells whether it is within the limit.
    pub fn step(&self) -> bool {
        self.steps.replace(self.steps.get().saturating_add(1)) < limits::EVALUATION_STEPS
    }

    fn evaluate_within(&self, value: Value, address: &Addresses, depth: usize) -> Result<i64, Unknown> {
        let term = match value {
            Value::Known(value) => return Ok(value),
            Value::Deferred(id) => self.terms[id.0 as usize],
        };
        if depth == 0 || !self.step() {
            return Err(Unknown::TooDeep);
        }
        let inner = |value| self.evaluate_within(value, address, depth - 1);
        match term {
            Term::Symbol(id) => match self[id].value {
                Some(value) => inner(value),
                None if self[id].is_label => address(id).ok_or(Unknown::Address(id)),
                None => Err(Unknown::Undefined(id)),
            },
            Term::Relocation(id, _) => Err(Unknown::Address(id)),
            Term::Binary(operator, left, right) => {
                operator.apply(inner(left)?, inner(right)?).ok_or(Unknown::DivisionByZero)
            }
            Term::Opaque => Err(Unknown::Opaque),
        }
    }
}

type Addresses<'a> = dyn Fn(SymbolId) -> Option<i64> + 'a;

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        self.version += 1;
        &mut self.symbols[id.0 as usize]
    }
}
