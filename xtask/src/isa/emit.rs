//! Writes the table as Rust, in the layout that `crates/isa/src/table.rs` describes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;

use super::constants::Constants;
use super::form::{Form, Slot, Traits};
use super::oracle::Processor;

/// The processors that have something in wave32, and in wave64.
pub type Availability = [u64; 2];

#[derive(Default)]
pub struct Table {
    pub forms: BTreeMap<Form, Availability>,
    /// An alias, and the name that it stands for.
    pub aliases: BTreeMap<(String, String), Availability>,
    /// For each mnemonic, its latency by the index of the processor, in the default wave size.
    pub latencies: BTreeMap<String, BTreeMap<usize, u16>>,
}

const HEADER: &str = "// Generated from LLVM 24 by `cargo xtask isa`. Do not edit.\n";

/// Rows that are written once and named by their index.
#[derive(Default)]
struct Pool {
    rows: Vec<String>,
    indices: HashMap<String, usize>,
}

impl Pool {
    fn index(&mut self, row: String) -> usize {
        *self.indices.entry(row).or_insert_with_key(|row| {
            self.rows.push(row.clone());
            self.rows.len() - 1
        })
    }
}

impl Table {
    /// In the order of their opcodes.
    fn names(&self) -> Vec<&String> {
        let names =
            self.forms.keys().map(|form| &form.name).chain(self.aliases.keys().map(|(alias, _)| alias));
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// The texts of `opcodes.rs` and `forms.rs`.
pub fn instructions(table: &Table) -> [String; 2] {
    let names = table.names();
    let [mut slots, mut signatures, mut traits, mut availabilities] = <[Pool; 4]>::default();
    let mut place =
        |[wave32, wave64]: Availability| availabilities.index(format!("[{wave32:#x}, {wave64:#x}]"));
    let (mut all_forms, mut all_aliases) = (table.forms.iter().peekable(), table.aliases.iter().peekable());
    let (mut opcodes, mut forms, mut renamings) = (Vec::new(), Vec::new(), Vec::new());
    let mut form_count = 0;
    for (index, &name) in names.iter().enumerate() {
        opcodes.push(format!("({name:?}, {form_count}, {})", renamings.len()));
        let mut row = Vec::new();
        while let Some((form, availability)) = all_forms.next_if(|(form, _)| form.name == *name) {
            let signature =
                joined(form.slots.iter().map(|slot| format!("S{}", slots.index(slot_row(slot)))), ", ");
            let signature = signatures.index(format!("&[{signature}]"));
            row.push(format!(
                "[{index},{signature},{},{}]",
                traits.index(traits_row(&form.traits)),
                place(*availability)
            ));
        }
        form_count += row.len();
        forms.extend((!row.is_empty()).then(|| row.join(",")));
        while let Some(((_, new), availability)) = all_aliases.next_if(|((alias, _), _)| alias == name) {
            renamings.push(format!(
                "[{}, {}]",
                names.partition_point(|name| *name < new),
                place(*availability)
            ));
        }
    }
    opcodes.push(format!("(\"\", {form_count}, {})", renamings.len()));
    let slots = slots.rows.iter().enumerate().map(|(index, row)| format!("const S{index}: Slot = {row};\n"));
    let all = |name, kind, rows: &[String]| array(name, kind, rows.len(), rows);
    [
        [HEADER.into(), all("OPCODES", "OpcodeRow", &opcodes), all("RENAMINGS", "Renaming", &renamings)]
            .join("\n"),
        [
            HEADER.into(),
            array("FORMS", "FormRow", form_count, &forms),
            all("AVAILABILITY", "[u64; 2]", &availabilities.rows),
            slots.collect(),
            all("SIGNATURES", "&[Slot]", &signatures.rows),
            all("TRAITS", "Traits", &traits.rows),
        ]
        .join("\n"),
    ]
}

/// The text of the reference's `latencies.rs`.
pub fn latencies(table: &Table) -> String {
    let mut profiles = Pool::default();
    let mut profile = |name: &&String| {
        let mut masks = BTreeMap::<u16, u64>::new();
        for (index, &latency) in table.latencies.get(*name).into_iter().flatten().filter(|row| *row.1 != 0) {
            *masks.entry(latency).or_default() |= 1 << index;
        }
        let rows = masks.iter().map(|(latency, mask)| format!("({latency}, {mask:#x})"));
        profiles.index(format!("&[{}]", joined(rows, ", ")))
    };
    let names = table.names();
    let rows: Vec<_> = names.chunks(24).map(|names| joined(names.iter().map(&mut profile), ", ")).collect();
    let profiles = array("PROFILES", "&[(u16, u64)]", profiles.rows.len(), &profiles.rows);
    [HEADER.into(), array("PROFILE_OF", "u16", names.len(), &rows), profiles].join("\n")
}

pub fn constants(constants: &Constants) -> String {
    let row = |((name, value), [taken, printed]): (&(String, u8), &[u64; 2])| {
        format!("({name:?}, {value}, {taken:#x}, {printed:#x})")
    };
    let rows: Vec<_> = constants.iter().map(row).collect();
    format!("{HEADER}\n{}", array("CONSTANTS", "ConstantRow", rows.len(), &rows))
}

pub fn processors(features: &[String], processors: &[Processor]) -> String {
    let variants = joined(features.iter().map(|name| format!("    {} = {name:?},\n", camel_case(name))), "");
    let row = |processor: &Processor| {
        format!(
            "({:?}, &[{}])",
            processor.name,
            joined(processor.features.iter().map(|name| camel_case(name)), ", ")
        )
    };
    let rows: Vec<_> = processors.iter().map(row).collect();
    format!(
        "{HEADER}\nenum_features! {{\n{variants}}}\n\n{}",
        array("PROCESSORS", "(&str, &[Feature])", rows.len(), &rows)
    )
}

fn array(name: &str, kind: &str, count: usize, rows: &[String]) -> String {
    format!("pub(crate) static {name}: [{kind}; {count}] = [\n    {},\n];\n", rows.join(",\n    "))
}

fn slot_row(slot: &Slot) -> String {
    let Slot { role, access, width, number, syntax, .. } = slot;
    let bank = slot.bank.map_or("None".into(), |bank| format!("Some(BankSlot::{bank})"));
    let takes = joined(&slot.takes, " | ");
    format!(
        "slot(Role::{role}, Access::{access}, {width}, {bank}, NumberType::{number}, Syntax::{syntax}, {takes})"
    )
}

fn traits_row(traits: &Traits) -> String {
    let set = |kind: &str, names: &BTreeSet<&str>| {
        let bits = joined(names.iter().map(|name| format!("{kind}::{name}")), " | ");
        (!names.is_empty()).then(|| format!("set!({bits})"))
    };
    let modifiers = |names: &BTreeSet<String>| {
        let list = joined(names.iter().map(|name| camel_case(name)), " ");
        (!names.is_empty()).then(|| format!("modifiers!({list})"))
    };
    let number = |value: u8, default| (value != default).then(|| value.to_string());
    let variant = |kind, name, default| (name != default).then(|| format!("{kind}::{name}"));
    let fields = [
        ("encoding", variant("Encoding", traits.encoding, "Sopp")),
        ("suffix", variant("Suffix", traits.suffix, "None")),
        ("size", number(traits.size, 4)),
        ("classes", set("Class", &traits.classes)),
        ("flow", variant("Flow", traits.flow, "Next")),
        ("event", traits.event.map(|event| format!("Some(Event::{event})"))),
        ("reads", set("Implicit", &traits.reads)),
        ("writes", set("Implicit", &traits.writes)),
        ("bytes", number(traits.bytes, 0)),
        ("passes", number(traits.passes, 0)),
        ("address", set("AddressPart", &traits.address)),
        ("allowed", modifiers(&traits.allowed)),
        ("required", modifiers(&traits.required)),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}, ", value?)));
    format!("Traits {{ {}..PLAIN }}", joined(fields, ""))
}

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A variant cannot start with a digit, so `16-bit-insts` is `Has16BitInsts`.
fn camel_case(name: &str) -> String {
    let word = |word: &str| word[..1].to_uppercase() + &word[1..].to_lowercase();
    let words = joined(name.split(['-', '_', '.']).filter(|word| !word.is_empty()).map(word), "");
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("Has{words}") } else { words }
}
