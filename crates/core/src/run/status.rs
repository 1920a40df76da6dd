use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Pipeline;
use super::steps::job::Job;
use crate::capture::{Capture, Captures};
use crate::model::{Result, Run, StatusReport};
use crate::select::backlog;

/// How long polling trusts what it has read from the catalogs.
const FRESH: Duration = Duration::from_secs(5);

/// What a status needs besides the logs' counts.
pub(crate) struct Outline {
    taken: Instant,
    logs: Vec<Arc<Capture>>,
    last_run: Option<Run>,
    problems: Vec<String>,
}

impl Pipeline {
    /// Counts the unsettled entries. It takes no lock, and writes nothing.
    pub async fn status(&mut self) -> Result<StatusReport> {
        self.attempt(&Duration::ZERO, |job, age| Box::pin(job.status(*age))).await
    }

    /// [`Self::status`] for calling many times a second: all but the counts may be a few seconds old.
    pub async fn poll(&mut self) -> Result<StatusReport> {
        self.attempt(&FRESH, |job, age| Box::pin(job.status(*age))).await
    }
}

impl Job {
    async fn status(&mut self, allowed_age: Duration) -> Result<StatusReport> {
        let outline = match self.outline.take().filter(|outline| outline.taken.elapsed() < allowed_age) {
            Some(outline) => outline,
            None => self.outline().await?,
        };
        // Outside a snapshot, some engines would wait for an author's open transaction.
        self.snapshot(&[]).await?;
        let tables = backlog(&mut self.source, &outline.logs).await?;
        let report = StatusReport {
            enabled: self.ends.settings.enabled,
            pending: tables.iter().map(|line| line.pending).sum(),
            held: tables.iter().map(|line| line.held).sum(),
            oldest_seconds: tables.iter().filter_map(|line| line.oldest_seconds).reduce(f64::max),
            last_run: outline.last_run.clone(),
            problems: outline.problems.clone(),
            tables,
        };
        self.outline = Some(outline);
        Ok(report)
    }

    async fn outline(&mut self) -> Result<Outline> {
        let site = self.survey().await?;
        self.pair(&site).await?;
        let captures = Captures::read(&mut self.source, &site.on_source, &site.source).await?;
        Ok(Outline {
            taken: Instant::now(),
            last_run: site.on_target.runs(&mut self.target, None, 1).await?.pop(),
            problems: [site.source.problems, captures.problems()].concat(),
            logs: captures.tables.into_iter().filter(|capture| capture.has_log).collect(),
        })
    }
}
