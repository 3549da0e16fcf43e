//! Where candidate queries come from.

mod examples;
mod served;
mod tuned;

use std::fmt::{self, Display};

use serde::Serialize;

use crate::Result;
use crate::answer::Linked;
use crate::mentions::{Mention, Mentions};
use crate::search::cost;
pub(crate) use examples::{Templates, constants, term_for};
pub(crate) use served::Served;
pub use served::served_query;
pub(crate) use tuned::flaw;

/// Proposes queries for a question. They are all checked, run and ranked alike.
pub(crate) trait Source {
    fn propose(&self, mentions: &Mentions) -> Result<Vec<Candidate>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SourceName {
    Schema,
    Example,
    Model,
}

impl Display for SourceName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Schema => "schema search",
            Self::Example => "example",
            Self::Model => "model",
        })
    }
}

pub(crate) struct Candidate {
    pub source: SourceName,
    pub sparql: String,
    /// On the scale of [`crate::search::cost`].
    pub cost: f32,
    pub links: Vec<Linked>,
    pub notes: Vec<String>,
    /// The phrases of the question that it makes no use of.
    pub unused: Vec<String>,
    /// Set if it ends with this LIMIT on rows that are ordered by their last column, so that ties can be kept.
    pub top: Option<usize>,
}

impl Candidate {
    pub fn is_far(&self) -> bool {
        self.cost > cost::DECLINE + cost::DECLINE_PER_PHRASE * self.links.len() as f32
    }

    /// `unused` are tokens.
    pub fn new(
        source: SourceName,
        sparql: String,
        cost: f32,
        mentions: &Mentions,
        used: &[&Mention],
        unused: &[usize],
    ) -> Self {
        let mut used = used.to_vec();
        used.sort_by_key(|mention| mention.span.start);
        let mut tokens = unused.to_vec();
        tokens.sort_unstable();
        tokens.dedup();
        let phrase = |run: &[usize]| mentions.question.slice(&(run[0]..run[run.len() - 1] + 1)).to_owned();
        Self {
            source,
            sparql,
            cost,
            links: used.iter().filter_map(|mention| mentions.linked(mention)).collect(),
            notes: used.iter().filter_map(|mention| mentions.ambiguity(mention)).collect(),
            unused: tokens.chunk_by(|a, b| a + 1 == *b).map(phrase).collect(),
            top: None,
        }
    }
}
