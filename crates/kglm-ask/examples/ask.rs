//! Asks the built-in graph a question: `cargo run --release -p kglm-ask --example ask -- "what treats gout"`

use kglm_ask::{Asker, Graph, Limits, Results, Sources};

fn main() -> kglm_ask::Result<()> {
    let question = std::env::args().nth(1).unwrap_or_else(|| "which drugs treat epilepsy".to_owned());
    let asker = Asker::new(Graph::open(&Sources::demo())?, Limits::default())?;
    let answer = asker.ask(&question, &[])?;

    println!("{}", answer.reading.as_deref().or(answer.reason.as_deref()).unwrap_or_default());
    for row in answer.results.iter().flat_map(Results::rows) {
        println!("{}", row[0].as_ref().map_or("", |term| answer.text(term)));
    }
    Ok(())
}
