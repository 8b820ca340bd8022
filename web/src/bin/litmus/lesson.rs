//! One step of a lesson.

use wavefence_core::litmus::Verdict;
use wavefence_web::workshop::STEPS;
use yew::prelude::*;

use crate::page::{EXERCISE, Msg, PREDICT, Page, Sender};
use crate::view::markdown;

pub fn view(page: &Page, send: &Sender, index: usize, step: usize) -> Html {
    let lesson = &page.lessons[index];
    let (next_lesson, next_step) = if step == EXERCISE { (index + 1, PREDICT) } else { (index, step + 1) };
    let guess = |verdict, label| {
        let pressed = (page.guess == Some(verdict)).to_string();
        html! { <button class="chip" aria-pressed={pressed} onclick={send.with(move |_| Msg::Guess(verdict))}>{ label }</button> }
    };
    let replace = |text: &String, label| {
        let text = text.clone();
        html! { <button class="outlined" onclick={send.with(move |_| Msg::Replace(text.clone()))}>{ label }</button> }
    };
    let remark = match (step, page.guess.zip(page.exploration()), &page.mark) {
        (PREDICT, Some((guess, found)), _) if guess == found.verdict => Some((true, "You were right.")),
        (PREDICT, Some(_), _) => Some((false, "The machine says otherwise.")),
        (_, _, Some(Ok(()))) => Some((true, "Solved.")),
        (_, _, Some(Err(why))) => Some((false, &**why)),
        _ => None,
    };
    html! {
        <section class="lesson" aria-label="Lesson">
            <h2>{ format!("{}. {}", index + 1, lesson.title) }</h2>
            <nav aria-label="Steps">
                for (other, name) in STEPS.into_iter().enumerate() {
                    <a href={page.link_to(index, other)} aria-current={(other == step).then_some("step")}>{ name }</a>
                }
            </nav>
            if step == PREDICT {
                { markdown(&lesson.introduction) }
            }
            { markdown(&lesson.steps[step]) }
            <div class="answer">
                if step == PREDICT {
                    { guess(Verdict::Allowed, "It can happen") }
                    { guess(Verdict::Forbidden, "It cannot") }
                } else if step == EXERCISE {
                    { replace(&lesson.exercise.start, "Start again") }
                    { replace(&lesson.exercise.solution, "Show the solution") }
                }
                <p role="status" data-testid="mark" class={remark.map(|(is_right, _)| if is_right { "tone-cache" } else { "tone-wait" })}>
                    { remark.map(|(_, text)| text) }
                </p>
                if next_lesson < page.lessons.len() {
                    <a href={page.link_to(next_lesson, next_step)}>{ "Next" }</a>
                }
            </div>
        </section>
    }
}
