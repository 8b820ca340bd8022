//! Links, bug reports and copies of what is open.

use wavefence_core::Language;
use wavefence_permalink::{MAX_ISSUE_URL_CHARS, Stage};
use wavefence_web::bug_report::{self, Facts, MOST_LINES};
use wavefence_web::document::{Download, Side, Text as _};
use wavefence_web::protocol::{OutputState, Problem};

use crate::app::{App, Msg, State};
use crate::editor::{self, from_js, to_js};
use crate::view::{label, sign};

/// GitHub attaches only the kinds of file that it knows.
const SAVED_NAME: &str = "saved.wavefence.txt";

impl State {
    /// The problem on the selected lines, where it is past those that are listed.
    pub fn unlisted_problem(&self) -> Option<&Problem> {
        self.inspection.as_ref()?.unlisted.as_ref()
    }

    /// Whether the right pane has the source with all its repairs.
    pub fn shows_repair(&self) -> bool {
        self.language() == Some(Language::Assembly) && !self.compares()
    }

    /// A stale output, once it is copied, would pass for that of the present text.
    pub fn has_current_output(&self) -> bool {
        match self.stage() {
            Stage::Diff => self.compared.diff.is_some(),
            Stage::Cost => false,
            Stage::SideBySide | Stage::AllTargets => {
                !self.compared.is_stale && (self.compared.page.is_some() || self.comparison.is_some())
            }
            Stage::Assembly | Stage::Pipeline(_) => {
                let output = self.outcome.as_ref().filter(|_| self.failure.is_none()).map(|it| it.output);
                matches!(output, Some(OutputState::Whole | OutputState::Partial))
            }
        }
    }

    pub fn output_name(&self) -> String {
        match (self.stage().in_pipeline(), self.document().source.name_parts()) {
            _ if self.compares() => "comparison.txt".into(),
            (Some(stage), _) => stage.file_name().into(),
            (None, Some((stem, extension))) if self.shows_repair() => format!("{stem}.fixed.{extension}"),
            (None, Some((stem, _))) => format!("{stem}.s"),
            (None, None) => "wavefence.s".into(),
        }
    }

    pub fn can_port(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.can_port)
    }

    pub fn can_reduce(&self) -> bool {
        let mut problems = self.outcome.iter().flat_map(|outcome| &outcome.problems);
        self.stage() != Stage::Diff
            && self.language() == Some(Language::Assembly)
            && problems.any(|problem| problem.finding.is_some())
    }
}

impl App {
    pub fn copy_link(&mut self) {
        self.state.tab.save();
        self.state.long_link = match self.state.tab.share() {
            Ok(url) => {
                let done =
                    if self.state.has_second_text() { "Link copied, with both texts" } else { "Link copied" };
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
        let is_current = self.state.failure.is_none() && !self.engine.is_analyzing();
        let (Some(outcome), Some(host)) = (self.state.outcome.clone(), self.state.output_host.get()) else {
            return self.say("There is no result to report yet. Try again when the engine has loaded.");
        };
        // The excerpts count lines as the editor does.
        let (document, mut link) = (self.state.document(), self.state.document().to_link_without_texts());
        (link.request.source, link.compared.after) =
            (document.source.text.copied(), document.second.text.copied());
        let url = self.state.tab.url().ok().filter(|url| url.len() <= MAX_ISSUE_URL_CHARS);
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
        match self.state.document().to_link().to_fragment() {
            Ok(fragment) => editor::download(SAVED_NAME, fragment.as_bytes()),
            Err(error) => self.say(format!("No file was made, as {error}.")),
        }
    }

    /// A text as it has been edited, with no repair that was not asked for.
    pub fn download_text(&mut self, side: Side) {
        let unnamed = match side {
            Side::Source if self.state.language() == Some(Language::Ir) => "input.ll",
            Side::Source => "input.s",
            Side::Second => "after.s",
        };
        self.download(self.state.document().file(side).download(unnamed));
    }

    pub fn copy_output(&mut self) {
        if let Some(text) = self.current_output() {
            let source = &self.state.document().source;
            let text = if self.state.shows_repair() { source.line_ends.restore(text) } else { text };
            self.copy(&text, "Output copied", "Use Download instead.");
        }
    }

    pub fn download_output(&mut self) {
        let Some(text) = self.current_output() else { return };
        let (source, name) = (&self.state.document().source, self.state.output_name());
        self.download(if self.state.shows_repair() {
            source.download_as(&name, text)
        } else {
            Download { name, bytes: text.into(), unencodable: None }
        });
    }

    fn download(&mut self, Download { name, bytes, unencodable }: Download) {
        editor::download(&name, &bytes);
        if let Some(lacking) = unencodable {
            self.say(format!(
                "{name} was saved in UTF-8, since its own encoding has no \u{201c}{lacking}\u{201d}."
            ));
        }
    }

    fn current_output(&mut self) -> Option<String> {
        if !self.state.has_current_output() {
            self.say("There is no output for the text as it is now.");
            return None;
        }
        Some(self.shown_text())
    }

    /// What the right pane shows, as plain text.
    fn shown_text(&self) -> String {
        let State { compared, comparison, .. } = &self.state;
        let mut text = String::new();
        if let Some(view) = &compared.diff {
            text = view.diff.text(["before", "after"]);
        } else if let Some(page) = &compared.page {
            for (column, name) in page.columns.iter().map(|column| label(&column.target)).enumerate() {
                text += &format!("; {name}, page {} of {}\n", page.index + 1, page.count);
                for cell in page.sections.iter().flat_map(|it| &it.rows).filter_map(|row| row.get(column)) {
                    cell.text
                        .lines()
                        .for_each(|line| text += &format!("{:2}{line}\n", sign(cell.mark).symbol));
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
