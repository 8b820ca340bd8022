//! Defining labels and symbols, and the symbols that the assembler defines itself.

use rustc_hash::FxHashMap;
use wavefence_isa::{Operand, Os, RegFile};
use wavefence_text::Span;

use super::cursor::{Cursor, quoted};
use super::problem::{Parse, Problem};
use super::symbols::{SymbolId, Unknown, Value};
use super::{Dialect, Reader, limits};
use wavefence_machine::{InstId, LabelId, Program};

pub(super) struct Labels {
    /// For each `1:`, the last such label and the next one.
    local: FxHashMap<u32, [Option<SymbolId>; 2]>,
    /// How many instructions the counts of registers in use have seen, for VGPRs and for SGPRs.
    counted: [InstId; 2],
    pub asks_for_processor: bool,
}

impl Labels {
    pub fn new(program: &Program) -> Labels {
        Labels { local: FxHashMap::default(), counted: [program.end(); 2], asks_for_processor: false }
    }
}

impl Reader<'_> {
    pub(super) fn define_label(&mut self, name: &str, span: Span) -> Parse<()> {
        self.check_symbol_count(span)?;
        let mut id = self.symbols.intern(name);
        if self.symbols[id].is_defined() {
            // A listing repeats the local names of the files that were linked.
            if self.dialect == Dialect::Source {
                self.problems.is_partial = true;
                return Err(Problem::new(span, format!("{} is already defined", quoted(name))));
            }
            id = self.symbols.shadow(name);
        }
        self.place_label(id);
        if name.starts_with(".Lfunc_end") {
            self.end_function();
        }
        Ok(())
    }

    pub(super) fn define_local_label(&mut self, number: u32, span: Span) -> Parse<()> {
        self.check_symbol_count(span)?;
        let id = self.local_label(number, true);
        self.labels.local.insert(number, [Some(id), None]);
        self.place_label(id);
        Ok(())
    }

    /// What `1b` or `1f` stands for here.
    pub(super) fn local_label(&mut self, number: u32, forward: bool) -> SymbolId {
        let known = &mut self.labels.local.entry(number).or_default()[usize::from(forward)];
        *known.get_or_insert_with(|| self.symbols.add_unnamed(""))
    }

    /// What `.` stands for.
    pub(super) fn label_here(&mut self) -> SymbolId {
        let id = self.symbols.add_unnamed("");
        self.place_label(id);
        id
    }

    /// The program's label for a symbol, made when it is first needed.
    pub(super) fn label_of(&mut self, id: SymbolId) -> LabelId {
        let symbol = &mut self.symbols[id];
        *symbol.label.get_or_insert_with(|| self.program.add_label(&[&symbol.name]))
    }

    /// Reads the value of `name = value`.
    pub(super) fn assign(&mut self, cursor: &mut Cursor, name: &str, span: Span) -> Parse<()> {
        self.check_symbol_count(span)?;
        let value = self.expression(cursor)?;
        cursor.expect_statement_end()?;
        let id = self.symbol(name);
        if self.symbols[id].is_label || name == "." {
            return Err(Problem::new(
                span,
                format!("{} is a label, and cannot be given a value", quoted(name)),
            ));
        }
        if self.symbols.evaluate(value) == Err(Unknown::Undefined(id)) {
            return Err(self.not_constant(span, Unknown::Undefined(id)));
        }
        self.symbols[id].value = Some(value);
        Ok(())
    }

    pub(super) fn symbol(&mut self, name: &str) -> SymbolId {
        match name {
            ".amdgcn.next_free_vgpr" | ".kernel.vgpr_count" => self.count_registers(name, RegFile::Vgpr),
            ".amdgcn.next_free_sgpr" | ".kernel.sgpr_count" => self.count_registers(name, RegFile::Sgpr),
            _ => self.symbols.find(name).unwrap_or_else(|| match self.predefined(name) {
                Some(value) => {
                    self.labels.asks_for_processor = true;
                    self.symbols.set(name, value)
                }
                None => self.symbols.intern(name),
            }),
        }
    }

    /// Whether `.ifdef` holds. Sources tell code object v2 by the old names for the version, so
    /// under HSA those have a value, but count as defined only once the text asks for v2.
    pub(super) fn is_defined(&mut self, name: &str) -> bool {
        if !name.starts_with(".option.") || self.target.os != Os::Hsa {
            self.symbol(name);
        }
        self.symbols.is_defined(name)
    }

    pub(super) fn define_old_version_symbols(&mut self) {
        for part in ["major", "minor", "stepping"] {
            self.symbol(&format!(".option.machine_version_{part}"));
        }
    }

    fn predefined(&self, name: &str) -> Option<i64> {
        let part = match name {
            ".amdgcn.gfx_generation_number" | ".option.machine_version_major" => 0,
            ".amdgcn.gfx_generation_minor" | ".option.machine_version_minor" => 1,
            ".amdgcn.gfx_generation_stepping" | ".option.machine_version_stepping" => 2,
            _ => return name.starts_with("UC_VERSION_").then(|| self.target.constant(name))?,
        };
        Some(self.target.processor.version()[part].into())
    }

    /// Brings the symbol that counts the registers in use up to date. The text may have reset it.
    fn count_registers(&mut self, name: &str, file: RegFile) -> SymbolId {
        let id = self.symbols.intern(name);
        let counted = &mut self.labels.counted[usize::from(file == RegFile::Sgpr)];
        let ids = self.program.ids_from(std::mem::replace(counted, self.program.end()));
        let operands = ids.filter_map(|id| self.program.instruction(id)).flat_map(|it| it.operands);
        let ends = operands.flat_map(Operand::registers).filter(|range| range.file == file);
        let before = self.symbols[id].value.and_then(|value| self.symbols.evaluate(value).ok()).unwrap_or(0);
        self.symbols[id].value =
            Some(Value::Known(ends.map(|range| range.end().into()).fold(before, i64::max)));
        id
    }

    pub(super) fn check_symbol_count(&self, span: Span) -> Parse<()> {
        if self.symbols.iter().len() < limits::SYMBOLS {
            return Ok(());
        }
        Err(Problem::new(span, format!("the text exceeds the limit of {} symbols", limits::SYMBOLS)).fatal())
    }
}
