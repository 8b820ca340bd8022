use wavefence_core::cost::{Resource, Spill};
use wavefence_testkit::pipe;

use crate::{kernel, kernels};

#[test]
fn occupancy_is_that_of_both_llvms() {
    let mut rng = fastrand::Rng::with_seed(21);
    for mcpu in ["gfx700", "gfx900", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1250"] {
        let function = |number| {
            let size = [64, 128, 256, 512, 1024][rng.usize(..5)];
            let (lds, vgpr, sgpr) =
                (rng.u32(1..32_000), rng.u32(2..if size > 256 { 60 } else { 250 }), rng.u32(20..94));
            format!(
                "@t{number} = addrspace(3) global [{lds} x i8] poison
                define amdgpu_kernel void @k{number}() \"amdgpu-flat-work-group-size\"=\"{size},{size}\" {{
                  store volatile i8 0, ptr addrspace(3) @t{number}
                  call void asm sideeffect \"\", \"~{{v{vgpr}}},~{{s{sgpr}}}\"()
                  ret void\n}}\n"
            )
        };
        let ir: String = (0..12).map(function).collect();
        for llc in ["llc-22", "llc-24"] {
            let listing =
                pipe(llc, &["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={mcpu}"), "-o=-"], &ir).unwrap();
            let theirs: Vec<_> = listing
                .lines()
                .filter_map(|it| Some(it.strip_prefix("; Occupancy: ")?.parse().ok()))
                .collect();
            let ours = kernels(mcpu, &listing).into_iter();
            let ours: Vec<_> =
                ours.map(|it| if llc == "llc-22" { it.occupancy } else { it.occupancy_by_llvm_24 }).collect();
            assert_eq!((ours, 12), (theirs.clone(), theirs.len()), "{llc} for {mcpu}");
        }
    }
}

fn described(code: &str, vgprs: u32, lds: u32) -> String {
    format!(
        "k:\n{code}\ns_endpgm\n.amdhsa_kernel k\n.amdhsa_group_segment_fixed_size {lds}\n.amdhsa_next_free_vgpr {vgprs}
        .amdhsa_next_free_sgpr 16\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel
        .amdgpu_metadata\namdhsa.kernels:\n  - .name: k\n    .max_flat_workgroup_size: 256\n.end_amdgpu_metadata\n"
    )
}

#[test]
fn the_limiter_comes_with_the_most_that_gives_another_wave() {
    let limiters = |code, vgprs, lds| {
        let cost = kernel("gfx942", &described(code, vgprs, lds));
        let limiters = cost.resources.iter().filter(|it| it.is_limiter).map(|it| (it.resource, it.for_more));
        (cost.occupancy.unwrap(), limiters.collect::<Vec<_>>())
    };
    assert_eq!(limiters("", 132, 0), (3, vec![(Resource::Vgprs, Some(128))]));
    assert_eq!(limiters("", 32, 24_000), (2, vec![(Resource::Lds, Some(21_845))]));
    assert_eq!(limiters("", 32, 1024), (8, vec![]));
    // The launch gives this kernel its LDS, and the addresses show that it is at least 32 KiB.
    let dynamic = "v_lshlrev_b32 v1, 7, v0\nds_write_b32 v1, v0 offset:124";
    assert_eq!(limiters(dynamic, 32, 0), (2, vec![(Resource::Lds, Some(21_845))]));
}

#[test]
fn live_registers_follow_loops_and_spills_are_marked() {
    let code = "v_mov_b32 v1, 0
        v_mov_b32 v2, 1
        again: v_add_u32 v1, v1, v2
        v_mov_b32 v3, v0
        scratch_store_dword off, v3, off offset:4
        s_cbranch_scc1 again
        v_writelane_b32 v4, s0, 1
        v_readlane_b32 s0, v4, 1
        v_readlane_b32 s1, v1, 2";
    let cost = kernel("gfx942", &described(code, 8, 0));
    assert_eq!(cost.lines.iter().map(|it| it.live.vgprs).collect::<Vec<_>>(), [2, 3, 3, 4, 4, 3, 2, 2, 1, 0]);
    let spills: Vec<_> = cost.lines.iter().filter_map(|it| Some((it.line, it.spill?))).collect();
    assert_eq!(spills, [(6, Spill::ToScratch), (8, Spill::ToLane), (9, Spill::FromLane)]);
}

#[test]
fn the_figures_for_ir_say_whose_code_they_are_for() {
    let cost = kernel(
        "gfx942",
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n  store i32 1, ptr addrspace(1) %p\n  ret void\n}",
    );
    assert_eq!((&*cost.name, cost.occupancy), ("k", Some(8)));
    assert!(cost.notes.iter().any(|it| it.contains("not llc's")));
    assert!(cost.lines.iter().any(|it| it.mnemonic() == "global_store_dword" && it.ir_line == Some(2)));
}
