//! The DDI 2013 corpus's XML: a document, a folder of them, or a tar archive.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use kglm_files::{Error, MAX_TEXT_BYTES, extension};
use roxmltree::Node;

use super::{Labels, Source, pair, place};
use crate::{Instance, Result};

pub(super) struct Documents {
    unread: VecDeque<PathBuf>,
    waiting: VecDeque<Instance>,
    labels: Labels,
}

pub(super) fn recognises(path: &Path) -> bool {
    path.is_dir() || matches!(extension(path).as_str(), "xml" | "tar" | "tgz")
}

impl Documents {
    pub fn open(path: &Path, labels: Labels) -> Result<Self> {
        let mut documents = Self { unread: VecDeque::new(), waiting: VecDeque::new(), labels };
        if path.is_dir() {
            documents.unread = kglm_files::files_under(path)?.into_iter().filter(|file| is_document(file)).collect();
            if documents.unread.is_empty() {
                return Err(Error::invalid(path, None, "this folder has no XML documents; give a file").into());
            }
        } else if extension(path) == "xml" {
            documents.unread.push_back(path.to_owned());
        } else {
            for (name, xml) in unpack(path, kglm_files::open(path)?).map_err(|error| Error::io(path, error))? {
                documents.waiting.extend(parse(&name, &xml, labels)?);
            }
        }
        Ok(documents)
    }
}

/// macOS puts a hidden `._name.xml` beside each file in an archive.
fn is_document(path: &Path) -> bool {
    extension(path) == "xml" && !path.file_name().unwrap_or_default().to_string_lossy().starts_with('.')
}

fn unpack(path: &Path, archive: impl Read) -> io::Result<Vec<(PathBuf, String)>> {
    let mut archive = tar::Archive::new(archive.take(MAX_TEXT_BYTES as u64));
    let mut documents = Vec::new();
    let read = archive.entries()?.try_for_each(|entry| {
        let entry = entry?;
        let name = path.join(entry.path()?);
        if is_document(&name) {
            documents.push((name, io::read_to_string(entry)?));
        }
        Ok(())
    });
    if archive.into_inner().limit() == 0 {
        return Err(io::Error::other(format!("it holds more than {} MB; unpack it first", MAX_TEXT_BYTES >> 20)));
    }
    read.map(|()| documents)
}

impl Source for Documents {
    fn read(&mut self) -> Result<Option<Instance>> {
        while self.waiting.is_empty()
            && let Some(path) = self.unread.pop_front()
        {
            self.waiting = parse(&path, &kglm_files::read_to_string(&path)?, self.labels)?.into();
        }
        Ok(self.waiting.pop_front())
    }

    fn other_columns(&self) -> Vec<String> {
        vec!["id".into(), "sentence".into()]
    }
}

fn parse(path: &Path, xml: &str, labels: Labels) -> kglm_files::Result<Vec<Instance>> {
    let document = crate::xml::parse(xml).map_err(|(line, problem)| Error::invalid(path, line, problem))?;
    if !document.descendants().any(|node| node.has_tag_name("sentence") || node.has_tag_name("document")) {
        return Err(Error::invalid(path, None, "expected the DDI corpus's <sentence>, <entity> and <pair> elements"));
    }
    let (mut line, mut counted) = (1, 0);
    let pairs = document.descendants().filter(|node| node.has_tag_name("pair")).map(|pair| {
        line += xml[counted..pair.range().start].matches('\n').count();
        counted = pair.range().start;
        let instance = instance(pair, labels).map_err(|problem| Error::invalid(path, Some(line), problem))?;
        Ok(Instance { place: place(path, line), ..instance })
    });
    pairs.collect()
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> std::result::Result<&'a str, String> {
    node.attribute(name).ok_or_else(|| format!("<{}> has no attribute {name}", node.tag_name().name()))
}

fn instance(pair: Node, labels: Labels) -> std::result::Result<Instance, String> {
    let sentence = pair.parent_element().ok_or("<pair> is outside a <sentence>")?;
    let text = attribute(sentence, "text")?;
    let [first, second] = ["e1", "e2"].map(|key| Mention::of(sentence, attribute(pair, key)?, text));
    let (first, second) = (first?, second?);
    let mut marks = Vec::new();
    for (key, span) in [("e1", first.own_piece(&second)), ("e2", second.own_piece(&first))] {
        marks.extend(
            span.into_iter().flat_map(|span| [(span.start, format!("<{key}>")), (span.end, format!("</{key}>"))]),
        );
    }
    marks.sort();
    let mut marked = text.to_owned();
    marks.iter().rev().for_each(|(at, mark)| marked.insert_str(*at, mark));

    let mut instance = pair::locate(&marked, [Some(first.name), Some(second.name)])?.instance;
    instance.other_cells = vec![pair.attribute("id").unwrap_or_default().to_owned(), marked.trim().to_owned()];
    if labels == Labels::Required {
        let label = attribute(pair, "ddi")?;
        instance.label = Some(label.parse().map_err(|_| format!("unknown label ddi=\"{label}\"; use true or false"))?);
    }
    Ok(instance)
}

/// An entity, which may lie in pieces: "oral … drugs" in "oral and topical drugs".
struct Mention<'a> {
    name: &'a str,
    /// Leaves out a piece whose offsets miss the name, as a few in the corpus do. With none, the name is searched for.
    pieces: Vec<Range<usize>>,
}

impl<'a> Mention<'a> {
    fn of(sentence: Node<'a, '_>, id: &str, text: &str) -> std::result::Result<Self, String> {
        let entity = sentence.children().find(|node| node.attribute("id") == Some(id));
        let entity = entity.ok_or_else(|| format!("the sentence has no entity {id}"))?;
        let name = attribute(entity, "text")?;
        let piece = |offsets: &str| {
            let (first, last) = offsets.split_once('-')?;
            let (start, _) = text.char_indices().nth(first.trim().parse().ok()?)?;
            let (end, last) = text.char_indices().nth(last.trim().parse().ok()?)?;
            let span = start..end + last.len_utf8();
            text.get(span.clone())
                .filter(|words| !words.trim().is_empty() && name.contains(words.trim()))
                .and(Some(span))
        };
        Ok(Self { name, pieces: attribute(entity, "charOffset")?.split(';').filter_map(piece).collect() })
    }

    /// The piece that tells this entity from the other: one that they don't share, if there is one.
    fn own_piece(&self, other: &Self) -> Option<Range<usize>> {
        let is_shared = |piece: &&Range<usize>| other.pieces.iter().any(|o| o.start < piece.end && piece.start < o.end);
        self.pieces.iter().min_by_key(is_shared).cloned()
    }
}
