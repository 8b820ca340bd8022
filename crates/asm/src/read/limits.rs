//! How much the reader takes on. Each limit is far above what real kernels need, and low enough
//! that a refusal comes at once.

/// Instructions in one program, after expansion.
pub(super) const INSTRUCTIONS: usize = wavefence_machine::MOST_INSTRUCTIONS;

/// Symbols and labels in one program.
pub(super) const SYMBOLS: usize = 1_000_000;

/// Bytes that macros, repeats and repeated includes may expand to, in all.
pub(super) const EXPANDED_BYTES: usize = 64 << 20;

/// What one expansion counts towards [`EXPANDED_BYTES`] beside its text, so that empty ones count.
pub(super) const BYTES_PER_EXPANSION: usize = 64;

/// Macros, repeats and includes inside each other. LLVM's assembler stops at 20 macros.
pub(super) const NESTING: usize = 64;

/// Parameters of one macro.
pub(super) const PARAMETERS: usize = 256;

/// Parentheses and operators inside each other.
pub(super) const EXPRESSION_DEPTH: usize = 128;

/// Operators and symbols in expressions that have to wait for a later definition, in all.
pub(super) const DEFERRED_TERMS: usize = 1_000_000;

/// Steps spent on working out such expressions, in all.
pub(super) const EVALUATION_STEPS: u32 = 20_000_000;

/// Errors that are shown, and warnings likewise.
pub(super) const DIAGNOSTICS: usize = 100;

/// Errors with their repetitions by a macro counted.
pub(super) const REPEATED_ERRORS: usize = 1_000;

/// Sections of data.
pub(super) const SECTIONS: usize = 100_000;

/// Bytes of data sections that are held in memory. Zeros at a section's end are not.
pub(super) const DATA_BYTES: usize = 64 << 20;
