//! Changes of whole words and lines. They often leave a text readable, so that it reaches the later passes.

use fastrand::Rng;

const NUMBERS: &str = "0 1 2 3 5 7 8 17 31 32 33 63 64 65 127 128 255 256 1023 1024 4096 32767 65535 65536 -1 -32768 \
    2147483647 2147483648 -2147483648 4294967295 4294967296 9223372036854775807 -9223372036854775808 \
    18446744073709551615";
const TYPES: &str = "i1|i2|i8|i16|i24|i32|i33|i64|i65|i128|i256|half|bfloat|float|double|fp128|ptr|ptr addrspace(3)|\
    ptr addrspace(7)|ptr addrspace(8)|<1 x i32>|<3 x i1>|<3 x i8>|<2 x half>|<5 x i16>|<2 x double>|<2 x ptr>|\
    <33 x float>|{}|[0 x i8]|{i1, i64}|[3 x half]";
const VALUES: &str = "poison|undef|zeroinitializer|null|true|0|-1|1.0";

/// As libFuzzer's own mutator, which does half of the work.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    if size > 2 && rng.bool() {
        let (text, settings) = data[..size].split_at(size - 2);
        let (text, mut settings) = (String::from_utf8_lossy(text), settings.to_vec());
        let text = match rng.u8(..8) {
            0 => {
                rng.fill(&mut settings);
                Some(text.into())
            }
            1 | 2 => Some(with_line_moved(&text, &mut rng)),
            _ => with_word_replaced(&text, &mut rng),
        };
        if let Some(new) =
            text.map(|text| [text.as_bytes(), &settings].concat()).filter(|it| it.len() <= most)
        {
            data[..new.len()].copy_from_slice(&new);
            return new.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(data, size, most)
}

/// Drops, moves or copies a line.
fn with_line_moved(text: &str, rng: &mut Rng) -> String {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let from = rng.usize(..lines.len());
    let line = if rng.bool() { lines.remove(from) } else { lines[from] };
    if rng.u8(..4) > 0 {
        lines.insert(rng.usize(..=lines.len()), line);
    }
    lines.concat()
}

/// Puts a word of the same sort in the place of one, or of all its occurrences.
fn with_word_replaced(text: &str, rng: &mut Rng) -> Option<String> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%@!".contains(byte);
    let pieces = text.as_bytes().chunk_by(|a, b| in_word(a) == in_word(b));
    let pieces: Vec<_> = pieces.map(str::from_utf8).collect::<Result<_, _>>().ok()?;
    let words: Vec<_> = (0..pieces.len()).filter(|&at| in_word(&pieces[at].as_bytes()[0])).collect();
    let place = *rng.choice(&words)?;
    let old = pieces[place];
    let choices: Vec<_> = match old.as_bytes()[0] {
        b'0'..=b'9' => NUMBERS.split(' ').collect(),
        _ if TYPES.split('|').any(|it| it == old) => TYPES.split('|').collect(),
        b'%' if rng.u8(..3) == 0 => VALUES.split('|').collect(),
        first => words.iter().map(|&at| pieces[at]).filter(|it| it.as_bytes()[0] == first).collect(),
    };
    let (new, everywhere) = (rng.choice(choices)?, rng.bool());
    let is_replaced = |at| at == place || (everywhere && pieces[at] == old);
    Some((0..pieces.len()).map(|at| if is_replaced(at) { new } else { pieces[at] }).collect())
}
