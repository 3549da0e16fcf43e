//! Platt scaling. A model tuned on a few dozen rows is sure of everything; this makes it as sure as it is right.

use serde::{Deserialize, Serialize};

use crate::Share;

/// The slope stays positive, so calibration never changes the order of rows.
const SLOPES: [f64; 2] = [0.01, 20.0];
const SHIFTS: [f64; 2] = [-100.0, 100.0];
/// Weighs about as much as 32 rows.
const TRUST: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Calibration {
    slope: f64,
    shift: f64,
}

impl Calibration {
    pub const NONE: Self = Self { slope: 1.0, shift: 0.0 };

    pub fn apply(self, evidence: f64) -> f64 {
        self.slope * evidence + self.shift
    }

    /// Fits held-out evidence to its labels, of which `share` are causal. Unless it `shifts`, only the slope is fitted.
    pub fn fit(scored: &[(f64, bool)], share: Share, shifts: bool) -> Self {
        Self::fit_with_prior(scored, share, shifts, 0.0)
    }

    /// For a model that knew the task before training, so that a few odd rows can't take all trust in it. The
    /// rows say that the classes meet at `centre`, and the model at 0; each is half believed.
    pub fn fit_trusting(scored: &[(f64, bool)], share: Share, centre: f64) -> Self {
        let slope = Self::fit_with_prior(scored, share, true, TRUST).slope;
        Self { slope, shift: -slope * centre / 2.0 }
    }

    /// For a scorer whose own penalty already makes it about as sure as it is right.
    pub fn fit_gently(scored: &[(f64, bool)], share: Share) -> Self {
        Self::fit_with_prior(scored, share, false, 4.0 * TRUST)
    }

    /// `trust` is the precision of a normal prior on the slope, around 1.
    fn fit_with_prior(scored: &[(f64, bool)], share: Share, shifts: bool, trust: f64) -> Self {
        // Platt's targets: a few rows, however well separated, are no ground for certainty.
        let [causal, other] = [share.get(), 1.0 - share.get()].map(|share| share * scored.len() as f64);
        let target = |label| if label { (causal + 1.0) / (causal + 2.0) } else { 1.0 / (other + 2.0) };
        let gradient = |at: Self, input: fn(f64) -> f64| -> f64 {
            scored.iter().map(|&(e, label)| (share.probability(at.apply(e)) - target(label)) * input(e)).sum()
        };
        let with_best_shift = |slope| {
            let shift = if shifts { root(SHIFTS, |shift| gradient(Self { slope, shift }, |_| 1.0)) } else { 0.0 };
            Self { slope, shift }
        };
        with_best_shift(root(SLOPES, |slope| {
            gradient(with_best_shift(slope), |evidence| evidence) + trust * (slope - 1.0)
        }))
    }
}

/// Where a rising function crosses zero, or the nearer end if it doesn't.
fn root([mut low, mut high]: [f64; 2], rising: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..30 {
        let middle = low.midpoint(high);
        *if rising(middle) < 0.0 { &mut low } else { &mut high } = middle;
    }
    low.midpoint(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Evidence of `centre` ± 10 that is right four times in five.
    fn overconfident(centre: f64) -> Vec<(f64, bool)> {
        (0..2000)
            .map(|row| (centre + if row % 2 == 0 { 10.0 } else { -10.0 }, (row % 2 == 0) != (row % 5 == 0)))
            .collect()
    }

    #[test]
    fn probabilities_become_the_share_of_right_answers() {
        for (centre, shifts) in [(0.0, false), (-14.0, true)] {
            let calibration = Calibration::fit(&overconfident(centre), Share::EVEN, shifts);
            let probability = |evidence| Share::EVEN.probability(calibration.apply(centre + evidence));
            assert!((probability(10.0) - 0.8).abs() < 0.002 && (probability(-10.0) - 0.2).abs() < 0.002);
        }
    }

    #[test]
    fn a_model_that_is_always_wrong_is_doubted_and_not_reversed() {
        let calibration = Calibration::fit(&[(5.0, false), (-5.0, true)], Share::EVEN, false);
        assert!((0.0..0.1).contains(&calibration.apply(5.0)));
    }
}
