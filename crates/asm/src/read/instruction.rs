//! A mnemonic with its operands and modifiers, held against the instruction table.

use smallvec::SmallVec;
use wavefence_isa::{
    Class, Culprit, DualHalf, Feature, Form, Mismatch, Modifier, Modifiers, Opcode, Operand, Role, Suffix,
    Syntax, Target, select, select_pair,
};
use wavefence_text::Span;

use super::cursor::{Cursor, quoted};
use super::encodings::Trust;
use super::listing::{is_mnemonic, respelled};
use super::operand::{WINDOW, plain_operand};
use super::problem::{Parse, Problem};
use super::symbols::Value;
use super::{Dialect, Reader};
use wavefence_machine::InstId;

/// More than any instruction has.
const MOST_OPERANDS: usize = 16;

/// The parts of one instruction. It is filled anew for each.
#[derive(Clone)]
pub(super) struct Line {
    opcode: Opcode,
    operands: [Operand; MOST_OPERANDS],
    /// Where each operand starts and ends in the cursor's text.
    ranges: [(u32, u32); MOST_OPERANDS],
    count: usize,
    pub modifiers: Modifiers,
    /// The operands that have no value yet.
    pub deferred: SmallVec<[(usize, Value); 2]>,
    /// The operand that is written as a call, such as `vmcnt(0)`, and what it spells.
    pub call: Option<(usize, Option<Syntax>)>,
    /// Where the last operand or modifier ends.
    pub end: usize,
    /// Whether the same text gives the same instruction anywhere, with nothing else to note.
    pub is_repeatable: bool,
}

impl Default for Line {
    fn default() -> Line {
        Line {
            opcode: const { Opcode::known("s_nop") },
            operands: [Operand::Off; MOST_OPERANDS],
            ranges: [(0, 0); MOST_OPERANDS],
            count: 0,
            modifiers: Modifiers::NONE,
            deferred: SmallVec::new(),
            call: None,
            end: 0,
            is_repeatable: true,
        }
    }
}

impl Line {
    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.count]
    }

    /// Whether the next operand is the address of an image, whose registers may lie anywhere.
    pub fn is_at_image_address(&self) -> bool {
        self.count == 1 && self.opcode.name().starts_with("image_")
    }

    pub fn is_at_branch_target(&self, target: &Target) -> bool {
        let mut slots = self.opcode.forms(target).filter_map(|form| form.slots().get(self.count));
        slots.any(|slot| slot.role == Role::BranchTarget)
    }

    /// Whether `a16` would be the modifier here, and not the AGPR.
    fn is_at_image_modifiers(&self) -> bool {
        self.count > 2 && self.opcode.name().starts_with("image_")
    }

    /// CLRX prints a pair of registers for each lane mask, also in wave32.
    #[cold]
    fn narrow_lane_masks(&mut self, target: &Target) {
        let forms = self.opcode.on(target).into_iter().flat_map(|own| own.forms(target));
        for form in forms.filter(|form| form.slots().len() == self.count) {
            for (slot, operand) in form.slots().iter().zip(&mut self.operands) {
                if let (Role::LaneMask, Operand::Register { range, .. }) = (slot.role, operand) {
                    range.len = 1;
                }
            }
        }
    }

    pub fn span_of(&self, cursor: &Cursor, index: usize) -> Span {
        let (start, end) = self.ranges[index];
        cursor.view.span(start as usize..end as usize)
    }

    fn half(&self, form: Form) -> DualHalf<'_> {
        DualHalf { form, operands: self.operands(), modifiers: &self.modifiers }
    }
}

/// The same target in the other wave size, where it has two.
pub(super) fn in_other_wave_size(target: &Target) -> Option<Target> {
    let mut other = *target;
    let flag = if target.has(Feature::Wavefrontsize64) { "+wavefrontsize32" } else { "+wavefrontsize64" };
    other.apply(flag).ok().map(|()| other)
}

