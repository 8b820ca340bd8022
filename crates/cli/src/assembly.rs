//! What the commands that take assembly share: the text, the files that it includes, and its findings in print.

use std::path::{Path, PathBuf};

use annotate_snippets::Level;
use anyhow::{Result, ensure};
use wavefence_core::{
    Finding, Include, Language, MAX_SOURCE_BYTES, Need, Options, Program, Report, Request, Symbol,
    TargetOptions, too_long,
};
use wavefence_object::{Disassembly, demangled};
use wavefence_workgroup::GroupSize;

use crate::input::{Contents, Input};
use crate::render::{Entry, MOST_SHOWN, Texts};
use crate::target::TargetFlags;

#[derive(Clone, Default, clap::Args)]
pub struct AssemblyFlags {
    /// In machine code, take only this kernel: its symbol, its demangled name, or a part of either
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Look here for included files, after the file's own folder
    #[arg(short = 'I', value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// Define a symbol, as the assembler's --defsym does
    #[arg(long, value_name = "NAME=VALUE", value_parser = symbol)]
    pub defsym: Vec<Symbol>,
    #[command(flatten)]
    pub target: TargetFlags,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct WorkgroupFlags {
    /// The work-items of a workgroup, for kernels with no reqd_workgroup_size
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub group_size: Option<GroupSize>,
}

impl WorkgroupFlags {
    pub fn apply(self, options: &mut Options) {
        options.group_size = self.group_size.map(GroupSize::axes);
    }
}

/// A text with the included files that have been read so far.
pub struct Assembly {
    pub input: Input,
    pub request: Request,
    /// The program, where the text is the listing of machine code.
    pub decoded: Option<Program>,
    folders: Vec<PathBuf>,
}

fn symbol(text: &str) -> Result<Symbol, &'static str> {
    let (name, value) = text.split_once('=').ok_or("give a name and a value, such as batch=4")?;
    Ok(Symbol { name: name.to_owned(), value: value.to_owned() })
}

fn find(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

impl AssemblyFlags {
    /// These, with later ones laid over them.
    pub fn then(mut self, later: &AssemblyFlags) -> AssemblyFlags {
        self.defsym.retain(|symbol| later.defsym.iter().all(|other| other.name != symbol.name));
        AssemblyFlags {
            kernel: later.kernel.clone().or(self.kernel),
            folders: [&later.folders[..], &self.folders].concat(),
            defsym: [&self.defsym[..], &later.defsym].concat(),
            target: self.target.then(&later.target),
        }
    }

    /// Where a file's includes are looked for, in order.
    pub fn include_folders(&self, file: &Path) -> Vec<PathBuf> {
        let own = file.parent().unwrap_or(Path::new("")).to_owned();
        [own].into_iter().chain(self.folders.iter().cloned()).chain([PathBuf::new()]).collect()
    }

    pub fn target(&self) -> TargetOptions {
        self.target.clone().into()
    }

    /// A flag that would be passed over may hide a mistake.
    pub fn ensure_no_kernel(&self, input: &Input) -> Result<()> {
        ensure!(self.kernel.is_none(), "{}: --kernel chooses in machine code, and this is text", input.name);
        Ok(())
    }
}

impl Assembly {
    pub fn of_text(file: &Path, input: Input, source: String, flags: &AssemblyFlags) -> Assembly {
        let folders = flags.include_folders(file);
        let options = Options { target: flags.target(), symbols: flags.defsym.clone(), ..Options::default() };
        Assembly { input, request: Request { source, options }, decoded: None, folders }
    }

    /// The listing names its processor, which `--mcpu` has only chosen.
    pub fn disassembled(
        name: &str,
        Disassembly { text, program }: Disassembly,
        flags: &AssemblyFlags,
    ) -> Assembly {
        let target = TargetOptions { mcpu: None, mtriple: None, ..flags.target() };
        let options = Options { language: Some(Language::Assembly), target, ..Options::default() };
        let request = Request { source: text, options };
        Assembly {
            input: Input::named(name.to_owned()),
            request,
            decoded: Some(program),
            folders: Vec::new(),
        }
    }

    /// Text as it is, or all that the flags choose of machine code.
    pub fn read(file: &Path, flags: &AssemblyFlags) -> Result<Assembly> {
        match Contents::read(file)? {
            Contents::Text(input, source) => Ok(Assembly::of_text(file, input, source, flags)),
            Contents::Binary(binary) => binary.whole(flags),
        }
    }

    pub fn for_engine(&self) -> wavefence_core::Input<'_> {
        wavefence_core::Input { request: &self.request, decoded: self.decoded.as_ref(), memo: None }
    }

    /// Asks the engine, and asks again for as long as it names files that can be found.
    pub fn ask<T>(
        &mut self,
        mut engine: impl FnMut(wavefence_core::Input) -> (Report, T),
    ) -> Result<(Report, T)> {
        loop {
            let answer = engine(self.for_engine());
            let includes = &mut self.request.options.includes;
            let known = includes.len();
            let mut bytes: usize = includes.iter().map(|file| file.text.len()).sum();
            for need in &answer.0.needs {
                if let Need::Include(name) = need
                    && includes.iter().all(|file| file.name != *name)
                    && let Some(path) = find(&self.folders, name)
                {
                    let text = Input::read_text(&path)?;
                    bytes += text.len();
                    ensure!(bytes <= MAX_SOURCE_BYTES, "{}: {}", self.input.name, too_long());
                    includes.push(Include { name: name.clone(), text });
                }
            }
            if includes.len() == known {
                return Ok(answer);
            }
        }
    }

    /// The file that was included by this name.
    pub fn path_of(&self, included: &str) -> Option<PathBuf> {
        find(&self.folders, included)
    }

    pub fn texts(&self) -> Texts<'_> {
        Texts { name: &self.input.name, request: &self.request }
    }

    /// The findings as rustc would print them. Where there are too many, the gravest are kept.
    pub fn render(&self, findings: &[Finding], fails: impl Fn(&Finding) -> bool, in_colour: bool) -> String {
        let mut shown: Vec<_> =
            findings.iter().enumerate().filter(|(_, finding)| finding.ignored.is_none()).collect();
        let hidden = shown.len().saturating_sub(MOST_SHOWN);
        shown.sort_by_key(|&(_, finding)| (!fails(finding), finding.level));
        shown.truncate(MOST_SHOWN);
        shown.sort_by_key(|&(index, _)| index);
        let mut out = String::new();
        for (_, finding) in shown {
            out += &self.render_one(finding, fails(finding), in_colour);
            out += "\n\n";
        }
        if hidden > 0 {
            out += &format!("{hidden} more findings are not shown; `check --format json` has them all\n");
        }
        out
    }

    pub fn render_one(&self, finding: &Finding, fails: bool, in_colour: bool) -> String {
        let whereabouts = finding.whereabouts(demangled);
        let entry = Entry {
            level: match finding.level {
                _ if fails => Level::ERROR,
                wavefence_core::Level::Pedantic | wavefence_core::Level::Hint => Level::NOTE,
                _ => Level::WARNING,
            },
            id: Some(finding.kind.name()),
            title: &finding.message,
            at: Some(&finding.at),
            related: &finding.related,
            note: whereabouts.as_deref(),
            help: finding.help.as_deref(),
            rule: finding.rule.as_deref(),
        };
        self.texts().render(entry, in_colour)
    }
}
