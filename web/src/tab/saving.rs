//! Writing documents to their drafts, and deleting drafts.
//!
//! A tab writes only over what it wrote or read itself. Where another tab got there first, it starts a new draft.
//! Nothing is deleted to make room, and a document that finds none stays in memory until it does.

use super::drafts::{Draft, Fingerprint, MOST_DRAFTS, TabCopy};
use super::{Browser, Home, Refused, Slot, Tab};
use crate::document::{Document, Text};
use crate::protocol::Encoded;

/// A line of the list of drafts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub handle: Handle,
    pub title: String,
    /// Milliseconds since 1970.
    pub saved: u64,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Handle {
    /// By its id.
    Draft(String),
    /// By its key.
    Document(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Stored,
    /// It lasts only as long as the tab.
    Unstored,
    /// It can be put back.
    Deleted,
}

impl<B: Browser, T: Text> Tab<B, T> {
    /// Each revision that has yet to be written, with what its draft is to hold, and whether it is the open one.
    pub fn due(&self) -> impl Iterator<Item = (u32, Document<T>, bool)> {
        self.slots()
            .filter_map(|slot| Some((slot.due?, slot.document.without_place(), slot.key == self.key())))
    }

    /// Writes all that is due.
    pub fn save(&mut self) {
        for (revision, document, _) in self.due().collect::<Vec<_>>() {
            self.store(revision, Encoded::of(&document.to_link()).ok());
        }
    }

    /// Writes a revision, unless it has been changed since. `None` is a text past the limits of a link.
    pub fn store(&mut self, revision: u32, encoded: Option<Encoded>) {
        let found = self.left.iter_mut().chain([&mut self.open]).find(|slot| slot.due == Some(revision));
        let Some(slot) = found else { return };
        slot.due = None;
        match encoded {
            Some(encoded) => slot.write(&self.browser, encoded),
            None => slot.refused = Some(Refused::TooLarge),
        }
        self.remember_place();
    }

    /// How many texts closing the tab would lose, and whether the open one is among them.
    pub fn unstored(&self) -> (usize, bool) {
        (self.slots().filter(|slot| slot.refused.is_some()).count(), self.open.refused.is_some())
    }

    /// Another tab has changed the storage. Returns whether it deleted the open text's draft, which is due again.
    pub fn storage_changed(&mut self) -> bool {
        self.retry();
        self.check_draft()
    }

    /// Makes the open text due if its draft no longer holds it. Returns whether the draft is gone.
    pub(super) fn check_draft(&mut self) -> bool {
        let slot = &self.open;
        if slot.home != Home::Draft || slot.known.is_none() || slot.due.is_some() || slot.refused.is_some() {
            return false;
        }
        let found = Draft::load(&self.browser, &slot.draft).map(|draft| draft.fingerprint());
        if found != slot.known {
            self.make_due();
        }
        // With its old time it might be the oldest again, and two tabs would drop each other's drafts for ever.
        if found.is_none() {
            self.open.changed_at = self.tick();
        }
        found.is_none()
    }

    /// Tries again the writes that the storage refused, the open text's first.
    pub fn retry(&mut self) {
        for slot in [&mut self.open].into_iter().chain(self.left.iter_mut().rev()) {
            if let Some(Refused::ByStorage(encoded)) =
                slot.refused.take_if(|it| matches!(it, Refused::ByStorage(_)))
            {
                slot.write(&self.browser, encoded);
            }
        }
        self.remember_place();
    }

    /// The newest first.
    pub fn rows(&self) -> Vec<Row> {
        let row = |draft: &Draft, standing| Row {
            handle: Handle::Draft(draft.id.clone()),
            title: draft.title.clone(),
            saved: draft.saved,
            standing,
        };
        let stored = Draft::all(&self.browser);
        // Another tab that has the text open keeps it.
        let deleted = self.deleted.iter().filter(|gone| stored.iter().all(|draft| draft.id != gone.id));
        let unstored = self.slots().filter_map(|slot| {
            let title = match slot.refused.as_ref()? {
                Refused::ByStorage(encoded) => encoded.title.clone(),
                Refused::TooLarge => "A text past the limits of a draft".into(),
            };
            let handle = Handle::Document(slot.key.clone());
            Some(Row { handle, title, saved: slot.changed_at, standing: Standing::Unstored })
        });
        let mut rows: Vec<_> = (unstored.chain(stored.iter().map(|draft| row(draft, Standing::Stored))))
            .chain(deleted.map(|draft| row(draft, Standing::Deleted)))
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.saved));
        rows
    }

    /// Returns whether it is still there, and can be read.
    pub fn open_row(&mut self, handle: &Handle) -> bool {
        self.remember_place();
        let is_open = match handle {
            Handle::Draft(id) => {
                Draft::load(&self.browser, id).is_some_and(|draft| self.turn_to_draft(draft))
            }
            Handle::Document(key) => {
                if let Some(index) = self.left.iter().position(|slot| slot.key == *key) {
                    self.return_to(index);
                }
                self.key() == key
            }
        };
        if is_open && !self.is_at_own_entry() {
            self.add_entry();
        }
        is_open
    }

    /// The room that this makes goes to the texts that had none.
    pub fn delete(&mut self, id: &str) {
        let Some(draft) = Draft::load(&self.browser, id) else { return };
        draft.delete(&self.browser);
        let copies = TabCopy::all(&self.browser);
        copies
            .iter()
            .filter(|copy| copy.draft == id && copy.link == draft.link)
            .for_each(|it| it.delete(&self.browser));
        self.rehome(&draft, Home::Nowhere);
        self.deleted.retain(|other| other.id != id);
        self.deleted.push(draft);
        self.retry();
    }

    /// The open text is about to be left, and can be had again from its file. Back and undo still lead to it.
    pub fn discard_draft(&mut self) {
        let slot = &mut self.open;
        let own = Draft::load(&self.browser, &slot.draft).filter(|it| Some(it.fingerprint()) == slot.known);
        own.inspect(|draft| draft.delete(&self.browser));
        (slot.home, slot.known, slot.due, slot.refused) = (Home::Nowhere, None, None, None);
    }

    /// Puts a deleted draft back. Returns whether there was room for it.
    pub fn undelete(&mut self, id: &str) -> bool {
        let Some(index) = self.deleted.iter().position(|draft| draft.id == id) else { return true };
        let mut draft = self.deleted[index].clone();
        if Draft::load(&self.browser, id).is_some_and(|newer| newer.link != draft.link) {
            draft.id = self.browser.new_id();
        }
        let is_stored = draft.store(&self.browser);
        if is_stored {
            self.deleted.remove(index);
            self.rehome(&draft, Home::Draft);
        }
        is_stored
    }

    /// Lets go of all deleted drafts but the last.
    pub fn forget_deleted(&mut self) {
        self.deleted.drain(..self.deleted.len().saturating_sub(1));
    }

    /// For the documents that are just what this draft holds.
    fn rehome(&mut self, draft: &Draft, home: Home) {
        let known = Some(draft.fingerprint());
        for slot in self.left.iter_mut().chain([&mut self.open]) {
            if slot.draft == draft.id && slot.known == known && slot.due.is_none() && slot.refused.is_none() {
                slot.home = home;
            }
        }
    }
}

