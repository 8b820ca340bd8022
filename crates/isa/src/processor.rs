//! The processors of LLVM 24 and two that it has retired, each with LLVM's own list of its features.

use std::fmt;

use enumset::{EnumSet, EnumSetType};

macro_rules! enum_features {
    ($($variant:ident = $name:literal,)*) => {
        /// A capability, bug or mode, under the name that `llc -mattr` has for it.
        #[derive(Debug, Hash, EnumSetType)]
        #[enumset(repr = "array")]
        pub enum Feature { $($variant),* }

        const FEATURE_NAMES: &[(&str, Feature)] = &[$(($name, Feature::$variant)),*];
    };
}

use Feature::*;
include!("generated/processors.rs");

/// Names from before the gfx numbers, and those that AMD's own libraries use.
const OLD_NAMES: &[(&str, &str)] = &[
    ("SI", "gfx600"),
    ("tahiti", "gfx600"),
    ("pitcairn", "gfx601"),
    ("verde", "gfx601"),
    ("hainan", "gfx602"),
    ("oland", "gfx602"),
    ("kaveri", "gfx700"),
    ("hawaii", "gfx701"),
    ("kabini", "gfx703"),
    ("mullins", "gfx703"),
    ("bonaire", "gfx704"),
    ("carrizo", "gfx801"),
    ("iceland", "gfx802"),
    ("tonga", "gfx802"),
    ("fiji", "gfx803"),
    ("polaris10", "gfx803"),
    ("polaris11", "gfx803"),
    ("tongapro", "gfx805"),
    ("stoney", "gfx810"),
    ("gfx1250rev0", "gfx1250"),
];

/// Some of the products that each processor is sold in.
const PRODUCTS: &[(&str, &[&str])] = &[
    ("gfx600", &["Radeon HD 7970", "Radeon R9 280X"]),
    ("gfx601", &["Radeon HD 7870", "Radeon HD 7770"]),
    ("gfx602", &["Radeon R7 240"]),
    ("gfx700", &["A10-7300", "FX-7600P"]),
    ("gfx701", &["FirePro W9100", "FirePro S9150"]),
    ("gfx702", &["Radeon R9 290X", "Radeon R9 390X"]),
    ("gfx703", &["E1-2100", "A4-5000"]),
    ("gfx704", &["Radeon HD 7790", "Radeon R7 260X"]),
    ("gfx801", &["A10-8700P", "FX-9800P"]),
    ("gfx802", &["Radeon R9 285", "Radeon R9 380"]),
    ("gfx803", &["Radeon R9 Fury", "Radeon RX 480", "Instinct MI6", "Instinct MI8"]),
    ("gfx805", &["FirePro S7150", "FirePro W7100"]),
    ("gfx900", &["Radeon RX Vega 56", "Radeon RX Vega 64", "Instinct MI25"]),
    ("gfx902", &["Ryzen 3 2200G", "Ryzen 5 2400G"]),
    ("gfx906", &["Instinct MI50", "Instinct MI60", "Radeon VII"]),
    ("gfx908", &["Instinct MI100"]),
    ("gfx90a", &["Instinct MI210", "Instinct MI250", "Instinct MI250X"]),
    ("gfx90c", &["Ryzen 5 4600G", "Ryzen 7 4700G"]),
    ("gfx942", &["Instinct MI300X", "Instinct MI300A", "Instinct MI325X"]),
    ("gfx950", &["Instinct MI350X", "Instinct MI355X"]),
    ("gfx1010", &["Radeon RX 5700", "Radeon RX 5700 XT"]),
    ("gfx1011", &["Radeon Pro V520", "Radeon Pro 5600M"]),
    ("gfx1012", &["Radeon RX 5500", "Radeon RX 5500 XT"]),
    ("gfx1030", &["Radeon RX 6800", "Radeon RX 6900 XT", "Radeon PRO W6800"]),
    ("gfx1031", &["Radeon RX 6700 XT"]),
    ("gfx1032", &["Radeon RX 6600"]),
    ("gfx1033", &["Steam Deck"]),
    ("gfx1034", &["Radeon RX 6500 XT"]),
    ("gfx1035", &["Radeon 680M"]),
    ("gfx1100", &["Radeon RX 7900 XTX", "Radeon RX 7900 XT", "Radeon PRO W7900"]),
    ("gfx1101", &["Radeon RX 7800 XT", "Radeon RX 7700 XT"]),
    ("gfx1102", &["Radeon RX 7600"]),
    ("gfx1103", &["Radeon 780M"]),
    ("gfx1150", &["Radeon 890M"]),
    ("gfx1151", &["Radeon 8060S"]),
    ("gfx1152", &["Radeon 860M"]),
    ("gfx1200", &["Radeon RX 9060", "Radeon RX 9060 XT"]),
    ("gfx1201", &["Radeon RX 9070", "Radeon RX 9070 XT"]),
];

impl Feature {
    pub fn named(name: &str) -> Option<Feature> {
        FEATURE_NAMES.iter().find(|(known, _)| *known == name).map(|&(_, feature)| feature)
    }

