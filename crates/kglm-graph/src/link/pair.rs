//! Links the two marked entities of a sentence.

use super::exact::{Candidate, Finder};
use super::spelling::is_symbol;
use super::{How, Kind, Link, LinkOptions, Match, mention};
use crate::index::terms::Id;
use crate::remote::Remote;
use crate::{Graph, Result, words};

/// How many readings of one name are weighed as context for the other.
const READINGS: usize = 3;
/// Of the nodes that share a symbol, one with this many times the edges of the next is the one that people mean.
const DOMINANCE: u64 = 3;
/// An alias of so few letters has more meanings outside the graph than in it.
const MAX_ACRONYM_LETTERS: usize = 3;

impl Graph {
    /// Links two entities that are named together, each as context for the other.
    ///
    /// Each name is known to be a whole entity, so more ways to read it are tried than by [`Graph::link`]. But nobody
    /// is expected to check the result, so what would be a guess is left unlinked.
    pub fn link_pair(&self, first: &str, second: &str, sentence: Option<&str>) -> Result<(Link, Link)> {
        match &self.remote {
            Some(Remote::Wikibase(wikibase)) => {
                let options = LinkOptions { context: sentence, ..LinkOptions::default() };
                return Ok((
                    wikibase.link(first, Some(second), &options)?,
                    wikibase.link(second, Some(first), &options)?,
                ));
            }
            Some(Remote::Endpoint(endpoint)) => {
                let copied = |name: &str| Ok(self.nodes_of(self.entities(name, sentence)?));
                let unlinked = || Ok((Link::none(first), Link::none(second)));
                let excerpt = self.excerpt_naming(endpoint, &[first, second], copied)?;
                return excerpt.map_or_else(unlinked, |excerpt| excerpt.link_pair(first, second, sentence));
            }
            None => {}
        }
        let (firsts, seconds) = (self.entities(first, sentence)?, self.entities(second, sentence)?);
        let link = |name, own: &[Candidate], other_name, others: &[Candidate]| {
            let options = LinkOptions { context: sentence, ..LinkOptions::default() };
            let readings = self.ranked(other_name, others.to_vec(), &options).matches;
            let near: Vec<_> = readings.into_iter().take(READINGS).map(|reading| reading.iri).collect();
            let mut link = self.ranked(name, own.to_vec(), &LinkOptions { near: &near, ..options });
            let near: Vec<_> = near.iter().filter_map(|iri| self.id(iri)).collect();
            if is_toss_up(&link) || link.best().is_some_and(|best| self.is_stray_acronym(best, &near, sentence)) {
                link = Link::none(name);
            }
            link
        };
        Ok((link(first, &firsts, second, &seconds), link(second, &seconds, first, &firsts)))
    }

    fn entities(&self, name: &str, sentence: Option<&str>) -> Result<Vec<Candidate>> {
        let (finder, name) = (Finder::new(&self.index)?, name.trim());
        let mut candidates = self.candidates(name, true)?;
        if !candidates.iter().any(|candidate| matches!(candidate.how, How::Id | How::Label)) {
            let defined = mention::as_defined(&finder, name, sentence.unwrap_or_default());
            candidates = if defined.is_empty() { candidates } else { defined };
        }
        if candidates.is_empty() {
            candidates = mention::find(&finder, name);
        }
        candidates.retain(|candidate| self.kind(candidate.node) == Kind::Entity || self.is_concept(candidate.node));
        Ok(candidates)
    }

    /// Whether a node is a class in an ontology such as Uberon, whose classes are the things that it is about.
    fn is_concept(&self, node: Id) -> bool {
        self.index.instance_count(node) == 0 && !self.index.network().edges(node).is_empty()
    }

    /// In a sentence, a very short alias is believed only if the node has an edge to the other entity, or its
    /// label is there too.
    fn is_stray_acronym(&self, found: &Match, near: &[Id], sentence: Option<&str>) -> bool {
        let letters = words::key(&words::split(&found.matched));
        let is_acronym = letters.len() <= MAX_ACRONYM_LETTERS && letters.chars().all(char::is_alphabetic);
        let is_adjacent = |node| near.iter().any(|&other| !self.index.network().between(node, other).is_empty());
        sentence.is_some_and(|sentence| !sentence.contains(&found.label))
            && is_acronym
            && is_symbol(&found.matched)
            && found.matched != found.label
            && !self.id(&found.iri).is_some_and(is_adjacent)
    }
}

pub fn is_toss_up(link: &Link) -> bool {
    let [best, next, ..] = &link.matches[..] else { return false };
    let is_shared_symbol = best.matched != best.label && is_symbol(&best.matched);
    let is_either_of_two_words = best.how == How::Typo && !best.matched.eq_ignore_ascii_case(&next.matched);
    link.ambiguous && (is_either_of_two_words || (is_shared_symbol && best.degree < DOMINANCE * next.degree.max(1)))
}
