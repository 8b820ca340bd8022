//! All that is open in the playground, as one value. A link, a draft and a download are each a function of it.
//!
//! A document is cheap to clone: its texts are handles to those of the editor, and are copied only where all of one
//! is needed. [`Tab`](crate::tab::Tab) owns the documents, and decides where each is kept.

mod encoding;
mod line_ends;

use std::rc::Rc;

use wavefence_core::{Options, Request, TargetOptions};
use wavefence_ide::reference::canonical_name;
use wavefence_ide::side_by_side::MOST_TARGETS;
use wavefence_permalink::{Compared, FileFacts, Lines, Permalink, Stage, View};

pub use self::encoding::Encoding;
pub use self::line_ends::LineEnds;
use crate::includes;

/// A text as the editor holds it, with LF for every line end.
pub trait Text: Clone + PartialEq {
    /// Takes any line ends.
    fn new(text: &str) -> Self;
    fn length(&self) -> usize;
    fn copied(&self) -> String;

    /// A long text is taken to hold something, so that it need not be copied.
    fn is_blank(&self) -> bool {
        self.length() < 10_000 && self.copied().trim().is_empty()
    }
}

impl Text for Rc<str> {
    fn new(text: &str) -> Rc<str> {
        line_ends::normalized(text).into()
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn copied(&self) -> String {
        self.to_string()
    }
}

/// One of a document's two texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Second,
}

/// A text, and what it takes to give back the bytes that it was opened from.
#[derive(Clone, Debug, PartialEq)]
pub struct File<T> {
    pub text: T,
    /// Empty for a text that came from no file.
    pub name: String,
    pub encoding: Encoding,
    pub line_ends: LineEnds,
    pub selection: Option<Lines>,
}

/// A file to save.
#[derive(Debug, PartialEq, Eq)]
pub struct Download {
    pub name: String,
    pub bytes: Vec<u8>,
    /// A character that the file's own encoding lacks. The bytes are then UTF-8.
    pub unencodable: Option<char>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document<T> {
    pub source: File<T>,
    /// The text that a diff compares the source with.
    pub second: File<T>,
    /// Their target is the one that was chosen for this text. Without one, the text names its own.
    pub options: Rc<Options>,
    /// The target to take where none is chosen and the text names none. Nobody chose it, and the page says so.
    pub assumed: Option<TargetOptions>,
    /// The targets that stand beside the first.
    pub columns: Rc<Vec<TargetOptions>>,
    pub view: View,
    /// The page of the targets side by side, where it is not that of the selection.
    pub page: Option<u32>,
}

impl<T: Text> File<T> {
    pub fn new(text: T, line_ends: LineEnds) -> File<T> {
        File { text, name: String::new(), encoding: Encoding::Utf8, line_ends, selection: None }
    }

    /// From a text with its own line ends.
    pub fn of(text: &str) -> File<T> {
        File::new(T::new(text), LineEnds::of(text))
    }

    fn from_link(text: &str, facts: FileFacts, selection: Option<Lines>) -> File<T> {
        File { name: facts.name, encoding: Encoding::named(&facts.encoding), selection, ..File::of(text) }
    }

    fn facts(&self) -> FileFacts {
        FileFacts { name: self.name.clone(), encoding: self.encoding.name().into() }
    }

    /// The text with its own line ends.
    fn written(&self) -> String {
        self.line_ends.restore(self.text.copied())
    }

    /// The file as it was opened, but for the edits. `unnamed` is the name of a text that came from no file.
    pub fn download(&self, unnamed: &str) -> Download {
        self.download_as(if self.name.is_empty() { unnamed } else { &self.name }, self.text.copied())
    }

    /// A version of this text, such as its repair, in this file's encoding and with its line ends.
    pub fn download_as(&self, name: &str, version: String) -> Download {
        let text = self.line_ends.restore(version);
        let (bytes, unencodable) = match self.encoding.encode(&text) {
            Ok(bytes) => (bytes, None),
            Err(lacking) => (text.into_bytes(), Some(lacking)),
        };
        Download { name: name.into(), bytes, unencodable }
    }

