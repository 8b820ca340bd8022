//! Seeded copies, fills and plain accesses between all memories, byte for byte beside a model.

use fastrand::Rng;
use wavefence_core::{Argument, Launch};
use wavefence_testkit::Gpu;

use super::{MEMORIES, has_flat, pointer};

const LANES: usize = 3;
/// Each lane has an arena of so many bytes in each memory.
const ARENA: usize = 2816;
const HALF: usize = ARENA / 2;
/// The most that a lane's offset and its size exceed those of lane 0.
const SPREAD: usize = 64;

/// The first buffer is the global arenas, then the first and last contents of those in LDS and in scratch.
fn kernel(body: &str) -> String {
    let exchange = |label: &str, before: &str, is_load: bool| {
        let moves = [(1, 3), (2, 5)].map(|(index, space)| {
            let (outer, inner) = (
                format!("ptr addrspace(1) %{label}.g{space}"),
                format!("ptr addrspace({space}) %{label}.p{space}"),
            );
            let (from, to) = if is_load { (&outer, &inner) } else { (&inner, &outer) };
            format!(
                "%{label}.o{space} = add i32 %{label}.i, {}
                 %{label}.g{space} = getelementptr i8, ptr addrspace(1) %arena1, i32 %{label}.o{space}
                 %{label}.p{space} = getelementptr i8, ptr addrspace({space}) %arena{space}, i32 %{label}.i
                 %{label}.v{space} = load i32, {from}
                 store i32 %{label}.v{space}, {to}\n",
                index * LANES * ARENA
            )
        });
        format!(
            "br label %{label}
             {label}:
             %{label}.i = phi i32 [0, %{before}], [%{label}.next, %{label}]
             {}
             %{label}.next = add i32 %{label}.i, 4
             %{label}.more = icmp ult i32 %{label}.next, {ARENA}
             br i1 %{label}.more, label %{label}, label %{label}.done
             {label}.done:",
            moves.concat()
        )
    };
    format!(
        "@lds = addrspace(3) global [{LANES} x [{ARENA} x i8]] poison, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
         entry:
         %lane = call i32 @llvm.amdgcn.workitem.id.x()
         %arena1 = getelementptr [{ARENA} x i8], ptr addrspace(1) %out, i32 %lane
         %arena3 = getelementptr [{ARENA} x i8], ptr addrspace(3) @lds, i32 %lane
         %arena5 = alloca [{ARENA} x i8], align 16, addrspace(5)
         {}\n{body}\n{}
         ret void
         }}",
        exchange("in", "entry", true),
        exchange("back", "in.done", false)
    )
}

struct Writer<'a> {
    rng: Rng,
    gpu: &'a Gpu,
    body: String,
    names: usize,
    model: Vec<u8>,
}

/// A pointer as an operand, with its alignment and each lane's index into the model.
struct Side {
    operand: String,
    space: u32,
    align: usize,
    starts: [usize; LANES],
}

