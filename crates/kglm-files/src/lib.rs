//! Reads text files and tables as people really save them, and writes files whole or not at all.
//!
//! Every reader takes `-` for standard input, unpacks gzip and follows a byte-order mark.

mod error;
mod folder;
mod read;
mod spreadsheet;
mod table;
mod write;

pub use error::{Error, Problem, Result};
pub use folder::{cache_folder, files_under, folder_size};
pub use read::{Lines, MAX_LINE_BYTES, MAX_TEXT_BYTES, extension, open, read_to_string, sha256};
pub use spreadsheet::{delimited, write_table};
pub use table::{Row, Table, date_warning, is_workbook};
pub use write::{AtomicFile, write};
