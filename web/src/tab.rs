//! The documents that one browser tab has had open, and where each is kept.
//!
//! A text that came from a link or an example stays in the address, which follows the options. The first edit gives
//! it a draft and clears the address, which therefore never names another text. A paste over the whole text, a file or
//! an example starts another document, and leaves the last one as it is.
//!
//! Each document has a key. History entries and the editor's undo steps hold that key, so Back, a reload and undo
//! all bring a text back together with its own target. Drafts are shared with other tabs, which may change or delete
//! them, so a tab looks first in its memory, then in its own storage, and only then at the draft.

mod browser;
mod drafts;
mod history;
mod saving;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use wavefence_core::{Options, TargetOptions};
use wavefence_permalink::{Lines, LinkError, Permalink, View};

pub use self::browser::{Area, Browser, Step};
pub use self::drafts::MOST_DRAFTS;
use self::drafts::{Draft, Fingerprint};
pub use self::history::NotOpened;
pub use self::saving::{Handle, Row, Standing};
use crate::document::{Document, File, Side, Text};
use crate::protocol::Encoded;

/// The editor keeps fewer steps to undo.
const MOST_DOCUMENTS_IN_MEMORY: usize = 256;

pub struct Tab<B, T> {
    browser: B,
    open: Slot<T>,
    /// The documents that were open earlier, the latest last.
    left: Vec<Slot<T>>,
    /// The drafts that were deleted here, and can be put back.
    deleted: Vec<Draft>,
    /// The time of the last change. No two changes have the same.
    clock: u64,
    revisions: u32,
}

struct Slot<T> {
    key: String,
    document: Document<T>,
    /// The target that the engine last read the text for.
    used: Option<TargetOptions>,
    home: Home,
    /// The id of its draft, or of the one that it would get.
    draft: String,
    /// What this tab last read or wrote under that id.
    known: Option<Fingerprint>,
    /// The revision that has yet to be written.
    due: Option<u32>,
    changed_at: u64,
    /// Present where the last write failed.
    refused: Option<Refused>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Address,
    Draft,
    /// The user deleted its draft. The next change makes another.
    Nowhere,
}

enum Refused {
    ByStorage(Encoded),
    /// It is past the limits of a link.
    TooLarge,
}

impl<T> Slot<T> {
    fn new(key: String, document: Document<T>) -> Slot<T> {
        let (draft, home) = (key.clone(), Home::Address);
        Slot { key, document, used: None, home, draft, known: None, due: None, changed_at: 0, refused: None }
    }
}

impl<B: Browser + Default, T: Text> Default for Tab<B, T> {
    fn default() -> Tab<B, T> {
        Tab::new(B::default())
    }
}

impl<B: Browser, T: Text> Tab<B, T> {
    /// It holds an empty document until [`start`](Tab::start).
    pub fn new(browser: B) -> Tab<B, T> {
        let open = Slot::new(browser.new_id(), Permalink::default().into());
        Tab { browser, open, left: Vec::new(), deleted: Vec::new(), clock: 0, revisions: 0 }
    }

    pub fn document(&self) -> &Document<T> {
        &self.open.document
    }

    /// The open document's. It changes when another takes its place.
    pub fn key(&self) -> &str {
        &self.open.key
    }

    pub fn edit(&mut self, side: Side, text: T) {
        self.open.document.file_mut(side).text = text;
        self.open.document.page = None;
        self.changed();
    }

    pub fn select(&mut self, source: Option<Lines>, second: Option<Lines>) {
        let document = &mut self.open.document;
        let first = |lines: Option<Lines>| lines.map(|lines| lines.first);
        document.page.take_if(|_| first(source) != first(document.source.selection));
        (document.source.selection, document.second.selection) = (source, second);
    }

    pub fn deselect(&mut self, side: Side) {
        self.open.document.file_mut(side).selection = None;
    }

    pub fn turn_to_page(&mut self, page: u32) {
        self.open.document.page = Some(page);
        if self.open.home == Home::Address {
            self.set_link(Step::Replace);
        }
    }

    /// A user's own file goes in a draft, and into the address only when a link is asked for.
    pub fn set_options(&mut self, change: impl FnOnce(&mut Options)) {
        let document = &mut self.open.document;
        let old = Rc::clone(&document.options);
        change(Rc::make_mut(&mut document.options));
        if document.options.target != old.target {
            (document.assumed, self.open.used) = (None, None);
        }
        if document.options.includes.iter().all(|file| old.includes.contains(file)) {
            self.adjusted();
        } else {
            self.changed();
        }
    }

