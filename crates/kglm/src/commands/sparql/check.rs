use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Context;
use kglm_ask::audit::{Fault, audit};

use crate::graph_args::GraphArgs;
use crate::output::{self, Output};
use crate::{Globals, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Questions with their queries: JSON, JSON Lines, YAML, a table, .rq, SHACL, or a folder of them [default: an endpoint's own]
    #[arg(long, value_name = "PATH")]
    examples: Option<PathBuf>,
    /// Don't run the queries: the graph is only a schema, such as a VoID file
    #[arg(long)]
    no_run: bool,
    #[command(flatten)]
    graph: GraphArgs,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let graph = args.graph.open()?;
    let path =
        super::examples_path(args.examples, graph.as_ref())?.context("name the examples with --examples PATH")?;
    let examples = super::read_examples(&path, graph.as_ref())?;
    let findings = audit(&examples, graph.as_ref(), (!args.no_run).then(|| args.graph.limits()).as_ref());
    let mut out = Output::new(globals.format, ["id", "problem", "fix"]);
    for finding in &findings {
        out.record(finding, [[&finding.id, &finding.problem, &finding.fix]])?;
    }
    out.finish()?;
    let faulty = findings.iter().filter(|finding| !matches!(finding.fault, Fault::NotStandard | Fault::NotRun));
    let faulty: HashSet<_> = faulty.map(|finding| &finding.id).collect();
    let limit = if graph.is_none() { "; give --graph to check their terms and run them too" } else { "" };
    output::note(format_args!("{} of {} examples need a fix{limit}", faulty.len(), examples.examples.len()));
    Ok(Outcome::Done)
}
