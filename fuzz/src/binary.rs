#![no_main]

#[path = "../../crates/object/tests/main/robust.rs"]
mod robust;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(robust::examine(bytes)));
