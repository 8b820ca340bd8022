//! The reference for one target.

use std::cell::OnceCell;

use wavefence_detect::TargetOptions;
use wavefence_isa::{Target, TargetError};
use wavefence_reference::{
    self as reference, Catalog, Decoding, Difference, Filter, Hits, Instruction, Missing, TargetEntry,
};

use super::{Card, describe};

/// Keep it between searches: the first one indexes the target's instructions.
pub struct Lookup {
    options: TargetOptions,
    target: Target,
    catalog: OnceCell<Catalog>,
}

impl Lookup {
    pub fn new(options: &TargetOptions) -> Result<Lookup, TargetError> {
        let [mcpu, mtriple] =
            [&options.mcpu, &options.mtriple].map(|text| text.as_deref().unwrap_or_default());
        let target = Target::parse(mcpu, mtriple, &options.mattr)?;
        Ok(Lookup { options: options.clone(), target, catalog: OnceCell::new() })
    }

    pub fn options(&self) -> &TargetOptions {
        &self.options
    }

    pub fn target(&self) -> TargetEntry {
        reference::target(&self.target)
    }

    /// Takes a mnemonic or an alias, with or without its encoding suffix.
    pub fn instruction(&self, name: &str) -> Result<Instruction, Box<Missing>> {
        reference::instruction(name, &self.target)
    }

    /// The same with the bit fields of its forms. In wasm this and [`Lookup::decode`] need the decoder's table.
    pub fn instruction_with_layouts(&self, name: &str) -> Result<Instruction, Box<Missing>> {
        let mut entry = self.instruction(name)?;
        entry.add_layouts(&self.target);
        Ok(entry)
    }

    pub fn decode(&self, bytes: &[u8]) -> Vec<Decoding> {
        reference::decode(bytes, &self.target)
    }

    pub fn instructions(&self) -> Vec<Instruction> {
        reference::instructions(&self.target)
    }

    /// The card of a modifier, of a counter or of a line of assembly, or why the target has none.
    pub fn explain(&self, text: &str) -> Result<Card, String> {
        Card::of_term(text, &self.target).unwrap_or_else(|| {
            let mut words = text.split_whitespace();
            let mnemonic =
                words.clone().find(|word| reference::opcode_named(word).is_some()).or(words.next());
            self.instruction(mnemonic.unwrap_or_default()).map_err(|missing| missing.to_string())?;
            describe(text, None, Some(&self.options))
                .ok_or_else(|| format!("`{text}` is no line of assembly"))
        })
    }

    pub fn search(&self, filter: &Filter, limit: usize) -> Hits {
        self.catalog.get_or_init(|| Catalog::new(&self.target)).search(filter, limit)
    }

    /// What changes for code that moves from this target to the other.
    pub fn difference(&self, other: &Lookup) -> Difference {
        reference::difference(&self.target, &other.target)
    }

    /// The target in the YAML schema of rocRoller's architecture tables.
    pub fn rocroller(&self) -> String {
        let name = self.options.mcpu.as_deref().and_then(|id| id.split(':').next());
        reference::rocroller(&self.target, name.and_then(|name| name.split_once("rev")?.1.parse().ok()))
    }
}
