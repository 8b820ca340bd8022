//! What stands between the commas of an instruction.

use std::fmt;

use enumset::{EnumSet, EnumSetType};

use crate::{RegFile, RegRange};

/// One operand as the text has it. `hwreg(...)` and its kin are the integers that they stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Register {
        range: RegRange,
        half: Option<Half>,
        modifiers: EnumSet<SourceModifier>,
    },
    /// The scattered address registers of an image instruction: `[v4, v9, v[2:3]]`.
    List(RegList),
    Integer {
        value: i64,
        modifiers: EnumSet<SourceModifier>,
    },
    Float {
        value: f64,
        modifiers: EnumSet<SourceModifier>,
    },
    Special {
        source: SpecialSource,
        modifiers: EnumSet<SourceModifier>,
    },
    Off,
    Export(ExportTarget),
    /// `attr3.y` has index 3 and channel 1.
    Attribute {
        index: u8,
        channel: u8,
    },
    /// Which parameter `v_interp_mov_f32` takes: `p10`, `p20` and `p0` are 0, 1 and 2.
    Parameter(u8),
    /// An index into the program's labels.
    Label(u32),
    /// An index into the program's opaque texts, such as `sym@rel32@lo+4`. Its value is a literal.
    Text(u32),
}

/// One half of a VGPR: `v1.l` or `v1.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

#[derive(Debug, Hash, EnumSetType)]
#[enumset(repr = "u8")]
pub enum SourceModifier {
    Neg,
    Abs,
    Sext,
    /// `lit(1.0)`: encode a literal even where an inline constant would do.
    Lit,
    Lit64,
    /// `rsrcidx(v4)`: the register holds the index of a buffer's descriptor. The assembler takes it bare too.
    ResourceIndex,
}

/// A scalar source that is no register of the program's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpecialSource {
    /// Reads as zero, and discards what is written.
    Null,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    FlatScratchBaseLo,
    FlatScratchBaseHi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExportTarget {
    Color(u8),
    Depth,
    Null,
    Position(u8),
    Primitive,
    DualSourceBlend(u8),
    Parameter(u8),
}

const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

/// A float goes by its bits.
impl std::hash::Hash for Operand {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (std::mem::discriminant(self), self.modifiers()).hash(state);
        match *self {
            Operand::Register { range, half, .. } => (range, half).hash(state),
            Operand::List(list) => list.hash(state),
            Operand::Integer { value, .. } => value.hash(state),
            Operand::Float { value, .. } => value.to_bits().hash(state),
            Operand::Special { source, .. } => source.hash(state),
            Operand::Off => {}
            Operand::Export(target) => target.hash(state),
            Operand::Attribute { index, channel } => (index, channel).hash(state),
            Operand::Parameter(number) => number.hash(state),
            Operand::Label(index) | Operand::Text(index) => index.hash(state),
        }
    }
}

impl Operand {
    pub const NULL: Operand = Operand::special(SpecialSource::Null);

    pub const fn register(range: RegRange) -> Operand {
        Operand::Register { range, half: None, modifiers: EnumSet::empty() }
    }

    pub const fn integer(value: i64) -> Operand {
        Operand::Integer { value, modifiers: EnumSet::empty() }
    }

    pub const fn float(value: f64) -> Operand {
        Operand::Float { value, modifiers: EnumSet::empty() }
    }

    pub const fn special(source: SpecialSource) -> Operand {
        Operand::Special { source, modifiers: EnumSet::empty() }
    }

    /// `off`, and the registers and sources that have a name and no number: `vcc_lo`, `m0`, `null`.
    /// These names are reserved, so no symbol can hide them.
    pub fn named(name: &str) -> Option<Operand> {
        if name == "off" {
            return Some(Operand::Off);
        }
        let register = || named_register(name).map(Operand::register);
        register().or_else(|| SpecialSource::named(name).map(Operand::special))
    }