    /// The name up to its extension, and the extension.
    pub fn name_parts(&self) -> Option<(&str, &str)> {
        let parts = self.name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
        Some(parts.unwrap_or((&self.name, "s"))).filter(|_| !self.name.is_empty())
    }
}

impl<T: Text> Document<T> {
    pub fn file(&self, side: Side) -> &File<T> {
        match side {
            Side::Source => &self.source,
            Side::Second => &self.second,
        }
    }

    pub fn file_mut(&mut self, side: Side) -> &mut File<T> {
        match side {
            Side::Source => &mut self.source,
            Side::Second => &mut self.second,
        }
    }

    pub fn has_second_text(&self) -> bool {
        self.second.text.length() > 0
    }

    pub fn length(&self) -> usize {
        self.source.text.length() + self.second.text.length()
    }

    /// The link's texts have their own line ends.
    pub fn to_link(&self) -> Permalink {
        let mut link = self.to_link_without_texts();
        (link.request.source, link.compared.after) = (self.source.written(), self.second.written());
        link
    }

    pub fn to_link_without_texts(&self) -> Permalink {
        Permalink {
            request: Request { source: String::new(), options: Options::clone(&self.options) },
            selection: self.source.selection,
            view: self.view,
            compared: Compared {
                targets: self.columns.to_vec(),
                after: String::new(),
                selection: self.second.selection,
                page: self.page,
            },
            assumed: self.assumed.clone(),
            files: [self.source.facts(), self.second.facts()],
        }
    }

    /// What a draft holds. The reader's place is no part of it, so that moving about writes nothing.
    pub fn without_place(&self) -> Document<T> {
        let mut document = self.clone();
        (document.source.selection, document.second.selection, document.page) = (None, None, None);
        document
    }

    /// Whether the two differ at most in what is looked at.
    pub fn has_content_of(&self, other: &Document<T>) -> bool {
        let assumed = other.assumed.clone().filter(|_| self.assumed.is_some());
        let own = Document { view: other.view, ..self.without_place() };
        own == Document { assumed, ..other.without_place() }
    }

    /// The document of another text that is put in the source's place. `used` is the target that this one was read for.
    ///
    /// A choice belongs to the text that it was made for. The next text gets only the processor, as an assumption.
    pub fn followed_by(
        &self,
        source: File<T>,
        second: Option<File<T>>,
        used: Option<&TargetOptions>,
    ) -> Document<T> {
        let mut next = Document { source, ..self.without_place() };
        match second {
            Some(second) => (next.second, next.view.stage) = (second, Stage::Diff),
            // A second text that is out of sight must not ride along in the link of an unrelated one.
            None if self.view.stage != Stage::Diff => next.second = File::of(""),
            None => {}
        }
        if next.source.text == self.source.text {
            return next;
        }
        let options = Rc::make_mut(&mut next.options);
        options.language = None;
        options.group_size.take_if(|_| !self.source.text.is_blank());
        // A cleared pane is about to be pasted into, and that paste decides what is kept.
        let has_additions = !options.includes.is_empty() || !options.symbols.is_empty();
        if has_additions && !next.source.text.is_blank() {
            includes::keep_mentioned(options, &(next.source.text.copied() + &next.second.text.copied()));
        }
        let chosen = Some(std::mem::take(&mut options.target)).filter(|target| target.mcpu.is_some());
        next.assumed = if self.source.text.is_blank() {
            // What is set up for an empty pane is meant for the text to come.
            chosen.or(next.assumed)
        } else {
            let last = chosen.as_ref().or(used).or(self.assumed.as_ref());
            let mcpu = last.and_then(canonical_name);
            mcpu.map(|mcpu| TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() })
        };
        next
    }
}

impl<T: Text> From<Permalink> for Document<T> {
    fn from(link: Permalink) -> Document<T> {
        let Permalink { request, selection, view, compared, assumed, files: [first, second] } = link;
        Document {
            source: File::from_link(&request.source, first, selection),
            second: File::from_link(&compared.after, second, compared.selection),
            assumed: assumed.filter(|_| request.options.target.mcpu.is_none()),
            options: Rc::new(request.options),
            columns: Rc::new(compared.targets.into_iter().take(MOST_TARGETS - 1).collect()),
            view,
            page: compared.page,
        }
    }
}
