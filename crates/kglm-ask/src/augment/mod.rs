//! Makes many training pairs from a few examples and the graph that they ask about.

mod classes;
mod columns;
mod swaps;
mod wording;

use std::collections::{HashMap, HashSet};

use kglm_graph::{Graph, Limits};
use kglm_lm::Rng;
use kglm_sparql::{Query, Style};
use rayon::prelude::*;

use crate::audit::returns_rows;
use crate::{Example, Examples};
use classes::{Classes, classes_of, label};
use columns::{Column, further_columns};
use swaps::{Slot, slots};
pub(crate) use wording::reword;

const REQUESTS_PER_EXAMPLE: usize = 1000;

/// Swapped-in values often don't fit the rest of a query, so this many are tried for each pair wanted.
const ATTEMPTS: usize = 10;

/// The most pairs of each kind to make from one example.
#[derive(Clone, Copy, Debug)]
pub struct Amounts {
    /// With more attributes of its instances, one at a time and cumulatively.
    pub properties: u16,
    /// With an attribute of a neighbouring instance.
    pub neighbors: u16,
    /// With other entities and values.
    pub swaps: u16,
    /// With other values, and reworded too.
    pub rewordings: u16,
}

impl Default for Amounts {
    fn default() -> Self {
        Self { properties: 50, neighbors: 8, swaps: 15, rewordings: 35 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub style: Style,
    pub amounts: Amounts,
    /// For running each pair to see that it returns rows. None runs nothing, for a graph that is only a schema.
    pub limits: Option<Limits>,
    pub seed: u64,
}

#[derive(Debug, Default)]
pub struct Augmented {
    /// The same questions in the same order, whatever the style. No two share a question.
    pub pairs: Vec<Example>,
    /// How many were dropped for returning nothing or for repeating another.
    pub dropped: usize,
    /// The examples left out, each with its reason.
    pub warnings: Vec<String>,
}

/// An example gets at most 1,000 requests to an endpoint, and keeps the pairs that were checked by then.
pub fn augment(examples: &Examples, graph: &Graph, options: &Options) -> Augmented {
    let grow = |(example, number): (&Example, u64)| -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
        let query = examples.parse(example)?;
        if let Some(limits) = &options.limits {
            if query.calls_service() && !graph.is_remote() {
                return Err("it calls another endpoint, so its pairs can't be checked".into());
            }
            if !returns_rows(&query, graph, limits)? {
                return Err("it returns nothing".into());
            }
        }
        let classes = classes_of(&query, graph.schema());
        let rng = Rng::new(options.seed.wrapping_add(number << 32));
        let mut grower = Grower { graph, options, classes, rng, pairs: Vec::new(), dropped: 0, failure: None };
        let seed = Pair { question: example.question.clone(), query };
        match kglm_graph::with_requests(REQUESTS_PER_EXAMPLE, || grower.grow(seed)).err().or(grower.failure.take()) {
            None | Some(kglm_graph::Error::OutOfRequests) => {}
            Some(failure) => return Err(failure.into()),
        }
        let styled =
            grower.pairs.iter().map(|pair| Ok((pair.question.clone(), restyle(&pair.query, options.style, graph)?)));
        Ok((styled.collect::<Result<Vec<_>, kglm_sparql::Error>>()?, grower.dropped))
    };
    let numbered: Vec<_> = examples.examples.iter().zip(0..).collect();
    let grown: Vec<_> = numbered.into_par_iter().map(grow).collect();

    let (mut all, mut asked_by) = (Augmented::default(), HashMap::new());
    let mut questions: HashSet<_> = examples.examples.iter().map(|example| example.question.clone()).collect();
    for (example, grown) in examples.examples.iter().zip(grown) {
        let grown = grown.map_err(|error| error.to_string()).and_then(|grown| {
            let first = *asked_by.entry(example.question.to_lowercase()).or_insert(&example.id);
            if *first == example.id { Ok(grown) } else { Err(format!("it has the same question as {first}")) }
        });
        let (pairs, dropped) = grown.unwrap_or_else(|reason| {
            all.warnings.push(format!("left out {} ({}): {reason}", example.id, example.origin));
            Default::default()
        });
        all.dropped += dropped;
        for (number, (question, query)) in pairs.into_iter().enumerate() {
            if number == 0 || questions.insert(question.clone()) {
                let (id, seed) = (format!("{}-{number}", example.id), Some(example.id.clone()));
                all.pairs.push(Example {
                    id,
                    question,
                    sparql: query.text().into(),
                    seed,
                    origin: example.origin.clone(),
                });
            } else {
                all.dropped += 1;
            }
        }
    }
    all
}

/// The query in a style, with the names and labels that the graph's schema gives.
pub fn restyle(query: &Query, style: Style, graph: &Graph) -> Result<Query, kglm_sparql::Error> {
    let schema = graph.schema();
    style.apply(query, &classes_of(query, schema), &|iri| label(schema, iri))
}

#[derive(Clone)]
struct Pair {
    question: String,
    query: Query,
}

impl Pair {
    fn with_columns(&self, columns: &[&Column]) -> Option<Self> {
        let mut pair = self.clone();
        for (index, column) in columns.iter().enumerate() {
            pair.query = pair.query.with_column(&column.subject, &column.steps).ok()?;
            if index == 0 && !pair.question.ends_with(['?', '.']) {
                pair.question.push('.');
            }
            pair.question += &format!("{} {}", if index == 0 { " Provide also" } else { " and" }, column.phrase);
        }
        pair.question.extend((!columns.is_empty()).then_some('.'));
        Some(pair)
    }
}

/// Makes the pairs of one example.
struct Grower<'a> {
    graph: &'a Graph,
    options: &'a Options,
    classes: Classes,
    rng: Rng,
    pairs: Vec<Pair>,
    dropped: usize,
    /// What keeps any more queries from being run.
    failure: Option<kglm_graph::Error>,
}

