use std::path::Path;

use kglm_causal::{Classifier, Direction, Event, Instance, Method, Settings, Training};
use kglm_lm::Device;

use crate::learning::{judge, train_and_reload};
use crate::{easy_rows, settings};

fn probing(model: &str) -> Settings {
    let (template, label_words) = (Some("{text}? {mask}".parse().unwrap()), Some(["yes".into(), "no".into()]));
    Settings { template, label_words, calibrate: None, ..settings(Method::Auto, model) }
}

fn row(sentence: &str, label: bool) -> Instance {
    let mut row = Instance::new(sentence, [None; 2]).unwrap();
    row.label = Some(label);
    row
}

#[test]
fn a_probe_learns_from_the_states_of_every_architecture() {
    for model in ["roberta", "llama", "t5"] {
        let (classifier, unseen) = (train_and_reload(&probing(model), &easy_rows(10..40)), easy_rows(40..48));
        assert_eq!(classifier.settings().method, Method::Probe);
        assert!(classifier.held_out().unwrap().auroc > 0.9, "{model}");
        let flags: Vec<_> = judge(&classifier, &unseen).iter().map(|judgement| judgement.causal).collect();
        assert_eq!(flags, [true, false].repeat(4), "{model}");
    }
}

#[test]
fn a_setting_for_tuning_or_many_rows_make_the_default_tune() {
    let method = |settings: &Settings, rows| {
        Classifier::train(settings, &easy_rows(0..rows), Device::Cpu, &mut |_| {}).unwrap().settings().method
    };
    let one_epoch = Settings { training: Training { epochs: Some(1), ..Default::default() }, ..probing("llama") };
    assert_eq!([method(&one_epoch, 8), method(&probing("llama"), 501)], [Method::Blend; 2]);
}

#[test]
fn names_are_hidden_only_if_the_model_does_not_know_them() {
    let prompt = |[a, b]: [&str; 2]| {
        let rows = [("causes", true), ("near", false)]
            .map(|(verb, label)| row(&format!("<e1>{a}</e1> {verb} <e2>{b}</e2>"), label));
        train_and_reload(&probing("llama"), &rows).prompt(&rows[0]).unwrap().unwrap()
    };
    assert_eq!([prompt(["a", "b"]), prompt(["xq7zk", "b"])], ["a causes b? ___", "X causes Y? ___"]);
}

#[test]
fn a_denial_is_not_causal_unless_the_rows_say_so() {
    let denials = |label| (0..12).map(move |n| row(&format!("<e1>ant</e1> never causes <e2>dog</e2> {n}"), label));
    let is_flagged =
        |rows: Vec<_>| judge(&train_and_reload(&probing("t5"), &rows), &[denials(true).next().unwrap()])[0].causal;
    assert!(!is_flagged(easy_rows(10..40)));
    assert!(is_flagged(easy_rows(10..40).into_iter().chain(denials(true)).collect()));
}

#[test]
fn rows_that_rules_would_settle_are_read_if_a_class_has_no_others() {
    let rows = [row("<e1>ant</e1> causes <e2>dog</e2>", true), row("<e1>cat</e1> never causes <e2>hen</e2>", false)];
    let mut warnings = Vec::new();
    let classifier = Classifier::train(&probing("t5"), &rows, Device::Cpu, &mut |event| {
        if let Event::Warning(warning) = event {
            warnings.push(warning.to_owned());
        }
    });
    assert!(classifier.unwrap().prompt(&rows[1]).unwrap().is_some());
    assert!(warnings[0].starts_with("every non-causal row is a denial or a list"), "{warnings:?}");
}

#[test]
fn direction_is_learned_whichever_entity_comes_first() {
    let directed = |number: usize, [first, second]: [u8; 2]| {
        let (verb, is_cause_first) = [("feeds", true), ("owes its life to", false)][number % 2];
        let mut row = row(&format!("<e{first}>ant</e{first}> {verb} <e{second}>dog</e{second}> {number}"), true);
        row.direction = Some(if is_cause_first == (first == 1) { Direction::Forward } else { Direction::Backward });
        row
    };
    let others = (0..12).map(|number| row(&format!("{number} <e1>cat</e1> <e2>hen</e2>"), false));
    let rows: Vec<_> = (0..12).map(|number| directed(number, [[1, 2], [2, 1]][number / 6])).chain(others).collect();
    let classifier = train_and_reload(&probing("t5"), &rows);
    assert!(classifier.learned_direction());
    let unseen =
        [(20, [1, 2]), (21, [1, 2]), (22, [2, 1]), (23, [2, 1])].map(|(number, order)| directed(number, order));
    let found: Vec<_> = judge(&classifier, &unseen).iter().map(|judgement| judgement.direction).collect();
    assert_eq!(found, unseen.map(|row| row.direction));
    assert!(!train_and_reload(&probing("t5"), &rows[8..]).learned_direction());
}

#[test]
fn a_folder_of_version_three_still_loads() {
    let classifier = Classifier::load(Path::new("tests/fixtures/classifier-v3"), Device::CpuF32, &mut |_| {}).unwrap();
    let rows =
        ["causes", "and", "or", "never causes"].map(|verb| row(&format!("<e1>ant</e1> {verb} <e2>dog</e2>"), true));
    let probabilities: Vec<_> = judge(&classifier, &rows).iter().map(|j| format!("{:.2}", j.probability)).collect();
    assert_eq!(probabilities, ["0.97", "0.03", "1.00", "0.09"]);
}
