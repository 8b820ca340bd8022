//! Every atomic update on every type, from two or three waves at once.
//!
//! The lanes that share a cell may come in any order. In all orders, each value that the cell ever holds is
//! either returned to one lane or left at the end.

use std::collections::BTreeMap;

use fastrand::Rng;
use wavefence_core::{Argument, Launch};
use wavefence_testkit::Gpu;

use super::{MEMORIES, has_flat, pointer};

const LANES: usize = 72;
/// Neighbours, so that those of one byte or two share a word.
const CELLS: usize = 4;

const INTEGER_OPS: &str =
    "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat cmpxchg";
const FLOAT_OPS: &str = "fadd fsub fmax fmin fmaximum fminimum fmaximumnum fminimumnum";
const ORDER_MATTERS: &str = "xchg nand uinc_wrap udec_wrap usub_cond cmpxchg";

/// The name, and the bits of each element, of its exponent and of the whole.
#[derive(Clone, Copy, Debug)]
struct Type(&'static str, u32, u32, u32);

const INTEGERS: [Type; 4] =
    [Type("i8", 8, 0, 8), Type("i16", 16, 0, 16), Type("i32", 32, 0, 32), Type("i64", 64, 0, 64)];
const VECTORS: [Type; 3] =
    [Type("<2 x i8>", 8, 0, 16), Type("<2 x i16>", 16, 0, 32), Type("<2 x i32>", 32, 0, 64)];
const FLOATS: [Type; 7] = [
    Type("half", 16, 5, 16),
    Type("bfloat", 16, 8, 16),
    Type("float", 32, 8, 32),
    Type("double", 64, 11, 64),
    Type("<2 x half>", 16, 5, 32),
    Type("<2 x bfloat>", 16, 8, 32),
    Type("<2 x float>", 32, 8, 64),
];

fn ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl Type {
    /// All floats here are small whole numbers, which every type holds exactly.
    fn float_of(self, value: i64) -> u64 {
        let (Type(_, bits, exponent, _), double) = (self, (value as f64).to_bits());
        let (fraction, rebias) = (bits - 1 - exponent, (1023 - ones(exponent - 1)) << 52);
        (double >> 63) << (bits - 1) | (double & ones(63)).saturating_sub(rebias) >> (52 - fraction)
    }

    fn each(self, element: impl FnMut(u32) -> u64) -> u64 {
        (0..self.3).step_by(self.1 as usize).map(element).fold(0, |all, one| all | one)
    }

    fn random(self, rng: &mut Rng) -> u64 {
        match self.2 {
            0 => {
                let (any, small) = (rng.u64(..), rng.u64(..8));
                rng.choice([any, small, !small]).unwrap() & ones(self.3)
            }
            _ => self.each(|at| self.float_of(rng.i64(-9..=9)) << at),
        }
    }
}

#[derive(Debug)]
struct Case {
    op: &'static str,
    ty: Type,
    first: u64,
    is_read: bool,
    tail: String,
}

impl Case {
    fn apply(&self, old: u64, data: u64) -> u64 {
        let Type(_, bits, exponent, whole) = self.ty;
        if exponent > 0 {
            return self.ty.each(|at| {
                let number =
                    |all: u64| (-200..200).find(|&it| self.ty.float_of(it) == all >> at & ones(bits));
                let [old, data] =
                    [old, data].map(|it| number(it).unwrap_or_else(|| panic!("{it:#x} in {self:?}")));
                let new = match self.op {
                    "fadd" => old + data,
                    "fsub" => old - data,
                    "fmax" | "fmaximum" | "fmaximumnum" => old.max(data),
                    _ => old.min(data),
                };
                self.ty.float_of(new) << at
            });
        }
        if bits < whole {
            let element = Case { ty: Type("", bits, 0, bits), tail: String::new(), ..*self };
            return self.ty.each(|at| element.apply(old >> at & ones(bits), data >> at & ones(bits)) << at);
        }
        let signed = |value: &u64| (value << (64 - bits)) as i64;
        let new = match self.op {
            "xchg" => data,
            "add" => old.wrapping_add(data),
            "sub" => old.wrapping_sub(data),
            "and" => old & data,
            "nand" => !(old & data),
            "or" => old | data,
            "xor" => old ^ data,
            "max" => std::cmp::max_by_key(old, data, signed),
            "min" => std::cmp::min_by_key(old, data, signed),
            "umax" => old.max(data),
            "umin" => old.min(data),
            "uinc_wrap" if old >= data => 0,
            "uinc_wrap" => old + 1,
            "udec_wrap" if old == 0 || old > data => data,
            "udec_wrap" => old - 1,
            "usub_cond" => old.checked_sub(data).unwrap_or(old),
            "usub_sat" => old.saturating_sub(data),
            _ if old == self.first => data,
            _ => old,
        };
        new & ones(whole)
    }
}

fn cases(rng: &mut Rng) -> Vec<Case> {
    let with = |ops: &'static str, types: &'static [Type]| {
        ops.split(' ').flat_map(move |op| types.iter().map(move |&ty| (op, ty)))
    };
    let case = |(op, ty): (&'static str, Type)| {
        let promises = ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}";
        let ordering =
            if op == "cmpxchg" { "acq_rel monotonic" } else { rng.choice(["monotonic", "seq_cst"]).unwrap() };
        let alignment = if ty.3 < 32 { format!(", align {}", ty.3 / 8) } else { String::new() };
        let tail = format!("{ordering}{alignment}{}", if rng.u8(..3) == 0 { "" } else { promises });
        let is_read = ORDER_MATTERS.split(' ').any(|it| it == op) || rng.u8(..3) != 0;
        Case { op, ty, first: ty.random(rng), is_read, tail }
    };
    let vectors = with(INTEGER_OPS, &VECTORS).filter(|case| case.0 != "cmpxchg");
    with(INTEGER_OPS, &INTEGERS).chain(vectors).chain(with(FLOAT_OPS, &FLOATS)).map(case).collect()
}

