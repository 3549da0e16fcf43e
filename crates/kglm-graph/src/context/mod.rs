//! What the graph knows about a pair, in words: equations 1, 2, 4 and 5 of "Knowledge Graph Structure as Prompt"
//! (ISWC 2024). The edge between the two is never shown, since it would give the answer away.

mod options;
mod paths;

pub use options::{ContextOptions, Selection, Structure, Wording};

use crate::describe::sample;
use crate::index::network::Edge;
use crate::index::terms::Id;
use crate::{Error, Graph, How, Link, Result};
use options::fill;
use oxrdf::NamedNode;
use paths::{MAX_HOPS, PathSearch};
use serde::Serialize;

/// One entity of a pair.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// What to call it: as it is written in the text that the context will go with.
    pub name: String,
    /// `None` if it is not linked.
    pub iri: Option<NamedNode>,
}

impl From<&Link> for Endpoint {
    fn from(link: &Link) -> Self {
        let name = link.best().filter(|best| best.how == How::Id).map_or(&link.name, |best| &best.label);
        Self { name: name.clone(), iri: link.best().map(|best| best.iri.clone()) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Context {
    /// Empty if there is nothing to say.
    pub text: String,
    /// The neighbours or paths that were chosen.
    pub items: Vec<String>,
    /// How many there were to choose from. Metapaths run to millions, and are not counted; nor is a hub
    /// on a server.
    pub total: Option<u64>,
    /// The sum of the chosen items' weights, in which hubs are damped.
    pub score: f64,
    /// The edges behind the items, each as its subject, relation and object.
    pub edges: Vec<[String; 3]>,
}

/// A neighbour, by its strongest edge, with the weight of all its edges.
type Neighbor = (Edge, f32);

impl Graph {
    /// Neighbours need only one of the two to be linked. The other structures need both.
    pub fn context(&self, first: &Endpoint, second: &Endpoint, options: &ContextOptions) -> Result<Context> {
        if !(2..=MAX_HOPS).contains(&options.max_hops) {
            return Err(Error::Hops(options.max_hops));
        }
        let ends = [first, second].map(|end| end.iri.as_ref());
        let is_needed = self.is_remote() && (options.structure == Structure::Neighbors || !ends.contains(&None));
        let excerpt = is_needed.then(|| self.excerpt_around(ends, Some(options.structure))).transpose()?;
        let (graph, is_whole) = excerpt.as_ref().map_or((self, true), |(graph, is_whole)| (graph, *is_whole));
        let nodes = ends.map(|iri| graph.id(iri?));
        let pair = Pair { graph, source: self, options, names: [&first.name, &second.name], nodes };
        let context = match (options.structure, pair.nodes) {
            (Structure::Neighbors, _) => pair.neighbors()?,
            (Structure::CommonNeighbors, [Some(a), Some(b)]) if a != b => pair.common_neighbors(a, b)?,
            (Structure::CommonNeighbors, _) => Context { total: Some(0), ..Context::default() },
            (Structure::Metapaths, [Some(a), Some(b)]) if a != b => pair.metapaths(a, b)?,
            (Structure::Metapaths, _) => Context::default(),
        };
        Ok(Context { total: context.total.filter(|_| is_whole), ..context })
    }

    /// The hops on the shortest path, in either direction, or `None` if that is more than 4; on a server, than 2.
    pub fn distance(&self, first: &NamedNode, second: &NamedNode) -> Result<Option<usize>> {
        if self.is_remote() {
            return self.excerpt_around([Some(first), Some(second)], None)?.0.distance(first, second);
        }
        let network = self.index.network();
        Ok(match (self.id(first), self.id(second)) {
            (Some(a), Some(b)) if a == b => Some(0),
            (Some(a), Some(b)) if !network.between(a, b).is_empty() => Some(1),
            (Some(a), Some(b)) => PathSearch::new(network, a, b, MAX_HOPS).shortest(),
            _ => None,
        })
    }
}

struct Pair<'a> {
    graph: &'a Graph,
    /// What knows the names. For a graph on a server, `graph` is an excerpt of it.
    source: &'a Graph,
    options: &'a ContextOptions,
    names: [&'a str; 2],
    nodes: [Option<Id>; 2],
}

impl Pair<'_> {
    fn neighbors(&self) -> Result<Context> {
        let (mut context, mut total, mut sentences) = (Context::default(), 0, Vec::new());
        for (side, node) in self.nodes.iter().enumerate().filter_map(|(side, node)| Some((side, (*node)?))) {
            let neighbors = self.neighbors_of(node);
            total += neighbors.len() as u64;
            let chosen = self.choose(neighbors, side as u64);
            let names = self.record(node, &chosen, &mut context)?;
            let (name, wording) = (self.names[side], &self.options.wording);
            match self.options.relation_labels {
                _ if chosen.is_empty() => {}
                true => sentences.push(format!("{name} {}", self.by_relation(&chosen)?)),
                false => sentences.push(fill(&wording.neighbors, &[("x", name), ("items", &names)])),
            }
        }
        Ok(Context { text: sentences.join(". "), total: Some(total), ..context })
    }

    fn by_relation(&self, chosen: &[Neighbor]) -> Result<String> {
        let mut groups: Vec<(Id, Vec<String>)> = Vec::new();
        for (edge, _) in chosen {
            match groups.iter_mut().find(|(predicate, _)| *predicate == edge.predicate()) {
                Some((_, names)) => names.push(self.name(edge.node)?),
                None => groups.push((edge.predicate(), vec![self.name(edge.node)?])),
            }
        }
        let clause = |(predicate, names): &(Id, Vec<String>)| {
            let label = self.relation(*predicate)?;
            // The wording has its own "has" and "with".
            let relation = label.trim_start_matches("has ").trim_end_matches(" with");
            Ok(fill(&self.options.wording.relation, &[("relation", relation), ("items", &names.join(" and "))]))
        };
        Ok(groups.iter().map(clause).collect::<Result<Vec<_>>>()?.join(", "))
    }

    fn common_neighbors(&self, a: Id, b: Id) -> Result<Context> {
        let network = self.graph.index.network();
        let shared = self.neighbors_of(a).into_iter().filter_map(|(edge, weight)| {
            let onward = network.between(b, edge.node);
            (!onward.is_empty()).then(|| (edge, weight * onward.iter().map(|edge| edge.weight).sum::<f32>()))
        });
        let shared: Vec<_> = shared.collect();
        let mut context = Context { total: Some(shared.len() as u64), ..Context::default() };
        let chosen = self.choose(shared, 0);
        let names = self.record(a, &chosen, &mut context)?;
        for onward in chosen.iter().filter_map(|(edge, _)| network.between(b, edge.node).first()) {
            context.edges.push(self.words(onward.triple(b))?);
        }
        Ok(self.sentence(&self.options.wording.common_neighbors, &names, context))
    }

    fn metapaths(&self, a: Id, b: Id) -> Result<Context> {
        let search = PathSearch::new(self.graph.index.network(), a, b, self.options.max_hops);
        let paths = match self.seed(0) {
            None => search.best(self.options.count()),
            Some(seed) => search.random(self.options.count(), seed),
        };
        self.expect(paths.iter().flat_map(|path| path.steps.as_flattened()).copied())?;
        let mut context = Context::default();
        for path in paths {
            let steps = path.steps.into_iter().map(|step| self.words(step)).collect::<Result<Vec<_>>>()?;
            context.items.push(steps.iter().map(|step| step.join(" ")).collect::<Vec<_>>().join(", "));
            context.edges.extend(steps);
            context.score += f64::from(path.weight);
        }
        Ok(self.sentence(&self.options.wording.metapaths, &context.items.join("; "), context))
    }

    fn sentence(&self, template: &str, items: &str, context: Context) -> Context {
        if context.items.is_empty() {
            return context;
        }
        Context { text: fill(template, &[("x", self.names[0]), ("y", self.names[1]), ("items", items)]), ..context }
    }

    fn neighbors_of(&self, node: Id) -> Vec<Neighbor> {
        let neighbors = self.graph.index.network().neighbors(node).filter_map(|edges| {
            let strongest = edges.iter().max_by(|a, b| a.weight.total_cmp(&b.weight))?;
            Some((*strongest, edges.iter().map(|edge| edge.weight).sum()))
        });
        neighbors.filter(|(edge, _)| !self.nodes.contains(&Some(edge.node))).collect()
    }

    fn choose(&self, mut neighbors: Vec<Neighbor>, side: u64) -> Vec<Neighbor> {
        if let Some(seed) = self.seed(side) {
            return sample(neighbors, self.options.count(), seed);
        }
        neighbors.sort_by(|a, b| b.1.total_cmp(&a.1));
        neighbors.truncate(self.options.count());
        neighbors
    }

    /// Each pair draws on its own, so that its context doesn't depend on the rows before it.
    fn seed(&self, side: u64) -> Option<u64> {
        let Selection::Random { seed } = self.options.selection else { return None };
        let nodes = self.nodes.map(|node| node.map_or(u64::MAX, u64::from));
        Some([nodes[0], nodes[1], side].iter().fold(seed, |seed, part| fastrand::Rng::with_seed(seed).u64(..) ^ part))
    }

    /// Adds neighbours of `node` to a context, and returns their names as a list.
    fn record(&self, node: Id, chosen: &[Neighbor], context: &mut Context) -> Result<String> {
        self.expect(chosen.iter().map(|(edge, _)| edge.node))?;
        let mut names = Vec::new();
        for (edge, weight) in chosen {
            names.push(self.name(edge.node)?);
            context.edges.push(self.words(edge.triple(node))?);
            context.score += f64::from(*weight);
        }
        context.items.extend_from_slice(&names);
        Ok(names.join(", "))
    }

    fn expect(&self, nodes: impl Iterator<Item = Id>) -> Result<()> {
        let wanted = nodes.filter(|_| self.source.is_remote()).filter_map(|node| self.graph.index.terms().node(node));
        self.source.expect_nodes(&wanted.collect::<Vec<_>>())
    }

    fn words(&self, [subject, predicate, object]: [Id; 3]) -> Result<[String; 3]> {
        Ok([self.name(subject)?, self.relation(predicate)?, self.name(object)?])
    }

    /// A term's IRI, if its name is on a server.
    fn remote(&self, term: Id) -> Option<NamedNode> {
        self.source.is_remote().then(|| self.graph.index.terms().node(term))?
    }

    fn relation(&self, predicate: Id) -> Result<String> {
        let stated = self.remote(predicate).map(|iri| self.source.label(&iri)).transpose()?.flatten();
        Ok(stated.unwrap_or_else(|| self.graph.index.vocabulary_label(predicate)))
    }

    fn name(&self, node: Id) -> Result<String> {
        match (self.nodes.iter().position(|end| *end == Some(node)), self.remote(node)) {
            (Some(side), _) => Ok(self.names[side].to_owned()),
            (None, Some(iri)) => self.source.display_name(&iri),
            (None, None) => Ok(self.graph.index.display_name(node)),
        }
    }
}
