//! Immediates that are written as calls, such as `hwreg(HW_REG_MODE, 0, 4)` and `vmcnt(0)`: their
//! names, their bit layouts, and how llc prints them.

use std::fmt::{self, Write};

use crate::table::CONSTANTS;
use crate::{Counter, Feature, Generation, ProcessorSet, Syntax, Target};

/// Some bits of a 16-bit immediate. vmcnt has a second run of them, above the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    shift: u8,
    width: u8,
    high_width: u8,
}

const HIGH_SHIFT: u32 = 14;

impl Field {
    pub const fn new(shift: u8, width: u8) -> Field {
        Field { shift, width, high_width: 0 }
    }

    pub fn all_ones(fields: impl IntoIterator<Item = Field>) -> u16 {
        fields.into_iter().fold(0, |bits, field| field.set(bits, field.max()))
    }

    pub fn get(self, bits: u16) -> u16 {
        bits >> self.shift & ones(self.width) | (bits >> HIGH_SHIFT & ones(self.high_width)) << self.width
    }

    pub fn set(self, bits: u16, value: u16) -> u16 {
        let spread = |value: u16| {
            (value & ones(self.width)) << self.shift
                | (value >> self.width & ones(self.high_width)) << HIGH_SHIFT
        };
        bits & !spread(u16::MAX) | spread(value)
    }

    fn max(self) -> u16 {
        ones(self.width + self.high_width)
    }

    fn checked_set(self, bits: u16, value: i64, what: &str) -> Result<u16, String> {
        let fitting = u16::try_from(value).ok().filter(|&value| value <= self.max());
        let value = fitting.ok_or_else(|| format!("{what} must be from 0 to {}, not {value}", self.max()))?;
        Ok(self.set(bits, value))
    }
}

fn ones(width: u8) -> u16 {
    (1 << width) - 1
}

/// The fields of `s_waitcnt`.
pub(crate) fn waitcnt_fields(target: &Target) -> [(Counter, Field); 3] {
    let split_vm = Field { shift: 0, width: 4, high_width: 2 };
    let (vm, exp, lgkm) = match target.generation {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => (Field::new(0, 4), 4, Field::new(8, 4)),
        Generation::Gfx9 => (split_vm, 4, Field::new(8, 4)),
        Generation::Gfx10 => (split_vm, 4, Field::new(8, 6)),
        Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => (Field::new(10, 6), 0, Field::new(4, 6)),
    };
    [(Counter::Vm, vm), (Counter::Exp, Field::new(exp, 3)), (Counter::Lgkm, lgkm)]
}

pub(crate) const VA_VDST: Field = Field::new(12, 4);
pub(crate) const VM_VSRC: Field = Field::new(2, 3);
const DEPCTR_FIELDS: [(&str, Field); 7] = [
    ("depctr_hold_cnt", Field::new(7, 1)),
    ("depctr_sa_sdst", Field::new(0, 1)),
    ("depctr_va_vdst", VA_VDST),
    ("depctr_va_sdst", Field::new(9, 3)),
    ("depctr_va_ssrc", Field::new(8, 1)),
    ("depctr_va_vcc", Field::new(1, 1)),
    ("depctr_vm_vsrc", VM_VSRC),
];

/// `depctr_hold_cnt` came with gfx10.3.
fn depctr_fields(target: &Target) -> &'static [(&'static str, Field)] {
    &DEPCTR_FIELDS[usize::from(!target.has(Feature::Gfx10BEncoding))..]
}

/// The immediate of an `s_wait_alu` that waits for nothing.
pub(crate) fn depctr_default(target: &Target) -> u16 {
    Field::all_ones(depctr_fields(target).iter().map(|row| row.1))
}

const DELAYS: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
const DELAY_FIELDS: [(&str, Field, &[&str]); 3] = [
    ("instid0", Field::new(0, 4), DELAYS),
    ("instskip", Field::new(4, 3), SKIPS),
    ("instid1", Field::new(7, 4), DELAYS),
];

/// What an `s_delay_alu` has a later instruction wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValuDelay {
    /// The instructions between the `s_delay_alu` and the one that waits.
    pub skipped: usize,
    /// It waits for the result of the nth vector instruction before it. Transcendentals are not counted.
    pub nth: usize,
}

impl ValuDelay {
    /// The `VALU_DEP_n` of an immediate.
    pub fn all_in(bits: u16) -> impl Iterator<Item = ValuDelay> {
        let [first, skipped, second] = DELAY_FIELDS.map(|row| usize::from(row.1.get(bits)));
        let both = [ValuDelay { skipped: 0, nth: first }, ValuDelay { skipped, nth: second }];
        both.into_iter().filter(|delay| (1..=4).contains(&delay.nth))
    }
}

