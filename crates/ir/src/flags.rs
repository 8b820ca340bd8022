//! The flags of an instruction.

use std::ops::BitOr;

use crate::InstKind;

/// The words after an opcode that promise something of its operands or result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const NUW: Flags = Flags(1);
    /// Also `nusw` on `getelementptr`, which `inbounds` implies.
    pub const NSW: Flags = Flags(1 << 1);
    pub const EXACT: Flags = Flags(1 << 2);
    pub const DISJOINT: Flags = Flags(1 << 3);
    pub const NNEG: Flags = Flags(1 << 4);
    pub const SAMESIGN: Flags = Flags(1 << 5);
    pub const INBOUNDS: Flags = Flags(1 << 6);
    pub const NNAN: Flags = Flags(1 << 7);
    pub const NINF: Flags = Flags(1 << 8);
    pub const NSZ: Flags = Flags(1 << 9);
    pub const ARCP: Flags = Flags(1 << 10);
    pub const CONTRACT: Flags = Flags(1 << 11);
    pub const AFN: Flags = Flags(1 << 12);
    pub const REASSOC: Flags = Flags(1 << 13);
    /// On `addrspacecast`.
    pub const NONNULL: Flags = Flags(1 << 14);
    /// All seven fast-math flags.
    pub const FAST: Flags = Flags(0x7f << 7);

    pub fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

    pub(crate) fn from_keyword(word: &str) -> Option<Flags> {
        Some(match word {
            // Most often a type follows the opcode.
            _ if matches!(word.as_bytes(), [b'i', b'0'..=b'9', ..]) => return None,
            "inbounds" => Flags::INBOUNDS | Flags::NSW,
            "nusw" => Flags::NSW,
            "fast" => Flags::FAST,
            _ => FLAG_WORDS.iter().find(|(_, known)| *known == word)?.0,
        })
    }

    /// Each flag that is set, as it is spelled on this instruction.
    pub(crate) fn keywords(self, kind: &InstKind) -> impl Iterator<Item = (Flags, &'static str)> {
        let is_address = matches!(kind, InstKind::GetElementPtr { .. });
        let spell = move |(flag, word)| (flag, if is_address && flag == Flags::NSW { "nusw" } else { word });
        FLAG_WORDS.into_iter().filter(move |&(flag, _)| self.contains(flag)).map(spell)
    }
}

const FLAG_WORDS: [(Flags, &str); 15] = [
    (Flags::INBOUNDS, "inbounds"),
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::DISJOINT, "disjoint"),
    (Flags::SAMESIGN, "samesign"),
    (Flags::NONNULL, "nonnull"),
    (Flags::REASSOC, "reassoc"),
    (Flags::NNAN, "nnan"),
    (Flags::NINF, "ninf"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
    (Flags::NNEG, "nneg"),
];

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}