    /// `mrt0`, `attr3.y` or `p10`. These names mean something only to exports and interpolation,
    /// and are ordinary symbols elsewhere.
    pub fn named_in_graphics(name: &str) -> Option<Operand> {
        if let Some((index, channel)) = name.strip_prefix("attr").and_then(|rest| rest.split_once('.')) {
            let channel = CHANNELS.iter().position(|known| *known == channel)? as u8;
            let index = index.parse().ok().filter(|&index| index <= 32)?;
            return Some(Operand::Attribute { index, channel });
        }
        let parameter = PARAMETERS.iter().position(|known| *known == name);
        parameter
            .map(|n| Operand::Parameter(n as u8))
            .or_else(|| ExportTarget::named(name).map(Operand::Export))
    }

    /// The same operand under one more modifier, or `None` where it can take none.
    pub fn with(mut self, modifier: SourceModifier) -> Option<Operand> {
        match &mut self {
            Operand::Register { modifiers, .. }
            | Operand::Integer { modifiers, .. }
            | Operand::Float { modifiers, .. }
            | Operand::Special { modifiers, .. } => *modifiers |= modifier,
            _ => return None,
        }
        Some(self)
    }

    pub fn modifiers(&self) -> EnumSet<SourceModifier> {
        match *self {
            Operand::Register { modifiers, .. }
            | Operand::Integer { modifiers, .. }
            | Operand::Float { modifiers, .. }
            | Operand::Special { modifiers, .. } => modifiers,
            _ => EnumSet::empty(),
        }
    }

    pub fn as_register(&self) -> Option<RegRange> {
        if let Operand::Register { range, .. } = *self { Some(range) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Operand::Integer { value, .. } = *self { Some(value) } else { None }
    }

    /// Every register that it names. `vccz`, `execz` and `scc` name the register that they test.
    pub fn registers(&self) -> impl Iterator<Item = RegRange> + '_ {
        (0..).map_while(move |index| match self {
            Operand::List(list) => list.get(index),
            _ if index > 0 => None,
            Operand::Register { range, .. } => Some(*range),
            Operand::Special { source, .. } => source.register(),
            _ => None,
        })
    }

    pub(crate) fn parameter_name(number: u8) -> &'static str {
        PARAMETERS[usize::from(number) % PARAMETERS.len()]
    }

    pub(crate) fn channel_name(channel: u8) -> &'static str {
        CHANNELS[usize::from(channel) % CHANNELS.len()]
    }
}

impl From<RegRange> for Operand {
    fn from(range: RegRange) -> Operand {
        Operand::register(range)
    }
}

fn named_register(name: &str) -> Option<RegRange> {
    let (pair, first, len) = match (name.strip_suffix("_lo"), name.strip_suffix("_hi")) {
        (Some(pair), _) => (pair, 0, 1),
        (_, Some(pair)) => (pair, 1, 1),
        _ => (name, 0, 2),
    };
    let file = match pair {
        "vcc" => RegFile::Vcc,
        "exec" => RegFile::Exec,
        "flat_scratch" => RegFile::FlatScratch,
        "xnack_mask" => RegFile::XnackMask,
        "tba" => RegFile::Tba,
        "tma" => RegFile::Tma,
        _ => return (name == "m0").then_some(RegRange::M0),
    };
    Some(RegRange::new(file, first, len))
}

impl SpecialSource {
    pub(crate) fn is_aperture(self) -> bool {
        use SpecialSource::*;
        matches!(self, SharedBase | SharedLimit | PrivateBase | PrivateLimit)
    }