const HWREG_FIELDS: [Field; 3] = [Field::new(0, 6), Field::new(6, 5), Field::new(11, 5)];
const MESSAGE_OPERATION: Field = Field::new(4, 3);
const MESSAGE_STREAM: Field = Field::new(8, 2);
const GS_OPERATIONS: &[&str] = &["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT"];
const SYSTEM_OPERATIONS: &[&str] = &[
    "",
    "SYSMSG_OP_ECC_ERR_INTERRUPT",
    "SYSMSG_OP_REG_RD",
    "SYSMSG_OP_HOST_TRAP_ACK",
    "SYSMSG_OP_TTRACE_PC",
];
const INDEXED_OPERANDS: &[&str] = &["SRC0", "SRC1", "SRC2", "DST"];
const SWIZZLES: &[&str] = &["QUAD_PERM", "BITMASK_PERM", "SWAP", "REVERSE", "BROADCAST", "FFT", "ROTATE"];
const VERSIONS: &[(&str, u16)] =
    &[("UC_VERSION_GFX7", 0), ("UC_VERSION_GFX10", 4), ("UC_VERSION_GFX11", 6), ("UC_VERSION_GFX12", 9)];
const VERSION_BITS: &[(&str, u16)] =
    &[("UC_VERSION_W64_BIT", 0x2000), ("UC_VERSION_W32_BIT", 0x4000), ("UC_VERSION_MDP_BIT", 0x8000)];

fn message_id(target: &Target) -> Field {
    Field::new(0, if target.generation >= Generation::Gfx11 { 8 } else { 4 })
}

impl Target {
    /// The value of a name that may stand in a [`Packer`]'s call, in `format:[...]` or after
    /// `s_version`: `HW_REG_MODE`, `MSG_GS_DONE`, `VALU_DEP_1`, `SRC0`, `QUAD_PERM`, `BUF_FMT_32_FLOAT`.
    pub fn constant(&self, name: &str) -> Option<i64> {
        let written = [DELAYS, SKIPS, GS_OPERATIONS, SYSTEM_OPERATIONS, INDEXED_OPERANDS, SWIZZLES];
        let position = written.iter().find_map(|names| names.iter().position(|known| *known == name));
        position.map(|value| value as i64).or_else(|| {
            let first = CONSTANTS.partition_point(|row| row.0 < name);
            let mut rows = CONSTANTS[first..].iter().take_while(|row| row.0 == name);
            let row = rows.find(|&&(_, _, taken_by, _)| ProcessorSet(taken_by).contains(self.processor));
            row.map(|&(_, value, ..)| value.into()).or_else(|| {
                VERSIONS
                    .iter()
                    .chain(VERSION_BITS)
                    .find(|&&(known, _)| known == name)
                    .map(|&(_, value)| value.into())
            })
        })
    }

    /// The immediate that `{ id: 1, size: 4 }` or `{ export_ready: 1 }` stands for, and the kind of operand that it is.
    pub fn structured_immediate(&self, fields: &[(&str, i64)]) -> Result<(u16, Syntax), String> {
        let (event, bit) = if self.generation >= Generation::Gfx12 {
            ("export_ready", 1)
        } else {
            ("dont_wait_export_ready", 0)
        };
        if let [(name, value)] = *fields
            && name == event
        {
            return Ok((Field::new(bit, 1).checked_set(0, value, name)?, Syntax::WaitEvent));
        }
        let mut arguments = [None; 3];
        for &(name, value) in fields {
            let index = ["id", "offset", "size"].iter().position(|known| *known == name);
            let index = index.ok_or_else(|| format!("{} has no field `{name}` here", self.processor))?;
            if arguments[index].replace(value).is_some() {
                return Err(format!("`{name}` is given twice"));
            }
        }
        let [id, offset, size] = arguments;
        let arguments = [id.unwrap_or(0), offset.unwrap_or(0), size.unwrap_or(32)];
        Ok((Packer(Call::Hwreg).pack(None, &arguments, self)?, Syntax::Hwreg))
    }

    /// The name with this prefix that llc prints for a value.
    pub(crate) fn constant_name(&self, prefix: &str, value: u16) -> Option<&'static str> {
        let first = CONSTANTS.partition_point(|row| row.0 < prefix);
        let mut rows = CONSTANTS[first..].iter().take_while(|(name, ..)| name.starts_with(prefix));
        rows.find_map(|&(name, own, _, printed_by)| {
            (value == own.into() && ProcessorSet(printed_by).contains(self.processor)).then_some(name)
        })
    }
}

