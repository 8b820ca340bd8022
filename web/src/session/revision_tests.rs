//! A key in one kernel of a long module is answered from that kernel alone, and shows what a fresh session would.

use wavefence_core::{Options, TargetOptions, texts_read};

use super::*;

const KERNELS: usize = 24;

/// Labels, LDS, suggestions, an erratum, and reasons that name lines. The comment makes the module a long one.
fn kernel(number: usize) -> String {
    let (linkage, padding) = (["", "private "][number % 5 / 4], "größer 🌊 ".repeat(120));
    format!(
        "define {linkage}amdgpu_kernel void @k{number}(ptr addrspace(1) %p, i32 %x) #0 {{
  %v = load atomic i32, ptr addrspace(1) %p syncscope(\"agent\") acquire, align 4
  ; 1
  %old = atomicrmw fadd ptr addrspace(1) %p, float 1.0 acq_rel, !pcsections !0
  ; 2
  store i32 %v, ptr addrspace(1) %p ; {padding}
  ret void
}}
"
    )
}

fn module(callee_body: &str) -> String {
    let kernels: String = (0..KERNELS).map(kernel).collect();
    format!(
        "@a = addrspace(3) global [4 x i32] poison\n@b = addrspace(3) global [8 x i32] poison\n\
         define void @callee(i32 %x) {{\n{callee_body}\n  ; 3\n  ret void\n}}\n{kernels}attributes #0 = {{ \"key\" }}\n!0 = !{{}}\n"
    )
}

const INSERTED: [&str; 14] = [
    "store i32 %x, ptr addrspace(3) @a ",
    "store i32 %x, ptr addrspace(3) @b ",
    "call void asm sideeffect \"s_nop 0\", \"~{v60},~{s60}\"() ",
    "call i32 @llvm.amdgcn.workitem.id.z() ",
    "fence seq_cst ",
    "fence syncscope(\"age ",
    "load i32, ptr addrspace(1) %p, !amdgpu.unheard.of !0 ",
    "load volatile i32, ptr addrspace(1) %p ",
    "atomicrmw fmax ptr addrspace(1) %p, float 2.0 seq_cst ",
    "fence syncscope(\"galaxy\") seq_cst ",
    "call void @callee(i32 3) ",
    "store ptr @k3, ptr addrspace(1) %p ",
    "ret void } define void @k5() { ",
    "\n",
];

/// The worker, with the text that the page has made of its answers.
#[derive(Default)]
struct Page {
    session: Session,
    output: String,
}

impl Page {
    fn send(&mut self, text: &str, mcpu: Option<&str>) -> (Outcome, PanesView) {
        let target = |mcpu: &str| TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() };
        let options = mcpu.map(|mcpu| Options { target: target(mcpu), ..Options::default() });
        let change = line_changes::replacement(text).pop();
        let query = Query::Analyze { change, is_new: options.is_some(), options, assumed: None, stage: None };
        let Reply::Analyzed { outcome, view } = self.session.answer(query) else { panic!("no analysis") };
        let changes = view.output.iter().flat_map(|output| output.changes.iter().rev());
        changes.for_each(|change| line_changes::apply(&mut self.output, change));
        (*outcome, view)
    }

    fn inspect(&mut self, pane: Pane, line: u32) -> String {
        format!("{:?}", self.session.inspect(Cursor { pane, line, source: line, selected: None }))
    }
}

/// The notes and the source lines from a line on, in terms that count from there.
fn tables(view: &OutputView, first: u32, count: usize) -> (Vec<String>, &[u32]) {
    let NoteTable { styles, rows, text, actions } = &view.reasons;
    let (mut notes, mut start) = (Vec::new(), 0);
    for (&[line, style, from, to, source, producer, end], row) in rows.0.as_chunks().0.iter().zip(0..) {
        let words = &text[std::mem::replace(&mut start, end as usize)..end as usize];
        let edits: Vec<_> =
            actions.iter().filter(|it| it.row == row).map(|it| (&it.label, &it.edits)).collect();
        let (lines, label) =
            ([line, producer].map(|it| it.saturating_sub(first)), styles[style as usize].label);
        if (1..=count as u32).contains(&lines[0]) {
            notes.push(format!("{lines:?} {label} {from} {to} {source} {words} {edits:?}"));
        }
    }
    (notes, &view.source_lines.0[first as usize..][..count])
}

