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
    BitField, CacheLevel, CapabilityValue, Change, Completion, Decoding, Difference, Example, FieldKind,
    Filter, FormEntry, Hit, Hits, Instruction, Mark, Missing, OperandEntry, TargetEntry, Unit, Word,
    hex_bytes, processor_with,
};