impl<T> Slot<T> {
    /// Blank text, which has no title, is not worth a draft.
    fn write(&mut self, browser: &impl Browser, Encoded { title, link }: Encoded) {
        let mut draft = Draft { id: self.draft.clone(), saved: self.changed_at, title, link };
        self.known.take_if(|_| draft.title.is_empty());
        let is_refused = !draft.title.is_empty() && !self.write_draft(browser, &mut draft);
        let copy = TabCopy { key: self.key.clone(), draft: self.draft.clone(), link: draft.link, is_refused };
        copy.store(browser);
        self.refused =
            is_refused.then_some(Refused::ByStorage(Encoded { title: draft.title, link: copy.link }));
    }

    fn write_draft(&mut self, browser: &impl Browser, draft: &mut Draft) -> bool {
        let (own, found) = (draft.fingerprint(), Draft::load(browser, &draft.id).map(|it| it.fingerprint()));
        let is_stored = if found == Some(own) {
            // A write would wake the other tabs, and theirs this one.
            true
        } else if found.is_some() && found == self.known {
            draft.store(browser)
        } else {
            write_new(browser, draft, found)
        };
        self.draft.clone_from(&draft.id);
        self.known = if is_stored { Some(own) } else { self.known };
        is_stored
    }
}

/// `found` is what another has written under the draft's id.
fn write_new(browser: &impl Browser, draft: &mut Draft, found: Option<Fingerprint>) -> bool {
    let others = Draft::all(browser);
    if let Some(twin) = others.iter().find(|other| other.link == draft.link) {
        draft.id.clone_from(&twin.id);
        // Only its time would change.
        _ = twin.saved < draft.saved && draft.store(browser);
        return true;
    }
    if found.is_some() {
        draft.id = browser.new_id();
    }
    let is_stored = draft.store(browser);
    if is_stored {
        others.iter().skip(MOST_DRAFTS - 1).for_each(|oldest| oldest.delete(browser));
    }
    is_stored
}
