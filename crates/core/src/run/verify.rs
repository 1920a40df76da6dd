use super::Pipeline;
use super::steps::job::Job;
use crate::inspect::compare;
use crate::model::{Result, TableName, VerifyReport};

impl Pipeline {
    /// Compares every row of the named tables, or of all, by meaning. Keys with unsettled entries are passed over.
    pub async fn verify(&mut self, tables: &[String]) -> Result<VerifyReport> {
        self.attempt(tables, |job, tables| Box::pin(job.verify(tables))).await
    }
}

impl Job {
    async fn verify(&mut self, names: &[String]) -> Result<VerifyReport> {
        let ready = self.prepare().await?;
        let tables = ready.site.chosen(names)?;
        let mapping = self.sound_mapping(&ready.site.catalog, &tables).await?;
        // The lock is needed only until both snapshots stand.
        self.snapshot(&ready.captures_of(&tables)).await?;
        self.target
            .begin_snapshot(&mapping.tables.iter().map(|map| map.target.name.clone()).collect::<Vec<TableName>>())
            .await?;
        self.unlock().await?;

        let mut report = VerifyReport::default();
        for (map, capture) in mapping.tables.iter().filter_map(|map| Some((map, ready.captures.of(&map.source)?))) {
            let table = compare(&mut self.source, &mut self.target, map, capture).await?;
            report.total += table.counts;
            report.tables.push(table);
        }
        report.tables.sort_by(|a, b| a.table.cmp(&b.table));
        Ok(report)
    }
}
