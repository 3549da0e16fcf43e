//! A local model tuned to write the queries of one graph.

mod error;
pub(crate) mod links;
mod nearest;
mod record;
mod split;
mod train;
mod write;

pub use error::TunedError;
pub(crate) use nearest::Nearest;
pub use nearest::copy_nearest;
pub use record::Provenance;
pub use split::{Split, fraction, hold_out};
pub use train::{Job, Prepared, Preset, Target};
pub use write::{Decoding, TunedModel, Written};

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// What a model writes for a question that it should decline.
const REFUSAL: &str = " NONE";

/// All that a tuned model is told. An instruction would cost time at every step, and tuning makes it needless.
pub fn prompt(question: &str) -> String {
    format!("{question}\n")
}
