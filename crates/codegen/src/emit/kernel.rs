//! What the runtime is told about a kernel: its descriptor and its metadata.

use std::fmt::Write;

use wavefence_ir::{Function, Module, Parameter};
use wavefence_isa::{Feature, Generation, Target};
use wavefence_machine::DescriptorField::*;

use super::writer::{Writer, put};
use crate::abi::{Frame, Input, KernelArguments, ObjectVersion};
use crate::linking::symbol;
use crate::select::space;

/// The hidden arguments, each with its offset among them, its size, and the attribute that does without it.
const HIDDEN: [(&str, u32, u32, &str); 23] = [
    ("block_count_x", 0, 4, ""),
    ("block_count_y", 4, 4, ""),
    ("block_count_z", 8, 4, ""),
    ("group_size_x", 12, 2, ""),
    ("group_size_y", 14, 2, ""),
    ("group_size_z", 16, 2, ""),
    ("remainder_x", 18, 2, ""),
    ("remainder_y", 20, 2, ""),
    ("remainder_z", 22, 2, ""),
    ("global_offset_x", 40, 8, ""),
    ("global_offset_y", 48, 8, ""),
    ("global_offset_z", 56, 8, ""),
    ("grid_dims", 64, 2, ""),
    ("printf_buffer", 72, 8, ""),
    ("hostcall_buffer", 80, 8, "amdgpu-no-hostcall-ptr"),
    ("multigrid_sync_arg", 88, 8, "amdgpu-no-multigrid-sync-arg"),
    ("heap_v1", 96, 8, "amdgpu-no-heap-ptr"),
    ("default_queue", 104, 8, "amdgpu-no-default-queue"),
    ("completion_action", 112, 8, "amdgpu-no-completion-action"),
    ("dynamic_lds_size", 120, 4, ""),
    ("private_base", 192, 4, ""),
    ("shared_base", 196, 4, ""),
    ("queue_ptr", 200, 8, "amdgpu-no-queue-ptr"),
];

/// The same in version 4 of the code object.
const OLD_HIDDEN: [(&str, u32, u32, &str); 8] = [
    ("global_offset_x", 0, 8, ""),
    ("global_offset_y", 8, 8, ""),
    ("global_offset_z", 16, 8, ""),
    ("printf_buffer", 24, 8, ""),
    ("hostcall_buffer", 24, 8, "amdgpu-no-hostcall-ptr"),
    ("default_queue", 32, 8, "amdgpu-no-default-queue"),
    ("completion_action", 40, 8, "amdgpu-no-completion-action"),
    ("multigrid_sync_arg", 48, 8, "amdgpu-no-multigrid-sync-arg"),
];

const PRINTF_FORMATS: &str = "llvm.printf.fmts";

/// Version 4 cannot ask for a stack that grows, so it is given this many bytes more, as llc gives it.
const ASSUMED_STACK: u32 = 16 << 10;

/// The bytes of stack, and whether the runtime must allow for more.
fn stack(frame: &Frame) -> (u32, bool) {
    match frame.needs.has_dynamic_stack {
        true if frame.version == ObjectVersion::V4 => (frame.needs.stack + ASSUMED_STACK, false),
        grows => (frame.needs.stack, grows),
    }
}

fn has_hidden_arguments(frame: &Frame) -> bool {
    frame.needs.inputs.contains(Input::HiddenArguments)
}

fn arguments_of(module: &Module, function: &Function, target: &Target) -> KernelArguments {
    KernelArguments::new(module, function, target.os).expect("selection has laid the arguments out")
}

fn segment_size(arguments: &KernelArguments, frame: &Frame) -> u32 {
    if has_hidden_arguments(frame) {
        arguments.hidden_offset + frame.version.hidden_bytes()
    } else {
        arguments.end.next_multiple_of(4)
    }
}

/// The first AGPR, where both kinds share one file.
fn accumulator_offset(frame: &Frame) -> u16 {
    frame.needs.registers[1].max(1).next_multiple_of(4)
}

