//! What follows the operands of an instruction: `offset:16 glc`.

use enumset::{EnumSet, EnumSetType, enum_set, enum_set_union};

use crate::Target;

/// How a modifier is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModifierSyntax {
    /// The name alone: `glc`. The assembler also takes `noglc`, which sets nothing.
    Flag,
    /// `offset:16`. The value may also be a name that [`Modifier::value_named`] knows, or a call
    /// that a [`Packer`](crate::Packer) packs.
    Value,
    /// `op_sel:[0,1,0]`, which [`Modifier::pack_list`] packs.
    List,
}

macro_rules! modifiers {
    ($($variant:ident $name:literal $syntax:ident $max:literal,)*) => {
        /// In the order in which llc prints them.
        #[derive(Debug, Hash, PartialOrd, Ord, EnumSetType)]
        #[enumset(repr = "u128")]
        pub enum Modifier { $($variant),* }

        impl Modifier {
            pub fn named(name: &str) -> Option<Modifier> {
                match name {
                    $($name => Some(Modifier::$variant),)*
                    "inst_offset" => Some(Modifier::Offset),
                    _ => None,
                }
            }

            pub const fn name(self) -> &'static str {
                match self { $(Modifier::$variant => $name),* }
            }

            pub const fn syntax(self) -> ModifierSyntax {
                match self { $(Modifier::$variant => ModifierSyntax::$syntax),* }
            }

            const fn highest(self) -> i64 {
                match self { $(Modifier::$variant => $max),* }
            }
        }

        /// The modifiers whose value fits a byte.
        const NARROW: u128 = 0 $(| (($max > 0 && $max < 256) as u128) << Modifier::$variant as u32)*;
    };
}

modifiers! {
    Dfmt "dfmt" Value 15,
    Nfmt "nfmt" Value 7,
    Format "format" List 127,
    Idxen "idxen" Flag 0,
    Offen "offen" Flag 0,
    Addr64 "addr64" Flag 0,
    Offset "offset" Value 0xff_ffff,
    Offset0 "offset0" Value 255,
    Offset1 "offset1" Value 255,
    Gds "gds" Flag 0,
    Dmask "dmask" Value 15,
    Dim "dim" Value 7,
    Unorm "unorm" Flag 0,
    Glc "glc" Flag 0,
    Sc0 "sc0" Flag 0,
    Slc "slc" Flag 0,
    Nt "nt" Flag 0,
    Dlc "dlc" Flag 0,
    Scc "scc" Flag 0,
    Sc1 "sc1" Flag 0,
    ScaleOffset "scale_offset" Flag 0,
    Th "th" Value 7,
    Scope "scope" Value 3,
    Nv "nv" Flag 0,
    Lds "lds" Flag 0,
    R128 "r128" Flag 0,
    A16 "a16" Flag 0,
    Tfe "tfe" Flag 0,
    Lwe "lwe" Flag 0,
    Da "da" Flag 0,
    D16 "d16" Flag 0,
    Done "done" Flag 0,
    Compr "compr" Flag 0,
    Vm "vm" Flag 0,
    RowEn "row_en" Flag 0,
    High "high" Flag 0,
    Bitop3 "bitop3" Value 255,
    IndexKey "index_key" Value 3,
    MatrixAFmt "matrix_a_fmt" Value 7,
    MatrixBFmt "matrix_b_fmt" Value 7,
    MatrixAScale "matrix_a_scale" Value 1,
    MatrixBScale "matrix_b_scale" Value 1,
    MatrixAScaleFmt "matrix_a_scale_fmt" Value 3,
    MatrixBScaleFmt "matrix_b_scale_fmt" Value 3,
    MatrixAReuse "matrix_a_reuse" Flag 0,
    MatrixBReuse "matrix_b_reuse" Flag 0,
    OpSel "op_sel" List 15,
    OpSelHi "op_sel_hi" List 15,
    NegLo "neg_lo" List 15,
    NegHi "neg_hi" List 15,
    Cbsz "cbsz" Value 7,
    Abid "abid" Value 15,
    Blgp "blgp" Value 7,
    Neg "neg" List 7,
    ScaleSel "scale_sel" Value 15,
    ByteSel "byte_sel" Value 3,
    Clamp "clamp" Flag 0,
    Mul "mul" Value 4,
    Div "div" Value 2,
    DstSel "dst_sel" Value 6,
    DstUnused "dst_unused" Value 2,
    Src0Sel "src0_sel" Value 6,
    Src1Sel "src1_sel" Value 6,
    Dpp8 "dpp8" List 0xff_ffff,
    QuadPerm "quad_perm" List 255,
    RowShl "row_shl" Value 15,
    RowShr "row_shr" Value 15,
    RowRor "row_ror" Value 15,
    WaveShl "wave_shl" Value 1,
    WaveRol "wave_rol" Value 1,
    WaveShr "wave_shr" Value 1,
    WaveRor "wave_ror" Value 1,
    RowMirror "row_mirror" Flag 0,
    RowHalfMirror "row_half_mirror" Flag 0,
    RowBcast "row_bcast" Value 31,
    RowNewbcast "row_newbcast" Value 15,
    RowShare "row_share" Value 15,
    RowXmask "row_xmask" Value 15,
    RowMask "row_mask" Value 15,
    BankMask "bank_mask" Value 15,
    BoundCtrl "bound_ctrl" Value 1,
    Fi "fi" Value 1,
    WaitExp "wait_exp" Value 7,
    WaitVdst "wait_vdst" Value 15,
    WaitVaVdst "wait_va_vdst" Value 15,
    WaitVmVsrc "wait_vm_vsrc" Value 1,
}

