mod accesses;
mod hints;
mod occupancy;
mod waits;

use wavefence_core::cost::{KernelCost, LineCost, cost};
use wavefence_testkit::waits::request;

#[track_caller]
fn kernels(target: &str, text: &str) -> Vec<KernelCost> {
    let (report, kernels) = cost(&request(target, text));
    assert!(!report.has_errors(), "{:#?}\n{text}", report.diagnostics);
    kernels
}

#[track_caller]
fn kernel(target: &str, text: &str) -> KernelCost {
    kernels(target, text).remove(0)
}

/// The instruction on the line that ends in `; here`.
#[track_caller]
fn marked(target: &str, text: &str) -> LineCost {
    let line = text.lines().position(|line| line.ends_with("; here")).unwrap() as u32 + 1;
    kernel(target, text).lines.into_iter().find(|it| it.line == line).unwrap()
}
