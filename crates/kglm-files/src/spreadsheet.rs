//! Tables written so that a spreadsheet shows every cell as it is.

use std::borrow::Cow;
use std::path::Path;

use crate::{Result, extension, write};

/// Rows as CSV or TSV.
pub fn delimited<'a>(separator: u8, rows: impl IntoIterator<Item = &'a Vec<String>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| as_text(cell).into_owned())).expect("memory takes any row");
    }
    writer.into_inner().expect("memory takes any row")
}

/// Writes TSV if the name says so, and otherwise CSV.
pub fn write_table(path: &Path, rows: &[Vec<String>]) -> Result<()> {
    write(path, delimited(if extension(path) == "tsv" { b'\t' } else { b',' }, rows))
}

/// Puts an apostrophe before a cell that a spreadsheet would run as a formula.
fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.len() > 1 && cell.trim_start().starts_with(['=', '+', '-', '@']);
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    if is_formula && !is_number { format!("'{cell}").into() } else { cell.into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        let row = ["=1+1", " @SUM(A1)", "-2+3", "-0.5", "+7", "-", "e1->e2", "a,\"b\""].map(String::from).to_vec();
        let csv = String::from_utf8(super::delimited(b',', [&row])).unwrap();
        assert_eq!(csv, "'=1+1,' @SUM(A1),'-2+3,-0.5,+7,-,e1->e2,\"a,\"\"b\"\"\"\n");
    }
}
