//! Comments that accept the findings on their line: `; wavefence: ignore REASON`.

use wavefence_machine::{InstId, Program, SourceMap};
use wavefence_text::{Span, is_blank};

const TOOL: &str = "wavefence:";
const COMMENT_STARTS: [&str; 4] = [";", "//", "/*", "#"];

#[derive(Debug, Default)]
pub struct Ignores<'t> {
    /// Each line that has such a comment, with its reason. Sorted.
    lines: Vec<(Span, &'t str)>,
    /// The comments that have nothing before them on their line, and so accept nothing.
    pub strays: Vec<Span>,
}

impl<'t> Ignores<'t> {
    pub fn new(sources: &SourceMap<'t>) -> Ignores<'t> {
        let mut ignores = Ignores::default();
        for file in sources.files() {
            let (text, mut line_end) = (file.text, 0);
            for at in memchr::memmem::find_iter(text.as_bytes(), TOOL) {
                let rest = text[at + TOOL.len()..].trim_start_matches([' ', '\t', '\u{a0}']);
                let Some(rest) = rest.strip_prefix("ignore").filter(|_| at >= line_end) else { continue };
                let start = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
                let rest = rest.split(['\n', '\r']).next().unwrap_or_default();
                line_end = text[at..].find(['\n', '\r']).map_or(text.len(), |len| at + len);
                let before = &text[start..at];
                let comment = COMMENT_STARTS.iter().filter_map(|mark| before.find(mark)).min();
                let Some(comment) = comment.filter(|_| !rest.starts_with(char::is_alphanumeric)) else {
                    continue;
                };
                let span = |start, end| Span::new(file.start as usize + start, file.start as usize + end);
                if before[..comment].chars().all(is_blank) && !before[comment..].contains("*/") {
                    ignores.strays.push(span(at, line_end));
                }
                let reason = rest.split("*/").next().unwrap_or_default();
                let reason = reason.trim_start_matches(':').trim_matches(is_blank);
                ignores.lines.push((span(start, line_end), reason));
            }
        }
        ignores
    }

    /// The reason on an instruction's line, or on the line of a macro call that leads to it.
    pub fn reason(&self, program: &Program, id: InstId) -> Option<&'t str> {
        let origin = program.origin(id);
        let calls = program.call_chain(origin).map(|expansion| expansion.call.span);
        std::iter::once(origin.span).chain(calls).find_map(|span| {
            let &(line, reason) =
                self.lines.get(self.lines.partition_point(|(line, _)| line.end <= span.start))?;
            (line.start <= span.start).then_some(reason)
        })
    }

    /// The instructions whose findings are accepted, in order.
    pub fn accepted(&self, program: &Program) -> Vec<InstId> {
        if self.lines.is_empty() {
            return Vec::new();
        }
        program.ids().filter(|&id| self.reason(program, id).is_some()).collect()
    }
}
