//! Generated kernels, run three ways: on the host, from llc's assembly and from ours.
//!
//! llc's code holds the emulator to the hardware's meaning, and the emulator then judges our code.
//! `WAVEFENCE_SEEDS=1000..2000` runs other seeds, and `WAVEFENCE_MCPU=gfx942` only one processor.

mod compiler;
mod emulator;
mod generator;
#[path = "../harness/mod.rs"]
mod harness;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use generator::{Breadth, Kernel, Random};
use harness::{FAMILIES, Formula, Gpu, NEWER, Operands, Stop, keep};
use wavefence_core::{FaultKind, Outcome};
use wavefence_isa::{Feature, Target};

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WAVEFENCE_SEEDS") else { return usual };
    let (start, end) = text.split_once("..").expect("WAVEFENCE_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Some processors for a seed, each in modes that the seed picks.
fn gpus(seed: u64, kernel: &Kernel, among: &[&str], count: usize) -> Vec<Gpu> {
    let in_turn = among.iter().cycle().skip(seed as usize * count % among.len()).take(count);
    let chosen = std::env::var("WAVEFENCE_MCPU").ok();
    let processors: Vec<_> = chosen.as_deref().map_or_else(|| in_turn.copied().collect(), |mcpu| vec![mcpu]);
    let in_modes = |mcpu: &str| {
        let mut random = Random(mcpu.bytes().fold(!seed, |sum, byte| sum.rotate_left(8) ^ u64::from(byte)));
        let modes = ["+cumode", "+tgsplit", "+enable-flat-scratch", "+real-true16", "-real-true16", "+xnack"];
        let modes = [random.pick(&modes), "+wavefrontsize64"].into_iter().filter(|_| random.one_in(3));
        // A workgroup that may be split has no LDS.
        let modes = modes.filter(|&mode| mode != "+tgsplit" || !kernel.gpu.contains("addrspace(3)"));
        let modes: Vec<_> = modes.filter(|mode| Target::parse(mcpu, "", mode).is_ok()).collect();
        Gpu::new(mcpu, &modes.join(","))
    };
    // Without 16-bit instructions, llc does not round a half between two operations.
    let needs_halves = kernel.breadth == Breadth::Common && kernel.gpu.contains("half");
    let needs = [(kernel.uses_flat, Feature::FlatAddressSpace), (needs_halves, Feature::Has16BitInsts)];
    let fits = |gpu: &Gpu| needs.iter().all(|&(is_needed, feature)| !is_needed || gpu.target().has(feature));
    processors.into_iter().map(in_modes).filter(fits).collect()
}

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

/// Compares what `compile` gives with the host, and fails with every miss.
fn hold_to_the_host(
    usual: Range<u64>,
    among: &[&str],
    count: usize,
    breadths: &[Breadth],
    compile: impl Fn(u64, &Gpu, &str) -> Result<String, String>,
) {
    let (mut misses, mut total, mut unjudged) = (0, 0, 0);
    for seed in seeds(usual) {
        let mut random = Random(seed ^ 0xb);
        let mut kernel = Kernel::new(seed, random.pick(breadths));
        let expected = harness::on_host(&kernel.host);
        let optimize = |expected| {
            if random.one_in(3) {
                kernel.gpu = harness::optimized(&kernel.gpu)?;
            }
            Ok(expected)
        };
        let Ok(expected) = expected.and_then(optimize).inspect_err(|why| eprintln!("seed {seed}: {why}"))
        else {
            unjudged += count;
            continue;
        };
        for gpu in gpus(seed, &kernel, among, count) {
            let assembly = catch_unwind(AssertUnwindSafe(|| compile(seed, &gpu, &kernel.gpu)));
            let assembly = assembly.unwrap_or_else(|_| Err("the compiler panicked".into()));
            let ran =
                assembly.clone().and_then(|text| gpu.run(&text, &kernel.launch()).map_err(|stop| stop.1));
            let miss = ran.map_or_else(Some, |output| kernel.difference(&expected, &output));
            if let Some(miss) = miss {
                keep(&format!("{seed}-{}.s", gpu.mcpu), assembly.as_deref().unwrap_or(""));
                eprintln!(
                    "seed {seed} on {gpu}: {miss} ({})",
                    keep(&format!("{seed}.ll"), &kernel.gpu).display()
                );
                misses += 1;
            }
            total += 1;
        }
    }
    eprintln!("{} of {total} runs agree with the host, which failed in {unjudged} more", total - misses);
    assert!(misses == 0 && total > 20 * unjudged);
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

#[test]
fn our_code_computes_what_the_host_does() {
    hold_to_the_host(
        0..72,
        &[&FAMILIES[..], &NEWER, &["gfx941"]].concat(),
        4,
        &[Breadth::Integers, Breadth::All, Breadth::All],
        |seed, gpu, ir| {
            let assembly = gpu.compile(ir)?;
            if (seed as usize + assembly.len()).is_multiple_of(4) {
                gpu.assemble(&assembly)?;
            }
            Ok(assembly)
        },
    );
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
