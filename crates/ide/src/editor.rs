//! A text that is being typed in: its analysis after each change, and the queries in between.

use wavefence_core::stages::Stage;
use wavefence_core::{Language, Options, Report, Request, TargetOptions};

use crate::all_targets::Comparison;
use crate::excerpt::{Base, Excerpt};
use crate::last_good::{LastGood, earlier_line};
use crate::pipeline::Staged;
use crate::targeting::{Survey, Targeting};
use crate::{Document, Incremental, OnProgress, Revision};

#[derive(Default)]
pub struct Editor {
    /// Its target is the assumed one, where there is one.
    request: Request,
    targeting: Targeting,
    last_good: LastGood,
    incremental: Incremental,
    /// What the last analysis read, and the target that it used.
    source: Option<Document>,
    target: Option<TargetOptions>,
    /// Its report less the listing, where an excerpt may answer the next key.
    whole_report: Option<Report>,
    /// Present while the keys since the last whole analysis have been in one kernel.
    excerpt: Option<Excerpt>,
    /// The assembly that is shown beside the source, once a query has needed it.
    output: Option<Document>,
    has_new_text: bool,
    has_new_options: bool,
}

pub struct Analysis {
    pub present: Staged,
    /// That of the last good text, where that stands in and the options have changed.
    pub earlier: Option<Staged>,
    /// Present where the present listing is only the part that may have changed.
    pub revision: Option<Revision>,
}

impl Editor {
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The one that the last analysis used.
    pub fn target(&self) -> Option<&TargetOptions> {
        self.target.as_ref()
    }

    pub fn targeting(&self) -> &Targeting {
        &self.targeting
    }

    /// The text, to be changed before the next analysis.
    pub fn edit(&mut self) -> &mut String {
        self.has_new_text = true;
        &mut self.request.source
    }

    /// `assumed` is the target for a text that names none, where the options name none either.
    pub fn set_options(&mut self, options: Options, assumed: Option<TargetOptions>) {
        self.targeting = Targeting::new(options.target.clone(), assumed);
        (self.request.options, self.has_new_options) = (options, true);
    }

    /// The next text is another document, for which no earlier text may stand in.
    pub fn forget_last_good(&mut self) {
        (self.last_good, self.whole_report, self.excerpt) = Default::default();
    }

    /// The text as it was before an error was typed, while that error lasts.
    pub fn last_good(&self) -> Option<&str> {
        self.last_good.document.as_ref().map(|document| &*document.request().source)
    }

    pub fn analyze(&mut self, stage: Option<Stage>, on_progress: OnProgress) -> Analysis {
        let has_new_options = std::mem::take(&mut self.has_new_options);
        let has_new_text = std::mem::take(&mut self.has_new_text);
        let revised = (has_new_text && !has_new_options && stage.is_none()).then(|| self.revise()).flatten();
        if revised.is_none()
            && let Some((_, last)) = self.excerpt.take().zip(self.source.as_ref())
        {
            self.incremental.pass_over(&last.request().source);
        }
        let mut previous = self.source.take().filter(|_| has_new_text);
        // A last good text is asked only about its IR, and two long programs need not be in memory at once.
        previous.iter_mut().for_each(Document::drop_program);
        self.output = None;
        let (present, revision) = match revised {
            Some((report, revision)) => {
                self.source = Some(Document::read(self.request.clone()));
                (Staged { report, changes: Vec::new() }, revision)
            }
            None => (self.analyze_whole(stage, on_progress), None),
        };
        let (report, last_good) = (&present.report, &mut self.last_good);
        self.target = report.target.clone();
        let mut earlier = None;
        let may_be_typo = if has_new_options { report.has_errors() } else { last_good.has_new_error(report) };
        if may_be_typo {
            last_good.keep(previous);
            if has_new_options && let Some(request) = last_good.request(&self.request.options) {
                let (staged, document) = self.incremental.analyze(request, stage);
                last_good.rebase(&staged.report, document);
                earlier = Some(staged);
            }
        }
        if self.request.source.trim().is_empty() {
            *last_good = LastGood::default();
        } else if last_good.document.is_none() || !last_good.has_new_error(report) {
            last_good.accept(report);
        }
        Analysis { earlier: earlier.filter(|_| last_good.document.is_some()), present, revision }
    }

