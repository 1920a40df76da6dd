//! Holds the driver's thread back. It reads ahead by rows, whatever their size, and runs on after its session is gone.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use sqlx::sqlite::LockedSqliteHandle;

/// So that it looks before it hands a row over.
const STEPS_BETWEEN_LOOKS: i32 = 2;
const PAUSE: Duration = Duration::from_micros(200);

/// Dropping it ends the statement in progress.
pub(crate) struct Brake(Arc<Signals>);

#[derive(Default)]
struct Signals {
    wait: AtomicBool,
    stop: AtomicBool,
}

struct Applied<'a>(&'a Signals);

impl Brake {
    pub(crate) fn fit(handle: &mut LockedSqliteHandle) -> Self {
        let brake = Self(Arc::default());
        let signals = brake.0.clone();
        handle.set_progress_handler(STEPS_BETWEEN_LOOKS, move || {
            while signals.wait.load(Ordering::Relaxed) {
                std::thread::sleep(PAUSE);
            }
            !signals.stop.load(Ordering::Relaxed)
        });
        brake
    }

    /// The thread waits for as long as `work` does.
    pub(crate) async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        // Work that only yields is ready at the second look.
        if let Some(outcome) = (0..2).find_map(|_| work.as_mut().now_or_never()) {
            return outcome;
        }
        self.0.wait.store(true, Ordering::Relaxed);
        let _applied = Applied(&self.0);
        work.await
    }
}

impl Drop for Applied<'_> {
    fn drop(&mut self) {
        self.0.wait.store(false, Ordering::Relaxed);
    }
}

impl Drop for Brake {
    fn drop(&mut self) {
        self.0.stop.store(true, Ordering::Relaxed);
    }
}
