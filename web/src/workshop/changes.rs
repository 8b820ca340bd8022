//! What an exercise lets an answer change, and what is left of a text without that.

use wavefence_core::litmus::{SwitchKind, switches};
use wavefence_core::{Edit, apply};

const ORDERINGS: [&str; 6] = ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Switches(SwitchKind),
    /// In IR: orderings, scopes and fences.
    Orderings,
    /// In IR: the body of the function of this name, with its `@`.
    Function(String),
}

impl Change {
    pub fn named(name: &str) -> Result<Change, String> {
        Ok(match name {
            "waits" => Change::Switches(SwitchKind::Wait),
            "barriers" => Change::Switches(SwitchKind::Barrier),
            "caches" => Change::Switches(SwitchKind::CacheOperation),
            "bits" => Change::Switches(SwitchKind::CacheBit),
            "orderings" => Change::Orderings,
            _ if name.starts_with('@') => Change::Function(name.into()),
            _ => return Err(format!("`{name}` is no change, such as `waits` or `@function`")),
        })
    }

    pub fn words(&self) -> String {
        match self {
            Change::Switches(SwitchKind::Wait) => "waits".into(),
            Change::Switches(SwitchKind::Barrier) => "barriers".into(),
            Change::Switches(SwitchKind::CacheOperation) => "cache instructions".into(),
            Change::Switches(SwitchKind::CacheBit) => "cache bits".into(),
            Change::Orderings => "orderings, scopes and fences".into(),
            Change::Function(name) => format!("the body of {name}"),
        }
    }
}

/// The words of a text's code that an answer must keep. Case, layout and comments do not count.
pub fn fixed_words(text: &str, changes: &[Change]) -> Vec<String> {
    let mut code = without_comments(&text.to_lowercase());
    let free = switches(&code).into_iter().filter(|it| changes.contains(&Change::Switches(it.kind)));
    let edits: Vec<_> = free.map(|it| Edit { text: String::new(), ..it.edit }).collect();
    code = apply(&code, &edits);
    for change in changes {
        if let Change::Function(name) = change {
            code = without_body(&code, name);
        }
    }
    let is_ordering =
        |word: &str| word == "fence" || word.starts_with("syncscope(") || ORDERINGS.contains(&word);
    let words = code.split(|it: char| it.is_whitespace() || it == ',').filter(|it| !it.is_empty());
    words.filter(|it| !(changes.contains(&Change::Orderings) && is_ordering(it))).map(String::from).collect()
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((start, mark)) =
        [";", "//", "/*"].iter().filter_map(|&it| Some((text.find(it)?, it))).min()
    {
        code.extend([&text[..start], " "]);
        let rest = &text[start + mark.len()..];
        let end = if mark == "/*" { rest.find("*/").map(|it| it + 2) } else { rest.find(['\n', '\r']) };
        text = &rest[end.unwrap_or(rest.len())..];
    }
    code + text
}

/// `name` has its `@`. The code is whole if it has no such function.
fn without_body(code: &str, name: &str) -> String {
    let cut = || {
        let start = code.find(&format!("{name}("))?;
        let start = start + code[start..].find('{')?;
        let mut depth = 0;
        let length = code[start..].find(|it| {
            depth += i32::from(it == '{') - i32::from(it == '}');
            depth == 0
        })?;
        Some([&code[..start], &code[start + length..]].concat())
    };
    cut().unwrap_or_else(|| code.into())
}
