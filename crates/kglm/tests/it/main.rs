//! Tests that run the real program.

mod ask;
mod causal;
mod discover;
mod frame;
mod graph;
mod harness;
mod mock;
mod remote;
mod serve;
mod sparql;
