//! The bit fields of a form, and the instructions that some words of machine code are.

use wavefence_core::counted;
use wavefence_ide::reference::{BitField, Decoding, FieldKind, Lookup, Route, Word};
use yew::prelude::*;

use crate::page::Table;
use crate::parts::mnemonic;

/// Later instructions are listed without their fields.
const MOST_OPENED: usize = 8;

pub fn bit_fields(words: &[Word]) -> Html {
    let span = |field: &BitField| (field.high - field.low + 1).to_string();
    let number = |field: &BitField| {
        html! {
            <th scope="col" colspan={span(field)}>
                <div><span>{ field.high }</span>{ (field.high != field.low).then(|| html! { <span>{ field.low }</span> }) }</div>
            </th>
        }
    };
    let cell = |field: &BitField| {
        let (class, name) = match field.kind {
            FieldKind::Fixed => ("fixed", "fixed for this form"),
            FieldKind::Operand => ("field-operand", &*field.name),
            FieldKind::Modifier => ("field-modifier", &*field.name),
            FieldKind::Other => ("field-other", &*field.name),
        };
        // About three letters fit across a bit.
        let is_narrow = field.name.len() as u32 > 3 * (field.high - field.low + 1);
        html! {
            <td colspan={span(field)} {class} title={format!("{}: {name}", field.range())}>
                if let Some(digits) = &field.digits {
                    <code class="digits">{ for digits.chars().map(|digit| html! { <span>{ digit }</span> }) }</code>
                }
                if !field.name.is_empty() {
                    <span class={classes!("label", is_narrow.then_some("upright"))}>{ &field.name }</span>
                }
            </td>
        }
    };
    html! {
        <div class="bit-fields" data-testid="bit-fields">
            for word in words {
                <table>
                    <colgroup><col span="32" /></colgroup>
                    <tbody><tr>{ for word.fields.iter().map(number) }</tr><tr>{ for word.fields.iter().map(cell) }</tr></tbody>
                </table>
            }
        </div>
    }
}

/// Stands for what needs the decoder's table, while that is not there.
pub fn awaited(table: Table) -> Html {
    let words = match table {
        Table::Loaded => return Html::default(),
        Table::Awaited => "Loading the encodings\u{2026}",
        Table::Failed => "The encodings could not be loaded. Reload the page to try again.",
    };
    html! { <p class="awaited">{ words }</p> }
}

pub fn decoded(bytes: &[u8], lookup: &Lookup, route: &Route) -> Html {
    let instruction = |(index, it): (usize, &Decoding)| match &it.mnemonic {
        None => {
            html! { <p class="undecoded tone-error"><code>{ &it.hex }</code><span>{ &it.text }</span></p> }
        }
        Some(name) => html! {
            <details class="shape" open={index < MOST_OPENED}>
                <summary><code>{ &it.text }</code><small>{ format!("{}, at byte {}", it.hex, it.offset) }</small></summary>
                { bit_fields(&it.words) }
                <dl>
                    <dt>{ mnemonic(name, route) }</dt>
                    <dd>{ lookup.instruction(name).map(|entry| entry.description).unwrap_or_default() }</dd>
                    <dt>{ "Encoding" }</dt>
                    <dd>{ &it.encoding }</dd>
                </dl>
            </details>
        },
    };
    html! {
        <>
            <h2><code>{ "Machine code" }</code><small>{ format!("{} on {}", counted(bytes.len(), "byte", "bytes"), route.processor) }</small></h2>
            { for lookup.decode(bytes).iter().enumerate().map(instruction) }
        </>
    }
}
