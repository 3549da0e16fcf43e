//! How near a graph is to a known one.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Arrow, Edge, Variables};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Agreement {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TruthScore {
    #[serde(flatten)]
    pub directed: Agreement,
    pub undirected: Agreement,
    /// The structural Hamming distance: how many pairs of variables are joined otherwise than in the truth.
    pub shd: usize,
    /// The truth's names that no variable has. Their edges count as missed.
    pub unknown: BTreeSet<String>,
}

type Arrows<'a> = BTreeSet<[&'a str; 2]>;

pub(super) fn score(edges: &[Edge], truth: &[Arrow], variables: &Variables) -> TruthScore {
    let mut unknown = BTreeSet::new();
    let mut expected = Arrows::new();
    for arrow in truth {
        expected.insert(arrow.each_ref().map(|name| match variables.resolve(name) {
            Some(variable) => variables.nodes[variable].name.as_str(),
            None => {
                unknown.insert(name.clone());
                name
            }
        }));
    }
    let both_ways = edges.iter().filter(|edge| !edge.directed).map(|edge| [&*edge.target, &*edge.source]);
    let found: Arrows = edges.iter().map(|edge| [&*edge.source, &*edge.target]).chain(both_ways).collect();
    TruthScore {
        directed: agreement(&found, &expected),
        undirected: agreement(&unordered(&found), &unordered(&expected)),
        shd: unordered(&(&found ^ &expected)).len(),
        unknown,
    }
}

fn unordered<'a>(arrows: &Arrows<'a>) -> Arrows<'a> {
    arrows.iter().map(|&[a, b]| [a.min(b), a.max(b)]).collect()
}

fn agreement(found: &Arrows, expected: &Arrows) -> Agreement {
    let right = found.intersection(expected).count() as f64;
    let share = |whole: usize| right / whole.max(1) as f64;
    Agreement {
        precision: share(found.len()),
        recall: share(expected.len()),
        f1: 2.0 * share(found.len() + expected.len()),
    }
}
