//! The classical baseline: logistic regression on TF-IDF weights of words and pairs of words.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::logistic::{Case, regress};
use crate::Instance;

/// The L2 penalty on the summed loss; scikit-learn's `C` is its inverse.
const PENALTY: f64 = 0.1;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TfIdf {
    /// Each term's inverse document frequency and weight.
    terms: BTreeMap<String, [f64; 2]>,
    bias: f64,
}

impl TfIdf {
    pub fn fit(rows: &[Instance]) -> Self {
        let documents: Vec<_> = rows.iter().map(count_terms).collect();
        let mut frequencies = BTreeMap::<&str, usize>::new();
        documents.iter().flat_map(BTreeMap::keys).for_each(|term| *frequencies.entry(term).or_default() += 1);
        let idf = |frequency: usize| 1.0 + ((1 + rows.len()) as f64 / (1 + frequency) as f64).ln();
        let terms: BTreeMap<_, _> = frequencies.iter().enumerate().map(|(at, (&t, &f))| (t, (idf(f), at))).collect();
        let case = |(counts, row): (_, &Instance)| Case {
            vector: vector(counts, |term| terms.get(term).copied()),
            offset: 0.0,
            label: row.is_causal(),
        };
        let weights = regress(&documents.iter().zip(rows).map(case).collect::<Vec<_>>(), terms.len(), PENALTY);
        Self {
            bias: weights[terms.len()],
            terms: terms.into_iter().map(|(term, (idf, at))| (term.to_owned(), [idf, weights[at]])).collect(),
        }
    }

    pub fn log_odds(&self, instance: &Instance) -> f64 {
        let vector = vector(&count_terms(instance), |term| self.terms.get(term).map(|&[idf, weight]| (idf, weight)));
        self.bias + vector.iter().map(|(weight, value)| weight * value).sum::<f64>()
    }
}

/// The sentence's and the context's terms, and once more, apart, those between the two entities.
fn count_terms(instance: &Instance) -> BTreeMap<String, usize> {
    let between = instance.between();
    let mut counts = BTreeMap::new();
    for (part, text) in [("", instance.text.as_str()), ("between:", between), ("context:", &instance.context)] {
        let text = text.to_lowercase();
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        for term in words.windows(1).chain(words.windows(2)) {
            *counts.entry(format!("{part}{}", term.join(" "))).or_default() += 1;
        }
    }
    counts
}

/// A unit vector over the known terms. `known` gives a term's inverse document frequency and its key.
fn vector<K>(counts: &BTreeMap<String, usize>, known: impl Fn(&str) -> Option<(f64, K)>) -> Vec<(K, f64)> {
    let weigh =
        |(term, &count): (&String, &usize)| known(term).map(|(idf, key)| (key, idf * (1.0 + (count as f64).ln())));
    let values: Vec<_> = counts.iter().filter_map(weigh).collect();
    let length = values.iter().map(|(_, value)| value * value).sum::<f64>().sqrt();
    values.into_iter().map(|(key, value)| (key, value / length)).collect()
}
