//! The sheet of users' verdicts and declined questions that a steward reviews.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use kglm_ask::{Example, Examples};
use kglm_files::{Error, Result, Table};

const COLUMNS: [&str; 5] = ["approved", "verdict", "question", "reading", "sparql"];
/// Anybody who can ask can add a row, so the sheet has a limit.
const MAX_ROWS: usize = 5000;

pub struct Feedback(Mutex<PathBuf>);

impl Feedback {
    pub fn open(path: PathBuf) -> Result<Self> {
        if !matches!(path.extension().and_then(|ending| ending.to_str()), Some("csv" | "tsv")) {
            return Err(Error::invalid(path, None, "feedback is kept in a sheet; end its name in .csv or .tsv"));
        } else if !path.exists() {
            kglm_files::write_table(&path, &[COLUMNS.map(String::from).to_vec()])?;
        }
        Ok(Self(Mutex::new(path)))
    }

    /// The rows that the steward has approved.
    pub fn approved(&self) -> Result<Examples> {
        let path = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (rows, [approved, _, question, _, sparql]) = read(&path)?;
        let is_approved =
            |(_, row): &(usize, &Vec<String>)| !["", "no", "n", "0", "false"].contains(&&*row[approved].to_lowercase());
        let example = |(number, row): (usize, &Vec<String>)| Example {
            id: format!("feedback-{number}"),
            question: row[question].clone(),
            sparql: row[sparql].clone(),
            seed: None,
            origin: format!("{}, row {}", path.display(), number + 1),
        };
        let mut all = Examples::default();
        all.examples.extend(rows.iter().enumerate().skip(1).filter(is_approved).map(example));
        Ok(all)
    }

    /// `entry` is the verdict, the question, the reading and the query. The whole sheet is read and written again, so
    /// it doesn't matter how the steward last saved it.
    pub fn add(&self, entry: [&str; 4]) -> Result<()> {
        let path = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut rows, [_, places @ ..]) = read(&path)?;
        let is_same = |row: &Vec<String>| {
            places.iter().zip(entry).all(|(at, cell)| row[*at].trim_start_matches('\'') == cell.trim())
        };
        if rows.len() > MAX_ROWS {
            return Err(Error::invalid(
                &*path,
                None,
                format!("the sheet has {MAX_ROWS} rows; remove those that you don't approve"),
            ));
        } else if !rows.iter().any(is_same) {
            let row = rows.push_mut(vec![String::new(); rows[0].len()]);
            places.iter().zip(entry).for_each(|(at, cell)| cell.trim().clone_into(&mut row[*at]));
            kglm_files::write_table(&path, &rows)?;
        }
        Ok(())
    }
}

/// All rows, the header first, and where each of [`COLUMNS`] is.
fn read(path: &PathBuf) -> Result<(Vec<Vec<String>>, [usize; COLUMNS.len()])> {
    let mut table = Table::open(path, &COLUMNS)?;
    let (mut rows, mut places) = (vec![table.headers().to_vec()], [0; COLUMNS.len()]);
    for (place, name) in places.iter_mut().zip(COLUMNS) {
        *place = table.require(&[name])?;
    }
    while let Some(row) = table.next_row()? {
        rows.push((0..rows[0].len()).map(|at| row.get(at).to_owned()).collect());
    }
    Ok((rows, places))
}
