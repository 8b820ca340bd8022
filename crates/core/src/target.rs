//! Puts what target detection finds into a report.

use wavefence_detect::{self as detect, Offers, Remark};
use wavefence_isa::Target;

use crate::{Message, Report, TargetOptions};

/// The target for these options and this text. The report gets it, the offers, and any message.
pub(crate) fn resolve(options: &TargetOptions, offers: Offers, report: &mut Report) -> Option<Target> {
    let message = |Remark { severity, message, help }| Message { severity, help, ..Message::error(message) };
    let found = detect::resolve(options, offers);
    (report.offers, report.names_no_target) = (found.offers, found.names_no_target);
    report.diagnostics.extend(found.remarks.into_iter().map(message));
    match found.target {
        Ok(target) => {
            report.target = Some(detect::options_of(&target));
            Some(target)
        }
        Err(refusal) => {
            report.summary = format!("Nothing was done: {}.", refusal.message);
            report.diagnostics.push(message(refusal));
            None
        }
    }
}
