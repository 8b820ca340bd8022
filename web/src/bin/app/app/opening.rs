//! Another text comes in: by a paste, by undo, from files or from a reduction.

use std::rc::Rc;

use wavefence_core::Request;
use wavefence_permalink::{Permalink, Stage};
use wavefence_web::document::{Document, File, LineEnds, Side, Text as _};
use wavefence_web::includes::{self, Open, Sorted};
use wavefence_web::protocol::EditorEvent;

use super::App;
use crate::editor::{Opaque, ReadFiles, Text, included, inclusions_of, opened, text_of};
use crate::engine::Unsent;

impl App {
    /// The user has changed the text of a pane.
    pub(super) fn take_edit(&mut self, side: Side, event: EditorEvent) {
        let text = match side {
            Side::Source => self.panes().source_text(),
            Side::Second => self.second().text(),
        };
        match event {
            EditorEvent::Replaced(pasted) => {
                // All of the last text was selected only to be replaced.
                self.state.tab.deselect(side);
                self.replace(side, File::new(text.clone(), LineEnds::of(&pasted)), None);
                if text.is_trace() {
                    self.open_trace(side, File::new(text, LineEnds::default()), true);
                }
            }
            EditorEvent::Restored(key) => self.state.tab.restore(side, &key, text),
            _ => self.state.tab.edit(side, text),
        }
        if side == Side::Source {
            self.engine.analyze(Unsent::Typing);
        }
        self.await_pause();
    }

    pub(super) fn replace(&mut self, side: Side, file: File<Text>, second: Option<File<Text>>) {
        if side == Side::Second {
            return self.state.tab.replace_second(file);
        }
        let had_second_text = self.state.has_second_text();
        self.state.tab.replace_source(file, second);
        if had_second_text && !self.state.has_second_text() {
            self.say("The second text of the diff stays with the last text: see Drafts, or go Back.");
        }
    }

    pub(super) fn open_reduced(&mut self, request: Request) {
        let [before, after] =
            [&self.state.document().source.text.copied(), &request.source].map(|text| text.lines().count());
        let mut document = Document::from(Permalink::from(request));
        if self.state.is_assumed() {
            document.assumed = Some(std::mem::take(&mut Rc::make_mut(&mut document.options).target));
        }
        self.state.tab.open_as_draft(document);
        self.say(format!("Reduced from {before} lines to {after}. Back returns to the whole text."));
    }

    /// `side` is where a single text goes.
    pub(super) fn take_files(&mut self, side: Side, ReadFiles { files, others, refusals, .. }: ReadFiles) {
        refusals.into_iter().for_each(|refusal| self.say(refusal));
        self.take_binaries(others, files.is_empty().then_some(side));
        if let Some(saved) = files.iter().find(|file| file.is_saved()) {
            match Permalink::from_fragment(text_of(&saved.content).trim()) {
                Ok(link) => self.state.tab.open_as_draft(link.into()),
                Err(error) => self.say(format!("{} was not opened, as {error}.", saved.name)),
            }
            if files.len() > 1 {
                self.say("A saved file is opened by itself, so the other files were not.");
            }
            return;
        }
        if let Some(index) = files.iter().position(|file| wavefence_trace::is_trace(&file.start)) {
            if files.len() > 1 {
                self.say(format!("A trace is opened by itself, so only {} was.", files[index].name));
            }
            return self.open_trace(side, opened({ files }.swap_remove(index)), false);
        }
        let mut sorted = self.with_open(|open| includes::sort(files, open));
        if let Some(first) = sorted.source.take() {
            let second = sorted.second.take().map(opened);
            self.replace(if second.is_some() { Side::Source } else { side }, opened(first), second);
        }
        self.include(sorted);
    }

    /// Where the page asked for a file by its name, `name` is that.
    pub(super) fn take_includes(
        &mut self,
        name: Option<String>,
        ReadFiles { files, others, refusals, .. }: ReadFiles,
    ) {
        refusals.into_iter().for_each(|refusal| self.say(refusal));
        others.iter().for_each(|file| self.say(format!("{} was not included: it is not text.", file.name)));
        self.include(match name {
            Some(name) => {
                let includes = files.into_iter().map(|file| (name.clone(), file.content)).collect();
                Sorted { source: None, second: None, includes, refusals: Vec::new() }
            }
            None => self.with_open(|open| includes::sort_as_includes(files, open)),
        });
    }

    fn with_open<R>(&self, sort: impl FnOnce(&Open) -> R) -> R {
        let Document { source, second, options, view, .. } = self.state.document();
        let inclusions = [&source.text, &second.text].map(inclusions_of).join("\n");
        sort(&Open {
            inclusions: &inclusions,
            includes: &options.includes,
            is_diff: view.stage == Stage::Diff,
        })
    }

    fn include(&mut self, Sorted { includes: files, refusals, .. }: Sorted<Opaque>) {
        refusals.into_iter().for_each(|refusal| self.say(refusal));
        if !files.is_empty() {
            let files = files.into_iter().map(included);
            self.state.tab.set_options(|options| files.for_each(|file| includes::add(options, file)));
        }
    }
}
