//! Has the worker follow the workgroup once typing pauses, and asks for the picture at the cursor.

use serde::Deserialize;
use wavefence_ide::lds::Focus;
use wavefence_web::protocol::{Cursor, Lds, Pane, Query};
use yew::AttrValue;

use super::App;
use crate::editor::to_js;

/// All but the first two come from web/editor/lds.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WorkgroupAction {
    Stop,
    Resume,
    GoTo(u32),
    Choose { access: u32, trip: u32 },
}

#[derive(Default)]
pub struct Workgroup {
    pub progress: Following,
    /// As JSON. While the analysis is pending it is of an earlier text.
    pub picture: Option<AttrValue>,
    focus: Focus,
    /// Whether the text has been followed since it was opened.
    is_known: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Following {
    #[default]
    Idle,
    Running,
    Stopped,
}

impl App {
    pub(super) fn act_on_workgroup(&mut self, action: WorkgroupAction) {
        let Workgroup { progress, focus, .. } = &mut self.state.workgroup;
        match action {
            WorkgroupAction::Stop => (*progress, self.awaited) = (Following::Stopped, None),
            WorkgroupAction::Resume => {
                *progress = Following::Idle;
                self.follow_workgroup();
            }
            WorkgroupAction::GoTo(line) => self.panes().go_to_line(to_js(&Pane::Source), line),
            WorkgroupAction::Choose { access, trip } => {
                (focus.access, focus.trip) = (Some(access), trip);
                self.draw();
            }
        }
    }

    /// The worker has sent an outcome, which for a text that `is_new` is its first.
    pub(super) fn note_lds(&mut self, is_new: bool) {
        let (lds, workgroup) = (self.state.lds(), &mut self.state.workgroup);
        workgroup.progress = Following::Idle;
        match lds {
            Lds::Unused => workgroup.picture = None,
            Lds::Pending if is_new || self.saving.is_paused() => self.follow_workgroup(),
            Lds::Pending => {}
            Lds::Followed => self.draw(),
        }
    }

    pub(super) fn take_picture(&mut self, picture: Option<String>) {
        if self.state.lds() == Lds::Followed {
            self.state.workgroup.picture = picture.map(Into::into);
            if !std::mem::replace(&mut self.state.workgroup.is_known, true) {
                self.panes().reveal_fault();
            }
        }
    }

    pub(super) fn follow_workgroup(&mut self) {
        let is_due = self.state.lds() == Lds::Pending && self.state.workgroup.progress == Following::Idle;
        if is_due && !self.engine.is_analyzing() {
            self.state.workgroup.progress = Following::Running;
            self.engine.ask(Query::Follow);
        }
    }

    /// Until the workgroup has been followed, the repair lacks barriers, and has waits for doubts that may go.
    pub(super) fn repair_awaits_workgroup(&self) -> bool {
        let is_pending = match self.state.lds() {
            Lds::Unused => false,
            Lds::Pending => self.state.workgroup.progress != Following::Stopped,
            Lds::Followed => self.engine.is_analyzing(),
        };
        is_pending && self.state.shows_repair()
    }

    /// The worker has done a slice.
    pub(super) fn go_on_following(&mut self, lds: Lds) {
        if lds == Lds::Pending && self.state.workgroup.progress == Following::Running {
            self.engine.ask(Query::Follow);
        }
    }

    pub(super) fn draw_at(&mut self, cursor: Cursor) {
        let focus = &mut self.state.workgroup.focus;
        let output_line = (cursor.pane == Pane::Output).then_some(cursor.line);
        if (focus.line, focus.output_line) != (Some(cursor.source), output_line) {
            *focus = Focus { line: Some(cursor.source), output_line, access: None, ..*focus };
        }
        self.draw();
    }

    fn draw(&mut self) {
        if self.state.lds() == Lds::Followed {
            let focus = self.state.workgroup.focus;
            // A key may have moved the cursor's line since it last came to rest.
            let selected = self.state.document().source.selection.map(|lines| lines.first);
            let line = if focus.output_line.is_some() { focus.line } else { selected.or(focus.line) };
            self.engine.ask(Query::Draw(Focus { line, ..focus }));
        }
    }
}
