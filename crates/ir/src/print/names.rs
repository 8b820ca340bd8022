//! The names of a function's values and blocks, which the module keeps only as spans of the source.

use std::fmt;

use crate::lexer::{Kind, Lexer, Name, Token};
use crate::{Function, Module, TypeId};

#[derive(Clone, Copy)]
pub(super) enum Local<'a> {
    /// Without its `%`.
    Written(&'a str),
    Counted(u32),
}

pub(super) struct Names<'a> {
    pub parameters: Vec<Local<'a>>,
    pub blocks: Vec<Local<'a>>,
    /// `None` where there is no result, or it is a step inside an upgraded call.
    pub insts: Vec<Option<Local<'a>>>,
}

impl<'a> Names<'a> {
    pub fn new(module: &Module<'a>, function: &Function) -> Names<'a> {
        let source = module.source;
        let mut next = 0u32;
        let mut name = |written: Option<&'a str>| {
            let written = written.filter(|&written| written != "\"\"");
            let local = written.map_or(Local::Counted(next), Local::Written);
            if let Name::Number(number) = written.map_or(Name::Number(next), Name::new) {
                next = number.saturating_add(1);
            }
            local
        };
        let local_in = |token: Option<Token>| {
            token.filter(|token| token.kind == Kind::Local).map(|token| &source[token.span.range()][1..])
        };
        let mut names = Names { parameters: Vec::new(), blocks: Vec::new(), insts: Vec::new() };
        for parameter in &function.parameters {
            names.parameters.push(name(local_in(Lexer::new(source, parameter.span).tokens().skip(1).last())));
        }
        for block in &function.blocks {
            names.blocks.push(name(Some(&source[block.span.range()]).filter(|label| !label.is_empty())));
            for id in block.insts() {
                let inst = &function[id];
                let is_step = function.insts.get(id.index() + 1).is_some_and(|next| next.span == inst.span);
                let written = local_in(Lexer::new(source, inst.span).tokens().next());
                names.insts.push((inst.ty != TypeId::VOID && !is_step).then(|| name(written)));
            }
        }
        names
    }
}

impl fmt::Display for Local<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Local::Written(name) => write!(f, "%{name}"),
            Local::Counted(number) => write!(f, "%{number}"),
        }
    }
}
