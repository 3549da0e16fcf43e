//! The classes and properties of a graph, and what they connect.

mod extract;
mod void;

pub(crate) use extract::extract;

use oxrdf::NamedNode;

/// Each list has its commonest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    pub classes: Vec<Class>,
    pub properties: Vec<Property>,
    pub links: Vec<SchemaLink>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub iri: NamedNode,
    /// As stated, or else the words of the IRI.
    pub label: String,
    pub aliases: Vec<String>,
    pub comment: Option<String>,
    /// Its stated instances: none, if it is only declared.
    pub count: u64,
    pub parents: Vec<NamedNode>,
    /// It describes ontologies and datasets, as `owl:Class` does, rather than the data.
    pub builtin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyKind {
    Object,
    Datatype,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub iri: NamedNode,
    /// As stated, or else the words of the IRI.
    pub label: String,
    pub aliases: Vec<String>,
    pub comment: Option<String>,
    /// Its triples: none, if it is only declared.
    pub count: u64,
    pub kind: PropertyKind,
    pub inverse: Option<NamedNode>,
    /// Both directions are stored, so one pattern finds every pair.
    pub symmetric: bool,
    /// As declared, with unions flattened.
    pub domains: Vec<NamedNode>,
    pub ranges: Vec<NamedNode>,
    /// Its values name their subjects, as those of `rdfs:label` and `scientificName` do.
    pub is_name: bool,
    /// It describes the ontology or holds aliases. `rdfs:label`, `rdfs:comment` and `rdfs:seeAlso` are not built in.
    pub builtin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    Class(NamedNode),
    Datatype(NamedNode),
    /// An IRI or a blank node with no class.
    Untyped,
}

/// One way in which a property is used. A count that a VoID file doesn't give is 0.
#[derive(Clone, Debug, PartialEq)]
pub struct SchemaLink {
    /// `None` for subjects with no class.
    pub subject: Option<NamedNode>,
    pub property: NamedNode,
    pub object: Target,
    pub count: u64,
    /// How many distinct subjects.
    pub subjects: u64,
    /// How many distinct objects.
    pub objects: u64,
}

/// A [`SchemaLink`] in words.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SchemaRow {
    pub subject: String,
    pub property: String,
    pub object: String,
    pub triples: u64,
    /// The property's.
    pub iri: String,
}

impl Schema {
    /// The links of the data, without those that describe its ontology.
    pub fn rows(&self) -> Vec<SchemaRow> {
        let label = |iri: &NamedNode| self.label(iri).map_or_else(|| crate::iri_words(iri.as_str()), str::to_owned);
        let is_builtin = |link: &SchemaLink| {
            let class = link.subject.as_ref().and_then(|class| self.class(class));
            class.is_some_and(|class| class.builtin) || self.property(&link.property).is_some_and(|own| own.builtin)
        };
        let row = |link: &SchemaLink| SchemaRow {
            subject: link.subject.as_ref().map(label).unwrap_or_default(),
            property: label(&link.property),
            object: if let Target::Class(iri) | Target::Datatype(iri) = &link.object {
                label(iri)
            } else {
                String::new()
            },
            triples: link.count,
            iri: link.property.as_str().to_owned(),
        };
        self.links.iter().filter(|link| !is_builtin(link)).map(row).collect()
    }

    pub fn class(&self, iri: &NamedNode) -> Option<&Class> {
        self.classes.iter().find(|class| class.iri == *iri)
    }

    pub fn property(&self, iri: &NamedNode) -> Option<&Property> {
        self.properties.iter().find(|property| property.iri == *iri)
    }

    /// The label of a class or a property.
    pub fn label(&self, iri: &NamedNode) -> Option<&str> {
        let label = self.property(iri).map(|property| &property.label);
        label.or_else(|| self.class(iri).map(|class| &class.label)).map(String::as_str)
    }

    pub fn links_from<'a>(&'a self, class: &NamedNode) -> impl Iterator<Item = &'a SchemaLink> + use<'a> {
        let class = Some(class.clone());
        self.links.iter().filter(move |link| link.subject == class)
    }

    pub fn links_to<'a>(&'a self, class: &NamedNode) -> impl Iterator<Item = &'a SchemaLink> + use<'a> {
        let class = Target::Class(class.clone());
        self.links.iter().filter(move |link| link.object == class)
    }

    pub fn links_of<'a>(&'a self, property: &NamedNode) -> impl Iterator<Item = &'a SchemaLink> + use<'a> {
        let property = property.clone();
        self.links.iter().filter(move |link| link.property == property)
    }

    /// Whether `class` is `ancestor`, or lies anywhere below it.
    pub fn is_subclass(&self, class: &NamedNode, ancestor: &NamedNode) -> bool {
        let mut seen = vec![class];
        let mut next = 0;
        while let Some(&class) = seen.get(next) {
            for parent in self.class(class).into_iter().flat_map(|class| &class.parents) {
                if !seen.contains(&parent) {
                    seen.push(parent);
                }
            }
            next += 1;
        }
        seen.contains(&ancestor)
    }
}