    pub fn name(self) -> &'static str {
        FEATURE_NAMES[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx6 = 6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx13,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(u8);

impl Processor {
    /// Oldest first, with the generic ones last.
    pub fn all() -> impl ExactSizeIterator<Item = Processor> + Clone {
        (0..PROCESSORS.len() as u8).map(Processor)
    }

    /// Takes a gfx name or an old one, in any case.
    pub fn named(name: &str) -> Option<Processor> {
        let old = OLD_NAMES.iter().find(|(old, _)| old.eq_ignore_ascii_case(name));
        let name = old.map_or(name, |(_, current)| current);
        Processor::all().find(|processor| processor.name().eq_ignore_ascii_case(name))
    }

    /// The position in [`Processor::all`].
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn name(self) -> &'static str {
        PROCESSORS[self.index()].0
    }

    /// The major version, the minor one and the stepping: 9, 0 and 10 for gfx90a.
    pub fn version(self) -> [u8; 3] {
        let digits = self.name()["gfx".len()..].trim_end_matches("-strict");
        let number = |text: Option<&str>, radix| text.and_then(|text| u8::from_str_radix(text, radix).ok());
        let mut parts = digits.split('-');
        let (major, rest) = digits.split_at(digits.len() - 2);
        let version = match self.is_generic() {
            true => [number(parts.next(), 10), number(parts.next(), 10), None],
            false => [number(Some(major), 10), number(rest.get(..1), 16), number(rest.get(1..), 16)],
        };
        version.map(Option::unwrap_or_default)
    }

    pub fn old_names(self) -> impl Iterator<Item = &'static str> {
        OLD_NAMES.iter().filter(move |(_, current)| *current == self.name()).map(|(old, _)| *old)
    }

    pub fn products(self) -> &'static [&'static str] {
        PRODUCTS.iter().find(|row| row.0 == self.name()).map_or(&[], |row| row.1)
    }

    /// Whether this is one of the targets whose code runs on several processors.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// Whether it is this processor, or the generic one of the other's family.
    pub fn covers(self, other: Processor) -> bool {
        // gfx908, gfx90a and gfx1250-strict belong to no family.
        let kind = |processor: Processor| processor.features() & (MaiInsts | Gfx1250Strict);
        let [major, minor, _] = other.version();
        let families = Processor::all().filter(|it| it.is_generic() && kind(*it) == kind(other));
        let earlier = families.filter(|it| it.version()[0] == major && it.version()[1] <= minor);
        self == other || earlier.max_by_key(|it| it.version()) == Some(self)
    }

    /// Whether LLVM had it only up to release 20. It has the instructions of gfx942.
    pub fn is_retired(self) -> bool {
        self.features().contains(ForceStoreSc0Sc1)
    }

    /// The features that it has when no option changes them.
    pub fn features(self) -> EnumSet<Feature> {
        PROCESSORS[self.index()].1.iter().copied().collect()
    }

    pub fn generation(self) -> Generation {
        let features = self.features();
        [
            (Gfx13, Generation::Gfx13),
            (Gfx12, Generation::Gfx12),
            (Gfx11, Generation::Gfx11),
            (Gfx10, Generation::Gfx10),
            (Gfx9, Generation::Gfx9),
            (VolcanicIslands, Generation::Gfx8),
            (SeaIslands, Generation::Gfx7),
            (SouthernIslands, Generation::Gfx6),
        ]
        .into_iter()
        .find(|(feature, _)| features.contains(*feature))
        .expect("the table's generator refuses a processor of an unknown generation")
        .1
    }

    /// AMD's name for the architecture, or LLVM's where AMD has published none.
    pub fn architecture(self) -> &'static str {
        let features = self.features();
        let by_feature = [
            (Gfx13, "GFX13"),
            (Gfx1250Insts, "CDNA 5"),
            (Gfx950Insts, "CDNA 4"),
            (Gfx940Insts, "CDNA 3"),
            (Gfx90aInsts, "CDNA 2"),
            (MaiInsts, "CDNA 1"),
            (Gfx12, "RDNA 4"),
            (Gfx117Insts, "GFX11.7"),
            (SaluFloat, "RDNA 3.5"),
            (Gfx11, "RDNA 3"),
            (Gfx103Insts, "RDNA 2"),
            (Gfx10, "RDNA 1"),
            (Gfx9, "GCN 5"),
            (VolcanicIslands, "GCN 3 and 4"),
            (SeaIslands, "GCN 2"),
        ];
        by_feature.into_iter().find(|(feature, _)| features.contains(*feature)).map_or("GCN 1", |row| row.1)
    }

    /// The features that are a choice on this processor, which a target picker offers.
    pub fn modes(self) -> EnumSet<Feature> {
        let features = self.features();
        [
            (Cumode, features.contains(SupportsWgp)),
            (Wavefrontsize64, features.is_superset(SupportsWave32 | SupportsWave64)),
            (Tgsplit, features.contains(TgsplitSupport)),
            (Xnack, features.contains(XnackSupport)),
            (PreciseMemory, true),
        ]
        .into_iter()
        .filter_map(|(mode, offered)| offered.then_some(mode))
        .collect()
    }
}

/// A bit for each processor, as the generated tables hold them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessorSet(pub(crate) u64);

const _: () = assert!(
    PROCESSORS.len() <= 8 * size_of::<ProcessorSet>(),
    "widen `ProcessorSet`, and the masks that xtask/src/isa writes"
);

impl ProcessorSet {
    pub fn contains(self, processor: Processor) -> bool {
        self.0 >> processor.index() & 1 != 0
    }
}

impl FromIterator<Processor> for ProcessorSet {
    fn from_iter<I: IntoIterator<Item = Processor>>(processors: I) -> ProcessorSet {
        ProcessorSet(processors.into_iter().fold(0, |bits, processor| bits | 1 << processor.index()))
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
