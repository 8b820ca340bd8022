//! When documents are written to their drafts, and the list of those.

use std::rc::Rc;

use gloo::timers::callback::Timeout;
use wavefence_web::document::Document;
use wavefence_web::protocol::{Encoded, Query};
use wavefence_web::tab::Handle;

use super::{App, Msg};
use crate::editor::{Opaque, Text};

/// A draft is saved when typing has paused for this long, and for longer where saving takes longer.
const PAUSE_MS: usize = 300;
const CHARS_PER_MS: usize = 1000;
/// A longer text is compressed in the worker, unless the draft is needed at once.
const MOST_CHARS_ENCODED_HERE: usize = 100_000;

pub enum DraftAction {
    /// The menu was opened.
    List,
    Open(Handle),
    Delete(String),
    Undelete(String),
}

#[derive(Default)]
pub struct Saving {
    /// Present until typing pauses.
    timer: Option<Timeout>,
    /// The revisions that the worker has been asked to encode.
    asked: Vec<u32>,
}

impl Saving {
    pub fn pause(&mut self) {
        self.timer = None;
    }

    pub fn is_paused(&self) -> bool {
        self.timer.is_none()
    }
}

impl App {
    /// Starts the wait for a pause again.
    pub(super) fn await_pause(&mut self) {
        let wait = PAUSE_MS + self.state.document().length() / CHARS_PER_MS;
        self.saving.timer = Some(self.after(wait as u32, Msg::Paused));
    }

    /// Writes the documents that have been left, and in a pause the open one too.
    pub(super) fn save_due(&mut self, is_pause: bool) {
        let due: Vec<_> = self.state.tab.due().collect();
        self.saving.asked.retain(|asked| due.iter().any(|(id, ..)| id == asked));
        for (revision, document, is_open) in due {
            if is_open && !is_pause || self.saving.asked.contains(&revision) {
                continue;
            }
            if let Some(query) = query_for(revision, &document).filter(|_| self.engine.is_running()) {
                self.engine.ask(query);
                self.saving.asked.push(revision);
            } else {
                self.state.tab.store(revision, Encoded::of(&document.to_link()).ok());
            }
        }
    }

    pub(super) fn storage_changed(&mut self) {
        if self.state.tab.storage_changed() {
            self.say("This text's draft was deleted in another tab. It is open here, so it is kept again.");
        }
        if self.state.tab.due().next().is_some() {
            self.await_pause();
        }
    }

    pub(super) fn act_on_drafts(&mut self, action: DraftAction) {
        let tab = &mut self.state.tab;
        tab.save();
        match action {
            DraftAction::List => tab.forget_deleted(),
            DraftAction::Open(handle) if !tab.open_row(&handle) => {
                self.say("That draft was not opened: it has been deleted, or this page cannot read it.");
            }
            DraftAction::Undelete(id) if !tab.undelete(&id) => {
                self.say("That draft was not put back, as the browser's storage has no room for it.");
            }
            DraftAction::Delete(id) => tab.delete(&id),
            DraftAction::Open(_) | DraftAction::Undelete(_) => {}
        }
        self.state.drafts = Rc::new(self.state.tab.rows());
    }
}

/// Absent where the document is encoded on this thread. Mixed line ends are found from a text that only it has.
fn query_for(revision: u32, document: &Document<Text>) -> Option<Query<Opaque>> {
    let Document { source, second, .. } =
        Some(document).filter(|it| it.length() > MOST_CHARS_ENCODED_HERE)?;
    Some(Query::Encode {
        revision,
        line_ends: [source.line_ends.uniform()?.into(), second.line_ends.uniform()?.into()],
        link: document.to_link_without_texts().to_fragment().ok()?,
        texts: [source.text.whole(), second.text.whole()],
    })
}
