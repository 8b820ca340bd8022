//! What an entry point does before all else: it points its scratch registers at the wave's own memory.

use wavefence_ir::CallingConvention;
use wavefence_isa::{Feature, Generation, Modifier, Modifiers, Opcode, Os, RegFile, RegRange};
use wavefence_machine::{DescriptorField, Relocation};

use super::{Frame, STACK_POINTER};
use crate::build::{Builder, op, sgprs, vgpr};
use crate::code::Arg;
use crate::reason::Reason;
use crate::refusal::Refusal;

/// `hwreg(HW_REG_FLAT_SCR_LO)`, with all its bits. The high half is the next.
const FLAT_SCRATCH_REGISTER: i64 = 20 | 31 << 11;
/// `hwreg(HW_REG_WAVE_MODE, 25, 1)`
const REPLAY_MODE: i64 = 1 | 25 << 6;

/// The hardware fills no SGPR from this one up for a kernel.
const SPARE_PAIR: u16 = 64;

#[derive(Default)]
pub struct Setup {
    /// The SGPRs before the one that may hold the wave's offset in scratch.
    pub argument_sgprs: u16,
    /// The first of the two SGPRs that describe flat scratch.
    pub flat_scratch: Option<u16>,
}

fn sgpr(number: u16) -> Arg {
    Arg::physical(sgprs(number, 1))
}

impl Frame {
    /// This runs while the SGPRs still hold what the hardware put there.
    pub(super) fn set_up_entry(&mut self, b: &mut Builder) {
        if b.has(Feature::WaitXcnt) {
            b.emit(op!(s_setreg_imm32_b32), &[Arg::integer(REPLAY_MODE), Arg::integer(1)]);
            b.explain(Reason::note("lets several accesses await their address translation at once, which `s_wait_xcnt` then guards"));
        }
        if b.has(Feature::RequiresInitialUnclauseVmem) {
            self.access_memory_first(b);
        }
        let is_used =
            b.scratch.is_used || self.size > 0 || self.needs.stack > 0 || self.needs.has_dynamic_stack;
        let is_architected = b.has(Feature::ArchitectedFlatScratch);
        let field = if is_architected {
            DescriptorField::EnablePrivateSegment
        } else {
            DescriptorField::SystemSgprPrivateSegmentWavefrontOffset
        };
        self.descriptor.set(field, is_used.into());
        self.needs
            .add_registers([self.setup.argument_sgprs + u16::from(is_used && !is_architected), 0, 0], false);
        if !is_used || is_architected {
            return;
        }
        // Shaders that the hardware merges have it among their own arguments.
        let is_merged = b.target.has_merged_shaders()
            && matches!(self.convention, CallingConvention::Hull | CallingConvention::Geometry);
        let offset = sgpr(if is_merged { 5 } else { self.setup.argument_sgprs });
        if let Some(first) = self.setup.flat_scratch {
            set_up_flat_scratch(b, [sgpr(first), sgpr(first + 1)], offset);
        }
        match b.scratch.resource {
            Some(resource) => {
                if !self.is_given_scratch_resource(&b.target) {
                    self.make_resource(b, resource, is_merged);
                }
                let base = [sgpr(resource.first), sgpr(resource.first + 1)];
                add_offset(b, base, base, offset);
            }
            None if self.is_kernel() => {}
            None => {
                b.refuse(Refusal::unsupported("private memory in a shader with `+enable-flat-scratch`"));
            }
        }
    }

    /// The base is zero, in SGPRs that hold no input. A prefetch that finds no page does nothing.
    fn access_memory_first(&self, b: &mut Builder) {
        let base = Arg::physical(sgprs(self.setup.argument_sgprs.next_multiple_of(2).max(SPARE_PAIR), 2));
        b.emit(op!(s_mov_b64), &[base, Arg::integer(0)]);
        b.emit(op!(v_nop), &[]);
        let mut modifiers = Modifiers::NONE;
        modifiers.set(Modifier::Scope, 1).expect("SCOPE_SE is a scope");
        b.emit_with(op!(global_prefetch_b8), &[Arg::physical(vgpr(0)), base], modifiers);
        b.explain(Reason::note(
            "this processor needs a wave's first vector memory access to stand outside a clause, so a prefetch comes first",
        ));
    }

    /// This runs once the arguments have left their registers.
    pub(super) fn set_stack_pointer(&self, b: &mut Builder) {
        if self.moves_stack {
            b.emit(
                op!(s_mov_b32),
                &[Arg::physical(STACK_POINTER), Arg::integer(self.aligned_size() << b.stack_shift())],
            );
        }
    }

    fn make_resource(&self, b: &mut Builder, resource: RegRange, is_merged: bool) {
        let word = |index| sgpr(resource.first + index);
        if b.target.os == Os::Pal {
            // The driver's table lies in the same 4 GiB as the code.
            let table = Arg::physical(sgprs(resource.first, 2));
            let entry = if self.convention == CallingConvention::Compute { 16 } else { 0 };
            b.emit(op!(s_getpc_b64), &[table]);
            b.emit(op!(s_mov_b32), &[word(0), sgpr(if is_merged { 8 } else { 0 })]);
            b.emit(
                op!(s_load_dwordx4),
                &[Arg::physical(resource), table, Arg::integer(entry / b.target.scalar_offset_unit())],
            );
            if b.target.wave_size() == 32 {
                b.emit(op!(s_bitset0_b32), &[word(3), Arg::integer(21)]);
            }
            return;
        }
        const ADDS_LANE: u32 = 1 << 23;
        let element = (b.private_element_size().ilog2() - 1) << 19;
        let format = match b.target.generation {
            Generation::Gfx6 | Generation::Gfx7 => 0xf000 | element,
            Generation::Gfx8 => element,
            Generation::Gfx9 => 0,
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => 0x3101_6000,
        };
        let low = b.symbol("SCRATCH_RSRC_DWORD0", Relocation::Plain, 0);
        let high = b.symbol("SCRATCH_RSRC_DWORD1", Relocation::Plain, 0);
        let flags = format | ADDS_LANE | (b.target.wave_size().ilog2() - 3) << 21;
        for (value, index) in [low, high, Arg::integer(-1), Arg::integer(flags)].into_iter().zip(0..) {
            b.emit(op!(s_mov_b32), &[word(index), value]);
        }
    }
}

fn add_offset(b: &mut Builder, to: [Arg; 2], from: [Arg; 2], offset: Arg) {
    let steps: [(Opcode, Arg); 2] = [(op!(s_add_u32), offset), (op!(s_addc_u32), Arg::integer(0))];
    for (half, (opcode, added)) in steps.into_iter().enumerate() {
        b.emit(opcode, &[to[half], from[half], added]);
    }
}

fn set_up_flat_scratch(b: &mut Builder, given: [Arg; 2], offset: Arg) {
    let register = [0, 1].map(|half| Arg::physical(RegRange::new(RegFile::FlatScratch, half, 1)));
    match b.target.generation {
        Generation::Gfx9 => add_offset(b, register, given, offset),
        // The register holds a size, and an offset in units of 256 bytes.
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
            b.emit(op!(s_mov_b32), &[register[0], given[1]]);
            b.emit(op!(s_add_i32), &[given[0], given[0], offset]);
            b.emit(op!(s_lshr_b32), &[register[1], given[0], Arg::integer(8)]);
        }
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => {
            add_offset(b, given, given, offset);
            for (half, number) in given.into_iter().zip(FLAT_SCRATCH_REGISTER..) {
                b.emit(op!(s_setreg_b32), &[Arg::integer(number), half]);
            }
        }
    }
}
