use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use kglm_ask::augment::{Amounts, Options, augment};
use kglm_ask::{Asker, Example, Examples};
use kglm_graph::{Graph, Limits};
use kglm_sparql::Style;
use serde_json::json;

use crate::graph_args::GraphArgs;
use crate::{Globals, Outcome, output};

#[derive(clap::Args)]
pub struct Args {
    /// Questions with their queries: JSON, JSON Lines, YAML, a table, .rq, SHACL, or a folder of them
    #[arg(long, value_name = "PATH", required_unless_present_any = ["schema_pairs", "graphs"])]
    examples: Option<PathBuf>,
    /// Also write this many pairs from the schema alone. A question to decline has an empty query
    #[arg(long, value_name = "N", default_value_t = 0)]
    schema_pairs: u16,
    /// Where the pairs go, as JSON Lines
    #[arg(short, long, value_name = "PAIRS.jsonl")]
    output: PathBuf,
    /// Write `prompt` and `completion`, as TRL's trainer reads them
    #[arg(long, hide_short_help = true)]
    trl: bool,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    augmentation: Augmentation,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pairs from each example")]
pub struct Augmentation {
    /// original, original-comments, random-vars, meaningful-vars or meaningful-vars-comments
    #[arg(long, default_value_t, hide_short_help = true)]
    style: Style,
    /// The most pairs that ask for more attributes
    #[arg(long, value_name = "N", default_value_t = Amounts::default().properties, hide_short_help = true)]
    properties: u16,
    /// The most that ask for an attribute of a neighbour
    #[arg(long, value_name = "N", default_value_t = Amounts::default().neighbors, hide_short_help = true)]
    neighbors: u16,
    /// The most with other entities and values
    #[arg(long, value_name = "N", default_value_t = Amounts::default().swaps, hide_short_help = true)]
    swaps: u16,
    /// The most that are reworded too
    #[arg(long, value_name = "N", default_value_t = Amounts::default().rewordings, hide_short_help = true)]
    rewordings: u16,
    /// Don't run the pairs: the graph is only a schema, such as a VoID file
    #[arg(long)]
    pub no_run: bool,
}

impl Augmentation {
    pub fn pairs(&self, path: &Path, graph: Option<&Graph>, limits: Limits, seed: u64) -> anyhow::Result<Examples> {
        let mut examples = super::read_examples(path, graph)?;
        if graph.is_none() {
            output::warn("with no --graph the examples are only restyled and reworded, and none is run");
        }
        let Self { style, properties, neighbors, swaps, rewordings, no_run } = *self;
        let amounts = Amounts { properties, neighbors, swaps, rewordings };
        let options = Options { style, amounts, limits: graph.filter(|_| !no_run).map(|_| limits), seed };
        let made = augment(&examples, graph.unwrap_or(&Graph::from_turtle("")?), &options);
        super::warn_all(&made.warnings);
        ensure!(
            !made.pairs.is_empty(),
            "no example can be used: `kglm sparql check` says why, and --no-run is for a graph that is only a schema"
        );
        output::note(format_args!(
            "{} pairs from {} of {} examples; dropped {} that returned nothing or repeated another",
            made.pairs.len(),
            examples.examples.len() - made.warnings.len(),
            examples.examples.len(),
            made.dropped
        ));
        examples.examples = made.pairs;
        Ok(examples)
    }
}

/// What writes pairs from the schema and links their questions, with the words that the examples teach it.
pub fn teacher(graph: Option<Graph>, limits: Limits, examples: Option<&Path>) -> anyhow::Result<Asker> {
    let mut asker = Asker::new(graph.context("pairs from the schema need a --graph")?, limits)?;
    if let Some(path) = examples {
        asker.set_examples(&Examples::read(path)?.with_prefixes_of(Some(asker.graph())))?;
    }
    Ok(asker)
}

pub fn schema_pairs(asker: &Asker, count: u16, seed: u64) -> anyhow::Result<Vec<Example>> {
    let pairs = asker.practice_pairs(count.into(), seed)?;
    let declined = pairs.iter().filter(|pair| pair.sparql.is_empty()).count();
    output::note(format_args!("{} pairs from the schema, of which {declined} are questions to decline", pairs.len()));
    Ok(pairs)
}

pub fn run(mut args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let graph = args.graph.open()?;
    args.examples = super::examples_path(args.examples, graph.as_ref())?;
    ensure!(args.examples.is_some() || args.schema_pairs > 0, "give --examples PATH, or --schema-pairs N");
    let mut pairs = Vec::new();
    if let Some(path) = &args.examples {
        pairs = args.augmentation.pairs(path, graph.as_ref(), args.graph.limits(), globals.seed)?.examples;
    }
    if args.schema_pairs > 0 {
        let asker = teacher(graph, args.graph.limits(), args.examples.as_deref())?;
        pairs.extend(schema_pairs(&asker, args.schema_pairs, globals.seed)?);
    }
    if args.trl {
        let prompt = kglm_ask::tuned::prompt;
        let rows = pairs.iter().map(|pair| json!({"prompt": prompt(&pair.question), "completion": pair.sparql}));
        super::write_lines(&args.output, rows)?;
    } else {
        super::write_lines(&args.output, &pairs)?;
    }
    Ok(Outcome::Done)
}
