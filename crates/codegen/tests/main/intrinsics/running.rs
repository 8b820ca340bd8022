//! What cross-lane operations and buffer accesses compute, in the emulator.

use wavefence_core::Launch;
use wavefence_testkit::{Gpu, buffer, words};

const ITEMS: u32 = 64;

/// Runs `body`, which has `%id`, its word `%x` of the buffer `%data`, and leaves the word to store in `%r`.
fn results(gpu: &Gpu, body: &str) -> Vec<u32> {
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %data) {{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %from
  {body}
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}}"
    );
    let arguments = vec![buffer((0..ITEMS).map(|_| 0)), buffer((0..ITEMS).map(input))];
    words(&gpu.output(&ir, &Launch::new(1, ITEMS, arguments))).collect()
}

fn input(id: u32) -> u32 {
    (id + 1).wrapping_mul(0x9e37_79b9)
}

/// `expected` gets a work-item's id, and the ids of its wave.
#[track_caller]
fn check(mcpus: &[&str], body: &str, expected: impl Fn(u32, std::ops::Range<u32>) -> u32) {
    for mcpu in mcpus {
        let gpu = Gpu::new(mcpu, "");
        let size = gpu.target().wave_size();
        let all: Vec<_> =
            (0..ITEMS).map(|id| expected(id, id / size * size..id / size * size + size)).collect();
        assert_eq!(results(&gpu, body), all, "{mcpu}: {body}");
    }
}

const ALL: [&str; 4] = ["gfx700", "gfx942", "gfx1030", "gfx1200"];
const WITH_DPP: [&str; 3] = ["gfx900", "gfx1100", "gfx1250"];

#[test]
fn lanes_are_read_and_written() {
    check(&ALL, "%r = call i32 @llvm.amdgcn.readlane(i32 %x, i32 5)", |_, wave| input(wave.start + 5));
    let body = "%first = call i32 @llvm.amdgcn.readfirstlane(i32 %x)
        %lane = and i32 %first, 31
        %r = call i32 @llvm.amdgcn.writelane(i32 %first, i32 %lane, i32 %id)";
    check(
        &ALL,
        body,
        |id, wave| if id == wave.start + input(wave.start) % 32 { input(wave.start) } else { id },
    );
    let body = "%other = xor i32 %id, 3\n%at = shl i32 %other, 2\n%r = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %x)";
    check(&WITH_DPP, body, |id, _| input(id ^ 3));
    let body = "%r = call i32 @llvm.amdgcn.update.dpp(i32 7, i32 %x, i32 273, i32 15, i32 15, i1 false)";
    check(&WITH_DPP, body, |id, _| if id % 16 == 0 { 7 } else { input(id - 1) });
}

/// `%inner` is computed by the odd work-items alone. The others get 0.
fn in_odd_lanes(body: &str) -> String {
    format!(
        "%odd = trunc i32 %id to i1\nbr i1 %odd, label %some, label %all
        some:\n{body}\nbr label %all
        all:\n%r = phi i32 [ %inner, %some ], [ 0, %entry ]"
    )
}

#[test]
fn votes_and_reductions_see_only_active_lanes() {
    let odd = |wave: std::ops::Range<u32>| wave.filter(|id| id % 2 == 1).map(input);
    let vote = "%low = icmp slt i32 %x, 0\n%bits = call i64 @llvm.amdgcn.ballot(i1 %low)
        %count = call i64 @llvm.ctpop(i64 %bits)\n%inner = trunc i64 %count to i32";
    check(&ALL, &in_odd_lanes(vote), |id, wave| id % 2 * odd(wave).filter(|x| x >> 31 == 1).count() as u32);
    type Fold = fn(u32, u32) -> u32;
    let folds: [(&str, u32, Fold); 5] = [
        ("add", 0, u32::wrapping_add),
        ("sub", 0, u32::wrapping_sub),
        ("xor", 0, |a, b| a ^ b),
        ("umin", !0, u32::min),
        ("max", 1 << 31, |a, b| (a as i32).max(b as i32) as u32),
    ];
    for (name, start, fold) in folds {
        let body = in_odd_lanes(&format!("%inner = call i32 @llvm.amdgcn.wave.reduce.{name}(i32 %x, i32 0)"));
        check(&ALL, &body, |id, wave| id % 2 * odd(wave).fold(start, fold));
    }
}

