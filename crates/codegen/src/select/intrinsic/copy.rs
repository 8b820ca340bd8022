//! Copies between global memory and LDS that pass no register: LDS DMA, and the async and tensor copies.
//!
//! The offset in such an instruction moves both addresses, so it holds the intrinsic's own offset and no other.

use smallvec::SmallVec;
use wavefence_ir::Value;
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode, Wait};
use wavefence_machine::AccessFacts;
use wavefence_waitcnt::Marking;

use super::Site;
use super::buffer::BufferAccess;
use super::row::{Row, code, spelt};
use crate::build::{BufferAddress, Builder, MemoryAddress, Word, Words, op, united};
use crate::code::{Arg, Bank, Request};
use crate::memory_model::{AccessKind, Memory, Semantics};
use crate::reason::{Reason, ReasonKind};
use crate::refusal::{Refusal, Result};
use crate::select::{Selector, space};

pub const ROWS: &[Row] = &[
    code("global.load.lds", |this, site| this.pointer_to_lds(site)),
    code("load.to.lds", |this, site| this.pointer_to_lds(site)),
    code("global.load.async.lds", |this, site| this.pointer_to_lds(site)),
    code("load.async.to.lds", |this, site| this.pointer_to_lds(site)),
    code("global.load.async.", |this, site| this.async_copy(site)),
    code("global.store.async.", |this, site| this.async_copy(site)),
    code("cluster.load.async.", |this, site| this.async_copy(site)),
    code("tensor.", |this, site| this.tensor_copy(site)),
    code("asyncmark", |this, site| this.marking(site)),
    code("wait.asyncmark", |this, site| this.marking(site)),
];

/// The number that LLVM gives the stage of an asynchronous copy. A mark may name only some stages.
fn stage(name: &str) -> Option<u8> {
    Some(match name {
        _ if name.starts_with("tensor.") => 0,
        _ if name.starts_with("global.load.async.to.lds") => 1,
        _ if name.starts_with("cluster.load.async.") => 2,
        _ if name.starts_with("global.store.async.") => 3,
        _ if name.contains(".async.") => 5,
        _ => return None,
    })
}

/// A copy, apart from its place in global memory.
struct Copy {
    opcode: Opcode,
    lds: Word,
    offset: i64,
    modifiers: Modifiers,
    semantics: Semantics,
}

impl Builder<'_> {
    /// The operands for `past` bytes after a place, with no offset in the instruction.
    fn exact_addressing(&mut self, place: &MemoryAddress, past: i64) -> (SmallVec<[Arg; 3]>, Modifiers) {
        let mut addressing = self.addressing(place, past);
        if addressing.modifiers.has(Modifier::Offset) {
            // A copy has forgotten the parts that it was made of.
            let mut whole = |pointer: &[Word]| {
                let (sum, is_scalar) = (self.offset_pointer(pointer, past), self.is_scalar(pointer));
                self.copied(&sum, if is_scalar && sum.len() == 2 { Bank::Scalar } else { Bank::Vector })
                    .words()
            };
            let place = match place {
                MemoryAddress::Buffer(buffer) => {
                    MemoryAddress::Buffer(BufferAddress { offset: whole(&[buffer.offset])[0], ..*buffer })
                }
                MemoryAddress::Global(pointer) => {
                    MemoryAddress::Global(whole(pointer)[..].try_into().expect("a copy is as long"))
                }
                _ => unreachable!("a copy reads a buffer or global memory"),
            };
            addressing = self.addressing(&place, 0);
        }
        (addressing.args, addressing.modifiers)
    }

    /// The address of a copy in global memory, all its modifiers, and its address in LDS.
    fn copy_operands(&mut self, place: &MemoryAddress, copy: &Copy) -> (SmallVec<[Arg; 3]>, Modifiers, Word) {
        let folded = self.foldable(copy.opcode, copy.offset);
        let (args, mut modifiers) = self.exact_addressing(place, copy.offset - folded);
        if folded != 0 {
            self.set_modifier(&mut modifiers, Modifier::Offset, folded);
        }
        (args, united(modifiers, copy.modifiers), self.add(copy.lds, (copy.offset - folded) as u32))
    }

    fn load_to_lds(&mut self, place: &MemoryAddress, copy: &Copy) -> Words {
        let (args, modifiers, lds) = self.copy_operands(place, copy);
        self.set_m0(lds);
        self.access(copy.opcode, &args, modifiers, AccessKind::Load, &copy.semantics);
        Words::new()
    }
}

impl Selector<'_, '_> {
    fn copy_of(&mut self, site: &Site, opcode: Opcode, [offset, policy]: [Value; 2]) -> Copy {
        let (modifiers, semantics) = self.policy(site, self.literal(policy));
        let semantics =
            Semantics { memories: Memory::Global | Memory::Lds, stage: stage(site.name), ..semantics };
        let (lds, offset) = (self.word(site.arguments[1]), self.module.signed(offset).unwrap_or(0));
        Copy { opcode, lds, offset, modifiers, semantics }
    }

