//! Drops the instructions whose results nothing uses, and rebuilds the code in other ways.

use super::Builder;
use crate::code::{Inst, Trait, each_read, each_written};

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
        let mut work = Vec::new();
        for (inst, index) in code.insts.iter().zip(0..) {
            each_written(code.args(inst), |unit| {
                writers.push((index, std::mem::replace(&mut newest[unit.index()], writers.len() as u32)));
            });
            if inst.traits.contains(Trait::Kept) {
                work.push(index);
            }
        }

        let mut is_live = vec![false; code.insts.len()];
        while let Some(index) = work.pop() {
            let inst = &code.insts[index as usize];
            if std::mem::replace(&mut is_live[index as usize], true) {
                continue;
            }
            if inst.traits.contains(Trait::ReadsScc) {
                let earlier = &code.insts[..index as usize];
                work.extend(
                    earlier.iter().rposition(|it| it.traits.contains(Trait::WritesScc)).map(|at| at as u32),
                );
            }
            each_read(code.args(inst), |unit| {
                let mut link = std::mem::replace(&mut newest[unit.index()], NONE);
                while let Some(&(writer, next)) = writers.get(link as usize) {
                    if !is_live[writer as usize] {
                        work.push(writer);
                    }
                    link = next;
                }
            });
        }
        drop((newest, writers));
        self.rewrite(|builder, inst, index| {
            if is_live[index] {
                builder.code.insts.push(inst);
            }
        });
    }

    /// Builds each block anew. `replace` gets each instruction with its index, and appends what stands for it.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Self, Inst, usize)) {
        let capacity = self.code.insts.len();
        let old = std::mem::replace(&mut self.code.insts, Vec::with_capacity(capacity));
        for block in 0..self.code.blocks.len() {
            let start = self.code.insts.len() as u32;
            for index in self.code.blocks[block].insts.clone().map(|index| index as usize) {
                self.span = old[index].span;
                replace(self, old[index], index);
            }
            self.code.blocks[block].insts = start..self.code.insts.len() as u32;
        }
    }
}
