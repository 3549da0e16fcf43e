//! What `ask` returns.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use kglm_graph::Results;
use oxrdf::Term;
use serde::Serialize;

use crate::{Error, SourceName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Answered,
    Declined,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Answer {
    pub question: String,
    pub status: Status,
    pub sparql: Option<String>,
    /// The query in plain English.
    pub reading: Option<String>,
    /// The first column is what was asked for.
    pub results: Option<Results>,
    /// A name for each IRI in the results.
    pub labels: BTreeMap<String, String>,
    /// Whether the rows were cut at the limit.
    pub partial: bool,
    /// Why the question was declined.
    pub reason: Option<String>,
    /// What wrote the query.
    pub source: Option<SourceName>,
    pub links: Vec<Linked>,
    /// What was assumed, and what else a name could mean.
    pub notes: Vec<String>,
    /// After a decline, nearby questions that have answers.
    pub suggestions: Vec<String>,
    /// Every query that was considered, best first.
    #[serde(skip)]
    pub candidates: Vec<Considered>,
}

impl Answer {
    pub(crate) fn declined(question: &str, reason: impl Into<String>) -> Self {
        Self {
            question: question.to_owned(),
            status: Status::Declined,
            sparql: None,
            reading: None,
            results: None,
            labels: BTreeMap::new(),
            partial: false,
            reason: Some(reason.into()),
            source: None,
            links: Vec::new(),
            notes: Vec::new(),
            suggestions: Vec::new(),
            candidates: Vec::new(),
        }
    }

    /// A cell of the results as a person would read it.
    pub fn text<'a>(&'a self, term: &'a Term) -> &'a str {
        self.labels.get(value(term)).filter(|_| !term.is_literal()).map_or(value(term), String::as_str)
    }
}

pub(crate) fn value(term: &Term) -> &str {
    match term {
        Term::NamedNode(iri) => iri.as_str(),
        Term::BlankNode(node) => node.as_str(),
        Term::Literal(literal) => literal.value(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    Entity,
    Value,
    Class,
    Property,
}

/// A phrase of the question, and what in the graph it was taken to mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Linked {
    pub text: String,
    pub role: Role,
    pub label: String,
    /// An entity's class, or a value's attribute.
    #[serde(rename = "type")]
    pub class: Option<String>,
    pub ids: Vec<String>,
    /// Whether it is only near the graph's own words, in spelling or in meaning.
    pub guessed: bool,
}

impl Display for Linked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = self.class.as_deref().unwrap_or(if self.role == Role::Class { "class" } else { "property" });
        write!(f, "“{}” {} {} ({what})", self.text, if self.guessed { "≈" } else { "=" }, self.label)
    }
}

/// A candidate query, and how it fared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Considered {
    pub source: SourceName,
    /// Lower is better.
    pub cost: f32,
    pub reading: Option<String>,
    pub sparql: String,
    /// "12 rows", "not run", or what is wrong with it.
    pub outcome: String,
}

/// Says which of the things that share a name is meant.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub name: String,
    /// As `kglm link` shows it, or the IRI.
    pub id: String,
}

impl FromStr for Pin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('=').map(|(name, id)| (name.trim(), id.trim())) {
            Some((name, id)) if !name.is_empty() && !id.is_empty() => {
                Ok(Self { name: name.to_owned(), id: id.to_owned() })
            }
            _ => Err(Error::Pin(text.to_owned())),
        }
    }
}
