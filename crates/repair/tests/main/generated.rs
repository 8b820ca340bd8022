//! Properties of `fix` on random programs, judged by the checker, by the emulator and by `llvm-mc`.

use fastrand::Rng;
use wavefence_core::{FindingKind, FixOptions, apply, check};
use wavefence_isa::Target;
use wavefence_sim::{Argument, FaultKind, Launch};
use wavefence_testkit::llvm;
use wavefence_testkit::waits::{checked, fixed, fixed_with, request};

const TARGETS: [&str; 8] =
    ["gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200", "gfx1250"];

/// How many programs each target gets. `WAVEFENCE_SEEDS` asks for more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("WAVEFENCE_SEEDS").map_or(60, |count| count.parse().unwrap())
}

struct Writer {
    rng: Rng,
    target: &'static str,
    labels: u32,
    /// Whether the program is to be run, and so must end and keep its addresses.
    is_runnable: bool,
}

impl Writer {
    fn generation(&self) -> u32 {
        self.target[3..self.target.len() - 2].parse().unwrap()
    }

    fn wait(&mut self) -> String {
        let (count, other) = (self.rng.u8(0..3), self.rng.u8(0..3));
        match (self.generation() >= 12, self.rng.u8(0..4)) {
            (false, 0) => format!("s_waitcnt vmcnt({count})"),
            (false, 1) => format!("s_waitcnt lgkmcnt({count})"),
            (false, 2) => format!("s_waitcnt vmcnt({count}) & lgkmcnt({other})"),
            (false, _) => format!("s_waitcnt vmcnt({count}+{other})"),
            (true, 0) => format!("s_wait_loadcnt {count}"),
            (true, 1) => format!("s_wait_dscnt {count:#x}"),
            (true, 2) => format!("s_wait_loadcnt_dscnt 0x{count}0{other}"),
            (true, _) => format!("s_wait_kmcnt {count}"),
        }
    }

    /// `a` is a VGPR, which may be a macro's parameter. v0 and v[10:11] are addresses.
    fn instruction(&mut self, a: &str) -> String {
        let (b, s) = (self.rng.u8(1..7), self.rng.u8(8..12));
        match self.rng.u8(0..if self.is_runnable { 15 } else { 24 }) {
            0 | 1 => format!("global_load_dword {a}, v0, s[4:5]"),
            2 => format!("global_load_dwordx2 v[{}:{}], v0, s[4:5]", b & 6 | 2, b & 6 | 3),
            3 => format!("global_store_dword v0, {a}, s[4:5] offset:256"),
            4 | 5 => format!("ds_read_b32 {a}, v0"),
            6 => format!("ds_write_b32 v0, {a}"),
            7 => format!("s_load_dword s{s}, s[4:5], 0"),
            8 => format!("flat_load_dword {a}, v[10:11]"),
            9 | 10 => format!("v_xor_b32 {a}, s{s}, v{b}"),
            11 => format!("v_readfirstlane_b32 s{s}, {a}"),
            12 => format!("v_mov_b32 v{b}, {a}"),
            13 | 14 => self.wait(),
            15 => format!("s_nop {b}"),
            16 => format!("v_rcp_f32 {a}, v{b}"),
            17 => format!("v_mov_b32_dpp {a}, v{b} row_shr:1"),
            18 => format!("global_load_dword {a}, v{b}, s[8:9]"),
            19 => format!("s_mov_b32 s{s}, {b}"),
            20 => format!("s_load_dword s{s}, s[10:11], 0"),
            21 if self.generation() < 12 => "s_barrier".into(),
            22 if self.generation() >= 10 => {
                let loads = (0..b % 3 + 2)
                    .map(|n| format!("\n\tglobal_load_dword v{}, v{}, s[4:5]", 20 + n, self.rng.u8(1..7)));
                format!("s_clause {}{}", b % 3 + 1, loads.collect::<String>())
            }
            22 if self.target != "gfx900" => format!("v_mfma_f32_4x4x1f32 v[4:7], {a}, v{b}, v[4:7]"),
            _ => format!("global_store_dwordx4 v0, v[2:5], s[4:5] offset:{}", 16 * b),
        }
    }

    fn statements(&mut self, count: u32, depth: u32) -> String {
        let mut text = String::new();
        for _ in 0..count {
            self.labels += 1;
            let (label, a) = (format!(".L{}", self.labels), format!("v{}", self.rng.u8(1..7)));
            let (test, value) = (self.rng.u8(12..14), self.rng.u8(0..3));
            let relation = self.rng.choice(["eq", "lt", "ge", "lg"]).unwrap();
            text += &match self.rng.u8(0..if depth < 2 { 16 } else { 13 }) {
                0 => format!("\tm{} {a}\n", self.rng.u8(0..2)),
                13 | 14 => {
                    let body = self.statements(4, depth + 1);
                    format!(
                        "\ts_cmp_{relation}_u32 s{test}, {value}\n\ts_cbranch_scc1 {label}\n{body}{label}:"
                    )
                }
                15 => {
                    let (body, counter) = (self.statements(5, depth + 1), 14 + depth);
                    let step =
                        format!("\ts_sub_u32 s{counter}, s{counter}, 1\n\ts_cmp_lg_u32 s{counter}, 0\n");
                    format!("\ts_mov_b32 s{counter}, 3\n{label}:{body}{step}\ts_cbranch_scc1 {label}\n")
                }
                _ => format!("\t{} ; note\n", self.instruction(&a)),
            };
        }
        text
    }

