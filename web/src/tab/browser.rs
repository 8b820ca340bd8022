//! All that a tab asks of the browser. The tests give it one that they can fill up, reload and open twice.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// `localStorage`, which all tabs share.
    Local,
    /// `sessionStorage`, which is one tab's own and outlives a reload.
    Session,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Push,
    Replace,
}

pub trait Browser {
    fn read(&self, area: Area, key: &str) -> Option<String>;
    /// Returns whether it was stored.
    #[must_use]
    fn write(&self, area: Area, key: &str, value: &str) -> bool;
    fn remove(&self, area: Area, key: &str);
    fn keys(&self, area: Area) -> Vec<String>;

    /// The address without its fragment.
    fn page_url(&self) -> String;
    /// Without its `#`.
    fn fragment(&self) -> String;
    /// That of the current history entry.
    fn state(&self) -> Option<String>;
    /// A browser passes over this when it is asked too often.
    fn set_entry(&self, step: Step, state: Option<&str>, url: &str);

    /// Milliseconds since 1970.
    fn now(&self) -> u64;
    /// One that no tab has had. It holds no space.
    fn new_id(&self) -> String;
}
