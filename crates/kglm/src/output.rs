//! Results on standard output, and messages on standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{ContentArrangement, Table, presets};
use kglm_files::delimited;
use serde::Serialize;

/// A table is drawn in pieces of this many rows, so that a long one needs no more memory than a short one.
const ROWS_PER_TABLE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Tsv,
}

/// Whoever reads standard output has stopped, as `head` does. That is no failure.
#[derive(Debug)]
pub struct ClosedPipe;

impl Display for ClosedPipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for ClosedPipe {}

/// A command's results, in the format that the user chose.
pub struct Output {
    format: Format,
    columns: Vec<String>,
    waiting: Vec<Vec<String>>,
    begun: bool,
}

impl Output {
    /// `columns` head the rows of a table, CSV or TSV.
    pub fn new(format: Format, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { format, columns: columns.into_iter().map(Into::into).collect(), waiting: Vec::new(), begun: false }
    }

    /// One result: `object` in JSON, and `rows` in the other formats.
    pub fn record(
        &mut self,
        object: &impl Serialize,
        rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<()> {
        if self.format == Format::Json { json(object) } else { rows.into_iter().try_for_each(|row| self.row(row)) }
    }

    /// One row, which in JSON is an object with the columns as its keys.
    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        self.waiting.push(cells.into_iter().map(|cell| cell.as_ref().to_owned()).collect());
        if self.waiting.len() < ROWS_PER_TABLE { Ok(()) } else { self.print_waiting() }
    }

    /// Prints the rows so far, unless they wait for a table's widths.
    pub fn flush(&mut self) -> Result<()> {
        if self.format == Format::Table { Ok(()) } else { self.print_waiting() }
    }

    pub fn finish(mut self) -> Result<()> {
        self.print_waiting()
    }

    fn print_waiting(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.waiting);
        let header = (!std::mem::replace(&mut self.begun, true)).then_some(&self.columns);
        match self.format {
            Format::Table if rows.is_empty() && header.is_none() => Ok(()),
            Format::Table => line(table(&self.columns, &rows)),
            Format::Csv => print(&delimited(b',', header.into_iter().chain(&rows))),
            Format::Tsv => print(&delimited(b'\t', header.into_iter().chain(&rows))),
            Format::Json => rows
                .into_iter()
                .try_for_each(|row| json(&self.columns.iter().cloned().zip(row).collect::<serde_json::Value>())),
        }
    }
}

/// A command that fails midway still prints the rows that it had finished.
impl Drop for Output {
    fn drop(&mut self) {
        if !self.waiting.is_empty() {
            let _ = self.print_waiting();
        }
    }
}

fn table(columns: &[String], rows: &[Vec<String>]) -> String {
    let mut table = Table::new();
    table.load_preset(presets::UTF8_HORIZONTAL_ONLY).set_content_arrangement(ContentArrangement::Dynamic);
    table.remove_style(comfy_table::TableComponent::HorizontalLines);
    table.remove_style(comfy_table::TableComponent::MiddleIntersections);
    table.set_header(columns).add_rows(rows).trim_fmt()
}

/// Text from a file must not be able to drive the terminal.
fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r'), "\u{fffd}")
}

fn print(bytes: &[u8]) -> Result<()> {
    let written = crate::progress::out_of_the_way(|| {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    });
    written.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => anyhow::Error::new(error).context("can't write the results"),
    })
}

/// Prints an object as one line of JSON.
pub fn json(object: &impl Serialize) -> Result<()> {
    print((serde_json::to_string(object)? + "\n").as_bytes())
}

/// Prints a line of the result.
pub fn line(text: impl Display) -> Result<()> {
    print((printable(text) + "\n").as_bytes())
}

/// Tells the user something on standard error.
pub fn note(text: impl Display) {
    // If standard error is closed there is nobody to tell.
    let _ = crate::progress::out_of_the_way(|| writeln!(io::stderr(), "{}", printable(text)));
}

pub fn warn_partial(rows: usize, limit: usize) {
    let advice = if rows < limit { " by the server. Ask for less" } else { ". Raise --row-limit" };
    warn(format_args!("the result is partial: it was cut at {rows} rows{advice}"));
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_do_not_reach_the_terminal() {
        assert_eq!(printable("a\u{1b}[2J\tb\n"), "a\u{fffd}[2J\tb\n");
    }
}
