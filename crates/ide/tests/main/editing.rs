//! A text that is edited compiles to exactly what it would afresh, and a query at the cursor repeats none of that work.

use wavefence_core::stages::Stage;
use wavefence_core::{Request, analyze, texts_read};
use wavefence_ide::pipeline::Staged;
use wavefence_ide::reference::describe;
use wavefence_ide::{Document, Editor, Incremental};
use wavefence_testkit::Gpu;

/// Calls, LDS in callees and kernels, labels, suggestions, and reasons that name lines.
const MODULE: &str = r#"@a = addrspace(3) global [4 x i32] poison
@b = addrspace(3) global [8 x i32] poison
define i32 @leaf(ptr addrspace(1) %p, i32 %x) {
  %v = load i32, ptr addrspace(1) %p
  ; 1
  %w = add i32 %v, 7
  ret i32 %w
}
define amdgpu_kernel void @caller(ptr addrspace(1) %p, i32 %x) {
  %v = call i32 @leaf(ptr addrspace(1) %p, i32 1)
  ; 2
  store i32 %v, ptr addrspace(3) @b
  call void @later(ptr addrspace(1) %p, i32 2)
  ret void
}
define amdgpu_kernel void @looping(ptr addrspace(1) %p, i32 %x) {
  %old = atomicrmw fadd ptr addrspace(1) %p, float 1.0 acq_rel
  ; 3
  %"line 12" = load volatile i32, ptr addrspace(3) @a
  store i32 %"line 12", ptr addrspace(1) %p
  ret void
}
define void @later(ptr addrspace(1) %p, i32 %x) {
  %v = load atomic i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4
  ; 4
  store i32 %v, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @last(ptr addrspace(1) %p, i32 %x) {
  %v = load i32, ptr addrspace(1) %p
  ; 5
  %old = atomicrmw fmax ptr addrspace(1) %p, float 2.0 monotonic
  store i32 %v, ptr addrspace(3) @b
  ret void
}
"#;

const LINES: [&str; 9] = [
    "  store i32 %x, ptr addrspace(3) @a\n",
    "  store i32 %x, ptr addrspace(3) @b\n",
    "  call void asm sideeffect \"\", \"~{v60},~{s60}\"()\n",
    "  call void @later(ptr addrspace(1) %p, i32 3)\n",
    "  call i32 @llvm.amdgcn.workitem.id.z()\n",
    "  fence seq_cst\n",
    "  alloca [64 x i32], addrspace(5)\n",
    "; RUN: llc -mcpu=gfx1030\n",
    "\n\n",
];

#[test]
fn every_edit_gives_what_a_fresh_compilation_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut compiled = 0;
    for mcpu in ["gfx803", "gfx90a", "gfx1200"].repeat(4) {
        let (mut editing, mut request) = (Incremental::default(), Gpu::new(mcpu, "").request(MODULE));
        let mut compare = |request: &Request| {
            let (Staged { report, .. }, edited) = editing.analyze(request.clone(), None);
            assert!(report == analyze(request), "{}", request.source);
            let (_, fresh) = Incremental::default().analyze(request.clone(), None);
            for line in 1..=request.source.lines().count() as u32 {
                assert_eq!(edited.cache_diagram(line), fresh.cache_diagram(line), "{}", request.source);
            }
            !report.has_errors()
        };
        for _ in 0..25 {
            let before = request.source.clone();
            let marks: Vec<_> = before.match_indices("  ; ").map(|(at, _)| at).collect();
            let anywhere = random.usize(..before.len());
            match random.u8(..10) {
                0..6 => request
                    .source
                    .insert_str(random.choice(marks).unwrap_or(0), random.choice(LINES).unwrap()),
                6 => drop(request.source.remove(anywhere)),
                7 => request
                    .source
                    .insert(anywhere, random.choice("1;}\"\n".chars().collect::<Vec<_>>()).unwrap()),
                8 => request.source = before.replacen(random.choice(LINES).unwrap(), "", 1),
                _ => request.options.canonicalize ^= true,
            }
            if compare(&request) {
                compiled += 1;
            } else {
                request.source = before;
                compare(&request);
            }
        }
    }
    assert!(compiled > 200, "{compiled}");
}

#[test]
fn edits_give_what_a_fresh_compilation_does_while_errors_come_and_go() {
    const ERRORS: [&str; 3] = [
        "  fence syncsco\n",
        "  store i32 %nothing, ptr null\n",
        "  call void @last(ptr addrspace(1) %p, i32 0)\n",
    ];
    let (mut random, mut broken) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..12 {
        let (mut editing, mut request) = (Incremental::default(), Gpu::new("gfx90a", "").request(MODULE));
        for step in 0..25 {
            let marks = request.source.match_indices("  ; ").map(|(at, _)| at).collect::<Vec<_>>();
            let (at, error) = (random.choice(marks).unwrap(), random.choice(ERRORS).unwrap());
            match random.u8(..4) * u8::from(step > 0) {
                0 => request.source.insert_str(at, error),
                1 => request.source.insert_str(at, random.choice(LINES).unwrap()),
                _ => request.source = request.source.replacen(error, "", 1),
            }
            let report = editing.analyze(request.clone(), None).0.report;
            assert!(report == analyze(&request), "{}", request.source);
            broken += usize::from(report.has_errors());
        }
    }
    assert!((100..280).contains(&broken), "{broken}");
}

/// The number of lines that have each answer.
#[derive(Debug, Default, PartialEq)]
struct Answers {
    cards: usize,
    queues: usize,
    diagrams: usize,
}

fn ask_at_every_line(document: &Document) -> Answers {
    let (request, mut answers) = (document.request(), Answers::default());
    for line in 1..=request.source.lines().count() as u32 {
        let card = describe(document.line(line), None, Some(&request.options.target));
        answers.cards += usize::from(card.is_some());
        answers.queues += usize::from(document.flight(line).is_some());
        answers.diagrams += usize::from(document.cache_diagram(line).is_some());
    }
    answers
}

#[test]
fn a_diagram_of_ir_is_drawn_from_the_analysis_at_every_stage() {
    let request = Gpu::new("gfx942", "").request(MODULE);
    assert_eq!(ask_at_every_line(&Document::read(request.clone())).diagrams, 0, "a query compiled the text");
    for stage in Stage::ALL.map(Some).into_iter().chain([None]) {
        let (_, document) = Incremental::default().analyze(request.clone(), stage);
        let before = texts_read();
        assert_eq!((ask_at_every_line(&document).diagrams, texts_read()), (3, before), "{stage:?}");
    }
}

#[test]
fn queries_read_no_source_and_the_text_beside_it_once() {
    let text = "global_load_dword v1, v[2:3], off sc1\nbuffer_inv sc1\nv_add_f32 v0, v1, v1\ns_endpgm\n";
    let (mut editor, request) = (Editor::default(), Gpu::new("gfx942", "").request(text));
    editor.set_options(request.options, None);
    *editor.edit() = request.source;
    let repaired = editor.analyze(None, &|_, _| {}).present.report.listing.unwrap().text;
    let before = texts_read();
    assert_eq!(ask_at_every_line(editor.source().unwrap()), Answers { cards: 4, queues: 4, diagrams: 2 });
    assert_eq!(texts_read(), before);
    for _ in 0..2 {
        assert_eq!(ask_at_every_line(editor.output(&repaired).unwrap()).queues, 5);
        assert_eq!(texts_read(), before + 1);
    }
}
