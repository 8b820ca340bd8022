//! The analysis against the emulator, which shares no rule with it, on generated kernels.

use std::collections::BTreeSet;

use wavefence_core::{Argument, FaultKind, FixOptions, Launch, Outcome, Request, Workgroups};
use wavefence_testkit::Gpu;
use wavefence_workgroup::{Input, Witness};

use crate::generator::{BEFORE_ACCESS, Kernel, MOST_TRIPS, kernel};

const TARGETS: [(&str, &str); 8] = [
    ("gfx900", ""),
    ("gfx90a", ""),
    ("gfx950", ""),
    ("gfx1030", ""),
    ("gfx1100", "+wavefrontsize64"),
    ("gfx1200", ""),
    ("gfx1250", ""),
    ("gfx1250", ""),
];

/// A trip count and a flag.
const LAUNCHES: [[u32; 2]; 5] = [[MOST_TRIPS, 1000], [0, 3], [1, 0], [2, 3], [3, 40]];

/// The lines of the race at which a run stops, and its message.
fn race_in(request: &Request, items: u32, scalars: [u32; 2]) -> Option<(BTreeSet<u32>, String)> {
    let buffers = [4 << 10, 256 << 10].map(|bytes| Argument::Buffer(vec![0; bytes]));
    let scalars = scalars.map(|value| Argument::Value(value.to_le_bytes().into()));
    let (report, outcome) =
        wavefence_core::run(request, &mut Launch::new(1, items, [buffers, scalars].concat()));
    if let Outcome::Finished(_) = outcome {
        return None;
    }
    let fault = report.diagnostics.last().unwrap();
    let is_in_lds = outcome == Outcome::Stopped(FaultKind::Race) && fault.message.contains("LDS");
    assert!(is_in_lds, "{:#?}\n{}", report.diagnostics, request.source);
    let lines = fault.at.iter().chain(fault.related.iter().map(|label| &label.at)).map(|at| at.line);
    Some((lines.collect(), fault.message.clone()))
}

/// A run stops at its first race, so all accesses but those on some lines are made with no lanes.
fn with_only(kernel: &Kernel, lines: &BTreeSet<u32>) -> String {
    let muted = (2..).zip(kernel.text.lines()).map(|(next, line)| match line {
        BEFORE_ACCESS if !lines.contains(&next) => &kernel.mute,
        _ => line,
    });
    muted.flat_map(|line| [line, "\n"]).collect()
}

/// The scalar arguments and the lines of each certain finding.
fn witnesses(request: &Request) -> Vec<([u32; 2], BTreeSet<u32>)> {
    let (report, outcome, program) = Workgroups::new(request).expect(&request.source).finish(request);
    assert!(
        !report.has_errors() && outcome.kernels.iter().all(|it| it.coverage.stop.is_none()),
        "{report:#?}\n{}",
        request.source
    );
    let describe = |Witness { launch, accesses, .. }: &Witness| {
        let line = |inst| {
            request.source[..program.origin(inst).span.start as usize].matches('\n').count() as u32 + 1
        };
        let scalars = [16, 20].map(|offset| launch.get(Input::Argument(offset)).unwrap_or(launch.default));
        (scalars, accesses.iter().map(|access| line(access.inst)).collect())
    };
    let races = outcome.kernels.iter().flat_map(|it| &it.races).filter(|race| race.doubt.is_none());
    races
        .map(|race| &race.witness)
        .chain(outcome.missing_waits().map(|wait| &wait.witness))
        .map(describe)
        .collect()
}

#[derive(Debug, Default)]
struct Tally {
    sound: u32,
    racy: u32,
    witnesses: u32,
    repaired: u32,
}

fn examine(gpu: &Gpu, kernel: &Kernel, tally: &mut Tally) -> Result<(), String> {
    let request = gpu.request(&kernel.text);
    let found = witnesses(&request);
    for (scalars, lines) in &found {
        race_in(&gpu.request(&with_only(kernel, lines)), kernel.items, *scalars)
            .ok_or(format!("the witness of lines {lines:?} does not replay with {scalars:?}"))?;
        tally.witnesses += 1;
    }
    for scalars in LAUNCHES {
        let Some((lines, message)) = race_in(&request, kernel.items, scalars) else { continue };
        // One finding stands for all that its cure would cure, so the two accesses are also checked alone.
        if found.is_empty() || witnesses(&gpu.request(&with_only(kernel, &lines))).is_empty() {
            return Err(format!("with {scalars:?}, lines {lines:?} are not reported: {message}"));
        }
        break;
    }
    *if found.is_empty() { &mut tally.sound } else { &mut tally.racy } += 1;
    if found.is_empty() {
        return Ok(());
    }
    let repaired =
        wavefence_core::apply(&kernel.text, &wavefence_core::fix(&request, FixOptions::default()).1);
    let request = gpu.request(&repaired);
    if witnesses(&request).is_empty() {
        tally.repaired += 1;
        if let Some(race) = LAUNCHES.into_iter().find_map(|scalars| race_in(&request, kernel.items, scalars))
        {
            return Err(format!("the repair is clean, and races: {race:?}\n{repaired}"));
        }
    }
    Ok(())
}

#[test]
fn every_race_of_a_run_is_reported_and_every_witness_replays() {
    let (mut tally, mut misses) = (Tally::default(), Vec::new());
    for seed in wavefence_testkit::differential::seeds(0..48) {
        let (mcpu, mattr) = TARGETS[seed as usize % TARGETS.len()];
        let gpu = Gpu::new(mcpu, mattr);
        let kernel = kernel(gpu.target(), seed);
        if let Err(why) = examine(&gpu, &kernel, &mut tally) {
            let kept = wavefence_testkit::keep(&format!("workgroup-{seed}.s"), &kernel.text);
            misses.push(format!("{gpu}, {}: {why}", kept.display()));
        }
    }
    println!("{tally:?}");
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert!(tally.sound.min(tally.racy).min(tally.repaired) > 5, "{tally:?}");
}
