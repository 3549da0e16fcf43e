//! Judgements kept in the cache as they are made, so that a run resumes and a rerun judges only what is new.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use kglm_files::Error;
use sha2::{Digest, Sha256};

use crate::{Classifier, Direction, Instance, Judgement, Result, Share};

/// Part of the file's name, so judgements in another format are made again instead of misread.
const VERSION: u32 = 1;

/// Sixteen bytes of a hash stand for any text.
pub(super) type Key = [u64; 2];

pub(super) fn key(value: &impl serde::Serialize) -> Key {
    let digest = Sha256::digest(serde_json::to_vec(value).expect("all keys are strings"));
    [0, 8].map(|at| digest[at..at + 8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

#[derive(Default)]
pub(super) struct Journal {
    known: HashMap<Key, Judgement>,
    file: Option<(PathBuf, File)>,
}

impl Journal {
    pub fn open(cache: &Path, classifier: &Classifier, share: Share) -> Result<Self> {
        let [high, low] = key(&(VERSION, env!("CARGO_PKG_VERSION"), classifier.fingerprint()?, share));
        let folder = cache.join("judgements");
        let path = folder.join(format!("{high:016x}{low:016x}.jsonl"));
        let opened =
            fs::create_dir_all(folder).and_then(|()| File::options().create(true).read(true).append(true).open(&path));
        let file = opened.map_err(|error| Error::io(&path, error))?;
        // A line that a kill cut short doesn't parse, and its pair is judged again.
        let lines = BufReader::new(&file).split(b'\n').map_while(std::io::Result::ok);
        let entries =
            lines.filter_map(|line| serde_json::from_slice::<(Key, bool, f64, Option<Direction>)>(&line).ok());
        let known =
            entries.map(|(key, causal, probability, direction)| (key, Judgement { causal, probability, direction }));
        Ok(Self { known: known.collect(), file: Some((path, file)) })
    }

    /// Gives each instance's judgement, and how many had to be made by `judge`.
    pub fn recall_or(
        &mut self,
        instances: &[Instance],
        judge: impl FnOnce(&[Instance]) -> Result<Vec<Judgement>>,
    ) -> Result<(Vec<Judgement>, usize)> {
        let keys: Vec<Key> = instances.iter().map(key).collect();
        let new = instances.iter().zip(&keys).filter(|(_, key)| !self.known.contains_key(*key));
        let (new, new_keys): (Vec<Instance>, Vec<Key>) = new.map(|(instance, key)| (instance.clone(), *key)).unzip();
        let made: HashMap<Key, Judgement> = new_keys.into_iter().zip(judge(&new)?).collect();
        if let Some((path, file)) = &mut self.file {
            let entry = |(key, j): (&Key, &Judgement)| {
                format!("\n{}", serde_json::json!([key, j.causal, j.probability, j.direction]))
            };
            // One write for the batch, so that two processes' lines don't mix.
            file.write_all(made.iter().map(entry).collect::<String>().as_bytes())
                .map_err(|error| Error::io(&*path, error))?;
        }
        Ok((keys.iter().filter_map(|key| made.get(key).or(self.known.get(key)).copied()).collect(), new.len()))
    }
}
