//! What stands at the top level: variables, aliases, functions and the module's settings.

use std::borrow::Cow;

use smallvec::SmallVec;
use wavefence_text::{Diagnostic, Span};

use super::cursor::shorten;
use super::{Reader, Result, fail, redefinition};
use crate::lexer::{Kind, Name, unquote};
use crate::verify::check_signature;
use crate::{
    Function, FunctionId, Global, GlobalId, GlobalKind, Linkage, List, Parameter, Type, Variable, Visibility,
};

impl<'a> Reader<'a> {
    pub(super) fn entity(&mut self) -> Result<()> {
        match (self.token.kind, self.word()) {
            (Kind::Local, _) => self.type_definition(),
            (Kind::Global, _) => self.variable_or_alias(),
            (Kind::MetadataNumber, _) => self.node_definition(),
            (Kind::MetadataName, _) => self.named_metadata(),
            (Kind::Comdat, _) => self.comdat(),
            (Kind::Mark(b'^'), _) => self.summary(),
            (_, "define" | "declare") => self.function(),
            (_, "attributes") => self.attribute_group(),
            (_, "target" | "source_filename" | "module") => self.setting(),
            (_, "uselistorder" | "uselistorder_bb") => self.use_list_order(),
            (Kind::Label, _) | (_, "store" | "fence" | "call" | "tail" | "ret" | "br") => {
                self.outside_function(self.token.span)
            }
            _ => self.expected("`define`, `declare`, a global, a type or metadata"),
        }
    }

    pub(super) fn outside_function(&self, span: Span) -> Result<()> {
        let help = super::paste::likely_cause(self.module.source, span)
            .unwrap_or("put it between `define void @f(...) {` and `ret void }`");
        Err(Diagnostic::error(span, "this code is outside any function").with_help(help).into())
    }

    fn setting(&mut self) -> Result<()> {
        if self.eat_word("module") {
            self.module.module_asm.get_or_insert(self.token.span);
            self.expect_word("asm")?;
            self.skip_any_parentheses()?;
            self.string()?;
            while self.eat_kind(Kind::String).is_some() {}
            return Ok(());
        }
        let is_triple = match self.eat_word("target") {
            true => self.keyword("`triple` or `datalayout`", |word| {
                matches!(word, "triple" | "datalayout").then_some(word == "triple")
            })?,
            false => self.expect_word("source_filename").map(|()| false)?,
        };
        self.expect(b'=')?;
        let value = self.string()?;
        if is_triple {
            self.module.triple = Some(value);
        }
        Ok(())
    }

    fn comdat(&mut self) -> Result<()> {
        const KINDS: [&str; 6] =
            ["any", "exactmatch", "largest", "nodeduplicate", "noduplicates", "samesize"];
        self.advance();
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        self.keyword("a kind of comdat, such as `any`", |word| KINDS.contains(&word).then_some(()))
    }

    /// `^0 = gv: (...)`, of ThinLTO.
    fn summary(&mut self) -> Result<()> {
        self.advance();
        self.number::<u32>("a number")?;
        self.expect(b'=')?;
        self.expect_kind(Kind::Label, "the kind of a summary")?;
        if self.at(b'(') {
            self.skip_parentheses().map(drop)
        } else {
            self.number::<u64>("a number").map(drop)
        }
    }

    pub(super) fn use_list_order(&mut self) -> Result<()> {
        if self.eat_word("uselistorder_bb") {
            self.expect_kind(Kind::Global, "a function")?;
            self.expect(b',')?;
            self.expect_kind(Kind::Local, "a block")?;
        } else {
            self.advance();
            let ty = self.ty()?;
            if self.eat_kind(Kind::Local).is_none() {
                self.constant(ty)?;
            }
        }
        self.expect(b',')?;
        self.expect(b'{')?;
        self.list(b'}', |reader| reader.number::<u32>("an index").map(drop))
    }

    /// The global that a token names, which need not be defined yet.
    pub(super) fn global_named(&mut self, span: Span) -> GlobalId {
        self.global_for(self.name(span), span)
    }

    fn global_for(&mut self, key: Name<'a>, span: Span) -> GlobalId {
        if let Some(&global) = self.globals.get(&key) {
            return global;
        }
        let name = match &key {
            Name::Text(name) => name.clone(),
            Name::Number(number) => number.to_string().into(),
        };
        let global = self.add_global(name, span);
        self.globals.insert(key, global);
        global
    }

