//! What the hardware gives a kernel, and a kernel hands on to the functions that it calls.

use enumset::{EnumSet, EnumSetType};
use smallvec::{SmallVec, smallvec};
use wavefence_ir::{CallingConvention, IntPredicate};
use wavefence_isa::{Feature, RegFile, RegRange, Target};
use wavefence_machine::{DescriptorField, FunctionKind};

use super::Frame;
use crate::build::{Builder, Word, Words, op, sgprs, vgpr};
use crate::code::{Arg, Bank, InstFlag, Label, Op};
use crate::refusal::{Refusal, Result};

#[derive(Debug, EnumSetType)]
pub enum Input {
    DispatchPacket,
    Queue,
    KernelArguments,
    HiddenArguments,
    DispatchId,
    GroupX,
    GroupY,
    GroupZ,
    ItemX,
    ItemY,
    ItemZ,
    /// All three ids of the work-item, in ten bits each.
    Items,
}

use Input::*;

const GROUPS: [Input; 3] = [GroupX, GroupY, GroupZ];
const ITEMS: [Input; 3] = [ItemX, ItemY, ItemZ];

/// The field of `IB_STS2` that is not zero when workgroups run in clusters.
const CLUSTER_MODE: i64 = 28 | 6 << 6 | 3 << 11;

type Homes = SmallVec<[(Input, RegRange); 8]>;

impl Input {
    /// The input that a call passes for this one.
    pub fn carrier(self) -> Input {
        if ITEMS.contains(&self) { Items } else { self }
    }

    pub fn home_in_calls(self, target: &Target) -> Option<RegRange> {
        Some(match self {
            DispatchPacket => sgprs(4, 2),
            Queue => sgprs(6, 2),
            HiddenArguments => sgprs(8, 2),
            DispatchId => sgprs(10, 2),
            GroupX | GroupY | GroupZ if !target.has(Feature::ArchitectedSgprs) => {
                sgprs(12 + self as u16 - GroupX as u16, 1)
            }
            Items => vgpr(31),
            _ => return None,
        })
    }
}

impl Frame {
    /// The prologue fills these registers.
    pub fn input(&mut self, b: &mut Builder, input: Input) -> Result<Words> {
        if let Some((_, units)) = self.inputs.iter().find(|known| known.0 == input) {
            return Ok(units.words());
        }
        let is_architected = GROUPS.contains(&input) && b.has(Feature::ArchitectedSgprs);
        if (self.kind == FunctionKind::Shader || self.convention == CallingConvention::Gfx) && !is_architected
        {
            return Err(Refusal::invalid(
                "only a kernel, and the functions that it calls, are given this value",
            ));
        }
        let axis = ITEMS.iter().position(|&item| item == input);
        let units = match input {
            KernelArguments if !self.is_kernel() => return Ok(Word::constant(0, 2)),
            _ if axis.is_some_and(|axis| self.limits.last_item(axis) == 0) => {
                return Ok(smallvec![Word::ZERO]);
            }
            DispatchPacket | Queue | KernelArguments | HiddenArguments | DispatchId => {
                b.new_reg(Bank::Scalar, 2)
            }
            GroupX | GroupY | GroupZ => b.new_reg(Bank::Scalar, 1),
            ItemX | ItemY | ItemZ | Items => b.new_reg(Bank::Vector, 1),
        };
        if let Some(axis) = axis {
            b.bounded(Word::Reg(units.first), self.limits.last_item(axis).into());
        }
        self.inputs.push((input, units));
        self.needs.inputs |= input;
        Ok(units.words())
    }

    /// Builds the block that runs first. It takes over what the registers hold on entry.
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn build_prologue(&mut self, b: &mut Builder) {
        let label = b.new_label();
        b.start_block(label, 0);
        let homes: Homes = if self.is_kernel() {
            self.ask_for_inputs(b)
        } else {
            let carriers: EnumSet<Input> = self.needs.inputs.iter().map(Input::carrier).collect();
            carriers.iter().filter_map(|input| Some((input, input.home_in_calls(&b.target)?))).collect()
        };
        let arrived: SmallVec<[_; 8]> =
            homes.iter().map(|&(input, home)| (input, self.given(b, home))).collect();
        let fixed: SmallVec<[_; 16]> = self.given.iter().map(|&(range, _)| b.fixed_reg(range)).collect();
        b.push(
            Op::ImplicitDef,
            &fixed.iter().copied().map(Arg::write).collect::<SmallVec<[_; 16]>>(),
            InstFlag::SideEffects,
        );
        // EXEC may depend on an SGPR, and decides which lanes of a VGPR are copied.
        for is_vector in [false, true] {
            self.first_lanes.filter(|_| is_vector).into_iter().for_each(|lanes| lanes.build(b));
            for (&(_, units), fixed) in
                self.given.iter().zip(&fixed).filter(|((range, _), _)| range.file.is_vector() == is_vector)
            {
                b.copy_all(units, &fixed.words());
            }
        }
        let find = |input| arrived.iter().find(|row| row.0 == input).map(|row| row.1.clone());
        for &(input, units) in &self.inputs {
            let words = find(input).unwrap_or_else(|| self.derive(b, input, &find));
            b.copy_all(units, &words);
        }
        if let Some((Word::Reg(unit), pointer)) = b.scratch.frame {
            let scaled = b.read_physical(pointer)[0];
            let base = b.lshr(scaled, b.stack_shift());
            b.copy(unit, base);
        }
        b.unbound_lds_once();
        b.edge(Label(0), EnumSet::all());
    }

