//! Compares the capture that the settings call for on one table with what the source has.

use std::sync::Arc;

use super::probe::is_probe;
use super::triggers::{Design, Designer, names};
use crate::changelog::{ChangeLog, Log};
use crate::mapping::{Source, SourceTable};
use crate::model::{Column, Ident, InstalledTrigger, Partition, Table, TableName, digest};
use crate::sql;
use crate::sql::{Trigger, TriggerVersion};
use crate::store::{Registration, Store};

#[derive(Clone)]
pub(crate) struct Capture {
    pub table: Arc<SourceTable>,
    pub log: Log,
    pub has_log: bool,
    pub(super) id: String,
    pub design: Design,
    /// A trigger of the user's may write to the table itself, and the entry of that write may come first.
    pub may_log_out_of_order: bool,
    pub(super) registered: Option<Registration>,
    pub(super) installed: Vec<InstalledTrigger>,
    /// The latest design, where `design` is an older one that is installed and still right.
    pub(super) upgrade: Option<Design>,
    /// A user's trigger that keeps these from seeing every change.
    pub(super) interfering: Option<Ident>,
    /// The partitions that were attached with rows in them.
    pub(super) attached: Vec<Partition>,
    /// `install` is to make its triggers again, although nothing was missed.
    pub(super) is_renewed: bool,
}

impl Capture {
    /// What the settings call for, with nothing of it installed.
    pub(crate) fn designed(
        store: &Store,
        source: &Source,
        table: &Arc<SourceTable>,
        kind: Arc<dyn ChangeLog>,
    ) -> Self {
        // Without the default schema's name, so that a copy under another name still knows its own triggers.
        let id = digest([&store.pipeline, &table.label]);
        let log = Log::new(store, table, &id, kind);
        Self {
            design: Designer {
                store,
                source,
                table,
                log: &log,
                id: &id,
                is_minimal: false,
            }
            .design(),
            registered: None,
            installed: Vec::new(),
            upgrade: None,
            interfering: None,
            attached: Vec::new(),
            is_renewed: false,
            may_log_out_of_order: false,
            has_log: source.catalog.find(&log.name).is_some(),
            table: table.clone(),
            log,
            id,
        }
    }

    pub(super) fn recognise_older_version(&mut self, store: &Store, source: &Source) {
        let Some(registered) = self
            .registered
            .as_ref()
            .filter(|it| it.design != self.design.digest())
        else {
            return;
        };
        let log = Log {
            version: TriggerVersion::V1,
            ..self.log.clone()
        };
        let older = Designer {
            store,
            source,
            table: &self.table,
            log: &log,
            id: &self.id,
            is_minimal: false,
        }
        .design();
        if older.digest() == registered.design {
            self.upgrade = Some(std::mem::replace(&mut self.design, older));
            self.log = log;
        }
    }

    /// What is wrong, to end the sentence "Capture on the table …".
    pub(crate) fn defect(&self) -> Option<String> {
        let attached = |partition: &Partition| {
            format!(
                "has not seen the rows that {} had when it was attached",
                partition.name
            )
        };
        let unqueued = || {
            self.has_unqueued_values()
                .then(|| "has not seen the values of a new or rewritten column".into())
        };
        self.trigger_defect()
            .or_else(|| self.attached.first().map(attached))
            .or_else(unqueued)
    }

    pub(super) fn trigger_defect(&self) -> Option<String> {
        let Some(registered) = &self.registered else {
            return Some("is not installed".into());
        };
        let defect = if self.is_prepared() {
            "is prepared for a migration, and publishing waits until that is over"
        } else if registered.design != self.design.digest() {
            "is stale: the table or its settings have changed"
        } else if !self.has_log {
            "has lost its log table"
        } else if self
            .design
            .required
            .iter()
            .any(|wanted| self.installed_as(wanted).is_none())
        {
            "has lost a trigger"
        } else if self
            .installed
            .iter()
            .any(|trigger| trigger.table.is_some() && !trigger.enabled)
        {
            "has a disabled trigger"
        } else if registered.installed != installed_digest(&self.installed) {
            "has a trigger that was altered, or switched off for a time"
        } else {
            return self.interfering.as_ref().map(|name| {
                format!("can miss changes, because the trigger {name} was made after stageprop's")
            });
        };
        Some(defect.into())
    }

    pub(super) fn installed_as(&self, wanted: &Trigger) -> Option<&InstalledTrigger> {
        let is_it = |found: &&InstalledTrigger| {
            found.name.name.resembles(wanted.name.as_str())
                && found.table.as_ref() == Some(&wanted.table)
        };
        self.installed.iter().find(is_it)
    }

    /// Whether its log and its triggers are as they were registered.
    pub(crate) fn is_undisturbed(&self) -> bool {
        self.has_log
            && self
                .registered
                .as_ref()
                .is_some_and(|old| old.installed == installed_digest(&self.installed))
    }

    /// The tables that carry its triggers.
    pub(crate) fn hosts(&self) -> Vec<TableName> {
        crate::mapping::reachable(
            self.design.required.iter().map(|trigger| &trigger.table),
            &[],
        )
    }

    /// Partitions whose own TRUNCATE would go unseen.
    pub(crate) fn bare_partitions(&self) -> impl Iterator<Item = &TableName> {
        self.design
            .optional
            .iter()
            .filter(|wanted| self.installed_as(wanted).is_none())
            .map(|wanted| &wanted.table)
    }

    /// The columns of `table` that cannot be dropped or renamed while the triggers stand.
    pub(crate) fn named_columns<'a>(&self, table: &'a Table) -> Vec<&'a Column> {
        let name = sql!("{name}", name = table.name);
        let mut named = Vec::new();
        for trigger in &self.design.required {
            let about = trigger
                .statements
                .iter()
                .filter(|it| trigger.table == table.name || it.as_str().contains(name.as_str()));
            named.extend(about.flat_map(|statement| {
                table
                    .columns
                    .iter()
                    .filter(|column| names(statement, column))
            }));
        }
        named
    }
}

/// Partitions come and go, so their triggers are left out. So is the probe, which not every user may create.
pub(super) fn installed_digest(triggers: &[InstalledTrigger]) -> String {
    let lasting = triggers
        .iter()
        .filter(|trigger| !trigger.name.name.as_str().contains("_part_") && !is_probe(trigger));
    let mut parts: Vec<String> = lasting
        .map(|found| {
            format!(
                "{} {:?} {} {} {}",
                found.name.name,
                found.table.as_ref().map(ToString::to_string),
                found.enabled,
                found.revision,
                found.body
            )
        })
        .collect();
    parts.sort();
    digest(parts)
}
