//! Answers a key in one kernel of a long module from that kernel alone.
//!
//! An excerpt is the module without its other functions. Blank lines stand in for those before the kernel, so that its
//! lines keep their numbers. It gives what the whole module would where the kernel
//! [stands alone](wavefence_codegen::stands_alone), the module had no message, and the edit adds no line.

use std::ops::Range;

use memchr::{memchr_iter, memrchr};
use wavefence_codegen::stands_alone;
use wavefence_core::{
    Counts, Ir, Language, Listing, Location, MAX_SOURCE_BYTES, Reading, Reason, Report, Request,
    analyze_excerpt,
};
use wavefence_ir::{Function, Module};
use wavefence_isa::Target;
use wavefence_text::{Difference, Span};

use crate::Document;

/// An excerpt is made where it leaves out at least so many bytes.
const LEAST_LEFT_OUT: usize = 32 << 10;

/// Says that a report's listing is only one kernel's code, and where that belongs.
#[derive(Clone, Debug)]
pub struct Revision {
    /// The bytes of the last listing that the kernel's code replaces, and those that its metadata does.
    pub replaced: [Range<usize>; 2],
    pub metadata: String,
    /// Where the kernel starts in the source.
    pub source_start: u32,
}

/// The last analysis of the whole module.
pub(crate) struct Base {
    pub document: Document,
    /// It has no listing.
    pub report: Report,
}

pub(crate) struct Excerpt {
    base: Base,
    frame: Frame,
    /// Of the kernel as the base has it.
    old_counts: Counts,
    /// Where the kernel is in the base's listing, once its last good version is put there.
    stretches: [Range<usize>; 2],
    /// The last version.
    document: Document,
}

/// All of an excerpt but its kernel.
struct Frame {
    before: String,
    after: String,
    /// In the base, from the start of its first line.
    kernel: Span,
    /// Of its first instruction.
    body: u32,
    lines: Range<u32>,
    target: Target,
    number: u32,
}

impl Excerpt {
    /// That of the kernel in which a text differs from the base. Gives the base back where there is none.
    pub fn around(base: Base, source: &str) -> Result<Excerpt, Box<Base>> {
        let old = base.document.request();
        let found = base.document.with_reading(|reading| {
            let Reading::Ir(ir) = reading else { return None };
            let frame = Frame::around(ir, &Difference::between(&old.source, source)?)?;
            Some((ir.extents[frame.number as usize].stretches.clone(), frame))
        });
        let Some((stretches, frame)) = found else { return Err(base.into()) };
        match frame.compile(old, frame.kernel) {
            (Some(Compiled { report, counts, .. }), document) if report.diagnostics.is_empty() => {
                Ok(Excerpt { base, frame, old_counts: counts, stretches, document })
            }
            _ => Err(base.into()),
        }
    }

    /// The report on the whole module, with the kernel's code alone, or with no listing where the kernel has errors.
    /// Absent where only the whole module can tell.
    pub fn revise(&mut self, request: &Request) -> Option<(Report, Option<Revision>)> {
        let Excerpt { base, frame, .. } = &*self;
        let edit = Difference::between(&base.document.request().source, &request.source);
        if edit.is_some_and(|edit| !frame.holds(&edit)) || request.source.len() > MAX_SOURCE_BYTES {
            return None;
        }
        let kernel =
            Span { end: edit.map_or(frame.kernel.end, |it| it.moved(frame.kernel.end)), ..frame.kernel };
        if reaches_out(&request.source[kernel.range()]) || request.language() != Language::Ir {
            return None;
        }
        let (compiled, document) = frame.compile(request, kernel);
        let Compiled { report: own, counts, metadata } = compiled?;
        let counts = base.document.with_reading(|reading| match reading {
            Reading::Ir(whole) => Some(whole.counts.replacing(&self.old_counts, &counts)),
            Reading::Assembly(_) => None,
        })?;
        let report = Report {
            listing: own.listing,
            diagnostics: own.diagnostics,
            summary: counts.summary(&frame.target, true),
            ..base.report.clone()
        };
        let revision = report.listing.as_ref().map(|code| {
            let [old_code, old_metadata] = &self.stretches;
            let metadata_start = old_metadata.start + code.text.len() - old_code.len();
            let new = [(old_code.start, &code.text), (metadata_start, &metadata)];
            let new = new.map(|(start, text)| start..start + text.len());
            Revision {
                replaced: std::mem::replace(&mut self.stretches, new),
                metadata,
                source_start: kernel.start,
            }
        });
        self.document = document;
        Some((report, revision))
    }

    pub fn base_request(&self) -> &Request {
        self.base.document.request()
    }

    /// What was compiled of a line. It is the same there as in the present text.
    pub fn document_at(&self, line: u32) -> &Document {
        if self.frame.lines.contains(&line) { &self.document } else { &self.base.document }
    }
}

/// Whether a comment may run on into the next function, or a line may name a target.
fn reaches_out(kernel: &str) -> bool {
    kernel.contains("/*") || kernel.contains("RUN")
}

/// With the offsets of the whole text.
struct Compiled {
    report: Report,
    counts: Counts,
    metadata: String,
}

