//! The emulator on short kernels in assembly: what it computes, and how it stops.

use std::collections::BTreeMap;

use wavefence_core::{FaultKind, Launch, Outcome};
use wavefence_isa::operation::{Addresses, Control, MemoryKind};
use wavefence_isa::{Class, Feature, Flow, Form, Opcode, Operation};
use wavefence_machine::Program;
use wavefence_testkit::{FAMILIES, Gpu, Stop, buffer, words};

const BODY_LINE: usize = 5;

/// The body finds the buffer's address in `s[0:1]`, and four times its work-item's id in `v1`.
fn kernel(gpu: &Gpu, body: &str) -> String {
    let target = gpu.target();
    let (load, wait) = match target.has(Feature::Gfx12Insts) {
        true => ("s_load_b64", "s_wait_kmcnt 0"),
        false => ("s_load_dwordx2", "s_waitcnt lgkmcnt(0)"),
    };
    let accumulators = if target.has(Feature::Gfx90aInsts) { ".amdhsa_accum_offset 128" } else { "" };
    let scratch =
        if target.has(Feature::ArchitectedFlatScratch) { ".amdhsa_enable_private_segment 1" } else { "" };
    format!(
        "k:\n{load} s[0:1], s[0:1], 0\n{wait}\nv_lshlrev_b32 v1, 2, v0\n{}\ns_endpgm
        .amdhsa_kernel k
          .amdhsa_user_sgpr_kernarg_segment_ptr 1
          .amdhsa_group_segment_fixed_size 1024
          .amdhsa_private_segment_fixed_size 16
          .amdhsa_next_free_vgpr 256
          .amdhsa_next_free_sgpr 80
          {accumulators}
          {scratch}
        .end_amdhsa_kernel\n",
        body.replace("; ", "\n")
    )
}

/// Word `i` of the buffer starts as `100 + i`. Instructions are separated by semicolons.
pub fn run(mcpu: &str, body: &str) -> Result<Vec<u32>, Stop> {
    run_for(mcpu, body, 10_000)
}

pub fn run_for(mcpu: &str, body: &str, step_limit: u64) -> Result<Vec<u32>, Stop> {
    let (gpu, launch) = (Gpu::new(mcpu, ""), Launch::new(1, 128, vec![buffer(100..228)]));
    gpu.run(&kernel(&gpu, body), &Launch { step_limit, ..launch }).map(|bytes| words(&bytes).collect())
}

#[track_caller]
pub fn assert_stops(mcpu: &str, body: &str, kind: FaultKind, instruction: usize, words: &str) {
    let Stop(outcome, message) = run(mcpu, body).expect_err(body);
    let is_named =
        message.starts_with(&format!("line {}:", BODY_LINE + instruction)) && message.contains(words);
    assert!(outcome == Outcome::Stopped(kind) && is_named, "{mcpu}: {body}: {outcome:?}: {message}");
}

#[test]
fn a_wait_must_be_on_the_right_counter_and_low_enough() {
    let two_loads = "global_load_dword v2, v1, s[0:1]; global_load_dword v3, v1, s[0:1]";
    let scalar = "s_load_dword s2, s[0:1], 0; s_load_dword s3, s[0:1], 4";
    let with_store = "global_load_dword v2, v1, s[0:1]; global_store_dword v1, v1, s[0:1]";
    let with_spill = "global_store_dword v1, v1, s[0:1]; scratch_load_b32 v3, off, off";
    for (mcpu, before, enough, too_little, user, counter) in [
        ("gfx900", two_loads, "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(2)", "v_mov_b32 v4, v2", "vmcnt"),
        ("gfx900", two_loads, "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)", "v_mov_b32 v3, 0", "vmcnt"),
        // Scalar loads finish in any order.
        ("gfx900", scalar, "s_waitcnt lgkmcnt(0)", "s_waitcnt lgkmcnt(1)", "s_mov_b32 s4, s2", "lgkmcnt"),
        // From gfx10 on a store does not age a load.
        ("gfx1030", with_store, "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1)", "v_mov_b32 v4, v2", "vmcnt"),
        ("gfx1200", two_loads, "s_wait_loadcnt 0", "s_wait_storecnt 0", "v_mov_b32 v4, v3", "loadcnt"),
        // A load that names no register is translated too.
        ("gfx1250", with_spill, "s_wait_xcnt 1", "s_wait_xcnt 2", "v_mov_b32 v1, 0", "xcnt"),
        ("gfx1250", with_store, "s_wait_xcnt 0", "s_wait_xcnt 1", "v_mov_b32 v1, 0", "xcnt"),
    ] {
        assert!(run(mcpu, &format!("{before}; {enough}; {user}")).is_ok(), "{mcpu}: {enough}");
        assert_stops(mcpu, &format!("{before}; {too_little}; {user}"), FaultKind::Race, 3, counter);
    }
    assert!(run("gfx900", &format!("{with_store}; s_waitcnt vmcnt(1); v_mov_b32 v4, v2")).is_ok());
}

