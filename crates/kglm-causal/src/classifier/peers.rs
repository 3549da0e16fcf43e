//! Pairs whose place in the sentence says that they are alike, rather than that one acts on the other.

use crate::Instance;

/// What introduces examples or another name.
const INTRODUCERS: [&str; 9] =
    ["such as", "including", "for example", "e.g.", "i.e.", "especially", "particularly", "namely", "as well as"];
/// Words that make a clause, and so are in no item of a list.
const CLAUSE_WORDS: &str = "a after also an are as at be been before but by can could did do does during for from had \
    has have however if in into is it may might must no not on should since than that the then therefore thus to via \
    was were when whereas which while who will with without would";
const MAX_ITEM_WORDS: usize = 4;
/// With more items than this, one that begins like a verb is a name all the same.
const LONG_LIST: usize = 4;

/// Whether the two are one name, items of one list, or a kind and its example: "A, B or C", "A (B)", "A such as B".
///
/// A bare "A and B" doesn't count, since it is how a sentence on their interaction begins.
pub(super) fn are_peers(instance: &Instance) -> bool {
    let [a, b] = &instance.entities;
    a.name.to_lowercase() == b.name.to_lowercase() || is_list(&format!(" {} ", instance.between().to_lowercase()))
}

/// Whether the words between two neighbouring names only carry a list on. Where all of a sentence's names are known,
/// this finds lists that [`are_peers`] can't.
pub(crate) fn carries_list_on(between: &str) -> bool {
    let text = with_commas(&format!(" {} ", between.to_lowercase())).replace(" and ", ",").replace(" or ", ",");
    let parts: Vec<_> = text.split([',', ';', '/', '(', '[']).collect();
    // Only beside a name can a word be a verb that joins it to another.
    let [first, last] = [parts[0], parts[parts.len() - 1]].map(words);
    let has_verb = (first.len() > 1 && is_like_a_verb(first[0])) || last.iter().any(|word| is_like_a_verb(word));
    parts.len() > 1 && !has_verb && parts.iter().all(|part| is_item(part, false))
}

fn with_commas(text: &str) -> String {
    INTRODUCERS.iter().fold(text.to_owned(), |text, words| text.replace(words, ","))
}

fn is_list(between: &str) -> bool {
    let text = with_commas(between);
    let text = text.replace(" and/or ", ",").replace(" or ", ",");
    let items: Vec<&str> = text.split([',', ';', '/', '(', '[']).collect();
    let [first, .., last] = items[..] else { return false };
    let last = words(last.rsplit(" and ").next().unwrap_or(last));
    // A word may finish the first name or begin the second, as in "A tablets, oral B".
    words(first).len() <= 1
        && matches!(last[..], [] | [_])
        && !last.iter().any(|word| is_like_a_verb(word))
        && items.iter().all(|item| is_item(item, items.len() > LONG_LIST))
}

fn is_item(item: &str, in_long_list: bool) -> bool {
    let (item, after_bracket) = item.split_once([')', ']']).unwrap_or((item, ""));
    let is_name = |name: &str| {
        let words = words(name);
        words.len() <= MAX_ITEM_WORDS
            && (in_long_list || words.len() < 2 || !is_like_a_verb(words[0]))
            && !words.iter().any(|word| CLAUSE_WORDS.split(' ').any(|listed| listed == *word))
    };
    !item.contains(':')
        && words(after_bracket).iter().all(|word| *word == "and")
        && item.split(" and ").all(is_name)
        && (in_long_list || item.split_once(" and ").is_none_or(|(before, _)| words(before).len() <= 2))
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).collect()
}

fn is_like_a_verb(word: &str) -> bool {
    ["s", "ed", "ing"].iter().any(|ending| word.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_goes_on_past_describing_words_and_not_past_a_verb() {
        assert!(
            [", ", " and other ", ", certain oral ", " salts, and ", " (such as "].into_iter().all(carries_list_on)
        );
        assert!(
            ![" ", "-induced ", " causes ", ", and causes ", " raises salt and ", ", as in "]
                .into_iter()
                .any(carries_list_on)
        );
    }

    #[test]
    fn lists_and_examples_are_peers_and_clauses_are_not() {
        let peers = |between: &str| {
            are_peers(&Instance::new(&format!("<e1>frost</e1>{between}<e2>hail</e2>"), [None; 2]).unwrap())
        };
        for between in [", ", " or ", ", sleet and ", " (", " (e.g., sleet, ", " such as wet snow or ", " (rime), "] {
            assert!(peers(between), "{between}");
        }
        for between in [
            " and ",
            " ",
            "-induced ",
            ", causing ",
            " (rime) brings ",
            " (rime) brings sleet and ",
            " brings sleet, snow and ",
            ", like cold, brings sleet and ",
            ", wind and cold bring ",
            ", which is behind sleet or ",
        ] {
            assert!(!peers(between), "{between}");
        }
    }
}
