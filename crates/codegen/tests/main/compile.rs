//! What `compile` prints: the memory model beside llc 24, the reasons, the refusals and llc's errata.

mod convention;
mod errata;
mod listing;
mod marks;
mod memory_model;
mod program;
mod refusals;
mod settings;

use wavefence_core::{Listing, Report};
use wavefence_testkit::Gpu;

fn report(mcpu: &str, ir: &str) -> Report {
    wavefence_core::analyze(&Gpu::new(mcpu, "").request(ir))
}

#[track_caller]
fn listing(mcpu: &str, ir: &str) -> Listing {
    let report = report(mcpu, ir);
    assert!(!report.has_errors(), "{:?}", report.diagnostics);
    report.listing.unwrap()
}

/// The instructions of each function, without their comments.
fn functions(assembly: &str) -> Vec<Vec<&str>> {
    let instructions = |text| {
        let lines = str::lines(text).filter_map(|line| line.strip_prefix('\t')?.split(';').next());
        lines
            .filter(|line| line.starts_with(|first: char| first.is_ascii_lowercase()))
            .map(str::trim)
            .collect()
    };
    assembly.split("\n.Lfunc_end").map(instructions).filter(|code: &Vec<_>| !code.is_empty()).collect()
}
