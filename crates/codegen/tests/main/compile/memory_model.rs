//! Random accesses and fences, compiled by us and by llc 24: the same cache bits, cache operations and waits.

use std::collections::BTreeMap;

use fastrand::Rng;
use wavefence_isa::{Feature, Target};

use super::functions;
use wavefence_testkit::Gpu;

const CASES: usize = 60;

/// A function in which a load, a store and an LDS write are in flight when the operation starts.
fn function(number: usize, rng: &mut Rng, target: &Target) -> String {
    let has_flat = target.has(Feature::FlatAddressSpace);
    let mut pick = |words: &[&'static str]| words[rng.usize(..words.len())];
    let pointer = pick(&["ptr", "ptr addrspace(1)", "ptr addrspace(3)"][usize::from(!has_flat)..]);
    let scope = [
        pick(&["singlethread", "wavefront", "workgroup", "workgroup", "cluster", "agent", ""]),
        pick(&["", "", "-one-as"]),
    ]
    .concat();
    let named = format!("metadata !{{!\"{}\"}}", scope.trim_start_matches('-'));
    let scope = format!("syncscope(\"{}\")", scope.trim_start_matches('-'));
    let (tag, wide, numbered) =
        (pick(&["", "", ", !mmra !3"]), pick(&["ptr", "ptr addrspace(1)"]), pick(&["0", "2", "5"]));
    let (ordering, failure) = (
        pick(&["monotonic", "acquire", "release", "acq_rel", "seq_cst"]),
        pick(&["monotonic", "acquire", "seq_cst"]),
    );
    let (volatile, hint) =
        (pick(&["", "volatile"]), pick(&["", ", !nontemporal !0", ", !amdgpu.last.use !{}"]));
    let unread = "\n%r = add i32 %v, 0";
    let mut operations = vec![
        format!("%r = load atomic i32, {pointer} %p {scope} {failure}, align 4{tag}"),
        format!(
            "store atomic i32 %v, {pointer} %p {scope} {}, align 4{tag}{unread}",
            pick(&["unordered", "monotonic", "release", "seq_cst"])
        ),
        format!("%r = atomicrmw add {pointer} %p, i32 %v {scope} {ordering}{tag}"),
        format!("atomicrmw xchg {pointer} %p, i32 %v {scope} {ordering}{tag}{unread}"),
        format!(
            "%s = cmpxchg {pointer} %p, i32 %v, i32 %w {scope} {ordering} {failure}{tag}\n%r = extractvalue {{i32, i1}} %s, 0"
        ),
        format!(
            "fence {scope} {}{}{unread}",
            pick(&["acquire", "release", "acq_rel", "seq_cst"]),
            pick(&["", ", !mmra !1", ", !mmra !2", ", !mmra !3"])
        ),
        format!("%r = load {volatile} i32, {pointer} %p{hint}"),
        format!("store {volatile} i32 %v, {pointer} %p{hint}{unread}"),
    ];
    let at = match wide {
        "ptr" => "%at = inttoptr i32 %w to ptr",
        _ => "%at = getelementptr i8, ptr addrspace(1) %in, i32 16",
    };
    if target.has(Feature::FlatGlobalInsts) {
        operations.extend([
            format!("{at}\n%all = call <4 x i32> @llvm.amdgcn.av.load.b128({wide} %at, {named})\n%r = call i32 @llvm.vector.reduce.add(<4 x i32> %all)"),
            format!("{at}\ncall void @llvm.amdgcn.av.store.b128({wide} %at, <4 x i32> splat (i32 1), {named}){unread}"),
        ]);
    }
    if target.has(Feature::Gfx1250Insts) {
        let unit = if wide == "ptr" { "flat" } else { "global" };
        operations.extend([
            format!("{at}\n%r = call i32 @llvm.amdgcn.{unit}.load.monitor.b32({wide} %at, i32 0, {named})"),
            format!("{at}\n%r = call i32 @llvm.amdgcn.cooperative.atomic.load.32x4B({wide} %at, i32 {numbered}, {named})"),
        ]);
    }
    let (operation, apart) = (rng.choice(operations).unwrap(), "call void @llvm.amdgcn.sched.barrier(i32 0)");
    format!(
        "define i32 @f{number}({pointer} %p, ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %last,
                               ptr addrspace(3) %shared, i32 %v, i32 %w, i32 %z) #0 {{
           %mark = trunc i32 %z to i8
           %short = load i16, ptr addrspace(1) %in\n{apart}
           store i8 %mark, ptr addrspace(1) %out\n{apart}
           store i8 %mark, ptr addrspace(3) %shared\n{apart}\n{operation}\n{apart}
           store i8 %mark, ptr addrspace(1) %last\n{apart}
           %long = zext i16 %short to i32
           %both = xor i32 %long, %r
           ret i32 %both
         }}\n"
    )
}

