//! Decodes the instructions that a section of code has as data: `.long` and its kin.
//!
//! Bytes are decoded as they come. Those that are not yet a whole instruction stand in the program as data,
//! and are taken back if more data follows at once. [`tables`](super::tables) later finds what was no code after all.

use rustc_hash::FxHashSet;
use wavefence_isa::decode::{Decoded, Decoder, Undecoded};
use wavefence_machine::{DistanceKind, FixedDistance, InstId, Opaque, Origin};
use wavefence_text::Span;

use super::Reader;
use super::instruction::in_other_wave_size;
use super::problem::Parse;

/// One value of a directive.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// The value alone. Empty where the text has none of its own for these bytes, as in `.fill`.
    pub span: Span,
    /// From the end of the value before it in its directive, if there is one.
    pub separator: Option<Span>,
    pub size: usize,
    /// False for an address, or for a symbol that is defined later.
    pub is_known: bool,
}

/// An instruction that the text gives as data, or by the encoding in a listing's comment.
#[derive(Clone, Copy, Debug)]
pub struct Encoded {
    pub inst: InstId,
    pub size: u32,
    /// Where it follows another instruction in one directive, how to part the two.
    pub split: Option<Split>,
    /// How many bytes its first value has.
    pub width: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// The comma before the instruction's first value, with its blanks.
    pub separator: Span,
    /// The directive's name.
    pub directive: Span,
}

#[derive(Default)]
pub(super) struct DataInCode {
    /// In order.
    pub encoded: Vec<Encoded>,
    /// The bytes that are not decoded yet, and the values that they are from.
    bytes: Vec<u8>,
    sources: Vec<Source>,
    /// Where they stand in the program as data.
    undecoded: Option<InstId>,
    /// The statements that give the middle of an instruction. Nothing can be put before them.
    continuations: FxHashSet<Span>,
    /// The statement that gave the last decoded byte.
    last_statement: Option<Origin>,
    /// For each directive so far, its first instruction and the wave size that it was decoded in.
    directives: Vec<(InstId, u32)>,
    /// For each directive, the wave size of its function, as an earlier reading found it.
    pub wave_sizes: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Source {
    item: Item,
    /// The statement that it is in, and the name of that directive.
    statement: Origin,
    directive: Span,
    /// How many of its bytes are decoded.
    used: usize,
}

impl Item {
    /// Bytes that have no text of their own.
    pub fn unnamed(size: usize) -> Item {
        Item { span: Span::default(), separator: None, size, is_known: true }
    }
}

impl DataInCode {
    /// A label or an alignment comes between two pieces of data, and no instruction lies across it.
    pub fn interrupt(&mut self) {
        self.undecoded = None;
    }
}

impl Reader<'_> {
    /// Appends the data of the directive at `span`. `bytes` are those of all `items`.
    pub(super) fn decode_data(&mut self, bytes: &[u8], items: &[Item], span: Span) -> Parse<()> {
        let data = &mut self.data_in_code;
        if data.undecoded.take().is_some_and(|id| id.next() == self.program.end()) {
            self.program.pop_opaque();
        } else {
            data.bytes.clear();
            data.sources.clear();
        }
        let wave_size =
            data.wave_sizes.get(data.directives.len()).copied().unwrap_or(self.target.wave_size());
        let other = in_other_wave_size(&self.target).filter(|_| wave_size != self.target.wave_size());
        let decoder = Decoder::of(&other.unwrap_or(self.target));
        data.directives.push((self.program.end(), wave_size));
        let name = self.sources.text(span).bytes().skip(1).take_while(u8::is_ascii_alphanumeric).count();
        let (statement, directive) =
            (self.origin(span), Span { start: span.start, end: span.start + 1 + name as u32 });
        let mut rest = bytes;
        for &item in items {
            let (own, data) = (rest.split_off(..item.size).unwrap_or_default(), &mut self.data_in_code);
            data.bytes.extend(own);
            data.sources.push(Source { item, statement, directive, used: 0 });
            let mut done = 0;
            while done < self.data_in_code.bytes.len() {
                self.check_size(span)?;
                let rest = &self.data_in_code.bytes[done..];
                // A word of zeros is padding or a table's. As an instruction, no assembler gives it.
                let is_data = !item.is_known || rest.starts_with(&[0; 4]);
                done += match if is_data { Err(Undecoded::Unknown) } else { decoder.decode(rest, false) } {
                    Ok(decoded) => self.push_encoded(&decoded),
                    Err(Undecoded::Truncated) => break,
                    Err(Undecoded::Unknown) => {
                        let size = if item.is_known { 4 } else { rest.len() };
                        let origin = self.origin_of_data(size);
                        self.push_data(size as u32, item.is_known && is_data, origin);
                        self.consume(size)
                    }
                };
            }
            self.data_in_code.bytes.drain(..done);
        }
        if let size @ 1.. = self.data_in_code.bytes.len() {
            let origin = self.origin_of_data(size);
            self.data_in_code.undecoded =
                Some(self.program.push_opaque(Opaque::Data { bytes: size as u32 }, origin));
        }
        Ok(())
    }

    pub(super) fn push_data(&mut self, bytes: u32, is_zero: bool, origin: Origin) {
        let is_padding = is_zero && self.program.follows_padding(self.program.end());
        self.program
            .push_opaque(if is_padding { Opaque::Table { bytes } } else { Opaque::Data { bytes } }, origin);
    }

