use std::path::PathBuf;

use anyhow::Result;
use kglm_causal::{Contexts, Knowledge, Labels, Prediction, Reader, Shard, Share, estimate_share};
use serde_json::{Map, Value, json};

use super::judge::{Judge, JudgeArgs};
use super::reporter::reporter;
use crate::Globals;
use crate::graph_args::GraphArgs;
use crate::output::{self, Output};

const COLUMNS: [&str; 6] = ["e1", "e2", "causal", "probability", "direction", "context"];

#[derive(clap::Args)]
pub struct Args {
    /// Sentences with a pair each; - is standard input
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// How much of your data is causal, such as 10%, or "estimate" [default: as much as in training]
    #[arg(long, value_parser = share)]
    share: Option<ShareArg>,
    /// Judge only every nth row, from the ith, as one of a cluster's n jobs
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

#[derive(Clone, Copy)]
enum ShareArg {
    Known(Share),
    Estimate,
}

fn share(text: &str) -> kglm_causal::Result<ShareArg> {
    if text == "estimate" { Ok(ShareArg::Estimate) } else { text.parse().map(ShareArg::Known) }
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let mut reader = Reader::open(&args.data, Labels::Ignored)?;
    let Judge { classifier, settings, sources } = args.judge.load(&args.graph, globals)?;
    let uses_graph = matches!(settings.contexts, Contexts::Graph(_));
    if !uses_graph && !args.graph.sources().is_empty() {
        output::warn("the graph is not used, since no structure is; --structure chooses one");
    }
    let graph = (uses_graph && !sources.is_empty()).then(|| args.graph.open_sources(&sources)).transpose()?;
    let knowledge = || Knowledge::new(graph.as_ref(), &settings);

    let share = match args.share {
        Some(ShareArg::Known(share)) => share,
        Some(ShareArg::Estimate) => {
            let observer = &mut reporter("Estimating the share");
            let share = estimate_share(&classifier, &args.data, &mut knowledge()?, globals.seed, observer)?;
            output::note(format!("An estimated {:.1}% of the pairs are causal.", 100.0 * share.get()));
            share
        }
        None => {
            let percent = 100.0 * classifier.share().get();
            output::note(format!(
                "Probabilities assume that {percent:.0}% of pairs are causal; --share corrects that."
            ));
            classifier.share()
        }
    };
    if args.share.is_some() && classifier.held_out().is_none() {
        output::warn("this classifier's probabilities are not calibrated, so correcting them for a share is rough");
    }

    let columns = columns(args.shard.is_some(), reader.other_columns());
    let mut out = Output::new(globals.format, &columns);
    let mut knowledge = knowledge()?;
    for batch in classifier.predict(
        &mut reader,
        args.shard.unwrap_or_default(),
        &mut knowledge,
        share,
        &mut reporter("Predicting"),
    ) {
        for prediction in batch? {
            let values = values(prediction, args.shard.is_some());
            let cells: Vec<_> = values.iter().map(cell).collect();
            out.record(&columns.iter().cloned().zip(values).collect::<Map<_, _>>(), [cells])?;
        }
        out.flush()?;
    }
    out.finish()?;
    reader.warnings().iter().chain(&classifier.warnings()).for_each(output::warn);
    knowledge.counts().inspect(|counts| output::note(counts));
    Ok(())
}

/// The results' names, then the input's. An input column with a name that is taken gets `input_` before it.
fn columns(numbered: bool, others: Vec<String>) -> Vec<String> {
    let mut columns: Vec<_> = COLUMNS.into_iter().chain(numbered.then_some("row")).map(String::from).collect();
    for mut name in others {
        while columns.iter().any(|taken| taken.eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "input_");
        }
        columns.push(name);
    }
    columns
}

fn values(Prediction { row, instance, judgement }: Prediction, numbered: bool) -> Vec<Value> {
    let [e1, e2] = instance.entities().each_ref().map(|entity| json!(entity.name));
    let judged = [json!(judgement.causal), json!(judgement.probability), json!(judgement.direction)];
    let own = [e1, e2].into_iter().chain(judged).chain([json!(instance.context)]).chain(numbered.then(|| json!(row)));
    own.chain(instance.other_cells.into_iter().map(Value::from)).collect()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => format!("{:.4}", number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}
