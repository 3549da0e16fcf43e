//! The `kglm` program: arguments, output and progress around the library crates.

mod ask_args;
mod commands;
mod globals;
mod graph_args;
mod output;
mod progress;
mod service;
mod tuning_args;
mod web;

use std::process::ExitCode;

use clap::Parser;

use globals::Globals;

// Training takes and frees large buffers all the time, and page faults are costly on virtual machines.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Ask a knowledge graph questions in English, and judge whether one entity causes another
#[derive(Parser)]
#[command(name = "kglm", version, after_help = "Examples:\n  kglm ask \"which drugs treat epilepsy\"\n  kglm serve")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    globals: Globals,
}

/// How a command ended, short of an error.
enum Outcome {
    Done,
    /// A single question was declined.
    Declined,
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Declined) => ExitCode::from(1),
        Err(error) if error.is::<output::ClosedPipe>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format!("error: {}", describe(&error)));
            ExitCode::from(2)
        }
    }
}

fn run(Cli { command, globals }: Cli) -> anyhow::Result<Outcome> {
    globals.threads.map(kglm_lm::set_threads).transpose()?;
    command.run(&globals)
}

/// The error and its causes, leaving out a cause that the text already quotes.
fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |message, cause| {
        if message.contains(&cause) { message } else { format!("{message}: {cause}") }
    })
}
