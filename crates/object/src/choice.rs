//! Picks among the targets and the kernels of a file.

use cpp_demangle::{DemangleOptions, Symbol};
use rustc_hash::FxHashSet;
use wavefence_isa::{Feature, Target};
use wavefence_text::counted;

use crate::elf::{self, Elf};
use crate::{
    Binary, CodeObject, Context, Disassembler, Disassembly, Error, Extent, Image, NO_CODE, NO_SUCH_KERNEL,
    NO_SUCH_TARGET, Result, functions, target,
};

/// How many names a message lists.
const MOST_LISTED: usize = 8;

/// What a user asks for, in the words of the command line.
#[derive(Clone, Copy, Default)]
pub struct Request<'r> {
    /// A processor, or a target ID such as `gfx90a:xnack-`.
    pub mcpu: Option<&'r str>,
    pub mattr: &'r str,
    /// A symbol, or its demangled name, or a part of either.
    pub kernel: Option<&'r str>,
}

/// A request, settled against a file.
#[derive(Clone, Default)]
pub struct Choice {
    asked: Option<Target>,
    /// The IDs of the targets that are taken, or `None` for all.
    targets: Option<Vec<String>>,
    mattr: String,
    functions: Option<FxHashSet<String>>,
}

/// What a file holds for one target.
#[derive(Clone, Debug)]
pub struct Contents {
    pub target: Target,
    /// The symbol of each kernel and the bytes of its code. Where there is no kernel, those of the functions.
    pub kernels: Vec<(String, usize)>,
    functions: Vec<(String, usize)>,
}

/// As C++ writes it. Any other name stays as it is.
pub fn demangled(name: &str) -> String {
    demangle(name, DemangleOptions::new()).unwrap_or_else(|| name.to_owned())
}

fn demangle(name: &str, options: DemangleOptions) -> Option<String> {
    Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?).ok()?.demangle_with_options(&options).ok()
}

impl Binary<'_> {
    /// In the order of the file.
    pub fn contents(&self, choice: &Choice) -> Result<Vec<Contents>> {
        let mut all: Vec<Contents> = Vec::new();
        self.each_elf(choice, |file, target| {
            let index = all.iter().position(|known| known.target == target).unwrap_or(all.len());
            if index == all.len() {
                all.push(Contents { target, kernels: Vec::new(), functions: Vec::new() });
            }
            for function in functions::find(&Elf::read(file)?, &target)? {
                let list =
                    if function.is_kernel() { &mut all[index].kernels } else { &mut all[index].functions };
                list.push((function.name.to_string(), function.size()));
            }
            Ok(())
        })?;
        for contents in all.iter_mut().filter(|contents| contents.kernels.is_empty()) {
            contents.kernels = std::mem::take(&mut contents.functions);
        }
        Ok(all)
    }

    pub fn choose(&self, request: Request) -> Result<Choice> {
        let asked =
            request.mcpu.map(|mcpu| Target::parse(mcpu, "amdgcn-amd-amdhsa", "")).transpose().at("")?;
        let mut choice = Choice { asked, mattr: request.mattr.to_owned(), ..Choice::default() };
        if let Some(asked) = asked {
            let present = self.targets(&choice)?;
            let best = best_matches(&present, |target| target_rank(&asked, target));
            if best.is_empty() {
                let present = listed(present.iter().map(Target::id).collect(), ", ");
                return Err(Error(format!("{NO_SUCH_TARGET} {}; it has {present}", asked.id())));
            }
            choice.targets = Some(best.into_iter().map(Target::id).collect());
        }
        if let Some(wanted) = request.kernel {
            let contents = self.contents(&choice)?;
            let names =
                contents.iter().flat_map(|contents| contents.kernels.iter().chain(&contents.functions));
            let names: FxHashSet<&str> = names.map(|(name, _)| &**name).collect();
            let mut names: Vec<_> = names.into_iter().collect();
            names.sort_unstable();
            let best = match names.binary_search(&wanted) {
                Ok(index) => vec![&names[index]],
                Err(_) => best_matches(&names, |name| name_rank(wanted, name)),
            };
            if best.is_empty() {
                return Err(Error(format!(
                    "{NO_SUCH_KERNEL} `{wanted}`; the file has{}",
                    listed_names(names)
                )));
            }
            choice.functions = Some(best.into_iter().map(|&name| name.to_owned()).collect());
        }
        Ok(choice)
    }

    /// The one target that is chosen.
    pub fn only_target(&self, choice: &Choice) -> Result<Target> {
        match &self.targets(choice)?[..] {
            [] => Err(Error::new(NO_CODE)),
            [target] => Ok(*target),
            several => {
                let ids = listed(several.iter().map(Target::id).collect(), ", ");
                Err(Error(format!("the file has code for several targets; choose one with --mcpu: {ids}")))
            }
        }
    }

    /// The symbol of the one kernel that is chosen, to which the choice is then narrowed.
    pub fn only_kernel(&self, choice: &mut Choice) -> Result<String> {
        let contents = self.contents(choice)?;
        let kernels = contents.iter().flat_map(|contents| &contents.kernels).map(|(name, _)| name);
        let mut names: Vec<&str> = match &choice.functions {
            Some(chosen) => chosen.iter().map(|name| &**name).collect(),
            None => kernels.map(|name| &**name).collect(),
        };
        names.sort_unstable();
        names.dedup();
        let &[name] = &names[..] else {
            let count = counted(names.len(), "kernel", "kernels");
            return Err(Error(format!("choose one of {count} with --kernel:{}", listed_names(names))));
        };
        let name = name.to_owned();
        choice.functions = Some([name.clone()].into_iter().collect());
        Ok(name)
    }

    /// All that is chosen, which must be for one target, as one program.
    pub fn disassemble(&self, choice: &Choice) -> Result<Disassembly> {
        let mut disassembler = Disassembler::new(self.only_target(choice)?);
        // Each translation unit that uses a template has a copy of it. Where one is asked for, one is enough.
        let mut missing = choice.clone();
        for image in &self.images {
            image.code_objects(choice, |object| {
                let roots = object.chosen(&missing);
                if let Some(names) = &mut missing.functions {
                    roots.iter().for_each(|id| _ = names.remove(&*object.functions[id.0].name));
                }
                disassembler.add(object, &roots, Extent::Whole).map(drop)
            })?;
            if missing.functions.as_ref().is_some_and(FxHashSet::is_empty) {
                break;
            }
        }
        Ok(disassembler.take())
    }

    fn targets(&self, choice: &Choice) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        self.each_elf(choice, |_, target| {
            targets.extend((!targets.contains(&target)).then_some(target));
            Ok(())
        })?;
        Ok(targets)
    }

    fn each_elf(
        &self,
        choice: &Choice,
        mut visit: impl FnMut(elf::File, Target) -> Result<()>,
    ) -> Result<()> {
        self.images.iter().try_for_each(|image| {
            image.open(|image| {
                choice.open(image)?.map_or(Ok(()), |(file, target)| visit(file, target)).at(&image.place)
            })
        })
    }
}

