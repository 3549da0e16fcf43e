use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Reading the clock costs more than reading a triple.
const STEPS_BETWEEN_CHECKS: u64 = 64;
/// ORDER BY holds every row in memory, at some 150 bytes each.
const MAX_SORTED_STEPS: u64 = 20_000_000;

/// The work that a query may do. Once it is spent, the graph looks empty to the evaluator, which then ends at once.
///
/// The evaluator's own cancellation turns each remaining triple into an error, and some operators go on reading them.
pub struct Budget {
    started: Instant,
    time: Duration,
    max_steps: u64,
    steps: AtomicU64,
    spent: AtomicBool,
    cancelled: Option<Arc<AtomicBool>>,
}

impl Budget {
    pub fn new(time: Duration, sorts: bool) -> Self {
        let max_steps = if sorts { MAX_SORTED_STEPS } else { u64::MAX };
        let (steps, spent) = Default::default();
        Self { started: Instant::now(), time, max_steps, steps, spent, cancelled: crate::allowance::cancel_flag() }
    }

    /// Counts one step, and says whether the query may go on.
    pub fn step(&self) -> bool {
        // One thread runs a query: these are atomic only because the evaluator wants `Sync` functions.
        let steps = self.steps.load(Relaxed);
        self.steps.store(steps + 1, Relaxed);
        if steps.is_multiple_of(STEPS_BETWEEN_CHECKS)
            && (steps > self.max_steps
                || self.started.elapsed() >= self.time
                || self.cancelled.as_ref().is_some_and(|flag| flag.load(Relaxed)))
        {
            self.spent.store(true, Relaxed);
        }
        !self.spent.load(Relaxed)
    }

    /// Whatever was computed after the budget ran out is wrong, and must be thrown away.
    pub fn check(&self) -> Result<()> {
        crate::check_cancelled()?;
        match self.spent.load(Relaxed) {
            false => Ok(()),
            true if self.steps.load(Relaxed) > self.max_steps => Err(Error::SortTooLarge(self.max_steps)),
            true => Err(Error::TimedOut(self.time)),
        }
    }
}
