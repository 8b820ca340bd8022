//! Helper lanes, kills and the inputs of pixel shaders. Also barriers and traps, which differ by family.

use super::{assert_in_order, code, refusal};

const SAMPLE: &str = "call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)";
const EXPORT: &str = "call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %t, float poison, float poison, float poison, i1 1, i1 1)";

fn shader(body: &str) -> String {
    format!(
        "define amdgpu_ps void @s(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %m0, <2 x float> %unused, float %u, ptr addrspace(1) %p) {{\n{body}\nret void\n}}"
    )
}

#[test]
fn helper_lanes_run_until_the_last_derivative_and_have_no_effect() {
    let code =
        code("gfx1030", &shader(&format!("store i32 1, ptr addrspace(1) %p\n%t = {SAMPLE}\n{EXPORT}")));
    let lines = [
        "s_wqm_b32 exec_lo, exec_lo",
        "; SPI_PS_INPUT_ADDR: 0x6",
        "s_and_saveexec_b32",
        "global_store_dword v[1:2]",
        "s_mov_b32 exec_lo",
        "image_sample",
        "s_and_b32 exec_lo, exec_lo",
        "exp mrt0",
    ];
    assert_in_order(&code, &lines);
}

#[test]
fn an_explicit_level_needs_no_helper_lanes() {
    let code =
        code("gfx900", &shader(&format!("%t = {}\n{EXPORT}", SAMPLE.replace("sample.1d", "sample.lz.1d"))));
    assert!(!code.iter().any(|line| line.contains("exec")), "{code:#?}");
}

#[test]
fn a_lane_that_is_killed_under_a_branch_stays_off() {
    let body = format!(
        "%low = fcmp olt float %u, 0.0\nbr i1 %low, label %drop, label %on
        drop:\ncall void @llvm.amdgcn.kill(i1 false)\nbr label %on\non:\n%t = fadd float %u, 1.0\n{EXPORT}"
    );
    let lines = [
        "s_cbranch_scc1",
        "exp null off, off, off, off done vm",
        "s_endpgm",
        "s_or_b64 exec",
        "s_and_b64 exec",
        "exp mrt0",
    ];
    assert_in_order(&code("gfx900", &shader(&body)), &lines);
}

#[test]
fn parameters_are_interpolated_in_whole_quads() {
    let load = "%a = call float @llvm.amdgcn.lds.param.load(i32 1, i32 2, i32 %m0)
        %t = call float @llvm.amdgcn.interp.inreg.p10.f16(float %a, float %u, float %a, i1 1)";
    let code = code("gfx1100", &shader(&format!("{load}\n{EXPORT}")));
    assert_in_order(
        &code,
        &[
            "s_wqm_b32",
            "s_mov_b32 m0",
            "lds_param_load",
            "v_interp_p10_f16_f32",
            "s_and_b32 exec_lo",
            "exp mrt0",
        ],
    );
    let split = format!(
        "%low = fcmp olt float %u, 0.0\nbr i1 %low, label %some, label %on\nsome:\n{load}\nbr label %on\non:"
    );
    assert!(refusal("gfx1100", &shader(&split)).contains("under a divergent branch"));
}

#[test]
fn barriers_and_traps_follow_the_family() {
    let kernel = |call: &str, size: u32| {
        format!(
            r#"define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="1,{size}" {{ call void @llvm.{call}() ret void }}"#
        )
    };
    for (mcpu, call, size, lines) in [
        ("gfx900", "amdgcn.s.barrier", 128, &["s_barrier"][..]),
        ("gfx900", "amdgcn.s.barrier", 64, &["; wave barrier"]),
        ("gfx1200", "amdgcn.s.barrier", 64, &["s_barrier_signal -1", "s_barrier_wait -1"]),
        ("gfx803", "trap", 64, &["s_load_dwordx2", "s_mov_b64 s[0:1]", "s_trap 2"]),
        ("gfx942", "trap", 64, &["s_trap 2"]),
        (
            "gfx1100",
            "trap",
            64,
            &["s_trap 2", "s_sendmsg_rtn_b32", "s_sendmsg sendmsg(MSG_INTERRUPT)", "s_sethalt 5"],
        ),
        ("gfx1200", "debugtrap", 64, &["s_trap 3"]),
    ] {
        assert_in_order(&code(mcpu, &kernel(call, size)), lines);
    }
}

#[test]
fn a_shader_on_gfx115x_raises_its_priority_and_drops_it_after_its_exports() {
    let body =
        format!("%t = fadd float %u, 1.0\ncall void @llvm.amdgcn.s.setprio(i16 1)\n{EXPORT}\n{EXPORT}");
    let priorities = |mcpu| {
        let mut code = code(mcpu, &shader(&body));
        code.retain(|line| line.starts_with("s_setprio") || line.starts_with("exp"));
        code.iter().map(|line| line.strip_prefix("s_setprio ").unwrap_or("exp")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(priorities("gfx1150"), "2 3 exp exp 0 2");
    assert_eq!(priorities("gfx1100"), "1 exp exp");
}
