//! What the page shows of processors and instructions, so that it need know nothing of either.

mod card;
mod choices;
mod lookup;
mod route;
mod rules;

pub use card::{Card, CardRow, cache_bits, describe};
pub use choices::{
    Architecture, ElementSize, Mode, System, architectures, canonical_name, element_sizes, modes, systems,
};
pub use lookup::Lookup;
pub use route::{Route, View};
pub use rules::{RuleEntry, rule_entries};
pub use wavefence_reference::{
    CacheLevel, CapabilityValue, Change, Completion, Difference, Example, Filter, FormEntry, Hit, Hits,
    Instruction, Mark, Missing, OperandEntry, TargetEntry, Unit, processor_with,
};
