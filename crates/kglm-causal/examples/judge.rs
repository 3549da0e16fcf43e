//! Learns from the built-in sentences and judges a new one: `cargo run --release -p kglm-causal --example judge`

use kglm_causal::{Classifier, DEMO, Device, Instance, Method, Preset, Settings, read_labelled};

fn main() -> kglm_causal::Result<()> {
    let (rows, _warnings) = read_labelled(&[DEMO])?;
    // The default method is better, and downloads a language model.
    let settings = Settings { method: Method::TfIdf, ..Settings::new(Preset::Default, 0) };
    let classifier = Classifier::train(&settings, &rows, Device::Cpu, &mut |_| {})?;

    let pair = Instance::new("The rash was caused by lamotrigine.", [Some("lamotrigine"), Some("rash")])?;
    for judgement in classifier.judge(&[pair], classifier.share(), &mut |_| {})? {
        println!("causal: {}, with probability {:.2}", judgement.causal, judgement.probability);
    }
    Ok(())
}
