//! The pictures of LDS.

use wavefence_core::Workgroups;
use wavefence_ide::Document;
use wavefence_ide::lds::{Action, Focus, Followed, Picture, Race};
use wavefence_testkit::waits::request;

/// In two waves. `v1` is the address of the work-item's word, and `v2` that of its like in the other wave.
fn picture(body: &str, focus: Focus) -> Option<Picture> {
    let text = format!("k: v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 256, v1\n{body}\ns_endpgm\n");
    let mut request = request("gfx942", &text);
    request.options.group_size = Some([128, 1, 1]);
    let followed = Followed::new(Workgroups::new(&request).unwrap(), &request).0;
    followed.picture(&Document::read(request), None, focus)
}

/// A word for each step, with a star on the witness's accesses.
fn tracks(Race { tracks, columns, .. }: &Race) -> [String; 2] {
    [0, 1].map(|side| {
        let word = |(index, column): (u32, &wavefence_ide::lds::Column)| {
            let star = if index == tracks[side].culprit { "*" } else { "" };
            column.steps[side].as_ref().map_or("-".into(), |it| format!("{:?}{}{star}", it.action, it.count))
        };
        (0..).zip(columns).map(word).collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn the_waves_of_a_race_meet_at_their_barriers_and_other_accesses_are_counted() {
    let others = "ds_read_b32 v5, v1 offset:1024\n".repeat(20);
    let body = format!(
        "s_barrier\nds_write_b32 v1, v0\n{others}s_waitcnt 0\nds_read_b32 v3, v2\ns_waitcnt 0\ns_barrier"
    );
    let race = &picture(&body, Focus::default()).unwrap().races[0];
    assert_eq!(
        tracks(race),
        ["Barrier1 Write1* Read20 Read1 Barrier1", "Barrier1 Write1 Read20 Read1* Barrier1"]
    );
    assert_eq!(race.map.marked, race.map.waves[0].ranges);
    assert_eq!((race.map.waves[1].lanes.len(), &race.missing_wait), (64, &None));
}

#[test]
fn an_access_that_is_in_flight_at_a_barrier_is_drawn_through_it() {
    let body = "ds_write_b32 v1, v0\ns_barrier\nds_read_b32 v3, v2";
    let race = &picture(body, Focus { line: Some(4), ..Focus::default() }).unwrap().races[0];
    assert_eq!(tracks(race), ["Write1* Barrier1 Read1", "Write1 Barrier1 Read1*"]);
    assert_eq!((race.missing_wait.as_deref(), race.cure), (Some("lgkmcnt(0)"), Some(4)));
    assert!(race.tracks[0].in_flight_until >= 1);
    let at = |line| picture(body, Focus { line: Some(line), ..Focus::default() }).map(|it| it.races.len());
    assert_eq!([at(6), at(7)], [None, Some(1)]);
}

#[test]
fn a_macros_call_has_a_map_for_each_of_its_accesses() {
    let body = ".macro both\nds_read_b32 v3, v1\nds_read_b32 v4, v2 offset:512\n.endm\nboth";
    let at = |line, access| picture(body, Focus { line: Some(line), access, ..Focus::default() });
    let access = at(7, Some(1)).unwrap().access.unwrap();
    assert_eq!((access.action, access.index, access.count), (Action::Read, 1, 2));
    assert_eq!(access.map.waves[0].lanes[1], [1, 772, 776]);
    assert_eq!(at(1, None), None);
}
