//! Which register or stack slot each word of an argument gets, and which registers a call preserves.

use wavefence_ir::{CallingConvention, Module, TypeId};
use wavefence_isa::RegRange;

use crate::build::{sgprs, vgpr};
use crate::code::Bank;
use crate::refusal::{Refusal, Result};

pub const SCRATCH_RESOURCE: RegRange = sgprs(0, 4);
pub const RETURN_ADDRESS: RegRange = sgprs(30, 2);
pub const STACK_POINTER: RegRange = sgprs(32, 1);
pub const FRAME_POINTER: RegRange = sgprs(33, 1);

const MOST_STACK_ARGUMENTS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub enum Home {
    Register(RegRange),
    /// So many bytes above the stack pointer at the call.
    Stack(u32),
}

pub struct Assigner {
    convention: CallingConvention,
    /// The SGPRs that are left for arguments, a bit for each.
    free_sgprs: u64,
    next_vgpr: u16,
    stack: u32,
}

const fn between(first: u32, end: u32) -> u128 {
    (1 << end) - (1 << first)
}

impl Assigner {
    pub fn new(convention: CallingConvention, has_scratch_resource: bool) -> Assigner {
        use CallingConvention::{C, Cold, Fast, Gfx};
        let free_sgprs = match convention {
            // The inputs of the kernel are in s4 to s15.
            C | Fast | Cold => between(16, 30) | if has_scratch_resource { 0 } else { between(0, 4) },
            Gfx => between(4, 30),
            _ => between(0, 44),
        };
        Assigner { convention, free_sgprs: free_sgprs as u64, next_vgpr: 0, stack: 0 }
    }

    fn is_shader(&self) -> bool {
        !matches!(
            self.convention,
            CallingConvention::C | CallingConvention::Fast | CallingConvention::Cold | CallingConvention::Gfx
        )
    }

    /// How many VGPRs may hold arguments. Outside graphics, v31 holds the ids of the work-item.
    fn vgprs(&self) -> u16 {
        if self.is_shader() { 136 } else { 31 + u16::from(self.convention == CallingConvention::Gfx) }
    }

    /// The home of the next two words, if they both get VGPRs and the first is a multiple of `align`.
    pub fn next_pair(&mut self, align: u16) -> Option<RegRange> {
        let first = Some(self.next_vgpr).filter(|first| first + 2 <= self.vgprs() && first % align == 0)?;
        self.next_vgpr += 2;
        Some(RegRange { len: 2, ..vgpr(first) })
    }

    /// The home of the next word. `inreg` asks for an SGPR.
    pub fn next(&mut self, inreg: bool) -> Result<Home> {
        let is_gfx = self.convention == CallingConvention::Gfx;
        if inreg && self.free_sgprs != 0 {
            let number = self.free_sgprs.trailing_zeros();
            self.free_sgprs &= self.free_sgprs - 1;
            Ok(Home::Register(sgprs(number as u16, 1)))
        } else if self.next_vgpr < self.vgprs() && !(inreg && (is_gfx || self.is_shader())) {
            self.next_vgpr += 1;
            Ok(Home::Register(vgpr(self.next_vgpr - 1)))
        } else {
            self.take_stack(4, 4).map(Home::Stack)
        }
    }

    /// The offset of the copy of a `byval` argument.
    pub fn by_value(&mut self, module: &Module, ty: TypeId, align: Option<u32>) -> Result<u32> {
        self.take_stack(module.types.alloc_size(ty), align.map_or(module.types.align(ty), u64::from))
    }

    fn take_stack(&mut self, bytes: u64, align: u64) -> Result<u32> {
        if self.is_shader() {
            return Err(Refusal::invalid(
                "the arguments of a shader are past the limit of 44 SGPRs and 136 VGPRs",
            ));
        }
        let start = u64::from(self.stack).next_multiple_of(align.max(4));
        let end = Some(start.saturating_add(bytes)).filter(|&end| end <= MOST_STACK_ARGUMENTS);
        self.stack = end.ok_or_else(|| Refusal::invalid("the arguments are past the limit of 1 MiB"))? as u32;
        Ok(start as u32)
    }

    pub fn stack_size(&self) -> u32 {
        self.stack.next_multiple_of(4)
    }

    /// For a shader, how many SGPRs its arguments fill.
    pub fn sgprs_taken(&self) -> u16 {
        self.free_sgprs.trailing_zeros().min(44) as u16
    }

    /// A result of more words goes to the caller's stack.
    pub fn result_registers(&self) -> usize {
        if self.convention == CallingConvention::Gfx { 136 } else { 32 }
    }
}

/// The registers that a callee leaves as it found them.
#[derive(Clone, Copy, Debug)]
pub struct Preserved {
    pub sgprs: u128,
}

impl Preserved {
    pub fn by(convention: CallingConvention) -> Preserved {
        let sgprs = match convention {
            CallingConvention::Gfx => between(4, 34) | between(64, 106),
            _ => between(30, 40) | between(48, 56) | between(64, 72) | between(80, 88) | between(96, 106),
        };
        Preserved { sgprs }
    }

    pub fn has(self, bank: Bank, number: u16) -> bool {
        match bank {
            Bank::Scalar => self.sgprs >> number & 1 == 1,
            Bank::Vector => number >= 40 && number % 16 >= 8,
            Bank::Accumulator => number >= 32,
        }
    }
}
