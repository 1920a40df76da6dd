use std::time::{Duration, Instant};

use super::Pipeline;
use super::steps::job::Job;
use crate::model::{DateTime, Error, Result, Run};
use crate::store::{Pairing, Store};

pub(super) const DAY: Duration = Duration::from_hours(24);
const BETWEEN_PRUNINGS: Duration = Duration::from_mins(10);

impl Pipeline {
    /// The latest runs, newest first, or only the run with `number`.
    pub async fn history(&mut self, number: Option<i64>, most: usize) -> Result<Vec<Run>> {
        self.attempt(&(number, most), |job, (number, most)| Box::pin(job.history(*number, *most))).await
    }

    /// Deletes the runs and resolved exceptions that are older than `age`, or than `history_days`. Gives their count.
    ///
    /// A run stays while it has a journal, which it has for `undo_days`.
    pub async fn prune(&mut self, age: Option<Duration>) -> Result<u64> {
        self.attempt(&age, |job, age| {
            Box::pin(async {
                let (store, record) = job.installed_target().await?;
                job.prune(&store, &record, age.unwrap_or(job.retention())).await
            })
        })
        .await
    }
}

impl Job {
    /// The target's bookkeeping alone, which stays readable whatever has become of the source.
    pub(super) async fn installed_target(&mut self) -> Result<(Store, Pairing)> {
        let (catalog, store) = self.target_store().await?;
        let record = store.pairing(&mut self.target, &catalog).await?;
        Ok((store, record.ok_or_else(Error::not_installed)?))
    }

    async fn history(&mut self, number: Option<i64>, most: usize) -> Result<Vec<Run>> {
        let (store, _) = self.installed_target().await?;
        match (store.runs(&mut self.target, number, most).await?, number) {
            (runs, Some(number)) if runs.is_empty() => {
                Err(Error::Refused(format!("there is no run {number}. `stageprop history` lists them.")))
            }
            (runs, _) => Ok(runs),
        }
    }

    fn retention(&self) -> Duration {
        DAY * self.ends.settings.history_days.into()
    }

    pub(super) async fn prune_when_due(&mut self, store: &Store, record: &Pairing) -> Result<()> {
        if self.pruned.is_none_or(|last| last.elapsed() > BETWEEN_PRUNINGS) {
            self.prune(store, record, self.retention()).await?;
            self.pruned = Some(Instant::now());
        }
        Ok(())
    }

    async fn prune(&mut self, store: &Store, record: &Pairing, age: Duration) -> Result<u64> {
        if let Some(cutoff) = DateTime::ago(DAY * self.ends.settings.undo_days.into()) {
            store.expire_journals(&mut self.target, cutoff, record.last_run).await?;
        }
        let Some(cutoff) = DateTime::ago(age) else { return Ok(0) };
        Ok(store.prune_runs(&mut self.target, cutoff, record.last_run).await?
            + store.prune_exceptions(&mut self.target, cutoff).await?)
    }
}
