//! The summary of a compilation.

use wavefence_isa::Target;

use crate::{Listing, ReasonKind, counted};

#[derive(Clone, Default)]
pub struct Counts {
    functions: usize,
    left_out: usize,
    waits: usize,
    cache_operations: usize,
    /// The source line of each note on an erratum.
    errata: Vec<u32>,
}

impl Counts {
    pub(crate) fn new(functions: usize, left_out: usize, listing: &Listing) -> Counts {
        let lines_with = |kinds: &[ReasonKind]| {
            let lines = listing.reasons.chunk_by(|a, b| a.line == b.line);
            lines.filter(|reasons| reasons.iter().any(|reason| kinds.contains(&reason.kind))).count()
        };
        let errata = listing.reasons.iter().filter(|reason| reason.kind == ReasonKind::Erratum);
        Counts {
            functions,
            left_out,
            waits: lines_with(&[ReasonKind::Wait, ReasonKind::Ordering]),
            cache_operations: lines_with(&[ReasonKind::Cache]),
            errata: errata.filter_map(|it| listing.source_lines.get(it.line as usize - 1)).copied().collect(),
        }
    }

    /// Those of the module, where one version of a function takes the place of another.
    pub fn replacing(&self, old: &Counts, new: &Counts) -> Counts {
        let sum = |count: fn(&Counts) -> usize| count(self) + count(new) - count(old);
        let others = self.errata.iter().filter(|line| !old.errata.contains(line));
        Counts {
            functions: sum(|it| it.functions),
            left_out: sum(|it| it.left_out),
            waits: sum(|it| it.waits),
            cache_operations: sum(|it| it.cache_operations),
            errata: others.chain(&new.errata).copied().collect(),
        }
    }

    /// Without `has_reasons` the listing was text alone.
    pub fn summary(&self, target: &Target, has_reasons: bool) -> String {
        let mut text =
            format!("Compiled {} for {}", counted(self.functions, "function", "functions"), target.processor);
        if has_reasons && self.functions > 0 {
            let caches = counted(self.cache_operations, "cache operation", "cache operations");
            text += &format!(", with {} and {caches}", counted(self.waits, "wait", "waits"));
        }
        if self.left_out > 0 {
            text += &format!("; {} with errors left out", self.left_out);
        }
        if let Some(line) = self.errata.iter().min() {
            text += &format!(". Line {line} meets an erratum of LLVM 22");
        }
        if self.errata.len() > 1 {
            text += &format!(", and the output notes {} more", self.errata.len() - 1);
        }
        text + "."
    }
}
