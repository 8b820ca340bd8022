//! The panes, the engine and the notices follow the document. No handler tells them of a change: this finds it.

use std::rc::Rc;

use wavefence_permalink::{Stage, View};
use wavefence_web::document::Document;

use super::App;
use crate::editor::{Text, to_js};
use crate::engine::Unsent;

/// What was open before a message.
pub struct Before {
    /// Empty where nothing has been shown yet.
    pub key: String,
    pub document: Document<Text>,
}

impl App {
    /// The panes own the cursors, and tell nobody of each move.
    pub(super) fn note_selections(&mut self) {
        let new = (self.panes().selected_lines(), self.second().selected_lines());
        let Document { source, second, .. } = self.state.document();
        if new != (source.selection, second.selection) {
            self.state.tab.select(new.0, new.1);
            self.await_pause();
        }
    }

    /// Returns whether the page around the panes has changed.
    pub(super) fn follow(&mut self, Before { key: old_key, document: old }: Before) -> bool {
        let (key, new) = (self.state.tab.key().to_owned(), self.state.document().clone());
        let is_other = key != old_key;
        let has_other_second = new.second.text != old.second.text;
        let has_other_options = !Rc::ptr_eq(&new.options, &old.options) && new.options != old.options;
        let has_other_view = (new.view, &new.columns, new.page) != (old.view, &old.columns, old.page);
        let has_other_content =
            is_other || has_other_second || has_other_options || new.source.text != old.source.text;

        if is_other || new.source.selection != old.source.selection {
            self.panes().load(&key, &new.source.text, to_js(&new.source.selection));
        }
        if is_other || has_other_second || new.second.selection != old.second.selection {
            self.second().load(&key, &new.second.text, to_js(&new.second.selection));
        }
        if new.view != old.view {
            self.set_view(old.view, new.view);
        }
        let had_notice =
            self.state.notice.is_some() || self.state.long_link.is_some() || self.state.is_cancelled;
        if has_other_content {
            (self.state.notice, self.state.long_link) = (None, None);
        }
        if !self.said.is_empty() {
            self.state.notice = Some(std::mem::take(&mut self.said).join(" "));
        }
        if !has_other_content && !has_other_view {
            return false;
        }

        self.state.is_cancelled = false;
        if is_other {
            (self.state.inspection, self.state.survey, self.state.shown_include) = (None, None, None);
            self.awaited = None;
            self.state.workgroup = Default::default();
            self.state.cost = Default::default();
            self.has_outcome_of_other_text = true;
            self.drop_comparisons();
            self.engine.analyze(Unsent::Text);
            self.save_due(false);
        } else if has_other_options
            || new.view.stage.in_pipeline() != old.view.stage.in_pipeline()
            // After a failure there is no worker to ask, and an analysis starts one.
            || self.state.failure.is_some()
        {
            self.engine.analyze(Unsent::Options);
        }
        if has_other_second || has_other_view {
            self.compare(false);
            self.ask_for_cost();
        }
        self.await_pause();
        had_notice
    }

    fn set_view(&self, old: View, view: View) {
        self.second().set_shown(view.stage == Stage::Diff);
        self.panes().show_directives(view.shows_directives);
        if (old.hides_comments, old.hides_directives) != (view.hides_comments, view.hides_directives) {
            self.panes().hide(view.hides_comments, view.hides_directives);
        }
        if old.shows_comments != view.shows_comments {
            self.panes().fold_comments(!view.shows_comments);
        }
    }
}
