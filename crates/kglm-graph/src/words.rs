//! Names as sequences of words, so that spellings of one name can be compared.

use crate::vocab::{local_name, unescape};
use heck::ToSnakeCase;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const GREEK: [&str; 25] = [
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu", "xi",
    "omicron", "pi", "rho", "sigma", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega",
];

const IRREGULAR_PLURALS: [(&str, &str); 14] = [
    ("bacteria", "bacterium"),
    ("children", "child"),
    ("feet", "foot"),
    ("fungi", "fungus"),
    ("men", "man"),
    ("mice", "mouse"),
    ("nuclei", "nucleus"),
    ("people", "person"),
    ("series", "series"),
    ("species", "species"),
    ("taxa", "taxon"),
    ("teeth", "tooth"),
    ("testes", "testis"),
    ("women", "woman"),
];

/// The words in the last part of an IRI, in lower case: `hasAnatomicalEntity` gives "has anatomical entity".
pub fn iri_words(iri: &str) -> String {
    let name = unescape(local_name(iri));
    let words = name.to_snake_case().replace('_', " ");
    if words.is_empty() { name } else { words }
}

/// The bytes of each run of letters and digits. In scripts written without spaces, each character is a word.
pub fn word_spans(text: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let is_letter = |c: char| c.is_alphanumeric() || is_combining_mark(c);
    let stands_alone = |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = characters.find(|&(_, c)| is_letter(c))?;
        while characters.next_if(|&(_, c)| is_letter(c) && !stands_alone(c) && !stands_alone(first)).is_some() {}
        Some(start..characters.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// The singular of a lower-case English noun, by rule.
pub fn singular(word: &str) -> String {
    if let Some((_, singular)) = IRREGULAR_PLURALS.iter().find(|(plural, _)| *plural == word) {
        return (*singular).to_owned();
    }
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix('s') {
        Some(_) if word.len() <= 3 || ends_with_any(&["ss", "us", "is"]) => word.to_owned(),
        Some(_) if word.len() > 4 && word.ends_with("ies") => format!("{}y", &word[..word.len() - 3]),
        Some(_) if ends_with_any(&["sses", "xes", "ches", "shes"]) => word[..word.len() - 2].to_owned(),
        Some(rest) => rest.to_owned(),
        None => word.to_owned(),
    }
}

/// A form that a word's singular and plural, and its British and American spellings, share. It needn't be a word.
pub fn stem(word: &str) -> String {
    const ENDINGS: [(&str, &str); 6] =
        [("sis", "s"), ("se", "s"), ("che", "ch"), ("ie", "y"), ("ae", "a"), ("our", "or")];
    const SAME: [(&str, &str); 7] =
        [("i", "1"), ("ia", "1a"), ("ib", "1b"), ("ii", "2"), ("iii", "3"), ("iv", "4"), ("neoplasm", "tumor")];
    let mut stem = singular(word);
    if let Some((_, usual)) = SAME.iter().find(|(variant, _)| *variant == stem) {
        return (*usual).to_owned();
    }
    if stem.len() > 4 {
        if let Some(shorter) = ENDINGS.iter().find_map(|(from, to)| Some(format!("{}{to}", stem.strip_suffix(from)?))) {
            stem = shorter;
        }
        if stem.contains("ae") || stem.contains("oe") {
            stem = stem.replace("ae", "e").replace("oe", "e");
        }
    }
    stem
}

/// Lower-case words, with no accents, punctuation or possessive, and with Greek letters spelt out. A number is a
/// word of its own.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut after_apostrophe = false;
    let letters = text.nfkd().filter(|&c| !is_combining_mark(c)).flat_map(char::to_lowercase);
    for c in letters.chain([' ']) {
        if c.is_alphanumeric() && word.ends_with(|last: char| last.is_numeric() != c.is_numeric()) {
            words.push(std::mem::take(&mut word));
        }
        if ('α'..='ω').contains(&c) {
            word.push_str(GREEK[c as usize - 'α' as usize]);
        } else if c.is_alphanumeric() || c == '+' {
            word.push(c);
        } else {
            if after_apostrophe && word == "s" {
                word.clear();
            } else if !word.is_empty() {
                words.push(std::mem::take(&mut word));
            }
            after_apostrophe = matches!(c, '\'' | '’');
        }
    }
    words
}

pub fn stems(text: &str) -> Vec<String> {
    split(text).iter().map(|word| stem(word)).collect()
}

/// The words run together, so that "HER-2" is "HER2". Numbers stay apart, so that "1.2" isn't "12".
pub fn key(words: &[String]) -> String {
    let mut key = String::new();
    for word in words {
        if key.ends_with(|c: char| c.is_ascii_digit()) && word.starts_with(|c: char| c.is_ascii_digit()) {
            key.push(' ');
        }
        key.push_str(word);
    }
    key
}

/// Where `phrase` starts among `words`.
pub fn positions<'a>(words: &'a [String], phrase: &'a [String]) -> impl Iterator<Item = usize> + 'a {
    (0..words.len()).filter(move |&start| !phrase.is_empty() && words[start..].starts_with(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_share_a_key() {
        let same = [
            ("HIF-1α", "hif 1 alpha"),
            ("Crohn's disease", "Crohn diseases"),
            ("Ménière’s", "meniere"),
            ("tumours", "tumor"),
            ("anaemia", "anemia"),
            ("metastases", "metastasis"),
            ("headaches", "headache"),
            ("viruses", "virus"),
            ("movies", "movie"),
        ];
        for (a, b) in same {
            assert_eq!(key(&stems(a)), key(&stems(b)), "{a} and {b}");
        }
        for (a, b) in [("BRCA1/2", "BRCA12"), ("CD4+", "CD4"), ("testes", "test")] {
            assert_ne!(key(&stems(a)), key(&stems(b)), "{a} and {b}");
        }
    }

    #[test]
    fn words_are_read_from_iris() {
        assert_eq!(iri_words("http://purl.org/genex#hasAnatomicalEntity"), "has anatomical entity");
        assert_eq!(iri_words("http://example.org/concert#ref-stadium_id"), "ref stadium id");
        assert_eq!(iri_words("http://example.org/New%20York/"), "new york");
        assert_eq!(iri_words("urn:kglm:schema:SideEffect"), "side effect");
    }
}
