//! The functions and labels of a text, by the look of its lines. They name drafts, and fill the Go to menu.

/// Each name, with its line. The labels of IR's blocks, and local labels, are left out.
pub fn definitions(source: &str) -> impl Iterator<Item = (u32, &str)> {
    labels(source).filter(|(_, name)| !is_local(name))
}

pub fn is_local(name: &str) -> bool {
    name.starts_with(".L")
}

/// The same, with the local labels of assembly.
pub fn labels(source: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut is_ir = false;
    (1..).zip(source.lines()).filter_map(move |(number, line)| {
        let line = line.trim_start();
        if let Some(rest) = line.strip_prefix("define ") {
            is_ir = true;
            return Some((number, rest[rest.find('@')?..].split('(').next()?));
        }
        let line = line.split_once(" <").filter(|_| line.ends_with(">:")).map_or(line, |(_, label)| label);
        let name = line.split_once(':')?.0.trim_end_matches('>');
        let is_name = (is_local(name) || name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
            && name.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
        (is_name && !is_ir && !name.starts_with("amdhsa.")).then_some((number, name))
    })
}

const TITLE_CHARS: usize = 80;

/// The first line that defines a function or a label, or else the first that has anything. Empty for blank text.
pub fn title(source: &str) -> String {
    let defined = definitions(source).next().map(|(_, name)| name);
    let first = || source.lines().map(str::trim).find(|line| !line.is_empty());
    defined.or_else(first).unwrap_or_default().chars().take(TITLE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_and_labels_are_found() {
        let of = |text| definitions(text).collect::<Vec<_>>();
        assert_eq!(of("; RUN: llc\ndefine void @f(i32 %a) {\nentry:\n}"), [(2, "@f")]);
        let assembly =
            "k: ; @k\n.LBB0_1:\n  ds_read_b32 v0, v1 offset:4\n0000000000001600 <other>:\namdhsa.kernels:";
        assert_eq!(of(assembly), [(1, "k"), (4, "other")]);
        assert_eq!(labels(assembly).nth(1), Some((2, ".LBB0_1")));
    }
}
