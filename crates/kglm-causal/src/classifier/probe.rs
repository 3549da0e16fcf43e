//! A classifier on top of a frozen language model. Its states tell more than its answer does, and a few dozen rows are
//! enough to learn where in them to look.

use kglm_lm::Tokenizer;
use serde::{Deserialize, Serialize};

use super::language_model::{LanguageModel, Reading};
use super::linear::{Linear, Row, mean_and_variance};
use super::voice::stated_direction;
use crate::event::Observer;
use crate::{Direction, Instance, Result, sampling};

/// The evidence of one standard deviation in the model's own answer.
const ANSWER_WEIGHT: f64 = 0.5;
/// The log-odds of a direction that a plain verb gives, and of one that the untrained model gives.
const VERB_WEIGHT: f64 = 3.0;
const ASKED_WEIGHT: f64 = 1.5;
/// With fewer, asking the model untrained is better.
const FEWEST_DIRECTED_ROWS: usize = 8;
/// A word in this many pieces is one that the model has hardly met.
const PIECES_OF_A_RARE_WORD: usize = 3;
const MOST_FOLDS: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Probe {
    /// Whether the model reads "X" and "Y" for the pair.
    hides_names: bool,
    causality: Causality,
    /// The log-odds that the cause comes first in the text.
    direction: Option<Linear>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Causality {
    states: Linear,
    answer_weight: f64,
}

impl Probe {
    /// Also gives each row's evidence when it was left out, if there are enough rows for that.
    pub fn fit(
        model: &LanguageModel,
        rows: &[Instance],
        seed: u64,
        observer: Observer,
    ) -> Result<(Self, Option<Vec<f64>>)> {
        let hides_names = has_mostly_rare_names(model.tokenizer(), rows)?;
        let readings = read(model, hides_names, rows, observer)?;
        let causality = |chosen: &dyn Fn(usize) -> bool| {
            let chosen = (0..rows.len()).filter(|&row| chosen(row));
            Causality::fit(&chosen.map(|row| (&readings[row], rows[row].is_causal())).collect::<Vec<_>>())
        };
        let folds = (2..=MOST_FOLDS).rev().find_map(|count| sampling::folds(rows, count, seed));
        let mut held_out = vec![0.0; rows.len()];
        for fold in folds.iter().flatten() {
            let others = causality(&|row| fold.binary_search(&row).is_err());
            for &row in fold {
                held_out[row] = others.evidence(&readings[row])?;
            }
        }
        let direction = fit_direction(model, rows, &readings)?;
        Ok((Self { hides_names, causality: causality(&|_| true), direction }, folds.map(|_| held_out)))
    }

    pub fn evidence(&self, model: &LanguageModel, instances: &[Instance], observer: Observer) -> Result<Vec<f64>> {
        let readings = read(model, self.hides_names, instances, observer)?;
        readings.iter().map(|reading| self.causality.evidence(reading)).collect()
    }

    pub fn learned_direction(&self) -> bool {
        self.direction.is_some()
    }

    pub fn directions(&self, model: &LanguageModel, instances: &[&Instance]) -> Result<Vec<Direction>> {
        let Some(linear) = &self.direction else { return model.directions(instances) };
        let direction = |(instance, reading): (&&Instance, Reading)| {
            let is_first = linear.log_odds(&reading.states)? + untrained_order(model, instance)? > 0.0;
            Ok(if is_first == instance.is_in_order() { Direction::Forward } else { Direction::Backward })
        };
        let shown: Vec<_> = instances.iter().map(|instance| self.shown(instance)).collect();
        instances.iter().zip(model.read(&shown)?).map(direction).collect()
    }

    /// The instance as the model reads it.
    pub fn shown(&self, instance: &Instance) -> Instance {
        shown(self.hides_names, instance)
    }
}

impl Causality {
    fn fit(rows: &[(&Reading, bool)]) -> Self {
        let [mean, variance] = mean_and_variance(rows.iter().map(|(reading, _)| reading.log_odds));
        let answer_weight = if variance > 1e-9 { ANSWER_WEIGHT / variance.sqrt() } else { 0.0 };
        let offset = |reading: &Reading| answer_weight * (reading.log_odds - mean);
        let cases = rows.iter().map(|&(reading, label)| Row { parts: &reading.states, offset: offset(reading), label });
        let mut states = Linear::fit(&cases.collect::<Vec<_>>());
        // Evidence leaves out the share of causal rows, which is counted with the imaginary ones.
        let [causal, other] = [true, false].map(|class| 1 + rows.iter().filter(|(_, label)| *label == class).count());
        states.bias -= answer_weight * mean + (causal as f64 / other as f64).ln();
        Self { states, answer_weight }
    }

    fn evidence(&self, reading: &Reading) -> Result<f64> {
        Ok(self.states.log_odds(&reading.states)? + self.answer_weight * reading.log_odds)
    }
}

fn fit_direction(model: &LanguageModel, rows: &[Instance], readings: &[Reading]) -> Result<Option<Linear>> {
    if rows.iter().filter(|row| row.direction.is_some()).count() < FEWEST_DIRECTED_ROWS {
        return Ok(None);
    }
    let directed = rows.iter().zip(readings).filter_map(|(row, reading)| {
        let label = comes_first(row, row.direction?);
        Some(untrained_order(model, row).map(|offset| Row { parts: &reading.states, offset, label }))
    });
    Ok(Some(Linear::fit(&directed.collect::<Result<Vec<_>>>()?)))
}

/// Whether the cause is the earlier of the two in the text.
fn comes_first(instance: &Instance, direction: Direction) -> bool {
    (direction == Direction::Forward) == instance.is_in_order()
}

/// The log-odds that the cause comes first, before anything is learned.
fn untrained_order(model: &LanguageModel, instance: &Instance) -> Result<f64> {
    let (direction, weight) = match stated_direction(instance) {
        Some(stated) => (Some(stated), VERB_WEIGHT),
        None => (model.directions(&[instance])?.pop(), ASKED_WEIGHT),
    };
    Ok(direction.map_or(0.0, |direction| if comes_first(instance, direction) { weight } else { -weight }))
}

/// The names of genes and drugs only distract a model, whereas it knows what "fire" and "smoke" have to do with each
/// other.
fn has_mostly_rare_names(tokenizer: &Tokenizer, rows: &[Instance]) -> Result<bool> {
    let mut rare = 0;
    for row in rows {
        let words = row.entities.iter().flat_map(|entity| entity.name.split_whitespace());
        let pieces = words.map(|word| Ok(tokenizer.encode(&format!(" {word}"))?.len())).collect::<Result<Vec<_>>>()?;
        rare += usize::from(pieces.into_iter().any(|pieces| pieces >= PIECES_OF_A_RARE_WORD));
    }
    Ok(3 * rare > 2 * rows.len())
}

fn shown(hides_names: bool, instance: &Instance) -> Instance {
    if hides_names { instance.renamed(["X", "Y"]) } else { instance.clone() }
}

fn read(model: &LanguageModel, hides_names: bool, instances: &[Instance], observer: Observer) -> Result<Vec<Reading>> {
    model.in_passes(instances, observer, |rows| {
        let shown: Vec<_> = rows.iter().map(|row| shown(hides_names, row)).collect();
        model.count_cuts(&shown)?;
        model.read(&shown)
    })
}
