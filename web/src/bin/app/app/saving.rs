//! When the open text is written to its draft.

use wavefence_core::permalink::Permalink;

use super::{App, Msg};

/// A draft is saved when typing has paused for this long, and for longer where saving takes longer.
const SAVE_AFTER_MS: u32 = 300;
const SAVED_CHARS_PER_MS: u32 = 1000;

impl App {
    pub(super) fn save_soon(&mut self) {
        let pause =
            SAVE_AFTER_MS + (self.panes().source_length() + self.second().length()) / SAVED_CHARS_PER_MS;
        self.save_timer = Some(self.after(pause, Msg::Save));
    }

    pub fn save_draft(&mut self) {
        self.save_if_due(|_| {});
    }

    /// `amend` puts back a text that has just been replaced.
    pub(super) fn save_if_due(&mut self, amend: impl FnOnce(&mut Permalink)) {
        if self.save_timer.take().is_none() {
            return;
        }
        let mut link = Permalink { selection: None, ..self.permalink() };
        amend(&mut link);
        self.store(&link);
    }

    fn store(&mut self, link: &Permalink) {
        let failed = self.keeper.save(link).is_err();
        if !std::mem::replace(&mut self.is_unstored, failed) && failed {
            let notice = "This text is not being kept as a draft: the browser's storage is blocked or at its \
                          limit. Delete some drafts, or keep a copy yourself.";
            self.state.notice = Some(notice.into());
        }
    }
}
