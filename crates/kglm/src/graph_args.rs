//! The options of every command that reads a graph.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::RangedU64ValueParser;
use kglm_graph::{Graph, Limits, OpenOptions, Sources};

use crate::output;

#[derive(clap::Args, Clone)]
pub struct GraphArgs {
    /// An RDF file, a node or edge table, an endpoint's URL, wikidata, hetionet or demo; repeat it to join files
    #[arg(long = "graph", value_name = "GRAPH")]
    graphs: Vec<String>,
    /// A table of other names, with the columns id and alias, or NCBI's gene_info; may be repeated
    #[arg(long, value_name = "FILE")]
    aliases: Vec<String>,
    /// Stop a query that runs longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs_f64(), value_parser = seconds)]
    time_limit: f64,
    /// Keep this many rows of a result, and mark it as partial if there are more
    #[arg(long, value_name = "N", default_value_t = Limits::default().rows,
        value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    row_limit: usize,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_usable = |&seconds: &f64| seconds > 0.0 && Duration::try_from_secs_f64(seconds).is_ok();
    text.parse().ok().filter(is_usable).ok_or("give a number of seconds above 0, such as 30 or 0.5")
}

impl GraphArgs {
    pub fn sources(&self) -> Sources {
        Sources { graphs: self.graphs.clone(), aliases: self.aliases.clone() }
    }

    /// Takes these sources if none were named.
    pub fn or(&mut self, sources: &Sources) {
        if self.sources().is_empty() {
            (self.graphs, self.aliases) = (sources.graphs.clone(), sources.aliases.clone());
        }
    }

    pub fn limits(&self) -> Limits {
        Limits { time: Duration::from_secs_f64(self.time_limit), rows: self.row_limit }
    }

    /// `None` if no graph was named.
    pub fn open(&self) -> Result<Option<Graph>> {
        match (self.graphs.is_empty(), self.aliases.is_empty()) {
            (true, true) => Ok(None),
            (true, false) => bail!("--aliases names the nodes of a graph: add --graph FILE"),
            (false, _) => self.open_sources(&self.sources()).map(Some),
        }
    }

    /// Opens other sources, such as those that a model remembers, with these options.
    pub fn open_sources(&self, sources: &Sources) -> Result<Graph> {
        open(sources, self.options())
    }

    pub fn options(&self) -> OpenOptions<'static> {
        OpenOptions { time_limit: Some(self.limits().time), ..OpenOptions::default() }
    }

    pub fn open_or_demo(&self) -> Result<Graph> {
        self.open_sources(&self.sources_or_demo())
    }

    pub fn open_for_queries(&self) -> Result<Graph> {
        open(&self.sources_or_demo(), OpenOptions { queries_only: true, ..self.options() })
    }

    fn sources_or_demo(&self) -> Sources {
        if !self.graphs.is_empty() {
            return self.sources();
        }
        output::note("Using the built-in demo graph of drugs, genes and diseases. Name your own with --graph FILE.");
        Sources { aliases: self.aliases.clone(), ..Sources::demo() }
    }
}

/// Opens a graph, and prints its progress and its warnings.
pub fn open(sources: &Sources, options: OpenOptions) -> Result<Graph> {
    let graph = Graph::open_with(sources, &OpenOptions { progress: Some(&|stage| output::note(stage)), ..options })?;
    graph.warnings().iter().for_each(output::warn);
    Ok(graph)
}
