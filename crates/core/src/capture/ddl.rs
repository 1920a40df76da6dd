//! The DDL that a table's log and triggers need, and the proof that they work.

use super::Capture;
use super::install::Installation;
use super::probe::is_probe;
use crate::adapter::Connection;
use crate::model::{Column, Error, Result, TableName};
use crate::sql::{Sql, Trigger};

impl Installation<'_> {
    /// The DDL that one table lacks.
    pub(crate) async fn statements(
        &self,
        source: &mut Connection,
        capture: &Capture,
    ) -> Result<Vec<Sql>> {
        let dialect = &self.store.dialect;
        let mut statements = Vec::new();
        match self.catalog.find(&capture.log.name) {
            None => {
                statements.extend(dialect.create_log(&capture.log.definition(dialect.as_ref())));
                statements.extend(dialect.restrict_access(
                    &capture.log.name,
                    std::slice::from_ref(&capture.table.table.name),
                ));
            }
            Some(name) if capture.trigger_defect().is_some() => {
                let existing = source.describe(std::slice::from_ref(name)).await?;
                let images = capture.log.images.iter().map(|(_, image)| image);
                let missing = images.filter(|image| {
                    existing
                        .iter()
                        .all(|log| log.column(image.name.as_str()).is_none())
                });
                statements.extend(missing.map(|image| dialect.add_column(name, image)));
                statements.extend(dialect.upgrade_log(&capture.log.definition(dialect.as_ref())));
            }
            Some(_) => {}
        }
        // Triggers that a DBA made from `install --sql` are taken over; those that were tampered with are not.
        let is_as_designed = capture
            .registered
            .as_ref()
            .is_some_and(|old| old.design == capture.design.digest());
        let is_tampered = is_as_designed
            && (capture.trigger_defect().is_some() || capture.is_renewed)
            || capture.interfering.is_some();
        let is_right = |wanted: &Trigger| {
            !is_tampered
                && capture
                    .installed_as(wanted)
                    .is_some_and(|found| found.enabled && found.body.contains(wanted.mark.as_str()))
        };
        let wanted = || {
            capture
                .design
                .required
                .iter()
                .chain(&capture.design.optional)
        };
        let is_replaced = |wanted: &Trigger| {
            dialect.capabilities().replaces_triggers && capture.installed_as(wanted).is_some()
        };
        let unwanted = capture
            .installed
            .iter()
            .filter(|found| !is_probe(found))
            .filter(|found| {
                !wanted().any(|it| {
                    found.name.name.resembles(it.name.as_str()) && (is_right(it) || is_replaced(it))
                })
            });
        let drops: Vec<Sql> = unwanted
            .map(|found| dialect.drop_trigger(&found.name))
            .collect();
        let creations = wanted()
            .filter(|wanted| !is_right(wanted))
            .flat_map(|wanted| dialect.create_trigger(wanted));
        match drops.is_empty() {
            true => statements.extend(creations),
            false => {
                let hosts = capture
                    .installed
                    .iter()
                    .filter_map(|found| found.table.as_ref())
                    .chain(wanted().map(|wanted| &wanted.table));
                let hosts = crate::mapping::reachable(hosts, &[]);
                statements.extend(
                    dialect.without_writers(&hosts, drops.into_iter().chain(creations).collect()),
                );
            }
        }
        Ok(statements)
    }

    /// The DDL that frees the user's types in tables which an earlier release made.
    pub(crate) async fn unpin_types(
        connection: &mut Connection,
        own: &[TableName],
    ) -> Result<Vec<Sql>> {
        let (tables, dialect) = (connection.describe(own).await?, &connection.dialect);
        let pinning = tables.iter().flat_map(|table| {
            table
                .columns
                .iter()
                .filter(|it| it.ty.is_user_defined)
                .map(|it| (&table.name, it))
        });
        Ok(pinning
            .filter_map(|(table, old)| {
                dialect.alter_column(
                    table,
                    old,
                    &Column {
                        ty: dialect.unpinned(&old.ty),
                        ..old.clone()
                    },
                )
            })
            .flatten()
            .collect())
    }

    /// The DDL that replaces a table's probe. It belongs with any DDL that makes the table's triggers.
    pub(crate) fn probe(&self, capture: &Capture) -> Vec<Sql> {
        let dialect = &self.store.dialect;
        let replace = |probe: Trigger| {
            [
                vec![dialect.drop_trigger(&probe.table.sibling(probe.name.clone()))],
                dialect.create_trigger(&probe),
            ]
            .concat()
        };
        capture.probe(self.store).map(replace).unwrap_or_default()
    }

    /// Fails if one of the table's triggers would fail the application's writes.
    pub(crate) async fn prove(&self, source: &mut Connection, capture: &Capture) -> Result<()> {
        let dialect = &self.store.dialect;
        for trigger in &capture.design.required {
            match source
                .execute_some(dialect.prove_trigger(trigger, &capture.table.table))
                .await
            {
                Err(Error::Database { error, .. }) if !error.class.is_transient() => {
                    return Err(Error::Refused(format!(
                        "a write to {} would fail with stageprop's triggers on it, so nothing was \
                         installed: {error}. Mend the cause, or list the table in \
                         `exclude_tables`.",
                        capture.table.label
                    )));
                }
                outcome => outcome?,
            }
        }
        // Runs pass over a log that takes no space. One that this transaction made has only the proofs' dead rows.
        let is_new = self.catalog.find(&capture.log.name).is_none();
        source
            .execute_some(dialect.reclaim_log(&capture.log.name).filter(|_| is_new))
            .await
    }
}