    pub(super) fn add_global(&mut self, name: Cow<'a, str>, span: Span) -> GlobalId {
        let (linkage, visibility) = (Linkage::External, Visibility::Default);
        self.module.globals.push(Global {
            name,
            span,
            address_space: 0,
            linkage,
            visibility,
            kind: GlobalKind::Broken,
        });
        self.defined.push(false);
        GlobalId::new(self.defined.len() - 1)
    }

    /// Starts a definition. The global stays broken until its definition is read to the end.
    fn define_global(&mut self) -> Result<GlobalId> {
        let span = self.expect_kind(Kind::Global, "a name such as `@f`")?;
        let key =
            Some(self.name(span)).filter(|name| !name.is_empty()).unwrap_or(Name::Number(self.next_global));
        if let Name::Number(number) = key {
            self.next_global = number.saturating_add(1);
        }
        let global = self.global_for(key, span);
        if std::mem::replace(&mut self.defined[global.index()], true) {
            return Err(redefinition(&shorten(self.text(span)), span, self.module[global].span));
        }
        self.module.globals[global.index()].span = span;
        self.owner = Some(global);
        Ok(global)
    }

    fn linkage_and_visibility(&mut self) -> Result<(Option<Linkage>, Visibility)> {
        let start = self.token.span;
        let linkage = self.eat_keyword(Linkage::from_keyword);
        self.eat_any(&["dso_local", "dso_preemptable"]);
        let visibility = self.eat_keyword(Visibility::from_keyword).unwrap_or(Visibility::Default);
        self.eat_any(&["dllimport", "dllexport"]);
        if matches!(linkage, Some(Linkage::Private | Linkage::Internal)) && visibility != Visibility::Default
        {
            return fail(
                self.since(start),
                format!("a symbol that is local to its module cannot be `{visibility}`"),
            );
        }
        Ok((linkage, visibility))
    }

    fn eat_any(&mut self, words: &[&str]) -> bool {
        self.eat_keyword(|word| words.contains(&word).then_some(())).is_some()
    }

    pub(super) fn skip_any_parentheses(&mut self) -> Result<()> {
        if self.at(b'(') { self.skip_parentheses().map(drop) } else { Ok(()) }
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let id = self.define_global()?;
        self.expect(b'=')?;
        let (linkage, visibility) = self.linkage_and_visibility()?;
        if self.eat_word("thread_local") {
            self.skip_any_parentheses()?;
        }
        self.eat_any(&["unnamed_addr", "local_unnamed_addr"]);
        let (address_space, kind) = if self.eat_any(&["alias", "ifunc"]) {
            self.alias()?
        } else {
            let address_space = self.address_space()?.unwrap_or(0);
            let is_external = matches!(linkage, Some(Linkage::External | Linkage::ExternWeak));
            (address_space, GlobalKind::Variable(self.variable(is_external)?))
        };
        let global = &mut self.module.globals[id.index()];
        (global.linkage, global.visibility) = (linkage.unwrap_or(Linkage::External), visibility);
        (global.address_space, global.kind) = (address_space, kind);
        Ok(())
    }

    fn alias(&mut self) -> Result<(u32, GlobalKind<'a>)> {
        self.ty()?;
        self.expect(b',')?;
        let start = self.token.span;
        let target = match self.constant_expression()? {
            Some((kind, ty)) => self.module.intern_expression(ty, kind),
            None => self.typed_constant()?,
        };
        let Type::Pointer { address_space } = self.module[target.ty] else {
            return fail(self.since(start), "the target of an alias is a pointer");
        };
        self.properties()?;
        Ok((address_space, GlobalKind::Alias(target)))
    }

