//! The classifier of the commands that judge pairs.

use std::path::Path;

use anyhow::{Result, ensure};
use kglm_causal::{Classifier, Contexts, Preset, Settings};
use kglm_graph::Sources;

use super::options::PromptArgs;
use super::reporter::reporter;
use crate::graph_args::GraphArgs;
use crate::{Globals, output};

#[derive(clap::Args, Default)]
pub struct JudgeArgs {
    /// A folder that `causal train` wrote. Any other model, or a server's URL, is asked zero-shot [default: google/flan-t5-base]
    #[arg(long)]
    pub model: Option<String>,
    /// The context: neighbors, common-neighbors, metapaths, several joined by +, or none [default: as in training]
    #[arg(long)]
    structure: Option<Contexts>,
    #[command(flatten)]
    prompt: PromptArgs,
}

pub struct Judge {
    pub classifier: Classifier,
    /// The classifier's, with the context that was asked for.
    pub settings: Settings,
    /// The graph that was named, or else the one that the classifier remembers.
    pub sources: Sources,
}

impl JudgeArgs {
    pub fn load(self, graph: &GraphArgs, globals: &Globals) -> Result<Judge> {
        let (given, observer) = (graph.sources(), &mut reporter("Loading"));
        let folder = self.model.as_deref().map(Path::new).filter(|folder| Classifier::is_saved_in(folder));
        let classifier = if let Some(folder) = folder {
            let advice = "a trained classifier keeps its prompt; give prompt options to `causal train`";
            ensure!(self.prompt == PromptArgs::default(), advice);
            Classifier::load(folder, globals.device, observer)?
        } else {
            let contexts = self.structure.clone().unwrap_or(Contexts::usual(!given.is_empty()));
            let usual = self.prompt.apply(Settings::new(Preset::Default, globals.seed));
            let classifier =
                Classifier::zero_shot(&Settings { model: self.model, contexts, ..usual }, globals.device, observer)?;
            let model = classifier.settings().model();
            output::warn(format!(
                "no trained classifier was given, so {model} judges zero-shot; `causal train` makes a better one"
            ));
            classifier
        };
        let mut settings = classifier.settings().clone();
        settings.contexts = self.structure.unwrap_or(settings.contexts);
        let sources = if given.is_empty() { classifier.graph().clone() } else { given };
        Ok(Judge { classifier, settings, sources })
    }
}
