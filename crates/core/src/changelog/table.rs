//! One log table per pipeline and table.

use std::sync::Arc;

use super::ChangeLog;
use super::op::Op;
use crate::mapping::SourceTable;
use crate::model::{Column, ConflictRule, Generation, Ident, Kind, Status, TableName, digest};
use crate::sql;
use crate::sql::{Dialect, EntryInsert, EntryUnit, Purpose, Sql, TableDefinition, TriggerVersion};
use crate::store::{AckAction, PendingAck, Store};

pub(crate) const DEFAULT_PRIORITY: u8 = 50;

/// The columns that every log has, before those for the key and the old values.
pub(crate) const FIXED_COLUMNS: [(&str, Kind); 17] = [
    ("seq", Kind::BIGINT),
    ("txn", Kind::BIGINT),
    ("logged_at", Kind::TIMESTAMP),
    ("status", Kind::SMALLINT),
    ("scope", Kind::SMALLINT),
    ("priority", Kind::SMALLINT),
    ("op", Kind::varchar(1)),
    ("filter_value", Kind::TEXT),
    ("author", Kind::TEXT),
    ("client", Kind::TEXT),
    ("application", Kind::TEXT),
    ("hold_id", Kind::BIGINT),
    ("cause_id", Kind::BIGINT),
    ("undone_run", Kind::BIGINT),
    ("changed_by", Kind::TEXT),
    ("changed_at", Kind::TIMESTAMP),
    ("image_version", Kind::INTEGER),
];

#[derive(Clone, Debug)]
pub(crate) struct Log {
    /// The table that entries are added to.
    pub name: TableName,
    /// What entries are read from, with the alias `l`, to follow FROM.
    pub entries: Sql,
    /// The same, with the tombstones.
    pub with_tombstones: Sql,
    pub kind: Arc<dyn ChangeLog>,
    pub key: Vec<Column>,
    pub old_key: Vec<Column>,
    /// Under the rules that compare old values, and for a table with no key: each published column outside the key, and its position in the log.
    pub images: Vec<(Column, Column)>,
    /// Marks the entries whose images have these columns.
    pub image_version: Option<i64>,
    /// That of the triggers which write to it.
    pub version: TriggerVersion,
}

/// How the `application` of an entry begins that another pipeline's run has caused. The change's origins follow.
pub(crate) const ORIGINS: &str = "stageprop from ";

/// The `undone_run` of an [`Op::Columns`] entry for columns that a migration rewrote. Their old values are unknown.
pub(crate) const REWRITTEN: i64 = 0;

/// True for the entries that belong to a release.
pub(crate) fn is_frozen() -> Sql {
    sql!("status = {frozen}", frozen = Status::Frozen)
}

/// True for every entry but the tombstones.
pub(crate) fn is_live() -> Sql {
    sql!("status <> {tombstone}", tombstone = Status::Tombstone)
}

/// True for the inserts, updates and deletes that a trigger has logged for certain, and that change no key.
fn is_plain() -> Sql {
    // Comparisons are quicker than IN, for which an engine may search an index of the three.
    Sql::any([Op::Update, Op::Insert, Op::Delete].map(|op| sql!("op = {op}", op)))
}

/// True for the [plain](is_plain) entries that are pending.
pub(crate) fn is_pending_plain() -> Sql {
    Sql::all([sql!("status = 0"), is_plain()])
}

/// True for the [plain](is_plain) entries that are held, undone or in a release.
pub(crate) fn is_held_plain() -> Sql {
    Sql::all([sql!("status < 0"), is_live(), is_plain()])
}

/// The filter of a plain entry that is pending, and NULL for any other.
pub(crate) fn pending_filter() -> Sql {
    sql!(
        "CASE WHEN {is_pending} THEN filter_value END",
        is_pending = is_pending_plain()
    )
}

/// The name of a numbered column, such as `k1`.
pub(crate) fn nth(prefix: &str, position: usize) -> Ident {
    Ident::own(format!("{prefix}{}", position + 1))
}

/// The column by whose values a run names the entries that it saw.
pub(crate) fn entry_unit(dialect: &dyn Dialect) -> &'static str {
    match dialect.capabilities().entry_unit {
        EntryUnit::Entry => "seq",
        EntryUnit::Transaction => "txn",
    }
}

