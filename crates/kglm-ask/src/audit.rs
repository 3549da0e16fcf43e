//! Finds what is wrong with a steward's examples, and says how to fix it.

use std::collections::HashMap;

use kglm_graph::{Graph, Limits, Results};
use kglm_sparql::{Prefixes, Query, local_name};
use oxrdf::{NamedNode, Term};
use rayon::prelude::*;
use serde::Serialize;
use spargebra::term::TermPattern;

use crate::{Example, Examples};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    DoesNotParse,
    /// It runs here, but not on every engine as it is written.
    NotStandard,
    UnknownTerm,
    Fails,
    ReturnsNothing,
    /// It needs another endpoint.
    NotRun,
    SharedQuestion,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: String,
    pub origin: String,
    pub fault: Fault,
    pub problem: String,
    pub fix: String,
}

/// Checks each example, against the graph's schema if there is one, and by running it if there are `limits` too.
pub fn audit(examples: &Examples, graph: Option<&Graph>, limits: Option<&Limits>) -> Vec<Finding> {
    let mut first_with = HashMap::new();
    for example in &examples.examples {
        first_with.entry(example.question.to_lowercase()).or_insert(example);
    }
    let findings = |example: &Example| {
        let mut found = match examples.parse(example) {
            Ok(query) => audit_query(&query, graph, limits),
            Err(error) => {
                vec![(Fault::DoesNotParse, error.to_string(), "correct the query; until then it is left out".into())]
            }
        };
        let first = first_with[&example.question.to_lowercase()];
        if first.id != example.id {
            let fix = "reword one of them to say how the queries differ, or remove one";
            found.push((Fault::SharedQuestion, format!("it has the same question as {}", first.id), fix.into()));
        }
        let (id, origin) = (example.id.clone(), example.origin.clone());
        found.into_iter().map(move |(fault, problem, fix)| Finding {
            id: id.clone(),
            origin: origin.clone(),
            fault,
            problem,
            fix,
        })
    };
    examples.examples.par_iter().flat_map_iter(findings).collect()
}

/// Whether a query has anything to say. "No" is an answer, but a count of zero or a row with no values is not.
pub(crate) fn returns_rows(query: &Query, graph: &Graph, limits: &Limits) -> Result<bool, kglm_graph::Error> {
    let zero = Term::from(oxrdf::Literal::from(0));
    let counts = kglm_sparql::tokens(query.text()).iter().any(|token| token.is("COUNT"));
    Ok(match graph.query(&query.first_rows(2), limits)? {
        Results::Boolean(_) => true,
        table => match table.rows() {
            [only] => only.iter().flatten().any(|value| !counts || *value != zero),
            rows => !rows.is_empty(),
        },
    })
}

fn audit_query(query: &Query, graph: Option<&Graph>, limits: Option<&Limits>) -> Vec<(Fault, String, String)> {
    let mut found = Vec::new();
    if !query.repairs().is_empty() {
        let repairs: Vec<_> = query.repairs().iter().map(ToString::to_string).collect();
        let problem = "it leans on an endpoint's own prefixes or syntax".to_owned();
        found.push((Fault::NotStandard, problem, format!("none needed here: {}", repairs.join("; "))));
    }
    let Some(graph) = graph else { return found };
    found.extend(unknown_terms(query, graph));
    match limits.map(|limits| (graph.is_remote() || !query.calls_service()).then(|| returns_rows(query, graph, limits)))
    {
        None | Some(Some(Ok(true))) => {}
        Some(None) => found.push((Fault::NotRun, "it calls another endpoint".into(), "try it on your endpoint".into())),
        Some(Some(Ok(false))) => {
            found.push((Fault::ReturnsNothing, "it returns nothing".into(), why_empty(query, graph)))
        }
        Some(Some(Err(error))) => {
            found.push((Fault::Fails, error.to_string(), "narrow it, or raise --time-limit".into()))
        }
    }
    found
}

fn unknown_terms(query: &Query, graph: &Graph) -> Vec<(Fault, String, String)> {
    let schema = graph.schema();
    let classes: Vec<_> = schema.classes.iter().map(|class| &class.iri).collect();
    let properties: Vec<_> = schema.properties.iter().map(|property| &property.iri).collect();
    let mut found = Vec::new();
    for triple in query.triples().iter().filter(|triple| !triple.remote) {
        let used = triple.properties().into_iter().map(|iri| ("property", iri, &properties));
        for (kind, iri, known) in used.chain(triple.class().map(|iri| ("class", iri, &classes))) {
            if !known.contains(&iri) && *iri != oxrdf::vocab::rdf::TYPE {
                let finding =
                    (Fault::UnknownTerm, format!("the schema has no {kind} {iri}"), suggest(iri, known, query, graph));
                if !found.contains(&finding) {
                    found.push(finding);
                }
            }
        }
    }
    found
}

fn suggest(iri: &NamedNode, known: &[&NamedNode], query: &Query, graph: &Graph) -> String {
    let mut usual = Prefixes::well_known();
    usual.extend(graph.prefixes().iter().cloned());
    for (name, namespace) in query.prefixes().iter() {
        if let (Some(local), Some(right)) = (iri.as_str().strip_prefix(namespace), usual.get(name))
            && known.iter().any(|known| known.as_str().strip_prefix(right) == Some(local))
        {
            return format!("declare PREFIX {name}: <{right}>");
        }
    }
    let name = |iri: &NamedNode| local_name(iri.as_str()).to_lowercase();
    let nearest = known.iter().map(|known| (strsim::normalized_damerau_levenshtein(&name(iri), &name(known)), known));
    match nearest.filter(|(likeness, _)| *likeness >= 0.7).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, known)) => format!("did you mean {}?", usual.shorten(known.as_str())),
        None => "check its spelling and its prefix".into(),
    }
}

/// Names the first pattern that matches nothing even on its own.
fn why_empty(query: &Query, graph: &Graph) -> String {
    let constant = |term: &TermPattern| Term::try_from(term.clone()).ok().filter(|term| !term.is_blank_node());
    for triple in query.triples().iter().filter(|triple| !triple.tested) {
        let (subject, object) = (constant(&triple.subject), constant(&triple.object));
        let Some(property) = triple.property() else { continue };
        if graph.count(subject.as_ref(), Some(property), object.as_ref()).is_ok_and(|count| count == 0) {
            let pattern =
                format!("{} {} {}", triple.subject, query.prefixes().shorten(property.as_str()), triple.object);
            let near = match &object {
                Some(Term::Literal(text)) => graph.find_values(text.value()).unwrap_or_default(),
                _ => Vec::new(),
            };
            return match near.iter().find(|near| near.property == *property) {
                Some(near) => format!("nothing matches `{pattern}`; the graph has {}", near.value),
                None => format!("nothing matches `{pattern}`"),
            };
        }
    }
    "each pattern matches on its own, but not with the others; remove them one by one to find which".into()
}
