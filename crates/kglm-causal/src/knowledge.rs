//! What a graph knows about each pair, as text for the prompt.

use std::fmt;
use std::str::FromStr;

use kglm_graph::{ContextOptions, Endpoint, Graph, Structure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Instance, Result, Settings};

/// Where a prompt's context comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contexts {
    /// Nowhere, even if the data has some.
    None,
    /// The data's own `evs` or `context` column, if it has one.
    Given,
    /// These structures of a graph, for the rows that bring no context of their own.
    Graph(Vec<Structure>),
}

impl Contexts {
    /// Common neighbours if there is a graph: they are short, and exist only for pairs that are close.
    pub fn usual(has_graph: bool) -> Self {
        if has_graph { Self::Graph(vec![Structure::CommonNeighbors]) } else { Self::Given }
    }
}

impl FromStr for Contexts {
    type Err = Error;

    /// `none`, `given`, or structures joined by `+`.
    fn from_str(text: &str) -> Result<Self> {
        let expected = "expected none, given, or one or more of neighbors, common-neighbors and metapaths joined by +";
        match text {
            "none" => Ok(Self::None),
            "given" => Ok(Self::Given),
            _ => text
                .split('+')
                .map(|name| name.parse().map_err(|_| Error::Setting(expected.into())))
                .collect::<Result<_>>()
                .map(Self::Graph),
        }
    }
}

impl fmt::Display for Contexts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Given => f.write_str("given"),
            Self::Graph(all) => f.write_str(&all.iter().map(Structure::to_string).collect::<Vec<_>>().join("+")),
        }
    }
}

/// How much of the data a graph covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct LinkCounts {
    /// The pairs that were looked up.
    pub pairs: usize,
    /// Those with both entities in the graph.
    pub linked: usize,
    /// Those that got a context.
    pub with_context: usize,
    /// The linked pairs that a short path joins.
    pub connected: usize,
    /// The sum of their distances.
    pub hops: usize,
}

impl LinkCounts {
    pub fn mean_hops(&self) -> Option<f64> {
        (self.connected > 0).then(|| self.hops as f64 / self.connected as f64)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            pairs: self.pairs + other.pairs,
            linked: self.linked + other.linked,
            with_context: self.with_context + other.with_context,
            connected: self.connected + other.connected,
            hops: self.hops + other.hops,
        }
    }
}

impl fmt::Display for LinkCounts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} pairs link to the graph on both sides", self.linked, self.pairs)?;
        if let Some(hops) = self.mean_hops() {
            write!(f, " ({} are connected, {hops:.1} hops apart on average)", self.connected)?;
        }
        write!(f, "; {} have no context", self.pairs - self.with_context)
    }
}

/// Gives instances their context, and counts how many the graph covers.
pub struct Knowledge<'a> {
    graph: Option<(&'a Graph, Vec<ContextOptions>)>,
    keeps_given: bool,
    counts: LinkCounts,
}

impl<'a> Knowledge<'a> {
    pub fn new(graph: Option<&'a Graph>, settings: &Settings) -> Result<Self> {
        let graph = match (&settings.contexts, graph) {
            (Contexts::Graph(structures), Some(graph)) => {
                let options = |&structure| ContextOptions { structure, ..settings.context_options.clone() };
                Some((graph, structures.iter().map(options).collect()))
            }
            (Contexts::Graph(_), None) => {
                return Err(Error::Setting(format!("the structure {} needs a graph; add --graph", settings.contexts)));
            }
            _ => None,
        };
        Ok(Self { graph, keeps_given: settings.contexts != Contexts::None, counts: LinkCounts::default() })
    }

    pub fn add_to(&mut self, instances: &mut [Instance]) -> Result<()> {
        self.add_by_ids(instances, &[])
    }

    /// `ids` are the graph's, for the entities whose nodes are known already.
    pub(crate) fn add_by_ids(&mut self, instances: &mut [Instance], ids: &[[Option<&str>; 2]]) -> Result<()> {
        if !self.keeps_given {
            instances.iter_mut().for_each(|instance| instance.context.clear());
        }
        if let Some((graph, options)) = &self.graph {
            let without_context =
                instances.par_iter_mut().enumerate().filter(|(_, instance)| instance.context.is_empty());
            let counts = without_context
                .map(|(at, instance)| describe(graph, options, instance, ids.get(at).copied().unwrap_or_default()))
                .try_reduce(LinkCounts::default, |a, b| Ok(a.plus(b)))?;
            self.counts = self.counts.plus(counts);
        }
        Ok(())
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.graph.as_ref().is_some_and(|(graph, _)| graph.is_remote())
    }

    /// The counts so far, if any pair was looked up.
    pub fn counts(&self) -> Option<LinkCounts> {
        (self.counts.pairs > 0).then_some(self.counts)
    }
}

fn describe(
    graph: &Graph,
    structures: &[ContextOptions],
    instance: &mut Instance,
    ids: [Option<&str>; 2],
) -> Result<LinkCounts> {
    let [first, second] = &instance.entities;
    let (first, second) = graph.link_pair(&first.name, &second.name, Some(&instance.text))?;
    let mut ends = [Endpoint::from(&first), Endpoint::from(&second)];
    // A bare number is some other database's id, and might be any node's here.
    for (end, id) in ends.iter_mut().zip(ids).filter_map(|(end, id)| Some((end, id.filter(|id| id.contains(':'))?))) {
        if let Some(found) = graph.link(id)?.matches.into_iter().find(|found| found.id == id) {
            end.iri = Some(found.iri);
        }
    }
    let [first, second] = ends;
    let mut sentences = Vec::new();
    for options in structures {
        let text = graph.context(&first, &second, options)?.text;
        if !text.is_empty() {
            sentences.push(text + ".");
        }
    }
    instance.context = sentences.join(" ");
    let nodes = first.iri.as_ref().zip(second.iri.as_ref());
    let hops = nodes.map(|(a, b)| graph.distance(a, b)).transpose()?.flatten();
    Ok(LinkCounts {
        pairs: 1,
        linked: nodes.is_some().into(),
        with_context: (!sentences.is_empty()).into(),
        connected: hops.is_some().into(),
        hops: hops.unwrap_or(0),
    })
}
