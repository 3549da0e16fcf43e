//! Documents from the files and folders that people keep them in.

mod pubmed;
mod pubtator;

use std::ops::Range;
use std::path::{Path, PathBuf};

use kglm_files::{Error, Lines, Table, extension};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

use crate::DEMO;

const TEXT: &[&str] = &["text", "abstract", "sentence", "content", "body"];
const TITLE: &[&str] = &["title", "article title"];
const ID: &[&str] = &["id", "document", "doi"];
const PMID: &[&str] = &["pmid", "pubmed id"];
const YEAR: &[&str] = &["year", "publication year"];

const TABLES: &[&str] = &["csv", "tsv", "tab", "jsonl", "ndjson", "json"];
const TEXTS: &[&str] = &["txt", "text", "md", "markdown", "xml", "nbib", "medline", "pubtator", ""];

/// Where a sentence was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Citation {
    pub document: String,
    pub pmid: Option<String>,
    pub year: Option<u16>,
}

#[derive(Debug, Default)]
pub struct Document {
    pub(super) citation: Citation,
    /// A line break ends a sentence.
    pub(super) text: String,
    pub(super) annotations: Vec<Annotation>,
    /// What reading it brought up.
    pub(super) warnings: Vec<String>,
}

/// A mention that came with the text.
#[derive(Debug)]
pub(super) struct Annotation {
    pub span: Range<usize>,
    pub kind: String,
    pub id: Option<String>,
}

/// Takes each document, or the reason why one can't be read. Its own error stops the reading.
pub(super) type Sink<'a> = &'a mut dyn FnMut(kglm_files::Result<Document>) -> crate::Result<()>;

impl Document {
    pub fn from_text(name: &str, text: &str) -> Self {
        let citation = Citation { document: name.to_owned(), ..Citation::default() };
        Self { citation, text: unwrapped(text), ..Document::default() }
    }
}

/// The files that `paths` name, with each folder's in order.
pub(super) fn files(paths: &[PathBuf]) -> kglm_files::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(kglm_files::files_under(path)?);
        } else if path == Path::new("-") || path == Path::new(DEMO) || path.exists() {
            files.push(path.clone());
        } else {
            return Err(Error::invalid(path, None, "there is no such file or folder"));
        }
    }
    Ok(files)
}

pub(super) fn read(path: &Path, sink: Sink) -> crate::Result<()> {
    match read_file(path, sink) {
        Ok(stopped) => stopped,
        Err(unreadable) => sink(Err(unreadable)),
    }
}

/// The outer error is the file's, and the inner one the sink's.
type Read = kglm_files::Result<crate::Result<()>>;

fn read_file(path: &Path, sink: Sink) -> Read {
    let known = [TEXT, TITLE, ID, PMID, YEAR].concat();
    let (name, extension) = (path.to_string_lossy(), extension(path));
    match extension.as_str() {
        _ if path == Path::new(DEMO) && !path.is_file() => {
            read_table(Table::from_text(DEMO, include_str!("../../../demo/abstracts.tsv"), &known)?, sink)
        }
        "xml" => pubmed::read_xml(path, kglm_files::open(path)?, sink),
        "md" | "markdown" => Ok(sink(whole(path, &without_markup(&kglm_files::read_to_string(path)?)))),
        table if TABLES.contains(&table) || kglm_files::is_workbook(path) => {
            read_table(Table::open(path, &known)?, sink)
        }
        text if TEXTS.contains(&text) => {
            let mut lines =
                Lines::open(path)?.skip_while(|line| matches!(line, Ok((_, line)) if line.trim().is_empty()));
            let Some(first) = lines.next().transpose()? else { return Ok(sink(whole(path, ""))) };
            let (is_medline, is_pubtator) = (first.1.starts_with("PMID-"), pubtator::passage(&first.1).is_some());
            let is_table = is_header(&first.1);
            let lines = std::iter::once(Ok(first)).chain(lines);
            if is_medline {
                pubmed::read_medline(lines, sink)
            } else if is_pubtator {
                pubtator::read(path, lines, sink)
            } else {
                let mut text = String::new();
                for line in lines {
                    text.extend([&line?.1, "\n"]);
                    if text.len() > kglm_files::MAX_TEXT_BYTES {
                        return Err(Error { path: path.into(), line: None, problem: kglm_files::Problem::TooLarge });
                    }
                }
                if text.trim_start().starts_with('<') && text.contains("<Pubmed") {
                    pubmed::read_xml(path, text.as_bytes(), sink)
                } else if is_table {
                    read_table(Table::from_text(&name, text, &known)?, sink)
                } else {
                    Ok(sink(whole(path, &text)))
                }
            }
        }
        _ => Err(Error::invalid(&*name, None, format!("a .{extension} file can't be read; save its text as .txt"))),
    }
}

