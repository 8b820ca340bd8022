//! The cost of the text, which is computed only when the Cost view asks for it.

use std::cmp::Reverse;

use wavefence_core::Language;
use wavefence_core::cost::cost;

use super::Session;
use crate::cost::CostView;

impl Session {
    /// A [`CostView`] as JSON, or why there is none. With no choice it is of the kernel that took the most time.
    pub(super) fn cost(&mut self, chosen: Option<u32>) -> Result<String, String> {
        let (report, kernels) = self.costs.get_or_insert_with(|| {
            let mut request = self.editor.request().clone();
            request.options.target = self.editor.target().cloned().unwrap_or(request.options.target);
            cost(&request)
        });
        let costliest = kernels
            .iter()
            .zip(0..)
            .min_by_key(|(it, _)| (Reverse(it.measured_cycles()), it.occupancy.is_none()));
        let chosen = chosen.or(costliest.map(|(_, index)| index)).unwrap_or(0);
        let view = CostView::of(kernels, chosen as usize, report.language == Language::Ir);
        view.and_then(|view| serde_json::to_string(&view).ok()).ok_or_else(|| report.summary.clone())
    }
}
