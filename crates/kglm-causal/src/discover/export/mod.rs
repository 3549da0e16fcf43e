//! A causal graph in other programs' formats. Names and sentences stay text in each.

mod markup;

use std::collections::HashSet;
use std::path::Path;

use serde_json::json;

use super::{CausalGraph, Edge, analysis};
use crate::{Error, Result};

/// An edge this likely, and on no cycle, is handed to causal-learn as known.
const SURE: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Json,
    /// CSV, or TSV by that extension.
    Table,
    GraphMl,
    Dot,
    Dagitty,
    Svg,
    Html,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "json" => Self::Json,
            "csv" | "tsv" => Self::Table,
            "graphml" => Self::GraphMl,
            "dot" | "gv" => Self::Dot,
            "dagitty" | "dag" => Self::Dagitty,
            "svg" => Self::Svg,
            "html" | "htm" => Self::Html,
            _ => {
                let known = ".json, .csv, .tsv, .graphml, .dot, .dagitty, .svg or .html";
                return Err(Error::Setting(format!(
                    "{}: the name gives the format; end it in {known}",
                    path.display()
                )));
            }
        })
    }
}

impl CausalGraph {
    /// In the [`Format`] that the file's name gives.
    pub fn write(&self, path: &Path) -> Result<()> {
        let text = match Format::of(path)? {
            Format::Table => return Ok(kglm_files::write_table(path, &self.rows())?),
            Format::Json => json!(self).to_string() + "\n",
            Format::GraphMl => self.graphml(),
            Format::Dot => self.dot(),
            Format::Dagitty => self.dagitty(),
            Format::Svg => self.svg(),
            Format::Html => self.html(),
        };
        Ok(kglm_files::write(path, text)?)
    }

    /// The required and forbidden edges, as JSON for causal-learn's `BackgroundKnowledge`.
    pub fn write_knowledge(&self, path: &Path) -> Result<()> {
        let cyclic: HashSet<_> = analysis::cyclic(&analysis::directed(&self.edges)).into_iter().collect();
        let is_free = |edge: &&Edge| !cyclic.contains(&(&*edge.source, &*edge.target));
        let sure = self
            .edges
            .iter()
            .filter(|edge| edge.required || (edge.directed && edge.probability >= SURE && is_free(edge)));
        let required: Vec<_> = sure.map(|edge| [&edge.source, &edge.target]).collect();
        let mut forbidden: Vec<_> = self.method.demands.forbidden.iter().map(|arrow| arrow.each_ref()).collect();
        forbidden
            .extend(required.iter().map(|&[cause, effect]| [effect, cause]).filter(|arrow| !required.contains(arrow)));
        forbidden.sort();
        forbidden.dedup();
        let knowledge = json!({ "version": super::VERSION, "required": required, "forbidden": forbidden });
        Ok(kglm_files::write(path, knowledge.to_string() + "\n")?)
    }

    /// A row for each sentence of each edge.
    fn rows(&self) -> Vec<Vec<String>> {
        let header = [
            "source",
            "target",
            "probability",
            "directed",
            "documents",
            "stance",
            "sentence",
            "document",
            "pmid",
            "year",
        ];
        let mut rows = vec![header.map(String::from).to_vec()];
        for edge in &self.edges {
            let own = [
                edge.source.clone(),
                edge.target.clone(),
                format!("{:.4}", edge.probability),
                edge.directed.to_string(),
                edge.documents.to_string(),
            ];
            rows.extend(edge.evidence.iter().map(|evidence| {
                let (citation, stance) =
                    (evidence.citation.clone(), if evidence.supports { "supports" } else { "contradicts" });
                let year = citation.year.map(|year| year.to_string()).unwrap_or_default();
                let sentence = [
                    stance.to_owned(),
                    evidence.sentence.clone(),
                    citation.document,
                    citation.pmid.unwrap_or_default(),
                    year,
                ];
                [own.clone(), sentence].concat()
            }));
            if edge.evidence.is_empty() {
                rows.push([own, ["required", "", "", "", ""].map(String::from)].concat());
            }
        }
        rows
    }

    fn dot(&self) -> String {
        let line = |edge: &Edge| {
            let (source, target, ends) =
                (quoted(&edge.source), quoted(&edge.target), if edge.directed { "forward" } else { "none" });
            format!("  {source} -> {target} [label=\"{:.2}\", dir={ends}];\n", edge.probability)
        };
        format!(
            "digraph causes {{\n  rankdir=LR;\n  node [shape=box, style=rounded];\n{}}}\n",
            self.edges.iter().map(line).collect::<String>()
        )
    }

    fn dagitty(&self) -> String {
        let roles =
            self.effect.iter().flat_map(|effect| [(&effect.exposure, "exposure"), (&effect.outcome, "outcome")]);
        let roles = roles.map(|(name, role)| format!("{} [{role}]\n", quoted(name)));
        let arrow = |edge: &Edge| if edge.directed { "->" } else { "--" };
        let edges = self
            .edges
            .iter()
            .map(|edge| format!("{} {} {}\n", quoted(&edge.source), arrow(edge), quoted(&edge.target)));
        let kind = if self.edges.iter().all(|edge| edge.directed) { "dag" } else { "pdag" };
        format!("{kind} {{\n{}}}\n", roles.chain(edges).collect::<String>())
    }
}

/// A string in DOT, whose syntax DAGitty shares.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " "))
}
