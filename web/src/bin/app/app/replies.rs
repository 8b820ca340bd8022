//! What each reply of the worker does to the page.

use wavefence_permalink::Stage;
use wavefence_web::protocol::Outcome;

use super::App;
use crate::editor::to_js;
use crate::engine::Reply;

impl App {
    pub(super) fn take_reply(&mut self, reply: Reply) {
        self.engine.note_reply(&reply);
        if !matches!(reply, Reply::Progress(_) | Reply::Loading) {
            (self.state.is_slow, self.state.progress) = (false, None);
        }
        match reply {
            _ if self.is_late(&reply) => {}
            Reply::Ready | Reply::Loading | Reply::Explored(_) => {}
            Reply::Encoded { revision, draft } => self.state.tab.store(revision, draft),
            Reply::Progress(progress) => self.state.progress = Some(progress),
            Reply::Analyzed { outcome, view } => {
                self.panes().show(view.0);
                self.take_outcome(*outcome);
            }
            Reply::Following(lds) => self.go_on_following(lds),
            Reply::Fixes(edits) => self.panes().fix(to_js(&edits)),
            Reply::Costed(view) => self.take_cost(view),
            Reply::TraceRead(listing) => self.take_trace(listing),
            Reply::Drawn(picture) => self.take_picture(picture),
            Reply::Surveyed(None) => self.survey(),
            Reply::Surveyed(Some(survey)) => self.state.survey = Some(survey.into()),
            Reply::Inspected(inspection) => {
                let flight = inspection.flight.clone().unwrap_or_default();
                self.panes().show_arrows(
                    to_js(&inspection.cursor),
                    to_js(&flight.waits),
                    to_js(&flight.uses),
                    to_js(&inspection.races),
                );
                self.state.inspection = Some(*inspection);
            }
            Reply::Compared { comparison, is_stale } => {
                (self.state.comparison, self.state.compared.is_stale) = (Some(comparison.into()), is_stale);
            }
            Reply::Paged(page) => {
                self.state.compared.is_stale = page.is_stale;
                self.state.compared.page = Some(page.into());
            }
            Reply::Diffed(view) => self.show_diff(*view),
            Reply::Reduced(request) => request.into_iter().for_each(|request| self.open_reduced(request)),
            Reply::Described(subject, card) => self.panes().show_card(to_js(&subject), to_js(&card)),
            Reply::Failed(cause) => {
                self.state.failure = Some(cause);
                // It may have been asked for the draft.
                self.state.tab.save();
                self.drop_comparisons();
                self.disown_outcome();
                self.awaited = None;
            }
        }
        if let Some(message) = self.awaited.take() {
            self.handle(message);
        }
    }

    /// Whether the reply is about a text or a view that the user has since left.
    fn is_late(&self, reply: &Reply) -> bool {
        let has_left = |stage| self.has_outcome_of_other_text || self.state.stage() != stage;
        match reply {
            // These speak of lines that may have moved.
            Reply::Inspected(_)
            | Reply::Drawn(_)
            | Reply::Reduced(_)
            | Reply::Surveyed(_)
            | Reply::Costed(_) => self.engine.is_behind(),
            Reply::Diffed(_) => {
                self.engine.is_behind() || has_left(Stage::Diff) || !self.state.has_second_text()
            }
            Reply::Compared { .. } => has_left(Stage::AllTargets),
            Reply::Paged(_) => has_left(Stage::SideBySide),
            Reply::Fixes(_) | Reply::Following(_) => self.has_outcome_of_other_text,
            Reply::Ready
            | Reply::Loading
            | Reply::Progress(_)
            | Reply::Analyzed { .. }
            | Reply::TraceRead(_)
            | Reply::Described(..)
            | Reply::Encoded { .. }
            | Reply::Explored(_)
            | Reply::Failed(_) => false,
        }
    }

    fn take_outcome(&mut self, mut outcome: Outcome) {
        self.state.failure = None;
        let (chosen, is_first) = (&self.state.options().target, self.has_outcome_of_other_text);
        // With unsent options, this is the answer for another target or another text.
        if !self.engine.has_unsent_options() {
            self.has_outcome_of_other_text = false;
            self.state.tab.resolved(outcome.target.clone(), outcome.is_assumed);
        } else if chosen.mcpu.is_some() {
            outcome.target = Some(chosen.clone());
        }
        self.state.outcome = Some(outcome.into());
        if !self.has_outcome_of_other_text {
            self.note_lds(is_first);
        }
        if !self.engine.was_following() {
            self.compare(false);
            self.state.cost.is_current = false;
            if is_first || self.saving.is_paused() {
                self.ask_for_cost();
            }
            // The first survey is wanted at once, and the next only when typing pauses.
            if is_first || !self.state.is_assumed() || self.saving.is_paused() {
                self.survey();
            }
        }
    }
}
