//! Gathers the schema from the ontology, the instances, and any VoID description.

use super::{Class, Property, PropertyKind, Schema, SchemaLink, Target, void};
use crate::index::statistics::{Object, Usage};
use crate::index::terms::Id;
use crate::index::{Index, best_language};
use crate::vocab::{self, Role};
use oxrdf::NamedNode;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// If the index `only_describes` a graph that is elsewhere, its own triples are not counted.
pub fn extract(index: &Index, only_describes: bool) -> Schema {
    let ontology = Ontology(index);
    let void::Description { mut classes, mut properties, mut links } = void::read(index.store());
    // In the order of the usages, so that a graph and its description list equal counts alike.
    links.sort_by_cached_key(|link| (link.property.clone(), link.subject.clone(), link.object.clone()));
    links.extend(index.usages().iter().filter(|_| !only_describes).filter_map(|usage| ontology.link(usage)));

    for &[_, class] in index.store().pairs(index.rdf_type.filter(|_| !only_describes)) {
        let count = classes.entry(class).or_default();
        *count = count.saturating_add(1);
    }
    let in_hierarchy = ontology.pairs(vocab::SUBCLASS_OF).as_flattened().iter().copied();
    for class in ontology.instances(&vocab::CLASS_TYPES).chain(in_hierarchy) {
        classes.entry(class).or_default();
    }
    for predicate in index.metadata.predicates.iter().filter(|_| !only_describes) {
        let count = properties.entry(predicate.id).or_default();
        *count = count.saturating_add(predicate.triples);
    }
    let constrained = ontology.pairs(vocab::DOMAIN).iter().chain(ontology.pairs(vocab::RANGE)).map(|pair| pair[0]);
    for property in ontology.instances(&vocab::PROPERTY_TYPES).chain(constrained) {
        properties.entry(property).or_default();
    }

    links.sort_by_key(|link| Reverse(link.count));
    // A property that is used both ways takes the kind of its commonest use.
    let mut kinds = FxHashMap::default();
    for link in &links {
        let is_datatype = matches!(link.object, Target::Datatype(_));
        kinds.entry(&link.property).or_insert(if is_datatype { PropertyKind::Datatype } else { PropertyKind::Object });
    }
    let mut classes: Vec<_> = classes.into_iter().filter_map(|(id, count)| ontology.class(id, count)).collect();
    let mut properties: Vec<_> =
        properties.into_iter().filter_map(|(id, count)| ontology.property(id, count, &kinds)).collect();
    classes.sort_by_key(|class| Reverse(class.count));
    properties.sort_by_key(|property| Reverse(property.count));
    Schema { classes, properties, links }
}

#[derive(Clone, Copy)]
struct Ontology<'a>(&'a Index);

impl<'a> Ontology<'a> {
    fn pairs(self, predicate: &str) -> &'a [[Id; 2]] {
        self.0.store().pairs(self.0.terms().find_iri(predicate))
    }

    fn objects(self, subject: Id, predicate: &str) -> impl Iterator<Item = Id> + use<'a> {
        self.0.store().objects(subject, self.0.terms().find_iri(predicate))
    }

    fn instances(self, classes: &'static [&'static str]) -> impl Iterator<Item = Id> + use<'a> {
        let classes = classes.iter().filter_map(move |class| self.0.terms().find_iri(class));
        classes.flat_map(move |class| self.0.store().subjects(self.0.rdf_type, class))
    }

    fn link(self, usage: &Usage) -> Option<SchemaLink> {
        let terms = self.0.terms();
        Some(SchemaLink {
            subject: usage.class.and_then(|class| terms.node(class)),
            property: terms.node(usage.predicate)?,
            object: match usage.object {
                Object::Class(class) => Target::Class(terms.node(class)?),
                Object::DatatypeOf(literal) => Target::Datatype(terms.literal(literal)?.datatype().into_owned()),
                Object::Untyped => Target::Untyped,
            },
            count: usage.triples,
            subjects: usage.subjects,
            objects: usage.objects,
        })
    }

    fn class(self, id: Id, count: u64) -> Option<Class> {
        let iri = self.0.terms().node(id)?;
        Some(Class {
            label: self.0.vocabulary_label(id),
            aliases: self.aliases(id),
            comment: self.comment(id),
            count,
            parents: self.objects(id, vocab::SUBCLASS_OF).filter_map(|parent| self.0.terms().node(parent)).collect(),
            builtin: vocab::is_builtin(iri.as_str()),
            iri,
        })
    }

    fn property(self, id: Id, count: u64, kinds: &FxHashMap<&NamedNode, PropertyKind>) -> Option<Property> {
        let terms = self.0.terms();
        let iri = terms.node(id)?;
        let ranges = self.flattened(id, vocab::RANGE);
        let declares_datatype = self.objects(id, vocab::TYPE).any(|t| terms.iri(t) == Some(vocab::DATATYPE_PROPERTY))
            || ranges.iter().any(|range| range.as_str().starts_with(vocab::XSD) || range.as_str() == vocab::LITERAL);
        let declared_kind = if declares_datatype { PropertyKind::Datatype } else { PropertyKind::Object };
        let kind = kinds.get(&iri).copied().unwrap_or(declared_kind);
        let inverses = self.0.store().subjects(terms.find_iri(vocab::INVERSE_OF), id);
        Some(Property {
            label: self.0.vocabulary_label(id),
            aliases: self.aliases(id),
            comment: self.comment(id),
            count,
            kind,
            inverse: self.objects(id, vocab::INVERSE_OF).chain(inverses).find_map(|inverse| terms.node(inverse)),
            symmetric: self.0.predicate(id).is_some_and(|predicate| predicate.symmetric)
                || self.objects(id, vocab::TYPE).any(|class| terms.iri(class) == Some(crate::remote::SYMMETRIC)),
            domains: self.flattened(id, vocab::DOMAIN),
            ranges,
            is_name: matches!(vocab::role(iri.as_str()), Some(Role::Label | Role::Name)),
            builtin: vocab::is_builtin(iri.as_str()),
            iri,
        })
    }

    /// The aliases, and the labels other than the best.
    fn aliases(self, id: Id) -> Vec<String> {
        let label = self.0.name(id, Role::Label);
        let names = self.0.names_of(id, Role::Label).chain(self.0.names_of(id, Role::Alias)).map(|name| name.value());
        names.filter(|name| Some(*name) != label).map(str::to_owned).collect()
    }

    fn comment(self, id: Id) -> Option<String> {
        let comments = self.objects(id, vocab::COMMENT).filter_map(|comment| self.0.terms().text(comment));
        best_language(comments).map(str::to_owned)
    }

    /// The named classes that a predicate gives, directly or as members of unions.
    fn flattened(self, id: Id, predicate: &str) -> Vec<NamedNode> {
        let mut pending: Vec<_> = self.objects(id, predicate).collect();
        let mut seen = FxHashSet::default();
        let mut classes = Vec::new();
        while let Some(next) = pending.pop() {
            match self.0.terms().node(next) {
                _ if !seen.insert(next) => {}
                Some(class) => classes.extend((class != oxrdf::vocab::rdf::NIL).then_some(class)),
                None => pending
                    .extend([vocab::UNION_OF, vocab::FIRST, vocab::REST].iter().flat_map(|p| self.objects(next, p))),
            }
        }
        classes.sort();
        classes
    }
}