/// How many registers of the vector file a wave takes.
fn vector_count(target: &Target, frame: &Frame) -> u16 {
    let [_, vgprs, agprs] = frame.needs.registers;
    if target.has(Feature::Gfx90aInsts) && agprs > 0 {
        accumulator_offset(frame) + agprs
    } else {
        vgprs.max(agprs).max(1)
    }
}

fn reserves_flat_scratch(frame: &Frame) -> bool {
    frame.descriptor.get(UserSgprFlatScratchInit) == Some(1)
}

/// With those that the hardware keeps at the end of the allocation.
fn scalar_count(target: &Target, frame: &Frame) -> u16 {
    use Generation::*;
    let has_flat_scratch = reserves_flat_scratch(frame) || target.has(Feature::ArchitectedFlatScratch);
    let kept = match target.generation {
        Gfx8 | Gfx9 if has_flat_scratch => 6,
        Gfx8 | Gfx9 if target.may_replay() => 4,
        Gfx7 if has_flat_scratch => 4,
        Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx10 | Gfx11 | Gfx12 | Gfx13 => 2 * u16::from(frame.needs.uses_vcc),
    };
    frame.needs.registers[0] + kept
}

/// A field that is left out has the assembler's default.
pub fn write_descriptor(
    out: &mut Writer,
    name: &str,
    module: &Module,
    function: &Function,
    target: &Target,
    frame: &Frame,
) {
    let (generation, needs, modes) = (target.generation, &frame.needs, frame.modes);
    let has_flat_scratch_field =
        generation >= Generation::Gfx7 && !target.has(Feature::ArchitectedFlatScratch);
    let has_wgp = generation >= Generation::Gfx10 && !target.has(Feature::Gfx1250Insts);
    let barriers = frame.shared.named_barriers;
    let own = [
        (true, GroupSegmentFixedSize, frame.shared.lds_size as i64),
        (true, PrivateSegmentFixedSize, stack(frame).0.into()),
        (true, KernargSize, segment_size(&arguments_of(module, function, target), frame).into()),
        (generation >= Generation::Gfx10, WavefrontSize32, (target.wave_size() == 32).into()),
        (stack(frame).1, UsesDynamicStack, 1),
        (true, NextFreeVgpr, vector_count(target, frame).into()),
        (true, NextFreeSgpr, needs.registers[0].max(1).into()),
        (target.has(Feature::Gfx90aInsts), AccumOffset, accumulator_offset(frame).into()),
        (true, ReserveVcc, needs.uses_vcc.into()),
        (has_flat_scratch_field, ReserveFlatScratch, reserves_flat_scratch(frame).into()),
        (true, FloatDenormMode32, modes.denormals_32.into()),
        (true, FloatDenormMode1664, modes.denormals_16_64.into()),
        (target.has(Feature::Dx10ClampAndIeeeMode) && !modes.dx10_clamp, Dx10Clamp, 0),
        (target.has(Feature::Dx10ClampAndIeeeMode) && !modes.ieee, IeeeMode, 0),
        (target.has(Feature::Gfx90aInsts), TgSplit, target.has(Feature::Tgsplit).into()),
        (barriers > 0 && target.has(Feature::Gfx1250Insts), NamedBarrierCount, barriers.div_ceil(4) as i64),
        (
            module.attribute(function.attributes, "amdgpu-no-fwd-progress").is_some()
                && generation >= Generation::Gfx10,
            ForwardProgress,
            0,
        ),
        (has_wgp, WorkgroupProcessorMode, target.in_wgp_mode().into()),
    ];
    let mut fields: smallvec::SmallVec<[_; 32]> =
        frame.descriptor.fields().filter(|field| field.1 != 0).collect();
    fields.extend(own.into_iter().filter(|row| row.0).map(|row| (row.1, row.2)));
    fields.sort_unstable();
    out.put_with(|text| {
        text.extend(["\t.section\t.rodata,\"a\",@progbits\n\t.p2align\t6, 0x0\n\t.amdhsa_kernel ", name]);
        for (field, value) in fields {
            text.push_str("\n\t\t.amdhsa_");
            text.push_str(field.name());
            text.push(' ');
            text.push_str(itoa::Buffer::new().format(value));
        }
        text.push_str("\n\t.end_amdhsa_kernel\n\t.text");
    });
}

