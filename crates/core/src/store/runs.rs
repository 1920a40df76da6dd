//! `stageprop_runs`: the history.

use std::collections::BTreeMap;

use super::journal::Journaled;
use super::layout::{NAME, WORD};
use super::{MetadataTable, Store};
use crate::adapter::{Connection, Fields, Query};
use crate::model::{Counts, DateTime, Kind, Result, Run, RunReport, Value};
use crate::sql;
use crate::sql::Sql;

pub(super) const COLUMNS: &[(&str, Kind)] = &[
    ("pipeline", NAME),
    ("run_id", Kind::BIGINT),
    ("kind", WORD),
    ("outcome", WORD),
    ("started_at", Kind::TIMESTAMP),
    ("finished_at", Kind::TIMESTAMP),
    ("run_by", Kind::TEXT),
    ("message", Kind::TEXT),
    ("entries", Kind::BIGINT),
    ("inserted", Kind::BIGINT),
    ("updated", Kind::BIGINT),
    ("deleted", Kind::BIGINT),
    ("held", Kind::BIGINT),
    ("conflicts", Kind::BIGINT),
    ("table_counts", Kind::TEXT),
    ("undone_by", Kind::BIGINT),
    ("journal", Kind::TEXT),
];

/// The columns that a [`Run`] shows.
const SHOWN: std::ops::Range<usize> = 1..COLUMNS.len() - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunKind {
    Publish,
    Load,
    Retry,
    Force,
    Discard,
    Repair,
    Undo,
    Import,
    Pull,
    Revert,
    Keep,
    /// The publish of a named release.
    Release,
}

impl RunKind {
    /// As `stageprop_runs` stores it.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Publish => "publish",
            Self::Load => "load",
            Self::Retry => "retry",
            Self::Force => "force",
            Self::Discard => "discard",
            Self::Repair => "repair",
            Self::Undo => "undo",
            Self::Import => "import",
            Self::Pull => "pull",
            Self::Revert => "revert",
            Self::Keep => "keep",
            Self::Release => "release",
        }
    }

    /// The kind that a run which wrote to the source has in the history.
    pub(crate) fn on_source(word: &str) -> Option<Self> {
        [Self::Pull, Self::Revert, Self::Keep]
            .into_iter()
            .find(|kind| kind.word() == word)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunOutcome {
    Committed,
    Stopped,
    /// It writes to the source, and its commit there has yet to be confirmed.
    Pending,
}

impl RunOutcome {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Committed => "committed",
            Self::Stopped => "stopped",
            Self::Pending => "pending",
        }
    }
}

/// What is known of a run before it has done anything.
#[derive(Clone, Debug)]
pub(crate) struct RunRecord {
    pub kind: RunKind,
    pub started: DateTime,
    pub user: String,
    pub message: Option<String>,
}

/// A run, as far as undoing it is concerned.
pub(crate) struct Undoable {
    pub run: i64,
    /// Set if it wrote to the source.
    pub on_source: Option<RunKind>,
    pub is_release: bool,
    pub finished: Option<DateTime>,
    pub undone_by: Option<i64>,
    pub journal: Option<Vec<Journaled>>,
}

/// The value of the column `journal`.
fn stored(journals: &[Journaled]) -> Value {
    serde_json::to_string(journals)
        .ok()
        .filter(|_| !journals.is_empty())
        .into()
}

impl Store {
    pub(crate) async fn record_run(
        &self,
        target: &mut Connection,
        run: &RunRecord,
        outcome: RunOutcome,
        report: &RunReport,
        journal: &[Journaled],
    ) -> Result<()> {
        let Counts {
            inserted,
            updated,
            deleted,
            held,
            conflicts,
        } = report.counts;
        let mut row = vec![
            report.run.into(),
            run.kind.word().into(),
            outcome.word().into(),
            Value::Timestamp(run.started),
            Value::Timestamp(DateTime::now()),
            run.user.as_str().into(),
            run.message.clone().into(),
        ];
        row.extend(
            [report.entries, inserted, updated, deleted, held, conflicts]
                .map(|count| Value::Int(count.into())),
        );
        row.push(serde_json::to_string(&report.tables).ok().into());
        row.extend([Value::Null, stored(journal)]);
        self.append(target, MetadataTable::Runs, vec![row]).await
    }

