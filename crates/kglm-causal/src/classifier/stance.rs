//! Whether a sentence asserts a relation, denies it, or only asks about it. Small models can't tell these apart.

use super::voice::is_causal_verb;
use crate::Instance;

const NEGATORS: &[&str] = &[
    "no",
    "not",
    "never",
    "neither",
    "nor",
    "none",
    "cannot",
    "unrelated",
    "unaffected",
    "unlikely",
    "false",
    "ruled",
    "fail",
    "fails",
    "failed",
];
/// These deny in "failed to" and "false that", but not in "a failed brake" or "a false alarm".
const ADJECTIVES: &[&str] = &["failed", "false"];
/// "Should not be taken with" warns of an effect.
const WARNINGS: &[&str] = &["should", "must"];
const NOT_DENIALS: &[&str] = &["only", "just", "recommended", "surprisingly", "uncommon", "doubt"];
const INQUIRIES: &[&str] = &["whether", "hypothesized", "hypothesised", "hypothesize", "hypothesise", "hypothesis"];
/// These ask after "to", or before "if".
const STUDY_VERBS: &[&str] = &[
    "ask",
    "assess",
    "determin",
    "evaluat",
    "studi",
    "study",
    "examin",
    "explor",
    "investigat",
    "test",
    "unclear",
    "unknown",
];
const TURNS: &[&str] = &[";", "but", "whereas", "yet", "however", "instead"];
const FINDINGS: &[&str] = &["found", "showed", "show", "confirmed", "confirm", "demonstrated"];
/// How many words before the pair a negator still reaches it, as in "no evidence that long use of".
const REACH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stance {
    Asserts,
    Denies,
    Asks,
}

pub(crate) fn stance(instance: &Instance) -> Stance {
    let [a, b] = instance.entities.each_ref().map(|entity| &entity.span);
    let (first, second) = if a.start <= b.start { (a, b) } else { (b, a) };
    let text = instance.text();
    let [before, between, after] =
        [0..first.start, first.end..second.start, second.end..text.len()].map(|at| words(text.get(at).unwrap_or("")));
    let turns = between.iter().any(|word| TURNS.contains(&word.as_str()));
    let (lead, link) = (if turns { &[][..] } else { last_clause(&before, FINDINGS) }, last_clause(&between, &[]));
    let near = lead.rsplit(|word| word == ",").next().unwrap_or_default();
    // In "A and B are not related", what is said of the pair follows it.
    let tail = after.split(|word| word == "," || TURNS.contains(&word.as_str())).next().filter(|_| link == ["and"]);
    let was_studied = |pair: &[String]| ["was", "were"].contains(&pair[0].as_str()) && is_study(&pair[1]);
    // "No effect was seen with A, B or C" denies however long its list is.
    let opening =
        if lead.first().is_some_and(|word| word == "no" || word == "there") { &lead[..lead.len().min(3)] } else { &[] };
    // In "A that is not treated causes B", the negator is the inner clause's.
    let is_inner = link.first().is_some_and(|word| ["that", "which", "who"].contains(&word.as_str()))
        && link.windows(2).any(|pair| is_causal_verb(&pair[1]) && !NEGATORS.contains(&pair[0].as_str()));
    let is_passed_over = near.ends_with(&["rather", "than"].map(String::from));
    if text.ends_with('?') || asks(lead) || asks(link) || after.windows(2).take(3).any(was_studied) {
        Stance::Asks
    } else if [opening, &near[near.len().saturating_sub(REACH)..], tail.unwrap_or_default()].into_iter().any(denies)
        || (denies(link) && !is_inner)
        || is_passed_over
    {
        Stance::Denies
    } else {
        Stance::Asserts
    }
}

fn is_study(word: &str) -> bool {
    STUDY_VERBS.iter().any(|stem| word.starts_with(stem) && word.len() <= stem.len() + 3)
}

