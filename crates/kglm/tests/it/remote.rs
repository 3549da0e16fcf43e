//! Endpoints, Wikibases, model servers and downloads, as a mock shows their ways and faults.

use serde_json::{Value, json};

use crate::harness::{Run, Sandbox, shared_data};
use crate::mock::{Answer, Mock, Seen, ok, status};

const SELECT: &str = "SELECT ?x { ?x ?p ?o }";

fn table(rows: usize) -> String {
    let row = |n| json!({ "x": { "type": "typed-literal", "value": format!("{n}"), "datatype": "urn:number" } });
    json!({ "head": { "vars": ["x"] }, "results": { "bindings": Vec::from_iter((0..rows).map(row)) } }).to_string()
}

fn query(server: &Mock, text: &str, seconds: &str) -> Run {
    Sandbox::new().run(["query", text, "--graph", &server.url, "--time-limit", seconds, "--format", "json"])
}

fn rows_and_partial(run: Run) -> (usize, bool) {
    let result = &run.ok().json()[0];
    (result["results"]["bindings"].as_array().unwrap().len(), result["partial"] == true)
}

#[test]
fn a_passing_fault_ends_in_the_right_result() {
    for fault in
        [status(429, "Retry-After: 1\r\n", ""), status(503, "", ""), Answer::Reset, ok("<html>"), ok("{\"head")]
    {
        let asks_to_wait = matches!(fault, Answer::Whole(429, ..));
        let server = Mock::in_turn(vec![fault, ok(table(3))]);
        assert_eq!(rows_and_partial(query(&server, SELECT, "30")), (3, false));
        let seen = server.seen();
        assert!(!asks_to_wait || (seen[1].at - seen[0].at).as_secs() >= 1);
        assert!(seen[0].headers["user-agent"].starts_with("kglm/") && !seen[0].form.contains_key("timeout"));
    }
}

#[test]
fn a_cut_result_is_partial() {
    let cut = |ending: &str| ok(format!("{}{ending}", &table(3)[..table(3).len() - 20]));
    for (answer, expected) in [
        (status(200, "X-SPARQL-MaxRows: 3\r\n", table(3)), (3, true)),
        (ok(table(10_000)), (10_000, true)),
        (status(206, "X-SQL-State: S1TAT\r\n", table(2)), (2, true)),
        (status(200, "X-SQL-State: S1TAT\r\n", table(0)), (0, true)),
        (cut("\njava.util.concurrent.TimeoutException"), (2, true)),
        (cut("\n!!!!>># An error has occurred"), (2, true)),
        (Answer::Broken(table(9).into()), (4, true)),
    ] {
        assert_eq!(rows_and_partial(query(&Mock::in_turn(vec![answer]), SELECT, "30")), expected);
    }
}

