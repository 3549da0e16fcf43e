//! The bounded queries that stand in for the index's look-ups.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, Term, Triple};

use super::endpoint::{Endpoint, is_valid, number, spaced, triple};
use super::memo::Names;
use crate::index::names::MAX_NAME_BYTES;
use crate::{Result, vocab, words};

const NODES_PER_REQUEST: usize = 200;
const SPELLINGS_PER_REQUEST: usize = 150;
/// How many holders of one string are read.
const HOLDERS: usize = 100;
/// Counts stop here, and samples are drawn from this many triples.
const SCANNED: usize = 100_000;
/// These two stay under Virtuoso's cap.
const SAMPLED: usize = 9_000;
const EDGES: usize = 4_000;

/// A string as RDF 1.1 has it, and as Virtuoso may.
fn forms(text: &Literal) -> Vec<String> {
    [text.to_string()]
        .into_iter()
        .chain((text.datatype() == xsd::STRING).then(|| format!("{text}^^{}", xsd::STRING)))
        .collect()
}

/// The ways in which a graph is likely to write a name, since an endpoint finds only what is written exactly.
fn spellings(name: &str) -> BTreeSet<String> {
    let capitalised =
        |text: &str| text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect::<String>();
    let lower = name.to_lowercase();
    let singular = words::singular(&lower);
    let title = spaced(lower.split(' ').map(capitalised), " ");
    let upper = (!name.contains(' ')).then(|| name.to_uppercase());
    [name.to_owned(), capitalised(&lower), capitalised(&singular), title, lower, singular]
        .into_iter()
        .chain(upper)
        .collect()
}

impl Endpoint {
    pub(super) fn naming_triples(&self, nodes: &[NamedNode]) -> Result<Vec<Triple>> {
        let naming = spaced(&self.naming, ", ");
        let query = |nodes: &[NamedNode]| {
            format!(
                "SELECT DISTINCT ?s ?p ?o {{ VALUES ?s {{ {} }} ?s ?p ?o FILTER(?p IN ({naming})) }}",
                spaced(nodes, " ")
            )
        };
        let nodes: Vec<_> = nodes.iter().filter(|node| is_valid(&(*node).clone().into())).cloned().collect();
        self.triples_for(&nodes, NODES_PER_REQUEST, &query)
    }

