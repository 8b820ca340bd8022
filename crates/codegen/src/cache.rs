//! Keeps each function's part of the listing, so that an edit in one function's body compiles only that function.
//!
//! What a function compiles to depends on its own text, on the text outside all bodies, on where its LDS lies, and, if
//! it calls, on the bodies of callable functions. Any edit that is not within one body forgets everything.

use wavefence_ir::{Function, InstKind, Module};
use wavefence_isa::Target;
use wavefence_text::{Difference, Span};

use crate::abi::Needs;
use crate::linking::{is_callable, is_true_call};
use crate::print::Part;
use crate::shared::LdsOffsets;
use crate::trace::Atomics;

/// Past this, keeping a second copy of the listing would threaten the limit on memory.
const MOST_BYTES: usize = 96 << 20;

/// It must be used with one triple only, and with modules that were prepared in the same way.
#[derive(Default)]
pub struct FunctionCache {
    source: String,
    target: Option<Target>,
    /// In the order of the source.
    functions: Vec<Entry>,
    bytes: usize,
}

struct Entry {
    span: Span,
    body: u32,
    is_broken: bool,
    cached: Option<CachedFunction>,
}

pub(crate) struct CachedFunction {
    pub part: Part,
    pub needs: Needs,
    /// How many instructions were built for it.
    pub built: usize,
    pub places: Option<LdsOffsets>,
    pub calls: bool,
    pub atomics: Option<Atomics>,
}

impl FunctionCache {
    /// Forgets what the new text may have changed, and moves the rest to where it now is.
    pub(crate) fn follow(&mut self, module: &Module, target: &Target) {
        let is_same_target = self.target.replace(*target) == Some(*target);
        if !(is_same_target && self.follow_edit(module)) {
            let entry = |function: &Function| {
                let (span, is_broken) = (function.span, function.broken);
                Some(Entry { span, body: body_start(module, function)?, is_broken, cached: None })
            };
            self.functions = module.functions.iter().filter_map(entry).collect();
            self.functions.sort_unstable_by_key(|entry| entry.span.start);
        }
        self.bytes = self.parts().map(Part::size).sum();
        module.source.clone_into(&mut self.source);
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.functions.iter().flat_map(|entry| &entry.cached).map(|cached| &cached.part)
    }

    /// Takes in a text that was not compiled, and differs from the last only in the body of a function that
    /// [stands alone](crate::stands_alone). The next edit may then be in another.
    pub fn pass_over(&mut self, source: &str) {
        if let Some(edit) = Difference::between(&self.source, source)
            && let Some(index) = self.holder_of(&edit)
        {
            self.take_in(&edit, index, false);
            source.clone_into(&mut self.source);
        }
    }

    fn follow_edit(&mut self, module: &Module) -> bool {
        let Some(edit) = Difference::between(&self.source, module.source) else { return true };
        let Some(index) = self.holder_of(&edit) else { return false };
        let old = self.functions[index].span;
        let span = Span { start: old.start, end: edit.moved(old.end) };
        let Some(edited) = module.functions.iter().find(|it| it.span == span) else { return false };
        let was_broken = std::mem::replace(&mut self.functions[index].is_broken, edited.broken);
        self.take_in(&edit, index, was_broken || edited.broken || is_callable(edited));
        true
    }

    /// The function in whose body an edit lies.
    fn holder_of(&self, edit: &Difference) -> Option<usize> {
        let index = self.functions.partition_point(|entry| entry.body <= edit.start).checked_sub(1)?;
        (edit.end < self.functions[index].span.end).then_some(index)
    }

    fn take_in(&mut self, edit: &Difference, index: usize, changes_callers: bool) {
        self.functions[index].cached = None;
        for (at, entry) in self.functions.iter_mut().enumerate() {
            entry.span.end = edit.moved(entry.span.end);
            if at > index {
                (entry.span.start, entry.body) = (edit.moved(entry.span.start), edit.moved(entry.body));
            }
            entry.cached.take_if(|cached| cached.calls && changes_callers);
            entry.cached.iter_mut().for_each(|cached| cached.part.follow(edit, at > index));
        }
    }

    fn index_of(&self, function: &Function) -> Option<usize> {
        self.functions.binary_search_by_key(&function.span.start, |entry| entry.span.start).ok()
    }

    pub(crate) fn get(&self, function: &Function) -> Option<&CachedFunction> {
        self.functions[self.index_of(function)?].cached.as_ref()
    }

    pub(crate) fn insert(&mut self, function: &Function, cached: CachedFunction) {
        self.bytes += cached.part.size();
        if let Some(index) = self.index_of(function).filter(|_| self.bytes <= MOST_BYTES) {
            self.functions[index].cached = Some(cached);
        }
    }
}

/// Its first instruction. Of a broken function only the text is known, so there it is the line after the header.
fn body_start(module: &Module, function: &Function) -> Option<u32> {
    if !function.broken {
        return (!function.is_declaration())
            .then(|| function.insts.first().map_or(function.span.end, |it| it.span.start));
    }
    let (header, _) = module.source[function.span.range()].split_once('\n')?;
    let is_whole = header.contains('@') && !header.contains([';', '/']) && header.trim_end().ends_with('{');
    is_whole.then_some(function.span.start + header.len() as u32 + 1)
}

pub(crate) fn calls(module: &Module, function: &Function) -> bool {
    function.insts.iter().any(|inst| matches!(&inst.kind, InstKind::Call(call) if is_true_call(module, call)))
}
