//! Where in the text an added instruction goes.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use wavefence_asm::Encoded;
use wavefence_isa::operation::Control;
use wavefence_isa::{Class, Counter, Opcode, Operand, Wait};
use wavefence_machine::{InstId, Origin, PC_SEQUENCE};
use wavefence_text::Span;

use crate::Editor;
use crate::clauses::CLAUSE;
use wavefence_hazards::NOP;
use wavefence_hazards::{Mitigation, Violation};
use wavefence_waitcnt::{Hazard, Queue};

const DELAY: Opcode = Opcode::known("s_delay_alu");

/// A statement of the main text: an instruction, or a call of a macro that lies in another file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub span: Span,
    /// The first instruction that it gives, in one of its expansions.
    pub first: InstId,
}

/// Where the wait for a hazard goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct WaitSite {
    pub site: Site,
    /// The count that it needs there.
    pub count: u8,
    /// Otherwise the site is a wait already, which is tightened.
    pub is_new: bool,
}

impl Editor<'_> {
    /// The site of an instruction that is itself written in the main text.
    pub(super) fn own_site(&self, id: InstId) -> Option<Site> {
        let span = self.program.origin(id).span;
        self.text.holds(span).then_some(Site { span, first: id })
    }

    /// The site of an instruction whose mnemonic is written out. Where a macro's argument gives that,
    /// the statement is something else in another expansion.
    pub(super) fn literal_site(&self, id: InstId) -> Option<Site> {
        let site = self.own_site(id).filter(|_| self.encoded(id).is_none())?;
        let text = self.text.get(site.span)?;
        let word = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '\\')).next()?;
        let is_literal =
            self.program.origin(id).expansion.is_none() || word.eq_ignore_ascii_case(self.opcode(id)?.name());
        is_literal.then_some(site)
    }

    /// How an instruction is written, if it is not spelt out.
    pub(super) fn encoded(&self, id: InstId) -> Option<&Encoded> {
        self.encoded.binary_search_by_key(&id, |encoded| encoded.inst).ok().map(|index| &self.encoded[index])
    }

    /// The innermost statement of the main text that leads to an instruction.
    fn statement(&self, id: InstId) -> Option<Origin> {
        let origin = self.program.origin(id);
        let calls = self.program.call_chain(origin).map(|expansion| expansion.call);
        std::iter::once(origin).chain(calls).find(|origin| self.text.holds(origin.span))
    }

    pub(super) fn starts_statement(&self, id: InstId) -> bool {
        id.0 == 0 || self.statement(InstId(id.0 - 1)) != self.statement(id)
    }

    /// The first instruction of each expansion of a site.
    pub(super) fn instances<'s>(&'s self, site: &'s Site) -> &'s [InstId] {
        if self.program.origin(site.first).expansion.is_none() {
            return std::slice::from_ref(&site.first);
        }
        let shared = self.shared.get_or_init(|| {
            let mut shared = FxHashMap::<Span, Vec<InstId>>::default();
            for id in self.program.ids().filter(|&id| self.program.origin(id).expansion.is_some()) {
                if let Some(statement) = self.statement(id).filter(|_| self.starts_statement(id)) {
                    shared.entry(statement.span).or_default().push(id);
                }
            }
            shared
        });
        shared.get(&site.span).map_or(&[], Vec::as_slice)
    }

    pub(super) fn starts_block(&self, id: InstId) -> bool {
        self.cfg[self.cfg.block_of(id)].start == id
    }

    /// The instruction that always runs just before, if it is written in the same body.
    fn predecessor(&self, id: InstId) -> Option<InstId> {
        let before = InstId(id.0.checked_sub(1).filter(|_| !self.starts_block(id))?);
        let expansion = |id| self.program.origin(id).expansion;
        (expansion(before) == expansion(id)).then_some(before)
    }

    fn opcode(&self, id: InstId) -> Option<Opcode> {
        Some(self.program.form(id)?.opcode())
    }

    pub(super) fn is_get_pc(&self, id: InstId) -> bool {
        self.opcode(id).is_some_and(|opcode| opcode.is_control(Control::GetPc))
    }

    /// The first of the instructions that belong with this one: the hints that announce it, and the
    /// `s_getpc_b64` that a literal at or after it counts from.
    fn group_start(&self, id: InstId) -> InstId {
        let program = self.program;
        let is_scalar = |id: &InstId| {
            let inst = program.instruction(*id);
            inst.is_some_and(|inst| inst.form.is(Class::Salu) && inst.form.event(inst.modifiers).is_none())
        };
        let is_relative = |id| {
            let inst = program.instruction(id);
            inst.is_some_and(|inst| inst.operands.iter().any(|it| matches!(it, Operand::Text(_))))
        };
        let after = (id.0..program.end().0.min(id.0 + PC_SEQUENCE)).map(InstId);
        let mut head = id;
        if after.take_while(is_scalar).any(is_relative) {
            let before = std::iter::successors(self.predecessor(id), |&id| self.predecessor(id));
            let mut before = before.take(PC_SEQUENCE as usize).take_while(is_scalar);
            head = before.find(|&id| self.is_get_pc(id)).unwrap_or(id);
        }
        while let Some(hint) =
            self.predecessor(head).filter(|&id| matches!(self.opcode(id), Some(DELAY | CLAUSE)))
        {
            head = hint;
        }
        head
    }

    pub(super) fn wait_site(&self, hazard: &Hazard) -> Option<WaitSite> {
        let Some(site) = self.site_before(hazard.consumer) else { return self.wait_site_before_call(hazard) };
        Some(self.wait_site_at(site, hazard.counter, hazard.count))
    }

    /// A wait that stands before a site and can take the count, or else the site itself.
    pub(super) fn wait_site_at(&self, site: Site, counter: Counter, count: u8) -> WaitSite {
        let waits = std::iter::successors(self.predecessor(site.first), |&id| self.predecessor(id));
        let standing = waits
            .take_while(|&id| self.program.form(id).is_some_and(|form| form.is(Class::Wait)))
            .take(8)
            .filter_map(|id| self.literal_site(id))
            .filter(|&site| self.rewritten(site, &Wait::on(counter, count)).is_some());
        // One that names the counter already is changed least.
        let count_of = |site: &Site| {
            let inst = self.program.instruction(site.first)?;
            inst.form.wait(inst.operands, self.program.target_at(site.first))?.get(counter)
        };
        let standing = standing.filter(|site| count_of(site).is_none_or(|old| old > count));
        let standing = standing.min_by_key(|site| count_of(site).is_none());
        WaitSite { site: standing.unwrap_or(site), count, is_new: standing.is_none() }
    }

    pub(super) fn site_before(&self, consumer: InstId) -> Option<Site> {
        self.own_site(self.group_start(consumer))
    }

    pub(super) fn padding_site(&self, violation: &Violation) -> Option<Site> {
        let (consumer, head) = (violation.consumer, self.group_start(violation.consumer));
        if violation.producer.is_some_and(|producer| (head..consumer).contains(&producer)) {
            return self.own_site(consumer);
        }
        self.own_site(head).or_else(|| self.call_site(consumer, violation.producer?))
    }

    /// The `s_nop` that stands before a site, made longer by a mitigation.
    pub(super) fn lengthened_nop(&self, site: Site, mitigation: Mitigation) -> Option<(Span, String)> {
        let (Mitigation::Nops(more), &[only]) = (mitigation, self.instances(&site)) else { return None };
        let nop = self.literal_site(self.predecessor(only).filter(|&id| self.opcode(id) == Some(NOP))?)?;
        let count = self.program.instruction(nop.first)?.operands[0].as_integer()? + i64::from(more);
        let fits = count < self.program.target.longest_nop().into() && self.instances(&nop).len() == 1;
        Some((nop.span, self.text.with_last_number(nop.span, count).filter(|_| fits)?))
    }

    /// An included file is not edited. Where the producer comes before the statement that leads into
    /// that file, a wait or a mitigation can stand there.
    fn call_site(&self, consumer: InstId, producer: InstId) -> Option<Site> {
        let statement = self.statement(consumer).filter(|&own| Some(own) != self.statement(producer))?;
        let first = (0..=consumer.0).rev().map(InstId).find(|&id| self.starts_statement(id))?;
        Some(Site { span: statement.span, first })
    }

    fn wait_site_before_call(&self, hazard: &Hazard) -> Option<WaitSite> {
        let (program, consumer) = (self.program, hazard.consumer);
        let site = self.call_site(consumer, hazard.producer?)?;
        let raises = |id: &InstId| {
            let event = program.instruction(*id).and_then(|inst| inst.form.event(inst.modifiers));
            let counters = event.map(|event| program.target.counters_for(event));
            counters.is_some_and(|counters| counters.contains(hazard.counter))
        };
        let younger = (site.first.0..consumer.0).map(InstId).filter(raises).count().min(u8::MAX.into());
        let is_counted = matches!(hazard.queue, Some(Queue::Vector | Queue::Lds));
        let count = if is_counted { hazard.count.saturating_sub(younger as u8) } else { 0 };
        Some(WaitSite { site, count, is_new: true })
    }
}

/// Sites are the same where their text is.
impl Ord for Site {
    fn cmp(&self, other: &Site) -> Ordering {
        self.span.cmp(&other.span)
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Site) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Site) -> bool {
        self.span == other.span
    }
}

impl Eq for Site {}
