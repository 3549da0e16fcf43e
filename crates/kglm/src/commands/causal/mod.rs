//! `kglm causal`

mod discover;
mod eval;
mod judge;
mod options;
mod predict;
pub mod reporter;
mod train;

use crate::{Globals, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Learn from labelled sentences which pairs are causal
    #[command(after_help = "Example:\n  kglm causal train --data demo --graph demo -o my-model")]
    Train(train::Args),
    /// Judge the pair in each sentence of a file
    #[command(
        after_help = "Example:\n  kglm causal predict --model my-model --data sentences.tsv --share 10% --format csv"
    )]
    Predict(predict::Args),
    /// Measure methods and graph contexts on labelled sentences
    #[command(after_help = "Example:\n  kglm causal eval --data demo --graph demo --method tf-idf --folds 4 -o scores")]
    Eval(eval::Args),
    /// Draw a causal graph from documents, with the evidence for each edge
    #[command(after_help = "Example:\n  kglm causal discover demo --graph demo -o causes.html")]
    Discover(discover::Args),
}

impl Command {
    pub fn run(self, globals: &Globals) -> anyhow::Result<Outcome> {
        match self {
            Self::Train(args) => train::run(args, globals),
            Self::Predict(args) => predict::run(args, globals),
            Self::Eval(args) => eval::run(args, globals),
            Self::Discover(args) => discover::run(args, globals),
        }?;
        Ok(Outcome::Done)
    }
}

fn read_labelled(paths: &[std::path::PathBuf]) -> anyhow::Result<Vec<kglm_causal::Instance>> {
    let (instances, warnings) = kglm_causal::read_labelled(paths)?;
    warnings.iter().for_each(crate::output::warn);
    Ok(instances)
}
