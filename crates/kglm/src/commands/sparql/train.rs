use std::num::NonZeroUsize;
use std::path::{self, PathBuf};

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kglm_ask::score::score;
use kglm_ask::tuned::{self, DEFAULT_MODEL, Decoding, Job, Preset, Provenance, Split, Target};
use kglm_ask::{Asker, Examples};
use kglm_graph::Graph;

use super::augment::{Augmentation, schema_pairs, teacher};
use crate::graph_args::GraphArgs;
use crate::tuning_args::TuningArgs;
use crate::{Globals, Outcome, output, progress};

const TARGETS: &[(&str, Target)] =
    &[("compact", Target::Compact), ("commented", Target::Commented), ("sparql", Target::Sparql)];

const SCHEMA_PAIRS: u16 = 4000;

#[derive(clap::Args)]
pub struct Args {
    /// Pairs to train on as they are
    #[arg(long, value_name = "PAIRS", required_unless_present_any = ["examples", "graphs"])]
    data: Option<PathBuf>,
    /// Examples to make pairs from, as `augment` does
    #[arg(long, value_name = "PATH")]
    examples: Option<PathBuf>,
    /// Pairs to write from the schema. With any, the model is given each question's links [default: 4000 with a
    /// --graph, but 0 with --data, --no-run or --preset paper]
    #[arg(long, value_name = "N", hide_short_help = true)]
    schema_pairs: Option<u16>,
    /// The decoder to tune. A folder from an earlier training makes this the second stage
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: String,
    /// The folder for the tuned model. The same command resumes an interrupted run
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Train on this share of the pairs only, after any are held out
    #[arg(long, value_name = "SHARE", value_parser = share, hide_short_help = true)]
    fraction: Option<f64>,
    /// Keep this share of the pairs out of training, and score the model on them
    #[arg(long, value_name = "SHARE", value_parser = share)]
    hold_out: Option<f64>,
    /// Hold out random pairs, or all the pairs of some examples
    #[arg(long, value_parser = one_of(&[("row", Split::Row), ("seed", Split::Seed)]), default_value = "row", requires = "hold_out", hide_short_help = true)]
    split: Split,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    augmentation: Augmentation,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
struct RecipeArgs {
    /// The settings that the options below change
    #[arg(long, value_parser = one_of(&[("default", Preset::Default), ("paper", Preset::Paper)]), default_value = "default", hide_short_help = true)]
    preset: Preset,
    /// What the model is taught to write: a compact notation, that with comments, or whole queries
    #[arg(long, value_parser = one_of(TARGETS), hide_short_help = true)]
    target: Option<Target>,
    /// Passes over the pairs [default: enough to see about 1,200 pairs]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    /// Updates in all, in place of --epochs
    #[arg(long, value_name = "N", conflicts_with = "epochs", hide_short_help = true)]
    steps: Option<NonZeroUsize>,
    #[command(flatten)]
    tuning: TuningArgs,
    /// Pairs in one batch
    #[arg(long, value_name = "N", hide_short_help = true)]
    batch_size: Option<NonZeroUsize>,
    /// Leave out pairs longer than this
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_tokens: Option<usize>,
}

fn one_of<T: Copy + Send + Sync>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |name: String| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("unknown");
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(value)
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| 0.0 < *share && *share <= 1.0).ok_or("give a number above 0 and at most 1")
}

pub fn run(mut args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let mut graph = args.graph.open()?;
    args.examples = super::examples_path(args.examples, graph.as_ref().filter(|_| args.data.is_none()))?;
    let mut pairs = args.pairs(graph.as_ref(), globals.seed)?;
    let uses_schema =
        graph.is_some() && args.data.is_none() && !args.augmentation.no_run && args.recipe.preset == Preset::Default;
    let count = args.schema_pairs.unwrap_or(if uses_schema { SCHEMA_PAIRS } else { 0 });
    let asker =
        (count > 0).then(|| teacher(graph.take(), args.graph.limits(), args.examples.as_deref())).transpose()?;
    if let Some(asker) = &asker {
        pairs.examples.extend(schema_pairs(asker, count, globals.seed)?);
    }
    ensure!(!pairs.examples.is_empty(), "there is no pair to train on: give --examples or --data");
    let graph = asker.as_ref().map(Asker::graph).or(graph.as_ref());
    let (kept, mut held) = tuned::hold_out(pairs.examples, args.hold_out.unwrap_or(0.0), args.split, globals.seed);
    ensure!(!kept.is_empty(), "--hold-out leaves no pair to train on");
    pairs.examples = tuned::fraction(kept, args.fraction.unwrap_or(1.0), globals.seed);
    held.retain(|pair| !pair.sparql.is_empty());

    let linked = asker.as_ref().map(|asker| asker.link_pairs(&pairs)).transpose()?;
    let job = Job { linked: linked.is_some(), ..args.job(globals)? };
    let prepared = job.prepare(linked.as_ref().unwrap_or(&pairs), graph, &mut progress::downloads())?;
    super::warn_all(&prepared.warnings);
    output::note(format_args!("Training on {} pairs, {} tokens an epoch", prepared.pairs, prepared.tokens));
    let model = prepared.train(&args.output, &mut progress::training())?;
    output::note(format_args!("Wrote the model to {}", args.output.display()));

    if !held.is_empty() {
        let predictions = super::generate::predict(&model, asker.as_ref(), &held, &Decoding::default())?;
        super::write_lines(&args.output.join("held-out.jsonl"), &predictions)?;
        let limits = args.graph.limits();
        let [tuned, copied] = [predictions, tuned::copy_nearest(&pairs.examples, &held)]
            .map(|predictions| score(&predictions, graph.zip(Some(&limits))));
        super::warn_all(&tuned.warnings);
        super::score::print(&[("tuned model", tuned), ("nearest training query", copied)], globals)?;
    }
    Ok(Outcome::Done)
}

impl Args {
    fn pairs(&self, graph: Option<&Graph>, seed: u64) -> anyhow::Result<Examples> {
        let given = self.data.iter().map(|path| super::read_examples(path, graph));
        let made = self.examples.iter().map(|path| self.augmentation.pairs(path, graph, self.graph.limits(), seed));
        let mut all = Examples::default();
        for pairs in given.chain(made) {
            let pairs = pairs?;
            all.prefixes.extend(pairs.prefixes.iter());
            all.examples.extend(pairs.examples);
        }
        Ok(all)
    }

    fn job(&self, globals: &Globals) -> anyhow::Result<Job> {
        let RecipeArgs { preset, target, epochs, steps, ref tuning, batch_size, max_tokens } = self.recipe;
        let mut job = Job::new(preset, self.model.clone(), globals.load_options());
        let examples = self.examples.as_ref().map(path::absolute).transpose()?;
        job.provenance = Provenance { sources: self.graph.sources().absolute(), examples };
        job.target = target.unwrap_or(job.target);
        job.max_tokens = max_tokens.unwrap_or(job.max_tokens);
        job.pairs_to_see = if epochs.is_some() { 0 } else { job.pairs_to_see };
        let recipe = &mut job.recipe;
        recipe.seed = globals.seed;
        recipe.epochs = epochs.map_or(recipe.epochs, usize::from);
        recipe.max_steps = steps.map(usize::from).or(recipe.max_steps.filter(|_| epochs.is_none()));
        tuning.apply(recipe, &mut job.load);
        recipe.batch_size = batch_size.map_or(recipe.batch_size, usize::from);
        Ok(job)
    }
}
