//! Intrinsics and inline assembly: beside llc, through llvm-mc, and in the emulator.

mod inline;
mod running;
mod shaders;
mod table;

use wavefence_testkit::Gpu;

/// The lines of code of a module that compiles and assembles, with those of inline assembly.
#[track_caller]
fn code(mcpu: &str, ir: &str) -> Vec<String> {
    let gpu = Gpu::new(mcpu, "");
    let assembly = gpu.compile(ir).unwrap();
    gpu.assemble(&assembly).unwrap();
    let body = assembly.split(".Lfunc_end").next().unwrap().split(".section").next().unwrap();
    body.lines()
        .filter_map(|line| line.strip_prefix('\t'))
        .filter(|line| !line.starts_with('.'))
        .map(String::from)
        .collect()
}

/// Lines that start so stand in this order.
#[track_caller]
fn assert_in_order(code: &[String], starts: &[&str]) {
    let mut lines = code.iter();
    for start in starts {
        assert!(lines.any(|line| line.starts_with(start)), "no `{start}` in its place:\n{}", code.join("\n"));
    }
}

#[track_caller]
fn refusal(mcpu: &str, ir: &str) -> String {
    Gpu::new(mcpu, "").compile(ir).unwrap_err()
}
