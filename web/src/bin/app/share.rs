//! Links, bug reports and copies of what is open.

use wavefence_core::permalink::{Compared, MAX_ISSUE_URL_CHARS, Permalink, Stage};
use wavefence_core::{Options, Request};
use wavefence_web::bug_report::{self, Facts, MOST_LINES};
use wavefence_web::protocol::Problem;

use crate::address::{Entry, page_url, set_address};
use crate::app::{App, Msg, State};
use crate::editor::{self, File, Text, from_js, to_js};
use crate::view::{label, sign};

/// GitHub attaches only the kinds of file that it knows.
const SAVED_NAME: &str = "saved.wavefence.txt";

/// A browser may have put a number in the name.
pub fn is_saved(file: &File) -> bool {
    file.name.contains(".wavefence")
}

/// What is open at one moment.
pub struct Snapshot {
    /// All but the texts.
    pub settings: Permalink,
    pub source: Text,
    pub second: Text,
}

impl Snapshot {
    pub fn to_link(&self) -> Permalink {
        let mut link = self.settings.clone();
        (link.request.source, link.compared.after) = (self.source.copied(), self.second.copied());
        link
    }
}

impl State {
    /// The problem on the selected lines, where it is past those that are listed.
    pub fn unlisted_problem(&self) -> Option<&Problem> {
        self.inspection.as_ref()?.unlisted.as_ref()
    }

    pub fn can_reduce(&self) -> bool {
        let mut problems = self.outcome.iter().flat_map(|outcome| &outcome.problems);
        self.stage() != Stage::Diff && problems.any(|problem| problem.finding.is_some())
    }
}

impl App {
    pub fn permalink(&self) -> Permalink {
        Permalink { selection: self.panes().selected_lines(), ..self.snapshot().to_link() }
    }

    pub fn snapshot(&self) -> Snapshot {
        let settings = Permalink {
            request: Request { source: String::new(), options: Options::clone(&self.state.options) },
            selection: None,
            view: self.state.view,
            compared: Compared { targets: self.state.compared.targets.to_vec(), ..Compared::default() },
            ..Permalink::default()
        };
        Snapshot { settings, source: self.panes().source_text(), second: self.second().text() }
    }

    pub fn copy_link(&mut self) {
        self.save_draft();
        self.state.long_link = match self.permalink().to_url(&page_url()) {
            Ok(url) => {
                set_address(Entry::Same, self.keeper.draft_id(), &url);
                let done = if self.state.compared.has_second_text {
                    "Link copied, with both texts"
                } else {
                    "Link copied"
                };
                self.copy(&url, done, "The link is in the address bar.");
                (url.len() > MAX_ISSUE_URL_CHARS).then(|| {
                    format!("The link has {} characters, which is too long for GitHub or a chat.", url.len())
                })
            }
            Err(error) => Some(format!("No link was made, as {error}.")),
        };
    }

    /// The index of the finding on the selected lines, or else of the first.
    pub fn chosen_finding(&self) -> Option<u32> {
        let problems = &self.state.outcome.as_ref()?.problems;
        let chosen =
            self.state.unlisted_problem().or(bug_report::chosen(problems, self.panes().selected_lines()));
        chosen.into_iter().chain(problems).find_map(|problem| problem.finding)
    }

    pub fn copy_bug_report(&mut self) {
        let is_current = self.state.failure.is_none() && !self.engine.is_behind();
        let (Some(outcome), Some(host)) = (self.state.outcome.clone(), self.state.output_host.get()) else {
            self.state.notice =
                Some("There is no result to report yet. Try again when the engine has loaded.".into());
            return;
        };
        let link = self.permalink();
        let url = link.to_url(&page_url()).ok().filter(|url| url.len() <= MAX_ISSUE_URL_CHARS);
        let output: Vec<_> = from_js(editor::reported_output(&host, to_js(&link.selection), MOST_LINES + 1));
        let report = bug_report::markdown(&Facts {
            link: &link,
            url: url.as_deref(),
            outcome: &outcome,
            selected: self.state.unlisted_problem(),
            failure: (!is_current)
                .then(|| self.state.failure.as_deref().unwrap_or("it had not answered yet")),
            output: &output,
            diff: self.state.compared.diff.as_ref().map(|view| &view.diff),
        });
        self.copy(&report, "Report copied, as Markdown", "Copy a link instead.");
        self.state.long_link =
            url.is_none().then(|| "The report has no link, since this text's is too long for GitHub.".into());
    }

    /// The file holds what a link's fragment would.
    pub fn save_file(&mut self) {
        match self.permalink().to_fragment() {
            Ok(fragment) => editor::download(SAVED_NAME, &fragment),
            Err(error) => self.state.notice = Some(format!("No file was made, as {error}.")),
        }
    }

    /// What the right pane shows, as plain text.
    pub fn shown_text(&self) -> String {
        let State { compared, comparison, .. } = &self.state;
        let mut text = String::new();
        if let Some(view) = &compared.diff {
            text = view.diff.text(["before", "after"]);
        } else if let Some(page) = &compared.page {
            for (column, name) in page.columns.iter().map(|column| label(&column.target)).enumerate() {
                text += &format!("; {name}, page {} of {}\n", page.index + 1, page.count);
                for cell in page.sections.iter().flat_map(|it| &it.rows).filter_map(|row| row.get(column)) {
                    cell.text.lines().for_each(|line| text += &format!("{:2}{line}\n", sign(cell.mark).0));
                }
            }
        } else if let Some(Some(comparison)) = comparison.as_deref() {
            text = format!("; {}\n", comparison.operation);
            for group in &comparison.groups {
                let names: Vec<_> = group.targets.iter().map(|target| &*target.name).collect();
                text += &format!("\n; {}\n", names.join(", "));
                match &group.steps {
                    Ok(steps) => steps.iter().for_each(|step| text += &format!("  {}\n", step.text)),
                    Err(why) => text += &format!("; error: {why}\n"),
                }
            }
        } else if !self.state.compares() {
            text = self.panes().output_text();
        }
        text
    }

    pub fn copy(&self, text: &str, done: &'static str, otherwise: &'static str) {
        let on_done = self.send.with(move |is_copied| match is_copied {
            true => Msg::Toast(Some(done)),
            false => Msg::Notice(Some(format!("The browser did not allow copying. {otherwise}"))),
        });
        editor::copy(text, editor::function(on_done));
    }
}
