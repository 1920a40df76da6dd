//! Reads what the source has of every table's capture.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::gaps::{attached_with_rows, interfering};
use super::health::Capture;
use super::triggers::{Design, Designer, prefix};
use crate::adapter::Connection;
use crate::changelog;
use crate::mapping::{Source, SourceTable};
use crate::model::{Ident, InstalledTrigger, Result, Snippet, TableName, digest};
use crate::sql::{TableDefinition, TriggerVersion};
use crate::store::{Registration, Store};

/// Every table's capture, and what is left of tables that are no longer in the pipeline.
#[derive(Default)]
pub(crate) struct Captures {
    pub tables: Vec<Arc<Capture>>,
    pub removed: Vec<Registration>,
    pub external_log: Option<TableName>,
    /// The external log that the settings ask for, if the source lacks it.
    pub missing_log: Option<TableDefinition>,
    /// The triggers in `schemas`.
    pub(super) triggers: Vec<InstalledTrigger>,
    /// Another schema on the server may have a pipeline of the same name, with triggers of the same names.
    schemas: HashSet<Option<Ident>>,
}

impl Captures {
    pub(crate) async fn read(
        connection: &mut Connection,
        store: &Store,
        source: &Source,
    ) -> Result<Self> {
        let mut removed = store.registrations(connection, &source.catalog).await?;
        let former = removed
            .iter()
            .map(|removed_table| source.catalog.parse(&removed_table.table, None).schema);
        let current = source
            .described
            .iter()
            .map(|table| table.name.schema.clone());
        let schemas: HashSet<_> = current
            .chain(former)
            .chain([store.schema.clone()])
            .collect();
        let kind = changelog::open(connection, store, &source.catalog, source.log).await?;
        let (external_log, missing_log) =
            (kind.external_table().cloned(), kind.missing_table(store));
        let captures = Self {
            schemas,
            external_log,
            missing_log,
            ..Self::default()
        };
        let triggers = captures.read_triggers(connection).await?;
        let (ours, users): (Vec<_>, Vec<_>) = triggers.iter().cloned().partition(|it| it.is_ours());
        let mut by_prefix: HashMap<String, Vec<InstalledTrigger>> = HashMap::new();
        let length = prefix(&digest([""])).len();
        for trigger in ours {
            by_prefix
                .entry(
                    trigger
                        .name
                        .name
                        .as_str()
                        .get(..length)
                        .unwrap_or_default()
                        .to_ascii_lowercase(),
                )
                .or_default()
                .push(trigger);
        }
        let mut tables = Vec::new();
        for table in &source.tables {
            let capture = Capture::designed(store, source, table, kind.clone());
            // A renamed table's old registration stays among the removed ones, whose triggers go last.
            let is_former = |it: &&Registration| {
                let is_known = source.tables.iter().any(|table| table.label == it.table);
                it.design == Design::MINIMAL && !is_known && is_on(it, &table.table.name, &triggers)
            };
            let own = removed.extract_if(.., |it| it.id == capture.id).next();
            let mut capture = Capture {
                registered: own.or_else(|| removed.iter().find(is_former).cloned()),
                installed: by_prefix.remove(&prefix(&capture.id)).unwrap_or_default(),
                ..capture
            };
            capture.recognise_older_version(store, source);
            capture.interfering = interfering(store.dialect.as_ref(), &capture.installed, &users);
            capture.attached = attached_with_rows(connection, &capture).await?;
            capture.may_log_out_of_order = users
                .iter()
                .any(|trigger| may_write_to(trigger, &table.table.name));
            tables.push(Arc::new(capture));
        }
        Ok(Self {
            tables,
            removed,
            triggers,
            ..captures
        })
    }

    /// The triggers that may be this pipeline's, as they are now.
    pub(crate) async fn read_triggers(
        &self,
        source: &mut Connection,
    ) -> Result<Vec<InstalledTrigger>> {
        let mut triggers = source.triggers().await?;
        triggers.retain(|trigger| self.schemas.contains(&trigger.name.schema));
        Ok(triggers)
    }

    pub(crate) fn of(&self, table: &SourceTable) -> Option<&Arc<Capture>> {
        self.tables
            .iter()
            .find(|capture| capture.table.table.name == table.table.name)
    }

