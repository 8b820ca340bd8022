//! Asks for the Cost view's content once typing pauses, and opens thread traces.

use serde::Deserialize;
use wavefence_permalink::{Stage, View};
use wavefence_web::document::{File, Side};
use wavefence_web::protocol::{Pane, Query};
use yew::AttrValue;

use super::App;
use crate::editor::{Text, to_js};
use crate::engine::Unsent;

/// From web/editor/cost.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CostAction {
    GoTo(u32),
    Kernel(u32),
}

#[derive(Default)]
pub struct Cost {
    /// As JSON, or why there is none. Absent until the worker has answered.
    pub view: Option<Result<AttrValue, String>>,
    /// Whether that is of the text as it is now.
    pub is_current: bool,
    kernel: Option<u32>,
}

/// A trace that the worker is turning into assembly.
pub struct OpeningTrace {
    name: String,
    side: Side,
    /// The text, where it was pasted and so stands in the pane.
    pasted: Option<Text>,
}

impl App {
    pub(super) fn act_on_cost(&mut self, action: CostAction) {
        match action {
            CostAction::GoTo(line) => self.panes().go_to_line(to_js(&Pane::Source), line),
            CostAction::Kernel(index) => {
                (self.state.cost.kernel, self.state.cost.is_current) = (Some(index), false);
                self.ask_for_cost();
            }
        }
    }

    pub(super) fn ask_for_cost(&mut self) {
        let is_due =
            self.state.stage() == Stage::Cost && !self.state.cost.is_current && !self.state.is_cancelled;
        if is_due && !self.engine.is_analyzing() {
            self.engine.ask(Query::Cost(self.state.cost.kernel));
        }
    }

    pub(super) fn take_cost(&mut self, view: Result<String, String>) {
        (self.state.cost.view, self.state.cost.is_current) = (Some(view.map(Into::into)), true);
    }

    pub(super) fn open_trace(&mut self, side: Side, File { name, text, .. }: File<Text>, is_pasted: bool) {
        if !self.engine.is_running() {
            self.engine.analyze(Unsent::Options);
        }
        self.engine.ask(Query::ReadTrace(text.whole()));
        self.opening_trace = Some(OpeningTrace { name, side, pasted: is_pasted.then_some(text) });
    }

    pub(super) fn take_trace(&mut self, listing: Result<String, String>) {
        let Some(OpeningTrace { name, side, pasted }) = self.opening_trace.take() else { return };
        let listing = match listing {
            Ok(listing) => listing,
            Err(cause) if pasted.is_some() => return self.say(format!("The trace was not read: {cause}.")),
            Err(cause) => return self.say(format!("{name} was not opened: {cause}.")),
        };
        if let Some(pasted) = pasted {
            let document = self.state.document();
            if pasted != *if side == Side::Source { &document.source.text } else { &document.second.text } {
                return;
            }
        }
        let name = name.rsplit_once('.').map(|(stem, _)| format!("{stem}.s")).unwrap_or_default();
        self.replace(side, File { name, ..File::of(&listing) }, None);
        if self.state.view().stage != Stage::Diff {
            self.state.tab.show(View { stage: Stage::Cost, ..self.state.view() });
        }
    }
}
