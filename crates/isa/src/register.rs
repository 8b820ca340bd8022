use std::fmt;

/// A set of 32-bit registers with one numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegFile {
    Vgpr,
    Agpr,
    Sgpr,
    Ttmp,
    /// Two registers, as are the next five: the low half is number 0.
    Vcc,
    Exec,
    FlatScratch,
    XnackMask,
    Tba,
    Tma,
    M0,
    Scc,
}

/// Consecutive 32-bit registers. Prints as the assembler spells it: `v[4:7]`, `s3`, `vcc_lo`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegRange {
    pub file: RegFile,
    pub first: u16,
    pub len: u8,
}

impl RegFile {
    pub fn is_vector(self) -> bool {
        matches!(self, RegFile::Vgpr | RegFile::Agpr)
    }

    pub fn name(self) -> &'static str {
        match self {
            RegFile::Vgpr => "v",
            RegFile::Agpr => "a",
            RegFile::Sgpr => "s",
            RegFile::Ttmp => "ttmp",
            RegFile::Vcc => "vcc",
            RegFile::Exec => "exec",
            RegFile::FlatScratch => "flat_scratch",
            RegFile::XnackMask => "xnack_mask",
            RegFile::Tba => "tba",
            RegFile::Tma => "tma",
            RegFile::M0 => "m0",
            RegFile::Scc => "scc",
        }
    }
}

impl RegRange {
    pub const M0: RegRange = RegRange::new(RegFile::M0, 0, 1);
    pub const SCC: RegRange = RegRange::new(RegFile::Scc, 0, 1);

    pub const fn new(file: RegFile, first: u16, len: u8) -> RegRange {
        RegRange { file, first, len }
    }

    /// One past the last register.
    pub fn end(self) -> u16 {
        self.first + u16::from(self.len)
    }

    pub fn overlaps(self, other: RegRange) -> bool {
        self.file == other.file && self.first < other.end() && other.first < self.end()
    }

    /// The registers that both have.
    pub fn intersection(self, other: RegRange) -> Option<RegRange> {
        let (first, end) = (self.first.max(other.first), self.end().min(other.end()));
        self.overlaps(other).then(|| RegRange::new(self.file, first, (end - first) as u8))
    }
}

impl fmt::Display for RegRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

impl RegRange {
    pub(crate) fn write(self, f: &mut impl fmt::Write) -> fmt::Result {
        f.write_str(self.file.name())?;
        match (self.file, self.len) {
            (RegFile::Vgpr | RegFile::Agpr | RegFile::Sgpr | RegFile::Ttmp, 1) => write!(f, "{}", self.first),
            (RegFile::Vgpr | RegFile::Agpr | RegFile::Sgpr | RegFile::Ttmp, _) => {
                write!(f, "[{}:{}]", self.first, self.end() - 1)
            }
            (RegFile::M0 | RegFile::Scc, _) | (_, 2..) => Ok(()),
            _ => f.write_str(if self.first == 0 { "_lo" } else { "_hi" }),
        }
    }
}

impl fmt::Debug for RegRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
