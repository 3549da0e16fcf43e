//! The sheet of doubtful judgements that a person labels.

use std::collections::HashMap;
use std::path::Path;

use kglm_files::Table;

use super::journal::{Key, key};
use crate::data::SHEET_COLUMN;
use crate::prompt::marked_text;
use crate::sampling::sentence_key;
use crate::{Direction, Instance, Judgement, Labels, Reader, Result};

const COLUMNS: [&str; 8] = ["label", "direction", "sentence", "e1", "e2", SHEET_COLUMN, "model_direction", "document"];

/// What people decided, by sentence and pair.
#[derive(Default)]
pub struct Reviews {
    /// A direction is kept as the name of the cause, since a sheet may name the pair in either order.
    decided: HashMap<Key, (bool, Option<String>)>,
}

fn names(instance: &Instance) -> [String; 2] {
    instance.entities.each_ref().map(|entity| entity.name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""))
}

pub(super) fn pair_key(instance: &Instance) -> Key {
    let mut names = names(instance);
    names.sort();
    key(&(sentence_key(instance), names))
}

impl Reviews {
    /// Adds the labelled rows of a sheet, or of any file that `causal train` reads. Gives its warnings.
    pub fn read(&mut self, path: &Path) -> Result<Vec<String>> {
        let mut reader = Reader::open(path, Labels::Required)?;
        for row in &mut reader {
            let row = row?;
            let cause =
                row.direction.map(|direction| names(&row)[usize::from(direction == Direction::Backward)].clone());
            self.decided.insert(pair_key(&row), (row.is_causal(), cause));
        }
        Ok(reader.warnings())
    }

    pub(super) fn decision(&self, instance: &Instance) -> Option<(bool, Option<Direction>)> {
        let (causal, cause) = self.decided.get(&pair_key(instance))?;
        let direction =
            |cause: &String| if *cause == names(instance)[0] { Direction::Forward } else { Direction::Backward };
        Some((*causal, cause.as_ref().map(direction)))
    }
}

/// The least certain judgements so far.
#[derive(Debug, Default)]
pub(super) struct Doubts {
    rows: Vec<(f64, [String; COLUMNS.len()])>,
}

impl Doubts {
    pub fn offer(&mut self, room: usize, instance: &Instance, judgement: Judgement, document: &str) {
        let certainty = (judgement.probability - 0.5).abs();
        let at = self.rows.partition_point(|(other, _)| *other <= certainty);
        if at < room {
            let [e1, e2] = instance.entities.each_ref().map(|entity| entity.name.clone());
            let direction = judgement.direction.map(|direction| direction.to_string()).unwrap_or_default();
            let (blank, probability) = (String::new, format!("{:.3}", judgement.probability));
            let row = [blank(), blank(), marked_text(instance), e1, e2, probability, direction, document.to_owned()];
            self.rows.insert(at, (certainty, row));
            self.rows.truncate(room);
        }
    }

    /// Replaces the sheet's untouched rows. Every row and column that a person has written in stays.
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut rows = vec![COLUMNS.map(String::from).to_vec()];
        let mut places: [_; COLUMNS.len()] = std::array::from_fn(Some);
        if path.exists() {
            let mut table = Table::open(path, &COLUMNS)?;
            table.require(&[SHEET_COLUMN])?;
            (rows[0], places) = (table.headers().to_vec(), COLUMNS.map(|name| table.column(&[name])));
            while let Some(row) = table.next_row()? {
                let cells = 0..rows[0].len();
                if cells.clone().any(|at| !places[2..].contains(&Some(at)) && !row.get(at).is_empty()) {
                    rows.push(cells.map(|at| row.get(at).to_owned()).collect());
                }
            }
        }
        for (_, doubt) in &self.rows {
            let cell = |at| places.iter().position(|place| *place == Some(at)).map(|own| doubt[own].clone());
            if !rows.iter().any(|row| places[2].is_some_and(|at| row[at].trim_start_matches('\'') == doubt[2])) {
                rows.push((0..rows[0].len()).map(|at| cell(at).unwrap_or_default()).collect());
            }
        }
        Ok(kglm_files::write_table(path, &rows)?)
    }
}
