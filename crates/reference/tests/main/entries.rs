use wavefence_isa::{Modifier, Opcode};
use wavefence_reference::{Catalog, Completion, Filter, Instruction, Unit, explain_modifier, instruction};

use crate::on;

fn entry(name: &str, processor: &str) -> Instruction {
    instruction(name, &on(processor)).unwrap()
}

#[test]
fn completion_follows_the_target_and_the_modifier() {
    for (name, processor, expected) in [
        ("buffer_atomic_add", "gfx1030", "vscnt, in order; with glc: vmcnt, in order"),
        ("ds_read_b32", "gfx900", "lgkmcnt, in order; with gds: expcnt and lgkmcnt, in order"),
        ("ds_read_b32", "gfx1250", "dscnt, in order"),
        ("flat_load_dword", "gfx803", "vmcnt and lgkmcnt, out of order"),
        ("flat_load_dword", "gfx1010", "vmcnt and lgkmcnt, in order"),
        ("s_load_dword", "gfx1200", "kmcnt, out of order"),
        ("global_load_async_to_lds_b32", "gfx1250", "asynccnt, in order"),
        ("v_add_f32", "gfx900", ""),
    ] {
        let summaries: Vec<_> = entry(name, processor).completions.iter().map(Completion::summary).collect();
        assert_eq!(summaries.join("; "), expected, "{name} on {processor}");
    }
    assert_eq!(entry("global_store_dword", "gfx1030").completions[0].wait, ["s_waitcnt_vscnt null, 0x0"]);
}

#[test]
fn an_operation_is_followed_through_its_names() {
    let spellings = |name, processor| -> Vec<_> {
        entry(name, processor).spellings.iter().map(|it| it.to_string()).collect()
    };
    assert_eq!(
        spellings("DS_READ_B32", "gfx1250"),
        ["ds_read_b32 on gfx600–gfx1036", "ds_load_b32 on gfx1100–gfx1310"]
    );
    assert_eq!(
        spellings("v_add_u32_e32", "gfx803"),
        ["v_add_i32 on gfx600–gfx705", "v_add_u32 on gfx801–gfx810", "v_add_co_u32 on gfx900–gfx1310"]
    );
    for (name, processor, expected) in [
        ("ds_load_b32", "gfx900", "gfx900 has no ds_load_b32, and calls it ds_read_b32"),
        ("ds_cmpstore_b32", "gfx900", "gfx900 has no ds_cmpstore_b32; its nearest is ds_cmpst_b32"),
        ("buffer_inv", "gfx1100", "gfx1100 has no buffer_inv, which is on gfx940–gfx950"),
        ("v_nothing", "gfx900", "no processor has an instruction `v_nothing`"),
    ] {
        assert_eq!(instruction(name, &on(processor)).unwrap_err().to_string(), expected);
    }
}

#[test]
fn latencies_and_offsets_are_the_targets_own() {
    let latency = |name, processor| {
        entry(name, processor).latency.map(|it| (it.estimate, it.with_8_bit_inputs, it.unit))
    };
    assert_eq!(latency("v_mfma_f32_32x32x8f16", "gfx90a"), Some((16, None, "passes".into())));
    assert_eq!(latency("v_mfma_f32_32x32x8f16", "gfx942"), Some((8, None, "passes".into())));
    assert_eq!(latency("v_mfma_f32_16x16x128_f8f6f4", "gfx950"), Some((4, Some(8), "passes".into())));
    assert_eq!(latency("v_wmma_f32_16x16x128_f8f6f4", "gfx1250"), Some((4, Some(8), "cycles".into())));
    assert_eq!(latency("buffer_load_dword", "gfx1100"), Some((320, None, "cycles".into())));
    assert_eq!(latency("ds_read_b128", "gfx942"), Some((64, None, "cycles".into())));
    let words = |name, processor| entry(name, processor).latency.unwrap().to_string();
    assert_eq!(words("ds_read_b128", "gfx950"), "56 cycles (measured, from public thread traces)");
    assert!(
        words("global_load_dword", "gfx90a").starts_with("124 cycles from L1, 292 from L2 and 684 from DRAM")
    );
    assert!(words("ds_read_b128", "gfx900").contains("an estimate"));
    assert_eq!(latency("v_wmma_f32_16x16x16_f16", "gfx1100"), None);
    assert_eq!(entry("global_load_dword", "gfx1030").offset_range, Some((-2048, 2047)));
    assert_eq!(entry("ds_read2_b32", "gfx900").offset_range, Some((0, 255)));
    assert_eq!(entry("s_memtime", "gfx900").offset_range, None);
}

#[test]
fn a_modifier_is_explained_for_its_target_and_its_access() {
    let meaning = |name, processor, modifier: &str| {
        entry(name, processor).modifiers.into_iter().find(|known| known.name == modifier).unwrap().meaning
    };
    assert!(meaning("global_load_dword", "gfx900", "glc").contains("misses this CU's L1"));
    assert!(meaning("global_load_dword", "gfx1030", "glc").contains("needs dlc too"));
    assert!(meaning("global_atomic_add", "gfx1030", "glc").contains("returns the old value"));
    assert!(meaning("global_load_dword", "gfx1100", "dlc").contains("MALL"));
    assert!(explain_modifier(Modifier::Scope, Some(1), None, &on("gfx1250")).contains("cluster"));
}

#[test]
fn a_search_puts_names_before_descriptions_and_obeys_its_filters() {
    let catalog = Catalog::new(&on("gfx1250"));
    let names = |words: &str, unit, counter: Option<&str>| -> Vec<_> {
        let filter = Filter { words: words.into(), unit, counter: counter.map(String::from) };
        catalog.search(&filter, 3).first.into_iter().map(|hit| hit.name).collect()
    };
    assert_eq!(names("DS_READ_B32", None, None), ["ds_load_b32"]);
    assert_eq!(names("v_add_f32_e64", None, None)[0], "v_add_f32");
    assert_eq!(names("s_wait_loadcnt", None, None), ["s_wait_loadcnt", "s_wait_loadcnt_dscnt"]);
    assert_eq!(names("transposes 6-bit tr6", Some(Unit::Lds), None), ["ds_load_tr6_b96"]);
    assert_eq!(names("tile", None, Some("tensorcnt")), ["tensor_load_to_lds", "tensor_store_from_lds"]);
    assert_eq!(names("<é>", None, None), [""; 0]);
    let all = catalog.search(&Filter::default(), 3);
    assert!(all.first.len() == 3 && all.total > 1000);
}

#[test]
fn a_modifier_is_explained_for_the_kind_of_its_instruction() {
    let cases = [
        (Modifier::Cbsz, "smfmac", "set of indices"),
        (Modifier::NegLo, "_iu", "integers signed"),
        (Modifier::OpSelHi, "_mix", "16-bit value"),
        (Modifier::OpSel, "permlane", "inactive lanes"),
        (Modifier::OpSel, "mfma", "scale register"),
        (Modifier::Offset, "swizzle", "pattern"),
    ];
    for target in crate::families() {
        for form in Opcode::all().flat_map(|opcode| opcode.forms(&target)) {
            for (modifier, part, words) in cases.into_iter().filter(|&(it, ..)| form.modifiers().contains(it))
            {
                let text = explain_modifier(modifier, None, Some(form), &target);
                assert_eq!(text.contains(words), form.opcode().name().contains(part), "{form}: {text}");
            }
        }
    }
}
