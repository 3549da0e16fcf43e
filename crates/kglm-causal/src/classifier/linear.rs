//! A linear classifier on a language model's states, from far fewer rows than the states have dimensions.

use serde::{Deserialize, Serialize};

use super::logistic::{Case, regress};
use crate::{Error, Result};

/// The inverse of the prior variance of a row's log-odds.
const PENALTY: f64 = 1.0 / 16.0;
/// This much of the median variance is added to each dimension's, which a few rows estimate poorly.
const SHRINKAGE: f64 = 0.5;

pub(super) struct Row<'a> {
    /// The same number for every row. Each weighs the same, whatever its scale.
    pub parts: &'a [Vec<f32>],
    /// The log-odds that are known beforehand.
    pub offset: f64,
    pub label: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Linear {
    weights: Vec<f32>,
    pub bias: f64,
}

impl Linear {
    /// An imaginary average row of each class keeps the bias finite where a class is missing.
    pub fn fit(rows: &[Row]) -> Self {
        let parts = rows.first().map_or(0, |row| row.parts.len());
        let scalings: Vec<_> = (0..parts).flat_map(|part| standardise(rows, part, parts)).collect();
        let case = |row: &Row| {
            let values = row.parts.iter().flatten().zip(&scalings);
            let vector = values.map(|(&value, [mean, scale])| (f64::from(value) - mean) * scale).enumerate().collect();
            Case { vector, offset: row.offset, label: row.label }
        };
        let imaginary = [true, false].map(|label| Case { vector: Vec::new(), offset: 0.0, label });
        let fitted = regress(&rows.iter().map(case).chain(imaginary).collect::<Vec<_>>(), scalings.len(), PENALTY);
        let weights: Vec<_> =
            fitted.iter().zip(&scalings).map(|(weight, [_, scale])| (weight * scale) as f32).collect();
        let at_mean: f64 = weights.iter().zip(&scalings).map(|(&weight, [mean, _])| f64::from(weight) * mean).sum();
        Self { bias: fitted[scalings.len()] - at_mean, weights }
    }

    /// Without the row's offset.
    pub fn log_odds(&self, parts: &[Vec<f32>]) -> Result<f64> {
        if parts.iter().map(Vec::len).sum::<usize>() != self.weights.len() {
            return Err(Error::Setting("the classifier was trained on a model of another size; train it again".into()));
        }
        Ok(self.bias + parts.iter().flatten().zip(&self.weights).map(|(&x, &w)| f64::from(x * w)).sum::<f64>())
    }
}

pub(super) fn mean_and_variance(values: impl ExactSizeIterator<Item = f64> + Clone) -> [f64; 2] {
    let count = values.len().max(1) as f64;
    let mean = values.clone().sum::<f64>() / count;
    [mean, values.map(|value| (value - mean).powi(2)).sum::<f64>() / count]
}

/// The mean and scale of each dimension of one part, such that all `parts` together have a mean squared length of 1.
/// Unscaled, the few huge dimensions that transformers have would drown the rest.
fn standardise(rows: &[Row], part: usize, parts: usize) -> Vec<[f64; 2]> {
    let column = |at: usize| mean_and_variance(rows.iter().map(move |row| f64::from(row.parts[part][at])));
    let moments: Vec<_> = (0..rows[0].parts[part].len()).map(column).collect();
    let mut variances: Vec<_> = moments.iter().map(|[_, variance]| *variance).collect();
    variances.sort_by(f64::total_cmp);
    let floor = SHRINKAGE * variances[variances.len() / 2] + 1e-12;
    let total: f64 = variances.iter().map(|variance| variance / (variance + floor)).sum();
    let scale = |variance: f64| ((variance + floor) * total.max(1.0) * parts as f64).sqrt().recip();
    moments.into_iter().map(|[mean, variance]| [mean, scale(variance)]).collect()
}

#[cfg(test)]
mod tests {
    use kglm_lm::Rng;

    use super::*;

    /// Ten dimensions in a hundred lean with the label, and the first is huge and means nothing.
    fn states(rng: &mut Rng, label: bool) -> [Vec<f32>; 1] {
        let value = |at: usize| {
            let noise = rng.below(1000) as f32 / 1000.0;
            if at == 0 { 500.0 * noise } else { noise + if label && at <= 10 { 0.6 } else { 0.0 } }
        };
        [(0..100).map(value).collect()]
    }

    #[test]
    fn a_huge_dimension_does_not_drown_the_telling_ones() {
        let mut rng = Rng::new(1);
        let all: Vec<_> = (0..232).map(|row| (states(&mut rng, row % 2 == 0), row % 2 == 0)).collect();
        let rows: Vec<_> = all[..32].iter().map(|(parts, label)| Row { parts, offset: 0.0, label: *label }).collect();
        let linear = Linear::fit(&rows);
        let right = all[32..].iter().filter(|(parts, label)| (linear.log_odds(parts).unwrap() > 0.0) == *label);
        assert!(right.count() >= 190);
        assert!(linear.log_odds(&[vec![0.0; 99]]).is_err());
    }

    #[test]
    fn equal_rows_of_one_class_give_its_smoothed_share() {
        let parts = [vec![0.3, 0.4]];
        let linear = Linear::fit(&[(); 8].map(|()| Row { parts: &parts, offset: 0.0, label: true }));
        assert!((linear.log_odds(&[vec![9.0, -9.0]]).unwrap() - 9f64.ln()).abs() < 0.01);
    }
}
