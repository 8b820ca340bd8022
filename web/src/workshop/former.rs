//! Three exercises as the release at f8898db had them, where the reader first loads the data to warm its cache.
//! An answer that was saved then is marked against that text.

use super::{Lesson, Specimen};

/// What turns today's text into the former one.
const IN_IR: &[(&str, &str)] = &[
    ("reader.0 == 1 && reader.1 == 0", "reader.1 == 1 && reader.2 == 0"),
    ("[2 x i32]", "[3 x i32]"),
    ("  %seen =", "  %warm = load i32, ptr addrspace(1) %data\n  %seen ="),
    ("poison, i32 %seen, 0", "poison, i32 %warm, 0\n  %out1 = insertvalue [3 x i32] %out0, i32 %seen, 1"),
    (
        "%out1 = insertvalue [3 x i32] %out0, i32 %value, 1",
        "%out2 = insertvalue [3 x i32] %out1, i32 %value, 2",
    ),
    ("ret [3 x i32] %out1", "ret [3 x i32] %out2"),
];
const IN_ASSEMBLY: &[(&str, &str)] = &[("\nreader:\n", "\nreader:\n  global_load_dword v4, v[0:1], off\n")];

pub fn exercise(lesson: &Lesson) -> Option<Specimen> {
    let replacements = match lesson.name {
        "message-passing" | "scopes" => IN_IR,
        "caches" => IN_ASSEMBLY,
        _ => return None,
    };
    let former =
        |text: &String| replacements.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to));
    let Specimen { start, solution, .. } = &lesson.exercise;
    Some(Specimen { start: former(start), solution: former(solution), ..lesson.exercise.clone() })
}