    fn named(name: &str) -> Option<SpecialSource> {
        Some(match name {
            "null" => SpecialSource::Null,
            "src_flat_scratch_base_lo" => SpecialSource::FlatScratchBaseLo,
            "src_flat_scratch_base_hi" => SpecialSource::FlatScratchBaseHi,
            _ => match name.strip_prefix("src_").unwrap_or(name) {
                "vccz" => SpecialSource::Vccz,
                "execz" => SpecialSource::Execz,
                "scc" => SpecialSource::Scc,
                "lds_direct" => SpecialSource::LdsDirect,
                "shared_base" => SpecialSource::SharedBase,
                "shared_limit" => SpecialSource::SharedLimit,
                "private_base" => SpecialSource::PrivateBase,
                "private_limit" => SpecialSource::PrivateLimit,
                "pops_exiting_wave_id" => SpecialSource::PopsExitingWaveId,
                _ => return None,
            },
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            SpecialSource::Null => "null",
            SpecialSource::Vccz => "src_vccz",
            SpecialSource::Execz => "src_execz",
            SpecialSource::Scc => "src_scc",
            SpecialSource::LdsDirect => "src_lds_direct",
            SpecialSource::SharedBase => "src_shared_base",
            SpecialSource::SharedLimit => "src_shared_limit",
            SpecialSource::PrivateBase => "src_private_base",
            SpecialSource::PrivateLimit => "src_private_limit",
            SpecialSource::PopsExitingWaveId => "src_pops_exiting_wave_id",
            SpecialSource::FlatScratchBaseLo => "src_flat_scratch_base_lo",
            SpecialSource::FlatScratchBaseHi => "src_flat_scratch_base_hi",
        }
    }

    fn register(self) -> Option<RegRange> {
        match self {
            SpecialSource::Vccz => Some(RegRange::new(RegFile::Vcc, 0, 2)),
            SpecialSource::Execz => Some(RegRange::new(RegFile::Exec, 0, 2)),
            SpecialSource::Scc => Some(RegRange::SCC),
            SpecialSource::LdsDirect => Some(RegRange::M0),
            _ => None,
        }
    }
}

impl ExportTarget {
    /// `null` is left to [`Operand::named`]: an export takes [`Operand::NULL`] as its target too.
    fn named(name: &str) -> Option<ExportTarget> {
        let numbered = |prefix, count| name.strip_prefix(prefix)?.parse().ok().filter(|&n: &u8| n < count);
        match name {
            "mrtz" => Some(ExportTarget::Depth),
            "prim" => Some(ExportTarget::Primitive),
            _ => (numbered("mrt", 8).map(ExportTarget::Color))
                .or(numbered("pos", 5).map(ExportTarget::Position))
                .or(numbered("dual_src_blend", 2).map(ExportTarget::DualSourceBlend))
                .or(numbered("param", 32).map(ExportTarget::Parameter)),
        }
    }
}

impl fmt::Display for ExportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ExportTarget::Color(n) => write!(f, "mrt{n}"),
            ExportTarget::Depth => f.write_str("mrtz"),
            ExportTarget::Null => f.write_str("null"),
            ExportTarget::Position(n) => write!(f, "pos{n}"),
            ExportTarget::Primitive => f.write_str("prim"),
            ExportTarget::DualSourceBlend(n) => write!(f, "dual_src_blend{n}"),
            ExportTarget::Parameter(n) => write!(f, "param{n}"),
        }
    }
}

/// Up to 13 single VGPRs, or up to 7 ranges of them: the most that any encoding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegList {
    count: u8,
    /// The first register of each entry. In a list of at most 7, their lengths follow from index 7.
    bytes: [u8; 14],
}

impl RegList {
    const MOST_RANGES: usize = 7;
    const MOST_SINGLES: usize = 13;

    /// `None` unless these are VGPRs below 256, and few enough.
    pub fn new(ranges: &[RegRange]) -> Option<RegList> {
        let short = ranges.len() <= RegList::MOST_RANGES;
        let fits =
            |range: &RegRange| range.file == RegFile::Vgpr && range.end() <= 256 && (short || range.len == 1);
        if ranges.is_empty() || ranges.len() > RegList::MOST_SINGLES || !ranges.iter().all(fits) {
            return None;
        }
        let mut list = RegList { count: ranges.len() as u8, bytes: [0; 14] };
        for (index, range) in ranges.iter().enumerate() {
            list.bytes[index] = range.first as u8;
            if short {
                list.bytes[RegList::MOST_RANGES + index] = range.len;
            }
        }
        Some(list)
    }

    fn get(&self, index: usize) -> Option<RegRange> {
        let count = usize::from(self.count);
        (index < count).then(|| {
            let len =
                if count <= RegList::MOST_RANGES { self.bytes[RegList::MOST_RANGES + index] } else { 1 };
            RegRange::new(RegFile::Vgpr, self.bytes[index].into(), len)
        })
    }
}

const _: () = assert!(size_of::<Operand>() <= 16);
