//! Reads assembly text.
//!
//! One pass expands macros and builds the program. What needs the whole text waits for its end:
//! operands that name later symbols, the bounds of functions, and jumps by a distance.

mod addresses;
mod arguments;
mod conditions;
mod cursor;
mod data_in_code;
mod debug_lines;
mod declared;
mod directives;
mod disassembly;
mod encodings;
mod expression;
mod fitting;
mod fixed_distances;
mod functions;
mod instruction;
mod jumps;
mod kernels;
mod label_differences;
mod labels;
mod limits;
mod listing;
mod macros;
mod mapped;
mod mir;
mod modifiers;
mod number;
mod operand;
mod problem;
mod references;
mod sections;
mod statement;
mod statement_cache;
mod symbols;
mod tables;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavefence_isa::Target;
use wavefence_text::{Diagnostic, MAX_SOURCE_BYTES, Span};

use self::cursor::Cursor;
pub use self::data_in_code::{Encoded, Split};
pub use self::declared::declared_target;
pub use self::disassembly::from_disassembly;
pub use self::fitting::fitting_processors;
use self::mapped::{Piece, View};
pub use self::mir::mir_refusal;
use self::problem::{Problem, Problems};
use wavefence_machine::{ExpansionId, FixedDistance, InstId, Origin, Program, SourceMap};

/// A text, and all else that it can see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input<'t> {
    pub text: &'t str,
    /// The name and the text of each file that `.include` can read.
    pub includes: &'t [(&'t str, &'t str)],
    /// As the assembler's `--defsym`. See [`integer`].
    pub symbols: &'t [(&'t str, i64)],
}

impl<'t> From<&'t str> for Input<'t> {
    fn from(text: &'t str) -> Input<'t> {
        Input { text, ..Input::default() }
    }
}

#[derive(Debug)]
pub struct Parsed<'t> {
    /// An instruction with an error stands in it as [`Opaque::Unreadable`](wavefence_machine::Opaque).
    pub program: Program,
    pub sources: SourceMap<'t>,
    pub dialect: Dialect,
    pub diagnostics: Vec<Diagnostic>,
    /// Each also has its diagnostic: an error, or a warning where the linker could supply the symbol.
    pub needs: Vec<Need>,
    /// False where reading stopped early, or an error may have changed which code there is. Findings
    /// on such a program mean nothing.
    pub is_whole: bool,
    /// The first condition, or symbol from outside, that may give another build other code.
    pub varies_at: Option<Span>,
    pub fixed_distances: Vec<FixedDistance>,
    /// The instructions that are not spelt out, in order.
    pub encoded: Vec<Encoded>,
    /// Whether the text has lines for the C preprocessor, which were passed over.
    pub needs_preprocessor: bool,
    /// Whether it uses a symbol that tells the processor.
    asks_for_processor: bool,
}

/// What the text needs and the input lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Include(String),
    Symbol(String),
}

/// The tool whose layout the text has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What an assembler takes.
    Source,
    Objdump,
    Clrx,
    Rga,
    Aco,
    Debugger,
}

/// A target that the text names, in the terms of [`Target::parse`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredTarget {
    /// May be a target ID: `gfx90a:xnack-`.
    pub mcpu: String,
    pub mtriple: Option<String>,
    /// Such as `.amdgcn_target`.
    pub origin: &'static str,
    pub span: Span,
}

pub fn read<'t>(input: impl Into<Input<'t>>, target: &Target) -> Parsed<'t> {
    read_with(input.into(), target, Manner { most_errors: limits::REPEATED_ERRORS, takes_encodings: true })
}

#[derive(Clone, Copy)]
struct Manner {
    /// Reading stops at the error with this number.
    most_errors: usize,
    /// Whether the encodings in a listing's comments count.
    takes_encodings: bool,
}

fn read_with<'t>(input: Input<'t>, target: &Target, manner: Manner) -> Parsed<'t> {
    let sources = SourceMap::new(input.text, input.includes);
    let read = |wave_sizes| {
        let mut reader = Reader::new(&sources, Program::new(*target));
        reader.program.reserve_for(input.text.len().min(MAX_SOURCE_BYTES));
        (reader.manner, reader.data_in_code.wave_sizes) = (manner, wave_sizes);
        for &(name, value) in input.symbols {
            reader.symbols.set(name, value);
        }
        reader.read_all();
        reader.find_functions();
        reader
    };
    // How data decodes depends on the wave size, and the descriptor that gives it follows the code.
    let reader = read(Vec::new());
    let reader = reader.corrected_wave_sizes().map_or(reader, read);
    reader.finish(input.symbols, SourceMap::new(input.text, input.includes))
}

impl Parsed<'_> {
    /// The address that a listing gives an instruction.
    pub fn address(&self, id: InstId) -> Option<u64> {
        let id = InstId(id.0 - u32::from(self.program.is_second_half(id)));
        addresses::listed(&self.program, &self.sources, id).address
    }

    /// What the listing of a thread trace says of an instruction.
    pub fn measurement(&self, id: InstId) -> Option<crate::Measurement> {
        let origin = Some(self.program.origin(id)).filter(|it| it.expansion.is_none())?;
        crate::Measurement::in_comment(addresses::rest_of_line(
            self.sources.files()[0].text,
            origin.span.end as usize,
        ))
    }
}

