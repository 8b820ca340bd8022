//! What each directive does.

use std::borrow::Cow;

use super::conditions::Conditional;
use super::cursor::{Cursor, quoted};
use super::problem::Parse;
use super::symbols::Declared;
use super::{Dialect, Need, Reader, Stop};

pub(super) fn lower_case(word: &str) -> Cow<'_, str> {
    if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        word.to_ascii_lowercase().into()
    } else {
        word.into()
    }
}

/// The directives that change neither the code nor how it runs.
fn is_passed_over(name: &str) -> bool {
    matches!(
        name,
        ".ident"
            | ".line"
            | ".loc_label"
            | ".protected"
            | ".hidden"
            | ".internal"
            | ".local"
            | ".addrsig"
            | ".addrsig_sym"
            | ".symver"
            | ".weakref"
            | ".cg_profile"
            | ".version"
            | ".print"
            | ".reloc"
            | ".no_dead_strip"
            | ".pseudoprobe"
            | ".lto_discard"
            | ".macros_on"
            | ".amdgcn_target"
            | ".amd_amdgpu_isa"
            | ".amdhsa_code_object_version"
            | ".hsa_code_object_isa"
            | ".amd_amdgpu_pal_metadata"
            | ".amdgpu_hsa_module_global"
            | ".amdgpu_hsa_program_global"
            | ".uleb128"
            | ".sleb128"
    ) || name.starts_with(".cfi_")
}

impl Reader<'_> {
    /// What is left of the statement afterwards is passed over.
    pub(super) fn directive(&mut self, cursor: &mut Cursor, start: usize, word: &str) -> Parse<()> {
        let name = &*lower_case(word);
        self.end_stretch();
        match name {
            _ if self.dialect == Dialect::Clrx && self.clrx_directive(cursor, name)? => {}
            ".hsa_code_object_version" => self.define_old_version_symbols(),
            ".loc" => _ = self.debug_location(cursor),
            ".file" => _ = self.debug_file(cursor),
            _ if is_passed_over(name) => {}
            ".set" | ".equ" | ".equiv" => {
                let symbol = cursor.name()?;
                let span = cursor.span_since(start);
                if name == ".equiv" && self.symbols.is_defined(symbol) {
                    return Err(cursor.problem(start, format!("{} is already defined", quoted(symbol))));
                }
                cursor.expect(b',')?;
                self.assign(cursor, symbol, span)?;
            }

            ".macro" => self.define_macro(cursor, start)?,
            ".purgem" => self.purge_macro(cursor, start)?,
            ".rept" | ".rep" => self.repeat(cursor, start)?,
            ".irp" | ".irpc" => self.repeat_over(cursor, start, name == ".irpc")?,
            ".include" => self.include(cursor, start)?,
            ".altmacro" | ".noaltmacro" => self.alternate_macros = name == ".altmacro",
            ".exitm" if self.open_bodies > 0 => self.stop = Some(Stop::ExitMacro),
            // LLVM leaves a macro at any `.endm`, also at one that a label hid when it was defined.
            ".endm" | ".endmacro" if self.open_bodies > 0 => self.stop = Some(Stop::ExitMacro),
            ".exitm" | ".endm" | ".endmacro" | ".endr" => {
                return Err(cursor.problem(start, "no macro or repeat is open here"));
            }
            ".end" => self.stop = Some(Stop::End),
            ".error" | ".err" | ".abort" | ".warning" => {
                return self.complain(cursor, start, name == ".warning");
            }

            ".text"
            | ".hsatext"
            | ".data"
            | ".rodata"
            | ".bss"
            | ".hsadata_global_agent"
            | ".hsadata_global_program"
            | ".hsarodata_readonly_agent" => self.enter_section(name),
            ".section" => self.section(cursor)?,
            ".pushsection" => {
                self.sections.push();
                self.section(cursor)?;
            }
            ".subsection" => self.subsection(cursor)?,
            ".popsection" => self.sections.pop(),
            ".previous" => self.sections.go_back(),
            ".byte" => self.integers(cursor, start, 1)?,
            ".short" | ".2byte" | ".hword" | ".value" => self.integers(cursor, start, 2)?,
            ".long" | ".int" | ".4byte" | ".word" => self.integers(cursor, start, 4)?,
            ".quad" | ".8byte" => self.integers(cursor, start, 8)?,
            ".octa" => self.integers(cursor, start, 16)?,
            ".float" | ".single" | ".double" => self.floats(cursor, start, name == ".double")?,
            ".ascii" | ".asciz" | ".string" => self.strings(cursor, start, name != ".ascii")?,
            ".fill" | ".zero" | ".space" | ".skip" => self.fill(cursor, start, name == ".fill")?,
            ".p2align" | ".p2alignw" | ".p2alignl" => self.align(cursor, start, true)?,
            ".align" | ".balign" | ".balignw" | ".balignl" => self.align(cursor, start, false)?,
            ".comm" | ".common" | ".lcomm" | ".amdgpu_lds" => {
                self.common(cursor, start, name == ".amdgpu_lds")?
            }

            ".globl" | ".global" | ".weak" | ".extern" => {
                self.declare(cursor.name()?, Declared::Global);
                while cursor.eat(b',') {
                    self.check_symbol_count(cursor.span_since(start))?;
                    self.declare(cursor.name()?, Declared::Global);
                }
            }
            ".type" => {
                let symbol = cursor.name()?;
                let is_function = lower_case(cursor.rest_of_statement()).contains("func");
                self.declare(symbol, if is_function { Declared::Function } else { Declared::Object });
            }
            ".size" => self.end_function_named(cursor.name()?),
            ".amdgpu_hsa_kernel" => self.declare(cursor.name()?, Declared::Kernel),
            ".amdhsa_kernel" => self.open_descriptor(cursor, start)?,
            ".end_amdhsa_kernel" => self.close_descriptor(cursor, start)?,
            ".amd_kernel_code_t" => self.kernel_header(cursor, start)?,
            ".amdgpu_metadata" => self.metadata(cursor, start)?,
            ".amd_amdgpu_hsa_metadata"
            | ".amdgpu_pal_metadata"
            | ".amdgpu_code_object_metadata"
            | ".amdgpu_runtime_metadata"
            | ".amdgpu_info" => drop(cursor.foreign_block(start, name)?),

            _ if let Some(which) = Conditional::named(name) => self.conditional(cursor, start, which)?,
            _ if let Some(field) = name.strip_prefix(".amdhsa_") => {
                self.descriptor_field(cursor, start, field)?
            }
            // CLRX has hundreds of directives for what LLVM puts in descriptors and metadata.
            _ if self.dialect == Dialect::Clrx && !self.sections.in_code() => {}
            _ => return Err(cursor.problem(start, format!("{} is not a directive or a macro", quoted(word)))),
        }
        Ok(())
    }

    pub(super) fn declare(&mut self, name: &str, declared: Declared) {
        let id = self.symbols.intern(name);
        self.symbols[id].declared = self.symbols[id].declared.max(declared);
    }

    /// `.error "text"`. Under an `.ifndef` it says that a symbol is wanted.
    fn complain(&mut self, cursor: &mut Cursor, start: usize, is_warning: bool) -> Parse<()> {
        let text = if cursor.at_statement_end() { "" } else { cursor.string()? };
        let message = if text.is_empty() {
            "the text stops the assembler here".into()
        } else {
            format!("the text says: {text}")
        };
        let problem = cursor.problem(start, message);
        Err(match self.conditions.lacking_symbol() {
            _ if is_warning => problem.warning(),
            Some(name) => problem.needing(Need::Symbol(name.into())),
            None => problem,
        })
    }
}
