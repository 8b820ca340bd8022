//! A target in the schema of rocRoller's architecture tables: see docs/reference.md.

use std::fmt::{self, Write};

use wavefence_isa::{Class, Counter, Event, Feature, Flow, Implicit, Opcode, Target};

use crate::capability::capabilities;
use crate::completion::{events, order};
use crate::instruction::{is_branch, offset_range};
use crate::latency::latency;
use crate::names::own_opcodes;
use crate::words::distinct;
use crate::{CapabilityValue, Unit};

/// YAML, with a row for every mnemonic and alias. `revision` is that of a name such as `gfx1250rev0`.
pub fn rocroller(target: &Target, revision: Option<u8>) -> String {
    let mut yaml = String::new();
    write(&mut yaml, target, revision).expect("writing to a string cannot fail");
    yaml
}

fn write(out: &mut String, target: &Target, revision: Option<u8>) -> fmt::Result {
    let is_on = |feature| target.choice(feature) == Some(true);
    let (name, mark) = (target.processor.name(), revision.map(|number| format!("rev{number}")));
    let id = target.id().replacen(name, &(name.to_owned() + &mark.unwrap_or_default()), 1);
    writeln!(out, "Architectures:\n  {id}:\n    Capabilities:")?;
    for capability in capabilities(target) {
        match capability.value {
            CapabilityValue::Flag(false) => {}
            CapabilityValue::Flag(true) => writeln!(out, "      {}: 0", capability.name)?,
            CapabilityValue::Number(0) if !capability.name.starts_with("Max") => {}
            CapabilityValue::Number(number) => writeln!(out, "      {}: {number}", capability.name)?,
        }
    }
    writeln!(out, "    ISAVersion:\n      ArchString: {name}")?;
    writeln!(out, "      AsicRevisionId: {}", revision.map_or(-1, i32::from))?;
    writeln!(out, "      Sramecc: {}\n      Xnack: {}", is_on(Feature::Sramecc), is_on(Feature::Xnack))?;
    writeln!(out, "    InstructionInfos:")?;
    let rows = own_opcodes(target).into_iter();
    let mut rows: Vec<_> = rows
        .flat_map(|(opcode, aliases)| {
            aliases.into_iter().chain([opcode.name()]).map(move |name| (name, opcode))
        })
        .collect();
    rows.sort_unstable();
    rows.into_iter().try_for_each(|(name, opcode)| write_row(out, name, opcode, target))
}

fn write_row(out: &mut String, name: &str, opcode: Opcode, target: &Target) -> fmt::Result {
    // Every vector instruction reads EXEC as its mask, which rocRoller does not count.
    let reads_unnamed = opcode.forms(target).any(|form| {
        let reads = form.implicit_reads();
        !reads.is_disjoint(Implicit::Scc | Implicit::Vcc)
            || (form.is(Class::Salu) && reads.contains(Implicit::Exec))
    });
    let latency = latency(opcode, target).filter(|_| Unit::of(opcode, target) == Unit::Matrix);
    let (count, queues) = queues(opcode, target);
    writeln!(out, "      {name}:\n        ImplicitAccess: {reads_unnamed}\n        Instruction: {name}")?;
    writeln!(out, "        IsBranch: {}", is_branch(opcode, target))?;
    writeln!(
        out,
        "        Latency: {}",
        latency.map_or(0, |it| it.with_8_bit_inputs.unwrap_or(it.estimate))
    )?;
    writeln!(out, "        MaxLiteral: {}", offset_range(opcode, target).map_or(0, |range| range.1))?;
    writeln!(
        out,
        "        WaitCount: {count}\n        WaitQueues:{}",
        if queues.is_empty() { " []" } else { "" }
    )?;
    queues.iter().try_for_each(|queue| writeln!(out, "          - {queue}"))
}

/// rocRoller's `WaitCount` and `WaitQueues`. A count of 0 forces a wait for zero, which is also the only
/// safe one where a modifier decides the queue.
fn queues(opcode: Opcode, target: &Target) -> (i32, Vec<&'static str>) {
    if opcode.forms(target).any(|form| form.flow() == Flow::End) && !is_branch(opcode, target) {
        return (-1, vec!["FinalInstruction"]);
    }
    let mut events: Vec<_> = events(opcode, target).into_iter().map(|(event, _)| event).collect();
    if events.contains(&Event::Lds) {
        events.retain(|&event| event != Event::Gds);
    }
    let of_event = |&event: &Event| -> Vec<_> {
        target.counters_for(event).iter().map(|counter| queue(event, counter)).collect()
    };
    let cases = distinct(events.iter().map(of_event));
    let queues = distinct(cases.concat());
    // These two keep their order only with some of the others on their queue.
    let is_in_order =
        |&event: &Event| order(event, target).0 && !matches!(event, Event::AsyncStore | Event::Export);
    let is_counted = cases.len() == 1 && events.iter().all(is_in_order);
    (if queues.is_empty() { -1 } else { is_counted.into() }, queues)
}

fn queue(event: Event, counter: Counter) -> &'static str {
    use Event::*;
    match (counter, event) {
        (Counter::Vm, VectorStore | ScratchStore | FlatStore | LdsDmaStore | WriteBack)
        | (Counter::Store, _) => "StoreQueue",
        (Counter::Vm | Counter::Load, _) => "LoadQueue",
        (Counter::Vs, _) => "VSQueue",
        (Counter::Lgkm | Counter::Km, Message | MessageReturn) => "SendMsgQueue",
        (Counter::Lgkm, ScalarLoad | ScalarStore) | (Counter::Km, _) => "SMemQueue",
        (Counter::Lgkm | Counter::Ds, _) => "DSQueue",
        (Counter::Exp, _) => "EXPQueue",
        (Counter::Tensor, _) => "TensorQueue",
        (Counter::Async, _) => "AsyncQueue",
        (Counter::Sample, _) => "SampleQueue",
        (Counter::Bvh, _) => "BvhQueue",
        (Counter::X | Counter::VaVdst | Counter::VmVsrc, _) => {
            unreachable!("no event completes on {counter:?}")
        }
    }
}