/// The values of `th:` by the kind of access. Value 3 is `BYPASS` at system scope.
pub(crate) const LOAD_HINTS: [&str; 8] = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""];
pub(crate) const STORE_HINTS: [&str; 8] = ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
pub(crate) const ATOMIC_HINTS: [&str; 8] =
    ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""];

impl Modifier {
    /// The cache bits that each take an access past one more cache.
    pub const BYPASS_BITS: EnumSet<Modifier> = enum_set!(Modifier::Glc | Modifier::Dlc | Modifier::Scc);
    /// The cache bits that spell a scope.
    pub const SCOPE_BITS: EnumSet<Modifier> = enum_set!(Modifier::Sc0 | Modifier::Sc1 | Modifier::Scope);
    /// The cache bits that say how long a line is to be kept.
    pub const POLICY_BITS: EnumSet<Modifier> =
        enum_set!(Modifier::Slc | Modifier::Nt | Modifier::Nv | Modifier::Th);
    /// The cache bits of an access that is meant to see, or be seen by, waves behind other caches.
    pub const COHERENCE_BITS: EnumSet<Modifier> =
        enum_set_union!(Modifier::BYPASS_BITS, Modifier::SCOPE_BITS);
    /// All of LLVM's cache policy operand (`CPol`) that bears on caches.
    pub const CACHE_BITS: EnumSet<Modifier> =
        enum_set_union!(Modifier::COHERENCE_BITS, Modifier::POLICY_BITS);

    /// The bit of `th:` that makes an atomic return the old value.
    pub const TH_ATOMIC_RETURN: i64 = 1;

