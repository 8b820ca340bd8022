//! The emulator on llc's code, which holds it to the hardware's meaning.

use wavefence_core::{FaultKind, Outcome};
use wavefence_isa::Feature;
use wavefence_testkit::differential::{gpus, hold_to_the_host, seeds};
use wavefence_testkit::generator::{Breadth, Kernel, Random};
use wavefence_testkit::{FAMILIES, Formula, Gpu, NEWER, Operands, Stop};

fn llc(seed: u64, gpu: &Gpu, ir: &str) -> Result<String, String> {
    gpu.llc(
        ir,
        if Random(seed ^ 0x11c).one_in(4) && gpu.target().has(Feature::FlatAddressSpace) {
            "-O0"
        } else {
            "-O2"
        },
    )
}

#[test]
fn code_from_llc_computes_what_the_host_does() {
    hold_to_the_host(0..48, &FAMILIES, 2, &[Breadth::Common], llc);
}

#[test]
fn code_from_llc_24_computes_what_the_host_does() {
    let among = [&["gfx950", "gfx1100", "gfx1200", "gfx1250", "gfx900"][..], &NEWER].concat();
    hold_to_the_host(48..64, &among, 2, &[Breadth::Common], |_, gpu, ir| gpu.llc_24(ir, &[]));
}

/// Without any one wait a kernel stops with a race or computes what it did before: never a third
/// thing. Without all of them it stops.
#[test]
fn a_stripped_wait_is_a_named_race() {
    let is_wait = |line: &str| {
        line.trim_start().starts_with("s_wait") && line.contains("cnt") && !line.contains("depctr")
    };
    let (mut caught, mut stripped) = (0, 0);
    for seed in seeds(100..124) {
        let kernel = Kernel::new(seed, Breadth::Common);
        for gpu in gpus(seed, &kernel, &FAMILIES, 1) {
            let (assembly, case) = (llc(seed, &gpu, &kernel.gpu).unwrap(), format!("seed {seed} on {gpu}"));
            let expected = gpu.run(&assembly, &kernel.launch()).unwrap();
            let without = |is_gone: &dyn Fn(usize) -> bool| {
                let lines = assembly.lines().enumerate();
                let lines =
                    lines.map(|(at, line)| if is_wait(line) && is_gone(at) { "s_nop 0" } else { line });
                gpu.run(&lines.collect::<Vec<_>>().join("\n"), &kernel.launch())
            };
            assert_eq!(without(&|_| true).unwrap_err().0, Outcome::Stopped(FaultKind::Race), "{case}");
            let waits: Vec<_> =
                assembly.lines().enumerate().filter(|it| is_wait(it.1)).map(|it| it.0).collect();
            for &gone in waits.iter().step_by(waits.len().div_ceil(6)) {
                match without(&|at| at == gone) {
                    Ok(output) => {
                        assert_eq!(kernel.difference(&expected, &output), None, "{case}, line {}", gone + 1)
                    }
                    Err(Stop(Outcome::Stopped(FaultKind::Race), _)) => caught += 1,
                    Err(Stop(_, message)) => panic!("{case}, without line {}: {message}", gone + 1),
                }
                stripped += 1;
            }
        }
    }
    // The others are in code that does not run, are covered by a later wait, or order only memory.
    eprintln!("{caught} of {stripped} stripped waits are races");
    assert!(3 * caught > 2 * stripped);
}

/// Division is a long sequence of special instructions, whose rare paths random operands miss.
#[test]
fn division_from_llc_rounds_as_the_host_does_at_the_extremes() {
    for (ty, bits, fraction) in [("float", 32, 23), ("double", 64, 52)] {
        let most = (1u128 << (bits - 1 - fraction)) - 2;
        let exponents =
            [0, 1, 2, fraction, most / 4, most / 2, most / 2 + 1, most - fraction, most - 1, most];
        let fractions = [0, 1, 0x5555_5555_5555_5555 >> (64 - fraction), (1 << fraction) - 1];
        let values = exponents.map(|exponent| fractions.map(|low| exponent << fraction | low)).concat();
        let rows: Vec<_> = values.iter().flat_map(|&a| values[1..].iter().map(move |&b| [a, b])).collect();
        let formula = Formula { operands: &[ty, ty], result: ty, body: &format!("%r = fdiv {ty} %a, %b") };
        let expected = formula.on_host(&rows);
        for gpu in ["gfx600", "gfx900", "gfx1200"].map(|mcpu| Gpu::new(mcpu, "")) {
            let got = formula.through_llc(&gpu, Operands::Divergent, &rows);
            for ((row, got), expected) in rows.iter().zip(got).zip(&expected) {
                assert!(got == *expected, "{gpu}: {row:#x?} gives {got:#x}, and not {expected:#x}");
            }
        }
    }
}
