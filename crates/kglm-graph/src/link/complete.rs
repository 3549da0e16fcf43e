//! Finishes a name that is being typed.

use std::cmp::Reverse;

use fst::automaton::{Automaton, Str};
use fst::{IntoStreamer, Streamer};

use super::exact::Finder;
use super::spelling::is_everyday_word;
use super::{How, Kind};
use crate::{Graph, Result, words};

const MAX_WORDS: usize = 4;
const MIN_LETTERS: usize = 3;
/// How many of the names with one beginning are weighed.
const MAX_NAMES: usize = 300;

impl Graph {
    /// `text` with its last words finished as the names of entities, the best connected first.
    pub fn complete(&self, text: &str, limit: usize) -> Result<Vec<String>> {
        let (finder, mut completions) = (Finder::new(&self.index)?, Vec::<String>::new());
        let starts: Vec<_> = words::word_spans(text).map(|word| word.start).collect();
        for &start in &starts[starts.len().saturating_sub(MAX_WORDS)..] {
            let (before, begun) = (&text[..start], text[start..].to_lowercase());
            let key = words::key(&words::split(&begun));
            if key.len() < MIN_LETTERS || is_everyday_word(&key) {
                continue;
            }
            let (mut keys, mut found) =
                (finder.names.keys.search(Str::new(&key).starts_with()).into_stream(), Vec::new());
            for _ in 0..MAX_NAMES {
                let Some((_, row)) = keys.next() else { break };
                found.extend(finder.names.terms.get(row as u32).iter().flat_map(|&term| finder.holders(term)));
            }
            found.retain(|own| {
                matches!(own.how, How::Label | How::Alias) && own.matched.to_lowercase().starts_with(&begun)
            });
            found.sort_by_key(|own| (own.how != How::Label, Reverse(self.index.network().edges(own.node).len())));
            for own in found.iter().filter(|own| self.kind(own.node) == Kind::Entity) {
                let completion = format!("{before}{}", own.matched);
                if completions.len() < limit && !completions.iter().any(|other| other.eq_ignore_ascii_case(&completion))
                {
                    completions.push(completion);
                }
            }
        }
        Ok(completions)
    }
}
