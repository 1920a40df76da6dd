//! The undo journal: for each table of the target, one that holds its rows as runs found and left them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{MetadataTable, Store};
use crate::adapter::Connection;
use crate::mapping::Catalog;
use crate::model::{
    Column, DateTime, Ident, Key, Kind, Labels, Quirk, Result, Spans, Table, TableName, Value,
    digest,
};
use crate::sql;
use crate::sql::{Dialect, Fragment, Sql, TableDefinition};

pub(crate) const RUN: &str = "stageprop_run";
pub(crate) const IMAGE: &str = "stageprop_image";
/// The same in the two images of one row.
pub(crate) const NUMBER: &str = "stageprop_number";
/// The source's key of a change that the run published. Other rows have NULL.
pub(crate) const CHANGE: &str = "stageprop_change";

const OWN: [(&str, Kind); 4] = [
    (RUN, Kind::BIGINT),
    (IMAGE, Kind::SMALLINT),
    (NUMBER, Kind::BIGINT),
    (CHANGE, Kind::TEXT),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Image {
    Before = 0,
    /// Before, of a row that was to be deleted.
    Deleted = 1,
    After = 2,
}

/// What a partial undo adds to the image of each row that it has put back.
pub(crate) const UNDONE: i64 = 10;

impl Fragment for Image {
    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", *self as u8)
    }
}

/// Where a run has journaled a table. `stageprop_runs` lists these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Journaled {
    pub schema: Option<String>,
    pub table: String,
    /// The source's table, if it was in the pipeline.
    pub source: Option<String>,
    pub journal: String,
    /// What the suffixes of the source's keys stand for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Labels>,
    /// With several targets: the rows that were held before the run, each with the first release that has its change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_since: Vec<(Key, i64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<Restored>,
}

/// The rows of a journal that one partial undo has put back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Restored {
    /// The undo's run.
    pub by: i64,
    pub rows: Spans,
}

impl Journaled {
    /// The partial undo that has put back the row with this number.
    pub(crate) fn restorer(&self, number: i64) -> Option<i64> {
        let restored = self.restored.iter().find(|it| it.rows.contains(number))?;
        Some(restored.by)
    }

    pub(crate) fn table_name(&self) -> TableName {
        TableName {
            schema: self.schema.as_ref().map(Ident::new),
            name: Ident::new(&self.table),
        }
    }
}

/// The columns of a table that its journal has.
pub(crate) fn journaled_columns(table: &Table) -> impl Iterator<Item = &Column> {
    table
        .columns
        .iter()
        .filter(|column| column.ty.quirk != Some(Quirk::Unsupported))
}

