//! `stageprop_exceptions`: conflicts and failed rows. Operators query it, and may delete from it.

use std::collections::HashSet;

use super::layout::{NAME, WORD};
use super::{MetadataTable, Store};
use crate::adapter::{Connection, Fields, Query};
use crate::model::{
    ConflictRule, DateTime, Exception, Key, Kind, Reason, Result, Row, Spans, Value, digest,
};
use crate::sql;
use crate::sql::Sql;

const LETTER: Kind = Kind::varchar(1);

pub(super) const COLUMNS: &[(&str, Kind)] = &[
    ("recvq", NAME),
    ("exception_id", Kind::BIGINT),
    ("run_id", Kind::BIGINT),
    ("exception_time", Kind::TIMESTAMP),
    ("subname", Kind::varchar(300)),
    ("row_key", Kind::TEXT),
    ("operation", WORD),
    ("reason", WORD),
    ("error_code", WORD),
    ("error_text", Kind::TEXT),
    ("is_applied", LETTER),
    ("resolution", WORD),
    ("source_row", Kind::TEXT),
    ("target_row", Kind::TEXT),
    ("is_resolved", LETTER),
    ("text", Kind::TEXT),
    ("conflict_rule", LETTER),
    ("src_commit_lsn", Kind::BIGINT),
    ("src_intentseq", Kind::BIGINT),
    ("src_trans_time", Kind::TIMESTAMP),
    ("src_trans_id", Kind::BIGINT),
    ("authid", Kind::TEXT),
    ("authtoken", Kind::TEXT),
    ("planname", Kind::TEXT),
    ("hold_id", Kind::BIGINT),
    ("source_key", Kind::TEXT),
    ("fingerprint", WORD),
];

pub(super) const INDEXED: &[&str] = &["exception_time", "is_resolved", "fingerprint", "hold_id"];

/// The columns that an [`Exception`] shows.
const SHOWN: std::ops::Range<usize> = 1..14;

/// An exception with all that is stored about it.
#[derive(Clone, Debug)]
pub(crate) struct ExceptionRecord {
    pub shown: Exception,
    pub statement: String,
    pub rule: ConflictRule,
    pub first_entry: Option<i64>,
    pub last_entry: Option<i64>,
    pub source_time: Option<DateTime>,
    pub source_transaction: Option<i64>,
    pub source_user: Option<String>,
    pub source_client: Option<String>,
    pub source_application: Option<String>,
    /// None if its entries are pending or gone. Below zero, the negated number of the first release that has its change.
    pub hold: Option<i64>,
    pub key: Key,
}

/// An unresolved exception, as far as is needed to find its entries.
#[derive(Clone, Debug)]
pub(crate) struct Open {
    pub id: i64,
    pub table: String,
    pub hold: Option<i64>,
    pub key: Key,
    pub last_entry: i64,
    pub is_undone: bool,
}

impl Open {
    /// With several targets: the first generated release that has its held change.
    pub(crate) fn release(&self) -> Option<i64> {
        self.hold.filter(|hold| *hold < 0).map(|hold| -hold)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resolution {
    Forced,
    Ignored,
    Accepted,
    /// A later run took the change up again. If that failed too, there is a newer exception.
    Retried,
    Discarded,
    /// The target's values were written to the source.
    Kept,
    Reverted,
}

impl Resolution {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Forced => "forced",
            Self::Ignored => "ignored",
            Self::Accepted => "accepted",
            Self::Retried => "retried",
            Self::Discarded => "discarded",
            Self::Kept => "kept",
            Self::Reverted => "reverted",
        }
    }
}

impl ExceptionRecord {
    /// The same each time one change stops a run for one reason.
    pub(crate) fn fingerprint(&self) -> String {
        let first_entry = self
            .first_entry
            .map_or("None".into(), |entry| format!("Some({entry})"));
        digest([
            &self.shown.table,
            self.key.as_str(),
            &self.shown.reason,
            &first_entry,
        ])
    }

