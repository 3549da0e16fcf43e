//! What is added to a language model's evidence: the pair's place in its sentence, a denial, and the words that tell the
//! labelled rows apart. A few dozen rows teach a model none of them.

use serde::{Deserialize, Serialize};

use super::peers::are_peers;
use super::{Calibration, Stance, TfIdf, stance};
use crate::data::require_both_classes;
use crate::eval::auroc;
use crate::{Instance, Method, Preset, Settings, Share, sampling};

/// Imaginary causal and non-causal rows with a cue, which are all there is to go on where no real row has it.
const PRIOR_ROWS: [f64; 2] = [0.2, 2.0];
/// A cue sets rows aside only if it is this much evidence against.
const TELLING: f64 = -1.0;
const WORD_FOLDS: usize = 5;
/// Words count only if their held-out AUROC is this many standard errors above chance.
const SIGNIFICANCE: f64 = 2.5;
/// The model has read the same words, and held-out rows often come from the same documents.
const WORD_DISCOUNT: f64 = 0.5;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Blend {
    /// The evidence of being peers, and of not being.
    peers: Option<[f64; 2]>,
    /// The same for being denied, among the pairs that are no peers.
    denials: Option<[f64; 2]>,
    words: Option<Words>,
}

#[derive(Serialize, Deserialize)]
struct Words {
    model: TfIdf,
    share: Share,
    calibration: Calibration,
    /// Each row's evidence when it was left out, until the classifier has scored itself.
    #[serde(skip)]
    held_out: Vec<f64>,
}

impl Blend {
    pub fn for_method(settings: &Settings, rows: &[Instance]) -> Self {
        match (settings.method, settings.preset) {
            (Method::Blend, _) => Self::fit(rows, settings.seed),
            (Method::Probe, _) => {
                let blend = Self::of_peers(rows);
                let blend = Self { denials: weigh_cue(&blend.unsettled(rows), is_denied), ..blend };
                // The probe learns from the other rows alone, and needs both classes among them.
                if require_both_classes(&blend.unsettled(rows)).is_ok() { blend } else { Self::default() }
            }
            (Method::ZeroShot, Preset::Default) => Self::of_peers(rows),
            _ => Self::default(),
        }
    }

    /// Only the pair's place, from any number of rows.
    fn of_peers(rows: &[Instance]) -> Self {
        Self { peers: weigh_cue(rows, are_peers), ..Self::default() }
    }

    fn fit(rows: &[Instance], seed: u64) -> Self {
        let blend = Self::of_peers(rows);
        Self { words: Words::fit(&blend.unsettled(rows), seed), ..blend }
    }

    /// The evidence for a pair that no model need read.
    pub fn settled(&self, instance: &Instance) -> Option<f64> {
        let peers = self.peers.filter(|_| are_peers(instance));
        peers.or_else(|| self.denials.filter(|_| is_denied(instance))).map(|[evidence, _]| evidence)
    }

    pub fn sets_peers_aside(&self) -> bool {
        self.peers.is_some()
    }

    pub fn unsettled(&self, rows: &[Instance]) -> Vec<Instance> {
        rows.iter().filter(|row| self.settled(row).is_none()).cloned().collect()
    }

    /// What is added to the model's evidence for any other pair.
    pub fn evidence(&self, instance: &Instance) -> f64 {
        let words = |words: &Words| words.weigh(words.model.log_odds(instance) - words.share.log_odds());
        self.of_no_cue() + self.words.as_ref().map_or(0.0, words)
    }

    /// The same for one of the [unsettled](Self::unsettled) training rows, as if it had been left out.
    pub fn held_out_evidence(&self, row: usize) -> f64 {
        self.of_no_cue() + self.words.as_ref().map_or(0.0, |words| words.weigh(words.held_out[row]))
    }

    fn of_no_cue(&self) -> f64 {
        [self.peers, self.denials].iter().flatten().map(|[_, evidence]| evidence).sum()
    }
}

