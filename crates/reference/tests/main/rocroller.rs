use wavefence_reference::{instructions, rocroller};

use crate::{families, on};

/// The fields of one instruction's row, on one line.
fn row(yaml: &str, name: &str) -> String {
    let (_, rest) = yaml.split_once(&format!("\n      {name}:\n")).unwrap();
    rest.lines().take_while(|line| line.starts_with("        ")).map(str::trim).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_row_has_rocrollers_fields_in_its_order() {
    let yaml = rocroller(&on("gfx1250"), Some(0));
    assert!(yaml.starts_with("Architectures:\n  gfx1250rev0:\n") && yaml.contains("AsicRevisionId: 0\n"));
    assert_eq!(
        row(&yaml, "buffer_load_dword"),
        "ImplicitAccess: false Instruction: buffer_load_dword IsBranch: false Latency: 0 MaxLiteral: 8388607 \
         WaitCount: 1 WaitQueues: - LoadQueue"
    );
    for (name, part) in [
        ("s_load_b32", "WaitCount: 0 WaitQueues: - SMemQueue"),
        ("global_atomic_add_u32", "WaitCount: 0 WaitQueues: - StoreQueue - LoadQueue"),
        ("flat_load_b32", "WaitCount: 1 WaitQueues: - LoadQueue - DSQueue"),
        ("ds_load_b128_tr_b6", "DSQueue"),
        ("ds_cmpst_b32", "DSQueue"),
        ("s_endpgm", "IsBranch: false Latency: 0 MaxLiteral: 0 WaitCount: -1 WaitQueues: - FinalInstruction"),
        ("s_trap", "IsBranch: true"),
        ("s_cbranch_execz", "ImplicitAccess: true"),
        ("v_wmma_f32_16x16x32_f16", "Latency: 8 MaxLiteral: 0 WaitCount: -1 WaitQueues: []"),
    ] {
        assert!(row(&yaml, name).contains(part), "{}", row(&yaml, name));
    }
    assert!(
        yaml.contains("      HasTDM: 0\n")
            && yaml.contains("      MaxLdsSize: 327680\n")
            && !yaml.contains("HasMFMA")
    );
    assert!(row(&rocroller(&on("gfx1030"), None), "global_store_dword").ends_with("VSQueue"));
}

#[test]
fn every_instruction_with_a_counter_has_a_queue() {
    for target in families() {
        let yaml = rocroller(&target, None);
        for entry in instructions(&target).iter().filter(|entry| !entry.counters.is_empty()) {
            assert!(row(&yaml, &entry.name).ends_with("Queue"), "{} on {}", entry.name, target.processor);
        }
    }
}
