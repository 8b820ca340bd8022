//! How a function meets its callers and the hardware: its inputs, its stack and the registers it may use.

mod convention;
mod entry;
mod inputs;
mod kernarg;
mod limits;
mod saves;
mod shader;

use enumset::EnumSet;
use smallvec::SmallVec;
use wavefence_ir::{CallingConvention, Function, Module};
use wavefence_isa::{Feature, Os, RegRange, Target};
use wavefence_machine::{Descriptor, FunctionKind};

use self::convention::FRAME_POINTER;
pub use self::convention::{Assigner, Home, Preserved, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_POINTER};
pub use self::inputs::Input;
pub use self::kernarg::{KernelArguments, ObjectVersion};
pub use self::limits::{Limits, Modes};
pub use self::saves::{NEAR_OFFSET, Saves, Wrapping};
pub use self::shader::{FirstLanes, PixelInputs};
use crate::build::{Builder, MemoryAddress, Scratch, Word, Words, sgprs};
use crate::code::{Bank, Units};
use crate::linking::changes_stack;
use crate::refusal::{Refusal, Result};
use crate::shared::SharedLayout;

/// A stack pointer is a multiple of this, in bytes for each lane.
const STACK_ALIGNMENT: u32 = 16;

/// What a function and all that it calls need from the kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub inputs: EnumSet<Input>,
    /// How many of each [`Bank`].
    pub registers: [u16; 3],
    pub uses_vcc: bool,
    /// In bytes for each lane.
    pub stack: u32,
    /// The stack may grow past that.
    pub has_dynamic_stack: bool,
}

pub struct Frame {
    pub kind: FunctionKind,
    pub convention: CallingConvention,
    pub version: ObjectVersion,
    pub limits: Limits,
    pub modes: Modes,
    pub shared: SharedLayout,
    /// Until the function is finished, the stack is that of its callees alone.
    pub needs: Needs,
    /// A flat pointer may point to private memory.
    pub needs_flat_scratch: bool,
    /// Where a kernel's hidden arguments start.
    pub hidden_offset: u32,
    /// It has calls, or stack objects whose size is not known.
    pub moves_stack: bool,
    /// The registers that all its callees leave as they are. Absent where it calls nothing.
    pub across_calls: Option<Preserved>,
    /// What an entry point asks the hardware to give it.
    pub descriptor: Descriptor,
    pub first_lanes: Option<FirstLanes>,
    size: u32,
    /// Each register that holds something on entry, with the virtual one that takes it over.
    given: SmallVec<[(RegRange, Units); 8]>,
    inputs: SmallVec<[(Input, Units); 4]>,
    setup: entry::Setup,
}

impl Frame {
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn new(b: &mut Builder, module: &Module, function: &Function, shared: SharedLayout) -> Result<Frame> {
        use CallingConvention::*;
        let convention = function.calling_convention;
        let kind = match convention {
            Kernel => FunctionKind::Kernel,
            Vertex | Geometry | Pixel | Compute | Hull | Local | Export => FunctionKind::Shader,
            C | Fast | Cold | Gfx => FunctionKind::Callable,
            Other => return Err(Refusal::invalid("amdgcn does not have this calling convention")),
            _ => return Err(Refusal::unsupported(format!("the calling convention `{convention}`"))),
        };
        let frame = Frame {
            kind,
            convention,
            version: ObjectVersion::of(module, &b.target),
            limits: Limits::new(&b.target, module, function),
            modes: Modes::new(module, function, kind),
            shared,
            needs: Needs::default(),
            needs_flat_scratch: false,
            hidden_offset: 0,
            moves_stack: changes_stack(module, function),
            across_calls: None,
            descriptor: Descriptor::default(),
            first_lanes: None,
            size: 0,
            given: SmallVec::new(),
            inputs: SmallVec::new(),
            setup: entry::Setup::default(),
        };
        b.scratch = frame.scratch(b);
        Ok(frame)
    }

    fn scratch(&self, b: &mut Builder) -> Scratch {
        let resource = match () {
            _ if b.has(Feature::ArchitectedFlatScratch) || b.has(Feature::EnableFlatScratch) => None,
            _ if !self.is_entry() || self.is_given_scratch_resource(&b.target) => Some(SCRATCH_RESOURCE),
            // The arguments come first, and how many SGPRs the rest takes is not known yet.
            _ => Some(sgprs((self.limits.sgprs - 4) / 4 * 4, 4)),
        };
        let frame = (!self.is_entry()).then(|| {
            let base = Word::Reg(b.new_reg(Bank::Scalar, 1).first);
            (
                b.bounded(base, self.limits.stack.into()),
                if self.moves_stack { FRAME_POINTER } else { STACK_POINTER },
            )
        });
        Scratch { resource, frame, is_used: false }
    }

    fn is_given_scratch_resource(&self, target: &Target) -> bool {
        self.is_kernel() && matches!(target.os, Os::Hsa | Os::Mesa)
    }

