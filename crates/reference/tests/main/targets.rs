use std::collections::BTreeSet;

use wavefence_isa::{Opcode, Os, Processor, Target};
use wavefence_reference::{difference, target};

use crate::{families, on};

#[test]
fn every_processor_has_counters_caches_and_capabilities() {
    for processor in Processor::all() {
        let entry = target(&Target::new(processor, Os::Hsa));
        assert!(
            entry.counters.len() >= 3 && entry.caches.len() >= 3 && entry.capabilities.len() > 100,
            "{processor}"
        );
        assert!(entry.modifiers.iter().all(|modifier| modifier.meaning.ends_with('.')), "{processor}");
    }
    let entry = target(&on("gfx1250"));
    let counters: Vec<_> = entry.counters.iter().map(|it| format!("{} {}", it.name, it.maximum)).collect();
    assert_eq!(
        counters.join(", "),
        "loadcnt 63, storecnt 63, dscnt 63, kmcnt 31, xcnt 63, asynccnt 63, tensorcnt 63, va_vdst 15, vm_vsrc 7"
    );
    assert_eq!((entry.wave_sizes, entry.lds_bytes), (vec![32], 320 << 10));
    assert!(target(&on("gfx942")).products.iter().any(|name| name.contains("MI300X")));
}

#[test]
fn a_difference_tells_a_new_name_from_a_new_instruction() {
    let has = |pairs: &[(String, String)], old: &str, new: &str| pairs.contains(&(old.into(), new.into()));
    let change = difference(&on("gfx803"), &on("gfx900"));
    assert!(has(&change.renamed, "v_add_u32", "v_add_co_u32") && change.added.contains(&"v_add_u32".into()));
    assert!(change.removed.contains(&"v_movreld_b32".into()));
    assert_eq!(change.counters.len(), 1);

    let change = difference(&on("gfx950"), &on("gfx1250"));
    assert!(has(&change.renamed, "ds_read_b32", "ds_load_b32"));
    assert!(has(&change.renamed, "ds_read_b64_tr_b8", "ds_load_tr8_b64"));
    assert!(change.changed.iter().any(|it| it.names == ["ds_cmpstore_b32"]));
    let stores = change.recounted.iter().find(|it| it.names.contains(&"global_store_b32".into())).unwrap();
    assert_eq!((stores.before.as_str(), stores.after.as_str()), ("vmcnt", "storecnt"));
}

#[test]
fn a_difference_turns_one_set_of_mnemonics_into_the_other() {
    let own = |target: &Target| -> BTreeSet<_> {
        Opcode::all()
            .filter(|opcode| opcode.on(target) == Some(*opcode))
            .map(|opcode| opcode.to_string())
            .collect()
    };
    let targets: Vec<_> = families().collect();
    for (from, to) in targets.iter().zip(targets.iter().rev()).chain(targets.iter().zip(&targets[1..])) {
        let change = difference(from, to);
        let (old, new): (Vec<_>, Vec<_>) = change.renamed.into_iter().unzip();
        let mut names = own(from);
        change.removed.iter().chain(&old).for_each(|name| assert!(names.remove(name)));
        names.extend(change.added.into_iter().chain(new));
        assert_eq!(names, own(to), "{} to {}", from.processor, to.processor);
    }
}
