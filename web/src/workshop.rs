//! The lessons of `web/lessons`, and the marking of their exercises. docs/workshop.md has their format.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Options as Syntax, Parser, Tag, TagEnd, html};
use serde::{Deserialize, Serialize};
use wavefence_core::litmus::{Exploration, Litmus, Test, Verdict, litmus};
use wavefence_core::{Options, Request, TargetOptions};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/lessons.rs"));

pub const STEPS: [&str; 3] = ["Predict", "Example", "Exercise"];

#[derive(Clone, Debug)]
pub struct Lesson {
    /// The file's name without its number, for links.
    pub name: &'static str,
    pub title: String,
    /// Markdown, as is the text of each of [`STEPS`].
    pub introduction: String,
    pub steps: [String; 3],
    pub example: Specimen,
    pub exercise: Specimen,
}

/// A `test` block.
#[derive(Clone, Debug)]
pub struct Specimen {
    pub start: String,
    pub solution: String,
    /// The verdict of `start` on each processor. The page opens with the first.
    pub claims: Vec<(String, Verdict)>,
    pub language: Option<Verdict>,
}

/// What the litmus page asks the worker.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub request: Request,
    /// The index of the lesson whose exercise this answers.
    pub exercise: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub result: Litmus,
    pub mark: Option<Result<(), String>>,
}

/// Both are JSON.
pub(crate) fn answer(question: &str) -> String {
    let Question { request, exercise } = serde_json::from_str(question).expect("the page sends a question");
    let mark = exercise.map(|index| lessons()?[index].exercise.mark(&request.source));
    serde_json::to_string(&Answer { result: litmus(&request, None), mark }).expect("it is plain data")
}

pub fn lessons() -> Result<Vec<Lesson>, String> {
    FILES
        .iter()
        .map(|(name, text)| Lesson::parse(name, text).map_err(|why| format!("{name}.md: {why}")))
        .collect()
}

/// HTML in the Markdown stays text.
pub fn to_html(markdown: &str) -> String {
    // Of the manual, the site has only two pages. A link to another becomes its text and the file's name.
    let mut unlinked = None;
    let events = Parser::new_ext(markdown, Syntax::ENABLE_TABLES).map(|event| match event {
        Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
            let dest_url = match dest_url.split('#').next().unwrap_or_default() {
                "litmus-model.md" => "#model".into(),
                "workshop.md" => "#guide".into(),
                file if !file.is_empty() && !file.contains(':') && !file.ends_with(".html") => {
                    unlinked = Some(format!(" (docs/{file})").replace("docs/../", ""));
                    return Event::Text("".into());
                }
                _ => dest_url,
            };
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Link) if unlinked.is_some() => {
            Event::Text(unlinked.take().unwrap_or_default().into())
        }
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        event => event,
    });
    let mut out = String::new();
    html::push_html(&mut out, events);
    out
}

impl Lesson {
    fn parse(file: &'static str, text: &str) -> Result<Lesson, String> {
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let title =
            lines.next().and_then(|it| it.strip_prefix("# ")).ok_or("the first line is no `# Title`")?;
        let (mut sections, mut specimens) = (vec![String::new()], Vec::new());
        while let Some(line) = lines.next() {
            let last = sections.len() - 1;
            if let Some(claims) = line.strip_prefix("```test") {
                specimens
                    .push(Specimen::parse(claims, lines.by_ref().take_while(|it| it.trim_end() != "```"))?);
            } else if line.strip_prefix("## ").is_some_and(|it| STEPS.get(last) == Some(&it.trim())) {
                sections.push(String::new());
            } else {
                sections[last].extend([line, "\n"]);
            }
        }
        let introduction = sections.remove(0);
        let steps =
            sections.try_into().map_err(|_| format!("it needs the headings {STEPS:?}, in that order"))?;
        let ([example @ exercise] | [example, exercise]) = &specimens[..] else {
            return Err("it needs one `test` block, or a second for the exercise".into());
        };
        let name = file.trim_start_matches(|it: char| it.is_ascii_digit()).trim_start_matches('-');
        Ok(Lesson {
            name,
            title: title.into(),
            introduction,
            steps,
            example: example.clone(),
            exercise: exercise.clone(),
        })
    }
}

pub fn request(source: &str, mcpu: &str) -> Request {
    let target = TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() };
    Request { source: source.into(), options: Options { target, ..Options::default() } }
}

fn explore(source: &str, mcpu: &str) -> Result<Exploration, String> {
    let found = litmus(&request(source, mcpu), None);
    let error = found.report.diagnostics.first().map_or("", |it| &it.message);
    found.exploration.ok_or_else(|| format!("It does not run on {mcpu}: {error}."))
}