/// Outside HSA the driver has its own way to learn these.
pub fn write_summary(out: &mut Writer, target: &Target, frame: &Frame) {
    put!(
        out,
        "; TotalNumSgprs: {}\n; NumVgprs: {}",
        scalar_count(target, frame),
        vector_count(target, frame)
    );
    put!(out, "; ScratchSize: {}\n; LDSByteSize: {}", frame.needs.stack, frame.shared.lds_size);
}

/// Entries of a YAML mapping, of which the first starts an item of a list.
struct Item<'a> {
    text: &'a mut String,
    indent: &'static str,
    is_started: bool,
}

impl Item<'_> {
    fn key(&mut self, key: &str) -> &mut String {
        let lead = if std::mem::replace(&mut self.is_started, true) { "  ." } else { "- ." };
        self.text.push_str(self.indent);
        self.text.push_str(lead);
        self.text.push_str(key);
        self.text.push(':');
        self.text
    }

    fn number(&mut self, key: &str, value: impl itoa::Integer) {
        self.word(key, itoa::Buffer::new().format(value));
    }

    fn word(&mut self, key: &str, value: &str) {
        let text = self.key(key);
        text.push(' ');
        text.push_str(value);
        text.push('\n');
    }

    /// The tag keeps a name such as `n` or `1` a string.
    fn string(&mut self, key: &str, value: &str) {
        let text = self.key(key);
        let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
        let may_be_other = !value.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            || ["y", "n", "on", "no", "yes", "off", "true", "false", "inf", "infinity", "nan", "null"]
                .iter()
                .any(|word| value.eq_ignore_ascii_case(word));
        text.push_str(if may_be_other { " !str " } else { " " });
        if is_plain {
            text.push_str(value);
        } else {
            text.push('"');
            for letter in value.chars() {
                // Writing to a `String` cannot fail.
                let _ = if letter.is_control() || "\"\\;/".contains(letter) {
                    write!(text, "\\x{:02x}", u32::from(letter))
                } else {
                    text.write_char(letter)
                };
            }
            text.push('"');
        }
        text.push('\n');
    }
}