/// Standard input and Excel's `.txt` may hold a table. A line that says only "Abstract" is a heading.
fn is_header(line: &str) -> bool {
    let cells: Vec<_> = line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"').to_lowercase()).collect();
    let has = |names: &[&str]| cells.iter().any(|cell| names.contains(&cell.as_str()));
    (has(TEXT) && has(&[TITLE, ID, PMID, YEAR].concat())) || line.starts_with("{\"")
}

fn whole(path: &Path, text: &str) -> kglm_files::Result<Document> {
    match text.trim() {
        "" => Err(Error::invalid(path, None, "the file has no text")),
        text if text.contains('\0') => Err(Error::invalid(path, None, "this is not text; save it as UTF-8")),
        text => Ok(Document::from_text(&path.to_string_lossy(), text)),
    }
}

fn read_table(mut table: Table, sink: Sink) -> Read {
    table.require(TEXT)?;
    let texts: Vec<_> = TEXT.iter().filter_map(|name| table.column(&[name])).collect();
    let [title, id, pmid, year] = [TITLE, ID, PMID, YEAR].map(|names| table.column(names));
    let (name, mut warned) = (table.path().display().to_string(), 0);
    loop {
        let document = match table.next_row() {
            Ok(None) => return Ok(Ok(())),
            Ok(Some(row)) => {
                let document = row.optional(id).or(row.optional(pmid));
                let citation = Citation {
                    document: document.map_or_else(|| format!("{name}, line {}", row.line()), str::to_owned),
                    pmid: row.optional(pmid).map(str::to_owned),
                    year: row.optional(year).and_then(year_in),
                };
                match title
                    .iter()
                    .chain(&texts)
                    .map(|&column| unwrapped(row.get(column)))
                    .collect::<Vec<_>>()
                    .join("\n")
                {
                    text if text.trim().is_empty() => Err(row.error("the row has no text")),
                    text => Ok(Document { citation, text, ..Document::default() }),
                }
            }
            Err(error) if matches!(error.problem, kglm_files::Problem::TooManyCells { .. }) => Err(error),
            Err(error) => return Err(error),
        };
        let mut new_warnings = || table.warnings()[std::mem::replace(&mut warned, table.warnings().len())..].to_vec();
        if let Err(error) = sink(document.map(|document| Document { warnings: new_warnings(), ..document })) {
            return Ok(Err(error));
        }
    }
}

/// The first number of four digits.
fn year_in(date: &str) -> Option<u16> {
    date.split(|c: char| !c.is_ascii_digit()).find(|digits| digits.len() == 4)?.parse().ok()
}

/// Joins the lines of a paragraph that was wrapped, which shows in a line that goes on in lower case.
fn unwrapped(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let goes_on = |pair: &[&str]| !pair[0].ends_with(['.', '?', '!']) && pair[1].starts_with(char::is_lowercase);
    let paragraphs = lines.split(|line| line.is_empty());
    let joined = paragraphs.map(|lines| lines.join(if lines.windows(2).any(goes_on) { " " } else { "\n" }));
    joined.collect::<Vec<_>>().join("\n")
}

fn without_markup(markdown: &str) -> String {
    let (mut text, mut is_prose) = (String::new(), true);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => is_prose = false,
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => is_prose = true,
            Event::Text(part) | Event::Code(part) | Event::Html(part) if is_prose => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::Start(Tag::List(_))
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableCell) => {
                text.push_str("\n\n");
            }
            _ => {}
        }
    }
    text
}
