//! Truncated and corrupt files, and those that inflate without end.

use fastrand::Rng;

use crate::robust::examine;
use crate::{RACY, assemble, bundle, host, link};

fn files() -> Vec<Vec<u8>> {
    let object = assemble("gfx900", &RACY.replace("k:  ", "k:\n.file 1 \"a.c\"\n.loc 1 7 3\n"));
    let plain = bundle(&[], &[("gfx900", &link(&object))]);
    let compressed = bundle(&["--compress"], &[("gfx900", &object)]);
    vec![host("x86_64-linux-gnu", ".hip_fatbin", &[&plain]), link(&object), object, plain, compressed]
}

#[test]
fn a_truncated_file_is_refused() {
    for (index, file) in files().iter().enumerate() {
        examine(file).unwrap();
        for length in (0..file.len()).step_by(13) {
            let message = examine(&file[..length]).expect_err("it was read");
            assert!(length < 64 || message.contains("cut short"), "file {index} at {length}: {message}");
        }
    }
    let bundle = &files()[3];
    let place = "the offload bundle at offset 0x0: entry hipv4-amdgcn-amd-amdhsa--gfx900: it is cut short";
    assert!(examine(&bundle[..bundle.len() - 1]).unwrap_err().starts_with(place));
}

#[test]
fn a_corrupt_file_is_refused_or_read() {
    let (mut rng, mut refused) =
        (Rng::with_seed(std::env::var("WAVEFENCE_SEED").map_or(1, |seed| seed.parse().unwrap())), 0);
    for file in files() {
        let used: Vec<_> = (0..file.len())
            .filter(|&at| file[at.saturating_sub(4)..=at].iter().any(|&byte| byte != 0))
            .collect();
        for _ in 0..400 {
            let mut damaged = file.clone();
            for _ in 0..rng.usize(1..4) {
                damaged[used[rng.usize(..used.len())]] = [0, 1, 0xff, rng.u8(..)][rng.usize(..4)];
            }
            refused += usize::from(examine(&damaged).is_err());
        }
    }
    assert!((100..1900).contains(&refused), "{refused}");
}

#[test]
fn inflating_stops_at_the_stated_size_and_at_the_limit() {
    let mut bomb = Vec::new();
    let zeros = std::io::Read::take(std::io::repeat(0), 1 << 20);
    std::io::copy(&mut flate2::read::ZlibEncoder::new(zeros, flate2::Compression::fast()), &mut bomb)
        .unwrap();
    let refusal = |size: u64| {
        let total = bomb.len() as u64 + 32;
        examine(&[&b"CCOB\x03\0\0\0"[..], &total.to_le_bytes(), &size.to_le_bytes(), &[0; 8], &bomb].concat())
            .unwrap_err()
    };
    assert_eq!(
        refusal(4096),
        "the offload bundle at offset 0x0: it inflates to more than the 4096 bytes that its header states"
    );
    assert!(refusal(1 << 40).ends_with("past the limit of 1 GiB"));
    assert!(refusal(1 << 20).ends_with("is no offload bundle"));
}
