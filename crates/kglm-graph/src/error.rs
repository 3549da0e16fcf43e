use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    File(#[from] kglm_files::Error),
    #[error("no graph was given: name an RDF file or an edge table")]
    NoGraph,
    #[error(transparent)]
    Server(#[from] kglm_http::Error),
    /// Something that a graph on a server can't do.
    #[error("{0}")]
    Remote(&'static str),
    #[error("this needs more requests to the endpoint than are allowed for it")]
    OutOfRequests,
    #[error("the work was cancelled")]
    Cancelled,
    #[error("the graph has no class {0}; those with names are: {1}")]
    UnknownClass(String, String),
    #[error("{0} is no graph that can be fetched; there is hetionet")]
    UnknownDataset(String),
    #[error("{0} hasn't been downloaded; run `kglm fetch {0}`")]
    NotFetched(&'static str),
    #[error("the graph is too large: an index holds at most 2 billion {0}")]
    GraphTooLarge(&'static str),
    #[error("the index could not be built: {0}")]
    Index(String),
    #[error("the query was stopped at its time limit of {0:?}: make it narrower, or raise the limit")]
    TimedOut(Duration),
    #[error("the query was stopped after reading {0} triples to sort: make it narrower, or leave out ORDER BY")]
    SortTooLarge(u64),
    #[error("the query calls the service {0}, and only the graph itself can be queried: leave out SERVICE")]
    Service(String),
    #[error("the query failed: {0}")]
    Query(String),
    #[error("{0:?} is not a structure: choose neighbors, common-neighbors or metapaths")]
    UnknownStructure(String),
    #[error("a metapath has 2 to 4 hops, not {0}")]
    Hops(usize),
}

impl Error {
    /// Whether one query is at fault, so that another may still run.
    pub fn is_of_query(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::SortTooLarge(_) | Self::Service(_) | Self::Query(_))
    }
}
