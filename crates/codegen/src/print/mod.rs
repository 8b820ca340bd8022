//! The last step: prints machine functions and data in llc's layout. It decides nothing.

mod data;
mod function;
mod metadata;
mod part;
mod writer;

use std::ops::Range;

use wavefence_ir::{Function, FunctionId, Linkage, Module, Visibility};
use wavefence_isa::{Os, Target};
use wavefence_text::{LineIndex, Listing};

pub use self::function::BodyLines;
pub use self::part::Part;
use self::writer::{Writer, put, quoted};
use crate::abi::ObjectVersion;
use crate::emit::{Kernel, MachineFunction, alignment_of};
use crate::limit;
use crate::linking::is_callable;
use crate::refusal::Result;

/// About the length of a kernel's descriptor, and of its entry in the metadata.
const KERNEL_BYTES: usize = 640;
const MOST_KERNELS_RESERVED: usize = 1 << 14;

/// Where a function is in a listing, in bytes.
pub struct Extent {
    pub function: FunctionId,
    /// Its code, from its first directive to the blank line after its descriptor; and its entry in the metadata.
    pub stretches: [Range<usize>; 2],
}

pub struct Printer<'a> {
    module: &'a Module<'a>,
    target: Target,
    out: Writer<'a>,
    /// The kernels' entries in the metadata.
    metadata: String,
    /// The number of kernels, until room has been made for the listing.
    unreserved: Option<usize>,
    extents: Vec<Extent>,
    /// Where the next one starts, in the listing and in `metadata`.
    extent_starts: [usize; 2],
    /// Of the function that was printed last.
    pub body_lines: BodyLines,
}

impl<'a> Printer<'a> {
    /// Without the `lines` of the module's source, the listing is text alone.
    pub fn new(
        module: &'a Module<'a>,
        target: &Target,
        triple: &str,
        lines: Option<&'a LineIndex>,
    ) -> Printer<'a> {
        let mut out = Writer::new(lines);
        if target.os == Os::Hsa {
            put!(out, "\t.amdgcn_target \"{}-{}\"", hsa_triple(triple, target), target.id());
            put!(out, "\t.amdhsa_code_object_version {}", ObjectVersion::of(module, target) as u8);
        }
        out.put("\t.text");
        Printer {
            module,
            target: *target,
            extent_starts: [out.bytes(), 0],
            out,
            metadata: String::new(),
            unreserved: Some(
                module.functions.iter().filter(|it| !it.is_declaration() && !is_callable(it)).count(),
            ),
            extents: Vec::new(),
            body_lines: BodyLines::default(),
        }
    }

    /// `kernel` describes an entry point, and `number` is the function's place in the listing.
    pub fn function(
        &mut self,
        name: &str,
        source: &Function,
        function: &MachineFunction,
        kernel: Option<&Kernel>,
        number: u32,
    ) -> Result<()> {
        let (out, name, mut digits) = (&mut self.out, quoted(name), itoa::Buffer::new());
        // Most code is about as long as its source. By now the passes have freed what they worked in.
        if let Some(kernels) = self.unreserved.take().map(|kernels| kernels.min(MOST_KERNELS_RESERVED)) {
            out.reserve(self.module.source.len() + 2 * KERNEL_BYTES * kernels, 0);
            self.metadata.reserve(KERNEL_BYTES * kernels);
        }
        out.set_source(Some(source.name_span));
        write_binding(out, &name, source.linkage, source.visibility);
        out.put_all(&[
            "\t.p2align\t",
            digits.format(alignment_of(function.program.functions[0].kind).ilog2()),
        ]);
        out.put_all(&["\t.type\t", &name, ",@function"]);
        out.put_all(&[&name, ":"]);
        function::write_body(out, source, function, &mut self.body_lines);
        limit::LISTING.check(out.size())?;
        out.set_source(None);
        if let Some(kernel) = kernel.filter(|kernel| kernel.has_descriptor()) {
            metadata::write_descriptor(out, &name, kernel);
            metadata::write_metadata(&mut self.metadata, kernel);
        }
        let number = digits.format(number);
        out.put_all(&[".Lfunc_end", number, ":"]);
        out.put_all(&["\t.size\t", &name, ", .Lfunc_end", number, "-", &name]);
        if let Some(kernel) = kernel.filter(|_| self.target.os != Os::Hsa) {
            metadata::write_summary(out, kernel);
        }
        out.put("");
        Ok(())
    }

    /// All that has been written since the last function is this one.
    pub fn end_extent(&mut self, function: FunctionId) {
        let ends @ [code_end, metadata_end] = [self.out.bytes(), self.metadata.len()];
        let [code, metadata] = std::mem::replace(&mut self.extent_starts, ends);
        let extent = Extent { function, stretches: [code..code_end, metadata..metadata_end] };
        self.extents.extend(self.out.explains().then_some(extent));
    }

    /// Past this limit there is no listing at all.
    pub fn check_size(&self) -> Result<()> {
        limit::LISTING.check(self.out.size() + self.metadata.len())
    }

    pub fn finish(mut self) -> Result<(Listing, Vec<Extent>)> {
        self.out.set_source(None);
        if !self.metadata.is_empty() {
            self.out.put("\t.amdgpu_metadata\n---\namdhsa.kernels:");
        }
        for Extent { stretches: [_, metadata], .. } in &mut self.extents {
            *metadata = self.out.bytes() + metadata.start..self.out.bytes() + metadata.end;
        }
        if !self.metadata.is_empty() {
            self.out.put(self.metadata.trim_end());
            put!(self.out, "amdhsa.target:   {}-{}", hsa_triple("", &self.target), self.target.id());
            metadata::write_formats(&mut self.out, self.module);
            let minor = if ObjectVersion::of(self.module, &self.target) == ObjectVersion::V4 { 1 } else { 2 };
            put!(self.out, "amdhsa.version:\n  - 1\n  - {minor}\n...\n\t.end_amdgpu_metadata");
        }
        limit::LISTING.check(self.out.size())?;
        Ok((self.out.finish(), self.extents))
    }
}

/// The four parts of a triple for HSA, as LLVM fills them in.
fn hsa_triple(spelt: &str, target: &Target) -> String {
    let is_plain = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    let (vendor, environment) =
        match spelt.trim().split('-').filter(|part| is_plain(part)).collect::<Vec<_>>()[..] {
            [_, "amdhsa"] => ("", ""),
            [_, vendor, "amdhsa"] => (vendor, ""),
            [_, vendor, "amdhsa", environment] => (vendor, environment),
            _ => ("amd", ""),
        };
    let architecture = target.triple().architecture();
    let environment =
        if environment.is_empty() && architecture != "amdgcn" { "unknown" } else { environment };
    format!("{architecture}-{}-amdhsa-{environment}", if vendor.is_empty() { "unknown" } else { vendor })
}

/// Says who else can see a symbol.
fn write_binding(out: &mut Writer, name: &str, linkage: Linkage, visibility: Visibility) {
    match visibility {
        Visibility::Default => {}
        Visibility::Hidden => out.put_all(&["\t.hidden\t", name]),
        Visibility::Protected => out.put_all(&["\t.protected\t", name]),
    }
    match linkage {
        Linkage::Private | Linkage::Internal => {}
        Linkage::External | Linkage::Appending => out.put_all(&["\t.globl\t", name]),
        _ => out.put_all(&["\t.weak\t", name]),
    }
}
