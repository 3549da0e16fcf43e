//! Scores predicted queries against references: as text, as queries, and by their answers.

mod text;

use std::collections::HashSet;
use std::path::Path;

use kglm_files::Error;
use kglm_graph::{Graph, Limits, Results};
use kglm_sparql::{Prefixes, Query};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::Example;
use text::{anonymized, bleu, f_measure, meteor, normalized, ratio, rouge_l, shared, words};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Prediction {
    pub id: String,
    pub question: String,
    /// The reference.
    pub sparql: Option<String>,
    pub prediction: String,
}

impl Prediction {
    pub fn new(asked: &Example, prediction: String) -> Self {
        let sparql = Some(asked.sparql.clone()).filter(|reference| !reference.is_empty());
        Self { id: asked.id.clone(), question: asked.question.clone(), sparql, prediction }
    }
}

/// Every share is of all the rows, but for `answer_f1`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    pub bleu: f64,
    pub sp_bleu: f64,
    pub meteor: f64,
    pub rouge_l: f64,
    pub f1: f64,
    pub parsed: f64,
    pub exact: f64,
    /// The mean over the `answered_rows` whose reference returns something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_f1: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_rows: Option<usize>,
    pub rows: usize,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Reads objects with `sparql` and `prediction`, one a line or in an array, or an array of `[reference, prediction]`.
pub fn read_predictions(path: &Path) -> Result<Vec<Prediction>, Error> {
    let invalid = |message: String| Error::invalid(path, None, message);
    let text = kglm_files::read_to_string(path)?;
    let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>();
    let values = values.map_err(|error| invalid(format!("not valid JSON: {error}")))?;
    let rows = match values.as_slice() {
        [Value::Array(rows)] if !rows.iter().any(Value::is_string) => rows,
        _ => &values,
    };
    if rows.is_empty() {
        return Err(invalid("it has no predictions".into()));
    }
    let read = |(row, number): (&Value, usize)| {
        let (reference, prediction) =
            if row.is_array() { (row.get(0), row.get(1)) } else { (row.get("sparql"), row.get("prediction")) };
        let (Some(Value::String(reference)), Some(prediction @ (Value::String(_) | Value::Null))) =
            (reference, prediction)
        else {
            return Err(invalid(format!(
                "entry {number} needs a reference (`sparql`) and a `prediction`, both as text"
            )));
        };
        Ok(Prediction {
            id: row["id"].as_str().map_or_else(|| format!("entry {number}"), str::to_owned),
            question: row["question"].as_str().unwrap_or_default().to_owned(),
            sparql: Some(reference.clone()),
            prediction: prediction.as_str().unwrap_or_default().to_owned(),
        })
    };
    rows.iter().zip(1..).map(read).collect()
}

/// A prediction may leave undeclared the well-known prefixes, the graph's, and those that the references declare.
pub fn score(predictions: &[Prediction], graph: Option<(&Graph, &Limits)>) -> Scores {
    let references = || predictions.iter().map(|row| row.sparql.as_deref().unwrap_or_default());
    let mut prefixes = crate::examples::shared_prefixes(references());
    prefixes.extend(graph.iter().flat_map(|(graph, _)| graph.prefixes()).cloned());
    let rows: Vec<Row> = predictions.par_iter().map(|row| Row::score(row, &prefixes, graph)).collect();
    let mean = |value: fn(&Row) -> f64| ratio(rows.iter().map(value).sum(), rows.len());
    let answers: Vec<f64> = rows.iter().filter_map(|row| row.answer_f1).collect();
    Scores {
        bleu: mean(|row| row.bleu),
        sp_bleu: mean(|row| (row.bleu + row.anonymous_bleu) / 2.0),
        meteor: mean(|row| row.meteor),
        rouge_l: mean(|row| row.rouge_l),
        f1: f_measure(mean(|row| row.precision), mean(|row| row.recall), 1.0),
        parsed: mean(|row| f64::from(row.parsed)),
        exact: mean(|row| f64::from(row.exact)),
        answer_f1: graph.map(|_| ratio(answers.iter().fold(0.0, |sum, f1| sum + f1), answers.len())),
        answered_rows: graph.map(|_| answers.len()),
        rows: rows.len(),
        warnings: rows.into_iter().filter_map(|row| row.warning).collect(),
    }
}

