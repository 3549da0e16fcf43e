//! The whole pipeline: link, propose, check, run, rank, and answer or decline.

mod tuning;

use std::collections::BTreeMap;

use kglm_graph::{Graph, Limits, Results};
use kglm_lm::{Model, Server};
use kglm_sparql::Query;

use crate::answer::{Answer, Pin, Status};
use crate::meaning::Meaning;
use crate::mentions::Mentions;
use crate::question::Question;
use crate::ranking::{Ranking, Trial, Verdict};
use crate::search::SchemaSearch;
use crate::sources::{Served, Source, Templates};
use crate::tuned::TunedModel;
use crate::vocabulary::Vocabulary;
use crate::{Error, Examples, ExamplesError, Result, describe, suggest};

/// The search's work grows with a question's length, and no query that it can write needs more words.
pub const MAX_QUESTION_WORDS: usize = 80;
const MAX_QUESTION_BYTES: usize = 2000;
const SUGGESTIONS: usize = 3;
const SUGGESTIONS_TRIED: usize = 8;
/// How many requests an endpoint gets for a question's answer, and then for suggestions after a decline.
const REQUESTS: [usize; 2] = [100, 20];

/// Example queries for the demo graph.
pub fn demo_examples() -> std::result::Result<Examples, ExamplesError> {
    Examples::from_json("the demo's examples", include_str!("../../demo/examples.json"))
}

/// Answers questions about one graph. It can be shared between threads.
pub struct Asker {
    graph: Graph,
    limits: Limits,
    own_names: Vec<String>,
    vocabulary: Vocabulary,
    templates: Templates,
    meaning: Option<Meaning>,
    tuned: Option<TunedModel>,
    server: Option<Server>,
}

impl Asker {
    /// `limits` hold for each query that is tried.
    pub fn new(graph: Graph, limits: Limits) -> Result<Self> {
        graph.check_queryable()?;
        let vocabulary = Vocabulary::new(&graph)?;
        Ok(Self {
            graph,
            limits,
            own_names: Vec::new(),
            vocabulary,
            templates: Templates::default(),
            meaning: None,
            tuned: None,
            server: None,
        })
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// A word for the graph itself, which a question may use without asking anything by it.
    pub fn add_graph_name(&mut self, name: &str) {
        self.own_names.push(name.to_lowercase());
        self.vocabulary.own_names.push(name.to_lowercase());
    }

    /// With an embedding model, a question needn't use the graph's own words for classes and properties.
    pub fn set_embedder(&mut self, model: Model) -> Result<()> {
        self.meaning = Some(Meaning::new(model, &self.vocabulary)?);
        Ok(())
    }

    /// Adds a model that writes queries to the sources of candidates.
    pub fn set_model(&mut self, model: TunedModel) {
        self.tuned = Some(model);
    }

    /// The same for a model on a server.
    pub fn set_server(&mut self, server: Server) {
        self.server = Some(server);
    }

    /// Lets queries call another endpoint with SERVICE, as those that the examples call are.
    pub fn allow_service(&mut self, url: &str) {
        self.vocabulary.services.push(url.to_owned());
    }

    /// Whether a query calls only endpoints that are allowed.
    pub fn allows_services(&self, query: &Query) -> bool {
        self.vocabulary.allows_services(query)
    }

    /// Replaces the examples. Returns a warning for each one that can't be used.
    pub fn set_examples(&mut self, examples: &Examples) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let mut usable = Vec::new();
        for example in &examples.examples {
            match examples.parse(example) {
                Ok(_) if is_too_long(&example.question) => {
                    warnings.push(format!("{}: left out an example whose question is too long", example.origin))
                }
                Ok(query) => usable.push((example, query)),
                Err(error) => warnings.push(format!("{}: left out example {}: {error}", example.origin, example.id)),
            }
        }
        if self.templates.questions().next().is_some() {
            let services = std::mem::take(&mut self.vocabulary.services);
            self.vocabulary = Vocabulary::new(&self.graph)?;
            self.vocabulary.services = services;
            self.vocabulary.own_names.clone_from(&self.own_names);
        }
        self.vocabulary.services.extend(usable.iter().flat_map(|(_, query)| query.services()).flatten());
        let lessons: Vec<_> = usable.iter().map(|(example, query)| (example.question.as_str(), query)).collect();
        self.vocabulary.learn(&self.graph, &lessons)?;
        self.templates = Templates::default();
        for (example, query) in usable {
            let mentions = Mentions::find(&self.graph, &self.vocabulary, None, &example.question, &[])?;
            self.templates.add(&example.id, &mentions, query);
        }
        Ok(warnings)
    }

