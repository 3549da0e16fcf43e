//! Bounds on all the work that one thread does with graphs for one purpose, such as answering a question.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

#[derive(Clone, Default)]
struct Allowance {
    cancelled: Option<Arc<AtomicBool>>,
    requests: Option<usize>,
}

thread_local! {
    static CURRENT: RefCell<Allowance> = RefCell::default();
}

/// Puts the outer allowance back, even after a panic.
struct Restore(Allowance);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(std::mem::take(&mut self.0));
    }
}

fn within<T>(change: impl FnOnce(&mut Allowance), work: impl FnOnce() -> T) -> T {
    let _restore = Restore(CURRENT.with_borrow(Clone::clone));
    CURRENT.with_borrow_mut(change);
    work()
}

/// Once `cancelled` is set, every query and request in `work` fails with [`Error::Cancelled`], even one under way.
pub fn cancellable<T>(cancelled: Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    within(|allowance| allowance.cancelled = Some(cancelled), work)
}

/// After this many requests to an endpoint, the next in `work` fails with [`Error::OutOfRequests`].
pub fn with_requests<T>(requests: usize, work: impl FnOnce() -> T) -> T {
    within(|allowance| allowance.requests = Some(requests), work)
}

pub(crate) fn cancel_flag() -> Option<Arc<AtomicBool>> {
    CURRENT.with_borrow(|allowance| allowance.cancelled.clone())
}

/// For work between queries.
pub fn check_cancelled() -> Result<()> {
    if cancel_flag().is_some_and(|flag| flag.load(Ordering::Relaxed)) { Err(Error::Cancelled) } else { Ok(()) }
}

pub(crate) fn spend_request() -> Result<()> {
    check_cancelled()?;
    CURRENT.with_borrow_mut(|allowance| {
        allowance.requests =
            allowance.requests.map(|left| left.checked_sub(1).ok_or(Error::OutOfRequests)).transpose()?;
        Ok(())
    })
}
