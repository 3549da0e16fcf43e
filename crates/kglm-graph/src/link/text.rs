//! Finds the entities that running text mentions. Nobody has marked them, so only what is plain counts.

use std::cmp::Reverse;
use std::ops::Range;

use super::spelling::{is_everyday_word, is_function_word, is_symbol};
use super::{How, Kind, LinkOptions, Match};
use crate::words::{self, word_spans};
use crate::{Error, Graph, Result};

const MAX_WORDS: usize = 7;
/// Gene lists have aliases such as "protein kinase" and "alpha 1", which in text are parts of other names.
const KINDS_OF_MOLECULE: [&str; 9] =
    ["protein", "kinase", "receptor", "factor", "antigen", "type", "alpha", "beta", "gamma"];
/// Symbols of letters alone, up to these lengths, have more meanings outside the graph than in it: CI, OS, PSA.
const MAX_DOUBTFUL_LABEL: usize = 2;
const MAX_DOUBTFUL_ALIAS: usize = 3;

impl Graph {
    /// The entities that a sentence names, in order, each with its bytes. Where names overlap, the longest wins.
    pub fn find_mentions(&self, sentence: &str) -> Result<Vec<(Range<usize>, Match)>> {
        let words: Vec<_> = word_spans(sentence).collect();
        let spans = (0..words.len()).flat_map(|at| words[at..].iter().take(MAX_WORDS).map(move |last| (at, last.end)));
        let mut spans: Vec<_> =
            spans.map(|(first, end)| words[first].start..end).filter(|span| could_name(sentence, span)).collect();
        spans.sort_by_key(|span| (Reverse(span.len()), span.start));
        if let Some(endpoint) = self.endpoint() {
            let names: Vec<_> = spans.iter().map(|span| &sentence[span.clone()]).collect();
            let excerpt =
                self.excerpt_naming(endpoint, &names, |name| Ok(self.nodes_of(self.candidates(name, false)?)))?;
            return excerpt.map_or(Ok(Vec::new()), |excerpt| excerpt.find_mentions(sentence));
        } else if self.is_remote() {
            return Err(Error::Remote("a Wikibase can't be searched for every phrase of a text; list the --variables"));
        }

        let options = LinkOptions { context: Some(sentence), loose: false, ..LinkOptions::default() };
        let mut found: Vec<(Range<usize>, Match)> = Vec::new();
        for span in spans {
            if found.iter().all(|(other, _)| other.end <= span.start || span.end <= other.start) {
                let link = self.link_with(&sentence[span.clone()], &options)?;
                // "Disease" means the kind, even where a pathway has that name too.
                let names_kind = self.schema().classes.iter().any(|class| {
                    class.count > 0 && link.best().is_some_and(|best| class.label.eq_ignore_ascii_case(&best.matched))
                });
                let is_unclear = names_kind || super::pair::is_toss_up(&link);
                let best = link.matches.into_iter().find(|found| is_plain(found, &link.name, span.start == 0));
                found.extend(best.filter(|_| !is_unclear).map(|best| (span, best)));
            }
        }
        let is_believed = |own: &Match| {
            // Some gene of any disease has any two letters as an alias.
            let could_be_vouched = own.label == own.matched || own.matched.len() > MAX_DOUBTFUL_LABEL;
            let vouches =
                |other: &Match| !is_doubtful(other) && is_rare(other) && self.are_joined(&own.iri, &other.iri);
            !is_doubtful(own)
                || (own.label != own.matched && sentence.contains(&own.label))
                || (could_be_vouched && found.iter().any(|(_, other)| vouches(other)))
        };
        let mut kept: Vec<_> = found.iter().filter(|(_, own)| is_believed(own)).cloned().collect();
        kept.sort_by_key(|(span, _)| span.start);
        Ok(kept)
    }
}

fn could_name(sentence: &str, span: &Range<usize>) -> bool {
    let text = &sentence[span.clone()];
    let ends = [text.split(' ').next(), text.rsplit(' ').next()];
    // The "MCF" of "MCF-7" and the "Bcl" of "Bcl-XL" are no names.
    let is_code_part =
        |part: &str| part.len() <= 3 && !part.chars().all(char::is_lowercase) || part.starts_with(char::is_numeric);
    let next =
        sentence[span.end..].strip_prefix('-').and_then(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
    text.len() > 1
        && text.contains(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || " -‐–/',.+’".contains(c) || !c.is_ascii())
        && !words::split(text)
            .iter()
            .all(|word| KINDS_OF_MOLECULE.contains(&word.as_str()) || word.starts_with(char::is_numeric))
        && !text.contains(", ")
        && !next.is_some_and(is_code_part)
        && !sentence[..span.start].ends_with("non-")
        && !ends.into_iter().flatten().any(|word| word.len() > 1 && is_function_word(word))
        && (is_symbol(text) || !is_everyday_word(&text.to_lowercase()) || text.len() > 3)
}

fn is_plain(found: &Match, text: &str, begins_sentence: bool) -> bool {
    let rest = text.chars().skip(usize::from(begins_sentence));
    let is_word = rest.into_iter().all(|c| c.is_lowercase() || c == ' ');
    let splits_symbol = is_symbol(&found.matched) && text.contains(' ') && !text.contains(char::is_uppercase);
    found.kind == Kind::Entity && found.how != How::Id && !splits_symbol && !(is_word && is_symbol(&found.matched))
}

fn is_doubtful(found: &Match) -> bool {
    let most = if found.matched == found.label { MAX_DOUBTFUL_LABEL } else { MAX_DOUBTFUL_ALIAS };
    let letters = found.matched.chars().all(char::is_alphabetic);
    is_symbol(&found.matched) && found.matched.len() <= if letters { most } else { MAX_DOUBTFUL_LABEL }
}

/// An edge to a tissue that expresses half of all genes vouches for none of them.
fn is_rare(found: &Match) -> bool {
    const MAX_DEGREE: u64 = 2000;
    found.degree <= MAX_DEGREE
}
