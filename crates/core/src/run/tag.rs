use super::Pipeline;
use super::steps::job::Job;
use crate::model::{Criteria, Error, Result};
use crate::select::{Matched, entry_ids, matching};
use crate::sql;
use crate::sql::Sql;

/// Every engine's log holds so many.
const LONGEST_FILTER: usize = 200;

impl Pipeline {
    /// Gives the pending entries that meet the criteria a filter, and counts them. Embargoed ones keep theirs.
    pub async fn tag(&mut self, filter: &str, criteria: &Criteria) -> Result<u64> {
        check_filter(filter)?;
        self.attempt(&(filter, criteria), |job, (filter, criteria)| Box::pin(job.tag(filter, criteria))).await
    }
}

pub(super) fn check_filter(filter: &str) -> Result<()> {
    match filter.chars().count() {
        1..=LONGEST_FILTER if !filter.contains('\0') => Ok(()),
        _ => {
            Err(Error::Settings(format!("a filter has 1 to {LONGEST_FILTER} characters, and no NUL. Choose another.")))
        }
    }
}

impl Job {
    async fn tag(&mut self, filter: &str, criteria: &Criteria) -> Result<u64> {
        let ready = self.prepare().await?;
        let matched = if criteria.with_dependencies {
            let choice = self.choose(&ready, criteria, None, Default::default()).await?;
            choice.selected.iter().map(|selected| selected.covered()).collect()
        } else {
            self.snapshot(&[]).await?;
            matching(criteria, &ready.site.source, &ready.captures.tables)?
        };
        let dialect = self.source.dialect.clone();
        let embargoed = Sql::flag(self.embargo(criteria).condition(dialect.as_ref()));
        let (mut count, mut statements) = (0, Vec::new());
        // The entries are named one by one, since a search would wait for authors' open transactions.
        for Matched { capture, condition } in matched {
            let open = sql!("status = 0 AND {condition} AND {embargoed} = 0", condition, embargoed);
            let entries = entry_ids(&mut self.source, &capture.log, &open).await?;
            count += entries.len() as u64;
            statements.extend(capture.log.relabel(dialect.as_ref(), &entries, filter, &self.ends.user)?);
        }
        self.source.rollback().await?;
        self.source.begin().await?;
        self.source.execute_all(statements).await?;
        self.source.commit().await.map(|()| count)
    }
}
