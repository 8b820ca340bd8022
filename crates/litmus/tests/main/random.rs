//! Random tests, in which each access has an ordering and a scope of its own.

use fastrand::Rng;

use crate::assert_none;
use wavefence_core::litmus::litmus;
use wavefence_testkit::{FAMILIES, Gpu, NEWER, keep};

fn function(rng: &mut Rng, name: &str, ty: &str, stored: &mut u32) -> String {
    let (mut body, mut result) = (String::new(), "zeroinitializer".to_owned());
    for index in 0..rng.u32(1..=3) {
        let pointer = format!("ptr addrspace(1) %{}", rng.choice(["x", "x", "y"]).unwrap());
        let scope = format!("syncscope(\"{}\")", rng.choice(["workgroup", "agent", "agent", ""]).unwrap());
        let (kind, strength) = (rng.u8(..8), rng.usize(..3));
        let order = |middle| format!("{scope} {}", ["monotonic", middle, "seq_cst"][strength]);
        *stored += 1;
        body += &match kind {
            0 => format!("%r{index} = load {ty}, {pointer}"),
            1 | 2 => format!("%r{index} = load atomic {ty}, {pointer} {}, align 4", order("acquire")),
            3 => format!("%r{index} = atomicrmw xchg {pointer}, {ty} {stored} {}, align 4", order("acq_rel")),
            4 => format!("store {ty} {stored}, {pointer}"),
            5 | 6 => format!("store atomic {ty} {stored}, {pointer} {}, align 4", order("release")),
            _ => format!("fence {scope} {}", ["acquire", "release", "seq_cst"][strength]),
        };
        if kind % 4 != 0 && rng.u8(..4) == 0 {
            body += ", !mmra !0";
        }
        if kind < 4 {
            body += &format!("\n%out{index} = insertvalue [3 x {ty}] {result}, {ty} %r{index}, {index}");
            result = format!("%out{index}");
        }
        body += "\n";
    }
    format!(
        "define [3 x {ty}] @{name}(ptr addrspace(1) %x, ptr addrspace(1) %y) {{\n{body}ret [3 x {ty}] {result}\n}}\n"
    )
}

#[test]
fn random_code_does_nothing_that_the_language_forbids() {
    let count = std::env::var("WAVEFENCE_LITMUS_RANDOM").map_or(120, |it| it.parse().unwrap());
    let mut misses = Vec::new();
    for seed in (crate::seed() as usize..).take(count) {
        let (mut rng, mcpu) =
            (Rng::with_seed(seed as u64), FAMILIES.iter().chain(&NEWER).cycle().nth(seed).unwrap());
        let (mut text, mut stored) =
            ("; show: %y\n; exists: %x == 0\n!0 = !{!\"amdgcn-av\", !\"none\"}\n".to_owned(), 0);
        let ty = rng.choice(["i32", "i32", "i32", "i8"]).unwrap();
        for name in &["a", "b", "c"][..if rng.u8(..4) == 0 { 3 } else { 2 }] {
            text += &format!("; thread: {name} agent={} workgroup={}\n", rng.u8(..5) / 4, rng.u8(..2));
            text += &function(&mut rng, name, ty, &mut stored);
        }
        let found = litmus(&Gpu::new(mcpu, "").request(&text), None);
        if !found.exploration.is_some_and(|it| it.language.is_some() && !it.is_compiler_bug) {
            misses.push(keep(&format!("{mcpu}-{seed}.ll"), &text).display().to_string());
        }
    }
    assert_none(&misses, count);
}
