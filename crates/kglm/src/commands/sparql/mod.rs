//! The commands that take a steward from a few example queries to a tuned model and its score.

mod augment;
mod check;
mod eval;
mod generate;
mod score;
mod train;

use std::path::{Path, PathBuf};

use kglm_ask::Examples;
use kglm_graph::Graph;
use serde::Serialize;

use crate::{Globals, Outcome, output};

/// More warnings of one kind than this hide the rest of the output.
const MAX_WARNINGS: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the examples that don't parse, return nothing or don't fit the schema
    #[command(after_help = "Example:\n  kglm sparql check --examples examples.json --graph graph.ttl")]
    Check(check::Args),
    /// Make many training pairs from a few examples
    #[command(after_help = "Example:\n  kglm sparql augment --examples examples.json --graph graph.ttl -o pairs.jsonl")]
    Augment(augment::Args),
    /// Tune a local model to write the queries of a graph
    #[command(after_help = "Example:\n  kglm sparql train --examples examples.json --graph graph.ttl -o tuned")]
    Train(Box<train::Args>),
    /// Have a model write a query for each question of a file
    #[command(after_help = "Example:\n  kglm sparql generate --data pairs.jsonl --model tuned -o predictions.jsonl")]
    Generate(generate::Args),
    /// Compare predicted queries with their references
    #[command(after_help = "Example:\n  kglm sparql score --predictions predictions.jsonl --graph graph.ttl")]
    Score(score::Args),
    /// Ask questions with known answers, and list what is right, wrong and declined
    Eval(eval::Args),
}

impl Command {
    pub fn run(self, globals: &Globals) -> anyhow::Result<Outcome> {
        match self {
            Self::Check(args) => check::run(args, globals),
            Self::Augment(args) => augment::run(args, globals),
            Self::Train(args) => train::run(*args, globals),
            Self::Generate(args) => generate::run(args, globals),
            Self::Score(args) => score::run(args, globals),
            Self::Eval(args) => eval::run(args, globals),
        }
    }
}

/// The examples that were named, or else those that the graph's endpoint serves.
fn examples_path(named: Option<PathBuf>, graph: Option<&Graph>) -> anyhow::Result<Option<PathBuf>> {
    Ok(match (named, graph) {
        (None, Some(graph)) => graph.served_examples()?,
        (named, _) => named,
    })
}

fn read_examples(path: &Path, graph: Option<&Graph>) -> anyhow::Result<Examples> {
    let examples = Examples::read(path)?.with_prefixes_of(graph);
    warn_all(&examples.warnings);
    Ok(examples)
}

fn warn_all(warnings: &[String]) {
    warnings.iter().take(MAX_WARNINGS).for_each(output::warn);
    if warnings.len() > MAX_WARNINGS {
        output::warn(format_args!("and {} more like these", warnings.len() - MAX_WARNINGS));
    }
}

fn write_lines(path: &Path, objects: impl IntoIterator<Item: Serialize>) -> anyhow::Result<()> {
    let lines = objects.into_iter().map(|object| Ok(serde_json::to_string(&object)? + "\n"));
    Ok(kglm_files::write(path, lines.collect::<serde_json::Result<String>>()?)?)
}