impl Log {
    /// A table gets another log when its key's layout changes.
    pub(crate) fn new(
        store: &Store,
        table: &SourceTable,
        id: &str,
        kind: Arc<dyn ChangeLog>,
    ) -> Self {
        // An external log's keys are read in the columns' own character sets, and must be comparable with this log's.
        let is_native = kind.external_name().is_none();
        let copy = |name, column: &Column, purpose| {
            let ty = store.dialect.log_type(&column.ty, purpose);
            Column::new(
                name,
                store
                    .dialect
                    .in_unicode(&ty)
                    .filter(|_| is_native)
                    .unwrap_or(ty),
            )
        };
        let keys = |prefix| -> Vec<Column> {
            table
                .key
                .iter()
                .enumerate()
                .map(|(position, column)| copy(nth(prefix, position), column, Purpose::Key))
                .collect()
        };
        let layout = |column: &Column, purpose| {
            let ty = store.dialect.log_type(&column.ty, purpose);
            format!(
                "{} {} {:?}",
                column.name,
                ty.declared,
                ty.collation.map(|clause| clause.0).unwrap_or_default()
            )
        };
        let version = digest(
            [id.to_owned()]
                .into_iter()
                .chain(table.key.iter().map(|column| layout(column, Purpose::Key))),
        );
        let keeps_images = table.rule != ConflictRule::Key;
        let imaged = table
            .columns
            .iter()
            .filter(|column| (keeps_images || table.is_keyless()) && !table.key.contains(column));
        let image = |column: &Column| {
            copy(
                Ident::own(format!("v_{:.10}", digest([layout(column, Purpose::Data)]))),
                column,
                Purpose::Data,
            )
        };
        let images: Vec<_> = imaged
            .map(|column| (column.clone(), image(column)))
            .collect();
        let image_digest = digest(images.iter().map(|(_, image)| &image.name));
        let name = store.own(Ident::own(format!(
            "stageprop_log_{}_{version:.10}",
            table.table.name.name.slug(30)
        )));
        let mut log = Self {
            entries: Sql::default(),
            with_tombstones: Sql::default(),
            name,
            kind,
            key: keys("k"),
            old_key: keys("o"),
            image_version: i64::from_str_radix(&format!("{image_digest:.7}"), 16)
                .ok()
                .filter(|_| keeps_images),
            images,
            version: TriggerVersion::LATEST,
        };
        let all = log.kind.entries(store.dialect.as_ref(), table, &log);
        log.with_tombstones = sql!("{all} l", all);
        log.entries = match is_native {
            true => sql!(
                "(SELECT * FROM {all} WHERE {is_live}) l",
                all,
                is_live = is_live()
            ),
            false => log.with_tombstones.clone(),
        };
        log
    }

    /// Whether its entries have old values, and so can be told apart by the columns that they changed.
    pub(crate) fn has_images(&self) -> bool {
        self.image_version.is_some()
    }

    /// The log's column for the old values of a published one.
    pub(crate) fn image_of(&self, column: &Column) -> Option<&Column> {
        self.images
            .iter()
            .find(|(original, _)| original.name == column.name)
            .map(|(_, image)| image)
    }

    /// Whether the user's own triggers write its entries.
    pub(crate) fn is_external(&self) -> bool {
        self.kind.external_name().is_some()
    }

    pub(crate) fn address(&self, action: AckAction) -> PendingAck {
        self.kind.address(&self.name, action)
    }

    pub(crate) fn definition(&self, dialect: &(dyn Dialect + 'static)) -> TableDefinition {
        let own = |(name, kind): &(&str, Kind)| match *kind == Kind::TEXT {
            true => Column::new(Ident::own(name), dialect.label_type()),
            false => dialect.own_column(name, kind),
        };
        let mut columns: Vec<Column> = FIXED_COLUMNS.iter().map(own).collect();
        columns.extend(
            self.key
                .iter()
                .chain(&self.old_key)
                .chain(self.images.iter().map(|(_, image)| image))
                .cloned(),
        );
        columns
            .iter_mut()
            .filter(|_| !self.is_external())
            .for_each(|column| column.ty = dialect.unpinned(&column.ty));
        if let Some(seq) = columns.first_mut().filter(|_| {
            dialect
                .next_entry(
                    &EntryInsert {
                        log: self.name.clone(),
                        values: Vec::new(),
                        from: None,
                    },
                    self.version,
                )
                .is_none()
        }) {
            seq.generation = Generation::Identity;
        }
        let definition = TableDefinition::new(self.name.clone(), columns);
        if dialect.capabilities().entry_unit == EntryUnit::Entry {
            definition.keyed_by_first(1)
        } else {
            definition
        }
    }
}

/// A logged value of `column` in the column's own type and character set, so that its index can find it.
pub(crate) fn in_type_of(dialect: &(dyn Dialect + 'static), logged: &Sql, column: &Column) -> Sql {
    let ty = dialect.log_type(&column.ty, Purpose::Key);
    dialect.in_unicode(&ty).map_or_else(
        || dialect.pinned(logged.clone(), &column.ty),
        |_| dialect.convert(logged, &ty),
    )
}
