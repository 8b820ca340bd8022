//! Another text comes in: from a link, a draft, an example, a paste, a file or a reduction.

use std::rc::Rc;

use wavefence_core::Request;
use wavefence_core::permalink::{Permalink, Stage};
use wavefence_web::includes;

use super::App;
use super::saving::NO_DRAFT;
use crate::editor::{Opaque, ReadFiles, included, inclusions_of, text_of, to_js};
use crate::engine::Unsent;
use crate::share::is_saved;

impl App {
    pub(super) fn open_as_draft(&mut self, link: Permalink) {
        self.save_draft();
        self.keeper.leave_draft();
        self.load(link);
        self.edited(Unsent::Text);
    }

    pub(super) fn open_reduced(&mut self, request: Request) {
        let lines = [&self.panes().source_text().copied(), &request.source].map(|text| text.lines().count());
        self.open_as_draft(request.into());
        let [before, after] = lines;
        self.state.notice =
            Some(format!("Reduced from {before} lines to {after}. Back returns to the whole text."));
    }

    /// The source is another text now, which gets a draft of its own.
    pub(super) fn replaced(&mut self) {
        // A second text that is out of sight must not ride along in the link of an unrelated one.
        if self.state.compared.has_second_text && self.state.view.stage != Stage::Diff {
            self.load_second(&"".into());
            self.state.notice =
                Some("The second text of the diff stays with the last text: see Drafts, or go Back.".into());
        }
        // Copying a long text takes time, and most texts have nothing added to them.
        let is_plain = self.state.options.includes.is_empty() && self.state.options.symbols.is_empty();
        let texts = [self.panes().source_text(), self.second().text()];
        let [source, second] = texts.map(|text| if is_plain { String::new() } else { text.copied() });
        let used = self.state.outcome.as_ref().and_then(|outcome| outcome.target.clone());
        let options = Rc::make_mut(&mut self.state.options);
        options.language = None;
        // A cleared pane is about to be pasted into, and that paste decides what is kept.
        if !source.trim().is_empty() {
            includes::keep_mentioned(options, &(source + &second));
        }
        if !self.is_target_picked {
            let own = std::mem::take(&mut options.target);
            self.spare_target = used.or(Some(own)).filter(|target| target.mcpu.is_some());
        }
        self.state.inspection = None;
        self.keeper.leave_draft();
        self.edited(Unsent::Text);
    }

    /// Opens what the history entry stands for, or says why it cannot.
    pub(super) fn open_entry(&mut self) -> bool {
        let draft = self.keeper.draft_id().map(String::from);
        let opened = self.keeper.open_entry();
        self.state.notice = opened.as_ref().err().map(|error| format!("Nothing was opened, as {error}."));
        let Ok(link) = opened else { return false };
        // Between the stages of one draft, the cursor and the chosen target stay.
        let is_same = draft.is_some() && draft.as_deref() == self.keeper.draft_id();
        if is_same && (Permalink { view: link.view, selection: None, ..self.permalink() }) == link {
            self.set_view(link.view);
            self.set_options(|_| {});
        } else {
            self.load(link);
        }
        true
    }

    pub(super) fn open(&mut self, link: Permalink) {
        self.keeper.add_entry(&link);
        self.state.notice = None;
        self.load(link);
    }

    pub(super) fn load(&mut self, link: Permalink) {
        self.panes().load(&link.request.source.into(), to_js(&link.selection));
        self.state.options = Rc::new(link.request.options);
        (self.is_target_picked, self.spare_target, self.state.inspection) = (false, None, None);
        (self.state.is_cancelled, self.state.long_link) = (false, None);
        self.load_compared(link.compared);
        self.set_view(link.view);
        if std::mem::take(&mut self.is_unstored) {
            self.state.notice = Some(NO_DRAFT.into());
        }
        self.engine.analyze(Unsent::Text);
    }

    pub(super) fn take_files(&mut self, read: ReadFiles) {
        self.refuse(read.refusals);
        if let Some(saved) = read.files.iter().find(|file| is_saved(file)) {
            return match Permalink::from_fragment(&text_of(&saved.content)) {
                Ok(link) => self.open_as_draft(link),
                Err(error) => self.refuse(vec![format!("{} was not opened, as {error}.", saved.name)]),
            };
        }
        let mut files = read.files;
        let second = self.take_pair(&mut files);
        let sorted =
            includes::sort(files, &inclusions_of(&self.panes().source_text()), &self.state.options.includes);
        if let Some(source) = sorted.source {
            self.save_last(|_| {});
            self.panes().load(&source.0, to_js(&()));
            second.inspect(|text| self.load_second(&text.0));
            self.replaced();
        } else if let Some(text) = second {
            self.replace_second(&text.0);
        }
        self.include(sorted.includes);
    }

    pub(super) fn include(&mut self, files: Vec<(String, Opaque)>) {
        if !files.is_empty() {
            // A user's own file goes in a draft, and into the address only when a link is asked for.
            self.keeper.enter_draft();
            self.set_options(|options| {
                files.into_iter().for_each(|file| includes::add(options, included(file)))
            });
        }
    }

    pub(super) fn refuse(&mut self, refusals: Vec<String>) {
        self.state.notice = (!refusals.is_empty()).then(|| refusals.join(" "));
    }
}
