//! Runs and trains small language models.

mod adapter;
mod backend;
mod checkpoint;
mod error;
mod generate;
mod grammar;
mod hub;
mod input;
mod load;
mod memory;
mod model;
mod network;
mod prefix;
mod rng;
mod server;
mod states;
mod tokenizer;
mod train;

pub use backend::{Device, set_threads};
pub use checkpoint::CheckpointError;
pub use error::{Error, Result};
pub use generate::{Generation, Guide, Request};
pub use grammar::{Grammar, Steering};
pub use hub::{Download, HubError, locate};
pub use input::{Choice, Completion, Input};
pub use load::LoadOptions;
pub use model::Model;
pub use network::Family;
pub use rng::Rng;
pub use server::{Chosen, Message, Said, Server};
pub use states::States;
pub use tokenizer::{Tokenizer, TokenizerError};
pub use train::{Example, Lora, Method, Recipe, Schedule, Step, Trainer};
