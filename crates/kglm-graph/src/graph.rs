use crate::index::cache::{self, Opened};
use crate::index::{self, Index};
use crate::remote::{self, Remote};
use crate::{Limits, Result, Schema, Sources, load, schema};
use serde::Serialize;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

/// A knowledge graph, ready to be queried and searched.
pub struct Graph {
    /// For a graph on a server, only its description and any names that were copied.
    pub(crate) index: Index,
    pub(crate) remote: Option<Remote>,
    path: Option<PathBuf>,
    built: bool,
    warnings: Vec<String>,
    schema: OnceLock<Schema>,
}

#[derive(Default)]
pub struct OpenOptions<'a> {
    /// Where indexes are kept, in place of the user's cache folder.
    pub cache: Option<PathBuf>,
    /// Builds the index even if it is up to date.
    pub rebuild: bool,
    /// Told of each stage, when an index has to be built.
    pub progress: Option<&'a dyn Fn(&str)>,
    /// For each request that kglm itself makes of a server.
    pub time_limit: Option<Duration>,
    /// An endpoint will only be sent queries, so its schema is not read.
    pub queries_only: bool,
    /// Copies from an endpoint the names of these classes' instances; with none listed, of every class that isn't huge.
    pub copy_names: Option<&'a [String]>,
}

impl OpenOptions<'_> {
    pub(crate) fn cache_folder(&self) -> kglm_files::Result<PathBuf> {
        self.cache.clone().map_or_else(kglm_files::cache_folder, Ok)
    }

    pub(crate) fn time_limit(&self) -> Duration {
        self.time_limit.unwrap_or(Limits::default().time)
    }

    pub(crate) fn tell(&self, stage: &str) {
        self.progress.inspect(|progress| progress(stage));
    }
}

/// The size of a graph, and where its index is.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub triples: u64,
    pub terms: u64,
    /// How many labels the graph's entities have.
    pub names: u64,
    /// `None` if the index is in memory only.
    pub path: Option<PathBuf>,
    pub bytes: u64,
    /// Whether the index was built just now.
    pub built: bool,
}

impl Graph {
    /// Opens the sources' index, after building it if it is missing, stale or damaged.
    pub fn open(sources: &Sources) -> Result<Self> {
        Self::open_with(sources, &OpenOptions::default())
    }

    pub fn open_with(sources: &Sources, options: &OpenOptions<'_>) -> Result<Self> {
        let sources = sources.with_datasets(options)?;
        match remote::open(&sources, options)? {
            Some((remote, opened)) => Ok(Self::new(opened, Some(remote))),
            None => Ok(Self::new(cache::open(&sources, options)?, None)),
        }
    }

    /// A small built-in graph of drugs, genes and diseases.
    pub fn demo() -> Result<Self> {
        Self::open(&Sources::demo())
    }

    /// A graph that is held in memory only.
    pub fn from_turtle(text: &str) -> Result<Self> {
        Ok(Self::new(Opened::in_memory(index::build(load::read_turtle(text)?, String::new())?), None))
    }

    pub(crate) fn new(Opened { index, path, built, mut warnings }: Opened, remote: Option<Remote>) -> Self {
        warnings.extend_from_slice(&index.metadata.warnings);
        Self { index, remote, path, built, warnings, schema: OnceLock::new() }
    }

    /// What was left out of the sources or looked wrong in them, and any trouble with the cache.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The prefixes that the files declare, each as its name and its namespace.
    pub fn prefixes(&self) -> &[(String, String)] {
        &self.index.metadata.prefixes
    }

    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| schema::extract(&self.index, self.is_remote()))
    }

    pub fn summary(&self) -> Summary {
        Summary {
            triples: self.index.store().len(),
            terms: self.index.terms().len().into(),
            names: self.index.label_count(),
            path: self.path.clone(),
            bytes: self.index.bytes().len() as u64,
            built: self.built,
        }
    }
}
