//! A whole generated program: the kernel around the statements, and the host's launcher.

use std::collections::BTreeSet;

use wavefence_core::{Argument, Launch};

use super::types::{I32, Ty};
use super::{Body, Breadth, KINDS, Kind, ON_GPU, ON_HOST, Random, Writer};
use crate::string;

pub const GROUPS: u32 = 2;
/// A wave and a half of 64 lanes.
pub const GROUP_SIZE: u32 = 96;
pub const INPUT_BYTES: u32 = 4096;

pub struct Kernel {
    pub gpu: String,
    /// Its `main` writes the output buffer to standard output.
    pub host: String,
    pub input: Vec<u8>,
    pub uses_flat: bool,
    pub breadth: Breadth,
    /// The arguments after the two buffers.
    values: Vec<Vec<u8>>,
    slots: Vec<(u32, String)>,
    stride: u32,
}

impl Kernel {
    pub fn new(seed: u64, breadth: Breadth) -> Kernel {
        let mut writer = Writer::new(seed, breadth);
        let input = writer.data(INPUT_BYTES);
        let table = writer.data(256);
        writer.definitions +=
            &format!("@table = internal addrspace(4) constant [256 x i8] {}, align 16\n", string(&table));
        let (parameters, arguments, values) = writer.parameters();
        writer.prologue();
        writer.create_objects(true);
        let count = writer.random.pick(&[2, 4, 6, 10, 16, 24]);
        writer.statements(count);
        writer.observe_objects();
        writer.close_scope(0);

        let Writer { mut random, body, definitions, declarations, slots, stride, uses_flat, .. } = writer;
        let stride = stride.max(1).next_multiple_of(16);
        let bound = random.pick(&["", " \"amdgpu-flat-work-group-size\"=\"1,96\""]);
        let buffers = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in";
        let text = format!(
            "{definitions}\n{ON_GPU}define amdgpu_kernel void @k({buffers}{parameters}){bound} {{\n\
             {ON_HOST}define void @k(i32 %item, i32 %group, {buffers}{parameters}) {{\n\
             entry:\n{}  ret void\n}}\n\n{}\n!0 = !{{}}\n",
            body.text.replace("<stride>", &stride.to_string()),
            declarations.into_iter().collect::<String>(),
        );
        let launcher = [
            ("<arguments>", arguments),
            ("<input>", string(&input)),
            ("<input bytes>", INPUT_BYTES.to_string()),
            ("<output bytes>", (stride * GROUP_SIZE * GROUPS).to_string()),
            ("<items>", GROUP_SIZE.to_string()),
            ("<groups>", GROUPS.to_string()),
        ];
        let launcher = launcher
            .iter()
            .fold(include_str!("host.ll").to_owned(), |text, (gap, value)| text.replace(gap, value));
        let gpu = format!("target triple = \"amdgcn-amd-amdhsa\"\n\n{}", only(&text, ON_GPU, ON_HOST));
        Kernel {
            gpu,
            host: for_host(&only(&text, ON_HOST, ON_GPU)) + &launcher,
            input,
            uses_flat,
            breadth,
            values,
            slots,
            stride,
        }
    }

    pub fn launch(&self) -> Launch {
        let output = vec![0; (self.stride * GROUP_SIZE * GROUPS) as usize];
        let buffers = [output, self.input.clone()].map(Argument::Buffer);
        Launch::new(
            GROUPS,
            GROUP_SIZE,
            buffers.into_iter().chain(self.values.iter().cloned().map(Argument::Value)).collect(),
        )
    }

    /// Names the first stored value in which two outputs differ.
    pub fn difference(&self, expected: &[u8], got: &[u8]) -> Option<String> {
        let stride = self.stride as usize;
        let wrong = (0..expected.len()).filter(|&at| expected[at] != got[at]).min_by_key(|at| at % stride)?;
        let slot = self.slots.partition_point(|slot| slot.0 as usize <= wrong % stride).saturating_sub(1);
        let (item, (start, name)) = (wrong / stride, &self.slots[slot]);
        let end = self.slots.get(slot + 1).map_or(self.stride, |next| next.0);
        let hex = |bytes: &[u8]| {
            bytes[item * stride..][*start as usize..end as usize]
                .iter()
                .rev()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        };
        Some(format!("{name} of work-item {item} is 0x{}, and the host has 0x{}", hex(got), hex(expected)))
    }
}

