//! Measuring methods and contexts on the same splits of a user's data.

mod bootstrap;
mod drawing;
mod journal;
mod metrics;
mod report;

use std::collections::HashSet;
use std::path::PathBuf;

use kglm_graph::Graph;
use kglm_lm::Device;
use serde::{Deserialize, Serialize};

use crate::data::require_both_classes;
use crate::event::Observer;
use crate::{Classifier, Error, Event, Instance, Knowledge, Result, Settings, Share, sampling};
pub use bootstrap::Difference;
use journal::Journal;
pub use metrics::Metrics;
pub(crate) use metrics::auroc;
pub use report::{Report, Score};

/// A plan for measuring classifiers. Each is trained once for every seed and fold, and all on the same rows.
pub struct Evaluation {
    /// How many folds the data is cut into when there are no test rows.
    pub folds: usize,
    pub seeds: Vec<u64>,
    /// How many training rows of each class a run draws; none means all.
    pub shots: Option<usize>,
    /// The share of causal pairs in real text, at which precision and recall are also given.
    pub share: Share,
    /// Where finished runs are kept, so that an interrupted evaluation resumes, and where the report is written.
    pub folder: Option<PathBuf>,
    pub device: Device,
}

/// The rows of one run, as places in the data and test rows put together.
struct Split {
    seed: u64,
    training: Vec<usize>,
    test: Vec<usize>,
}

/// What one classifier made of one split's test rows.
#[derive(Serialize, Deserialize)]
struct Outcome {
    /// The share of causal rows that it was trained on.
    share: Share,
    evidence: Vec<f64>,
    /// Of the test rows with a known direction.
    direction_accuracy: Option<f64>,
}

impl Evaluation {
    /// Scores each of `candidates` on `test`, or else by cross-validation of `data`.
    pub fn run(
        &self,
        candidates: &[Settings],
        data: &[Instance],
        test: Option<&[Instance]>,
        graph: Option<&Graph>,
        observer: Observer,
    ) -> Result<Report> {
        require_both_classes(data)?;
        test.map(require_both_classes).transpose()?;
        let rows = [data, test.unwrap_or_default()].concat();
        let splits = self.splits(&rows, data.len(), observer)?;
        // The method is the one that training on this data would choose, though a fold has fewer rows.
        let trained_on = self.shots.map_or(data.len(), |shots| sampling::take_shots(data, shots, 0).len());
        let candidates: Vec<_> = candidates.iter().map(|settings| settings.for_rows(trained_on)).collect();
        let sources: Vec<_> =
            candidates.iter().map(|settings| Knowledge::new(graph, settings)).collect::<Result<_>>()?;
        let journal = self.folder.as_deref().map(Journal::open).transpose()?;
        let used: HashSet<_> = splits.iter().flat_map(|split| split.training.iter().chain(&split.test)).collect();
        let used: Vec<_> = (0..rows.len()).filter(|row| used.contains(row)).collect();

        let mut report = Report::new(&rows, &splits, self.share);
        for (settings, mut knowledge) in candidates.iter().zip(sources) {
            let mut informed = sampling::pick(&rows, &used);
            knowledge.add_to(&mut informed)?;
            let mut outcomes = Vec::new();
            for (number, split) in (1..).zip(&splits) {
                observer(Event::Stage(&format!("{}, run {number}/{}", report::name(settings), splits.len())));
                let [training, test] = [&split.training, &split.test].map(|chosen| {
                    chosen
                        .iter()
                        .map(|row| informed[used.partition_point(|used| used < row)].clone())
                        .collect::<Vec<_>>()
                });
                let settings = Settings { seed: split.seed, ..settings.clone() };
                let mut measure = || self.measure(&settings, &training, &test, observer);
                outcomes.push(match &journal {
                    Some(journal) => journal.recall_or(&settings, &training, &test, measure)?,
                    None => measure()?,
                });
            }
            report.add(settings, knowledge.counts(), &outcomes);
        }
        journal.map(|journal| journal.publish(&report)).transpose()?;
        Ok(report)
    }

    /// The rows from `first_test` on, if there are any, are the test rows of every split.
    fn splits(&self, rows: &[Instance], first_test: usize, observer: Observer) -> Result<Vec<Split>> {
        if self.seeds.is_empty() || (first_test == rows.len() && self.folds < 2) {
            return Err(Error::Setting("an evaluation needs at least one seed and two folds".into()));
        }
        let sentences = sampling::number_sentences(rows);
        let mut splits = Vec::new();
        for &seed in &self.seeds {
            let tests = if first_test < rows.len() {
                vec![(first_test..rows.len()).collect()]
            } else {
                let advice = "each needs sentences of both classes; lower --folds or label more rows";
                sampling::folds(rows, self.folds, seed)
                    .ok_or_else(|| Error::Data(format!("can't make {} folds: {advice}", self.folds)))?
            };
            for test in tests {
                let tested: HashSet<_> = test.iter().map(|&row| sentences[row]).collect();
                let mut training: Vec<_> = (0..first_test).filter(|&row| !tested.contains(&sentences[row])).collect();
                if first_test < rows.len() && training.len() < first_test {
                    let shared =
                        format!("{} training rows share a sentence with the test rows", first_test - training.len());
                    let is_causal = |&row: &usize| rows[row].is_causal();
                    if training.iter().all(is_causal) || !training.iter().any(is_causal) {
                        return Err(Error::Data(format!("{shared}, which leaves too few; test on other sentences")));
                    }
                    observer(Event::Warning(&format!("{shared}, and are left out")));
                }
                if let Some(shots) = self.shots {
                    training = sampling::shots_among(rows, &training, shots, seed.wrapping_add(test[0] as u64));
                    if training.len() < shots.saturating_mul(2) {
                        observer(Event::Warning(&format!(
                            "a class has fewer than {shots} training rows; all are used"
                        )));
                    }
                }
                splits.push(Split { seed, training, test });
            }
        }
        Ok(splits)
    }

    fn measure(
        &self,
        settings: &Settings,
        training: &[Instance],
        test: &[Instance],
        observer: Observer,
    ) -> Result<Outcome> {
        let classifier = Classifier::train(settings, training, self.device, observer)?;
        let evidence = classifier.evidence(test, observer)?;
        classifier.warnings().iter().for_each(|warning| observer(Event::Warning(warning)));
        let directed: Vec<_> = test.iter().filter(|row| row.direction.is_some()).collect();
        let directions = classifier.directions(&directed)?;
        let right = directions.into_iter().zip(directed).map(|(found, row)| f64::from(row.direction == Some(found)));
        Ok(Outcome { share: classifier.share(), evidence, direction_accuracy: metrics::mean(right) })
    }
}
