//! Knowledge graphs for kglm: RDF files and tables become one memory-mapped index, which serves SPARQL, the schema,
//! entity linking, and searches for neighbours and paths.

mod allowance;
mod context;
mod describe;
mod drawing;
mod error;
mod fetch;
mod graph;
mod index;
mod link;
mod load;
mod query;
mod remote;
mod schema;
mod sources;
mod vocab;
mod words;

pub use allowance::{cancellable, check_cancelled, with_requests};
pub use context::{Context, ContextOptions, Endpoint, Selection, Structure, Wording};
pub use drawing::{Arrow, Drawing, xml_text};
pub use error::{Error, Result};
pub use fetch::Dataset;
pub use graph::{Graph, OpenOptions, Summary};
pub use link::{How, Kind, Link, LinkOptions, Match, ValueMatch};
pub use query::{Limits, Results};
pub use schema::{Class, Property, PropertyKind, Schema, SchemaLink, SchemaRow, Target};
pub use sources::Sources;
pub use words::{iri_words, singular, word_spans};
