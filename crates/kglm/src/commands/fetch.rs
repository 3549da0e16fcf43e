use kglm_graph::Dataset;
use kglm_lm::Download;

use crate::output::{self, Output};
use crate::{Globals, Outcome, progress};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kglm fetch hetionet\n  kglm ask \"what treats gout\" --graph hetionet")]
pub struct Args {
    /// The graph's name: hetionet
    name: String,
    /// The address of a folder that mirrors its files
    #[arg(long, value_name = "URL", env = "KGLM_FETCH_URL", hide_env_values = true)]
    from: Option<String>,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let (dataset, mut show) = (Dataset::named(&args.name)?, progress::downloads());
    let cache = kglm_files::cache_folder()?;
    let files =
        dataset.fetch(&cache, args.from.as_deref(), &mut |file, done, total| show(Download { file, done, total }))?;
    output::note(format!("{}\nUse it with --graph {}.", dataset.licence, dataset.name));
    let mut out = Output::new(globals.format, ["file"]);
    files.iter().try_for_each(|file| out.row([file.display().to_string()]))?;
    out.finish()?;
    Ok(Outcome::Done)
}
