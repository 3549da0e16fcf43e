//! Scores the whole pipeline on questions whose answers are known.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use kglm_files::Table;
use kglm_graph::Results;
use kglm_sparql::{Prefixes, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::{Answer, value};
use crate::{Asker, Example, Examples, Result};

const QUESTION: [&str; 2] = ["question", "text"];
const SPARQL: [&str; 2] = ["sparql", "query"];
const RUN_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    /// By value or by label.
    Values(Vec<String>),
    Boolean(bool),
    /// The first column of what this query returns.
    Query(String),
    Decline,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub question: String,
    /// None if the file has neither answers nor queries.
    pub expected: Option<Expected>,
}

impl Case {
    /// Reads JSON, JSON Lines, a table or a workbook with the column `question`, and any of `id`, `answer` and `sparql`.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let mut table = Table::open(path, &["id", "question", "text", "answer", "sparql", "query"])?;
        let question = table.require(&QUESTION)?;
        let (id, answer, sparql) = (table.column(&["id"]), table.column(&["answer"]), table.column(&SPARQL));
        let mut cases = Vec::new();
        while let Some(row) = table.next_row()? {
            let expected = match (row.optional(answer), row.optional(sparql)) {
                (Some(answer), _) => Some(Expected::parse(answer)),
                (None, Some(sparql)) => Some(Expected::Query(sparql.to_owned())),
                (None, None) => answer.or(sparql).map(|_| Expected::Decline),
            };
            let id = row.optional(id).map_or_else(|| (cases.len() + 1).to_string(), str::to_owned);
            cases.push(Self { id, question: row.get(question).to_owned(), expected });
        }
        if cases.is_empty() {
            return Err(kglm_files::Error::invalid(path, None, "there is no question in it").into());
        }
        Ok(cases)
    }
}

