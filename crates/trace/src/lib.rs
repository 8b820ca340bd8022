//! Thread traces from rocprofv3: `code.json`, and the CSV of statistics.
//!
//! A trace is turned into assembly, with labels for its branches and each line's measurements in a comment. That text is
//! what every command then reads, so it can be edited, compared and carried in a link.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use csv_core::ReadFieldResult;
use serde_json::Value;
use wavefence_asm::Measurement;
use wavefence_isa::Opcode;
use wavefence_machine::write_name;

/// The first line of the listing.
const HEADING: &str =
    "; A thread trace from rocprofv3. Times are in clock cycles, summed over the traced waves.";
/// The columns of `code.json`. Older files have no header, and end before `Stall`.
const JSON_COLUMNS: &str = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
/// How much of a text [`is_trace`] looks at.
pub const HEAD: usize = 512;
/// Where the comments start.
const CODE_WIDTH: usize = 60;

struct Row {
    /// An instruction, or `; symbol`.
    text: String,
    source: String,
    /// The code object, and the address in it.
    place: (u64, u64),
    measured: Measurement,
}

/// Whether a text starts as either file does.
pub fn is_trace(text: &str) -> bool {
    let head = text[..text.floor_char_boundary(HEAD)].trim_start_matches(wavefence_text::is_blank);
    if head.starts_with('{') {
        return head.contains("\"code\"");
    }
    let header = head.lines().next().unwrap_or_default();
    let has = |name: &str| header.split(',').any(|it| it.trim().trim_matches('"').eq_ignore_ascii_case(name));
    has("Instruction") && has("Hitcount")
}

/// The assembly for a text that [is a trace](is_trace). The error says what is wrong with it, and where.
pub fn listing_of(trace: &str) -> Result<String, String> {
    let trace = trace.trim_start_matches(wavefence_text::is_blank);
    let table = if trace.starts_with('{') { json_table(trace)? } else { csv_table(trace) };
    let (header, rows) = table.split_first().ok_or("the trace is empty")?;
    let rows = rows
        .iter()
        .zip(1..)
        .map(|(cells, number)| row(header, cells).map_err(|why| format!("row {number} of the trace {why}")));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    if rows.iter().all(|row| row.symbol().is_some()) {
        return Err(
            "the trace has no instructions, so no wave ran on the compute unit that was traced".to_owned()
        );
    }
    Ok(print(&rows))
}

/// The header, and then the rows.
fn json_table(text: &str) -> Result<Vec<Vec<String>>, String> {
    let file: Value =
        serde_json::from_str(text).map_err(|error| format!("the trace is not valid JSON: {error}"))?;
    let header = file["header"].as_str().unwrap_or(JSON_COLUMNS).split(',').map(str::to_owned).collect();
    let cell = |cell: &Value| match cell {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let rows = file["code"].as_array().into_iter().flatten();
    let rows = rows.map(|row| row.as_array().into_iter().flatten().map(cell).collect());
    Ok([header].into_iter().chain(rows).collect())
}

fn csv_table(text: &str) -> Vec<Vec<String>> {
    let (mut reader, mut rest, mut buffer) = (csv_core::Reader::new(), text.as_bytes(), [0; 256]);
    let (mut table, mut cells, mut cell) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        let (result, read, written) = reader.read_field(rest, &mut buffer);
        rest = &rest[read..];
        cell.extend_from_slice(&buffer[..written]);
        match result {
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::Field { record_end } => {
                cells.push(String::from_utf8_lossy(&std::mem::take(&mut cell)).into_owned());
                table.extend(record_end.then(|| std::mem::take(&mut cells)));
            }
            ReadFieldResult::End => return table,
        }
    }
}

