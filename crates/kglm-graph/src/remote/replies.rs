//! Results as endpoints really send them: whole, capped, cut off, or followed by an error.

use std::collections::HashMap;

use kglm_http::{Problem, Reply};
use oxrdf::{BlankNode, Literal, NamedNode, Term, Variable};
use oxrdfio::{RdfFormat, RdfParser};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::Results;

/// Where Virtuoso cuts a result. Old versions don't say that they have.
const USUAL_CAP: usize = 10_000;
/// What QLever writes when it fails after it has begun to answer.
const STREAM_FAILED: &str = "!!!!>>#";

#[derive(Deserialize)]
struct Body {
    boolean: Option<bool>,
    results: Option<Bindings>,
}

#[derive(Deserialize)]
struct Bindings {
    bindings: Vec<Binding>,
}

type Binding = HashMap<String, Value>;

#[derive(Deserialize)]
struct Value {
    #[serde(rename = "type")]
    kind: String,
    value: String,
    datatype: Option<String>,
    #[serde(rename = "xml:lang")]
    language: Option<String>,
}

impl Value {
    fn term(self) -> Term {
        match (self.kind.as_str(), self.language, self.datatype) {
            ("uri", ..) => NamedNode::new_unchecked(self.value).into(),
            // Virtuoso's are not valid labels.
            ("bnode", ..) => BlankNode::new_unchecked(format!("b{:.16x}", Sha256::digest(self.value))).into(),
            (_, Some(language), _) => {
                Literal::new_language_tagged_literal_unchecked(self.value, language.to_lowercase()).into()
            }
            (.., Some(datatype)) => Literal::new_typed_literal(self.value, NamedNode::new_unchecked(datatype)).into(),
            _ => Literal::new_simple_literal(self.value).into(),
        }
    }
}

/// What a query is expected to return.
pub(super) enum Form {
    Boolean,
    /// With the query's own LIMIT, at which a result is whole.
    Table(Vec<Variable>, Option<usize>),
    Triples,
}

pub(super) enum Outcome {
    Results(Results),
    /// The server ran out of time, and computed these from a part of the graph.
    Interrupted(Results),
    TimedOut,
    Failed(String),
}

pub(super) fn read(reply: &Reply, form: &Form) -> Result<Outcome, Problem> {
    let failure = reply.body.rsplit_once(&format!("\n{STREAM_FAILED}")).or(reply.body.rsplit_once(STREAM_FAILED));
    let parsed = match form {
        Form::Triples => triples(&reply.body),
        _ => solutions(&reply.body, form),
    };
    let Some(mut results) = parsed else {
        return match failure {
            Some((_, message)) => Ok(Outcome::Failed(message.trim().to_owned())),
            None if reply.body.contains("TimeoutException") => Ok(Outcome::TimedOut),
            None if reply.body.trim_start().starts_with('<') => Err(Problem::Reply(
                "the reply is a web page, not SPARQL results; is this the endpoint's address?".into(),
            )),
            None => Err(Problem::Reply("the reply is cut off, or is not SPARQL results in JSON; try again".into())),
        };
    };
    let is_interrupted = reply.status == 206 || reply.header("x-sql-state") == Some("S1TAT");
    if let Results::Table { rows, partial, .. } = &mut results {
        let cap = reply.header("x-sparql-maxrows").and_then(|cap| cap.parse().ok());
        let is_capped = cap.map_or(rows.len() == USUAL_CAP, |cap| rows.len() >= cap);
        *partial |=
            is_interrupted || (is_capped && !matches!(form, Form::Table(_, Some(limit)) if *limit <= rows.len()));
    }
    Ok(if is_interrupted { Outcome::Interrupted(results) } else { Outcome::Results(results) })
}

fn solutions(text: &str, form: &Form) -> Option<Results> {
    let whole = serde_json::from_str::<Body>(text).ok();
    let Form::Table(variables, _) = form else {
        // Old Virtuoso answers ASK with a table, which has a row of 1 or none.
        let Body { boolean, results } = whole?;
        let is_true = |rows: Bindings| {
            rows.bindings.iter().flat_map(HashMap::values).any(|own| ["1", "true"].contains(&&*own.value))
        };
        return boolean.or(results.map(is_true)).map(Results::Boolean);
    };
    let (bindings, partial) = match whole {
        Some(body) => (body.results?.bindings, false),
        None => (Some(before_cut(text)?).filter(|rows| !rows.is_empty())?, true),
    };
    let row =
        |mut binding: Binding| variables.iter().map(|name| binding.remove(name.as_str()).map(Value::term)).collect();
    Some(Results::Table { variables: variables.clone(), rows: bindings.into_iter().map(row).collect(), partial })
}

fn before_cut(text: &str) -> Option<Vec<Binding>> {
    let (mut rest, mut rows) = (text.split_once("\"bindings\"")?.1.split_once('[')?.1, Vec::new());
    loop {
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
        let Some(Ok(row)) = stream.next() else { return Some(rows) };
        rows.push(row);
        rest = rest[stream.byte_offset()..].trim_start().trim_start_matches(',');
    }
}

fn triples(text: &str) -> Option<Results> {
    let (mut rows, mut partial) = (Vec::new(), false);
    for quad in RdfParser::from_format(RdfFormat::Turtle).lenient().for_slice(text) {
        let Ok(quad) = quad else {
            partial = true;
            break;
        };
        rows.push(vec![Some(quad.subject.into()), Some(quad.predicate.into()), Some(quad.object)]);
    }
    let variables = ["subject", "predicate", "object"].map(Variable::new_unchecked).to_vec();
    (!partial || !rows.is_empty()).then_some(Results::Table { variables, rows, partial })
}
