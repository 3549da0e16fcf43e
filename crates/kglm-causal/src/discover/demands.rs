//! What the user wants of the final graph.

use std::path::Path;

use kglm_files::Table;
use serde::Serialize;

use super::Variables;
use crate::{Error, Result};

const SOURCE: &[&str] = &["source", "cause", "from"];
const TARGET: &[&str] = &["target", "effect", "to"];

/// A cause and its effect, by name.
pub type Arrow = [String; 2];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Demands {
    /// Edges less likely than this are left out.
    pub threshold: f64,
    pub min_documents: usize,
    pub acyclic: bool,
    pub required: Vec<Arrow>,
    pub forbidden: Vec<Arrow>,
    /// An exposure and an outcome, whose confounders and mediators are wanted.
    pub effect: Option<Arrow>,
}

/// Reads `cause->effect`, a table with the columns source and target, or the JSON of an earlier run.
pub fn read_arrows(arrow_or_file: &str) -> Result<Vec<Arrow>> {
    let path = Path::new(arrow_or_file);
    if let Some((cause, effect)) = arrow_or_file.split_once("->").filter(|_| !path.exists()) {
        return Ok(vec![[cause, effect].map(|name| name.trim().to_owned())]);
    }
    if arrow_or_file != "-" && !path.exists() {
        return Err(Error::Setting(format!("{arrow_or_file} is neither a file nor an edge such as \"cause->effect\"")));
    }
    if kglm_files::extension(path) == "json"
        && let Ok(serde_json::Value::Object(graph)) = kglm_files::read_to_string(path)?.parse()
        && let Some(edges) = graph.get("edges").and_then(|edges| edges.as_array())
    {
        let arrow = |edge: &serde_json::Value| Some([edge["source"].as_str()?.into(), edge["target"].as_str()?.into()]);
        let invalid = || kglm_files::Error::invalid(path, None, "an edge has no source or no target").into();
        return edges.iter().map(arrow).collect::<Option<_>>().ok_or_else(invalid);
    }
    let mut table = Table::open(path, &[SOURCE, TARGET].concat())?;
    let (columns, mut arrows) = ([table.require(SOURCE)?, table.require(TARGET)?], Vec::new());
    while let Some(row) = table.next_row()? {
        let arrow = columns.map(|column| row.get(column).to_owned());
        if arrow.iter().any(String::is_empty) {
            return Err(row.error("an edge needs both a source and a target").into());
        }
        arrows.push(arrow);
    }
    Ok(arrows)
}

impl Demands {
    /// The same demands in the variables' own names. Unknown names and contradictions are refused.
    pub(super) fn resolved(&self, variables: &Variables) -> Result<Self> {
        let name = |name: &String| {
            let unknown = || Error::Setting(format!("\"{name}\" is not among the variables; check its spelling"));
            variables.resolve(name).map(|variable| variables.nodes[variable].name.clone()).ok_or_else(unknown)
        };
        let arrow = |[cause, effect]: &Arrow| Ok([name(cause)?, name(effect)?]);
        let resolved = Self {
            required: self.required.iter().map(arrow).collect::<Result<_>>()?,
            forbidden: self.forbidden.iter().map(arrow).collect::<Result<_>>()?,
            effect: self.effect.as_ref().map(arrow).transpose()?,
            ..self.clone()
        };
        resolved.check()?;
        Ok(resolved)
    }

    pub(super) fn check(&self) -> Result<()> {
        let refuse = |[cause, effect]: &Arrow, why: &str| Err(Error::Setting(format!("{cause} -> {effect} {why}")));
        if let Some(arrow) = self.required.iter().find(|arrow| self.forbidden.contains(arrow)) {
            return refuse(arrow, "is both required and forbidden; drop one of the two");
        }
        if let Some(arrow) = self.required.iter().chain(&self.effect).find(|[cause, effect]| cause == effect) {
            return refuse(arrow, "has one variable at both ends; name two");
        }
        let mut graph = super::analysis::Directed::new();
        match self.required.iter().find(|[cause, effect]| !super::analysis::add_unless_cycle(&mut graph, cause, effect))
        {
            Some(arrow) if self.acyclic => {
                refuse(arrow, "closes a cycle of required edges, so the graph can't be acyclic")
            }
            _ => Ok(()),
        }
    }
}
