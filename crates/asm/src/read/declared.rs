//! The target that a text names.

use std::cell::LazyCell;

use wavefence_isa::{Processor, Triple};
use wavefence_text::Span;

use super::DeclaredTarget;
use super::cursor::Cursor;

/// Where a text may name its target, most telling first: the words, what to call them, and whether
/// they may stand anywhere. The others head a listing.
const PLACES: [(&str, &str, bool); 8] = [
    (".amdgcn_target", ".amdgcn_target", true),
    (".amd_amdgpu_isa", ".amd_amdgpu_isa", true),
    (".hsa_code_object_isa", ".hsa_code_object_isa", false),
    ("amdhsa.target:", "amdhsa.target", true),
    (".target", ".target", false),
    (".gpu", ".gpu", false),
    ("asic(", "asic", false),
    ("amd_machine_version_major", ".amd_kernel_code_t", false),
];

/// How far the head of a text reaches.
const HEAD: usize = 256 << 10;

pub fn declared_target(text: &str) -> Option<DeclaredTarget> {
    let head = &text.as_bytes()[..text.len().min(HEAD)];
    // One search through a long text spares three.
    let has_triple = LazyCell::new(|| memchr::memmem::find(text.as_bytes(), b"amdg").is_some());
    PLACES.iter().find_map(|&(words, origin, is_anywhere)| {
        let searched = if is_anywhere && *has_triple { text.as_bytes() } else { head };
        let starts_line = |&at: &usize| {
            text[..at]
                .chars()
                .rev()
                .find(|&c| c == '\n' || !wavefence_text::is_blank(c))
                .is_none_or(|c| c == '\n')
        };
        memchr::memmem::find_iter(searched, words).filter(starts_line).find_map(|at| {
            let mut cursor = Cursor::over(text);
            cursor.at = at + words.len();
            let (mcpu, mtriple) = match origin {
                ".hsa_code_object_isa" | ".amd_kernel_code_t" => {
                    (by_version(&mut cursor)?.name().into(), None)
                }
                ".gpu" | "asic" => (by_product(cursor.name().ok()?)?.name().into(), None),
                _ => target_id(
                    cursor
                        .rest_of_statement()
                        .trim_matches(|c: char| !c.is_ascii_graphic() || c == '"' || c == '\''),
                )?,
            };
            Some(DeclaredTarget { mcpu, mtriple, origin, span: Span::new(at, cursor.at) })
        })
    })
}

/// Splits `amdgcn-amd-amdhsa--gfx90a:xnack-`. After `amdgpu9.0a` the processor may be left out. Code object v3 wrote `gfx906+xnack+sram-ecc`.
fn target_id(id: &str) -> Option<(String, Option<String>)> {
    let parts: Vec<&str> = id.splitn(5, '-').collect();
    let [architecture, vendor, system, _, processor] = parts[..] else { return None };
    let implied = Triple::parse(architecture).ok().and_then(|triple| triple.processor);
    let processor = &*match implied.filter(|_| processor.is_empty() || processor.starts_with(':')) {
        Some(implied) => format!("{implied}{processor}"),
        None => processor.into(),
    };
    // A macro's parameter says nothing yet.
    if processor.is_empty() || processor.contains('\\') {
        return None;
    }
    let mcpu = match processor.split_once('+').filter(|_| !processor.contains(':')) {
        Some((name, features)) if features.contains("xnack") => format!("{name}:xnack+"),
        Some((name, _)) => name.into(),
        None => processor.into(),
    };
    Some((mcpu, Some(format!("{architecture}-{vendor}-{system}"))))
}

/// Reads three numbers, with commas or the keys of a header between them.
fn by_version(cursor: &mut Cursor) -> Option<Processor> {
    let mut version = [0; 3];
    for part in &mut version {
        if cursor.eat(b'\n') || cursor.eat(b'\r') {
            cursor.take(b'\n');
            cursor.name().ok().filter(|key| key.starts_with("amd_machine_version_"))?;
        }
        let _ = cursor.eat(b',') || cursor.eat(b'=');
        cursor.skip_blanks();
        *part = cursor.small_decimal()?.try_into().ok()?;
    }
    Processor::all().find(|processor| processor.version() == version)
}

/// CLRX names a product, and RGA a family, for which its first processor stands.
fn by_product(name: &str) -> Option<Processor> {
    let name = name.to_ascii_lowercase();
    let family = match &*name {
        "ci" => "7",
        "vi" => "8",
        _ => name.strip_prefix("gfx").unwrap_or_default(),
    };
    let mut numbers = family.split('_').map(|number| number.parse::<u8>().ok());
    let (major, minor) = (numbers.next().flatten(), numbers.next().flatten());
    let is_member = |processor: &Processor| {
        let version = processor.version();
        Some(version[0]) == major && minor.is_none_or(|minor| minor == version[1])
    };
    Processor::named(&name).or_else(|| Processor::all().find(is_member))
}
