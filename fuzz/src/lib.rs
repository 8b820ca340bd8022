//! The targets' properties are those of the engine's own tests, which keep them compiling.

#[path = "../../crates/ide/tests/main/robust/properties.rs"]
pub mod properties;

mod mutate;

pub use mutate::mutate;
