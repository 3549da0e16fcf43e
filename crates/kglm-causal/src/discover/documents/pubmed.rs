//! PubMed's two exports, an article at a time.

use std::io::{BufRead, Read as _};
use std::path::Path;

use kglm_files::{Error, MAX_LINE_BYTES};
use roxmltree::Node;

use super::{Citation, Document, Read, Sink, year_in};

const ARTICLES: [&str; 2] = ["PubmedArticle", "PubmedBookArticle"];

/// Each article is parsed alone, so memory doesn't grow with the file, and a damaged one spoils no other.
pub fn read_xml(path: &Path, mut source: impl BufRead, sink: Sink) -> Read {
    let (mut article, mut line, mut begun, mut found) = (Vec::new(), 1, None, false);
    loop {
        let before = article.len();
        let room = MAX_LINE_BYTES.saturating_sub(before) as u64;
        let count = (&mut source).take(room).read_until(b'>', &mut article).map_err(|e| Error::io(path, e))?;
        if count == 0 {
            return match begun {
                Some(_) => {
                    Err(Error::invalid(path, begun, "the article that begins here doesn't end; export it again"))
                }
                None if !found => {
                    Err(Error::invalid(path, None, "this XML has no <PubmedArticle>; save its text as .txt"))
                }
                None => Ok(Ok(())),
            };
        }
        line += article[before..].iter().filter(|&&byte| byte == b'\n').count();
        let tag =
            |opening: &str| ARTICLES.iter().find(|name| article.ends_with(format!("{opening}{name}>").as_bytes()));
        if let Some(name) = tag("<") {
            (article, begun, found) = (format!("<{name}>").into_bytes(), Some(line), true);
        } else if tag("</").is_some() {
            let start = begun.take();
            if let Err(error) = sink(parse(&article).map_err(|problem| Error::invalid(path, start, problem))) {
                return Ok(Err(error));
            }
        }
        if begun.is_none() {
            article.clear();
        }
    }
}

fn parse(xml: &[u8]) -> Result<Document, String> {
    let xml = str::from_utf8(xml).map_err(|_| "the article is not UTF-8 text")?;
    let tree = crate::xml::parse(xml).map_err(|(_, problem)| problem)?;
    let all = |name: &'static str| tree.descendants().filter(move |node| node.has_tag_name(name));
    let text = |node: Node| {
        let text: String = node.descendants().filter(Node::is_text).filter_map(|part| part.text()).collect();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    // `OtherAbstract` holds translations.
    let sections = all("Abstract").flat_map(|own| own.children().filter(|node| node.has_tag_name("AbstractText")));
    let passages: Vec<_> = all("ArticleTitle").chain(sections).map(text).collect();
    let year = all("PubDate").flat_map(|date| date.descendants()).find_map(|node| year_in(node.text()?));
    Ok(article(all("PMID").next().map(text).ok_or("the article has no PMID")?, year, passages.join("\n")))
}

pub(super) fn article(pmid: String, year: Option<u16>, text: String) -> Document {
    Document { citation: Citation { document: pmid.clone(), pmid: Some(pmid), year }, text, ..Document::default() }
}

/// A field is a tag of four characters, a hyphen and a value, which goes on in indented lines.
pub fn read_medline(lines: impl Iterator<Item = kglm_files::Result<(usize, String)>>, sink: Sink) -> Read {
    let (mut current, mut is_prose): (Option<Document>, _) = (None, false);
    for line in lines {
        let (_, line) = line?;
        let (tag, value) = line.split_once(['-', '–']).filter(|_| !line.starts_with(' ')).unwrap_or(("", &line));
        let (tag, value) = (tag.trim(), value.trim());
        is_prose = matches!(tag, "TI" | "AB") || (is_prose && tag.is_empty());
        match (tag, &mut current) {
            ("PMID", _) => {
                let finished = current.replace(article(value.to_owned(), None, String::new()));
                if let Some(Err(error)) = finished.map(|document| sink(Ok(document))) {
                    return Ok(Err(error));
                }
            }
            ("DP", Some(document)) => document.citation.year = year_in(value),
            (_, Some(document)) if is_prose => document.text.extend([if tag.is_empty() { " " } else { "\n" }, value]),
            _ => {}
        }
    }
    Ok(current.map_or(Ok(()), |document| sink(Ok(document))))
}
