//! Operands and data that name a label, or a symbol that is defined further down.

use std::ops::Range;

use smallvec::SmallVec;
use wavefence_isa::{Operand, SourceModifier};
use wavefence_text::Span;

use super::cursor::{Cursor, quoted};
use super::operand::register_named;
use super::problem::{Parse, Problem};
use super::symbols::{Declared, Operator, SymbolId, Term, Unknown, Value};
use super::{Need, Reader, limits};
use wavefence_machine::{InstId, OperandId, Part, Reference, Relocation};

pub(super) struct Pending {
    site: Site,
    value: Value,
    span: Span,
    /// Left empty for a branch to a label, which needs none.
    text: Box<str>,
}

enum Site {
    Operand { id: InstId, index: usize, place: OperandId, is_target: bool },
    Data { section: u32, offset: u32, width: u8 },
}

/// A constant plus some addresses, each added or subtracted.
#[derive(Default)]
struct Sum {
    addend: i64,
    terms: SmallVec<[(SymbolId, Relocation, bool); 2]>,
}

impl Reader<'_> {
    pub(super) fn defer_operand(
        &mut self,
        id: InstId,
        index: usize,
        value: Value,
        is_target: bool,
        cursor: &Cursor,
        range: Range<usize>,
    ) {
        let text = if is_target && matches!(self.symbols.term(value), Some(Term::Symbol(_))) {
            ""
        } else {
            &cursor.view.text[range.clone()]
        };
        let site = Site::Operand { id, index, place: self.program.operand_id(id, index), is_target };
        self.pending.push(Pending { site, value, span: cursor.view.span(range), text: text.into() });
    }

    pub(super) fn defer_data(
        &mut self,
        section: u32,
        offset: u32,
        width: u8,
        value: Value,
        cursor: &Cursor,
        start: usize,
    ) {
        let site = Site::Data { section, offset, width };
        self.pending.push(Pending {
            site,
            value,
            span: cursor.span_since(start),
            text: cursor.since(start).into(),
        });
    }

    pub(super) fn resolve_pending(&mut self) {
        for pending in std::mem::take(&mut self.pending) {
            match pending.site {
                Site::Operand { id, index, place, is_target } => {
                    *self.program.operand_at(place) = match self.symbols.evaluate(pending.value) {
                        Ok(value) => self.late_constant(id, index, value, pending.span),
                        Err(unknown) => {
                            if !is_target
                                && !self.problems.is_partial
                                && let Err(problem) = self.check_unknown(id, index, unknown, pending.span)
                            {
                                self.report_in(self.program.origin(id), problem);
                            }
                            let reference = self.reference(&pending);
                            self.note_offset(&reference, is_target, pending.span);
                            match reference {
                                Reference::Symbol { label, addend: 0, .. } if is_target => label.operand(),
                                reference => {
                                    if is_target {
                                        self.jumps.computed.push((id, pending.value, pending.span));
                                    }
                                    self.program.add_reference(reference)
                                }
                            }
                        }
                    };
                }
                Site::Data { section, offset, width } => {
                    let reference = self.reference(&pending);
                    self.note_offset(&reference, true, pending.span);
                    self.program.data[section as usize].references.push((offset, width, reference));
                }
            }
        }
    }

    /// With `is_address`, a label with no suffix stands for its address, and does not count from the literal.
    fn note_offset(&mut self, reference: &Reference, is_address: bool, span: Span) {
        if let Reference::Symbol { label, relocation, addend } = *reference
            && addend != 0
            && self.program.position(label).is_some()
            && (matches!(relocation, Relocation::Absolute(_))
                || (is_address && relocation == Relocation::Plain))
        {
            self.distances.offsets.push((span, label, addend));
        }
    }

    /// The assembler has left room for a literal, whatever the value turns out to be.
    fn late_constant(&mut self, id: InstId, index: usize, value: i64, span: Span) -> Operand {
        self.jumps.note_number(id, index, span);
        let is_literal = self.program.form(id).is_some_and(|form| form.slots()[index].takes_literal());
        let operand = Operand::integer(value);
        operand.with(SourceModifier::Lit).filter(|_| is_literal).unwrap_or(operand)
    }

    /// The linker may fill in a literal, but not a field such as the count of a wait.
    fn check_unknown(&self, id: InstId, index: usize, unknown: Unknown, span: Span) -> Parse<()> {
        let is_literal = self.program.form(id).is_some_and(|form| form.slots()[index].takes_literal());
        match unknown {
            Unknown::Address(_) | Unknown::Opaque => Ok(()),
            Unknown::Undefined(symbol) if register_named(&self.symbols[symbol].name).is_some() => {
                let message = format!(
                    "a symbol or an expression cannot stand for the register {}",
                    quoted(&self.symbols[symbol].name)
                );
                Err(Problem::new(span, message)
                    .help("give the symbol the register's number, and write `v[name]`"))
            }
            Unknown::Undefined(symbol) if is_literal => {
                let symbol = &self.symbols[symbol];
                // llc leaves the scratch descriptor for the driver to fill in, and does not declare it.
                let is_known =
                    symbol.declared != Declared::Nothing || symbol.name.starts_with("SCRATCH_RSRC_DWORD");
                if is_known || self.is_inline {
                    return Ok(());
                }
                let message = format!(
                    "{} is not defined, and is taken for a constant that the linker fills in",
                    quoted(&symbol.name)
                );
                Err(Problem::new(span, message).needing(Need::Symbol((*symbol.name).into())).warning())
            }
            _ => Err(self.not_constant(span, unknown)),
        }
    }

    fn reference(&mut self, pending: &Pending) -> Reference {
        let (value, part) = match self.symbols.term(pending.value) {
            Some(Term::Binary(Operator::And, value, Value::Known(0xffff_ffff))) => (value, Part::Low),
            Some(Term::Binary(Operator::ShiftRight, value, Value::Known(32))) => (value, Part::High),
            _ => (pending.value, Part::Whole),
        };
        let mut sum = Sum::default();
        let is_sum = self.add_to(&mut sum, value, true, limits::EXPRESSION_DEPTH).is_some();
        let addend = sum.addend;
        match sum.terms[..] {
            [(symbol, relocation, true)] if is_sum && part == Part::Whole => {
                Reference::Symbol { label: self.label_of(symbol), relocation, addend }
            }
            [(to, Relocation::Plain, true), (from, Relocation::Plain, false)]
            | [(from, Relocation::Plain, false), (to, Relocation::Plain, true)]
                if is_sum =>
            {
                Reference::Distance { to: self.label_of(to), from: self.label_of(from), addend, part }
            }
            _ => Reference::Other(pending.text.clone()),
        }
    }

    fn add_to(&self, sum: &mut Sum, value: Value, is_added: bool, depth: usize) -> Option<()> {
        if let Ok(constant) = self.symbols.evaluate(value) {
            sum.addend = sum.addend.wrapping_add(if is_added { constant } else { constant.wrapping_neg() });
            return Some(());
        }
        let depth = depth.checked_sub(1).filter(|_| sum.terms.len() < 2 && self.symbols.step())?;
        match self.symbols.term(value)? {
            Term::Symbol(id) if let Some(value) = self.symbols[id].value => {
                self.add_to(sum, value, is_added, depth)?
            }
            Term::Symbol(id) => sum.terms.push((id, Relocation::Plain, is_added)),
            Term::Relocation(id, relocation) => sum.terms.push((self.aliased(id), relocation, is_added)),
            Term::Binary(operator @ (Operator::Add | Operator::Subtract), left, right) => {
                self.add_to(sum, left, is_added, depth)?;
                self.add_to(sum, right, is_added == (operator == Operator::Add), depth)?;
            }
            Term::Binary(..) | Term::Opaque => return None,
        }
        Some(())
    }

    /// The symbol that `.set alias, symbol` leads to.
    fn aliased(&self, id: SymbolId) -> SymbolId {
        match self.symbols[id].value.and_then(|value| self.symbols.term(value)) {
            Some(Term::Symbol(other)) => other,
            _ => id,
        }
    }
}
