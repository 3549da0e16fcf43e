use kglm_causal::{Contexts, Evaluation, Event, Instance, Method, Report, Settings};

use crate::{easy_rows, settings};

fn plan() -> Evaluation {
    let (share, device) = ("10%".parse().unwrap(), Default::default());
    Evaluation { folds: 5, seeds: vec![0, 1], shots: None, share, folder: None, device }
}

/// Compares TF-IDF without and with the rows' own context. Also gives the rows judged and the warnings.
fn run(plan: &Evaluation, data: &[Instance], test: Option<&[Instance]>) -> (Report, usize, Vec<String>) {
    let candidates =
        [Contexts::None, Contexts::Given].map(|contexts| Settings { contexts, ..settings(Method::TfIdf, "") });
    let (mut judged, mut warnings) = (0, Vec::new());
    let report = plan.run(&candidates, data, test, None, &mut |event| match event {
        Event::Judged(rows) => judged += rows,
        Event::Warning(warning) => warnings.push(warning.to_owned()),
        _ => {}
    });
    (report.unwrap(), judged, warnings)
}

#[test]
fn a_context_that_helps_is_seen_to_help() {
    let mut rows = easy_rows(0..50);
    let mut order: Vec<_> = (0..50).collect();
    kglm_lm::Rng::new(0).shuffle(&mut order);
    for (row, place) in rows.iter_mut().zip(order) {
        (row.label, row.context) =
            (Some(place < 25), if place < 25 { "very close kin" } else { "far far away" }.into());
    }
    let (report, judged, _) = run(&plan(), &rows, None);
    let [baseline, without, with] = report.scores() else { panic!() };
    assert_eq!((judged, with.runs), (2 * 2 * 50, 10));
    assert!((baseline.metrics.f1 - 2.0 / 3.0).abs() < 1e-9 && baseline.metrics.auroc == 0.5);
    assert!((baseline.metrics.precision_at_share.unwrap() - 0.1).abs() < 1e-9);
    assert!(without.metrics.auroc < 0.7 && with.metrics.f1 > 0.95);
    let gain = with.difference.as_ref().unwrap();
    assert!(gain.against == "tf-idf (none)" && 0.0 < gain.low && gain.low < gain.f1 && gain.f1 < gain.high);
}

#[test]
fn the_default_is_scored_by_the_method_that_training_would_choose() {
    let method = |shots| {
        let (template, label_words) = (Some("{text}? {mask}".parse().unwrap()), Some(["yes".into(), "no".into()]));
        let candidates = [Settings { template, label_words, ..settings(Method::Auto, "llama") }];
        let plan = Evaluation { folds: 2, seeds: vec![0], shots, ..plan() };
        plan.run(&candidates, &easy_rows(0..502), None, None, &mut |_| {}).unwrap().scores()[1].method.unwrap()
    };
    assert_eq!([method(None), method(Some(8))], [Method::Blend, Method::Probe]);
}

#[test]
fn a_test_sentence_is_never_trained_on() {
    let (_, _, warnings) = run(&plan(), &easy_rows(0..24), Some(&easy_rows(20..30)));
    assert_eq!(warnings[0], "4 training rows share a sentence with the test rows, and are left out");
}

#[test]
fn an_evaluation_resumes_unless_its_rows_changed() {
    let folder = tempfile::tempdir().unwrap();
    let mut plan = Evaluation { folder: Some(folder.path().to_owned()), seeds: vec![0], shots: Some(4), ..plan() };
    let mut rows = easy_rows(0..50);
    let (first, judged, _) = run(&plan, &rows, None);
    let (again, judged_again, _) = run(&plan, &rows, None);
    assert_eq!((judged, judged_again, &first.scores()[1].metrics), (100, 0, &again.scores()[1].metrics));
    plan.seeds.push(1);
    assert_eq!(run(&plan, &rows, None).1, 100);
    rows.iter_mut().for_each(|row| row.context = "new".into());
    assert_eq!(run(&plan, &rows, None).1, 100);

    let drawing = std::fs::read_to_string(folder.path().join("scores.svg")).unwrap();
    let drawing = roxmltree::Document::parse(&drawing).unwrap();
    assert_eq!(drawing.descendants().filter(|node| node.has_tag_name("circle")).count(), 3);
}