    pub fn ask(&self, question: &str, pins: &[Pin]) -> Result<Answer> {
        if is_too_long(question) {
            return Ok(Answer::declined(
                question,
                format!("The question is longer than {MAX_QUESTION_WORDS} words. Ask one thing at a time."),
            ));
        }
        for Pin { name, id } in pins.iter().filter(|pin| question.to_lowercase().contains(&pin.name.to_lowercase())) {
            if !self.graph.link(id)?.matches.iter().any(|found| found.id == *id || found.iri == id.as_str()) {
                return Ok(Answer::declined(question, format!("“{name}” is pinned to {id}, and no node has that id.")));
            }
        }
        let ranked = kglm_graph::with_requests(REQUESTS[0], || {
            let mentions = Mentions::find(&self.graph, &self.vocabulary, self.meaning.as_ref(), question, pins)?;
            Ok((self.rank(&mentions, true)?, mentions))
        });
        let (mut ranking, mentions) = match ranked {
            Err(Error::Graph(kglm_graph::Error::OutOfRequests)) => {
                let reason = format!(
                    "The question would take more than {} requests to the endpoint. Ask it more simply.",
                    REQUESTS[0]
                );
                return Ok(Answer::declined(question, reason));
            }
            ranked => ranked?,
        };
        let mut answer = match ranking.verdict() {
            Verdict::Answer(trial) => self.answered(question, trial)?,
            Verdict::Decline(reason, links) => {
                let mut suggestions = Vec::new();
                match kglm_graph::with_requests(REQUESTS[1], || self.suggest(&mentions, &mut suggestions)) {
                    Err(Error::Graph(kglm_graph::Error::OutOfRequests)) => {}
                    suggested => suggested?,
                }
                Answer { links, suggestions, ..Answer::declined(question, reason) }
            }
        };
        answer.candidates = ranking.considered();
        Ok(answer)
    }

    fn rank(&self, mentions: &Mentions, with_models: bool) -> Result<Ranking<'_>> {
        let served = self.server.as_ref().map(|server| Served { server, examples: &self.templates });
        let models =
            self.tuned.iter().map(|model| model as &dyn Source).chain(served.iter().map(|model| model as &dyn Source));
        let mut candidates = Vec::new();
        for source in [&self.templates as &dyn Source, &SchemaSearch].into_iter().chain(models.filter(|_| with_models))
        {
            kglm_graph::check_cancelled()?;
            candidates.extend(source.propose(mentions)?);
        }
        Ranking::new(&self.graph, self.limits, candidates, mentions)
    }

    /// A name for each IRI in some results that has a label or a class.
    pub fn labels(&self, results: &Results) -> Result<BTreeMap<String, String>> {
        self.graph.expect_nodes(results.nodes())?;
        let mut labels = BTreeMap::new();
        for iri in results.nodes() {
            if !labels.contains_key(iri.as_str())
                && (self.graph.label(iri)?.is_some() || !self.graph.types(iri)?.is_empty())
            {
                labels.insert(iri.as_str().to_owned(), self.graph.display_name(iri)?);
            }
        }
        Ok(labels)
    }

    fn answered(&self, question: &str, trial: &Trial) -> Result<Answer> {
        let labels = trial.results.as_ref().map(|results| self.labels(results)).transpose()?.unwrap_or_default();
        Ok(Answer {
            status: Status::Answered,
            sparql: Some(trial.candidate.sparql.clone()),
            reading: trial.query.as_ref().map(|query| describe(&self.graph, query.algebra())),
            results: trial.results.clone(),
            labels,
            partial: trial.results.as_ref().is_some_and(Results::is_partial),
            reason: None,
            source: Some(trial.candidate.source),
            links: trial.candidate.links.clone(),
            notes: trial.candidate.notes.clone(),
            ..Answer::declined(question, "")
        })
    }

    /// Questions that the graph has answers to, for a newcomer to start from.
    pub fn starting_questions(&self, count: usize) -> Result<Vec<String>> {
        let mut questions: Vec<String> = self.templates.questions().take(count).map(str::to_owned).collect();
        if questions.len() < SUGGESTIONS {
            self.suggest(&Mentions::none(&self.graph, &self.vocabulary, ""), &mut questions)?;
        }
        Ok(questions)
    }

    /// Each is offered only after it has been answered.
    fn suggest(&self, mentions: &Mentions, suggestions: &mut Vec<String>) -> Result<()> {
        let nearby = suggest::nearby(mentions)?.into_iter().take(SUGGESTIONS_TRIED);
        for question in nearby.chain(self.templates.questions().take(SUGGESTIONS).map(str::to_owned)) {
            if suggestions.len() < SUGGESTIONS && !suggestions.contains(&question) && !is_too_long(&question) {
                let mentions = Mentions::find(&self.graph, &self.vocabulary, None, &question, &[])?;
                if matches!(self.rank(&mentions, false)?.verdict(), Verdict::Answer(trial) if !trial.is_empty()) {
                    suggestions.push(question);
                }
            }
        }
        Ok(())
    }
}

fn is_too_long(question: &str) -> bool {
    question.len() > MAX_QUESTION_BYTES || Question::new(question).len() > MAX_QUESTION_WORDS
}