    fn analyze_whole(&mut self, stage: Option<Stage>, on_progress: OnProgress) -> Staged {
        let mut staged = self.targeting.analyze(&mut self.request, on_progress, |request| {
            self.source = None;
            let (staged, document) = self.incremental.analyze(request.clone(), stage);
            self.source = Some(document);
            staged
        });
        let report = &mut staged.report;
        let is_plain = report.language == Language::Ir && stage.is_none() && report.canonical.is_none();
        let listing = report.listing.take();
        self.whole_report = (is_plain && report.diagnostics.is_empty()).then(|| report.clone());
        report.listing = listing;
        staged
    }

    /// Answers from an excerpt, where that gives the same.
    fn revise(&mut self) -> Option<(Report, Option<Revision>)> {
        if let Some(report) = self.whole_report.take() {
            match Excerpt::around(Base { document: self.source.take()?, report }, &self.request.source) {
                Ok(excerpt) => {
                    self.source = Some(Document::read(excerpt.base_request().clone()));
                    self.excerpt = Some(excerpt);
                }
                Err(base) => self.source = Some(base.document),
            }
        }
        self.excerpt.as_mut()?.revise(&self.request)
    }

    /// As [`Editor::source`], for a query about one line alone. It may lack other lines.
    pub fn source_at(&self, line: u32) -> Option<&Document> {
        self.excerpt.as_ref().map(|excerpt| excerpt.document_at(line)).or(self.source.as_ref())
    }

    /// The text of the last analysis, with what that read.
    pub fn source(&self) -> Option<&Document> {
        self.source.as_ref()
    }

    /// The assembly that is shown beside the source, which must stay the same until the next analysis. No analysis
    /// reads it, so the first query does, unless it is the source itself. Absent where there is no target.
    pub fn output(&mut self, text: &str) -> Option<&Document> {
        let target = self.target.as_ref()?;
        if self.output.is_none() {
            if text == self.request.source && self.request.language() == Language::Assembly {
                return self.source.as_ref();
            }
            let (language, target) = (Some(Language::Assembly), target.clone());
            let options = Options { language, target, ..self.request.options.clone() };
            self.output = Some(Document::read(Request { source: text.into(), options }));
        }
        self.output.as_ref()
    }

    /// What the last analysis read and, where its text is given, the [output](Editor::output).
    pub fn source_and_output(&mut self, text: Option<&str>) -> (Option<&Document>, Option<&Document>) {
        let has_output = text.is_some_and(|text| self.output(text).is_some());
        (self.source.as_ref(), self.output.as_ref().filter(|_| has_output))
    }

    /// The operation at a line on every target, and whether it is that of the last good text.
    pub fn on_all_targets(
        &mut self,
        line: Option<u32>,
        on_progress: OnProgress,
    ) -> (Option<Comparison>, bool) {
        let Some(source) = &mut self.source else { return (None, false) };
        let is_ir = self.request.language() == Language::Ir;
        let Some(earlier) = self.last_good.document.as_mut().filter(|_| is_ir) else {
            return (source.on_all_targets(line, on_progress), false);
        };
        // What only the chosen target refuses is worth comparing. A function that cannot be read is passed over.
        let present = source.is_valid_ir().then(|| source.on_all_targets(line, on_progress)).flatten();
        if present.iter().flat_map(|it| &it.groups).any(|group| group.steps.is_ok()) {
            return (present, false);
        }
        // An assumed target may have lapsed since.
        if earlier.request().options != self.request.options {
            let (source, options) = (earlier.request().source.clone(), self.request.options.clone());
            *earlier = Document::read(Request { source, options });
        }
        let line = line.map(|line| earlier_line(&earlier.request().source, &self.request.source, line));
        (earlier.on_all_targets(line, on_progress), true)
    }

    /// Checks the text on a few more of the processors that it fits. Gives the survey after the last.
    pub fn survey(&mut self) -> Option<Survey> {
        self.targeting.survey(&mut self.request)
    }
}