/// Appends inline assembly, with its operands filled in, to a program under construction. Every
/// instruction and every diagnostic gets `span`. Labels and macros are the snippet's own.
pub fn read_inline(program: &mut Program, text: &str, span: Span) -> Inline {
    let sources = SourceMap::new(text, &[]);
    let (first, jumps, expansions) = (program.end(), program.numeric_jumps.len(), program.expansions.len());
    let mut reader = Reader::new(&sources, std::mem::replace(program, Program::new(program.target)));
    reader.is_inline = true;
    reader.read_all();
    *program = reader.program;
    let start = |id| {
        let origin = program.origin(id);
        origin.expansion.is_none().then_some(origin.span.start as usize)
    };
    let starts = program.ids_from(first).map(start).collect();
    program.set_origins_from(first, span.into());
    program.numeric_jumps.truncate(jumps);
    program.expansions.truncate(expansions);
    let moved = |diagnostic| Diagnostic { span, related: Vec::new(), ..diagnostic };
    let diagnostics = reader.problems.diagnostics.into_iter().map(moved).collect();
    Inline { starts, diagnostics, expanded_bytes: reader.expanded_bytes }
}

/// What [`read_inline`] found.
pub struct Inline {
    /// Where each instruction starts in the text. Absent if one comes from a macro or a repeat.
    pub starts: Option<Vec<usize>>,
    /// What its macros and repeats have counted towards their limit.
    pub expanded_bytes: usize,
    pub diagnostics: Vec<Diagnostic>,
}

/// The value of a symbol as a user gives it: `12`, `-1`, `0x10`.
pub fn integer(text: &str) -> Option<i64> {
    let mut cursor = Cursor::over(text.trim());
    let is_negative = cursor.take(b'-');
    match cursor.number() {
        Ok(number::Number::Integer(value)) if cursor.is_done() => {
            Some(if is_negative { value.wrapping_neg() } else { value })
        }
        _ => None,
    }
}

struct Reader<'s> {
    sources: &'s SourceMap<'s>,
    program: Program,
    /// The program's target, in the wave size that the last instructions have asked for.
    target: Target,
    dialect: Dialect,
    listing: listing::Listing,
    /// Whether the text is a snippet in a function that a compiler is writing.
    is_inline: bool,
    problems: Problems,
    manner: Manner,
    stop: Option<Stop>,

    symbols: symbols::Symbols,
    labels: labels::Labels,
    sections: sections::Sections,
    data_in_code: data_in_code::DataInCode,
    encodings: encodings::Encodings,
    kernels: kernels::Kernels,
    bounds: functions::Bounds,
    jumps: jumps::Jumps,
    offsets: label_differences::Offsets,
    distances: fixed_distances::Distances,
    cache: statement_cache::StatementCache,
    /// Operands and data whose values have to wait for the end of the text.
    pending: Vec<references::Pending>,

    conditions: conditions::Conditions,
    macros: FxHashMap<Box<str>, Rc<macros::Macro>>,
    /// Whether `.altmacro` holds.
    alternate_macros: bool,
    /// For each included file, by its start, the name that first led to it.
    included_as: FxHashMap<u32, Box<str>>,
    macro_calls: u32,
    expanded_bytes: usize,
    expansion: Option<ExpansionId>,
    /// How many macros, repeats and includes are being read.
    nesting: usize,
    /// The same without the includes.
    open_bodies: usize,
}

/// Why no further statement is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stop {
    ExitMacro,
    End,
}

impl<'s> Reader<'s> {
    fn new(sources: &'s SourceMap<'s>, program: Program) -> Reader<'s> {
        Reader {
            sources,
            target: program.target,
            labels: labels::Labels::new(&program),
            program,
            dialect: Dialect::Source,
            listing: Default::default(),
            is_inline: false,
            problems: Problems::default(),
            manner: Manner { most_errors: limits::REPEATED_ERRORS, takes_encodings: false },
            stop: None,
            symbols: Default::default(),
            sections: Default::default(),
            data_in_code: Default::default(),
            encodings: Default::default(),
            kernels: Default::default(),
            bounds: Default::default(),
            jumps: Default::default(),
            offsets: Default::default(),
            distances: Default::default(),
            cache: Default::default(),
            pending: Vec::new(),
            conditions: Default::default(),
            macros: FxHashMap::default(),
            alternate_macros: false,
            included_as: FxHashMap::default(),
            macro_calls: 0,
            expanded_bytes: 0,
            expansion: None,
            nesting: 0,
            open_bodies: 0,
        }
    }

    fn read_all(&mut self) {
        let files = self.sources.files();
        if files.iter().map(|file| file.text.len()).sum::<usize>() > MAX_SOURCE_BYTES {
            let message = format!("the text is longer than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
            return self.report(Problem::new(Span::default(), message).fatal());
        }
        let text = files[0].text;
        if !self.is_inline {
            self.dialect = listing::dialect_of(text);
            self.cache = statement_cache::StatementCache::new(text.len());
            self.symbols.reserve_for(text.len());
        }
        if self.manner.takes_encodings {
            self.judge_encodings(text);
        }
        self.statements(View { text, pieces: &Piece::FIRST_FILE });
        self.report_open_blocks();
        self.report_overruled_spellings();
        self.resolve_pending();
        self.resolve_jumps();
        self.find_tables();
    }

    fn finish<'t>(mut self, given: &[(&str, i64)], sources: SourceMap<'t>) -> Parsed<'t> {
        let (varies_at, mut fixed_distances) = (self.varies_at(given), self.fixed_distances());
        fixed_distances.extend(self.inseparable_data());
        let Problems { diagnostics, needs, is_partial, .. } = self.problems;
        Parsed {
            program: self.program,
            sources,
            dialect: self.dialect,
            diagnostics,
            needs,
            is_whole: !is_partial,
            varies_at,
            fixed_distances,
            encoded: self.data_in_code.encoded,
            needs_preprocessor: self.conditions.first_preprocessed.is_some(),
            asks_for_processor: self.labels.asks_for_processor,
        }
    }

    fn origin(&self, span: Span) -> Origin {
        Origin { span, expansion: self.expansion }
    }
}
