//! The options of the commands that answer questions.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kglm_ask::tuned::{Provenance, TunedModel};
use kglm_ask::{Asker, DEFAULT_EMBEDDER, Examples};
use kglm_graph::Sources;
use kglm_lm::{Model, Server};

use crate::graph_args::GraphArgs;
use crate::{Globals, output, progress};

#[derive(clap::Args)]
pub struct AskArgs {
    #[command(flatten)]
    pub graph: GraphArgs,
    /// Example questions with their queries: a file or a folder
    #[arg(long, value_name = "PATH")]
    examples: Option<PathBuf>,
    /// Another endpoint that queries may call with SERVICE, besides those in the examples; may be repeated
    #[arg(long, value_name = "URL", hide_short_help = true)]
    service: Vec<String>,
    /// A model that writes queries, or a server's URL; a folder from `kglm sparql train` brings its graph and examples
    #[arg(long)]
    pub model: Option<String>,
    /// The model that matches words by meaning, or "none" [default: sentence-transformers/all-MiniLM-L6-v2; none for the demo]
    #[arg(long, value_name = "MODEL", env = "KGLM_EMBEDDER")]
    embedder: Option<String>,
}

impl AskArgs {
    /// Also gives the examples that it uses.
    pub fn load(&self, globals: &Globals) -> Result<(Asker, Option<Examples>)> {
        let remembered = self.model.as_deref().map(Provenance::read).transpose()?.flatten().unwrap_or_default();
        let mut sources = self.graph.sources();
        let mut examples = self.examples.clone();
        if sources.graphs.is_empty() && !remembered.sources.graphs.is_empty() {
            sources = Sources {
                graphs: remembered.sources.graphs,
                aliases: [remembered.sources.aliases, sources.aliases].concat(),
            };
            examples = examples.or(remembered.examples);
        } else if sources.absolute().graphs == remembered.sources.graphs {
            examples = examples.or(remembered.examples);
        }
        let is_demo = sources.graphs.is_empty() || sources.graphs == Sources::demo().graphs;
        let examples = match examples {
            Some(path) => Some(Examples::read(&path)?),
            None if is_demo => Some(kglm_ask::demo_examples()?),
            None => None,
        };
        let graph =
            if sources.graphs.is_empty() { self.graph.open_or_demo()? } else { self.graph.open_sources(&sources)? };
        let served = if examples.is_none() { graph.served_examples()? } else { None };
        let examples = examples.or(served.as_deref().map(Examples::read).transpose()?);
        let examples = examples.map(|examples| examples.with_prefixes_of(Some(&graph)));

        let mut asker = Asker::new(graph, self.graph.limits())?;
        sources.graphs.iter().filter_map(|file| graph_name(file)).for_each(|name| asker.add_graph_name(name));
        self.service.iter().for_each(|url| asker.allow_service(url));
        if let Some(examples) = &examples {
            examples.warnings.iter().chain(&asker.set_examples(examples)?).for_each(output::warn);
        }
        if let Some(url) = self.model.as_deref().filter(|model| Server::is_named_by(model)) {
            asker.set_server(Server::connect(url)?);
        } else if let Some(model) = &self.model {
            asker.set_model(TunedModel::load(model, &globals.load_options(), &mut progress::downloads())?);
        }
        if let Some(model) = self.embedder(globals, is_demo)? {
            asker.set_embedder(model)?;
        }
        Ok((asker, examples))
    }

    /// The default one is a help, not a need, so failing to get it is only a warning.
    fn embedder(&self, globals: &Globals, is_demo: bool) -> Result<Option<Model>> {
        let load = |name: &str| Model::load(name, &globals.load_options(), &mut progress::downloads());
        match self.embedder.as_deref() {
            Some("none") => Ok(None),
            None if is_demo => Ok(None),
            Some(name) => match load(name)? {
                model if model.family() == kglm_lm::Family::Encoder => Ok(Some(model)),
                _ => bail!("{name} is not an encoder: name an embedding model, such as {DEFAULT_EMBEDDER}"),
            },
            None => Ok(load(DEFAULT_EMBEDDER)
                .inspect_err(|error| {
                    output::warn(format!(
                        "questions have to use the graph's own words, because the embedding model is missing: {error}"
                    ))
                })
                .ok()),
        }
    }
}

/// The first word of a file's name, which is often what people call the graph.
fn graph_name(file: &str) -> Option<&str> {
    // Of a host, it is the word before the last: bgee in www.bgee.org.
    if let Some((_, address)) = file.split_once("://") {
        return address
            .split(['/', ':'])
            .next()?
            .rsplit('.')
            .nth(1)
            .filter(|word| word.chars().all(char::is_alphabetic));
    }
    Path::new(file).file_name()?.to_str()?.split(|character: char| !character.is_alphabetic()).next()
}
