//! `causal.json`: all that a trained folder holds besides a model's weights.

use std::path::{Path, PathBuf};
use std::{fs, io};

use kglm_files::Error;
use kglm_graph::Sources;
use serde::{Deserialize, Serialize};

use super::{Blend, Calibration, HeldOut, Probe, TfIdf};
use crate::{Instance, Method, Result, Settings, Share};

const VERSION: u64 = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u64,
    pub settings: Settings,
    pub graph: Sources,
    pub share: Share,
    pub calibration: Calibration,
    pub held_out: Option<HeldOut>,
    pub learned: Learned,
    #[serde(default)]
    pub blend: Blend,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Learned {
    Nothing,
    /// They are in the same folder.
    Weights {
        direction: bool,
    },
    Demonstrations(Vec<Instance>),
    TfIdf(TfIdf),
    Probe(Probe),
}

impl Learned {
    /// Whether its scores already count in the share of causal rows in training.
    pub fn knows_share(&self) -> bool {
        matches!(self, Self::Weights { .. } | Self::TfIdf(_))
    }
}

impl Record {
    pub fn new(settings: &Settings, share: Share, learned: Learned) -> Self {
        // The name is settled now, so that neither another working folder nor a later default changes the model.
        let model = settings.model();
        let model = fs::canonicalize(model).map_or(model.to_owned(), |folder| folder.to_string_lossy().into_owned());
        let settings = Settings { model: Some(model), ..settings.clone() };
        let (graph, calibration) = (Sources::default(), Calibration::NONE);
        Self { version: VERSION, settings, graph, share, calibration, held_out: None, learned, blend: Blend::default() }
    }

    pub fn path(folder: &Path) -> PathBuf {
        folder.join("causal.json")
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = Self::path(folder);
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::invalid(&path, None, format!("the file is damaged ({cause}); train the model again"))
        };
        let json: serde_json::Value = kglm_files::read_to_string(&path)?.parse().map_err(|error| damaged(&error))?;
        if json["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(Error::invalid(&path, None, "a newer kglm wrote this; update kglm, or train again").into());
        }
        let mut record: Self = serde_json::from_value(json).map_err(|error| damaged(&error))?;
        // The prompt of version 1's zero-shot classifiers is the one that in-context learning has.
        if record.version == 1 && record.settings.method == Method::ZeroShot {
            record.settings.method = Method::InContext;
        }
        let is_sound = |row: &Instance| row.entities.iter().all(|entity| row.text.get(entity.span.clone()).is_some());
        match &record.learned {
            Learned::Demonstrations(rows) if !rows.iter().all(is_sound) => {
                Err(damaged(&"an entity lies outside its sentence").into())
            }
            _ => Ok(record),
        }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("all keys are strings");
        Ok(kglm_files::write(Self::path(folder), json + "\n")?)
    }

    /// Empties the folder of a classifier that has no weights, since the trainer takes only its own folders.
    pub fn remove_if_alone(folder: &Path) -> Result<()> {
        let path = Self::path(folder);
        if folder.read_dir().is_ok_and(|entries| entries.count() == 1) && Self::read(folder).is_ok() {
            fs::remove_file(&path).map_err(|error| Error::io(&path, error))?;
        }
        Ok(())
    }
}

/// Refuses a folder that holds anything but an earlier classifier, or its unfinished training.
pub(super) fn require_free(folder: &Path) -> Result<()> {
    match folder.read_dir().map(|mut entries| entries.next().is_none()) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io(folder, error).into()),
        Ok(false) if Record::read(folder).is_err() && !kglm_lm::Trainer::wrote(folder) => {
            Err(Error::invalid(folder, None, "this folder holds other files; choose a new or empty one").into())
        }
        _ => Ok(()),
    }
}
