//! A request in a URL's fragment: `v1.` and then JSON, compressed by zlib, in URL-safe base64.
//!
//! People keep links in bug reports for years, so whatever was once written here must always open.
//! The JSON therefore has types of its own, and a change to [`Request`] cannot alter it by accident.
//! docs/permalinks.md gives the format, and the rules for extending it.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};
use serde::{Deserialize, Serialize};
use wavefence_core::{Include, Language, MAX_SOURCE_BYTES, Options, Request, Symbol, TargetOptions, stages};

const VERSION: u32 = 1;
const COMPRESSION_LEVEL: u8 = 6;
/// Chromium's limit. It stores a longer address without complaint, and then cannot load it.
pub const MAX_URL_CHARS: usize = 2 << 20;
/// GitHub takes 65,536 characters in an issue. The rest is for the excerpts and the reporter's own words.
pub const MAX_ISSUE_URL_CHARS: usize = 40_000;
/// Twice the text's own limit, since JSON spells tabs, quotes and line ends with two bytes.
const MAX_INFLATED_BYTES: usize = 2 * MAX_SOURCE_BYTES;
/// Two for each file or symbol. An empty string takes ten times the memory of its JSON.
const MAX_STRINGS: usize = 10_000;

/// All that a link restores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Permalink {
    pub request: Request,
    pub selection: Option<Lines>,
    pub view: View,
    pub compared: Compared,
    /// The target to assume where the request has none, and the text names none.
    pub assumed: Option<TargetOptions>,
    /// Of the source, and of the second text.
    pub files: [FileFacts; 2],
}

/// What a download needs beside the text. Each is empty where there is nothing to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileFacts {
    pub name: String,
    pub encoding: String,
}

/// What the source is compared with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Compared {
    /// Those that stand beside the request's own in [`Stage::SideBySide`].
    pub targets: Vec<TargetOptions>,
    /// The second text of [`Stage::Diff`], where the source is the first.
    pub after: String,
    /// Lines of the second text.
    pub selection: Option<Lines>,
    /// The page of [`Stage::SideBySide`], from 0. Where it is absent, the page is that of the source's selection.
    pub page: Option<u32>,
}

/// What the page shows of the result for IR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct View {
    pub stage: Stage,
    pub shows_directives: bool,
    /// Whether both panes leave out the lines that hold only a comment, and only a directive.
    pub hides_comments: bool,
    pub hides_directives: bool,
    pub shows_comments: bool,
    /// Side by side: leave out the source lines whose code differs in nothing that matters.
    pub only_differences: bool,
    pub hides_reasons: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Assembly,
    /// A stage on the way there, with what it changed.
    Pipeline(stages::Stage),
    /// The selected operation on every target.
    AllTargets,
    /// The whole text on a few targets.
    SideBySide,
    /// The source against a second assembly.
    Diff,
    /// Occupancy, banks, waits and measured times.
    Cost,
}

impl Stage {
    pub const CANONICAL: Stage = Stage::Pipeline(stages::Stage::Canonical);

    pub fn in_pipeline(self) -> Option<stages::Stage> {
        if let Stage::Pipeline(stage) = self { Some(stage) } else { None }
    }
}

/// Lines of the source, from 1, with both ends counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Lines {
    pub first: u32,
    pub last: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkError {
    /// The fragment does not start as a permalink does.
    NotALink,
    Damaged,
    NewerVersion(u32),
    TooMuchText,
    TooManyParts,
    TooLong {
        chars: usize,
    },
}

impl From<Request> for Permalink {
    fn from(request: Request) -> Permalink {
        Permalink { request, ..Permalink::default() }
    }
}

impl Permalink {
    /// The link to the page at `base`, whose own fragment is dropped.
    pub fn to_url(&self, base: &str) -> Result<String, LinkError> {
        let page = base.split('#').next().unwrap_or_default();
        let url = format!("{page}#{}", self.to_fragment()?);
        if url.len() > MAX_URL_CHARS { Err(LinkError::TooLong { chars: url.len() }) } else { Ok(url) }
    }

