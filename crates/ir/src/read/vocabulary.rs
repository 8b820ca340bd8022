//! The attributes, metadata, module flags and `!mmra` tags that are known, and a warning for each that is not.
//!
//! One that a later LLVM adds may change the code, as `"amdgpu-tg-split"` and `denormal_fpenv` did.

use wavefence_text::{Diagnostic, Severity, Span};

use super::Reader;
use super::cursor::shorten;
use crate::{MetadataId, limits};

/// The last release whose IR is known.
pub const NEWEST_LLVM: u32 = 24;

/// What follows `amdgpu-` in the attributes of LLVM 7 to 24. docs/ir-input.md says which have an effect.
#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "32bit-address-high-bits", "agpr-alloc", "block-carried-latency", "calls", "cluster-dims", "color-export",
    "debugger-emit-prologue", "debugger-insert-nops", "depth-export", "dispatch-id", "dispatch-ptr", "dx10-clamp",
    "dynamic-vgpr-block-size", "elide-module-lds", "expand-waitcnt-profiling", "expert-scheduling-mode",
    "flat-scratch", "flat-work-group-size", "gds-size", "git-ptr-high", "hard-clause-length-limit",
    "hidden-argument", "ieee", "implicitarg-num-bytes", "implicitarg-ptr", "kernarg-segment-ptr", "lds-size",
    "max-memory-cluster-dwords", "max-num-workgroups", "max-work-group-size", "memory-bound", "no-agpr",
    "no-cluster-id-x", "no-cluster-id-y", "no-cluster-id-z", "no-completion-action", "no-default-queue",
    "no-dispatch-id", "no-dispatch-ptr", "no-flat-scratch-init", "no-fwd-progress", "no-heap-ptr",
    "no-hostcall-ptr", "no-implicitarg-ptr", "no-lds-kernel-id", "no-multigrid-sync-arg", "no-queue-ptr",
    "no-workgroup-id-x", "no-workgroup-id-y", "no-workgroup-id-z", "no-workitem-id-x", "no-workitem-id-y",
    "no-workitem-id-z", "no-wwm", "nsa-threshold", "num-sgpr", "num-vgpr", "post-ra-direction",
    "post-sched-strategy", "prealloc-sgpr-spill-vgprs", "promote-alloca-to-vector-max-regs",
    "promote-alloca-to-vector-vgpr-ratio", "ps-wqm-outputs", "queue-ptr", "sched-strategy",
    "sgpr-hazard-boundary-cull", "sgpr-hazard-mem-wait-cull", "sgpr-hazard-mem-wait-cull-threshold",
    "sgpr-hazard-wait", "stack-objects", "tg-split", "unroll-threshold", "unsafe-fp-atomics",
    "use-divergent-register-indexing", "wave-limiter", "wave-priority-threshold", "waves-per-eu",
    "work-group-id-x", "work-group-id-y", "work-group-id-z", "work-item-id-x", "work-item-id-y", "work-item-id-z",
];

const METADATA: &[&str] = &[
    "amdgpu.expected.active.lanes",
    "amdgpu.ignore.denormal.mode",
    "amdgpu.last.use",
    "amdgpu.no.fine.grained.memory",
    "amdgpu.no.remote.memory",
    "amdgpu.noclobber",
    "amdgpu.uniform",
];

const MODULE_FLAGS: &[&str] = &[
    "amdgpu.buffer.oob.mode",
    "amdgpu.sramecc",
    "amdgpu.tbuffer.oob.mode",
    "amdgpu.xnack",
    "amdgpu_code_object_version",
    "amdgpu_hostcall",
    "amdgpu_printf_kind",
    "amdhsa_code_object_version",
];

const TAGS: &[[&str; 2]] =
    &[["amdgcn-av", "none"], ["amdgpu-synchronize-as", "global"], ["amdgpu-synchronize-as", "local"]];

/// Spellings from before a name was settled. llc keeps them, and does not read them.
const RENAMED: [(&str, &str); 3] = [
    ("amdgpu.no.fine.grained.host.memory", "!amdgpu.no.fine.grained.memory"),
    ("amdgpu.no.remote.memory.access", "!amdgpu.no.remote.memory"),
    ("amdgpu-as", "amdgpu-synchronize-as"),
];

