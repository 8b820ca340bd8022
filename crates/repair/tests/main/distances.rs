//! Random numeric branches, plain, in a macro and as data, which the assembler must send to the same instructions after a repair.

use wavefence_core::FixOptions;
use wavefence_testkit::pipe;
use wavefence_testkit::waits::fixed_with;

const STEPS: usize = 12;
/// The marker, the load, the use and the branch of one step.
const WORDS: i64 = 5;

/// Each step starts with an `s_movk_i32` of its number.
fn program(rng: &mut fastrand::Rng) -> String {
    let mut text = ".macro jump words\ns_cbranch_scc1 \\words\n.endm\n".to_owned();
    for step in 0..STEPS as i64 {
        let to = (step + rng.i64(-1..=2)).clamp(0, STEPS as i64);
        let words = (to - step - 1) * WORDS;
        let branch = match rng.u8(..8) {
            0 => format!(".long {:#x}", 0xbf85_0000 | u32::from(words as u16)),
            1 => format!("jump {words}"),
            _ => format!("s_cbranch_scc1 {words}"),
        };
        text += &format!("s_movk_i32 s0, {step}\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\n{branch}\n");
    }
    text + &format!("s_movk_i32 s0, {STEPS}\ns_endpgm\n")
}

/// The word that each branch lands on.
fn landings(text: &str) -> Vec<u32> {
    let object =
        wavefence_testkit::run("llvm-mc-22", &["-triple=amdgcn", "-mcpu=gfx900", "-filetype=obj"], text);
    let listed = pipe("llvm-objdump-22", &["-s", "-j", ".text", "-"], object.stdout).unwrap();
    let rows = listed.lines().filter(|line| line.starts_with(' ')).map(|line| line[6..41].split_whitespace());
    let words: Vec<_> =
        rows.flatten().map(|word| u32::from_str_radix(word, 16).unwrap().swap_bytes()).collect();
    let branches = words.iter().enumerate().filter(|(_, word)| *word >> 16 == 0xbf85);
    branches.map(|(index, &word)| words[(index + 1).wrapping_add_signed((word as i16).into())]).collect()
}

#[test]
fn every_branch_lands_where_it_did() {
    let mut added = 0;
    for seed in 0..20 {
        let text = program(&mut fastrand::Rng::with_seed(seed));
        let result = fixed_with("gfx900", &text, FixOptions::default());
        let before = landings(&text);
        assert_eq!(before.len(), STEPS);
        assert_eq!(landings(&result), before, "{text}\nbecame\n{result}");
        added += result.matches("s_waitcnt").count();
    }
    assert!(added >= 20, "only {added} waits were added");
}
