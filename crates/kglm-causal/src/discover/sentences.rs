//! Where sentences end.

use std::ops::Range;

/// A full stop after these ends nothing.
const ABBREVIATIONS: &str = "al approx ca cf dr e.g eg eq fig figs i.e ie inc mr mrs ms prof ref refs resp sp spp st \
    subsp suppl tab viz vol vs";

/// The bytes of each sentence. A line break always ends one.
pub(super) fn split(text: &str) -> Vec<Range<usize>> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, space) in text.match_indices(char::is_whitespace).chain([(text.len(), "\n")]) {
        let follows_word = !text[start..at].ends_with(char::is_whitespace);
        if space == "\n" || (follows_word && ends_sentence(&text[start..at], text[at..].trim_start())) {
            let sentence = &text[start..at];
            if sentence.contains(char::is_alphanumeric) {
                sentences.push(at - sentence.trim_start().len()..start + sentence.trim_end().len());
            }
            start = at;
        }
    }
    sentences
}

fn ends_sentence(before: &str, after: &str) -> bool {
    let Some(rest) = before.trim_end_matches([')', ']', '"', '\'', '”', '’']).strip_suffix(['.', '?', '!']) else {
        return false;
    };
    let mut words = rest.rsplit(|c: char| c.is_whitespace() || c == '(' || c == '[');
    let (last, next) = (words.next().unwrap_or_default(), after.split_whitespace().next().unwrap_or_default());
    // "p53" and "mRNA" can begin a sentence, and "coli" can't.
    let next_begins = next.contains(char::is_uppercase) || next.contains(char::is_numeric);
    let is_letters =
        last.len() > 1 && last.split('.').all(|letter| letter.len() == 1 && letter.contains(char::is_alphabetic));
    let is_initial = last.len() == 1 && last.contains(char::is_uppercase) && is_name_part(words.next(), next);
    let is_number_sign = last.eq_ignore_ascii_case("no") && next.starts_with(char::is_numeric);
    let is_abbreviation = last.chars().skip(1).all(|c| !c.is_uppercase()) && {
        let last = last.to_lowercase();
        ABBREVIATIONS.split(' ').any(|listed| listed == last)
    };
    next_begins && !(is_abbreviation || is_letters || is_initial || is_number_sign)
}

/// "George W. Bush", and not "vitamin D. Bones".
fn is_name_part(previous: Option<&str>, next: &str) -> bool {
    previous.is_none_or(|word| word.is_empty() || word.starts_with(char::is_uppercase))
        || next.ends_with('.') && next.len() == 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_and_numbers_end_no_sentence() {
        let sentences = [
            "Statins (e.g. Zocor) cause pain, see Fig. 2 and Smith et al. 2001.",
            "p53 rose (P < 0.05) in E. coli vs. Controls.",
            "They lacked vitamin D.",
            "Did U.S. Patients with MS?",
            "Émile W. Roux said \"no.\"",
            "It ends",
        ];
        for separator in [" ", "  ", "\n"] {
            let text = sentences.join(separator);
            assert_eq!(split(&text).into_iter().map(|span| &text[span]).collect::<Vec<_>>(), sentences);
        }
    }
}
