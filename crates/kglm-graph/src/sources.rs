use crate::{Dataset, OpenOptions, Result};
use serde::{Deserialize, Serialize};

/// The name that stands for the built-in graph.
pub(crate) const DEMO: &str = "demo";

/// What a graph is made from. It can be stored, to open the same graph later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    /// RDF files, node tables and edge tables, an endpoint's URL, `wikidata`, `hetionet` or `demo`.
    pub graphs: Vec<String>,
    /// Tables of other names for the graph's nodes, classes and properties.
    pub aliases: Vec<String>,
}

impl Sources {
    /// A small built-in graph of drugs, genes and diseases.
    pub fn demo() -> Self {
        Self { graphs: vec![DEMO.to_owned()], aliases: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.graphs.is_empty() && self.aliases.is_empty()
    }

    /// The same sources, named so that they can be found from any working folder.
    pub fn absolute(&self) -> Self {
        let resolve = |source: &String| match std::fs::canonicalize(source) {
            Ok(path) if source != DEMO && path.is_file() => {
                // The link's own name is kept, since its extension gives the format.
                std::path::absolute(source).unwrap_or(path).to_string_lossy().into_owned()
            }
            _ => source.clone(),
        };
        Self { graphs: self.graphs.iter().map(resolve).collect(), aliases: self.aliases.iter().map(resolve).collect() }
    }

    /// With the files of each fetched graph in place of its name.
    pub(crate) fn with_datasets(&self, options: &OpenOptions<'_>) -> Result<Self> {
        let mut graphs = Vec::new();
        for source in &self.graphs {
            match Dataset::named(source).ok().filter(|_| !std::path::Path::new(source).is_file()) {
                Some(dataset) => graphs.extend(
                    dataset.files(&options.cache_folder()?)?.iter().map(|file| file.to_string_lossy().into_owned()),
                ),
                None => graphs.push(source.clone()),
            }
        }
        Ok(Self { graphs, aliases: self.aliases.clone() })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &str> {
        self.graphs.iter().chain(&self.aliases).map(String::as_str)
    }
}
