//! Loops, barriers, limits, and tests that are refused.

use wavefence_core::litmus::Verdict::{Allowed, Forbidden, Incomplete};
use wavefence_core::litmus::{Verdict, litmus};
use wavefence_testkit::{FAMILIES, Gpu};

use crate::{explore, explore_code, holds};

const SPIN: &str = r#"; thread: writer
; thread: reader workgroup=1
; exists: reader != 42
define void @writer(ptr %data, ptr %flag) {
  store i32 42, ptr %data
  store atomic i32 1, ptr %flag syncscope("agent") release, align 4
  ret void
}
define i32 @reader(ptr %data, ptr %flag) {
  br label %spin
spin:
  %seen = load atomic i32, ptr %flag syncscope("agent") acquire, align 4
  %again = icmp eq i32 %seen, 0
  br i1 %again, label %spin, label %done
done:
  %value = load i32, ptr %data
  ret i32 %value
}
"#;

/// Two threads with the same body, and a question.
fn pair(placement: &str, condition: &str, parameters: &str, body: &str) -> String {
    let function = |name| format!("define void @{name}({parameters}) {{\n{body}\nret void\n}}\n");
    format!("; thread: a\n; thread: b {placement}\n; exists: {condition}\n{}{}", function("a"), function("b"))
}

#[test]
fn a_spin_loop_ends_and_sees_the_data() {
    for mcpu in FAMILIES {
        let text = if mcpu == "gfx600" { SPIN.replace("ptr %", "ptr addrspace(1) %") } else { SPIN.into() };
        let found = explore(mcpu, &text);
        assert_eq!((found.verdict, &found.outcomes[0].values[..]), (Forbidden, &[Some(42)][..]), "{mcpu}");
        assert!(
            holds(&found) && found.language.is_some_and(|it| it.verdict == Forbidden && it.races.is_empty())
        );
        let relaxed = explore(mcpu, &text.replace("release", "monotonic"));
        assert_eq!(relaxed.verdict, Allowed, "{mcpu}");
        assert_eq!(
            relaxed.language.unwrap().races.iter().map(|it| (it.line, it.other_line)).collect::<Vec<_>>(),
            [(16, 5)]
        );
    }
    let narrow = explore("gfx900", &SPIN.replace("agent", "workgroup"));
    assert!(narrow.language.unwrap().is_undefined && !narrow.is_compiler_bug);
}

#[test]
fn a_lock_loses_no_update() {
    let body = r#"br label %spin
        spin:
        %held = atomicrmw xchg ptr addrspace(1) %lock, i32 1 syncscope("agent") acquire
        %again = icmp ne i32 %held, 0
        br i1 %again, label %spin, label %inside
        inside:
        %old = load i64, ptr addrspace(1) %count
        %new = sub i64 %old, 1
        store i64 %new, ptr addrspace(1) %count
        store atomic i32 0, ptr addrspace(1) %lock syncscope("agent") release, align 4"#;
    let text = pair("workgroup=1", "%count != -2", "ptr addrspace(1) %lock, ptr addrspace(1) %count", body);
    for mcpu in FAMILIES {
        let found = explore(mcpu, &text);
        assert!(holds(&found) && found.outcomes.len() == 1 && found.verdict == Forbidden, "{mcpu}");
        assert_eq!(explore(mcpu, &text.replace("release", "monotonic")).verdict, Allowed, "{mcpu}");
    }
}

#[test]
fn a_barrier_between_fences_publishes_lds() {
    let barrier = r#"fence syncscope("workgroup") release
        call void @llvm.amdgcn.s.barrier()
        fence syncscope("workgroup") acquire"#;
    let text = format!(
        "; thread: a\n; thread: b\n; exists: b == 0\n\
        define void @a(ptr addrspace(3) %x) {{\nstore i32 1, ptr addrspace(3) %x\n{barrier}\nret void\n}}\n\
        define i32 @b(ptr addrspace(3) %x) {{\n{barrier}\n%r = load i32, ptr addrspace(3) %x\nret i32 %r\n}}\n"
    );
    for mcpu in FAMILIES {
        let found = explore(mcpu, &text);
        assert_eq!((found.verdict, found.outcomes.len()), (Forbidden, 1), "{mcpu}");
        assert_eq!(found.language.unwrap().verdict, Forbidden);
    }
    assert_eq!(explore("gfx1100", &text.replace("fence", "; fence")).verdict, Allowed);
}

#[test]
fn past_a_limit_the_verdict_is_incomplete() {
    for body in [
        "v_add_u32 v2, 1, v2",
        "global_store_dword v[0:1], v2, off",
        "global_atomic_add v[0:1], v3, off\ns_waitcnt vmcnt(0)",
        "global_load_dword v4, v[0:1], off\ns_waitcnt vmcnt(0)\nv_add_u32 v2, 1, v2",
    ] {
        let text = format!(
            "; thread: a v[0:1]=%x\n; exists: %x == 9\na:\nv_mov_b32 v3, 1\nl:\n{body}\ns_branch l\n"
        );
        let found = explore("gfx900", &text);
        assert_eq!(found.verdict, Incomplete, "{body}");
        assert!(found.summary().contains("limit"));
    }
}

