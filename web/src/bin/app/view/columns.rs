//! One text on several targets side by side, a page at a time.

use std::rc::Rc;

use wavefence_core::{Language, TargetOptions};
use wavefence_ide::reference::canonical_name;
use wavefence_ide::side_by_side::{Cell, MOST_TARGETS, Mark};
use wavefence_permalink::{Stage, View};
use wavefence_web::comparing::{Page, Section};
use wavefence_web::examples::PORTING;
use wavefence_web::protocol::Pane;
use wavefence_web::style_of_reason;
use yew::prelude::*;

use super::controls::{Select, Sender, Toggle, prose};
use super::target;
use crate::app::{Action, Msg, State};
use crate::editor;

pub fn stage(state: &State, send: &Sender) -> Html {
    let used = state.outcome.as_ref().and_then(|outcome| outcome.target.clone());
    let (targets, view) = (&state.document().columns, state.view());
    let is_ir = state.language() == Some(Language::Ir);
    let base = used.clone().unwrap_or_default();
    let count = targets.len();
    let add = send.with(move |name: String| Msg::Compare(Action::SetTarget(count, base.on_processor(&name))));
    let picker = |(index, target): (usize, &TargetOptions)| {
        html! {
            <span class="column-picker" role="group" aria-label={format!("Column {}", index + 2)}>
                <target::Picker chosen={target.clone()} used={None} {is_ir} column={index} send={send.clone()} />
                <button aria-label={format!("Remove {}", target::label(target))}
                    onclick={send.on(move || Msg::Compare(Action::RemoveTarget(index)))}>{ "\u{d7}" }</button>
            </span>
        }
    };
    html! {
        <div class="columns" data-testid="columns">
            <div class="bar">
                { for targets.iter().enumerate().map(picker) }
                if count + 1 < MOST_TARGETS {
                    <Select label="Add a target" value="" on_change={add}>
                        <option value="" hidden=true>{ "Add a target\u{2026}" }</option>
                        { target::processors() }
                    </Select>
                }
                if count == 0 {
                    <span class="advice">{ "Pick one, and its code stands beside this." }</span>
                }
            </div>
            if let Some(page) = &state.compared.page {
                <Table {page} {is_ir} hides_reasons={view.hides_reasons} send={send.clone()} />
                { foot(page, state, send) }
            }
        </div>
    }
}

pub struct Sign {
    pub symbol: &'static str,
    meaning: &'static str,
    /// In the style sheet.
    class: &'static str,
}

pub fn sign(mark: Mark) -> Sign {
    let (symbol, meaning, class) = match mark {
        Mark::Same => ("", "", "same"),
        Mark::Respelled => ("~", "only spelled otherwise", "respelled"),
        Mark::Differs => ("\u{2260}", "differs", "matters"),
        Mark::Added => ("+", "not in the first column", "matters"),
        Mark::Missing => ("\u{2212}", "none here", "matters missing"),
        Mark::Error => ("\u{2715}", "error", "matters tone-error"),
    };
    Sign { symbol, meaning, class }
}

#[derive(PartialEq, Properties)]
struct TableProps {
    page: Rc<Page>,
    is_ir: bool,
    hides_reasons: bool,
    send: Sender,
}

#[component]
fn Table(TableProps { page, is_ir, hides_reasons, send }: &TableProps) -> Html {
    let scroller = use_node_ref();
    use_effect_with((scroller.clone(), page.index, page.current), |(scroller, ..)| {
        scroller.get().inspect(editor::reveal_current);
    });
    let width = page.columns.len().to_string();
    let section = |section: &Section| {
        let line = section.line;
        let number = html! {
            <button class="line-link" aria-label={format!("Line {line}")} tabindex="-1"
                onclick={send.on(move || Msg::GoToLine(Pane::Source, line))}>{ line }</button>
        };
        // A line of assembly is in each column already.
        let last = section.rows.len() - 1;
        html! {
            <tbody class={(Some(line) == page.current).then_some("current")}>
                if *is_ir {
                    <tr class="source">
                        <td class="number">{ number.clone() }</td>
                        <th scope="rowgroup" colspan={width.clone()} title={section.source.clone()}><code>{ &section.source }</code></th>
                    </tr>
                }
                for (index, cells) in section.rows.iter().enumerate() {
                    <tr>
                        <td class="number">{ (!is_ir && index == last).then(|| number.clone()) }</td>
                        { for cells.iter().zip(&page.columns).map(|(it, column)| cell(it, &column.target, *hides_reasons || *is_ir && !it.mark.matters())) }
                    </tr>
                }
            </tbody>
        }
    };
    html! {
        <div class="scroller" ref={scroller} tabindex="0" role="group" aria-label="The code on each target">
            <table ~style={format!("--columns: {width}")}>
                <thead>
                    <tr>
                        <td class="number" />
                        for column in &page.columns {
                            <th scope="col" class={column.has_errors.then_some("tone-error")}>
                                <code>{ target::label(&column.target) }</code>
                                <small title={column.summary.clone()}>{ prose(&column.summary) }</small>
                            </th>
                        }
                    </tr>
                </thead>
                { for page.sections.iter().map(section) }
            </table>
            if page.sections.is_empty() {
                <p class="empty">{ "No line to show. Paste IR or assembly, add a target, or switch off Only differences." }</p>
            }
        </div>
    }
}

