//! Instances from users' files and published corpora.

mod ddi;
mod pair;
mod semeval;
mod table;

use std::path::Path;

use crate::{Error, Instance, Result};

/// The name of the built-in sentences, which were written and labelled by a language model.
pub const DEMO: &str = "demo";

/// The column that marks a review sheet, whose rows needn't all be labelled.
pub(crate) const SHEET_COLUMN: &str = "model_probability";

/// Whether every row must have a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    Required,
    /// Labels are not read, so they may be missing or anything at all.
    Ignored,
}

/// One file format.
trait Source {
    fn read(&mut self) -> Result<Option<Instance>>;

    fn other_columns(&self) -> Vec<String>;

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The instances of a table, a SemEval-2010 Task 8 file or DDI corpus documents, one at a time.
pub struct Reader(Box<dyn Source>);

impl Reader {
    pub fn open(path: impl AsRef<Path>, labels: Labels) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self(if path == Path::new(DEMO) && !path.is_file() {
            Box::new(table::Rows::from_text(DEMO, include_str!("../../demo/sentences.tsv"), labels)?)
        } else if ddi::recognises(path) {
            Box::new(ddi::Documents::open(path, labels)?)
        } else if semeval::recognises(path)? {
            Box::new(semeval::Records::open(path, labels)?)
        } else {
            Box::new(table::Rows::open(path, labels)?)
        }))
    }

    /// The names of the columns besides the pair and its context.
    pub fn other_columns(&self) -> Vec<String> {
        self.0.other_columns()
    }

    /// What the user should know about the rows read so far.
    pub fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }
}

impl Iterator for Reader {
    type Item = Result<Instance>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.read().transpose()
    }
}

/// Reads whole files that between them have rows of both classes, and gives their warnings too.
pub fn read_labelled(paths: &[impl AsRef<Path>]) -> Result<(Vec<Instance>, Vec<String>)> {
    let (mut instances, mut warnings) = (Vec::new(), Vec::new());
    for path in paths {
        let mut reader = Reader::open(path, Labels::Required)?;
        let own: Vec<_> = reader.by_ref().collect::<Result<_>>()?;
        if own.is_empty() {
            return Err(kglm_files::Error::invalid(path, None, "the file has no rows with a label").into());
        }
        instances.extend(own);
        warnings.extend(reader.warnings());
    }
    require_both_classes(&instances)?;
    Ok((instances, warnings))
}

pub(crate) fn require_both_classes(instances: &[Instance]) -> Result<()> {
    let Some(first) = instances.first() else { return Err(Error::Data("there are no labelled rows".into())) };
    if let Some(unlabelled) = instances.iter().find(|instance| instance.label.is_none()) {
        return Err(Error::Data(format!("{}: the row has no label", unlabelled.place)));
    }
    if instances.iter().all(|instance| instance.label == first.label) {
        let [present, absent] = if first.is_causal() { ["causal", "non-causal"] } else { ["non-causal", "causal"] };
        return Err(Error::Data(format!("{}: every row from here on is {present}; add {absent} ones", first.place)));
    }
    Ok(())
}

fn place(path: &Path, line: usize) -> String {
    let name = if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
    format!("{name}, line {line}")
}
