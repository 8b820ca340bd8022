//! Lines of assembly that should assemble to a given opcode.

use std::collections::BTreeMap;

use super::descriptor::{Descriptor, Flag, Operand};
use super::modifiers;

/// One instruction, or one half of a dual instruction with its partner.
#[derive(Clone)]
pub struct Sample<'a> {
    pub descriptor: &'a Descriptor,
    pub mnemonic: &'a str,
    pub places: Vec<Place<'a>>,
    /// Keyed by their rank in the order that the assembler wants.
    pub modifiers: BTreeMap<usize, String>,
    pub half: Option<Half>,
    /// A few long encodings print as their short ones do, and only `_e64` tells them apart.
    pub needs_long_suffix: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Half {
    First,
    Second,
}

/// One operand of the text.
#[derive(Clone)]
pub struct Place<'a> {
    pub text: String,
    /// Its index in the descriptor, where it is a register of a class.
    pub operand: Option<(usize, &'a Operand)>,
}

const DUAL_PARTNER: &str = "v_dual_mov_b32";

/// Splits `v_add_f32_e64` into its name and its variant of `Suffix`.
pub fn split_suffix(mnemonic: &str) -> (&str, &'static str) {
    let suffixes =
        [("_e64_dpp", "E64Dpp"), ("_e32", "E32"), ("_e64", "E64"), ("_dpp", "Dpp"), ("_sdwa", "Sdwa")];
    let split = |&(text, variant)| Some((mnemonic.strip_suffix(text)?, variant));
    suffixes.iter().find_map(split).unwrap_or((mnemonic, "None"))
}

pub fn register(file: char, first: usize, width: u8) -> String {
    match (file, width) {
        ('h', _) => format!("v{first}.l"),
        (_, 1) => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", first + usize::from(width) - 1),
    }
}

impl<'a> Sample<'a> {
    /// The lines to try for an opcode. For each half, the first that the assembler takes is kept.
    pub fn candidates(descriptor: &'a Descriptor) -> Vec<Sample<'a>> {
        if let Some((first, second)) = descriptor.text.split_once(" :: ") {
            let halves = [(Half::First, first, second), (Half::Second, second, first)];
            let with_partner = halves.into_iter().filter(|(.., other)| other.starts_with(DUAL_PARTNER));
            return with_partner.map(|(half, text, _)| Sample::read(descriptor, text, Some(half))).collect();
        }
        let data_width = descriptor.operands.first().map_or(0, |data| data.width);
        let is_wide = !matches!(data_width, 0..=2 | 4 | 10) && !descriptor.opcode.contains("_nortn");
        if descriptor.is_image() && (is_wide || descriptor.opcode.contains("_a16")) {
            return Vec::new();
        }
        let plain = Sample::read(descriptor, &descriptor.text, None);
        let hides_suffix = descriptor.opcode.contains("_e64") && plain.name() == plain.mnemonic;
        let long = (hides_suffix && plain.places.len() <= 2)
            .then(|| Sample { needs_long_suffix: true, ..plain.clone() });
        let with_needs = |needed: &String| needed.split_whitespace().fold(plain.clone(), Sample::with);
        plain.needs().iter().map(with_needs).chain(long).collect()
    }

    fn read(descriptor: &'a Descriptor, text: &'a str, half: Option<Half>) -> Sample<'a> {
        let mut words = words(text).into_iter();
        let mnemonic = words.next().unwrap_or_default();
        let mut sample = Sample {
            descriptor,
            mnemonic,
            places: Vec::new(),
            modifiers: BTreeMap::new(),
            half,
            needs_long_suffix: false,
        };
        // The calls in `vmcnt(0) expcnt(0)` are one operand.
        let mut has_call = false;
        for word in words {
            if modifiers::rank(word).is_some() {
                // The zeros in the printed line are not always valid values, and seldom needed.
                if !word.contains(':') || word.starts_with("offset:") {
                    sample = sample.with(word);
                }
            } else if !word.contains('(') || !std::mem::replace(&mut has_call, true) {
                sample.places.push(Place::read(word, sample.places.len(), descriptor));
            }
        }
        sample
    }