    /// Returns its size.
    fn push_encoded(&mut self, decoded: &Decoded) -> usize {
        let (origin, first) = (self.origin_of_data(decoded.size), self.data_in_code.sources[0]);
        let (id, form) = (self.program.push_decoded(decoded, origin), decoded.first.form);
        if self.jumps.is_of_note(form, id) {
            self.jumps.note(id, form);
            // A distance is in the low half of a branch, or else in a literal.
            let slots = form.slots().iter().zip(decoded.first.operands());
            let literal = slots.clone().position(|(slot, it)| slot.literal_size(it, &self.target) == 4);
            let number = match literal {
                _ if form.has_branch_target() => self.number_at(0, 2).map(|span| (slots.len() - 1, span)),
                Some(index) => self.number_at(decoded.size - 4, 4).map(|span| (index, span)),
                None => None,
            };
            number.into_iter().for_each(|(index, span)| self.jumps.note_number(id, index, span));
        }
        let separator = first.item.separator.filter(|_| origin.expansion == first.statement.expansion);
        let split = separator.map(|separator| Split { separator, directive: first.directive });
        self.data_in_code.encoded.push(Encoded {
            inst: id,
            size: decoded.size as u32,
            split,
            width: first.item.size,
        });
        if first.used != 0 {
            self.data_in_code.continuations.insert(origin.span);
        }
        self.consume(decoded.size)
    }

    /// The text that gives `size` undecoded bytes from `offset` on, where `fix` can change them by changing it.
    fn number_at(&self, offset: usize, size: usize) -> Option<Span> {
        let sources = &self.data_in_code.sources;
        let starts = sources
            .iter()
            .scan(0, |end, source| Some(std::mem::replace(end, *end + source.item.size - source.used)));
        let first =
            starts.take_while(|&start| start <= offset).enumerate().find(|&(_, start)| start == offset)?.0;
        let Source { item, statement, used: 0, .. } = sources[first] else { return None };
        let span = match sources.get(first + 1) {
            _ if item.size == size || (item.size > size && size == 2) => item.span,
            Some(next) if size == 2 && next.statement == statement => {
                Span { end: next.item.span.end, ..item.span }
            }
            _ => return None,
        };
        // A symbol or a parameter may give another instruction in another expansion.
        let is_number = |text| super::integer(text).is_some();
        let is_own = (statement.expansion.is_none() && item.size > 1)
            || self.sources.text(span).split(',').all(is_number);
        (is_own && span.start < span.end).then_some(span)
    }

    /// Where the next `size` bytes are written. A macro that only wraps its argument in a directive is no place
    /// to show or to edit, so its call stands for it.
    fn origin_of_data(&self, size: usize) -> Origin {
        let sources = &self.data_in_code.sources;
        let Source { item, statement, used, .. } = sources[0];
        let (mut origin, mut covered) = (statement, 0);
        for source in sources.iter().take_while(|source| source.statement == statement) {
            if covered < used + size && source.item.span.start < source.item.span.end {
                origin.span.end = source.item.span.end;
            }
            covered += source.item.size;
        }
        origin.span.start = item.separator.map_or(statement.span.start, |separator| separator.end);
        origin.span.end = origin.span.end.max(origin.span.start);
        let last_instruction = self.program.ids().next_back().map(|id| self.program.origin(id));
        let has_given_code = |expansion| {
            [last_instruction, self.data_in_code.last_statement].into_iter().flatten().any(|before| {
                let calls = self.program.call_chain(before).map(|outer| outer.call);
                [before].into_iter().chain(calls).any(|origin| origin.expansion == Some(expansion))
            })
        };
        while let Some(expansion) =
            origin.expansion.filter(|&expansion| used == 0 && !has_given_code(expansion))
            && self
                .sources
                .text(if origin.expansion == statement.expansion { statement.span } else { origin.span })
                .contains('\\')
        {
            origin = self.program.expansions[expansion.index()].call;
        }
        origin
    }

    /// Drops the sources of the next `size` bytes, and returns `size`.
    fn consume(&mut self, size: usize) -> usize {
        let DataInCode { sources, continuations, last_statement, .. } = &mut self.data_in_code;
        let (mut left, mut spent) = (size, 0);
        for source in sources.iter_mut() {
            if left == 0 {
                break;
            }
            if left != size && source.statement.expansion.is_some() {
                let start =
                    source.item.separator.map_or(source.statement.span.start, |separator| separator.end);
                continuations.insert(Span { start, end: start });
            }
            *last_statement = Some(source.statement);
            let taken = left.min(source.item.size - source.used);
            (source.used, left) = (source.used + taken, left - taken);
            spent += usize::from(source.used == source.item.size);
        }
        sources.drain(..spent);
        size
    }

    /// The wave size for each directive, if a function has turned out to have another than its data was decoded in.
    pub(super) fn corrected_wave_sizes(&self) -> Option<Vec<u32>> {
        let directives = &self.data_in_code.directives;
        let sizes: Vec<_> =
            directives.iter().map(|&(id, _)| self.program.target_at(id).wave_size()).collect();
        sizes.iter().zip(directives).any(|(size, (_, decoded_in))| size != decoded_in).then_some(sizes)
    }

    /// Nothing can be put before an instruction that starts within a value, or at a statement of a macro that
    /// is elsewhere the middle of an instruction.
    pub(super) fn inseparable_data(&self) -> impl Iterator<Item = FixedDistance> {
        let DataInCode { encoded, continuations, .. } = &self.data_in_code;
        encoded.iter().filter(|_| !continuations.is_empty()).filter_map(|&Encoded { inst, .. }| {
            let span = self.program.origin(inst).span;
            let is_inseparable =
                [span, Span { end: span.start, ..span }].iter().any(|it| continuations.contains(it));
            is_inseparable.then(|| FixedDistance { span, kind: DistanceKind::Data, over: inst..inst.next() })
        })
    }
}
