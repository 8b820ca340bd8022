//! Lessons and pages of the manual, as HTML.

use pulldown_cmark::{Event, Options as Syntax, Parser, Tag, TagEnd, html};

/// HTML in the Markdown stays text.
pub fn to_html(markdown: &str) -> String {
    // Of the manual, the site has only two pages. A link to another becomes its text and the file's name.
    let mut unlinked = None;
    let events = Parser::new_ext(markdown, Syntax::ENABLE_TABLES).map(|event| match event {
        Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
            let dest_url = match dest_url.split('#').next().unwrap_or_default() {
                "litmus-model.md" => "#model".into(),
                "workshop.md" => "#guide".into(),
                file if !file.is_empty() && !file.contains(':') && !file.ends_with(".html") => {
                    unlinked = Some(format!(" (docs/{file})").replace("docs/../", ""));
                    return Event::Text("".into());
                }
                _ => dest_url,
            };
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Link) if unlinked.is_some() => {
            Event::Text(unlinked.take().unwrap_or_default().into())
        }
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        event => event,
    });
    let mut out = String::new();
    html::push_html(&mut out, events);
    out
}
