//! Example questions with their queries, from the files that people keep them in.

mod records;
mod shacl;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use kglm_files::Error;
use kglm_sparql::{Kind, Prefixes, Query, tokens};
use serde::{Deserialize, Serialize};

pub type ExamplesError = Error;

const EXTENSIONS: &[&str] = &["rq", "sparql", "ttl", "json", "jsonl", "yaml", "yml", "csv", "tsv"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub id: String,
    pub question: String,
    pub sparql: String,
    /// The id of the example that this one was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<String>,
    /// The file, and the place in it, for messages.
    #[serde(skip)]
    pub origin: String,
}

#[derive(Clone, Debug, Default)]
pub struct Examples {
    pub examples: Vec<Example>,
    /// For the prefixes that an example uses without declaring: those declared beside it, or by the other examples.
    pub prefixes: Prefixes,
    pub warnings: Vec<String>,
    prefix_files: HashSet<PathBuf>,
}

impl Examples {
    /// Reads a file, or every file under a folder. An entry with no question or no query is left out with a warning.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::gather(path)?.finish(path, true)
    }

    /// Like [`Examples::read`], but a question needs no query.
    pub fn read_questions(path: &Path) -> Result<Self, Error> {
        Self::gather(path)?.finish(path, false)
    }

    /// Reads JSON or JSON Lines that is already in memory. `name` stands for it in messages.
    pub fn from_json(name: &str, text: &str) -> Result<Self, Error> {
        let mut all = Self::default();
        records::read_json(Path::new(name), text, &mut all)?;
        all.finish(Path::new(name), true)
    }

    pub fn parse(&self, example: &Example) -> Result<Query, kglm_sparql::Error> {
        Query::parse_with(&example.sparql, &self.prefixes)
    }

    /// Lets the examples use the graph's prefixes too.
    pub fn with_prefixes_of(mut self, graph: Option<&kglm_graph::Graph>) -> Self {
        self.prefixes.extend(graph.iter().flat_map(|graph| graph.prefixes()).cloned());
        self
    }

    fn gather(path: &Path) -> Result<Self, Error> {
        let mut all = Self::default();
        if !path.is_dir() {
            all.add_file(path)?;
            return Ok(all);
        }
        let is_example = |file: &PathBuf| EXTENSIONS.contains(&kglm_files::extension(file).as_str());
        for file in kglm_files::files_under(path)?.into_iter().filter(is_example) {
            if let Err(error) = all.add_file(&file) {
                all.warnings.push(format!("left out {error}"));
            }
        }
        Ok(all)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let text = || kglm_files::read_to_string(path);
        match kglm_files::extension(path).as_str() {
            "rq" | "sparql" => self.examples.push(commented_query(path, text()?)),
            "ttl" => shacl::read(path, self)?,
            "yaml" | "yml" => records::read_yaml(path, &text()?, self)?,
            "json" | "jsonl" | "ndjson" => records::read_json(path, &text()?, self)?,
            _ => records::read_table(path, self)?,
        }
        Ok(())
    }

    fn finish(mut self, path: &Path, needs_query: bool) -> Result<Self, Error> {
        let mut ids = HashSet::new();
        for (index, mut example) in std::mem::take(&mut self.examples).into_iter().enumerate() {
            example.question = example.question.split_whitespace().collect::<Vec<_>>().join(" ");
            if example.question.is_empty() || (needs_query && example.sparql.trim().is_empty()) {
                let missing = if example.question.is_empty() { "question" } else { "query" };
                self.warnings.push(format!("left out {}: it has no {missing}", example.origin));
                continue;
            }
            if example.id.is_empty() {
                example.id = (index + 1).to_string();
            }
            if !ids.insert(example.id.clone()) {
                example.id = format!("{}#{}", example.id, index + 1);
            }
            self.examples.push(example);
        }
        if self.examples.is_empty() {
            let cause = self.warnings.first().map(|warning| format!(" ({warning})")).unwrap_or_default();
            let wanted = if needs_query { "a `question` and a `sparql`" } else { "a `question`" };
            return Err(Error::invalid(path, None, format!("no examples found{cause}; each needs {wanted}")));
        }
        let mut prefixes = shared_prefixes(self.examples.iter().map(|example| example.sparql.as_str()));
        prefixes.extend(self.prefixes.iter());
        Ok(Self { prefixes, ..self })
    }
}

/// The commonest namespace of each prefix that the examples declare. One example's slip can't spoil a well-known one.
pub(crate) fn shared_prefixes<'a>(queries: impl Iterator<Item = &'a str>) -> Prefixes {
    let (well_known, mut counts) = (Prefixes::well_known(), BTreeMap::<_, usize>::new());
    for query in queries {
        for (name, namespace) in Prefixes::declared_in(query).iter() {
            *counts.entry((name.to_owned(), namespace.to_owned())).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|((name, _), _)| well_known.get(name).is_none()).collect();
    counts.sort_by_key(|(_, count)| *count);
    counts.into_iter().map(|(declaration, _)| declaration).collect()
}

/// A query whose question is in the comments before its SELECT: the one marked as such, or else all of them.
fn commented_query(path: &Path, text: String) -> Example {
    let tokens = tokens(&text);
    let before_form = tokens.iter().take_while(|token| !token.is_any(&["SELECT", "ASK", "CONSTRUCT", "DESCRIBE"]));
    let comments: Vec<_> = before_form.filter(|token| token.kind == Kind::Comment).collect();
    let lines = || comments.iter().map(|comment| comment.text.trim_start_matches(['#', '+']).trim());
    let marked = ["question", "summary", "title"].iter().find_map(|key| {
        lines().filter_map(|line| line.split_once(':')).find(|(name, _)| name.trim().eq_ignore_ascii_case(key))
    });
    let question = marked.map_or_else(|| lines().collect::<Vec<_>>().join(" "), |(_, question)| question.to_owned());
    // Left in, the question would be copied into every pair made from this query.
    let kept = tokens.iter().filter(|token| !comments.contains(token));
    let sparql = kept.map(|token| token.text).collect::<String>().trim().to_owned();
    Example { id: stem(path), question, sparql, seed: None, origin: path.display().to_string() }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