    pub fn set_columns(&mut self, change: impl FnOnce(&mut Vec<TargetOptions>)) {
        change(Rc::make_mut(&mut self.open.document.columns));
        self.adjusted();
    }

    /// Another stage gets a history entry of its own.
    pub fn show(&mut self, view: View) {
        self.remember_place();
        let document = &mut self.open.document;
        let old = std::mem::replace(&mut document.view, view);
        document.page.take_if(|_| old.only_differences != view.only_differences);
        if old.stage != view.stage {
            self.add_entry();
        }
        self.adjusted();
    }

    /// Notes the target that the engine read the open text for.
    pub fn resolved(&mut self, used: Option<TargetOptions>, is_assumed: bool) {
        self.open.document.assumed.take_if(|_| used.is_some() && !is_assumed);
        self.open.used = used;
    }

    /// Opens an example.
    pub fn open_link(&mut self, link: Permalink) {
        self.remember_place();
        self.begin(link.into());
        self.add_entry();
    }

    /// Opens a document that is nowhere else: a saved file, a reduction, two texts that have changed places.
    pub fn open_as_draft(&mut self, document: Document<T>) {
        self.remember_place();
        self.begin(document);
        self.changed();
    }

    /// A paste over the whole source, or a file. With a second text, the two open as a diff.
    pub fn replace_source(&mut self, source: File<T>, second: Option<File<T>>) {
        self.open_as_draft(self.document().followed_by(source, second, self.open.used.as_ref()));
    }

    /// The text that was there keeps its draft.
    pub fn replace_second(&mut self, second: File<T>) {
        if self.document().second.text.is_blank() {
            self.open.document.second = second;
            self.changed();
        } else {
            self.open_as_draft(Document { second, ..self.document().clone() });
        }
    }

    /// Undo or redo has brought back a text of the document with this key.
    pub fn restore(&mut self, side: Side, key: &str, text: T) {
        let Some(index) = self.left.iter().position(|slot| slot.key == key) else {
            return match side {
                _ if key == self.key() => self.edit(side, text),
                Side::Source => self.replace_source(File::new(text, Default::default()), None),
                Side::Second => self.replace_second(File::new(text, Default::default())),
            };
        };
        let mut document = self.left[index].document.clone();
        let is_whole = std::mem::replace(&mut document.file_mut(side).text, text.clone()) == text;
        // The second pane's undo must leave the source alone.
        if side == Side::Second && document.source.text != self.document().source.text {
            self.replace_second(document.second);
        } else if is_whole {
            self.remember_place();
            self.return_to(index);
            self.add_entry();
        } else {
            self.open_as_draft(document);
        }
    }

    /// The link to the open document, which is also put in the address.
    pub fn share(&mut self) -> Result<String, LinkError> {
        let url = self.url()?;
        self.set_entry(Step::Replace, Some(&url));
        Ok(url)
    }

    pub fn url(&self) -> Result<String, LinkError> {
        self.document().to_link().to_url(&self.browser.page_url())
    }

    fn begin(&mut self, document: Document<T>) {
        self.turn_to(Slot::new(self.browser.new_id(), document));
    }

    fn return_to(&mut self, index: usize) {
        let slot = self.left.remove(index);
        self.turn_to(slot);
        self.check_draft();
    }

    fn turn_to(&mut self, slot: Slot<T>) {
        self.left.push(std::mem::replace(&mut self.open, slot));
        let is_safe = |slot: &Slot<T>| slot.due.is_none() && slot.refused.is_none();
        if self.left.len() > MOST_DOCUMENTS_IN_MEMORY
            && let Some(oldest) = self.left.iter().position(is_safe)
        {
            self.left.remove(oldest);
        }
    }

    /// An option or the view has changed, which a text in the address does not need a draft for.
    fn adjusted(&mut self) {
        if self.open.home == Home::Address {
            self.set_link(Step::Replace);
        } else {
            self.changed();
        }
    }

    fn changed(&mut self) {
        self.open.home = Home::Draft;
        self.open.changed_at = self.tick();
        self.make_due();
        if !self.is_at_own_entry() {
            self.add_entry();
        }
    }

    fn make_due(&mut self) {
        self.revisions += 1;
        self.open.due = Some(self.revisions);
    }

    fn tick(&mut self) -> u64 {
        self.clock = self.browser.now().max(self.clock + 1);
        self.clock
    }

    fn slots(&self) -> impl Iterator<Item = &Slot<T>> {
        self.left.iter().chain([&self.open])
    }
}
