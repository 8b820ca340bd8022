//! Constants, and the addresses of globals.

use smallvec::smallvec;
use wavefence_ir::{
    Constant, Flags, Global, GlobalId, GlobalKind, Linkage, TypeId, Value, ValueKind, Visibility,
};
use wavefence_isa::Os;
use wavefence_machine::{Part, Relocation};

use super::value::Elements;
use super::{Selector, space};
use crate::build::{Bool, Word, Words, op};
use crate::code::{Arg, Bank, InstFlag, Op};
use crate::linking::symbol_name;
use crate::refusal::{Refusal, Result};

impl Selector<'_, '_> {
    pub(super) fn constant(&mut self, value: Value) -> Result<Words> {
        let (module, ty) = (self.module, value.ty);
        let constant = match value.kind() {
            ValueKind::Global(id) => return self.global_address(id),
            _ => module.constant(value).unwrap_or(&Constant::Undef),
        };
        let len = self.len(ty);
        Ok(match *constant {
            Constant::Int(bits) if ty == TypeId::I1 => smallvec![Bool::Const(bits != 0).into()],
            // The bits above a short integer are free, and a small negative number needs no literal.
            Constant::Int(_) => Word::constant(module.signed(value).unwrap_or(0).into(), len),
            Constant::Float(bits) => Word::constant(bits.into(), len),
            Constant::Wide(words) => {
                let halves = module[words].iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
                halves.chain(std::iter::repeat(0)).take(len).map(Word::Const).collect()
            }
            Constant::Null | Constant::Zero => Word::constant(0, len),
            Constant::Undef | Constant::Poison | Constant::Metadata(_) => self.undefined(ty),
            Constant::Aggregate(members) => {
                let members: Elements = module[members].iter().map(|&member| self.words(member)).collect();
                self.join(ty, members)
            }
            Constant::Bytes(bytes) => module[bytes].iter().map(|&byte| Word::Const(byte.into())).collect(),
            Constant::Splat(element) => {
                let (element, count) = (self.words(element), module.types.vector_len(ty).unwrap_or(1));
                self.join(ty, std::iter::repeat_n(element, count as usize))
            }
            Constant::Expression(ref kind) => {
                module.operands(kind).try_for_each(|operand| self.check_type(operand.ty))?;
                self.compute(kind, ty, Flags::NONE, None)?
            }
            Constant::Unsupported(keyword) => return Err(Refusal::unsupported(format!("`{keyword}`"))),
        })
    }

    fn global_address(&mut self, id: GlobalId) -> Result<Words> {
        let global = &self.module[id];
        if let GlobalKind::Alias(target) = global.kind {
            return Ok(self.words(target));
        }
        let name = symbol_name(global);
        match global.address_space {
            space::LDS | space::GDS | space::BARRIER => {
                Ok(smallvec![Word::Const(self.frame.shared.address(self.module, id)?)])
            }
            space::FLAT | space::GLOBAL | space::CONSTANT | space::SHORT_CONSTANT => {
                let mut pointer = match self.b.target.os {
                    Os::Pal | Os::Mesa => self.absolute_address(&name),
                    _ if is_in_this_object(global) => self.relative_address(&name, Relocation::Relative),
                    _ => {
                        let entry = self.relative_address(&name, Relocation::GotRelative);
                        self.b.scalar_load(&entry, 0, 2)
                    }
                };
                pointer.truncate(if global.address_space == space::SHORT_CONSTANT { 1 } else { 2 });
                Ok(pointer)
            }
            other => Err(Refusal::invalid(format!(
                "a global cannot be in address space {other}, as `@{}` is",
                global.name
            ))),
        }
    }

    fn absolute_address(&mut self, name: &str) -> Words {
        let result = self.b.new_reg(Bank::Scalar, 2);
        for (unit, part) in result.iter().zip([Part::Low, Part::High]) {
            let args = [Arg::write(unit.run(1)), self.b.symbol(name, Relocation::Absolute(part), 0)];
            self.b.push(Op::Machine(op!(s_mov_b32)), &args, enumset::EnumSet::empty());
        }
        result.words()
    }

    fn relative_address(&mut self, name: &str, relocation: fn(Part) -> Relocation) -> Words {
        let result = self.b.new_reg(Bank::Scalar, 2);
        let extends = self.b.target.getpc_zero_extends();
        let skipped = 4 * i64::from(extends);
        let low = self.b.symbol(name, relocation(Part::Low), skipped + 4);
        let high = self.b.symbol(name, relocation(Part::High), skipped + 12);
        self.b.push(Op::Address { extends }, &[Arg::write(result), low, high], InstFlag::WritesScc);
        result.words()
    }
}

/// Whether no other object can take over the symbol, so that its distance from the code is known.
fn is_in_this_object(global: &Global) -> bool {
    matches!(global.linkage, Linkage::Private | Linkage::Internal) || global.visibility != Visibility::Default
}