impl Writer {
    fn new(seed: u64, breadth: Breadth) -> Writer {
        let mut random = Random(seed);
        let mut kinds = vec![Kind::Arithmetic];
        kinds.extend((0..=random.below(5)).map(|_| random.pick(&KINDS)));
        Writer {
            kinds,
            palette: (0..=random.below(3)).map(|_| Ty::random(&mut random, breadth)).collect(),
            uniform_eighths: random.pick(&[1, 2, 4, 7]),
            uses_flat: random.one_in(3),
            random,
            breadth,
            body: Body { block: "entry".into(), ..Body::default() },
            wants_uniform: false,
            names: 0,
            definitions: String::new(),
            declarations: BTreeSet::new(),
            slots: Vec::new(),
            stride: 0,
            has_pressure: false,
        }
    }

    /// Random bytes, with more than their share of small numbers, extremes and special floats.
    fn data(&mut self, len: u32) -> Vec<u8> {
        let special = [
            0,
            u64::MAX,
            1 << 63,
            0x8000_0000,
            0x7f80_0000_0000_0001,
            0x7ff0 << 48,
            0x7c00_8000_0001_ffff,
            u64::MAX >> 1,
        ];
        let mut word = || match (self.random.below(8), self.random.bits()) {
            (0, _) => self.random.pick(&special),
            (1, bits) => bits >> self.random.below(64),
            (2, bits) => bits & 0x0000_001f_0000_000f,
            (_, bits) => bits,
        };
        (0..len / 8).flat_map(|_| word().to_le_bytes()).collect()
    }

    /// More parameters for the kernel, the host's arguments for them, and their bytes.
    fn parameters(&mut self) -> (String, String, Vec<Vec<u8>>) {
        let (mut parameters, mut arguments, mut values) = (String::new(), String::new(), Vec::new());
        self.wants_uniform = true;
        for _ in 0..self.random.below(4) {
            let (ty, name) = (Ty::int(self.random.pick(&[8, 16, 32, 64])), self.fresh("%a"));
            let ty = Ty { len: self.random.pick(&[1, 1, 1, 2, 3, 4]), ..ty };
            let value = self.random.bits() >> (64 - ty.bits());
            parameters += &format!(", {ty} {name}");
            arguments += &format!(", {ty} {}", ty.number(value.into()));
            values.push(
                value.to_le_bytes()[..ty.element().room() as usize]
                    .repeat(ty.len.next_power_of_two() as usize),
            );
            self.offer(ty, &name);
        }
        self.wants_uniform = false;
        (parameters, arguments, values)
    }

    fn prologue(&mut self) {
        for (name, intrinsic) in [("%item", "workitem.id.x"), ("%group", "workgroup.id.x")] {
            let call = self.call(I32, &format!("llvm.amdgcn.{intrinsic}"), &[]);
            self.line(format!("{ON_GPU}{name} = {call}"));
        }
        if self.kinds.contains(&Kind::CrossLane) {
            let call = self.call(I32, "llvm.amdgcn.mbcnt.hi", &[(&I32, "-1"), (&I32, "0")]);
            let low = self.call(I32, "llvm.amdgcn.mbcnt.lo", &[(&I32, "-1"), (&I32, "%above")]);
            for line in [
                format!("%above = {call}"),
                format!("%lane = {low}"),
                "%in_high_half = icmp uge i32 %lane, 32".into(),
            ] {
                self.line(format!("{ON_GPU}{line}"));
            }
        }
        self.line(format!("%first = mul i32 %group, {GROUP_SIZE}"));
        self.line("%id = add i32 %first, %item");
        self.line("%mine = getelementptr inbounds [<stride> x i8], ptr addrspace(1) %out, i32 %id");
    }
}

fn only(text: &str, kept: &str, dropped: &str) -> String {
    text.lines().filter(|line| !line.contains(dropped)).map(|line| line.replace(kept, "") + "\n").collect()
}

/// The host has one address space and one scope.
fn for_host(text: &str) -> String {
    let text = text.replace(", addrspace(5)", "").replace("addrspacecast", "bitcast").replace(".p5(", ".p0(");
    let spaces = [1, 3, 4, 5].map(|space| format!("addrspace({space})"));
    let scopes = ["agent", "workgroup", "wavefront"].map(|scope| format!("syncscope(\"{scope}\")"));
    spaces.iter().chain(&scopes).fold(text, |text, word| text.replace(word, ""))
}