#[test]
fn a_lasting_fault_ends_in_a_clear_error_and_no_needless_request() {
    let (count, elsewhere) = ("SELECT (COUNT(*) AS ?x) { ?s ?p ?o }", Mock::in_turn(vec![ok(table(1))]));
    for (answer, seconds, message, requests) in [
        (Answer::Stall, "1", "time limit", 1),
        (status(429, "Retry-After: 3600\r\n", ""), "30", "asks to be left for 3600s", 1),
        (status(429, "", r#"{"exception": "Operation timed out"}"#), "30", "time limit", 1),
        (status(206, "X-SQL-State: S1TAT\r\n", table(1)), "30", "time limit", 1),
        (status(500, "", "Virtuoso 22023 Error SR353: Sorted TOP"), "30", "sorts at most", 1),
        (status(403, "", ""), "30", "KGLM_ENDPOINT_TOKEN", 1),
        (status(302, format!("Location: {}/\r\n", elsewhere.url).leak(), ""), "30", "nothing is sent there", 1),
        (ok("{\"head\":{}\n!!!!>># out of memory"), "30", "out of memory", 1),
        (ok("<!doctype html>"), "30", "a web page", 4),
        (status(503, "", ""), "30", "busy", 4),
    ] {
        let server = Mock::in_turn(vec![answer]);
        let error = query(&server, count, seconds).error();
        assert!(error.contains(message) && server.seen().len() == requests, "{message}: {error}");
    }
}

#[test]
fn only_reads_leave_and_long_ones_by_post() {
    let old_ask = json!({ "results": { "bindings": [{ "__ask_retval": { "type": "typed-literal", "value": "1" } }] } });
    let server = Mock::in_turn(vec![status(301, "Location: /sparql/\r\n", ""), ok(old_ask)]);
    query(&server, "INSERT DATA { <a:a> <a:b> <a:c> }", "30").error();
    query(&server, "SELECT (<bif:exec>('drop') AS ?x) {}", "30").error();
    assert!(server.seen().is_empty());
    let long = format!("ASK {{ ?s rdfs:label '{}' }}", "a".repeat(3000));
    assert_eq!(query(&server, &long, "30").ok().json()[0]["boolean"], true);
    let sent = &server.seen()[1];
    assert!(sent.method == "POST" && sent.path == "/sparql/" && sent.form["query"].contains("rdf-schema#label"));
}

#[test]
fn credentials_come_from_the_environment_and_are_never_shown() {
    let server = Mock::new(|seen, _| status(400, "", format!("you sent {}", seen.headers["authorization"])));
    let sandbox = Sandbox::new();
    for (settings, header) in [
        (&[("KGLM_ENDPOINT_TOKEN", "hush")][..], "Bearer hush"),
        (&[("KGLM_ENDPOINT_USER", "me"), ("KGLM_ENDPOINT_PASSWORD", "hush")], "Basic bWU6aHVzaA=="),
    ] {
        let mut command = sandbox.command(["query", SELECT, "--graph", &server.url]);
        command.envs(settings.iter().copied());
        assert!(Run::of(command).error().ends_with('…'));
        assert_eq!(server.seen().pop().unwrap().headers["authorization"], header);
    }
    for url in [server.url.replace("//", "//me:hush@"), format!("{}?api_key=hush", server.url)] {
        assert!(!sandbox.run(["query", SELECT, "--graph", &url]).error().contains("hush"));
    }
}

fn wikibase(seen: &Seen) -> Answer {
    let hit = |id, label, about| json!({ "id": id, "label": label, "description": about, "aliases": ["AR"] });
    let item = |id: u32| json!({ "mainsnak": { "property": "P5", "datavalue": { "value": { "entity-type": "item", "numeric-id": id } } } });
    let claims = json!({ "P5": Vec::from_iter((100..160).map(item)),
        "P6": [{ "mainsnak": { "snaktype": "novalue", "property": "P6" } }, { "mainsnak": { "property": "P6", "datavalue": { "value": "ENSG1" } } }] });
    match seen.form.get("search").map(String::as_str) {
        Some("AR") => ok(
            json!({ "search": [hit("Q1", "augmented reality", "view of the world"), hit("Q2", "androgen receptor", "human protein"), { "id": "Q3" }] }),
        ),
        Some("stall") => Answer::Stall,
        Some(_) => ok(json!({ "search": [] })),
        None => {
            let entity = |id: &str| match id {
                "Q100" => (id.to_owned(), json!({ "missing": "" })),
                _ => (
                    id.to_owned(),
                    json!({ "labels": { "mul": { "value": format!("name of {id}") } }, "claims": claims }),
                ),
            };
            assert!(seen.form["ids"].split('|').count() <= 50);
            ok(json!({ "entities": Value::from_iter(seen.form["ids"].split('|').map(entity)) }))
        }
    }
}

fn on_wikibase(sandbox: &Sandbox, server: &Mock, args: &[&str]) -> Run {
    let mut command = sandbox.command(args.iter().chain(&["--graph", "wikidata", "--format", "json"]));
    command.env("KGLM_WIKIBASE_URL", &server.url);
    Run::of(command)
}

#[test]
fn a_wikibase_is_linked_by_the_sentence_and_asked_only_once() {
    let (sandbox, server) = (Sandbox::new(), Mock::new(|seen, _| wikibase(seen)));
    let context = || {
        on_wikibase(&sandbox, &server, &["context", "AR", "prostate cancer", "--sentence", "AR drives prostate cancer"])
            .ok()
            .json()
    };
    let (first, requests) = (context(), server.seen().len());
    assert_eq!(
        [&first[0]["e1"]["matches"][0]["id"], &first[0]["total"], &first[0]["items"][0]],
        [&json!("Q2"), &json!(59), &json!("name of Q101")]
    );
    assert_eq!((context(), server.seen().len()), (first, requests));
    assert!(on_wikibase(&sandbox, &server, &["ask", "what is AR"]).error().contains("query service"));
}

#[test]
fn a_batch_keeps_the_rows_before_a_stall() {
    let (sandbox, server) = (Sandbox::new(), Mock::new(|seen, _| wikibase(seen)));
    sandbox.write("pairs.tsv", "sentence\n<e1>AR</e1> causes <e2>cancer</e2>\n<e1>stall</e1> causes <e2>cancer</e2>\n");
    sandbox.run("causal train --data demo --method tf-idf -o model".split(' ')).ok();
    let predict: Vec<_> =
        "causal predict --data pairs.tsv --model model --structure neighbors --time-limit 3".split(' ').collect();
    let run = on_wikibase(&sandbox, &server, &predict);
    assert!(run.error().contains("time limit") && run.json().len() == 1, "{run:?}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn wikidatas_real_replies_are_read() {
    let replay = |name: &str| ok(std::fs::read_to_string(shared_data(&format!("wikidata/{name}.json"))).unwrap());
    let server =
        Mock::new(move |seen, before| match (seen.form.get("search").map(String::as_str), seen.form.get("ids")) {
            _ if before == 0 => replay("error-maxlag"),
            (Some("ABC"), _) => replay("wbsearchentities-abc"),
            (Some(_), _) => replay("wbsearchentities-empty"),
            (_, Some(ids)) if ids == "Q7" => replay("wbgetentities-bogus"),
            (_, Some(ids)) if ids.contains("Q5|") || ids.ends_with("|Q5") => {
                ok(json!({ "entities": { "Q5": { "labels": { "en": { "value": "human" } } } } }))
            }
            _ => replay("wbgetentities-Q6-Q42-P31"),
        });
    let sandbox = Sandbox::new();
    let links = on_wikibase(&sandbox, &server, &["link", "ABC", "nothing", "Q6"]).ok().json();
    assert_eq!(
        [&links[0]["matches"][0]["id"], &links[1]["matches"], &links[2]["matches"]],
        [&json!("Q169889"), &json!([]), &json!([])]
    );
    assert_eq!(
        on_wikibase(&sandbox, &server, &["context", "Q42", "nothing"]).ok().json()[0]["text"],
        "Douglas Adams is connected to human"
    );
    assert!(on_wikibase(&sandbox, &server, &["link", "Q7"]).error().contains("no-such-entity"));
}

fn model_server(replies: Vec<(&'static str, &'static str)>) -> Mock {
    Mock::new(move |seen, before| {
        if seen.path == "/v1/models" {
            return ok(json!({ "data": [{ "id": "large" }] }));
        }
        let (text, ending) = replies[(before - 1).min(replies.len() - 1)];
        ok(json!({ "choices": [{ "message": { "content": text }, "finish_reason": ending }] }))
    })
}

#[test]
fn a_servers_query_is_checked_and_repaired() {
    let right = "Here:\n```\nSELECT ?d { ?d a kg:Drug ; kg:treats <urn:kglm:node:disease:gout> }\n```";
    let leak = "SELECT ?d { SERVICE <urn:elsewhere> { ?d ?p ?o } }";
    let server = model_server(vec![(leak, "stop"), ("SELECT ?d { ?d a kg:Drug }", "length"), (right, "stop")]);
    let answer =
        &Sandbox::new().run(["ask", "which drugs treat gout", "--model", &server.url, "--format", "json"]).ok().json()
            [0];
    assert_eq!([&answer["source"], &answer["labels"]["urn:kglm:node:drug:allopurinol"]], ["model", "allopurinol"]);
    let bodies: Vec<_> = server.seen().into_iter().map(|seen| seen.body).collect();
    assert!(["disease:gout", "Examples:", "kg:treats", "\"large\""].iter().all(|part| bodies[1].contains(part)));
    assert!(bodies[2].contains("calls a service") && bodies[3].contains("cut off"));
}

#[test]
fn a_server_without_log_probabilities_is_noticed() {
    let (sandbox, server) = (Sandbox::new(), model_server(vec![("Yes.", "stop")]));
    sandbox
        .run(["causal", "train", "--data=demo", "--shots=2", "--calibrate=false", "-o=model", "--model", &server.url])
        .ok();
    let run = sandbox
        .run_with_input(
            "causal predict --data - --model model --format json".split(' '),
            "sentence\n<e1>a</e1> causes <e2>b</e2>",
        )
        .ok();
    assert!(run.json()[0]["causal"] == true && run.stderr.contains("no log-probabilities"));
    assert_eq!(server.seen().pop().unwrap().body.matches("\"assistant\"").count(), 4);
}

#[test]
fn fetch_resumes_and_refuses_a_pointer() {
    let nodes = "id\tname\tkind\nCompound::1\tAspirin\tCompound\nDisease::1\tpain\tDisease\n";
    let server = Mock::new(move |seen, before| match (before, seen.headers.get("range")) {
        (0, _) => Answer::Broken(nodes.into()),
        (_, Some(range)) => status(206, "", &nodes[range[6..range.len() - 1].parse().unwrap()..]),
        (2, _) => ok("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n"),
        _ => ok("source\tmetaedge\ttarget\nCompound::1\tCtD\tDisease::1\n"),
    });
    let sandbox = Sandbox::new();
    let (fetch, link) = (["fetch", "hetionet", "--from", &server.url], ["link", "aspirin", "--graph", "hetionet"]);
    assert!(sandbox.run(fetch).error().contains("Git LFS pointer"));
    assert!(sandbox.run(link).error().contains("kglm fetch hetionet"));
    assert!(sandbox.run(fetch).ok().stderr.contains("CC0"));
    assert!(sandbox.run(link).ok().stdout.contains("Compound::1") && server.seen().len() == 4);
}