impl Reader<'_> {
    pub(super) fn instruction(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        word: &str,
        line: &mut Line,
    ) -> Parse<()> {
        if self.encodings.trust == Trust::Always {
            return self.listed_instruction(cursor, start, word, line);
        }
        let spelled = self.half(cursor, start, word, line);
        match spelled.and_then(|form| self.finish_instruction(cursor, start, form, line)) {
            Err(problem) if !problem.is_fatal && self.fall_back_on_encoding(cursor, start, line)? => Ok(()),
            result => result,
        }
    }

    /// Appends an instruction whose first half has been read.
    pub(super) fn finish_instruction(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        form: Form,
        line: &mut Line,
    ) -> Parse<()> {
        if form.is(Class::Dual) || cursor.peek() == b':' {
            return self.dual(cursor, start, form, line);
        }
        self.push(cursor, form, line, cursor.view.span(start..line.end))?;
        Ok(())
    }

    fn dual(&mut self, cursor: &mut Cursor, start: usize, form: Form, first: &mut Line) -> Parse<()> {
        if !form.is(Class::Dual) {
            return Err(
                cursor.problem_in(start..first.end, "only a `v_dual_` instruction can stand before `::`")
            );
        }
        if !(cursor.take(b':') && cursor.take(b':')) {
            return Err(cursor.expected("`::` and the second half"));
        }
        cursor.skip_blanks();
        let (second_start, mut second) = (cursor.at, Line::default());
        let word = cursor.name()?;
        let second_form = self.half(cursor, second_start, word, &mut second)?;
        cursor.expect_statement_end()?;
        let span = cursor.view.span(start..second.end);
        let forms = select_pair([first.half(form), second.half(second_form)], &self.target)
            .map_err(|mismatch| Problem::new(span, mismatch.message))?;
        self.push(cursor, forms[0], first, span)?;
        let id = self.push(cursor, forms[1], &mut second, span)?;
        (first.end, first.is_repeatable) = (second.end, first.is_repeatable && second.is_repeatable);
        self.program.set_second_half(id);
        Ok(())
    }

    /// Reads up to the end of the statement, or up to a colon.
    pub(super) fn half(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        word: &str,
        line: &mut Line,
    ) -> Parse<Form> {
        let (name, suffix) = Suffix::split(word);
        let (opcode, suffix) = match Opcode::named(name) {
            Some(opcode) => (opcode, suffix),
            None => self.unusual_mnemonic(cursor, start, word)?,
        };
        if let Err(problem) = self.operands(cursor, opcode, line) {
            // What a missing instruction takes is beside the point.
            let is_known = opcode.processors().any(|processor| processor == self.target.processor);
            if is_known || problem.is_fatal {
                return Err(problem);
            }
        }
        if self.listing.in_wave32 {
            line.narrow_lane_masks(&self.target);
        }
        let form = match select(opcode, suffix, line.operands(), &line.modifiers, &self.target) {
            Ok(form) => form,
            Err(mismatch) => self
                .select_otherwise(opcode, suffix, line)
                .ok_or_else(|| mismatch_problem(cursor, start, word, line, mismatch))?,
        };
        match line.call {
            Some((index, syntax)) if Some(form.slots()[index].syntax) != syntax => {
                let message = format!("`{}` does not take this kind of operand", form.opcode());
                Err(Problem::new(line.span_of(cursor, index), message))
            }
            _ => Ok(form),
        }
    }

    fn operands(&mut self, cursor: &mut Cursor, opcode: Opcode, line: &mut Line) -> Parse<()> {
        (line.opcode, line.count, line.modifiers, line.end) = (opcode, 0, Modifiers::NONE, cursor.at);
        line.deferred.clear();
        line.call = None;
        let text = cursor.view.text.as_bytes();
        let mut after_comma = true;
        loop {
            // The run of plain operands, each after one space, goes round the cursor.
            let mut at = cursor.at;
            while let Some([b' ', window @ ..]) = text[at..].first_chunk::<{ WINDOW + 1 }>()
                && line.count < MOST_OPERANDS
                && (window[0] != b'a' || !line.is_at_image_modifiers())
                && let Some(length) = plain_operand(window, &mut line.operands[line.count])
            {
                line.end = at + 1 + length;
                line.ranges[line.count] = (at as u32 + 1, line.end as u32);
                line.count += 1;
                after_comma = window[length] == b',';
                at = line.end + usize::from(after_comma);
            }
            cursor.at = at;
            if cursor.peek() == b'\n' {
                return Ok(());
            }
            after_comma |= !after_comma && cursor.eat(b',');
            if cursor.at_statement_end() || cursor.peek() == b':' {
                return Ok(());
            }
            let start = cursor.at;
            if let Some(operand) = self.operand_or_modifier(cursor, opcode, after_comma, line)? {
                if line.count == MOST_OPERANDS {
                    return Err(cursor.problem(start, "no instruction takes this many operands"));
                }
                line.operands[line.count] = operand;
                line.ranges[line.count] = (start as u32, cursor.at as u32);
                line.count += 1;
            }
            line.end = cursor.at;
            after_comma = cursor.take(b',');
        }
    }

    #[cold]
    fn unusual_mnemonic(&self, cursor: &Cursor, start: usize, word: &str) -> Parse<(Opcode, Suffix)> {
        let lower = word.to_ascii_lowercase();
        let (name, suffix) = Suffix::split(&lower);
        let respelled = || respelled(name).filter(|_| self.dialect != Dialect::Source);
        if let Some(opcode) = Opcode::named(name).or_else(respelled) {
            return Ok((opcode, suffix));
        }
        let problem = cursor.problem(start, format!("{} is not an instruction or a macro", quoted(word)));
        Err(match self.nearest_mnemonic(name) {
            Some(nearest) => problem.help(format!("did you mean `{nearest}`?")),
            None if is_mnemonic(name) => {
                problem.help("wavefence knows the instructions of LLVM 24, and this text may be newer")
            }
            None => problem,
        })
    }

    /// The target's mnemonic that differs from `name` in the shortest run of at most two letters.
    fn nearest_mnemonic(&self, name: &str) -> Option<Opcode> {
        let distance = |known: &str| {
            let (left, right) = (name.as_bytes(), known.as_bytes());
            let head = left.iter().zip(right).take_while(|(a, b)| a == b).count();
            let tail =
                left[head..].iter().rev().zip(right[head..].iter().rev()).take_while(|(a, b)| a == b).count();
            left.len().max(right.len()) - head - tail
        };
        let near = Opcode::all()
            .map(|opcode| (distance(opcode.name()), opcode))
            .filter(|&(distance, _)| distance <= 2);
        near.filter_map(|(distance, opcode)| Some((distance, opcode.on(&self.target)?)))
            .min()
            .map(|(_, opcode)| opcode)
    }

    /// A descriptor that gives the wave size follows its code, and a listing may have none. So the
    /// code is taken in whichever size it fits, and [`Reader::find_functions`] has the last word.
    #[cold]
    fn select_otherwise(&mut self, opcode: Opcode, suffix: Suffix, line: &Line) -> Option<Form> {
        let other = in_other_wave_size(&self.target).filter(|_| !self.is_inline)?;
        let form = select(opcode, suffix, line.operands(), &line.modifiers, &other).ok()?;
        self.target = other;
        self.forget_statements();
        self.bounds.wave_size_changes.push(self.program.end());
        Some(form)
    }

    #[cold]
    fn report_withdrawn(&mut self, form: Form, span: Span) {
        let message = format!("{} has no `{}`", self.target.processor, form.opcode());
        let help = "LLVM 22 assembles it by mistake, and LLVM 24 refuses it";
        self.report(Problem::new(span, message).help(help).warning());
    }

    fn push(&mut self, cursor: &Cursor, form: Form, line: &mut Line, span: Span) -> Parse<InstId> {
        self.check_size(span)?;
        if !self.sections.in_code() {
            self.turn_section_into_code();
        }
        let id = self.program.push(form, line.operands(), &line.modifiers, self.origin(span));
        if form.is(Class::Withdrawn) {
            line.is_repeatable = false;
            self.report_withdrawn(form, span);
        }
        for &(index, value) in &line.deferred {
            let range = line.ranges[index].0 as usize..line.ranges[index].1 as usize;
            let is_target = form.slots()[index].role == Role::BranchTarget;
            self.defer_operand(id, index, value, is_target, cursor, range);
        }
        let is_noted = self.jumps.is_of_note(form, id);
        line.is_repeatable &= line.deferred.is_empty() && !is_noted;
        if is_noted {
            self.note_jump(cursor, id, form, line);
        }
        Ok(id)
    }
}

#[cold]
fn mismatch_problem(
    cursor: &Cursor,
    start: usize,
    word: &str,
    line: &Line,
    mismatch: Mismatch,
) -> Box<Problem> {
    let whole = start..line.end;
    let modifier_range = |modifier: Modifier| {
        let after = start + word.len();
        let at = after + cursor.view.text.get(after..line.end)?.rfind(modifier.name())?;
        Some(at..at + modifier.name().len())
    };
    let span = match mismatch.culprit {
        Culprit::Mnemonic => cursor.view.span(start..start + word.len()),
        Culprit::Operand(index) if index < line.count => line.span_of(cursor, index),
        Culprit::Modifier(modifier) => cursor.view.span(modifier_range(modifier).unwrap_or(whole)),
        Culprit::Operand(_) | Culprit::Line => cursor.view.span(whole),
    };
    Problem::new(span, mismatch.message)
}
