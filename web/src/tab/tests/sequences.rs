//! Users who do anything in any order, in up to three tabs, while the storage fills up and empties.
//!
//! The test keeps its own account of what each text is, and shares no rule with the tab. Each new text has a name,
//! and each choice of a target is stamped with the name of the text that it is made for. After every step:
//!
//! - the target, the line ends and the file's name are those of the text that is shown;
//! - Back, Forward, undo and a reload show the very document that was there;
//! - the last version of every text is in a draft, unless its tab says that it is not, or it was deleted;
//! - the tabs stop writing.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use wavefence_core::{Options, Request};
use wavefence_permalink::Permalink;

use super::*;

const SEEDS: u64 = 300;
const STEPS: usize = 60;

/// The two texts, and the chosen target.
type Content = (String, String, TargetOptions);

fn content(document: &Document<Rc<str>>) -> Content {
    (document.source.text.to_string(), document.second.text.to_string(), document.options.target.clone())
}

fn name_of(text: &str) -> &str {
    text.split([':', '\n']).next().unwrap_or_default()
}

fn chosen_for(text: &str, rng: &mut Rng) -> TargetOptions {
    TargetOptions {
        mattr: name_of(text).into(),
        ..target(rng.choice(["gfx700", "gfx90a", "gfx1030"]).unwrap())
    }
}

struct User {
    tab: FakeTab,
    /// For each history entry, what a link in it holds, or else the key of its document.
    entries: BTreeMap<usize, Result<Content, String>>,
    /// What each document last held in this tab.
    latest: BTreeMap<String, Content>,
    /// The editor's steps to undo: the key and the text before each replacement.
    undo: Vec<(String, Rc<str>)>,
}

struct World {
    rng: Rng,
    users: Vec<User>,
    links: Vec<String>,
    /// The versions that somebody typed or pasted, and that nobody has edited further or deleted.
    precious: BTreeSet<(String, String)>,
    texts: usize,
}

impl User {
    fn new(tab: FakeTab) -> User {
        User { tab, entries: BTreeMap::new(), latest: BTreeMap::new(), undo: Vec::new() }
    }

    fn record(&mut self) {
        let (shown, browser) = (content(self.tab.document()), &self.tab.browser);
        let is_link = !browser.fragment().is_empty() || self.tab.open.home == Home::Address;
        self.entries
            .insert(browser.position(), if is_link { Ok(shown.clone()) } else { Err(self.tab.key().into()) });
        self.latest.insert(self.tab.key().into(), shown);
    }

    fn check_entry(&self, opened: Result<(), NotOpened>, precious: &BTreeSet<(String, String)>) {
        let expected =
            self.entries[&self.tab.browser.position()].as_ref().unwrap_or_else(|key| &self.latest[key]);
        match opened {
            Ok(()) => assert_eq!(content(self.tab.document()), *expected),
            Err(_) => {
                assert!(!precious.contains(&(expected.0.clone(), expected.1.clone())), "{expected:?} is gone")
            }
        }
    }
}

impl World {
    fn new_text(&mut self) -> String {
        self.texts += 1;
        format!("t{}:{}", self.texts, if self.texts.is_multiple_of(2) { "\r\n" } else { "\n" })
    }

