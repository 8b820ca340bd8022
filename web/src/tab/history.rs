//! What a history entry holds, and which document it opens.

use std::fmt;

use serde::{Deserialize, Serialize};
use wavefence_permalink::{Lines, LinkError, Permalink, Stage};

use super::drafts::{Draft, Fingerprint, TabCopy};
use super::{Browser, Home, Slot, Step, Tab};
use crate::document::{Document, Text};
use crate::examples;

/// The state of an entry that shows the first example.
const FIRST_VISIT: &str = "first-visit";

/// The state of an entry whose document has a draft, as JSON.
#[derive(Default, Serialize, Deserialize)]
struct Entry {
    key: String,
    draft: String,
    /// Absent where it is the draft's own.
    stage: Option<String>,
    selections: [Option<Lines>; 2],
    page: Option<u32>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NotOpened {
    Link(LinkError),
    /// Another document is open in its place.
    DraftIsGone,
}

impl fmt::Display for NotOpened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NotOpened::Link(error) => write!(f, "Nothing was opened, as {error}."),
            NotOpened::DraftIsGone => write!(f, "The text that was here is gone, as its draft was deleted."),
        }
    }
}

impl Entry {
    /// Release 0.1 wrote a draft's id, and after a space the stage. A restored session still has such entries.
    fn parse(state: &str) -> Entry {
        serde_json::from_str(state).unwrap_or_else(|_| {
            let (id, stage) =
                state.split_once(' ').map_or((state, None), |(id, stage)| (id, Some(stage.into())));
            Entry { key: id.into(), draft: id.into(), stage, ..Entry::default() }
        })
    }
}

impl<B: Browser, T: Text> Tab<B, T> {
    /// Opens the first document of a page that has just loaded. There is one after an error too.
    pub fn start(&mut self) -> Result<(), NotOpened> {
        for copy in TabCopy::all(&self.browser).into_iter().filter(|copy| copy.is_refused) {
            if let Some(slot) = self.slot_of_copy(copy) {
                self.turn_to(slot);
                self.check_draft();
            }
        }
        let opened = self.navigate();
        if let Err(NotOpened::Link(_)) = opened {
            self.open_latest();
        }
        opened
    }

    /// Opens what the current history entry stands for.
    pub fn navigate(&mut self) -> Result<(), NotOpened> {
        let (fragment, state) = (self.browser.fragment(), self.browser.state());
        if !fragment.is_empty() {
            let link = Permalink::from_fragment(&fragment).map_err(NotOpened::Link)?;
            self.open_linked(link.into(), state.as_deref().map(Entry::parse));
            return Ok(());
        }
        let mut opened = Ok(());
        match state.as_deref() {
            Some(FIRST_VISIT) => self.open_linked(examples::FIRST.permalink().into(), None),
            Some(state) if self.open_entry(&Entry::parse(state)) => {}
            _ => {
                opened = state.map_or(Ok(()), |_| Err(NotOpened::DraftIsGone));
                self.open_latest();
            }
        }
        if self.open.home == Home::Address {
            self.browser.set_entry(Step::Replace, Some(FIRST_VISIT), &self.browser.page_url());
        } else {
            self.set_entry(Step::Replace, None);
        }
        opened
    }

    /// Writes the selections to the history entry, for a reload or for Back to find.
    pub fn remember_place(&mut self) {
        if self.open.home != Home::Address && self.is_at_own_entry() && self.browser.state() != self.state() {
            self.set_entry(Step::Replace, None);
        }
    }

    /// A link that was copied from a draft goes on with that draft, while the two are alike.
    fn open_linked(&mut self, linked: Document<T>, entry: Option<Entry>) {
        let is_found = entry.map_or(self.open.home == Home::Address, |entry| self.find(&entry));
        if is_found && self.document().has_content_of(&linked) {
            let old = std::mem::replace(&mut self.open.document, linked);
            self.viewed(old.view != self.document().view);
        } else {
            self.begin(linked);
        }
    }

