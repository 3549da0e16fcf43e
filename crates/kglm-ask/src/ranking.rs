//! Checks and runs candidates, best first, until none that is left could win.

use std::collections::BTreeSet;
use std::time::Duration;

use kglm_graph::{Graph, Limits, Results};
use kglm_sparql::{Prefixes, Query};

use crate::answer::{Considered, Linked, value};
use crate::mentions::Mentions;
use crate::search::cost;
use crate::sources::{Candidate, SourceName, flaw};
use crate::vocabulary::Vocabulary;
use crate::{Result, describe};

/// Queries run for one question.
const MAX_RUNS: usize = 8;
/// The time for each candidate after the first, which has the whole limit.
const LATER_RUN: Duration = Duration::from_secs(3);
/// Rows looked at beyond a "top n" for ties with its last row.
const MAX_TIES: usize = 1000;
/// A reading this close to the best one is worth telling the user about.
const CLOSE: f32 = 0.04;

pub(crate) struct Trial {
    pub candidate: Candidate,
    /// None if it failed the check.
    pub query: Option<Query>,
    pub results: Option<Results>,
    /// Why it has no results, if it was checked or run.
    fault: Option<String>,
    timed_out: bool,
}

impl Trial {
    /// No rows, or a count of none.
    pub fn is_empty(&self) -> bool {
        match self.results.as_ref().map(Results::rows) {
            _ if matches!(self.results, Some(Results::Boolean(_))) => false,
            Some([row]) => {
                row.iter().flatten().all(|term| value(term) == "0") && self.candidate.sparql.contains("COUNT")
            }
            rows => rows.is_some_and(<[_]>::is_empty),
        }
    }

    fn first_column(&self) -> Option<BTreeSet<String>> {
        Some(match self.results.as_ref()? {
            Results::Boolean(answer) => BTreeSet::from([answer.to_string()]),
            table => table.rows().iter().filter_map(|row| Some(value(row.first()?.as_ref()?).to_owned())).collect(),
        })
    }
}

pub(crate) enum Verdict<'a> {
    Answer(&'a Trial),
    /// With what was linked.
    Decline(String, Vec<Linked>),
}

pub(crate) struct Ranking<'a> {
    graph: &'a Graph,
    /// Cheapest first.
    trials: Vec<Trial>,
    /// The words of the question that the graph has no name for.
    unknown: Vec<String>,
}

impl<'a> Ranking<'a> {
    pub fn new(graph: &'a Graph, limits: Limits, candidates: Vec<Candidate>, mentions: &Mentions) -> Result<Self> {
        let prefixes = &mentions.vocabulary.prefixes;
        let trial = |candidate: Candidate| {
            let (query, fault) = check(graph, mentions.vocabulary, &candidate)
                .map_or_else(|fault| (None, Some(fault)), |query| (Some(query), None));
            Trial { candidate, query, results: None, fault, timed_out: false }
        };
        let mut trials: Vec<Trial> = candidates.into_iter().map(trial).collect();
        trials.sort_by(|a, b| a.candidate.cost.total_cmp(&b.candidate.cost));
        let (mut best, mut runs) = (f32::INFINITY, 0);
        for trial in trials.iter_mut().filter(|trial| trial.query.is_some()) {
            let could_win = trial.candidate.cost < best + CLOSE && runs < MAX_RUNS && !trial.candidate.is_far();
            if !trial.candidate.unused.is_empty() {
                best = best.min(trial.candidate.cost);
            } else if could_win || trial.candidate.source == SourceName::Model {
                run(
                    graph,
                    prefixes,
                    &Limits { time: if runs == 0 { limits.time } else { limits.time.min(LATER_RUN) }, ..limits },
                    trial,
                )?;
                runs += 1;
                best = if trial.results.is_some() { best.min(trial.candidate.cost) } else { best };
            }
        }
        trials.sort_by(|a, b| a.candidate.cost.total_cmp(&b.candidate.cost));
        let unknown = (0..mentions.question.len()).filter(|token| mentions.is_unknown(*token));
        Ok(Self {
            graph,
            trials,
            unknown: unknown.map(|token| mentions.question.slice(&(token..token + 1)).to_owned()).collect(),
        })
    }