/// The first buffer has three numbers for each case and lane: the operand, the old value and the last value.
/// A flat pointer is to another memory in each third of the lanes.
fn kernel(cases: &[Case], space: u32) -> String {
    let (size, ptr) = (8 * CELLS * cases.len(), pointer(space));
    let base = match space {
        0 => "%flat1 = addrspacecast ptr addrspace(1) %cells1 to ptr
              %flat3 = addrspacecast ptr addrspace(3) @cells3 to ptr
              %flat5 = addrspacecast ptr addrspace(5) %cells5 to ptr
              %third = urem i32 %lane, 3
              %is0 = icmp eq i32 %third, 0
              %is1 = icmp eq i32 %third, 1
              %other = select i1 %is1, ptr %flat3, ptr %flat5
              %base = select i1 %is0, ptr %flat1, ptr %other"
            .into(),
        3 => format!("%base = getelementptr i8, {ptr} @cells3, i32 0"),
        7 => format!(
            "%base = call {ptr} @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %cells1, i16 0, i64 {size}, i32 822243328)"
        ),
        _ => format!("%base = getelementptr i8, {ptr} %cells{space}, i32 0"),
    };
    let mut phases: [String; 3] = Default::default();
    for (i, Case { op, ty: Type(ty, .., bits), first, is_read, tail }) in cases.iter().enumerate() {
        phases[0] += &format!(
            "%row{i} = getelementptr [{CELLS} x i64], {ptr} %base, i32 {i}
             %p{i} = getelementptr {ty}, {ptr} %row{i}, i32 %cell
             store i{bits} {first}, {ptr} %p{i}\n"
        );
        let field = |name: &str, index: usize| {
            format!("%{name}{i} = getelementptr i64, ptr addrspace(1) %own, i32 {}\n", 3 * LANES * i + index)
        };
        phases[1] += &format!("{}%v{i} = load {ty}, ptr addrspace(1) %data{i}\n", field("data", 0));
        // The place of the cell is computed again, so that it does not hold a register meanwhile.
        let again = |name: &str| {
            format!(
                "%{name}.row{i} = getelementptr [{CELLS} x i64], {ptr} %base, i32 {i}
                 %{name}{i} = getelementptr {ty}, {ptr} %{name}.row{i}, i32 %cell\n"
            )
        };
        phases[1] += &again("q");
        phases[1] += &match *op {
            // A failure gives the old value, and a success must give the expected one.
            "cmpxchg" => format!(
                "%pair{i} = cmpxchg {ptr} %q{i}, {ty} {first}, {ty} %v{i} {tail}
                 %seen{i} = extractvalue {{{ty}, i1}} %pair{i}, 0
                 %ok{i} = extractvalue {{{ty}, i1}} %pair{i}, 1
                 %same{i} = icmp eq {ty} %seen{i}, {first}
                 %wrong{i} = xor i1 %ok{i}, %same{i}
                 %bit{i} = zext i1 %wrong{i} to {ty}
                 %r{i} = xor {ty} %seen{i}, %bit{i}\n"
            ),
            _ => format!("%r{i} = atomicrmw {op} {ptr} %q{i}, {ty} %v{i} {tail}\n"),
        };
        if *is_read {
            phases[1] += &format!("{}store {ty} %r{i}, ptr addrspace(1) %old{i}\n", field("old", 1));
        }
        phases[2] += &format!(
            "{}{}%end{i} = load {ty}, {ptr} %r.p{i}\nstore {ty} %end{i}, ptr addrspace(1) %last{i}\n",
            field("last", 2),
            again("r.p")
        );
    }
    format!(
        "@cells3 = addrspace(3) global [{size} x i8] poison, align 8
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %cells1) {{
         %cells5 = alloca [{size} x i8], align 8, addrspace(5)
         %lane = call i32 @llvm.amdgcn.workitem.id.x()
         %cell = and i32 %lane, {}
         %own = getelementptr [3 x i64], ptr addrspace(1) %out, i32 %lane
         {base}\n{}
         ret void
         }}",
        CELLS - 1,
        phases.join("fence release\ncall void @llvm.amdgcn.s.barrier()\nfence acquire\n")
    )
}