    /// Between the stages of one document, the cursor stays.
    fn open_entry(&mut self, entry: &Entry) -> bool {
        let was_open = entry.key == self.key();
        if !self.find(entry) {
            return false;
        }
        let document = &mut self.open.document;
        // What is in memory is newer than the entry, which cannot be written once Back has left it.
        if !was_open
            && (document.source.selection, document.second.selection, document.page) == (None, None, None)
        {
            [document.source.selection, document.second.selection] = entry.selections;
            document.page = entry.page;
        }
        let stage = entry.stage.as_deref().map_or(document.view.stage, Stage::named);
        let old = std::mem::replace(&mut document.view.stage, stage);
        self.viewed(old != stage);
        true
    }

    fn viewed(&mut self, is_another_view: bool) {
        if is_another_view && self.open.home == Home::Draft {
            self.make_due();
        }
    }

    /// Turns to the entry's document, if it can be had.
    fn find(&mut self, entry: &Entry) -> bool {
        if entry.key == self.key() {
            return true;
        }
        if let Some(index) = self.left.iter().position(|slot| slot.key == entry.key) {
            self.return_to(index);
            return true;
        }
        let copied = TabCopy::load(&self.browser, &entry.key).and_then(|copy| self.slot_of_copy(copy));
        let stored = || self.slot_of_draft(entry.key.clone(), Draft::load(&self.browser, &entry.draft)?);
        let Some(slot) = copied.or_else(stored) else { return false };
        self.turn_to(slot);
        self.check_draft();
        true
    }

    /// The newest draft, or else the first example.
    fn open_latest(&mut self) {
        if !Draft::all(&self.browser).into_iter().any(|draft| self.turn_to_draft(draft)) {
            self.begin(examples::FIRST.permalink().into());
        }
    }

    /// Returns whether the draft could be read.
    pub(super) fn turn_to_draft(&mut self, draft: Draft) -> bool {
        let known = Some(draft.fingerprint());
        let is_its = |slot: &Slot<T>| {
            slot.home == Home::Draft
                && slot.draft == draft.id
                && slot.known == known
                && slot.refused.is_none()
        };
        if let Some(index) = self.left.iter().rposition(is_its).filter(|_| !is_its(&self.open)) {
            self.return_to(index);
        } else if !is_its(&self.open) {
            let Some(slot) = self.slot_of_draft(self.browser.new_id(), draft) else { return false };
            self.turn_to(slot);
        }
        true
    }

    fn slot_of_draft(&self, key: String, draft: Draft) -> Option<Slot<T>> {
        let copy = TabCopy { key, draft: draft.id, link: draft.link, is_refused: false };
        copy.store(&self.browser);
        self.slot_of_copy(copy)
    }

    fn slot_of_copy(&self, copy: TabCopy) -> Option<Slot<T>> {
        let document = Permalink::from_fragment(&copy.link).ok()?.into();
        let saved = Draft::load(&self.browser, &copy.draft).map(|draft| draft.saved);
        Some(Slot {
            home: Home::Draft,
            draft: copy.draft,
            known: Some(Fingerprint::of(&copy.link)),
            changed_at: saved.unwrap_or_default(),
            ..Slot::new(copy.key, document)
        })
    }

    pub(super) fn is_at_own_entry(&self) -> bool {
        self.browser.state().is_some_and(|state| Entry::parse(&state).key == self.key())
            && self.browser.fragment().is_empty()
    }

    pub(super) fn add_entry(&mut self) {
        if self.open.home == Home::Address {
            self.set_link(Step::Push)
        } else {
            self.set_entry(Step::Push, None)
        }
    }

    /// A document that has outgrown the address gets a draft.
    pub(super) fn set_link(&mut self, step: Step) {
        match self.url() {
            Ok(url) => self.set_entry(step, Some(&url)),
            Err(_) => self.changed(),
        }
    }

    pub(super) fn set_entry(&self, step: Step, link: Option<&str>) {
        self.browser.set_entry(step, self.state().as_deref(), link.unwrap_or(&self.browser.page_url()));
    }

    fn state(&self) -> Option<String> {
        let Slot { key, document, draft, home, .. } = &self.open;
        let entry = Entry {
            key: key.clone(),
            draft: draft.clone(),
            stage: Some(document.view.stage.name().unwrap_or_default().into()),
            selections: [document.source.selection, document.second.selection],
            page: document.page,
        };
        serde_json::to_string(&entry).ok().filter(|_| *home != Home::Address)
    }
}
