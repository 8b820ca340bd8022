//! When the open text is written to its draft.

use wavefence_core::permalink::Permalink;
use wavefence_web::protocol::{Encoded, Query};

use super::{App, Msg};

/// A draft is saved when typing has paused for this long, and for longer where saving takes longer.
const SAVE_AFTER_MS: u32 = 300;
const SAVED_CHARS_PER_MS: u32 = 1000;
/// A longer text is compressed in the worker, unless the draft is needed at once.
const MOST_CHARS_ENCODED_HERE: u32 = 200_000;

impl App {
    pub(super) fn save_soon(&mut self) {
        let pause =
            SAVE_AFTER_MS + (self.panes().source_length() + self.second().length()) / SAVED_CHARS_PER_MS;
        self.save_timer = Some(self.after(pause, Msg::Paused));
        self.edits += 1;
    }

    pub(super) fn save_in_pause(&mut self) {
        if self.panes().source_length() > MOST_CHARS_ENCODED_HERE
            && self.engine.is_running()
            && let Ok(link) = self.draft_of(String::new()).to_fragment()
        {
            self.engine.ask(Query::Encode { edit: self.edits, link });
        } else {
            self.save_draft();
        }
    }

    pub(super) fn save_encoded(&mut self, edit: u32, text: Option<Encoded>) {
        if edit == self.edits && self.save_timer.take().is_some() {
            self.store(text);
        }
    }

    pub fn save_draft(&mut self) {
        self.save_if_due(|_| {});
    }

    /// `amend` puts back a text that has just been replaced.
    pub(super) fn save_if_due(&mut self, amend: impl FnOnce(&mut Permalink)) {
        if self.save_timer.take().is_none() {
            return;
        }
        let mut link = self.draft_of(self.panes().source_text());
        amend(&mut link);
        self.store(Encoded::of(&link).ok());
    }

    fn store(&mut self, text: Option<Encoded>) {
        let failed = self.keeper.save(text).is_err();
        if !std::mem::replace(&mut self.is_unstored, failed) && failed {
            let notice = "This text is not being kept as a draft: the browser's storage is blocked or at its \
                          limit. Delete some drafts, or keep a copy yourself.";
            self.state.notice = Some(notice.into());
        }
    }
}
