//! The choice of instruction, and those that steer control.

use smallvec::SmallVec;

use super::operations::{Form, Operator};
use super::{Reader, Result};
use crate::{BlockId, Flags, InstKind, List, TailKind, TypeId, UnsupportedOp, Value};

impl<'a> Reader<'a> {
    /// Reads from the opcode on, and adds to the open block. A call may add no instruction, or several.
    #[inline(always)] // It has one caller, which would stall on a result in memory.
    pub(super) fn instruction(&mut self) -> Result<Option<Value>> {
        let (start, word) = (self.token.span, self.word());
        let mut flags = Flags::NONE;
        let no_type = |kind| (kind, TypeId::VOID);
        let (kind, written) = match word {
            "load" => self.load()?,
            "store" => no_type(self.store()?),
            "atomicrmw" => no_type(self.atomic_rmw()?),
            "cmpxchg" => no_type(self.compare_exchange()?),
            "fence" => no_type(self.fence()?),
            "alloca" => self.alloca()?,
            "call" | "tail" | "musttail" | "notail" => {
                let tail = self.eat_keyword(TailKind::from_keyword);
                self.expect_word("call")?;
                return self.call_instruction(tail, start);
            }
            "br" => no_type(self.branch()?),
            "switch" => no_type(self.switch()?),
            "ret" => {
                self.advance();
                let ty = self.ty()?;
                no_type(InstKind::Ret {
                    value: if ty == TypeId::VOID { None } else { Some(self.value(ty)?) },
                })
            }
            "unreachable" => {
                self.advance();
                no_type(InstKind::Unreachable)
            }
            "freeze" => {
                self.advance();
                no_type(InstKind::Freeze { value: self.typed_value()? })
            }
            "phi" => {
                self.advance();
                flags = self.flags();
                self.phi()?
            }
            _ => match self.eat_keyword(Operator::from_keyword) {
                Some(operation) => {
                    flags = self.flags();
                    self.operation(operation, Form::Instruction)?
                }
                None => self.unsupported()?,
            },
        };
        let ty = self.checked_type(&kind, written, flags, start)?;
        Ok(Some(self.body.push(kind, ty, flags)))
    }

    fn branch(&mut self) -> Result<InstKind> {
        self.advance();
        if self.word() == "label" {
            return Ok(InstKind::Br { target: self.label()? });
        }
        Ok(InstKind::CondBr {
            condition: self.typed_value()?,
            if_true: self.next_label()?,
            if_false: self.next_label()?,
        })
    }

    fn next_label(&mut self) -> Result<BlockId> {
        self.expect(b',')?;
        self.label()
    }

    fn switch(&mut self) -> Result<InstKind> {
        self.advance();
        let (value, default) = (self.typed_value()?, self.next_label()?);
        self.expect(b'[')?;
        let (mut cases, mut targets) = (Vec::new(), Vec::new());
        while !self.eat(b']') {
            self.body.cases += 1;
            self.check_size()?;
            cases.push(self.typed_constant()?);
            targets.push(self.next_label()?);
        }
        let pools = &mut self.module.pools;
        let (cases, targets) =
            (List::append(&mut pools.values, cases), List::append(&mut pools.blocks, targets));
        Ok(InstKind::Switch { value, default, cases, targets })
    }

    fn phi(&mut self) -> Result<(InstKind, TypeId)> {
        let ty = self.value_type()?;
        let (mut values, first_block) = (SmallVec::<[Value; 4]>::new(), self.module.pools.blocks.len());
        let mut more = self.at(b'[');
        while more {
            self.expect(b'[')?;
            values.push(self.value(ty)?);
            self.expect(b',')?;
            let block = self.block_name()?;
            self.module.pools.blocks.push(block);
            self.expect(b']')?;
            more = self.eat_operand_comma();
        }
        let pools = &mut self.module.pools;
        let (values, blocks) =
            (List::append(&mut pools.values, values), List::since(first_block, &pools.blocks));
        Ok((InstKind::Phi { values, blocks }, ty))
    }

    fn unsupported(&mut self) -> Result<(InstKind, TypeId)> {
        use UnsupportedOp::*;
        let op = self.keyword("an instruction", UnsupportedOp::from_keyword)?;
        let (mut operands, mut targets, mut ty) = (Vec::new(), Vec::new(), TypeId::VOID);
        match op {
            VaArg => {
                operands.push(self.typed_value()?);
                self.expect(b',')?;
                ty = self.value_type()?;
            }
            Resume => operands.push(self.typed_value()?),
            LandingPad => {
                ty = self.value_type()?;
                self.eat_word("cleanup");
                while self.eat_word("catch") || self.eat_word("filter") {
                    operands.push(self.typed_constant()?);
                }
            }
            IndirectBr => {
                operands.push(self.typed_value()?);
                self.expect(b',')?;
                self.labels(&mut targets)?;
            }
            Invoke | CallBr => {
                let call;
                (call, ty) = self.call_site()?;
                operands.extend(self.module.operands(&InstKind::Call(call)));
                self.expect_word("to")?;
                targets.push(self.label()?);
                if op == Invoke { self.unwind(&mut targets)? } else { self.labels(&mut targets)? }
            }
            CatchSwitch | CatchPad | CleanupPad => {
                ty = TypeId::TOKEN;
                self.expect_word("within")?;
                operands.push(self.value(TypeId::TOKEN)?);
                if op == CatchSwitch {
                    self.labels(&mut targets)?;
                    self.unwind(&mut targets)?;
                } else {
                    self.expect(b'[')?;
                    self.list(b']', |reader| reader.typed_value().map(|value| operands.push(value)))?;
                }
            }
            CatchRet | CleanupRet => {
                self.expect_word("from")?;
                operands.push(self.value(TypeId::TOKEN)?);
                if op == CatchRet {
                    self.expect_word("to")?;
                    targets.push(self.label()?);
                } else {
                    self.unwind(&mut targets)?;
                }
            }
        }
        let pools = &mut self.module.pools;
        let (operands, targets) =
            (List::append(&mut pools.values, operands), List::append(&mut pools.blocks, targets));
        Ok((InstKind::Unsupported { op, operands, targets }, ty))
    }

    fn labels(&mut self, targets: &mut Vec<BlockId>) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', |reader| reader.label().map(|block| targets.push(block)))
    }

    fn unwind(&mut self, targets: &mut Vec<BlockId>) -> Result<()> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            self.expect_word("caller")
        } else {
            self.label().map(|block| targets.push(block))
        }
    }
}
