//! What the runtime is told about a kernel: its descriptor, its resources and its arguments.

use smallvec::SmallVec;
use wavefence_ir::{Function, Module, Parameter};
use wavefence_isa::{Feature, Generation, Os, Target};
use wavefence_machine::DescriptorField::{self, *};
use wavefence_machine::{Descriptor, KernelArgument};

use crate::abi::{Frame, Input, KernelArguments, ObjectVersion};
use crate::code::Bank;
use crate::select::space;

/// The hidden arguments, each with its offset among them, its size, and the attribute that does without it.
const HIDDEN: [(&str, u32, u32, &str); 23] = [
    ("hidden_block_count_x", 0, 4, ""),
    ("hidden_block_count_y", 4, 4, ""),
    ("hidden_block_count_z", 8, 4, ""),
    ("hidden_group_size_x", 12, 2, ""),
    ("hidden_group_size_y", 14, 2, ""),
    ("hidden_group_size_z", 16, 2, ""),
    ("hidden_remainder_x", 18, 2, ""),
    ("hidden_remainder_y", 20, 2, ""),
    ("hidden_remainder_z", 22, 2, ""),
    ("hidden_global_offset_x", 40, 8, ""),
    ("hidden_global_offset_y", 48, 8, ""),
    ("hidden_global_offset_z", 56, 8, ""),
    ("hidden_grid_dims", 64, 2, ""),
    ("hidden_printf_buffer", 72, 8, ""),
    ("hidden_hostcall_buffer", 80, 8, "amdgpu-no-hostcall-ptr"),
    ("hidden_multigrid_sync_arg", 88, 8, "amdgpu-no-multigrid-sync-arg"),
    ("hidden_heap_v1", 96, 8, "amdgpu-no-heap-ptr"),
    ("hidden_default_queue", 104, 8, "amdgpu-no-default-queue"),
    ("hidden_completion_action", 112, 8, "amdgpu-no-completion-action"),
    ("hidden_dynamic_lds_size", 120, 4, ""),
    ("hidden_private_base", 192, 4, ""),
    ("hidden_shared_base", 196, 4, ""),
    ("hidden_queue_ptr", 200, 8, "amdgpu-no-queue-ptr"),
];

/// The same in version 4 of the code object.
const OLD_HIDDEN: [(&str, u32, u32, &str); 8] = [
    ("hidden_global_offset_x", 0, 8, ""),
    ("hidden_global_offset_y", 8, 8, ""),
    ("hidden_global_offset_z", 16, 8, ""),
    ("hidden_printf_buffer", 24, 8, ""),
    ("hidden_hostcall_buffer", 24, 8, "amdgpu-no-hostcall-ptr"),
    ("hidden_default_queue", 32, 8, "amdgpu-no-default-queue"),
    ("hidden_completion_action", 40, 8, "amdgpu-no-completion-action"),
    ("hidden_multigrid_sync_arg", 48, 8, "amdgpu-no-multigrid-sync-arg"),
];

pub const PRINTF_FORMATS: &str = "llvm.printf.fmts";

/// Version 4 cannot ask for a stack that grows, so it is given this many bytes more, as llc gives it.
const ASSUMED_STACK: u32 = 16 << 10;

/// An entry point: a kernel or a shader.
pub struct Kernel<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub target: &'a Target,
    pub frame: &'a Frame,
    /// Present for a kernel under HSA, which alone has a descriptor.
    layout: Option<KernelArguments>,
}

pub struct Argument<'a> {
    pub offset: u32,
    pub size: u32,
    pub value_kind: &'static str,
    pub address_space: Option<&'static str>,
    /// Absent for a hidden one.
    pub parameter: Option<&'a Parameter<'a>>,
}

