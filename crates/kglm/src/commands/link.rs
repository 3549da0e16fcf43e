use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use kglm_graph::{Link, LinkOptions};

use crate::graph_args::GraphArgs;
use crate::output::{self, Output};
use crate::{Globals, Outcome};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kglm link HER2 \"high blood pressure\" asprin")]
pub struct Args {
    /// Names or ids, as they are written in your text
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// The sentence that the names are in, to choose between nodes of one name
    #[arg(long, value_name = "TEXT")]
    sentence: Option<String>,
    /// Show at most this many matches for each name
    #[arg(long, value_name = "N", default_value_t = LinkOptions::default().limit,
        value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    limit: usize,
    #[command(flatten)]
    graph: GraphArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<Outcome> {
    let graph = args.graph.open_or_demo()?;
    let options = LinkOptions { context: args.sentence.as_deref(), limit: args.limit, ..LinkOptions::default() };
    let mut out = Output::new(globals.format, ["name", "id", "label", "type", "score", "match"]);
    for name in &args.names {
        let link = graph.link_with(name, &options)?;
        if link.matches.is_empty() && graph.requests() > 0 {
            output::note("An endpoint finds only exact English or untagged names, until `kglm index` has copied them.");
        }
        out.record(&link, rows(&link))?;
    }
    out.finish()?;
    Ok(Outcome::Done)
}

fn rows(link: &Link) -> Vec<[String; 6]> {
    let Some(best) = link.best() else {
        return vec![[&link.name, "", "", "", "", "not linked"].map(str::to_owned)];
    };
    let rows = link.matches.iter().map(|found| {
        let via = if found.matched == found.label { String::new() } else { format!(": {}", found.matched) };
        let tie = if link.ambiguous && found.score == best.score { " (ambiguous)" } else { "" };
        [
            link.name.clone(),
            found.id.clone(),
            found.label.clone(),
            found.type_label.clone().unwrap_or_default(),
            format!("{:.2}", found.score),
            format!("{}{via}{tie}", found.how),
        ]
    });
    rows.collect()
}
