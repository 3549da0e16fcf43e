//! A SPARQL endpoint.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use kglm_http::{Client, Problem, Request};
use oxrdf::{NamedNode, Term, Triple};
use sha2::{Digest, Sha256};
use spargebra::{Query, SparqlParser};

use super::memo::{Memo, Names};
use super::replies::{self, Form, Outcome};
use super::rewrite::Outgoing;
use crate::{Error, Limits, Result, Results, Schema, allowance, vocab};

pub(super) type Row = Vec<Option<Term>>;

pub(crate) struct Endpoint {
    client: Client,
    pub(super) folder: PathBuf,
    time: Duration,
    requests: AtomicUsize,
    is_virtuoso: AtomicBool,
    /// `rdf:type` and the properties that name their subjects.
    pub(super) naming: Vec<NamedNode>,
    /// Whether `kglm index` has copied the names of every class.
    pub(super) has_all_names: bool,
    pub(super) names: Memo<NamedNode, Names>,
    pub(super) holders: Memo<String, Arc<Vec<Triple>>>,
    /// With whether those are all of a node's edges.
    pub(super) edges: Memo<NamedNode, Arc<(Vec<Triple>, bool)>>,
    pub(super) counts: Memo<String, u64>,
}

impl Endpoint {
    pub(super) fn new(url: &str, cache: &Path, time: Duration) -> Result<Self> {
        Ok(Self {
            // Public endpoints ask for one request at a time.
            client: Client::new(url, "KGLM_ENDPOINT", 1)?,
            folder: super::folder(cache, url),
            time,
            requests: AtomicUsize::new(0),
            is_virtuoso: AtomicBool::new(false),
            naming: Vec::new(),
            has_all_names: false,
            names: Memo::new(100_000),
            holders: Memo::new(20_000),
            edges: Memo::new(200),
            counts: Memo::new(20_000),
        })
    }

    pub(super) fn learn(&mut self, schema: &Schema) {
        let own =
            schema.properties.iter().map(|property| property.iri.as_str()).filter(|iri| vocab::role(iri).is_some());
        self.naming = own.chain([vocab::TYPE, vocab::LABEL]).map(NamedNode::new_unchecked).collect();
        self.naming.sort();
        self.naming.dedup();
    }

    pub(super) fn url(&self) -> &str {
        self.client.url()
    }

    pub(super) fn requests(&self) -> usize {
        self.requests.load(Relaxed)
    }

    pub(super) fn forget(&self) -> Result<()> {
        match std::fs::remove_dir_all(&self.folder) {
            Err(error) if self.folder.exists() => Err(kglm_files::Error::io(&self.folder, error).into()),
            _ => Ok(()),
        }
    }

    pub fn query(&self, query: &Query, limits: &Limits) -> Result<Results> {
        let Outgoing { text, text_for_virtuoso, form, needs_whole_graph } = Outgoing::new(query, limits.rows)?;
        let knew = self.is_virtuoso.load(Relaxed);
        let mut outcome = self.send(if knew { &text_for_virtuoso } else { &text }, &form, limits.time)?;
        if !knew && self.is_virtuoso.load(Relaxed) && text != text_for_virtuoso {
            outcome = self.send(&text_for_virtuoso, &form, limits.time)?;
        }
        let mut results = self.results(outcome, needs_whole_graph, limits.time)?;
        if let Results::Table { rows, partial, .. } = &mut results {
            *partial |= rows.len() > limits.rows;
            rows.truncate(limits.rows);
        }
        Ok(results)
    }

    fn results(&self, outcome: Outcome, needs_whole_graph: bool, time: Duration) -> Result<Results> {
        match outcome {
            Outcome::Results(results) => Ok(results),
            Outcome::Interrupted(results) if !needs_whole_graph => Ok(results),
            Outcome::Interrupted(_) | Outcome::TimedOut => Err(Error::TimedOut(time)),
            Outcome::Failed(message) if message.to_lowercase().contains("timed out") => Err(Error::TimedOut(time)),
            Outcome::Failed(message) => Err(Error::Query(self.client.quote(&message))),
        }
    }