pub fn write_metadata(
    text: &mut String,
    module: &Module,
    function: &Function,
    target: &Target,
    frame: &Frame,
) {
    let (arguments, name) =
        (arguments_of(module, function, target), symbol(&function.name, function.linkage));
    let mut kernel = Item { text, indent: "  ", is_started: false };
    kernel.string("name", &name);
    kernel.string("symbol", &[&name, ".kd"].concat());
    kernel.number("group_segment_fixed_size", frame.shared.lds_size);
    kernel.number("private_segment_fixed_size", stack(frame).0);
    if stack(frame).1 {
        kernel.word("uses_dynamic_stack", "true");
    }
    kernel.number(
        "kernarg_segment_align",
        arguments.align.max(if has_hidden_arguments(frame) { 8 } else { 4 }),
    );
    kernel.number("kernarg_segment_size", segment_size(&arguments, frame));
    kernel.number("max_flat_workgroup_size", frame.limits.workgroup);
    if let Some([x, y, z]) = frame.limits.required_size {
        kernel.word("reqd_workgroup_size", &format!("[{x}, {y}, {z}]"));
    }
    kernel.number("sgpr_count", scalar_count(target, frame));
    kernel.number("vgpr_count", vector_count(target, frame));
    if target.has(Feature::MaiInsts) {
        kernel.number("agpr_count", frame.needs.registers[2]);
    }
    kernel.number("wavefront_size", target.wave_size());
    let attribute = |name| module.attribute(function.attributes, name);
    if frame.version != ObjectVersion::V4 && matches!(attribute("uniform-work-group-size"), Some("" | "true"))
    {
        kernel.number("uniform_work_group_size", 1);
    }
    if frame.version != ObjectVersion::V4 && target.in_wgp_mode() {
        kernel.number("workgroup_processor_mode", 1);
    }
    let sizes = attribute("amdgpu-cluster-dims").into_iter().flat_map(|list| list.split(','));
    let sizes: Vec<u32> =
        sizes.filter_map(|size| size.parse().ok().filter(|size| (1..1024).contains(size))).collect();
    if sizes.len() == 3 && target.has(Feature::Clusters) {
        kernel.word("cluster_dims", &format!("{sizes:?}"));
    }
    for (name, kind) in [("device-init", "init"), ("device-fini", "fini")] {
        attribute(name).into_iter().for_each(|_| kernel.word("kind", kind));
    }
    if arguments.slots.is_empty() && !has_hidden_arguments(frame) {
        return;
    }
    kernel.key("args").push('\n');
    let types = module.attachment(function.attachments, "kernel_arg_base_type");
    let mut types = types.into_iter().flat_map(|node| module.metadata_tuple(node));
    for (slot, parameter) in arguments.slots.iter().zip(&function.parameters) {
        let source_type = types.next().and_then(|&node| module.metadata_string(node)).unwrap_or_default();
        describe(&mut new_argument(text, slot.offset, slot.size), module, parameter, source_type);
    }
    let (is_old, prints) =
        (frame.version == ObjectVersion::V4, !module.named_nodes(PRINTF_FORMATS).is_empty());
    let hidden = if is_old { &OLD_HIDDEN[..] } else { &HIDDEN };
    for &(kind, offset, size, refusal) in hidden.iter().filter(|_| has_hidden_arguments(frame)) {
        let is_wanted = match kind {
            "printf_buffer" => prints,
            "hostcall_buffer" if is_old && prints => false,
            "dynamic_lds_size" => frame.shared.has_dynamic_lds,
            "private_base" | "shared_base" => !target.has(Feature::ApertureRegs),
            _ => module.attribute(function.attributes, refusal).is_none(),
        };
        if is_wanted {
            new_argument(text, arguments.hidden_offset + offset, size)
                .word("value_kind", &format!("hidden_{kind}"));
        }
    }
}

/// The format strings that OpenCL's `printf` names by number.
pub fn write_formats(out: &mut Writer, module: &Module) {
    let formats = module.named_nodes(PRINTF_FORMATS).iter();
    for (index, format) in
        formats.filter_map(|&node| module.metadata_string(*module.metadata_tuple(node).first()?)).enumerate()
    {
        // The IR's `\5C` is YAML's `\x5C`.
        let escaped =
            format.replace("\\\\", "\\5C").replace('\\', "\\x").replace(';', "\\x3b").replace('/', "\\x2f");
        put!(
            out,
            "{}  - \"{}\"",
            if index == 0 { "amdhsa.printf:\n" } else { "" },
            escaped.replace(char::is_control, " ")
        );
    }
}

fn new_argument(text: &mut String, offset: u32, size: u32) -> Item<'_> {
    let mut item = Item { text, indent: "      ", is_started: false };
    item.number("offset", offset);
    item.number("size", size);
    item
}

/// `source_type` is OpenCL's name for its type.
fn describe(item: &mut Item, module: &Module, parameter: &Parameter, source_type: &str) {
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
    item.word("value_kind", kind);
    address_space.into_iter().for_each(|name| item.word("address_space", name));
    if address_space == Some("local") {
        item.number("pointee_align", parameter.attributes.align.unwrap_or(1));
    }
    if !parameter.name.bytes().all(|byte| byte.is_ascii_digit()) {
        item.string("name", parameter.name);
    }
}