impl Grower<'_> {
    fn grow(&mut self, seed: Pair) -> Result<(), kglm_graph::Error> {
        let Amounts { properties, neighbors, swaps, rewordings } = self.options.amounts;
        let [properties, neighbors, swaps, rewordings] = [properties, neighbors, swaps, rewordings].map(usize::from);
        self.pairs.push(seed.clone());
        let (mut own, mut neighbours) = further_columns(&seed.query, &self.classes, self.graph.schema());
        self.rng.shuffle(&mut own);
        self.rng.shuffle(&mut neighbours);
        let own = self.add_each(&seed, own, properties);
        self.add_cumulative(&seed, &own, properties - own.len());
        self.add_each(&seed, neighbours, neighbors);

        let slots = match self.options.limits {
            Some(_) => slots(&seed.question, &seed.query, &self.classes, self.graph, self.options.seed)?,
            None => Vec::new(),
        };
        self.add_variants(&seed, &slots, &own, if slots.is_empty() { 0 } else { swaps }, false);
        self.add_variants(&seed, &slots, &own, rewordings, true);
        Ok(())
    }

    /// Keeps a pair that is new and returns rows.
    fn add(&mut self, pair: Option<Pair>) -> bool {
        let mut answers = |query| match self.options.limits {
            _ if self.failure.is_some() => false,
            None => true,
            Some(limits) => returns_rows(query, self.graph, &limits).unwrap_or_else(|error| {
                self.failure = Some(error).filter(|error| !error.is_of_query());
                false
            }),
        };
        let good = pair
            .as_ref()
            .is_some_and(|pair| self.pairs.iter().all(|other| other.question != pair.question) && answers(&pair.query));
        self.pairs.extend(pair.filter(|_| good));
        self.dropped += usize::from(!good);
        good
    }

    /// Adds the columns one at a time, and gives back those that worked.
    fn add_each(&mut self, seed: &Pair, columns: Vec<Column>, most: usize) -> Vec<Column> {
        columns.into_iter().filter(|column| self.add(seed.with_columns(&[column]))).take(most).collect()
    }

    /// The first column with each later one, then the first two with each later one, and so on.
    fn add_cumulative(&mut self, seed: &Pair, columns: &[Column], most: usize) {
        let choices = (1..columns.len()).flat_map(|kept| (kept..columns.len()).map(move |last| (kept, last)));
        let mut choices: Vec<_> = choices.collect();
        self.rng.shuffle(&mut choices);
        choices.truncate(most);
        choices.sort();
        for (kept, last) in choices {
            self.add(seed.with_columns(&columns[..kept].iter().chain([&columns[last]]).collect::<Vec<_>>()));
        }
    }

    fn add_variants(&mut self, seed: &Pair, slots: &[Slot], columns: &[Column], most: usize, reworded: bool) {
        let kinds: Vec<_> =
            self.classes.values().map(|class| label(self.graph.schema(), class).to_lowercase()).collect();
        let wanted = self.pairs.len() + most;
        for _ in 0..most * ATTEMPTS {
            if self.pairs.len() == wanted {
                break;
            }
            let Some((mut pair, names)) = self.swapped(seed, slots) else { continue };
            if reworded {
                pair.question = reword(&pair.question, &names, &kinds, &mut self.rng);
            }
            // Most stay bare, as users' questions are, while nearly all the other pairs ask for more.
            let column = columns.get(self.rng.below(4 * columns.len() + 1));
            self.add(pair.with_columns(column.as_slice()));
        }
    }

    /// The pair with most of its slots filled anew, and the names now in its question.
    fn swapped(&mut self, seed: &Pair, slots: &[Slot]) -> Option<(Pair, Vec<String>)> {
        let (mut pair, mut names, mut changes) = (seed.clone(), Vec::new(), Vec::new());
        for slot in slots {
            let (term, name) = &slot.others[self.rng.below(slot.others.len())];
            // A term that the query has already would be swapped again with its own slot.
            if self.rng.below(slots.len() + 3) < slots.len() || slots.iter().any(|other| other.term == *term) {
                names.push(seed.question[slot.mentions[0].clone()].to_owned());
            } else {
                pair.query = pair.query.replace_term(&slot.term, term).ok()?;
                changes.extend(slot.mentions.iter().map(|place| (place.clone(), name)));
                names.push(name.clone());
            }
        }
        changes.sort_by_key(|(place, _)| place.start);
        changes.into_iter().rev().for_each(|(place, name)| pair.question.replace_range(place, name));
        Some((pair, names))
    }
}
