//! The things that may cause one another, and the names that they go by.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

use kglm_files::{Error, Problem, Table};
use kglm_graph::{singular, word_spans};
use serde::Serialize;

const NAME: &[&str] = &["name", "variable", "variables", "label"];
const SYNONYMS: &[&str] = &["synonyms", "synonym", "aliases", "alias", "other names"];
const ID: &[&str] = &["id"];
const TYPE: &[&str] = &["type", "kind"];
/// A name in capitals that is no longer than this matches only in capitals, so that WAS isn't "was".
const MAX_SYMBOL_LETTERS: usize = 4;

/// A variable, and how often it was mentioned.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Node {
    pub name: String,
    /// Its other names, as given or as found.
    pub synonyms: BTreeSet<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Its id in the knowledge graph.
    pub id: Option<String>,
    pub mentions: usize,
    pub documents: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub(super) nodes: Vec<Node>,
    /// Each name as it was written, with its variable, by its words.
    names: HashMap<String, Vec<(String, usize)>>,
    longest: usize,
    /// What the user should know about the file.
    pub warnings: Vec<String>,
    by_name: HashMap<String, usize>,
}

impl Variables {
    /// Reads a name a line, or a table with a column `name` and, optionally, `synonyms`, `id` and `type`.
    pub fn read(path: &Path) -> kglm_files::Result<Self> {
        let mut variables = Self::default();
        let known = [NAME, SYNONYMS, ID, TYPE].concat();
        if kglm_files::is_workbook(path) {
            variables.read_table(Table::open(path, &known)?)?;
        } else {
            let text = kglm_files::read_to_string(path)?;
            // In a list, a variable such as "label" is no header unless it comes first.
            let is_first = |header: &String| text.trim_start().lines().next().is_some_and(|line| line.contains(header));
            match Table::from_text(&path.to_string_lossy(), &*text, &known) {
                Ok(table)
                    if table.column(NAME).is_some() && (table.headers().len() > 1 || is_first(&table.headers()[0])) =>
                {
                    variables.read_table(table)?
                }
                Err(error) if !matches!(error.problem, Problem::NoHeader { .. }) => return Err(error),
                _ => variables.read_list(path, &text)?,
            }
        }
        if variables.nodes.is_empty() {
            Err(Error::invalid(path, None, "the file names no variable"))
        } else {
            Ok(variables)
        }
    }

    fn read_list(&mut self, path: &Path, text: &str) -> kglm_files::Result<()> {
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim)) {
            if line.contains('\t') {
                return Err(Error::invalid(path, Some(number), "a table needs a header: name, synonyms"));
            }
            self.warnings.extend(kglm_files::date_warning(path, number, line));
            self.add(line.trim_matches('"'), []);
        }
        Ok(())
    }

    fn read_table(&mut self, mut table: Table) -> kglm_files::Result<()> {
        let name = table.require(NAME)?;
        let [synonyms, id, kind] = [SYNONYMS, ID, TYPE].map(|names| table.column(names));
        while let Some(row) = table.next_row()? {
            let synonyms: Vec<&str> =
                row.optional(synonyms).unwrap_or_default().split(['|', ';']).map(str::trim).collect();
            let variable =
                self.add(row.get(name), synonyms.iter().copied()).ok_or_else(|| row.error("the row has no name"))?;
            for synonym in synonyms.into_iter().chain([row.get(name)]) {
                let mut holders = self.names.get(&key(synonym)).into_iter().flatten();
                if let Some((_, other)) = holders.find(|(held, other)| held == synonym && *other != variable) {
                    let (own, other) = (&self.nodes[variable].name, &self.nodes[*other].name);
                    return Err(
                        row.error(format!("\"{synonym}\" names both {other} and {own}; leave it to one of them"))
                    );
                }
            }
            let node = &mut self.nodes[variable];
            node.id = node.id.take().or(row.optional(id).map(str::to_owned));
            node.kind = node.kind.take().or(row.optional(kind).map(str::to_owned));
        }
        self.warnings.extend_from_slice(table.warnings());
        Ok(())
    }

    /// Adds a variable, or more names for one. Gives its number, unless the name has no word.
    pub fn add<'a>(&mut self, name: &'a str, synonyms: impl IntoIterator<Item = &'a str>) -> Option<usize> {
        word_spans(name).next()?;
        let variable = self.named(name);
        for other in synonyms.into_iter().chain([name]).filter(|other| other.contains(char::is_alphanumeric)) {
            self.names.entry(key(other)).or_default().push((other.to_owned(), variable));
            self.longest = self.longest.max(word_spans(other).count());
            self.note_name(variable, other);
        }
        Some(variable)
    }

    /// The variable of this name, which is made if need be.
    pub(super) fn named(&mut self, name: &str) -> usize {
        let identity = if is_symbol(name) { name.to_owned() } else { name.to_lowercase() };
        *self.by_name.entry(identity).or_insert_with(|| {
            self.nodes.push(Node { name: name.to_owned(), ..Node::default() });
            self.nodes.len() - 1
        })
    }

    pub(super) fn note_name(&mut self, variable: usize, name: &str) {
        let node = &mut self.nodes[variable];
        if name.to_lowercase() != node.name.to_lowercase() {
            node.synonyms.insert(name.to_owned());
        }
    }

    /// The variable that a user means by a name.
    pub(super) fn resolve(&self, name: &str) -> Option<usize> {
        let is_called = |other: &String| other.to_lowercase() == name.to_lowercase();
        let known = self.by_name.get(name).or_else(|| self.by_name.get(&name.to_lowercase())).copied();
        known
            .or_else(|| self.matching(name))
            .or_else(|| self.nodes.iter().position(|node| is_called(&node.name) || node.synonyms.iter().any(is_called)))
    }

    /// Every mention in a sentence; they may overlap.
    pub(super) fn find(&self, sentence: &str) -> Vec<(Range<usize>, usize)> {
        let words: Vec<_> = word_spans(sentence).collect();
        let spans =
            (0..words.len()).flat_map(|at| words[at..].iter().take(self.longest + 1).map(move |last| (at, last)));
        let spans = spans.map(|(first, last)| words[first].start..last.end);
        spans.filter_map(|span| Some((span.clone(), self.matching(&sentence[span])?))).collect()
    }

    fn matching(&self, text: &str) -> Option<usize> {
        let fits = |name: &str| {
            let keeps_case = !is_symbol(name) || text.trim_end_matches('s').chars().all(|c| !c.is_lowercase());
            keeps_case && text.chars().all(|c| !",;:()".contains(c) || name.contains(c))
        };
        let holders = self.names.get(&key(text))?.iter().filter(|(name, _)| fits(name));
        holders.min_by_key(|(name, _)| (name != text, name.to_lowercase() != text.to_lowercase())).map(|held| held.1)
    }
}

fn is_symbol(name: &str) -> bool {
    let letters = name.chars().filter(|c| c.is_alphabetic());
    name.len() <= MAX_SYMBOL_LETTERS
        && letters.clone().count() == name.len()
        && letters.into_iter().all(char::is_uppercase)
}

/// The same for "IL-6 levels" and "il6 level".
fn key(name: &str) -> String {
    let mut key = String::new();
    for word in word_spans(name).map(|span| name[span].to_lowercase()) {
        let is_joined = key.ends_with(char::is_numeric) != word.starts_with(char::is_numeric);
        key.extend([if is_joined { "" } else { " " }, &singular(&word)]);
    }
    key.trim_start().to_owned()
}
