//! One tab of a browser. Its clones are the same tab, as it is after a reload.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::tab::{Area, Browser, Step, Tab};

pub type FakeTab = Tab<Fake, Rc<str>>;

#[derive(Clone, Default)]
pub struct Fake {
    shared: Rc<Shared>,
    session: Rc<RefCell<Store>>,
    history: Rc<RefCell<History>>,
}

#[derive(Default)]
struct Shared {
    local: RefCell<Store>,
    /// The time, and the source of ids.
    ticks: Cell<u64>,
}

#[derive(Default)]
struct Store {
    items: BTreeMap<String, String>,
    quota: Option<usize>,
    /// Each would be an event in the other tabs.
    changes: usize,
}

#[derive(Default)]
struct History {
    /// Each one's state and fragment.
    entries: BTreeMap<usize, (Option<String>, String)>,
    current: usize,
}

impl Store {
    fn size(&self) -> usize {
        self.items.values().map(String::len).sum()
    }
}

impl Fake {
    pub fn open(self) -> FakeTab {
        let mut tab = Tab::new(self);
        tab.start().unwrap();
        tab
    }

    pub fn another_tab(&self) -> Fake {
        Fake { shared: Rc::clone(&self.shared), ..Fake::default() }
    }

    /// As when a link is put in the address bar.
    pub fn visit(self, url: &str) -> Fake {
        self.set_entry(Step::Push, None, url);
        self
    }

    /// Returns whether there is such an entry.
    pub fn go(&self, by: isize) -> bool {
        let mut history = self.history.borrow_mut();
        let next = history.current.checked_add_signed(by).filter(|next| history.entries.contains_key(next));
        next.map(|next| history.current = next).is_some()
    }

    pub fn position(&self) -> usize {
        self.history.borrow().current
    }

    pub fn fill(&self, area: Area) {
        let mut store = self.store(area).borrow_mut();
        store.quota = Some(store.size());
    }

    pub fn make_room(&self) {
        self.shared.local.borrow_mut().quota = None;
    }

    pub fn changes(&self) -> usize {
        self.shared.local.borrow().changes
    }

    fn store(&self, area: Area) -> &RefCell<Store> {
        match area {
            Area::Local => &self.shared.local,
            Area::Session => &self.session,
        }
    }

    fn entry(&self) -> (Option<String>, String) {
        let history = self.history.borrow();
        history.entries.get(&history.current).cloned().unwrap_or_default()
    }
}

impl Browser for Fake {
    fn read(&self, area: Area, key: &str) -> Option<String> {
        self.store(area).borrow().items.get(key).cloned()
    }

    fn write(&self, area: Area, key: &str, value: &str) -> bool {
        let mut store = self.store(area).borrow_mut();
        let size = store.size() - store.items.get(key).map_or(0, String::len) + value.len();
        let fits = store.quota.is_none_or(|quota| size <= quota);
        if fits && store.items.insert(key.into(), value.into()).as_deref() != Some(value) {
            store.changes += 1;
        }
        fits
    }

    fn remove(&self, area: Area, key: &str) {
        let mut store = self.store(area).borrow_mut();
        store.changes += usize::from(store.items.remove(key).is_some());
    }

    fn keys(&self, area: Area) -> Vec<String> {
        self.store(area).borrow().items.keys().cloned().collect()
    }

    fn page_url(&self) -> String {
        "https://example.org/".into()
    }

    fn fragment(&self) -> String {
        self.entry().1
    }

    fn state(&self) -> Option<String> {
        self.entry().0
    }

    fn set_entry(&self, step: Step, state: Option<&str>, url: &str) {
        let History { entries, current } = &mut *self.history.borrow_mut();
        if step == Step::Push {
            *current += 1;
            entries.split_off(current);
        }
        entries.insert(*current, (state.map(String::from), url.split_once('#').unwrap_or_default().1.into()));
    }

    fn now(&self) -> u64 {
        self.shared.ticks.replace(self.shared.ticks.get() + 1)
    }

    fn new_id(&self) -> String {
        format!("id{}", self.now())
    }
}
