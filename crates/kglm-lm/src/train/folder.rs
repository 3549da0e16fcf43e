//! The folder that a run writes to: whose it is, and whether the run in it has finished.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Recipe;
use crate::backend::Device;
use crate::error::{Error, Result};

/// Marks a folder as kglm's, and is locked while a run writes there.
const MARKER_FILE: &str = ".kglm-training";
/// Written last, so it is there just when the rest is whole.
const RECORD_FILE: &str = "training.json";
pub(super) const FORMAT_VERSION: u32 = 1;

/// The settings of a finished run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub format_version: u32,
    pub job: String,
    pub base_model: String,
    pub base_fingerprint: String,
    pub quantized: bool,
    pub device: Device,
    pub examples: usize,
    pub steps: usize,
    pub recipe: Recipe,
}

impl Record {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let file = folder.join(RECORD_FILE);
        if !file.is_file() {
            return Ok(None);
        }
        let json = crate::network::Config::read(&file)?;
        match json.get(&["format_version"]).and_then(serde_json::Value::as_u64) {
            // Another program's file of the same name.
            None => Ok(None),
            Some(version) if version > FORMAT_VERSION.into() => {
                Err(json.invalid("was written by a newer kglm; upgrade this one"))
            }
            Some(_) => Self::deserialize(&json.json)
                .map(Some)
                .map_err(|cause| json.invalid(format!("is damaged ({cause}); train again"))),
        }
    }

    pub fn check_finished(folder: &Path) -> Result<()> {
        if folder.join(MARKER_FILE).exists() && !folder.join(RECORD_FILE).exists() {
            return Err(Error::invalid(
                folder,
                "holds a training run that hasn't finished; run its command again to go on",
            ));
        }
        Ok(())
    }
}

impl super::Trainer {
    /// Whether a run, finished or not, has written to this folder.
    pub fn wrote(folder: &Path) -> bool {
        folder.join(MARKER_FILE).exists()
    }
}

pub(super) struct Folder {
    pub path: PathBuf,
    pub job: String,
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path, job: String) -> Result<Self> {
        fs::create_dir_all(path).map_err(Error::io(path))?;
        let marker = path.join(MARKER_FILE);
        if !marker.exists() && fs::read_dir(path).map_err(Error::io(path))?.next().is_some() {
            return Err(Error::invalid(path, "holds files that kglm didn't write; choose a new or empty folder"));
        }
        let lock = File::options().create(true).append(true).open(&marker).map_err(Error::io(&marker))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::invalid(
                path,
                "is being written by another run; wait for that, or choose another folder",
            ));
        }
        Ok(Self { path: path.to_owned(), job, _lock: lock })
    }

    pub fn is_finished(&self) -> Result<bool> {
        Ok(Record::read(&self.path)?.is_some_and(|record| record.job == self.job))
    }

    pub fn state_file(&self) -> PathBuf {
        self.path.join(format!("resume-v{FORMAT_VERSION}-{}.safetensors", self.job))
    }

    /// Puts the files of `staged` in the place of an earlier result, which stayed usable until now.
    pub fn publish(&self, staged: &Path, earlier_files: &[&str], record: &Record) -> Result<()> {
        let remove = |name: &str| {
            let file = self.path.join(name);
            if file.exists() { fs::remove_file(&file).map_err(Error::io(&file)) } else { Ok(()) }
        };
        kglm_files::write(staged.join(RECORD_FILE), format!("{:#}\n", serde_json::json!(record)))?;
        [RECORD_FILE].iter().chain(earlier_files).try_for_each(|name| remove(name))?;
        let mut staged_names = names(staged)?;
        staged_names.sort_by_key(|name| name == RECORD_FILE);
        for name in staged_names {
            fs::rename(staged.join(&name), self.path.join(&name)).map_err(Error::io(&self.path))?;
        }
        let is_state = |name: &&String| name.starts_with("resume-v") && name.ends_with(".safetensors");
        names(&self.path)?.iter().filter(is_state).try_for_each(|name| remove(name))
    }
}

fn names(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).map_err(Error::io(folder))?;
    entries.map(|entry| Ok(entry.map_err(Error::io(folder))?.file_name().to_string_lossy().into_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_record_still_opens() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/trained-v1");
        let record = Record::read(&folder).unwrap().unwrap();
        assert_eq!((record.steps, record.recipe.batch_size), (546, 2));
        assert_eq!(record.recipe.method, crate::Method::Lora(crate::Lora::default()));
    }
}
