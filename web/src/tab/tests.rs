//! A browser in memory, the faults that users met one by one, and seeded sequences of all that a user can do.

mod browser;
mod sequences;

use std::rc::Rc;

use wavefence_core::{Include, TargetOptions};
use wavefence_permalink::{Lines, Stage, View};

use self::browser::{Fake, FakeTab};
use super::*;
use crate::document::Encoding;
use crate::examples;

fn target(mcpu: &str) -> TargetOptions {
    TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() }
}

fn line(number: u32) -> Option<Lines> {
    Some(Lines { first: number, last: number })
}

fn text(tab: &FakeTab) -> &str {
    &tab.document().source.text
}

fn paste(tab: &mut FakeTab, text: &str) {
    tab.replace_source(File::of(text), None);
    tab.save();
}

fn type_in(tab: &mut FakeTab, more: &str) {
    tab.edit(Side::Source, format!("{}{more}", text(tab)).into());
    tab.save();
}

fn pick(tab: &mut FakeTab, target: TargetOptions) {
    tab.set_options(|options| options.target = target);
}

fn back(tab: &mut FakeTab) {
    assert!(tab.browser.go(-1));
    tab.navigate().unwrap();
}

fn reload(mut tab: FakeTab) -> FakeTab {
    tab.save();
    tab.browser.open()
}

fn titles(tab: &FakeTab, standing: Standing) -> Vec<String> {
    tab.rows().into_iter().filter(|row| row.standing == standing).map(|row| row.title).collect()
}

fn id_of(tab: &FakeTab, title: &str) -> String {
    let (Handle::Draft(id) | Handle::Document(id)) =
        tab.rows().into_iter().find(|row| row.title == title).unwrap().handle;
    id
}

#[test]
fn the_next_text_gets_only_the_processor_and_only_as_an_assumption() {
    let mut tab = Fake::default().open();
    let chosen = TargetOptions {
        mtriple: Some("amdgcn-amd-amdpal".into()),
        skip_cache_invalidations: true,
        ..target("gfx700")
    };
    pick(&mut tab, chosen.clone());
    paste(&mut tab, "other:");
    assert_eq!(
        (&tab.document().options.target, &tab.document().assumed),
        (&Default::default(), &Some(target("gfx700")))
    );
    tab.resolved(Some(target("gfx1030")), false);
    assert_eq!(tab.document().assumed, None);
    paste(&mut tab, "");
    assert_eq!(tab.document().assumed, Some(target("gfx1030")));
    pick(&mut tab, chosen.clone());
    paste(&mut tab, "meant:");
    assert_eq!(
        (&tab.document().options.target, &tab.document().assumed),
        (&Default::default(), &Some(chosen))
    );
}

#[test]
fn undo_after_an_example_brings_back_the_target_too() {
    let mut tab = Fake::default().open();
    paste(&mut tab, "mine:\r\n");
    pick(&mut tab, target("gfx906"));
    let (key, mine) = (tab.key().to_owned(), tab.document().clone());
    tab.open_link(examples::PORTING.permalink());
    tab.restore(Side::Source, &key, mine.source.text.clone());
    assert_eq!(*tab.document(), mine);
    assert_eq!(*reload(tab).document(), mine);
}

#[test]
fn a_text_that_found_no_room_outlives_a_link_back_and_a_reload_and_gets_the_next_room() {
    let mut tab = Fake::default().open();
    paste(&mut tab, "a_long_old_draft:");
    tab.browser.fill(Area::Local);
    paste(&mut tab, "new:");
    tab.open_link(examples::PORTING.permalink());
    assert_eq!(tab.unstored(), (1, false));
    back(&mut tab);
    let mut tab = reload(tab);
    tab.save();
    assert_eq!((text(&tab), tab.unstored()), ("new:", (1, true)));
    tab.delete(&id_of(&tab, "a_long_old_draft"));
    assert_eq!((tab.unstored(), titles(&tab, Standing::Stored)), ((0, false), vec!["new".into()]));
}

#[test]
fn the_oldest_draft_goes_only_once_the_newest_is_stored() {
    let mut tab = Fake::default().open();
    (0..MOST_DRAFTS).for_each(|number| paste(&mut tab, &format!("k{number}:")));
    tab.browser.fill(Area::Local);
    paste(&mut tab, "new:");
    assert_eq!(titles(&tab, Standing::Stored).len(), MOST_DRAFTS);
    tab.browser.make_room();
    tab.retry();
    let titles = titles(&tab, Standing::Stored);
    assert_eq!((titles.len(), &*titles[0], &*titles[MOST_DRAFTS - 1]), (MOST_DRAFTS, "new", "k1"));
}

#[test]
fn a_deleted_draft_keeps_its_row_and_can_be_put_back() {
    let mut tab = Fake::default().open();
    ["a:", "b:", "c:"].into_iter().for_each(|text| paste(&mut tab, text));
    let (rows, id) = (tab.rows(), id_of(&tab, "b"));
    tab.delete(&id);
    assert_eq!(tab.rows()[1], Row { standing: Standing::Deleted, ..rows[1].clone() });
    assert!(tab.undelete(&id));
    assert_eq!(tab.rows(), rows);

    tab.delete(&id_of(&tab, "c"));
    tab.save();
    let mut tab = Tab::<_, Rc<str>>::new(tab.browser);
    assert_eq!((tab.start(), text(&tab)), (Err(NotOpened::DraftIsGone), "b:"));
}

