//! Learning to judge pairs, by any method.

mod blend;
mod calibration;
mod held_out;
mod language_model;
mod linear;
mod logistic;
mod peers;
mod probe;
mod served;
mod stance;
mod store;
mod tfidf;
mod voice;

use std::path::{Path, PathBuf};

use kglm_graph::Sources;
use kglm_lm::{Device, Server};
use sha2::{Digest, Sha256};

use crate::data::require_both_classes;
use crate::event::Observer;
use crate::{Direction, Event, Instance, Method, Preset, Result, Settings, Share, sampling};
use blend::Blend;
use calibration::Calibration;
pub use held_out::HeldOut;
use language_model::LanguageModel;
pub(crate) use peers::carries_list_on;
use probe::Probe;
use served::Served;
pub(crate) use stance::{Stance, stance};
use store::{Learned, Record};
use tfidf::TfIdf;

/// Judges pairs. The instances that it is given should already have their [context](crate::Knowledge).
pub struct Classifier {
    record: Record,
    scorer: Scorer,
    /// Where it was loaded from or saved to.
    folder: Option<PathBuf>,
}

enum Scorer {
    LanguageModel(Box<LanguageModel>),
    Served(Box<Served>),
    TfIdf(TfIdf),
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Judgement {
    pub causal: bool,
    pub probability: f64,
    /// None for a pair that isn't causal, and from the methods that use no prompt.
    pub direction: Option<Direction>,
}

impl Classifier {
    /// Learns from labelled rows, and keeps the result in memory.
    pub fn train(settings: &Settings, rows: &[Instance], device: Device, observer: Observer) -> Result<Self> {
        Self::fit_calibrated(settings, rows, None, device, observer)
    }

    /// As [`train`](Self::train), and writes a folder that also remembers the graph. An interrupted run resumes.
    pub fn train_into(
        folder: &Path,
        graph: &Sources,
        settings: &Settings,
        rows: &[Instance],
        device: Device,
        observer: Observer,
    ) -> Result<Self> {
        store::require_free(folder)?;
        let mut classifier = Self::fit_calibrated(settings, rows, Some(folder), device, observer)?;
        classifier.record.graph = graph.absolute();
        classifier.record.write(folder)?;
        Ok(classifier)
    }

    /// A model as it was published, with no labelled rows at all.
    pub fn zero_shot(settings: &Settings, device: Device, observer: Observer) -> Result<Self> {
        let settings = Settings { method: Method::ZeroShot, ..settings.clone() };
        let mut record = Record::new(&settings, Share::EVEN, Learned::Nothing);
        record.blend = Blend::for_method(&settings, &[]);
        Self::from_record(record, None, device, observer)
    }

    /// Whether [`train_into`](Self::train_into) wrote this folder.
    pub fn is_saved_in(folder: &Path) -> bool {
        Record::path(folder).is_file()
    }

    pub fn load(folder: &Path, device: Device, observer: Observer) -> Result<Self> {
        Self::from_record(Record::read(folder)?, Some(folder), device, observer)
    }

    fn from_record(record: Record, folder: Option<&Path>, device: Device, observer: Observer) -> Result<Self> {
        let settings = &record.settings;
        let mut load = |model: &str, demonstrations: &[Instance]| {
            if Server::is_named_by(model) {
                return Ok(Scorer::Served(Box::new(Served::connect(settings, demonstrations, observer)?)));
            }
            let model = LanguageModel::load(model, settings, demonstrations, device, observer);
            model.map(|model| Scorer::LanguageModel(Box::new(model)))
        };
        let scorer = match (&record.learned, folder) {
            (Learned::TfIdf(model), _) => Scorer::TfIdf(model.clone()),
            (Learned::Weights { .. }, Some(folder)) => load(&folder.to_string_lossy(), &[])?,
            (Learned::Demonstrations(demonstrations), _) => load(settings.model(), demonstrations)?,
            _ => load(settings.model(), &[])?,
        };
        Ok(Self { record, scorer, folder: folder.map(Path::to_owned) })
    }

