use wavefence_machine::{Cfg, InstId};

use crate::read;

/// Each block as its instructions, its successors and its exit.
fn blocks(text: &str) -> Vec<String> {
    let cfg = Cfg::new(&read("gfx900", text));
    let describe = |id| {
        let block = cfg[id];
        assert!(block.ids().all(|inst| cfg.block_of(inst) == id));
        let successors: Vec<_> = block.successors().map(|next| next.0).collect();
        let exit = block.exit.map_or(String::new(), |exit| format!(" {exit:?}"));
        format!("{}..{} {successors:?}{exit}", block.start.0, block.end.0)
    };
    cfg.ids().map(describe).collect()
}

#[test]
fn branches_and_their_targets_start_blocks() {
    let text = "s_nop 0\nagain: s_nop 0\ns_cbranch_scc1 again\ns_branch end\nunused: s_nop 0\nend: s_endpgm";
    assert_eq!(blocks(text), ["0..1 [1]", "1..3 [2, 1]", "3..4 [4]", "4..5 [4]", "5..6 [] End"]);
    assert_eq!(blocks("s_cbranch_scc1 next\nnext: s_endpgm"), ["0..1 [1]", "1..2 [] End"]);
    assert!(blocks("").is_empty());
}

#[test]
fn a_block_may_start_on_either_side_of_a_word_of_the_bit_set() {
    for count in [62, 63, 64, 127] {
        let text = format!("{}s_branch end\nend: s_endpgm", "s_nop 0\n".repeat(count));
        assert_eq!(
            blocks(&text),
            [format!("0..{} [1]", count + 1), format!("{}..{} [] End", count + 1, count + 2)]
        );
    }
}

#[test]
fn each_way_out_is_named() {
    assert_eq!(blocks("s_swappc_b64 s[30:31], s[4:5]\ns_setpc_b64 s[30:31]"), ["0..2 [] Return"]);
    assert_eq!(blocks("s_setpc_b64 s[4:5]"), ["0..1 [] Unknown"]);
    let functions = ".type f,@function\nf: s_nop 0\n.size f, .-f\n.type g,@function\ng: s_endpgm";
    assert_eq!(blocks(functions), ["0..1 [] RunsOff", "1..2 [] End"]);
}

#[test]
fn control_does_not_fall_past_an_end() {
    let program = read("gfx900", "s_cbranch_scc1 a\ns_endpgm\ns_nop 0\na: s_mov_b32 s0, 0\ns_endpgm");
    let each = |holds: &dyn Fn(InstId) -> bool| program.ids().map(holds).collect::<Vec<_>>();
    assert_eq!(each(&|id| program.falls_into(id)), [false, true, false, true, true]);
    assert_eq!(each(&|id| program.follows_padding(id)), [true, false, true, true, false]);
}