    /// The names of its values from 0 up, and the prefix that they share.
    pub(crate) fn value_names(self) -> (&'static str, &'static [&'static str]) {
        use Modifier::*;
        match self {
            Scope => ("SCOPE_", &["CU", "SE", "DEV", "SYS"]),
            Dim => (
                "SQ_RSRC_IMG_",
                &["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"],
            ),
            DstSel | Src0Sel | Src1Sel => {
                ("", &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"])
            }
            DstUnused => ("UNUSED_", &["PAD", "SEXT", "PRESERVE"]),
            MatrixAFmt | MatrixBFmt => ("MATRIX_FMT_", &["FP8", "BF8", "FP6", "BF6", "FP4"]),
            MatrixAScale | MatrixBScale => ("MATRIX_SCALE_", &["ROW0", "ROW1"]),
            MatrixAScaleFmt | MatrixBScaleFmt => ("MATRIX_SCALE_FMT_", &["E8", "E5M3", "E4M3"]),
            _ => ("", &[]),
        }
    }

    /// The value of a name after the colon, such as `SCOPE_DEV`, `TH_LOAD_NT` or `2D`, or of one in
    /// the list after `format:`.
    pub fn value_named(self, name: &str, target: &Target) -> Option<i64> {
        let position = |names: &[&str], name: &str| {
            names.iter().position(|known| *known == name && !name.is_empty()).map(|value| value as i64)
        };
        match self {
            Modifier::Format => target.constant(name).filter(|_| name.starts_with("BUF_")),
            Modifier::Th => match name.strip_prefix("TH_")?.split_once('_') {
                None => (name == "TH_DEFAULT").then_some(0),
                Some(("LOAD" | "STORE", "BYPASS")) => Some(3),
                Some(("ATOMIC", "RT_RETURN")) => Some(Modifier::TH_ATOMIC_RETURN),
                Some(("LOAD", hint)) => position(&LOAD_HINTS, hint),
                Some(("STORE", hint)) => position(&STORE_HINTS, hint),
                Some(("ATOMIC", hint)) => position(&ATOMIC_HINTS, hint),
                Some(_) => None,
            },
            _ => {
                let (prefix, names) = self.value_names();
                position(names, name.strip_prefix(prefix).or((self == Modifier::Dim).then_some(name))?)
            }
        }
    }

    /// The bits of each item, and how many items there may be.
    pub(crate) fn list_layout(self) -> (u32, std::ops::RangeInclusive<usize>) {
        match self {
            Modifier::Dpp8 => (3, 8..=8),
            Modifier::QuadPerm => (2, 4..=4),
            _ => (1, 1..=4),
        }
    }

    /// The value of a list in brackets. `format:` also takes a plain number, which needs no packing.
    pub fn pack_list(self, items: &[i64]) -> Result<i64, String> {
        if self == Modifier::Format {
            return Ok(items.iter().fold(0, |format, part| format | part));
        }
        let (bits, count) = self.list_layout();
        if !count.contains(&items.len()) || items.iter().any(|item| item >> bits != 0) {
            let limit = if count.start() == count.end() { "" } else { "up to " };
            let highest = (1 << bits) - 1;
            return Err(format!(
                "`{}` takes {limit}{} numbers from 0 to {highest}",
                self.name(),
                count.end()
            ));
        }
        Ok(items.iter().rev().fold(0, |packed, item| packed << bits | item))
    }

    fn takes(self, value: i64) -> bool {
        use Modifier::*;
        let lowest = match self {
            Offset => -self.highest() - 1,
            Mul | Div | RowShl | RowShr | RowRor | WaveShl | WaveRol | WaveShr | WaveRor => 1,
            _ => 0,
        };
        let is_gap = (self == Mul && value == 3) || (self == RowBcast && value % 16 != 15);
        (lowest..=self.highest()).contains(&value) && !is_gap
    }

    const fn bit(self) -> u128 {
        1 << self as u32
    }
}

impl Target {
    /// The value of `format:[BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_FLOAT]`, given the two names without
    /// their prefixes. From gfx10 on, the pair stands for one of the joint formats.
    pub fn buffer_format(&self, data: Option<&str>, number: Option<&str>) -> Option<i64> {
        let (data, number) = (data.unwrap_or("8"), number.unwrap_or("UNORM"));
        if self.generation >= crate::Generation::Gfx10 {
            return self.constant(&format!("BUF_FMT_{data}_{number}"));
        }
        let number = self.number_formats().iter().position(|known| *known == number)?;
        Some((DATA_FORMATS.split(' ').position(|known| known == data)? | number << 4) as i64)
    }

    /// Before gfx10, the two names of a format, without their prefixes. Each is absent where it is the default.
    pub(crate) fn buffer_format_names(&self, format: usize) -> [Option<&'static str>; 2] {
        let (data, number) = (format & 15, format >> 4);
        [
            DATA_FORMATS.split(' ').nth(data).filter(|_| data != 1),
            self.number_formats().get(number).copied().filter(|_| number != 0),
        ]
    }

    fn number_formats(&self) -> [&'static str; 8] {
        let sixth = if self.generation < crate::Generation::Gfx8 { "SNORM_OGL" } else { "RESERVED_6" };
        ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"]
    }
}

const DATA_FORMATS: &str = "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 \
                            16_16_16_16 32_32_32 32_32_32_32 RESERVED_15";

/// The set of these modifiers, for the generated table.
pub(crate) const fn modifier_bits(mut modifiers: &[Modifier]) -> u128 {
    let mut bits = 0;
    while let [first, rest @ ..] = modifiers {
        bits |= first.bit();
        modifiers = rest;
    }
    bits
}

/// The modifiers of one instruction, with their values.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// A `u128` in halves, which need no 16-byte alignment.
    present: [u64; 2],
    /// The value of `offset` or `dpp8`. No instruction has both.
    wide: i32,
    /// The other values, in the order of their modifiers.
    narrow: [u8; 12],
}

impl Modifiers {
    pub const NONE: Modifiers = Modifiers { present: [0; 2], wide: 0, narrow: [0; 12] };

