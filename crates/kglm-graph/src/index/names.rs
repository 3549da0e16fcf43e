//! Look-up tables from text to terms: whole names by their keys, and names by each of their words.

use super::rows::{OwnedRows, Rows};
use super::statistics::Predicate;
use super::store::Store;
use super::terms::Id;
use crate::vocab::{self, Role};
use crate::{Error, Result, words};
use oxrdf::TermRef;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Longer strings are prose, which nobody types as a name.
pub const MAX_NAME_BYTES: usize = 200;

#[derive(Clone)]
pub struct Lookup<'a> {
    pub keys: fst::Map<&'a [u8]>,
    pub terms: Rows<'a, Id>,
}

impl<'a> Lookup<'a> {
    /// Sorted.
    pub fn get(&self, key: &str) -> &'a [Id] {
        self.keys.get(key).map_or(&[], |row| self.terms.get(row as u32))
    }
}

pub struct OwnedLookup {
    pub keys: Vec<u8>,
    pub terms: OwnedRows<Id>,
}

#[derive(Default)]
struct LookupBuilder(FxHashMap<String, Vec<Id>>);

impl LookupBuilder {
    fn add(&mut self, key: String, term: Id) {
        let terms = self.0.entry(key).or_default();
        if terms.last() != Some(&term) {
            terms.push(term);
        }
    }

    fn finish(self) -> Result<OwnedLookup> {
        let mut entries: Vec<_> = self.0.into_iter().filter(|(key, _)| !key.is_empty()).collect();
        entries.sort_unstable();
        let mut terms = OwnedRows::new();
        entries.iter().for_each(|(_, row)| terms.push(row));
        let keys = fst::Map::from_iter(entries.iter().map(|(key, _)| key).zip(0..))
            .map_err(|error| Error::Index(error.to_string()))?;
        Ok(OwnedLookup { keys: keys.into_fst().into_inner(), terms })
    }
}

/// The predicates that name their subjects, best first.
pub fn naming_predicates(store: Store<'_>, predicates: &[Predicate]) -> Vec<(Id, Role)> {
    let iri = |id| store.terms.iri(id).unwrap_or_default();
    let mut naming: Vec<_> = predicates.iter().filter_map(|p| Some((p.id, vocab::role(iri(p.id))?))).collect();
    naming.sort_by_key(|&(id, role)| (role, vocab::preference(iri(id))));
    naming
}

/// The text under which a term is found: a string's value, or the last part of an IRI.
pub fn text_of(store: Store<'_>, term: Id) -> Option<Cow<'_, str>> {
    match store.terms.get(term) {
        TermRef::NamedNode(iri) => {
            let name = vocab::unescape(vocab::local_name(iri.as_str()));
            Some(if is_code(&name) { name } else { words::iri_words(iri.as_str()) }.into())
        }
        _ => store.terms.text(term).map(|literal| literal.value().into()),
    }
}

/// Whether the last part of an IRI is an identifier rather than words.
pub fn is_code(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_digit()) || !name.contains(char::is_lowercase)
}

/// The tables of whole names and of words.
pub fn build(store: Store<'_>, predicates: &[Predicate]) -> Result<(OwnedLookup, OwnedLookup)> {
    let mut is_name = vec![false; store.terms.len() as usize];
    for (predicate, role) in naming_predicates(store, predicates) {
        for &[_, name] in store.by_predicate.get(predicate) {
            is_name[name as usize] |= role != Role::Identifier;
        }
    }
    let (mut names, mut by_word) = (LookupBuilder::default(), LookupBuilder::default());
    for term in 0..store.terms.len() {
        let Some(text) = text_of(store, term).filter(|text| text.len() <= MAX_NAME_BYTES) else { continue };
        let iri = store.terms.iri(term);
        // A bare number in an IRI would be found by every threshold and year in a question.
        if iri.is_some_and(|iri| vocab::is_builtin(iri) || !text.contains(char::is_alphabetic)) {
            continue;
        }
        let plain = words::split(&text);
        let stems: Vec<_> = plain.iter().map(|word| words::stem(word)).collect();
        names.add(words::key(&plain), term);
        if stems != plain {
            names.add(words::key(&stems), term);
        }
        if is_name[term as usize] || (iri.is_some() && !is_code(&text)) {
            stems.into_iter().for_each(|stem| by_word.add(stem, term));
        }
    }
    Ok((names.finish()?, by_word.finish()?))
}