/// In lower case, with commas and semicolons as words, and without asides.
fn words(text: &str) -> Vec<String> {
    let outside_brackets = text.split('(').enumerate().map(|(at, part)| match part.split_once(')') {
        Some((_, rest)) if at > 0 => rest,
        _ => part,
    });
    // Neither nitric oxide nor "No. 5" denies anything.
    let text = outside_brackets
        .collect::<String>()
        .replace("NO", "NO0")
        .replace("No.", "")
        .to_lowercase()
        .replace('’', "'")
        .replace("n't", " not");
    let parts: Vec<&str> = text.split(',').collect();
    let is_aside = |at: usize| {
        at + 1 < parts.len() && [" which ", " who ", " though ", " although "].iter().any(|w| parts[at].starts_with(w))
    };
    let kept: Vec<&str> = (0..parts.len()).filter(|&at| !is_aside(at)).map(|at| parts[at]).collect();
    let spaced = kept.join(" , ").replace(';', " ; ");
    spaced
        .split(|c: char| !c.is_alphanumeric() && !",;-".contains(c))
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

fn last_clause<'a>(words: &'a [String], also: &[&str]) -> &'a [String] {
    let begins = |(at, word): (usize, &String)| {
        let is_denied = at > 0 && NEGATORS.contains(&words[at - 1].as_str()) || at > 1 && words[at - 2] == "failed";
        TURNS.contains(&word.as_str()) || (also.contains(&word.as_str()) && !is_denied)
    };
    &words[words.iter().enumerate().rposition(begins).map_or(0, |at| at + 1)..]
}

fn asks(words: &[String]) -> bool {
    words.iter().any(|word| INQUIRIES.contains(&word.as_str()))
        || words.windows(2).any(|pair| pair[0] == "cannot" && ["rule", "exclude"].contains(&pair[1].as_str()))
        || words
            .windows(2)
            .any(|pair| (pair[0] == "to" && is_study(&pair[1])) || (is_study(&pair[0]) && pair[1] == "if"))
}

fn denies(words: &[String]) -> bool {
    let is_among = |at: Option<usize>, list: &[&str]| {
        at.and_then(|at| words.get(at)).is_some_and(|word| list.contains(&word.as_str()))
    };
    (0..words.len()).any(|at| {
        let is_adjective = is_among(Some(at), ADJECTIVES) && !is_among(Some(at + 1), &["to", "that"]);
        let is_excused = is_among(at.checked_sub(1), WARNINGS) || is_among(Some(at + 1), NOT_DENIALS);
        is_among(Some(at), NEGATORS) && !is_adjective && !is_excused
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cue_counts_only_where_it_reaches_the_pair() {
        let cases: [(Stance, &[&str]); 3] = [
            (
                Stance::Denies,
                &[
                    "X does not cause Y.",
                    "X doesn’t cause Y.",
                    "We found no evidence that X causes Y.",
                    "X causes rust but not Y.",
                    "It is false that X causes Y.",
                    "Salt rather than X causes Y.",
                    "No harm was seen in any of the trials of salt, rust or X on Y.",
                    "X failed to induce Y.",
                    "Neither salt nor X causes Y.",
                    "X and Y are not related.",
                    "The trial did not show that X causes Y.",
                ],
            ),
            (
                Stance::Asks,
                &[
                    "We asked whether X causes Y.",
                    "Does X cause Y?",
                    "The effect of X on Y was studied.",
                    "We cannot rule out that X causes Y.",
                    "We aimed to test the effect of X on Y.",
                    "It is unclear if X causes Y.",
                ],
            ),
            (
                Stance::Asserts,
                &[
                    "X causes Y.",
                    "X causes Y but not rust.",
                    "X that is not cleared causes Y.",
                    "X causes NO release and Y.",
                    "No. 5 shows that X causes Y.",
                    "X does not cause rust but causes Y.",
                    "X, which is not rare, causes Y.",
                    "X not only causes Y.",
                    "The failed X caused Y.",
                    "X causes false Y.",
                    "X should not be used with Y.",
                    "We asked whether it matters and found that X causes Y.",
                    "Salt does not matter; X causes Y.",
                ],
            ),
        ];
        for (expected, sentences) in cases {
            for sentence in sentences {
                assert_eq!(stance(&Instance::new(sentence, [Some("X"), Some("Y")]).unwrap()), expected, "{sentence}");
            }
        }
    }
}
