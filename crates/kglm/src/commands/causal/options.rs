//! The flags that the causal commands share.

use std::num::NonZeroUsize;

use kglm_causal::{Markers, Preset, Settings, Template, Training};
use kglm_graph::Selection;

use crate::tuning_args::TuningArgs;

pub const BRACKETS_UNUSED: &str =
    "`probe` left the brackets out; to have markers, give --markers tags or --method blend";

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Prompt")]
pub struct PromptArgs {
    /// What "causal" means in your data, such as "one drug changes the other's effect"
    #[arg(long, value_name = "PHRASE")]
    meaning: Option<String>,
    /// cloze, generation, question, caused-by, conclusion, or your own text with {text}, {mask} and any of {context}, {meaning}, {e1}, {e2}
    #[arg(long, hide_short_help = true)]
    template: Option<Template>,
    /// The words that fill {mask} for a causal pair and for another
    #[arg(long, value_name = "CAUSAL,OTHER", value_parser = two_words, hide_short_help = true)]
    label_words: Option<[String; 2]>,
    /// How the pair is marked in the text: tags, brackets or none [default: brackets, which probe leaves out; tags in the paper's preset]
    #[arg(long, hide_short_help = true)]
    markers: Option<Markers>,
    /// The longest prompt; past it the context is cut, then the text farthest from the pair [default: 256]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_tokens: Option<NonZeroUsize>,
    /// How many neighbours, common neighbours or paths a context holds [default: 4, 5 and 1]
    #[arg(long, value_name = "N", hide_short_help = true)]
    limit: Option<NonZeroUsize>,
    /// How they are chosen [default: ranked; random in the paper's preset]
    #[arg(long, value_parser = ["ranked", "random"], hide_short_help = true)]
    selection: Option<String>,
    /// Name each neighbour's relation
    #[arg(long, hide_short_help = true)]
    relation_labels: bool,
    /// Reword a context, as in "common-neighbors={x} and {y} share {items}" (or neighbors, relation, metapaths)
    #[arg(long, value_name = "PART=TEXT", value_parser = wording, hide_short_help = true)]
    wording: Vec<(usize, String)>,
}

const WORDING_PARTS: [&str; 4] = ["neighbors", "relation", "common-neighbors", "metapaths"];

fn two_words(text: &str) -> Result<[String; 2], &'static str> {
    let words: Vec<_> = text.split(',').map(|word| word.trim().to_owned()).collect();
    words.try_into().map_err(|_| "expected two words with a comma between them, such as yes,no")
}

fn wording(text: &str) -> Result<(usize, String), String> {
    text.split_once('=')
        .filter(|(_, text)| text.contains("{items}"))
        .and_then(|(part, text)| Some((WORDING_PARTS.iter().position(|&known| known == part)?, text.to_owned())))
        .ok_or_else(|| format!("expected one of {}, then = and text with {{items}}", WORDING_PARTS.join(", ")))
}

impl PromptArgs {
    /// Brackets are the usual markers, which a probe leaves out whether or not they were asked for.
    pub fn asks_for_brackets(&self) -> bool {
        self.markers == Some(Markers::Brackets)
    }

    pub fn apply(self, mut settings: Settings) -> Settings {
        (settings.meaning, settings.template, settings.label_words) = (self.meaning, self.template, self.label_words);
        settings.markers = self.markers.unwrap_or(settings.markers);
        settings.max_tokens = self.max_tokens.map_or(settings.max_tokens, usize::from);
        let context = &mut settings.context_options;
        context.limit = self.limit.map(usize::from);
        context.relation_labels = self.relation_labels;
        if let Some(selection) = self.selection {
            let random = Selection::Random { seed: settings.seed };
            context.selection = if selection == "random" { random } else { Selection::Ranked };
        }
        let words = &mut context.wording;
        let parts = [&mut words.neighbors, &mut words.relation, &mut words.common_neighbors, &mut words.metapaths];
        self.wording.into_iter().for_each(|(part, text)| *parts[part] = text);
        settings
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub struct TrainingArgs {
    /// A hub id, a folder or a server's URL [default: google/flan-t5-base; FacebookAI/roberta-base for prompt and fine-tune]
    #[arg(long)]
    model: Option<String>,
    /// Train on this many random rows of each class [default: all]
    #[arg(long, value_name = "N|all", value_parser = shots)]
    shots: Option<Shots>,
    /// default, or paper for the settings of "Knowledge Graph Structure as Prompt", with 16 rows of each class
    #[arg(long, default_value = "default", hide_short_help = true)]
    preset: Preset,
    /// Passes over the rows [default: 6 for 32 rows, down to 1 for thousands]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    #[command(flatten)]
    tuning: TuningArgs,
    /// Rows in a batch [default: 8]
    #[arg(long, value_name = "N", hide_short_help = true)]
    batch_size: Option<NonZeroUsize>,
    /// Batches in a step [default: 1]
    #[arg(long, value_name = "N", hide_short_help = true)]
    accumulation: Option<NonZeroUsize>,
    /// Fit probabilities to held-out training rows, which doubles a tuning's time [default: true up to 500 rows]
    #[arg(long, value_name = "BOOL", hide_short_help = true)]
    calibrate: Option<bool>,
}

#[derive(Clone, Copy)]
struct Shots(Option<usize>);

fn shots(text: &str) -> Result<Shots, std::num::ParseIntError> {
    Ok(Shots(if text == "all" { None } else { Some(text.parse::<NonZeroUsize>()?.get()) }))
}

impl TrainingArgs {
    pub fn shots(&self) -> Option<usize> {
        self.shots.map_or(self.preset.shots(), |Shots(shots)| shots)
    }

    pub fn settings(&self, seed: u64) -> Settings {
        let preset = Settings::new(self.preset, seed);
        let [epochs, batch_size, accumulation] =
            [self.epochs, self.batch_size, self.accumulation].map(|n| n.map(usize::from));
        let TuningArgs { tuning, learning_rate, quantize, checkpointing } = self.tuning;
        let is_served = self.model.as_deref().is_some_and(kglm_lm::Server::is_named_by);
        Settings {
            method: if is_served { kglm_causal::Method::InContext } else { preset.method },
            model: self.model.clone(),
            training: Training { tuning, epochs, learning_rate, batch_size, accumulation, quantize, checkpointing },
            calibrate: self.calibrate.or(preset.calibrate),
            ..preset
        }
    }
}
