//! The HTTP server: the page, the API and TEXT2SPARQL.

mod access;
mod openapi;

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use kglm_causal::discover::CausalGraph;
use serde_json::json;

pub use access::Access;

use crate::service::{Failure, OPERATIONS, Operation, Service};

const MAX_BODY_BYTES: usize = 256 << 10;
const JSON: &str = "application/json";
const SCRIPTS: [&str; 4] = [
    CausalGraph::EXPLORER[0],
    include_str!("../../page/ask.js"),
    include_str!("../../page/causal.js"),
    include_str!("../../page/main.js"),
];

pub struct Site {
    pub service: Arc<Service>,
    pub access: Access,
    /// The IRIs by which TEXT2SPARQL clients may name the graph.
    pub datasets: Vec<String>,
}

type Shared = State<Arc<Site>>;
type Parameters = Query<HashMap<String, String>>;

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, typed(JSON, json!({ "error": self.message }).to_string())).into_response();
        match self.status {
            401 => response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            429 => response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        response
    }
}

fn typed(kind: &'static str, body: impl IntoResponse) -> Response {
    ([(header::CONTENT_TYPE, kind)], body).into_response()
}

pub fn router(site: Site) -> Router {
    let mut routes = Router::new()
        .route("/", get(front))
        .route("/text2sparql", get(text2sparql))
        .route("/app.js", get(async || typed("text/javascript; charset=utf-8", SCRIPTS.concat())))
        .route(
            "/app.css",
            get(async || typed("text/css", [CausalGraph::EXPLORER[1], include_str!("../../page/style.css")].concat())),
        );
    for base in ["", "/api"] {
        routes = routes.route(&format!("{base}/health"), get(async || typed(JSON, r#"{"status":"ok"}"#))).route(
            &format!("{base}/openapi.json"),
            get(async |site: Shared| typed(JSON, openapi::document(&site).to_string())),
        );
    }
    for operation in OPERATIONS {
        let has_input = openapi::has_input(operation);
        let handler = move |site, request| call(site, operation, has_input, request);
        let method = if has_input { post(handler) } else { get(handler) };
        routes = routes.route(&format!("/api/{}", operation.name), method);
    }
    // A proxy may strip the path that it serves under, or pass it on.
    let path = site.access.path().to_owned();
    if !path.is_empty() {
        let with_slash = format!("{path}/");
        routes =
            routes.clone().nest(&with_slash, routes).route(&path, get(async move || Redirect::permanent(&with_slash)));
    }
    let site = Arc::new(site);
    routes
        .method_not_allowed_fallback(async || {
            Failure::new(405, "this route takes another method; see /api/openapi.json")
        })
        .fallback(async || Failure::new(404, "there is no such route; /api/openapi.json lists them"))
        .layer(axum::middleware::from_fn_with_state(site.clone(), access::guard))
        .with_state(site)
}

async fn front(site: Shared, parameters: Parameters, headers: header::HeaderMap) -> Result<Response, Failure> {
    if parameters.contains_key("dataset") || parameters.contains_key("question") {
        return text2sparql(site, parameters, headers).await;
    }
    Ok(typed("text/html; charset=utf-8", include_str!("../../page/index.html")))
}

async fn text2sparql(
    site: Shared,
    Query(mut given): Parameters,
    headers: header::HeaderMap,
) -> Result<Response, Failure> {
    site.access.check_token(&headers)?;
    let [dataset, question] =
        ["dataset", "question"].map(|name| given.remove(name).filter(|value| !value.trim().is_empty()));
    let (dataset, question) =
        dataset.zip(question).ok_or_else(|| Failure::new(422, "give both dataset and question"))?;
    if !site.datasets.contains(&dataset) {
        return Err(Failure::new(404, format!("unknown dataset; this server has {}", site.datasets.join(", "))));
    }
    let work = move |service: &Service| crate::service::text2sparql(service, &dataset, &question);
    Ok(typed(JSON, site.service.clone().run(work).await?))
}

async fn call(
    site: Shared,
    operation: &'static Operation,
    has_input: bool,
    request: Request,
) -> Result<Response, Failure> {
    site.access.check_token(request.headers())?;
    let body =
        tokio::time::timeout(site.service.time_limit(), axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES));
    let body = body.await.map_err(|_| Failure::new(408, "the request's body didn't arrive in time"))?;
    let body =
        body.map_err(|_| Failure::new(413, format!("the body is longer than the limit of {MAX_BODY_BYTES} bytes")))?;
    let body = if has_input { &body[..] } else { b"{}" };
    let input = serde_json::from_slice(body)
        .map_err(|error| Failure::new(422, format!("the body must be a JSON object: {error}")))?;
    Ok(typed(
        JSON,
        site.service.clone().run(|service| (operation.run)(service, serde_json::Value::Object(input))).await?,
    ))
}
