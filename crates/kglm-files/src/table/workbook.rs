//! Excel and OpenDocument workbooks.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use calamine::{Data, Reader, Sheets};

use super::header::{KnownNames, SEARCHED_ROWS};
use super::{Cells, DATE_ADVICE, Opened, Rows};
use crate::read::{open_bytes, read_whole};
use crate::{Error, Result};

pub(super) const EXTENSIONS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// The cells that hold something, by row and column from 0.
type Sheet = BTreeMap<usize, BTreeMap<usize, Data>>;

struct Workbook {
    path: PathBuf,
    rows: Sheet,
    columns: usize,
    warned_of_dates: bool,
}

pub(super) fn open(path: &Path, known: &KnownNames, warnings: &mut Vec<String>) -> Result<Opened> {
    let bytes = read_whole(path, open_bytes(path)?)?;
    if unpacked_bytes(&bytes) > MAX_UNPACKED_BYTES {
        let problem =
            format!("the workbook unpacks to more than the limit of {} MB; save it as CSV", MAX_UNPACKED_BYTES >> 20);
        return Err(Error::invalid(path, None, problem));
    }
    let mut sheets = read_sheets(&bytes).map_err(|error| {
        Error::invalid(path, None, format!("can't read this as a workbook ({error}); save it again, or as CSV"))
    })?;
    sheets.retain(|(_, sheet)| !sheet.is_empty());
    let candidates = sheets.iter().enumerate().flat_map(|(index, (_, sheet))| {
        sheet.iter().take(SEARCHED_ROWS).map(move |(&number, row)| ((index, number), texts(row).collect()))
    });
    let ((index, number), headers) = known.choose_header(path, candidates)?;
    let (name, mut sheet) = sheets.swap_remove(index);
    if !sheets.is_empty() {
        warnings.push(format!("{}: read only the sheet \"{name}\"", path.display()));
    }
    let rows = sheet.split_off(&(number + 1));
    let columns = headers.len();
    Ok((headers, Box::new(Workbook { path: path.to_owned(), rows, columns, warned_of_dates: false })))
}

/// As its directory states it; 0 for the older formats, which aren't packed.
fn unpacked_bytes(bytes: &[u8]) -> u64 {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return 0 };
    (0..archive.len()).map(|at| archive.by_index_raw(at).map_or(0, |file| file.size())).fold(0, u64::saturating_add)
}

fn read_sheets(bytes: &[u8]) -> std::result::Result<Vec<(String, Sheet)>, calamine::Error> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let mut sheets = Vec::new();
    for name in workbook.sheet_names() {
        let mut sheet = Sheet::new();
        let mut keep = |(row, column): (u32, u32), value: Data| {
            if value != Data::Empty {
                sheet.entry(row as usize).or_default().insert(column as usize, value);
            }
        };
        // Cell by cell where that is possible: a range is dense, so one far-off cell would fill the memory.
        if let Sheets::Xlsx(workbook) = &mut workbook {
            let mut cells = match workbook.worksheet_cells_reader(&name) {
                Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
                cells => cells?,
            };
            while let Some(cell) = cells.next_cell()? {
                keep(cell.get_position(), cell.get_value().clone().into());
            }
        } else {
            let range = workbook.worksheet_range(&name)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                keep((top + row as u32, left + column as u32), value.clone());
            }
        }
        sheets.push((name, sheet));
    }
    Ok(sheets)
}

fn texts(row: &BTreeMap<usize, Data>) -> impl Iterator<Item = String> {
    let width = row.last_key_value().map_or(0, |(last, _)| last + 1);
    (0..width).map(|column| match row.get(&column) {
        None => String::new(),
        Some(Data::DateTime(date)) if date.is_datetime() => match date.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, h, m, s, _) => format!("{year:04}-{month:02}-{day:02}T{h:02}:{m:02}:{s:02}"),
        },
        Some(value) => value.to_string().trim().to_owned(),
    })
}

impl Rows for Workbook {
    fn read(&mut self, cells: &mut Cells, warnings: &mut Vec<String>) -> Result<Option<usize>> {
        let Some((index, mut row)) = self.rows.pop_first() else { return Ok(None) };
        let place = || format!("{}, row {}", self.path.display(), index + 1);
        if !row.split_off(&self.columns).is_empty() {
            warnings.push(format!("{}: left out a cell that has no header above it", place()));
        }
        if !self.warned_of_dates && row.values().any(|value| matches!(value, Data::DateTime(_) | Data::DateTimeIso(_)))
        {
            self.warned_of_dates = true;
            warnings.push(format!("{}: a cell is a date; {DATE_ADVICE}", place()));
        }
        cells.clear();
        texts(&row).for_each(|text| cells.push(&text));
        Ok(Some(index + 1))
    }
}
