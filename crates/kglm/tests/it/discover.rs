use std::fs;

use serde_json::{Value, json};

use crate::harness::{Run, Sandbox, tiny_model};

const TEXT: &str = "Rain causes floods. Floods cause wet ground (WG). WG causes rain. Sun does not cause floods.";

/// A sandbox whose `model` takes "causes" and "cause" for causal.
fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = (0..24)
        .map(|n| format!("<e1>a{n}</e1> {} <e2>b</e2>\t{}\n", ["causes", "near", "cause", "beside"][n % 4], 1 - n % 2));
    sandbox.write("rows.tsv", format!("sentence\tlabel\n{}", rows.collect::<String>()));
    sandbox.write("names.txt", "rain\nflood\nwet ground\nground\nsun\n");
    sandbox.run("causal train --data rows.tsv --method tf-idf -o model".split(' ')).ok();
    sandbox
}

fn discover(sandbox: &Sandbox, more: &[&str]) -> Run {
    sandbox.run(["causal", "discover", "--model=model", "--variables=names.txt", "-o=out.json"].iter().chain(more))
}

fn graph(sandbox: &Sandbox) -> Value {
    fs::read_to_string(sandbox.path("out.json")).unwrap().parse().unwrap()
}

fn edges(sandbox: &Sandbox) -> Vec<String> {
    let name = |edge: &Value| format!("{}>{}", edge["source"].as_str().unwrap(), edge["target"].as_str().unwrap());
    let mut names: Vec<_> = graph(sandbox)["edges"].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names
}

#[test]
fn every_kind_of_document_gives_the_same_edges() {
    let sandbox = trained();
    let (title, rest) = TEXT.split_once(". ").unwrap();
    let xml = format!(
        "<!DOCTYPE x><PubmedArticleSet><PubmedArticle><PMID>7</PMID><PubDate><Year>2001</Year></PubDate><ArticleTitle>{title}</ArticleTitle>\
         <Abstract><AbstractText>{}</AbstractText></Abstract></PubmedArticle><PubmedArticle><a></PubmedArticle></PubmedArticleSet>",
        rest.replace("Floods", "<i>Floods</i>")
    );
    for (name, text, source) in [
        ("wrapped text.txt", TEXT.replace(" cause ", "\r\ncause "), json!([null, null])),
        (
            "notes.md",
            format!("# {title}\n\n{}\n```\nSun causes rain.\n```", rest.replace("Floods", "**Floods**")),
            json!([null, null]),
        ),
        ("table.csv", format!("Export\nYear;PMID;Abstract\n2001;7;\"{TEXT}\"\n;8;\n"), json!(["7", 2001])),
        ("xml as.txt", xml.clone(), json!(["7", 2001])),
        ("pubmed.xml", xml, json!(["7", 2001])),
        (
            "pubmed.txt",
            format!(
                "\nPMID- 7\nDP  - 2001 Jan\nTI  - {title}\nAB  - {}\nAD  - Sun causes rain.\n",
                rest.replace(" wet", "\n      wet")
            ),
            json!(["7", 2001]),
        ),
        ("pubtator.txt", format!("7|t|{title}\n7|a|{rest}\n7\t0\t4\tRain\tWeather\tD1\n"), json!(["7", null])),
    ] {
        sandbox.write(name, text);
        discover(&sandbox, &[name]).ok();
        assert_eq!(edges(&sandbox), ["flood>wet ground", "rain>flood", "rain>wet ground"], "{name}");
        let evidence = &graph(&sandbox)["edges"][0]["evidence"][0];
        assert_eq!(json!([evidence["pmid"], evidence["year"]]), source, "{name}");
    }
}

#[test]
fn a_repeated_sentence_counts_once_and_an_unreadable_file_stops_nothing() {
    let sandbox = trained();
    sandbox.write("docs/a.txt", TEXT);
    sandbox.write("docs/b.txt", "Rain causes floods. Rain never causes floods. Floods cause wet ground here.");
    sandbox.write("docs/c.txt", b"\xff\xfa\x00");
    assert!(discover(&sandbox, &["docs", "--min-documents=2"]).ok().stderr.contains("left out docs/c.txt"));
    assert_eq!(edges(&sandbox), ["flood>wet ground"]);
    let found = graph(&sandbox);
    let contested = found["dropped"]
        .as_array()
        .unwrap()
        .iter()
        .find(|edge| edge["target"] == "flood" && edge["source"] == "rain")
        .unwrap();
    assert_eq!(found["dropped"].as_array().unwrap().last().unwrap()["reason"], "only denied");
    assert_eq!([&contested["documents"], &contested["evidence"][1]["supports"]], [&json!(1), &json!(false)]);
    assert_eq!(found["method"]["inputs"]["docs/a.txt"].as_str().unwrap().len(), 64);
}