impl Frame {
    fn around(ir: &Ir, edit: &Difference) -> Option<Frame> {
        let (module, source) = (&ir.module, ir.module.source);
        let holds_edit = |it: &Function| it.span.start <= edit.start && edit.end < it.span.end;
        let (extent, number) = ir.extents.iter().zip(0..).find(|(it, _)| holds_edit(&module[it.function]))?;
        let function = &module[extent.function];
        let line_start =
            memrchr(b'\n', &source.as_bytes()[..function.span.start as usize]).map_or(0, |at| at + 1);
        let kernel = Span { start: line_start as u32, ..function.span };
        let is_first_on_line = source[line_start..function.span.start as usize].trim().is_empty();
        // A function with no name takes its number from those before it.
        let is_named = !function.name.bytes().all(|byte| byte.is_ascii_digit());
        let is_whole_text = module.span.range().len() == source.len();
        if !(is_first_on_line && is_named && is_whole_text && stands_alone(module, function))
            || reaches_out(&source[kernel.range()])
        {
            return None;
        }
        let line_of = |offset| ir.locator.lines().line_of(offset);
        // A string that lacks its end runs up to the next function, and so up to this.
        let mut next = Some("declare void @wavefence.next.function()");
        let frame = Frame {
            before: without_functions(module, 0..kernel.start, |function, text| {
                text.extend(memchr_iter(b'\n', function.as_bytes()).map(|_| '\n'))
            }),
            after: without_functions(module, kernel.end..source.len() as u32, |_, text| {
                text.extend(next.take())
            }),
            kernel,
            body: function.insts.first()?.span.start,
            lines: line_of(kernel.start)..line_of(kernel.end) + 1,
            target: ir.target?,
            number,
        };
        let kept = frame.before.len() + kernel.range().len() + frame.after.len();
        let next = module.functions.iter().find(|it| !it.is_declaration() && it.span.start >= kernel.end);
        let is_next_plain =
            next.is_none_or(|it| source.as_bytes()[it.span.start as usize - 1..].starts_with(b"\ndefine "));
        (frame.holds(edit) && is_next_plain && kept + LEAST_LEFT_OUT <= source.len()).then_some(frame)
    }

    fn holds(&self, edit: &Difference) -> bool {
        self.body <= edit.start && edit.end < self.kernel.end && edit.added_lines == 0
    }

    /// Compiles the kernel as it stands at `kernel` in a text. Gives nothing where a message may come of the cutting.
    fn compile(&self, whole: &Request, kernel: Span) -> (Option<Compiled>, Document) {
        let source = [&self.before, &whole.source[kernel.range()], &self.after].concat();
        let own = self.before.len() as u32..=(source.len() - self.after.len()) as u32;
        let in_whole = |offset: u32| own.contains(&offset).then(|| offset - own.start() + kernel.start);
        let place = |at: &mut Location| {
            (at.start, at.end) = (in_whole(at.start)?, in_whole(at.end)?);
            // The name may be that of a function that was left out.
            (!whole.source[at.start as usize..].starts_with('@')).then_some(())
        };
        let take = |mut report: Report, ir: &Ir| {
            let mut defined = ir.module.functions.iter().filter(|it| !it.is_declaration());
            let function =
                defined.next().filter(|it| it.span.end == *own.end() && defined.next().is_none())?;
            for message in &mut report.diagnostics {
                place(message.at.as_mut()?)?;
                message.related.iter_mut().try_for_each(|label| place(&mut label.at))?;
            }
            let mut metadata = String::new();
            report.listing = match (report.listing.take(), &ir.extents[..]) {
                _ if !function.broken && !stands_alone(&ir.module, function) => return None,
                _ if report.has_errors() => None,
                (Some(listing), [extent]) => {
                    let [code, entry] = extent.stretches.clone();
                    metadata = listing.text[entry].into();
                    Some(stretch_of(listing, code))
                }
                _ => return None,
            };
            let reasons = report.listing.iter_mut().flat_map(|listing| &mut listing.reasons);
            for edit in reasons.flat_map(|reason| &mut reason.suggestions).flat_map(|it| &mut it.edits) {
                (edit.start, edit.end) = (in_whole(edit.start)?, in_whole(edit.end)?);
            }
            Some(Compiled { report, counts: ir.counts.clone(), metadata })
        };
        Document::analyzed(Request { source, options: whole.options.clone() }, |request| {
            let (report, ir) = analyze_excerpt(request, self.target, self.number);
            (take(report, &ir), Some(Reading::Ir(ir)))
        })
    }
}

/// A stretch of a module's text, with the definitions in it replaced.
fn without_functions(
    module: &Module,
    stretch: Range<u32>,
    mut replace: impl FnMut(&str, &mut String),
) -> String {
    let definitions = module.functions.iter().filter(|it| !it.is_declaration()).map(|it| it.span);
    let (mut text, mut done) = (String::new(), stretch.start as usize);
    for span in definitions.filter(|span| stretch.contains(&span.start)) {
        text += &module.source[done..span.start as usize];
        replace(&module.source[span.range()], &mut text);
        done = span.end as usize;
    }
    text + &module.source[done..stretch.end as usize]
}

/// Some whole lines of a listing, as a listing of their own.
fn stretch_of(Listing { text, source_lines, reasons }: Listing, bytes: Range<usize>) -> Listing {
    let [before, end] =
        [bytes.start, bytes.end].map(|at| memchr_iter(b'\n', &text.as_bytes()[..at]).count() as u32);
    let moved = |it: Reason| Reason {
        line: it.line - before,
        producer_line: it.producer_line.map(|line| line - before),
        ..it
    };
    Listing {
        text: text[bytes].into(),
        source_lines: source_lines[before as usize..end as usize].into(),
        reasons: reasons.into_iter().filter(|it| before < it.line && it.line <= end).map(moved).collect(),
    }
}
