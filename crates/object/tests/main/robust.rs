//! What must hold for any bytes. The fuzz target `binary` uses it too.

use wavefence_core::{Input, Options, Request, check};
use wavefence_object::{Binary, Disassembler, Extent};

/// The file is refused with a message, or each unit is checked and each listing reads again with no error.
/// Returns the message.
pub fn examine(file: &[u8]) -> Result<(), String> {
    let (binary, choice) = (Binary::open(file).map_err(|error| error.to_string())?, Default::default());
    let read = binary.images.iter().try_for_each(|image| {
        image.code_objects(&choice, |object| {
            let units = object.units(&choice).into_iter().map(|id| (vec![id], Extent::Unit));
            for (roots, extent) in units.chain([(object.chosen(&choice), Extent::Whole)]) {
                let mut disassembler = Disassembler::new(object.target);
                disassembler.add(object, &roots, extent)?;
                let listing = disassembler.take();
                let request = Request { source: listing.text, options: Options::default() };
                for finding in
                    check(Input { request: &request, decoded: Some(&listing.program), memo: None }).findings
                {
                    assert!(request.source.get(finding.at.start as usize..finding.at.end as usize).is_some());
                }
                if extent == Extent::Whole && !listing.program.is_empty() {
                    let report = check(&request);
                    let is_limit = |message: &wavefence_core::Message| message.message.contains("limit");
                    let is_read = !report.has_errors() || report.diagnostics.iter().any(is_limit);
                    assert!(is_read, "{:?} in\n{}", report.diagnostics, request.source);
                }
            }
            Ok::<_, wavefence_object::Error>(())
        })
    });
    read.and_then(|()| binary.contents(&choice).map(drop)).map_err(|error| error.to_string())
}
