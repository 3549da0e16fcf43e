use serde_json::{Value, json};

use crate::harness::{Sandbox, shared_data, tiny_model};

const PAIRS: &str = "id\tsentence\te1\te2\tcausal\n\
                     =1+1\tThe bleeding was caused by warfarin.\twarfarin\tbleeding\t?\n\
                     b\tHER2 and breast cancer were recorded on separate forms.\tHER2\tbreast cancer\t\n\
                     c\tSparks and zebras were listed.\tSparks\tzebras\t\n";

/// Runs `kglm causal` with these words, and then `more`, which may hold spaces.
fn causal(sandbox: &Sandbox, words: &str, more: &[&str]) -> crate::harness::Run {
    sandbox.run(["causal"].into_iter().chain(words.split(' ')).chain(more.iter().copied()))
}

/// A sandbox with `pairs.tsv` and a TF-IDF classifier in `model`.
fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pairs.tsv", PAIRS);
    causal(&sandbox, "train --data demo --method tf-idf -o model", &[]).ok();
    sandbox
}

fn probabilities(rows: &[Value]) -> Vec<f64> {
    rows.iter().map(|row| row["probability"].as_f64().unwrap()).collect()
}

#[test]
fn brackets_that_a_probe_leaves_out_are_warned_of() {
    for command in ["train -o model", "eval --seeds 1 --folds 2"] {
        let warns = |more: &str| {
            let run =
                causal(&Sandbox::new(), &format!("{command} --data demo {more}--model"), &[&tiny_model("roberta")]);
            run.ok().stderr.contains("left the brackets out")
        };
        assert_eq!([warns("--markers brackets "), warns("")], [true, false], "{command}");
    }
}

#[test]
fn a_trained_folder_remembers_its_model_and_graph() {
    let sandbox = Sandbox::new();
    sandbox.write("pairs.tsv", PAIRS);
    let train = "train --data demo --graph demo --structure neighbors --epochs 1 -o model --format json --model";
    let summary = &causal(&sandbox, train, &[&tiny_model("roberta")]).ok().json()[0];
    assert_eq!([&summary["held_out"]["rows"], &summary["learned_direction"]], [&json!(32), &json!(true)]);

    let run = causal(&sandbox, "predict --data pairs.tsv --model model --format json", &[]).ok();
    let rows = run.json();
    let keys: Vec<_> = rows[0].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["e1", "e2", "causal", "probability", "direction", "context", "id", "sentence", "input_causal"]);
    assert!(rows[1]["context"].as_str().unwrap().contains("breast cancer is connected to"));
    assert_eq!([&rows[2]["e2"], &rows[2]["context"]], ["zebras", ""]);
    assert!(rows.iter().all(|row| row["causal"] == row["direction"].is_string()));
    assert!(run.stderr.contains("of 3 pairs link to the graph on both sides"), "{}", run.stderr);
}

#[test]
fn an_untrained_model_judges_zero_shot_and_says_so() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .run_with_input(["causal", "predict", "--data=-", "--format=json", "--model", &tiny_model("llama")], PAIRS)
        .ok();
    assert!(run.stderr.contains("judges zero-shot"));
    assert_eq!(run.json().len(), 3);
}

#[test]
fn a_share_moves_every_row_s_odds_by_one_factor() {
    let sandbox = trained();
    let predict = "predict --data pairs.tsv --model model --format json";
    let odds = |more| probabilities(&causal(&sandbox, predict, more).ok().json()).into_iter().map(|p| p / (1.0 - p));
    assert!(odds(&[]).zip(odds(&["--share", "10%"])).all(|(even, rare)| (even / rare - 9.0).abs() < 1e-6));
    assert!(causal(&sandbox, predict, &["--share", "estimate"]).ok().stderr.contains("An estimated"));
}

#[test]
fn shards_share_out_the_rows_and_change_no_judgement() {
    let sandbox = trained();
    let rows: String =
        (0..150).map(|n| format!("<e1>drug {n}</e1> {} <e2>pain</e2>\n", ["induced", "and"][n % 2])).collect();
    sandbox.write("many.tsv", format!("sentence\n{rows}"));
    let predict =
        |more: &[&str]| causal(&sandbox, "predict --data many.tsv --model model --format json", more).ok().json();
    let mut shards = ["1/3", "2/3", "3/3"].map(|shard| predict(&["--shard", shard])).concat();
    shards.sort_by_key(|row| row["row"].as_u64());
    shards.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove("row")));
    assert_eq!((shards.len(), shards), (150, predict(&[])));
}