fn row(header: &[String], cells: &[String]) -> Result<Row, String> {
    let cell = |names: &[&str]| {
        let column =
            header.iter().position(|it| names.iter().any(|name| it.trim().eq_ignore_ascii_case(name)))?;
        Some(cells.get(column)?.trim())
    };
    let optional = |names: &[&str]| {
        let number = |text: &str| {
            text.strip_prefix("0x").map_or_else(|| text.parse(), |it| u64::from_str_radix(it, 16))
        };
        let wrong = |text| format!("has `{text:.40}` for {}, which is no whole number", names[0]);
        cell(names).map(|text| number(text).map_err(|_| wrong(text))).transpose()
    };
    let number = |names: &[&str]| optional(names)?.ok_or_else(|| format!("has no {}", names[0]));
    let one_line =
        |text: &str| text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ");
    Ok(Row {
        text: one_line(cell(&["Instruction", "ISA"]).ok_or("has no instruction")?),
        source: one_line(cell(&["Source"]).unwrap_or_default()),
        place: (optional(&["CodeObj"])?.unwrap_or(0), number(&["Vaddr"])?),
        measured: Measurement {
            hits: number(&["Hitcount", "Hit"])?,
            cycles: number(&["Latency"])?,
            stall: optional(&["Stall"])?,
            idle: optional(&["Idle"])?,
        },
    })
}

impl Row {
    fn symbol(&self) -> Option<&str> {
        self.text.strip_prefix(';').map(str::trim)
    }

    /// For a branch, the text before its distance, and where it goes.
    fn branch(&self) -> Option<(&str, (u64, u64))> {
        let opcode = Opcode::named(self.text.split(' ').next()?)?;
        let (before, distance) =
            self.text.rsplit_once(' ').filter(|_| opcode.all_forms().any(|it| it.has_branch_target()))?;
        let words = i64::from(distance.parse::<i32>().ok()? as i16);
        Some((before, (self.place.0, self.place.1.checked_add_signed(4 + 4 * words)?)))
    }

    /// The first of a chain of inlined calls.
    fn source_line(&self) -> Option<(&str, u32)> {
        let (file, line) = self.source.split(" -> ").next()?.rsplit_once(':')?;
        Some((file, line.trim().parse().ok()?))
    }
}

fn print(rows: &[Row]) -> String {
    let code = || rows.iter().filter(|row| row.symbol().is_none());
    let mut targets: BTreeSet<_> = code().filter_map(|row| Some(row.branch()?.1)).collect();
    let has_one_object = code().all(|row| row.place.0 == rows[0].place.0);
    let label = |(object, address): (u64, u64)| match has_one_object {
        true => format!(".L{address:x}"),
        false => format!(".L{object}_{address:x}"),
    };
    // Writing to a `String` cannot fail.
    let (mut out, mut files) = (format!("{HEADING}\n\t.text\n"), BTreeMap::new());
    for (file, _) in code().filter_map(Row::source_line) {
        let number = files.len() + 1;
        files.entry(file).or_insert_with(|| {
            let _ = writeln!(out, "\t.file {number} \"{}\"", file.replace('\\', "/").replace('"', "'"));
            number
        });
    }
    let (mut names, mut last_source) = (BTreeMap::<&str, u32>::new(), "");
    for row in rows {
        if let Some(symbol) = row.symbol() {
            let (mut name, earlier) = (String::new(), names.entry(symbol).or_default());
            write_name(
                &mut name,
                &if *earlier == 0 { symbol.to_owned() } else { format!("{symbol}.{earlier}") },
            );
            (*earlier, last_source) = (*earlier + 1, "");
            let _ = writeln!(out, "\t.type {name},@function\n{name}:");
            continue;
        }
        if targets.remove(&row.place) {
            let _ = writeln!(out, "{}:", label(row.place));
        }
        if std::mem::replace(&mut last_source, &row.source) != row.source {
            let (file, line) = row.source_line().map_or((1, 0), |(file, line)| (files[file], line));
            let chain: Vec<_> = row.source.split(" -> ").filter_map(|it| it.rsplit('/').next()).collect();
            if !files.is_empty() {
                let _ = writeln!(out, "\t.loc {file} {line} ; {}", chain.join(" -> "));
            }
        }
        let text =
            row.branch().map_or_else(|| row.text.clone(), |(before, to)| format!("{before} {}", label(to)));
        let _ = writeln!(out, "\t{text:CODE_WIDTH$} // {:012X} {}", row.place.1, row.measured);
    }
    out
}
