#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| wavefence_fuzz::properties::assembly(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    wavefence_fuzz::mutate(data, size, most, seed)
});
