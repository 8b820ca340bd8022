//! Prints messages as rustc does, with the source lines and carets.

use std::io::{IsTerminal, stderr};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use wavefence_core::{Label, Location, Message, Request, Severity};

use crate::say;

/// More than this many messages help nobody, and a terminal keeps only the last ones.
pub const MOST_SHOWN: usize = 100;

/// A place in more bytes of text than this is given by its line and column alone.
const LONGEST_SNIPPET: usize = 64 << 10;

/// The texts that locations point into.
pub struct Texts<'a> {
    /// What the main text is called.
    pub name: &'a str,
    pub request: &'a Request,
}

/// One message with its places.
pub struct Entry<'a> {
    pub level: Level<'a>,
    /// A word in brackets after the level, such as `missing-wait`.
    pub id: Option<&'a str>,
    pub title: &'a str,
    pub at: Option<&'a Location>,
    pub related: &'a [Label],
    pub note: Option<&'a str>,
    pub help: Option<&'a str>,
    pub rule: Option<&'a str>,
}

impl<'a> Texts<'a> {
    pub fn print_diagnostics(&self, messages: &[Message]) {
        self.diagnostics(messages, MOST_SHOWN).into_iter().for_each(say);
    }

    /// Each as it goes to standard error.
    pub fn diagnostics(&self, messages: &[Message], most: usize) -> Vec<String> {
        let render = |message: &Message| {
            let level = match message.severity {
                Severity::Error => Level::ERROR,
                Severity::Warning => Level::WARNING,
                Severity::Note => Level::NOTE,
            };
            let (at, related, help) = (message.at.as_ref(), &message.related, message.help.as_deref());
            let entry =
                Entry { level, id: None, title: &message.message, at, related, note: None, help, rule: None };
            self.render(entry, stderr().is_terminal()) + "\n"
        };
        let more = messages.len().saturating_sub(most);
        let rest =
            (more > 0).then(|| format!("{more} more messages are not shown; the JSON output has them all"));
        messages.iter().take(most).map(render).chain(rest).collect()
    }

    pub fn render(&self, entry: Entry<'_>, in_colour: bool) -> String {
        let title = entry.level.primary_title(entry.title);
        let mut group = Group::with_title(match entry.id {
            Some(id) => title.id(id),
            None => title,
        });
        let primary = entry.at.map(|at| (at, AnnotationKind::Primary, None));
        let context = entry.related.iter().map(|it| (&it.at, AnnotationKind::Context, Some(&*it.message)));
        let places: Vec<_> = primary.into_iter().chain(context).collect();
        // Places that are near each other share a snippet. The renderer reads all the text that it is given.
        let is_near = |a: &Location, b: &Location| a.file == b.file && a.line.abs_diff(b.line) < 200;
        let mut rest = places;
        while let Some(&(first, ..)) = rest.first() {
            let near: Vec<_> = rest.extract_if(.., |place| is_near(place.0, first)).collect();
            let (name, text) = self.file(first);
            let top = near.iter().map(|place| place.0).min_by_key(|at| at.start).unwrap_or(first);
            let last = near.iter().map(|place| place.0.end).max().unwrap_or(0) as usize;
            let start = text[..top.start as usize].rfind('\n').map_or(0, |at| at + 1);
            let end = text[last..].find('\n').map_or(text.len(), |at| last + at);
            if end - start > LONGEST_SNIPPET {
                group = group
                    .element(Origin::path(name).line(first.line as usize).char_column(first.column as usize));
                continue;
            }
            let marks = near.iter().map(|&(at, kind, label)| {
                kind.span(at.start as usize - start..at.end as usize - start).label(label)
            });
            let snippet = Snippet::source(&text[start..end]).path(name).line_start(top.line as usize);
            group = group.element(snippet.annotations(marks));
        }
        let group = group.elements(entry.note.map(|note| Level::NOTE.message(note)));
        let group = group.elements(entry.help.map(|help| Level::HELP.message(help)));
        let see = |rule| Level::NOTE.with_name("see").message(format!("wavefence rules {rule}"));
        let group = group.elements(entry.rule.map(see));
        if in_colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    /// The text of a location.
    pub fn at(&self, at: &Location) -> &'a str {
        &self.file(at).1[at.start as usize..at.end as usize]
    }

    /// The name and the text of the file that a location is in.
    pub fn file(&self, at: &Location) -> (&'a str, &'a str) {
        let included = self.request.options.includes.iter().find(|file| Some(&file.name) == at.file.as_ref());
        included.map_or((self.name, &self.request.source), |file| (&file.name, &file.text))
    }
}
