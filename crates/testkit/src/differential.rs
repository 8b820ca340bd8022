//! Generated kernels, run three ways: on the host, from llc's assembly and from ours.
//!
//! llc's code holds the emulator to the hardware's meaning, and the emulator then judges our code.
//! `WAVEFENCE_SEEDS=1000..2000` runs other seeds, and `WAVEFENCE_MCPU=gfx942` only one processor.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavefence_isa::{Feature, Target};

use crate::generator::{Breadth, Kernel, Random};
use crate::{Gpu, keep};

/// The usual seeds, unless the environment names others.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WAVEFENCE_SEEDS") else { return usual };
    let (start, end) = text.split_once("..").expect("WAVEFENCE_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Some processors for a seed, each in modes that the seed picks.
pub fn gpus(seed: u64, kernel: &Kernel, among: &[&str], count: usize) -> Vec<Gpu> {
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

/// Compares what `compile` gives with the host, and fails with every miss.
pub fn hold_to_the_host(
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
        let expected = crate::on_host(&kernel.host);
        let optimize = |expected| {
            if random.one_in(3) {
                kernel.gpu = crate::optimized(&kernel.gpu)?;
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
