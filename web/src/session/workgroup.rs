//! The workgroup analysis, which follows the first answer a slice at a time, so that a keystroke waits for one at most.

use wavefence_core::stages::Stage;
use wavefence_core::{Language, Report, Workgroups};
use wavefence_ide::Analysis;
use wavefence_ide::lds::{Focus, Followed};
use wavefence_ide::pipeline::{self, Staged};

use super::Session;
use crate::protocol::{Lds, Reply};
use crate::shown::Shown;
use crate::wording::for_page;

const SLICE_MS: f64 = 6.0;

#[derive(Default)]
pub(super) struct Following {
    state: State,
    stage: Option<Stage>,
    /// Whether the last analysis took a single slice. The next then goes into the first answer, so that the findings
    /// do not come and go with each key.
    was_quick: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Needless,
    Due,
    Running(Box<Workgroups>),
    Done(Box<Followed>),
}

impl Following {
    pub(super) fn lds(&self) -> Lds {
        match self.state {
            State::Needless => Lds::Unused,
            State::Due | State::Running(_) => Lds::Pending,
            State::Done(_) => Lds::Followed,
        }
    }
}

impl Session {
    /// Starts afresh for the text that has just been analyzed.
    pub(super) fn begin_following(&mut self, analysis: &mut Analysis, stage: Option<Stage>, is_typing: bool) {
        let report = &analysis.present.report;
        let has_work = self.editor.source().is_some_and(|source| source.touches_lds())
            || (self.editor.request().options.hints && report.language == Language::Assembly);
        let is_whole =
            report.listing.is_some() && report.needs.is_empty() && self.editor.last_good().is_none();
        self.following.state = if has_work && is_whole { State::Due } else { State::Needless };
        self.following.stage = stage;
        if is_typing
            && self.following.was_quick
            && let Some(Some(followed)) = self.slice()
        {
            (analysis.present, analysis.revision) = (followed, None);
        }
    }

    pub(super) fn follow(&mut self) -> Reply {
        let stage = self.following.stage;
        let analysis = match self.slice() {
            Some(Some(present)) => Analysis { present, earlier: None, revision: None },
            Some(None) => self.editor.analyze(stage, &|_, _| ()),
            None => return Reply::Following(self.following.lds()),
        };
        self.present(analysis, stage, true, false)
    }

    /// Gives the result if this slice was the last. There is none for a text that gives no whole program.
    fn slice(&mut self) -> Option<Option<Staged>> {
        let clock = self.clock.unwrap_or(|| 0.0);
        let (end, is_first) = (clock() + SLICE_MS, matches!(self.following.state, State::Due));
        let mut workgroups = match std::mem::take(&mut self.following.state) {
            State::Due => match Workgroups::new(self.editor.request()) {
                Some(workgroups) => Box::new(workgroups),
                None => return Some(None),
            },
            State::Running(workgroups) => workgroups,
            other => {
                self.following.state = other;
                return None;
            }
        };
        while workgroups.step() {
            if clock() >= end {
                (self.following.state, self.following.was_quick) = (State::Running(workgroups), false);
                return None;
            }
        }
        let (followed, report) = Followed::new(*workgroups, self.editor.request());
        self.following.was_quick = is_first && clock() < end;
        self.following.state = State::Done(Box::new(followed));
        Some(Some(self.staged(report)))
    }

    fn staged(&self, report: Report) -> Staged {
        let Some(stage) = self.following.stage.filter(|_| report.language == Language::Ir) else {
            return Staged { report, changes: Vec::new() };
        };
        let mut staged = pipeline::analyze(self.editor.request(), stage);
        (staged.report.findings, staged.report.summary) = (report.findings, report.summary);
        staged
    }

    /// An [`lds::Picture`](wavefence_ide::lds::Picture) as JSON.
    pub(super) fn draw(&mut self, focus: Focus) -> Option<String> {
        let State::Done(followed) = &self.following.state else { return None };
        let is_in_code = focus.output_line.is_some() && self.shown_is_assembly && !self.source_is_assembly;
        let shown = self.shown.as_mut().filter(|_| is_in_code).map(Shown::text);
        let (source, output) = self.editor.source_and_output(shown);
        let mut picture = followed.picture(source?, output, focus)?;
        picture.access.iter_mut().for_each(|access| access.shape = for_page(&access.shape));
        serde_json::to_string(&picture).ok()
    }
}
