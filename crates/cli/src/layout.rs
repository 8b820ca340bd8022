//! Lays out an entry of the reference for a terminal.

use std::fmt::Display;

const WIDTH: usize = 100;

/// Headings, and rows whose text wraps beside a label.
#[derive(Default)]
pub struct Page {
    text: String,
    rows: Vec<(String, String)>,
}

impl Page {
    pub fn heading(&mut self, heading: impl Display) {
        self.flush();
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{gap}{heading}\n");
    }

    /// A row with no text is left out.
    pub fn row(&mut self, label: impl Display, text: impl Display) {
        self.rows.extend(Some((label.to_string(), text.to_string())).filter(|row| !row.1.is_empty()));
    }

    fn flush(&mut self) {
        let width = self.rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
        let gap = if width == 0 { "" } else { "  " };
        let indent = " ".repeat(2 + width + gap.len());
        for (label, text) in self.rows.drain(..) {
            let start = format!("  {label:width$}{gap}");
            let options = textwrap::Options::new(WIDTH).initial_indent(&start).subsequent_indent(&indent);
            self.text += &(textwrap::fill(&text, options.break_words(false)) + "\n");
        }
    }

    pub fn finish(mut self) -> String {
        self.flush();
        self.text
    }
}
