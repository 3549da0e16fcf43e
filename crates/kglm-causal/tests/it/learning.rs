use std::path::Path;

use kglm_causal::{
    Classifier, Contexts, Direction, Instance, Judgement, Knowledge, Markers, Method, Settings, Training, Tuning,
};
use kglm_graph::{Graph, Sources};
use kglm_lm::Device;

use crate::{easy_rows, settings};

pub fn judge(classifier: &Classifier, rows: &[Instance]) -> Vec<Judgement> {
    classifier.judge(rows, classifier.share(), &mut |_| {}).unwrap()
}

/// Random weights have everything to learn, so they need a higher rate and more steps than a real model.
fn from_scratch(method: Method, model: &str) -> Settings {
    let (epochs, rate) = if model == "t5" { (300, 1e-2) } else { (60, 3e-3) };
    let training =
        Training { tuning: Some(Tuning::Full), epochs: Some(epochs), learning_rate: Some(rate), ..Default::default() };
    Settings { training, markers: Markers::None, ..settings(method, model) }
}

/// Trains into a folder, and checks that what is loaded from there judges as the trained one does.
pub fn train_and_reload(settings: &Settings, rows: &[Instance]) -> Classifier {
    let folder = tempfile::tempdir().unwrap();
    let trained =
        Classifier::train_into(folder.path(), &Sources::default(), settings, rows, Device::Cpu, &mut |_| {}).unwrap();
    let loaded = Classifier::load(folder.path(), Device::Cpu, &mut |_| {}).unwrap();
    for (before, after) in judge(&trained, rows).iter().zip(judge(&loaded, rows)) {
        assert!((before.probability - after.probability).abs() < 0.02, "{before:?} became {after:?}");
    }
    loaded
}

#[test]
fn every_architecture_learns_with_a_prompt_and_with_a_head() {
    let rows = easy_rows(0..16);
    for model in ["roberta", "llama", "t5"] {
        for method in [Method::Prompt, Method::FineTune] {
            let judged = judge(&train_and_reload(&from_scratch(method, model), &rows), &rows);
            assert!(
                judged.iter().zip(&rows).all(|(j, row)| Some(j.causal) == row.label),
                "{model} {method}: {judged:?}"
            );
        }
    }
}

#[test]
fn direction_is_learned_where_the_data_has_it() {
    let row = |sentence: &str, direction: Option<Direction>| {
        let mut row = Instance::new(sentence, [Some("ant"), Some("dog")]).unwrap();
        (row.label, row.direction) = (Some(direction.is_some()), direction);
        row
    };
    for (active, passive) in [(Direction::Forward, Direction::Backward), (Direction::Backward, Direction::Forward)] {
        let rows =
            [row("ant causes dog", Some(active)), row("ant is due to dog", Some(passive)), row("ant or dog", None)];
        let mut settings = from_scratch(Method::Prompt, "roberta");
        settings.training.epochs = Some(400);
        let classifier = train_and_reload(&settings, &rows);
        assert!(classifier.learned_direction());
        let directions: Vec<_> = judge(&classifier, &rows).iter().map(|judgement| judgement.direction).collect();
        assert_eq!(directions, [Some(active), Some(passive), None]);
    }
}

#[test]
fn demonstrations_and_adapters_change_the_judgement_and_are_kept() {
    let rows = easy_rows(0..4);
    let short = |method| Settings {
        template: Some("{text}? {mask}".parse().unwrap()),
        label_words: Some(["yes".into(), "no".into()]),
        max_tokens: 80,
        ..settings(method, "llama")
    };
    let tuned = |tuning| Settings {
        training: Training { tuning: Some(tuning), ..Default::default() },
        ..short(Method::Prompt)
    };
    let untaught = judge(&train_and_reload(&short(Method::ZeroShot), &rows), &rows);
    for settings in [short(Method::InContext), tuned(Tuning::Lora), tuned(Tuning::SoftPrompt)] {
        assert_ne!(judge(&train_and_reload(&settings, &rows), &rows), untaught);
    }
}

