//! The API's description, made from the same table as its routes.

use serde_json::{Map, Value, json};

use super::{JSON, Site};
use crate::service::{OPERATIONS, Operation};

const FAILURES: [(u16, &str); 10] = [
    (401, "The token is missing or wrong"),
    (403, "The Host or Origin header is foreign"),
    (404, "There is no such dataset, or no feedback is kept"),
    (408, "The body didn't arrive in time"),
    (413, "The body or a text in it is too long"),
    (422, "The input is invalid"),
    (429, "The queue is full; see Retry-After"),
    (502, "The graph's endpoint failed"),
    (503, "The causal model can't be loaded"),
    (504, "The time limit was reached"),
];

pub fn has_input(operation: &Operation) -> bool {
    (operation.input)()["properties"].as_object().is_some_and(|fields| !fields.is_empty())
}

fn content(schema: Value) -> Value {
    json!({ JSON: { "schema": schema } })
}

fn route(name: &str, about: &str) -> Value {
    let error = json!({ "type": "object", "required": ["error"], "properties": { "error": { "type": "string" } } });
    let failures = FAILURES.map(|(status, about)| {
        (status.to_string(), json!({ "description": about, "content": content(error.clone()) }))
    });
    let done =
        ("200".to_owned(), json!({ "description": "The result", "content": content(json!({ "type": "object" })) }));
    json!({ "operationId": name, "description": about, "responses": Map::from_iter([done].into_iter().chain(failures)) })
}

pub fn document(site: &Site) -> Value {
    let mut paths = Map::new();
    for operation in OPERATIONS {
        let mut own = route(operation.name, operation.about);
        if has_input(operation) {
            own["requestBody"] = json!({ "required": true, "content": content((operation.input)()) });
        }
        paths.insert(
            format!("/api/{}", operation.name),
            json!({ if has_input(operation) { "post" } else { "get" }: own }),
        );
    }
    let mut health = route("health", "Says that the server is up. It needs no token, and never waits in the queue.");
    health["security"] = json!([]);
    paths.insert("/api/health".into(), json!({ "get": health }));
    let mut challenge =
        route("text2sparql", "The TEXT2SPARQL API. Gives dataset, question and query, which is empty after a decline.");
    challenge["parameters"] = json!([
        { "name": "dataset", "in": "query", "required": true, "schema": { "type": "string", "enum": site.datasets } },
        { "name": "question", "in": "query", "required": true, "schema": { "type": "string", "minLength": 1 } },
    ]);
    paths.insert("/text2sparql".into(), json!({ "get": challenge }));
    json!({
        "openapi": "3.1.0",
        "info": { "title": "kglm", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": format!("{}/", site.access.path()) }],
        "paths": paths,
        "components": { "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
        "security": if site.access.has_token() { json!([{ "token": [] }]) } else { json!([]) },
    })
}
