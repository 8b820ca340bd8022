use crate::Span;

/// Where each line of a text starts. Lines count from 1, and end at a line feed.
#[derive(Clone, Debug)]
pub struct LineIndex {
    starts: Vec<u32>,
    len: u32,
}

impl LineIndex {
    pub fn new(text: &str) -> LineIndex {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1));
        LineIndex { starts, len: text.len() as u32 }
    }

    /// The line that holds a byte offset.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    /// A whole line, with its line end.
    pub fn span_of(&self, line: u32) -> Span {
        let start_of = |index: u32| self.starts.get(index as usize).copied().unwrap_or(self.len);
        Span { start: start_of(line.saturating_sub(1)), end: start_of(line) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_and_lines_agree() {
        let index = LineIndex::new("ab\r\n\ncd");
        assert_eq!([0, 3, 4, 5, 7].map(|offset| index.line_of(offset)), [1, 1, 2, 3, 3]);
        assert_eq!([1, 2, 3].map(|line| index.span_of(line).range()), [0..4, 4..5, 5..7]);
    }
}