    /// The fragment without its `#`. It may be longer than a browser takes in an address.
    pub fn to_fragment(&self) -> Result<String, LinkError> {
        let json = serde_json::to_vec(&Stored::of(self)).map_err(|_| LinkError::Damaged)?;
        check_size(&json)?;
        let mut fragment = format!("v{VERSION}.");
        URL_SAFE_NO_PAD.encode_string(compress_to_vec_zlib(&json, COMPRESSION_LEVEL), &mut fragment);
        // Chats and Markdown leave a final `_` or `-` out of a link, so a byte of zeros goes after it.
        // Only a full group of four characters can end so, and zlib reads nothing past its checksum.
        if fragment.ends_with(['_', '-']) {
            fragment.push_str("AA");
        }
        Ok(fragment)
    }

    /// Takes the fragment with or without its `#`.
    pub fn from_fragment(fragment: &str) -> Result<Permalink, LinkError> {
        let versioned = fragment.trim_start_matches('#').strip_prefix('v').ok_or(LinkError::NotALink)?;
        let (version, rest) = versioned.split_once('.').unwrap_or((versioned, ""));
        match version.parse().map_err(|_| LinkError::NotALink)? {
            VERSION => {}
            0 => return Err(LinkError::Damaged),
            newer => return Err(LinkError::NewerVersion(newer)),
        }
        // What follows the data is for later parameters, or is the full stop of the sentence around the link.
        let mut pieces = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
        let data = pieces.next().unwrap_or_default();
        let compressed = URL_SAFE_NO_PAD.decode(data).map_err(|_| LinkError::Damaged)?;
        let json = decompress_to_vec_zlib_with_limit(&compressed, MAX_INFLATED_BYTES).map_err(|error| {
            if error.status == TINFLStatus::HasMoreOutput {
                LinkError::TooMuchText
            } else {
                LinkError::Damaged
            }
        })?;
        check_size(&json)?;
        Ok(serde_json::from_slice::<Stored>(&json).map_err(|_| LinkError::Damaged)?.into_permalink())
    }
}

fn check_size(json: &[u8]) -> Result<(), LinkError> {
    // No opening quote follows a backslash, and few closing ones do.
    let mut quotes = memchr::memchr_iter(b'"', json).filter(|&at| !json[..at].ends_with(b"\\"));
    if json.len() > MAX_INFLATED_BYTES {
        Err(LinkError::TooMuchText)
    } else if quotes.nth(2 * MAX_STRINGS).is_some() {
        Err(LinkError::TooManyParts)
    } else {
        Ok(())
    }
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LinkError::NotALink => {
                write!(f, "the link is damaged: what follows its `#` is not from wavefence")
            }
            LinkError::Damaged => write!(f, "the link is damaged: it may have been cut short in copying"),
            LinkError::NewerVersion(version) => {
                write!(f, "the link is of format {version}, and needs a newer wavefence than this one")
            }
            LinkError::TooMuchText => {
                write!(f, "the link's content is over the limit of {} MiB", MAX_INFLATED_BYTES >> 20)
            }
            LinkError::TooManyParts => {
                write!(f, "the link's files, symbols and targets are over the limit of {MAX_STRINGS} strings")
            }
            LinkError::TooLong { chars } => {
                write!(f, "the link would have {chars} characters, over a browser's limit of {MAX_URL_CHARS}")
            }
        }
    }
}

impl std::error::Error for LinkError {}

