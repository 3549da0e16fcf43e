//! Answers English questions with checked SPARQL.
//!
//! An [`Asker`] holds a [`Graph`] and any [`Examples`], and gives an [`Answer`] that has the query, its reading and its
//! rows, or else why the question was declined.
//!
//! ```
//! use kglm_ask::{Asker, Graph, Limits, Sources, Status};
//!
//! let asker = Asker::new(Graph::open(&Sources::demo())?, Limits::default())?;
//! assert_eq!(asker.ask("which drugs treat epilepsy", &[])?.status, Status::Answered);
//! assert_eq!(asker.ask("what does aspirin cost in Peru", &[])?.status, Status::Declined);
//! # Ok::<(), kglm_ask::Error>(())
//! ```
//!
//! What these pages don't show serves the `kglm` program alone, and may change in any release.

mod answer;
mod asker;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod augment;
mod english;
mod error;
mod eval;
mod examples;
mod meaning;
mod mentions;
mod plan;
mod practice;
mod question;
mod ranking;
#[doc(hidden)]
pub mod score;
mod search;
mod sources;
mod suggest;
#[doc(hidden)]
pub mod tuned;
mod vocabulary;

pub use answer::{Answer, Considered, Linked, Pin, Role, Status};
pub use asker::{Asker, MAX_QUESTION_WORDS, demo_examples};
pub use english::describe;
pub use error::{Error, Result};
#[doc(hidden)]
pub use eval::{Case, Expected, Grade, Graded, Run, Tally};
pub use examples::{Example, Examples, ExamplesError};
pub use kglm_graph::{Graph, Limits, Results, Sources};
pub use kglm_lm::{LoadOptions, Model, Server};
pub use meaning::DEFAULT_EMBEDDER;
pub use sources::SourceName;
#[doc(hidden)]
pub use sources::served_query;
