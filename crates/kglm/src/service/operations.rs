//! Each operation's input, and the JSON that it gives. No input names a file, a model or an endpoint.

use std::collections::BTreeMap;

use kglm_ask::audit::audit;
use kglm_ask::{Example, Examples, Pin, Status, describe};
use kglm_causal::discover::{Discovery, Document, Variables};
use kglm_causal::{Instance, Knowledge, Method};
use kglm_graph::{ContextOptions, Drawing, LinkOptions, Structure};
use kglm_sparql::Query;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Service};

const MAX_NAME_BYTES: usize = 2000;
const MAX_ITEMS: usize = 100;
const MAX_TEXT_BYTES: usize = 20_000;

type Outcome = Result<Value, Failure>;

pub struct Operation {
    pub name: &'static str,
    pub about: &'static str,
    /// Whether an assistant is offered it too, and not only the page.
    pub is_tool: bool,
    /// The JSON Schema of its input.
    pub input: fn() -> Value,
    pub run: fn(&Service, Value) -> Outcome,
}

macro_rules! operations {
    ($($name:ident($input:ty), $is_tool:literal, $about:literal;)*) => {
        pub const OPERATIONS: &[Operation] = &[$(Operation {
            name: stringify!($name),
            about: $about,
            is_tool: $is_tool,
            input: schema_of::<$input>,
            run: |service, input| $name(service, serde_json::from_value(input).map_err(Failure::invalid)?),
        }),*];
    };
}

