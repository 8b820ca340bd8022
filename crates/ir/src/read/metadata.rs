//! Metadata nodes, named metadata and attachments.

use smallvec::SmallVec;
use wavefence_text::Span;

use super::cursor::shorten;
use super::{Reader, Result, fail};
use crate::lexer::Kind;
use crate::{Attachment, List, Metadata, MetadataId};

/// The attachments that end a line, from their first comma on.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    span: Span,
    attachments: List<Attachment<'static>>,
}

/// The last tail of each length, modulo their number.
pub(super) type Tails = [Option<Tail>; 32];

/// Clang writes none that is longer.
const LONGEST_TAIL: usize = 128;

impl<'a> Reader<'a> {
    /// From the comma on. Most of a function's accesses end in the same few texts, and each is read once.
    pub(super) fn instruction_attachments(&mut self) -> Result<()> {
        let start = self.token.span.start;
        let rest = &self.module.source.as_bytes()[start as usize..self.module.span.end as usize];
        let text = &rest[..memchr::memchr(b'\n', &rest[..rest.len().min(LONGEST_TAIL)]).unwrap_or(0)];
        let (span, slot) = (Span { start, end: start + text.len() as u32 }, text.len() % self.tails.len());
        let first = self.module.pools.attachments.len();
        if let Some(known) = self.tails[slot].filter(|known| self.text(known.span).as_bytes() == text) {
            let (all, distance) = (&mut self.module.pools.attachments, start - known.span.start);
            for index in known.attachments.range() {
                let Span { start, end } = all[index].span;
                all.push(Attachment {
                    span: Span { start: start + distance, end: end + distance },
                    ..all[index]
                });
            }
            self.skip_to(span.end);
        }
        while self.eat(b',') {
            self.attachment()?;
        }
        if self.previous_end == span.end {
            self.tails[slot] =
                Some(Tail { span, attachments: List::since(first, &self.module.pools.attachments) });
        }
        Ok(())
    }

    /// `!0 = ...`
    pub(super) fn node_definition(&mut self) -> Result<()> {
        let span = self.token.span;
        let id = self.numbered_node()?;
        if !self.missing_nodes.contains_key(&id) {
            return fail(span, format!("`{}` is defined twice", self.text(span)));
        }
        self.expect(b'=')?;
        self.eat_word("distinct");
        self.module.metadata[id.index()] =
            self.node_body().inspect_err(|_| _ = self.failed_nodes.insert(id))?;
        self.missing_nodes.remove(&id);
        Ok(())
    }

    /// `!name = !{...}`
    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect(b'=')?;
        self.expect(b'!')?;
        let nodes = self.elements(Self::node)?;
        self.module.named_metadata.push((&self.text(name)[1..], nodes));
        Ok(())
    }

    /// `!name !node`. The two that are most common, and that no pass reads, are not kept.
    pub(super) fn attachment(&mut self) -> Result<()> {
        let start = self.expect_kind(Kind::MetadataName, "metadata such as `!nontemporal`")?;
        let (name, node) = (self.text(Span { start: start.start + 1, ..start }), self.node()?);
        let name = match name {
            "dbg" | "tbaa" => return Ok(()),
            // Clang puts these on most accesses. Later passes compare one copy, and leave the source out of the cache.
            "alias.scope" => "alias.scope",
            "noalias" => "noalias",
            "amdgpu.noclobber" => "amdgpu.noclobber",
            _ => {
                self.check_metadata_name(name);
                name
            }
        };
        let span = self.since(start);
        self.module.pools.attachments.push(Attachment { name, node, span });
        Ok(())
    }

    /// An element of a tuple, or an argument of type `metadata`.
    pub(super) fn metadata(&mut self) -> Result<MetadataId> {
        let node = match self.token.kind {
            Kind::Mark(b'!') if self.lexer.peek() == Some(b'"') => {
                self.advance();
                Metadata::String(self.string()?)
            }
            Kind::Mark(b'!') | Kind::MetadataName | Kind::MetadataNumber => return self.node(),
            Kind::Word if self.word() == "null" => {
                self.advance();
                Metadata::Null
            }
            _ => {
                let ty = self.value_type()?;
                // A local value is wrapped only to describe it to a debugger.
                match self.depth == 0 && self.eat_kind(Kind::Local).is_some() {
                    true => Metadata::Specialized,
                    false => Metadata::Value(self.constant(ty)?),
                }
            }
        };
        Ok(self.add_node(node))
    }

    pub(super) fn add_node(&mut self, node: Metadata<'a>) -> MetadataId {
        self.module.metadata.push(node);
        MetadataId::new(self.module.metadata.len() - 1)
    }

    fn node(&mut self) -> Result<MetadataId> {
        if self.token.kind == Kind::MetadataNumber {
            return self.numbered_node();
        }
        let node = self.node_body()?;
        Ok(self.add_node(node))
    }

    fn numbered_node(&mut self) -> Result<MetadataId> {
        let (known, span) = (self.token.number, self.advance());
        let Some(number) = known.or_else(|| self.text(span)[1..].parse().ok()) else {
            return fail(span, format!("`{}` is not the number of a node", shorten(self.text(span))));
        };
        if let Some(&id) = self.nodes.get(&number) {
            return Ok(id);
        }
        let id = self.add_node(Metadata::Null);
        self.nodes.insert(number, id);
        self.missing_nodes.insert(id, span);
        Ok(id)
    }

    fn node_body(&mut self) -> Result<Metadata<'a>> {
        if self.eat_kind(Kind::MetadataName).is_some() {
            return self.skip_parentheses().map(|_| Metadata::Specialized);
        }
        if !self.eat(b'!') {
            return self.expected("a metadata node");
        }
        self.nested(|reader| reader.elements(Self::metadata)).map(Metadata::Tuple)
    }

    fn elements(&mut self, element: fn(&mut Self) -> Result<MetadataId>) -> Result<List<MetadataId>> {
        self.expect(b'{')?;
        let mut nodes = SmallVec::<[MetadataId; 8]>::new();
        self.list(b'}', |reader| element(reader).map(|node| nodes.push(node)))?;
        Ok(List::append(&mut self.module.pools.nodes, nodes))
    }
}
