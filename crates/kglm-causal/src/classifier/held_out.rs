//! Training with calibration, on rows that were left out of it.

use std::path::Path;

use kglm_lm::Device;
use serde::{Deserialize, Serialize};

use super::{Calibration, Classifier, Record};
use crate::data::require_both_classes;
use crate::eval::auroc;
use crate::event::Observer;
use crate::{Event, Instance, Method, Result, Settings, Share, sampling};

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
        let is_wanted = settings.calibrate.unwrap_or(rows.len() <= MOST_ROWS_CALIBRATED_UNASKED);
        let learns = settings.method != Method::ZeroShot;
        let halves = (is_wanted && learns)
            .then(|| Self::judged_by_halves(settings, rows, device, &mut quiet(observer)))
            .transpose()?;
        observer(Event::Substage("on all rows"));
        let classifier = Self::fit(settings, rows, folder, device, observer)?;
        let untaught = (is_wanted && !learns).then(|| classifier.scorer_evidence(rows, observer)).transpose()?;
        match halves.flatten().or(untaught) {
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

    fn calibrated(mut self, rows: &[Instance], held_out: Vec<f64>, observer: Observer) -> Result<Self> {
        let Record { settings, blend, learned, .. } = &self.record;
        let (unsettled, evidence): (Vec<_>, Vec<_>) =
            rows.iter().cloned().zip(held_out).filter(|(row, _)| blend.settled(row).is_none()).unzip();
        if require_both_classes(&unsettled).is_err() {
            return Ok(self);
        }
        let scored: Vec<_> = evidence.into_iter().zip(unsettled.iter().map(Instance::is_causal)).collect();
        let share = Share::among(&unsettled);
        let calibration = if settings.method == Method::Blend {
            Calibration::fit_trusting(&scored, share, self.centre(&unsettled, observer)?)
        } else {
            // A published model's lean towards one word is the same in every fold; a trained one's is not.
            Calibration::fit(&scored, share, !learned.knows_share())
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
