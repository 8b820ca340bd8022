//! Drops the instructions whose results nothing uses, and rebuilds the code in other ways.

use super::Builder;
use crate::code::{Code, Inst, Trait, each_read, each_written};

const NONE: u32 = u32::MAX;

impl Builder<'_> {
    /// Ends the last block and makes it the first, since what a function needs on entry is known only
    /// at its end. Then keeps the instructions that have an effect, and those that they depend on.
    pub fn sweep(&mut self) {
        self.block().insts.end = self.code.insts.len() as u32;
        self.code.blocks.rotate_right(1);
        let code = &self.code;

        // The writers of each unit, as linked lists.
        let mut newest = vec![NONE; code.owners.len()];
        let mut writers: Vec<(u32, u32)> = Vec::with_capacity(code.owners.len());
        let mut is_live = Vec::with_capacity(code.insts.len());
        for (inst, index) in code.insts.iter().zip(0..) {
            each_written(code.args(inst), |unit| {
                writers.push((index, std::mem::replace(&mut newest[unit.index()], writers.len() as u32)));
            });
            is_live.push(inst.traits.contains(Trait::Kept));
        }

        // Most writers stand before their readers, so one walk backwards meets them in time.
        let mut passed = Vec::new();
        for reached in (0..code.insts.len()).rev() {
            let mut next = is_live[reached].then_some(reached);
            while let Some(index) = next {
                let mut keep = |writer: usize| {
                    if !std::mem::replace(&mut is_live[writer], true) && writer > reached {
                        passed.push(writer);
                    }
                };
                let inst = &code.insts[index];
                if inst.traits.contains(Trait::ReadsScc) {
                    let writer =
                        code.insts[..index].iter().rposition(|it| it.traits.contains(Trait::WritesScc));
                    writer.into_iter().for_each(&mut keep);
                }
                each_read(code.args(inst), |unit| {
                    let mut link = std::mem::replace(&mut newest[unit.index()], NONE);
                    while let Some(&(writer, next)) = writers.get(link as usize) {
                        keep(writer as usize);
                        link = next;
                    }
                });
                next = passed.pop();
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
