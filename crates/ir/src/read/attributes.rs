//! Attributes, attribute groups and calling conventions.

use wavefence_text::Span;

use super::cursor::{check_expansion, shorten};
use super::{Reader, Result, fail};
use crate::lexer::Kind;
use crate::{Attribute, CallingConvention, DenormalEnvironment, List, ParameterAttributes, TypeId, limits};

/// The name under which a group's number stands in a list, until the groups are known.
const GROUP: &str = "\"group";

impl<'a> Reader<'a> {
    pub(super) fn calling_convention(&mut self) -> Result<CallingConvention> {
        let word = self.word();
        if self.eat_word("cc") {
            return self.number("a calling convention").map(numbered_convention);
        }
        if self.eat_word("riscv_vls_cc") {
            return self.skip_any_parentheses().map(|()| CallingConvention::Other);
        }
        let numbered =
            word.strip_prefix("cc").and_then(|digits| digits.parse().ok()).map(numbered_convention);
        Ok(self
            .eat_keyword(|word| numbered.or_else(|| named_convention(word)))
            .unwrap_or(CallingConvention::C))
    }

    /// `written` is the parameter's type, from which an old `byval` or `sret` takes its own.
    pub(super) fn parameter_attributes(&mut self, written: Span) -> Result<ParameterAttributes> {
        let mut found = ParameterAttributes::default();
        loop {
            if self.token.kind == Kind::String {
                self.string_attribute()?;
                continue;
            }
            let word = self.word();
            if !is_parameter_attribute(word) {
                return Ok(found);
            }
            let span = self.advance();
            match word {
                "inreg" => found.inreg = true,
                "zeroext" => found.zeroext = true,
                "signext" => found.signext = true,
                "noalias" => found.noalias = true,
                "readonly" | "readnone" => found.readonly = true,
                "byref" => found.byref = Some(self.attribute_type(written)?),
                "byval" => found.byval = Some(self.attribute_type(written)?),
                "sret" => found.sret = Some(self.attribute_type(written)?),
                "align" if self.eat(b'(') => {
                    found.align = Some(self.alignment()?);
                    self.expect(b')')?;
                }
                "align" => found.align = Some(self.alignment()?),
                _ if self.at(b'(') => drop(self.skip_parentheses()?),
                _ => {}
            }
            let passings = [found.byref.is_some(), found.byval.is_some(), found.sret.is_some()];
            if found.zeroext && found.signext || passings.into_iter().filter(|&given| given).count() > 1 {
                return fail(span, format!("`{word}` contradicts an attribute before it"));
            }
        }
    }

    fn attribute_type(&mut self, written: Span) -> Result<TypeId> {
        if !self.eat(b'(') {
            return self.pointee(written).unwrap_or_else(|| self.expected("a type in parentheses"));
        }
        let ty = self.sized_type()?;
        self.expect(b')')?;
        Ok(ty)
    }