    /// An input that has no register of its own.
    fn derive(&self, b: &mut Builder, input: Input, find: &impl Fn(Input) -> Option<Words>) -> Words {
        let word = |input| find(input).map_or(Word::ZERO, |words| words[0]);
        smallvec![match input {
            HiddenArguments =>
                return b
                    .offset_pointer(&find(KernelArguments).unwrap_or_default(), self.hidden_offset.into()),
            GroupX | GroupY | GroupZ => architected_group(b, input as u32 - GroupX as u32),
            Items => (0..3).fold(Word::ZERO, |all, axis| {
                let shifted = b.shl(word(ITEMS[axis]), 10 * axis as u32);
                b.or(all, shifted)
            }),
            _ => {
                let shifted = b.lshr(word(Items), 10 * (input as u32 - ItemX as u32));
                b.and(shifted, 0x3ff)
            }
        }]
    }

    /// Fills in the descriptor, and returns where the hardware then puts each input.
    fn ask_for_inputs(&mut self, b: &Builder) -> Homes {
        use DescriptorField::*;
        let (wanted, mut homes) = (self.needs.inputs, Homes::new());
        let is_architected = b.has(Feature::ArchitectedFlatScratch);
        let has_resource = b.scratch.resource.is_some() && self.is_given_scratch_resource(&b.target);
        if !is_architected {
            self.descriptor.set(UserSgprPrivateSegmentBuffer, has_resource.into());
        }
        let mut next = 4 * u16::from(has_resource);
        for (field, input, is_wanted) in [
            (UserSgprDispatchPtr, DispatchPacket, wanted.contains(DispatchPacket)),
            (UserSgprQueuePtr, Queue, wanted.contains(Queue)),
            (
                UserSgprKernargSegmentPtr,
                KernelArguments,
                !wanted.is_disjoint(KernelArguments | HiddenArguments),
            ),
            (UserSgprDispatchId, DispatchId, wanted.contains(DispatchId)),
        ] {
            self.descriptor.set(field, is_wanted.into());
            homes.extend(is_wanted.then_some((input, sgprs(next, 2))));
            next += 2 * u16::from(is_wanted);
        }
        if !is_architected {
            let is_wanted =
                b.has(Feature::FlatAddressSpace) && (self.needs_flat_scratch || b.scratch.resource.is_none());
            self.descriptor.set(UserSgprFlatScratchInit, is_wanted.into());
            self.setup.flat_scratch = is_wanted.then_some(next);
            next += 2 * u16::from(is_wanted);
        }

        let groups = GROUPS.map(|input| input == GroupX || wanted.contains(input));
        let has_group_sgprs = !b.has(Feature::ArchitectedSgprs);
        if b.has(Feature::UserSgprInit16Bug) && b.target.wave_size() == 32 {
            // These processors must be given at least 16 SGPRs.
            next = next.max(16 - groups.iter().filter(|&&is_wanted| is_wanted).count() as u16);
        }
        self.descriptor.set(UserSgprCount, next.into());
        for (axis, field) in
            [SystemSgprWorkgroupIdX, SystemSgprWorkgroupIdY, SystemSgprWorkgroupIdZ].into_iter().enumerate()
        {
            self.descriptor.set(field, groups[axis].into());
            if groups[axis] && has_group_sgprs {
                homes.push((GROUPS[axis], sgprs(next, 1)));
                next += 1;
            }
        }
        self.setup.argument_sgprs = next;

        let is_wanted = |&axis: &usize| {
            wanted.contains(ITEMS[axis]) || (wanted.contains(Items) && self.limits.last_item(axis) > 0)
        };
        let last_axis = (0..3).rfind(is_wanted).unwrap_or(0);
        self.descriptor.set(SystemVgprWorkitemId, last_axis as i64);
        if b.has(Feature::PackedTid) && last_axis > 0 {
            homes.push((Items, vgpr(0)));
        } else {
            homes.extend((0..=last_axis).map(|axis| (ITEMS[axis], vgpr(axis as u16))));
        }
        homes
    }
}

/// From gfx12 on, the trap handler's registers hold the ids of the workgroup, or of its cluster.
fn architected_group(b: &mut Builder, axis: u32) -> Word {
    let read = |b: &mut Builder, number| b.read_physical(RegRange::new(RegFile::Ttmp, number, 1))[0];
    let id = read(b, if axis == 0 { 9 } else { 7 });
    let id = if axis == 1 { b.and(id, 0xffff) } else { b.lshr(id, 8 * axis) };
    if !b.has(Feature::Clusters) {
        return id;
    }
    let fields = read(b, 6);
    let [within, last] = [4 * axis, 12 + 4 * axis].map(|at| {
        let shifted = b.lshr(fields, at);
        b.and(shifted, 15)
    });
    let count = b.add(last, 1);
    let first = b.mul(id, count);
    let clustered = b.add(first, within);
    let mode = b.new_reg(Bank::Scalar, 1);
    b.push(Op::Machine(op!(s_getreg_b32)), &[Arg::write(mode), Arg::integer(CLUSTER_MODE)], EnumSet::empty());
    let is_alone = b.compare(IntPredicate::Eq, &mode.words(), &[Word::ZERO]);
    b.select(is_alone, &[id], &[clustered])[0]
}
