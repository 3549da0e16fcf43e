//! A file for each command.

mod ask;
mod cache;
pub mod causal;
mod context;
mod fetch;
mod index;
mod link;
mod mcp;
mod query;
mod serve;
mod sparql;

use crate::{Globals, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Judge whether one entity causes another
    #[command(subcommand, after_help = "Example:\n  kglm causal train --data demo -o my-model")]
    Causal(Box<causal::Command>),
    /// Answer a question in English from a graph
    Ask(ask::Args),
    /// Run a SPARQL query on a graph
    Query(query::Args),
    /// Find the nodes that names refer to
    Link(link::Args),
    /// Say what a graph knows about a pair of entities
    Context(context::Args),
    /// Check example queries, and tune and score a model that writes queries
    #[command(subcommand, after_help = "Example:\n  kglm sparql check --examples examples.json --graph graph.ttl")]
    Sparql(sparql::Command),
    /// Serve a web page and an HTTP API
    Serve(serve::Args),
    /// Serve tools to an assistant, by the Model Context Protocol
    Mcp(mcp::Args),
    /// Index a graph ahead of its first use, and describe it
    Index(index::Args),
    /// Download a public graph
    Fetch(fetch::Args),
    /// Show or clear what kglm keeps between runs
    Cache(cache::Args),
    /// Print a script that completes kglm's commands in a shell
    #[command(after_help = "Example:\n  source <(kglm completions bash)")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self, globals: &Globals) -> anyhow::Result<Outcome> {
        match self {
            Self::Causal(command) => command.run(globals),
            Self::Ask(args) => ask::run(args, globals),
            Self::Query(args) => query::run(args, globals),
            Self::Link(args) => link::run(args, globals),
            Self::Context(args) => context::run(args, globals),
            Self::Sparql(command) => command.run(globals),
            Self::Serve(args) => serve::run(args, globals),
            Self::Mcp(args) => mcp::run(args, globals),
            Self::Index(args) => index::run(args, globals),
            Self::Fetch(args) => fetch::run(args, globals),
            Self::Cache(args) => cache::run(args, globals),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut <crate::Cli as clap::CommandFactory>::command(),
                    "kglm",
                    &mut script,
                );
                crate::output::line(String::from_utf8(script)?).map(|()| Outcome::Done)
            }
        }
    }
}
