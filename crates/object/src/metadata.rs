//! A code object's metadata: MessagePack from version 3 on, and YAML with other keys in version 2.

use std::fmt::Write;

use rmpv::Value;
use rustc_hash::FxHashMap;
use wavefence_machine::{Descriptor, KernelArgument};
use yaml_rust2::{Yaml, YamlLoader};

use crate::elf::Note;
use crate::{Context, Result};

const NT_AMD_HSA_METADATA: u32 = 10;
const NT_AMDGPU_METADATA: u32 = 32;
const KERNELS: &str = "amdhsa.kernels";
const MOST_NESTED: usize = 64;

#[derive(Default)]
pub struct Metadata {
    /// By the name of their code.
    kernels: FxHashMap<String, Value>,
    /// The entries beside the kernels.
    others: Vec<(Value, Value)>,
}

impl Metadata {
    /// A linker keeps the note of each of its inputs.
    pub fn read(notes: &[Note]) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        for note in notes {
            let document = match (note.owner, note.kind) {
                (b"AMDGPU", NT_AMDGPU_METADATA) => {
                    rmpv::decode::read_value_with_max_depth(&mut { note.bytes }, MOST_NESTED)
                        .at("the metadata")?
                }
                (b"AMD", NT_AMD_HSA_METADATA) => from_version_2(note.bytes).at("the metadata")?,
                _ => continue,
            };
            let Value::Map(entries) = document else { continue };
            for (key, value) in entries {
                match value {
                    Value::Array(kernels) if key.as_str() == Some(KERNELS) => {
                        metadata.kernels.extend(kernels.into_iter().filter_map(|kernel| {
                            let symbol = kernel[".symbol"].as_str()?;
                            Some((symbol.strip_suffix(".kd").unwrap_or(symbol).to_owned(), kernel))
                        }));
                    }
                    _ if metadata.others.iter().take(64).any(|(known, _)| *known == key) => {}
                    _ => metadata.others.push((key, value)),
                }
            }
        }
        Ok(metadata)
    }

    /// Adds what the metadata says of a kernel.
    pub fn describe(&self, name: &str, descriptor: &mut Descriptor) {
        let Some(kernel) = self.kernels.get(name) else { return };
        let number = |value: &Value| u32::try_from(value.as_u64()?).ok();
        let argument = |argument: &Value| KernelArgument {
            offset: number(&argument[".offset"]).unwrap_or(0),
            size: number(&argument[".size"]).unwrap_or(0),
            value_kind: argument[".value_kind"].as_str().unwrap_or_default().to_owned(),
        };
        descriptor.arguments = kernel[".args"].as_array().into_iter().flatten().map(argument).collect();
        descriptor.max_flat_workgroup_size = number(&kernel[".max_flat_workgroup_size"]);
        let size = |axis: usize| number(&kernel[".reqd_workgroup_size"][axis]);
        descriptor.reqd_workgroup_size = size(0).zip(size(1)).zip(size(2)).map(|((x, y), z)| [x, y, z]);
    }

    /// The wave size of a graphics pipeline's first hardware stage.
    pub fn pipeline_wave_size(&self) -> Option<u64> {
        let (_, pipelines) = self.others.iter().find(|(key, _)| key.as_str() == Some("amdpal.pipelines"))?;
        pipelines[0][".hardware_stages"]
            .as_map()?
            .iter()
            .find_map(|(_, stage)| stage[".wavefront_size"].as_u64())
    }

    /// The `.amdgpu_metadata` block for these kernels, each given by its name in the file and in the listing.
    pub fn write<'n>(&self, out: &mut String, kernels: impl Iterator<Item = (&'n str, &'n str)>) {
        let renamed = |(name, listed): (&str, &str)| {
            let mut entries = self.kernels.get(name)?.as_map()?.clone();
            let (_, symbol) = entries.iter_mut().find(|(key, _)| key.as_str() == Some(".symbol"))?;
            *symbol = format!("{listed}.kd").into();
            Some(Value::Map(entries))
        };
        let kernels: Vec<_> = kernels.filter_map(renamed).collect();
        let is_pal =
            self.others.iter().any(|(key, _)| key.as_str().is_some_and(|key| key.starts_with("amdpal.")));
        if kernels.is_empty() && !is_pal {
            return;
        }
        let directive = if is_pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
        let kernels = (!is_pal).then(|| (KERNELS.into(), Value::Array(kernels)));
        _ = writeln!(out, "\n\t.{directive}\n---");
        write_yaml(out, &Value::Map(kernels.into_iter().chain(self.others.iter().cloned()).collect()), 0);
        _ = writeln!(out, "...\n\t.end_{directive}");
    }
}

