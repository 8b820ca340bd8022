//! The lessons of `web/lessons`. docs/workshop.md has their format.

use wavefence_core::Request;
use wavefence_core::litmus::Verdict;

use super::changes::Change;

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
    /// What an answer may change.
    pub(super) changes: Vec<Change>,
    /// A `rival` block: more threads, beside which an answer must be right too.
    pub(super) rival: Option<String>,
}

pub fn lessons() -> Result<Vec<Lesson>, String> {
    FILES
        .iter()
        .map(|(name, text)| Lesson::parse(name, text).map_err(|why| format!("{name}.md: {why}")))
        .collect()
}

impl Lesson {
    pub(super) fn parse(file: &'static str, text: &str) -> Result<Lesson, String> {
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let title =
            lines.next().and_then(|it| it.strip_prefix("# ")).ok_or("the first line is no `# Title`")?;
        let (mut sections, mut specimens) = (vec![String::new()], Vec::<Specimen>::new());
        while let Some(line) = lines.next() {
            let last = sections.len() - 1;
            let block = lines.by_ref().take_while(|it| it.trim_end() != "```");
            if let Some(claims) = line.strip_prefix("```test") {
                specimens.push(Specimen::parse(claims, block)?);
            } else if line.trim_end() == "```rival" {
                let exercise = specimens.last_mut().ok_or("a `rival` block comes after its `test` block")?;
                exercise.rival = Some(block.flat_map(|it| [it, "\n"]).collect());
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
        if exercise.changes.is_empty() {
            return Err("its exercise needs to say what may change, such as `change=waits`".into());
        }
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

impl Specimen {
    /// The starting text, on the first of its processors.
    pub fn request(&self) -> Request {
        super::request(&self.start, &self.claims[0].0)
    }

    /// Only a test in IR has a verdict of the language.
    pub fn is_ir(&self) -> bool {
        self.language.is_some()
    }

    fn parse<'a>(words: &str, lines: impl Iterator<Item = &'a str>) -> Result<Specimen, String> {
        let (mut start, mut solution, mut claims, mut language) =
            (String::new(), String::new(), Vec::new(), None);
        let mut changes = Vec::new();
        for word in words.split_whitespace() {
            let (name, said) = word.split_once('=').unwrap_or_default();
            if name == "change" {
                changes = said.split(',').map(Change::named).collect::<Result<_, _>>()?;
                continue;
            }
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
        Ok(Specimen { start, solution, claims, language, changes, rival: None })
    }
}