#[test]
fn every_key_shows_what_a_fresh_session_does() {
    let (mut random, mut revisions) = (fastrand::Rng::with_seed(1), 0);
    for (mcpu, callee_body) in
        [("gfx942", ""), ("gfx1200", ""), ("gfx803", ""), ("gfx90a", "store i32 %x, ptr addrspace(3) @b")]
    {
        let (mut page, mut text) = (Page::default(), module(callee_body));
        page.send(&text, Some(mcpu));
        let mut mark = 1;
        for _ in 0..60 {
            let before = text.clone();
            let marks: Vec<_> = before.match_indices("; ").map(|(at, _)| at).collect();
            mark = if random.u8(..5) == 0 {
                [0, 1, marks.len() - 2, random.usize(..marks.len())][random.usize(..4)]
            } else {
                mark
            };
            let at = marks[mark.min(marks.len() - 1)];
            let near = text.floor_char_boundary(at.saturating_sub(random.usize(..120)));
            match random.u8(..10) {
                0..6 => text.insert_str(at, random.choice(INSERTED).unwrap()),
                6 | 7 => drop(text.remove(near)),
                _ => text.insert(near, random.choice("1;}\"(@%".chars().collect::<Vec<_>>()).unwrap()),
            }
            for is_undo in [false, true] {
                let mut fresh = Page::default();
                let ((outcome, view), (expected, whole)) =
                    (page.send(&text, None), fresh.send(&text, Some(mcpu)));
                let Outcome { output, lds, .. } =
                    if outcome.output == OutputState::Stale { &expected } else { &outcome };
                assert_eq!(Outcome { output: *output, lds: *lds, ..outcome.clone() }, expected, "{text}");
                assert_eq!(format!("{:?}", view.problems), format!("{:?}", whole.problems));
                assert_eq!(view.output.is_some(), expected.output == OutputState::Whole);
                if let Some((output, whole)) = view.output.zip(whole.output) {
                    assert!(page.output == fresh.output, "{text}");
                    let (first, count) =
                        (output.revised.as_ref().map_or(0, |it| it.first), output.source_lines.0.len());
                    assert_eq!(tables(&output, 0, count), tables(&whole, first, count));
                    revisions += usize::from(output.revised.is_some());
                    let (pane, line) =
                        (if random.u8(..8) == 0 { Pane::Output } else { Pane::Source }, random.u32(1..200));
                    assert_eq!(page.inspect(pane, line), fresh.inspect(pane, line));
                }
                // What keeps a kernel from being revised does not stay.
                if is_undo
                    || (expected.problems.is_empty()
                        && !text.contains("ptr @k3")
                        && !text.contains("call void @"))
                {
                    break;
                }
                text.clone_from(&before);
            }
        }
    }
    assert!(revisions > 50, "{revisions}");
}

#[test]
fn a_key_and_the_cursor_read_the_kernel_alone() {
    let (mut page, text) = (Page::default(), module(""));
    page.send(&text, Some("gfx942"));
    page.send(&text.replacen("1.0", "2.0", 1), None);
    let read = texts_read();
    let (_, view) = page.send(&text.replacen("1.0", "4.0", 1), None);
    assert!(view.output.unwrap().revised.is_some());
    assert!([9, 11, 100].iter().any(|&line| page.inspect(Pane::Source, line).contains("diagram: Some")));
    let (outcome, _) = page.send(&text.replacen("\"agent\"", "\"agent", 1), None);
    assert_eq!(outcome.problems[0].at.as_ref().unwrap().line, 9);
    assert_eq!(texts_read(), read + 2);
}