    /// Whether some triggers are of an older version.
    pub(crate) fn is_outdated(&self) -> bool {
        self.tables.iter().any(|capture| capture.upgrade.is_some())
    }

    /// Has `install` replace the triggers that are of an older version, or with `all`, every trigger.
    pub(crate) fn renew(&mut self, all: bool) {
        for capture in self
            .tables
            .iter_mut()
            .filter(|capture| all || capture.upgrade.is_some())
            .map(Arc::make_mut)
        {
            capture.design = capture
                .upgrade
                .take()
                .unwrap_or_else(|| capture.design.clone());
            (capture.log.version, capture.is_renewed) = (TriggerVersion::LATEST, true);
        }
    }

    /// Has the triggers of a table replaced if a column has another type, since open sessions may have compiled the old one in.
    pub(crate) fn renew_retyped(&mut self) {
        for capture in self
            .tables
            .iter_mut()
            .filter(|it| it.log.has_images() && it.has_retyped_column())
        {
            Arc::make_mut(capture).is_renewed = true;
        }
    }

    /// Has `install` replace the triggers by those that name no column but the key, and for a `rekeyed` table not even that.
    pub(crate) fn minimise(
        &mut self,
        store: &Store,
        source: &Source,
        rekeyed: impl Fn(&SourceTable) -> bool,
    ) {
        for capture in self.tables.iter_mut().map(Arc::make_mut) {
            capture.log.version = TriggerVersion::LATEST;
            let (mut table, mut log) = (SourceTable::clone(&capture.table), capture.log.clone());
            if rekeyed(&table) {
                (table.key, log.key, log.old_key, log.image_version) = Default::default();
                log.images.clear();
            }
            capture.design = Designer {
                store,
                source,
                table: &table,
                log: &log,
                id: &capture.id,
                is_minimal: true,
            }
            .design();
        }
    }

    /// The tables whose migration the next run follows by itself.
    pub(crate) fn migrated(&self) -> Vec<String> {
        self.tables
            .iter()
            .filter(|it| it.defect().is_some() && it.can_follow())
            .map(|it| it.table.label.clone())
            .collect()
    }

    /// What must stop a run before it writes.
    pub(crate) fn problems(&self) -> Vec<String> {
        self.problems_of(|_| true)
    }

    /// Those of the [`Self::problems`] that no run mends by itself.
    pub(crate) fn lasting_problems(&self) -> Vec<String> {
        self.problems_of(|capture| !capture.can_follow())
    }

    pub(crate) fn problems_of(&self, counts: impl Fn(&Capture) -> bool) -> Vec<String> {
        let problem = |capture: &Arc<Capture>| {
            Some(format!(
                "capture on {} {}. Run `stageprop install`.",
                capture.table.label,
                capture.defect().filter(|_| counts(capture))?
            ))
        };
        let missing = self.missing_log.iter().map(|log| {
            format!(
                "the source has no table {}. Run `stageprop install`.",
                log.name.name.as_str().to_uppercase()
            )
        });
        self.tables
            .iter()
            .filter_map(problem)
            .chain(missing)
            .collect()
    }
}

/// Whether a registration's triggers are on this table. They stay on a table that is renamed.
pub(super) fn is_on(
    registration: &Registration,
    table: &TableName,
    triggers: &[InstalledTrigger],
) -> bool {
    let insert = format!("{}insert", prefix(&registration.id));
    triggers
        .iter()
        .any(|it| it.name.name.resembles(&insert) && it.table.as_ref() == Some(table))
}

/// It errs toward yes.
fn may_write_to(trigger: &InstalledTrigger, table: &TableName) -> bool {
    let body = Snippet(trigger.body.clone());
    trigger.table.as_ref() == Some(table)
        && (body.mentions(&table.name) || body.mentions(&Ident::new("execute")))
}

pub(super) fn belonging_to(id: &str, triggers: &[InstalledTrigger]) -> Vec<InstalledTrigger> {
    let prefix = prefix(id);
    triggers
        .iter()
        .filter(|trigger| trigger.name.name.begins_with(&prefix))
        .cloned()
        .collect()
}
