//! Asks LLVM 24 for the bytes of instructions, many at a time.

use anyhow::{Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::decode::{Decoded, Statement};
use wavefence_isa::{
    Class, Form, Modifiers, Opcode, Operand, RegFile, RegRange, Suffix, Target, select, select_pair,
};
use wavefence_testkit::{Assembled, assemble_lines};

/// Where a form stands in an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Alone,
    First,
    Second,
}

/// A line, and whether it is read in the mode that writes 16-bit operands as `v1.l`.
type Question = (String, bool);

pub struct Assembler {
    pub target: Target,
    answers: FxHashMap<Question, Option<Assembled>>,
    asked: FxHashSet<Question>,
    /// Whether the present job has asked something that has no answer yet.
    is_waiting: bool,
}

/// The assembler has yet to be run on a line.
pub struct Pending;

impl Side {
    pub fn all_of(form: Form) -> impl Iterator<Item = Side> {
        let sides = [
            (Side::Alone, !form.is(Class::Dual)),
            (Side::First, form.is(Class::DualFirst)),
            (Side::Second, form.is(Class::DualSecond)),
        ];
        sides.into_iter().filter_map(|(side, applies)| applies.then_some(side))
    }
}

impl Assembler {
    pub fn new(target: Target) -> Assembler {
        Assembler { target, answers: FxHashMap::default(), asked: FxHashSet::default(), is_waiting: false }
    }

    /// Does each job again and again, with a run of the assembler between, until all that it asks is answered.
    pub fn settle<J, R>(
        &mut self,
        jobs: &[J],
        work: impl Fn(&mut Assembler, &J) -> Result<R>,
    ) -> Result<Vec<R>> {
        let mut results: Vec<Option<R>> = jobs.iter().map(|_| None).collect();
        while results.iter().any(Option::is_none) {
            for (job, result) in jobs.iter().zip(&mut results).filter(|(_, result)| result.is_none()) {
                self.is_waiting = false;
                let attempt = work(self, job);
                if !self.is_waiting {
                    *result = Some(attempt?);
                }
            }
            self.run()?;
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// `None` where the statement is refused, or is of another form.
    pub fn assemble(&mut self, statement: &Statement, side: Side) -> Result<Option<&Assembled>, Pending> {
        let Some(line) = self.line(statement, side) else { return Ok(None) };
        let question = (line, statement.form.slots().iter().any(|slot| slot.takes_half()));
        if !self.answers.contains_key(&question) {
            self.asked.insert(question);
            self.is_waiting = true;
            return Err(Pending);
        }
        Ok(self.answers[&question].as_ref())
    }

    /// A half of a dual instruction stands beside a move, whose destination is even or odd as the form needs.
    pub fn line(&self, statement: &Statement, side: Side) -> Option<String> {
        let target = &self.target;
        if side == Side::Alone {
            let text = || Decoded { first: *statement, second: None, size: 0 }.text(target);
            return statement.assembles(target).then(text);
        }
        [200, 201].into_iter().find_map(|register| {
            let operands = [RegRange::new(RegFile::Vgpr, register, 1).into(), Operand::integer(1)];
            let opcode = const { Opcode::known("v_dual_mov_b32") };
            let form = select(opcode, Suffix::None, &operands, &Modifiers::NONE, target).ok()?;
            let mut halves = [*statement, Statement::new(form, &operands, Modifiers::NONE)];
            let own = usize::from(side == Side::Second);
            halves.swap(0, own);
            let dual = halves.each_ref().map(Statement::half);
            let [first, second] = halves;
            (select_pair(dual, target).ok()?[own] == statement.form)
                .then(|| Decoded { first, second: Some(second), size: 0 }.text(target))
        })
    }

    fn run(&mut self) -> Result<()> {
        let asked = std::mem::take(&mut self.asked);
        for is_true16 in [false, true] {
            let lines: Vec<_> =
                asked.iter().filter(|(_, mode)| *mode == is_true16).map(|(line, _)| line).collect();
            if lines.is_empty() {
                continue;
            }
            let (processor, wave_size) = (self.target.processor, self.target.wave_size());
            // LLVM 24 has dropped these processors, and these instructions from some others. It still has their bits.
            let mcpu = if processor.is_retired() { "gfx942" } else { processor.name() };
            let withdrawn = "+cube-insts,+wmma-128b-insts";
            let true16 = if is_true16 { '+' } else { '-' };
            let mattr = format!("+wavefrontsize{wave_size},{true16}real-true16,{withdrawn}");
            let answers = assemble_lines(mcpu, &mattr, &lines);
            ensure!(answers.len() == lines.len(), "llvm-mc-24 failed on {processor}");
            let questions = lines.into_iter().map(|line| (line.clone(), is_true16));
            self.answers.extend(questions.zip(answers.into_iter().map(Result::ok)));
        }
        Ok(())
    }
}
