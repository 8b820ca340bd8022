//! Writes the listing, in llc's layout.

mod amendments;
mod branches;
mod data;
mod inline;
mod kernel;
mod lower;
mod part;
mod print;
mod writer;

use wavefence_ir::{Function, Linkage, Module, Visibility};
use wavefence_isa::{Os, Target};
use wavefence_text::{Diagnostic, LineIndex, Listing};
use wavefence_waitcnt::Inserter;

use self::lower::Lowered;
pub use self::part::Part;
use self::writer::{Writer, put};
use crate::abi::{Frame, ObjectVersion, Wrapping};
use crate::alloc::Allocator;
use crate::build::Builder;
use crate::limit;
use crate::linking::symbol;
use crate::refusal::{Refusal, Result};
use crate::trace::Trace;

pub struct Emitter<'a> {
    module: &'a Module<'a>,
    target: Target,
    out: Writer<'a>,
    /// The function that is being written.
    lowered: Lowered,
    inserter: Inserter,
    /// How many functions have been written.
    count: u32,
    /// The kernels' entries in the metadata.
    metadata: String,
}

impl<'a> Emitter<'a> {
    pub fn new(
        module: &'a Module<'a>,
        target: &Target,
        triple: &str,
        lines: Option<&'a LineIndex>,
    ) -> Emitter<'a> {
        let mut out = Writer::new(lines, module.source.len());
        if target.os == Os::Hsa {
            put!(out, "\t.amdgcn_target \"{}-{}\"", hsa_triple(triple, target), target.id());
            put!(out, "\t.amdhsa_code_object_version {}", ObjectVersion::of(module, target) as u8);
        }
        out.put("\t.text");
        let (lowered, inserter) = (Lowered::new(target), Inserter::new(target));
        Emitter { module, target: *target, out, lowered, inserter, count: 0, metadata: String::new() }
    }

    /// Nothing is written for a function that is refused.
    #[inline(never)]
    pub fn function(
        &mut self,
        function: &Function,
        b: &Builder,
        frame: &mut Frame,
        allocator: &Allocator,
        wrapping: &Wrapping,
        trace: Option<&mut Trace>,
    ) -> Result<()> {
        if self.lowered.program.target != b.target {
            self.lowered.set_target(&b.target);
            self.inserter = Inserter::new(&b.target);
        }
        self.lowered.lower(&b.code, frame, allocator, wrapping, self.count)?;
        let too_complex =
            |_| Refusal::invalid("this function is past the limit of what the wait analysis can follow");
        let plan = self.inserter.run(&self.lowered.program, &self.lowered.requests).map_err(too_complex)?;
        self.lowered.adjust_distances(plan);
        self.lowered.check_branches(plan)?;
        self.lowered.check_inline(plan)?;

        let (out, name, number) =
            (&mut self.out, writer::quoted(&symbol(&function.name, function.linkage)), self.count);
        out.from(Some(function.name_span));
        write_binding(out, &name, function.linkage, function.visibility);
        out.put(if frame.is_entry() { "\t.p2align\t8" } else { "\t.p2align\t2" });
        out.put_all(&["\t.type\t", &name, ",@function"]);
        out.put_all(&[&name, ":"]);
        let printed = print::body(out, function, &b.code, &self.lowered, plan, trace.is_some());
        limit::LISTING.check(out.size())?;
        if let Some(trace) = trace {
            trace.amendments =
                amendments::find(&trace.rows, &b.code, allocator, &self.lowered, plan, &printed);
        }
        out.from(None);
        if frame.is_kernel() && self.target.os == Os::Hsa {
            kernel::write_descriptor(out, &name, self.module, function, &b.target, frame);
            kernel::write_metadata(&mut self.metadata, self.module, function, &b.target, frame);
        }
        let mut digits = itoa::Buffer::new();
        let number = digits.format(number);
        out.put_all(&[".Lfunc_end", number, ":"]);
        out.put_all(&["\t.size\t", &name, ", .Lfunc_end", number, "-", &name]);
        if frame.is_entry() && self.target.os != Os::Hsa {
            kernel::write_summary(out, &b.target, frame);
        }
        out.put("");
        self.count += 1;
        Ok(())
    }

    /// Past this limit there is no listing at all.
    pub fn check_size(&self) -> Result<()> {
        limit::LISTING.check(self.out.size() + self.metadata.len())
    }

    pub fn finish(mut self, diagnostics: &mut Vec<Diagnostic>) -> Result<Listing> {
        self.check_size()?;
        data::write_globals(&mut self.out, self.module, diagnostics);
        if !self.metadata.is_empty() {
            self.out.from(None);
            self.out.put("\t.amdgpu_metadata\n---\namdhsa.kernels:");
            self.out.put(self.metadata.trim_end());
            put!(self.out, "amdhsa.target:   {}-{}", hsa_triple("", &self.target), self.target.id());
            kernel::write_formats(&mut self.out, self.module);
            let minor = if ObjectVersion::of(self.module, &self.target) == ObjectVersion::V4 { 1 } else { 2 };
            put!(self.out, "amdhsa.version:\n  - 1\n  - {minor}\n...\n\t.end_amdgpu_metadata");
        }
        limit::LISTING.check(self.out.size())?;
        Ok(self.out.finish())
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