/// The JSON of format 1. Add fields whose default is the old behaviour; never rename or remove one.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    source: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    language: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    mcpu: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    mtriple: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    mattr: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    skip_cache_invalidations: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    canonicalize: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    hints: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pedantic: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    group_size: Option<[u32; 3]>,
    #[serde(default, skip_serializing_if = "is_default")]
    includes: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    #[serde(default, skip_serializing_if = "is_default")]
    symbols: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    #[serde(default, skip_serializing_if = "is_default")]
    lines: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "is_default")]
    stage: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    directives: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    hide_comments: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    hide_directives: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    comments: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    only_differences: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    no_reasons: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    targets: Vec<StoredTarget>,
    #[serde(default, skip_serializing_if = "is_default")]
    after: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    after_lines: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "is_default")]
    page: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    assumed: Option<StoredTarget>,
    #[serde(default, skip_serializing_if = "is_default")]
    name: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    encoding: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    after_name: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    after_encoding: Cow<'a, str>,
}

/// `mcpu`, `mtriple`, `mattr` and `skip_cache_invalidations`.
type StoredTarget = (Option<String>, Option<String>, String, bool);

const STAGE_NAMES: &[(Stage, &str)] = &[
    (Stage::Pipeline(stages::Stage::Read), "read"),
    (Stage::CANONICAL, "canonical"),
    (Stage::Pipeline(stages::Stage::Expanded), "expanded"),
    (Stage::Pipeline(stages::Stage::Selected), "selected"),
    (Stage::Pipeline(stages::Stage::Requests), "requests"),
    (Stage::Pipeline(stages::Stage::Final), "final"),
    (Stage::AllTargets, "all-targets"),
    (Stage::SideBySide, "side-by-side"),
    (Stage::Diff, "diff"),
    (Stage::Cost, "cost"),
];

impl Stage {
    /// As a link has it. The default has none.
    pub fn name(self) -> Option<&'static str> {
        STAGE_NAMES.iter().find(|row| row.0 == self).map(|row| row.1)
    }

    /// The default for a name that is not known.
    pub fn named(name: &str) -> Stage {
        STAGE_NAMES.iter().find(|row| row.1 == name).map(|row| row.0).unwrap_or_default()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn stored_name(language: Language) -> &'static str {
    match language {
        Language::Ir => "ir",
        Language::Assembly => "assembly",
    }
}