/// A journal with its values in the types that their `table` has now, to stand before an alias.
pub(crate) fn typed_journal(
    dialect: &(dyn Dialect + 'static),
    journal: &TableName,
    table: &Table,
    kept: impl Fn(&Column) -> bool,
) -> Sql {
    let columns = Vec::from_iter(journaled_columns(table).filter(|column| kept(column)));
    if !columns.iter().any(|column| column.ty.is_user_defined) {
        return sql!("{journal}", journal);
    }
    let values = columns.iter().map(|column| {
        sql!(
            "{value} AS {column}",
            value = dialect.pinned(sql!("{column}", column), &column.ty),
            column
        )
    });
    sql!(
        "(SELECT {own}, {values} FROM {journal})",
        own = Sql::list(OWN.map(|(name, _)| name)),
        values = Sql::list(values),
        journal
    )
}

impl Store {
    fn journal_prefix(&self) -> String {
        format!("stageprop_undo_{:.8}_", digest([&self.member]))
    }

    /// A table gets another journal when its columns change.
    pub(crate) fn journal(&self, table: &Table) -> TableDefinition {
        let own = OWN
            .into_iter()
            .map(|(name, kind)| self.dialect.own_column(name, &kind));
        let copy = |column: &Column| {
            Column::new(column.name.clone(), self.dialect.staging_type(&column.ty))
        };
        let columns = own.chain(journaled_columns(table).map(copy)).collect();
        let mut definition = TableDefinition::new(table.name.clone(), columns).keyed_by_first(3);
        let layout = digest([self.dialect.create_table(&definition)]);
        definition.name = self.own(Ident::own(format!(
            "{}{}_{layout:.10}",
            self.journal_prefix(),
            table.name.name.slug(28)
        )));
        definition
            .columns
            .iter_mut()
            .for_each(|column| column.ty = self.dialect.unpinned(&column.ty));
        definition
    }

    /// The DDL for the journals that `tables` lack.
    pub(crate) fn journal_creation(&self, tables: &[&Table], catalog: &Catalog) -> Vec<Sql> {
        let create = |table: &&Table| {
            let journal =
                Some(self.journal(table)).filter(|it| catalog.find(&it.name).is_none())?;
            let restriction = self
                .dialect
                .restrict_access(&journal.name, std::slice::from_ref(&table.name));
            Some(
                [self.dialect.create_table(&journal)]
                    .into_iter()
                    .chain(restriction),
            )
        };
        tables.iter().filter_map(create).flatten().collect()
    }

    pub(crate) fn journals<'a>(&self, catalog: &'a Catalog) -> Vec<&'a TableName> {
        let prefix = self.journal_prefix();
        let is_ours =
            |name: &&TableName| name.schema == self.schema && name.name.begins_with(&prefix);
        catalog.tables.iter().filter(is_ours).collect()
    }

    /// Where the record of the runs was lost, their numbers are given out again.
    pub(crate) async fn forget_after(
        &self,
        target: &mut Connection,
        catalog: &Catalog,
        last_run: i64,
    ) -> Result<()> {
        let forget = |journal| {
            sql!(
                "DELETE FROM {journal} WHERE {RUN} > {last_run}",
                journal,
                RUN,
                last_run
            )
        };
        target
            .execute_all(Vec::from_iter(
                self.journals(catalog).into_iter().map(forget),
            ))
            .await
    }

    /// Takes their journals from the runs that ended before a cutoff. Named releases have a cutoff of their own.
    /// Gives the runs that keep theirs, if any has lost one. [`Self::keep_only`] then deletes the rows.
    pub(crate) async fn expire_journals(
        &self,
        target: &mut Connection,
        cutoff: DateTime,
        of_releases: Option<DateTime>,
    ) -> Result<Option<Spans>> {
        let (runs, mine) = (
            self.table(MetadataTable::Runs),
            self.is_mine(MetadataTable::Runs),
        );
        let live = sql!("{mine} AND journal IS NOT NULL", mine);
        let before = |cutoff| {
            sql!(
                "finished_at < {cutoff}",
                cutoff = self.dialect.literal(&Value::Timestamp(cutoff))
            )
        };
        let of_releases = Sql::any(
            [sql!("kind <> 'release'")]
                .into_iter()
                .chain(of_releases.map(before)),
        );
        let due = Sql::all([live.clone(), before(cutoff), of_releases]);
        if !target.any(sql!("{runs} WHERE {due}", runs, due)).await? {
            return Ok(None);
        }
        target
            .execute(&sql!(
                "UPDATE {runs} SET journal = NULL WHERE {due}",
                runs,
                due
            ))
            .await?;
        Ok(Some(
            target
                .integers(sql!("SELECT run_id FROM {runs} WHERE {live}", runs, live))
                .await?
                .into_iter()
                .collect(),
        ))
    }

    /// Deletes what the runs up to the `latest` have journaled, apart from the `kept` ones.
    pub(crate) async fn keep_only(
        &self,
        connection: &mut Connection,
        kept: &Spans,
        latest: i64,
    ) -> Result<()> {
        let (catalog, expired) = (
            Catalog::read(connection).await?,
            Spans::between(1, latest).without(kept),
        );
        let is_expired = self.dialect.within(&sql!("{RUN}", RUN), expired.as_slice());
        let forget = |journal| {
            sql!(
                "DELETE FROM {journal} WHERE {is_expired}",
                journal,
                is_expired
            )
        };
        connection
            .execute_all(Vec::from_iter(
                self.journals(&catalog).into_iter().map(forget),
            ))
            .await
    }
}
