//! Prints a kernel's descriptor, and its entry in the code object's metadata.

use std::fmt::Write;

use wavefence_ir::Module;
use wavefence_isa::Feature;

use super::writer::{Writer, put};
use crate::abi::ObjectVersion;
use crate::code::Bank;
use crate::emit::{Argument, Kernel, PRINTF_FORMATS};
use crate::linking::symbol;

pub fn write_descriptor(out: &mut Writer, name: &str, kernel: &Kernel) {
    out.put_with(|text| wavefence_machine::write_descriptor(text, name, kernel.fields()));
}

/// Outside HSA the driver has its own way to learn these.
pub fn write_summary(out: &mut Writer, kernel: &Kernel) {
    put!(out, "; TotalNumSgprs: {}\n; NumVgprs: {}", kernel.sgpr_count(), kernel.vgpr_count());
    put!(out, "; ScratchSize: {}\n; LDSByteSize: {}", kernel.frame.needs.stack, kernel.frame.shared.lds_size);
}

/// Entries of a YAML mapping, of which the first starts an item of a list.
struct Item<'a> {
    text: &'a mut String,
    indent: &'static str,
    is_started: bool,
}

impl Item<'_> {
    #[inline(always)] // With `word`, so that the copies of constant keys need no call.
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

    #[inline(always)]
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

pub fn write_metadata(text: &mut String, kernel: &Kernel) {
    let Kernel { function, target, frame, .. } = *kernel;
    let name = symbol(&function.name, function.linkage);
    let mut item = Item { text, indent: "  ", is_started: false };
    item.string("name", &name);
    item.string("symbol", &[&name, ".kd"].concat());
    item.number("group_segment_fixed_size", frame.shared.lds_size);
    item.number("private_segment_fixed_size", kernel.stack_size());
    if kernel.uses_dynamic_stack() {
        item.word("uses_dynamic_stack", "true");
    }
    item.number("kernarg_segment_align", kernel.kernarg_align());
    item.number("kernarg_segment_size", kernel.kernarg_size());
    item.number("max_flat_workgroup_size", frame.limits.workgroup);
    if let Some([x, y, z]) = frame.limits.required_size {
        item.word("reqd_workgroup_size", &format!("[{x}, {y}, {z}]"));
    }
    item.number("sgpr_count", kernel.sgpr_count());
    item.number("vgpr_count", kernel.vgpr_count());
    if target.has(Feature::MaiInsts) {
        item.number("agpr_count", frame.needs.registers[Bank::Accumulator as usize]);
    }
    item.number("wavefront_size", target.wave_size());
    if frame.version != ObjectVersion::V4
        && matches!(kernel.attribute("uniform-work-group-size"), Some("" | "true"))
    {
        item.number("uniform_work_group_size", 1);
    }
    if frame.version != ObjectVersion::V4 && target.in_wgp_mode() {
        item.number("workgroup_processor_mode", 1);
    }
    let sizes = kernel.attribute("amdgpu-cluster-dims").into_iter().flat_map(|list| list.split(','));
    let sizes: Vec<u32> =
        sizes.filter_map(|size| size.parse().ok().filter(|size| (1..1024).contains(size))).collect();
    if sizes.len() == 3 && target.has(Feature::Clusters) {
        item.word("cluster_dims", &format!("{sizes:?}"));
    }
    for (name, kind) in [("device-init", "init"), ("device-fini", "fini")] {
        kernel.attribute(name).into_iter().for_each(|_| item.word("kind", kind));
    }
    if !function.parameters.is_empty() || kernel.has_hidden_arguments() {
        item.key("args").push('\n');
    }
    kernel.arguments().for_each(|argument| write_argument(text, &argument));
}

fn write_argument(text: &mut String, argument: &Argument) {
    let mut item = Item { text, indent: "      ", is_started: false };
    item.number("offset", argument.offset);
    item.number("size", argument.size);
    item.word("value_kind", argument.value_kind);
    argument.address_space.into_iter().for_each(|name| item.word("address_space", name));
    let Some(parameter) = argument.parameter else { return };
    if argument.address_space == Some("local") {
        item.number("pointee_align", parameter.attributes.align.unwrap_or(1));
    }
    if !parameter.name.bytes().all(|byte| byte.is_ascii_digit()) {
        item.string("name", parameter.name);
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