    /// The latest runs, newest first, or only the one with `number`.
    pub(crate) async fn runs(
        &self,
        target: &mut Connection,
        number: Option<i64>,
        most: usize,
    ) -> Result<Vec<Run>> {
        let columns = &self.columns(MetadataTable::Runs)[SHOWN];
        let query = sql!(
            "SELECT {columns} FROM {rows}{only} ORDER BY run_id DESC",
            columns = Sql::list(columns),
            rows = self.mine(MetadataTable::Runs),
            only = number.map(|number| sql!(" AND run_id = {number}", number)),
        );
        target
            .fetch(
                &Query::new(self.dialect.limit(query, most), []).then(columns),
                read,
            )
            .await
    }

    /// Whether the run that began at `started` committed under this number. Another may have taken the number instead.
    pub(crate) async fn has_committed(
        &self,
        target: &mut Connection,
        number: i64,
        started: DateTime,
    ) -> Result<bool> {
        let (rows, started) = (
            self.mine(MetadataTable::Runs),
            self.dialect.literal(&Value::Timestamp(started)),
        );
        let run = "outcome = 'committed' AND run_id";
        target
            .any(sql!(
                "{rows} AND {run} = {number} AND started_at = {started}",
                rows,
                run,
                number,
                started
            ))
            .await
    }

    /// The run with `number`, or else the latest that published something and has not been undone.
    pub(crate) async fn undoable(
        &self,
        target: &mut Connection,
        number: Option<i64>,
    ) -> Result<Option<Undoable>> {
        let latest = "kind IN ('publish', 'release', 'retry', 'force') AND inserted + updated + deleted > 0 AND undone_by IS NULL";
        let query = sql!(
            "SELECT run_id, kind, finished_at, undone_by, journal FROM {rows} AND {which} ORDER BY run_id DESC",
            rows = self.mine(MetadataTable::Runs),
            which = number.map_or(sql!("{latest}", latest), |number| sql!(
                "run_id = {number}",
                number
            )),
        );
        let query = Query::new(
            self.dialect.limit(query, 1),
            [
                Kind::BIGINT,
                Kind::TEXT,
                Kind::TIMESTAMP,
                Kind::BIGINT,
                Kind::TEXT,
            ],
        );
        let read = |mut row: Fields| {
            let (run, kind) = (row.int(), row.text());
            Undoable {
                run,
                on_source: RunKind::on_source(&kind),
                is_release: kind == RunKind::Release.word(),
                finished: row.time(),
                undone_by: row.optional_int(),
                journal: row.json(),
            }
        };
        Ok(target.fetch(&query, read).await?.pop())
    }

    pub(crate) async fn record_undoing(
        &self,
        target: &mut Connection,
        undone: i64,
        by: i64,
    ) -> Result<()> {
        let (runs, mine) = (
            self.table(MetadataTable::Runs),
            self.is_mine(MetadataTable::Runs),
        );
        let statement = sql!(
            "UPDATE {runs} SET undone_by = {by} WHERE {mine} AND run_id = {undone}",
            runs,
            by,
            mine,
            undone
        );
        target.execute(&statement).await.map(drop)
    }

    /// Replaces the list of a run's journals.
    pub(crate) async fn record_journals(
        &self,
        target: &mut Connection,
        run: i64,
        journals: &[Journaled],
    ) -> Result<()> {
        let statement = sql!(
            "UPDATE {runs} SET journal = {list} WHERE {mine} AND run_id = {run}",
            runs = self.table(MetadataTable::Runs),
            list = self.dialect.literal(&stored(journals)),
            mine = self.is_mine(MetadataTable::Runs),
            run
        );
        target.execute(&statement).await.map(drop)
    }

