//! LLVM 24's hazard recognizer as the judge of every rule.
//!
//! llc prints each case of `llc.txt` twice, with and without its hazard passes. Our mitigations, added to the one
//! text, must give the other.

use std::collections::BTreeSet;

use wavefence_dataflow::Order;
use wavefence_hazards::{Assumptions, HazardRecognizer, Rule, Violation};
use wavefence_isa::Target;
use wavefence_machine::{Cfg, Program};
use wavefence_testkit::mir;

/// The rules that llc cannot judge, and why. Each has a case all the same, in which llc must add nothing.
const NOT_IN_LLC: &[(Rule, &str)] = &[
    (Rule::ValuSgprVmemGfx6, "only ACO has it"),
    (Rule::InterpReadlane, "only ACO has it"),
    (Rule::M0MessageGfx6, "only ACO has it"),
    (Rule::ExecNsa, "only ACO has it"),
    (Rule::WritelaneNsa, "only ACO has it"),
    (Rule::ModeVskip, "only ACO has it"),
    (Rule::SetregVskip, "LLVM never sets VSKIP, and has no rule for it"),
    (Rule::DeallocVgprs, "LLVM adds the s_nop where it adds the message, and not in its hazard recognizer"),
    (Rule::DualSourceParity, "LLVM's main branch forms no such pair, and pads none"),
    (Rule::PermPk16, "the build of LLVM that reads machine IR lacks it"),
    (Rule::TensorDrain, "that build's hazard passes lack it; a test of waitcnt holds it to llc from IR"),
    (Rule::MfmaAccumulatorChain, "the change to LLVM is not merged"),
];

/// What stands for `...` in a case, so that both the distance and its unit are judged.
const FILLERS: [&str; 4] = [
    "",
    "s90 = S_MOV_B32 0",
    "v200 = V_MOV_B32_e32 0",
    "v200 = V_MOV_B32_e32 0; s90 = S_MOV_B32 0; v201 = V_MOV_B32_e32 0",
];

struct Case {
    rules: Vec<Rule>,
    targets: Vec<&'static str>,
    /// One for each choice among the alternatives, as statements with `;` between them.
    bodies: Vec<String>,
}

fn cases() -> Vec<Case> {
    let case = |text: &'static str| {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let (rules, targets) = lines.next()?.split_once(':').expect("a case starts with its rules");
        let mut steps: Vec<Vec<&str>> = Vec::new();
        for line in lines {
            match line.strip_prefix('|') {
                Some(alternative) => steps.last_mut().unwrap().push(alternative),
                None if line == "..." => steps.push(FILLERS.into()),
                None => steps.push(vec![line]),
            }
        }
        let bodies = steps.iter().fold(vec![String::new()], |starts, step| {
            starts.iter().flat_map(|start| step.iter().map(move |next| format!("{start};{next}"))).collect()
        });
        let rule = |name| *Rule::ALL.iter().find(|rule| rule.name() == name).expect(name);
        let rules = rules.split_whitespace().map(rule).collect();
        Some(Case { rules, targets: targets.split_whitespace().collect(), bodies })
    };
    include_str!("llc.txt").split("\n\n").filter_map(case).collect()
}

const HAZARD_PASSES: &str = "-start-before=post-RA-hazard-rec";

fn read(target: &str, text: &str) -> Program {
    let (mcpu, mattr) = mir::split_target(target);
    let parsed = wavefence_asm::read(text, &Target::parse(mcpu, "amdgcn-amd-amdhsa", mattr).unwrap());
    assert!(!parsed.diagnostics.iter().any(|it| it.is_error()), "on {target}: {:#?}", parsed.diagnostics);
    parsed.program
}

fn violations(program: &Program) -> Vec<Violation> {
    let (cfg, mut order, mut recognizer) = (Cfg::new(program), Order::default(), HazardRecognizer::default());
    order.compute(program, &cfg);
    recognizer.run(program, &cfg, &order, Assumptions::COMPILED).unwrap();
    recognizer.violations
}

#[test]
fn every_rule_mitigates_as_llc_does() {
    let cases = cases();
    let is_in_llc = |rule| NOT_IN_LLC.iter().all(|&(other, _)| other != rule);
    let (mut exercised, mut differences) = (BTreeSet::new(), Vec::new());
    for target in cases.iter().flat_map(|case| &case.targets).collect::<BTreeSet<_>>() {
        let own = cases.iter().enumerate().filter(|(_, case)| case.targets.contains(target));
        let bodies: Vec<_> =
            own.flat_map(|(index, case)| case.bodies.iter().map(move |it| (index, it))).collect();
        let functions = mir::functions(bodies.iter().map(|(_, body)| body));
        let bare = read(target, &mir::print(target, &functions));
        let padded = read(target, &mir::llc(target, HAZARD_PASSES, &functions));
        assert_eq!([bare.functions.len(), padded.functions.len()], [bodies.len(); 2], "on {target}");

        let mut violations = violations(&bare).into_iter().peekable();
        for ((function, reference), (case, _)) in bare.functions.iter().zip(&padded.functions).zip(bodies) {
            let mut ours = Vec::new();
            for id in function.ids() {
                while let Some(violation) = violations.next_if(|violation| violation.consumer == id) {
                    exercised.insert((case, violation.rule));
                    for padding in
                        violation.mitigation.instructions(&bare.target).filter(|_| is_in_llc(violation.rule))
                    {
                        padding.write(ours.push_mut(String::new()), &bare.target);
                    }
                }
                ours.push(bare.instruction_text(id));
            }
            let theirs: Vec<_> = reference.ids().map(|id| padded.instruction_text(id)).collect();
            if ours != theirs {
                differences.push(format!(
                    "on {target}\n  ours: {}\n  llc:  {}",
                    ours.join("; "),
                    theirs.join("; ")
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));

    let named =
        cases.iter().enumerate().flat_map(|(index, case)| case.rules.iter().map(move |&rule| (index, rule)));
    let idle: Vec<_> = named.filter(|named| !exercised.contains(named)).collect();
    assert!(idle.is_empty(), "these cases do not exercise their rules: {idle:?}");
    let lacking: Vec<_> =
        Rule::ALL.iter().filter(|rule| cases.iter().all(|case| !case.rules.contains(rule))).collect();
    assert_eq!(lacking, [&Rule::LdsDirectValu], "each rule needs a case, but the one of the next test");
}

/// llc adds no instruction here, and lowers the load's own `wait_vdst`. That count must be the loosest that we accept.
#[test]
fn a_parameter_load_waits_as_llc_has_it() {
    let producers = ["v1 = V_MOV_B32_e32 v0", "v0 = V_MOV_B32_e32 0", "v0 = V_RCP_F32_e32 v1"];
    let load = "v0 = LDS_PARAM_LOAD 0, 0, 15, implicit $m0";
    let bodies =
        producers.map(|producer| FILLERS.map(|filler| format!("{producer};{filler};{load}"))).concat();
    let text = mir::llc("gfx1100", HAZARD_PASSES, &mir::functions(&bodies));
    assert_eq!(violations(&read("gfx1100", &text)), []);
    let loosen =
        |text: String, count| text.replace(&format!("vdst:{count}\n"), &format!("vdst:{}\n", count + 1));
    let looser = violations(&read("gfx1100", &(0..15).rev().fold(text, loosen)));
    let rules: Vec<_> = looser.iter().map(|violation| violation.rule).collect();
    assert_eq!(rules, vec![Rule::LdsDirectValu; bodies.len()]);
}
