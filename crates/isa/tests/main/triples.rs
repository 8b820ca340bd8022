//! Triples with a subarchitecture, against llc 24.

use wavefence_isa::{Os, Processor, Target, TargetError, Triple};
use wavefence_testkit::pipe;

const FUNCTION: &str = "define void @f() {\n  ret void\n}\n";

/// The processor that llc compiles for, or `None` where it refuses the flags.
fn processor_of_llc(flags: &[&str]) -> Option<Processor> {
    let listing = pipe("llc-24", flags, FUNCTION).ok()?;
    Processor::named(listing.split_once("-unknown-")?.1.split('"').next()?)
}

#[test]
fn a_subarchitecture_names_the_processor_that_llc_compiles_for() {
    let own = Processor::all().filter(|processor| !processor.is_retired());
    let own = own.map(|processor| Triple { os: Os::Pal, processor: Some(processor) }.to_string());
    for triple in own.chain([6, 7, 8, 10].map(|major| format!("amdgpu{major}-amd-amdpal"))) {
        let ours = Target::parse("", &triple, "").unwrap();
        assert_eq!(Some(ours.processor), processor_of_llc(&[&format!("-mtriple={triple}")]), "{triple}");
        assert_eq!(ours.os, Os::Pal);
    }
}

#[test]
fn a_generic_processor_covers_those_that_llc_takes_with_its_triple() {
    for generic in Processor::all().filter(|processor| processor.is_generic()) {
        let triple = format!("-mtriple={}", Triple { os: Os::Hsa, processor: Some(generic) });
        let neighbours = Processor::all().filter(|it| it.version()[0] == generic.version()[0]);
        for other in neighbours.filter(|other| !other.is_retired() && !other.is_generic()) {
            let is_taken = processor_of_llc(&[&triple, &format!("-mcpu={other}")]).is_some();
            assert_eq!(generic.covers(other), is_taken, "{generic} and {other}");
        }
    }
}

#[test]
fn a_processor_that_we_do_not_know_is_refused_by_name() {
    let message = |mcpu, triple| Target::parse(mcpu, triple, "").unwrap_err().to_string();
    assert!(message("gfx1400", "").ends_with("it may be newer than wavefence"));
    assert!(message("", "amdgpu14.00-amd-amdhsa").ends_with("it may be newer than wavefence"));
    assert!(message("gfx907", "").ends_with("gfx600 to gfx1310"));
    assert_eq!(Triple::parse("r600--"), Err(TargetError::NotAmdgcn("r600--".into())));
}
