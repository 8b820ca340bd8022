//! Offload bundles: the device and host modules that `hipcc -S -emit-llvm` writes into one file.

use memchr::memmem;
use wavefence_text::{Span, is_blank};

const MARK: &str = "__CLANG_OFFLOAD_BUNDLE____";

/// One module of a bundle.
#[derive(Clone, Copy, Debug)]
pub struct BundlePart<'a> {
    /// Such as `hip-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub name: &'a str,
    /// From the end of its opening comment.
    pub span: Span,
}

impl<'a> BundlePart<'a> {
    /// Such as `gfx90a:xnack-`, if the name has one.
    pub fn target_id(&self) -> Option<&'a str> {
        self.name.find("gfx").map(|start| &self.name[start..])
    }
}

/// The amdgcn modules of a bundle; none if the text is not one.
pub fn device_parts(text: &str) -> Vec<BundlePart<'_>> {
    let mut parts: Vec<BundlePart> = Vec::new();
    let mut open = false;
    for at in memmem::find_iter(text.as_bytes(), MARK) {
        let Some(before) = text[..at].trim_end_matches(is_blank).strip_suffix(';') else { continue };
        if let Some(part) = parts.last_mut().filter(|_| open) {
            part.span.end = part.span.start.max(before.len() as u32);
        }
        open = false;
        let Some(rest) = text[at + MARK.len()..].strip_prefix("START__") else { continue };
        let rest = rest.trim_start_matches(is_blank);
        let (name, body) = rest.split_at(rest.find(|c| is_blank(c) || c == ';').unwrap_or(rest.len()));
        if name.contains("amdgcn-") || name.contains("-amdgpu") {
            parts.push(BundlePart { name, span: Span::new(text.len() - body.len(), text.len()) });
            open = true;
        }
    }
    parts
}
