//! Which findings are shown, and which fail: `--allow`, `--deny`, `--hints` and `--pedantic`.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use wavefence_core::{Finding, Level, rules};

use crate::suggestion::did_you_mean;

const LEVELS: [Level; 5] = [Level::Error, Level::Possible, Level::Gap, Level::Pedantic, Level::Hint];

#[derive(Clone, Default, clap::Args)]
pub struct Policy {
    /// Also report waits that can never block or are stricter than they need be, and barriers that no LDS access needs
    #[arg(long)]
    pub hints: bool,
    /// Also report where LLVM would pad or wait, and AMD's shipping kernels do not
    #[arg(long)]
    pub pedantic: bool,
    /// Accept the findings of these rules, kinds or levels. `wavefence rules` lists them
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = Names, hide_possible_values = true)]
    pub allow: Vec<Selector>,
    /// Give exit status 1 for these as well: possible, gap, pedantic, hint, a kind or a rule
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = Names, hide_possible_values = true)]
    pub deny: Vec<Selector>,
}

/// Some findings, by a name that they share.
#[derive(Clone, PartialEq, Eq)]
pub struct Selector {
    name: String,
    breadth: Breadth,
    /// The gravest that its findings can be.
    level: Level,
}

/// The narrowest name decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Breadth {
    Rule,
    Kind,
    Level,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fails,
    Shown,
    Allowed,
    /// A hint or a pedantic finding that was found only because another is denied.
    Hidden,
}

fn selectors() -> impl Iterator<Item = Selector> {
    let selector = |name: &str, breadth, level| Selector { name: name.to_owned(), breadth, level };
    let kinds = || rules().map(|rule| rule.kind);
    let possible =
        kinds().filter(|kind| kind.is_certain_fault()).map(|kind| format!("possible-{}", kind.name()));
    (LEVELS.into_iter().map(move |level| selector(level.name(), Breadth::Level, level)))
        .chain(rules().map(move |rule| selector(rule.name, Breadth::Rule, rule.level)))
        .chain(kinds().map(move |kind| selector(kind.name(), Breadth::Kind, kind.level())))
        .chain(possible.map(move |name| selector(&name, Breadth::Kind, Level::Possible)))
}

impl Selector {
    pub fn parse(name: &str) -> Result<Selector, String> {
        selectors().find(|selector| selector.name == name).ok_or_else(|| {
            let names: Vec<_> = selectors().map(|selector| selector.name).collect();
            let hint = did_you_mean(name, names.iter().map(String::as_str));
            let hint = hint.as_deref().unwrap_or("; `wavefence rules` lists them");
            format!("no rule, kind or level is called `{name}`{hint}")
        })
    }

    fn takes(&self, finding: &Finding) -> bool {
        match self.breadth {
            Breadth::Rule => finding.rule.as_ref() == Some(&self.name),
            Breadth::Kind => finding.kind.name() == self.name && finding.level != Level::Pedantic,
            Breadth::Level => finding.level == self.level,
        }
    }
}

impl Policy {
    /// This one, with a later one laid over it.
    pub fn then(mut self, later: &Policy) -> Policy {
        self.deny.retain(|selector| !later.allow.contains(selector));
        self.allow.extend_from_slice(&later.allow);
        self.deny.extend_from_slice(&later.deny);
        Policy { hints: self.hints || later.hints, pedantic: self.pedantic || later.pedantic, ..self }
    }

    pub fn needs_hints(&self) -> bool {
        self.hints || self.deny.iter().any(|selector| selector.level == Level::Hint)
    }

    /// The code can make the finding of a graver rule pedantic.
    pub fn needs_pedantic(&self) -> bool {
        self.pedantic || self.deny.iter().any(|it| it.level == Level::Pedantic || it.breadth == Breadth::Rule)
    }

    pub fn verdict(&self, finding: &Finding) -> Verdict {
        let narrowest = |selectors: &[Selector]| {
            selectors.iter().filter(|it| it.takes(finding)).map(|it| it.breadth).min()
        };
        match (narrowest(&self.allow), narrowest(&self.deny), finding.level) {
            (allowed, Some(denied), _) if allowed.is_none_or(|allowed| denied <= allowed) => Verdict::Fails,
            (.., Level::Hint) if !self.hints => Verdict::Hidden,
            (.., Level::Pedantic) if !self.pedantic => Verdict::Hidden,
            (Some(_), ..) => Verdict::Allowed,
            (None, _, Level::Error) => Verdict::Fails,
            (None, ..) => Verdict::Shown,
        }
    }
}

/// Reads a [`Selector`], and tells a shell's completion every name.
#[derive(Clone)]
struct Names;

impl TypedValueParser for Names {
    type Value = Selector;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Selector, clap::Error> {
        StringValueParser::new().try_map(|name| Selector::parse(&name)).parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        let names = LEVELS.map(Level::name).into_iter().chain(rules().map(|rule| rule.name));
        Some(Box::new(names.map(PossibleValue::new)))
    }
}