#[test]
fn a_spreadsheet_gets_the_input_s_columns_as_text() {
    let csv = causal(&trained(), "predict --data pairs.tsv --model model --format csv", &[]).ok().stdout;
    assert!(csv.lines().nth(1).unwrap().ends_with(",'=1+1,The bleeding was caused by warfarin.,?"), "{csv}");
}

#[test]
fn eval_compares_contexts_beside_the_baseline() {
    let sandbox = Sandbox::new();
    let eval = "eval --data demo --graph demo --preset paper --shots 4 --epochs 1 --folds 2 --seeds 1 -o scores \
                --method prompt,tf-idf --structure none,neighbors+metapaths --format json --model";
    let scores = causal(&sandbox, eval, &[&tiny_model("roberta")]).ok().json();
    let names: Vec<_> = scores.iter().map(|score| score["name"].as_str().unwrap()).collect();
    let expected = ["always causal", "prompt (none)", "prompt (neighbors+metapaths)", "tf-idf (none)"];
    assert_eq!((&names[..4], &scores[2]["difference"]["against"]), (&expected[..], &json!("prompt (none)")));
    assert!(scores[2]["links"]["linked"].as_u64().unwrap() > 10 && scores[2]["mean_hops"].as_f64().unwrap() >= 1.0);
    assert!(scores[1]["direction_accuracy"].is_number() && sandbox.path("scores/scores.svg").is_file());
}

#[test]
fn mistakes_get_one_clear_message() {
    let sandbox = trained();
    sandbox.write("mine/notes.txt", "keep me");
    sandbox.write("newer/causal.json", r#"{"version": 4}"#);
    for (words, message) in [
        ("train --data missing.tsv -o out", "missing.tsv: "),
        ("train --data pairs.tsv -o out", "pairs.tsv, line 2: unknown label \"?\""),
        ("train --data demo --method tf-idf -o mine", "holds other files"),
        ("eval --data demo --method tf-idf -o mine", "holds other files"),
        ("train --data demo --structure metapaths -o out", "add --graph"),
        ("train --data demo --method magic -o out", "expected one of `blend`"),
        ("eval --data demo --method tf-idf --folds 17", "can't make 17 folds"),
        ("eval --data demo --test demo --method tf-idf", "32 training rows share a sentence"),
        ("predict --data pairs.tsv --model model --shard 0/2", "from 1 to n"),
        ("predict --data pairs.tsv --model model --template question", "keeps its prompt"),
        ("predict --data pairs.tsv --model newer", "a newer kglm"),
    ] {
        let error = causal(&sandbox, words, &[]).error();
        assert!(error.contains(message), "{words}: {error}");
    }
    for (words, message) in [
        ("--template cloze --model", "can't read the words after {mask}"),
        ("--template {text}{mask} --model", "needs --label-words"),
        ("--max-tokens 12 --model", "pairs.tsv, line 2: the template and the two entities"),
    ] {
        let error = causal(&sandbox, &format!("predict --data pairs.tsv {words}"), &[&tiny_model("llama")]).error();
        assert!(error.contains(message), "{words}: {error}");
    }
}

#[test]
#[ignore = "needs ../shared/data and google/flan-t5-base"]
fn thirty_two_rows_teach_the_default_to_rank_gene_and_cancer_pairs() {
    let sandbox = Sandbox::new();
    let [nodes, edges, aliases] = ["hetionet-v1.0-nodes.tsv", "hetionet-v1.0-edges.sif.gz", "aliases.tsv"]
        .map(|f| shared_data(&format!("hetionet/{f}")));
    let [train, dev] = ["fold-1/train.tsv", "wide-dev.tsv"].map(|file| shared_data(&format!("causal/comagc/{file}")));
    let files = ["--data", &train, "--graph", &nodes, "--graph", &edges, "--aliases", &aliases];
    causal(&sandbox, "train -o model", &files).ok();
    let rows = causal(&sandbox, "predict --model model --format json --data", &[&dev]).ok().json();

    let (causal, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row["label"] == "1");
    let (causal, others) = (probabilities(&causal), probabilities(&others));
    let wins: usize = causal.iter().map(|p| others.iter().filter(|&other| p > other).count()).sum();
    let auroc = wins as f64 / (causal.len() * others.len()) as f64;
    assert!(auroc >= 0.72, "{auroc}");
}
