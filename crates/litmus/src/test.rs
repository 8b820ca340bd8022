//! A test: its threads, its locations, what is observed of it, and its question.

use std::fmt::Write;

use wavefence_ir::{CallingConvention, Function, InstKind, Module, Type, ValueKind};
use wavefence_isa::{RegFile, RegRange};
use wavefence_text::{Diagnostic, Span, counted};

use crate::condition::{Condition, Names, is_in_name};
use crate::header::{self, Word};
use crate::slips;

const MOST_THREADS: usize = 8;
const MOST_LOCATIONS: usize = 15;
const MOST_COLUMNS: usize = 32;
/// The floats that `; size:` can name, with their bytes.
const FLOATS: [(&str, u8); 2] = [("float", 4), ("double", 8)];

pub(crate) type Read<T> = Result<T, Box<Diagnostic>>;

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub(crate) threads: Vec<Thread>,
    pub(crate) locations: Vec<Location>,
    pub(crate) columns: Vec<Column>,
    pub(crate) condition: Option<Condition>,
    /// The condition as it was written.
    pub(crate) question: String,
    is_ir: bool,
    /// What looks like a slip in its headers.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    pub name: String,
    pub span: Span,
    pub agent: u64,
    pub workgroup: u64,
    /// In IR, one for each parameter.
    pub bindings: Vec<Binding>,
}

/// The registers that hold the address of a location.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub registers: RegRange,
    pub location: usize,
}

/// A binding as it is written, before its location is looked up.
struct Parameter {
    registers: RegRange,
    name: String,
    span: Span,
}

