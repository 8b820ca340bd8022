//! Many formulas on the same three operands, in one kernel, so that the tools start seldom.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavefence_core::{Argument, Launch};
use wavefence_testkit::{Gpu, keep, rows_on_host};

use super::values::{Type, rows};

const CELL: usize = 16;
/// A uniform row takes a whole wave, so only one in so many is run that way.
const UNIFORM_STEP: usize = 5;

/// Lines of IR with `;` between them. They read `%a`, `%b` and `%c`, and name what they define `$x`. The last
/// is the result, without its name. `T` is the operands' type.
pub struct Entry {
    result: Type,
    text: String,
    on_host: Vec<String>,
    ulps: u128,
}

impl Entry {
    /// What the host computes in its place. If this is given again, either result will do.
    pub fn host(&mut self, text: impl Into<String>) -> &mut Entry {
        self.on_host.push(text.into());
        self
    }

    /// The error that is allowed, in units in the last place.
    pub fn within(&mut self, ulps: u128) -> &mut Entry {
        self.ulps = ulps;
        self
    }

    fn accepts(&self, ours: u128, right: u128) -> bool {
        let ty = self.result;
        (0..ty.count).all(|index| {
            let [a, b] = [ours, right].map(|all| all >> (index * ty.bits()) & ty.ones());
            let has_nan = ty.is_nan(a) || ty.is_nan(b);
            if has_nan { ty.is_nan(a) == ty.is_nan(b) } else { a.abs_diff(b) <= self.ulps }
        })
    }
}

pub struct Sheet {
    pub ty: Type,
    pub rows: Vec<[u128; 3]>,
    pub attributes: &'static str,
    entries: Vec<Entry>,
}

impl Sheet {
    pub fn new(ty: Type) -> Sheet {
        Sheet { ty, rows: rows(ty), attributes: "", entries: Vec::new() }
    }

    pub fn add(&mut self, text: impl Into<String>) -> &mut Entry {
        self.giving(self.ty, text)
    }

    pub fn giving(&mut self, result: Type, text: impl Into<String>) -> &mut Entry {
        self.entries.push_mut(Entry { result, text: text.into(), on_host: Vec::new(), ulps: 0 })
    }

    /// Reads row `%row` of `%in`, and writes a cell of `%out` for each formula.
    fn body<'a>(&self, pointer: &str, formulas: impl ExactSizeIterator<Item = (Type, &'a String)>) -> String {
        let (ty, count, mut body) = (self.ty, formulas.len(), String::new());
        writeln!(body, "%in.row = getelementptr [3 x i128], {pointer} %in, i32 %row").unwrap();
        writeln!(body, "%out.row = getelementptr [{count} x i128], {pointer} %out, i32 %row").unwrap();
        for (index, name) in ["a", "b", "c"].iter().enumerate() {
            writeln!(body, "%{name}.at = getelementptr i128, {pointer} %in.row, i32 {index}").unwrap();
            writeln!(body, "%{name} = load {ty}, {pointer} %{name}.at, align {CELL}").unwrap();
        }
        for (index, (result, text)) in formulas.enumerate() {
            let (steps, last) = text.rsplit_once(';').unwrap_or(("", text));
            let lines = format!(
                "{steps};$r = {last};$at = getelementptr i128, {pointer} %out.row, i32 {index}
                store {result} $r, {pointer} $at, align {CELL}\n"
            );
            body +=
                &lines.replace(';', "\n").replace('T', &ty.to_string()).replace('$', &format!("%f{index}."));
        }
        body + "ret void\n"
    }

    /// For each row and each entry, the results that will do.
    fn right_results(&self) -> Vec<Vec<Vec<u128>>> {
        let texts = |entry: &'_ Entry| {
            if entry.on_host.is_empty() { vec![entry.text.clone()] } else { entry.on_host.clone() }
        };
        let formulas: Vec<_> = self
            .entries
            .iter()
            .flat_map(|entry| texts(entry).into_iter().map(|text| (entry.result, text)))
            .collect();
        let (input, count) = (bytes(self.rows.iter()), self.rows.len());
        let size = count * formulas.len() * CELL;
        let body = self.body("ptr", formulas.iter().map(|(result, text)| (*result, text)));
        let output = rows_on_host(&body, &input, count, size);
        let mut cells = cells(&output);
        let mut of_entry = |entry: &Entry| cells.by_ref().take(entry.on_host.len().max(1)).collect();
        self.rows.iter().map(|_| self.entries.iter().map(&mut of_entry).collect()).collect()
    }

    fn kernel(&self, lanes: usize) -> String {
        let lane = if lanes == 1 { "add i32 0, 0" } else { "call i32 @llvm.amdgcn.workitem.id.x()" };
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {} {{
              %group = call i32 @llvm.amdgcn.workgroup.id.x()
              %first = mul i32 %group, {lanes}
              %lane = {lane}
              %row = add i32 %first, %lane\n{}}}
            !0 = !{{float 2.5}}\n",
            self.attributes,
            self.body("ptr addrspace(1)", self.entries.iter().map(|entry| (entry.result, &entry.text)))
        )
    }

    /// Runs every row on each of its lanes, and some rows on the scalar unit, for every family.
    pub fn check(&self) {
        let (right, mut faults) = (self.right_results(), BTreeMap::new());
        let true16 = ["gfx1100", "gfx1250"].map(|mcpu| {
            let has_it = Gpu::new(mcpu, "").target().has(wavefence_isa::Feature::RealTrue16);
            Gpu::new(mcpu, if has_it { "-real-true16" } else { "+real-true16" })
        });
        let others = true16.into_iter().filter(|_| self.ty.bits() == 16);
        for gpu in Gpu::all().filter(|gpu| gpu.mattr.is_empty()).chain(others) {
            for (lanes, step) in [(64, 1), (1, UNIFORM_STEP)] {
                let (rows, kernel) = (self.rows.iter().step_by(step), self.kernel(lanes));
                let buffers = [vec![0; rows.len() * self.entries.len() * CELL], bytes(rows.clone())];
                let launch = Launch::new(
                    (rows.len() / lanes) as u32,
                    lanes as u32,
                    buffers.map(Argument::Buffer).into(),
                );
                let output = gpu.output(&kernel, &launch);
                let mut cells = cells(&output);
                for (row, right) in rows.zip(right.iter().step_by(step)) {
                    for ((entry, right), ours) in self.entries.iter().zip(right).zip(&mut cells) {
                        if !right.iter().any(|&right| entry.accepts(ours, right)) {
                            faults.entry(&entry.text).or_insert_with(|| {
                                keep("wrong.ll", &kernel);
                                format!(
                                    "{gpu}, {lanes} lanes: {row:x?} gives {ours:x}, and the host {right:x?}"
                                )
                            });
                        }
                    }
                }
            }
        }
        assert!(faults.is_empty(), "on {}: {faults:#?}", self.ty);
    }
}

fn bytes<'a>(rows: impl Iterator<Item = &'a [u128; 3]>) -> Vec<u8> {
    rows.flatten().flat_map(|cell| cell.to_le_bytes()).collect()
}

fn cells(bytes: &[u8]) -> impl Iterator<Item = u128> {
    bytes.as_chunks().0.iter().map(|&cell| u128::from_le_bytes(cell))
}