fn check(gpu: &Gpu, space: u32, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    // Each processor takes a third of the cases, in turn.
    let cases: Vec<_> = cases(rng).into_iter().skip(seed as usize % 3).step_by(3).collect();
    let rows = cases.iter().flat_map(|case| [case.ty; LANES]).flat_map(|ty| [ty.random(rng), 0, 0]);
    let buffers = [rows.flat_map(u64::to_le_bytes).collect(), vec![0; 8 * CELLS * cases.len()]];
    let output = gpu
        .output(&kernel(&cases, space), &Launch::new(1, LANES as u32, buffers.map(Argument::Buffer).into()));
    let numbers: Vec<u64> = output.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
    for (case, rows) in cases.iter().zip(numbers.as_chunks::<3>().0.chunks(LANES)) {
        let mut sharers: BTreeMap<_, Vec<[u64; 3]>> = BTreeMap::new();
        for (lane, &row) in rows.iter().enumerate() {
            let memory = if space == 0 { MEMORIES[lane % 3] } else { space };
            sharers.entry((memory, if memory == 5 { lane } else { lane % CELLS })).or_default().push(row);
        }
        for (cell, rows) in sharers {
            let (last, what) =
                (rows[0][2], format!("{gpu}, address space {space}, cell {cell:?}, {case:x?}: {rows:x?}"));
            if case.is_read {
                let mut held: Vec<_> =
                    rows.iter().map(|row| case.apply(row[1], row[0])).chain([case.first]).collect();
                let mut seen: Vec<_> = rows.iter().map(|row| row[1]).chain([last]).collect();
                held.sort_unstable();
                seen.sort_unstable();
                assert_eq!(held, seen, "{what}");
            } else {
                assert_eq!(rows.iter().fold(case.first, |old, row| case.apply(old, row[0])), last, "{what}");
            }
        }
    }
}

#[test]
fn no_update_is_lost_under_contention() {
    for (gpu, index) in Gpu::all().chain([Gpu::new("gfx908", "")]).zip(0..) {
        for space in [0, 1, 3, 5, 7].into_iter().filter(|&space| space != 0 || has_flat(&gpu)) {
            check(&gpu, space, 10 * index + u64::from(space));
        }
    }
}

#[test]
fn an_elementwise_access_may_be_wider_or_less_aligned_than_an_atomic() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        %floats = getelementptr i8, ptr addrspace(1) %out, i32 20
        %halves = getelementptr i8, ptr addrspace(1) %out, i32 36
        %copy = getelementptr i8, ptr addrspace(1) %out, i32 44
        atomicrmw elementwise add ptr addrspace(1) %out, <4 x i32> <i32 1, i32 2, i32 3, i32 -1> monotonic, align 16
        atomicrmw elementwise fadd ptr addrspace(1) %floats, <2 x float> <float 0.5, float 2.0> monotonic, align 4
        atomicrmw elementwise fadd ptr addrspace(1) %halves, <4 x half> <half 1.0, half 0.5, half 2.0, half 4.0> monotonic, align 4
        %all = load atomic elementwise <8 x i16>, ptr addrspace(1) %out acquire, align 4
        store atomic elementwise <8 x i16> %all, ptr addrspace(1) %copy release, align 2
        ret void
      }";
    let sums = [32, 64, 96, -32i32 as u32];
    let expected =
        [&sums[..], &[0, 16f32.to_bits(), 64f32.to_bits(), 0, 0, 0x4c00_5000, 0x5800_5400], &sums].concat();
    for gpu in Gpu::all() {
        let output = gpu.output(ir, &Launch::new(1, 32, vec![Argument::Buffer(vec![0; 60])]));
        assert_eq!(wavefence_testkit::words(&output).collect::<Vec<_>>(), expected, "{gpu}");
    }
}
