//! One text on several targets.

use wavefence_ide::side_by_side::{Cell, Mark, SideBySide, side_by_side};
use wavefence_testkit::waits::request;

fn beside(targets: &[&str], text: &str) -> SideBySide {
    let others: Vec<_> = targets[1..].iter().map(|target| request(target, "").options.target).collect();
    side_by_side(&request(targets[0], text), &others, &|_, _| ())
}

/// The rows of a line of the source, each cell as its sign and its mnemonics.
fn rows(table: &SideBySide, line: u32) -> Vec<String> {
    let cell = |cell: &Cell| {
        let sign = match cell.mark {
            Mark::Same => "",
            Mark::Respelled => "~",
            Mark::Differs => "*",
            Mark::Added => "+",
            Mark::Missing => "-",
            Mark::Error => "!",
        };
        let mnemonics: Vec<_> = cell.text.lines().filter_map(|it| it.split(' ').next()).collect();
        format!("{sign}{}", mnemonics.join(" "))
    };
    let own = table.rows.iter().filter(|row| row.line == line);
    own.map(|row| row.cells.iter().map(cell).collect::<Vec<_>>().join(" | ")).collect()
}

const ACQUIRE: &str = r#"define i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %plain = load i32, ptr addrspace(1) %q
  %sum = mul i32 %plain, %plain
  %v = load atomic i32, ptr addrspace(1) %p syncscope("workgroup") acquire, align 4
  %r = xor i32 %v, %sum
  ret i32 %r
}"#;

#[test]
fn renaming_is_told_from_differences_that_matter() {
    let table = beside(&["gfx90a", "gfx1200", "gfx90a +tgsplit"], ACQUIRE);
    assert_eq!(rows(&table, 2)[1..], ["global_load_dword | ~global_load_b32 | global_load_dword"]);
    assert_eq!(rows(&table, 3)[0], "s_waitcnt | ~s_wait_loadcnt | s_waitcnt");
    let acquire = [
        "*global_load_dword | *global_load_b32 | *global_load_dword",
        " | +s_wait_loadcnt | +s_waitcnt",
        " | +global_inv | +buffer_wbinvl1_vol",
    ];
    assert_eq!(rows(&table, 4), acquire);
    let reversed = beside(&["gfx1200", "gfx90a"], ACQUIRE);
    assert_eq!(rows(&reversed, 4)[2], "*global_inv | -");
}

#[test]
fn each_column_is_that_targets_own_listing() {
    let targets = ["gfx600", "gfx942", "gfx1100 +cumode", "gfx1250"];
    let table = beside(&targets, ACQUIRE);
    for (column, target) in targets.iter().enumerate() {
        let listing = wavefence_core::analyze(&request(target, ACQUIRE)).listing.unwrap();
        let mut own: Vec<_> =
            listing.source_lines.iter().copied().zip(listing.text.lines().map(str::trim)).collect();
        own.retain(|(line, text)| *line != 0 && !text.starts_with(['.', ';']));
        own.sort_by_key(|it| it.0);
        let shown =
            table.rows.iter().flat_map(|row| row.cells[column].text.lines().map(|text| (row.line, text)));
        assert_eq!(shown.collect::<Vec<_>>(), own, "{target}");
    }
}

#[test]
fn assembly_has_the_waits_of_each_target_and_an_error_where_it_lacks_an_instruction() {
    let text = "s_load_dword s0, s[2:3], 0x0\nv_mov_b32 v0, s0\nbuffer_wbl2\ns_waitcnt vmcnt(0)\ns_endpgm\n";
    let table = beside(&["gfx90a", "gfx1200"], text);
    assert_eq!(rows(&table, 2), ["s_waitcnt | ~s_wait_kmcnt", "v_mov_b32 | v_mov_b32"]);
    assert_eq!(rows(&table, 3), ["buffer_wbl2 | !buffer_wbl2"]);
    assert_eq!(rows(&table, 4), ["*s_waitcnt | *s_waitcnt"], "gfx1200 runs it as s_wait_idle");
    assert_eq!(table.columns.iter().map(|it| it.has_errors).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn waits_are_compared_by_what_they_wait_for() {
    let text = "global_store_dword v[0:1], v2, off\ns_waitcnt vmcnt(0)\ns_barrier\ns_endpgm\n";
    assert_eq!(
        rows(&beside(&["gfx90a", "gfx1030", "gfx942"], text), 2),
        ["*s_waitcnt | *s_waitcnt | s_waitcnt"]
    );
    assert_eq!(rows(&beside(&["gfx1030", "gfx90a"], text), 2), ["*s_waitcnt | *s_waitcnt"]);
    let load = text.replace("store_dword v[0:1], v2", "load_dword v2, v[0:1]");
    assert_eq!(rows(&beside(&["gfx90a", "gfx1030"], &load), 2), ["s_waitcnt | s_waitcnt"]);

    let table = beside(&["gfx90a", "gfx1200"], include_str!("../../../../web/examples/port.ll"));
    let waits = |line| {
        let own = table.rows.iter().filter(|row| row.line == line && row.cells[1].text.starts_with("s_wait"));
        own.map(|row| row.cells[1].mark).collect::<Vec<_>>()
    };
    assert_eq!(waits(6), [Mark::Differs], "only gfx90a drains a caller's stores: {:#?}", table.rows);
    assert_eq!(waits(9), [Mark::Respelled], "{:#?}", table.rows);
}

#[test]
fn a_compare_and_swap_loop_differs_from_a_native_atomic() {
    let cases = [
        ("fmax", "float", 1, "gfx1030", "gfx900"),
        ("fadd", "double", 3, "gfx90a", "gfx900"),
        ("fadd", "float", 1, "gfx1100", "gfx1030"),
    ];
    for (operation, kind, space, native, looping) in cases {
        let text = format!(
            "define {kind} @f(ptr addrspace({space}) %p, {kind} %v) {{
               %r = atomicrmw {operation} ptr addrspace({space}) %p, {kind} %v syncscope(\"agent\") monotonic, \
                 !amdgpu.no.fine.grained.memory !0, !amdgpu.ignore.denormal.mode !0
               ret {kind} %r
             }}\n!0 = !{{}}"
        );
        let marks = |targets: [&str; 2], column: usize, word: &str| {
            let rows = beside(&targets, &text).rows.into_iter();
            rows.filter(|row| row.cells[column].text.contains(word))
                .map(|row| row.cells[1].mark)
                .collect::<Vec<_>>()
        };
        let swap = if space == 3 { "cmpst" } else { "cmpswap" };
        assert_eq!(marks([native, looping], 1, swap), [Mark::Differs], "{text}");
        assert_eq!(marks([looping, native], 0, swap), [Mark::Differs], "{text}");
        assert_eq!(marks([native, looping], 1, "s_cbranch"), [Mark::Added], "{text}");
        assert!(marks([looping, "gfx906"], 0, swap).iter().all(|mark| !mark.matters()), "{text}");
    }
}
