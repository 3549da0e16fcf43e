//! Tables, whatever they were saved as.

mod cells;
mod delimited;
mod header;
mod json;
mod lookahead;
mod workbook;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use crate::{Error, Lines, Problem, Result, extension};
use cells::Cells;
use header::{KnownNames, comparable};
use lookahead::Lookahead;

/// A format's rows, after its header.
trait Rows: Send {
    /// Fills `cells` with the next row, which may be blank, and gives its line.
    fn read(&mut self, cells: &mut Cells, warnings: &mut Vec<String>) -> Result<Option<usize>>;
}

/// A table's header, and the rows below it.
type Opened = (Vec<String>, Box<dyn Rows>);

/// A table with commas, tabs or semicolons, JSON Lines, a JSON array of objects, or a workbook.
///
/// Column names are compared by their letters and digits alone, in any case, so `#tax_id` is `Tax ID`.
pub struct Table {
    path: PathBuf,
    headers: Vec<String>,
    rows: Box<dyn Rows>,
    cells: Cells,
    warnings: Vec<String>,
    warned_of_dates: bool,
}

impl Table {
    /// `known` lists every column name that the caller understands. The header is the row near the top that has the
    /// most of them, so a title above it does no harm.
    pub fn open(path: impl AsRef<Path>, known: &[&str]) -> Result<Self> {
        let path = path.as_ref();
        if !is_workbook(path) {
            return Self::from_lines(Lines::open(path)?, known);
        }
        let (known, mut warnings) = (KnownNames::new(known), Vec::new());
        let opened = workbook::open(path, &known, &mut warnings)?;
        Self::new(path, opened, &known, warnings)
    }

    /// Reads a table that is already in memory. `name` stands for the file in errors.
    pub fn from_text(name: &str, text: impl Into<String>, known: &[&str]) -> Result<Self> {
        Self::from_lines(Lines::new(Path::new(name), Box::new(Cursor::new(text.into()))), known)
    }

    fn from_lines(lines: Lines, known: &[&str]) -> Result<Self> {
        let path = lines.path().to_owned();
        let known = KnownNames::new(known);
        let mut lines = Lookahead::new(lines);
        let first = lines.skip_blank_lines()?.ok_or_else(|| Error::new(&path, None, Problem::Empty))?;
        let opened = if json::begins(first) { json::open(lines, &known)? } else { delimited::open(lines, &known)? };
        Self::new(&path, opened, &known, Vec::new())
    }

    fn new(path: &Path, (headers, rows): Opened, known: &KnownNames, warnings: Vec<String>) -> Result<Self> {
        if let Some(name) = known.repeated_in(&headers) {
            return Err(Error::new(path, None, Problem::RepeatedColumn(name.to_owned())));
        }
        Ok(Self { path: path.to_owned(), headers, rows, cells: Cells::default(), warnings, warned_of_dates: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The column names as they were written.
    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    /// The column with the first of these names that the table has.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.headers.iter().position(|header| comparable(header) == comparable(name)))
    }

    /// As [`column`](Self::column), for a column that must be there.
    pub fn require(&self, names: &[&str]) -> Result<usize> {
        self.column(names).ok_or_else(|| {
            let wanted = names.iter().map(|&name| name.to_owned()).collect();
            Error::new(&self.path, None, Problem::MissingColumn { wanted, found: self.headers.clone() })
        })
    }

    /// The next row that isn't blank.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        while let Some(line) = self.rows.read(&mut self.cells, &mut self.warnings)? {
            let (cells, columns) = (self.cells.filled_width(), self.headers.len());
            if cells > columns {
                return Err(Error::new(&self.path, Some(line), Problem::TooManyCells { cells, columns }));
            }
            if !self.warned_of_dates {
                let date = (0..cells).find_map(|column| date_warning(&self.path, line, self.cells.get(column)));
                self.warned_of_dates = date.is_some();
                self.warnings.extend(date);
            }
            if cells > 0 {
                return Ok(Some(Row { path: &self.path, line, cells: &self.cells }));
            }
        }
        Ok(None)
    }

    /// What the user should know about the rows read so far.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// By its name.
pub fn is_workbook(path: &Path) -> bool {
    workbook::EXTENSIONS.contains(&extension(path).as_str())
}

const DATE_ADVICE: &str = "if it was a gene such as SEPT2 or MARCH1, format the column as text and type it again";

/// For a cell such as `2-Sep`, which is what Excel makes of some genes' names.
pub fn date_warning(path: &Path, line: usize, cell: &str) -> Option<String> {
    let (a, b) = Some(cell).filter(|cell| matches!(cell.len(), 5 | 6))?.split_once('-')?;
    let is_date = |day: &str, month: &str| {
        day.parse::<u8>().is_ok() && ["Feb", "Mar", "Apr", "Sep", "Oct", "Nov", "Dec"].contains(&month)
    };
    (is_date(a, b) || is_date(b, a))
        .then(|| format!("{}, line {line}: \"{cell}\" is a date; {DATE_ADVICE}", path.display()))
}

/// One row of a [`Table`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    path: &'a Path,
    line: usize,
    cells: &'a Cells,
}

impl<'a> Row<'a> {
    /// The cell without the space around it; empty if the row ends before it.
    pub fn get(&self, column: usize) -> &'a str {
        self.cells.get(column)
    }

    /// The cell, if the table has the column and the cell isn't empty.
    pub fn optional(&self, column: Option<usize>) -> Option<&'a str> {
        column.map(|column| self.get(column)).filter(|cell| !cell.is_empty())
    }

    /// The line where the row starts; in a workbook its row, and in a JSON array its place.
    pub fn line(&self) -> usize {
        self.line
    }

    /// An error that points at this row.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.path, Some(self.line), message)
    }
}