impl Thread {
    pub fn binds(&self, location: usize) -> bool {
        self.bindings.iter().any(|binding| binding.location == location)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Location {
    /// With its `%`.
    pub name: String,
    /// Where it is first named.
    pub span: Span,
    pub is_lds: bool,
    /// Its size, where the test states it. Otherwise its accesses show it.
    pub bytes: Option<u8>,
    pub initial: u64,
    pub is_float: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub source: Source,
    /// Of a register. A location has its own.
    is_float: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// `field` is its place in the value that a function of IR returns.
    Register {
        thread: usize,
        registers: RegRange,
        bits: u32,
        field: usize,
    },
    Memory(usize),
}

/// The bits of a number with a point, as a float of this width.
fn float_bits(word: Word, value: f64, bits: u32) -> Read<u64> {
    match bits {
        32 => Ok((value as f32).to_bits().into()),
        64 => Ok(value.to_bits()),
        _ => Err(word.error(format!(
            "a number with a point has 32 or 64 bits, and this value has {bits}; give its bits"
        ))),
    }
}

impl Location {
    /// The bits of a number that stands for its value. One with a point makes it a float.
    fn literal(&mut self, word: Word) -> Read<u64> {
        let Some(value) = word.float() else { return word.number() };
        self.is_float = true;
        float_bits(word, value, 8 * u32::from(*self.bytes.get_or_insert(4)))
    }

    pub fn mixed_sizes(&self, here: u8, elsewhere: u8) -> String {
        let here = counted(here.into(), "byte", "bytes");
        format!(
            "`{}` is accessed as {here} here and as {elsewhere} elsewhere; the model has no mixed sizes",
            self.name
        )
    }
}

impl Thread {
    pub fn shares_workgroup(&self, other: &Thread) -> bool {
        (self.agent, self.workgroup) == (other.agent, other.workgroup)
    }
}

impl Test {
    /// Reads the headers of assembly or, with its module, of IR.
    pub fn read(source: &str, module: Option<&Module>) -> Result<Test, Box<Diagnostic>> {
        let mut test = Test { is_ir: module.is_some(), ..Test::default() };
        let headers = slips::headers(source, module, &mut test.warnings);
        let lines = |wanted| headers.iter().filter(move |line| line.key == wanted).map(|line| line.rest);
        for line in lines("thread") {
            test.add_thread(line, module)?;
        }
        if test.threads.is_empty() {
            let error = Diagnostic::error(Span::default(), "a litmus test needs a thread");
            return Err(error.with_help("name a function or a label in a comment: `; thread: NAME`").into());
        }
        for word in lines("size").flat_map(Word::words) {
            let (name, value) = word.assignment()?;
            let location = test.location(name)?;
            let float = FLOATS.iter().find(|(name, _)| *name == value.text).map(|&(_, bytes)| bytes);
            let integer = value.number().ok().filter(|it| matches!(it, 1 | 2 | 4 | 8)).map(|it| it as u8);
            let wrong = || value.error("a location has 1, 2, 4 or 8 bytes, or is a `float` or a `double`");
            test.locations[location].bytes = Some(float.or(integer).ok_or_else(wrong)?);
            test.locations[location].is_float = float.is_some();
        }
        if let Some(module) = module {
            test.global_variable(module).map_or(Ok(()), Err)?;
            test.add_sizes(module)?;
        }
        for word in lines("init").flat_map(Word::words) {
            let (name, value) = word.assignment()?;
            let location = test.location(name)?;
            test.locations[location].initial = test.locations[location].literal(value)?;
            test.warn_of_integer(value, test.locations[location].is_float);
        }
        for word in lines("show").flat_map(Word::words) {
            test.column(word)?;
        }
        for line in lines("exists") {
            if test.condition.is_some() {
                return Err(line.error("a test has one `exists` line; join conditions with `&&` or `||`"));
            }
            let condition = Condition::parse(line, &mut test)?;
            (test.condition, test.question) = (Some(condition), line.text.into());
        }
        if test.condition.is_none() {
            let error = Diagnostic::error(Span::default(), "a litmus test needs a question");
            return Err(error.with_help("ask it in a comment, such as `; exists: %count == 1`").into());
        }
        test.warnings.extend(slips::lone_locations(&test));
        test.warnings.extend(module.map(|module| slips::idle_functions(&test, module)).unwrap_or_default());
        Ok(test)
    }

    /// The words of a text's headers. Two texts with the same ones ask the same question.
    pub fn headers(source: &str) -> Vec<&str> {
        let lines = header::lines(source).filter(|line| line.is_exact || line.has_shape());
        lines.flat_map(|line| [line.key].into_iter().chain(line.rest.words().map(|it| it.text))).collect()
    }

    pub fn is_ir(&self) -> bool {
        self.is_ir
    }

    pub fn has_thread(&self, name: &str) -> bool {
        self.threads.iter().any(|thread| thread.name == name)
    }

    /// The headers of the same test in assembly.
    pub fn assembly_headers(&self) -> String {
        let in_assembly = |column: &Column| match column.source {
            Source::Register { thread, registers, .. } => {
                format!("{}.{registers}", self.threads[thread].name)
            }
            Source::Memory(_) => column.name.clone(),
        };
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        for Thread { name, agent, workgroup, bindings, .. } in &self.threads {
            let agent = if *agent == 0 { String::new() } else { format!(" agent={agent}") };
            _ = write!(text, "; thread: {name}{agent} workgroup={workgroup}");
            for &Binding { registers, location } in bindings {
                _ = write!(text, " {registers}={}", self.locations[location].name);
            }
            text.push('\n');
        }
        for location in self.locations.iter().filter(|it| it.initial != 0) {
            _ = writeln!(text, "; init: {}={}", location.name, location.initial as i64);
        }
        for Location { name, bytes, is_float, .. } in &self.locations {
            match (FLOATS.iter().find(|(_, size)| *is_float && Some(*size) == *bytes), bytes) {
                (Some((float, _)), _) => _ = writeln!(text, "; size: {name}={float}"),
                (None, Some(bytes @ ..4)) => _ = writeln!(text, "; size: {name}={bytes}"),
                (None, _) => {}
            }
        }
        _ = writeln!(text, "; show: {}", self.columns.iter().map(in_assembly).collect::<Vec<_>>().join(" "));
        text += "; exists: ";
        for piece in self.question.split_inclusive(|it| !is_in_name(it)) {
            let name = piece.trim_end_matches(|it| !is_in_name(it));
            let column = self.columns.iter().find(|it| it.name == name);
            text.extend([&column.map_or(name.into(), in_assembly), &piece[name.len()..]]);
        }
        text + "\n"
    }

    fn add_thread(&mut self, line: Word, module: Option<&Module>) -> Read<()> {
        let mut words = line.words();
        let word =
            words.next().ok_or_else(|| line.error("a thread needs the name of a function or label"))?;
        let name = word.text.trim_start_matches('@');
        if self.threads.len() == MOST_THREADS {
            return Err(word.error(format!("the test is past the limit of {MOST_THREADS} threads")));
        }
        if self.threads.iter().any(|it| it.name == name) {
            return Err(word.error(format!("`{name}` is a thread already; give each its own code")));
        }
        let mut thread =
            Thread { name: name.into(), span: word.span(), agent: 0, workgroup: 0, bindings: Vec::new() };
        let mut bindings = Vec::new();
        for word in words {
            let (key, value) = word.assignment()?;
            match (key.text, registers_named(key.text)) {
                ("agent", _) => thread.agent = value.number()?,
                ("workgroup", _) => thread.workgroup = value.number()?,
                (_, Some(registers)) if module.is_none() && value.text.starts_with('%') => {
                    bindings.push(Parameter { registers, name: value.text.to_owned(), span: value.span() });
                }
                _ if module.is_some() => return Err(key.error("expected `agent=N` or `workgroup=N`")),
                _ => {
                    return Err(
                        word.error("expected `agent=N`, `workgroup=N`, `v[0:1]=%global` or `v0=%lds`")
                    );
                }
            }
        }
        if let Some(module) = module {
            let function = module.functions.iter().find(|it| it.name == name && !it.is_declaration());
            let function = function.ok_or_else(|| word.error(format!("the text defines no `@{name}`")))?;
            bindings = parameters(module, function)?;
            self.add_results(module, function)?;
        }
        for Parameter { registers, name, span } in bindings {
            if thread.bindings.iter().any(|binding| binding.registers.overlaps(registers)) {
                return Err(
                    Diagnostic::error(span, format!("{registers} holds another address already")).into()
                );
            }
            let location = self.bind(&thread, name, span, registers.len == 1);
            thread
                .bindings
                .push(Binding { registers, location: location.map_err(|why| Diagnostic::error(span, why))? });
        }
        self.threads.push(thread);
        Ok(())
    }

    fn bind(&mut self, thread: &Thread, name: String, span: Span, is_lds: bool) -> Result<usize, String> {
        let Some(index) = self.locations.iter().position(|it| it.name == name) else {
            if self.locations.len() == MOST_LOCATIONS {
                return Err(format!("the test is past the limit of {MOST_LOCATIONS} locations"));
            }
            self.locations.push(Location { name, span, is_lds, bytes: None, initial: 0, is_float: false });
            return Ok(self.locations.len() - 1);
        };
        let mut users = self.threads.iter().filter(|thread| thread.binds(index));
        if self.locations[index].is_lds != is_lds {
            Err(format!("`{name}` is in LDS in one place, and in global memory in another"))
        } else if is_lds && users.any(|user| !user.shares_workgroup(thread)) {
            Err(format!("`{name}` is in LDS, which two workgroups cannot share"))
        } else {
            Ok(index)
        }
    }

    /// Machine code does not show the size of a location that is less than a word, so it is taken from the IR.
    fn add_sizes(&mut self, module: &Module) -> Read<()> {
        for thread in &self.threads {
            let Some(function) = module.functions.iter().find(|it| it.name == thread.name) else { continue };
            for inst in &function.insts {
                let (mut pointer, ty) = match inst.kind {
                    InstKind::Load { pointer, .. } => (pointer, inst.ty),
                    InstKind::Store { pointer, value, .. }
                    | InstKind::AtomicRmw { pointer, value, .. }
                    | InstKind::CmpXchg { pointer, new: value, .. } => (pointer, value.ty),
                    _ => continue,
                };
                if let ValueKind::Inst(id) = pointer.kind()
                    && let InstKind::Cast { value, .. } = function[id].kind
                {
                    pointer = value;
                }
                let (ValueKind::Argument(at), bytes @ 1..=8) = (pointer.kind(), module.types.store_size(ty))
                else {
                    continue;
                };
                let location = &mut self.locations[thread.bindings[at as usize].location];
                location.is_float |= matches!(module[ty], Type::Float(_));
                let size = *location.bytes.get_or_insert(bytes as u8);
                if u64::from(size) != bytes {
                    return Err(Diagnostic::error(inst.span, location.mixed_sizes(bytes as u8, size)).into());
                }
            }
        }
        Ok(())
    }

    /// The calling convention returns each field in the next VGPRs.
    fn add_results(&mut self, module: &Module, function: &Function) -> Read<()> {
        let fields = match &module[function.return_type] {
            Type::Void => Vec::new(),
            Type::Struct { fields, .. } => fields.to_vec(),
            &Type::Array { len, element } if len <= 16 => vec![element; len as usize],
            _ => vec![function.return_type],
        };
        let mut first = 0;
        for (field, &ty) in fields.iter().enumerate() {
            let bits = match module[ty] {
                Type::Int { bits } => bits,
                Type::Float(kind) => kind.bits(),
                _ => u32::MAX,
            };
            if bits > 64 || field == 16 {
                let message = "a thread returns numbers of up to 64 bits, with a limit of 16 in a structure";
                return Err(Diagnostic::error(function.name_span, message).into());
            }
            let registers = RegRange::new(RegFile::Vgpr, first, bits.div_ceil(32) as u8);
            first = registers.end();
            let suffix = if ty == function.return_type { String::new() } else { format!(".{field}") };
            let source = Source::Register { thread: self.threads.len(), registers, bits, field };
            let is_float = matches!(module[ty], Type::Float(_));
            self.columns.push(Column { name: format!("{}{suffix}", function.name), source, is_float });
        }
        Ok(())
    }

    fn location(&self, name: Word) -> Read<usize> {
        let found = self.locations.iter().position(|it| it.name == name.text);
        found.ok_or_else(|| name.error(format!("no thread has a location `{}`", name.text)))
    }

    pub(crate) fn is_float(&self, column: &Column) -> bool {
        match column.source {
            Source::Register { .. } => column.is_float,
            Source::Memory(location) => self.locations[location].is_float,
        }
    }

    /// An integer stands for a float's bits, which whoever writes a small one does not mean.
    fn warn_of_integer(&mut self, number: Word, is_float: bool) {
        if is_float && number.text.parse::<i16>().is_ok_and(|it| it != 0) {
            let warning = Diagnostic::warning(
                number.span(),
                format!("`{}` is read as the bits of a float", number.text),
            );
            self.warnings.push(warning.with_help(format!("the number is `{}.0`", number.text)));
        }
    }
}

impl Names for Test {
    fn literal(&mut self, number: Word, column: usize) -> Read<u64> {
        self.warn_of_integer(number, self.is_float(&self.columns[column]));
        match (self.columns[column].source, number.float()) {
            (Source::Memory(location), _) => self.locations[location].literal(number),
            (Source::Register { bits, .. }, Some(value)) => {
                self.columns[column].is_float = true;
                float_bits(number, value, bits)
            }
            (Source::Register { .. }, None) => number.number(),
        }
    }

    fn column(&mut self, name: Word) -> Read<usize> {
        if let Some(known) = self.columns.iter().position(|it| it.name == name.text) {
            return Ok(known);
        }
        let register = || {
            let (thread, registers) = name.text.rsplit_once('.')?;
            let thread = self.threads.iter().position(|it| it.name == thread)?;
            let registers = registers_named(registers)?;
            Some(Source::Register { thread, registers, bits: 32 * u32::from(registers.len), field: 0 })
        };
        let source = if name.text.starts_with('%') {
            Source::Memory(self.location(name)?)
        } else if self.is_ir {
            let known: Vec<_> = self.columns.iter().map(|it| format!("`{}`", it.name)).collect();
            let known = if known.is_empty() { "nothing".into() } else { known.join(", ") };
            return Err(name.error(format!("no thread returns `{}`; the test has {known}", name.text)));
        } else {
            register().ok_or_else(|| name.error("expected `THREAD.v0`, `THREAD.s0` or `%LOCATION`"))?
        };
        if self.columns.len() >= MOST_COLUMNS {
            return Err(name.error(format!("the test is past the limit of {MOST_COLUMNS} observed values")));
        }
        self.columns.push(Column { name: name.text.into(), source, is_float: false });
        Ok(self.columns.len() - 1)
    }
}

/// The calling convention passes each pointer in the next VGPRs.
fn parameters(module: &Module, function: &Function) -> Read<Vec<Parameter>> {
    let refuse = |span, message: &str| Err(Diagnostic::error(span, message).into());
    let header = function.name_span;
    if !matches!(function.calling_convention, CallingConvention::C | CallingConvention::Fast) {
        return refuse(header, "a thread is an ordinary function, and not a kernel or a shader");
    }
    if function.parameters.len() > MOST_LOCATIONS {
        return refuse(header, &format!("the test is past the limit of {MOST_LOCATIONS} locations"));
    }
    let (mut bindings, mut first) = (Vec::new(), 0);
    for parameter in &function.parameters {
        let len = match module[parameter.ty] {
            Type::Pointer { address_space: 0 | 1 } => 2,
            Type::Pointer { address_space: 3 } => 1,
            _ => return refuse(parameter.span, "a thread's parameter is a flat, global or LDS pointer"),
        };
        let is_plain = parameter.name.chars().all(|it| is_in_name(it) && !",;".contains(it));
        if parameter.name.is_empty() || !is_plain || parameter.attributes.inreg {
            return refuse(parameter.span, "a thread's parameter has a plain name, and is not `inreg`");
        }
        bindings.push(Parameter {
            registers: RegRange::new(RegFile::Vgpr, first, len),
            name: format!("%{}", parameter.name),
            span: parameter.span,
        });
        first += u16::from(len);
    }
    Ok(bindings)
}

/// One or two VGPRs or SGPRs.
fn registers_named(text: &str) -> Option<RegRange> {
    let (file, count) = match text.chars().next()? {
        'v' => (RegFile::Vgpr, 256),
        's' => (RegFile::Sgpr, 106),
        _ => return None,
    };
    let numbers = text[1..].strip_prefix('[').map_or(Some(&text[1..]), |it| it.strip_suffix(']'))?;
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
    let more = last.checked_sub(first).filter(|&more| more < 2 && last < count)?;
    Some(RegRange::new(file, first, more as u8 + 1))
}