    /// The address in LDS, the size, and last the offset and the policy stand alike in all these intrinsics.
    fn dma(&mut self, site: &Site, is_buffer: bool) -> Result<Copy> {
        self.require(site, Feature::VmemToLdsLoadInsts)?;
        let is_wide = self.b.has(Feature::Gfx950Insts);
        let size = match self.literal(site.arguments[2]) {
            1 => "ubyte",
            2 => "ushort",
            4 => "dword",
            12 if is_wide => "dwordx3",
            16 if is_wide => "dwordx4",
            bytes => {
                return Err(Refusal::not_on_target(format!("load of {bytes} bytes for each lane into LDS")));
            }
        };
        let has_own_name = !is_buffer && self.b.has(Feature::Gfx940Insts);
        let stem = match () {
            _ if is_buffer => "buffer_load_",
            _ if has_own_name => "global_load_lds_",
            _ => "global_load_",
        };
        let opcode = spelt(&[stem, size]).ok_or_else(|| site.not_on_target())?;
        let mut copy =
            self.copy_of(site, opcode, *site.arguments.last_chunk().expect("it has five arguments or more"));
        if !has_own_name {
            copy.modifiers.insert(Modifier::Lds);
        }
        Ok(copy)
    }

    pub(super) fn buffer_to_lds(&mut self, site: &Site, has_index: bool) -> Result<Words> {
        let (copy, offsets) = (self.dma(site, true)?, &site.arguments[3 + usize::from(has_index)..]);
        let at = BufferAccess {
            scalars: [site.arguments[0], offsets[1]],
            index: has_index.then(|| self.word(site.arguments[3])),
            offset: self.word(offsets[0]),
            modifiers: copy.modifiers,
            semantics: copy.semantics,
        };
        Ok(self.with_uniform(&at.scalars, 0, |b, scalars| b.load_to_lds(&at.place(scalars), &copy)))
    }

    fn pointer_to_lds(&mut self, site: &Site) -> Result<Words> {
        let pointer = site.arguments[0];
        let is_buffer = match self.address_space(pointer) {
            space::BUFFER => true,
            space::GLOBAL | space::CONSTANT if self.b.has(Feature::FlatGlobalInsts) => false,
            space::GLOBAL | space::CONSTANT => return Err(site.not_on_target()),
            other => return Err(site.unsupported(&format!("from address space {other}"))),
        };
        let copy = self.dma(site, is_buffer)?;
        self.at_pointer(pointer, 0, |b, place| b.load_to_lds(&place, &copy))
    }

    /// A load for a cluster takes in M0 the workgroups that get the data.
    fn async_copy(&mut self, site: &Site) -> Result<Words> {
        let opcode = self.offered(site, &[site.name])?;
        let copy = self.copy_of(site, opcode, [site.arguments[2], site.arguments[3]]);
        let (stores, pointer) = (site.name.contains("store"), self.words(site.arguments[0]));
        let (mut args, modifiers, lds) =
            self.b.copy_operands(&MemoryAddress::Global([pointer[0], pointer[1]]), &copy);
        args.insert(usize::from(stores), self.b.vector(&[lds]));
        if let Some(&receivers) = site.arguments.get(4) {
            let receivers = self.word(receivers);
            self.b.set_m0(receivers);
        }
        self.b.access(
            opcode,
            &args,
            modifiers,
            if stores { AccessKind::Store } else { AccessKind::Load },
            &copy.semantics,
        );
        Ok(Words::new())
    }

    fn tensor_copy(&mut self, site: &Site) -> Result<Words> {
        let (&policy, groups) = site.arguments.split_last().expect("it has three arguments or more");
        // No processor reads a fifth group yet, and two are enough where the next two are zero.
        let mut is_zero = |&group: &Value| self.words(group).iter().all(|word| word.is_zero());
        let groups = match groups {
            [_, _, third, fourth, _] if is_zero(third) && is_zero(fourth) => &groups[..2],
            _ => &groups[..groups.len().min(4)],
        };
        let opcode =
            if site.name.contains("store") { op!(tensor_store_from_lds) } else { op!(tensor_load_to_lds) };
        let group = |&group: &Value| {
            let words = self.words(group);
            self.b.scalar(&words)
        };
        let args: SmallVec<[Arg; 4]> = groups.iter().map(group).collect();
        let (modifiers, _) = self.policy(site, self.literal(policy));
        self.b.emit_with(opcode, &args, modifiers);
        self.b.last_extra().facts = Some(AccessFacts { stage: stage(site.name), ..AccessFacts::UNKNOWN });
        Ok(Words::new())
    }

    /// A mask of stages may end the arguments. Without one, or with 0, every stage is meant.
    fn marking(&mut self, site: &Site) -> Result<Words> {
        if !self.b.has(Feature::VmemToLdsLoadInsts) && !self.b.has(Feature::Asynccnt) {
            return Err(Refusal::not_on_target("asynchronous copies"));
        }
        let waits = site.name == "wait.asyncmark";
        let mask = site.arguments.get(usize::from(waits)).map(|&mask| self.literal(mask) as u16);
        let stages = mask.filter(|&mask| mask != 0).unwrap_or(u16::MAX);
        let left = waits.then(|| self.literal(site.arguments[0]) as u16);
        let marks = match left {
            None | Some(0) => "every mark".into(),
            Some(1) => "every mark but the newest".into(),
            Some(left) => format!("every mark but the newest {left}"),
        };
        self.b.add_request(Request {
            erratum: None,
            wait: Wait::default(),
            lds_dma: false,
            marking: Some(left.map_or(Marking::Mark { stages }, |left| Marking::Wait { left, stages })),
            reason: Reason::new(
                ReasonKind::Ordering,
                format!("the asynchronous copies before {marks} must finish"),
            ),
        });
        Ok(Words::new())
    }
}
