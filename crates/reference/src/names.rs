//! What an operation is called on each processor.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wavefence_isa::{Opcode, Os, Processor, Suffix, Target};

use crate::describe::meaning;
use crate::words::distinct;

/// Names in rocRoller's table that LLVM's assembler does not take, with LLVM's own. `ds_cmpst_*` took
/// its data in the other order, so only the name carries over.
const ROCROLLER_NAMES: [(&str, Opcode); 6] = [
    ("ds_cmpst_b32", Opcode::known("ds_cmpstore_b32")),
    ("ds_cmpst_b64", Opcode::known("ds_cmpstore_b64")),
    ("ds_cmpst_rtn_b32", Opcode::known("ds_cmpstore_rtn_b32")),
    ("ds_cmpst_rtn_b64", Opcode::known("ds_cmpstore_rtn_b64")),
    ("ds_load_b128_tr_b6", Opcode::known("ds_load_tr6_b96")),
    ("global_load_b128_tr_b6", Opcode::known("global_load_tr6_b96")),
];

/// Each real processor in its default modes, oldest first.
pub(crate) static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let real = Processor::all().filter(|processor| !processor.is_generic());
    real.map(|processor| Target::new(processor, Os::Hsa)).collect()
});

/// The name of an operation on some processors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    pub name: String,
    /// With neighbours joined: "gfx600–gfx950, gfx1250".
    pub processors: String,
    /// The newest of them.
    pub newest: String,
    /// Whether it does something a little different there.
    pub differs: bool,
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} on {}{}",
            self.name,
            self.processors,
            if self.differs { " (not quite the same)" } else { "" }
        )
    }
}

/// Takes a mnemonic in any case, with or without its encoding suffix.
pub fn opcode_named(word: &str) -> Option<Opcode> {
    Opcode::named(Suffix::split(&word.to_ascii_lowercase()).0)
}

/// The target's own mnemonic for a name that its assembler or rocRoller has for it.
pub(crate) fn resolve(word: &str, target: &Target) -> Option<Opcode> {
    let borrowed = || {
        ROCROLLER_NAMES
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
            .and_then(|(_, opcode)| opcode.on(target))
    };
    opcode_named(word).and_then(|opcode| opcode.on(target)).or_else(borrowed)
}

pub(crate) fn rocroller_names(opcode: Opcode) -> impl Iterator<Item = &'static str> {
    ROCROLLER_NAMES.iter().filter(move |&&(_, own)| own == opcode).map(|&(name, _)| name)
}

/// The newest target whose own name it is, or else the newest that takes it, with the own name there.
pub(crate) fn home_of(opcode: Opcode) -> Option<(Opcode, &'static Target)> {
    let home = TARGETS.iter().rfind(|home| is_own(opcode, home));
    let home = home.or_else(|| TARGETS.iter().rfind(|home| opcode.on(home).is_some()))?;
    Some((opcode.on(home)?, home))
}

/// The processor on which to show a mnemonic when none is chosen: the newest whose own name it is.
pub fn processor_with(mnemonic: &str) -> Option<String> {
    let borrowed = || ROCROLLER_NAMES.iter().find(|&&(name, _)| name == mnemonic).map(|&(_, opcode)| opcode);
    Some(home_of(opcode_named(mnemonic).or_else(borrowed)?)?.1.processor.to_string())
}

fn is_own(opcode: Opcode, target: &Target) -> bool {
    opcode.on(target) == Some(opcode)
}

/// The target's own mnemonics, each with all its other names there.
pub(crate) fn own_opcodes(target: &Target) -> Vec<(Opcode, Vec<&'static str>)> {
    let own = Opcode::all().filter(|&opcode| is_own(opcode, target));
    let mut rows: Vec<_> = own.map(|opcode| (opcode, rocroller_names(opcode).collect::<Vec<_>>())).collect();
    for alias in Opcode::all() {
        let own = alias.on(target).filter(|&own| own != alias);
        if let Some(Ok(index)) = own.map(|own| rows.binary_search_by_key(&own, |&(opcode, _)| opcode)) {
            rows[index].1.push(alias.name());
        }
    }
    rows
}

/// An operation of one target, with every name that may be its own on another.
pub(crate) struct Synonyms<'t> {
    opcode: Opcode,
    target: &'t Target,
    meaning: String,
    /// Its own name first.
    candidates: Vec<Opcode>,
}

/// An operation's name on another target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Counterpart {
    pub name: Opcode,
    /// That instruction does something a little different.
    pub differs: bool,
}

impl<'t> Synonyms<'t> {
    pub fn new(opcode: Opcode, target: &'t Target) -> Self {
        let near = distinct([opcode].into_iter().chain(opcode.other_names()));
        let candidates =
            distinct(near.iter().copied().chain(near[1..].iter().flat_map(|name| name.other_names())));
        Synonyms { opcode, target, meaning: meaning(opcode, target.generation), candidates }
    }

    pub fn on(&self, other: &Target) -> Option<Counterpart> {
        let mut present = self.candidates.iter().copied().filter(|&name| is_own(name, other));
        let is_same = |name: Opcode| {
            (name == self.opcode && other.generation == self.target.generation)
                || meaning(name, other.generation) == self.meaning
        };
        if let Some(name) = present.clone().find(|&name| is_same(name)) {
            return Some(Counterpart { name, differs: false });
        }
        let is_alias = |name: Opcode| name.on(self.target) == Some(self.opcode);
        match self.opcode.on(other) {
            Some(name) => Some(Counterpart { name, differs: name == self.opcode }),
            // A name that both targets have as their own is another operation.
            None => present
                .find(|&name| !is_own(name, self.target))
                .map(|name| Counterpart { name, differs: !is_alias(name) }),
        }
    }

    pub fn spellings(&self) -> Vec<Spelling> {
        // Processors of a generation that have the same candidates have the same answer.
        let kind = |target: &Target| -> (_, Vec<_>) {
            (target.generation, self.candidates.iter().map(|name| name.on(target)).collect())
        };
        let answers: Vec<_> = (TARGETS.chunk_by(|a, b| kind(a) == kind(b)))
            .flat_map(|alike| std::iter::repeat_n(self.on(&alike[0]), alike.len()))
            .collect();
        let spelling = |counterpart @ Counterpart { name, differs }| {
            let has = |index: usize| answers[index] == Some(counterpart);
            let newest = (0..TARGETS.len()).rfind(|&index| has(index)).map(|index| TARGETS[index].processor);
            let newest = newest.map(|processor| processor.to_string()).unwrap_or_default();
            Spelling { name: name.to_string(), processors: runs(has), newest, differs }
        };
        distinct(answers.iter().flatten().copied()).into_iter().map(spelling).collect()
    }
}

/// The processors of [`TARGETS`] that pass a test, with neighbours joined.
pub(crate) fn runs(has: impl Fn(usize) -> bool) -> String {
    let indices: Vec<_> = (0..TARGETS.len()).collect();
    let runs = indices.split(|&index| !has(index)).filter_map(|run| match *run {
        [] => None,
        [only] => Some(TARGETS[only].processor.to_string()),
        [first, .., last] => Some(format!("{}\u{2013}{}", TARGETS[first].processor, TARGETS[last].processor)),
    });
    runs.collect::<Vec<_>>().join(", ")
}
