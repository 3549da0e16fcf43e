//! `kglm ask` and `kglm sparql eval`.

use serde_json::{Value, json};

use crate::harness::{Sandbox, shared_data};

fn names(answer: &Value) -> Vec<&str> {
    let column = answer["results"]["head"]["vars"][0].as_str().unwrap();
    let rows = answer["results"]["results"]["bindings"].as_array().unwrap();
    let mut names: Vec<_> =
        rows.iter().map(|row| answer["labels"][row[column]["value"].as_str().unwrap()].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

#[test]
fn the_demo_answers_with_its_reading_links_query_and_rows() {
    let run = Sandbox::new().run(["ask", "which drugs treat epilepsy"]).ok();
    assert!(run.stderr.contains("demo graph"), "{}", run.stderr);
    for part in [
        "Drugs that treat epilepsy.",
        "“epilepsy” = epilepsy (disease)",
        "source: schema search",
        "kg:treats",
        "lamotrigine",
    ] {
        assert!(run.stdout.contains(part), "{part} is not in {}", run.stdout);
    }
}

#[test]
fn one_declined_question_exits_with_1_and_a_file_of_them_with_0() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(["ask", "drugs that treat covid-19"]);
    assert_eq!(run.status, 1);
    assert!(run.stdout.contains("Declined") && run.stdout.contains("covid"), "{}", run.stdout);

    sandbox.write("q.csv", "ID;Question\na;drugs that treat covid-19\nb;which drugs treat asthma\n");
    let answers = sandbox.run(["ask", "--questions", "q.csv", "--format", "json"]).ok().json();
    assert_eq!(
        (&answers[0]["id"], &answers[0]["status"], &answers[0]["results"]),
        (&json!("a"), &json!("declined"), &Value::Null)
    );
    assert_eq!(names(&answers[1]), ["albuterol", "montelukast", "prednisone"]);
    for field in ["id", "question", "status", "sparql", "reading", "results", "labels", "partial", "reason"] {
        assert!(answers.iter().all(|answer| answer.get(field).is_some()), "{field}");
    }
}

#[test]
fn questions_can_be_piped_and_cut_rows_are_marked() {
    let args = ["ask", "--format", "json", "--row-limit", "2", "--explain"];
    let answers =
        Sandbox::new().run_with_input(args, "which drugs treat asthma\n\ndoes metformin treat asthma\n").ok().json();
    assert_eq!((&answers[0]["partial"], &answers[1]["results"]["boolean"]), (&json!(true), &json!(false)));
    assert_eq!(answers[0]["candidates"][0]["sparql"], answers[0]["sparql"]);
}

#[test]
fn a_mistake_in_the_arguments_is_one_error() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.csv", "question\nwhich drugs treat asthma\n");
    assert!(sandbox.run(["ask", " "]).error().contains("empty"));
    assert!(sandbox.run(["ask", "--questions", "absent.jsonl"]).error().contains("absent.jsonl"));
    assert!(sandbox.run(["ask", "drugs", "--model", "./absent"]).error().contains("absent"));
    assert!(sandbox.run(["sparql", "eval", "--questions", "plain.csv"]).error().contains("answer or sparql"));
}

#[test]
fn eval_leaves_each_example_out_and_compares_with_a_saved_run() {
    let sandbox = Sandbox::new();
    let grades = sandbox.run(["sparql", "eval", "-o", "run.json", "--format", "json"]).ok().json();
    let grade = |id: &str| &grades.iter().find(|graded| graded["id"] == id).unwrap()["grade"];
    assert_eq!((grade("prescribed"), grade("druggable")), (&json!("right"), &json!("declined")));
    let again = sandbox.run(["sparql", "eval", "--compare", "run.json"]).ok();
    assert!(again.stderr.contains("0 became right, and 0 stopped being right"), "{}", again.stderr);
}

#[test]
#[ignore = "needs ../shared/data"]
fn hetionet_has_25_drugs_for_epilepsy_even_with_no_embedding_model() {
    let [nodes, edges, aliases] = ["hetionet-v1.0-nodes.tsv", "hetionet-v1.0-edges.sif.gz", "aliases.tsv"]
        .map(|file| shared_data(&format!("hetionet/{file}")));
    let sandbox = Sandbox::new();
    for embedder in ["none", kglm_ask::DEFAULT_EMBEDDER] {
        let graph = ["--graph", &nodes, "--graph", &edges, "--aliases", &aliases, "--embedder", embedder];
        let answers =
            sandbox.run(["ask", "which drugs treat epilepsy", "--format", "json"].into_iter().chain(graph)).ok().json();
        assert_eq!(names(&answers[0]).len(), 25);
        assert!(names(&answers[0]).contains(&"Lamotrigine"));
    }
}

#[test]
fn a_number_in_another_unit_than_the_graphs_is_declined() {
    let sandbox = Sandbox::new();
    sandbox.write("rivers.csv", "id,name,kind,length_km\nr1,Rhine,River,1230\nr2,Main,River,525\n");
    sandbox.write("towns.csv", "source,relation,target\nr2,joins,r1\n");
    let ask =
        |question: &str| sandbox.run(["ask", question, "--graph=rivers.csv", "--graph=towns.csv", "--embedder=none"]);
    for wording in ["rivers with a length of more than 600", "which rivers are longer than 600"] {
        assert!(ask(&format!("{wording} kilometres")).ok().stdout.contains("Rhine"));
        assert_eq!(ask(&format!("{wording} miles")).status, 1);
    }
    assert!(ask("towns.csv").error().contains("is a file"));
    assert!(sandbox.run(["ask", "what treats gout", "--pin=gout=zzz"]).stdout.contains("no node has that id"));
}