#[test]
fn a_barrier_finishes_no_access() {
    let exchange = |wait| {
        format!(
            "ds_write_b32 v1, v0; {wait}; s_barrier; v_xor_b32 v2, 256, v1; ds_read_b32 v2, v2; \
             s_waitcnt lgkmcnt(0); global_store_dword v1, v2, s[0:1]"
        )
    };
    assert_eq!(run("gfx90a", &exchange("s_waitcnt lgkmcnt(0)")), Ok((0..128).map(|id| id ^ 64).collect()));
    assert_stops("gfx90a", &exchange("s_nop 0"), FaultKind::Race, 4, "still using at the barrier");
}

#[test]
fn a_copy_to_lds_must_finish_before_its_bytes_are_read() {
    let copy = |wait| {
        format!(
            "v_readfirstlane_b32 s2, v1; s_mov_b32 m0, s2; global_load_lds_dword v1, s[0:1]; {wait}; ds_read_b32 v2, v1; \
             s_waitcnt lgkmcnt(0); v_add_u32 v2, 1, v2; global_store_dword v1, v2, s[0:1]"
        )
    };
    assert_eq!(run("gfx942", &copy("s_waitcnt vmcnt(0)")), Ok((101..229).collect()));
    assert_stops("gfx942", &copy("s_waitcnt lgkmcnt(0)"), FaultKind::Race, 4, "while a copy is using them");
}

#[test]
fn a_buffer_drops_what_is_out_of_range_and_keeps_a_wide_atomic_whole() {
    let body = "s_mov_b32 s2, 8; s_mov_b32 s3, 0x20000; v_mov_b32 v2, -1; v_mov_b32 v3, 0; v_lshlrev_b32 v1, 3, v0; \
                buffer_atomic_add_x2 v[2:3], v1, s[0:3], 0 offen";
    assert_eq!(run("gfx900", body), Ok([99, 102].into_iter().chain(102..228).collect()));
}

#[test]
fn a_float_constant_fills_both_integer_halves() {
    let body = "v_pk_add_u16 v2, -2.0, v0; global_store_b32 v1, v2, s[0:1]";
    assert_eq!(run("gfx1200", body), Ok((0..128).map(|id| 0xc000_0000 + id).collect()));
}

