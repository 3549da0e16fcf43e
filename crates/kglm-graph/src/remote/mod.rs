//! Graphs that stay on a server.
//!
//! The local index then holds only what describes the graph. To link a name or describe a pair, a small excerpt is
//! fetched with bounded requests and indexed, and the same code runs on it as on a local graph.

mod description;
mod endpoint;
mod excerpt;
mod labels;
mod lookup;
mod memo;
mod replies;
mod rewrite;
mod wikibase;

use std::path::{Path, PathBuf};

use oxrdf::NamedNode;
use sha2::{Digest, Sha256};

pub(crate) use description::SYMMETRIC;
pub(crate) use endpoint::Endpoint;
pub(crate) use memo::Names;
pub(crate) use wikibase::Wikibase;

use crate::index::cache::{self, Opened};
use crate::{Error, Graph, OpenOptions, Result, Sources};

/// The name that stands for Wikidata's API, or for that of the Wikibase in `KGLM_WIKIBASE_URL`.
const WIKIDATA: &str = "wikidata";

pub(crate) enum Remote {
    Endpoint(Box<Endpoint>),
    Wikibase(Box<Wikibase>),
}

pub(crate) fn is_remote(source: &str) -> bool {
    kglm_http::is_url(source) || (source.eq_ignore_ascii_case(WIKIDATA) && !Path::new(source).is_file())
}

/// A folder of its own for each server, and version of what is kept there.
fn folder(cache: &Path, url: &str) -> PathBuf {
    cache.join("servers").join(format!("v1-{:.24x}", Sha256::digest(url)))
}

/// `None` if all the sources are files.
pub(crate) fn open(sources: &Sources, options: &OpenOptions<'_>) -> Result<Option<(Remote, Opened)>> {
    let (servers, files): (Vec<_>, Vec<_>) = sources.graphs.iter().cloned().partition(|source| is_remote(source));
    let server = match &servers[..] {
        [] => return Ok(None),
        [server] => server,
        _ => return Err(Error::Remote("only one graph can be on a server; reach others with SERVICE and --service")),
    };
    let cache = options.cache_folder()?;
    let nothing = || crate::index::build(Default::default(), String::new()).map(Opened::in_memory);
    if !kglm_http::is_url(server) || server.ends_with("/api.php") {
        if sources.graphs.len() + sources.aliases.len() > 1 {
            return Err(Error::Remote("a Wikibase can't be joined with files; give it as the only graph"));
        }
        return Ok(Some((Remote::Wikibase(Box::new(Wikibase::new(server, &cache, options)?)), nothing()?)));
    }
    let mut endpoint = Endpoint::new(server, &cache, options.time_limit())?;
    if options.queries_only {
        let opened = if files.is_empty() {
            nothing()?
        } else {
            cache::open(&Sources { graphs: files, aliases: Vec::new() }, options)?
        };
        return Ok(Some((Remote::Endpoint(Box::new(endpoint)), opened)));
    }
    if options.rebuild {
        endpoint.forget()?;
    }
    let own =
        (!files.is_empty()).then(|| cache::open(&Sources { graphs: files.clone(), aliases: Vec::new() }, options));
    let description = description::file(&endpoint, own.transpose()?.map(|opened| opened.index), options)?;
    let mut graphs = [vec![description.to_string_lossy().into_owned()], files].concat();
    let schema = crate::schema::extract(
        &cache::open(&Sources { graphs: graphs.clone(), aliases: Vec::new() }, options)?.index,
        true,
    );
    endpoint.learn(&schema);
    let (copies, is_whole) = labels::copies(&endpoint, &schema, options)?;
    endpoint.has_all_names = is_whole;
    graphs.extend(copies.iter().map(|file| file.to_string_lossy().into_owned()));
    let quiet = OpenOptions { cache: Some(cache), rebuild: options.rebuild, ..OpenOptions::default() };
    Ok(Some((
        Remote::Endpoint(Box::new(endpoint)),
        cache::open(&Sources { graphs, aliases: sources.aliases.clone() }, &quiet)?,
    )))
}

impl Graph {
    /// Whether the graph is on a server, so that its every use costs requests.
    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub(crate) fn endpoint(&self) -> Option<&Endpoint> {
        if let Some(Remote::Endpoint(endpoint)) = &self.remote { Some(endpoint) } else { None }
    }

    /// Fails for a Wikibase, whose API runs no SPARQL.
    pub fn check_queryable(&self) -> Result<()> {
        let advice =
            "a Wikibase's API serves link, context and causal; for SPARQL, give its query service's URL as the graph";
        if matches!(self.remote, Some(Remote::Wikibase(_))) { Err(Error::Remote(advice)) } else { Ok(()) }
    }

    /// How many requests an endpoint has been sent so far.
    pub fn requests(&self) -> usize {
        self.endpoint().map_or(0, Endpoint::requests)
    }

    /// A file of the example queries that an endpoint serves about itself, if it does.
    pub fn served_examples(&self) -> Result<Option<PathBuf>> {
        self.endpoint().map_or(Ok(None), description::examples)
    }

    /// Says that these nodes are about to be named, so that a server is asked for them together.
    pub fn expect_nodes<'a>(&self, nodes: impl IntoIterator<Item = &'a NamedNode>) -> Result<()> {
        let unknown = nodes.into_iter().filter(|iri| !self.has_copy(iri));
        match &self.remote {
            None => Ok(()),
            Some(Remote::Endpoint(endpoint)) => endpoint.names_of(unknown).map(drop),
            Some(Remote::Wikibase(wikibase)) => wikibase.names_of(unknown).map(drop),
        }
    }

    /// The same for names that are about to be linked.
    pub fn expect_names<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.endpoint().map_or(Ok(()), |endpoint| endpoint.holders(names).map(drop))
    }

    /// What the server calls a node that the index lacks.
    pub(crate) fn remote_names(&self, iri: &NamedNode) -> Result<Option<Names>> {
        let found = match &self.remote {
            Some(Remote::Endpoint(endpoint)) if !self.has_copy(iri) => endpoint.names_of([iri])?,
            Some(Remote::Wikibase(wikibase)) => wikibase.names_of([iri])?,
            _ => Vec::new(),
        };
        Ok(found.into_iter().next())
    }

    fn has_copy(&self, iri: &NamedNode) -> bool {
        self.id(iri).is_some_and(|id| !self.index.types(id).is_empty() || self.schema().label(iri).is_some())
    }
}
