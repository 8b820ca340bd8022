use wavefence_isa::Operand;
use wavefence_machine::{InstId, Layout};

use crate::read;

#[test]
fn addresses_count_literals_dual_instructions_and_alignment() {
    let text = "s_nop 0
        s_mov_b32 s0, 0x12345
        v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, 0x12345
        s_nop 0
        .p2align 6
        s_endpgm";
    let program = read("gfx1100", text);
    let layout = Layout::new(&program);
    let addresses: Vec<_> = program.ids().chain([program.end()]).map(|id| layout.address(id)).collect();
    assert_eq!(addresses, [0, 4, 12, 24, 24, 64, 68]);
    assert_eq!([8, 24].map(|address| layout.instruction_at(address)), [None, Some(InstId(4))]);
    assert_eq!([5, 1000].map(|address| layout.first_from(address)), [InstId(2), program.end()]);
    assert!(program.aligns_any(InstId(4)..=InstId(5)) && !program.aligns_any(InstId(0)..=InstId(4)));
}

#[test]
fn a_relative_reference_counts_from_its_literal() {
    let text = "s_getpc_b64 s[0:1]
        s_add_u32 s0, s0, table@rel32@lo+4
        s_mov_b32 s2, table@abs32@lo
        s_mov_b32 s3, table@abs32@hi
        s_mov_b32 s4, elsewhere@abs32@lo
        .section .rodata
        .long 0
        table: .long 1";
    let program = read("gfx900", text);
    let layout = Layout::new(&program);
    let value = |id| {
        let Some(&Operand::Text(index)) = program.instruction(id).unwrap().operands.last() else { panic!() };
        layout.value(&program, id, program.reference(index), 7 << 32)
    };
    // The table is at 4100, and s_getpc_b64 gives 4.
    assert_eq!([1, 2, 3, 4].map(InstId).map(value), [Some(4096), Some(4100), Some(7), None]);
}