/// In block style, from where the line stands, which is at `indent`.
fn write_yaml(out: &mut String, value: &Value, indent: usize) {
    let is_block = |value: &Value| {
        value.as_map().is_some_and(|map| !map.is_empty())
            || value.as_array().is_some_and(|list| !list.is_empty())
    };
    let start_line =
        |out: &mut String, index: usize| _ = write!(out, "{:1$}", "", indent * usize::from(index > 0));
    match value {
        Value::Map(entries) if is_block(value) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_line(out, index);
                write_scalar(out, key);
                _ = if is_block(value) { write!(out, ":\n{:1$}", "", indent + 2) } else { write!(out, ": ") };
                write_yaml(out, value, indent + 2);
            }
        }
        Value::Array(items) if is_block(value) => {
            for (index, item) in items.iter().enumerate() {
                start_line(out, index);
                out.push_str("- ");
                write_yaml(out, item, indent + 2);
            }
        }
        _ => {
            write_scalar(out, value);
            out.push('\n');
        }
    }
}

fn write_scalar(out: &mut String, value: &Value) {
    const NOT_STRINGS: [&str; 11] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "nan"];
    match (value, value.as_str()) {
        (_, Some(text)) => {
            let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '.')
                && !NOT_STRINGS.iter().any(|word| text.eq_ignore_ascii_case(word));
            let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(&byte));
            // LLVM takes `"1"` for a number unless it has the tag. An escaped dot keeps a name from ending the block.
            let tag = if is_word { "" } else { "!str " };
            match is_word && is_plain && !text.contains(".end_") {
                true => out.push_str(text),
                false => {
                    _ = write!(
                        out,
                        "{tag}{}",
                        serde_json::Value::from(text).to_string().replace(".end_", "\\x2eend_")
                    )
                }
            }
        }
        (Value::Integer(_) | Value::Boolean(_) | Value::F32(_) | Value::F64(_), _) => {
            _ = write!(out, "{value}")
        }
        (Value::Map(_), _) => out.push_str("{}"),
        (Value::Array(_), _) => out.push_str("[]"),
        _ => out.push('~'),
    }
}

/// The same facts under the keys of version 3.
fn from_version_2(bytes: &[u8]) -> Result<Value, String> {
    let text = String::from_utf8_lossy(bytes);
    // LLVM writes no anchor, and aliases of aliases grow without end.
    if text.split_whitespace().any(|word| word.trim_start_matches(['[', '{']).starts_with('&')) {
        return Err("it has a YAML anchor".to_owned());
    }
    let documents =
        YamlLoader::load_from_str(text.trim_end_matches('\0')).map_err(|error| error.to_string())?;
    let kernels = documents.first().and_then(|document| document["Kernels"].as_vec());
    let kernels = kernels.into_iter().flatten().map(kernel_from_version_2).collect();
    let version = Value::Array(vec![1.into(), 0.into()]);
    Ok(Value::Map(vec![(KERNELS.into(), Value::Array(kernels)), ("amdhsa.version".into(), version)]))
}

fn kernel_from_version_2(kernel: &Yaml) -> Value {
    let number =
        |value: &Yaml| value.as_i64().and_then(|value| u32::try_from(value).ok()).map_or(0, u64::from);
    let mut end = 0u64;
    let arguments = kernel["Args"].as_vec().into_iter().flatten().map(|argument| {
        let (offset, size) =
            (end.next_multiple_of(number(&argument["Align"]).max(1)), number(&argument["Size"]));
        end = offset + size;
        let kind = snake_case(argument["ValueKind"].as_str().unwrap_or("ByValue"));
        Value::Map(vec![
            (".offset".into(), offset.into()),
            (".size".into(), size.into()),
            (".value_kind".into(), kind.into()),
        ])
    });
    let name = kernel["Name"].as_str().unwrap_or_default();
    let mut entries: Vec<(_, Value)> =
        vec![(".name", name.into()), (".symbol", name.into()), (".args", arguments.collect())];
    let properties = [
        (".group_segment_fixed_size", "GroupSegmentFixedSize"),
        (".private_segment_fixed_size", "PrivateSegmentFixedSize"),
        (".kernarg_segment_size", "KernargSegmentSize"),
        (".kernarg_segment_align", "KernargSegmentAlign"),
        (".max_flat_workgroup_size", "MaxFlatWorkGroupSize"),
        (".wavefront_size", "WavefrontSize"),
        (".sgpr_count", "NumSGPRs"),
        (".vgpr_count", "NumVGPRs"),
    ];
    entries.extend(properties.map(|(key, old)| (key, number(&kernel["CodeProps"][old]).into())));
    if let Some(sizes) = kernel["Attrs"]["ReqdWorkGroupSize"].as_vec() {
        entries.push((".reqd_workgroup_size", sizes.iter().map(number).collect()));
    }
    entries.retain(|(key, value)| *key != ".max_flat_workgroup_size" || value.as_u64() != Some(0));
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn snake_case(name: &str) -> String {
    let words =
        name.char_indices().flat_map(|(at, c)| [(at > 0 && c.is_ascii_uppercase()).then_some('_'), Some(c)]);
    words.flatten().collect::<String>().to_ascii_lowercase().replace("multi_grid", "multigrid")
}