    pub(super) fn names_of<'a>(&self, nodes: impl IntoIterator<Item = &'a NamedNode>) -> Result<Vec<Names>> {
        self.names.all(nodes.into_iter().cloned().collect(), |nodes| {
            let mut found = HashMap::<NamedNode, Names>::new();
            for triple in self.naming_triples(nodes)? {
                if let Ok(node) = Term::from(triple.subject.clone()).try_into() {
                    Arc::make_mut(&mut found.entry(node).or_default().0).push(triple);
                }
            }
            Ok(found)
        })
    }

    /// For each name, some of the triples that have it as their object.
    pub(super) fn holders<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<Arc<Vec<Triple>>>> {
        let names = names.into_iter().map(str::trim).filter(|name| name.len() <= MAX_NAME_BYTES);
        self.holders.all(names.map(String::from).collect(), |names| {
            let all: BTreeSet<String> = names.iter().flat_map(|name| spellings(name)).collect();
            let literals = all.iter().flat_map(|text| [Literal::from(&**text), Literal::new_language_tagged_literal_unchecked(text, "en")]);
            let parts: Vec<String> = literals.flat_map(|text| forms(&text)).collect();
            // A limit for each string, so that one which millions hold hides no other.
            let part = |text: &String| format!("{{ SELECT ?s ?p ({text} AS ?o) {{ ?s ?p {text} }} LIMIT {HOLDERS} }}");
            let query = |parts: &[String]| format!("SELECT DISTINCT ?s ?p ?o {{ {} }}", spaced(parts.iter().map(part), " UNION "));
            let triples = self.triples_for(&parts, SPELLINGS_PER_REQUEST, &query)?;
            let own = |name: &String| {
                let spellings = spellings(name);
                let holds = |triple: &&Triple| matches!(&triple.object, Term::Literal(text) if spellings.contains(text.value()));
                (name.clone(), Arc::new(triples.iter().filter(holds).cloned().collect()))
            };
            Ok(names.iter().map(own).collect())
        })
    }

    pub fn count(&self, subject: Option<&Term>, property: Option<&NamedNode>, object: Option<&Term>) -> Result<u64> {
        if [subject, object].into_iter().flatten().any(|term| term.is_blank_node() || !is_valid(term))
            || subject.is_some_and(Term::is_literal)
        {
            return Ok(0);
        }
        let objects = match object {
            Some(Term::Literal(text)) => forms(text),
            other => vec![other.map_or("?o".to_owned(), Term::to_string)],
        };
        let (subject, property) =
            (subject.map_or("?s".into(), Term::to_string), property.map_or("?p".into(), NamedNode::to_string));
        let pattern = spaced(
            objects.iter().map(|object| format!("{{ {subject} {property} {object} BIND(1 AS ?one) }}")),
            " UNION ",
        );
        let query = format!("SELECT (COUNT(*) AS ?n) {{ SELECT DISTINCT * {{ {pattern} }} LIMIT {SCANNED} }}");
        self.counts.one(pattern, || Ok(self.select(&query)?.0.first().map_or(0, |row| number(&row[0]))))
    }

    /// The first values of a property, or instances of a class, in the order in which an index would have them.
    pub fn population(&self, class: Option<&NamedNode>, property: Option<&NamedNode>) -> Result<Vec<Term>> {
        let typed = class.map(|class| format!("?s a {class} .")).unwrap_or_default();
        let (column, held) = property.map_or(("?s", String::new()), |property| ("?o", format!("?s {property} ?o")));
        let query = format!(
            "SELECT DISTINCT {column} {{ SELECT {column} {{ {typed} {held} }} LIMIT {SCANNED} }} LIMIT {SAMPLED}"
        );
        let mut terms = self.kept_column(&query)?;
        terms.sort_by_cached_key(|term| {
            let mut key = String::new();
            crate::index::terms::encode(term.as_ref(), &mut key);
            key
        });
        terms.dedup();
        Ok(terms)
    }

    fn edge_triples(&self, parts: impl Iterator<Item = String>) -> Result<(Vec<Triple>, bool)> {
        let (rows, is_whole) = self.select(&format!("SELECT ?s ?p ?o {{ {} }}", spaced(parts, " UNION ")))?;
        Ok((rows.into_iter().filter_map(triple).collect(), is_whole))
    }

    /// A node's edges, and whether those are all.
    pub(super) fn edges_of(&self, node: &NamedNode) -> Result<Arc<(Vec<Triple>, bool)>> {
        self.edges.one(node.clone(), || {
            let (triples, is_whole) = self.edge_triples(stars(node, EDGES).into_iter())?;
            let outgoing = triples.iter().filter(|triple| triple.subject == node.clone().into()).count();
            let is_whole = is_whole && outgoing.max(triples.len() - outgoing) < EDGES;
            Ok(Arc::new((triples, is_whole)))
        })
    }

    /// Up to `each` edges in either direction for each node, which tells hubs from the rest.
    pub(super) fn some_edges_of(&self, nodes: &[NamedNode], each: usize) -> Result<Vec<Triple>> {
        let batches =
            nodes.chunks(EDGES / each).map(|nodes| self.edge_triples(nodes.iter().flat_map(|node| stars(node, each))));
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|(triples, _)| triples).collect())
    }

    /// The edges between `end` and those of its neighbours that `other` has too, and whether those are all.
    pub(super) fn shared_edges(&self, end: &NamedNode, other: &NamedNode) -> Result<(Vec<Triple>, bool)> {
        let parts = [
            (format!("({end} AS ?s) ?p ?o"), format!("{end} ?p ?o"), "?o"),
            (format!("?s ?p ({end} AS ?o)"), format!("?s ?p {end}"), "?s"),
        ];
        let parts = parts.iter().flat_map(|(columns, own, shared)| {
            [format!("{other} ?q {shared}"), format!("{shared} ?q {other}")].map(|theirs| {
                format!(
                    "{{ SELECT DISTINCT {columns} {{ {own} . {theirs} FILTER(isIRI({shared})) }} LIMIT {} }}",
                    EDGES / 2
                )
            })
        });
        self.edge_triples(parts)
            .map(|(triples, is_whole)| (is_whole && triples.len() < EDGES / 2, triples))
            .map(|(whole, triples)| (triples, whole))
    }
}

fn stars(node: &NamedNode, limit: usize) -> [String; 2] {
    let rdf_type = vocab::TYPE;
    [
        format!("{{ SELECT ({node} AS ?s) ?p ?o {{ {node} ?p ?o FILTER(isIRI(?o)) }} LIMIT {limit} }}"),
        format!(
            "{{ SELECT ?s ?p ({node} AS ?o) {{ ?s ?p {node} FILTER(isIRI(?s) && ?p != <{rdf_type}>) }} LIMIT {limit} }}"
        ),
    ]
}
