//! The menu that explains a test's header comments.

use yew::prelude::*;

const HEADERS: [(&str, &str); 7] = [
    (
        "; thread: reader workgroup=1",
        "Runs that function or label as one lane of a wave. agent=N and workgroup=N place it, and default to 0.",
    ),
    (
        "; thread: reader v[0:1]=%data v2=%tile",
        "In assembly, also puts addresses in registers: a pair for global memory, and one for LDS. In IR, pointer parameters of one name are one location.",
    ),
    (
        "; exists: reader.1 == 1 && %count != 2",
        "The question, with ==, !=, !, &&, || and parentheses. %count is a final value. A thread in IR is read by what it returns, as reader or reader.1 for a field.",
    ),
    ("; exists: reader.v5 == 0", "A thread in assembly is read by register. Registers start at 0."),
    ("; init: %data=5 %sum=1.5", "Sets locations, which otherwise start at 0."),
    ("; show: reader.v4 %data", "More values to list in each outcome."),
    ("; size: %flag=1 %sum=float", "In assembly, the bytes of a location, or float or double."),
];

pub fn menu() -> Html {
    html! {
        <details class="menu at-end">
            <summary>{ "Headers" }</summary>
            <div class="popup headers" tabindex="0">
                <h2>{ "The comments that make a test" }</h2>
                <dl>
                    for (example, meaning) in HEADERS {
                        <dt><code>{ example }</code></dt>
                        <dd>{ meaning }</dd>
                    }
                </dl>
                <p>{ "A test needs a thread and a question. It has no global variables, no scratch and no calls." }</p>
            </div>
        </details>
    }
}