/// A function in an operand that packs its arguments into an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packer(Call);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Call {
    Count { index: usize, saturates: bool },
    Depctr(usize),
    Delay(usize),
    Hwreg,
    Sendmsg,
    GprIdx,
    Swizzle,
}

impl Packer {
    pub fn named(name: &str) -> Option<Packer> {
        let count = |index| Call::Count { index, saturates: name.ends_with("_sat") };
        Some(Packer(match name {
            "vmcnt" | "vmcnt_sat" => count(0),
            "expcnt" | "expcnt_sat" => count(1),
            "lgkmcnt" | "lgkmcnt_sat" => count(2),
            "hwreg" => Call::Hwreg,
            "sendmsg" => Call::Sendmsg,
            "gpr_idx" => Call::GprIdx,
            "swizzle" => Call::Swizzle,
            _ => (DELAY_FIELDS.iter().position(|row| row.0 == name).map(Call::Delay))
                .or_else(|| DEPCTR_FIELDS.iter().position(|row| row.0 == name).map(Call::Depctr))?,
        }))
    }

    /// Whether it sets one field, so that more calls may follow it in the same operand, after a
    /// space, `&`, `|` or a comma.
    pub fn is_field(self) -> bool {
        matches!(self.0, Call::Count { .. } | Call::Depctr(_) | Call::Delay(_))
    }

    /// The kind of operand that it spells. A swizzle is no operand.
    pub fn syntax(self) -> Option<Syntax> {
        Some(match self.0 {
            Call::Count { .. } => Syntax::Waitcnt,
            Call::Depctr(_) => Syntax::Depctr,
            Call::Delay(_) => Syntax::Delay,
            Call::Hwreg => Syntax::Hwreg,
            Call::Sendmsg => Syntax::Sendmsg,
            Call::GprIdx => Syntax::GprIdx,
            Call::Swizzle => return None,
        })
    }

    /// The immediate after this call. `so_far` is the result of the operand's earlier calls.
    pub fn pack(self, so_far: Option<u16>, arguments: &[i64], target: &Target) -> Result<u16, String> {
        match (self.0, arguments) {
            (Call::Count { index, saturates }, &[count]) => {
                let fields = waitcnt_fields(target);
                let (counter, field) = fields[index];
                let count = if saturates && count >> (field.width + field.high_width) != 0 {
                    field.max().into()
                } else {
                    count
                };
                let bits = so_far.unwrap_or_else(|| Field::all_ones(fields.map(|row| row.1)));
                field.checked_set(bits, count, counter.name())
            }
            (Call::Depctr(index), &[count]) => {
                let (name, field) = DEPCTR_FIELDS[index];
                if !depctr_fields(target).contains(&(name, field)) {
                    return Err(format!("{} has no `{name}`", target.processor));
                }
                field.checked_set(so_far.unwrap_or_else(|| depctr_default(target)), count, name)
            }
            (Call::Delay(index), &[value]) => {
                let (name, field, _) = DELAY_FIELDS[index];
                field.checked_set(so_far.unwrap_or(0), value, name)
            }
            (Call::Count { .. } | Call::Depctr(_) | Call::Delay(_), _) => Err("expected one value".into()),
            (Call::Hwreg, &[id]) => self.pack(None, &[id, 0, 32], target),
            (Call::Hwreg, &[id, offset, size @ 1..=32]) => {
                let bits = HWREG_FIELDS[0].checked_set(0, id, "the hardware register")?;
                Ok(HWREG_FIELDS[2]
                    .set(HWREG_FIELDS[1].checked_set(bits, offset, "the first bit")?, size as u16 - 1))
            }
            (Call::Hwreg, _) => {
                Err("expected a register, or a register, a first bit and 1 to 32 bits".into())
            }
            (Call::Sendmsg, [_] | [_, _] | [_, _, _]) => {
                let fields = [
                    (message_id(target), "the message"),
                    (MESSAGE_OPERATION, "the operation"),
                    (MESSAGE_STREAM, "the stream"),
                ];
                let mut parts = fields.iter().zip(arguments);
                parts.try_fold(0, |bits, ((field, what), &value)| {
                    Ok(bits | field.checked_set(0, value, what)?)
                })
            }
            (Call::Sendmsg, _) => Err("expected a message, and at most an operation and a stream".into()),
            (Call::GprIdx, _) => arguments.iter().try_fold(0, |bits, &operand| match operand {
                0..4 => Ok(bits | 1 << operand),
                _ => Err("expected SRC0, SRC1, SRC2 or DST".into()),
            }),
            (Call::Swizzle, _) => swizzle(arguments).ok_or_else(|| "this is not a valid swizzle".into()),
        }
    }

