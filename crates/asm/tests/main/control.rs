use wavefence_asm::read;
use wavefence_isa::Target;
use wavefence_machine::JumpKind::{Address, Exact, Outside};
use wavefence_machine::{Definition, DescriptorField, FunctionKind};

use crate::*;

#[test]
fn branches_reach_labels_numbers_and_expressions() {
    let text = "1: s_mov_b32 s0, 0x12345\ns_cbranch_scc0 65533\ns_cbranch_scc0 1b\ns_branch 1f\n1: s_branch .+8\ns_branch done\ns_branch 65530\ns_branch 99\ndone: s_branch nowhere";
    let program = clean("gfx900", text).program;
    let expected = [Some(0), Some(0), Some(4), Some(6), Some(8), Some(1), None, None];
    assert_eq!(jumps(&program).iter().map(|jump| jump.1).collect::<Vec<_>>(), expected);
    let numbers: Vec<_> = program.numeric_jumps.iter().map(|jump| (jump.value, jump.kind)).collect();
    assert_eq!(numbers, [(-3, Exact), (0, Address), (-6, Exact), (99, Outside)]);
}

#[test]
fn a_symbol_may_look_like_a_register() {
    let text =
        "s_add_u32 s0, s0, v0@rel32@lo+4\ns_add_u32 s0, s0, V2@rel32@lo+4\ns_branch A1\nA1: s_endpgm\n";
    agrees_with_llvm("gfx90a", text);
    assert_eq!(jumps(&clean("gfx90a", text).program), [(2, Some(3))]);
}

#[test]
fn long_branches_are_followed() {
    let cases = [
        ".Lp: s_add_u32 s4, s4, (far-.Lp)&4294967295\ns_addc_u32 s5, s5, (far-.Lp)>>32\n",
        "s_add_u32 s4, s4, far@rel32@lo+4\ns_addc_u32 s5, s5, far@rel32@hi+12\n",
        "s_add_i32 s6, far, 4\ns_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\n",
        "s_add_u32 s4, s4, 16\ns_addc_u32 s5, s5, 0\n",
        "s_add_i32 s6, far, 4\ns_cmp_ge_i32 s6, 0\ns_cbranch_scc1 up\ns_abs_i32 s6, s6\ns_sub_u32 s4, s4, s6\ns_subb_u32 s5, s5, 0\ns_setpc_b64 s[4:5]\nup: s_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\n",
    ];
    for middle in cases {
        let text = format!("s_getpc_b64 s[4:5]\n{middle}s_setpc_b64 s[4:5]\ns_nop 0\nfar: s_endpgm");
        let program = clean("gfx900", &*text).program;
        let far = Some(program.len() as u32 - 1);
        let found = jumps(&program);
        assert!(found.iter().rev().take(2).all(|jump| jump.1 == far), "{text}: {found:?}");
        assert_eq!(program.numeric_jumps.len(), usize::from(!middle.contains("far")));
    }
}

#[test]
fn an_address_that_the_text_does_not_fix_is_not_guessed() {
    for middle in
        ["s_add_u32 s4, s4, s9", "s_add_u32 s4, s4, far\ns_mov_b32 s5, 0", "join: s_add_u32 s4, s4, far"]
    {
        let text = format!("s_getpc_b64 s[4:5]\n{middle}\ns_setpc_b64 s[4:5]\nfar: s_branch join");
        assert_eq!(jumps(&clean("gfx900", &*text).program)[0].1, None, "{text}");
    }
}

#[test]
fn functions_have_their_kinds() {
    let kinds = |text| {
        clean("gfx900", text).program.functions.iter().map(|function| function.kind).collect::<Vec<_>>()
    };
    use FunctionKind::*;
    assert_eq!(kinds("s_nop 0\nloop: s_branch loop"), [Fragment]);
    assert_eq!(kinds("f:\ns_waitcnt 0\ns_setpc_b64 s[30:31]\ng:\ns_endpgm"), [Callable, Fragment]);
    assert_eq!(kinds(".type p,@function\np: s_nop 0\n.Lfunc_end0:\n.fill 48, 4, 3214868480"), [Shader]);
    assert_eq!(kinds("k:\n.amd_kernel_code_t\nis_ptr64 = 1\n.end_amd_kernel_code_t\ns_endpgm"), [Kernel]);
}

#[test]
fn the_descriptor_decides_the_wave_size() {
    let kernel = |name: &str, mask: &str, in_32: u8| {
        format!(
            ".text\n{name}: v_cmp_eq_u32_e32 {mask}, 0, v0\ns_endpgm\n.rodata\n.amdhsa_kernel {name}\n.amdhsa_wavefront_size32 {in_32}\n.end_amdhsa_kernel\n"
        )
    };
    let text = kernel("a", "vcc", 0) + &kernel("b", "vcc_lo", 1);
    let sizes: Vec<_> = clean("gfx1030", &*text)
        .program
        .functions
        .iter()
        .map(|function| function.target.wave_size())
        .collect();
    assert_eq!(sizes, [64, 32]);
    assert!(complaint("gfx1030", &kernel("a", "vcc_lo", 0)).0.contains("wave64"));
    let bare = "v_cmp_eq_u32_e32 vcc, 0, v0";
    assert_eq!(clean("gfx1030", bare).program.functions[0].target.wave_size(), 64);
    assert_eq!(read(bare, &Target::parse("gfx1030", "", "+wavefrontsize32").unwrap()).diagnostics.len(), 1);
}

#[test]
fn descriptors_metadata_and_data_are_kept() {
    let text = r#"
k: s_endpgm
.section .rodata,"a"
.byte 1
.p2align 2
table: .long 0x04030201, k
.asciz "a\n\101"
.section .debug_info,"",@progbits
.long .Lelsewhere-k
.amdhsa_kernel k
  .amdhsa_next_free_vgpr max(k.vgprs, 1)
.end_amdhsa_kernel
.set k.vgprs, 9
.amdgpu_metadata
amdhsa.kernels:
  - .args:
      - .name: p
        .offset: 0
        .size: 8
        .value_kind: global_buffer
      - { .name: n, .size: 4, .offset: 8, .value_kind: by_value }
    .name: k
    .max_flat_workgroup_size: 64
.end_amdgpu_metadata
"#;
    let program = clean("gfx900", text).program;
    let descriptor = program.functions[0].descriptor.as_ref().unwrap();
    assert_eq!(
        (descriptor.get(DescriptorField::NextFreeVgpr), descriptor.max_flat_workgroup_size),
        (Some(9), Some(64))
    );
    let arguments: Vec<_> = descriptor
        .arguments
        .iter()
        .map(|argument| (argument.offset, argument.size, &*argument.value_kind))
        .collect();
    assert_eq!(arguments, [(0, 8, "global_buffer"), (8, 4, "by_value")]);
    assert_eq!(program.data[0].bytes, b"\x01\0\0\0\x01\x02\x03\x04\0\0\0\0a\nA\0");
    assert_eq!(program.data[0].references[0].0, 8);
    assert_eq!(
        program.definition(program.label_named("table").unwrap()),
        Definition::Data { section: 0, offset: 4 }
    );
}