    fn into_row(self) -> Row {
        let fingerprint = self.fingerprint();
        let shown = self.shown;
        let letter = |yes: bool| Value::from(if yes { "Y" } else { "N" });
        let is_resolved = letter(shown.resolution.is_some());
        let rule = match self.rule {
            ConflictRule::Key => "K",
            ConflictRule::Changed => "C",
            ConflictRule::All => "A",
        };
        vec![
            shown.id.into(),
            shown.run.into(),
            shown.time.into(),
            shown.table.into(),
            shown.key.into(),
            shown.operation.into(),
            shown.reason.into(),
            shown.error_code.into(),
            shown.message.into(),
            letter(shown.applied),
            shown.resolution.into(),
            shown.source_row.map(|row| row.to_string()).into(),
            shown.target_row.map(|row| row.to_string()).into(),
            is_resolved,
            self.statement.into(),
            rule.into(),
            self.last_entry.into(),
            self.first_entry.into(),
            self.source_time.map_or(Value::Null, Value::Timestamp),
            self.source_transaction.into(),
            self.source_user.into(),
            self.source_client.into(),
            self.source_application.into(),
            self.hold.into(),
            self.key.as_str().into(),
            fingerprint.into(),
        ]
    }
}

impl Store {
    fn unresolved(&self) -> Sql {
        sql!(
            "{mine} AND is_resolved = 'N'",
            mine = self.is_mine(MetadataTable::Exceptions)
        )
    }

    /// The condition that a column of ids holds one of `ids`.
    pub(crate) fn one_of(&self, column: &'static str, ids: impl IntoIterator<Item = i64>) -> Sql {
        self.dialect
            .within(&sql!("{column}", column), Spans::from_iter(ids).as_slice())
    }

    pub(crate) async fn record_exceptions(
        &self,
        target: &mut Connection,
        records: Vec<ExceptionRecord>,
    ) -> Result<()> {
        self.append(
            target,
            MetadataTable::Exceptions,
            records.into_iter().map(ExceptionRecord::into_row).collect(),
        )
        .await
    }

    /// The ids of the unresolved exceptions that stopped runs already recorded for some of `records`, by fingerprint.
    pub(crate) async fn recorded_before(
        &self,
        target: &mut Connection,
        records: &[ExceptionRecord],
    ) -> Result<Vec<(String, i64)>> {
        let prints: HashSet<String> = records.iter().map(ExceptionRecord::fingerprint).collect();
        let prints: Vec<Row> = prints.into_iter().map(|print| vec![print.into()]).collect();
        let query = sql!(
            "SELECT fingerprint, exception_id FROM {table} WHERE {unresolved} AND hold_id IS NULL AND {among}",
            table = self.table(MetadataTable::Exceptions),
            unresolved = self.unresolved(),
            among = self.dialect.among([sql!("fingerprint")], &prints),
        );
        target
            .fetch(&Query::new(query, [Kind::TEXT, Kind::BIGINT]), |mut row| {
                (row.text(), row.int())
            })
            .await
    }

    /// The newest exceptions that meet the condition, oldest first.
    pub(crate) async fn exceptions(
        &self,
        target: &mut Connection,
        condition: Sql,
        most: usize,
    ) -> Result<Vec<Exception>> {
        let columns = &self.columns(MetadataTable::Exceptions)[SHOWN];
        let rows = self.mine(MetadataTable::Exceptions);
        let query = sql!(
            "SELECT {columns} FROM {rows} AND {condition} ORDER BY exception_id DESC",
            columns = Sql::list(columns),
            rows,
            condition
        );
        let mut found = target
            .fetch(
                &Query::new(self.dialect.limit(query, most), []).then(columns),
                read,
            )
            .await?;
        found.reverse();
        Ok(found)
    }

