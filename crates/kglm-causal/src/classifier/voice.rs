//! Which entity is the cause, where the words between the two say so plainly. An untrained model often gets it wrong.

use crate::{Direction, Instance};

/// Stems of verbs whose subject is the cause.
const VERBS: [&str; 17] = [
    "caus", "induc", "lead", "led", "trigger", "produc", "provok", "generat", "creat", "increas", "decreas", "reduc",
    "inhibit", "promot", "prevent", "enhanc", "impair",
];
const VERB_ENDINGS: [&str; 6] = ["", "e", "s", "es", "ed", "ing"];
const FORWARD: [&str; 4] = [" result in ", " results in ", " resulted in ", " resulting in "];
/// What stands before a cause.
const BACKWARD: [&str; 8] =
    [" by ", " from ", " due to ", " because of ", " result of ", " consequence of ", " after ", " following "];
/// Over a longer stretch the words may be about something else.
const MAX_WORDS: usize = 8;

pub(super) fn is_causal_verb(word: &str) -> bool {
    VERBS.iter().any(|stem| word.strip_prefix(stem).is_some_and(|rest| VERB_ENDINGS.contains(&rest)))
}

pub(super) fn stated_direction(instance: &Instance) -> Option<Direction> {
    let between = instance.between().to_lowercase();
    let words: Vec<&str> = between.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let between = format!(" {} ", words.join(" "));
    let is_active = |at: usize| is_causal_verb(words[at]) && !words[at + 1..].iter().take(2).any(|next| *next == "by");
    let forward = (0..words.len()).any(is_active) || FORWARD.iter().any(|cue| between.contains(cue));
    let backward = BACKWARD.iter().any(|cue| between.contains(cue));
    (words.len() <= MAX_WORDS && forward != backward).then_some(if forward == instance.is_in_order() {
        Direction::Forward
    } else {
        Direction::Backward
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_voice_gives_the_cause_in_either_order_of_the_pair() {
        let direction = |sentence| stated_direction(&Instance::new(sentence, [Some("X"), Some("Y")]).unwrap());
        for sentence in ["X caused Y", "X-induced Y", "Y is caused mainly by X", "Y results from X", "X results in Y"] {
            assert_eq!(direction(sentence), Some(Direction::Forward), "{sentence}");
        }
        assert_eq!(direction("X due to Y"), Some(Direction::Backward));
        assert_eq!([direction("X and Y"), direction("X caused death from Y")], [None; 2]);
    }
}
