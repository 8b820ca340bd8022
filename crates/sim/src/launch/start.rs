//! The state in which a wave starts, which the kernel's descriptor asks for.

use wavefence_isa::operation::low_bits;
use wavefence_isa::{Feature, Generation, RegFile, RegRange};
use wavefence_machine::DescriptorField::{self, *};
use wavefence_machine::InstId;

use super::{Dispatch, refuse};
use crate::access::from_bytes;
use crate::number::Mode;
use crate::system::{KERNARG_BASE, PACKET_BASE, QUEUE_BASE, Region, SCRATCH_BASE};
use crate::{Fault, Wave};

/// Firmware that preloads arguments skips this much code, which loads them for firmware that does not.
const PRELOAD_PROLOGUE: u64 = 256;

impl Dispatch<'_> {
    fn has(&self, field: DescriptorField) -> bool {
        self.field(field) != 0
    }

    pub(super) fn entry(&self) -> Result<InstId, Fault> {
        let (image, start) = (&self.code.image, self.function.start);
        if !self.has(UserSgprKernargPreloadLength) || self.target().has(Feature::Gfx1250Insts) {
            return Ok(start);
        }
        let entry = image.instruction_at(image.address(start) + PRELOAD_PROLOGUE);
        entry.map_or_else(
            || refuse("a kernel that preloads arguments starts 256 bytes in, and no instruction does"),
            Ok,
        )
    }

    /// From the launch's scratch to a wave's own. Gaps keep one wave from reaching another's.
    fn scratch_offset(&self, wave: u64) -> u64 {
        (wave + 1) * (2 * self.scratch * u64::from(self.target().wave_size()) + 1).next_multiple_of(1 << 20)
    }

    pub(super) fn scratch_region(&self, wave: u64) -> Region {
        let is_enabled = self.has(EnablePrivateSegment) || self.has(SystemSgprPrivateSegmentWavefrontOffset);
        let size = if is_enabled { self.scratch * u64::from(self.target().wave_size()) } else { 0 };
        Region::of_junk(format!("the scratch of wave {wave}"), SCRATCH_BASE + self.scratch_offset(wave), size)
    }

    pub(super) fn start(&self, entry: InstId, group: [u32; 3], index: u64, kernarg: &[u8]) -> Wave {
        let target = self.target();
        let mut wave = Wave::new(target, entry);
        let mut set = |file, first: usize, len, value| {
            wave.registers.set(RegRange::new(file, first as u16, len), 0, value)
        };
        for (number, word) in self.user_sgprs(kernarg).into_iter().enumerate() {
            set(RegFile::Sgpr, number, 1, word & low_bits(32));
        }
        for (number, word) in (self.field(UserSgprCount) as usize..).zip(self.system_sgprs(group, index)) {
            set(RegFile::Sgpr, number, 1, word);
        }
        if target.has(Feature::ArchitectedFlatScratch) {
            set(RegFile::FlatScratch, 0, 2, SCRATCH_BASE + self.scratch_offset(index));
        }
        if target.has(Feature::ArchitectedSgprs) {
            let [x, y, z] = group.map(u64::from);
            for (number, word) in [(6, 0), (7, z << 16 | y), (8, index << 25), (9, x)] {
                set(RegFile::Ttmp, number, 1, word);
            }
        }
        let first = index * u64::from(target.wave_size());
        let lanes = (self.launch.items() - first).min(target.wave_size().into());
        wave.registers.set(wave.mask_register(RegFile::Exec), 0, low_bits(lanes as u32));
        (0..lanes).for_each(|lane| self.set_ids(&mut wave, lane as usize, first + lane));
        wave.mode = self.mode(wave.mode);
        self.allocate(&mut wave.registers.allocated);
        wave
    }

    /// One word in each item's low half.
    fn user_sgprs(&self, kernarg: &[u8]) -> Vec<u64> {
        let pair = |value: u64| [value, value >> 32];
        let scratch_init =
            if self.target().flat_scratch_is_pointer() { SCRATCH_BASE } else { self.scratch << 32 };
        let mut words = Vec::new();
        if self.has(UserSgprPrivateSegmentBuffer) {
            words.extend(self.scratch_descriptor());
        }
        for (field, value) in [
            (UserSgprDispatchPtr, PACKET_BASE),
            (UserSgprQueuePtr, QUEUE_BASE),
            (UserSgprKernargSegmentPtr, KERNARG_BASE),
            (UserSgprDispatchId, 0),
            (UserSgprFlatScratchInit, scratch_init),
        ] {
            words.extend(pair(value).into_iter().filter(|_| self.has(field)));
        }
        words.extend(self.has(UserSgprPrivateSegmentSize).then_some(self.scratch));
        let preloaded = kernarg.chunks(4).skip(self.field(UserSgprKernargPreloadOffset) as usize);
        words.extend(preloaded.take(self.field(UserSgprKernargPreloadLength) as usize).map(from_bytes));
        words
    }

    /// A swizzled buffer that adds the lane's number to the index, with elements of four bytes.
    fn scratch_descriptor(&self) -> [u64; 4] {
        let (swizzle, element) = match self.target().generation {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => (1 << 31, 1 << 19),
            Generation::Gfx9 | Generation::Gfx10 => (1 << 31, 0),
            Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => (1 << 30, 0),
        };
        let lanes = u64::from(self.target().wave_size().ilog2() - 3) << 21;
        [SCRATCH_BASE, SCRATCH_BASE >> 32 | swizzle, u32::MAX.into(), 1 << 23 | lanes | element]
    }

    fn system_sgprs(&self, group: [u32; 3], index: u64) -> impl Iterator<Item = u64> {
        let target = self.target();
        let has_ids = !target.has(Feature::ArchitectedSgprs);
        let waves = self.launch.items().div_ceil(target.wave_size().into());
        let wave_number = if target.has_wave_id_in_workgroup_info() { index << 20 } else { 0 };
        let has_offset =
            self.has(SystemSgprPrivateSegmentWavefrontOffset) && !target.has(Feature::ArchitectedFlatScratch);
        let words = [
            (has_ids && self.has(SystemSgprWorkgroupIdX), group[0].into()),
            (has_ids && self.has(SystemSgprWorkgroupIdY), group[1].into()),
            (has_ids && self.has(SystemSgprWorkgroupIdZ), group[2].into()),
            (
                self.has(SystemSgprWorkgroupInfo),
                u64::from(index == 0) << 31 | wave_number | index << 6 | waves,
            ),
            (has_offset, self.scratch_offset(index)),
        ];
        words.into_iter().filter_map(|(is_asked, word)| is_asked.then_some(word))
    }

    fn set_ids(&self, wave: &mut Wave, lane: usize, item: u64) {
        let [across, down, _] = self.launch.group_size.map(u64::from);
        let ids = [item % across, item / across % down, item / across / down];
        let ids = ids.into_iter().zip(0..=self.field(SystemVgprWorkitemId).min(2) as u16);
        let mut set = |number, id| wave.registers.set(RegRange::new(RegFile::Vgpr, number, 1), lane, id);
        if self.target().has(Feature::PackedTid) {
            set(0, ids.map(|(id, axis)| id << (10 * axis)).sum());
        } else {
            ids.for_each(|(id, axis)| set(axis, id));
        }
    }

    fn mode(&self, default: Mode) -> Mode {
        let fields = [FloatRoundMode32, FloatRoundMode1664, FloatDenormMode32, FloatDenormMode1664];
        let floats: u64 =
            fields.into_iter().zip(0..).map(|(field, at)| (self.field(field) & 3) << (2 * at)).sum();
        let bit = |field, bit| if self.has(field) { bit } else { 0 };
        let choices = match self.target().has(Feature::Dx10ClampAndIeeeMode) {
            false => default.0 & (Mode::DX10_CLAMP | Mode::IEEE),
            true => bit(Dx10Clamp, Mode::DX10_CLAMP) | bit(IeeeMode, Mode::IEEE),
        };
        Mode(floats as u32 | choices | bit(Fp16Overflow, Mode::FP16_OVERFLOW))
    }

    /// The hardware gives registers in blocks, so a wave may have a few more than it asked for.
    fn allocate(&self, [sgprs, vgprs, agprs]: &mut [u32; 3]) {
        let target = self.target();
        let asked = |field| self.descriptor.get(field).map(|count| count.clamp(1, 1024) as u32);
        if let Some(count) = asked(NextFreeSgpr).filter(|_| target.allocates_sgprs()) {
            *sgprs = count.next_multiple_of(8);
        }
        let has_one_file = target.has(Feature::Gfx90aInsts);
        if let Some(count) = asked(NextFreeVgpr) {
            *vgprs = count.next_multiple_of(if has_one_file || target.wave_size() == 32 { 8 } else { 4 });
            *agprs = *vgprs;
            if let Some(offset) = asked(AccumOffset).filter(|_| has_one_file) {
                (*vgprs, *agprs) = (offset, vgprs.saturating_sub(offset));
            }
        }
    }
}