impl<'a> Kernel<'a> {
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        target: &'a Target,
        frame: &'a Frame,
    ) -> Kernel<'a> {
        let layout = (frame.is_kernel() && target.os == Os::Hsa).then(|| {
            KernelArguments::new(module, function, target.os).expect("selection has laid the arguments out")
        });
        Kernel { module, function, target, frame, layout }
    }

    pub fn has_descriptor(&self) -> bool {
        self.layout.is_some()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.module.attribute(self.function.attributes, name)
    }

    pub fn stack_size(&self) -> u32 {
        let is_assumed = self.frame.needs.has_dynamic_stack && !self.uses_dynamic_stack();
        self.frame.needs.stack + if is_assumed { ASSUMED_STACK } else { 0 }
    }

    /// Whether the runtime must allow for more stack.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.frame.needs.has_dynamic_stack && self.frame.version != ObjectVersion::V4
    }

    pub fn has_hidden_arguments(&self) -> bool {
        self.frame.needs.inputs.contains(Input::HiddenArguments)
    }

    pub fn kernarg_size(&self) -> u32 {
        self.layout.as_ref().map_or(0, |layout| match self.has_hidden_arguments() {
            true => layout.hidden_offset + self.frame.version.hidden_bytes(),
            false => layout.end.next_multiple_of(4),
        })
    }

    pub fn kernarg_align(&self) -> u32 {
        let least = if self.has_hidden_arguments() { 8 } else { 4 };
        self.layout.as_ref().map_or(least, |layout| layout.align.max(least))
    }

    /// The first AGPR, where both kinds share one file.
    fn accumulator_offset(&self) -> u16 {
        self.frame.needs.registers[Bank::Vector as usize].max(1).next_multiple_of(4)
    }

    /// How many registers of the vector file a wave takes.
    pub fn vgpr_count(&self) -> u16 {
        let [_, vgprs, agprs] = self.frame.needs.registers;
        if self.target.has(Feature::Gfx90aInsts) && agprs > 0 {
            self.accumulator_offset() + agprs
        } else {
            vgprs.max(agprs).max(1)
        }
    }

    fn reserves_flat_scratch(&self) -> bool {
        self.frame.descriptor.get(UserSgprFlatScratchInit) == Some(1)
    }

    /// With those that the hardware keeps at the end of the allocation.
    pub fn sgpr_count(&self) -> u16 {
        use Generation::*;
        let Kernel { target, frame, .. } = self;
        let has_flat_scratch = self.reserves_flat_scratch() || target.has(Feature::ArchitectedFlatScratch);
        let reserved = match target.generation {
            Gfx8 | Gfx9 if has_flat_scratch => 6,
            Gfx8 | Gfx9 if target.may_replay() => 4,
            Gfx7 if has_flat_scratch => 4,
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx10 | Gfx11 | Gfx12 | Gfx13 => 2 * u16::from(frame.needs.uses_vcc),
        };
        frame.needs.registers[Bank::Scalar as usize] + reserved
    }

    /// The descriptor's fields, in order. One that is left out has the assembler's default.
    pub fn fields(&self) -> SmallVec<[(DescriptorField, i64); 32]> {
        let Kernel { target, frame, .. } = self;
        let (needs, modes, barriers) = (&frame.needs, frame.modes, frame.shared.named_barriers);
        let mut fields: SmallVec<_> = frame.descriptor.fields().filter(|&(_, value)| value != 0).collect();
        let mut set_if = |is_set: bool, field, value: i64| fields.extend(is_set.then_some((field, value)));
        set_if(true, GroupSegmentFixedSize, frame.shared.lds_size as i64);
        set_if(true, PrivateSegmentFixedSize, self.stack_size().into());
        set_if(true, KernargSize, self.kernarg_size().into());
        set_if(target.has_wave32(), WavefrontSize32, (target.wave_size() == 32).into());
        set_if(self.uses_dynamic_stack(), UsesDynamicStack, 1);
        set_if(true, NextFreeVgpr, self.vgpr_count().into());
        set_if(true, NextFreeSgpr, needs.registers[Bank::Scalar as usize].max(1).into());
        set_if(target.has(Feature::Gfx90aInsts), AccumOffset, self.accumulator_offset().into());
        set_if(true, ReserveVcc, needs.uses_vcc.into());
        let sets_flat_scratch =
            target.has_flat_instructions() && !target.has(Feature::ArchitectedFlatScratch);
        set_if(sets_flat_scratch, ReserveFlatScratch, self.reserves_flat_scratch().into());
        set_if(true, FloatDenormMode32, modes.denormals_32.into());
        set_if(true, FloatDenormMode1664, modes.denormals_16_64.into());
        set_if(target.has(Feature::Dx10ClampAndIeeeMode) && !modes.dx10_clamp, Dx10Clamp, 0);
        set_if(target.has(Feature::Dx10ClampAndIeeeMode) && !modes.ieee, IeeeMode, 0);
        set_if(target.has(Feature::Gfx90aInsts), TgSplit, target.has(Feature::Tgsplit).into());
        set_if(
            barriers > 0 && target.has(Feature::Gfx1250Insts),
            NamedBarrierCount,
            barriers.div_ceil(4) as i64,
        );
        set_if(
            self.attribute("amdgpu-no-fwd-progress").is_some() && target.has_forward_progress_mode(),
            ForwardProgress,
            0,
        );
        set_if(target.has_wgp_mode_field(), WorkgroupProcessorMode, target.in_wgp_mode().into());
        fields.sort_unstable();
        fields
    }

    /// The explicit arguments, and then the hidden ones.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'a>> {
        let Kernel { module, function, frame, .. } = *self;
        let types = module.attachment(function.attachments, "kernel_arg_base_type");
        let mut types = types.into_iter().flat_map(|node| module.metadata_tuple(node));
        let slots = self.layout.iter().flat_map(|layout| &layout.slots);
        let explicit = slots.zip(&function.parameters).map(move |(slot, parameter)| {
            let source_type = types.next().and_then(|&node| module.metadata_string(node)).unwrap_or_default();
            let (value_kind, address_space) = classify(module, parameter, source_type);
            Argument {
                offset: slot.offset,
                size: slot.size,
                value_kind,
                address_space,
                parameter: Some(parameter),
            }
        });
        let table = if frame.version == ObjectVersion::V4 { &OLD_HIDDEN[..] } else { &HIDDEN };
        let hidden = self.layout.iter().filter(|_| self.has_hidden_arguments()).flat_map(move |layout| {
            let wanted = table.iter().filter(|&&(kind, .., opt_out)| self.wants_hidden(kind, opt_out));
            wanted.map(|&(value_kind, offset, size, _)| Argument {
                offset: layout.hidden_offset + offset,
                size,
                value_kind,
                address_space: None,
                parameter: None,
            })
        });
        explicit.chain(hidden)
    }

    fn wants_hidden(&self, kind: &str, opt_out: &str) -> bool {
        let prints = || !self.module.named_nodes(PRINTF_FORMATS).is_empty();
        match kind {
            "hidden_printf_buffer" => prints(),
            "hidden_hostcall_buffer" if self.frame.version == ObjectVersion::V4 && prints() => false,
            "hidden_dynamic_lds_size" => self.frame.shared.has_dynamic_lds,
            "hidden_private_base" | "hidden_shared_base" => !self.target.has(Feature::ApertureRegs),
            _ => self.attribute(opt_out).is_none(),
        }
    }

    pub fn descriptor(&self) -> Descriptor {
        let mut descriptor = Descriptor::default();
        self.fields().into_iter().for_each(|(field, value)| descriptor.set(field, value));
        descriptor.max_flat_workgroup_size = Some(self.frame.limits.workgroup);
        descriptor.reqd_workgroup_size = self.frame.limits.required_size;
        let described = |it: Argument| KernelArgument {
            offset: it.offset,
            size: it.size,
            value_kind: it.value_kind.into(),
        };
        descriptor.arguments = self.arguments().map(described).collect();
        descriptor
    }
}

/// A parameter's value kind and address space. `source_type` is OpenCL's name for its type.
fn classify(
    module: &Module,
    parameter: &Parameter,
    source_type: &str,
) -> (&'static str, Option<&'static str>) {
    let is_pointer = parameter.attributes.byref.is_none() && module.types.vector_len(parameter.ty).is_none();
    let (kind, address_space) = match module.types.address_space(parameter.ty).filter(|_| is_pointer) {
        None => ("by_value", None),
        Some(space::LDS) => ("dynamic_shared_pointer", Some("local")),
        Some(space::GLOBAL) => ("global_buffer", Some("global")),
        Some(space::CONSTANT) => ("global_buffer", Some("constant")),
        Some(space::FLAT) => ("global_buffer", Some("generic")),
        Some(space::PRIVATE) => ("global_buffer", Some("private")),
        Some(space::GDS) => ("global_buffer", Some("region")),
        Some(_) => ("global_buffer", None),
    };
    let kind = match source_type {
        "sampler_t" => "sampler",
        "queue_t" => "queue",
        _ if source_type.starts_with("image") && source_type.ends_with("_t") => "image",
        _ => kind,
    };
    (kind, address_space)
}
