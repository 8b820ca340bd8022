//! The target's caches, with what the operation at the cursor does to each.

use wavefence_ide::caches::{Diagram, Level, Step, Touch};
use yew::prelude::*;

/// `current` is the index of the step that the cursor stands on.
pub fn diagram(diagram: &Diagram, current: Option<u32>) -> Html {
    let Diagram { target, levels, steps, remarks } = diagram;
    html! {
        <div class="diagram" data-testid="caches">
            <table aria-label={format!("The caches of {target}")}>
                <thead>
                    <tr>
                        <th scope="col" class="subject">{ target }</th>
                        for level in levels {
                            <th scope="col" class={class_of(level)} title={level.note.clone()}>
                                <span>{ &level.name }<small>{ &level.owner }</small></span>
                            </th>
                        }
                        <td class="effect" />
                    </tr>
                </thead>
                <tbody>
                    for (index, it) in (0..).zip(steps) {
                        { step(it, levels, current == Some(index)) }
                    }
                    if levels.iter().any(|level| level.meets.is_some()) {
                        <tr class="meeting">
                            <th scope="row" class="subject"><small>{ "scope" }</small></th>
                            for level in levels {
                                <td class={class_of(level)}>
                                    { level.meets.as_ref().map(|scope| format!("\u{25b2} {scope} meets")) }
                                </td>
                            }
                            <td class="effect">{ "the nearest level that all its threads share" }</td>
                        </tr>
                    }
                </tbody>
            </table>
            <p>{ remarks.join(" ") }</p>
        </div>
    }
}

fn class_of(level: &Level) -> &'static str {
    if level.meets.is_some() { "level meets" } else { "level" }
}

fn step(step: &Step, levels: &[Level], is_current: bool) -> Html {
    html! {
        <tr aria-current={is_current.then_some("step")} title={step.effect.clone()}>
            <th scope="row" class="subject">
                if !step.role.is_empty() {
                    <small>{ &step.role }</small>
                }
                if step.instruction.is_empty() {
                    <span>{ &step.effect }</span>
                } else {
                    <code>{ &step.instruction }</code>
                }
            </th>
            for (index, level) in (0..).zip(levels) {
                <td class={class_of(level)}>{ for step.marks.iter().filter(|&&(own, _)| own == index).map(|&(_, touch)| mark(touch)) }</td>
            }
            <td class="effect">{ if step.instruction.is_empty() { "" } else { &step.effect } }</td>
        </tr>
    }
}

fn mark(mark: Touch) -> Html {
    let (class, sign) = match mark {
        Touch::WrittenBack => ("touch tone-wait", "\u{21e5} "),
        Touch::Invalidated => ("touch tone-error", "\u{2715} "),
        Touch::Bypassed | Touch::WrittenThrough => ("touch passed tone-hint", "\u{2192} "),
        Touch::Read | Touch::Written | Touch::Updated => ("touch tone-cache", "\u{25cf} "),
    };
    html! { <span {class}><span aria-hidden="true">{ sign }</span>{ mark.words() }</span> }
}
