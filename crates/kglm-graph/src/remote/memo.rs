//! What a server has already said in this process.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use oxrdf::{NamedNode, Term, Triple};

use crate::Result;
use crate::index::best_language;
use crate::vocab::{self, Role};

/// Emptied when it holds this many entries, so that a long job or a server doesn't grow.
pub(super) struct Memo<K, V>(Mutex<HashMap<K, V>>, usize);

impl<K: Clone + Eq + Hash, V: Clone + Default> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self(Mutex::default(), capacity)
    }

    /// The value of each key. `fetch` is given those that are new, and leaves out any that have nothing.
    pub fn all(&self, keys: Vec<K>, fetch: impl FnOnce(&[K]) -> Result<HashMap<K, V>>) -> Result<Vec<V>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut known, mut new) = (HashMap::new(), Vec::new());
        for key in &keys {
            known.entry(key).or_insert_with(|| lock().get(key).cloned().ok_or_else(|| new.push(key.clone())));
        }
        let fetched = if new.is_empty() { HashMap::new() } else { fetch(&new)? };
        let value = |key: &K| fetched.get(key).cloned().unwrap_or_default();
        let mut memo = lock();
        if memo.len() > self.1 && !new.is_empty() {
            memo.clear();
        }
        memo.extend(new.into_iter().map(|key| (key.clone(), value(&key))));
        Ok(keys.iter().map(|key| known[key].clone().unwrap_or_else(|()| value(key))).collect())
    }

    pub fn one(&self, key: K, fetch: impl FnOnce() -> Result<V>) -> Result<V> {
        Ok(self.all(vec![key.clone()], |_| Ok(HashMap::from([(key, fetch()?)])))?.remove(0))
    }
}

/// The triples that give one node its names and classes.
#[derive(Clone, Default)]
pub(crate) struct Names(pub Arc<Vec<Triple>>);

impl Names {
    pub fn texts(&self, role: Role) -> impl Iterator<Item = oxrdf::LiteralRef<'_>> {
        let mut own: Vec<_> =
            self.0.iter().filter(|triple| vocab::role(triple.predicate.as_str()) == Some(role)).collect();
        own.sort_by_key(|triple| vocab::preference(triple.predicate.as_str()));
        own.into_iter()
            .filter_map(|triple| if let Term::Literal(text) = &triple.object { Some(text.as_ref()) } else { None })
    }

    pub fn best(&self, role: Role) -> Option<String> {
        best_language(self.texts(role)).map(str::to_owned)
    }

    pub fn types(&self) -> Vec<NamedNode> {
        let types = self.0.iter().filter(|triple| triple.predicate == vocab::TYPE);
        types.filter_map(|triple| triple.object.clone().try_into().ok()).collect()
    }
}