#[test]
fn a_filled_sheet_overrides_the_model_stays_and_teaches() {
    let sandbox = trained();
    sandbox.write("a.txt", "Rain causes floods. Sun near rain. Sun beside ground.");
    assert!(discover(&sandbox, &["a.txt"]).ok().stderr.contains("3 were newly judged"));
    let sheet = fs::read_to_string(sandbox.path("out.review.csv")).unwrap();
    sandbox.write(
        "out.review.csv",
        sheet.replace(",,<e1>Rain", "no,,<e1>Rain").replace(",,<e1>Sun</e1> near", "yes,e1->e2,<e1>Sun</e1> near"),
    );
    for _ in 0..2 {
        assert!(discover(&sandbox, &["a.txt"]).ok().stderr.contains("0 were newly judged"));
        assert_eq!(edges(&sandbox), ["sun>rain"]);
    }
    let train = "causal train --data rows.tsv --data out.review.csv --method tf-idf -o better --format json";
    assert_eq!(sandbox.run(train.split(' ')).ok().json()[0]["rows"], 26);
}

#[test]
fn the_graph_obeys_demands_and_scores_itself() {
    let sandbox = trained();
    sandbox.write("a.txt", TEXT);
    sandbox.write("truth.csv", "cause,effect\nRain,floods\nwet ground,flood\nsun,rain\n");
    // Random weights call every pair causal at this share, and the verbs give the direction.
    let model = tiny_model("llama");
    let run = |more: &[&str]| {
        sandbox.run(
            [
                "causal",
                "discover",
                "a.txt",
                "--variables=names.txt",
                "--share=0.9999",
                "-o=out.json",
                "--model",
                &model,
            ]
            .iter()
            .chain(more),
        )
    };
    run(&["--truth=truth.csv"]).ok();
    assert_eq!(graph(&sandbox)["cycles"], json!([["flood", "wet ground", "rain"]]));
    let score = &graph(&sandbox)["score"];
    assert_eq!(
        [&score["shd"], &score["f1"], &score["undirected"]["f1"]],
        [&json!(3), &json!(1.0 / 3.0), &json!(2.0 / 3.0)]
    );
    run(&[
        "--acyclic",
        "--require=rain->flood",
        "--require=flood->wet ground",
        "--require=sun->rain",
        "--exposure=rain",
        "--outcome=wet ground",
    ])
    .ok();
    let found = graph(&sandbox);
    assert_eq!(
        [&found["cycles"], &found["dropped"][0]["reason"], &found["effect"]["mediators"]],
        [&json!([]), &json!("closes a cycle"), &json!(["flood"])]
    );
    for (demands, message) in [
        (&["--require=rain->flood", "--forbid=Rain->floods"][..], "both required and forbidden"),
        (&["--require=rain->sun", "--require=sun->rain", "--acyclic"], "can't be acyclic"),
        (&["--forbid=rain->snow"], "\"snow\" is not among"),
        (&["--truth=truth.csv", "-o=truth.csv"], "would be overwritten"),
        (&["--require=rain-sun"], "neither a file nor an edge"),
        (&["-o=out.png"], "the name gives the format"),
    ] {
        assert!(run(demands).error().contains(message), "{message}");
    }
}

#[test]
fn mentions_are_found_in_the_graph_and_can_be_passed_back() {
    let sandbox = trained();
    sandbox.write("aliases.tsv", "id\talias\ngene:TP53\tCI\ngene:KRAS\tOS\n");
    sandbox.write(
        "a.txt",
        "HER2 causes breast cancer (BC). The CI of OS was wide. Absolute risk (AR) of BC. Aspirin causes bleeding.",
    );
    let find =
        "causal discover a.txt --model model --graph demo --aliases aliases.tsv --types gene,disease -o out.json";
    sandbox.run(find.split(' ')).ok();
    let mentions = fs::read_to_string(sandbox.path("out.mentions.csv")).unwrap();
    let names: Vec<_> =
        mentions.lines().map(|line| line.rsplit_once(":").map_or("", |(start, _)| start)).skip(1).collect();
    assert_eq!(names, ["breast cancer,BC|breast cancer,Disease,disease", "ERBB2,HER2|ERBB2,Gene,gene"]);
    sandbox.write(
        "out.mentions.csv",
        mentions.replace("ERBB2,HER2", "receptor,HER2").replace("\nbreast cancer,", "\ntumour,"),
    );
    sandbox.run("causal discover a.txt --model model --variables out.mentions.csv -o out.json".split(' ')).ok();
    assert_eq!(edges(&sandbox), ["tumour>receptor"]);
}
