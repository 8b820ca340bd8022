#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| wavefence_fuzz::properties::link(input));