/// The machine's outcomes, in the values that the question is about.
fn endings(found: &Exploration) -> BTreeSet<Vec<Option<u64>>> {
    let asked = |values: &[Option<u64>]| {
        values
            .iter()
            .zip(&found.columns)
            .filter(|&(_, column)| found.condition.contains(column))
            .map(|(&value, _)| value)
            .collect()
    };
    found.outcomes.iter().filter(|it| it.machine == Verdict::Allowed).map(|it| asked(&it.values)).collect()
}

impl Specimen {
    fn parse<'a>(words: &str, lines: impl Iterator<Item = &'a str>) -> Result<Specimen, String> {
        let (mut start, mut solution, mut claims, mut language) =
            (String::new(), String::new(), Vec::new(), None);
        for word in words.split_whitespace() {
            let (name, said) = word.split_once('=').unwrap_or_default();
            let verdict = [Verdict::Allowed, Verdict::Forbidden].into_iter().find(|it| it.name() == said);
            let verdict = verdict.ok_or_else(|| format!("`{word}` is no claim, such as `gfx942=allowed`"))?;
            match name {
                "language" => language = Some(verdict),
                _ => claims.push((name.to_owned(), verdict)),
            }
        }
        if claims.is_empty() {
            return Err("a `test` block needs a claim, such as `gfx942=allowed`".into());
        }
        for line in lines {
            for (text, others) in [(&mut start, '+'), (&mut solution, '-')] {
                if !line.starts_with(others) {
                    text.extend([line.strip_prefix(['+', '-']).unwrap_or(line), "\n"]);
                }
            }
        }
        Ok(Specimen { start, solution, claims, language })
    }

    /// An answer must forbid the outcome on each processor, and keep the outcomes that the solution keeps.
    pub fn mark(&self, answer: &str) -> Result<(), String> {
        if Test::headers(answer) != Test::headers(&self.start) {
            return Err("The comments at the top are the question: leave them as they were.".into());
        }
        for (mcpu, _) in &self.claims {
            let found = explore(answer, mcpu)?;
            if found.verdict == Verdict::Allowed {
                return Err(format!("The outcome can still happen on {mcpu}."));
            } else if found.verdict == Verdict::Incomplete {
                return Err(format!("The search does not finish on {mcpu}."));
            } else if self.language.is_some()
                && found.language.as_ref().is_none_or(|it| it.verdict != Verdict::Forbidden)
            {
                return Err(format!("{mcpu} never does it, but the language does not forbid it."));
            } else if endings(&found) != endings(&explore(&self.solution, mcpu)?) {
                return Err(
                    "The outcome is gone, but the code no longer does its job: its other outcomes changed."
                        .into(),
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_lesson_holds() {
        let lessons = lessons().unwrap();
        assert_eq!(lessons.iter().map(|it| it.name).collect::<BTreeSet<_>>().len(), FILES.len());
        for Lesson { name, example, exercise, .. } in &lessons {
            for specimen in [example, exercise] {
                for (mcpu, verdict) in &specimen.claims {
                    let found = explore(&specimen.start, mcpu).unwrap_or_else(|why| panic!("{name}: {why}"));
                    let verdicts = (found.verdict, found.language.map(|it| it.verdict));
                    assert_eq!(verdicts, (*verdict, specimen.language), "{name} on {mcpu}");
                }
            }
            assert_eq!(exercise.mark(&exercise.solution), Ok(()), "{name}");
            assert!(
                exercise.mark(&exercise.start).is_err_and(|it| it.contains("can still happen")),
                "{name}"
            );
        }
    }

    #[test]
    fn an_answer_must_answer_the_question() {
        let lessons = lessons().unwrap();
        let exercise = |name| &lessons.iter().find(|it| it.name == name).unwrap().exercise;
        let refusal =
            |name, from, to| exercise(name).mark(&exercise(name).start.replace(from, to)).unwrap_err();
        assert!(refusal("scopes", "workgroup=1", "workgroup=0").contains("leave them"));
        assert!(refusal("message-passing", "store atomic i32 1", "store atomic i32 0").contains("its job"));
        assert!(refusal("sequential-consistency", "acquire", "seq_cst").contains("the language does not"));
        assert!(refusal("counters", "lgkmcnt", "nocnt").contains("does not run"));
    }

    #[test]
    fn a_faulty_lesson_is_named_and_html_stays_text() {
        assert!(Lesson::parse("a", "# A\n## Predict\n## Exercise\n").unwrap_err().contains("headings"));
        assert!(Lesson::parse("a", "# A\n```test gfx900\n```\n").unwrap_err().contains("no claim"));
        assert_eq!(to_html("a <b>"), "<p>a &lt;b&gt;</p>\n");
    }
}
