//! Registers each table's capture, once its log and its triggers are in place.

use super::health::installed_digest;
use super::migration::shape_of;
use super::survey::belonging_to;
use super::triggers::Design;
use super::{Capture, Captures, Gap};
use crate::adapter::Connection;
use crate::changelog::is_live;
use crate::mapping::Catalog;
use crate::model::{Ident, InstalledTrigger, Result, TableName};
use crate::sql;
use crate::sql::Sql;
use crate::store::{Registration, Store};

pub(crate) struct Installation<'a> {
    pub store: &'a Store,
    pub catalog: &'a Catalog,
    pub captures: &'a Captures,
}

impl Installation<'_> {
    /// Records a table's capture as it now stands, after queueing the rows of its `gap`. Gives notes for the operator.
    pub(crate) async fn register(
        &self,
        source: &mut Connection,
        capture: &Capture,
        triggers: &[InstalledTrigger],
        gap: Option<Gap>,
    ) -> Result<Vec<String>> {
        let mut registration = describe(
            capture,
            installed_digest(&belonging_to(&capture.id, triggers)),
        );
        if let Some(old) = capture
            .registered
            .clone()
            .filter(|_| registration.design == Design::MINIMAL)
        {
            registration = Registration {
                design: registration.design,
                installed: registration.installed,
                ..old
            };
        }
        if let Some(old) = capture
            .registered
            .as_ref()
            .filter(|old| old.log != registration.log)
        {
            self.carry_over(source, capture, old).await?;
        }
        let mut notes = Vec::new();
        if let Some(old) = capture
            .registered
            .as_ref()
            .filter(|_| capture.is_prepared() && registration.design != Design::MINIMAL)
        {
            notes.extend(self.replace_blanks(source, capture, old).await?);
        }
        if let Some(gap) = gap {
            notes.push(gap.close(source, self.store, capture).await?);
        }
        if capture.registered.as_ref() != Some(&registration) {
            self.store.register(source, &registration).await?;
        }
        Ok(notes)
    }

    pub(super) fn old_log(&self, registration: &Registration) -> Option<&TableName> {
        self.catalog
            .find(&self.store.own(Ident::own(&registration.log)))
    }

    pub(crate) async fn count_entries(
        &self,
        source: &mut Connection,
        registration: &Registration,
        condition: Sql,
    ) -> Result<u64> {
        match self.old_log(registration) {
            Some(log) => {
                source
                    .count(sql!(
                        "SELECT COUNT(*) FROM {log} WHERE {is_live} AND {condition}",
                        log,
                        is_live = is_live(),
                        condition
                    ))
                    .await
            }
            None => Ok(0),
        }
    }
}

pub(super) fn describe(capture: &Capture, installed: String) -> Registration {
    let (table, settings) = (&capture.table, &capture.table.settings);
    let published = table
        .columns
        .iter()
        .map(|column| capture.published_name(column));
    Registration {
        id: capture.id.clone(),
        table: table.label.clone(),
        log: capture.log.name.name.to_string(),
        key: table
            .key
            .iter()
            .map(|column| column.name.to_string())
            .collect(),
        design: capture.design.digest(),
        coverage: capture.design.coverage.clone(),
        installed,
        columns: published.collect(),
        condition: settings.condition.as_ref().map(ToString::to_string),
        target: settings.target.clone(),
        shape: shape_of(table),
        dropped: capture.dropped_columns(),
        successors: capture.successors(),
    }
}