    fn variable(&mut self, is_external: bool) -> Result<Variable<'a>> {
        self.eat_word("externally_initialized");
        let constant = self.eat_word("constant");
        if !constant {
            self.keyword("`global`, `constant` or `alias`", |word| (word == "global").then_some(()))?;
        }
        let ty = if is_external { self.value_type()? } else { self.sized_type()? };
        let initializer = if is_external { None } else { Some(self.constant(ty)?) };
        let start = self.module.pools.attachments.len();
        let (align, section) = self.properties()?;
        let attachments = List::since(start, &self.module.pools.attachments);
        self.function_attributes()?;
        Ok(Variable { ty, initializer, align, constant, section, attachments })
    }

    /// What follows a variable or an alias after commas. Gives the alignment and the section.
    fn properties(&mut self) -> Result<(Option<u32>, Option<&'a str>)> {
        const SANITIZERS: [&str; 4] =
            ["no_sanitize_address", "no_sanitize_hwaddress", "sanitize_address_dyninit", "sanitize_memtag"];
        let (mut align, mut section) = (None, None);
        while self.eat(b',') {
            if self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if self.eat_word("section") {
                section = Some(self.string()?);
            } else if self.eat_any(&["partition", "code_model"]) {
                self.string()?;
            } else if self.eat_word("comdat") {
                self.skip_any_parentheses()?;
            } else if !self.eat_any(&SANITIZERS) {
                self.attachment()?;
            }
        }
        Ok((align, section))
    }

    fn function(&mut self) -> Result<()> {
        let (start, has_body) = (self.token.span, self.word() == "define");
        let mut function = Function::broken(start);
        let result = self.function_into(&mut function, has_body);
        function.span = self.since(start);
        function.broken = result.is_err();
        if result.is_err() && self.owner.is_none() {
            self.name_broken_function(&mut function, start);
        }
        self.module.functions.push(function);
        result
    }

    /// After an error before the name, so that its callers do not call it undefined.
    fn name_broken_function(&mut self, function: &mut Function<'a>, start: Span) {
        let rest = self.text(Span { end: self.module.span.end, ..start });
        let line = &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
        let Some(at) = line.find('@') else { return };
        let name = Span { start: start.start + at as u32, end: start.start + line.len() as u32 };
        if let Ok(global) = self.elsewhere(name, Self::define_global) {
            (function.name, function.name_span) =
                (self.module[global].name.clone(), self.module[global].span);
        }
        function.span.end = start.end;
    }

    fn function_into(&mut self, function: &mut Function<'a>, has_body: bool) -> Result<()> {
        self.advance();
        self.body.reset();
        let attachments = self.module.pools.attachments.len();
        while !has_body && self.token.kind == Kind::MetadataName {
            self.attachment()?;
        }
        let (linkage, visibility) = self.linkage_and_visibility()?;
        (function.linkage, function.visibility) = (linkage.unwrap_or(Linkage::External), visibility);
        function.calling_convention = self.calling_convention()?;
        function.return_attributes = self.parameter_attributes(self.token.span)?;
        let result_start = self.token.span;
        function.return_type = self.ty()?;
        self.check_result_type(function.return_type, self.since(result_start))?;
        let id = self.define_global()?;
        (function.name, function.name_span) = (self.module[id].name.clone(), self.module[id].span);
        self.parameters(function)?;
        self.eat_any(&["unnamed_addr", "local_unnamed_addr"]);
        let address_space = self.address_space()?.unwrap_or(0);
        function.attributes = self.function_attributes()?;
        self.function_properties()?;
        while has_body && self.token.kind == Kind::MetadataName {
            self.attachment()?;
        }
        function.attachments = List::since(attachments, &self.module.pools.attachments);
        check_signature(&self.module, function, has_body)?;
        // From here on an error is the body's own, and leaves the callers whole.
        let global = &mut self.module.globals[id.index()];
        (global.linkage, global.visibility) = (function.linkage, visibility);
        global.address_space = address_space;
        global.kind = GlobalKind::Function(FunctionId::new(self.module.functions.len()));
        if has_body { self.function_body(function) } else { Ok(()) }
    }

    fn parameters(&mut self, function: &mut Function<'a>) -> Result<()> {
        self.expect(b'(')?;
        let mut parameters = SmallVec::<[Parameter; 16]>::new();
        let read = self.list(b')', |reader| {
            function.variadic = reader.eat_ellipsis()?;
            if function.variadic {
                return Ok(());
            }
            let start = reader.token.span;
            let ty = reader.value_type()?;
            let written = reader.since(start);
            let attributes = reader.parameter_attributes(written)?;
            let named = reader.eat_kind(Kind::Local);
            reader.define_parameter(named, written, parameters.len(), ty)?;
            let name = named.map_or("", |span| unquote(&reader.text(span)[1..]));
            parameters.push(Parameter { name, span: reader.since(start), ty, attributes });
            reader.values += 1;
            Ok(())
        });
        function.parameters = parameters.to_vec();
        read
    }

    fn function_properties(&mut self) -> Result<()> {
        loop {
            if self.eat_any(&["section", "partition", "gc"]) {
                self.string()?;
            } else if self.eat_any(&["comdat", "prefalign"]) {
                self.skip_any_parentheses()?;
            } else if self.eat_word("align") {
                self.alignment()?;
            } else if self.eat_any(&["prefix", "prologue", "personality"]) {
                self.typed_constant()?;
            } else {
                return Ok(());
            }
        }
    }
}
