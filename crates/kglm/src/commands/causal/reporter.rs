use std::collections::HashSet;

use kglm_causal::Event;

use crate::output;
use crate::progress::{self, Progress};

/// Shows the library's events as progress and warnings. A warning that every run repeats is shown once.
pub fn reporter(stage: &str) -> impl FnMut(Event) + use<> {
    let mut stages = [stage.to_owned(), String::new()];
    let mut downloads = progress::downloads();
    let (mut training, mut judging) = (None, None);
    let mut warned = HashSet::new();
    move |event| match event {
        Event::Download(download) => downloads(download),
        Event::Stage(stage) => (stages, training, judging) = ([stage.to_owned(), String::new()], None, None),
        Event::Substage(part) => (stages[1], training, judging) = (format!(", {part}"), None, None),
        Event::Training(step) => training.get_or_insert_with(|| Progress::new(stages.concat(), None)).step(step),
        Event::Judged(rows) => {
            training = None;
            judging.get_or_insert_with(|| Progress::new(stages.concat() + ", rows judged", None)).advance(rows as u64);
        }
        Event::Warning(warning) if warned.insert(warning.to_owned()) => output::warn(warning),
        _ => {}
    }
}
