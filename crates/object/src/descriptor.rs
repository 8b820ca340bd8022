//! Kernel descriptors, as the `.amdhsa_` directives that assemble to them.

use wavefence_isa::{Feature, Generation, RegFile, Target};
use wavefence_machine::{Descriptor, DescriptorField};

use crate::{Result, number};

pub const DESCRIPTOR_BYTES: u64 = 64;
/// Of `amd_kernel_code_t`, which has most of the same words in the same places.
pub const HEADER_BYTES: u64 = 256;

/// The words of a descriptor, whichever its layout.
pub struct Words {
    /// From the descriptor to the kernel's first instruction.
    pub entry_offset: i64,
    /// The bytes of LDS, of scratch and of the arguments.
    sizes: [u64; 3],
    /// `COMPUTE_PGM_RSRC1`, `2` and `3`.
    resources: [u64; 3],
    properties: u64,
    preload: u64,
}

impl Words {
    pub fn of_descriptor(bytes: &[u8]) -> Result<Words> {
        let word = |offset| number(bytes, offset, 4);
        Ok(Words {
            entry_offset: number(bytes, 16, 8)? as i64,
            sizes: [word(0)?, word(4)?, word(8)?],
            resources: [word(48)?, word(52)?, word(44)?],
            properties: number(bytes, 56, 2)?,
            preload: number(bytes, 58, 2)?,
        })
    }

    pub fn of_header(bytes: &[u8]) -> Result<Words> {
        let (words, word) = (Words::of_descriptor(bytes)?, |offset| number(bytes, offset, 4));
        let [first, second, _] = words.resources;
        // Bits 7 to 9 ask for the grid's size, and `is_dynamic_callstack` is bit 20.
        let properties = words.properties & 0x47f | (word(56)? >> 20 & 1) << 11;
        Ok(Words {
            sizes: [word(64)?, word(60)?, word(72)?],
            resources: [first, second, 0],
            properties,
            preload: 0,
            ..words
        })
    }

    pub fn is_wave32(&self, target: &Target) -> bool {
        target.has(Feature::SupportsWave32)
            && (self.properties >> 10 & 1 != 0 || !target.has(Feature::SupportsWave64))
    }

