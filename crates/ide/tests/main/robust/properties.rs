//! What holds for any input at all. The fuzz targets in `fuzz/` are made of this file.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::deflate::compress_to_vec_zlib;
use wavefence_core::{Edit, FixOptions, Language, Report, Request, analyze, apply, fix, reprint};
use wavefence_ide::Document;
use wavefence_isa::Processor;
use wavefence_permalink::Permalink;

/// Any bytes as IR.
pub fn ir(input: &[u8]) {
    let (mut request, [canonicalize, _]) = request_of(input, Language::Ir);
    request.options.canonicalize = canonicalize;
    compiles(&request);
}

/// Any bytes as assembly.
pub fn assembly(input: &[u8]) {
    let (mut request, [hints, other_way]) = request_of(input, Language::Assembly);
    request.options.hints = hints;
    repairs(&request, FixOptions { certain_only: other_way && !hints, remove_redundant: other_way && hints });
}

/// Any bytes as a link, as its compressed data, and as its JSON. No mutation gets past the checksum by itself.
pub fn link(input: &[u8]) {
    let wrapped = |data: &[u8]| format!("v1.{}", URL_SAFE_NO_PAD.encode(data));
    let fragments =
        [String::from_utf8_lossy(input).into(), wrapped(input), wrapped(&compress_to_vec_zlib(input, 0))];
    for link in fragments.iter().filter_map(|fragment| Permalink::from_fragment(fragment).ok()) {
        let again = link.to_fragment().and_then(|fragment| Permalink::from_fragment(&fragment));
        assert_eq!(again.as_ref(), Ok(&link));
        points_into_the_text(&link.request, &analyze(&link.request));
    }
}

/// The last two bytes also choose the target and two switches, so any file of text is a seed.
fn request_of(input: &[u8], language: Language) -> (Request, [bool; 2]) {
    let (text, [processor, flags]) = input.split_last_chunk().map_or((input, [0; 2]), |(a, b)| (a, *b));
    let mut request = Request { source: String::from_utf8_lossy(text).into(), ..Request::default() };
    request.options.language = Some(language);
    // With 255 the text has to name its own. That is kept rare, as it may then be read once for each.
    if let Some(processor) = Processor::all().cycle().take(255).nth(processor.into()) {
        let modes = processor.modes().iter().zip(4..8).filter(|(_, bit)| flags >> bit & 1 == 1);
        let flip = |mode| if processor.features().contains(mode) { "-" } else { "+" };
        let target = &mut request.options.target;
        target.mcpu = Some(processor.name().into());
        target.mattr = modes.map(|(mode, _)| format!("{}{},", flip(mode), mode.name())).collect();
        target.mtriple = (flags & 4 != 0).then(|| "amdgcn-amd-amdpal".into());
    }
    (request, [flags & 1 != 0, flags & 8 != 0])
}

/// The compiler answers, and what the printer writes of a module is read again.
fn compiles(request: &Request) {
    points_into_the_text(request, &analyze(request));
    if let Some(printed) = reprint(request).listing {
        let again = reprint(&Request { source: printed.text.clone(), options: request.options.clone() });
        assert!(!has_errors_within_limits(&again), "{}\n{:#?}", printed.text, again.diagnostics);
    }
}

/// The checker answers, and `fix` loses nothing: no comment, no line, and no instruction that is not a wait.
fn repairs(request: &Request, options: FixOptions) {
    let Request { source, .. } = request;
    let report = analyze(request);
    points_into_the_text(request, &report);
    if report.listing.is_none() {
        return;
    }
    Document::read(request.clone()).flight(source.lines().count() as u32 / 2);
    let (report, edits) = fix(request, options);
    are_in_order(source, &edits);
    if edits.is_empty() || report.has_errors() {
        return;
    }
    let mut fixed = Request { source: apply(source, &edits), options: request.options.clone() };
    fixed.options.target = report.target.clone().expect("a text with edits has a target");
    for mark in [";", "//", "/*", "#"].into_iter().chain((!options.remove_redundant).then_some("\n")) {
        assert!(fixed.source.matches(mark).count() >= source.matches(mark).count(), "{}", fixed.source);
    }
    let again = wavefence_core::check(&fixed);
    assert!(!has_errors_within_limits(&again), "{}\n{:#?}", fixed.source, again.diagnostics);
    if !again.has_errors() {
        assert_eq!(work(&fixed, &fixed.source), work(&fixed, source), "{}", fixed.source);
    }
}

/// The mnemonics of a text, but for those that a repair may add or remove.
fn work(request: &Request, text: &str) -> Vec<&'static str> {
    let options = &request.options.target;
    let [mcpu, mtriple] = [&options.mcpu, &options.mtriple].map(|it| it.as_deref().unwrap_or_default());
    let target = wavefence_isa::Target::parse(mcpu, mtriple, &options.mattr).expect("it was used before");
    let program = wavefence_asm::read(text, &target).program;
    let padding = ["s_wait", "s_nop", "v_nop", "s_clause", "s_mov_b", "v_mov_b32"];
    let names = program.ids().filter_map(|id| Some(program.form(id)?.opcode().name()));
    names.filter(|name| !padding.iter().any(|it| name.starts_with(it))).collect()
}

fn has_errors_within_limits(report: &Report) -> bool {
    report.has_errors() && !report.diagnostics.iter().any(|it| it.message.contains("limit"))
}

fn are_in_order(source: &str, edits: &[Edit]) {
    assert!(edits.iter().all(|it| source.get(it.start as usize..it.end as usize).is_some()), "{edits:?}");
    assert!(edits.is_sorted_by(|a, b| a.end <= b.start), "{edits:?}");
}

/// The page and the command line cut the text at these places without asking.
fn points_into_the_text(request: &Request, report: &Report) {
    let messages = report.diagnostics.iter().map(|it| (it.at.as_ref(), &it.related));
    for (at, related) in messages.chain(report.findings.iter().map(|it| (Some(&it.at), &it.related))) {
        for at in at.into_iter().chain(related.iter().map(|label| &label.at)) {
            let included = request.options.includes.iter().find(|file| Some(&file.name) == at.file.as_ref());
            let text = included.map_or(&request.source, |file| &file.text);
            assert!(text.get(at.start as usize..at.end as usize).is_some(), "{at:?}");
        }
    }
    for finding in &report.findings {
        are_in_order(&request.source, &finding.edits);
    }
    for listing in report.listing.iter().chain(&report.canonical) {
        assert!(listing.reasons.is_sorted_by_key(|reason| reason.line));
        for suggestion in listing.reasons.iter().flat_map(|reason| &reason.suggestions) {
            are_in_order(&request.source, &suggestion.edits);
        }
    }
}
