//! What the HTTP API and the MCP server offer: the command line's work, on JSON, with the graph and models loaded once.

mod feedback;
mod operations;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use kglm_ask::Asker;
use kglm_ask::audit::{Fault, audit};
use kglm_causal::{Classifier, Contexts, Preset, Settings};
use kglm_lm::Device;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::ask_args::AskArgs;
use crate::commands::causal::reporter::reporter;
use crate::{Globals, output};
use feedback::Feedback;
pub use operations::{OPERATIONS, Operation, text2sparql};

#[derive(clap::Args)]
pub struct ServiceArgs {
    #[command(flatten)]
    pipeline: AskArgs,
    /// A folder that `causal train` wrote, or a model to ask zero-shot [default: google/flan-t5-base, on first use]
    #[arg(long, value_name = "MODEL")]
    causal_model: Option<String>,
    /// How many requests may wait for their turn; more are refused
    #[arg(long, value_name = "N", default_value_t = 16)]
    queue: u16,
}

pub struct Service {
    asker: Asker,
    starting_questions: Vec<String>,
    classifier: Mutex<Option<Arc<Classifier>>>,
    device: Device,
    feedback: Option<Feedback>,
    /// One for each request that runs, and one for each that runs or waits.
    workers: Arc<Semaphore>,
    places: Arc<Semaphore>,
}

/// Why a request got no result, with the HTTP status that says so.
#[derive(Debug)]
pub struct Failure {
    pub status: u16,
    pub message: String,
}

impl Failure {
    pub fn new(status: u16, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    fn invalid(message: impl ToString) -> Self {
        Self::new(422, message)
    }

    /// The steward's files are no business of a client's, so the cause goes to the log alone.
    fn internal(error: impl std::fmt::Display) -> Self {
        output::warn(error);
        Self::new(500, "the server failed; its log says why")
    }
}

impl From<kglm_graph::Error> for Failure {
    fn from(error: kglm_graph::Error) -> Self {
        use kglm_graph::Error::*;
        match error {
            TimedOut(_) | Cancelled => Self::new(504, error),
            Server(_) => Self::new(502, error),
            File(_) | Index(_) => Self::internal(error),
            _ => Self::invalid(error),
        }
    }
}

impl From<kglm_ask::Error> for Failure {
    fn from(error: kglm_ask::Error) -> Self {
        if let kglm_ask::Error::Graph(error) = error { error.into() } else { Self::internal(error) }
    }
}

impl From<kglm_causal::Error> for Failure {
    fn from(error: kglm_causal::Error) -> Self {
        use kglm_causal::Error::*;
        match error {
            Graph(error) => error.into(),
            Data(_) | Setting(_) | PromptTooLong { .. } => Self::invalid(error),
            _ => Self::internal(error),
        }
    }
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl ServiceArgs {
    pub fn load(mut self, feedback: Option<PathBuf>, globals: &Globals) -> anyhow::Result<Service> {
        let is_classifier = |model: &mut String| Classifier::is_saved_in(Path::new(model));
        let causal_model = self.causal_model.or(self.pipeline.model.take_if(is_classifier));
        let classifier = causal_model.map(|model| classifier(Some(model), globals.device)).transpose()?;
        if let Some(classifier) = classifier.as_ref().filter(|_| self.pipeline.model.is_none()) {
            self.pipeline.graph.or(classifier.graph());
        }
        let (mut asker, examples) = self.pipeline.load(globals)?;
        let feedback = feedback.map(Feedback::open).transpose()?;
        if let Some(approved) =
            feedback.as_ref().map(Feedback::approved).transpose()?.filter(|own| !own.examples.is_empty())
        {
            let mut approved = approved.with_prefixes_of(Some(asker.graph()));
            for finding in
                audit(&approved, Some(asker.graph()), None).iter().filter(|own| own.fault == Fault::UnknownTerm)
            {
                output::warn(format!("left out {}: {}; {}", finding.origin, finding.problem, finding.fix));
                approved.examples.retain(|example| example.id != finding.id);
            }
            let mut examples = examples.unwrap_or_default().with_prefixes_of(Some(asker.graph()));
            examples.examples.extend(approved.examples);
            asker.set_examples(&examples)?.iter().for_each(output::warn);
        }
        let workers = globals.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Ok(Service {
            starting_questions: asker.starting_questions(6)?,
            asker,
            classifier: Mutex::new(classifier.map(Arc::new)),
            device: globals.device,
            feedback,
            workers: Arc::new(Semaphore::new(workers)),
            places: Arc::new(Semaphore::new(workers + usize::from(self.queue))),
        })
    }
}

fn classifier(model: Option<String>, device: Device) -> kglm_causal::Result<Classifier> {
    let observer = &mut reporter("Loading");
    match model.as_deref().map(Path::new).filter(|folder| Classifier::is_saved_in(folder)) {
        Some(folder) => Classifier::load(folder, device, observer),
        None => {
            let settings = Settings { model, contexts: Contexts::usual(true), ..Settings::new(Preset::Default, 0) };
            Classifier::zero_shot(&settings, device, observer)
        }
    }
}

impl Service {
    pub fn time_limit(&self) -> Duration {
        self.asker.limits().time
    }

    /// Runs `work` in its turn, within the time limit. Dropping the future cancels it.
    pub async fn run(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Result<Value, Failure> + Send + 'static,
    ) -> Result<String, Failure> {
        let busy = |_| Failure::new(429, "the server is busy; try again in a moment");
        let (place, time) = (self.places.clone().try_acquire_owned().map_err(busy)?, self.time_limit());
        let guard = CancelOnDrop(Arc::default());
        let cancelled = guard.0.clone();
        let turn = async move {
            let worker = self.workers.clone().acquire_owned().await.map_err(Failure::internal)?;
            let job = move || {
                // Held until the work has really stopped, not only until its client has gone.
                let _held = (place, worker);
                kglm_graph::cancellable(cancelled, || work(&self)).map(|json| json.to_string())
            };
            tokio::task::spawn_blocking(job).await.map_err(Failure::internal)?
        };
        let late =
            |_| Failure::new(504, format!("the request was stopped at the time limit of {time:?}; ask for less"));
        tokio::time::timeout(time, turn).await.map_err(late)?
    }

    fn classifier(&self) -> Result<Arc<Classifier>, Failure> {
        let loading = |_| Failure::new(429, "the causal model is being loaded; try again in a moment");
        let deadline = std::time::Instant::now() + Duration::from_secs(5);
        // A download takes minutes, and must not hold every worker.
        let mut slot = loop {
            match self.classifier.try_lock() {
                Err(std::sync::TryLockError::Poisoned(slot)) => break PoisonError::into_inner(slot),
                Err(_) if std::time::Instant::now() < deadline => std::thread::sleep(Duration::from_millis(20)),
                slot => break slot.map_err(loading)?,
            }
        };
        let unavailable = |error| {
            output::warn(error);
            Failure::new(503, "the causal model can't be loaded; the server's log says why")
        };
        let loaded =
            slot.take().map_or_else(|| classifier(None, self.device).map(Arc::new), Ok).map_err(unavailable)?;
        Ok(slot.insert(loaded).clone())
    }
}