    /// The argument that the string in `swizzle(BITMASK_PERM, "01pi0")` stands for.
    pub fn swizzle_mask(text: &str) -> Option<i64> {
        let masks = text.bytes().try_fold(0, |masks: i64, control| {
            let (and, or, xor) = match control {
                b'0' => (0, 0, 0),
                b'1' => (0, 1, 0),
                b'p' => (1, 0, 0),
                b'i' => (1, 0, 1),
                _ => return None,
            };
            Some(masks << 1 | and | or << 5 | xor << 10)
        });
        masks.filter(|_| text.len() == 5)
    }
}

/// The offset of `ds_swizzle_b32`. Most modes are three 5-bit masks: and, or, xor.
fn swizzle(arguments: &[i64]) -> Option<u16> {
    let (&mode, arguments) = arguments.split_first()?;
    let is_group = |size: i64| (size as u64).is_power_of_two();
    let bits = match (*SWIZZLES.get(usize::try_from(mode).ok()?)?, arguments) {
        ("QUAD_PERM", [_, _, _, _]) => 0x8000 | crate::Modifier::QuadPerm.pack_list(arguments).ok()?,
        ("BITMASK_PERM", &[masks @ 0..0x8000]) => masks,
        ("SWAP", &[size @ 1..=16]) if is_group(size) => 0x1f | size << 10,
        ("REVERSE", &[size @ 2..=32]) if is_group(size) => 0x1f | (size - 1) << 10,
        ("BROADCAST", &[size @ 2..=32, lane @ 0..32]) if is_group(size) && lane < size => {
            (32 - size) | lane << 5
        }
        ("FFT", &[mask @ 0..32]) => 0xe000 | mask,
        ("ROTATE", &[direction @ 0..=1, count @ 0..32]) => 0xc000 | direction << 10 | count << 5,
        _ => return None,
    };
    Some(bits as u16)
}

/// Writes an immediate in one of the symbolic syntaxes, or as a number where they cannot spell it.
pub(crate) fn write(out: &mut String, syntax: Syntax, bits: u16, target: &Target) -> fmt::Result {
    match syntax {
        Syntax::Waitcnt => {
            write_counts(out, &waitcnt_fields(target).map(|(counter, field)| (counter.name(), field)), bits)
        }
        Syntax::Depctr if bits & !depctr_default(target) == 0 => {
            write_counts(out, depctr_fields(target), bits)
        }
        Syntax::Delay => write_delay(out, bits),
        Syntax::Hwreg => write_hwreg(out, bits, target),
        Syntax::Sendmsg => write_message(out, bits, target),
        Syntax::GprIdx if bits < 16 => {
            let names = INDEXED_OPERANDS.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
            write!(out, "gpr_idx({})", names.map(|(_, name)| *name).collect::<Vec<_>>().join(","))
        }
        Syntax::Depctr
        | Syntax::GprIdx
        | Syntax::WaitEvent
        | Syntax::Hex
        | Syntax::Constant
        | Syntax::Decimal => {
            write!(out, "{bits:#x}")
        }
    }
}

/// Writes the fields that wait, or all of them if none does.
fn write_counts(out: &mut String, fields: &[(&str, Field)], bits: u16) -> fmt::Result {
    let waits = |field: &Field| field.get(bits) != field.max();
    let none_waits = !fields.iter().any(|(_, field)| waits(field));
    for (index, (name, field)) in fields.iter().filter(|(_, field)| none_waits || waits(field)).enumerate() {
        out.extend((index > 0).then_some(' '));
        out.push_str(name);
        out.push('(');
        out.push_str(itoa::Buffer::new().format(field.get(bits)));
        out.push(')');
    }
    Ok(())
}

fn write_delay(out: &mut String, bits: u16) -> fmt::Result {
    let has_name = |(_, field, names): &(_, Field, &[&str])| usize::from(field.get(bits)) < names.len();
    if bits == 0 || bits >> 11 != 0 || !DELAY_FIELDS.iter().all(has_name) {
        return write!(out, "{bits}");
    }
    for (index, (name, field, names)) in DELAY_FIELDS.iter().filter(|row| row.1.get(bits) != 0).enumerate() {
        write!(
            out,
            "{}{name}({})",
            if index == 0 { "" } else { " | " },
            names[usize::from(field.get(bits))]
        )?;
    }
    Ok(())
}

