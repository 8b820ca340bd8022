//! IR to assembly.

use crate::detect::{self, Offers};
use crate::locate::Locator;
use crate::{Report, Request, module};

pub(crate) fn run(request: &Request, report: &mut Report) {
    let locator = Locator::new(&request.source);
    let module = module::read(request, &locator, report);
    detect::resolve(&request.options.target, Offers::of_ir(&module), report);
}