/// The accesses and cache operations between the last two byte stores, each with the waits before it.
fn sequence(code: &[&str]) -> Vec<String> {
    let is_mark = |line: &&str| {
        line.split(' ').next().is_some_and(|name| name.ends_with("_b8") || name.ends_with("_byte"))
    };
    let marks: Vec<_> = (0..code.len()).filter(|&index| is_mark(&code[index])).collect();
    let (mut steps, mut waits) = (Vec::new(), BTreeMap::new());
    for line in &code[marks[1] + 1..=marks[2]] {
        let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
        match words.next().unwrap() {
            "s_waitcnt" => waits.extend(words.filter_map(|word| word.trim_end_matches(')').split_once('('))),
            "s_waitcnt_vscnt" => waits.extend([("vscnt", words.next_back().unwrap())]),
            name if name.starts_with("s_wait_") && name.ends_with("cnt") => {
                let count = words.next().unwrap();
                waits.extend(name.split('_').skip(2).map(|counter| (counter, count)));
            }
            name if name.starts_with("s_") || name.starts_with("v_") => {}
            name => {
                // These two follow from the choice of registers.
                waits.retain(|&counter, _| !matches!(counter, "expcnt" | "xcnt"));
                let is_policy = |word: &&str| {
                    ["glc", "slc", "dlc", "sc", "nt", "th:"].iter().any(|start| word.starts_with(start))
                };
                steps.push(format!("{waits:?} {name} {:?}", words.filter(is_policy).collect::<Vec<_>>()));
                waits.clear();
            }
        }
    }
    steps
}

#[test]
fn sequences_equal_llcs() {
    let modes = [
        ("gfx90a", "", "\"amdgpu-tg-split\""),
        ("gfx942", "", "\"amdgpu-tg-split\""),
        ("gfx1170", "", ""),
        ("gfx1250-strict", "", ""),
        ("gfx1010", "+cumode", ""),
        ("gfx1100", "+cumode", ""),
        ("gfx1200", "+cumode", ""),
    ];
    let plain = Gpu::all().map(|gpu| (gpu, ""));
    let others = modes.map(|(mcpu, mattr, attribute)| (Gpu::new(mcpu, mattr), attribute));
    for ((gpu, attribute), seed) in plain.chain(others).zip(1..) {
        let mut rng = Rng::with_seed(seed);
        let cases: Vec<_> = (0..CASES).map(|number| function(number, &mut rng, &gpu.target())).collect();
        let metadata = "!0 = !{i32 1}\n!1 = !{!\"amdgpu-synchronize-as\", !\"local\"}\n!2 = !{!\"amdgpu-synchronize-as\", !\"global\"}\n";
        let ir = format!(
            "{}{metadata}!3 = !{{!\"amdgcn-av\", !\"none\"}}\nattributes #0 = {{ nounwind {attribute} }}",
            cases.concat()
        );
        let (ours, theirs) = (gpu.compile(&ir).unwrap(), gpu.llc_24(&ir, &[]).unwrap());
        gpu.assemble(&ours).unwrap();
        let (ours, theirs) = (functions(&ours), functions(&theirs));
        assert_eq!([ours.len(), theirs.len()], [CASES; 2]);
        for ((case, ours), theirs) in cases.iter().zip(ours).zip(theirs) {
            assert_eq!(sequence(&ours), sequence(&theirs), "{gpu}\n{case}");
        }
    }
}

#[test]
fn the_runtime_decides_the_invalidate() {
    let invalidates = |mtriple: &str, skips: bool| {
        let mut request =
            Gpu::new("gfx700", "").request("define amdgpu_kernel void @k() {\n fence acquire\n ret void\n}");
        (request.options.target.mtriple, request.options.target.skip_cache_invalidations) =
            (Some(mtriple.into()), skips);
        let text = wavefence_core::analyze(&request).listing.unwrap().text;
        functions(&text)[0]
            .iter()
            .filter(|line| line.starts_with("buffer_"))
            .map(|line| line.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(invalidates("amdgcn-amd-amdhsa", false), ["buffer_wbinvl1_vol"]);
    assert_eq!(invalidates("amdgcn-amd-amdpal", false), ["buffer_wbinvl1"]);
    assert_eq!(invalidates("amdgcn-amd-amdpal", true), [""; 0]);
}

#[test]
fn the_retired_processors_write_every_store_through() {
    let ir = "define void @f(ptr addrspace(1) %p, ptr addrspace(3) %l) {
                store i32 1, ptr addrspace(1) %p
                store i32 1, ptr addrspace(3) %l
                atomicrmw add ptr addrspace(1) %p, i32 1 syncscope(\"agent\") monotonic
                ret void
              }";
    let forced = |mcpu| super::listing(mcpu, ir).text.matches(" sc0 sc1").count();
    assert_eq!(["gfx940", "gfx941", "gfx942"].map(forced), [1, 1, 0]);
}

#[test]
fn a_wave_of_gfx1250_starts_as_in_llc_24() {
    let (gpu, ir) = (Gpu::new("gfx1250", ""), "define amdgpu_kernel void @k() { ret void }");
    assert_eq!(functions(&gpu.compile(ir).unwrap()), functions(&gpu.llc_24(ir, &[]).unwrap()));
}
