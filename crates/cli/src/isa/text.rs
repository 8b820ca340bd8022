//! The reference, laid out for a terminal.

use wavefence_ide::reference::{
    BitField, CapabilityValue, Card, Change, Decoding, Difference, Hits, Instruction, TargetEntry, Word,
};

use crate::layout::Page;

pub fn instruction(entry: &Instruction, target: &TargetEntry) -> String {
    let mut page = Page::default();
    page.heading(format_args!("{} on {} ({})", entry.name, target.name, entry.unit.label()));
    page.row("Does", &entry.description);
    if entry.completions.is_empty() {
        page.row("Counters", "none");
    }
    for completion in &entry.completions {
        page.row("Counters", format_args!("{}. {}", completion.summary(), completion.note));
        page.row("Wait", completion.wait.join("; "));
    }
    page.row("Also reads", entry.implicit_reads.join(", "));
    page.row("Also writes", entry.implicit_writes.join(", "));
    page.row("Branch", if entry.is_branch { "yes" } else { "" });
    entry.offset_range.iter().for_each(|(least, most)| page.row("Offset", format_args!("{least} to {most}")));
    entry.latency.iter().for_each(|latency| page.row("Latency", latency));
    page.row("Aliases", entry.marked_aliases().join(", "));
    page.row("Targets", &entry.targets);
    if entry.spellings.len() > 1 {
        entry.spellings.iter().for_each(|spelling| page.row("Called", spelling));
    }
    for form in &entry.forms {
        page.heading(format_args!("{}    ; {}, {} bytes", form.example, form.encoding, form.bytes));
        form.operands.iter().for_each(|operand| page.row(&operand.role, operand));
        page.row("modifiers", form.modifiers.join(" "));
        form.layouts.iter().for_each(|words| bit_fields(&mut page, words));
    }
    if !entry.modifiers.is_empty() {
        page.heading("Modifiers");
        entry.modifiers.iter().for_each(|modifier| page.row(&modifier.name, &modifier.meaning));
    }
    page.finish()
}

pub fn decoded(instructions: &[Decoding]) -> String {
    let mut page = Page::default();
    for Decoding { hex, text, mnemonic, encoding, words, .. } in instructions {
        match mnemonic {
            Some(_) => page.heading(format_args!("{text}    ; {hex}, {encoding}")),
            None => page.heading(format_args!("; {hex}: {text}")),
        }
        bit_fields(&mut page, words);
    }
    page.finish()
}

pub fn card(card: &Card) -> String {
    let mut page = Page::default();
    page.heading(&card.title);
    card.rows.iter().for_each(|row| page.row(&row.label, &row.text));
    page.finish()
}

pub fn targets(targets: &[TargetEntry]) -> String {
    let mut page = Page::default();
    for group in targets.chunk_by(|a, b| a.architecture == b.architecture) {
        page.heading(&group[0].architecture);
        for target in group {
            let names = [target.old_names.as_slice(), &target.products].concat().join(", ");
            page.row(format_args!("{:15}", target.name), if names.is_empty() { "-" } else { &names });
        }
    }
    page.finish()
}

pub fn target(target: &TargetEntry) -> String {
    let mut page = Page::default();
    page.heading(&target.name);
    target.facts.iter().for_each(|fact| page.row(&fact.label, &fact.text));
    page.heading("Counters");
    for counter in &target.counters {
        page.row(format_args!("{:9} up to {:2}", counter.name, counter.maximum), &counter.counts);
    }
    page.heading("Caches, from the wave outward");
    for (depth, level) in target.caches.iter().enumerate() {
        let branch = if depth == 0 { String::new() } else { "   ".repeat(depth - 1) + "└─ " };
        for cache in &level.caches {
            page.row(
                format_args!("{branch}{}", cache.name),
                format_args!("For {}. {}", cache.owner, cache.note),
            );
        }
    }
    page.heading("Capabilities, by rocRoller's names");
    let held = target.capabilities.iter().filter_map(|capability| match capability.value {
        CapabilityValue::Flag(false) | CapabilityValue::Number(0) => None,
        CapabilityValue::Flag(true) => Some(capability.name.clone()),
        CapabilityValue::Number(number) => Some(format!("{}={number}", capability.name)),
    });
    page.row("", held.collect::<Vec<_>>().join(" "));
    page.finish()
}

pub fn hits(hits: &Hits) -> String {
    let mut page = Page::default();
    page.heading(wavefence_core::counted(hits.total, "instruction", "instructions"));
    for hit in &hits.first {
        let counters =
            if hit.counters.is_empty() { String::new() } else { format!("[{}] ", hit.counters.join(", ")) };
        page.row(&hit.name, counters + &hit.description);
    }
    page.finish()
}

pub fn difference(difference: &Difference) -> String {
    let mut page = Page::default();
    page.heading(format_args!("From {} to {}", difference.from, difference.to));
    let changed = |page: &mut Page, change: &Change| {
        page.row(change.names.join(" "), format_args!("{}  →  {}", change.before, change.after));
    };
    difference.facts.iter().for_each(|change| changed(&mut page, change));
    for (heading, changes) in
        [("Counters changed", &difference.counters), ("Meaning changed", &difference.changed)]
    {
        page.heading(format_args!("{heading}: {}", changes.len()));
        changes.iter().for_each(|change| changed(&mut page, change));
    }
    for change in &difference.recounted {
        page.heading(format_args!(
            "Counted on {}, not {}: {}",
            change.after,
            change.before,
            change.names.len()
        ));
        page.row("", change.names.join(" "));
    }
    page.heading(format_args!("Renamed: {}", difference.renamed.len()));
    difference.renamed.iter().for_each(|(old, new)| page.row(old, new));
    for (heading, names) in [("Added", &difference.added), ("Removed", &difference.removed)] {
        page.heading(format_args!("{heading}: {}", names.len()));
        page.row("", names.join(" "));
    }
    page.finish()
}

/// A row for each word. A field is not broken across lines.
fn bit_fields(page: &mut Page, words: &[Word]) {
    let field = |field: &BitField| {
        let parts = [Some(&*field.name).filter(|name| !name.is_empty()), field.digits.as_deref()];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        format!("[{}]{}", field.range(), parts.join("=")).replace(", ", "/").replace(' ', ".")
    };
    for (index, word) in words.iter().enumerate() {
        page.row(format_args!("word {index}"), word.fields.iter().map(field).collect::<Vec<_>>().join(" "));
    }
}
