//! What the graph says about one node, class or property.

use crate::index::name_from_iri;
use crate::index::terms::Id;
use crate::vocab::Role;
use crate::{Graph, Result};
use oxrdf::{NamedNode, Term, TermRef};

impl Graph {
    pub(crate) fn id(&self, iri: &NamedNode) -> Option<Id> {
        self.index.terms().find(iri.into())
    }

    /// The label that the graph states, in English if it has one.
    pub fn label(&self, iri: &NamedNode) -> Result<Option<String>> {
        let own = self.id(iri).and_then(|id| self.index.name(id, Role::Label)).map(str::to_owned);
        Ok(self.remote_names(iri)?.and_then(|names| names.best(Role::Label)).or(own))
    }

    /// The label, else an attribute such as `name` or `title`, else the last part of the IRI.
    pub fn display_name(&self, iri: &NamedNode) -> Result<String> {
        let remote =
            self.remote_names(iri)?.and_then(|names| names.best(Role::Label).or_else(|| names.best(Role::Name)));
        Ok(remote
            .or_else(|| Some(self.index.display_name(self.id(iri)?)))
            .unwrap_or_else(|| name_from_iri(iri.as_str())))
    }

    pub fn aliases(&self, iri: &NamedNode) -> Result<Vec<String>> {
        let remote = self.remote_names(iri)?.unwrap_or_default();
        let aliases = self.id(iri).into_iter().flat_map(|id| self.index.names_of(id, Role::Alias));
        Ok(aliases
            .map(|alias| alias.value().to_owned())
            .chain(remote.texts(Role::Alias).map(|alias| alias.value().to_owned()))
            .collect())
    }

    /// The stated classes, most specific first.
    pub fn types(&self, iri: &NamedNode) -> Result<Vec<NamedNode>> {
        let own = self
            .id(iri)
            .into_iter()
            .flat_map(|id| self.index.types(id))
            .filter_map(|class| self.index.terms().node(class));
        let mut types = self.remote_names(iri)?.map_or_else(|| own.collect(), |names| names.types());
        if self.is_remote() {
            types.sort_by_key(|iri| self.schema().class(iri).map_or((true, 0), |class| (class.builtin, class.count)));
        }
        Ok(types)
    }

    pub(crate) fn are_joined(&self, a: &NamedNode, b: &NamedNode) -> bool {
        self.id(a).zip(self.id(b)).is_some_and(|(a, b)| !self.index.network().between(a, b).is_empty())
    }

    /// How many triples match. `None` matches anything. An endpoint counts up to 100,000.
    pub fn count(&self, subject: Option<&Term>, property: Option<&NamedNode>, object: Option<&Term>) -> Result<u64> {
        if let Some(endpoint) = self.endpoint() {
            return endpoint.count(subject, property, object);
        }
        let find = |term: Option<TermRef<'_>>| term.map_or(Some(None), |term| self.index.terms().find(term).map(Some));
        let ids = [subject.map(Term::as_ref), property.map(TermRef::from), object.map(Term::as_ref)].map(find);
        Ok(if let [Some(s), Some(p), Some(o)] = ids { self.index.store().count(s, p, o) } else { 0 })
    }

    /// Up to `count` instances that have IRIs, at random.
    pub fn sample_instances(&self, class: &NamedNode, count: usize, seed: u64) -> Result<Vec<NamedNode>> {
        if let Some(endpoint) = self.endpoint() {
            let all = endpoint.population(Some(class), None)?.into_iter().filter_map(|term| term.try_into().ok());
            let chosen = sample(all.collect(), count, seed);
            return self.expect_nodes(&chosen).map(|()| chosen);
        }
        let store = self.index.store();
        let iris = store.terms.iri_count();
        let instances = self.id(class).into_iter().flat_map(|class| store.subjects(self.index.rdf_type, class));
        let chosen = sample(instances.filter(|&id| id < iris).collect(), count, seed);
        Ok(chosen.into_iter().filter_map(|id| store.terms.node(id)).collect())
    }

    /// Up to `count` distinct values of a property, at random, on instances of `class` or on any subject.
    pub fn sample_values(
        &self,
        class: Option<&NamedNode>,
        property: &NamedNode,
        count: usize,
        seed: u64,
    ) -> Result<Vec<Term>> {
        if let Some(endpoint) = self.endpoint() {
            let chosen = sample(endpoint.population(class, Some(property))?, count, seed);
            return self.expect_nodes(chosen.iter().filter_map(as_node)).map(|()| chosen);
        }
        let (store, property) = (self.index.store(), self.id(property));
        let mut values: Vec<_> = match class {
            None => store.pairs(property).iter().map(|pair| pair[1]).collect(),
            Some(class) => (self.id(class).into_iter())
                .flat_map(|class| store.subjects(self.index.rdf_type, class))
                .flat_map(|subject| store.objects(subject, property))
                .collect(),
        };
        values.sort_unstable();
        values.dedup();
        Ok(sample(values, count, seed).into_iter().map(|id| store.terms.get(id).into_owned()).collect())
    }
}

pub(crate) fn as_node(term: &Term) -> Option<&NamedNode> {
    if let Term::NamedNode(iri) = term { Some(iri) } else { None }
}

pub(crate) fn sample<T>(mut items: Vec<T>, count: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    for chosen in 0..count.min(items.len()) {
        let other = random.u32(chosen as u32..items.len() as u32);
        items.swap(chosen, other as usize);
    }
    items.truncate(count);
    items
}
