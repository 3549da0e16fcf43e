//! Training with calibration, on rows that were left out of it.

use std::path::Path;

use kglm_lm::{Device, Server};
use serde::{Deserialize, Serialize};

use super::blend::lacks_plain_non_causal;
use super::{Calibration, Classifier, Record};
use crate::data::require_both_classes;
use crate::eval::auroc;
use crate::event::Observer;
use crate::{Error, Event, Instance, Method, Result, Settings, Share, sampling};

/// Each half is judged by a model trained on the other, which together costs one more training.
const CALIBRATION_FOLDS: usize = 2;
/// With more rows than this, that cost is paid only on request.
const MOST_ROWS_CALIBRATED_UNASKED: usize = 500;

/// How well training rows were judged when they were left out of training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldOut {
    pub rows: usize,
    pub auroc: f64,
}

impl Classifier {
    /// The halves come first, so that a folder's weights are replaced only just before its record is.
    pub(super) fn fit_calibrated(
        settings: &Settings,
        rows: &[Instance],
        folder: Option<&Path>,
        device: Device,
        observer: Observer,
    ) -> Result<Self> {
        require_both_classes(rows)?;
        let settings = &settings.for_rows(rows.len());
        let Settings { method, calibrate, .. } = *settings;
        if Server::is_named_by(settings.model())
            && !matches!(method, Method::InContext | Method::ZeroShot | Method::TfIdf)
        {
            let advice = "use --method in-context or zero-shot";
            return Err(Error::Setting(format!("a model on a server can't be tuned; {advice}")));
        }
        if lacks_plain_non_causal(rows) {
            observer(Event::Warning(
                "every non-causal row is a denial or a list, so unrelated pairs may be flagged; \
                 add rows where the two merely share a sentence",
            ));
        }
        let is_wanted = calibrate.unwrap_or(method == Method::Probe || rows.len() <= MOST_ROWS_CALIBRATED_UNASKED);
        let halves = (is_wanted && !matches!(method, Method::ZeroShot | Method::Probe))
            .then(|| Self::judged_by_halves(settings, rows, device, &mut quiet(observer)))
            .transpose()?;
        observer(Event::Substage("on all rows"));
        let mut classifier = Self::fit(settings, rows, folder, device, observer)?;
        let unsettled = classifier.record.blend.unsettled(rows);
        let held_out = match method {
            Method::Probe => classifier.fit_probe(&unsettled, observer)?.filter(|_| is_wanted),
            Method::ZeroShot if is_wanted => Some(classifier.scorer_evidence(&unsettled, observer)?),
            _ => halves.flatten().map(|evidence| {
                let is_read = |(row, _): &(&Instance, f64)| classifier.record.blend.settled(row).is_none();
                rows.iter().zip(evidence).filter(is_read).map(|(_, evidence)| evidence).collect()
            }),
        };
        match held_out {
            Some(evidence) => classifier.calibrated(rows, evidence, observer),
            None => Ok(classifier),
        }
    }

    /// Each row's evidence from a scorer that didn't learn from it. None if there are too few rows for that.
    fn judged_by_halves(
        settings: &Settings,
        rows: &[Instance],
        device: Device,
        observer: Observer,
    ) -> Result<Option<Vec<f64>>> {
        let mut settings = settings.clone();
        let Some(folds) = sampling::folds(rows, CALIBRATION_FOLDS, settings.seed) else { return Ok(None) };
        settings.training.epochs = Some(settings.epochs(rows.len()));
        let mut evidence = vec![0.0; rows.len()];
        for (number, fold) in (1..).zip(folds) {
            observer(Event::Substage(&format!("calibrating {number}/{CALIBRATION_FOLDS}")));
            let [training, held_out] = sampling::split(rows, &fold);
            let found =
                Self::fit(&settings, &training, None, device, observer)?.scorer_evidence(&held_out, observer)?;
            fold.into_iter().zip(found).for_each(|(row, found)| evidence[row] = found);
        }
        Ok(Some(evidence))
    }

    /// `evidence` is of the rows that the scorer reads, each when it was left out.
    fn calibrated(mut self, rows: &[Instance], evidence: Vec<f64>, observer: Observer) -> Result<Self> {
        let Record { settings, blend, learned, .. } = &self.record;
        let unsettled = blend.unsettled(rows);
        if require_both_classes(&unsettled).is_err() {
            return Ok(self);
        }
        let scored: Vec<_> = evidence.into_iter().zip(unsettled.iter().map(Instance::is_causal)).collect();
        let share = Share::among(&unsettled);
        let calibration = match settings.method {
            Method::Blend => Calibration::fit_trusting(&scored, share, self.centre(&unsettled, observer)?),
            Method::Probe => Calibration::fit_gently(&scored, share),
            // A published model's lean towards one word is the same in every fold; a trained one's is not.
            _ => Calibration::fit(&scored, share, !learned.knows_share()),
        };
        let whole = |(row, &(evidence, label))| (calibration.apply(evidence) + blend.held_out_evidence(row), label);
        let settled = rows.iter().filter_map(|row| Some((blend.settled(row)?, row.is_causal())));
        let scored: Vec<_> = scored.iter().enumerate().map(whole).chain(settled).collect();
        self.record.calibration = calibration;
        self.record.held_out = Some(HeldOut { rows: scored.len(), auroc: auroc(&scored) });
        Ok(self)
    }

    /// Halfway between the two classes' mean evidence.
    fn centre(&self, rows: &[Instance], observer: Observer) -> Result<f64> {
        let share = Share::among(rows).get();
        let weight = |row: &Instance| 0.5 / rows.len() as f64 / if row.is_causal() { share } else { 1.0 - share };
        Ok(self.scorer_evidence(rows, observer)?.iter().zip(rows).map(|(evidence, row)| evidence * weight(row)).sum())
    }
}

/// The same rows are warned about when all are trained on.
fn quiet(observer: Observer) -> impl FnMut(Event) {
    |event| {
        if !matches!(event, Event::Warning(_)) {
            observer(event);
        }
    }
}
