//! Cuts the instructions into functions, and tells what kind each is and in which modes it runs.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use wavefence_isa::{Class, Feature, Flow, Operand, Suffix, Target, select};

use super::instruction::in_other_wave_size;
use super::problem::Problem;
use super::symbols::{Declared, SymbolId};
use super::{Dialect, Reader};
use wavefence_machine::RETURN_ADDRESS;
use wavefence_machine::{DescriptorField, Function, FunctionKind, InstId, Program, Reference};

#[derive(Default)]
pub(super) struct Bounds {
    /// Where the text says that a function ends.
    ends: Vec<InstId>,
    /// Whether a listing's header says that the function which starts here runs in wave32.
    in_wave32: BTreeMap<InstId, bool>,
    /// The instructions that fit only in the other wave size than the one before them.
    pub wave_size_changes: Vec<InstId>,
}

impl Reader<'_> {
    pub(super) fn end_function(&mut self) {
        self.bounds.ends.push(self.program.end());
    }

    /// `.size`, which ends a function only where it follows that function's code.
    pub(super) fn end_function_named(&mut self, name: &str) {
        let start = self.symbols.find(name).and_then(|id| self.program.position(self.symbols[id].label?));
        let last_end = self.bounds.ends.last().copied().unwrap_or_default();
        if start.is_some_and(|start| (last_end..self.program.end()).contains(&start)) {
            self.end_function();
        }
    }

    pub(super) fn state_wave_size(&mut self, is_32: bool) {
        self.bounds.in_wave32.insert(self.program.end(), is_32);
    }

    pub(super) fn is_after_function(&self) -> bool {
        self.bounds.ends.last() == Some(&self.program.end())
    }

    pub(super) fn ends_function(&self, id: InstId) -> bool {
        self.bounds.ends.binary_search(&id).is_ok()
    }

    pub(super) fn find_functions(&mut self) {
        if self.dialect == Dialect::Source {
            self.refuse_interleaved_code();
        }
        let (starts, mut unstated) = (self.function_starts(), Vec::new());
        let ends = starts.keys().skip(1).copied().chain([self.program.end()]);
        for ((&start, &name), end) in starts.iter().zip(ends) {
            let declared = name.map_or(Declared::Nothing, |name| self.symbols[name].declared);
            let descriptor = self.take_descriptor(name, start);
            let name = name.and_then(|name| self.symbols[name].label);
            let mut function = Function {
                name,
                kind: FunctionKind::Kernel,
                start,
                end,
                target: self.program.target,
                descriptor,
            };
            if function.descriptor.is_none() && declared != Declared::Kernel {
                function.kind = if self.dialect == Dialect::Rga {
                    FunctionKind::Shader
                } else {
                    kind_by_code(&self.program, &function, declared)
                };
            }
            if !self.settle_modes(&mut function) {
                unstated.push(self.program.functions.len());
            }
            self.program.functions.push(function);
        }
        self.adopt_wave_size_of_kernels(&unstated);
    }

    /// A function runs in the wave size of the kernels that call it, unless its code says otherwise.
    fn adopt_wave_size_of_kernels(&mut self, unstated: &[usize]) {
        let kernels = self.program.functions.iter().filter(|function| function.descriptor.is_some());
        let mut sizes = kernels.map(|kernel| kernel.target.wave_size());
        let Some(size) = sizes.next().filter(|&first| sizes.all(|size| size == first)) else { return };
        for &index in unstated {
            let function = &self.program.functions[index];
            let other = in_other_wave_size(&function.target).filter(|other| other.wave_size() == size);
            if let Some(other) =
                other.filter(|other| function.ids().all(|id| self.misfit(id, other).is_none()))
            {
                self.program.functions[index].target = other;
            }
        }
    }

    /// The first instruction of each function, with its name.
    fn function_starts(&self) -> BTreeMap<InstId, Option<SymbolId>> {
        let program = &self.program;
        let unnamed = self.bounds.ends.iter().chain(self.kernels.headers.keys()).chain(&[InstId(0)]);
        let mut starts: BTreeMap<_, _> = unnamed.map(|&start| (start, None)).collect();
        let mut named: Vec<_> = (self.symbols.iter())
            .filter(|(_, symbol)| {
                symbol.declared >= Declared::Function
                    || !(symbol.name.is_empty() || symbol.name.starts_with(".L"))
            })
            .filter_map(|(id, symbol)| {
                Some((program.position(symbol.label?)?, symbol.declared, symbol.label?, id))
            })
            .collect();
        // Of two names for one place, an empty function has the first.
        named.sort_unstable_by_key(|&(start, declared, label, _)| {
            (start, std::cmp::Reverse((declared, label)))
        });
        named.dedup_by_key(|&mut (start, ..)| start);
        let used = std::cell::LazyCell::new(|| self.used_places());
        for (start, declared, _, id) in named {
            // With no directives to go by, a function starts at a name that no code leads to.
            let is_in_declared = || {
                let outer = starts.range(..start).next_back().and_then(|(_, name)| *name);
                outer.is_some_and(|outer: SymbolId| self.symbols[outer].declared >= Declared::Function)
            };
            let stands_alone = || {
                program.follows_padding(start)
                    && !used.contains(&start)
                    && start < program.end()
                    && program.form(start).is_some()
                    && (declared == Declared::Global || !is_in_declared())
            };
            // Hand-written code gives `.type` to an entry that the code before it runs into.
            let is_run_into = || {
                declared == Declared::Function
                    && self.dialect == Dialect::Source
                    && !program.follows_padding(start)
                    && program.form(InstId(start.0 - 1)).is_some()
            };
            if (declared >= Declared::Function && !is_run_into())
                || starts.contains_key(&start)
                || stands_alone()
            {
                starts.insert(start, Some(id));
            }
        }
        starts.remove(&program.end());
        starts
    }

    /// The instructions that a jump leads to, or whose address is taken.
    fn used_places(&self) -> FxHashSet<InstId> {
        let program = &self.program;
        let jumped = self
            .jumps
            .all
            .iter()
            .filter(|&&id| program.form(id).is_some_and(|form| form.flow() != Flow::Call));
        let named = program.references.iter().filter_map(|reference| match *reference {
            Reference::Symbol { label, relocation: wavefence_machine::Relocation::Plain, .. }
            | Reference::Distance { to: label, .. } => Some(label),
            _ => None,
        });
        jumped
            .filter_map(|&id| program.destination(id))
            .chain(named)
            .filter_map(|label| program.position(label))
            .collect()
    }

    /// The descriptor has the last word on a function's modes, then the options, then its code. Tells whether
    /// the wave size is stated.
    fn settle_modes(&mut self, function: &mut Function) -> bool {
        let given = self.program.target;
        let descriptor = function.descriptor.as_deref();
        let in_header = self.bounds.in_wave32.get(&function.start).copied();
        let is_stated = descriptor
            .is_some_and(|descriptor| descriptor.get(DescriptorField::WavefrontSize32).is_some())
            || in_header
                .or(given.choice(Feature::Wavefrontsize32))
                .or(given.choice(Feature::Wavefrontsize64))
                .is_some();
        in_header.into_iter().for_each(|is_32| function.target.switch(Feature::Wavefrontsize32, is_32));
        function.target = descriptor.map_or(function.target, |descriptor| descriptor.modes(&function.target));
        let changes = |end| self.bounds.wave_size_changes.partition_point(|&change| change < end);
        let (before, after) = (changes(function.start), changes(function.end));
        let ends_in_other = after % 2 == 1;
        if !is_stated {
            function.target =
                in_other_wave_size(&function.target).filter(|_| ends_in_other).unwrap_or(function.target);
        } else if before != after || ends_in_other != (function.target.wave_size() != given.wave_size()) {
            for id in function.ids() {
                if let Some(message) = self.misfit(id, &function.target) {
                    let origin = self.program.origin(id);
                    self.report_in(origin, Problem::new(origin.span, message));
                }
            }
        }
        is_stated
    }

    /// Why an instruction that is spelt out is not one of a target's.
    fn misfit(&self, id: InstId, target: &Target) -> Option<String> {
        let is_decoded = self.data_in_code.encoded.binary_search_by_key(&id, |encoded| encoded.inst).is_ok();
        let inst = self.program.instruction(id).filter(|_| !is_decoded)?;
        select(inst.form.opcode(), Suffix::None, inst.operands, inst.modifiers, target)
            .err()
            .map(|mismatch| mismatch.message)
    }
}

/// The kind of a function that has no descriptor.
pub(super) fn kind_by_code(program: &Program, function: &Function, declared: Declared) -> FunctionKind {
    if function.name.is_none() {
        return FunctionKind::Fragment;
    }
    let (mut ends, mut jumps_out, mut returns) = (false, false, false);
    for (id, form) in program.control_transfers(function.start..function.end) {
        ends |= form.flow() == Flow::End;
        if form.flow() == Flow::IndirectJump {
            jumps_out = true;
            let operands: &[Operand] = program.instruction(id).map_or(&[], |jump| jump.operands);
            returns |= operands == [RETURN_ADDRESS] && program.destination(id).is_none();
        }
    }
    // A function that ends in a tail call is told by the wait at its entry.
    let waits_first = program.form(function.start).is_some_and(|form| form.is(Class::Wait));
    match declared {
        _ if (returns && (!ends || waits_first)) || (jumps_out && waits_first && !ends) => {
            FunctionKind::Callable
        }
        Declared::Function if ends && program.target.os == wavefence_isa::Os::Hsa => FunctionKind::Kernel,
        Declared::Function => FunctionKind::Shader,
        _ => FunctionKind::Fragment,
    }
}
