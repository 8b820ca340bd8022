//! Plays a trace on the diagram of waves and caches.

use wavefence_core::litmus::{Diagram, Held, Step, StepKind};
use wavefence_web::controls::input_of;
use yew::prelude::*;

use crate::page::{Msg, Page, Sender};

fn words(step: &Step, diagram: &Diagram) -> String {
    match step.wave {
        Some(wave) => format!("{} {}", diagram.waves[wave].name, step.text),
        None => step.text.clone(),
    }
}

fn tone(step: &Step) -> Option<&'static str> {
    (step.kind == StepKind::Race).then_some("tone-error")
}

/// The controls and the diagram.
pub fn view(page: &Page, diagram: &Diagram, send: &Sender) -> Html {
    let (trace, at) = (page.trace(), page.step);
    let Some(step) = trace.get(at) else { return Html::default() };
    let go = |to: usize| send.with(move |_: MouseEvent| Msg::Step(to));
    let oninput = send.with(|event: InputEvent| Msg::Step(input_of(&event).value_as_number() as usize));
    html! {
        <section class="player" aria-label="Trace">
            <div class="bar">
                <button class="outlined" disabled={at == 0} onclick={go(at.saturating_sub(1))}>{ "Back" }</button>
                <button class="primary" onclick={send.with(|_| Msg::Play)}>{ if page.playing.is_some() { "Pause" } else { "Play" } }</button>
                <button class="outlined" disabled={at + 1 == trace.len()} onclick={go(at + 1)}>{ "Step" }</button>
                <input type="range" aria-label="Position" max={(trace.len() - 1).to_string()} value={at.to_string()} {oninput} />
                <small>{ format!("{at} of {}", trace.len() - 1) }</small>
            </div>
            <p class={classes!("told", tone(step))} role="status" data-testid="step">{ words(step, diagram) }</p>
            { machine(diagram, step, &trace[at.saturating_sub(1)]) }
        </section>
    }
}

pub fn steps(page: &Page, diagram: &Diagram, send: &Sender) -> Html {
    html! {
        <ol class="steps">
            for (index, step) in page.trace().iter().enumerate().skip(1) {
                <li class={tone(step)}>
                    <button aria-current={(index == page.step).then_some("step")} onclick={send.with(move |_| Msg::Step(index))}>
                        { words(step, diagram) }
                    </button>
                </li>
            }
        </ol>
    }
}

/// A column for each wave, and under them each store, as wide as the waves that share it.
fn machine(diagram: &Diagram, step: &Step, before: &Step) -> Html {
    let mut order: Vec<_> = (0..diagram.waves.len()).collect();
    order.sort_by_cached_key(|wave| {
        let stores = diagram.stores.iter().rev().filter(|it| it.name != "LDS");
        let placed = &diagram.waves[*wave];
        (placed.agent, placed.workgroup, stores.map(|it| !it.waves.contains(wave)).collect::<Vec<_>>())
    });
    let mut rows: Vec<_> = diagram.stores.iter().map(|it| &it.name).collect();
    rows.dedup();
    let area = |waves: &[usize], name| {
        let column = order.iter().position(|it| waves.contains(it)).unwrap_or(0) + 1;
        let row = rows.iter().position(|&it| it == name).unwrap_or(0) + 2;
        format!("grid-area: {row} / {column} / auto / span {}", waves.len())
    };
    html! {
        <div class="machine" data-testid="diagram">
            for &wave in &order {
                <div class={classes!("box", "wave", (step.wave == Some(wave)).then_some("active"))}>
                    <h3>{ &diagram.waves[wave].name }</h3>
                    <small>{ format!("agent {}, workgroup {}", diagram.waves[wave].agent, diagram.waves[wave].workgroup) }</small>
                    for it in &step.in_flight[wave] {
                        <span class={classes!("operation", if it.has_taken_effect { "retired" } else { "issued" })}>
                            { &it.text }
                            <small>{ it.counter.clone() }{ it.has_taken_effect.then_some(" done") }</small>
                        </span>
                    }
                </div>
            }
            for (index, store) in diagram.stores.iter().enumerate() {
                <div class={classes!("box", (step.contents[index] != before.contents[index]).then_some("active"))} ~style={area(&store.waves, &store.name)}>
                    <h3>{ &store.name }</h3>
                    { for step.contents[index].iter().map(line) }
                </div>
            }
        </div>
    }
}

fn line(held: &Held) -> Html {
    let (tone, remark) = match held {
        Held { is_dirty: true, .. } => ("tone-wait", "dirty"),
        Held { is_stale: true, .. } => ("tone-error", "stale"),
        _ => ("", ""),
    };
    html! {
        <span class={classes!("operation", tone)}>
            <code>{ format!("{} = {}", held.location, held.format.show(held.value)) }</code>
            <b>{ remark }</b>
        </span>
    }
}
