//! Reads `wavefence.toml`. A key or a value that is not understood is an error, with its position.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Result, anyhow};
use glob::Pattern;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use wavefence_core::{Symbol, TargetOptions};

use super::{Config, Settings};
use crate::input::Input;
use crate::paths;
use crate::policy::Selector;
use crate::suggestion::did_you_mean;

const TOP_KEYS: &[&str] = &["paths", "exclude", "baseline", "override"];
const OVERRIDE_KEYS: &[&str] = &["files"];
const SHARED_KEYS: &[&str] =
    &["allow", "deny", "hints", "pedantic", "mcpu", "mtriple", "mattr", "include", "defsym", "group-size"];

type Value<'t> = Spanned<DeValue<'t>>;

struct Reader<'t> {
    name: String,
    text: &'t str,
    /// What its paths start from.
    folder: &'t Path,
}

pub fn file(path: &Path) -> Result<Config> {
    let (text, file) = (Input::read_text(path)?, paths::absolute(path));
    let reader =
        Reader { name: path.display().to_string(), text: &text, folder: file.parent().unwrap_or(&file) };
    let top =
        DeTable::parse(&text).map_err(|it| reader.error(it.span().unwrap_or_default(), it.message()))?;
    let settings = reader.settings(top.get_ref(), TOP_KEYS)?;
    let mut config = Config { file: Some(file.clone()), settings, ..Config::default() };
    for (key, value) in top.get_ref() {
        match &**key.get_ref() {
            "paths" => config.paths = reader.list(value, |it| reader.path(it))?,
            "exclude" => config.exclude = reader.list(value, |it| reader.pattern(it))?,
            "baseline" => config.baseline = Some(reader.path(value)?),
            "override" => config.overrides = reader.list(value, |it| reader.override_(it))?,
            _ => {}
        }
    }
    Ok(config)
}

impl Reader<'_> {
    /// `own_keys` are those that the caller reads.
    fn settings(&self, table: &DeTable, own_keys: &[&str]) -> Result<Settings> {
        let Settings { mut assembly, mut workgroup, mut policy } = Settings::default();
        let selectors = |value| self.list(value, |it| self.parsed(it, Selector::parse));
        for (key, value) in table {
            match &**key.get_ref() {
                "allow" => policy.allow = selectors(value)?,
                "deny" => policy.deny = selectors(value)?,
                "hints" => policy.hints = self.switch(value)?,
                "pedantic" => policy.pedantic = self.switch(value)?,
                "mcpu" => assembly.target.mcpu = Some(self.target(value, |it, text| it.mcpu = Some(text))?),
                "mtriple" => {
                    assembly.target.mtriple = Some(self.target(value, |it, text| it.mtriple = Some(text))?)
                }
                "mattr" => assembly.target.mattr = self.list(value, |it| self.scalar(it))?,
                "include" => assembly.folders = self.list(value, |it| self.path(it))?,
                "defsym" => assembly.defsym = self.symbols(value)?,
                "group-size" => {
                    let axes = self.list(value, |it| self.scalar(it))?.join(",");
                    workgroup.group_size = Some(axes.parse().map_err(|why| self.error(value.span(), why))?);
                }
                own if own_keys.contains(&own) => {}
                other => {
                    let known = [own_keys, SHARED_KEYS].concat();
                    let hint = did_you_mean(other, known.iter().copied())
                        .unwrap_or_else(|| format!("; the keys are {}", known.join(", ")));
                    return Err(self.error(key.span(), format_args!("`{other}` is no key here{hint}")));
                }
            }
        }
        Ok(Settings { assembly, workgroup, policy })
    }

    fn override_(&self, value: &Value) -> Result<(Vec<Pattern>, Settings)> {
        let table = self.table(value)?;
        let settings = self.settings(table, OVERRIDE_KEYS)?;
        let files = value.get_ref().get("files");
        let files = files.ok_or_else(|| self.error(value.span(), "an override needs `files`"))?;
        Ok((self.list(files, |it| self.pattern(it))?, settings))
    }

    fn symbols(&self, value: &Value) -> Result<Vec<Symbol>> {
        let symbols = self.table(value)?.into_iter();
        symbols
            .map(|(name, it)| Ok(Symbol { name: name.get_ref().to_string(), value: self.scalar(it)? }))
            .collect()
    }

    /// The text of a value that `set` puts into a target.
    fn target(&self, value: &Value, set: fn(&mut TargetOptions, String)) -> Result<String> {
        self.parsed(value, |text| {
            let mut options = TargetOptions::default();
            set(&mut options, text.to_owned());
            options.validate().map(|_| text.to_owned())
        })
    }

    /// As in `.gitignore`, a pattern with no `/` fits a name in any folder.
    fn pattern(&self, value: &Value) -> Result<Pattern> {
        self.parsed(value, |text| {
            let text = text.trim_end_matches('/');
            let anywhere = if text.contains('/') { "" } else { "**/" };
            let text = text.trim_start_matches("./").trim_start_matches('/');
            if text.contains('{') {
                return Err("a pattern has no braces; give each choice as a pattern of its own");
            }
            Pattern::new(&format!("{anywhere}{text}")).map_err(|error| error.msg)
        })
    }

    fn path(&self, value: &Value) -> Result<PathBuf> {
        Ok(paths::shown(&self.folder.join(self.scalar(value)?)))
    }

    /// One item stands for a list of one.
    fn list<T>(&self, value: &Value, item: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
        match value.get_ref().as_array() {
            Some(items) => items.iter().map(item).collect(),
            None => Ok(vec![item(value)?]),
        }
    }

    fn parsed<T, E: Display>(&self, value: &Value, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T> {
        parse(&self.scalar(value)?).map_err(|why| self.error(value.span(), why))
    }

    fn scalar(&self, value: &Value) -> Result<String> {
        match value.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) => Ok(number.to_string()),
            _ => Err(self.error(value.span(), "this must be a string or an integer")),
        }
    }

    fn switch(&self, value: &Value) -> Result<bool> {
        value.get_ref().as_bool().ok_or_else(|| self.error(value.span(), "this must be true or false"))
    }

    fn table<'v, 't>(&self, value: &'v Value<'t>) -> Result<&'v DeTable<'t>> {
        value.get_ref().as_table().ok_or_else(|| self.error(value.span(), "this must be a table"))
    }

    fn error(&self, span: Range<usize>, message: impl Display) -> anyhow::Error {
        let snippet =
            Snippet::source(self.text).path(&self.name).annotation(AnnotationKind::Primary.span(span));
        // Whoever prints an error puts the level before it.
        let title = Level::ERROR.no_name().primary_title(message.to_string());
        anyhow!(Renderer::plain().render(&[title.element(snippet)]))
    }
}
