//! What stands at the cursor: its instruction's card, and each counter's queue.

use wavefence_ide::flight::{Expansion, Fate, Flight, Queue, QueueEntry};
use wavefence_web::protocol::{Cursor, Pane};
use yew::prelude::*;

use super::{REFERENCE, caches, workgroup};
use crate::app::{Msg, State};
use crate::root::Sender;

/// Of a longer run of operations with one fate, only the ends are drawn.
const LONGEST_RUN: usize = 6;
const MOST_ENDS: usize = 4;

pub fn inspector(state: &State, send: &Sender) -> Html {
    let inspection = state.inspection.as_ref();
    let card = inspection.and_then(|it| it.card.as_ref());
    let flight = inspection.and_then(|it| Some((it.flight.as_ref()?, it.cursor.pane, &it.racing)));
    html! {
        <section class="inspector" aria-label="At the cursor" tabindex="0" ref={&state.inspector}>
            <div class="at-line">
                <p class="cursor-card" data-testid="cursor-card">
                    if let Some(card) = card {
                        <a href={card.route.as_ref().map(|route| format!("{REFERENCE}{route}"))} target="reference">
                            <code>{ &card.title }</code>
                        </a>
                        <span>{ &card.summary }</span>
                    } else if flight.is_none() {
                        <span>{ "Click a reason to go to its line. Point at an instruction to see its counters." }</span>
                    }
                    { inspection.and_then(|it| Some(far_ends(it.flight.as_ref()?, it.cursor, send))) }
                </p>
                <div class="queues" data-testid="queues">
                    if let Some((flight, pane, racing)) = flight {
                        { for flight.queues.iter().map(|it| queue(it, pane, racing, send)) }
                        if flight.queues.is_empty() {
                            <p>{ "Nothing that this text issues is in flight here." }</p>
                        }
                    } else {
                        <p>{ "Click a line of assembly, and step with the arrow keys, to watch what is in flight." }</p>
                    }
                </div>
            </div>
            { inspection.and_then(|it| Some(caches::diagram(it.diagram.as_ref()?, it.step))) }
            { workgroup::picture(state, send) }
            <div class="ghosts" aria-hidden="true" />
        </section>
    }
}

/// Where the arrows that leave this line end, which may be far out of sight.
fn far_ends(flight: &Flight, cursor: Cursor, send: &Sender) -> Html {
    let ends = |words: &'static str, pairs: &[(u32, u32)]| {
        let mut lines: Vec<_> = pairs.iter().map(|pair| pair.1).filter(|&line| line != cursor.line).collect();
        lines.sort_unstable();
        lines.dedup();
        html! {
            if !lines.is_empty() {
                { words }
                for &line in lines.iter().take(MOST_ENDS) {
                    <button class="line-link" aria-label={format!("{words} line {line}")}
                        onclick={send.on(move || Msg::GoToLine(cursor.pane, line))}>{ line }</button>
                }
                if lines.len() > MOST_ENDS {
                    { "\u{2026} " }
                }
            }
        }
    };
    let expansion = flight.expansion.map(|Expansion { number, count, call }| {
        html! { <>{ format!("expansion {number} of {count}, ") }{ ends("called at", &[(0, call)]) }</> }
    });
    html! {
        <span class="ends">{ expansion }{ ends("waited for at", &flight.waits) }{ ends("first used at", &flight.uses) }</span>
    }
}

fn queue(queue: &Queue, pane: Pane, racing: &[u32], send: &Sender) -> Html {
    let is_racing =
        |it: &QueueEntry| it.fate != Fate::Issued && !it.is_bystander && racing.contains(&it.line);
    let chip = |operation: &QueueEntry| {
        let (class, sign, meaning) = match operation.fate {
            _ if is_racing(operation) => ("racing", "!", "needed here, and may be in flight"),
            Fate::Retired => ("retired", "\u{2713}", "finishes here"),
            Fate::Stays => ("stays", "", "may be in flight"),
            Fate::Issued => ("issued", "+", "issued here"),
        };
        let line = operation.line;
        html! {
            <button class={classes!("operation", class)} title={format!("Line {line}: {meaning}")}
                data-key={format!("{} {line} {}", queue.counter, operation.name)}
                onclick={send.on(move || Msg::GoToLine(pane, line))}>
                <b>{ sign }</b><code>{ &operation.name }</code><small>{ format!("line {line}") }</small>
            </button>
        }
    };
    let run = |run: &[QueueEntry]| match run.len().checked_sub(LONGEST_RUN + 1) {
        None => run.iter().map(chip).collect::<Html>(),
        Some(_) => html! {
            <>
                { for run[..2].iter().map(chip) }
                <small>{ format!("\u{22ef} {} more \u{22ef}", run.len() - 4) }</small>
                { for run[run.len() - 2..].iter().map(chip) }
            </>
        },
    };
    let runs = queue.operations.chunk_by(|a, b| (a.fate, is_racing(a)) == (b.fate, is_racing(b)));
    html! {
        <div class="queue" role="group" aria-label={queue.counter.clone()}>
            <code class="counter">{ &queue.counter }</code>
            <small>{ if queue.is_ordered { "oldest first" } else { "in any order" } }</small>
            <div class="members">{ for runs.map(run) }</div>
        </div>
    }
}
