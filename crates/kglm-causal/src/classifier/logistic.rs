//! Logistic regression with an L2 penalty.

use crate::share::sigmoid;

const STEPS: usize = 500;

pub(super) struct Case {
    /// Each feature's number and value. The vectors' mean squared length must be at most 1.
    pub vector: Vec<(usize, f64)>,
    /// The log-odds that are known beforehand.
    pub offset: f64,
    pub label: bool,
}

/// Nesterov's accelerated descent. Gives a weight for each of the `features`, and then the bias.
pub(super) fn regress(cases: &[Case], features: usize, penalty: f64) -> Vec<f64> {
    // A unit vector and the bias bend each row's loss by at most a half.
    let rate = 1.0 / (0.5 * cases.len() as f64 + penalty);
    let mut weights = vec![0.0; features + 1];
    let mut ahead = weights.clone();
    for step in 0..STEPS {
        let mut gradient: Vec<f64> = ahead[..features].iter().map(|weight| penalty * weight).chain([0.0]).collect();
        for Case { vector, offset, label } in cases {
            let inputs = || vector.iter().copied().chain([(features, 1.0)]);
            let log_odds = offset + inputs().map(|(at, value)| ahead[at] * value).sum::<f64>();
            let error = sigmoid(log_odds) - f64::from(*label);
            inputs().for_each(|(at, value)| gradient[at] += error * value);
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
    fn regression_agrees_with_scikit_learn_and_an_offset_moves_only_the_bias() {
        for offset in [0.0, 2.0] {
            let vectors =
                [vec![(0, 1.0)], vec![(0, 0.6), (1, 0.8)], vec![(1, 1.0)], vec![(0, 0.8), (1, 0.6)], vec![(1, 1.0)]];
            let cases: Vec<_> =
                (0..).zip(vectors).map(|(row, vector)| Case { vector, offset, label: row < 2 }).collect();
            let weights = regress(&cases, 2, 0.1);
            // LogisticRegression(C=10, tol=1e-12)
            for (weight, expected) in weights.iter().zip([1.6491, -1.3219, -0.3967 - offset]) {
                assert!((weight - expected).abs() < 1e-3, "{weights:?}");
            }
        }
    }
}
