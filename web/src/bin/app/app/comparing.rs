//! The stages that compare. Each is asked for after an analysis, and only while it is shown.

use wavefence_core::permalink::Stage;
use wavefence_web::protocol::Query;

use super::App;

impl App {
    pub(super) fn compare(&mut self) {
        if self.state.is_cancelled {
            return;
        }
        if self.state.stage() == Stage::AllTargets {
            self.engine.ask(Query::Compare(self.panes().selected_lines().map(|lines| lines.first)));
        } else {
            self.state.comparison = None;
        }
    }
}
