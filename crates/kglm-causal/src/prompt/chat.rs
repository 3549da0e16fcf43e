//! Prompts as text, for a server whose tokenizer is unknown.

use kglm_lm::Family;

use super::{DIRECTION_QUESTION, Markers, excerpt, meaning, template, wording};
use crate::{Instance, Result, Settings};

pub(crate) struct Chat {
    /// The template up to its gap.
    question: String,
    meaning: String,
    markers: Markers,
    /// The positive one first.
    pub words: [String; 2],
}

impl Chat {
    pub fn causality(settings: &Settings) -> Result<Self> {
        let (template, words) = wording(settings, Family::Decoder)?;
        let [before, after] = template::split_at_gap(template.text())?;
        template::require_gap_at_end(after)?;
        Ok(Self::new(settings, before, words))
    }

    pub fn direction(settings: &Settings) -> Self {
        let (template, words) = DIRECTION_QUESTION;
        Self::new(settings, template.trim_end_matches("{mask}"), words.map(String::from))
    }

    fn new(settings: &Settings, question: &str, words: [String; 2]) -> Self {
        Self { question: question.trim_end().to_owned(), meaning: meaning(settings), markers: settings.markers, words }
    }

    /// `swapped` names the second entity first.
    pub fn text(&self, instance: &Instance, swapped: bool) -> String {
        let [e1, e2] = [swapped, !swapped].map(|second| instance.entities[usize::from(second)].name.as_str());
        let text = excerpt::excerpt(instance, instance.text.len(), self.markers);
        template::fill(&self.question, [&text, &instance.context, &self.meaning, e1, e2])
    }
}
