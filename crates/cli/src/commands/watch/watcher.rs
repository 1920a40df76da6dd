use std::sync::Arc;
use std::time::Duration;

use stageprop_core::report::{Counts, RunReport};
use stageprop_core::{Error, Pipeline, PublishOptions};
use tokio::time::{Instant, sleep_until};

use super::metrics::Metrics;
use crate::output::{Printer, harmless};
use crate::signals::Shutdown;

const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Keeps one pipeline published. It holds the pipeline's lock only during a run, so watchers can share it.
pub(super) struct Watcher {
    pipeline: Pipeline,
    options: PublishOptions,
    interval: Duration,
    metrics: Arc<Metrics>,
    printer: Printer,
    /// The last round's error, so that it is logged once.
    trouble: Option<String>,
    lull: Option<Lull>,
}

/// A backlog of which nothing may go out, such as one under embargo.
struct Lull {
    pending: Vec<u64>,
    since: Instant,
}

impl Watcher {
    pub(super) fn new(
        pipeline: Pipeline,
        options: PublishOptions,
        interval: Duration,
        metrics: Arc<Metrics>,
        printer: Printer,
    ) -> Self {
        metrics.set_health(pipeline.name(), false);
        Self { pipeline, options, interval, metrics, printer, trouble: None, lull: None }
    }

    pub(super) async fn run(mut self, shutdown: Shutdown) {
        tracing::info!(pipeline = self.pipeline.name(), "watching");
        shutdown.guard(self.pipeline.interrupter(), self.keep_watch()).await;
        self.pipeline.close().await;
    }

    async fn keep_watch(&mut self) {
        let mut pause = self.interval;
        loop {
            let started = Instant::now();
            let outcome = self.round().await;
            let next = match outcome {
                // Another watcher is doing the work.
                Ok(()) | Err(Error::Busy { .. }) => {
                    self.recovered();
                    pause = self.interval;
                    started + pause
                }
                Err(error) => {
                    self.troubled(error);
                    pause = (pause * 2).min(LONGEST_PAUSE).max(self.interval);
                    Instant::now() + pause
                }
            };
            sleep_until(next).await;
        }
    }

    async fn round(&mut self) -> Result<(), Error> {
        let status = self.pipeline.poll().await?;
        self.metrics.observe_backlog(self.pipeline.name(), &status);
        let has_work = status.tables.iter().any(|line| line.enabled && line.pending > 0);
        let pending: Vec<u64> = status.tables.iter().map(|line| line.pending).collect();
        let is_lull =
            self.lull.as_ref().is_some_and(|lull| lull.pending == pending && lull.since.elapsed() < LONGEST_PAUSE);
        if has_work && !is_lull || !status.problems.is_empty() {
            let started = Instant::now();
            let report = self.pipeline.publish(&self.options).await?;
            self.lull = report.run.is_none().then_some(Lull { pending, since: started });
            self.published(&report, started.elapsed());
        }
        self.metrics.observe_success(self.pipeline.name());
        Ok(())
    }

    fn published(&self, report: &RunReport, took: Duration) {
        let (pipeline, Some(run)) = (self.pipeline.name(), report.run) else { return };
        self.metrics.observe_run(pipeline, report, took);
        let Counts { inserted, updated, deleted, held, conflicts, .. } = report.counts;
        let milliseconds = took.as_millis();
        tracing::info!(pipeline, run, inserted, updated, deleted, held, conflicts, milliseconds, "published");
        self.log_exceptions(report);
        if self.printer.json {
            self.printer.report(Some(pipeline), report);
        }
    }

    fn log_exceptions(&self, report: &RunReport) {
        for exception in &report.exceptions {
            let what = harmless(&format!("{} {}: {}", exception.table, exception.key, exception.message));
            let (pipeline, reason) = (self.pipeline.name(), exception.reason.as_str());
            tracing::warn!(pipeline, exception = exception.id, reason, "{what}");
        }
    }

    fn recovered(&mut self) {
        self.metrics.set_health(self.pipeline.name(), true);
        if self.trouble.take().is_some() {
            tracing::info!(pipeline = self.pipeline.name(), "going on");
        }
    }

    fn troubled(&mut self, error: Error) {
        if let Error::Partly { report, cause } = error {
            self.published(&report, Duration::ZERO);
            return self.troubled(*cause);
        }
        let (pipeline, message) = (self.pipeline.name(), harmless(&error.to_string()));
        self.metrics.set_health(pipeline, false);
        self.metrics.observe_failure(pipeline);
        if let Error::Unsettled { report, .. } = &error {
            self.published(report, Duration::ZERO);
        }
        if self.trouble.as_ref() != Some(&message) {
            if let Error::Stopped { report, .. } = &error {
                self.log_exceptions(report);
            }
            tracing::error!(pipeline, "{message}");
            self.trouble = Some(message);
        }
    }
}