    fn fit(
        settings: &Settings,
        rows: &[Instance],
        folder: Option<&Path>,
        device: Device,
        observer: Observer,
    ) -> Result<Self> {
        require_both_classes(rows)?;
        let record = |learned| {
            let mut record = Record::new(settings, Share::among(rows), learned);
            record.blend = Blend::for_method(settings, rows);
            record
        };
        let learned = match settings.method {
            Method::Blend | Method::Prompt | Method::FineTune => {
                let (model, direction) = LanguageModel::train(settings, rows, folder, device, observer)?;
                let scorer = Scorer::LanguageModel(Box::new(model));
                return Ok(Self {
                    record: record(Learned::Weights { direction }),
                    scorer,
                    folder: folder.map(Path::to_owned),
                });
            }
            Method::InContext => Learned::Demonstrations(sampling::alternate_classes(rows, settings.seed)),
            Method::Auto | Method::Probe | Method::ZeroShot => Learned::Nothing,
            Method::TfIdf => Learned::TfIdf(TfIdf::fit(rows)),
        };
        Self::from_record(record(learned), None, device, observer)
    }

    /// Puts a probe on the untrained model. Gives each row's evidence when it was left out, if there were enough.
    fn fit_probe(&mut self, rows: &[Instance], observer: Observer) -> Result<Option<Vec<f64>>> {
        let Scorer::LanguageModel(model) = &self.scorer else { return Ok(None) };
        let (probe, held_out) = Probe::fit(model, rows, self.record.settings.seed, observer)?;
        model.take_warning().inspect(|warning| observer(Event::Warning(warning)));
        self.record.learned = Learned::Probe(probe);
        Ok(held_out)
    }

    fn probe(&self) -> Option<&Probe> {
        if let Learned::Probe(probe) = &self.record.learned { Some(probe) } else { None }
    }

    pub fn settings(&self) -> &Settings {
        &self.record.settings
    }

    /// A hash that differs between classifiers that might judge differently.
    pub(crate) fn fingerprint(&self) -> Result<String> {
        let mut hasher = Sha256::new_with_prefix(serde_json::json!(self.record).to_string());
        for file in self.folder.iter().map(kglm_files::files_under).collect::<kglm_files::Result<Vec<_>>>()?.concat() {
            if kglm_files::extension(&file) == "safetensors" {
                hasher.update(kglm_files::sha256(file)?);
            }
        }
        Ok(format!("{:x}", hasher.finalize()))
    }

    /// The graph that it was trained with; may be empty.
    pub fn graph(&self) -> &Sources {
        &self.record.graph
    }

    /// The share of causal rows in training; a half if there were none.
    pub fn share(&self) -> Share {
        self.record.share
    }

    /// None if its probabilities were not calibrated.
    pub fn held_out(&self) -> Option<HeldOut> {
        self.record.held_out
    }

    /// Whether directions were in its training rows. If not, a prompted model is asked for them untrained.
    pub fn learned_direction(&self) -> bool {
        matches!(self.record.learned, Learned::Weights { direction: true })
            || self.probe().is_some_and(Probe::learned_direction)
    }

    /// Judges pairs that come from text where `share` of all pairs are causal.
    pub fn judge(&self, instances: &[Instance], share: Share, observer: Observer) -> Result<Vec<Judgement>> {
        let probabilities: Vec<_> = self.evidence(instances, observer)?.iter().map(|&e| share.probability(e)).collect();
        let is_causal = |probability: f64| probability > 0.5;
        let flagged = instances.iter().zip(&probabilities).filter(|&(_, &p)| is_causal(p)).map(|(row, _)| row);
        let mut directions = self.directions(&flagged.collect::<Vec<_>>())?.into_iter();
        let judgement = |probability| {
            let causal = is_causal(probability);
            Judgement { causal, probability, direction: if causal { directions.next() } else { None } }
        };
        Ok(probabilities.into_iter().map(judgement).collect())
    }