fn write_hwreg(out: &mut String, bits: u16, target: &Target) -> fmt::Result {
    let [id, offset, last] = HWREG_FIELDS.map(|field| field.get(bits));
    match target.constant_name("HW_REG_", id) {
        Some(name) => write!(out, "hwreg({name}")?,
        None => write!(out, "hwreg({id}")?,
    }
    if (offset, last) == (0, 31) { write!(out, ")") } else { write!(out, ", {offset}, {})", last + 1) }
}

fn write_message(out: &mut String, bits: u16, target: &Target) -> fmt::Result {
    let id = message_id(target).get(bits);
    let (operation, stream) = (MESSAGE_OPERATION.get(bits), MESSAGE_STREAM.get(bits));
    let name_in =
        |names: &[&'static str]| names.get(usize::from(operation)).copied().filter(|name| !name.is_empty());
    let has_operations = target.generation < Generation::Gfx11;
    match (target.constant_name("MSG_", id), name_in(GS_OPERATIONS), name_in(SYSTEM_OPERATIONS)) {
        _ if bits >> 10 != 0 => write!(out, "{bits}"),
        (Some(name @ ("MSG_GS" | "MSG_GS_DONE")), Some(emit), _) if operation != 0 => {
            write!(out, "sendmsg({name}, {emit}, {stream})")
        }
        (Some("MSG_GS_DONE"), ..) if bits == id => write!(out, "sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
        (Some("MSG_SYSMSG"), _, Some(operation))
            if has_operations && stream == 0 && operation != "SYSMSG_OP_HOST_TRAP_ACK" =>
        {
            write!(out, "sendmsg(MSG_SYSMSG, {operation})")
        }
        (Some(name), ..) if bits == id && !matches!(name, "MSG_GS" | "MSG_SYSMSG") => {
            write!(out, "sendmsg({name})")
        }
        _ if has_operations && bits & 0x80 == 0 => write!(out, "sendmsg({id}, {operation}, {stream})"),
        _ if bits == id => write!(out, "sendmsg({id}, 0, 0)"),
        _ => write!(out, "{bits}"),
    }
}

/// The operand of `s_version`.
pub(crate) fn write_version(out: &mut String, bits: u16) -> fmt::Result {
    if bits & 0x1f00 != 0 {
        return write!(out, "{bits:#x}");
    }
    let name = VERSIONS.iter().find(|&&(_, number)| number == bits & 0xff);
    let mut text = name.map_or_else(|| (bits & 0xff).to_string(), |&(name, _)| name.to_owned());
    for (name, _) in VERSION_BITS.iter().filter(|&&(_, bit)| bits & bit != 0) {
        text = if text.contains('|') { format!("({text})|{name}") } else { format!("{text}|{name}") };
    }
    out.write_str(&text)
}

/// The offset of `ds_swizzle_b32`, by the first mode that gives these very bits.
pub(crate) fn write_swizzle(out: &mut String, bits: u16, target: &Target) -> fmt::Result {
    let field = |shift: u16, width: u8| i64::from(bits >> shift & ones(width));
    let (and, or, xor) = (field(0, 5), field(5, 5), field(10, 5));
    let control = |bit: i64| match (and >> bit & 1, (or | xor) >> bit & 1) {
        (0, 0) => '0',
        (0, _) => '1',
        (_, 0) => 'p',
        _ => 'i',
    };
    let masks: String = (0..5).rev().map(control).collect();
    let modes: [(&str, &[i64]); 7] = [
        ("QUAD_PERM", &[0, 2, 4, 6].map(|shift| field(shift, 2))),
        ("SWAP", &[xor]),
        ("REVERSE", &[xor + 1]),
        ("BROADCAST", &[32 - and, or]),
        ("BITMASK_PERM", &[Packer::swizzle_mask(&masks).unwrap_or(-1)]),
        ("FFT", &[and]),
        ("ROTATE", &[xor & 1, or]),
    ];
    let gives_bits = |&(mode, arguments): &(&str, &[i64])| {
        let number = target.constant(mode).filter(|_| bits < 0xc000 || target.generation >= Generation::Gfx9);
        number.and_then(|number| swizzle(&[&[number], arguments].concat())) == Some(bits)
    };
    match modes.into_iter().find(gives_bits) {
        Some((mode @ "BITMASK_PERM", _)) => write!(out, "swizzle({mode},\"{masks}\")"),
        Some((mode, arguments)) => {
            write!(out, "swizzle({mode}")?;
            arguments.iter().try_for_each(|argument| write!(out, ",{argument}"))?;
            out.write_char(')')
        }
        None => write!(out, "{bits}"),
    }
}
