//! PubTator's text: `id|t|title`, `id|a|abstract`, and then a line for each mention.

use std::path::Path;

use kglm_files::Error;

use super::pubmed::article;
use super::{Annotation, Document, Read, Sink};

/// The id and the text of a title's or an abstract's line.
pub fn passage(line: &str) -> Option<(&str, &str)> {
    let (id, rest) = line.split_once('|').filter(|(id, _)| !id.contains(char::is_whitespace))?;
    Some((id, rest.strip_prefix("t|").or(rest.strip_prefix("a|"))?))
}

pub fn read(path: &Path, lines: impl Iterator<Item = kglm_files::Result<(usize, String)>>, sink: Sink) -> Read {
    let mut current: Option<Document> = None;
    for line in lines {
        let (number, line) = line?;
        let report = match (passage(&line), &mut current) {
            (Some((id, text)), Some(document)) if document.citation.document == id => {
                document.text.extend(["\n", text]);
                None
            }
            (Some((id, text)), _) => current.replace(article(id.to_owned(), None, text.to_owned())).map(Ok),
            (None, Some(document)) => {
                annotate(document, &line).err().map(|problem| Err(Error::invalid(path, Some(number), problem)))
            }
            (None, None) => None,
        };
        if let Some(Err(error)) = report.map(&mut *sink) {
            return Ok(Err(error));
        }
    }
    Ok(current.map_or(Ok(()), |document| sink(Ok(document))))
}

/// Offsets count characters. Lines without them state relations, which are not needed.
fn annotate(document: &mut Document, line: &str) -> Result<(), &'static str> {
    let cells: Vec<&str> = line.split('\t').collect();
    let [_, start, _, mention, kind, rest @ ..] = &cells[..] else { return Ok(()) };
    let Ok(start) = start.parse() else { return Ok(()) };
    let start = document.text.char_indices().nth(start).map(|(at, _)| at);
    let start = start.filter(|&at| !mention.is_empty() && document.text[at..].starts_with(mention));
    let start = start.ok_or("the mention isn't at its offset in the text")?;
    let id = rest.first().filter(|id| !["", "-", "-1"].contains(*id)).map(|id| (*id).to_owned());
    document.annotations.push(Annotation { span: start..start + mention.len(), kind: (*kind).to_owned(), id });
    Ok(())
}
