//! One LLVM opcode, as the oracle describes it.

use anyhow::{Context, Result};

use super::oracle::Machine;

pub struct Descriptor {
    /// The instruction with register 4N in operand N, and every immediate 0.
    pub text: String,
    /// LLVM's own name, such as `V_ADD_F32_e32_gfx12`.
    pub opcode: String,
    pub size: u8,
    flags: u64,
    /// How many of the operands are results.
    pub results: usize,
    /// The cycles for which it holds its busiest unit.
    pub occupancy: u8,
    /// The cycles until its result is ready, or 0 where the scheduling model does not say.
    pub latency: u16,
    pub reads: String,
    pub writes: String,
    pub operands: Vec<Operand>,
}

#[derive(Clone)]
pub struct Operand {
    pub kind: u8,
    pub tied_to: Option<usize>,
    pub width: u8,
    /// The register files of its class: `v`, `h` for halves, `a` and `s`.
    pub files: String,
    /// A scalar class whose width follows the wave size.
    pub is_lane_mask: bool,
}

/// Bits of `TSFlags`. They have no installed header, and move between releases.
#[derive(Clone, Copy)]
pub enum Flag {
    Salu = 0,
    Sop1 = 2,
    Sop2 = 3,
    Sopc = 4,
    Sopk = 5,
    Sopp = 6,
    Vop1 = 7,
    Vop2 = 8,
    Vopc = 9,
    Vop3 = 10,
    Vop3p = 12,
    Vintrp = 13,
    Sdwa = 14,
    Dpp = 15,
    Transcendental = 16,
    Mubuf = 17,
    Mtbuf = 18,
    Smem = 19,
    Mimg = 20,
    Vimage = 21,
    Vsample = 22,
    Export = 23,
    Flat = 24,
    Ds = 25,
    LdsDirect = 28,
    Vinterp = 29,
    Vopd3 = 30,
    Gather = 37,
    Dot = 55,
    AtomicWithResult = 58,
}

/// Values of `AMDGPU::OperandType`, which has no installed header either.
impl Operand {
    pub fn is_branch_target(&self) -> bool {
        self.kind == 4
    }

    /// Whether a constant may stand in the place of its register.
    pub fn takes_constants(&self) -> bool {
        (15..=48).contains(&self.kind)
    }

    /// The constant of `v_fmaak_f32` and its kin.
    pub fn is_fixed_literal(&self) -> bool {
        (43..=45).contains(&self.kind)
    }

    /// The hardware reads an inline constant here in the wrong type, so the assembler spends a literal on it.
    pub fn avoids_inline_constants(&self) -> bool {
        matches!(self.kind, 22 | 28)
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.kind, 23..=26 | 28 | 39..=41)
    }

    /// A variant of `NumberType`.
    pub fn number(&self) -> &'static str {
        match self.kind {
            16 | 27 | 34 => "I64",
            17 | 32 => "I16",
            19 | 31 | 38 | 45 | 48 => "F64",
            20 | 23 | 35 | 40 => "Bf16",
            21 | 22 | 24 | 25 | 28 | 36 | 41 | 44 => "F16",
            _ => "B32",
        }
    }
}

impl Descriptor {
    pub fn all(machine: &Machine) -> Result<Vec<Descriptor>> {
        let parse = |line| Descriptor::parse(line).with_context(|| format!("cannot read `{line}`"));
        machine.ask("opcodes", "")?.lines().map(parse).collect()
    }

    fn parse(line: &str) -> Option<Descriptor> {
        let mut fields = line.split('\t');
        let mut descriptor = Descriptor {
            text: without_comment(fields.next()?),
            opcode: fields.next()?.into(),
            size: fields.next()?.parse().ok()?,
            flags: fields.next()?.parse().ok()?,
            results: fields.next()?.parse().ok()?,
            occupancy: fields.next()?.parse().ok()?,
            latency: fields.next()?.parse().ok()?,
            reads: fields.next()?.into(),
            writes: fields.next()?.into(),
            operands: fields.next()?.split_whitespace().map(parse_operand).collect::<Option<_>>()?,
        };
        // gfx90a wants the one register of a GWS instruction even, which LLVM says with a class of pairs.
        if line.starts_with("ds_gws_") {
            descriptor.operands.iter_mut().for_each(|operand| operand.width = operand.width.min(1));
        }
        Some(descriptor)
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }

    /// Whether it exists only in the mode that writes halves of registers as `v1.l`.
    pub fn is_true16(&self) -> bool {
        self.opcode.contains("_t16") || self.operands.iter().any(|operand| operand.files.contains('h'))
    }

    pub fn is_image(&self) -> bool {
        self.text.starts_with("image_")
            && [Flag::Mimg, Flag::Vimage, Flag::Vsample].iter().any(|&f| self.has(f))
    }

    /// Whether the generation in its name allows this one. It only spares the assembler some lines.
    pub fn may_be_in(&self, generation: u8) -> bool {
        match self.opcode.rsplit('_').next() {
            Some("si" | "ci" | "gfx7") => generation <= 7,
            Some("vi" | "gfx80" | "gfx9" | "gfx90a" | "gfx940") => (8..=9).contains(&generation),
            Some("gfx10") => generation >= 10 && (generation == 10 || !self.is_image()),
            Some("gfx11" | "gfx1170") => generation >= 11 && (generation == 11 || !self.is_image()),
            Some("gfx12" | "gfx1250") => generation >= 12,
            Some("gfx13") => generation == 13,
            _ => generation <= 9 || !self.is_image(),
        }
    }
}

/// The printer puts a comment in place of a value that is not valid.
fn without_comment(text: &str) -> String {
    match text.split_once("/*").and_then(|(before, rest)| Some((before, rest.split_once("*/")?.1))) {
        Some((before, after)) => before.to_owned() + &without_comment(after),
        None => text.into(),
    }
}

fn parse_operand(text: &str) -> Option<Operand> {
    let mut fields = text.split(',');
    let (kind, tied_to) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok());
    let (width, files) = (fields.next()?.parse().ok()?, fields.next()?.to_owned());
    Some(Operand { kind, tied_to, width, is_lane_mask: fields.next()? == "mode" && files == "s", files })
}
