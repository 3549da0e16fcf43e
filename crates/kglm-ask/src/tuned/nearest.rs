use std::collections::HashSet;

use crate::Example;
use crate::score::Prediction;

/// The baseline that a model has to beat: each question gets the query of the most similar training question.
pub fn copy_nearest(training: &[Example], questions: &[Example]) -> Vec<Prediction> {
    let nearest = Nearest::new(training.iter().map(|pair| pair.question.as_str()));
    let copy = |asked: &Example| nearest.ranked(&asked.question).first().map(|&index| training[index].sparql.clone());
    questions.iter().map(|asked| Prediction::new(asked, copy(asked).unwrap_or_default())).collect()
}

/// Finds the known questions that share most words and pairs of words with a new one.
pub(crate) struct Nearest(Vec<HashSet<String>>);

impl Nearest {
    pub(crate) fn new<'a>(questions: impl IntoIterator<Item = &'a str>) -> Self {
        Self(questions.into_iter().map(grams).collect())
    }

    /// The indices of the known questions, nearest first.
    pub(crate) fn ranked(&self, question: &str) -> Vec<usize> {
        let asked = grams(question);
        let jaccard = |known: &HashSet<String>| {
            let shared = known.intersection(&asked).count();
            shared as f64 / (known.len() + asked.len() - shared).max(1) as f64
        };
        let mut ranked: Vec<_> = self.0.iter().map(jaccard).enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(index, _)| index).collect()
    }
}

fn grams(question: &str) -> HashSet<String> {
    let lower = question.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.windows(1).chain(words.windows(2)).map(|gram| gram.join(" ")).collect()
}