#[test]
fn modifiers_have_their_effect_or_are_refused_by_name() {
    // The halves of v3 are 2.0 and -1.0, and those of v4 are 0.5 and 3.0.
    let result = |mcpu, code: &str| {
        let body =
            format!("v_mov_b32 v2, 0x55556666; v_mov_b32 v3, 0xbc004000; v_mov_b32 v4, 0x42003800; {code}");
        run(mcpu, &format!("{body}; global_store_dword v1, v2, s[0:1]")).map(|words| words[0])
    };
    for (mcpu, code, expected) in [
        ("gfx900", "v_cvt_pkrtz_f16_f32 v2, 4.0, -2.0 clamp", 0x0000_3c00),
        ("gfx950", "v_cvt_pk_f16_f32 v2, 0.5, 2.0 clamp", 0x3c00_3800),
        ("gfx950", "v_cvt_pk_bf16_f32 v2, -1.0, 2.0 clamp", 0x3f80_0000),
        ("gfx900", "v_pack_b32_f16 v2, v3, v4 clamp", 0x3800_3c00),
        ("gfx900", "v_pack_b32_f16 v2, v3, v4 op_sel:[1,1,0] clamp", 0x3c00_0000),
        ("gfx950", "v_bitop3_b16 v2, v3, v4, v2 bitop3:0xf0 op_sel:[1,0,0,0]", 0x5555_bc00),
        ("gfx950", "v_bitop3_b16 v2, v3, v4, v2 bitop3:0xcc op_sel:[0,1,0,1]", 0x4200_6666),
        ("gfx950", "v_bitop3_b16 v2, v3, v4, v2 bitop3:0xaa op_sel:[0,0,1,0]", 0x5555_5555),
    ] {
        assert_eq!(result(mcpu, code), Ok(expected), "{code}");
    }
    for (code, words) in [
        ("v_cvt_pkrtz_f16_f32 v2, v3, v4 mul:2", "`mul`"),
        ("v_cvt_pknorm_i16_f32 v2, v3, v4 clamp", "`clamp`"),
        ("v_pack_b32_f16 v2, v3, v4 op_sel:[0,0,1]", "item 3 of `op_sel`"),
        ("v_pk_add_u16 v2, v3, v4 neg_lo:[1,0]", "item 1 of `neg_lo`"),
        ("v_xor_b32_sdwa v2, v3, v4 clamp", "`clamp`"),
    ] {
        assert_stops("gfx900", code, FaultKind::Unsupported, 0, words);
    }
}

#[test]
fn a_bfloat_constant_is_the_top_of_a_single() {
    for (code, expected) in [
        ("v_pk_add_bf16 v2, v2, 1.0 op_sel:[0,1]", 0x3f80_3f80),
        ("v_pk_add_bf16 v2, v2, 1.0", 0x3f80_0000),
        ("v_pk_add_bf16 v2, v2, 0x3f803f80", 0x3f80_3f80),
        ("v_cvt_f32_bf16_e64 v2, 2.0 op_sel:[1,0]", 0x4000_0000),
        ("v_fma_mix_f32_bf16 v2, 2.0, 2.0, 0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", 0x4080_0000),
    ] {
        let body = format!("v_mov_b32 v2, 0; {code}; global_store_b32 v1, v2, s[0:1]");
        assert_eq!(run("gfx1250", &body).map(|words| words[0]), Ok(expected), "{code}");
    }
}

#[test]
fn our_code_reads_a_bfloat_constant_whole() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %quarter = call bfloat @llvm.amdgcn.rcp.bf16(bfloat 4.0)
          store bfloat %quarter, ptr addrspace(1) %out
          ret void
        }";
    let output = Gpu::new("gfx1250", "").run(ir, &Launch::new(1, 1, vec![buffer([0])]));
    assert_eq!(output, Ok(vec![0x80, 0x3e, 0, 0]));
}

#[test]
fn a_write_to_mode_sets_the_banks_of_vgprs() {
    // Bank 1 for the destination, and then bank 0 again, though the field is another.
    let body = "v_mov_b32 v2, 1; s_set_vgpr_msb 0x40; s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1; \
        v_mov_b32 v2, 2; global_store_b32 v1, v2, s[0:1]";
    assert_eq!(run("gfx1250", body).map(|words| words[0]), Ok(2));
}

#[test]
fn the_halves_of_a_register_are_loaded_apart() {
    let halves = "global_load_d16_b16 v2, v1, s[0:1]; global_load_d16_hi_b16 v2, v1, s[0:1]";
    let low_first = format!("{halves}; s_wait_loadcnt 1; global_store_d16_hi_b16 v1, v2, s[0:1] offset:2");
    assert_stops("gfx1200", &low_first, FaultKind::Race, 3, "loadcnt");
    assert_eq!(
        run("gfx1200", &low_first.replace("store_d16_hi", "store")).map(|words| words[0]),
        Ok(100 << 16 | 100)
    );
    assert_stops("gfx1250", halves, FaultKind::Race, 1, "loadcnt");
}

#[test]
fn a_negative_base_wraps_in_a_64_bit_buffer_address() {
    let body = "s_mov_b64 s[4:5], -4; s_mov_b64 s[6:7], 0; v_add_i32 v2, vcc, 4, v1; v_add_i32 v2, vcc, s0, v2; \
                v_mov_b32 v3, s1; v_addc_u32 v3, vcc, 0, v3, vcc; buffer_store_dword v0, v[2:3], s[4:7], 0 addr64";
    assert_eq!(run("gfx600", body), Ok((0..128).collect()));
}

