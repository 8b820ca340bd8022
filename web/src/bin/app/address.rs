//! Where the open text is kept: in the address, or in a draft.
//!
//! A text that came from a link or an example stays in the address, which follows the options. The first
//! edit moves it to a draft of its own and clears the address, which therefore never names another text.
//! Each history entry holds its draft's id, so reloading, Back and Forward all find the right text.
//! A tab writes only over what it wrote or read itself; where another tab got there first, it starts a new draft.

use gloo::utils::{history, window};
use wasm_bindgen::JsValue;
use wavefence_core::permalink::{LinkError, Permalink, Stage};
use wavefence_web::examples;
use wavefence_web::protocol::Encoded;

use crate::drafts::{self, Draft, MOST_DRAFTS, NotStored};
use crate::editor::Opaque;

/// The state of a history entry that shows the first example.
const FIRST_VISIT: &str = "first-visit";

#[derive(Clone, Default)]
pub struct Keeper {
    /// Absent while the text is as a link or an example gave it.
    draft: Option<OpenDraft>,
}

#[derive(Clone)]
struct OpenDraft {
    id: String,
    /// What this tab last read or wrote under that id.
    stored: Option<Opaque>,
}

#[derive(Clone, Copy)]
pub enum Entry {
    New,
    Same,
}

/// The address's fragment, without its `#`.
pub fn fragment() -> String {
    window().location().hash().unwrap_or_default().trim_start_matches('#').to_owned()
}

pub fn page_url() -> String {
    window().location().href().unwrap_or_default().split('#').next().unwrap_or_default().to_owned()
}

pub fn set_address(entry: Entry, state: Option<&str>, url: &str) {
    let state = state.map_or(JsValue::NULL, JsValue::from);
    // A browser refuses when it is asked too often, and the next change asks again.
    _ = match entry {
        Entry::New => history().push_state_with_url(&state, "", Some(url)),
        Entry::Same => history().replace_state_with_url(&state, "", Some(url)),
    };
}

/// The entry's draft; and its stage, once the user has turned from one to another there.
fn entry() -> Option<(String, Option<Stage>)> {
    let state = history().state().ok()?.as_string()?;
    Some(match state.split_once(' ') {
        Some((id, stage)) => (id.to_owned(), Some(Stage::named(stage))),
        None => (state, None),
    })
}

fn entry_state() -> Option<String> {
    entry().map(|entry| entry.0)
}

fn state_of(id: &str, stage: Option<Stage>) -> String {
    stage.map_or(id.to_owned(), |stage| format!("{id} {}", stage.name().unwrap_or_default()))
}

impl Keeper {
    pub fn draft_id(&self) -> Option<&str> {
        self.draft.as_ref().map(|draft| draft.id.as_str())
    }

    /// What the current history entry stands for.
    pub fn open_entry(&mut self) -> Result<Permalink, LinkError> {
        let fragment = fragment();
        if !fragment.is_empty() {
            let link = Permalink::from_fragment(&fragment)?;
            self.draft = None;
            return Ok(link);
        }
        let mut link = match entry_state().as_deref() {
            Some(FIRST_VISIT) => self.open_first_example(),
            id => id.and_then(|id| self.open_draft(id)).unwrap_or_else(|| self.open_latest()),
        };
        let stage = entry().filter(|entry| Some(&*entry.0) == self.draft_id()).and_then(|entry| entry.1);
        link.view.stage = stage.unwrap_or(link.view.stage);
        set_address(Entry::Same, Some(&state_of(self.draft_id().unwrap_or(FIRST_VISIT), stage)), &page_url());
        Ok(link)
    }

    /// The newest draft, or else the first example.
    pub fn open_latest(&mut self) -> Permalink {
        let newest = drafts::all().iter().find_map(|draft| self.open_draft(&draft.id));
        newest.unwrap_or_else(|| self.open_first_example())
    }

    pub fn open_draft(&mut self, id: &str) -> Option<Permalink> {
        let draft = Draft::load(id)?;
        let link = Permalink::from_fragment(&draft.link.0.as_string()?).ok()?;
        self.draft = Some(OpenDraft { id: draft.id, stored: Some(draft.link) });
        Some(link)
    }

    fn open_first_example(&mut self) -> Permalink {
        self.leave_draft();
        examples::FIRST.permalink()
    }

    pub fn leave_draft(&mut self) {
        self.draft = None;
    }

    /// The text was edited.
    pub fn enter_draft(&mut self) {
        let draft = self.draft.get_or_insert_with(|| OpenDraft { id: drafts::new_id(), stored: None });
        if entry_state().as_ref() != Some(&draft.id) || !fragment().is_empty() {
            set_address(Entry::New, Some(&draft.id), &page_url());
        }
    }

    /// Gives another stage a history entry of its own. A text that is in the address gets its link afterwards.
    pub fn change_stage(&self, from: Stage, to: Stage) {
        let state = |stage| self.draft_id().map(|id| state_of(id, Some(stage)));
        if from != to {
            if self.draft.is_some() && fragment().is_empty() {
                set_address(Entry::Same, state(from).as_deref(), &page_url());
            }
            set_address(Entry::New, state(to).as_deref(), &page_url());
        }
    }

    /// Makes a history entry for the open text.
    pub fn add_entry(&self, link: &Permalink) {
        let url = if self.draft.is_some() { None } else { link.to_url(&page_url()).ok() };
        set_address(Entry::New, self.draft_id(), &url.unwrap_or_else(page_url));
    }

    /// Stores the text that was open at `time`, if it is a draft. Blank text is not worth one.
    /// `None` is a text past the limit of a link.
    pub fn save(&mut self, time: u64, text: Option<Encoded<Opaque>>) -> Result<(), NotStored> {
        let is_blank = text.as_ref().is_some_and(|text| text.title.is_empty());
        let Some(open) = self.draft.as_mut().filter(|_| !is_blank) else { return Ok(()) };
        let mut draft = Draft::new(open.id.clone(), time, text.ok_or(NotStored)?);
        let found = Draft::load(&open.id).map(|draft| draft.link);
        if found.is_none() || found != open.stored {
            let others = drafts::all();
            others.iter().skip(MOST_DRAFTS - 1).for_each(|oldest| drafts::delete(&oldest.id));
            if let Some(twin) = others.into_iter().find(|other| other.link == draft.link) {
                draft.id = twin.id;
            } else if found.is_some() {
                draft.id = drafts::new_id();
            }
        }
        draft.store()?;
        if draft.id != open.id && entry_state().as_ref() == Some(&open.id) {
            _ = history().replace_state(&state_of(&draft.id, entry().and_then(|entry| entry.1)).into(), "");
        }
        *open = OpenDraft { id: draft.id, stored: Some(draft.link) };
        Ok(())
    }
}
