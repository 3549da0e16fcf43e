//! Writes training pairs from a graph's schema and facts, with no examples.

mod clauses;
mod forms;
mod sketch;

use std::collections::HashSet;

use kglm_graph::{Graph, Limits};
use kglm_lm::Rng;
use kglm_sparql::Query;
use rayon::prelude::*;

use crate::audit::returns_rows;
use crate::augment::reword;
use crate::mentions::Mentions;
use crate::vocabulary::Vocabulary;
use crate::{Example, Result};
use sketch::Sketch;

/// Many sketches come to nothing, so this many are tried for each pair wanted.
const ATTEMPTS: usize = 20;
const SPOILT_ONE_IN: usize = 12;
/// Conditions that few graphs can check. Those that this graph has a word for are passed over.
const UNANSWERABLE: &[&str] = &[
    "that are popular",
    "according to experts",
    "that rhyme with orange",
    "worth worrying about",
    "on the moon",
    "that my aunt likes",
    "with a nice smell",
    "mentioned on television",
    "by tomorrow",
    "that look beautiful",
    "with a secret motto",
    "and why it matters",
    "that are overrated",
    "sold in my village",
    "with a sad history",
];

/// On an endpoint, no more pairs are begun after this many requests.
const MAX_REQUESTS: usize = 5000;

/// Up to `count` pairs with different questions. A question that should be declined has an empty query.
pub(crate) fn pairs(
    graph: &Graph,
    vocabulary: &Vocabulary,
    limits: &Limits,
    count: usize,
    seed: u64,
) -> Result<Vec<Example>> {
    let (mut pairs, mut questions) = (Vec::new(), HashSet::new());
    let mut attempts = 0..count.saturating_mul(ATTEMPTS) as u64;
    let (most_requests, at_once) = (graph.requests() + MAX_REQUESTS, if graph.is_remote() { 16 } else { count });
    while pairs.len() < count && !attempts.is_empty() && graph.requests() < most_requests {
        let batch: Vec<u64> = attempts.by_ref().take(at_once.min(count - pairs.len())).collect();
        let attempt = |number: u64| pair(graph, vocabulary, limits, Rng::new(seed.wrapping_add(number << 20)));
        let made: Vec<Option<Example>> = batch.into_par_iter().map(attempt).collect::<Result<_>>()?;
        pairs.extend(made.into_iter().flatten().filter(|pair| questions.insert(pair.question.to_lowercase())));
    }
    Ok(pairs.into_iter().enumerate().map(|(index, pair)| Example { id: format!("schema-{index}"), ..pair }).collect())
}

fn pair(graph: &Graph, vocabulary: &Vocabulary, limits: &Limits, rng: Rng) -> Result<Option<Example>> {
    let Some(mut sketch) = Sketch::new(graph, vocabulary, limits, rng) else { return Ok(None) };
    let Some((form, question)) = sketch.question().filter(|_| sketch.plan.is_writable()) else { return Ok(None) };
    let Sketch { plan, names, mut rng, .. } = sketch;
    let kinds: Vec<String> = plan.nodes.iter().map(|node| vocabulary.kinds[node.kind].label.clone()).collect();
    let question = reword(&question, &names, &kinds, &mut rng);
    let example = |question: String, sparql: String| Example {
        question,
        sparql,
        seed: Some(format!("schema-{form}")),
        origin: "the schema".to_owned(),
        ..Example::default()
    };
    if rng.below(SPOILT_ONE_IN) == 0 {
        let question = spoilt(&question, &names, &mut rng);
        let mentions = Mentions::find(graph, vocabulary, None, &question, &[])?;
        let is_unanswerable = (0..mentions.question.len())
            .any(|token| mentions.covering(token).next().is_none() && mentions.is_unknown(token));
        return Ok(is_unanswerable.then(|| example(question, String::new())));
    }
    let Ok(query) = Query::parse(&plan.sparql(vocabulary)) else { return Ok(None) };
    // The facts of one thing made the plan, so it has rows; but it may have what a negation rules out.
    let is_sure = plan.nodes.iter().all(|node| !node.negated);
    let answers = is_sure || returns_rows(&query, graph, limits).unwrap_or(false);
    Ok(answers.then(|| example(question, query.text().to_owned())))
}

/// The question with a made-up name in place of a real one, or with a condition that can't be checked.
fn spoilt(question: &str, names: &[String], rng: &mut Rng) -> String {
    match names.get(rng.below(2 * names.len() + 1)) {
        Some(name) => {
            let mut letter = |letters: &[u8]| char::from(letters[rng.below(letters.len())]);
            let made_up: String = (0..3).flat_map(|_| [letter(b"bdfgklmnprstvz"), letter(b"aeiou")]).collect();
            question.replacen(name, &made_up, 1)
        }
        None => format!("{} {}", question.trim_end_matches(['?', '.']), UNANSWERABLE[rng.below(UNANSWERABLE.len())]),
    }
}
