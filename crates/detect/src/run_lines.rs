//! The target flags in the RUN lines of LLVM's tests.

use memchr::memmem;
use wavefence_text::is_blank;

const MARK: &str = "RUN:";
/// No test of LLVM has a tenth as many.
const MOST_LINES: usize = 1000;

/// One call of an LLVM tool.
#[derive(Debug, Default)]
pub(super) struct Run<'t> {
    pub offset: usize,
    pub mcpu: Option<&'t str>,
    pub mtriple: Option<&'t str>,
    pub march: Option<&'t str>,
    pub mattr: Vec<&'t str>,
    pub skip_cache_invalidations: bool,
    /// The test expects it to fail.
    pub fails: bool,
}

/// The calls that name a target, or that take it from a text which has a triple.
pub(super) fn runs(text: &str, has_triple: bool) -> Vec<Run<'_>> {
    let mut runs = Vec::new();
    let (mut words, mut offset) = (Vec::new(), 0);
    for at in memmem::find_iter(text.as_bytes(), MARK).take(MOST_LINES) {
        if !text[..at].trim_end_matches(is_blank).ends_with([';', '/', '#']) {
            continue;
        }
        let rest = &text[at + MARK.len()..];
        let line = rest[..memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())]
            .trim_end_matches(is_blank);
        if words.is_empty() {
            offset = at;
        }
        let pieces = line
            .trim_end_matches('\\')
            .split(is_blank)
            .flat_map(|word| word.split_inclusive(['|', '<', '&']));
        words.extend(pieces.take(MOST_LINES));
        if !line.ends_with('\\') {
            runs.extend(
                words
                    .split_inclusive(|word| word.ends_with(['|', '&']))
                    .filter_map(|command| run(command, offset, has_triple)),
            );
            words.clear();
        }
    }
    runs
}

fn run<'t>(command: &[&'t str], offset: usize, has_triple: bool) -> Option<Run<'t>> {
    let is_tool = |word: &&str| {
        let name = word
            .rsplit('/')
            .next()
            .unwrap_or(word)
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        matches!(name, "llc" | "opt" | "llvm-mc")
    };
    let tool = command.iter().position(is_tool)?;
    let mut run = Run { offset, fails: command[..tool].contains(&"not"), ..Run::default() };
    let bare = |word: &'t str| word.trim_end_matches(['|', '<', '&']).trim_matches(['"', '\'']);
    let mut words = command[tool + 1..].iter().map(|word| bare(word)).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else { continue };
        let (name, attached) =
            flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(bare(value))));
        let mut value = || attached.or_else(|| words.next());
        match name {
            "mcpu" => run.mcpu = value(),
            "mtriple" | "triple" => run.mtriple = value(),
            "march" | "arch" => run.march = value(),
            "mattr" => run.mattr.extend(value().unwrap_or_default().split(',')),
            "amdgcn-skip-cache-invalidations" => {
                run.skip_cache_invalidations = !matches!(attached, Some("0" | "false"))
            }
            _ => {}
        }
    }
    let takes_the_texts_triple = has_triple && command[tool].contains("llc");
    (takes_the_texts_triple || run.mcpu.or(run.mtriple).or(run.march).is_some()).then_some(run)
}