#[test]
fn text_as_it_is_pasted_gives_the_same_result() {
    let pasted = format!("\u{feff}{}", SPIN.replace('\n', "\r\n").replace("; thread:", "  ;; thread :"));
    assert_eq!(explore("gfx942", &pasted), explore("gfx942", SPIN));
    let assembly = explore_code(&Gpu::new("gfx942", ""), SPIN, None).1;
    for text in [SPIN, &assembly] {
        let values =
            |text: &str| explore("gfx942", text).outcomes.into_iter().map(|it| it.values).collect::<Vec<_>>();
        for (from, to) in [("\n", "\r"), (" ", "\u{a0}")] {
            assert_eq!(values(&text.replace(from, to)), values(text), "{to:?}");
        }
    }
}

#[test]
fn a_faulty_test_is_refused_at_its_line() {
    let code = "a:\nglobal_load_dword v2, v[0:1], off\nglobal_store_short v[0:1], v3, off\n";
    for (headers, line, words) in [
        ("; exists: 1 == 1", 1, "needs a thread"),
        ("; thread: a", 1, "needs a question"),
        ("; thread: b\n; exists: 1 == 1", 1, "no code follows"),
        ("; thread: a v[0:2]=%x\n; exists: 1 == 1", 1, "expected `agent=N`"),
        ("; thread: a agent=one\n; exists: 1 == 1", 1, "not an integer"),
        ("; thread: a\n; exists: %y == 1", 2, "no thread has a location"),
        ("; thread: a\n; exists: a.v0 = 1", 2, "expected `==`"),
        ("; thread: a\n; exists: (a.v0 == 1", 2, "expected `)`"),
        ("; thread: a\n; exists: a.v0 == 1", 4, "not one of the test's locations"),
        ("; thread: a v[0:1]=%x\n; exists: %x == 1", 5, "no mixed sizes"),
    ] {
        let found = litmus(&Gpu::new("gfx900", "").request(&format!("{headers}\n{code}")), None);
        let message = &found.report.diagnostics[0];
        assert!(found.exploration.is_none() && message.message.contains(words), "{headers}: {message:?}");
        assert_eq!(message.at.as_ref().unwrap().line, line, "{headers}");
    }
}

/// The verdict on gfx942, and each warning after its line.
fn warned(text: &str) -> (Verdict, Vec<String>) {
    let found = litmus(&Gpu::new("gfx942", "").request(text), None);
    let warnings =
        found.report.diagnostics.iter().map(|it| format!("{}: {}", it.at.as_ref().unwrap().line, it.message));
    (found.exploration.unwrap().verdict, warnings.collect())
}

#[test]
fn a_mistyped_header_counts_and_gets_a_warning() {
    let relaxed = SPIN.replace("release", "monotonic");
    for typo in [
        "; thread",
        "; Thread:",
        "; THREAD:",
        "; threads:",
        "; thred:",
        "; thraed:",
        "; thread=",
        "; thread;",
    ] {
        let expected = "1: this header is mistyped, and is read as `; thread: writer`";
        assert_eq!(
            warned(&relaxed.replacen("; thread:", typo, 1)),
            (Allowed, vec![expected.into()]),
            "{typo}"
        );
    }
    for (from, to) in
        [("; exists:", "; exist:"), ("; exists:", "; exists"), ("; exists", "; init %flag=1\n; exists")]
    {
        let (verdict, warnings) = warned(&relaxed.replace(from, to));
        assert!(
            verdict == Allowed && warnings.len() == 1 && warnings[0].starts_with("3: this header"),
            "{warnings:?}"
        );
    }
    assert_eq!(warned(&format!("; Init: %flag=1\n{SPIN}")).0, Allowed);
    let unclear = warned(&format!("; inits: %flag = 1\n{SPIN}"));
    assert_eq!(unclear, (Forbidden, vec!["1: this looks like a header, and is read as a comment".into()]));
    let prose = "; Threads: two of them\n; thread writer\n; show that it holds.\n; initially all is 0\n; expect: forbidden\n";
    assert_eq!(warned(&format!("{prose}{SPIN}")), (Forbidden, Vec::new()));
}

#[test]
fn code_that_no_thread_runs_and_a_location_of_one_thread_get_warnings() {
    assert_eq!(warned(&SPIN.replace("; thread: writer", ";")).1, ["4: no thread runs `writer`"]);
    let mistyped = SPIN
        .replace("@reader(ptr %data", "@reader(ptr %date")
        .replace("load i32, ptr %data", "load i32, ptr %date");
    assert_eq!(
        warned(&mistyped).1,
        ["4: only the thread `writer` names `%data`", "9: only the thread `reader` names `%date`"]
    );
    let assembly =
        "; thread: a\n; exists: a.v0 == 0\na:\ns_cbranch_scc1 done\ndone:\ns_endpgm\nb:\ns_endpgm\nend:\n";
    assert_eq!(warned(assembly).1, ["8: no thread starts at `b`"]);
}

