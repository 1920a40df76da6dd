//! The change log: where entries are kept, and how they are read, labelled, held and acknowledged.

mod native;
mod new_entries;
mod op;
mod staglog;
mod table;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

pub(crate) use native::{Native, update_entries};
pub(crate) use new_entries::{EntryValues, SURVIVING, labels, new_entries, value_in};
pub(crate) use op::Op;
pub(crate) use staglog::OWN_OFFSET;
pub(crate) use table::{
    FIXED_COLUMNS, Log, ORIGINS, REWRITTEN, entry_unit, in_type_of, is_frozen, is_held_plain,
    is_live, is_pending_plain, nth, pending_filter,
};

use self::staglog::Staglog;
use crate::adapter::Connection;
use crate::mapping::{Catalog, SourceTable};
use crate::model::{EntryId, LogKind, Result, Span, TableName};
use crate::sql::{Dialect, Sql, TableDefinition};
use crate::store::{AckAction, Hold, PendingAck, Store};
pub(crate) use native::portions;

/// One kind of change log. It only builds statements; its callers run them.
///
/// Every captured table has a log table of stageprop's own, which these methods call `own`.
/// An external log, which the user's triggers write, shows its entries together with those of `own`.
pub(crate) trait ChangeLog: Debug + Send + Sync {
    /// The name of an external log. Its entries have no old values and do not record what holds them.
    fn external_name(&self) -> Option<&'static str>;

    /// The external log's table.
    fn external_table(&self) -> Option<&TableName>;

    /// The table that `install` has yet to create.
    fn missing_table(&self, store: &Store) -> Option<TableDefinition>;

    /// A table's unacknowledged entries with the columns of `own`, as a table or a query in parentheses.
    fn entries(&self, dialect: &(dyn Dialect + 'static), table: &SourceTable, own: &Log) -> Sql;

    /// The condition that an entry has `value` in some other column than its filter.
    fn has_label(
        &self,
        dialect: &(dyn Dialect + 'static),
        column: &str,
        value: &str,
    ) -> Result<Sql>;

    /// Gives entries a filter.
    fn label(
        &self,
        dialect: &(dyn Dialect + 'static),
        own: &TableName,
        entries: &[EntryId],
        filter: &str,
        user: &str,
    ) -> Result<Vec<Sql>>;

    /// Addresses an action to the table that has its entries. [`addressee`] finds that table again.
    fn address(&self, own: &TableName, action: AckAction) -> PendingAck;

    /// Gives each of the addressed entries a status.
    fn hold(
        &self,
        dialect: &(dyn Dialect + 'static),
        own: &TableName,
        marks: &BTreeMap<EntryId, Hold>,
        user: &str,
    ) -> Vec<Sql>;

    /// Takes the addressed entries out of the log, if their status is at least `from`.
    fn acknowledge(
        &self,
        dialect: &(dyn Dialect + 'static),
        own: &TableName,
        units: Vec<Span>,
        from: i64,
    ) -> Vec<Sql>;
}

/// The log that the settings ask for.
pub(crate) async fn open(
    source: &mut Connection,
    store: &Store,
    catalog: &Catalog,
    kind: LogKind,
) -> Result<Arc<dyn ChangeLog>> {
    Ok(match kind {
        LogKind::Native => Arc::new(Native),
        LogKind::Staglog => Arc::new(Staglog::find(source, store, catalog).await?),
    })
}

/// The log that a pending acknowledgement is addressed to, or that a table was once installed with.
pub(crate) async fn addressee(
    source: &mut Connection,
    store: &Store,
    name: &str,
) -> Result<Arc<dyn ChangeLog>> {
    if name != staglog::NAME {
        return Ok(Arc::new(Native));
    }
    let catalog = Catalog::read(source).await?;
    open(source, store, &catalog, LogKind::Staglog).await
}

/// An external log as `install` would create it, for adapters' snapshot tests.
#[cfg(feature = "specimen")]
pub(crate) fn external_specimen(store: &Store) -> (Arc<dyn ChangeLog>, TableDefinition) {
    (
        Arc::new(Staglog::as_defined(store, true)),
        Staglog::definition(store),
    )
}
