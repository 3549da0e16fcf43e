use std::path::PathBuf;

use anyhow::Result;
use kglm_causal::{Contexts, Evaluation, Instance, Method, Score, Settings, Share};

use super::options::{BRACKETS_UNUSED, PromptArgs, TrainingArgs};
use super::reporter::reporter;
use crate::Globals;
use crate::graph_args::GraphArgs;
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// Sentences with a pair and a label each, or "demo" for a few built-in, model-labelled ones; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    data: Vec<PathBuf>,
    /// Score on these rows, instead of on folds of the data
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The methods to compare, with commas between: probe, blend, prompt, fine-tune, in-context, zero-shot, tf-idf [default: as in `causal train`]
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// The contexts to compare, with commas between: none, given, neighbors, common-neighbors, metapaths, or several
    /// joined by + [default: none, and common-neighbors if there is a graph]
    #[arg(long, value_delimiter = ',')]
    structure: Vec<Contexts>,
    /// How many folds to cut the data into
    #[arg(long, value_name = "N", default_value_t = 5, conflicts_with = "test", value_parser = clap::value_parser!(u16).range(2..))]
    folds: u16,
    /// How many seeds to repeat with, counting up from --seed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    seeds: u16,
    /// How much of your real text is causal; precision and recall are also given for that
    #[arg(long, default_value = "10%")]
    share: Share,
    /// A folder for the scores and their drawing. Run again with it, an interrupted evaluation resumes
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    prompt: PromptArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let data = super::read_labelled(&args.data)?;
    let test = args.test.map(|test| super::read_labelled(&[test])).transpose()?;
    let graph = args.graph.open()?;
    let structures = if args.structure.is_empty() { usual_structures(graph.is_some(), &data) } else { args.structure };
    let asks_for_brackets = args.prompt.asks_for_brackets();
    let shared = args.prompt.apply(args.training.settings(globals.seed));
    let mut candidates = Vec::new();
    for method in if args.method.is_empty() { vec![shared.method] } else { args.method } {
        candidates.extend(structures.iter().cloned().map(|contexts| Settings { method, contexts, ..shared.clone() }));
    }
    let evaluation = Evaluation {
        folds: args.folds.into(),
        seeds: (0..args.seeds).map(|offset| globals.seed.wrapping_add(offset.into())).collect(),
        shots: args.training.shots(),
        share: args.share,
        folder: args.output,
        device: globals.device,
    };
    let report = evaluation.run(&candidates, &data, test.as_deref(), graph.as_ref(), &mut reporter("Evaluating"))?;
    if asks_for_brackets && report.scores().iter().any(|score| score.method == Some(Method::Probe)) {
        output::warn(BRACKETS_UNUSED);
    }

    let [precision_at, recall_at] = ["P", "R"].map(|name| format!("{name} at {:.0}%", 100.0 * args.share.get()));
    let columns =
        ["method (context)", "P", "R", "F1", "sd", "accuracy", "AUROC", &precision_at, &recall_at, "direction"];
    let mut out = Output::new(globals.format, columns.into_iter().chain(["F1 gain", "95% interval", "against"]));
    for score in report.scores() {
        out.record(score, [cells(score)])?;
        score.links.inspect(|links| output::note(format!("{}: {links}", score.name)));
    }
    out.finish()?;
    evaluation.folder.inspect(|folder| output::note(format!("Drawn in {}", folder.join("scores.svg").display())));
    Ok(())
}

/// No context, and beside it whatever context there is.
fn usual_structures(has_graph: bool, data: &[Instance]) -> Vec<Contexts> {
    let has_context = has_graph || data.iter().any(|row| !row.context.is_empty());
    [Contexts::None].into_iter().chain(has_context.then(|| Contexts::usual(has_graph))).collect()
}

fn cells(Score { name, metrics: m, difference, .. }: &Score) -> Vec<String> {
    let percent = |value: Option<f64>| value.map(|value| format!("{:.1}", 100.0 * value)).unwrap_or_default();
    let main = [Some(m.precision), Some(m.recall), Some(m.f1), m.f1_sd, Some(m.accuracy), Some(m.auroc)];
    let more = [m.precision_at_share, Some(m.recall_at_share), m.direction_accuracy];
    let gain = difference.as_ref().map(|gain| {
        [percent(Some(gain.f1)), format!("[{:.1}, {:.1}]", 100.0 * gain.low, 100.0 * gain.high), gain.against.clone()]
    });
    [name.clone()]
        .into_iter()
        .chain(main.into_iter().chain(more).map(percent))
        .chain(gain.unwrap_or_default())
        .collect()
}