    /// Sets a modifier, or replaces its value. A flag ignores the value.
    pub fn set(&mut self, modifier: Modifier, value: i64) -> Result<(), String> {
        if modifier.syntax() != ModifierSyntax::Flag {
            if !modifier.takes(value) {
                return Err(format!("{value} is out of range for `{}`", modifier.name()));
            }
            if NARROW & modifier.bit() == 0 {
                self.wide = value as i32;
            } else {
                let rank = self.rank(modifier);
                if !self.has(modifier) {
                    if (self.bits() & NARROW).count_ones() as usize == self.narrow.len() {
                        return Err("no instruction takes this many modifiers".into());
                    }
                    self.narrow[rank..].rotate_right(1);
                }
                self.narrow[rank] = value as u8;
            }
        }
        self.present[modifier as usize / 64] |= 1 << (modifier as usize % 64);
        Ok(())
    }

    /// Sets a flag.
    pub fn insert(&mut self, flag: Modifier) {
        debug_assert_eq!(flag.syntax(), ModifierSyntax::Flag);
        self.present[flag as usize / 64] |= 1 << (flag as usize % 64);
    }

    pub fn has(&self, modifier: Modifier) -> bool {
        self.bits() & modifier.bit() != 0
    }

    /// The value of a modifier that is present. A flag's is 1.
    pub fn get(&self, modifier: Modifier) -> Option<i64> {
        self.has(modifier).then(|| match modifier.syntax() {
            ModifierSyntax::Flag => 1,
            _ if NARROW & modifier.bit() == 0 => self.wide.into(),
            _ => self.narrow[self.rank(modifier)].into(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.present == [0; 2]
    }

    pub fn present(&self) -> EnumSet<Modifier> {
        EnumSet::from_repr_truncated(self.bits())
    }

    pub(crate) fn bits(&self) -> u128 {
        u128::from(self.present[1]) << 64 | u128::from(self.present[0])
    }

    fn rank(&self, modifier: Modifier) -> usize {
        (self.bits() & NARROW & (modifier.bit() - 1)).count_ones() as usize
    }
}

impl std::fmt::Debug for Modifiers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let entry = |modifier: Modifier| Some((modifier.name(), self.get(modifier)?));
        f.debug_map().entries(self.present().iter().filter_map(entry)).finish()
    }
}
