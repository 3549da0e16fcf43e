//! Entity linking: from a name as somebody wrote it to the nodes that it may mean.

mod cell_lines;
mod complete;
mod exact;
mod loose;
mod mention;
mod pair;
mod rank;
pub(crate) mod spelling;
mod text;
mod typos;
mod values;

pub use values::ValueMatch;

use crate::index::names::MAX_NAME_BYTES;
use crate::index::terms::Id;
use crate::remote::Remote;
use crate::{Graph, Result, vocab};
use exact::{Candidate, Finder};
use oxrdf::NamedNode;
use serde::{Serialize, Serializer};

/// Two matches whose scores are this close are equally good.
const TIE: f32 = 0.025;

#[derive(Clone, Copy, Debug)]
pub struct LinkOptions<'a> {
    /// The sentence or question that the name is in.
    pub context: Option<&'a str>,
    /// Nodes that are named along with it.
    pub near: &'a [NamedNode],
    /// Instances of these classes are preferred.
    pub classes: &'a [NamedNode],
    /// If no name matches, also try typos, parts of names, and the name without words such as "gene".
    pub loose: bool,
    pub limit: usize,
}

impl Default for LinkOptions<'_> {
    fn default() -> Self {
        Self { context: None, near: &[], classes: &[], loose: true, limit: 10 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link {
    pub name: String,
    /// Best first. None means that the name is not linked.
    pub matches: Vec<Match>,
    /// The best two are equally good, and only their number of edges put one first.
    pub ambiguous: bool,
}

impl Link {
    fn none(name: &str) -> Self {
        Self { name: name.to_owned(), matches: Vec::new(), ambiguous: false }
    }

    pub fn best(&self) -> Option<&Match> {
        self.matches.first()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Match {
    /// The id in the user's table, or else the IRI.
    pub id: String,
    pub label: String,
    /// The label of its most specific class.
    #[serde(rename = "type")]
    pub type_label: Option<String>,
    /// From 0 to 1. It ranks matches, and is not a probability.
    pub score: f32,
    pub how: How,
    /// The graph's name that matched.
    pub matched: String,
    pub kind: Kind,
    #[serde(serialize_with = "bare_iri")]
    pub iri: NamedNode,
    /// Most specific first.
    #[serde(skip)]
    pub types: Vec<NamedNode>,
    /// How many edges it has.
    pub degree: u64,
}

fn bare_iri<S: Serializer>(iri: &NamedNode, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(iri.as_str())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Entity,
    Class,
    Property,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Id,
    Label,
    Alias,
    /// The node is a broader term than the name.
    Broader,
    /// The name is part of a longer one.
    Part,
    /// Words around the name were dropped.
    Trimmed,
    Typo,
}

impl std::fmt::Display for How {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Id => "id",
            Self::Label => "label",
            Self::Alias => "alias",
            Self::Broader => "broader term",
            Self::Part => "part of a name",
            Self::Trimmed => "words dropped",
            Self::Typo => "typo",
        })
    }
}

impl Graph {
    pub fn link(&self, name: &str) -> Result<Link> {
        self.link_with(name, &LinkOptions::default())
    }

    pub fn link_with(&self, name: &str, options: &LinkOptions<'_>) -> Result<Link> {
        match &self.remote {
            Some(Remote::Wikibase(wikibase)) => return wikibase.link(name, None, options),
            Some(Remote::Endpoint(endpoint)) => {
                let copied = |name: &str| Ok(self.nodes_of(self.candidates(name, options.loose)?));
                let excerpt = self.excerpt_naming(endpoint, &[name], copied)?;
                return excerpt.map_or_else(|| Ok(Link::none(name)), |excerpt| excerpt.link_with(name, options));
            }
            None => {}
        }
        let candidates = self.candidates(name, options.loose)?;
        Ok(self.ranked(name, candidates, options))
    }

    fn nodes_of(&self, candidates: Vec<Candidate>) -> Vec<NamedNode> {
        candidates.iter().filter_map(|candidate| self.index.terms().node(candidate.node)).collect()
    }

    fn candidates(&self, name: &str, loose: bool) -> Result<Vec<Candidate>> {
        let (finder, name) = (Finder::new(&self.index)?, name.trim());
        let mut candidates = finder.by_id(name);
        if name.len() <= MAX_NAME_BYTES {
            candidates.extend(finder.by_name(name));
            if candidates.is_empty() && loose {
                candidates = loose::find(&finder, name);
            }
        }
        Ok(candidates)
    }

    fn ranked(&self, name: &str, mut candidates: Vec<Candidate>, options: &LinkOptions<'_>) -> Link {
        if let Some(sentence) = options.context {
            cell_lines::drop_false_matches(&self.index, name, sentence, &mut candidates);
        }
        let candidates = rank::rank(&self.index, candidates, options);
        let ambiguous = matches!(&candidates[..], [best, next, ..] if best.score - next.score < TIE);
        let matches = candidates.into_iter().filter_map(|candidate| self.to_match(candidate));
        Link { name: name.to_owned(), matches: matches.take(options.limit).collect(), ambiguous }
    }

    fn to_match(&self, Candidate { node, score, how, matched }: Candidate) -> Option<Match> {
        let index = &self.index;
        let (iri, kind, types) = (index.terms().node(node)?, self.kind(node), index.types(node));
        let is_entity = kind == Kind::Entity;
        Some(Match {
            id: vocab::public_id(iri.as_str()),
            label: if is_entity { index.display_name(node) } else { index.vocabulary_label(node) },
            type_label: match kind {
                Kind::Entity => types.first().map(|&class| index.vocabulary_label(class)),
                Kind::Class => Some("class".to_owned()),
                Kind::Property => Some("property".to_owned()),
            },
            score: (score * 100.0).round() / 100.0,
            how,
            matched,
            kind,
            iri,
            types: types.into_iter().filter_map(|class| index.terms().node(class)).collect(),
            degree: index.network().edges(node).len() as u64,
        })
    }

    fn kind(&self, node: Id) -> Kind {
        let index = &self.index;
        let types: Vec<_> = index.types(node).into_iter().filter_map(|class| index.terms().iri(class)).collect();
        let described_as = |name| {
            let predicate = index.terms().find_iri(&format!("{}{name}", vocab::VOID));
            index.store().subjects(predicate, node).next().is_some()
        };
        let is_declared = |kinds: &[&str]| types.iter().any(|class| kinds.contains(class));
        if index.predicate(node).is_some() || is_declared(&vocab::PROPERTY_TYPES) {
            Kind::Property
        } else if index.instance_count(node) > 0 {
            Kind::Class
        } else if !types.iter().all(|class| vocab::is_builtin(class)) {
            Kind::Entity
        } else if is_declared(&vocab::CLASS_TYPES) || described_as("class") {
            Kind::Class
        } else if described_as("property") {
            Kind::Property
        } else {
            Kind::Entity
        }
    }
}
