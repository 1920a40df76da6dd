//! Compares the capture that the settings call for with what the source has.

use std::collections::HashSet;
use std::sync::Arc;

use super::triggers::{Design, Designer, prefix};
use super::{Log, Staglog};
use crate::adapter::Connection;
use crate::mapping::{Source, SourceTable};
use crate::model::{Column, Ident, InstalledTrigger, LogKind, Result, TableName, digest};
use crate::sql::{Trigger, TriggerRows};
use crate::store::{Registration, Store};

/// Every table's capture, and what is left of tables that are no longer in the pipeline.
#[derive(Default)]
pub(crate) struct Captures {
    pub tables: Vec<Arc<Capture>>,
    pub strays: Vec<Registration>,
    pub staglog: Option<Arc<Staglog>>,
    /// The settings ask for STAGLOG, and the source has none.
    pub lacks_staglog: bool,
    /// The triggers in `schemas`.
    pub(super) triggers: Vec<InstalledTrigger>,
    /// Another schema on the server may have a pipeline of the same name, with triggers of the same names.
    schemas: HashSet<Option<Ident>>,
}

pub(crate) struct Capture {
    pub table: Arc<SourceTable>,
    pub log: Log,
    pub has_log: bool,
    pub(super) id: String,
    pub design: Design,
    pub(super) registered: Option<Registration>,
    pub(super) installed: Vec<InstalledTrigger>,
}

impl Captures {
    pub(crate) async fn read(connection: &mut Connection, store: &Store, source: &Source) -> Result<Self> {
        let mut strays = store.registrations(connection, &source.catalog).await?;
        let former = strays.iter().map(|stray| source.catalog.parse(&stray.table, None).schema);
        let current = source.described.iter().map(|table| table.name.schema.clone());
        let schemas: HashSet<_> = current.chain(former).chain([store.schema.clone()]).collect();
        let staglog = match source.log {
            LogKind::Native => None,
            LogKind::Staglog => Staglog::find(connection, store, &source.catalog).await?.map(Arc::new),
        };
        let lacks_staglog = source.log == LogKind::Staglog && staglog.is_none();
        let captures = Self { schemas, staglog, lacks_staglog, ..Self::default() };
        let triggers = captures.read_triggers(connection).await?;
        let mut tables = Vec::new();
        for table in &source.tables {
            let capture = Capture::designed(store, source, table, captures.staglog.clone());
            let registered = strays.extract_if(.., |registration| registration.id == capture.id).next();
            tables.push(Arc::new(Capture { registered, installed: belonging_to(&capture.id, &triggers), ..capture }));
        }
        Ok(Self { tables, strays, triggers, ..captures })
    }

    /// The triggers that may be this pipeline's, as they are now.
    pub(crate) async fn read_triggers(&self, source: &mut Connection) -> Result<Vec<InstalledTrigger>> {
        let mut triggers = source.triggers().await?;
        triggers.retain(|trigger| self.schemas.contains(&trigger.name.schema));
        Ok(triggers)
    }

    pub(crate) fn of(&self, table: &SourceTable) -> Option<&Arc<Capture>> {
        self.tables.iter().find(|capture| capture.table.table.name == table.table.name)
    }

    /// What must stop a run before it writes.
    pub(crate) fn problems(&self) -> Vec<String> {
        let problem = |capture: &Arc<Capture>| {
            Some(format!("capture on {} {}. Run `stageprop install`.", capture.table.label, capture.defect()?))
        };
        let staglog = self.lacks_staglog.then(|| "the source has no table STAGLOG. Run `stageprop install`.".into());
        self.tables.iter().filter_map(problem).chain(staglog).collect()
    }
}

pub(super) fn belonging_to(id: &str, triggers: &[InstalledTrigger]) -> Vec<InstalledTrigger> {
    let prefix = prefix(id);
    triggers.iter().filter(|trigger| trigger.name.name.begins_with(&prefix)).cloned().collect()
}

impl Capture {
    /// What the settings call for, with nothing of it installed.
    pub(crate) fn designed(
        store: &Store,
        source: &Source,
        table: &Arc<SourceTable>,
        staglog: Option<Arc<Staglog>>,
    ) -> Self {
        // Without the default schema's name, so that a copy under another name still knows its own triggers.
        let id = digest([&store.pipeline, &table.label]);
        let log = Log::new(store, table, &id, staglog);
        Self {
            design: Designer { store, source, table, log: &log, id: &id }.design(),
            registered: None,
            installed: Vec::new(),
            has_log: source.catalog.find(&log.name).is_some(),
            table: table.clone(),
            log,
            id,
        }
    }

    pub(crate) fn defect(&self) -> Option<&'static str> {
        let Some(registered) = &self.registered else { return Some("is not installed") };
        if registered.design != self.design_digest() {
            Some("is stale: the table or its settings have changed")
        } else if !self.has_log {
            Some("has lost its log table")
        } else if self.design.required.iter().any(|wanted| self.installed_as(wanted).is_none()) {
            Some("has lost a trigger")
        } else if self.installed.iter().any(|trigger| trigger.table.is_some() && !trigger.enabled) {
            Some("has a disabled trigger")
        } else if registered.installed != installed_digest(&self.installed) {
            Some("has a trigger that was altered, or switched off for a time")
        } else {
            None
        }
    }

    pub(super) fn installed_as(&self, wanted: &Trigger) -> Option<&InstalledTrigger> {
        let is_it = |found: &&InstalledTrigger| {
            found.name.name.resembles(wanted.name.as_str()) && found.table.as_ref() == Some(&wanted.table)
        };
        self.installed.iter().find(is_it)
    }

    pub(super) fn design_digest(&self) -> String {
        digest(self.design.required.iter().map(|trigger| &trigger.mark))
    }

    /// The tables that carry its triggers.
    pub(crate) fn hosts(&self) -> Vec<TableName> {
        crate::mapping::reachable(self.design.required.iter().map(|trigger| &trigger.table), &[])
    }

    /// Partitions whose own TRUNCATE would go unseen.
    pub(crate) fn bare_partitions(&self) -> impl Iterator<Item = &TableName> {
        self.design.optional.iter().filter(|wanted| self.installed_as(wanted).is_none()).map(|wanted| &wanted.table)
    }

    /// The table's columns that cannot be dropped or renamed while its triggers stand.
    pub(crate) fn named_columns(&self, rows: TriggerRows) -> impl Iterator<Item = &Column> {
        let statements = || self.design.required.iter().flat_map(|trigger| &trigger.statements);
        self.table.table.columns.iter().filter(move |column| {
            let uses = [rows.new, rows.old, "r"].map(|row| column.of(row));
            statements().any(|statement| uses.iter().any(|named| statement.as_str().contains(named.as_str())))
        })
    }
}

/// Partitions come and go, so their triggers are left out.
pub(super) fn installed_digest(triggers: &[InstalledTrigger]) -> String {
    let lasting = triggers.iter().filter(|trigger| !trigger.name.name.as_str().contains("_part_"));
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
