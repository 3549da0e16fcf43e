//! The index: one immutable file that holds the terms, the triples, the names and the network of a graph.

mod build;
pub mod cache;
mod file;
pub mod names;
pub mod network;
mod rows;
pub mod statistics;
pub mod store;
pub mod terms;

pub use build::build;

use crate::vocab::{self, Role};
use file::{Reader, Section, Unusable};
use memmap2::Mmap;
use names::Lookup;
use network::Network;
use oxrdf::LiteralRef;
use serde::{Deserialize, Serialize};
use statistics::{Predicate, Usage};
use std::cmp::Reverse;
use store::Store;
use terms::{Id, Terms};

#[derive(Serialize, Deserialize)]
pub struct Metadata {
    /// Changes when the source files do.
    stamp: String,
    pub prefixes: Vec<(String, String)>,
    pub warnings: Vec<String>,
    pub predicates: Vec<Predicate>,
    /// The named graphs.
    pub graphs: Vec<Id>,
    /// The pairs of classes that have edges between them, each in both orders. Sorted.
    class_pairs: Vec<[Id; 2]>,
}

pub struct Index {
    file: Reader,
    pub metadata: Metadata,
    naming: Vec<(Id, Role)>,
    pub rdf_type: Option<Id>,
}

impl Index {
    fn read(bytes: Mmap) -> Result<Self, Unusable> {
        let file = Reader::new(bytes)?;
        let metadata = serde_json::from_slice(file.get(Section::Metadata)).map_err(|_| Unusable::Damaged)?;
        let mut index = Self { file, metadata, naming: Vec::new(), rdf_type: None };
        index.naming = names::naming_predicates(index.store(), &index.metadata.predicates);
        index.rdf_type = index.terms().find_iri(vocab::TYPE);
        Ok(index)
    }

    pub fn bytes(&self) -> &[u8] {
        self.file.bytes()
    }

    pub fn terms(&self) -> Terms<'_> {
        Terms(self.file.rows(Section::Terms))
    }

    pub fn store(&self) -> Store<'_> {
        Store {
            terms: self.terms(),
            by_subject: self.file.rows(Section::BySubject),
            by_predicate: self.file.rows(Section::ByPredicate),
            by_object: self.file.rows(Section::ByObject),
            quads: self.file.get(Section::Quads),
        }
    }

    pub fn network(&self) -> Network<'_> {
        Network(self.file.rows(Section::Network))
    }

    /// Strings and IRIs, by the key of their whole text.
    pub fn names(&self) -> crate::Result<Lookup<'_>> {
        self.lookup(Section::NameKeys, Section::Names)
    }

    /// Names, by the stem of each of their words.
    pub fn words(&self) -> crate::Result<Lookup<'_>> {
        self.lookup(Section::WordKeys, Section::Words)
    }

    fn lookup(&self, keys: Section, terms: Section) -> crate::Result<Lookup<'_>> {
        let keys = fst::Map::new(self.file.get(keys)).map_err(|error| crate::Error::Index(error.to_string()))?;
        Ok(Lookup { keys, terms: self.file.rows(terms) })
    }

    pub fn usages(&self) -> Vec<Usage> {
        serde_json::from_slice(self.file.get(Section::Usages)).unwrap_or_default()
    }

    pub fn predicate(&self, id: Id) -> Option<&Predicate> {
        let predicates = &self.metadata.predicates;
        predicates.binary_search_by_key(&id, |predicate| predicate.id).ok().map(|at| &predicates[at])
    }

    pub fn classes_meet(&self, a: Id, b: Id) -> bool {
        self.metadata.class_pairs.binary_search(&[a, b]).is_ok()
    }

    pub fn role(&self, predicate: Id) -> Option<Role> {
        self.naming.iter().find(|(id, _)| *id == predicate).map(|(_, role)| *role)
    }

    /// A node's names of one role, best predicate first.
    pub fn names_of(&self, node: Id, role: Role) -> impl Iterator<Item = LiteralRef<'_>> {
        let store = self.store();
        let predicates = self.naming.iter().filter(move |(_, found)| *found == role);
        predicates.flat_map(move |&(id, _)| store.objects(node, Some(id))).filter_map(move |id| store.terms.text(id))
    }

    /// The best name of one role: in English, else in no language, else in any.
    pub fn name(&self, node: Id, role: Role) -> Option<&str> {
        best_language(self.names_of(node, role).filter(|name| !name.value().is_empty()))
    }

    pub fn display_name(&self, node: Id) -> String {
        let stated = self.name(node, Role::Label).or_else(|| self.name(node, Role::Name));
        stated.map_or_else(|| name_from_iri(self.terms().iri(node).unwrap_or_default()), str::to_owned)
    }

    /// What to call a class or a property.
    pub fn vocabulary_label(&self, term: Id) -> String {
        let from_iri = || crate::iri_words(self.terms().iri(term).unwrap_or_default());
        self.name(term, Role::Label).map_or_else(from_iri, str::to_owned)
    }

    /// Of things that have a class.
    pub fn label_count(&self) -> u64 {
        let labels = self
            .naming
            .iter()
            .filter(|(_, role)| *role == Role::Label)
            .flat_map(|(id, _)| self.store().pairs(Some(*id)));
        labels.filter(|[node, _]| self.store().objects(*node, self.rdf_type).next().is_some()).count() as u64
    }

    pub fn instance_count(&self, class: Id) -> u64 {
        self.rdf_type.map_or(0, |rdf_type| self.store().count(None, Some(rdf_type), Some(class)))
    }

    /// A node's stated classes, most specific first.
    pub fn types(&self, node: Id) -> Vec<Id> {
        let terms = self.terms();
        let mut types: Vec<_> =
            self.store().objects(node, self.rdf_type).filter(|&id| terms.iri(id).is_some()).collect();
        if types.len() > 1 {
            types.sort_by_cached_key(|&id| (terms.iri(id).is_some_and(vocab::is_builtin), self.instance_count(id)));
        }
        types
    }
}

pub fn best_language<'a>(texts: impl Iterator<Item = LiteralRef<'a>>) -> Option<&'a str> {
    let is_english = |language: &str| language == "en" || language.starts_with("en-");
    let rank = |text: &LiteralRef<'_>| Reverse((text.language().is_some_and(is_english), text.language().is_none()));
    texts.min_by_key(rank).map(LiteralRef::value)
}

pub fn name_from_iri(iri: &str) -> String {
    let name = vocab::unescape(vocab::local_name(iri));
    if names::is_code(&name) { name } else { name.replace('_', " ") }
}