    /// Whether some run may have written to one of the tables.
    pub(crate) async fn has_written(
        &self,
        target: &mut Connection,
        labels: &[&str],
    ) -> Result<bool> {
        let runs = self.runs(target, None, 1000).await?;
        let is_pruned = runs.last().is_some_and(|oldest| oldest.run > 1);
        let on_target = runs
            .iter()
            .filter(|run| RunKind::on_source(&run.kind).is_none());
        Ok(is_pruned
            || on_target
                .flat_map(|run| &run.tables)
                .any(|it| labels.contains(&it.table.as_str())))
    }

    /// The runs that have a journal on the target, each with it.
    pub(crate) async fn journaled_runs(
        &self,
        target: &mut Connection,
    ) -> Result<BTreeMap<i64, Vec<Journaled>>> {
        let query = sql!(
            "SELECT run_id, kind, journal FROM {rows} AND journal IS NOT NULL",
            rows = self.mine(MetadataTable::Runs)
        );
        let read = |mut row: Fields| {
            let (run, on_source) = (row.int(), RunKind::on_source(&row.text()));
            row.json()
                .filter(|_| on_source.is_none())
                .map(|journal| (run, journal))
        };
        Ok(target
            .fetch(&Query::integers(query, 1), read)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    pub(crate) async fn is_pending(&self, target: &mut Connection, run: i64) -> Result<bool> {
        target
            .any(sql!(
                "{rows} AND run_id = {run} AND outcome = 'pending'",
                rows = self.mine(MetadataTable::Runs),
                run
            ))
            .await
    }

    /// Makes a pending run a committed one, or takes all trace of it away.
    pub(crate) async fn conclude_pending(
        &self,
        target: &mut Connection,
        run: i64,
        has_committed: bool,
    ) -> Result<()> {
        let (runs, mine) = (
            self.table(MetadataTable::Runs),
            self.is_mine(MetadataTable::Runs),
        );
        let statements = match has_committed {
            true => vec![sql!(
                "UPDATE {runs} SET outcome = 'committed' WHERE {mine} AND run_id = {run}",
                runs,
                mine,
                run
            )],
            false => vec![
                sql!(
                    "DELETE FROM {runs} WHERE {mine} AND run_id = {run}",
                    runs,
                    mine,
                    run
                ),
                sql!(
                    "UPDATE {runs} SET undone_by = NULL WHERE {mine} AND undone_by = {run}",
                    runs,
                    mine,
                    run
                ),
            ],
        };
        target.execute_all(statements).await?;
        self.conclude_resolutions(target, has_committed).await
    }

    /// Deletes the runs that ended before `cutoff`, except the latest and those that have a journal.
    pub(crate) async fn prune_runs(
        &self,
        target: &mut Connection,
        cutoff: DateTime,
        latest: i64,
    ) -> Result<u64> {
        let statement = sql!(
            "DELETE FROM {rows} AND finished_at < {cutoff} AND run_id < {latest} AND journal IS NULL",
            rows = self.mine(MetadataTable::Runs),
            cutoff = self.dialect.literal(&Value::Timestamp(cutoff)),
            latest,
        );
        target.execute(&statement).await
    }
}

fn read(mut row: Fields) -> Run {
    Run {
        run: row.int(),
        kind: row.text(),
        outcome: row.text(),
        started: row.text(),
        finished: row.text(),
        user: row.text(),
        message: row.optional_text(),
        entries: row.count(),
        counts: Counts {
            inserted: row.count(),
            updated: row.count(),
            deleted: row.count(),
            held: row.count(),
            conflicts: row.count(),
        },
        tables: row.json().unwrap_or_default(),
        undone_by: row.optional_int(),
    }
}