impl Image<'_> {
    /// Hands on each code object for a chosen target.
    pub fn code_objects<E: From<Error>>(
        &self,
        choice: &Choice,
        mut visit: impl FnMut(&CodeObject) -> Result<(), E>,
    ) -> Result<(), E> {
        self.open(|image| match choice.open(image)? {
            Some((file, target)) => visit(&CodeObject::read(file, target, &image.place).at(&image.place)?),
            None => Ok(()),
        })
    }
}

impl Choice {
    pub fn takes_function(&self, name: &str) -> bool {
        self.functions.as_ref().is_none_or(|names| names.contains(name))
    }

    /// `None` for a code object of a target that is not chosen.
    fn open<'a>(&self, image: &Image<'a>) -> Result<Option<(elf::File<'a>, Target)>> {
        let file = elf::parse(image.bytes).at(&image.place)?;
        let mut target = match target::read(&file, self.asked.map(|asked| asked.processor)) {
            // An unknown target is not the one that is asked for.
            Err(_) if self.asked.is_some() && !image.place.is_empty() => return Ok(None),
            target => target.at(&image.place)?,
        };
        if self.targets.as_ref().is_some_and(|ids| !ids.contains(&target.id())) {
            return Ok(None);
        }
        Target::flags(&self.mattr).try_for_each(|flag| target.apply(flag)).at("")?;
        Ok(Some((file, target)))
    }
}

/// Those with the lowest rank, of those that have one.
fn best_matches<T>(items: &[T], rank: impl Fn(&T) -> Option<u8>) -> Vec<&T> {
    let ranked: Vec<_> = items.iter().filter_map(|item| Some((rank(item)?, item))).collect();
    let best = ranked.iter().map(|&(rank, _)| rank).min();
    ranked.into_iter().filter(|&(rank, _)| Some(rank) == best).map(|(_, item)| item).collect()
}

/// As a loader chooses: code for the very processor, or else generic code, in modes that do not contradict.
fn target_rank(asked: &Target, target: &Target) -> Option<u8> {
    let agrees =
        |feature| asked.choice(feature).zip(target.choice(feature)).is_none_or(|(one, other)| one == other);
    match agrees(Feature::Xnack) && agrees(Feature::Sramecc) {
        true if asked.id() == target.id() => Some(0),
        true if asked.processor == target.processor => Some(1),
        true if target.processor.covers(asked.processor) => Some(2),
        _ => None,
    }
}

/// The demangled name, then that without parameters, template arguments and namespaces, then any part.
fn name_rank(wanted: &str, symbol: &str) -> Option<u8> {
    // Demanglers differ in their spaces.
    let squeezed = |name: &str| name.replace(' ', "");
    let (wanted, whole) = (squeezed(wanted), squeezed(&demangled(symbol)));
    if !whole.contains(&wanted) {
        return symbol.contains(&wanted).then_some(4);
    }
    let bare = demangle(symbol, DemangleOptions::new().no_params().no_return_type());
    let bare = squeezed(bare.as_deref().unwrap_or(symbol));
    let template = bare.split('<').next().unwrap_or_default();
    let names = [&whole, &bare, template, template.rsplit("::").next().unwrap_or_default()];
    Some(names.iter().position(|name| **name == wanted).unwrap_or(4) as u8)
}

fn listed_names(names: Vec<&str>) -> String {
    let shown = |(index, name): (usize, &str)| {
        if index < MOST_LISTED { format!("\n  {}", demangled(name)) } else { String::new() }
    };
    listed(names.into_iter().enumerate().map(shown).collect(), "")
}

fn listed(items: Vec<String>, separator: &str) -> String {
    match items.len().checked_sub(MOST_LISTED).filter(|&more| more > 0 && separator.is_empty()) {
        Some(more) => format!("{}\n  and {more} more, which `wavefence disasm --list` gives", items.concat()),
        None => items.join(separator),
    }
}
