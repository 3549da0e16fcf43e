//! Judging a file of any size in constant memory.

use std::path::Path;
use std::str::FromStr;

use kglm_lm::Rng;

use crate::event::Observer;
use crate::{Classifier, Error, Instance, Judgement, Knowledge, Labels, Reader, Result, Share};

const ROWS_PER_BATCH: usize = 64;
/// Enough to put a share near 10% within about two points, if the classifier is sound.
const ROWS_TO_ESTIMATE_FROM: usize = 1000;

/// One of several jobs that share a file, taking its rows in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// Counted from 0.
    index: usize,
    count: usize,
}

impl Default for Shard {
    /// The whole file.
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    /// `i/n`, with `i` from 1 to `n`.
    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            Some(Self { index: number.parse::<usize>().ok()?.checked_sub(1)?, count: count.parse().ok()? })
        };
        let expected = || Error::Setting("expected i/n with i from 1 to n, such as 1/4".into());
        parse().filter(|shard| shard.index < shard.count).ok_or_else(expected)
    }
}

pub struct Prediction {
    /// The instance's place among all the file's rows, from 1.
    pub row: usize,
    pub instance: Instance,
    pub judgement: Judgement,
}

impl Classifier {
    /// Judges a shard's rows a batch at a time, in their order.
    pub fn predict<'a>(
        &'a self,
        rows: impl Iterator<Item = Result<Instance>> + 'a,
        shard: Shard,
        knowledge: &'a mut Knowledge,
        share: Share,
        observer: Observer<'a>,
    ) -> impl Iterator<Item = Result<Vec<Prediction>>> {
        let numbered = (1..).zip(rows).map(|(row, instance)| Ok((row, instance?)));
        // A row that can't be read stops every shard, since the rows after it might be numbered wrongly.
        let mut own =
            numbered.filter(move |row| row.as_ref().map_or(true, |(row, _)| (row - 1) % shard.count == shard.index));
        let size = if knowledge.is_remote() { 1 } else { self.rows_at_once().unwrap_or(ROWS_PER_BATCH) };
        let mut next_batch = move || {
            let (rows, mut instances): (Vec<usize>, Vec<_>) = own.by_ref().take(size).collect::<Result<_>>()?;
            if rows.is_empty() {
                return Ok(None);
            }
            knowledge.add_to(&mut instances)?;
            let judgements = self.judge(&instances, share, observer)?;
            let judged = rows.into_iter().zip(instances).zip(judgements);
            Ok(Some(judged.map(|((row, instance), judgement)| Prediction { row, instance, judgement }).collect()))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }
}

/// Estimates the share of causal pairs from a random sample of a file's rows, without their labels.
///
/// It is only as good as the classifier's calibration. Every shard gets the same estimate from the same seed.
pub fn estimate_share(
    classifier: &Classifier,
    path: &Path,
    knowledge: &mut Knowledge,
    seed: u64,
    observer: Observer,
) -> Result<Share> {
    if path == Path::new("-") || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir()) {
        return Err(Error::Setting("estimating the share reads the data twice; give a file, or give the share".into()));
    }
    let (mut sample, mut rng) = (Vec::new(), Rng::new(seed));
    for (seen, instance) in Reader::open(path, Labels::Ignored)?.enumerate() {
        let instance = instance?;
        if seen < ROWS_TO_ESTIMATE_FROM {
            sample.push(instance);
        } else if let Some(replaced) = sample.get_mut(rng.below(seen + 1)) {
            *replaced = instance;
        }
    }
    knowledge.add_to(&mut sample)?;
    Ok(Share::estimate(&classifier.evidence(&sample, observer)?))
}
