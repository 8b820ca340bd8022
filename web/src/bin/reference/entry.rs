//! One instruction on one target.

use wavefence_ide::reference::{Completion, FormEntry, Instruction, Lookup, Missing, Route};
use yew::prelude::*;

use crate::encoding;
use crate::page::Table;
use crate::parts::{glossary, mnemonic, row};

pub fn view(name: &str, lookup: &Lookup, route: &Route, table: Table) -> Html {
    let entry =
        if table == Table::Loaded { lookup.instruction_with_layouts(name) } else { lookup.instruction(name) };
    match entry {
        Ok(entry) => present(&entry, route, table),
        Err(missing) => absent(&missing, route),
    }
}

fn absent(missing: &Missing, route: &Route) -> Html {
    html! {
        <>
            <h2><code>{ &missing.name }</code></h2>
            <p class="lead">{ format!("{missing}.") }</p>
            <dl>
                if let Some(other) = &missing.counterpart {
                    <dt>{ format!("On {}", route.processor) }</dt>
                    <dd>{ mnemonic(other, route) }</dd>
                }
                if let Some(newest) = &missing.newest {
                    <dt>{ format!("On {newest}") }</dt>
                    <dd>{ mnemonic(&missing.name, &route.on(newest)) }</dd>
                }
                { row("Targets", &missing.targets) }
            </dl>
        </>
    }
}

fn present(entry: &Instruction, route: &Route, table: Table) -> Html {
    html! {
        <>
            <h2><code>{ &entry.name }</code><small>{ format!("{} on {}", entry.unit.label(), route.processor) }</small></h2>
            <p class="lead">{ &entry.description }</p>
            <h3>{ "How it is waited for" }</h3>
            if entry.completions.is_empty() {
                <p>{ "It raises no counter." }</p>
            }
            { for entry.completions.iter().map(completion) }
            <h3>{ "What it is called" }</h3>
            <dl>
                for spelling in &entry.spellings {
                    <dt>{ mnemonic(&spelling.name, &route.on(&spelling.newest)) }</dt>
                    <dd>{ &spelling.processors }{ if spelling.differs { " (not quite the same)" } else { "" } }</dd>
                }
            </dl>
            <h3>{ "Facts" }</h3>
            <dl>
                { row("Aliases", entry.marked_aliases().join(", ")) }
                { row("Assembles on", &entry.targets) }
                { row("Also reads", entry.implicit_reads.join(", ")) }
                { row("Also writes", entry.implicit_writes.join(", ")) }
                { row("Branch", if entry.is_branch { "It may send the wave elsewhere." } else { "" }) }
                { for entry.offset_range.iter().map(|(least, most)| row("Offset", format_args!("{least} to {most}"))) }
                { for entry.latency.iter().map(|latency| row("Latency", latency)) }
            </dl>
            <h3>{ "Forms" }</h3>
            { for entry.forms.iter().enumerate().map(|(index, it)| form(it, index == 0, table)) }
            if !entry.modifiers.is_empty() {
                <h3>{ format!("Modifiers on {}", route.processor) }</h3>
                { glossary(entry.modifiers.iter().map(|modifier| (&modifier.name, &modifier.meaning))) }
            }
        </>
    }
}

fn completion(completion: &Completion) -> Html {
    html! {
        <div class="completion tone-wait">
            <p><strong>{ completion.summary() }</strong><code>{ completion.wait.join("; ") }</code></p>
            <p>{ &completion.note }</p>
        </div>
    }
}

fn form(form: &FormEntry, open: bool, table: Table) -> Html {
    html! {
        <details class="shape" {open}>
            <summary><code>{ &form.example }</code><small>{ format!("{}, {} bytes", form.encoding, form.bytes) }</small></summary>
            <div>
                { for form.layouts.iter().map(|words| encoding::bit_fields(words)) }
                { encoding::awaited(table) }
            </div>
            <dl>
                { for form.operands.iter().map(|operand| row(&operand.role, operand)) }
                { row("modifiers", form.modifiers.join(" ")) }
            </dl>
        </details>
    }
}
