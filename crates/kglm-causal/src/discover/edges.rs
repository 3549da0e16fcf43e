//! Judgements on sentences, joined into edges.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::{Citation, Node};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    pub source: String,
    pub target: String,
    pub probability: f64,
    /// False if the classifier can't tell cause from effect.
    pub directed: bool,
    /// The user demanded it.
    pub required: bool,
    /// How many documents support it.
    pub documents: usize,
    /// Supporting sentences first, the surest first.
    pub evidence: Vec<Evidence>,
    /// What the knowledge graph told the classifier about the pair.
    pub paths: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    pub sentence: String,
    #[serde(flatten)]
    pub citation: Citation,
    /// False for a sentence that denies the relation.
    pub supports: bool,
    /// That the sentence states the relation. None for a denial.
    pub probability: Option<f64>,
    /// A person's label, not the model, decided it.
    pub reviewed: bool,
    #[serde(skip)]
    pub(super) context: String,
    /// Tells documents of one name apart.
    #[serde(skip)]
    pub(super) document_number: usize,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// By source, target and whether that order means anything.
    supporting: BTreeMap<([usize; 2], bool), Vec<Evidence>>,
    /// A denial counts against both directions.
    denying: HashMap<[usize; 2], Vec<Evidence>>,
}

fn unordered([a, b]: [usize; 2]) -> [usize; 2] {
    [a.min(b), a.max(b)]
}

impl Ledger {
    pub fn add(&mut self, pair: [usize; 2], directed: bool, evidence: Evidence) {
        if evidence.supports {
            self.supporting
                .entry((if directed { pair } else { unordered(pair) }, directed))
                .or_default()
                .push(evidence);
        } else {
            self.denying.entry(unordered(pair)).or_default().push(evidence);
        }
    }

    /// A pair that is only denied gets an edge with no documents, to be listed among the dropped.
    pub fn into_edges(mut self, nodes: &[Node]) -> Vec<Edge> {
        for &[a, b] in self.denying.keys() {
            if !self.supporting.contains_key(&([a, b], true)) && !self.supporting.contains_key(&([b, a], true)) {
                self.supporting.entry(([a, b], false)).or_default();
            }
        }
        let edge = |((pair, directed), mut evidence): (([usize; 2], bool), Vec<Evidence>)| {
            evidence.sort_by(|a, b| b.probability.unwrap_or(0.0).total_cmp(&a.probability.unwrap_or(0.0)));
            let mut surest = BTreeMap::new();
            for own in &evidence {
                surest.entry(own.document_number).or_insert(own.probability.unwrap_or(0.0));
            }
            let denials = self.denying.get(&unordered(pair)).map_or(&[][..], Vec::as_slice);
            let against: BTreeSet<_> = denials.iter().map(|denial| denial.document_number).collect();
            let paths = evidence.iter().map(|own| own.context.clone()).filter(|path| !path.is_empty()).collect();
            evidence.extend_from_slice(denials);
            let [source, target] = pair.map(|node| nodes[node].name.clone());
            let (documents, probability) = (surest.len(), joined(surest.into_values(), against.len()));
            Edge { source, target, probability, directed, required: false, documents, evidence, paths }
        };
        self.supporting.into_iter().map(edge).collect()
    }
}

/// Documents' odds add up. Multiplying them would make a few weak sentences certain, though one model misjudges
/// them alike. The result is scaled by the share of documents that don't deny the relation.
fn joined(supporting: impl ExactSizeIterator<Item = f64>, denying: usize) -> f64 {
    let share = supporting.len() as f64 / (supporting.len() + denying) as f64;
    let odds: f64 = supporting.map(|probability| probability / (1.0 - probability)).sum();
    share * (1.0 - 1.0 / (1.0 + odds))
}

#[cfg(test)]
mod tests {
    #[test]
    fn support_adds_up_and_denials_scale_it() {
        for (supporting, denying, expected) in
            [(&[0.75][..], 0, 0.75), (&[0.75, 0.5], 0, 0.8), (&[0.75, 0.5], 2, 0.4), (&[1.0, 0.6], 0, 1.0)]
        {
            assert!((super::joined(supporting.iter().copied(), denying) - expected).abs() < 1e-12);
        }
    }
}
