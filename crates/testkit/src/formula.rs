//! A few lines of IR, applied to each row of a table.

use wavefence_core::{Argument, Launch};

use crate::{Gpu, rows_on_host};

/// Its operands are `%a`, `%b` and `%c`, and it defines `%r`. Each is of a type of at most 128 bits,
/// and is given as those bits. An intrinsic needs no declaration.
///
/// `Formula { operands: &["float", "i32"], result: "float", body: "%r = call float @llvm.ldexp(float %a, i32 %b)" }`
pub struct Formula<'a> {
    pub operands: &'a [&'a str],
    pub result: &'a str,
    pub body: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// Each lane has a row.
    Divergent,
    /// Each workgroup has a row, so that scalar instructions can be used.
    Uniform,
}

const CELL: usize = 16;
const LANES: usize = 64;

impl Formula<'_> {
    /// The results of our code.
    #[track_caller]
    pub fn on_gpu<const N: usize>(&self, gpu: &Gpu, operands: Operands, rows: &[[u128; N]]) -> Vec<u128> {
        cells(&gpu.output(&self.kernel(operands), &launch(operands, rows)), rows.len())
    }

    #[track_caller]
    pub fn through_llc<const N: usize>(
        &self,
        gpu: &Gpu,
        operands: Operands,
        rows: &[[u128; N]],
    ) -> Vec<u128> {
        let assembly = gpu.llc(&self.kernel(operands), "-O2").unwrap();
        cells(&gpu.run(&assembly, &launch(operands, rows)).unwrap(), rows.len())
    }

    #[track_caller]
    pub fn on_host<const N: usize>(&self, rows: &[[u128; N]]) -> Vec<u128> {
        let (input, count, size) = (table(rows), rows.len(), rows.len() * CELL);
        cells(&rows_on_host(&self.row("ptr"), &input, count, size), count)
    }

    pub fn kernel(&self, operands: Operands) -> String {
        let row = match operands {
            Operands::Divergent => format!(
                "%row.lane = call i32 @llvm.amdgcn.workitem.id.x()
                %row.first = mul i32 %row.group, {LANES}
                %row = add i32 %row.first, %row.lane"
            ),
            Operands::Uniform => "%row = add i32 %row.group, 0".into(),
        };
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {{
              %row.group = call i32 @llvm.amdgcn.workgroup.id.x()\n{row}\n{}}}\n",
            self.row("ptr addrspace(1)")
        )
    }

    fn row(&self, pointer: &str) -> String {
        let Formula { operands, result, body } = self;
        let count = operands.len();
        let load = |(index, (ty, name))| {
            format!(
                "%{name}.at = getelementptr [{count} x [{CELL} x i8]], {pointer} %in, i32 %row, i32 {index}
                %{name} = load {ty}, {pointer} %{name}.at, align {CELL}\n"
            )
        };
        format!(
            "{}{body}
            %r.at = getelementptr [{CELL} x i8], {pointer} %out, i32 %row
            store {result} %r, {pointer} %r.at, align {CELL}
            ret void\n",
            operands.iter().zip('a'..).enumerate().map(load).collect::<String>()
        )
    }
}

fn table<const N: usize>(rows: &[[u128; N]]) -> Vec<u8> {
    rows.iter().flatten().flat_map(|cell| cell.to_le_bytes()).collect()
}

fn cells(bytes: &[u8], count: usize) -> Vec<u128> {
    bytes.as_chunks().0.iter().take(count).map(|&cell| u128::from_le_bytes(cell)).collect()
}

fn launch<const N: usize>(operands: Operands, rows: &[[u128; N]]) -> Launch {
    let size = if operands == Operands::Divergent { LANES } else { 1 };
    let whole: Vec<_> = rows.iter().copied().cycle().take(rows.len().next_multiple_of(size)).collect();
    let buffers = [vec![0; whole.len() * CELL], table(&whole)].map(Argument::Buffer);
    Launch::new((whole.len() / size) as u32, size as u32, buffers.into())
}
