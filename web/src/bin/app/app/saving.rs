//! When the open text is written to its draft.

use wavefence_web::protocol::{Encoded, Query};

use super::{App, Msg};
use crate::address::Keeper;
use crate::drafts;
use crate::editor::{Opaque, Text};
use crate::share::Snapshot;

/// A draft is saved when typing has paused for this long, and for longer where saving takes longer.
const SAVE_AFTER_MS: u32 = 300;
const SAVED_CHARS_PER_MS: u32 = 1000;
/// A longer text is compressed in the worker, unless the draft is needed at once.
const MOST_CHARS_ENCODED_HERE: u32 = 100_000;

pub const NO_DRAFT: &str = "The text that was here has no draft. Undo brings it back.";

/// A text that was replaced before its draft had been written.
pub struct Last {
    snapshot: Snapshot,
    keeper: Keeper,
    edit: u32,
    time: u64,
}

pub fn is_long(text: &Text) -> bool {
    text.length() > MOST_CHARS_ENCODED_HERE
}

fn encode(snapshot: &Snapshot) -> Option<Encoded<Opaque>> {
    let Encoded { title, link } = Encoded::of(&snapshot.to_link()).ok()?;
    Some(Encoded { title, link: Opaque(link.into()) })
}

impl App {
    pub(super) fn save_soon(&mut self) {
        let length = self.panes().source_text().length() + self.second().text().length();
        self.save_timer = Some(self.after(SAVE_AFTER_MS + length / SAVED_CHARS_PER_MS, Msg::Paused));
        self.edits += 1;
    }

    pub(super) fn save_in_pause(&mut self) {
        if self.save_timer.is_some() && !self.ask_to_encode(&self.snapshot()) {
            self.save_if_due();
        }
    }

    /// Saves a text that is being replaced. `amend` puts back what has been replaced already.
    pub(super) fn save_last(&mut self, amend: impl FnOnce(&mut Snapshot)) {
        if self.save_timer.take().is_none() {
            return;
        }
        let mut snapshot = self.snapshot();
        amend(&mut snapshot);
        if self.ask_to_encode(&snapshot) {
            let (keeper, edit) = (self.keeper.clone(), self.edits);
            self.last.push(Last { snapshot, keeper, edit, time: drafts::now() });
        } else {
            self.store(encode(&snapshot));
        }
    }

    /// Leaves no text without its draft.
    pub fn save_draft(&mut self) {
        for last in std::mem::take(&mut self.last) {
            let text = encode(&last.snapshot);
            self.store_last(last, text);
        }
        self.save_if_due();
    }

    pub(super) fn save_encoded(&mut self, edit: u32, text: Option<Encoded<Opaque>>) {
        if let Some(index) = self.last.iter().position(|last| last.edit == edit) {
            let last = self.last.remove(index);
            self.store_last(last, text);
        } else if edit == self.edits && self.save_timer.take().is_some() {
            self.store(text);
        }
    }

    /// Returns whether the worker has been asked.
    fn ask_to_encode(&mut self, Snapshot { settings, source, second }: &Snapshot) -> bool {
        let is_for_worker = (is_long(source) || is_long(second)) && self.engine.is_running();
        let Some(Ok(link)) = is_for_worker.then(|| settings.to_fragment()) else { return false };
        self.engine.ask(Query::Encode { edit: self.edits, link, texts: [source.whole(), second.whole()] });
        true
    }

    fn save_if_due(&mut self) {
        if self.save_timer.take().is_some() {
            self.store(encode(&self.snapshot()));
        }
    }

    fn store_last(&mut self, mut last: Last, text: Option<Encoded<Opaque>>) {
        if last.keeper.save(last.time, text).is_err() {
            self.state.notice = Some(NO_DRAFT.into());
        }
    }

    fn store(&mut self, text: Option<Encoded<Opaque>>) {
        let failed = self.keeper.save(drafts::now(), text).is_err();
        if !std::mem::replace(&mut self.is_unstored, failed) && failed {
            let notice = "This text is not being kept as a draft: the browser's storage is blocked or at its \
                          limit. Delete some drafts, or keep a copy yourself.";
            self.state.notice = Some(notice.into());
        }
    }
}
