//! The text in the litmus page's editor, and the texts that it stands in for. Nothing here loses a student's answer.

use wavefence_core::litmus::{Test, switches};
use wavefence_core::{Edit, Language, Request, TargetOptions, apply};

#[derive(Clone, Debug, Default)]
pub struct Desk {
    shown: Sheet,
    /// The answer, while the solution is shown.
    set_aside: Option<Sheet>,
    /// The answer that "Start again" replaced.
    pub discarded: Option<String>,
    /// It is an exercise in IR, so assembly is only ever a view of the answer.
    wants_ir: bool,
}

#[derive(Clone, Debug, Default)]
struct Sheet {
    request: Request,
    /// It is kept while Undo and Redo can lead to the assembly.
    compiled: Option<Compiled>,
}

#[derive(Clone, Debug)]
struct Compiled {
    ir: String,
    assembly: String,
}

/// The text with each of its switches on.
fn switched_on(assembly: &str) -> String {
    let edits: Vec<_> = switches(assembly).into_iter().filter(|it| !it.is_on).map(|it| it.edit).collect();
    apply(assembly, &edits)
}

impl Desk {
    pub fn new(request: Request) -> Desk {
        Desk { shown: Sheet { request, compiled: None }, ..Desk::default() }
    }

    /// `start` is the exercise's own text, and `answer` the one that was saved.
    pub fn for_exercise(start: Request, answer: Option<String>, discarded: Option<String>) -> Desk {
        let wants_ir = start.language() == Language::Ir;
        let request = Request { source: answer.unwrap_or(start.source), options: start.options };
        Desk { discarded, wants_ir, ..Desk::new(request) }
    }

    pub fn request(&self) -> &Request {
        &self.shown.request
    }

    /// The IR that the assembly in the editor came from. With other headers it is another test, and has none.
    pub fn ir(&self) -> Option<&str> {
        self.ir_of(&self.shown)
    }

    fn ir_of<'a>(&self, Sheet { request, compiled }: &'a Sheet) -> Option<&'a str> {
        let Compiled { ir, assembly } =
            compiled.as_ref().filter(|_| request.language() == Language::Assembly)?;
        (self.wants_ir || Test::headers(assembly) == Test::headers(&request.source)).then_some(ir)
    }

    /// What the student has written, whatever is shown.
    pub fn answer(&self) -> &str {
        let sheet = self.set_aside.as_ref().unwrap_or(&self.shown);
        self.ir_of(sheet).unwrap_or(&sheet.request.source)
    }

    pub fn shows_solution(&self) -> bool {
        self.set_aside.is_some()
    }

    pub fn shows_answer(&self) -> bool {
        !self.shows_solution() && self.ir().is_none()
    }

    pub fn set_text(&mut self, text: String) {
        let Sheet { request, compiled } = &mut self.shown;
        // A link may have fixed the language, and the page has no control for it.
        (request.source, request.options.language) = (text, None);
        if let Some(compiled) =
            compiled.as_mut().filter(|_| self.wants_ir && request.language() == Language::Ir)
        {
            compiled.ir.clone_from(&request.source);
        }
    }

    /// Assembly is for one processor, so that which differs from its IR only by switches is compiled again.
    pub fn set_target(&mut self, target: TargetOptions) {
        let Sheet { request, compiled } = &self.shown;
        let is_unedited = compiled.as_ref().is_some_and(|it| it.assembly == switched_on(&request.source));
        if is_unedited && target.mcpu != request.options.target.mcpu {
            self.back_to_ir();
        }
        self.shown.request.options.target = target;
    }

    /// Replaces the IR by its assembly for this target.
    pub fn compile(&mut self, assembly: String, target: TargetOptions) {
        self.shown.compiled =
            Some(Compiled { ir: self.request().source.clone(), assembly: assembly.clone() });
        self.shown.request.options.target = target;
        self.set_text(assembly);
    }

    pub fn edit(&mut self, edit: Edit) {
        self.set_text(apply(&self.request().source, &[edit]));
    }

    pub fn back_to_ir(&mut self) {
        if let Some(ir) = self.ir() {
            self.set_text(ir.into());
        }
    }

    pub fn show_solution(&mut self, solution: &str) {
        self.set_aside.get_or_insert_with(|| self.shown.clone());
        self.shown.compiled = None;
        self.set_text(solution.into());
    }

    pub fn hide_solution(&mut self) {
        if let Some(answer) = self.set_aside.take() {
            self.shown = answer;
        }
    }

    pub fn start_again(&mut self, start: &str) {
        self.hide_solution();
        if self.answer() != start {
            self.discarded = Some(self.answer().into());
        }
        self.set_text(start.into());
    }

    /// Brings the discarded answer back. What has been written since takes its place.
    pub fn restore(&mut self, start: &str) {
        if let Some(discarded) = self.discarded.take() {
            self.start_again(start);
            self.set_text(discarded);
        }
    }
}