    pub(crate) async fn open_exceptions(
        &self,
        target: &mut Connection,
        condition: Sql,
    ) -> Result<Vec<Open>> {
        let query = sql!(
            "SELECT exception_id, subname, hold_id, source_key, src_commit_lsn, reason FROM {table} WHERE {unresolved} AND {condition}",
            table = self.table(MetadataTable::Exceptions),
            unresolved = self.unresolved(),
            condition,
        );
        let query = Query::new(
            query,
            [
                Kind::BIGINT,
                Kind::TEXT,
                Kind::BIGINT,
                Kind::TEXT,
                Kind::BIGINT,
            ],
        );
        let read = |mut row: Fields| Open {
            id: row.int(),
            table: row.text(),
            hold: row.optional_int(),
            key: Key::stored(row.text()),
            last_entry: row.int(),
            is_undone: row.text() == Reason::Undone.to_string(),
        };
        target.fetch(&query, read).await
    }

    /// Resolves the exceptions of runs before `run` that meet the condition.
    pub(crate) async fn resolve(
        &self,
        target: &mut Connection,
        run: i64,
        condition: Sql,
        resolution: Resolution,
    ) -> Result<()> {
        let statement = sql!(
            "UPDATE {table} SET is_resolved = 'Y', resolution = {word} WHERE {unresolved} AND run_id < {run} AND {condition}",
            table = self.table(MetadataTable::Exceptions),
            word = self.dialect.text(resolution.word()),
            unresolved = self.unresolved(),
            run,
            condition,
        );
        target.execute(&statement).await.map(drop)
    }

    /// Notes how a pending run will resolve some exceptions, and leaves them open.
    pub(crate) async fn announce_resolution(
        &self,
        target: &mut Connection,
        condition: Sql,
        resolution: Resolution,
    ) -> Result<()> {
        let (table, word) = (
            self.table(MetadataTable::Exceptions),
            self.dialect.text(resolution.word()),
        );
        let statement = sql!(
            "UPDATE {table} SET resolution = {word} WHERE {unresolved} AND {condition}",
            table,
            word,
            unresolved = self.unresolved(),
            condition
        );
        target.execute(&statement).await.map(drop)
    }

    pub(super) async fn conclude_resolutions(
        &self,
        target: &mut Connection,
        has_committed: bool,
    ) -> Result<()> {
        let change = if has_committed {
            "is_resolved = 'Y'"
        } else {
            "resolution = NULL"
        };
        let (table, unresolved) = (self.table(MetadataTable::Exceptions), self.unresolved());
        target
            .execute(&sql!(
                "UPDATE {table} SET {change} WHERE {unresolved} AND resolution IS NOT NULL",
                table,
                change,
                unresolved
            ))
            .await
            .map(drop)
    }

    /// Deletes this run's word that rows were forced, when they then failed.
    pub(crate) async fn retract(&self, target: &mut Connection, ids: Vec<i64>) -> Result<()> {
        let statement = |ids| {
            sql!(
                "DELETE FROM {rows} AND {ids}",
                rows = self.mine(MetadataTable::Exceptions),
                ids = self.one_of("exception_id", ids)
            )
        };
        target
            .execute_some((!ids.is_empty()).then(|| statement(ids)))
            .await
    }

    /// Deletes the resolved exceptions from before `cutoff`.
    pub(crate) async fn prune_exceptions(
        &self,
        target: &mut Connection,
        cutoff: DateTime,
    ) -> Result<u64> {
        let (rows, cutoff) = (
            self.mine(MetadataTable::Exceptions),
            self.dialect.literal(&Value::Timestamp(cutoff)),
        );
        target
            .execute(&sql!(
                "DELETE FROM {rows} AND is_resolved = 'Y' AND exception_time < {cutoff}",
                rows,
                cutoff
            ))
            .await
    }
}

fn read(mut row: Fields) -> Exception {
    Exception {
        id: row.int(),
        run: row.int(),
        time: row.text(),
        table: row.text(),
        key: row.text(),
        operation: row.text(),
        reason: row.text(),
        error_code: row.optional_text(),
        message: row.text(),
        applied: row.text() == "Y",
        resolution: row.optional_text(),
        source_row: serde_json::from_str(&row.text()).ok(),
        target_row: serde_json::from_str(&row.text()).ok(),
    }
}
