use anyhow::{Result, ensure};
use kglm_graph::{Graph, OpenOptions, Summary};
use serde::Serialize;

use crate::graph_args::{self, GraphArgs};
use crate::output::Output;
use crate::{Globals, Outcome};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kglm index --graph nodes.tsv --graph edges.tsv.gz --aliases aliases.tsv")]
pub struct Args {
    /// Build the index even if it is up to date; for an endpoint, forget all that was read from it
    #[arg(long)]
    rebuild: bool,
    /// From an endpoint, copy the names of this class's instances; may be repeated [default: every class of up to 500,000]
    #[arg(long)]
    class: Vec<String>,
    /// List what each property connects, in place of the summary
    #[arg(long)]
    schema: bool,
    #[command(flatten)]
    graph: GraphArgs,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    summary: Summary,
    classes: usize,
    properties: usize,
}

pub fn run(args: Args, globals: &Globals) -> Result<Outcome> {
    let sources = args.graph.sources();
    ensure!(!sources.graphs.is_empty(), "name the graph to index with --graph FILE");
    let graph = graph_args::open(
        &sources,
        OpenOptions {
            rebuild: args.rebuild,
            copy_names: (!args.schema).then_some(&args.class),
            ..args.graph.options()
        },
    )?;
    graph.check_queryable()?;
    if args.schema { list_schema(&graph, globals) } else { summarise(&graph, globals) }?;
    Ok(Outcome::Done)
}

fn summarise(graph: &Graph, globals: &Globals) -> Result<()> {
    let (summary, schema) = (graph.summary(), graph.schema());
    let classes = schema.classes.iter().filter(|class| !class.builtin).count();
    let properties = schema.properties.iter().filter(|property| !property.builtin).count();
    let row = [
        summary.triples.to_string(),
        summary.names.to_string(),
        classes.to_string(),
        properties.to_string(),
        format!("{:.1}", summary.bytes as f64 / 1e6),
        summary.path.as_ref().map_or_else(|| "in memory".to_owned(), |path| path.display().to_string()),
    ];
    let mut out = Output::new(globals.format, ["triples", "names", "classes", "properties", "megabytes", "index"]);
    out.record(&Report { summary, classes, properties }, [row])?;
    out.finish()
}

fn list_schema(graph: &Graph, globals: &Globals) -> Result<()> {
    let mut out = Output::new(globals.format, ["subject", "property", "object", "triples", "iri"]);
    for row in graph.schema().rows() {
        out.record(&row, [[&row.subject, &row.property, &row.object, &row.triples.to_string(), &row.iri]])?;
    }
    out.finish()
}
