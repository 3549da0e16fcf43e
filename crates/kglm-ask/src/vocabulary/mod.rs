//! The schema as the search sees it: kinds of thing, the relations between them, their attributes, and the words for each.

mod build;
pub(crate) mod names;
mod paths;
mod teach;

use kglm_sparql::Prefixes;
use oxrdf::{NamedNode, Term};

use names::Name;
pub(crate) use paths::Hop;

/// A class, or the things that have none.
#[derive(Debug)]
pub(crate) struct Kind {
    pub class: Option<NamedNode>,
    /// The class and those of its subclasses that have instances.
    pub members: Vec<NamedNode>,
    pub label: String,
    pub names: Vec<Name>,
    /// The attribute that tells its instances apart. Without one, they only carry a fact between other things.
    pub naming: Option<usize>,
    /// Whether the naming attribute is a label, which is shown beside an IRI anyway.
    pub labelled: bool,
    /// Some of its instances with their names; all of them if they are few.
    pub sample: Vec<(NamedNode, String)>,
    /// Placeholders that the examples keep out of their answers.
    pub excluded: Vec<NamedNode>,
}

impl Kind {
    pub fn is_connector(&self) -> bool {
        self.naming.is_none() && self.class.is_some()
    }

    /// Whether it stands for its subclasses too.
    pub fn is_broad(&self) -> bool {
        self.members.iter().any(|member| Some(member) != self.class.as_ref())
    }
}

#[derive(Debug)]
pub(crate) struct Relation {
    pub subject: usize,
    pub property: NamedNode,
    pub object: usize,
    pub label: String,
    /// Empty when the label only repeats the object's class, as "has author" does for the class Author.
    pub names: Vec<Name>,
    pub symmetric: bool,
    /// How many things have it.
    pub subjects: u64,
    /// Whether a subject has at most one object, and the reverse.
    pub one_object: bool,
    pub one_subject: bool,
    pub in_examples: bool,
    /// What it costs to use it when the question doesn't name it.
    pub unnamed_cost: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Values {
    Text,
    Number,
    /// Numbers stored as text.
    Numeral,
    Date,
    Boolean,
    /// IRIs of things that the graph doesn't describe.
    Link,
}

#[derive(Debug)]
pub(crate) struct Attribute {
    pub kind: usize,
    pub property: NamedNode,
    pub label: String,
    pub names: Vec<Name>,
    pub values: Values,
    pub single: bool,
    pub distinct: u64,
    /// Whether a value all but picks out one thing.
    pub identifies: bool,
    /// An identifier, or a copy of a relation's key: a number that measures nothing.
    pub is_key: bool,
    pub is_copy: bool,
    /// It holds dates or years.
    pub is_time: bool,
    /// Some of its values with their text; all of them if they are few.
    pub sample: Vec<(Term, String)>,
}

impl Attribute {
    pub fn is_numeric(&self) -> bool {
        matches!(self.values, Values::Number | Values::Numeral)
    }

    pub fn is_ordered(&self) -> bool {
        self.is_numeric() || self.values == Values::Date
    }
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    pub kinds: Vec<Kind>,
    pub relations: Vec<Relation>,
    pub attributes: Vec<Attribute>,
    /// What people call the graph itself, in lower case.
    pub own_names: Vec<String>,
    pub prefixes: Prefixes,
    /// The other endpoints that a query may call.
    pub services: Vec<String>,
    /// The hops out of each kind.
    hops: Vec<Vec<Hop>>,
    paths: paths::Cache,
}

impl Vocabulary {
    pub fn allows_services(&self, query: &kglm_sparql::Query) -> bool {
        query.services().iter().all(|service| service.as_ref().is_some_and(|service| self.services.contains(service)))
    }

    pub fn kind_of(&self, class: Option<&NamedNode>) -> Option<usize> {
        self.kinds.iter().position(|kind| kind.class.as_ref() == class)
    }

    /// The other relations that join the same two kinds.
    pub fn rivals(&self, relation: usize) -> impl Iterator<Item = &Relation> {
        let own = &self.relations[relation];
        let hops = self.hops[own.subject].iter().filter(move |hop| hop.to == own.object);
        hops.map(|hop| &self.relations[hop.relation]).filter(move |other| other.property != own.property)
    }
}