struct Row {
    bleu: f64,
    anonymous_bleu: f64,
    meteor: f64,
    rouge_l: f64,
    precision: f64,
    recall: f64,
    parsed: bool,
    exact: bool,
    answer_f1: Option<f64>,
    warning: Option<String>,
}

impl Row {
    fn score(row: &Prediction, prefixes: &Prefixes, graph: Option<(&Graph, &Limits)>) -> Self {
        let texts = [row.sparql.as_deref().unwrap_or_default(), &row.prediction];
        let [reference, prediction] = texts.map(|text| Query::parse_with(text, prefixes));
        let exact = matches!((&reference, &prediction), (Ok(a), Ok(b)) if a.canonical() == b.canonical());
        let answer_f1 = match (&reference, graph) {
            (Err(error), _) => Err(format!("doesn't parse ({error}), so nothing matches it")),
            (Ok(reference), Some((graph, limits))) => {
                compare_answers(reference, prediction.as_ref().ok(), graph, limits).map(Some)
            }
            (Ok(_), None) => Ok(None),
        };
        let ([raw, raw_prediction], [clean, clean_prediction]) = (texts.map(words), texts.map(normalized));
        let common = shared(&clean, &clean_prediction, 1);
        Self {
            bleu: bleu(&raw, &raw_prediction),
            anonymous_bleu: bleu(&anonymized(texts[0]), &anonymized(texts[1])),
            meteor: meteor(&raw, &raw_prediction),
            rouge_l: rouge_l(&raw, &raw_prediction),
            precision: ratio(common, clean_prediction.len()),
            recall: ratio(common, clean.len()),
            parsed: prediction.is_ok(),
            exact,
            answer_f1: answer_f1.clone().ok().flatten(),
            warning: answer_f1.err().map(|problem| format!("the reference of {} {problem}", row.id)),
        }
    }
}

/// The F1 of the two sets of rows, or what is wrong with the reference.
fn compare_answers(
    reference: &Query,
    prediction: Option<&Query>,
    graph: &Graph,
    limits: &Limits,
) -> Result<f64, String> {
    let left_out = |problem: &str| format!("{problem}, and is left out of the answers' F1");
    let results = graph.query(reference.algebra(), limits).map_err(|error| left_out(&format!("fails ({error})")))?;
    let expected = row_set(&results);
    if expected.is_empty() || results.is_partial() {
        return Err(left_out(if expected.is_empty() { "returns nothing" } else { "returns more than --row-limit" }));
    }
    // A model's query may call only the endpoints that its reference does.
    let prediction = prediction
        .filter(|query| query.services().iter().all(|own| own.is_some() && reference.services().contains(own)));
    let found = prediction.and_then(|query| graph.query(query.algebra(), limits).ok());
    let found = found.as_ref().filter(|found| !found.is_partial()).map(row_set).unwrap_or_default();
    let common = expected.intersection(&found).count() as f64;
    Ok(f_measure(ratio(common, found.len()), ratio(common, expected.len()), 1.0))
}

/// Each row's values, whatever the names and order of the columns.
fn row_set(results: &Results) -> HashSet<Vec<String>> {
    if let Results::Boolean(answer) = results {
        return HashSet::from([vec![answer.to_string()]]);
    }
    let values = |row: &Vec<Option<oxrdf::Term>>| {
        let mut values: Vec<_> = row.iter().flatten().map(ToString::to_string).collect();
        values.sort();
        values
    };
    results.rows().iter().map(values).filter(|values| !values.is_empty()).collect()
}