    /// The number after `align`.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let span = self.token.span;
        let bytes: u64 = self.number("an alignment")?;
        if !bytes.is_power_of_two() || bytes > 1 << 32 {
            return fail(span, "an alignment is a power of two, of at most 2^32");
        }
        Ok(bytes.min(1 << 31) as u32)
    }

    fn string_attribute(&mut self) -> Result<Attribute<'a>> {
        let name = self.string()?;
        self.check_string_attribute(name);
        Ok(Attribute { name, value: if self.eat(b'=') { self.string()? } else { "" } })
    }

    /// Groups stay numbers until [`Self::resolve_groups`].
    pub(super) fn function_attributes(&mut self) -> Result<List<Attribute<'static>>> {
        self.attribute_list(is_function_attribute)
    }

    fn attribute_list(&mut self, accepts: fn(&str) -> bool) -> Result<List<Attribute<'static>>> {
        let start = self.module.pools.attributes.len();
        loop {
            let text = self.text(self.token.span);
            let attribute = match self.token.kind {
                Kind::Group => {
                    self.advance();
                    Attribute { name: GROUP, value: &text[1..] }
                }
                Kind::String => self.string_attribute()?,
                Kind::Word if accepts(text) => {
                    let span = self.advance();
                    let value = if self.at(b'(') {
                        self.skip_parentheses()?
                    } else if self.eat(b'=') || text == "align" {
                        self.expect_kind(Kind::Number, "a number").map(|span| self.text(span))?
                    } else {
                        ""
                    };
                    if text == "denormal_fpenv" && DenormalEnvironment::parse(value).is_none() {
                        let kinds = "`ieee`, `preservesign`, `positivezero` or `dynamic`";
                        let message =
                            format!("`{text}` takes {kinds}, as in `(ieee, float: preservesign|ieee)`");
                        return fail(self.since(span), message);
                    } else if !is_function_attribute(text) && !is_parameter_attribute(text) {
                        self.warn_unknown(text, format!("the attribute `{}`", shorten(text)));
                    }
                    Attribute { name: text, value }
                }
                _ => return Ok(List::since(start, &self.module.pools.attributes)),
            };
            self.module.pools.attributes.push(attribute);
            check_count(self.module.pools.attributes.len() - start, self.token.span)?;
        }
    }

    /// `attributes #0 = { ... }`. Braces end the list, so reading can go on past a word of a later LLVM.
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        self.advance();
        let span = self.expect_kind(Kind::Group, "a group such as `#0`")?;
        let number = self.text(span)[1..].parse().or_else(|_| fail(span, "a group is named by a number"))?;
        self.group_body(number, span).inspect_err(|_| self.failed_groups.push(number))
    }

    fn group_body(&mut self, number: u32, span: Span) -> Result<()> {
        self.expect(b'=')?;
        self.expect(b'{')?;
        let mut list = self.attribute_list(|word| !matches!(word, "define" | "declare" | "attributes"))?;
        self.expect(b'}')?;
        if self.module[list].iter().any(|attribute| attribute.name == GROUP) {
            return fail(span, "a group cannot hold another group");
        }
        if let Some(&earlier) = self.groups.get(&number) {
            list = self.concatenate([earlier, list], span)?;
        }
        self.groups.insert(number, list);
        Ok(())
    }

    /// A group that is not defined is empty, as in LLVM.
    pub(super) fn resolve_groups(
        &mut self,
        list: List<Attribute<'static>>,
        span: Span,
    ) -> Result<List<Attribute<'static>>> {
        let has_failed = |attribute: &&Attribute| {
            attribute.name == GROUP
                && attribute.value.parse().is_ok_and(|number| self.failed_groups.contains(&number))
        };
        if let Some(group) = self.module[list].iter().find(has_failed) {
            return fail(
                span,
                format!("this needs the attributes `#{}`, whose definition has an error", group.value),
            );
        }
        let group = |attribute: &Attribute| {
            let number = (attribute.name == GROUP).then(|| attribute.value.parse().ok())?;
            Some(number.and_then(|number| self.groups.get(&number).copied()).unwrap_or(List::EMPTY))
        };
        match &self.module[list] {
            [only] => Ok(group(only).unwrap_or(list)),
            all if all.iter().any(|attribute| attribute.name == GROUP) => {
                let groups: Vec<_> = all.iter().filter_map(group).chain([list]).collect();
                self.concatenate(groups, span)
            }
            _ => Ok(list),
        }
    }

    fn concatenate(
        &mut self,
        lists: impl IntoIterator<Item = List<Attribute<'static>>>,
        span: Span,
    ) -> Result<List<Attribute<'static>>> {
        let pool = &mut self.module.pools.attributes;
        let start = pool.len();
        for list in lists {
            check_expansion(pool.len(), "attributes", span)?;
            for index in list.range() {
                if pool[index].name != GROUP {
                    pool.push(pool[index]);
                }
            }
            check_count(pool.len() - start, span)?;
        }
        Ok(List::since(start, pool))
    }
}

