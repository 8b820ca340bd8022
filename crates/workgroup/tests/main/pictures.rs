//! The analysis in steps, and the data that it gives to draw and to compare.

use wavefence_core::{Report, Workgroups, analyze};
use wavefence_machine::Program;
use wavefence_testkit::waits::request;
use wavefence_workgroup::{AccessKind, Launch, Outcome, ShapeSource, TimelineKind};

use crate::copies::pipeline;
use crate::races::WORDS;

fn followed(text: &str) -> (Report, Outcome, Program) {
    let request = request("gfx950", text);
    let mut workgroups = Workgroups::new(&request).expect("the text is whole");
    assert!(workgroups.step() && workgroups.step());
    workgroups.finish(&request)
}

fn ends(ranges: &[std::ops::Range<u32>]) -> Vec<(u32, u32)> {
    ranges.iter().map(|range| (range.start, range.end)).collect()
}

#[test]
fn the_second_answer_settles_the_doubts_of_the_first() {
    let text = pipeline("vmcnt(1)", "s_barrier", "", "s_barrier");
    assert!(!analyze(&request("gfx950", &text)).findings.is_empty());
    let report = followed(&text).0;
    assert_eq!((report.findings.len(), report.listing.map(|listing| listing.text)), (0, Some(text)));
    let report = followed(&crate::ir::exchange("")).0;
    assert!(report.findings.len() == 1 && report.listing.is_some());
}

#[test]
fn a_map_has_each_lanes_bytes_in_a_trip() {
    let (_, outcome, _) = followed(&pipeline("vmcnt(1)", "s_barrier", "", "s_barrier"));
    let read = outcome.kernels[0].coverage.accesses[2];
    for (trip, start) in [(0, 256), (1, 768), (2, 256)] {
        let map = outcome.access_map(read, trip).expect("it was reached");
        assert_eq!((map.kind, map.lds_bytes, map.waves.len()), (AccessKind::Read, 1024, 2));
        assert_eq!(
            (ends(&map.waves[0].bytes), map.waves[0].lanes[3].bytes.start),
            (vec![(start, start + 256)], start + 12)
        );
    }
}

#[test]
fn a_timeline_has_both_waves_between_their_barriers() {
    let (_, outcome, _) = followed(&pipeline("vmcnt(1)", "s_barrier", "", ""));
    let kernel = &outcome.kernels[0];
    let timeline = kernel.timeline(&kernel.races[0].witness).expect("it was recorded");
    for (wave, wanted) in timeline.waves.iter().zip([AccessKind::Read, AccessKind::Write]) {
        let TimelineKind::Access { kind, bytes, .. } = &wave.events[wave.culprit].kind else {
            panic!("{wave:#?}")
        };
        assert_eq!((*kind, bytes), (wanted, &timeline.overlap));
        assert!(
            wave.events[..wave.culprit]
                .iter()
                .any(|it| it.kind == TimelineKind::Wait { barrier: -1, round: 0 })
        );
    }
    assert_ne!(timeline.waves[0].wave, timeline.waves[1].wave);
}

#[test]
fn code_with_no_shape_has_phases_and_no_findings() {
    let (report, mut outcome, _) =
        followed(&format!("{WORDS}ds_write_b32 v1, v0\n s_barrier\n s_waitcnt 0\n ds_read_b32 v3, v2"));
    assert!(report.findings.iter().all(|finding| !finding.kind.is_certain_fault()));
    let kernel = &mut outcome.kernels[0];
    assert_eq!(kernel.shape.source, ShapeSource::Assumed);
    let (phases, is_whole) =
        kernel.phases(&Launch { default: 1, values: Vec::new() }).expect("it was recorded");
    let first_wave: Vec<_> =
        phases.iter().map(|it| (ends(&it.waves[0].written), ends(&it.waves[0].read))).collect();
    // The write is in flight at the barrier, so it is in both phases.
    assert_eq!(
        (is_whole, first_wave),
        (true, vec![(vec![(0, 256)], vec![]), (vec![(0, 256)], vec![(256, 512)])])
    );
}
