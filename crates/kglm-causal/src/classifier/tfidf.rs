//! The classical baseline: logistic regression on TF-IDF weights of words and pairs of words.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Instance;
use crate::share::sigmoid;

/// The L2 penalty on the summed loss; scikit-learn's `C` is its inverse.
const PENALTY: f64 = 0.1;
const STEPS: usize = 500;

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
        let vectors: Vec<_> = documents.iter().map(|counts| vector(counts, |term| terms.get(term).copied())).collect();
        let weights = regress(&vectors, rows, terms.len());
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

/// Nesterov's accelerated descent. Gives `terms` weights and then the bias.
fn regress(vectors: &[Vec<(usize, f64)>], rows: &[Instance], terms: usize) -> Vec<f64> {
    // A unit vector and the bias bend each row's loss by at most a half.
    let rate = 1.0 / (0.5 * rows.len() as f64 + PENALTY);
    let mut weights = vec![0.0; terms + 1];
    let mut ahead = weights.clone();
    for step in 0..STEPS {
        let mut gradient: Vec<f64> = ahead[..terms].iter().map(|weight| PENALTY * weight).chain([0.0]).collect();
        for (vector, row) in vectors.iter().zip(rows) {
            let features = || vector.iter().copied().chain([(terms, 1.0)]);
            let error = sigmoid(features().map(|(at, value)| ahead[at] * value).sum()) - f64::from(row.is_causal());
            features().for_each(|(at, value)| gradient[at] += error * value);
        }
        let momentum = step as f64 / (step + 3) as f64;
        for ((weight, ahead), gradient) in weights.iter_mut().zip(&mut ahead).zip(gradient) {
            let next = *ahead - rate * gradient;
            (*weight, *ahead) = (next, next + momentum * (next - *weight));
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regression_agrees_with_scikit_learn() {
        let row = |label| Instance { label: Some(label), ..Instance::new("a b", [Some("a"), Some("b")]).unwrap() };
        let vectors =
            [vec![(0, 1.0)], vec![(0, 0.6), (1, 0.8)], vec![(1, 1.0)], vec![(0, 0.8), (1, 0.6)], vec![(1, 1.0)]];
        let weights = regress(&vectors, &[true, true, false, false, false].map(row), 2);
        // LogisticRegression(C=10, tol=1e-12)
        for (weight, expected) in weights.iter().zip([1.6491, -1.3219, -0.3967]) {
            assert!((weight - expected).abs() < 1e-3, "{weights:?}");
        }
    }
}
