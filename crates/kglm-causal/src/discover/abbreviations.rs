//! Abbreviations that a text defines, found as by Schwartz and Hearst (2003).

use std::ops::Range;

const MAX_SHORT_BYTES: usize = 12;

/// "Long form (LF)" in a sentence.
pub(super) struct Definition {
    pub long: Range<usize>,
    pub short: Range<usize>,
}

pub(super) fn definitions(sentence: &str) -> impl Iterator<Item = Definition> {
    sentence.match_indices('(').filter_map(|(open, _)| {
        let inside = sentence[open + 1..].split([')', ',', ';']).next()?;
        let short = inside.trim();
        let is_short = (2..=MAX_SHORT_BYTES).contains(&short.len()) && !short.contains(' ');
        let start = open + 1 + inside.len() - inside.trim_start().len();
        let before = sentence[..open].trim_end();
        let long = (is_short && short.contains(char::is_uppercase)).then(|| long_form(before, short))??;
        Some(Definition { long: long..before.len(), short: start..start + short.len() })
    })
}

/// Where the shortest ending of `before` starts that has the letters of `short` in order, the first at a word's start.
fn long_form(before: &str, short: &str) -> Option<usize> {
    let letters: Vec<char> = short.chars().filter(|c| c.is_alphanumeric()).collect();
    let (mut text, mut start) = (before.char_indices().rev(), 0);
    for (index, letter) in letters.iter().enumerate().rev() {
        let begins_word = |at: usize| !before[..at].ends_with(char::is_alphanumeric);
        (start, _) = text.find(|&(at, c)| c.eq_ignore_ascii_case(letter) && (index > 0 || begins_word(at)))?;
    }
    let long = &before[start..];
    (long.len() > short.len() && long.split_whitespace().count() <= (letters.len() + 5).min(2 * letters.len()))
        .then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bracket_defines_only_what_its_letters_spell() {
        let text = "In type 2 diabetes (T2D), pain (Zocor) and the confidence interval (CI, 95%) grew (P)";
        let found: Vec<_> = definitions(text).map(|found| (&text[found.long], &text[found.short])).collect();
        assert_eq!(found, [("type 2 diabetes", "T2D"), ("confidence interval", "CI")]);
    }
}