    /// The fields that the target's assembler takes. Those that have their default are left out, but for the modes.
    pub fn descriptor(&self, target: &Target) -> Descriptor {
        use DescriptorField::*;
        let [first, second, third] = self.resources;
        let bits = |word: u64, at: u32, width: u32| (word >> at & ((1 << width) - 1)) as i64;
        let (has, flag) = (|feature| target.has(feature), |word, at| bits(word, at, 1));
        let (properties, since) = (self.properties, |generation| target.generation >= generation);
        let has_scratch_setup = !has(Feature::ArchitectedFlatScratch);
        let private_segment =
            if has_scratch_setup { SystemSgprPrivateSegmentWavefrontOffset } else { EnablePrivateSegment };
        let vgpr_granule = match self.is_wave32(target) {
            true if has(Feature::Has1024AddressableVgprs) => 16,
            true => 8,
            false if has(Feature::Gfx90aInsts) => 8,
            false => 4,
        };
        let (next_free_sgpr, reserves) = scalar_registers(bits(first, 6, 4), target);
        let stated = [
            (true, GroupSegmentFixedSize, self.sizes[0] as i64),
            (true, PrivateSegmentFixedSize, self.sizes[1] as i64),
            (true, KernargSize, self.sizes[2] as i64),
            (true, UserSgprCount, bits(second, 1, if has(Feature::Gfx1250Insts) { 6 } else { 5 })),
            (since(Generation::Gfx10), WavefrontSize32, self.is_wave32(target).into()),
            (true, NextFreeVgpr, (bits(first, 0, 6) + 1) * vgpr_granule),
            (true, NextFreeSgpr, next_free_sgpr),
            (has(Feature::Gfx90aInsts), AccumOffset, (bits(third, 0, 6) + 1) * 4),
            (has(Feature::Gfx90aInsts), TgSplit, flag(third, 16)),
            (has(Feature::SupportsWgp), WorkgroupProcessorMode, flag(first, 29)),
            (since(Generation::Gfx10), ForwardProgress, flag(first, 31)),
        ];
        let unless_default = [
            (has_scratch_setup, UserSgprPrivateSegmentBuffer, flag(properties, 0)),
            (true, UserSgprDispatchPtr, flag(properties, 1)),
            (true, UserSgprQueuePtr, flag(properties, 2)),
            (true, UserSgprKernargSegmentPtr, flag(properties, 3)),
            (true, UserSgprDispatchId, flag(properties, 4)),
            (has_scratch_setup, UserSgprFlatScratchInit, flag(properties, 5)),
            (true, UserSgprPrivateSegmentSize, flag(properties, 6)),
            (true, UsesDynamicStack, flag(properties, 11)),
            (has(Feature::KernargPreload), UserSgprKernargPreloadLength, bits(self.preload, 0, 7)),
            (has(Feature::KernargPreload), UserSgprKernargPreloadOffset, bits(self.preload, 7, 9)),
            (true, private_segment, flag(second, 0)),
            (true, SystemSgprWorkgroupIdX, flag(second, 7)),
            (true, SystemSgprWorkgroupIdY, flag(second, 8)),
            (true, SystemSgprWorkgroupIdZ, flag(second, 9)),
            (true, SystemSgprWorkgroupInfo, flag(second, 10)),
            (true, SystemVgprWorkitemId, bits(second, 11, 2)),
            (has(Feature::Gfx1250Insts), NamedBarrierCount, bits(third, 14, 3)),
            (true, ReserveVcc, reserves.into()),
            (since(Generation::Gfx7) && has_scratch_setup, ReserveFlatScratch, reserves.into()),
            (true, FloatRoundMode32, bits(first, 12, 2)),
            (true, FloatRoundMode1664, bits(first, 14, 2)),
            (true, FloatDenormMode32, bits(first, 16, 2)),
            (true, FloatDenormMode1664, bits(first, 18, 2)),
            (has(Feature::Dx10ClampAndIeeeMode), Dx10Clamp, flag(first, 21)),
            (has(Feature::Dx10ClampAndIeeeMode), IeeeMode, flag(first, 23)),
            (since(Generation::Gfx9), Fp16Overflow, flag(first, 26)),
            (since(Generation::Gfx10), MemoryOrdered, flag(first, 30)),
            (since(Generation::Gfx10) && !since(Generation::Gfx12), SharedVgprCount, bits(third, 0, 4)),
            (
                since(Generation::Gfx11),
                InstPrefSize,
                bits(third, 4, if since(Generation::Gfx12) { 8 } else { 6 }),
            ),
            (since(Generation::Gfx12), RoundRobinScheduling, flag(first, 21)),
            (true, ExceptionFpIeeeInvalidOp, flag(second, 24)),
            (true, ExceptionFpDenormSrc, flag(second, 25)),
            (true, ExceptionFpIeeeDivZero, flag(second, 26)),
            (true, ExceptionFpIeeeOverflow, flag(second, 27)),
            (true, ExceptionFpIeeeUnderflow, flag(second, 28)),
            (true, ExceptionFpIeeeInexact, flag(second, 29)),
            (true, ExceptionIntDivZero, flag(second, 30)),
        ];
        let mut descriptor = Descriptor::default();
        let is_told = |&(_, field, value): &(bool, _, _)| value != descriptor.value(field, target);
        let mut fields: Vec<_> =
            stated.into_iter().chain(unless_default.into_iter().filter(is_told)).collect();
        fields.sort_unstable();
        for (_, field, value) in fields.into_iter().filter(|&(is_on_target, ..)| is_on_target) {
            descriptor.set(field, value);
        }
        descriptor
    }
}

/// The most SGPRs that give this many granules, and whether VCC and the flat scratch base must be reserved
/// above them to reach it. From gfx10 on a wave has all.
fn scalar_registers(granules: i64, target: &Target) -> (i64, bool) {
    let (allocated, addressable) = ((granules + 1) * 8, i64::from(target.register_count(RegFile::Sgpr)));
    let always_reserved = match target.generation {
        Generation::Gfx6 | Generation::Gfx7 => 0,
        Generation::Gfx8 | Generation::Gfx9 if target.has(Feature::ArchitectedFlatScratch) => 6,
        Generation::Gfx8 | Generation::Gfx9 => 4 * i64::from(target.may_replay()),
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => {
            return (addressable, true);
        }
    };
    match allocated - always_reserved {
        count if count <= addressable => (count, false),
        _ => ((allocated - 6).min(addressable), true),
    }
}