impl<'a> Stored<'a> {
    fn of(link: &'a Permalink) -> Stored<'a> {
        // No `..`: a new option must be given its place in the link.
        let Options { language, target, canonicalize, hints, pedantic, group_size, includes, symbols } =
            &link.request.options;
        let TargetOptions { mcpu, mtriple, mattr, skip_cache_invalidations } = target;
        let stored_target = |it: TargetOptions| (it.mcpu, it.mtriple, it.mattr, it.skip_cache_invalidations);
        let [first, second] = &link.files;
        Stored {
            source: Cow::from(&link.request.source),
            language: language.map(|language| stored_name(language).into()),
            mcpu: mcpu.as_ref().map(Cow::from),
            mtriple: mtriple.as_ref().map(Cow::from),
            mattr: mattr.into(),
            skip_cache_invalidations: *skip_cache_invalidations,
            canonicalize: *canonicalize,
            hints: *hints,
            pedantic: *pedantic,
            group_size: *group_size,
            includes: includes.iter().map(|file| (Cow::from(&file.name), Cow::from(&file.text))).collect(),
            symbols: symbols
                .iter()
                .map(|symbol| (Cow::from(&symbol.name), Cow::from(&symbol.value)))
                .collect(),
            lines: link.selection.map(|lines| (lines.first, lines.last)),
            stage: link.view.stage.name().map(Cow::from),
            directives: link.view.shows_directives,
            hide_comments: link.view.hides_comments,
            hide_directives: link.view.hides_directives,
            comments: link.view.shows_comments,
            only_differences: link.view.only_differences,
            no_reasons: link.view.hides_reasons,
            targets: link.compared.targets.iter().cloned().map(stored_target).collect(),
            after: Cow::from(&link.compared.after),
            after_lines: link.compared.selection.map(|lines| (lines.first, lines.last)),
            page: link.compared.page.map(|index| index.saturating_add(1)),
            assumed: link.assumed.clone().map(stored_target),
            name: Cow::from(&first.name),
            encoding: Cow::from(&first.encoding),
            after_name: Cow::from(&second.name),
            after_encoding: Cow::from(&second.encoding),
        }
    }

    fn into_permalink(self) -> Permalink {
        let is_named = |language: &Language| self.language.as_deref() == Some(stored_name(*language));
        let target = |(mcpu, mtriple, mattr, skip_cache_invalidations)| TargetOptions {
            mcpu,
            mtriple,
            mattr,
            skip_cache_invalidations,
        };
        let include = |(name, text): (Cow<str>, Cow<str>)| Include { name: name.into(), text: text.into() };
        let symbol = |(name, value): (Cow<str>, Cow<str>)| Symbol { name: name.into(), value: value.into() };
        let options = Options {
            language: [Language::Ir, Language::Assembly].into_iter().find(is_named),
            target: TargetOptions {
                mcpu: self.mcpu.map(String::from),
                mtriple: self.mtriple.map(String::from),
                mattr: self.mattr.into(),
                skip_cache_invalidations: self.skip_cache_invalidations,
            },
            canonicalize: self.canonicalize,
            hints: self.hints,
            pedantic: self.pedantic,
            group_size: self.group_size,
            includes: self.includes.into_iter().map(include).collect(),
            symbols: self.symbols.into_iter().map(symbol).collect(),
        };
        Permalink {
            request: Request { source: self.source.into(), options },
            selection: self.lines.map(|(first, last)| Lines { first, last }),
            view: View {
                hides_comments: self.hide_comments,
                hides_directives: self.hide_directives,
                stage: Stage::named(self.stage.as_deref().unwrap_or_default()),
                shows_directives: self.directives,
                shows_comments: self.comments,
                only_differences: self.only_differences,
                hides_reasons: self.no_reasons,
            },
            compared: Compared {
                targets: self.targets.into_iter().map(target).collect(),
                after: self.after.into(),
                selection: self.after_lines.map(|(first, last)| Lines { first, last }),
                page: self.page.map(|number| number.saturating_sub(1)),
            },
            assumed: self.assumed.map(target),
            files: [(self.name, self.encoding), (self.after_name, self.after_encoding)]
                .map(|(name, encoding)| FileFacts { name: name.into(), encoding: encoding.into() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_source(source: String) -> Permalink {
        Request { source, ..Request::default() }.into()
    }

    fn of_json(json: &[u8]) -> String {
        format!("v1.{}", URL_SAFE_NO_PAD.encode(compress_to_vec_zlib(json, 1)))
    }

    fn with_every_field() -> Permalink {
        let options = Options {
            language: Some(Language::Assembly),
            target: TargetOptions {
                mcpu: Some("gfx1100".into()),
                mtriple: Some("amdgcn-amd-amdpal".into()),
                mattr: "+cumode".into(),
                skip_cache_invalidations: true,
            },
            canonicalize: false,
            hints: true,
            pedantic: false,
            group_size: None,
            includes: vec![Include { name: "a/b.inc".into(), text: "s_nop N\n".into() }],
            symbols: vec![Symbol { name: "N".into(), value: "0x2".into() }],
        };
        let source = "; \u{1f30a}\r\n\t.include \"a/b.inc\"\n".into();
        Permalink { selection: Some(Lines { first: 1, last: 2 }), ..Request { source, options }.into() }
    }

    /// Never change this link. It was made with Python's json, zlib and base64, from the documented format.
    #[test]
    fn a_stored_link_of_format_1_opens() {
        let stored = "#v1.eJxNjl0OwiAQhK9CePWv1Rejd_AC0jRbwEqEhfBjNMa7y7aa-LBs5ptZMi-efIlS8wPjRyaK2u9kfS8N\
            iChQ5LVBaYvSTHDYDKQEF8iXjFvAscA4XUJK2g32SdzJUIiNl0fbNs2EcjTBzkmnRomrumgC2MmHnCO5\
            C1mcV5pYupnQS5BX3Ru8gzUKsvGYaizHomviajD_yW9RIufzr-z0U48-sFNt3XUkn27w9hs7UaB5bGfL\
            Gpzv2yXbdu8PwTJZUw";
        assert_eq!(Permalink::from_fragment(stored), Ok(with_every_field()));
    }

    /// Never change this one either. It has the keys that the first lacks.
    #[test]
    fn a_stored_link_of_format_1_opens_with_its_view_and_its_second_text() {
        let stored = "#v1.eJxtj9FOwzAMRX8l6hMTRUrXvcCvtFMUEreLSByUuGWA-HfiFKQK9hDZOr72vflsclySgeZJNCPZrBJoq577o\
            1hlK9ZuxJGyetOODJLw80so9U4emK8qxHXTHotWjti0ognmdeFr83R9lJqJdwi5oKFvRX8uIJOeq6N108QKPRGkG\
            xFOvxH-WJ02K9JpBqqnB_brOinruWBngw-l8LvkmuLeLCFaKO2kfYaSY9gy8gou3hdN6SgtcOaQEf274oCQAE39A\
            M_KBCNHzBF3zMQQAGlHrEtgyK37zYuzoP5LK76lNxojOqO9-4Af-vUNq2WMOA";
        let link = Permalink::from_fragment(stored).unwrap();
        let view = View {
            stage: Stage::Diff,
            shows_directives: true,
            hides_comments: true,
            hides_directives: true,
            shows_comments: true,
            only_differences: true,
            hides_reasons: true,
        };
        let targets = vec![
            TargetOptions {
                mcpu: Some("gfx1100".into()),
                mtriple: Some("amdgcn-amd-amdhsa".into()),
                mattr: "+cumode".into(),
                skip_cache_invalidations: false,
            },
            TargetOptions {
                mcpu: Some("gfx900".into()),
                skip_cache_invalidations: true,
                ..TargetOptions::default()
            },
        ];
        let after = "\tds_read_b32 v4, v1\n\tv_mov_b32 v2, v4\n".into();
        assert_eq!((link.view, &link.compared), (view, &Compared { targets, after, ..Compared::default() }));
        assert!(link.request.options.canonicalize);
        assert_eq!(Permalink::from_fragment(&link.to_fragment().unwrap()), Ok(link));
    }

    /// Nor this one.
    #[test]
    fn a_stored_link_of_format_1_opens_with_its_files_its_place_and_its_assumed_target() {
        let stored = "#v1.eJxNjdEKwjAMRX9l9HkTW1HQX3EidU1LsUulWZkg_ruJQ9xbcm5O7ktRrmUAdWqU7UuPquXBT1CE3Fb7N\
            UUEYnrWbWMujB82iLeTC6I6gpNUBf88bi17WFPijCdvE4EoaMdv1X1D8hhwyC5iEDRHdHmmTpu9-Zf-BIR5URa8FuvkO31I\
            oN4fXlU9VA";
        let file = |name: &str, encoding: &str| FileFacts { name: name.into(), encoding: encoding.into() };
        let selection = Some(Lines { first: 1, last: 2 });
        let link = Permalink {
            compared: Compared { targets: Vec::new(), after: "b\n".into(), selection, page: Some(2) },
            assumed: Some(TargetOptions { mcpu: Some("gfx90a".into()), ..TargetOptions::default() }),
            files: [file("k.s", "windows-1252"), file("new.s", "utf-16le")],
            ..of_source("a\r\n".into())
        };
        assert_eq!(Permalink::from_fragment(stored).as_ref(), Ok(&link));
        assert_eq!(Permalink::from_fragment(&link.to_fragment().unwrap()), Ok(link));
    }

    #[test]
    fn each_stage_keeps_its_stored_name() {
        let names = [
            "read",
            "canonical",
            "expanded",
            "selected",
            "requests",
            "final",
            "all-targets",
            "side-by-side",
            "diff",
        ];
        let stages = stages::Stage::ALL.map(Stage::Pipeline).into_iter().chain([
            Stage::AllTargets,
            Stage::SideBySide,
            Stage::Diff,
        ]);
        assert_eq!(names.map(Stage::named)[..], stages.collect::<Vec<_>>());
    }

    #[test]
    fn a_link_restores_everything() {
        let url = with_every_field().to_url("http://localhost/a/?q#old").unwrap();
        let fragment = url.strip_prefix("http://localhost/a/?q#").unwrap();
        assert_eq!(Permalink::from_fragment(fragment), Ok(with_every_field()));
    }

    #[test]
    fn a_link_keeps_the_choice_of_canonical_atomics_and_the_view() {
        let mut link = with_every_field();
        link.request.options.canonicalize = true;
        (link.view.shows_directives, link.view.hides_comments, link.view.hides_directives) =
            (true, true, true);
        for stage in stages::Stage::ALL {
            link.view.stage = Stage::Pipeline(stage);
            assert_eq!(Permalink::from_fragment(&link.to_fragment().unwrap()).as_ref(), Ok(&link));
        }
    }

    #[test]
    fn a_link_survives_the_sentence_around_it() {
        for number in 0..2000 {
            let link = of_source(format!("s_nop {number} ; {}", "~".repeat(number % 7)));
            let fragment = link.to_fragment().unwrap();
            assert!(fragment.ends_with(|c: char| c.is_ascii_alphanumeric()), "{fragment}");
            let tail = ["", ".", ").", "&later=1", "%20"][number % 5];
            assert_eq!(Permalink::from_fragment(&(fragment + tail)), Ok(link));
        }
    }

    #[test]
    fn a_cut_or_changed_link_never_opens_as_other_text() {
        let fragment = with_every_field().to_fragment().unwrap();
        for at in 0..fragment.len() {
            let changed = format!("{}x{}", &fragment[..at], &fragment[at + 1..]);
            for damaged in [&fragment[..at], &changed] {
                let opened = Permalink::from_fragment(damaged);
                assert!(opened.is_err() || opened == Ok(with_every_field()), "{damaged}");
            }
        }
        assert_eq!(Permalink::from_fragment(&fragment[..43]), Err(LinkError::Damaged));
        assert_eq!(Permalink::from_fragment(&of_json(b"{}")), Err(LinkError::Damaged));
        assert_eq!(Permalink::from_fragment("#section"), Err(LinkError::NotALink));
        assert_eq!(Permalink::from_fragment("v2.abcd"), Err(LinkError::NewerVersion(2)));
    }

    #[test]
    fn fields_of_a_later_release_are_passed_over() {
        let fragment = of_json(br#"{"view":{"stage":[1]},"source":"x","language":"later"}"#);
        assert_eq!(Permalink::from_fragment(&fragment), Ok(of_source("x".into())));
    }

    #[test]
    fn limits_are_named() {
        let endless = Permalink::from_fragment(&of_json(&vec![b' '; MAX_INFLATED_BYTES + 1])).unwrap_err();
        assert_eq!(endless.to_string(), "the link's content is over the limit of 64 MiB");
        let mut longest = br#"{"source":"x"}"#.to_vec();
        longest.resize(MAX_INFLATED_BYTES, b' ');
        assert_eq!(Permalink::from_fragment(&of_json(&longest)), Ok(of_source("x".into())));

        let files =
            |count| format!(r#"{{"source":"","includes":[{}]}}"#, vec![r#"["",""]"#; count].join(","));
        let opened = |count| Permalink::from_fragment(&of_json(files(count).as_bytes()));
        assert_eq!(opened(4998).map(|link| link.request.options.includes.len()), Ok(4998));
        assert!(opened(4999).unwrap_err().to_string().ends_with("limit of 10000 strings"));

        let too_long = of_source("x".into()).to_url(&"/".repeat(MAX_URL_CHARS)).unwrap_err();
        assert!(too_long.to_string().ends_with("over a browser's limit of 2097152"), "{too_long}");
    }
}
