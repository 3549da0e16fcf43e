//! Small parts of a remote graph, indexed in memory.

use std::collections::BTreeSet;

use oxrdf::{Literal, NamedNode, NamedOrBlankNode, Term, Triple};

use super::{Endpoint, Remote};
use crate::index::cache::Opened;
use crate::load::Statements;
use crate::vocab::{self, VOID};
use crate::{Graph, Result, Structure};

/// Where a name has several meanings, this many get their edges read, to choose between them.
const MEANINGS_WEIGHED: usize = 8;
const EDGES_OF_A_MEANING: usize = 400;
/// How many common neighbours are weighed by their own edges, and how many neighbours of each end a path may begin with.
const SECOND_RING: usize = 100;
const EDGES_IN_SECOND_RING: usize = 100;

fn indexed(triples: impl IntoIterator<Item = Triple>) -> Result<Graph> {
    let mut statements = Statements::default();
    for Triple { subject, predicate, object } in triples {
        let triple = [Term::from(subject), predicate.into(), object].map(|term| statements.terms.add(&term));
        statements.triples.push(triple);
    }
    Ok(Graph::new(Opened::in_memory(crate::index::build(statements, String::new())?), None))
}

fn subject_of(triple: &Triple) -> Option<NamedNode> {
    if let NamedOrBlankNode::NamedNode(node) = &triple.subject { Some(node.clone()) } else { None }
}

fn ends(triples: &[Triple]) -> BTreeSet<NamedNode> {
    let edges = triples.iter().filter(|triple| triple.predicate != vocab::TYPE);
    edges.flat_map(|triple| [subject_of(triple), triple.object.clone().try_into().ok()]).flatten().collect()
}

impl Graph {
    /// The nodes that some names may mean. `copied` gives those for a name in the local index. None if there are none.
    pub(crate) fn excerpt_naming(
        &self,
        endpoint: &Endpoint,
        names: &[&str],
        copied: impl Fn(&str) -> Result<Vec<NamedNode>>,
    ) -> Result<Option<Graph>> {
        let held = if endpoint.has_all_names { Vec::new() } else { endpoint.holders(names.iter().copied())? };
        let (mut nodes, mut rivals, mut triples) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (at, name) in names.iter().enumerate() {
            let naming = held
                .get(at)
                .into_iter()
                .flat_map(|held| held.iter())
                .filter(|own| vocab::role(own.predicate.as_str()).is_some());
            let as_iri = vocab::expansions(name, self.prefixes())
                .into_iter()
                .filter(|iri| name.contains(':') && !iri.contains(' '));
            let own: BTreeSet<_> = copied(name)?
                .into_iter()
                .chain(naming.filter_map(subject_of))
                .chain(as_iri.filter_map(|iri| NamedNode::new(iri).ok()))
                .collect();
            let entities: Vec<_> = own.iter().filter(|node| self.schema().label(node).is_none()).cloned().collect();
            rivals.extend(entities.iter().take(MEANINGS_WEIGHED).filter(|_| entities.len() > 1).cloned());
            nodes.extend(own);
        }
        self.expect_nodes(&nodes)?;
        for node in &nodes {
            self.describe_into(node, &mut triples)?;
        }
        if triples.is_empty() {
            return Ok(None);
        }
        triples.extend(endpoint.some_edges_of(&Vec::from_iter(rivals), EDGES_OF_A_MEANING)?);
        indexed(triples).map(Some)
    }

    /// Some of the places where a string is held.
    pub(crate) fn excerpt_holding(&self, endpoint: &Endpoint, text: &str) -> Result<Option<Graph>> {
        let mut triples: Vec<_> = endpoint.holders([text])?.iter().flat_map(|held| held.iter().cloned()).collect();
        triples.retain(|triple| subject_of(triple).is_none_or(|node| self.schema().label(&node).is_none()));
        let subjects: BTreeSet<_> = triples.iter().filter_map(subject_of).collect();
        self.expect_nodes(&subjects)?;
        for node in &subjects {
            self.describe_into(node, &mut triples)?;
        }
        (!triples.is_empty()).then(|| indexed(triples)).transpose()
    }

    /// A node's names and classes, and the names of those.
    fn describe_into(&self, node: &NamedNode, triples: &mut Vec<Triple>) -> Result<()> {
        triples.extend(self.remote_names(node)?.iter().flat_map(|names| names.0.iter().cloned()));
        for own in self.types(node)?.iter().chain([node]) {
            let (terms, store) = (self.index.terms(), self.index.store());
            let stated = self.id(own).into_iter().flat_map(|id| store.by_subject.get(id));
            let stated = stated.filter(|[predicate, _]| {
                self.index.role(*predicate).is_some() || Some(*predicate) == self.index.rdf_type
            });
            triples.extend(
                stated.filter_map(|&[p, o]| Some(Triple::new(own.clone(), terms.node(p)?, terms.get(o).into_owned()))),
            );
            let schema = self.schema();
            let role = schema.class(own).map(|_| "class").or(schema.property(own).map(|_| "property"));
            triples.extend(role.map(|role| {
                Triple::new(oxrdf::BlankNode::default(), NamedNode::new_unchecked(format!("{VOID}{role}")), own.clone())
            }));
        }
        Ok(())
    }

    /// What lies around two nodes, as far as `structure` needs, and whether it has all that the structure counts.
    pub(crate) fn excerpt_around(
        &self,
        pair: [Option<&NamedNode>; 2],
        structure: Option<Structure>,
    ) -> Result<(Graph, bool)> {
        let nodes = pair.into_iter().flatten();
        // A node with no edges is in the excerpt all the same.
        let mut triples: Vec<_> = nodes
            .clone()
            .map(|node| Triple::new(node.clone(), oxrdf::vocab::rdfs::COMMENT, Literal::from("")))
            .collect();
        let (mut rings, mut is_whole) = (Vec::new(), true);
        for node in nodes {
            let (edges, are_all) = match &self.remote {
                Some(Remote::Endpoint(endpoint)) => endpoint.edges_of(node)?.as_ref().clone(),
                Some(Remote::Wikibase(wikibase)) => (wikibase.edges_of(node)?, true),
                None => (Vec::new(), true),
            };
            is_whole &= are_all;
            rings.push(ends(&edges));
            triples.extend(edges);
        }
        if let (Some(endpoint), [Some(a), Some(b)], false) =
            (self.endpoint(), pair, structure == Some(Structure::Neighbors))
        {
            if !is_whole {
                let (first, second) = (endpoint.shared_edges(a, b)?, endpoint.shared_edges(b, a)?);
                is_whole = first.1 && second.1;
                rings.iter_mut().for_each(|ring| ring.extend(ends(&first.0)));
                triples.extend([first.0, second.0].concat());
            }
            let common = &rings[0] & &rings[1];
            let mut second_ring =
                if common.len() <= SECOND_RING && structure.is_some() { common } else { BTreeSet::new() };
            if structure == Some(Structure::Metapaths) {
                second_ring.extend(
                    rings.iter().flat_map(|ring| ring.iter().step_by(ring.len().div_ceil(SECOND_RING).max(1))).cloned(),
                );
            }
            second_ring.retain(|node| node != a && node != b);
            triples.extend(endpoint.some_edges_of(&Vec::from_iter(second_ring), EDGES_IN_SECOND_RING)?);
        }
        Ok((indexed(triples)?, is_whole))
    }
}