    fn program(seed: u64, target: &'static str, is_runnable: bool) -> String {
        let mut writer = Writer { rng: Rng::with_seed(seed), target, labels: 0, is_runnable };
        let mut text = String::new();
        for name in ["m0", "m1"] {
            let body: String = (0..3).map(|_| format!("\t{}\n", writer.instruction("\\r"))).collect();
            text += &format!(".macro {name} r\n{body}.endm\n");
        }
        text += "k:\n\ts_load_dwordx2 s[4:5], s[0:1], 0\n\ts_load_dwordx2 s[12:13], s[0:1], 8\n\tv_lshlrev_b32 v0, 2, v0\n";
        text += ".irp r, v1, v2, v3, v4, v5, v6, v7\n\tv_mov_b32 \\r, 0\n.endr\n.irp r, s8, s9, s10, s11\n\ts_mov_b32 \\r, 0\n.endr\n";
        text += "\tv_mov_b32 v10, s4\n\tv_mov_b32 v11, s5\n";
        text + &writer.statements(25, 0) + "\ts_endpgm\n"
    }
}

fn cases() -> impl Iterator<Item = (&'static str, u64)> {
    TARGETS.into_iter().flat_map(|target| seeds().map(move |seed| (target, seed)))
}

#[test]
fn a_repair_is_clean_is_stable_and_keeps_every_other_line() {
    for (target, seed) in cases() {
        let text = Writer::program(seed, target, false);
        let result = fixed(target, &text);
        let may_change =
            |line: &&str| ["s_wait", "s_nop", "s_clause", ".L"].iter().any(|it| line.contains(it));
        let mut lines = result.lines();
        let kept = text.lines().filter(|line| !may_change(line)).all(|line| lines.any(|it| it == line));
        assert!(
            kept && text.matches("; note").count() == result.matches("; note").count(),
            "{text}\n{result}"
        );
        if seed < 3 {
            llvm("llvm-mc", &["--triple=amdgcn-amd-amdhsa", "--mcpu", target, "--filetype=null"], &result);
        }
        let certain = FixOptions { certain_only: true, ..FixOptions::default() };
        let result = fixed_with(target, &text, certain);
        let left = checked(target, &result).findings;
        assert!(left.iter().all(|it| !it.kind.is_certain_fault()), "{target}\n{result}\n{left:#?}");
    }
}

#[test]
fn following_a_hint_leaves_the_text_clean() {
    for (target, seed) in cases() {
        let text = fixed(target, &Writer::program(seed, target, seed % 2 == 0));
        let lean = fixed_with(target, &text, FixOptions { remove_redundant: true, ..FixOptions::default() });
        assert_eq!(checked(target, &lean).findings, [], "{target}\n{text}\n{lean}");
        let mut request = request(target, &text);
        request.options.hints = true;
        let hints = check(&request).findings;
        let loosened = hints.into_iter().filter(|it| it.kind == FindingKind::StrictWait);
        let mut edits: Vec<_> = loosened.flat_map(|hint| hint.edits).collect();
        edits.dedup_by_key(|edit| edit.start);
        let loose = apply(&text, &edits);
        let left = checked(target, &loose).findings;
        assert!(left.iter().all(|it| it.counter.is_none()), "{target}\n{text}\n{loose}\n{left:#?}");
    }
}

/// The emulator shares no rule with the analysis, and completes each access as late as it may.
#[test]
fn the_emulator_finds_no_race_in_a_repair() {
    let mut races = 0;
    for (target, seed) in cases() {
        let has_accumulators = matches!(target, "gfx90a" | "gfx942");
        let descriptor = format!(
            ".amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 1024\n\
            .amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 32\n{}.end_amdhsa_kernel\n",
            if has_accumulators { ".amdhsa_accum_offset 32\n" } else { "" }
        );
        let text = Writer::program(seed, target, true) + &descriptor;
        let run = |text: &str, tests: [u32; 2]| {
            let parsed = wavefence_asm::read(text, &Target::parse(target, "", "").unwrap());
            let values = Argument::Value(tests.iter().flat_map(|value| value.to_le_bytes()).collect());
            wavefence_sim::run(
                &parsed.program,
                &mut Launch::new(1, 32, vec![Argument::Buffer(vec![0; 1024]), values]),
            )
        };
        let lean = FixOptions { remove_redundant: true, ..FixOptions::default() };
        let result = fixed_with(target, &text, lean);
        for tests in [[0, 0], [1, 2], [2, 1], [1, 1], [0, 3]] {
            races += u32::from(run(&text, tests).is_err_and(|fault| fault.kind == FaultKind::Race));
            if let Err(fault) = run(&result, tests) {
                panic!("{target}, {tests:?}: {fault}\n{result}");
            }
        }
    }
    assert!(races > 0, "the programs must race before they are repaired");
}
