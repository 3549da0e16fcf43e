//! Judges whether one entity causes another, from a sentence, a few labelled examples and a knowledge graph.
//!
//! A [`Reader`] gives [`Instance`]s, [`Knowledge`] adds what a graph knows about each pair, and a [`Classifier`] is
//! trained on them and judges more. [`Evaluation`] measures how well, and [`discover`] joins the judgements on
//! whole documents into a graph. `examples/judge.rs` trains and judges in twenty lines.

mod classifier;
mod data;
pub mod discover;
mod error;
mod eval;
mod event;
mod instance;
mod knowledge;
mod predict;
mod prompt;
mod sampling;
mod settings;
mod share;
mod xml;

pub use classifier::{Classifier, HeldOut, Judgement};
pub use data::{DEMO, Labels, Reader, read_labelled};
pub use error::{Error, Result};
pub use eval::{Difference, Evaluation, Metrics, Report, Score};
pub use event::Event;
pub use instance::{Direction, Entity, Instance};
pub use kglm_graph::{Graph, Sources};
pub use kglm_lm::Device;
pub use knowledge::{Contexts, Knowledge, LinkCounts};
pub use predict::{Prediction, Shard, estimate_share};
pub use prompt::{Markers, Template};
pub use sampling::take_shots;
pub use settings::{Method, Preset, Settings, Training, Tuning};
pub use share::Share;