    /// See [`crate::share`].
    pub(crate) fn evidence(&self, instances: &[Instance], observer: Observer) -> Result<Vec<f64>> {
        let Record { blend, calibration, .. } = &self.record;
        let unsettled = blend.unsettled(instances);
        observer(Event::Judged(instances.len() - unsettled.len()));
        kglm_graph::check_cancelled()?;
        let mut scored = self.scorer_evidence(&unsettled, observer)?.into_iter();
        let evidence =
            |row| blend.settled(row).or_else(|| Some(calibration.apply(scored.next()?) + blend.evidence(row)));
        Ok(instances.iter().filter_map(evidence).collect())
    }

    /// Before calibration.
    fn scorer_evidence(&self, instances: &[Instance], observer: Observer) -> Result<Vec<f64>> {
        let log_odds = match &self.scorer {
            Scorer::LanguageModel(model) if let Some(probe) = self.probe() => {
                probe.evidence(model, instances, observer)?
            }
            Scorer::LanguageModel(model) => model.log_odds(instances, observer)?,
            Scorer::Served(model) => model.log_odds(instances, observer)?,
            Scorer::TfIdf(model) => {
                observer(Event::Judged(instances.len()));
                instances.iter().map(|instance| model.log_odds(instance)).collect()
            }
        };
        let Record { learned, share, .. } = &self.record;
        let prior = if learned.knows_share() { share.log_odds() } else { 0.0 };
        Ok(log_odds.into_iter().map(|log_odds| log_odds - prior).collect())
    }

    /// One for each instance, or none at all if the method has no way to tell.
    pub(crate) fn directions(&self, instances: &[&Instance]) -> Result<Vec<Direction>> {
        let ask = |instances: &[&Instance]| match &self.scorer {
            Scorer::LanguageModel(model) if let Some(probe) = self.probe() => probe.directions(model, instances),
            Scorer::LanguageModel(model) => model.directions(instances),
            Scorer::Served(model) => model.directions(instances),
            Scorer::TfIdf(_) => Ok(Vec::new()),
        };
        let Settings { preset, method, .. } = self.settings();
        if self.learned_direction() || *preset == Preset::Paper || matches!(method, Method::TfIdf | Method::FineTune) {
            return ask(instances);
        }
        let unstated: Vec<_> = instances.iter().copied().filter(|row| voice::stated_direction(row).is_none()).collect();
        let mut asked = ask(&unstated)?.into_iter();
        Ok(instances.iter().filter_map(|row| voice::stated_direction(row).or_else(|| asked.next())).collect())
    }

    /// Whether it takes the items of one list for not causal.
    pub(crate) fn sets_peers_aside(&self) -> bool {
        self.record.blend.sets_peers_aside()
    }

    /// How many rows to judge before handing any on, if it is on a server, which may fail at any of them.
    pub(crate) fn rows_at_once(&self) -> Option<usize> {
        if let Scorer::Served(model) = &self.scorer { Some(model.at_once()) } else { None }
    }

    /// What the language model reads for a pair. None if there is no model, or the pair is judged without it.
    pub fn prompt(&self, instance: &Instance) -> Result<Option<String>> {
        match &self.scorer {
            _ if self.record.blend.settled(instance).is_some() => Ok(None),
            Scorer::LanguageModel(model) if let Some(probe) = self.probe() => {
                model.prompt(&probe.shown(instance)).map(Some)
            }
            Scorer::LanguageModel(model) => model.prompt(instance).map(Some),
            Scorer::Served(model) => Ok(Some(model.prompt(instance))),
            Scorer::TfIdf(_) => Ok(None),
        }
    }

    /// What the user should know about the rows judged so far.
    pub fn warnings(&self) -> Vec<String> {
        match &self.scorer {
            Scorer::LanguageModel(model) => model.warning().into_iter().collect(),
            Scorer::Served(model) => model.warnings(),
            Scorer::TfIdf(_) => Vec::new(),
        }
    }
}
