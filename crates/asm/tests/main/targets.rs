use wavefence_asm::{declared_target, fitting_processors};

#[test]
fn a_text_names_its_target() {
    let cases = [
        ("\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:xnack-\" ; note", Some("gfx90a:xnack-")),
        (".amdgcn_target \"amdgcn-amd-amdhsa-unknown-gfx1250\"", Some("gfx1250")),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx10-3-generic\"", Some("gfx10-3-generic")),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc\"", Some("gfx906:xnack+")),
        (".amdgcn_target \"amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-\"", Some("gfx942:xnack-")),
        (".amdgcn_target \"amdgpu12.50s-amd-amdhsa-unknown-gfx1250-strict\"", Some("gfx1250-strict")),
        (".amdgcn_target \"amdgpu9.0a-amd-amdhsa--\"", Some("gfx90a")),
        (".amd_amdgpu_isa \"amdgcn----gfx1030\"", Some("gfx1030")),
        (".hsa_code_object_isa 8, 0, 3, \"AMD\", \"AMDGPU\"", Some("gfx803")),
        ("amdhsa.target:   'amdgcn-amd-amdhsa--gfx942'", Some("gfx942")),
        (
            " amd_machine_version_major = 9\n amd_machine_version_minor = 0\n amd_machine_version_stepping = 6\n",
            Some("gfx906"),
        ),
        (".gpu Iceland", Some("gfx802")),
        (".gpu GFX1000\n.target \"amdgcn-amd-amdhsa--gfx1030\"", Some("gfx1030")),
        ("shader main\n  asic(GFX10_3)", Some("gfx1030")),
        ("// .amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.hsa_code_object_isa\ns_nop 0", None),
    ];
    for (text, mcpu) in cases {
        assert_eq!(declared_target(text).map(|declared| declared.mcpu).as_deref(), mcpu, "{text}");
    }
}

#[test]
fn otherwise_its_instructions_narrow_the_choice() {
    let names =
        |text| fitting_processors(text).unwrap().iter().map(|processor| processor.name()).collect::<Vec<_>>();
    assert_eq!(names("global_load_dword v0, v[2:3], off sc1"), ["gfx942", "gfx950"]);
    assert_eq!(names("s_wait_xcnt 0\ns_misspelt 1"), ["gfx1250", "gfx1250-strict", "gfx1251"]);
}

#[test]
fn one_instruction_among_thousands_still_counts() {
    let line =
        |n: usize| format!("global_load_dwordx2 v[{}:{}], v[2:3], off\n", n % 100 * 2, n % 100 * 2 + 1);
    let common: String = (0..3000).map(line).collect();
    let odd_pair = "global_load_dwordx2 v[1:2], v[2:3], off";
    let if_gfx9 = format!(".if .amdgcn.gfx_generation_number == 9\n{}.endif\n", line(0));
    for last in
        ["s_nop 0", odd_pair, "s_mov_b32 s104, 0", "global_load_dword v0, v[2:3], off sc1", "s_misspelt 1"]
    {
        for head in ["", &if_gfx9] {
            let [short, long] = [line(0), common.clone()].map(|body| format!("{head}{body}{last}\n"));
            assert_eq!(fitting_processors(&*long), fitting_processors(&*short), "{last}");
        }
    }
}