    fn send(&self, text: &str, form: &Form, time: Duration) -> Result<Outcome> {
        allowance::spend_request()?;
        self.requests.fetch_add(1, Relaxed);
        let accept = if matches!(form, Form::Triples) {
            "application/n-triples, text/turtle"
        } else {
            "application/sparql-results+json"
        };
        // No `timeout` is sent: servers read it in different units, and QLever refuses one above its own.
        let request = Request { path: "", accept, form: &[("query", text)], json: None, time };
        let sent = self.client.send(request, |reply| {
            self.is_virtuoso.fetch_or(reply.header("server").is_some_and(|name| name.starts_with("Virtuoso")), Relaxed);
            replies::read(reply, form)
        });
        sent.or_else(|error| match &error.problem {
            Problem::TimedOut(_) | Problem::Status { status: 408 | 429 | 504, .. } => Ok(Outcome::TimedOut),
            Problem::Status { status: 400 | 500, message } => Ok(match message {
                _ if ["TimeoutException", "S1T00", "S1TAT"].iter().any(|sign| message.contains(sign)) => {
                    Outcome::TimedOut
                }
                _ if message.contains("SR353") => {
                    Outcome::Failed("Virtuoso sorts at most 10,000 rows; lower LIMIT and OFFSET".into())
                }
                _ => Outcome::Failed(message.clone()),
            }),
            _ => Err(error.into()),
        })
    }

    /// Runs one of kglm's own SELECT queries, and says whether its rows are all there.
    pub(super) fn select(&self, text: &str) -> Result<(Vec<Row>, bool)> {
        // Terms from the server are in the text, and one that isn't valid could make it say anything.
        let query = SparqlParser::new().parse_query(text).map_err(|error| Error::Query(error.to_string()))?;
        let Outgoing { form, needs_whole_graph, .. } = Outgoing::new(&query, usize::MAX)?;
        match self.results(self.send(text, &form, self.time)?, needs_whole_graph, self.time)? {
            Results::Table { rows, partial, .. } => Ok((rows, !partial)),
            Results::Boolean(_) => Ok((Vec::new(), true)),
        }
    }

    /// The values of a query's one column, kept on disk if they came whole.
    pub(super) fn kept_column(&self, text: &str) -> Result<Vec<Term>> {
        let path = self.folder.join("samples").join(format!("{:.24x}.json", Sha256::digest(text)));
        let kept = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Vec<String>>(&json).ok());
        if let Some(terms) = kept.and_then(|terms| terms.iter().map(|term| term.parse().ok()).collect()) {
            return Ok(terms);
        }
        let (rows, is_whole) = self.select(text)?;
        let terms: Vec<Term> = rows.into_iter().flatten().flatten().filter(is_valid).collect();
        if is_whole {
            kglm_files::write(
                path,
                serde_json::json!(terms.iter().map(Term::to_string).collect::<Vec<_>>()).to_string(),
            )?;
        }
        Ok(terms)
    }

    /// The triples from a query with the columns subject, predicate and object, for any number of items. A batch
    /// whose reply is cut is halved.
    pub(super) fn triples_for<T>(
        &self,
        items: &[T],
        batch: usize,
        query: &dyn Fn(&[T]) -> String,
    ) -> Result<Vec<Triple>> {
        let mut triples = Vec::new();
        for items in items.chunks(batch) {
            match self.select(&query(items))? {
                (rows, true) => triples.extend(rows.into_iter().filter_map(triple)),
                _ if items.len() > 1 => triples.extend(self.triples_for(items, items.len().div_ceil(2), query)?),
                _ => return Err(self.cut_short()),
            }
        }
        Ok(triples)
    }

    pub(super) fn cut_short(&self) -> Error {
        self.client.error(Problem::Reply("the server cut its reply short; try again".to_owned())).into()
    }
}

/// Whether a term can be written into a query and a file as it is.
pub(super) fn is_valid(term: &Term) -> bool {
    term.to_string().parse::<Term>().is_ok_and(|read| read == *term)
}

pub(super) fn triple(row: Row) -> Option<Triple> {
    let mut terms = row.into_iter().map(|term| term.filter(is_valid));
    let (subject, predicate, object) = (terms.next()??, terms.next()??, terms.next()??);
    Some(Triple { subject: subject.try_into().ok()?, predicate: predicate.try_into().ok()?, object })
}

pub(super) fn spaced<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub(super) fn number(term: &Option<Term>) -> u64 {
    if let Some(Term::Literal(text)) = term { text.value().parse().unwrap_or(0) } else { 0 }
}

pub(super) fn node(term: &Option<Term>) -> Option<NamedNode> {
    term.clone().filter(is_valid)?.try_into().ok()
}