    pub fn verdict(&mut self) -> Verdict<'_> {
        let counts =
            |trial: &Trial| trial.results.is_some() || (trial.query.is_some() && !trial.candidate.unused.is_empty());
        let best = self.trials.iter().position(counts);
        let cost = best.map_or(f32::INFINITY, |best| self.trials[best].candidate.cost);
        if let Some(slow) =
            self.trials.iter().find(|trial| trial.timed_out && trial.candidate.cost + cost::UNUSUAL < cost)
        {
            let reason =
                "The query for this question ran past the time limit. Ask something narrower, or raise the limit.";
            return Verdict::Decline(reason.to_owned(), slow.candidate.links.clone());
        }
        let Some(mut best) = best else {
            let links = self.trials.first().map_or_else(Vec::new, |trial| trial.candidate.links.clone());
            return Verdict::Decline(self.reason(&self.unknown), links);
        };
        let candidate = &self.trials[best].candidate;
        if !candidate.unused.is_empty() || candidate.is_far() {
            return Verdict::Decline(self.reason(&candidate.unused), candidate.links.clone());
        }
        let column = self.trials[best].first_column();
        let rival = self.trials.iter().find(|trial| {
            trial.results.is_some() && trial.candidate.cost < cost + CLOSE && trial.first_column() != column
        });
        let note = rival
            .and_then(|trial| trial.query.as_ref())
            .map(|query| format!("Another reading fits as well: {}", describe(self.graph, query.algebra())));
        // The user chose the model, so where it agrees with the best reading, its query is the one shown.
        let agrees = |trial: &Trial| {
            trial.candidate.source == SourceName::Model && trial.first_column() == column && !trial.is_empty()
        };
        if cost >= 0.0 {
            best = self.trials.iter().position(agrees).unwrap_or(best);
        }
        self.trials[best].candidate.notes.extend(note);
        Verdict::Answer(&self.trials[best])
    }

    fn reason(&self, phrases: &[String]) -> String {
        let quoted =
            |phrases: &[&String]| phrases.iter().map(|phrase| format!("“{phrase}”")).collect::<Vec<_>>().join(", ");
        let (unknown, known): (Vec<&String>, Vec<&String>) =
            phrases.iter().partition(|phrase| self.unknown.iter().any(|word| phrase.contains(word)));
        match (unknown.is_empty(), known.is_empty()) {
            (false, _) => format!("Nothing in the graph matches {}, and leaving it out would answer another question.", quoted(&unknown)),
            (true, false) => format!("No query was found that uses {} together with the rest of the question.", quoted(&known)),
            (true, true) => "No query was found that fits the question. Say what kind of thing you want, and how it relates to what you name.".to_owned(),
        }
    }

    pub fn considered(&self) -> Vec<Considered> {
        let considered = |trial: &Trial| Considered {
            source: trial.candidate.source,
            cost: trial.candidate.cost,
            reading: trial.query.as_ref().map(|query| describe(self.graph, query.algebra())),
            sparql: trial.candidate.sparql.clone(),
            outcome: match (&trial.fault, &trial.results) {
                (Some(fault), _) => fault.clone(),
                (_, Some(Results::Boolean(answer))) => (if *answer { "yes" } else { "no" }).to_owned(),
                (_, Some(table)) => {
                    format!("{} row{}", table.rows().len(), if table.rows().len() == 1 { "" } else { "s" })
                }
                _ if trial.candidate.unused.is_empty() => "not run".to_owned(),
                _ => format!("doesn't use “{}”", trial.candidate.unused.join("”, “")),
            },
        };
        self.trials.iter().map(considered).collect()
    }
}

/// A query has to parse, only read, call no endpoint that the user didn't name, and, unless the user wrote it, use
/// the schema's terms.
pub(crate) fn check(
    graph: &Graph,
    vocabulary: &Vocabulary,
    candidate: &Candidate,
) -> std::result::Result<Query, String> {
    let query = Query::parse_with(&candidate.sparql, &vocabulary.prefixes).map_err(|error| error.to_string())?;
    if !vocabulary.allows_services(&query) {
        return Err("calls a service that neither the examples nor --service name".to_owned());
    }
    if candidate.source == SourceName::Model
        && let Some(flaw) = flaw(&query)
    {
        return Err(flaw.to_owned());
    }
    let schema = graph.schema();
    for triple in query.triples().iter().filter(|triple| !triple.remote && candidate.source != SourceName::Example) {
        let class = triple.class().filter(|class| schema.class(class).is_none());
        let property = triple
            .properties()
            .into_iter()
            .find(|property| **property != oxrdf::vocab::rdf::TYPE && schema.property(property).is_none());
        if let Some(term) = class.or(property) {
            return Err(format!("uses {term}, which the graph doesn't have"));
        }
    }
    Ok(query)
}

fn run(graph: &Graph, prefixes: &Prefixes, limits: &Limits, trial: &mut Trial) -> Result<()> {
    let limited = |rows: usize| {
        let (body, _) = trial.candidate.sparql.rsplit_once("LIMIT")?;
        Query::parse_with(&format!("{body}LIMIT {rows}"), prefixes).ok()
    };
    let probe = trial.candidate.top.and_then(|top| limited(top + MAX_TIES));
    let Some(query) = probe.as_ref().or(trial.query.as_ref()) else { return Ok(()) };
    let mut results = match graph.query(query.algebra(), limits) {
        Ok(results) => results,
        // If the server is down, the next reading must not win by default.
        Err(error) if !error.is_of_query() => return Err(error.into()),
        Err(error) => {
            trial.timed_out = matches!(error, kglm_graph::Error::TimedOut(_) | kglm_graph::Error::SortTooLarge(_));
            trial.fault = Some(error.to_string());
            return Ok(());
        }
    };
    if let (Some(top), Results::Table { rows, partial, .. }) = (trial.candidate.top, &mut results)
        && rows.len() > top
    {
        let tied = rows[top..].iter().take_while(|row| row.last() == rows[top - 1].last()).count();
        *partial = top + tied == rows.len() && (*partial || tied == MAX_TIES);
        rows.truncate(top + tied);
        if let Some(query) = limited(top + tied).filter(|_| tied > 0) {
            trial.candidate.notes.push(format!("The last rows tie, so {} are shown in place of {top}.", top + tied));
            (trial.candidate.sparql, trial.query) = (query.text().to_owned(), Some(query));
        }
    }
    let is_false = results == Results::Boolean(false);
    trial.results = Some(results);
    // An example may be at fault itself, or add conditions that the question doesn't make.
    let trust = if trial.candidate.source == SourceName::Schema || trial.candidate.cost < 0.0 { 1.0 } else { 3.0 };
    trial.candidate.cost +=
        trust * if is_false { cost::FALSE } else { cost::EMPTY * f32::from(u8::from(trial.is_empty())) };
    Ok(())
}
