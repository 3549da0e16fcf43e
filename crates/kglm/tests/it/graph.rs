use crate::harness::{Sandbox, shared_data};

const EDGES: &str = "source\trelation\ttarget\naspirin\ttreats\tpain\naspirin\tbinds\tPTGS2\npain\tinvolves\tPTGS2\n";

fn with_edges() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("my edges.tsv", EDGES);
    sandbox
}

#[test]
fn a_query_comes_from_an_argument_a_file_or_standard_input() {
    let (sandbox, query) = (with_edges(), "SELECT ?name { [] kg:treats [ rdfs:label ?name ] }");
    sandbox.write("my query.rq", query);
    for source in [query, "my query.rq", "-"] {
        let run = sandbox.run_with_input(["query", source, "--graph", "my edges.tsv", "--format", "json"], query).ok();
        assert_eq!(run.json()[0]["results"]["bindings"][0]["name"]["value"], "pain");
    }
}

#[test]
fn a_cut_result_says_so() {
    let run = Sandbox::new().run(["query", "SELECT * { ?s ?p ?o }", "--row-limit", "2", "--format", "json"]).ok();
    assert_eq!(run.json()[0]["partial"], true);
    assert!(run.stderr.contains("demo graph") && run.stderr.contains("cut at 2 rows"));
}

#[test]
fn link_prints_a_line_for_each_name_linked_or_not() {
    let lines = Sandbox::new().run(["link", "HER2", "unheard-of", "--format", "json"]).ok().json();
    let best = &lines[0]["matches"][0];
    assert_eq!([&best["id"], &best["label"], &best["type"]], ["gene:ERBB2", "ERBB2", "Gene"]);
    assert_eq!(best["score"], 0.9);
    assert_eq!((&lines[1]["name"], &lines[1]["matches"]), (&"unheard-of".into(), &serde_json::json!([])));
}

#[test]
fn context_gives_its_text_items_and_total() {
    let sandbox = with_edges();
    let context = |structure| {
        let args =
            ["context", "Aspirin", "pain", "--structure", structure, "--graph", "my edges.tsv", "--format", "json"];
        sandbox.run(args).ok().json().remove(0)
    };
    let common = context("common-neighbors");
    assert_eq!(common["text"], "Common neighbor nodes of Aspirin and pain are: PTGS2");
    assert_eq!((&common["items"][0], &common["total"]), (&"PTGS2".into(), &1.into()));
    let paths = context("metapaths");
    assert_eq!(paths["items"][0], "Aspirin binds PTGS2, pain involves PTGS2");
    assert!(paths["total"].is_null());
}

#[test]
fn index_builds_once() {
    let sandbox = with_edges();
    let built =
        || sandbox.run(["index", "--graph", "my edges.tsv", "--format", "json"]).ok().json()[0]["built"].clone();
    assert_eq!([built(), built()], [true, false]);
}

#[test]
fn each_fault_gets_one_message_and_status_2() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.ttl", "<a> <b> <c> .\n\n<a> <b> \"open\n");
    let endless = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?o ?p }";
    let faults: [(&[&str], &str); 7] = [
        (&["link", "x", "--graph", "missing.ttl"], "missing.ttl"),
        (&["link", "x", "--aliases", "missing.tsv"], "missing.tsv"),
        (&["link", "x", "--graph", "bad.ttl"], "bad.ttl, line 3"),
        (&["query", "missing.rq"], "missing.rq"),
        (&["query", "DELETE WHERE { ?s ?p ?o }"], "DELETE"),
        (&["query", endless, "--time-limit", "0.05"], "time limit"),
        (&["index"], "--graph"),
    ];
    for (args, expected) in faults {
        let message = sandbox.run(args).error();
        assert!(message.contains(expected), "{args:?}: {message}");
    }
}

#[test]
#[ignore = "needs ../shared/data and Python with pyoxigraph"]
fn the_bgee_queries_return_the_rows_that_oxigraph_does() {
    let sandbox = Sandbox::new();
    let output = std::process::Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/compare_queries.py"))
        .args([env!("CARGO_BIN_EXE_kglm"), &shared_data(""), "--every", "16"])
        .env("KGLM_CACHE", sandbox.path("cache"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let outcomes: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(outcomes["same"].as_u64().unwrap() >= 70, "{outcomes}");
}