fn cell(cell: &Cell, target: &TargetOptions, hides_reasons: bool) -> Html {
    let Sign { symbol: sign, meaning, class } = sign(cell.mark);
    let tone = cell.kind.map(|kind| style_of_reason(kind).class);
    let is_told = !hides_reasons || cell.mark == Mark::Error;
    html! {
        <td class={classes!(class, tone)} title={(!is_told && !cell.reasons.is_empty()).then(|| cell.reasons.clone())}>
            if cell.mark.matters() || !sign.is_empty() && !cell.text.is_empty() {
                <b role="img" aria-label={meaning}>{ sign }</b>
            }
            <code data-mcpu={canonical_name(target)}>{ &cell.text }</code>
            if cell.mark == Mark::Missing {
                <small>{ meaning }</small>
            } else if is_told && !cell.reasons.is_empty() {
                <small>{ prose(&cell.reasons) }</small>
            }
        </td>
    }
}

fn foot(page: &Page, state: &State, send: &Sender) -> Html {
    let (is_ir, view) = (state.language() == Some(Language::Ir), state.view());
    let turn = |name: &'static str, to: Option<u32>| {
        let onclick = send.on(move || Msg::Compare(Action::TurnTo(to.unwrap_or_default())));
        html! { <button disabled={to.is_none()} {onclick}>{ name }</button> }
    };
    let tally = match page.differing {
        _ if page.columns.len() < 2 => String::new(),
        0 => "No difference that matters.".into(),
        1 => "1 source line differs.".into(),
        count => format!("{count} source lines differ."),
    };
    html! {
        <div class="bar foot">
            <p data-testid="tally">{ tally }</p>
            <p class="key">
                for (mark, meaning) in [(Mark::Differs, "differs"), (Mark::Added, "more"), (Mark::Missing, "less"), (Mark::Respelled, "spelling only")] {
                    <span><b>{ sign(mark).symbol }</b>{ meaning }</span>
                }
            </p>
            <span class="gap" />
            <Toggle label="Only differences" is_on={view.only_differences}
                on_change={send.with(move |only_differences| Msg::Show(View { only_differences, ..view }))} />
            <Toggle label="Reasons" is_on={!view.hides_reasons}
                on_change={send.with(move |on: bool| Msg::Show(View { hides_reasons: !on, ..view }))} />
            <p class="scope">
                if is_ir {
                    { "A fence waits only for what can be in flight here: other code may need more." }
                } else if state.can_port() {
                    { "Assembly is checked on each target, and not translated. " }
                    <button class="line-link" onclick={send.on(move || Msg::Show(View { stage: Stage::AllTargets, ..view }))}>{ "Port its ordering." }</button>
                } else {
                    { "Assembly is checked on each target, and not translated. " }
                    <button class="line-link" onclick={send.on(|| Msg::OpenExample(&PORTING))}>{ "To port a fence, write it as IR." }</button>
                }
            </p>
            if page.count > 1 {
                <span class="pager">
                    { turn("Previous", page.index.checked_sub(1)) }
                    <span role="status">{ format!("Page {} of {}", page.index + 1, page.count) }</span>
                    { turn("Next", Some(page.index + 1).filter(|&next| next < page.count)) }
                </span>
            }
        </div>
    }
}
