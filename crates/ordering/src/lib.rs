//! The memory model, read back from machine code.
//!
//! The code generator takes its releases and acquires from the tables of [`wavefence_isa::caches`]. This crate reads the
//! same tables backwards.
//!
//! - [`sequences`] says what each synchronizing sequence amounts to.
//! - [`faults`] finds those that cannot do their job. Each search starts at a cache operation, an access with a scope
//!   or a polling loop, so code that has none is only scanned.

mod acquire;
mod code;
mod counterexample;
mod explain;
mod fault;
mod polls;
mod release;
mod sequence;
mod spelling;
mod step;

use std::cell::OnceCell;

use wavefence_machine::{Cfg, Program};

use code::Code;
pub use explain::Note;
pub use fault::{Cause, Cure, Fault};
pub use sequence::{Atomic, Sequence};
pub use spelling::is_coherence_bit;
pub use step::Scopes;

/// In the order of their instructions, with at most one for each.
#[inline(never)]
pub fn faults(program: &Program, cfg: &Cfg) -> Vec<Fault> {
    let (order, mut faults) = (OnceCell::new(), Vec::new());
    for function in &program.functions {
        let code = Code::new(program, cfg, function, &order);
        release::check(&code, &mut faults);
        acquire::check(&code, &mut faults);
    }
    faults.sort_by_key(|fault| (fault.at, !fault.is_certain));
    faults.dedup_by_key(|fault| fault.at);
    faults
}

/// In the order of their instructions. `faults` are those of the same program.
#[inline(never)]
pub fn sequences(program: &Program, cfg: &Cfg, faults: &[Fault]) -> Vec<Sequence> {
    let (order, mut sequences) = (OnceCell::new(), Vec::new());
    for function in &program.functions {
        sequence::read(&Code::new(program, cfg, function, &order), &mut sequences);
    }
    for sequence in &mut sequences {
        let from = faults.partition_point(|fault| fault.at < sequence.first);
        let mut own = faults[from..].iter().take_while(|fault| fault.at <= sequence.last);
        sequence.is_broken = own.any(|fault| fault.is_certain);
    }
    sequences
}
