//! A trigger that does nothing, and shows whether the account that made the triggers still exists.

use super::triggers::prefix;
use super::{Capture, Captures};
use crate::adapter::Connection;
use crate::model::{DbError, Error, ErrorClass, Ident, InstalledTrigger, Result};
use crate::sql::{Event, Trigger};
use crate::store::{MetadataTable, Store};

const PROBE: &str = "creator";

pub(super) fn is_probe(trigger: &InstalledTrigger) -> bool {
    trigger.name.name.as_str().ends_with(PROBE)
}

impl Capture {
    /// A trigger that does nothing, on one of stageprop's own tables. Firing it shows whether its creator still exists.
    pub(super) fn probe(&self, store: &Store) -> Option<Trigger> {
        let model = self
            .design
            .required
            .first()
            .filter(|_| store.dialect.capabilities().triggers_need_creator)?;
        Some(Trigger {
            name: Ident::own(format!("{}{PROBE}", prefix(&self.id))),
            table: store.table(MetadataTable::Tables),
            event: Event::Update,
            statements: Vec::new(),
            reads_instants: false,
            ..model.clone()
        })
    }
}

impl Captures {
    /// The error that writes to the source get, if the account that made some of the triggers is gone.
    pub(crate) async fn dead_creator(
        &self,
        source: &mut Connection,
        store: &Store,
    ) -> Result<Option<DbError>> {
        if !self
            .triggers
            .iter()
            .any(|trigger| trigger.is_ours() && is_probe(trigger))
        {
            return Ok(None);
        }
        source.begin().await?;
        let outcome = store.rewrite_registrations(source).await;
        source.rollback().await?;
        match outcome {
            Err(Error::Database { error, .. }) if error.class == ErrorClass::Login => {
                Ok(Some(*error))
            }
            other => other.map(|()| None),
        }
    }
}