fn check_count(attributes: usize, span: Span) -> Result<()> {
    if attributes <= limits::ATTRIBUTES {
        return Ok(());
    }
    fail(span, format!("this is past the limit of {} attributes", limits::ATTRIBUTES))
}

fn named_convention(word: &str) -> Option<CallingConvention> {
    const FOREIGN: [&str; 8] = ["ptx_", "spir_", "x86_", "arm_", "aarch64_", "riscv_", "intel_", "hhvm"];
    if word == "spir_kernel" {
        return Some(CallingConvention::Kernel);
    }
    CallingConvention::from_keyword(word).or_else(|| {
        let is_type = matches!(word, "x86_fp80" | "x86_mmx" | "x86_amx");
        let foreign = word.ends_with("cc") || FOREIGN.iter().any(|prefix| word.starts_with(prefix));
        (foreign && !is_type).then_some(CallingConvention::Other)
    })
}

fn numbered_convention(number: u32) -> CallingConvention {
    use CallingConvention::*;
    match number {
        0 => C,
        8 => Fast,
        9 => Cold,
        76 | 91 => Kernel,
        87 => Vertex,
        88 => Geometry,
        89 => Pixel,
        90 => Compute,
        93 => Hull,
        95 => Local,
        96 => Export,
        100 => Gfx,
        104 => ComputeChain,
        105 => ComputeChainPreserve,
        124 => GfxWholeWave,
        _ => Other,
    }
}

#[rustfmt::skip]
fn is_parameter_attribute(word: &str) -> bool {
    matches!(word,
        "align" | "alignstack" | "allocalign" | "allocptr" | "byref" | "byval" | "captures" | "dead_on_return"
        | "dead_on_unwind" | "dereferenceable" | "dereferenceable_or_null" | "elementtype" | "immarg"
        | "inalloca" | "initializes" | "inreg" | "nest" | "noalias" | "nocapture" | "noext" | "nofpclass"
        | "nofree" | "nofreeobj" | "nonnull" | "noundef" | "preallocated" | "range" | "readnone" | "readonly" | "returned"
        | "signext" | "sret" | "swiftasync" | "swifterror" | "swiftself" | "writable" | "writeonly" | "zeroext")
}

#[rustfmt::skip]
fn is_function_attribute(word: &str) -> bool {
    word.starts_with("sanitize_") || matches!(word,
        "align" | "alignstack" | "allockind" | "allocsize" | "alwaysinline" | "argmemonly" | "builtin" | "cold"
        | "convergent" | "coro_elide_safe" | "coro_only_destroy_when_complete" | "disable_sanitizer_instrumentation"
        | "denormal_fpenv" | "flatten" | "noipa" | "nooutline"
        | "fn_ret_thunk_extern" | "hot" | "hybrid_patchable" | "inaccessiblemem_or_argmemonly"
        | "inaccessiblememonly" | "inlinehint" | "jumptable" | "memory" | "minsize" | "mustprogress" | "naked"
        | "nobuiltin" | "nocallback" | "nocf_check" | "nocreateundeforpoison" | "nodivergencesource"
        | "noduplicate" | "nofree" | "noimplicitfloat" | "noinline" | "nomerge" | "nonlazybind" | "noprofile"
        | "norecurse" | "noredzone" | "noreturn" | "nosanitize_bounds" | "nosanitize_coverage" | "nosync"
        | "nounwind" | "null_pointer_is_valid" | "optdebug" | "optforfuzzing" | "optnone" | "optsize"
        | "preallocated" | "presplitcoroutine" | "readnone" | "readonly" | "returns_twice" | "safestack"
        | "shadowcallstack" | "skipprofile" | "speculatable" | "speculative_load_hardening" | "ssp" | "sspreq"
        | "sspstrong" | "strictfp" | "uwtable" | "vscale_range" | "willreturn" | "writeonly")
}