/// Whether a name is one that LLVM's AMDGPU target might read.
fn is_for_amdgpu(name: &str) -> bool {
    ["amdgpu", "amdgcn", "amdhsa"].iter().any(|start| name.starts_with(start))
}

/// The help for a name that neither LLVM 22 nor 24 has.
pub fn newer_llvm_help() -> String {
    format!("it is mistyped, or it is from an LLVM newer than {NEWEST_LLVM}, the last that wavefence knows")
}

impl<'a> Reader<'a> {
    pub(super) fn check_string_attribute(&mut self, name: &'a str) {
        if is_for_amdgpu(name) && !name.strip_prefix("amdgpu-").is_some_and(|rest| ATTRIBUTES.contains(&rest))
        {
            self.warn_unknown(name, format!("the attribute `\"{}\"`", shorten(name)));
        }
    }

    pub(super) fn check_metadata_name(&mut self, name: &'a str) {
        if is_for_amdgpu(name) && !METADATA.contains(&name) {
            self.warn_unknown(name, format!("the metadata `!{}`", shorten(name)));
        }
    }

    pub(super) fn check_tags(&mut self, node: MetadataId) {
        let unknown: Vec<_> = self.module.relaxation_tags(node).filter(|tag| !TAGS.contains(tag)).collect();
        for [prefix, suffix] in unknown {
            self.warn_unknown(prefix, format!("the `!mmra` tag `{}:{}`", shorten(prefix), shorten(suffix)));
        }
    }

    pub(super) fn check_module_flags(&mut self) {
        let names: Vec<_> = self.module.flags().map(|(name, _)| name).collect();
        for name in names.into_iter().filter(|name| is_for_amdgpu(name) && !MODULE_FLAGS.contains(name)) {
            self.warn_unknown(name, format!("the module flag `{}`", shorten(name)));
        }
        let module = &self.module;
        for (name, value) in module.flags() {
            let (is_known, known) = match (name, module.metadata_unsigned(value)) {
                ("amdgpu.xnack" | "amdgpu.sramecc", value) => (matches!(value, Some(0 | 1)), "0 or 1"),
                ("amdhsa_code_object_version", value) => (matches!(value, Some(..=600)), "at most 600"),
                _ => continue,
            };
            if !is_known && self.remarks.len() < limits::ERRORS {
                let message = format!("the module flag `{name}` must be {known}");
                self.remarks.push(
                    Diagnostic::new(Severity::Error, module.span_of(name), message)
                        .with_help(newer_llvm_help()),
                );
            }
        }
    }

    /// Clang and its kin name their release in `!llvm.ident`, and as the producer of debug information.
    pub(super) fn check_producer(&mut self) {
        const BEFORE: &str = "lang version ";
        // They write their metadata after the last function.
        let definitions = self.module.functions.iter().filter(|function| !function.blocks.is_empty());
        let start = definitions.map(|function| function.span.end).next_back();
        let text = self.text(Span { start: start.unwrap_or(self.module.span.start), ..self.module.span });
        let newer = memchr::memmem::find_iter(text.as_bytes(), BEFORE).find_map(|at| {
            let rest = &text[at + BEFORE.len()..];
            let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
            digits.parse().is_ok_and(|release: u32| release > NEWEST_LLVM).then_some(digits)
        });
        if let Some(release) = newer {
            let message =
                format!("LLVM {release} wrote this, and wavefence knows the rules of LLVM {NEWEST_LLVM}");
            self.remarks.push(Diagnostic::new(Severity::Note, self.module.span_of(release), message));
        }
    }

    /// Each is reported once, at its first place. `name` is a part of the source.
    #[cold]
    pub(super) fn warn_unknown(&mut self, name: &'a str, what: String) {
        let renamed = RENAMED.iter().find(|row| row.0 == name);
        let (message, help) = match renamed {
            Some((_, current)) => {
                (format!("{what} has no effect, as in llc"), format!("LLVM calls it `{current}`"))
            }
            None => (format!("{what} is not known, and has no effect on this code"), newer_llvm_help()),
        };
        if self.remarks.len() < limits::ERRORS
            && self.remarks.iter().all(|earlier| earlier.message != message)
        {
            let span = self.module.span_of(name);
            self.remarks.push(Diagnostic::warning(span, message).with_help(help));
        }
    }
}
