//! Prints global variables and aliases as directives.

use wavefence_ir::{Global, Linkage};

use super::writer::{Writer, put, quoted};
use super::{Printer, write_binding};
use crate::emit::data::{Address, Content, Section, Symbol, Variable};
use crate::linking::symbol_name;

const BYTES_PER_LINE: usize = 16;

impl Printer<'_> {
    pub fn is_full(&self) -> bool {
        self.out.is_full()
    }

    pub fn global(&mut self, global: &Global, symbol: &Symbol) {
        let (out, name) = (&mut self.out, quoted(&symbol_name(global)));
        out.set_source(Some(global.span));
        match symbol {
            Symbol::Variable(variable) => write_variable(out, &name, global, variable),
            // The linker must know how a symbol from elsewhere was reached.
            Symbol::External => {
                let linkage =
                    if global.linkage == Linkage::ExternWeak { global.linkage } else { Linkage::Internal };
                write_binding(out, &name, linkage, global.visibility);
            }
            Symbol::Alias(target) => {
                write_binding(out, &name, global.linkage, global.visibility);
                put!(out, "\t.set {name}, {}", sum(target));
            }
        }
    }
}

fn write_variable(out: &mut Writer, name: &str, global: &Global, variable: &Variable) {
    put!(out, "\t.type\t{name},@object");
    let section = quoted(variable.section.name());
    match variable.section {
        Section::Named { is_writable: false, .. } | Section::ReadOnly => {
            put!(out, "\t.section\t{section},\"a\",@progbits")
        }
        Section::Named { .. } | Section::Relocated => put!(out, "\t.section\t{section},\"aw\",@progbits"),
        Section::Zeroed => put!(out, "\t.section\t{section},\"aw\",@nobits"),
        Section::Writable => out.put("\t.data"),
    }
    write_binding(out, name, global.linkage, global.visibility);
    put!(out, "\t.p2align\t{}, 0x0\n{name}:", variable.align.ilog2());
    let mut end = 0;
    for piece in &variable.pieces {
        if out.is_full() {
            break;
        }
        if piece.offset > end {
            put!(out, "\t.zero\t{}", piece.offset - end);
        }
        let directive = || [".byte", ".short", ".long", ".quad"][piece.len.ilog2() as usize];
        match &piece.content {
            Content::Number(number) => put!(out, "\t{}\t{number:#x}", directive()),
            Content::Address(address) => put!(out, "\t{}\t{}", directive(), sum(address)),
            Content::Bytes(bytes) => {
                for line in bytes.chunks(BYTES_PER_LINE) {
                    put!(out, "\t.byte\t{}", line.iter().map(u8::to_string).collect::<Vec<_>>().join(", "));
                }
            }
        }
        end = piece.offset + piece.len;
    }
    if variable.size > end {
        put!(out, "\t.zero\t{}", variable.size - end);
    }
    put!(out, "\t.size\t{name}, {}\n", variable.size);
}

fn sum(address: &Address) -> String {
    let name = quoted(&address.symbol);
    if address.addend == 0 { name } else { format!("{name}{:+}", address.addend) }
}
