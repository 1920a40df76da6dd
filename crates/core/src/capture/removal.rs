//! Removes the triggers and logs that are no longer wanted.

use super::install::{Installation, describe};
use super::survey::belonging_to;
use crate::adapter::Connection;
use crate::model::{Result, plural};
use crate::sql::Sql;
use crate::store::Registration;

impl Installation<'_> {
    /// Removes a table that has left the pipeline, unless it has unacknowledged entries that were not carried over. Gives a note if it has.
    pub(crate) async fn retire(
        &self,
        source: &mut Connection,
        removed_table: &Registration,
    ) -> Result<Option<String>> {
        let is_renamed = self
            .captures
            .tables
            .iter()
            .any(|capture| capture.registered.as_ref() == Some(removed_table));
        let count = self
            .count_entries(source, removed_table, Sql::all([]))
            .await?;
        if count == 0 || is_renamed {
            self.remove(source, removed_table).await?;
            return self
                .store
                .unregister(source, &removed_table.id)
                .await
                .map(|()| None);
        }
        let (table, log) = (&removed_table.table, &removed_table.log);
        if self
            .catalog
            .find(&self.catalog.parse(table, None))
            .is_some()
        {
            return Ok(Some(format!(
                "{table} is no longer in the pipeline, but keeps its triggers while its log has \
                 {}. Put it back and publish them, or empty {log}.",
                plural(count, "entry")
            )));
        }
        // Its triggers on other tables still name it, and would fail their writes.
        self.drop_triggers(source, removed_table).await?;
        Ok(Some(format!(
            "{table} no longer exists, and its log still has {}. To remove the log, empty {log} \
             and run `stageprop install`.",
            plural(count, "entry")
        )))
    }

    async fn drop_triggers(
        &self,
        source: &mut Connection,
        registration: &Registration,
    ) -> Result<()> {
        let triggers = belonging_to(&registration.id, &self.captures.triggers);
        source
            .execute_all(Vec::from_iter(
                triggers
                    .iter()
                    .map(|it| self.store.dialect.drop_trigger(&it.name)),
            ))
            .await
    }

    /// Drops the logs that [`Self::register`] has replaced.
    pub(crate) async fn drop_replaced_logs(&self, source: &mut Connection) -> Result<()> {
        for capture in &self.captures.tables {
            let old = capture
                .registered
                .as_ref()
                .filter(|old| old.id == capture.id && old.log != capture.log.name.name.as_str());
            source
                .execute_all(
                    old.and_then(|old| self.old_log(old))
                        .map_or(vec![], |log| self.store.dialect.drop_log(log)),
                )
                .await?;
        }
        Ok(())
    }

    /// Everything that may be on the source for this pipeline, registered or left by an install that failed.
    pub(crate) fn everything(&self) -> Vec<Registration> {
        let current = self.captures.tables.iter().flat_map(|capture| {
            let unregistered = Some(describe(capture, String::new())).filter(|new| {
                capture
                    .registered
                    .as_ref()
                    .is_none_or(|old| old.log != new.log)
            });
            capture
                .registered
                .clone()
                .filter(|old| old.id == capture.id)
                .into_iter()
                .chain(unregistered)
        });
        current
            .chain(self.captures.removed.iter().cloned())
            .collect()
    }

    /// Drops a table's triggers, then its log.
    pub(crate) async fn remove(
        &self,
        source: &mut Connection,
        registration: &Registration,
    ) -> Result<()> {
        self.drop_triggers(source, registration).await?;
        source
            .execute_all(
                self.old_log(registration)
                    .map_or(vec![], |log| self.store.dialect.drop_log(log)),
            )
            .await
    }

    /// Takes back what a failed install made for tables that had no capture, where DDL cannot be rolled back.
    pub(crate) async fn abandon(&self, source: &mut Connection) -> Result<()> {
        let (dialect, triggers) = (
            &self.store.dialect,
            self.captures.read_triggers(source).await?,
        );
        for capture in self
            .captures
            .tables
            .iter()
            .filter(|capture| capture.registered.is_none() && !capture.has_log)
        {
            let drops = belonging_to(&capture.id, &triggers)
                .into_iter()
                .map(|trigger| dialect.drop_trigger(&trigger.name));
            source
                .try_each(
                    drops
                        .chain(dialect.drop_log(&capture.log.name))
                        .collect::<Vec<_>>(),
                )
                .await;
        }
        Ok(())
    }
}
