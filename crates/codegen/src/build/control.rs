//! Blocks and their edges, and the loops and conditions that one IR instruction may need.
//!
//! Inside such a loop or condition, words from before it may be read. Only the words that its end returns
//! may be used after it.

use enumset::EnumSet;
use smallvec::SmallVec;
use wavefence_isa::Opcode;

use super::{Bool, Builder, Word, Words, op};
use crate::code::{Arg, Bank, Block, Edge, Label, Path, Unit, Units};

/// A loop or a condition that has begun.
#[must_use]
pub struct Region {
    /// The start of the loop, or what follows the condition.
    label: Label,
    saved_exec: Units,
    variables: SmallVec<[Unit; 4]>,
}

impl Builder<'_> {
    /// The block that is being built.
    pub fn block(&mut self) -> &mut Block {
        self.code.blocks.last_mut().expect("a block was started")
    }

    /// Ends the present block, with no edge from it, and starts another.
    pub fn start_block(&mut self, label: Label, depth: u32) {
        let here = self.code.insts.len() as u32;
        if let Some(last) = self.code.blocks.last_mut() {
            last.insts.end = here;
        }
        self.code.blocks.push(Block { label, insts: here..here, depth, source: None });
        self.forget_copies();
        self.m0.value = None;
    }

    /// Adds an edge from the present block.
    pub fn edge(&mut self, to: Label, paths: impl Into<EnumSet<Path>>) {
        let from = self.block().label;
        self.code.edges.push(Edge { from, to, paths: paths.into() });
    }

    /// Starts a block that the present one runs into.
    pub fn run_into(&mut self, label: Label, depth: u32) {
        self.edge(label, EnumSet::all());
        self.start_block(label, depth);
    }

    /// Branches to a label or else goes on, in a new block.
    pub fn branch(&mut self, opcode: Opcode, to: Label, paths: impl Into<EnumSet<Path>>) {
        self.emit(opcode, &[Arg::label(to)]);
        self.edge(to, paths);
        let (next, depth) = (self.new_label(), self.block().depth);
        self.run_into(next, depth);
    }

    pub fn save_exec(&mut self, to: Units) {
        self.emit(self.for_wave(op!(s_mov_b32), op!(s_mov_b64)), &[Arg::write(to), self.exec()]);
    }

    pub fn set_exec(&mut self, value: Arg) {
        self.emit(self.for_wave(op!(s_mov_b32), op!(s_mov_b64)), &[self.exec(), value]);
    }

    /// Switches off the lanes in which a value is false. EXEC as it was goes to `saved`, if that is given.
    pub fn narrow_exec(&mut self, value: Bool, saved: Option<Units>) {
        match (saved, self.inverted(value)) {
            (Some(saved), _) => {
                let opcode = self.for_wave(op!(s_and_saveexec_b32), op!(s_and_saveexec_b64));
                self.emit(opcode, &[Arg::write(saved), self.mask(value)])
            }
            (None, Some(inner)) => self.emit(
                self.for_wave(op!(s_andn2_b32), op!(s_andn2_b64)),
                &[self.exec(), self.exec(), self.mask(inner)],
            ),
            (None, None) => self.emit(
                self.for_wave(op!(s_and_b32), op!(s_and_b64)),
                &[self.exec(), self.exec(), self.mask(value)],
            ),
        };
    }

    /// Begins a loop that each lane goes through once or more. Returns the words that it carries from
    /// trip to trip, which are `first` on the first. None is a truth value.
    pub fn begin_loop(&mut self, first: &[Word]) -> (Region, Words) {
        let region = self.region(first);
        self.save_exec(region.saved_exec);
        let depth = self.block().depth;
        self.run_into(region.label, depth + 1);
        let carried = self.read_variables(&region);
        (region, carried)
    }

    /// The lanes in which `again` is true take another trip. Returns each lane's last `next`.
    pub fn end_loop(&mut self, region: Region, next: &[Word], again: Bool) -> Words {
        self.write_variables(&region, next);
        self.narrow_exec(again, None);
        self.branch(op!(s_cbranch_execnz), region.label, EnumSet::all());
        self.block().depth -= 1;
        self.set_exec(Arg::read(region.saved_exec));
        self.read_variables(&region)
    }

    /// Begins code for the lanes in which a condition holds. It is skipped if there are none.
    pub fn begin_if(&mut self, condition: Bool, otherwise: &[Word]) -> Region {
        let region = self.region(otherwise);
        self.narrow_exec(condition, Some(region.saved_exec));
        self.branch(op!(s_cbranch_execz), region.label, EnumSet::all());
        region
    }

    /// Returns `values` in the lanes that met the condition, and `otherwise` in the rest.
    pub fn end_if(&mut self, region: Region, values: &[Word]) -> Words {
        self.write_variables(&region, values);
        let depth = self.block().depth;
        self.run_into(region.label, depth);
        self.set_exec(Arg::read(region.saved_exec));
        self.read_variables(&region)
    }

    /// Runs `body` once for each distinct value of `key`, with the lanes that have that value, and with the
    /// value in SGPRs. The body returns `len` words, of which none is a truth value.
    pub fn for_each_distinct(
        &mut self,
        key: &[Word],
        len: usize,
        body: impl FnOnce(&mut Self, &[Word]) -> Words,
    ) -> Words {
        let unknown: Words = smallvec::smallvec![Word::Undef; len];
        let (repeat, _) = self.begin_loop(&unknown);
        let first = self.scalar_words(key);
        let mut is_same = Bool::Const(true);
        for (&word, &scalar) in key.iter().zip(&first).filter(|(word, scalar)| word != scalar) {
            let equal = self.compare(wavefence_ir::IntPredicate::Eq, &[word], &[scalar]);
            is_same = self.and_bool(is_same, equal);
        }
        let some = self.begin_if(is_same, &unknown);
        let results = body(self, &first);
        let results = self.end_if(some, &results);
        let again = self.not(is_same);
        self.end_loop(repeat, &results, again)
    }

    /// The greatest unsigned value that an active lane has, in an SGPR.
    pub fn greatest_in_wave(&mut self, word: Word) -> Word {
        let (repeat, _) = self.begin_loop(&[]);
        let first = self.scalar_words(&[word]);
        let is_greater = self.compare(wavefence_ir::IntPredicate::Ugt, &[word], &first);
        self.end_loop(repeat, &[], is_greater);
        first[0]
    }

    fn region(&mut self, first: &[Word]) -> Region {
        let variables = first.iter().map(|_| self.new_reg(Bank::Vector, 1).first).collect();
        let region = Region {
            label: self.new_label(),
            saved_exec: self.new_reg(Bank::Scalar, self.mask_len().into()),
            variables,
        };
        self.write_variables(&region, first);
        region
    }

    fn write_variables(&mut self, region: &Region, words: &[Word]) {
        region.variables.iter().zip(words).for_each(|(&unit, &word)| self.copy(unit, word));
    }

    fn read_variables(&mut self, region: &Region) -> Words {
        region
            .variables
            .iter()
            .map(|&unit| Word::Reg(self.copied(&[Word::Reg(unit)], Bank::Vector).first))
            .collect()
    }
}
