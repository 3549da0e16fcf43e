//! What can go wrong with a model.

use std::path::{Path, PathBuf};

use crate::{CheckpointError, HubError, TokenizerError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Hub(#[from] HubError),
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
    #[error(transparent)]
    File(#[from] kglm_files::Error),
    #[error(transparent)]
    Device(#[from] candle_core::Error),
    #[error(transparent)]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Http(#[from] kglm_http::Error),
    #[error("the prompt is longer than the server's context; give it a larger one, or use fewer --shots ({0})")]
    ServerFull(kglm_http::Error),
    #[error("`{0}` isn't a device; choose cpu, cpu-f32, reference, cuda or metal")]
    UnknownDevice(String),
    #[error("this build of kglm has no {0} support; use --device cpu, or build it with `--features {0}`")]
    DeviceNotBuilt(&'static str),
    #[error("{} {problem}", file.display())]
    Invalid { file: PathBuf, problem: String },
    /// The tensors don't fit the model that the settings describe.
    #[error("{0}; check that the files are whole and belong to one model")]
    Tensors(String),
    #[error("the adapter in {} was trained on other weights than `{base}` has now; restore that model, or train again", folder.display())]
    OtherBase { folder: PathBuf, base: String },
    #[error("an input has {tokens} tokens, and the model takes at most {limit}; shorten it")]
    TooLong { tokens: usize, limit: usize },
    /// The model can't take this input, or do this with it.
    #[error("{0}")]
    Input(String),
    /// The recipe contradicts itself or the model.
    #[error("{0}")]
    Recipe(String),
    #[error("this job needs about {:.1} GB of memory, and {:.1} GB is free; {advice}", *needed as f64 / 1e9, *free as f64 / 1e9)]
    Memory { needed: u64, free: u64, advice: &'static str },
    #[error("training stopped at step {step}, where {cause}")]
    Diverged { step: usize, cause: String },
    #[error("{0}")]
    Guide(String),
}

impl Error {
    pub(crate) fn invalid(file: &Path, problem: impl Into<String>) -> Self {
        Self::Invalid { file: file.to_owned(), problem: problem.into() }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| kglm_files::Error::io(path, cause).into()
    }
}