    pub fn is_kernel(&self) -> bool {
        self.kind == FunctionKind::Kernel
    }

    /// Whether the hardware starts it.
    pub fn is_entry(&self) -> bool {
        self.kind != FunctionKind::Callable
    }

    /// The SGPRs that are never allocated, a bit for each.
    pub fn reserved_sgprs(&self, b: &Builder) -> u128 {
        let bits = |range: RegRange| ((1u128 << range.len) - 1) << range.first;
        let has_stack = self.moves_stack || !self.is_entry();
        let stack = [RETURN_ADDRESS, STACK_POINTER, FRAME_POINTER].into_iter().filter(|_| has_stack);
        stack.chain(b.scratch.resource).map(bits).fold(0, |all, bits| all | bits)
    }

    /// What some registers hold on entry.
    pub fn given(&mut self, b: &mut Builder, range: RegRange) -> Words {
        if let Some((_, units)) = self.given.iter().find(|known| known.0 == range) {
            return units.words();
        }
        let units = b.new_reg(Bank::of(range.file), range.len.into());
        self.given.push((range, units));
        units.words()
    }

    /// The arguments on the stack are the start of the frame.
    pub fn set_arguments(&mut self, assigner: &Assigner) {
        (self.size, self.setup.argument_sgprs) = (assigner.stack_size(), assigner.sgprs_taken());
    }

    /// Takes room in the frame, and returns its offset.
    pub fn reserve(&mut self, bytes: u64, align: u32) -> Result<u32> {
        let start = u64::from(self.size).next_multiple_of(align.max(4).into());
        self.size = self.check_stack(start.saturating_add(bytes))?;
        Ok(start as u32)
    }

    fn check_stack(&self, bytes: u64) -> Result<u32> {
        let limit = self.limits.stack;
        let fitting = u32::try_from(bytes).ok().filter(|&bytes| bytes <= limit);
        fitting.ok_or_else(|| {
            Refusal::invalid(format!("the stack is past the limit of {limit} bytes for each lane"))
        })
    }

    /// Makes a stack object, and returns its private address.
    pub fn allocate(&mut self, b: &mut Builder, bytes: u64, align: u32) -> Result<Word> {
        if self.is_entry() || align <= STACK_ALIGNMENT {
            let offset = self.reserve(bytes, align)?;
            return Ok(self.address(b, offset));
        }
        let offset = self.reserve(bytes.saturating_add(align.into()), STACK_ALIGNMENT)?;
        let start = self.address(b, offset);
        Ok(b.round_up(start, align))
    }

    /// The private address of an offset in the frame.
    pub fn address(&self, b: &mut Builder, offset: u32) -> Word {
        b.scratch.is_used = true;
        b.offset_pointer(&[b.scratch.frame.map_or(Word::ZERO, |frame| frame.0)], offset.into())[0]
    }

    pub fn place(&self, offset: u32) -> MemoryAddress {
        MemoryAddress::Stack(
            (!self.is_entry()).then_some(if self.moves_stack { FRAME_POINTER } else { STACK_POINTER }),
            offset,
        )
    }

    fn aligned_size(&self) -> u32 {
        self.size.next_multiple_of(if self.moves_stack { STACK_ALIGNMENT } else { 4 })
    }

    /// A function that is elsewhere, not known, or not finished may need anything.
    pub fn needs_of_unknown(&self) -> Needs {
        let registers = [self.limits.sgprs, self.limits.vgprs(true), self.limits.agprs];
        Needs { inputs: EnumSet::all(), registers, uses_vcc: true, stack: 0, has_dynamic_stack: true }
    }

    pub fn add_call(&mut self, convention: CallingConvention, callee: &Needs) {
        let preserved = Preserved::by(convention);
        self.across_calls =
            Some(Preserved { sgprs: preserved.sgprs & self.across_calls.unwrap_or(preserved).sgprs });
        self.needs_flat_scratch = true;
        self.needs.add_registers(callee.registers, callee.uses_vcc);
        self.needs.has_dynamic_stack |= callee.has_dynamic_stack;
        self.reserve_for_call(callee.stack);
    }

    /// So many bytes above the frame are written.
    pub fn reserve_for_call(&mut self, bytes: u32) {
        self.needs.stack = self.needs.stack.max(bytes);
    }
}

impl Needs {
    pub fn add_registers(&mut self, registers: [u16; 3], uses_vcc: bool) {
        self.registers = std::array::from_fn(|bank| self.registers[bank].max(registers[bank]));
        self.uses_vcc |= uses_vcc;
    }
}

impl Builder<'_> {
    /// For buffer instructions a stack pointer counts the bytes of the whole wave.
    pub fn stack_shift(&self) -> u32 {
        if self.scratch.resource.is_some() { self.target.wave_size().ilog2() } else { 0 }
    }

    /// The next multiple of a power of two.
    pub fn round_up(&mut self, word: Word, align: u32) -> Word {
        let raised = self.add(word, align - 1);
        self.and(raised, !(align - 1))
    }
}
