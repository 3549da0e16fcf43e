//! Answers English questions with checked SPARQL.

mod answer;
mod asker;
pub mod audit;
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
pub mod score;
mod search;
mod sources;
mod suggest;
pub mod tuned;
mod vocabulary;

pub use answer::{Answer, Considered, Linked, Pin, Role, Status};
pub use asker::{Asker, MAX_QUESTION_WORDS, demo_examples};
pub use english::describe;
pub use error::{Error, Result};
pub use eval::{Case, Expected, Grade, Graded, Run, Tally};
pub use examples::{Example, Examples, ExamplesError};
pub use meaning::DEFAULT_EMBEDDER;
pub use sources::{SourceName, served_query};