impl Writer<'_> {
    fn define(&mut self, text: String) -> String {
        self.names += 1;
        self.body += &format!("%v{} = {text}\n", self.names);
        format!("%v{}", self.names)
    }

    /// `first` in lane 0, and `step` more in each next lane.
    fn by_lane(&mut self, first: usize, step: usize) -> String {
        let product = self.define(format!("mul i32 %lane, {step}"));
        self.define(format!("add i32 {product}, {first}"))
    }

    fn side(&mut self, memory: usize, base: usize) -> Side {
        let (mut space, align) = (MEMORIES[memory], 1 << self.rng.usize(..5));
        let (first, step) =
            (base + align * self.rng.usize(..32 / align), align * self.rng.usize(..=16 / align));
        let offset = self.by_lane(first, step);
        let mut name =
            self.define(format!("getelementptr i8, {} %arena{space}, i32 {offset}", pointer(space)));
        if has_flat(self.gpu) && self.rng.u8(..3) == 0 {
            name = self.define(format!("addrspacecast {} {name} to ptr", pointer(space)));
            space = 0;
        }
        let starts = std::array::from_fn(|lane| (memory * LANES + lane) * ARENA + first + step * lane);
        Side { operand: name, space, align, starts }
    }

    fn operation(&mut self) {
        let kind = self
            .rng
            .choice(["memcpy", "memcpy.inline", "memmove", "memmove", "memset", "memset.inline", "load"])
            .unwrap();
        let (memory, base) = (self.rng.usize(..3), HALF * self.rng.usize(..2));
        let overlaps = kind == "memmove" && self.rng.u8(..4) != 0;
        let to = self.side(memory, base);
        let other = self.rng.usize(..3);
        let from = if overlaps { self.side(memory, base) } else { self.side(other, HALF - base) };
        let most =
            self.rng.choice([8, 40, 40, 300, HALF - 2 * SPREAD]).filter(|_| kind != "load").unwrap_or(40);
        let (size, step) = (
            self.rng.usize(usize::from(kind == "load")..=most),
            if kind == "load" || self.rng.bool() { 0 } else { 7 },
        );
        let (byte, volatile) = (self.rng.u8(..), self.rng.u8(..8) == 0);
        let [to_type, from_type] = [to.space, from.space].map(pointer);
        if kind == "load" {
            let value = self
                .define(format!("load <{size} x i8>, {from_type} {}, align {}", from.operand, from.align));
            self.body +=
                &format!("store <{size} x i8> {value}, {to_type} {}, align {}\n", to.operand, to.align);
        } else {
            let size_type = if self.rng.bool() { "i32" } else { "i64" };
            let mut count = if step == 0 { size.to_string() } else { self.by_lane(size, step) };
            if step != 0 && size_type == "i64" {
                // This hides from the compiler that the high word is zero.
                let zero = self.define("lshr i32 %lane, 2".into());
                let hidden = self.define(format!("sub i32 {count}, {zero}"));
                count = self.define(format!("sext i32 {hidden} to i64"));
            }
            let (suffix, source) = if kind.starts_with("memset") {
                let word = self.by_lane(byte.into(), 1);
                (String::new(), format!("i8 {}", self.define(format!("trunc i32 {word} to i8"))))
            } else {
                (format!(".p{}", from.space), format!("{from_type} align {} {}", from.align, from.operand))
            };
            self.body += &format!(
                "call void @llvm.{kind}.p{}{suffix}.{size_type}({to_type} align {} {}, {source}, {size_type} {count}, i1 {volatile})\n",
                to.space, to.align, to.operand
            );
        }
        for lane in 0..LANES {
            let (to, from, size) = (to.starts[lane], from.starts[lane], size + step * lane);
            match kind.starts_with("memset") {
                true => self.model[to..to + size].fill(byte.wrapping_add(lane as u8)),
                false => self.model.copy_within(from..from + size, to),
            }
        }
    }
}

#[test]
fn copies_and_fills_move_the_right_bytes() {
    let modes = [
        ("gfx900", "-unaligned-access-mode"),
        ("gfx1010", "+cumode"),
        ("gfx1030", "+enable-flat-scratch"),
        ("gfx803", "-flat-for-global"),
    ];
    for (gpu, index) in Gpu::all().chain(modes.map(|(mcpu, mattr)| Gpu::new(mcpu, mattr))).zip(0..) {
        for seed in 100 * index..100 * index + 6 {
            let mut rng = Rng::with_seed(seed);
            let first: Vec<u8> = (0..3 * LANES * ARENA).map(|_| rng.u8(..)).collect();
            let mut writer = Writer { rng, gpu: &gpu, body: String::new(), names: 0, model: first.clone() };
            (0..8).for_each(|_| writer.operation());
            let output = gpu
                .output(&kernel(&writer.body), &Launch::new(1, LANES as u32, vec![Argument::Buffer(first)]));
            let wrong =
                output.iter().zip(&writer.model).position(|(a, b)| a != b).map(|at| (at / ARENA, at % ARENA));
            assert_eq!(
                wrong, None,
                "{gpu}, seed {seed}: the arena and the byte that is wrong after\n{}",
                writer.body
            );
        }
    }
}

#[test]
fn constant_memory_and_patterns_fill_a_block() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in, i64 %count) {
              call void @llvm.memcpy.p1.p4.i32(ptr addrspace(1) align 4 %out, ptr addrspace(4) align 4 %in, i32 78, i1 false)
              %rest = getelementptr i8, ptr addrspace(1) %out, i32 81
              call void @llvm.experimental.memset.pattern.p1.i24.i64(ptr addrspace(1) %rest, i24 197121, i64 %count, i1 false)
              ret void\n}";
    let source: Vec<u8> = (100..180).collect();
    let expected = [&source[..78], &[0; 3], &[1, 2, 3, 0].repeat(3), &[0; 7]].concat();
    let arguments = vec![
        Argument::Buffer(vec![0; 100]),
        Argument::Buffer(source),
        Argument::Value(3u64.to_le_bytes().into()),
    ];
    for gpu in Gpu::all().chain([Gpu::new("gfx803", "-flat-for-global")]) {
        let assembly = gpu.compile(ir).unwrap();
        assert!(["s_load_dwordx16", "s_load_b512"].iter().any(|load| assembly.contains(load)), "{gpu}");
        assert_eq!(gpu.output(ir, &Launch::new(1, 1, arguments.clone())), expected, "{gpu}");
    }
}
