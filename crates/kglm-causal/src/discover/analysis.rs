//! The whole graph: the user's demands, cycles, and what lies around an effect.

use std::collections::{BTreeSet, HashSet};

use petgraph::algo::{astar, has_path_connecting, tarjan_scc};
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, NodeFiltered, Reversed, Walker};
use serde::Serialize;

use super::{Arrow, Demands, Edge};

/// A dense graph has more cycles than anybody reads.
pub(super) const MAX_CYCLES: usize = 1000;

pub(super) type Directed<'a> = DiGraphMap<&'a str, ()>;

/// An edge that sentences speak of, and that the graph leaves out.
#[derive(Clone, Debug, Serialize)]
pub struct Dropped {
    #[serde(flatten)]
    pub edge: Edge,
    pub reason: &'static str,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    pub exposure: String,
    pub outcome: String,
    /// What leads to both, to the outcome by a way that avoids the exposure.
    pub confounders: Vec<String>,
    /// What lies on a way from the exposure to the outcome.
    pub mediators: Vec<String>,
}

pub(super) fn directed(edges: &[Edge]) -> Directed<'_> {
    edges.iter().filter(|edge| edge.directed).map(|edge| (&*edge.source, &*edge.target)).collect()
}

pub(super) fn add_unless_cycle<'a>(graph: &mut Directed<'a>, source: &'a str, target: &'a str) -> bool {
    let closes = has_path_connecting(&*graph, target, source, None);
    if !closes {
        graph.add_edge(source, target, ());
    }
    !closes
}

/// The edges that stay, strongest first, and those that go.
pub(super) fn obey(mut edges: Vec<Edge>, demands: &Demands) -> (Vec<Edge>, Vec<Dropped>) {
    let joins = |edge: &Edge, [source, target]: &Arrow| {
        let ends = [&edge.source, &edge.target];
        ends == [source, target] || (!edge.directed && ends == [target, source])
    };
    for arrow in &demands.required {
        let found = edges.iter().position(|edge| joins(edge, arrow)).map(|at| edges.swap_remove(at));
        let (documents, evidence, paths) =
            found.map(|edge| (edge.documents, edge.evidence, edge.paths)).unwrap_or_default();
        let [source, target] = arrow.clone();
        edges.push(Edge {
            source,
            target,
            probability: 1.0,
            directed: true,
            required: true,
            documents,
            evidence,
            paths,
        });
    }
    for edge in edges.iter_mut().filter(|edge| !edge.directed && edge.documents > 0) {
        // With one way forbidden, only the other is left.
        if let Some([cause, effect]) = demands.forbidden.iter().find(|arrow| joins(edge, arrow)) {
            (edge.source, edge.target, edge.directed) = (effect.clone(), cause.clone(), true);
        }
    }
    edges.sort_by(|a, b| {
        let strength = b.required.cmp(&a.required).then(b.probability.total_cmp(&a.probability));
        strength.then_with(|| (&a.source, &a.target).cmp(&(&b.source, &b.target)))
    });
    let mut graph = Directed::new();
    let reasons = edges.iter().map(|edge| match edge {
        Edge { required: false, documents: 0, .. } => Some("only denied"),
        Edge { required: false, .. } if demands.forbidden.iter().any(|arrow| joins(edge, arrow)) => Some("forbidden"),
        Edge { required: false, .. } if edge.documents < demands.min_documents => Some("too few documents"),
        Edge { required: false, .. } if edge.probability < demands.threshold => Some("below the threshold"),
        Edge { directed: true, source, target, .. }
            if demands.acyclic && !add_unless_cycle(&mut graph, source, target) =>
        {
            Some("closes a cycle")
        }
        _ => None,
    });
    let reasons: Vec<_> = reasons.collect();
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    for (edge, reason) in edges.into_iter().zip(reasons) {
        match reason {
            None => kept.push(edge),
            Some(reason) => dropped.push(Dropped { edge, reason }),
        }
    }
    (kept, dropped)
}

/// The edges that lie on some cycle.
pub(super) fn cyclic<'a>(graph: &Directed<'a>) -> Vec<(&'a str, &'a str)> {
    let parts = tarjan_scc(graph).into_iter().enumerate();
    let part: std::collections::HashMap<_, _> =
        parts.flat_map(|(at, nodes)| nodes.into_iter().map(move |node| (node, at))).collect();
    graph.all_edges().map(|(source, target, ())| (source, target)).filter(|(a, b)| part[a] == part[b]).collect()
}

/// The shortest cycle through each edge that lies on one.
pub(super) fn cycles(graph: &Directed) -> Vec<Vec<String>> {
    let mut cycles = BTreeSet::new();
    for (source, target) in cyclic(graph) {
        if let Some((length, mut cycle)) = astar(graph, target, |node| node == source, |_| 1, |_| 0) {
            let first = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap_or(0);
            cycle.rotate_left(first);
            cycles.insert((length, cycle));
        }
        if cycles.len() == MAX_CYCLES {
            break;
        }
    }
    cycles.into_iter().map(|(_, cycle)| cycle.into_iter().map(String::from).collect()).collect()
}

pub(super) fn opposed(graph: &Directed) -> Vec<Arrow> {
    let both_ways = graph.all_edges().filter(|(a, b, ())| a < b && graph.contains_edge(b, a));
    both_ways.map(|(a, b, ())| [a, b].map(String::from)).collect()
}

pub(super) fn effect<'a>(graph: &Directed<'a>, [exposure, outcome]: &'a Arrow) -> Effect {
    let without = |avoided: &'a str| NodeFiltered::from_fn(graph, move |node| node != avoided);
    let (not_outcome, not_exposure) = (without(outcome), without(exposure));
    let lead_to_outcome: HashSet<&str> =
        Dfs::new(graph, outcome.as_str()).iter(Reversed(&not_exposure)).skip(1).collect();
    let among = |nodes: &mut dyn Iterator<Item = &'a str>| {
        let nodes: BTreeSet<_> = nodes.filter(|node| lead_to_outcome.contains(node)).collect();
        nodes.into_iter().map(String::from).collect()
    };
    let from_exposure = || Dfs::new(graph, exposure.as_str());
    Effect {
        exposure: exposure.clone(),
        outcome: outcome.clone(),
        confounders: among(&mut from_exposure().iter(Reversed(&not_outcome))),
        mediators: among(&mut from_exposure().iter(&not_outcome)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cycles_confounders_and_mediators_are_as_drawn() {
        let arrows = ["cx", "cy", "ix", "xm", "mn", "ny", "yd", "xd", "pq", "qp", "qr", "rp"];
        let graph: Directed = arrows.iter().map(|arrow| arrow.split_at(1)).collect();
        assert_eq!(cycles(&graph), [vec!["p", "q"], vec!["p", "q", "r"]]);
        assert_eq!(opposed(&graph), [["p", "q"]]);
        let arrow = ["x", "y"].map(String::from);
        let found = effect(&graph, &arrow);
        assert_eq!([found.confounders, found.mediators], [vec!["c"], vec!["m", "n"]]);
    }
}
