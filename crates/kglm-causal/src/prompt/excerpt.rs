//! The part of a sentence that is nearest to its pair, with the pair marked.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Instance;

/// How the model is shown which mentions are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Markers {
    None,
    /// `<e1> smoking </e1>`, as in the paper's files.
    Tags,
    /// `[smoking]`, which takes fewer tokens.
    Brackets,
}

impl Markers {
    fn around(self, entity: usize) -> [&'static str; 2] {
        match self {
            Self::None => ["", ""],
            Self::Tags => [["<e1> ", " </e1>"], ["<e2> ", " </e2>"]][entity],
            Self::Brackets => ["[", "]"],
        }
    }
}

/// The entities and the whole words within `reach` bytes of either, with "..." where text is left out between them.
pub(super) fn excerpt(instance: &Instance, reach: usize, markers: Markers) -> String {
    let text = &instance.text;
    let mut windows = instance.entities.each_ref().map(|entity| widen(text, &entity.span, reach));
    windows.sort_by_key(|window| window.start);
    let [first, second] = windows;
    if second.start <= first.end || text[first.end..second.start].trim().is_empty() {
        marked(instance, first.start..first.end.max(second.end), markers)
    } else {
        format!("{} ... {}", marked(instance, first, markers), marked(instance, second, markers))
    }
}

/// How many bytes of the [`excerpt`] come before the pair, and how many after it.
pub(super) fn margins(instance: &Instance, reach: usize) -> [usize; 2] {
    let [a, b] = instance.entities.each_ref().map(|entity| &entity.span);
    let [wide_a, wide_b] = [a, b].map(|span| widen(&instance.text, span, reach));
    [a.start.min(b.start) - wide_a.start.min(wide_b.start), wide_a.end.max(wide_b.end) - a.end.max(b.end)]
}

fn widen(text: &str, span: &Range<usize>, reach: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let start = (span.start.saturating_sub(reach)..span.start).find(|&at| at == 0 || bytes[at - 1] == b' ');
    let ends = span.end..=span.end.saturating_add(reach).min(text.len());
    start.unwrap_or(span.start)..ends.rev().find(|&at| at == text.len() || bytes[at] == b' ').unwrap_or(span.end)
}

fn marked(instance: &Instance, window: Range<usize>, markers: Markers) -> String {
    let mut marks = Vec::new();
    for (index, entity) in instance.entities.iter().enumerate() {
        let (Range { start, end }, [open, close]) = (entity.span.clone(), markers.around(index));
        if window.start <= start && end <= window.end {
            // At one place, marks close before others open, and the outer entity opens first and closes last.
            marks.extend([(start, 1, Reverse(end), index, open), (end, 0, Reverse(start), 1 - index, close)]);
        }
    }
    marks.sort();
    let mut text = instance.text[window.clone()].to_owned();
    marks.iter().rev().for_each(|(at, .., mark)| text.insert_str(at - window.start, mark));
    text
}

/// The whole words in the first `length` bytes.
pub(super) fn beginning(text: &str, length: usize) -> &str {
    &text[widen(text, &(0..0), length)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_farthest_from_the_pair_goes_first() {
        let instance =
            Instance::new("one two <e2>B</e2> three four five six é <e1>A a</e1>, seven", [None; 2]).unwrap();
        let cut = |reach| excerpt(&instance, reach, Markers::Brackets);
        assert_eq!(cut(100), "one two [B] three four five six é [A a], seven");
        assert_eq!(cut(6), "two [B] three ... é [A a],");
        assert_eq!(cut(0), "[B] ... [A a]");
    }

    #[test]
    fn nested_marks_are_written_as_they_were_read() {
        for sentence in ["of <e1> <e2> breast cancer </e2> sulfatase </e1> .", "for <e1> <e2> anger </e2> </e1> now"] {
            assert_eq!(excerpt(&Instance::new(sentence, [None; 2]).unwrap(), 100, Markers::Tags), sentence);
        }
    }
}