#[test]
fn each_way_to_stop_names_its_instruction() {
    use FaultKind::*;
    for (body, kind, words) in [
        ("v_interp_p1_f32 v2, v1, attr0.x", Unsupported, "cannot run `v_interp_p1_f32"),
        (".long 0xffffffff", Unsupported, "is no instruction"),
        (
            "global_store_dword v1, v1, s[0:1] offset:512",
            Wild,
            "of the buffer of argument 1, which has 512 bytes",
        ),
        ("ds_write_b32 v1, v1 offset:1024", Wild, "of LDS"),
        ("s_mov_b32 s90, 0", Wild, "asks for only 80"),
        ("s_setpc_b64 s[0:1]", Wild, "where no instruction starts"),
        ("again: s_branch again", Runaway, "limit of 10000"),
        ("s_trap 2", Trap, "trapped"),
    ] {
        assert_stops("gfx900", body, kind, 0, words);
    }
    assert!(run("gfx900", "s_branch end; v_interp_p1_f32 v2, v1, attr0.x; end:").is_ok());
}

/// Whether the emulator may refuse the example of a form, with this message.
fn may_refuse(form: Form, message: &str) -> bool {
    let says = |words| message.contains(words);
    match form.operation() {
        Operation::Other => true,
        Operation::Memory(memory) => {
            memory.kind == MemoryKind::TransposedLoad
                || memory.addresses == Addresses::ByLane
                || ["`tfe`", "table of descriptors", "extend signs on the way to LDS"].into_iter().any(says)
        }
        // The examples have a count in a register, and a barrier's number that is not the workgroup's.
        Operation::Control(Control::Wait) => {
            says("count is not a number") || form.opcode().name() == "s_wait_event"
        }
        Operation::Control(_) => says("only the workgroup's barrier"),
        Operation::Arithmetic(_) | Operation::Lanes(_) => false,
    }
}

/// What the table does not describe is refused by name. The rest runs to the end of the kernel, though
/// its operands hold junk: only an address, an index or a jump may then go astray.
#[test]
fn every_instruction_runs_or_is_refused_by_name() {
    let (mut misses, mut ran) = (BTreeMap::new(), 0);
    for gpu in FAMILIES.into_iter().chain(["gfx1310"]).map(|mcpu| Gpu::new(mcpu, "")) {
        let (target, launch) = (gpu.target(), Launch::new(1, 3, vec![buffer(0..4)]));
        for form in Opcode::all().flat_map(|opcode| opcode.forms(&target)) {
            let ((operands, modifiers), mut program) = (form.example(&target), Program::new(target));
            let id = program.push(form, &operands, &modifiers, Default::default());
            let text = program.instruction_text(id);
            let result = gpu.run(&kernel(&gpu, &text), &Launch { step_limit: 100, ..launch.clone() });
            let operation = form.operation();
            let Err(Stop(outcome, message)) = result else {
                assert_ne!(operation, Operation::Other, "{gpu}: {text}");
                ran += 1;
                continue;
            };
            let is_expected = match outcome {
                Outcome::Stopped(FaultKind::Unsupported) => {
                    message.contains(form.opcode().name()) && may_refuse(form, &message)
                }
                Outcome::Stopped(FaultKind::Wild) => {
                    matches!(operation, Operation::Memory(_))
                        || form.flow() != Flow::Next
                        || form.is(Class::Relative)
                }
                Outcome::Stopped(FaultKind::Trap) => operation == Operation::Control(Control::Trap),
                // Half of a dual instruction is no line of its own.
                Outcome::NotRun => form.is(Class::Dual),
                _ => false,
            };
            if !is_expected {
                misses
                    .entry(form.opcode().name())
                    .or_insert(format!("{gpu}: {text}: {outcome:?}: {message}"));
            }
        }
    }
    assert!(misses.is_empty(), "{}", Vec::from_iter(misses.into_values()).join("\n"));
    assert!(ran > 10_000, "only {ran} forms ran");
}