    fn step(&mut self) {
        let (new, index) = (self.new_text(), self.rng.usize(..self.users.len()));
        let World { rng, users, links, precious, .. } = self;
        let user_count = users.len();
        let user = &mut users[index];
        let (tab, action) = (&mut user.tab, rng.u32(..17));
        let (old_key, old) = (tab.key().to_owned(), tab.document().clone());
        let pair = |document: &Document<Rc<str>>| {
            (document.source.text.to_string(), document.second.text.to_string())
        };
        match action {
            0..=2 => {
                let side = if old.has_second_text() && rng.bool() { Side::Second } else { Side::Source };
                tab.edit(side, format!("{}; {}\n", old.file(side).text, name_of(&new)).into());
                precious.remove(&pair(&old));
                precious.insert(pair(tab.document()));
            }
            3 => {
                tab.replace_source(File { name: name_of(&new).into(), ..File::of(&new) }, None);
                precious.insert(pair(tab.document()));
            }
            4 => {
                tab.replace_second(File::of(&new));
                precious.retain(|it| old.has_second_text() || *it != pair(&old));
                precious.insert(pair(tab.document()));
            }
            5 => pick(tab, chosen_for(&old.source.text, rng)),
            6 => tab.show(View { stage: rng.choice([Stage::Assembly, Stage::Diff]).unwrap(), ..old.view }),
            7 => links.push(tab.share().unwrap()),
            8 => {
                let options = Options { target: chosen_for(&new, rng), ..Options::default() };
                let mut link = Permalink::from(Request { source: new.clone(), options });
                link.files[0].name = name_of(&new).into();
                tab.open_link(link);
            }
            9 if !links.is_empty() => {
                let url = rng.choice(links.iter()).unwrap();
                tab.browser.set_entry(Step::Push, None, url);
                tab.navigate().unwrap();
                let linked = Permalink::from_fragment(url.split_once('#').unwrap().1).unwrap();
                assert_eq!(content(tab.document()), content(&linked.into()));
            }
            10 | 11 if tab.browser.go(if rng.u32(..3) == 0 { 1 } else { -1 }) => {
                let opened = tab.navigate();
                user.check_entry(opened, precious);
            }
            12 => {
                tab.save();
                *tab = Tab::new(tab.browser.clone());
                let opened = tab.start();
                user.check_entry(opened, precious);
                user.undo.clear();
            }
            13 => {
                let Some((key, text)) = user.undo.pop() else { return };
                tab.restore(Side::Source, &key, Rc::clone(&text));
                assert_eq!(
                    (&tab.document().source.text, &tab.document().options.target),
                    (&text, &user.latest[&key].2)
                );
                precious.retain(|it| key != old_key || *it != pair(&old));
            }
            14 => {
                tab.save();
                match rng.choice(tab.rows()) {
                    Some(Row { handle: Handle::Draft(id), standing: Standing::Deleted, .. }) => {
                        _ = tab.undelete(&id)
                    }
                    Some(Row { handle: Handle::Draft(id), .. }) if rng.bool() => {
                        let link =
                            Permalink::from_fragment(&Draft::load(&tab.browser, &id).unwrap().link).unwrap();
                        precious.remove(&pair(&link.into()));
                        tab.delete(&id);
                    }
                    Some(row) => assert!(tab.open_row(&row.handle)),
                    None => {}
                }
            }
            15 if rng.bool() => tab.browser.fill(Area::Local),
            15 => tab.browser.make_room(),
            16 if user_count < 3 => {
                let mut other = User::new(tab.browser.another_tab().open());
                other.record();
                return users.push(other);
            }
            _ => {}
        }
        if ![12, 13].contains(&action)
            && user.tab.key() != old_key
            && user.tab.document().source.text != old.source.text
        {
            user.undo.push((old_key, old.source.text));
        }
        user.record();
    }

    /// Every tab pauses, and hears of what the others wrote.
    fn settle(&mut self) {
        let browser = self.users[0].tab.browser.clone();
        let is_quiet = (0..4).any(|_| {
            let changes = browser.changes();
            for User { tab, .. } in &mut self.users {
                tab.storage_changed();
                tab.save();
            }
            browser.changes() == changes
        });
        assert!(is_quiet, "the tabs go on writing");
        let stored = Draft::all(&browser)
            .into_iter()
            .map(|draft| Permalink::from_fragment(&draft.link).unwrap().into());
        let slots = self.users.iter().flat_map(|user| user.tab.slots());
        let told = slots.filter(|slot| slot.refused.is_some()).map(|slot| slot.document.clone());
        let kept: Vec<Document<Rc<str>>> = stored.chain(told).collect();
        kept.iter().for_each(check_belonging);
        let kept: BTreeSet<_> = kept.iter().map(content).map(|it| (it.0, it.1)).collect();
        assert_eq!(self.precious.difference(&kept).next(), None, "a text is lost");
    }
}

fn check_belonging(Document { source, options, assumed, .. }: &Document<Rc<str>>) {
    let name = name_of(&source.text);
    assert!(
        options.target.mattr.is_empty() || options.target.mattr == name,
        "{name} has {:?}",
        options.target
    );
    assert!(assumed.as_ref().is_none_or(|assumed| assumed.mattr.is_empty()), "{name} assumes {assumed:?}");
    // The first example is the one text that the test did not make.
    if let Some(number) = name.strip_prefix('t').and_then(|number| number.parse::<usize>().ok()) {
        let download = source.download("");
        assert_eq!((&*download.name, download.bytes.ends_with(b"\r\n")), (name, number.is_multiple_of(2)));
    }
}

#[test]
fn no_text_is_lost_or_shown_with_the_target_of_another() {
    for seed in 0..SEEDS {
        // It is shown where the test fails.
        println!("seed {seed}");
        let mut first = User::new(Fake::default().open());
        first.record();
        let (rng, users) = (Rng::with_seed(seed), vec![first]);
        let mut world = World { rng, users, links: Vec::new(), precious: BTreeSet::new(), texts: 0 };
        for _ in 0..STEPS {
            world.step();
            world.users.iter().for_each(|user| check_belonging(user.tab.document()));
            if world.rng.u32(..3) == 0 {
                world.settle();
            }
        }
        world.settle();
    }
}
