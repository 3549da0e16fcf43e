mod data;
mod documents;
mod evaluation;
mod learning;
mod probing;

use kglm_causal::{Instance, Method, Preset, Settings};

/// The folder of a tiny model with random weights.
fn tiny_model(name: &str) -> String {
    format!("{}/../kglm-lm/tests/fixtures/models/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn settings(method: Method, model: &str) -> Settings {
    Settings { method, model: Some(tiny_model(model)), calibrate: Some(false), ..Settings::new(Preset::Default, 0) }
}

/// Rows whose verb gives their label away; the even ones are causal.
fn easy_rows(numbers: std::ops::Range<usize>) -> Vec<Instance> {
    let row = |number: usize| {
        let verb = ["causes", "and"][number % 2];
        let [a, b] = [number / 2 % 5, number / 10 % 5].map(|name| ["ant", "bee", "cat", "dog", "hen"][name]);
        let mut row = Instance::new(&format!("<e1>{a}</e1> {verb} <e2>{b}</e2>"), [None; 2]).unwrap();
        row.label = Some(number.is_multiple_of(2));
        row
    };
    numbers.map(row).collect()
}