impl Expected {
    fn parse(cell: &str) -> Self {
        let text = |item: Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
        match (cell.to_lowercase().as_str(), serde_json::from_str(cell)) {
            ("true", _) => Self::Boolean(true),
            ("false", _) => Self::Boolean(false),
            (_, Ok(Value::Array(items))) => Self::Values(items.into_iter().map(text).collect()),
            _ => Self::Values(vec![cell.to_owned()]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// Answered exactly, or declined where that is right.
    Right,
    Wrong,
    Declined,
    /// The reference query fails or returns nothing.
    Unscored,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Graded {
    pub id: String,
    pub question: String,
    pub grade: Grade,
    pub answered: bool,
    /// Of the first column against the expected set.
    pub f1: f64,
    /// The reading, or the reason for the decline.
    pub detail: String,
}

/// A whole evaluation, which can be saved and compared with a later one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    version: u32,
    pub questions: Vec<Graded>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tally {
    pub right: usize,
    pub wrong: usize,
    pub declined: usize,
    pub unscored: usize,
    /// The mean over the scored questions.
    pub f1: f64,
    /// The share of given answers that are exactly right; None if none was given.
    pub right_if_given: Option<f64>,
}

impl Run {
    pub fn of_questions(asker: &Asker, cases: &[Case], progress: &mut dyn FnMut()) -> Result<Self> {
        let prefixes: Prefixes = asker.graph().prefixes().iter().cloned().collect();
        let graded = cases.iter().map(|case| grade(asker, case, &prefixes).inspect(|_| progress()));
        Ok(Self { version: RUN_VERSION, questions: graded.collect::<Result<_>>()? })
    }

    /// Asks each example's question without that example, or any other with the same question.
    pub fn of_examples(asker: &mut Asker, examples: &Examples, progress: &mut dyn FnMut()) -> Result<Self> {
        let mut questions = Vec::new();
        for Example { id, question, sparql, .. } in &examples.examples {
            let mut others = examples.clone();
            others.examples.retain(|other| !other.question.eq_ignore_ascii_case(question));
            asker.set_examples(&others)?;
            let case =
                Case { id: id.clone(), question: question.clone(), expected: Some(Expected::Query(sparql.clone())) };
            questions.push(grade(asker, &case, &examples.prefixes)?);
            progress();
        }
        asker.set_examples(examples)?;
        Ok(Self { version: RUN_VERSION, questions })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let invalid = |line, cause: String| {
            kglm_files::Error::invalid(path, line, format!("{cause}: name a run that `kglm sparql eval` saved"))
        };
        let run: Self = serde_json::from_str(&kglm_files::read_to_string(path)?)
            .map_err(|error| invalid(Some(error.line()), error.to_string()))?;
        match run.version {
            RUN_VERSION => Ok(run),
            other => Err(invalid(None, format!("its format is version {other}, not {RUN_VERSION}")).into()),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).map_err(|error| kglm_files::Error::io(path, error.into()))?;
        Ok(kglm_files::write(path, json + "\n")?)
    }

    /// Each question's grade in an earlier run, by its wording.
    pub fn earlier_grades(&self, earlier: &Self) -> Vec<Option<Grade>> {
        let key = |graded: &Graded| (graded.id.clone(), graded.question.clone());
        let by_id: HashMap<_, _> = earlier.questions.iter().map(|graded| (key(graded), graded.grade)).collect();
        let by_wording: HashMap<_, _> =
            earlier.questions.iter().map(|graded| (&graded.question, graded.grade)).collect();
        self.questions
            .iter()
            .map(|graded| by_id.get(&key(graded)).or(by_wording.get(&graded.question)).copied())
            .collect()
    }

    pub fn tally(&self) -> Tally {
        let count = |grade: Grade| self.questions.iter().filter(|graded| graded.grade == grade).count();
        let (right, wrong, declined, unscored) =
            (count(Grade::Right), count(Grade::Wrong), count(Grade::Declined), count(Grade::Unscored));
        let given_right =
            self.questions.iter().filter(|graded| graded.answered && graded.grade == Grade::Right).count();
        let f1 = self.questions.iter().map(|graded| graded.f1).sum::<f64>() / (right + wrong + declined).max(1) as f64;
        let right_if_given = (given_right + wrong > 0).then(|| given_right as f64 / (given_right + wrong) as f64);
        Tally { right, wrong, declined, unscored, f1, right_if_given }
    }
}

fn grade(asker: &Asker, case: &Case, prefixes: &Prefixes) -> Result<Graded> {
    let graded = |grade, answered, f1, detail| Graded {
        id: case.id.clone(),
        question: case.question.clone(),
        grade,
        answered,
        f1,
        detail,
    };
    let wanted = match &case.expected {
        None => return Ok(graded(Grade::Unscored, false, 0.0, "It has neither an answer nor a query.".to_owned())),
        Some(Expected::Decline) => Vec::new(),
        Some(Expected::Boolean(answer)) => vec![BTreeSet::from([answer.to_string()])],
        Some(Expected::Values(values)) => vec![values.iter().map(|value| normal(value)).collect()],
        Some(Expected::Query(sparql)) => match reference(asker, sparql, prefixes) {
            Ok(readings) => readings,
            Err(fault) => return Ok(graded(Grade::Unscored, false, 0.0, format!("Its query {fault}"))),
        },
    };
    let Answer { results, reading, reason, partial, .. } = asker.ask(&case.question, &[])?;
    let detail = reading.or(reason).unwrap_or_default();
    let Some(results) = results else {
        return Ok(if wanted.is_empty() {
            graded(Grade::Right, false, 1.0, detail)
        } else {
            graded(Grade::Declined, false, 0.0, detail)
        });
    };
    let given = readings(asker, &results);
    let f1 = wanted.iter().flat_map(|wanted| given.iter().map(move |given| set_f1(given, wanted))).fold(0.0, f64::max);
    Ok(graded(if f1 == 1.0 && !partial { Grade::Right } else { Grade::Wrong }, true, f1, detail))
}

fn reference(asker: &Asker, sparql: &str, prefixes: &Prefixes) -> std::result::Result<Vec<BTreeSet<String>>, String> {
    let query = Query::parse_with(sparql, prefixes).map_err(|error| format!("doesn't parse: {error}"))?;
    match asker.graph().query(query.algebra(), asker.limits()).map_err(|error| format!("fails: {error}"))? {
        Results::Table { partial: true, .. } => Err("passes the row limit.".to_owned()),
        Results::Table { rows, .. } if rows.is_empty() => Err("returns nothing.".to_owned()),
        results => Ok(readings(asker, &results)),
    }
}

/// The first column, by value and by name.
fn readings(asker: &Asker, results: &Results) -> Vec<BTreeSet<String>> {
    if let Results::Boolean(answer) = results {
        return vec![BTreeSet::from([answer.to_string()])];
    }
    // A failure here shows again when a name is asked for.
    let _ = asker.graph().expect_nodes(results.nodes());
    let column = || results.rows().iter().filter_map(|row| row.first()?.as_ref());
    vec![
        column().map(|term| normal(value(term))).collect(),
        column().map(|term| normal(&crate::english::term_text(asker.graph(), term))).collect(),
    ]
}

/// Numbers agree to ten figures, however they are written.
fn normal(text: &str) -> String {
    text.trim()
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())
        .map_or_else(|| text.trim().to_owned(), |number| format!("{number:.9e}"))
}

fn set_f1(given: &BTreeSet<String>, wanted: &BTreeSet<String>) -> f64 {
    match given.len() + wanted.len() {
        0 => 1.0,
        all => 2.0 * given.intersection(wanted).count() as f64 / all as f64,
    }
}