#[test]
fn long_demonstrations_give_way_to_short_ones() {
    let long = |label| {
        let sentence = format!("<e1>ant</e1> and <e2>dog</e2> {}", "and more ".repeat(400));
        let mut row = Instance::new(&sentence, [None; 2]).unwrap();
        row.label = Some(label);
        row
    };
    let rows: Vec<_> = (0..40).map(|row| long(row % 2 == 0)).chain(easy_rows(0..2)).collect();
    let settings = Settings {
        template: Some("{text}? {mask}".parse().unwrap()),
        label_words: Some(["yes".into(), "no".into()]),
        max_tokens: 700,
        ..settings(Method::InContext, "llama")
    };
    let judged = |rows| judge(&train_and_reload(&settings, rows), &easy_rows(2..4));
    assert_eq!(judged(&rows), judged(&rows[40..]));
}

#[test]
fn calibration_scores_rows_that_were_left_out() {
    let train =
        |rows: &[Instance]| train_and_reload(&Settings { calibrate: None, ..settings(Method::TfIdf, "") }, rows);
    let mut rows = easy_rows(0..50);
    let sure = train(&rows);
    assert_eq!(sure.held_out().unwrap().auroc, 1.0);
    assert!((0.9..0.99).contains(&judge(&sure, &rows)[0].probability));

    // Labels that nothing predicts are still fitted in training, so only held-out rows show that they are noise.
    let mut rng = kglm_lm::Rng::new(3);
    rows.iter_mut().for_each(|row| row.label = Some(rng.below(2) == 0));
    let unsure = train(&rows);
    assert!(unsure.held_out().unwrap().auroc < 0.65);
    assert!(judge(&unsure, &rows).iter().all(|judgement| (judgement.probability - unsure.share().get()).abs() < 0.25));
}

#[test]
fn the_graph_fills_in_where_the_data_has_no_context() {
    let graph = Graph::from_turtle(
        r#"@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
           :a rdfs:label "aspirin" ; :inhibits :c . :b rdfs:label "bleeding" ; :involves :c . :c rdfs:label "PTGS1" ."#,
    )
    .unwrap();
    let mut rows = ["bleeding", "zebras", "bleeding"]
        .map(|other| Instance::new(&format!("aspirin and {other}"), [Some("aspirin"), Some(other)]).unwrap());
    rows[2].context = "As given".into();
    let with = |contexts: &str| Settings { contexts: contexts.parse().unwrap(), ..settings(Method::TfIdf, "") };

    let mut knowledge = Knowledge::new(Some(&graph), &with("common-neighbors+metapaths")).unwrap();
    knowledge.add_to(&mut rows).unwrap();
    assert!(
        rows[0]
            .context
            .starts_with("Common neighbor nodes of aspirin and bleeding are: PTGS1. aspirin is connected to")
    );
    assert_eq!([&rows[1].context, &rows[2].context], ["", "As given"]);
    let counts = knowledge.counts().unwrap();
    assert_eq!((counts.pairs, counts.linked, counts.mean_hops()), (2, 1, Some(2.0)));

    Knowledge::new(None, &with("none")).unwrap().add_to(&mut rows).unwrap();
    assert!(rows.iter().all(|row| row.context.is_empty()));
    assert!(Knowledge::new(None, &Settings { contexts: Contexts::usual(true), ..with("none") }).is_err());
}

#[test]
fn a_folder_of_version_one_still_loads() {
    let classifier = Classifier::load(Path::new("tests/fixtures/classifier-v1"), Device::Cpu, &mut |_| {});
    let judged = judge(&classifier.unwrap(), &easy_rows(40..42));
    assert_eq!(judged.iter().map(|j| format!("{:.3}", j.probability)).collect::<Vec<_>>(), ["0.984", "0.016"]);
}

/// Its blend stands beside a TF-IDF scorer, so that it needs no weights.
#[test]
fn a_folder_of_version_two_and_a_graph_of_version_one_still_load() {
    let classifier = Classifier::load(Path::new("tests/fixtures/classifier-v2"), Device::Cpu, &mut |_| {}).unwrap();
    let rows = ["causes", "near", "or"]
        .map(|word| Instance::new(&format!("<e1>ant</e1> {word} <e2>dog</e2>"), [None; 2]).unwrap());
    assert_eq!(
        judge(&classifier, &rows).iter().map(|j| format!("{:.3}", j.probability)).collect::<Vec<_>>(),
        ["0.986", "0.014", "0.091"]
    );
    assert_eq!(kglm_causal::discover::read_arrows("tests/fixtures/graph-v1.json").unwrap(), [["ant", "dog"]]);
}
