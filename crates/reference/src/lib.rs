//! The instruction and target reference, as data that the page and the command line only lay out.
//!
//! Facts come from `wavefence-isa`, and words from the files in `text/`. Nothing is computed before
//! it is asked for.

mod cache;
mod capability;
mod completion;
mod describe;
mod difference;
mod encoding;
mod instruction;
mod latency;
mod modifier;
mod names;
mod operand;
mod rocroller;
mod rules;
mod search;
mod target;
mod words;

pub use cache::{Cache, CacheLevel, tiers};
pub use capability::{Capability, CapabilityValue};
pub use completion::{Completion, counter_meaning, explain_wait};
pub use describe::describe;
pub use difference::{Change, Difference, difference};
pub use encoding::{BitField, Decoding, FieldKind, Word, decode, hex_bytes, hex_text};
pub use instruction::{FormEntry, Instruction, Missing, Unit, instruction, instructions, processors_of};
pub use latency::Latency;
pub use modifier::{ModifierEntry, explain_modifier};
pub use names::{Spelling, opcode_named, processor_with};
pub use operand::OperandEntry;
pub use rocroller::rocroller;
pub use rules::{Example, Mark, RuleText, rule_texts};
pub use search::{Catalog, Filter, Hit, Hits};
pub use target::{CounterEntry, Fact, TargetEntry, target};
