//! Dead-code elimination, and the rewriting of finished code.

use super::Builder;
use crate::code::{Arg, Code, Inst, InstFlag, Units, each_read, each_written};

const NO_WRITER: u32 = u32::MAX;
const READ: u32 = u32::MAX - 1;

impl Builder<'_> {
    /// Ends the last block and makes it the first, since what a function needs on entry is known only
    /// at its end. Then keeps the instructions that have an effect, and those that they depend on.
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn eliminate_dead_code(&mut self) {
        self.block().insts.end = self.code.insts.len() as u32;
        self.code.blocks.rotate_right(1);
        let code = &self.code;

        // Most writers stand before their readers, so one walk backwards meets them in time. Those that it has
        // passed over are kept in a linked list for each unit, until that is read.
        let mut units = vec![NO_WRITER; code.owners.len()];
        let mut writers: Vec<(u32, u32)> = Vec::with_capacity(code.insts.len());
        let (mut is_live, mut revived) = (vec![false; code.insts.len()], Vec::new());
        for (reached, inst) in code.insts.iter().enumerate().rev() {
            let is_read = |written: Units| written.iter().any(|unit| units[unit.index()] == READ);
            let args = code.args(inst);
            is_live[reached] |= inst.flags.contains(InstFlag::SideEffects)
                || args.iter().filter_map(Arg::writes).any(is_read);
            if !is_live[reached] {
                each_written(args, |unit| {
                    writers.push((
                        reached as u32,
                        std::mem::replace(&mut units[unit.index()], writers.len() as u32),
                    ));
                });
                continue;
            }
            let mut next = Some((reached, inst, args));
            while let Some((index, inst, args)) = next {
                let mut keep = |writer: usize| {
                    if !std::mem::replace(&mut is_live[writer], true) && writer > reached {
                        revived.push(writer);
                    }
                };
                if inst.flags.contains(InstFlag::ReadsScc) {
                    let writer =
                        code.insts[..index].iter().rposition(|it| it.flags.contains(InstFlag::WritesScc));
                    writer.into_iter().for_each(&mut keep);
                }
                each_read(args, |unit| {
                    let mut link = std::mem::replace(&mut units[unit.index()], READ);
                    while let Some(&(writer, next)) = writers.get(link as usize) {
                        keep(writer as usize);
                        link = next;
                    }
                });
                next = revived.pop().map(|index| (index, &code.insts[index], code.args(&code.insts[index])));
            }
        }

        // The blocks but the first stand in order, so they can be moved up in place.
        let Code { blocks, insts, .. } = &mut self.code;
        let first_len = blocks[0].insts.len();
        insts.rotate_right(first_len);
        is_live.rotate_right(first_len);
        self.span = insts.last().map_or(self.span, |last| last.span);
        let mut to = 0;
        for (index, block) in blocks.iter_mut().enumerate() {
            let (start, first) =
                (to as u32, if index == 0 { 0 } else { block.insts.start as usize + first_len });
            for from in first..first + block.insts.len() {
                insts[to] = insts[from];
                to += usize::from(is_live[from]);
            }
            block.insts = start..to as u32;
        }
        insts.truncate(to);
    }

    /// Builds each block anew. `replace` gets each instruction, and appends what stands for it.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Self, Inst)) {
        let capacity = self.code.insts.len();
        let old = std::mem::replace(&mut self.code.insts, Vec::with_capacity(capacity));
        for block in 0..self.code.blocks.len() {
            let start = self.code.insts.len() as u32;
            for index in self.code.blocks[block].insts.clone().map(|index| index as usize) {
                self.span = old[index].span;
                replace(self, old[index]);
            }
            self.code.blocks[block].insts = start..self.code.insts.len() as u32;
        }
    }
}
