//! The examples as people save and paste them: the clean result, or else a message that names the cause.

use std::fs;

use crate::{Answer, ask};

type Form = fn(&str) -> Vec<u8>;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(|line| change(line) + "\n").collect::<String>().into()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

/// Each makes of a repaired text what `fix` must make of the text in that form.
const SAVED: &[(&str, Form)] = &[
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("byte order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16 from PowerShell", |text| {
        utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)
    }),
    ("big-endian UTF-16", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("Latin-1 comment", |text| latin1(&format!("; größe\n{text}"))),
    ("no final newline", |text| text.trim_end().into()),
    ("a C string's NUL", |text| format!("{text}\0").into()),
    ("Ctrl-Z from DOS", |text| format!("{text}\x1a").into()),
    ("Markdown fence", |text| format!("```llvm\n{text}```\n").into()),
    ("fence of tildes", |text| format!("~~~~ asm\r\n{text}~~~~").into()),
    ("a chat's fences", |text| format!("```{}```", text.trim()).into()),
    ("indented as in a list", |text| each_line(&format!("```\n{text}```"), |line| format!("    {line}"))),
];

const PASTED: &[(&str, Form)] = &[
    ("CR alone", |text| text.replace('\n', "\r").into()),
    ("CRLF converted twice", |text| text.replace('\n', "\r\r\n").into()),
    ("double spacing", |text| text.replace('\n', "\n\n").into()),
    ("no-break spaces", |text| text.replace(' ', "\u{a0}").into()),
    ("no-break spaces in Latin-1", |text| latin1(&text.replace(' ', "\u{a0}"))),
    ("other spaces", |text| text.replace("  ", "\u{2003}\u{3000}").into()),
    ("a terminal's padding", |text| each_line(text, |line| format!("{line:120}"))),
    ("marks of no width", |text| each_line(text, |line| format!("\u{200b}\u{202a}{line}\u{202c}"))),
    ("joined files", |text| format!("\u{feff}; first\n\u{feff}{text}").into()),
    ("a chat's fences around code alone", |text| {
        let code: Vec<_> = text.lines().filter(|line| !line.is_empty() && !line.starts_with(';')).collect();
        format!("```{}```", code.join("\n")).into()
    }),
];

/// Each with words of the message.
const DAMAGED: &[(&str, Form)] = &[
    ("UTF-16", |text| utf16(text, u16::to_le_bytes)),
    ("UTF-32", |text| format!("\u{feff}{text}").chars().flat_map(|it| u32::from(it).to_le_bytes()).collect()),
    ("word processor", |text| text.replace('\n', "\u{2028}").into()),
    ("word processor", |text| text.replace('\n', "\u{b}").into()),
    ("RTF", |text| format!("{{\\rtf1\\ansi\n{text}}}").into()),
    ("string of a program", |text| format!("{text:?}").into()),
    ("string of a program", |text| each_line(text, |line| format!("{:?}", format!("{line}\n")))),
    ("HTML", |text| format!("<pre>{text}</pre>").into()),
    ("Markdown", |text| format!("`{text}`").into()),
    ("diff", |text| each_line(text, |line| format!("+{line}"))),
    ("quoted", |text| each_line(text, |line| format!("> {line}"))),
    ("line numbers", |text| each_line(text, |line| format!("12  {line}"))),
    ("log's time", |text| each_line(text, |line| format!("2026-01-02T03:04:05.678Z {line}"))),
    ("colour codes", |text| each_line(text, |line| format!("\x1b[1m{line}\x1b[0m"))),
    ("the command that printed", |text| format!("$ cat file\n{text}").into()),
    ("read as Latin-1", |text| text.replace(' ', "Â\u{a0}").into()),
    ("code object", |_| b"\x7fELF\x02\x01\x01\0\xff".into()),
    ("bitcode", |_| b"BC\xc0\xde5\x14\0\0\x05".into()),
    ("offload bundle", |_| b"__CLANG_OFFLOAD_BUNDLE__\x02\0\0\0".into()),
    ("binary", |_| b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xc8".into()),
    ("Git LFS", |_| b"version https://git-lfs.github.com/spec/v1\nsize 3\n".into()),
];

struct Example {
    name: String,
    text: String,
    is_ir: bool,
    mcpu: &'static str,
}

fn examples() -> Vec<Example> {
    let example = |file: std::io::Result<fs::DirEntry>| {
        let path = file.unwrap().path();
        let (text, is_ir) = (fs::read_to_string(&path).unwrap(), path.extension().unwrap() == "ll");
        let on = |mcpu| Example { name: path.display().to_string(), text: text.clone(), is_ir, mcpu };
        let is_understood = |it: &Example| it.answer(text.as_bytes()).status < 2;
        ["gfx942", "gfx1100", "gfx1200"].map(on).into_iter().find(is_understood).unwrap()
    };
    let all: Vec<_> = fs::read_dir("../../web/examples").unwrap().map(example).collect();
    assert!(all.iter().any(|it| it.is_ir) && all.iter().any(|it| !it.is_ir));
    all
}

impl Example {
    fn ask(&self, arguments: &str, bytes: &[u8]) -> Answer {
        ask(&format!("{arguments} - --mcpu={}", self.mcpu), bytes)
    }

    fn answer(&self, bytes: &[u8]) -> Answer {
        self.ask(if self.is_ir { "compile" } else { "check --hints --format=json" }, bytes)
    }
}

/// All of a result but its positions.
fn essence(example: &Example, bytes: &[u8]) -> String {
    let answer = example.answer(bytes);
    assert!(answer.status < 2, "{}", answer.errors);
    if example.is_ir {
        return answer.text().into();
    }
    let json = answer.json();
    let finding =
        |it: &serde_json::Value| ["kind", "counter", "count", "register"].map(|key| it[key].to_string());
    format!(
        "{:?} {}",
        json["findings"].as_array().unwrap().iter().map(finding).collect::<Vec<_>>(),
        json["summary"]
    )
}

#[test]
fn saved_and_pasted_text_gives_the_clean_result() {
    for example @ Example { name, text, .. } in &examples() {
        let clean = essence(example, text.as_bytes());
        for (how, form) in SAVED.iter().chain(PASTED) {
            println!("{name}, {how}");
            assert_eq!(essence(example, &form(text)), clean);
        }
    }
}

#[test]
fn fix_keeps_the_form() {
    for example @ Example { name, text, .. } in examples().iter().filter(|example| !example.is_ir) {
        let fix = |bytes: &[u8]| example.ask("fix", bytes).out;
        let fixed = String::from_utf8(fix(text.as_bytes())).unwrap();
        for (how, form) in SAVED {
            assert!(fix(&form(text)) == form(&fixed), "{name}, {how}");
        }
        for (how, form) in PASTED {
            let answer = example.ask("check --group-size=64", &fix(&form(text)));
            assert!(answer.text().starts_with("Clean"), "{name}, {how}: {}", answer.text());
        }
    }
}

#[test]
fn damaged_text_gets_its_cause_named() {
    for example @ Example { name, text, .. } in &examples() {
        for (words, form) in DAMAGED {
            let Answer { status, errors, .. } = example.answer(&form(text));
            assert!(status == 2 && errors.contains(words), "{name}, {words}: {errors:.1000}");
        }
    }
}
