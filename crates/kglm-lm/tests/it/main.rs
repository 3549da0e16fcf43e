mod backends;
mod decoding;
mod job;
mod parity;
mod real_models;
mod runs;
mod states;
mod tiny;