    /// The modifiers without which the assembler would refuse the opcode or choose another.
    fn needs(&self) -> Vec<String> {
        let descriptor = self.descriptor;
        let choices: &[&str] = if descriptor.is_image() {
            let dims = ["", "dim:SQ_RSRC_IMG_1D", "dim:SQ_RSRC_IMG_2D_MSAA"];
            let dims = if descriptor.text.contains("dim:") { &dims[1..] } else { &dims[..1] };
            let masks = if self.mnemonic.contains("bvh") { &[""][..] } else { &["dmask:0x1", "dmask:0x3"] };
            return dims
                .iter()
                .flat_map(|dim| masks.iter().map(move |mask| format!("{mask} {dim}")))
                .collect();
        } else if descriptor.text.contains("dpp8:") {
            &["dpp8:[0,1,2,3,4,5,6,7]"]
        } else if descriptor.has(Flag::Dpp) {
            &["quad_perm:[0,1,2,3]", "row_newbcast:1", "row_share:1"]
        } else if self.mnemonic.contains("f8f6f4") {
            return vec![self.matrix_formats()];
        } else if self.mnemonic.contains("_atomic_") && descriptor.results > 0 {
            &["", "glc", "sc0", "th:TH_ATOMIC_RETURN"]
        } else {
            &[""]
        };
        choices.iter().map(|&choice| choice.into()).collect()
    }

    /// The element types of an `f8f6f4` multiplication must agree with the widths of A and B.
    fn matrix_formats(&self) -> String {
        let width = |index: usize| self.places[index].operand.map_or(0, |(_, operand)| operand.width);
        let is_mfma = self.mnemonic.contains("mfma");
        let format = |(index, mfma, wmma)| match (is_mfma, width(index)) {
            (true, 6) => format!("{mfma}:2"),
            (true, 4) => format!("{mfma}:4"),
            (false, 12) => format!("{wmma}:MATRIX_FMT_FP6"),
            (false, 8) => format!("{wmma}:MATRIX_FMT_FP4"),
            _ => String::new(),
        };
        [(1, "cbsz", "matrix_a_fmt"), (2, "blgp", "matrix_b_fmt")].map(format).join(" ")
    }

    pub fn name(&self) -> &'a str {
        split_suffix(self.mnemonic).0
    }

    pub fn with(mut self, modifier: &str) -> Sample<'a> {
        self.modifiers.extend(modifiers::rank(modifier).map(|rank| (rank, modifier.into())));
        self
    }

    pub fn line(&self) -> String {
        self.line_with(usize::MAX, "")
    }

    /// The line with other text for one operand.
    pub fn line_with(&self, changed: usize, text: &str) -> String {
        let mut line = self.mnemonic.to_owned();
        // gfx8 prints its SDWA comparisons with no suffix, and so would read them back as plain ones.
        if self.descriptor.has(Flag::Sdwa) && !line.ends_with("_sdwa") {
            line.push_str("_sdwa");
        }
        if self.needs_long_suffix {
            line.push_str("_e64");
        }
        for (index, place) in self.places.iter().enumerate() {
            let separator = if index <= usize::from(self.descriptor.has(Flag::Export)) { " " } else { ", " };
            line.extend([separator, if index == changed { text } else { &place.text }]);
        }
        self.modifiers.values().for_each(|modifier| line.extend([" ", modifier]));
        // Only the long encoding can hold two destinations that are both even.
        let destination = if self.descriptor.has(Flag::Vopd3) { "v200" } else { "v201" };
        match self.half {
            None => line,
            Some(Half::First) => format!("{line} :: {DUAL_PARTNER} {destination}, v203"),
            Some(Half::Second) => format!("{DUAL_PARTNER} {destination}, v203 :: {line}"),
        }
    }
}

impl<'a> Place<'a> {
    /// Vector registers are moved apart, and scalar ones together, to spare the constant bus.
    fn read(word: &str, position: usize, descriptor: &'a Descriptor) -> Place<'a> {
        // The assembler takes the register of `rsrcidx(v4)` bare too.
        let word = word.strip_prefix("rsrcidx(").unwrap_or(word);
        let number = word.trim_start_matches('[').strip_prefix(['v', 'a', 's']).and_then(|rest| {
            rest.trim_start_matches('[').split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
        });
        let operand = number.and_then(|number| Some((number / 4, descriptor.operands.get(number / 4)?)));
        let text = match operand {
            Some(_) if descriptor.text.starts_with("s_waitcnt_") => "null".into(),
            Some((_, Operand { files, width, .. })) if !word.starts_with('[') => {
                let file = "vhas".chars().find(|&file| files.contains(file)).unwrap_or('s');
                register(file, if file == 's' { 0 } else { 32 * position }, *width)
            }
            _ if ["sendmsg(", "depctr_", "{"].iter().any(|start| word.starts_with(start)) => "1".into(),
            _ => word.into(),
        };
        Place { text, operand }
    }

    pub fn is_vcc(&self) -> bool {
        matches!(self.text.as_str(), "vcc" | "vcc_lo")
    }
}

/// Splits at the spaces and commas that stand outside brackets.
fn words(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c| {
        depth += i32::from(matches!(c, '[' | '(' | '{')) - i32::from(matches!(c, ']' | ')' | '}'));
        depth == 0 && matches!(c, ' ' | ',')
    };
    text.split(separates).filter(|word| !word.is_empty()).collect()
}
