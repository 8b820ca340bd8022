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
    let button = |label, message: fn() -> Msg| html! { <button class="outlined" onclick={send.on(message)}>{ label }</button> };
    let remark = match (step, page.guess.zip(page.exploration()), &page.mark) {
        (PREDICT, Some((guess, found)), _) if guess == found.verdict => {
            Some(("tone-cache", "You were right."))
        }
        (PREDICT, Some(_), _) => Some(("tone-wait", "The machine says otherwise.")),
        _ if page.desk.shows_solution() => {
            Some(("tone-hint", "This is the solution. Your own answer is kept."))
        }
        (EXERCISE, ..) if page.desk.ir().is_some() => {
            Some(("tone-hint", "This is the machine code of your answer. Only the IR is marked."))
        }
        (_, _, Some(Ok(()))) => Some(("tone-cache", "Solved.")),
        (_, _, Some(Err(why))) => Some(("tone-wait", &**why)),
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
            <div class="text" tabindex={page.is_large.then_some("0")}>
                if step == PREDICT {
                    { markdown(&lesson.introduction) }
                }
                { markdown(&lesson.steps[step]) }
            </div>
            <div class="answer">
                if step == PREDICT {
                    { guess(Verdict::Allowed, "It can happen") }
                    { guess(Verdict::Forbidden, "It cannot") }
                }
                if step == EXERCISE || !page.desk.is_at_start() {
                    { button("Start again", || Msg::StartAgain) }
                }
                if page.desk.shows_solution() {
                    { button("Back to my answer", || Msg::ShowSolution(false)) }
                } else if step == EXERCISE {
                    { button("Show the solution", || Msg::ShowSolution(true)) }
                }
                if page.desk.can_restore() {
                    { button(if step == EXERCISE { "Restore my earlier answer" } else { "Restore my edits" }, || Msg::Restore) }
                }
                <p role="status" data-testid="mark" class={remark.map(|(tone, _)| tone)}>
                    { remark.map(|(_, text)| text) }
                </p>
                if next_lesson < page.lessons.len() {
                    <a href={page.link_to(next_lesson, next_step)}>{ "Next" }</a>
                }
            </div>
        </section>
    }
}