operations! {
    ask(Ask), true, "Answers an English question with checked SPARQL, or declines. Gives status, sparql, reading, results, labels, partial, reason, links, notes, suggestions and candidates.";
    link(Name), true, "Finds the nodes that a name may mean. Gives name and matches, the best first.";
    schema(Nothing), true, "Describes the graph: its classes, and what each property connects, with counts.";
    check(Sparql), true, "Checks a SPARQL query against the schema without running it. Gives ok, reading and problems.";
    query(Sparql), true, "Runs a read-only SPARQL query. Gives SPARQL 1.1 JSON results, with labels and reading.";
    context(Context), true, "Says what the graph knows about a pair of entities. Gives text, items, total, edges, e1 and e2.";
    judge(Pair), true, "Judges whether a sentence says that one entity causes another. Gives e1, e2, causal, probability, direction, context, prompt and trained.";
    discover(Text), false, "Draws a causal graph from paragraphs, each taken as a document. Gives nodes, edges, cycles and svg.";
    draw(Draw), false, "Draws a pair's neighbours, common neighbours and paths, or with no pair the schema. Gives svg.";
    complete(Name), false, "Completes the entity's name that a text ends in. Gives completions.";
    feedback(Verdict), false, "Passes a verdict on an answer to the steward, if the server keeps them.";
    about(Nothing), false, "Gives version, questions that have answers, and whether feedback is kept.";
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft2020_12()
        .with(|own| (own.inline_subschemas, own.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ask {
    question: String,
    /// For a name with several meanings, the id of the one that is meant.
    #[serde(default)]
    pins: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Name {
    name: String,
    /// The sentence that the name is in.
    sentence: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sparql {
    #[serde(alias = "query")]
    sparql: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Context {
    e1: String,
    e2: String,
    #[schemars(extend("enum" = ["neighbors", "common-neighbors", "metapaths", null]))]
    structure: Option<String>,
    #[schemars(range(min = 1, max = MAX_ITEMS))]
    limit: Option<usize>,
    sentence: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pair {
    /// It may mark the pair, as in `<e1>Smoking</e1> causes <e2>cancer</e2>`.
    sentence: String,
    e1: Option<String>,
    e2: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Text {
    text: String,
    /// With none, they are the graph's entities that the text names.
    #[serde(default)]
    variables: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Draw {
    pair: Option<[String; 2]>,
    sentence: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verdict {
    question: String,
    sparql: String,
    right: bool,
}

fn within<'a>(limit: usize, texts: impl IntoIterator<Item = &'a String>) -> Result<(), Failure> {
    let too_long = texts.into_iter().any(|text| text.len() > limit);
    if too_long { Err(Failure::new(413, format!("a text is longer than the limit of {limit} bytes"))) } else { Ok(()) }
}

fn ask(service: &Service, Ask { question, pins }: Ask) -> Outcome {
    if question.trim().is_empty() {
        return Err(Failure::invalid("the question is empty"));
    }
    within(MAX_NAME_BYTES, [&question])?;
    let answer = service.asker.ask(&question, &Vec::from_iter(pins.into_iter().map(|(name, id)| Pin { name, id })))?;
    if let Some(sheet) = service.feedback.as_ref().filter(|_| answer.status == Status::Declined) {
        sheet
            .add(["declined", &question, answer.reason.as_deref().unwrap_or_default(), ""])
            .unwrap_or_else(crate::output::warn);
    }
    let mut json = json!(answer);
    (json["id"], json["candidates"]) = (Value::Null, json!(answer.candidates));
    Ok(json)
}

/// The challenge's scorer pools all columns, so only the one that was asked for is selected.
pub fn text2sparql(service: &Service, dataset: &str, question: &str) -> Outcome {
    let sparql = service.asker.ask(question, &[])?.sparql;
    let query = sparql.map(|text| parse(service, &text)).transpose()?.map(|query| query.with_first_column_only());
    Ok(json!({ "dataset": dataset, "question": question, "query": query.unwrap_or_default() }))
}

fn link(service: &Service, Name { name, sentence }: Name) -> Outcome {
    within(MAX_NAME_BYTES, sentence.iter().chain([&name]))?;
    Ok(json!(
        service
            .asker
            .graph()
            .link_with(&name, &LinkOptions { context: sentence.as_deref(), ..LinkOptions::default() })?
    ))
}

fn complete(service: &Service, Name { name, .. }: Name) -> Outcome {
    within(MAX_NAME_BYTES, [&name])?;
    Ok(json!({ "completions": service.asker.graph().complete(&name, 8)? }))
}

fn schema(service: &Service, _: Nothing) -> Outcome {
    let graph = service.asker.graph();
    let classes = graph.schema().classes.iter().filter(|class| !class.builtin && class.count > 0);
    let classes: Vec<_> =
        classes.map(|class| json!({ "label": class.label, "iri": class.iri.as_str(), "count": class.count })).collect();
    Ok(
        json!({ "classes": classes, "links": graph.schema().rows(), "prefixes": BTreeMap::from_iter(graph.prefixes().iter().cloned()) }),
    )
}

fn parse(service: &Service, sparql: &str) -> Result<Query, Failure> {
    let prefixes = service.asker.graph().prefixes().iter().cloned().collect();
    let query = Query::parse_with(sparql, &prefixes).map_err(Failure::invalid)?;
    let refused = || Failure::invalid("the query calls a service that this server doesn't allow; leave out SERVICE");
    service.asker.allows_services(&query).then_some(query).ok_or_else(refused)
}

fn check(service: &Service, Sparql { sparql }: Sparql) -> Outcome {
    let query = match parse(service, &sparql) {
        Ok(query) => query,
        Err(failure) => {
            return Ok(json!({ "ok": false, "reading": null, "problems": [{ "problem": failure.message }] }));
        }
    };
    let (graph, mut examples) = (service.asker.graph(), Examples::default());
    examples.examples.push(Example { sparql: query.text().to_owned(), ..Example::default() });
    let problems: Vec<_> = audit(&examples, Some(graph), None)
        .into_iter()
        .map(|own| json!({ "problem": own.problem, "fix": own.fix }))
        .collect();
    Ok(json!({ "ok": problems.is_empty(), "reading": describe(graph, query.algebra()), "problems": problems }))
}

fn query(service: &Service, Sparql { sparql }: Sparql) -> Outcome {
    let (query, graph) = (parse(service, &sparql)?, service.asker.graph());
    let results = graph.query(query.algebra(), service.asker.limits())?;
    let mut json = json!(results);
    (json["labels"], json["reading"]) =
        (json!(service.asker.labels(&results)?), describe(graph, query.algebra()).into());
    Ok(json)
}

fn context(service: &Service, Context { e1, e2, structure, limit, sentence }: Context) -> Outcome {
    within(MAX_NAME_BYTES, sentence.iter().chain([&e1, &e2]))?;
    if limit.is_some_and(|limit| !(1..=MAX_ITEMS).contains(&limit)) {
        return Err(Failure::invalid(format!("the limit must be from 1 to {MAX_ITEMS}")));
    }
    let structure = structure.map_or(Ok(Structure::Neighbors), |name| name.parse())?;
    let (e1, e2) = service.asker.graph().link_pair(&e1, &e2, sentence.as_deref())?;
    let options = ContextOptions { limit, ..ContextOptions::new(structure) };
    let mut json = json!(service.asker.graph().context(&(&e1).into(), &(&e2).into(), &options)?);
    (json["e1"], json["e2"]) = (json!(e1), json!(e2));
    Ok(json)
}

fn draw(service: &Service, Draw { pair, sentence }: Draw) -> Outcome {
    let graph = service.asker.graph();
    let Some([e1, e2]) = pair else { return Ok(json!({ "svg": Drawing::of_schema(graph.schema()).svg() })) };
    within(MAX_NAME_BYTES, sentence.iter().chain([&e1, &e2]))?;
    let (e1, e2) = graph.link_pair(&e1, &e2, sentence.as_deref())?;
    let drawing = Drawing::of_pair(graph, &(&e1).into(), &(&e2).into())?;
    Ok(json!({ "svg": drawing.map(|drawing| drawing.svg()), "e1": e1, "e2": e2 }))
}

fn judge(service: &Service, Pair { sentence, e1, e2 }: Pair) -> Outcome {
    within(MAX_NAME_BYTES, e1.iter().chain(&e2).chain([&sentence]))?;
    let mut rows = [Instance::new(&sentence, [e1.as_deref(), e2.as_deref()])?];
    let classifier = service.classifier()?;
    Knowledge::new(Some(service.asker.graph()), classifier.settings())?.add_to(&mut rows)?;
    let (judgement, [row]) = (classifier.judge(&rows, classifier.share(), &mut |_| {})?[0], rows);
    Ok(json!({
        "e1": row.entities()[0].name,
        "e2": row.entities()[1].name,
        "causal": judgement.causal,
        "probability": judgement.probability,
        "direction": judgement.direction,
        "context": row.context,
        "prompt": classifier.prompt(&row)?,
        "trained": classifier.settings().method != Method::ZeroShot,
    }))
}

fn discover(service: &Service, Text { text, variables }: Text) -> Outcome {
    within(MAX_TEXT_BYTES, [&text, &variables.concat()])?;
    let paragraphs = text.split("\n\n").filter(|paragraph| !paragraph.trim().is_empty());
    let documents: Vec<_> =
        (1..).zip(paragraphs).map(|(number, text)| Document::from_text(&format!("paragraph {number}"), text)).collect();
    let classifier = service.classifier()?;
    let mut plan = Discovery::new(&classifier, Some(service.asker.graph()));
    for name in &variables {
        plan.variables.get_or_insert_with(Variables::default).add(name.trim(), []);
    }
    let found = plan.read(&documents, &mut |_| {})?;
    Ok(json!({ "nodes": found.nodes, "edges": found.edges, "cycles": found.cycles, "svg": found.svg() }))
}

fn feedback(service: &Service, Verdict { question, sparql, right }: Verdict) -> Outcome {
    let sheet = service.feedback.as_ref().ok_or_else(|| Failure::new(404, "this server keeps no feedback"))?;
    within(MAX_NAME_BYTES, [&question]).and(within(MAX_TEXT_BYTES, [&sparql]))?;
    let query = parse(service, &sparql)?;
    let reading = describe(service.asker.graph(), query.algebra());
    sheet.add([if right { "right" } else { "wrong" }, &question, &reading, query.text()]).map_err(Failure::internal)?;
    Ok(json!({ "kept": true }))
}

fn about(service: &Service, _: Nothing) -> Outcome {
    Ok(
        json!({ "version": env!("CARGO_PKG_VERSION"), "questions": service.starting_questions, "feedback": service.feedback.is_some() }),
    )
}