/// Such rows show nothing of the commonest pair in real text: two things that merely share a sentence.
pub(super) fn lacks_plain_non_causal(rows: &[Instance]) -> bool {
    rows.iter().all(|row| row.is_causal() || are_peers(row) || is_denied(row))
}

fn is_denied(instance: &Instance) -> bool {
    stance(instance) == Stance::Denies
}

/// The evidence of having a cue and of lacking it, unless the rows say that it isn't telling.
fn weigh_cue(rows: &[Instance], has_cue: fn(&Instance) -> bool) -> Option<[f64; 2]> {
    let [causal, other] = [(true, PRIOR_ROWS[0]), (false, PRIOR_ROWS[1])].map(|(label, prior)| {
        let class = rows.iter().filter(|row| row.is_causal() == label);
        let (all, cued) = (class.clone().count() as f64 + 1.0, class.filter(|row| has_cue(row)).count() as f64);
        [(cued + prior) / all, (all - cued) / all]
    });
    let [cued, uncued] = [0, 1].map(|side| (causal[side] / other[side]).ln());
    // Where causal rows are few, the imaginary ones alone would speak for the cue.
    let is_uncontested = !rows.iter().any(|row| row.is_causal() && has_cue(row));
    (cued < TELLING || is_uncontested).then_some([cued.min(TELLING), uncued])
}

impl Words {
    fn fit(rows: &[Instance], seed: u64) -> Option<Self> {
        let mut held_out = vec![0.0; rows.len()];
        for fold in sampling::folds(rows, WORD_FOLDS, seed)? {
            let [training, _] = sampling::split(rows, &fold);
            let (model, prior) = (TfIdf::fit(&training), Share::among(&training).log_odds());
            fold.into_iter().for_each(|row| held_out[row] = model.log_odds(&rows[row]) - prior);
        }
        let scored: Vec<_> = held_out.iter().copied().zip(rows.iter().map(Instance::is_causal)).collect();
        let (share, count) = (Share::among(rows), rows.len() as f64);
        // The standard error of the Mann-Whitney statistic under chance.
        let error = ((count + 1.0) / (12.0 * count * count * share.get() * (1.0 - share.get()))).sqrt();
        (auroc(&scored) > 0.5 + SIGNIFICANCE * error).then(|| Self {
            model: TfIdf::fit(rows),
            share,
            calibration: Calibration::fit(&scored, share, false),
            held_out,
        })
    }

    fn weigh(&self, evidence: f64) -> f64 {
        WORD_DISCOUNT * self.calibration.apply(evidence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(between: &str, number: usize, label: bool) -> Instance {
        let sentence = format!("<e1>a</e1> {between} <e2>b</e2> number{number}");
        Instance { label: Some(label), ..Instance::new(&sentence, [None; 2]).unwrap() }
    }

    #[test]
    fn peers_are_set_aside_unless_the_rows_say_otherwise() {
        let listed = row("or", 0, false);
        assert!(Blend::of_peers(&[]).settled(&listed).unwrap() < -2.0);
        let rows: Vec<_> =
            (0..20).map(|n| if n % 2 == 0 { row("or", n, true) } else { row("near", n, false) }).collect();
        assert_eq!(Blend::of_peers(&rows).settled(&listed), None);
    }

    #[test]
    fn a_cue_that_no_causal_row_has_holds_however_few_they_are() {
        let rows: Vec<_> = (0..200).map(|n| row("near", n, n < 4)).collect();
        assert_eq!(Blend::of_peers(&rows).settled(&row("or", 0, false)), Some(TELLING));
    }

    #[test]
    fn words_count_only_where_they_tell_held_out_rows_apart() {
        let rows = |period| (0..32).map(|n| row(["hits", "near"][n % 2], n, n / period % 2 == 0)).collect::<Vec<_>>();
        assert!(Blend::fit(&rows(1), 0).evidence(&row("hits", 99, true)) > 1.0);
        assert_eq!(Blend::fit(&rows(2), 0).evidence(&row("hits", 99, true)), 0.0);
    }
}
