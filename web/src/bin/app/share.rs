//! Links, bug reports and copies of what is open.

use wavefence_core::permalink::Permalink;
use wavefence_core::{Options, Request};
use wavefence_web::bug_report::{self, Facts, MOST_LINK_CHARS};

use crate::address::{Entry, page_url, set_address};
use crate::app::{App, Msg};
use crate::editor;

pub const SAVED_EXTENSION: &str = ".wavefence";

impl App {
    pub fn permalink_of(&self, source: String) -> Permalink {
        let options = Options::clone(&self.state.options);
        Permalink { view: self.state.view, ..Request { source, options }.into() }
    }

    pub fn permalink(&self) -> Permalink {
        Permalink {
            selection: self.panes().selected_lines(),
            ..self.permalink_of(self.panes().source_text())
        }
    }

    pub fn copy_link(&mut self) {
        self.save_draft();
        match self.permalink().to_url(&page_url()) {
            Ok(url) => {
                set_address(Entry::Same, self.keeper.draft_id(), &url);
                self.copy(&url, "Link copied", "The link is in the address bar.");
                self.state.notice = (url.len() > MOST_LINK_CHARS).then(|| {
                    format!(
                        "The link has {} characters, which is long for an issue or a chat. {}",
                        url.len(),
                        self.how_to_shorten()
                    )
                });
            }
            Err(error) => {
                self.state.notice = Some(format!("No link was made, as {error}. {}", self.how_to_shorten()))
            }
        }
    }

    pub fn copy_bug_report(&mut self) {
        let Some(outcome) = self.state.outcome.clone() else { return };
        let link = self.permalink();
        let url = link.to_url(&page_url()).ok().filter(|url| url.len() <= MOST_LINK_CHARS);
        let report = bug_report::markdown(&Facts {
            source: &link.request.source,
            options: &link.request.options,
            outcome: &outcome,
            selection: link.selection,
            output: &self.panes().selected_output(),
            link: url.as_deref(),
        });
        self.copy(&report, "Report copied, as Markdown", "Copy a link instead.");
        self.state.notice = url.is_none().then(|| {
            format!(
                "The report has no link, since this text's is too long for GitHub. {}",
                self.how_to_shorten()
            )
        });
    }

    /// The file holds what a link's fragment would.
    pub fn save_file(&mut self) {
        match self.permalink().to_fragment() {
            Ok(fragment) => editor::download(&format!("saved{SAVED_EXTENSION}"), &fragment),
            Err(error) => self.state.notice = Some(format!("No file was made, as {error}.")),
        }
    }

    fn how_to_shorten(&self) -> &'static str {
        let problems = self.state.outcome.iter().flat_map(|outcome| &outcome.problems);
        match problems.into_iter().any(|problem| problem.finding.is_some()) {
            true => "Reduce a finding to get a short text, or use Drafts \u{203a} Save as a file.",
            false => "Cut the text down, or use Drafts \u{203a} Save as a file.",
        }
    }

    pub fn copy(&self, text: &str, done: &'static str, otherwise: &'static str) {
        let on_done = self.send.with(move |is_copied| match is_copied {
            true => Msg::Toast(Some(done)),
            false => Msg::Notice(Some(format!("The browser did not allow copying. {otherwise}"))),
        });
        editor::copy(text, editor::function(on_done));
    }
}
