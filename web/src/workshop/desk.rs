//! The text in the litmus page's editor, and the texts that it stands in for. Nothing here loses a student's answer.

use serde::{Deserialize, Serialize};
use wavefence_core::litmus::{Test, switches};
use wavefence_core::{Edit, Language, Request, TargetOptions, apply};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Desk {
    shown: Sheet,
    /// The answer, while the solution is shown.
    set_aside: Option<Sheet>,
    /// What a button has replaced, with the latest last.
    discarded: Vec<Sheet>,
    /// The test as it is first opened.
    #[serde(skip)]
    start: Request,
    /// It is an exercise in IR, so assembly is only ever a view of the answer.
    #[serde(skip)]
    wants_ir: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Sheet {
    request: Request,
    /// It is kept while Undo and Redo can lead to the assembly.
    compiled: Option<Compiled>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Compiled {
    ir: String,
    assembly: String,
}

impl Sheet {
    fn new(request: Request) -> Sheet {
        Sheet { request, compiled: None }
    }

    /// The IR, if the text is its assembly and differs from that only by switches.
    fn ir_of_unedited(&self) -> Option<&str> {
        let (Compiled { ir, assembly }, text) = (self.compiled.as_ref()?, &self.request.source);
        let edits: Vec<_> = switches(text).into_iter().filter(|it| !it.is_on).map(|it| it.edit).collect();
        (*assembly == apply(text, &edits)).then_some(ir)
    }

    /// The text that somebody typed.
    fn work(&self) -> &str {
        self.ir_of_unedited().unwrap_or(&self.request.source)
    }
}

impl Desk {
    pub fn new(start: Request) -> Desk {
        Desk { shown: Sheet::new(start.clone()), start, ..Desk::default() }
    }

    pub fn for_exercise(start: Request) -> Desk {
        Desk { wants_ir: start.language() == Language::Ir, ..Desk::new(start) }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    /// Goes on from what was saved: a desk as JSON, and its answer as text. Another release may have saved only the second.
    pub fn resume(&mut self, json: Option<&str>, answer: Option<String>) {
        if let Some(Desk { shown, set_aside, discarded, .. }) =
            json.and_then(|it| serde_json::from_str(it).ok())
        {
            (self.shown, self.discarded) = (set_aside.unwrap_or(shown), discarded);
        }
        if let Some(answer) = answer.filter(|it| it != self.answer()) {
            self.start_again();
            self.set_text(answer);
        }
    }

    pub fn request(&self) -> &Request {
        &self.shown.request
    }

    /// Whether the text and the target are those that it was opened with.
    pub fn is_at_start(&self) -> bool {
        *self.request() == self.start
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

    pub fn can_restore(&self) -> bool {
        !self.discarded.is_empty()
    }

    /// Keeps the shown sheet for [`Desk::restore`], if anything was typed into it.
    fn discard(&mut self) {
        let work = self.shown.work();
        if work != self.start.source && !self.shows_solution() {
            self.discarded.retain(|it| it.work() != work);
            self.discarded.push(self.shown.clone());
        }
    }

    pub fn set_text(&mut self, text: String) {
        // A link may have fixed the language, and the page has no control for it.
        let mut request = Request { source: text, options: self.request().options.clone() };
        request.options.language = None;
        if self.wants_ir && request.language() == Language::Ir {
            // IR that is pasted over the assembly also replaces the answer behind it, which is out of sight.
            if self.ir().is_some_and(|it| it != request.source) {
                self.discard();
            }
            self.shown.compiled.iter_mut().for_each(|it| it.ir.clone_from(&request.source));
        }
        self.shown.request = request;
    }

    /// Assembly is for one processor, so that which differs from its IR only by switches is compiled again for another.
    pub fn compiles_again_for(&self, target: &TargetOptions) -> bool {
        target.mcpu != self.request().options.target.mcpu && self.shown.ir_of_unedited().is_some()
    }

    pub fn set_target(&mut self, target: TargetOptions) {
        if self.compiles_again_for(&target) {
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
        if let Some(ir) = self.ir().map(String::from) {
            if self.shown.ir_of_unedited().is_none() {
                self.discard();
            }
            self.set_text(ir);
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

    pub fn start_again(&mut self) {
        self.hide_solution();
        self.discard();
        self.shown = Sheet::new(self.start.clone());
    }

    /// Brings back the latest of what was replaced. The shown text goes behind the others, so each has its turn.
    pub fn restore(&mut self) {
        let Some(sheet) = self.discarded.pop() else { return };
        let others = std::mem::take(&mut self.discarded);
        self.start_again();
        self.discarded.extend(others);
        self.shown = sheet;
    }
}
