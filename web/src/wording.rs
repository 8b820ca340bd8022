//! The engine's advice names the command line's flags. This words it for the page's controls.

use std::cell::RefCell;

/// The name of a template's instance can have thousands.
const MOST_CHARS_OF_NAME: usize = 80;

const PHRASES: &[(&str, &str)] = &[
    ("`--group-size`", "the Workgroup option"),
    ("--group-size", "the Workgroup option"),
    ("`fix` adds no barrier, since it knows of no", "No barrier is offered, since there is no known"),
    (", with --mcpu on the command line", ""),
    ("give --mtriple=amdgcn-amd-amdhsa", "pick a target, and a system under Options"),
    (", or name its folder with `-I`", ", or choose it under the source"),
    ("supply it as a build would with `--defsym`", "give its value under the source"),
    (
        "`wavefence compile` turns it into assembly, with its waits",
        "the Assembly tab shows it compiled, with its waits",
    ),
];

pub fn for_page(advice: &str) -> String {
    PHRASES.iter().fold(advice.to_owned(), |text, (flag, control)| text.replace(flag, control))
}

/// Demangled, and cut where it is long.
pub(crate) fn kernel_name(symbol: &str) -> String {
    // A list's findings are mostly of one kernel, and it is worded after each key.
    thread_local!(static LAST: RefCell<(String, String)> = RefCell::default());
    LAST.with_borrow_mut(|last| {
        if last.0 != symbol {
            let name = wavefence_object::demangled(symbol);
            let kept = &name[..name.floor_char_boundary(MOST_CHARS_OF_NAME)];
            *last = (symbol.into(), format!("{kept}{}", if kept == name { "" } else { "\u{2026}" }));
        }
        last.1.clone()
    })
}

#[cfg(test)]
mod tests {
    use wavefence_core::{Options, TargetOptions};

    use crate::Session;
    use crate::comparing::PageQuery;
    use crate::protocol::{LineChange, Query};

    #[test]
    fn no_reply_names_a_flag() {
        let on = |mcpu: &str| TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() };
        let whole = |text: &str| LineChange { first: 0, end: u32::MAX, text: text.into() };
        let texts = [
            "s_nop 0",
            "ds_read_b32 v1, v0",
            ".include \"absent.inc\"",
            "s_mov_b32 s0, 1\n.if UNSET\n.endif",
            "define void @f() { ret void }",
            "target triple = \"x86_64-unknown-linux-gnu\"\ndefine void @f() { ret void }",
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\ns_nop 0",
        ];
        for (text, target) in
            texts.iter().flat_map(|text| [(text, TargetOptions::default()), (text, on("gfx900"))])
        {
            let options = Some(Options { target, ..Options::default() });
            let queries = [
                Query::Analyze {
                    change: Some(whole(text)),
                    options,
                    assumed: None,
                    stage: None,
                    is_new: true,
                },
                Query::Follow,
                Query::Draw(wavefence_ide::lds::Focus { line: Some(1), ..Default::default() }),
                Query::SideBySide(PageQuery {
                    targets: vec![on("gfx942")],
                    only_differences: false,
                    line: None,
                    page: None,
                }),
                Query::Diff(whole(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1030\"\ns_nop 0")),
            ];
            let mut session = Session::default();
            for reply in queries.map(|query| format!("{:?}", session.answer(query))) {
                let flags = [" --", "`-", "command line", "`wavefence "];
                assert!(!flags.iter().any(|flag| reply.contains(flag)), "{reply}");
            }
        }
    }
}