#[test]
fn whole_wave_mode_reads_inactive_lanes_and_leaves_their_values() {
    let body = in_odd_lanes(
        "%full = call i32 @llvm.amdgcn.set.inactive(i32 %x, i32 100)
        %more = add i32 %full, 1
        %left = call i32 @llvm.amdgcn.update.dpp(i32 0, i32 %more, i32 273, i32 15, i32 15, i1 false)
        %sum = add i32 %left, %full
        %inner = call i32 @llvm.amdgcn.strict.wwm(i32 %sum)",
    );
    let body = body.replace("[ 0, %entry ]", "[ %x, %entry ]");
    check(&WITH_DPP, &body, |id, _| input(id).wrapping_add(id % 2 * 101));
}

#[test]
fn a_buffer_is_read_through_a_resource_that_differs_by_lane() {
    // Each work-item's resource starts at one of four words, and has 16 bytes.
    let body = "%start = and i32 %id, 3
        %base = getelementptr i32, ptr addrspace(1) %data, i32 %start
        %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 16, i32 822243328)
        %word = and i32 %id, 12
        %offset = add nuw i32 %word, 4
        %r = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 %offset, i32 0, i32 0)";
    check(&ALL, body, |id, _| if id & 12 == 12 { 0 } else { input(id % 4 + (id & 12) / 4 + 1) });
}

#[test]
fn a_masked_load_keeps_its_other_elements() {
    let body = "%odd = trunc i32 %id to i1
        %mask = insertelement <2 x i1> <i1 false, i1 false>, i1 %odd, i32 1
        %both = call <2 x i32> @llvm.masked.load.v2i32.p1(ptr addrspace(1) align 4 %data, <2 x i1> %mask, <2 x i32> <i32 3, i32 4>)
        %r = call i32 @llvm.vector.reduce.add(<2 x i32> %both)";
    check(&ALL, body, |id, _| 3 + if id % 2 == 1 { input(1) } else { 4 });
}

#[test]
fn a_load_in_inline_assembly_is_waited_for() {
    let body = r#"%loaded = call i32 asm "global_load_dword $0, $1, off", "=v,v"(ptr addrspace(1) %from)
        %r = call i32 asm "v_xor_b32 $0, $2, $0\0Av_xor_b32 $0, $3, $0", "=&v,0,v,i"(i32 %loaded, i32 %id, i32 1000)"#;
    check(&["gfx900", "gfx1030", "gfx1200"], body, |id, _| input(id) ^ id ^ 1000);
}

#[test]
fn bits_are_deposited_and_extracted() {
    let places = |mask: u32| (0..32).filter(move |place| mask >> place & 1 == 1).zip(0..);
    let body = |name| format!("%mask = mul i32 %x, %x\n%r = call i32 @llvm.{name}(i32 %x, i32 %mask)");
    let mask = |id| input(id).wrapping_mul(input(id));
    check(&ALL, &body("pdep"), |id, _| {
        places(mask(id)).map(|(to, from)| (input(id) >> from & 1) << to).sum()
    });
    check(&ALL, &body("pext"), |id, _| {
        places(mask(id)).map(|(from, to)| (input(id) >> from & 1) << to).sum()
    });
}

#[test]
fn bytes_hold_pointers_and_numbers() {
    let body = "%raw = bitcast ptr addrspace(1) %from to b64
        %halves = bitcast b64 %raw to <4 x b16>
        %again = bitcast <4 x b16> %halves to ptr addrspace(1)
        %bytes = load <4 x b8>, ptr addrspace(1) %again
        %changed = insertelement <4 x b8> %bytes, b8 -1, i32 1
        %r = bitcast <4 x b8> %changed to i32";
    check(&ALL, body, |id, _| input(id) | 0xff00);
}

#[test]
fn each_link_of_a_long_chain_of_insertions_keeps_its_own_elements() {
    let mut body = "%v0 = insertelement <24 x i32> zeroinitializer, i32 %x, i32 0\n".to_owned();
    for link in 1..=70 {
        body += &format!(
            "%v{link} = insertelement <24 x i32> %v{}, i32 {link}, i32 {}\n",
            link - 1,
            link % 23 + 1
        );
    }
    body += "%side = insertelement <24 x i32> %v10, i32 1000, i32 2
        %ends = add <24 x i32> %side, %v70
        %all = add <24 x i32> %ends, %v10
        %r = call i32 @llvm.vector.reduce.add(<24 x i32> %all)";
    let (at_10, at_70): (u32, u32) = ((1..=10).sum(), (48..=70).sum());
    check(&ALL, &body, |id, _| input(id).wrapping_mul(3).wrapping_add(2 * at_10 + 999 + at_70));
}