#[test]
fn a_location_may_be_less_than_a_word() {
    for (ty, most) in [("i8", 0xff), ("i16", 0xffff)] {
        let body = format!("atomicrmw sub ptr addrspace(1) %x, {ty} 1 monotonic");
        let text = pair("workgroup=1", "%x == -3", "ptr addrspace(1) %x", &body) + "; init: %x=-1\n";
        for mcpu in FAMILIES {
            let (found, assembly) = explore_code(&Gpu::new(mcpu, ""), &text, None);
            assert!(holds(&found), "{mcpu}");
            for found in [found, explore(mcpu, &assembly)] {
                let values: Vec<_> = found.outcomes.iter().map(|it| it.values[0]).collect();
                assert_eq!((found.verdict, values), (Allowed, vec![Some(most - 2)]), "{mcpu}");
            }
        }
    }
    let mixed = pair("", "%x == 1", "ptr %x", "atomicrmw add ptr %x, i8 1 monotonic\nload i32, ptr %x");
    let found = litmus(&Gpu::new("gfx942", "").request(&mixed), None);
    assert!(found.exploration.is_none() && found.report.diagnostics[0].message.contains("no mixed sizes"));
}

#[test]
fn a_read_may_synchronize_with_a_write_that_races_with_its_own() {
    let text = r#"; thread: a
        ; thread: b workgroup=1
        ; exists: a == 2
        define i32 @a(ptr addrspace(1) %y) {
          store atomic i32 1, ptr addrspace(1) %y syncscope("workgroup") monotonic, align 4
          %r = atomicrmw add ptr addrspace(1) %y, i32 10 syncscope("agent") acquire
          ret i32 %r
        }
        define void @b(ptr addrspace(1) %y) {
          store atomic i32 2, ptr addrspace(1) %y syncscope("agent") release, align 4
          ret void
        }"#;
    let found = explore("gfx942", text);
    assert!(found.verdict == Allowed && holds(&found));
}

#[test]
fn an_ordering_without_availability_carries_only_atomic_data() {
    let tagged = |text: &str, orderings: &[&str]| {
        let tag = |text: String, it: &&str| {
            text.replace(&format!("{it}, align 4"), &format!("{it}, align 4, !mmra !0"))
        };
        orderings.iter().fold(text.to_owned(), tag) + "!0 = !{!\"amdgcn-av\", !\"none\"}\n"
    };
    let atomic = SPIN
        .replace(
            "store i32 42, ptr %data",
            "store atomic i32 42, ptr %data syncscope(\"agent\") monotonic, align 4",
        )
        .replace("load i32, ptr %data", "load atomic i32, ptr %data syncscope(\"agent\") monotonic, align 4");
    for orderings in [&["release"][..], &["acquire"], &["release", "acquire"]] {
        for mcpu in ["gfx942", "gfx1250"] {
            for (text, verdict) in [(SPIN, Allowed), (&atomic, Forbidden)] {
                let found = explore(mcpu, &tagged(text, orderings));
                let language = found.language.as_ref().unwrap();
                assert!(
                    holds(&found) && language.races.is_empty() == (verdict == Forbidden),
                    "{mcpu} {orderings:?}"
                );
                assert_eq!([found.verdict, language.verdict], [verdict; 2], "{mcpu} {orderings:?}");
            }
        }
    }
    // An atomic store is available by itself, and a plain acquire then makes it visible to a plain load.
    let half =
        atomic.replace("load atomic i32, ptr %data syncscope(\"agent\") monotonic", "load i32, ptr %data");
    assert_eq!(explore("gfx942", &tagged(&half, &["release"])).language.unwrap().verdict, Forbidden);
}

#[test]
fn what_the_language_lacks_gets_no_verdict() {
    for (body, words) in [
        ("atomicrmw fadd ptr %x, <2 x half> zeroinitializer monotonic", "values of this type"),
        ("atomicrmw elementwise add ptr %x, <2 x i16> zeroinitializer monotonic", "values of this type"),
        ("load atomic <2 x i16>, ptr %x acquire, align 4", "values of this type"),
        ("fence release, !mmra !0", "`!mmra` tags"),
        ("call <4 x i32> @llvm.amdgcn.av.load.b128.p0(ptr %x, metadata !1)", "this call"),
    ] {
        let text = pair("", "%x == 1", "ptr %x", body)
            + "!0 = !{!\"amdgpu-synchronize-as\", !\"local\"}\n!1 = !{!\"agent\"}";
        let found = litmus(&Gpu::new("gfx942", "").request(&text), None);
        assert!(found.exploration.is_none_or(|it| it.language.is_none()), "{body}");
        assert!(
            found.report.diagnostics.iter().any(|it| it.message.contains(words)),
            "{body}: {:?}",
            found.report.diagnostics
        );
    }
}
