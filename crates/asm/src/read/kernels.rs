//! Kernel descriptors, code object v2 headers, and the arguments in the metadata.

use rustc_hash::FxHashMap;
use wavefence_text::{Span, is_blank};

use super::cursor::{Cursor, quoted};
use super::problem::{Parse, Problem};
use super::symbols::{Declared, SymbolId, Value};
use super::{Reader, integer};
use wavefence_machine::{Descriptor, DescriptorField, InstId, KernelArgument};

type Fields = Vec<(DescriptorField, Value)>;

#[derive(Default)]
pub(super) struct Kernels {
    open: Option<(SymbolId, Span)>,
    described: FxHashMap<SymbolId, Fields>,
    /// A header stands right before its kernel's first instruction.
    pub headers: FxHashMap<InstId, Fields>,
    metadata: FxHashMap<String, Descriptor>,
}

impl Kernels {
    pub fn open_span(&self) -> Option<Span> {
        self.open.map(|(_, span)| span)
    }
}

/// The items of a YAML list that starts on the first of these lines, in block style or in flow style.
fn three_numbers<'t>(lines: impl Iterator<Item = &'t str>) -> Option<[u32; 3]> {
    let code = lines.take(4).filter_map(|line| line.split(['#', ';', '/']).next());
    let words = code.flat_map(|line| line.split(|c| is_blank(c) || ":-,[]".contains(c)));
    let mut numbers = words.filter(|word| !word.is_empty()).map(|word| u32::try_from(integer(word)?).ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

impl<'t> Cursor<'t> {
    /// The lines up to `.end_` and the directive's name, which are not assembly.
    pub fn foreign_block(&mut self, start: usize, directive: &str) -> Parse<&'t str> {
        let (span, closer) = (self.span_since(start), format!(".end_{}", &directive[1..]));
        self.skip_line();
        let first = self.at;
        let Some(length) = memchr::memmem::find(self.rest().as_bytes(), closer.as_bytes()) else {
            return Err(Problem::new(span, format!("this is never closed with `{closer}`")).fatal());
        };
        self.at += length;
        Ok(self.since(first))
    }
}

impl Reader<'_> {
    pub(super) fn open_descriptor(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let name = cursor.name()?;
        self.declare(name, Declared::Kernel);
        let id = self.symbols.intern(name);
        self.kernels.described.insert(id, Fields::new());
        self.kernels.open = Some((id, cursor.span_since(start)));
        Ok(())
    }

    pub(super) fn close_descriptor(&mut self, cursor: &Cursor, start: usize) -> Parse<()> {
        self.kernels
            .open
            .take()
            .map(drop)
            .ok_or_else(|| cursor.problem(start, "no `.amdhsa_kernel` is open here"))
    }

    pub(super) fn descriptor_field(&mut self, cursor: &mut Cursor, start: usize, name: &str) -> Parse<()> {
        let Some((kernel, _)) = self.kernels.open else {
            return Err(cursor.problem(start, "this belongs after an `.amdhsa_kernel`").warning());
        };
        let Some(field) = DescriptorField::named(name) else {
            let message = format!(
                "LLVM 24 has no {}, and it is passed over: the text may be newer than wavefence",
                quoted(cursor.since(start))
            );
            return Err(cursor.problem(start, message).warning());
        };
        let value = self.expression(cursor)?;
        self.kernels.described.entry(kernel).or_default().push((field, value));
        Ok(())
    }

    /// `.amd_kernel_code_t` and its lines of `key = value`.
    pub(super) fn kernel_header(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let (span, mut fields) = (cursor.span_since(start), Fields::new());
        loop {
            cursor.skip_statement();
            if cursor.is_done() {
                return Err(Problem::new(span, "this is never closed with `.end_amd_kernel_code_t`").fatal());
            }
            cursor.skip_blanks();
            let key = cursor.word();
            if key == ".end_amd_kernel_code_t" {
                self.kernels.headers.insert(self.program.end(), fields);
                return Ok(());
            }
            if let Some(field) = DescriptorField::named_in_header(key).filter(|_| cursor.eat(b'=')) {
                match self.expression(cursor) {
                    Ok(value) => fields.push((field, value)),
                    Err(problem) => self.report(problem),
                }
            }
        }
    }

    /// Takes each kernel's arguments from the YAML, in block style or in flow style.
    pub(super) fn metadata(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let yaml = cursor.foreign_block(start, ".amdgpu_metadata")?;
        let mut kernels: Vec<(&str, Descriptor)> = Vec::new();
        // The columns of a kernel's dash and of its keys, and whether the last key was `.args`.
        let (mut dash_column, mut key_column, mut in_arguments) = (None, 0, false);
        let mut lines = yaml.lines().skip_while(|line| !line.contains("amdhsa.kernels")).skip(1);
        while let Some(line) = lines.next() {
            let item = line.trim_start_matches(is_blank);
            let keys = item.trim_start_matches(|c| c == '-' || c == '{' || is_blank(c));
            let column_of = |rest: &str| line[..line.len() - rest.len()].chars().count();
            if item.starts_with("amdhsa.") {
                break;
            }
            if item.starts_with('-') && *dash_column.get_or_insert(column_of(item)) == column_of(item) {
                kernels.push(Default::default());
                key_column = column_of(keys);
            }
            let Some((name, kernel)) = kernels.last_mut().filter(|_| keys.starts_with('.')) else { continue };
            let is_own = column_of(keys) <= key_column;
            if is_own {
                in_arguments = keys.starts_with(".args");
            } else if in_arguments && item.starts_with(['-', '{']) {
                kernel.arguments.push(KernelArgument::default());
            }
            if let Some((_, rest)) = keys.split_once(".reqd_workgroup_size") {
                kernel.reqd_workgroup_size = three_numbers([rest].into_iter().chain(lines.clone()));
            }
            for (key, value) in keys.split(',').filter_map(|pair| pair.split_once(':')) {
                let value =
                    value.split(['}', '#', ';']).next().unwrap_or_default().trim().trim_matches(['"', '\'']);
                let number = || integer(value).and_then(|value| u32::try_from(value).ok());
                match (key.trim(), kernel.arguments.last_mut().filter(|_| in_arguments && !is_own)) {
                    (".name", None) if is_own && name.is_empty() => *name = value,
                    (".symbol", None) if is_own => *name = value.strip_suffix(".kd").unwrap_or(value),
                    (".max_flat_workgroup_size", None) => kernel.max_flat_workgroup_size = number(),
                    (".offset", Some(argument)) => argument.offset = number().unwrap_or(0),
                    (".size", Some(argument)) => argument.size = number().unwrap_or(0),
                    (".value_kind", Some(argument)) => argument.value_kind = value.into(),
                    _ => {}
                }
            }
        }
        self.kernels.metadata.extend(kernels.into_iter().map(|(name, kernel)| (name.into(), kernel)));
        Ok(())
    }

    /// The descriptor of the function with this name and this first instruction.
    pub(super) fn take_descriptor(
        &mut self,
        name: Option<SymbolId>,
        start: InstId,
    ) -> Option<Box<Descriptor>> {
        let described = name.and_then(|name| self.kernels.described.remove(&name));
        let fields = described.or_else(|| self.kernels.headers.remove(&start))?;
        let metadata = name.and_then(|name| self.kernels.metadata.remove(&*self.symbols[name].name));
        let mut descriptor = metadata.unwrap_or_default();
        for (field, value) in fields {
            if let Ok(value) = self.symbols.evaluate(value) {
                descriptor.set(field, value);
            }
        }
        Some(Box::new(descriptor))
    }
}
