//! The target picker, its options, and the targets that the text itself offers.

use wavefence_core::{Offer, TargetOptions};
use wavefence_ide::reference::{canonical_name, element_sizes, modes, systems};
pub use wavefence_web::controls::processors;
use yew::prelude::*;

use super::controls::{Select, Sender, Toggle, input_of};
use crate::app::{Action, Msg};

#[derive(PartialEq, Properties)]
pub struct PickerProps {
    /// What the options say.
    pub chosen: TargetOptions,
    /// What the engine made of that and of the text.
    pub used: Option<TargetOptions>,
    pub is_ir: bool,
    #[prop_or_default]
    pub is_assumed: bool,
    /// Its index among the targets that stand beside the page's own.
    #[prop_or_default]
    pub column: Option<usize>,
    pub send: Sender,
}

#[component]
pub fn Picker(props: &PickerProps) -> Html {
    let PickerProps { chosen, used, send, .. } = props;
    let column = props.column;
    let from_text = match used.as_ref().and_then(canonical_name) {
        Some(name) if props.is_assumed => format!("{name}, assumed"),
        Some(name) if chosen.mcpu.is_none() => format!("{name}, from the text"),
        _ => "From the text".into(),
    };
    let old = chosen.clone();
    let pick = send.with(move |name: String| {
        set(column, if name.is_empty() { TargetOptions::default() } else { old.on_processor(&name) })
    });
    html! {
        <>
            <label class="target">
                { "Target" }
                <Select label={column.map_or("Target".into(), |index| format!("Target {}", index + 2))} value={canonical_name(chosen).unwrap_or_default()} on_change={pick}>
                    if column.is_none() {
                        <option value="">{ from_text }</option>
                    }
                    { processors() }
                </Select>
            </label>
            { options_menu(props) }
        </>
    }
}

fn set(column: Option<usize>, target: TargetOptions) -> Msg {
    match column {
        Some(index) => Msg::Compare(Action::SetTarget(index, target)),
        None => Msg::SetTarget(target),
    }
}

fn options_menu(PickerProps { chosen, used, is_ir, column, send, .. }: &PickerProps) -> Html {
    let send = (send, *column);
    let is_current =
        |used: &&TargetOptions| chosen.mcpu.is_none() || canonical_name(used) == canonical_name(chosen);
    let target = used.as_ref().filter(is_current).unwrap_or(chosen);
    let systems = systems(target);
    let system = systems.iter().find(|system| system.is_chosen);
    let set_system = change(send, target, |target, triple| TargetOptions { mtriple: Some(triple), ..target });
    let set_mattr = change(send, target, |target, mattr| TargetOptions { mattr, ..target });
    let skip = change(send, target, |target, on| TargetOptions { skip_cache_invalidations: on, ..target });
    let sizes = element_sizes(target);
    let size = sizes.iter().find(|size| size.is_chosen).map(|size| size.bytes.to_string());
    let set_size =
        change(send, target, |target, bytes: String| target.with_element_size(bytes.parse().unwrap_or(0)));
    html! {
        <details class="menu">
            <summary>{ "Options" }<code class="chosen">{ unusual(target) }</code></summary>
            <div class="popup form">
                <label>
                    { "System" }
                    <Select label="System" value={system.map_or("", |system| system.triple)} on_change={set_system}>
                        for system in systems {
                            <option value={system.triple}>{ format!("{} ({})", system.name, system.triple) }</option>
                        }
                    </Select>
                </label>
                for mode in modes(target) {
                    <Toggle label={mode.name} meaning={mode.meaning} is_on={mode.is_on}
                        on_change={change(send, target, move |target, on| target.with_mode(mode.name, on))} />
                }
                if *is_ir {
                    <Toggle label="skip cache invalidations" meaning="An acquire invalidates no cache"
                        is_on={target.skip_cache_invalidations} on_change={skip} />
                }
                if let Some(size) = size.filter(|_| *is_ir) {
                    <label>
                        { "Private element size" }
                        <Select label="Private element size" value={size} on_change={set_size}>
                            for size in sizes {
                                <option value={size.bytes.to_string()}>{ format!("{} bytes", size.bytes) }</option>
                            }
                        </Select>
                    </label>
                }
                <label>
                    { "Features" }
                    <input type="text" spellcheck="false" placeholder="+cumode,-xnack" value={target.mattr.clone()}
                        onchange={set_mattr.reform(|event| input_of(&event).value())} />
                </label>
            </div>
        </details>
    }
}

fn change<T>(
    (send, column): (&Sender, Option<usize>),
    target: &TargetOptions,
    changed: impl Fn(TargetOptions, T) -> TargetOptions + 'static,
) -> Callback<T> {
    let target = target.clone();
    send.with(move |value| set(column, changed(target.clone(), value)))
}

pub fn label(target: &TargetOptions) -> String {
    let name = canonical_name(target).or(target.mcpu.as_deref()).unwrap_or("No target");
    format!("{name} {}", unusual(target)).trim_end().to_owned()
}

/// What is not as by default, so that no option changes a result unseen.
fn unusual(target: &TargetOptions) -> String {
    let system =
        systems(target).into_iter().skip(1).find(|system| system.is_chosen).map(|system| system.name);
    let of_id = target.mcpu.as_deref().and_then(|id| id.split_once(':')).map(|(_, features)| features);
    let skip = target.skip_cache_invalidations.then_some("no invalidations");
    let parts = [system, of_id, Some(target.mattr.as_str()), skip].into_iter().flatten();
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

#[derive(PartialEq, Properties)]
pub struct OffersProps {
    pub offers: Vec<Offer>,
    pub used: Option<TargetOptions>,
    pub send: Sender,
}

#[component]
pub fn Offers(OffersProps { offers, used, send }: &OffersProps) -> Html {
    let used = used.as_ref().map(label);
    let is_used = |offer: &Offer| Some(label(&offer.target)) == used;
    let chip = |offer: &Offer| {
        let target = offer.target.clone();
        let origin = offer.line.map_or(offer.origin.clone(), |line| format!("{}, line {line}", offer.origin));
        html! {
            <button class="chip" title={origin} aria-pressed={is_used(offer).to_string()}
                onclick={send.on(move || Msg::SetTarget(target.clone()))}>{ label(&offer.target) }</button>
        }
    };
    html! {
        if !offers.iter().all(is_used) {
            <div class="bar offers" role="group" aria-label="Targets that the text offers">
                <span>{ "The text offers" }</span>
                { for offers.iter().map(chip) }
            </div>
        }
    }
}
