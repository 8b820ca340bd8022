//! `offset:16 glc`, and the immediates that are written as calls: `vmcnt(0)`, `hwreg(HW_REG_MODE)`.

use smallvec::SmallVec;
use wavefence_isa::{Modifier, ModifierSyntax, Opcode, Packer, Syntax};

use super::cursor::{Cursor, quoted};
use super::directives::lower_case;
use super::instruction::Line;
use super::problem::Parse;
use super::{Dialect, Reader};

impl Reader<'_> {
    /// Reads the modifier that `word` begins, and tells whether it was one.
    pub(super) fn modifier(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        word: &str,
        opcode: Opcode,
        after_comma: bool,
        line: &mut Line,
    ) -> Parse<bool> {
        let name = lower_case(word);
        let negated =
            || Modifier::named(name.strip_prefix("no")?).filter(|flag| flag.syntax() == ModifierSyntax::Flag);
        let (modifier, mut is_on) = match Modifier::named(&name) {
            Some(modifier) => (modifier, true),
            None if let Some(flag) = negated() => (flag, false),
            None if cursor.peek() == b':' && cursor.peek_at(1) != b':' => {
                return Err(cursor.problem(start, format!("{} is not a modifier", quoted(word))));
            }
            None => return Ok(false),
        };
        let mut ahead = *cursor;
        let has_value = ahead.eat(b':') && ahead.peek() != b':';
        let value = if modifier.syntax() == ModifierSyntax::Flag {
            // `done` may be a label, and `scc` a source.
            let target = &self.target;
            let is_taken = || {
                opcode
                    .on(target)
                    .is_some_and(|own| own.forms(target).any(|form| form.modifiers().contains(modifier)))
            };
            if (after_comma || modifier == Modifier::Scc) && !is_taken() {
                return Ok(false);
            }
            // AMD's own assembler writes `glc:1`.
            if has_value && self.dialect == Dialect::Rga {
                *cursor = ahead;
                is_on = self.constant(cursor)? != 0;
            }
            1
        } else if has_value {
            *cursor = ahead;
            self.modifier_value(cursor, modifier)?
        } else {
            return Ok(false);
        };
        if line.modifiers.has(modifier) {
            return Err(cursor.problem(start, format!("`{}` is given twice", modifier.name())));
        }
        if is_on {
            line.modifiers.set(modifier, value).map_err(|message| cursor.problem(start, message))?;
        }
        Ok(true)
    }

    fn modifier_value(&mut self, cursor: &mut Cursor, modifier: Modifier) -> Parse<i64> {
        cursor.skip_blanks();
        let start = cursor.at;
        if modifier.syntax() == ModifierSyntax::List
            && (modifier != Modifier::Format || cursor.peek() == b'[')
        {
            cursor.expect(b'[')?;
            if modifier == Modifier::Format
                && cursor.skip_blanks() == b'B'
                && !cursor.rest().starts_with("BUF_FMT_")
            {
                return self.split_format(cursor, start);
            }
            let items = self.list(cursor, b']', |reader, cursor| reader.modifier_item(cursor, modifier))?;
            return modifier.pack_list(&items).map_err(|message| cursor.problem(start, message));
        }
        if modifier == Modifier::Offset && cursor.peek() | 0x20 == b's' {
            if let Some(packer) = Packer::named(&lower_case(cursor.word()))
                .filter(|packer| packer.syntax().is_none() && cursor.eat(b'('))
            {
                return self.packed(cursor, start, packer).map(i64::from);
            }
            cursor.at = start;
        }
        self.modifier_item(cursor, modifier)
    }

    /// `BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_FLOAT]`, in either order, or one of the two.
    fn split_format(&self, cursor: &mut Cursor, start: usize) -> Parse<i64> {
        let first = cursor.name()?;
        let names = [Some(first), cursor.eat(b',').then(|| cursor.name()).transpose()?];
        cursor.expect(b']')?;
        let parts = ["BUF_DATA_FORMAT_", "BUF_NUM_FORMAT_"]
            .map(|prefix| names.iter().flatten().find_map(|name| name.strip_prefix(prefix)));
        let format = self
            .target
            .buffer_format(parts[0], parts[1])
            .filter(|_| parts.iter().flatten().count() == names.iter().flatten().count());
        format.ok_or_else(|| {
            cursor.problem(start, format!("{} has no such buffer format", self.target.processor))
        })
    }

    fn modifier_item(&mut self, cursor: &mut Cursor, modifier: Modifier) -> Parse<i64> {
        cursor.skip_blanks();
        let mut ahead = *cursor;
        if modifier != Modifier::Offset
            && let Some(value) = modifier.value_named(ahead.word(), &self.target)
        {
            *cursor = ahead;
            return Ok(value);
        }
        self.named_constant(cursor)
    }

    /// What follows the `(` of a call that starts at `start`, and the calls that go with it.
    pub(super) fn packed(&mut self, cursor: &mut Cursor, mut start: usize, mut packer: Packer) -> Parse<u16> {
        let mut so_far = None;
        loop {
            let arguments = self.list(cursor, b')', Reader::call_argument)?;
            let bits = packer
                .pack(so_far, &arguments, &self.target)
                .map_err(|message| cursor.problem(start, message))?;
            let mut ahead = *cursor;
            if !packer.is_field() || ahead.at_statement_end() {
                return Ok(bits);
            }
            let _ = ahead.take(b'&') || ahead.take(b',') || ahead.take(b'|');
            ahead.skip_blanks();
            start = ahead.at;
            let before = ahead;
            let next = Packer::named(&lower_case(ahead.word()))
                .filter(|next| next.syntax() == packer.syntax() && ahead.eat(b'('));
            packer = next.ok_or_else(|| before.expected("another count, or the end of the line"))?;
            (*cursor, so_far) = (ahead, Some(bits));
        }
    }

    /// `{ id: 1, size: 4 }`.
    pub(super) fn structured_immediate(&mut self, cursor: &mut Cursor) -> Parse<(u16, Syntax)> {
        let start = cursor.at;
        cursor.expect(b'{')?;
        let mut fields = Vec::new();
        while fields.is_empty() || cursor.eat(b',') {
            let name = cursor.name()?;
            cursor.expect(b':')?;
            fields.push((name, self.call_argument(cursor)?));
        }
        cursor.expect(b'}')?;
        self.target.structured_immediate(&fields).map_err(|message| cursor.problem(start, message))
    }

    fn call_argument(&mut self, cursor: &mut Cursor) -> Parse<i64> {
        let first = cursor.skip_blanks();
        let mut ahead = *cursor;
        let value = match first {
            b'"' => Packer::swizzle_mask(ahead.string()?),
            b'A'..=b'Z' => self.target.constant(ahead.word()),
            _ => None,
        };
        match value {
            Some(value) => {
                *cursor = ahead;
                Ok(value)
            }
            None => self.named_constant(cursor),
        }
    }

    /// A constant where the hardware's own names may stand. One of those is no symbol to ask for.
    fn named_constant(&mut self, cursor: &mut Cursor) -> Parse<i64> {
        const PREFIXES: [&str; 7] = ["HW_REG_", "MSG_", "BUF_", "TH_", "SCOPE_", "SQ_RSRC_", "MATRIX_"];
        let mut ahead = *cursor;
        self.constant(cursor).map_err(|problem| {
            let (start, word) = (ahead.at, ahead.word());
            match PREFIXES.iter().any(|prefix| word.starts_with(prefix)) && !self.symbols.is_defined(word) {
                true => {
                    ahead.problem(start, format!("{} has no {} here", self.target.processor, quoted(word)))
                }
                false => problem,
            }
        })
    }

    /// Items with commas between them, up to and with `closer`.
    fn list(
        &mut self,
        cursor: &mut Cursor,
        closer: u8,
        item: impl Fn(&mut Self, &mut Cursor) -> Parse<i64>,
    ) -> Parse<SmallVec<[i64; 8]>> {
        let mut items = SmallVec::new();
        while !cursor.eat(closer) {
            if !items.is_empty() && !cursor.eat(b',') {
                return Err(cursor.expected(&format!("`,` or `{}`", char::from(closer))));
            }
            items.push(item(self, cursor)?);
        }
        Ok(items)
    }
}
