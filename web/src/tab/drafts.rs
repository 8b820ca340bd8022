//! What is written to the browser's storage. docs/permalinks.md gives the format.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{Area, Browser};

pub const MOST_DRAFTS: usize = 50;
const DRAFT_PREFIX: &str = "wavefence.draft.";
const COPY_PREFIX: &str = "wavefence.tab.";

/// Add only fields that have a default. The text's own format version is at the start of `link`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    #[serde(skip)]
    pub id: String,
    /// Milliseconds since 1970.
    pub saved: u64,
    pub title: String,
    /// A permalink's fragment.
    pub link: String,
}

/// Stands for a link, which may have megabytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint(u64);

/// A tab's own copy of a document. After a reload it has the text that another tab has changed in the draft since,
/// or that there was no room for.
#[derive(Serialize, Deserialize)]
pub struct TabCopy {
    /// The document's.
    #[serde(skip)]
    pub key: String,
    pub draft: String,
    pub link: String,
    pub is_refused: bool,
}

impl Fingerprint {
    pub fn of(link: &str) -> Fingerprint {
        let mut hasher = DefaultHasher::new();
        link.hash(&mut hasher);
        Fingerprint(hasher.finish())
    }
}

fn ids(browser: &impl Browser, area: Area, prefix: &str) -> impl Iterator<Item = String> {
    browser.keys(area).into_iter().filter_map(move |key| key.strip_prefix(prefix).map(String::from))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}

impl Draft {
    pub fn load(browser: &impl Browser, id: &str) -> Option<Draft> {
        let json = browser.read(Area::Local, &format!("{DRAFT_PREFIX}{id}"))?;
        Some(Draft { id: id.into(), ..serde_json::from_str(&json).ok()? })
    }

    /// The newest first.
    pub fn all(browser: &impl Browser) -> Vec<Draft> {
        let mut drafts: Vec<_> =
            ids(browser, Area::Local, DRAFT_PREFIX).filter_map(|id| Draft::load(browser, &id)).collect();
        drafts.sort_by_key(|draft| std::cmp::Reverse(draft.saved));
        drafts
    }

    #[must_use]
    pub fn store(&self, browser: &impl Browser) -> bool {
        browser.write(Area::Local, &format!("{DRAFT_PREFIX}{}", self.id), &json(self))
    }

    pub fn delete(&self, browser: &impl Browser) {
        browser.remove(Area::Local, &format!("{DRAFT_PREFIX}{}", self.id));
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.link)
    }
}

impl TabCopy {
    pub fn load(browser: &impl Browser, key: &str) -> Option<TabCopy> {
        let json = browser.read(Area::Session, &format!("{COPY_PREFIX}{key}"))?;
        Some(TabCopy { key: key.into(), ..serde_json::from_str(&json).ok()? })
    }

    pub fn all(browser: &impl Browser) -> Vec<TabCopy> {
        ids(browser, Area::Session, COPY_PREFIX).filter_map(|key| TabCopy::load(browser, &key)).collect()
    }

    /// Where there is no room, the copies that drafts hold too give way. An older copy of this document never stays.
    pub fn store(&self, browser: &impl Browser) {
        let (key, json) = (format!("{COPY_PREFIX}{}", self.key), json(self));
        if !browser.write(Area::Session, &key, &json) {
            self.delete(browser);
            let is_spare = |copy: &&TabCopy| {
                Draft::load(browser, &copy.draft).is_some_and(|draft| draft.link == copy.link)
            };
            TabCopy::all(browser).iter().filter(is_spare).for_each(|copy| copy.delete(browser));
            _ = browser.write(Area::Session, &key, &json);
        }
    }

    pub fn delete(&self, browser: &impl Browser) {
        browser.remove(Area::Session, &format!("{COPY_PREFIX}{}", self.key));
    }
}
