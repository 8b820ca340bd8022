//! What the runtime is told about a kernel: its descriptor, and the arguments in its metadata.

use wavefence_isa::{Feature, Target};

macro_rules! fields {
    ($($variant:ident $name:literal $($old:literal)?,)*) => {
        /// A directive between `.amdhsa_kernel` and `.end_amdhsa_kernel`, in llc's order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum DescriptorField { $($variant),* }

        impl DescriptorField {
            /// Takes the directive without its `.amdhsa_`.
            pub fn named(name: &str) -> Option<DescriptorField> {
                match name { $($name => Some(DescriptorField::$variant),)* _ => None }
            }

            /// Takes the key with the same meaning in `.amd_kernel_code_t`.
            pub fn named_in_header(name: &str) -> Option<DescriptorField> {
                match name { $($($old => Some(DescriptorField::$variant),)?)* _ => None }
            }

            /// The directive without its `.amdhsa_`.
            pub fn name(self) -> &'static str {
                match self { $(DescriptorField::$variant => $name),* }
            }
        }
    };
}

fields! {
    GroupSegmentFixedSize "group_segment_fixed_size" "workgroup_group_segment_byte_size",
    PrivateSegmentFixedSize "private_segment_fixed_size" "workitem_private_segment_byte_size",
    KernargSize "kernarg_size" "kernarg_segment_byte_size",
    UserSgprCount "user_sgpr_count" "user_sgpr_count",
    UserSgprPrivateSegmentBuffer "user_sgpr_private_segment_buffer" "enable_sgpr_private_segment_buffer",
    UserSgprDispatchPtr "user_sgpr_dispatch_ptr" "enable_sgpr_dispatch_ptr",
    UserSgprQueuePtr "user_sgpr_queue_ptr" "enable_sgpr_queue_ptr",
    UserSgprKernargSegmentPtr "user_sgpr_kernarg_segment_ptr" "enable_sgpr_kernarg_segment_ptr",
    UserSgprDispatchId "user_sgpr_dispatch_id" "enable_sgpr_dispatch_id",
    UserSgprFlatScratchInit "user_sgpr_flat_scratch_init" "enable_sgpr_flat_scratch_init",
    UserSgprKernargPreloadLength "user_sgpr_kernarg_preload_length",
    UserSgprKernargPreloadOffset "user_sgpr_kernarg_preload_offset",
    UserSgprPrivateSegmentSize "user_sgpr_private_segment_size" "enable_sgpr_private_segment_size",
    UsesCuStores "uses_cu_stores",
    WavefrontSize32 "wavefront_size32" "enable_wavefront_size32",
    UsesDynamicStack "uses_dynamic_stack" "is_dynamic_callstack",
    EnablePrivateSegment "enable_private_segment",
    SystemSgprPrivateSegmentWavefrontOffset "system_sgpr_private_segment_wavefront_offset"
        "enable_sgpr_private_segment_wave_byte_offset",
    SystemSgprWorkgroupIdX "system_sgpr_workgroup_id_x" "enable_sgpr_workgroup_id_x",
    SystemSgprWorkgroupIdY "system_sgpr_workgroup_id_y" "enable_sgpr_workgroup_id_y",
    SystemSgprWorkgroupIdZ "system_sgpr_workgroup_id_z" "enable_sgpr_workgroup_id_z",
    SystemSgprWorkgroupInfo "system_sgpr_workgroup_info" "enable_sgpr_workgroup_info",
    SystemVgprWorkitemId "system_vgpr_workitem_id" "enable_vgpr_workitem_id",
    NextFreeVgpr "next_free_vgpr" "workitem_vgpr_count",
    NextFreeSgpr "next_free_sgpr" "wavefront_sgpr_count",
    AccumOffset "accum_offset",
    NamedBarrierCount "named_barrier_count",
    ReserveVcc "reserve_vcc",
    ReserveFlatScratch "reserve_flat_scratch",
    ReserveXnackMask "reserve_xnack_mask",
    FloatRoundMode32 "float_round_mode_32",
    FloatRoundMode1664 "float_round_mode_16_64",
    FloatDenormMode32 "float_denorm_mode_32",
    FloatDenormMode1664 "float_denorm_mode_16_64",
    Dx10Clamp "dx10_clamp" "enable_dx10_clamp",
    IeeeMode "ieee_mode" "enable_ieee_mode",
    Fp16Overflow "fp16_overflow",
    TgSplit "tg_split",
    WorkgroupProcessorMode "workgroup_processor_mode" "enable_wgp_mode",
    MemoryOrdered "memory_ordered" "enable_mem_ordered",
    ForwardProgress "forward_progress" "enable_fwd_progress",
    SharedVgprCount "shared_vgpr_count",
    InstPrefSize "inst_pref_size",
    RoundRobinScheduling "round_robin_scheduling",
    ExceptionFpIeeeInvalidOp "exception_fp_ieee_invalid_op",
    ExceptionFpDenormSrc "exception_fp_denorm_src",
    ExceptionFpIeeeDivZero "exception_fp_ieee_div_zero",
    ExceptionFpIeeeOverflow "exception_fp_ieee_overflow",
    ExceptionFpIeeeUnderflow "exception_fp_ieee_underflow",
    ExceptionFpIeeeInexact "exception_fp_ieee_inexact",
    ExceptionIntDivZero "exception_int_div_zero",
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Descriptor {
    /// In the order in which they were set.
    fields: Vec<(DescriptorField, i64)>,
    /// From the metadata, hidden ones too. Empty where the text has none.
    pub arguments: Vec<KernelArgument>,
    pub max_flat_workgroup_size: Option<u32>,
    pub reqd_workgroup_size: Option<[u32; 3]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelArgument {
    pub offset: u32,
    pub size: u32,
    /// Such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    pub value_kind: String,
}

impl Descriptor {
    pub fn set(&mut self, field: DescriptorField, value: i64) {
        match self.fields.iter_mut().find(|(own, _)| *own == field) {
            Some((_, old)) => *old = value,
            None => self.fields.push((field, value)),
        }
    }

    /// `None` where the text leaves the field out, or gives it by a symbol that lies elsewhere.
    pub fn get(&self, field: DescriptorField) -> Option<i64> {
        self.fields().find_map(|(own, value)| (own == field).then_some(value))
    }

    pub fn fields(&self) -> impl Iterator<Item = (DescriptorField, i64)> {
        self.fields.iter().copied()
    }

    /// A target in the modes that the descriptor states.
    pub fn modes(&self, target: &Target) -> Target {
        let (mut target, field) = (*target, |field| self.get(field).map(|value| value != 0));
        let modes = [
            (field(DescriptorField::TgSplit), Feature::Tgsplit),
            (field(DescriptorField::WorkgroupProcessorMode).map(|on| !on), Feature::Cumode),
            (field(DescriptorField::WavefrontSize32), Feature::Wavefrontsize32),
        ];
        for (on, feature) in modes {
            on.into_iter().for_each(|on| target.switch(feature, on));
        }
        target
    }

    /// The field, or what the assembler takes in its absence.
    pub fn value(&self, field: DescriptorField, target: &Target) -> i64 {
        use DescriptorField::*;
        self.get(field).unwrap_or_else(|| match field {
            SystemSgprWorkgroupIdX | ReserveVcc | ReserveFlatScratch | Dx10Clamp | IeeeMode => 1,
            MemoryOrdered | ForwardProgress => 1,
            FloatDenormMode1664 => 3,
            WavefrontSize32 => (target.wave_size() == 32).into(),
            TgSplit => target.has(Feature::Tgsplit).into(),
            WorkgroupProcessorMode => target.in_wgp_mode().into(),
            ReserveXnackMask => target.may_replay().into(),
            UserSgprCount => {
                let widths = [
                    (UserSgprPrivateSegmentBuffer, 4),
                    (UserSgprDispatchPtr, 2),
                    (UserSgprQueuePtr, 2),
                    (UserSgprKernargSegmentPtr, 2),
                    (UserSgprDispatchId, 2),
                    (UserSgprFlatScratchInit, 2),
                    (UserSgprKernargPreloadLength, 1),
                    (UserSgprPrivateSegmentSize, 1),
                ];
                let count = |(field, width)| self.get(field).unwrap_or(0).saturating_mul(width);
                widths.into_iter().map(count).fold(0, i64::saturating_add)
            }
            _ => 0,
        })
    }
}

/// Appends the directives of a kernel's descriptor, with no line end. They leave the text in the section of code.
pub fn write_descriptor(
    out: &mut String,
    name: &str,
    fields: impl IntoIterator<Item = (DescriptorField, i64)>,
) {
    out.extend(["\t.section\t.rodata,\"a\",@progbits\n\t.p2align\t6, 0x0\n\t.amdhsa_kernel ", name]);
    for (field, value) in fields {
        out.extend(["\n\t\t.amdhsa_", field.name(), " ", itoa::Buffer::new().format(value)]);
    }
    out.push_str("\n\t.end_amdhsa_kernel\n\t.text");
}
