//! How a classifier is made. What is left unset follows from the preset and the model's architecture.

use kglm_graph::{ContextOptions, Selection, Structure};
use kglm_lm::{Device, Family, LoadOptions, Lora, Recipe};
use serde::{Deserialize, Serialize};

use crate::{Contexts, Markers, Template};

/// With more rows, there are enough to tune a model on.
const MOST_ROWS_PROBED: usize = 500;

/// Gives an enum `FromStr` and `Display` in the spelling that it is stored in.
macro_rules! named_as_stored {
    ($($name:ty),*) => {$(
        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::deserialize(serde::de::value::StrDeserializer::new(text))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

named_as_stored!(Method, Preset, Tuning, Markers);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// A lightly tuned prompt, blended with the pair's place in its sentence and with the labelled rows' words.
    Blend,
    /// The model learns to fill the prompt's gap with a label word.
    Prompt,
    /// The model learns with a new classification head, and no prompt.
    FineTune,
    /// The labelled rows stand before the prompt as demonstrations.
    InContext,
    /// The prompt alone; labelled rows, if there are any, only calibrate it.
    ZeroShot,
    /// Logistic regression on TF-IDF features, with no language model.
    TfIdf,
    /// Logistic regression on a frozen model's states, blended with the pair's place in its sentence.
    Probe,
    /// `Probe`; but `Blend` with many rows, or where something of [`Training`] is set.
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    Default,
    /// The settings of "Knowledge Graph Structure as Prompt" (ISWC 2024).
    Paper,
}

impl Preset {
    pub fn method(self) -> Method {
        if self == Self::Paper { Method::Prompt } else { Method::Auto }
    }

    /// How many rows of each class it trains on; none means all.
    pub fn shots(self) -> Option<usize> {
        (self == Self::Paper).then_some(16)
    }
}

/// Which weights learn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tuning {
    Full,
    Lora,
    /// Twenty learned tokens before the prompt, with the model frozen.
    SoftPrompt,
}

impl Tuning {
    pub fn method(self) -> kglm_lm::Method {
        match self {
            Self::Full => kglm_lm::Method::Full,
            Self::Lora => kglm_lm::Method::Lora(Lora { dropout: 0.05, ..Lora::default() }),
            Self::SoftPrompt => kglm_lm::Method::SoftPrompt { tokens: 20 },
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Training {
    pub tuning: Option<Tuning>,
    pub epochs: Option<usize>,
    pub learning_rate: Option<f32>,
    pub batch_size: Option<usize>,
    pub accumulation: Option<usize>,
    /// Keeps the frozen weights in 4 bits.
    pub quantize: bool,
    pub checkpointing: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub preset: Preset,
    pub method: Method,
    /// A hub id or a folder.
    pub model: Option<String>,
    pub contexts: Contexts,
    /// How each structure is chosen and worded; its own `structure` is not used.
    pub context_options: ContextOptions,
    pub template: Option<Template>,
    /// The words for causal and for non-causal.
    pub label_words: Option<[String; 2]>,
    /// What "causal" means in this data, as a phrase.
    pub meaning: Option<String>,
    pub markers: Markers,
    /// The longest prompt, not counting demonstrations.
    pub max_tokens: usize,
    pub training: Training,
    /// Whether to calibrate probabilities on held-out training rows. Unset, it is done where it is quick.
    pub calibrate: Option<bool>,
    pub seed: u64,
}

impl Settings {
    pub fn new(preset: Preset, seed: u64) -> Self {
        let paper = preset == Preset::Paper;
        let mut context_options = ContextOptions::new(Structure::CommonNeighbors);
        context_options.selection = if paper { Selection::Random { seed } } else { Selection::Ranked };
        Self {
            preset,
            method: preset.method(),
            model: None,
            contexts: Contexts::Given,
            context_options,
            template: None,
            label_words: None,
            meaning: None,
            markers: if paper { Markers::Tags } else { Markers::Brackets },
            max_tokens: 256,
            training: Training::default(),
            calibrate: paper.then_some(false),
            seed,
        }
    }

    /// The model that was chosen, or else the method's usual one.
    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(match self.method {
            Method::Prompt | Method::FineTune | Method::TfIdf => "FacebookAI/roberta-base",
            // With little or no training, only a model that was taught to follow instructions answers the question.
            _ => "google/flan-t5-base",
        })
    }

    /// With [`Method::Auto`] decided.
    pub(crate) fn for_rows(&self, rows: usize) -> Self {
        let method = match self.method {
            Method::Auto if rows <= MOST_ROWS_PROBED && self.training == Training::default() => Method::Probe,
            Method::Auto => Method::Blend,
            chosen => chosen,
        };
        // A probe is told where the pair is, and the model reads plain text better.
        let is_unmarked = method == Method::Probe && self.markers == Markers::Brackets;
        Self { method, markers: if is_unmarked { Markers::None } else { self.markers }, ..self.clone() }
    }

    pub(crate) fn load_options(&self, device: Device) -> LoadOptions {
        LoadOptions { device, quantize: self.training.quantize }
    }

    pub(crate) fn template(&self, family: Family) -> Template {
        self.template.clone().unwrap_or(match (family, self.preset) {
            (Family::Encoder, _) => Template::Cloze,
            (_, Preset::Paper) => Template::Generation,
            _ if self.method == Method::Probe => Template::Conclusion,
            // This wording has no word "causal" for a meaning to define.
            _ if matches!(self.method, Method::Blend | Method::ZeroShot) && self.meaning.is_none() => {
                Template::CausedBy
            }
            (_, Preset::Default) => Template::Question,
        })
    }

    pub(crate) fn epochs(&self, rows: usize) -> usize {
        let usual = match (self.preset, self.method) {
            (Preset::Paper, _) => 20,
            // More passes over a few dozen rows cost the model more of what it knew than they teach it.
            (_, Method::Blend) => {
                [(64, 6), (500, 4), (4000, 2)].iter().find(|(most, _)| rows <= *most).map_or(1, |at| at.1)
            }
            // A few dozen rows need many passes to add up to enough steps; thousands need few.
            _ => 448usize.div_ceil(rows.max(1)).clamp(2, 20),
        };
        self.training.epochs.unwrap_or(usual)
    }

    pub(crate) fn recipe(&self, family: Family, rows: usize) -> Recipe {
        let (chosen, paper, encoder) = (&self.training, self.preset == Preset::Paper, family == Family::Encoder);
        let tuning = chosen.tuning.unwrap_or(match (encoder, paper) {
            _ if chosen.quantize => Tuning::Lora,
            (true, _) => Tuning::Full,
            (false, true) if self.method == Method::FineTune => Tuning::Full,
            (false, true) => Tuning::SoftPrompt,
            (false, false) => Tuning::Lora,
        });
        let learning_rate = match (paper, family, tuning) {
            (true, Family::EncoderDecoder, _) => 3e-4,
            (true, ..) | (.., Tuning::Full) => 3e-5,
            (.., Tuning::Lora) => 5e-4,
            (.., Tuning::SoftPrompt) => 3e-2,
        };
        Recipe {
            method: tuning.method(),
            checkpointing: chosen.checkpointing,
            classes: (self.method == Method::FineTune).then_some(2),
            epochs: self.epochs(rows),
            batch_size: chosen.batch_size.unwrap_or(if paper && !encoder { 4 } else { 8 }),
            accumulation: chosen.accumulation.unwrap_or(if paper { 4 } else { 1 }),
            learning_rate: chosen.learning_rate.unwrap_or(learning_rate),
            warmup: 0.06,
            schedule: kglm_lm::Schedule::Linear,
            weight_decay: 0.01,
            max_grad_norm: 1.0,
            dropout: true,
            shuffle: true,
            seed: self.seed,
            ..Recipe::default()
        }
    }
}
