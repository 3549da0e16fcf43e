use std::path::PathBuf;

use anyhow::Result;
use kglm_causal::{Classifier, Contexts, Knowledge, Method, Settings, take_shots};
use serde_json::json;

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
    /// The folder to write the classifier to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// probe, blend, prompt, fine-tune, in-context, zero-shot or tf-idf [default: probe; blend with over 500 rows or an option for tuning]
    #[arg(long)]
    method: Option<Method>,
    /// The context: neighbors, common-neighbors, metapaths, several joined by +, or none [default: common-neighbors]
    #[arg(long)]
    structure: Option<Contexts>,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    prompt: PromptArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let mut rows = super::read_labelled(&args.data)?;
    if let Some(shots) = args.training.shots() {
        rows = take_shots(&rows, shots, globals.seed);
        if rows.len() / 2 < shots {
            output::warn(format!("a class has fewer than {shots} rows; all are used"));
        }
    }
    let graph = args.graph.open()?;
    let contexts = args.structure.unwrap_or(Contexts::usual(graph.is_some()));
    let asks_for_brackets = args.prompt.asks_for_brackets();
    let settings = args.prompt.apply(args.training.settings(globals.seed));
    let settings = Settings { method: args.method.unwrap_or(settings.method), contexts, ..settings };
    let mut knowledge = Knowledge::new(graph.as_ref(), &settings)?;
    knowledge.add_to(&mut rows)?;
    knowledge.counts().inspect(|counts| output::note(counts));

    let (sources, observer) = (args.graph.sources(), &mut reporter("Training"));
    let classifier = Classifier::train_into(&args.output, &sources, &settings, &rows, globals.device, observer)?;
    if asks_for_brackets && classifier.settings().method == Method::Probe {
        output::warn(BRACKETS_UNUSED);
    }

    let held_out = classifier.held_out();
    match held_out {
        Some(_) => {
            output::note("The held-out AUROC is a rough guide (0.5 is chance); `kglm causal eval` measures more.")
        }
        None => output::note("The probabilities are not calibrated, so they may be far too sure."),
    }
    let folder = args.output.display().to_string();
    let summary = json!({
        "folder": folder,
        "rows": rows.len(),
        "share": classifier.share(),
        "held_out": held_out,
        "learned_direction": classifier.learned_direction(),
        "links": knowledge.counts(),
    });
    let auroc = held_out.map(|held_out| format!("{:.2}", held_out.auroc)).unwrap_or_default();
    let mut out = Output::new(globals.format, ["folder", "rows", "causal share", "held-out AUROC"]);
    out.record(&summary, [[folder, rows.len().to_string(), format!("{:.2}", classifier.share().get()), auroc]])?;
    out.finish()
}