#[test]
fn a_draft_that_another_tab_deletes_is_kept_again_where_it_is_open() {
    let mut first = Fake::default().open();
    paste(&mut first, "mine:");
    let mut second = first.browser.another_tab().open();
    second.delete(&id_of(&second, "mine"));
    assert!(first.storage_changed());
    first.save();
    assert_eq!(titles(&second, Standing::Stored), ["mine"]);
}

#[test]
fn back_shows_this_tabs_text_also_after_a_reload() {
    for reloads in [false, true] {
        let mut first = Fake::default().open();
        paste(&mut first, "shared:");
        let mut second = first.browser.another_tab().open();
        first.open_link(examples::PORTING.permalink());
        type_in(&mut second, " ; theirs");
        let mut first = if reloads { reload(first) } else { first };
        back(&mut first);
        first.save();
        assert_eq!((text(&first), titles(&first, Standing::Stored).len()), ("shared:", 2));
    }
}

#[test]
fn a_link_and_back_keep_both_selections_and_the_page() {
    let mut tab = Fake::default().open();
    tab.replace_source(File::of("a:\nb:\n"), Some(File::of("c:\nd:\ne:\n")));
    tab.select(line(2), line(3));
    tab.turn_to_page(4);
    let (shown, url) = (tab.document().clone(), tab.url().unwrap());
    let mut other = tab.browser.another_tab().visit(&url).open();
    assert_eq!(*other.document(), shown);
    other.select(line(1), None);
    other.show(View::default());
    type_in(&mut other, "; more");
    back(&mut other);
    back(&mut other);
    assert_eq!(*other.document(), shown);

    tab.open_link(examples::PORTING.permalink());
    let mut tab = reload(tab);
    back(&mut tab);
    assert_eq!(*tab.document(), shown);
}

#[test]
fn editing_on_after_a_copied_link_and_a_reload_makes_no_second_draft() {
    let mut tab = Fake::default().open();
    paste(&mut tab, "k:");
    tab.share().unwrap();
    let mut tab = reload(tab);
    type_in(&mut tab, " ; more");
    assert_eq!(titles(&tab, Standing::Stored), ["k"]);
    tab.select(line(1), None);
    tab.remember_place();
    back(&mut tab);
    assert_eq!(text(&tab), "k:");

    let mut tab = reload(tab);
    assert!(tab.browser.go(1));
    tab.navigate().unwrap();
    assert_eq!((text(&tab), tab.document().source.selection), ("k: ; more", line(1)));
}

#[test]
fn a_download_has_the_bytes_and_the_name_after_a_reload() {
    let mut tab = Fake::default().open();
    let file = File {
        name: "gemm.s".into(),
        encoding: Encoding::Windows1252,
        ..File::of("; größe €\r\nk:\n\ts_nop 0\r\n")
    };
    tab.replace_source(file, None);
    type_in(&mut tab, "\ts_endpgm\n");
    let mut tab = reload(tab);
    let download = tab.document().source.download("input.s");
    assert_eq!(download.name, "gemm.s");
    assert_eq!(download.bytes, b"; gr\xf6\xdfe \x80\r\nk:\n\ts_nop 0\r\n\ts_endpgm\r\n");
    type_in(&mut tab, "; 🌊");
    assert_eq!(tab.document().source.download("input.s").unencodable, Some('🌊'));
}

/// Never change these. Release 0.1 wrote such drafts and such history entries.
#[test]
fn a_released_draft_opens_whole_from_a_released_history_entry() {
    const DRAFT: &str = r#"{"saved":1798761600000,"title":"k (diff)","link":"v1.eJw1jlsOgjAQRbdC7nej4J9dBBugxIzQVmIfpI9EY9y7Q8DPc-fcmfkgx5omDYmnVOG0hMnVWTcKdPYbKagAAT-tlR1rXteWmB9LKBmypKoFjhLzMPx77ORbiGvTq8QbxpH57e_R7VbP88ueFrLb-XkxhsNCyeqyS3yt69oWIlTnBCAMuay3Epmi0_Ezvj93lz5X"}"#;
    for (state, stage) in
        [("1f", Stage::Diff), ("1f side-by-side", Stage::SideBySide), ("1f ", Stage::Assembly)]
    {
        let browser = Fake::default();
        assert!(browser.write(Area::Local, "wavefence.draft.1f", DRAFT));
        browser.set_entry(Step::Replace, Some(state), &browser.page_url());
        let tab = browser.open();
        let Document { source, second, options, assumed, columns, view, .. } = tab.document();
        assert_eq!((&*source.text, &*second.text), ("k:\n.include \"a/m.inc\"\n", "k:\n"));
        assert_eq!(
            (&options.target, assumed, &columns[..]),
            (&target("gfx90a"), &None, &[target("gfx1100")][..])
        );
        assert_eq!(options.includes, [Include { name: "a/m.inc".into(), text: "s_nop N\r\n".into() }]);
        assert_eq!((&*options.symbols[0].value, options.hints, view.stage), ("2", true, stage));
        assert_eq!(tab.browser.read(Area::Local, "wavefence.draft.1f").as_deref(), Some(DRAFT));
    }
}
