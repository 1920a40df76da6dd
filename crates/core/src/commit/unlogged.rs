//! Takes entries out of the log within a transaction on the source: those of its own writes, and those that it reverts.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::acknowledge::statements;
use crate::adapter::{Connection, Fields, Query};
use crate::capture::Capture;
use crate::changelog::{Log, Native, entry_unit, is_held_plain, pending_filter};
use crate::changeset::{Selected, tombstones};
use crate::model::{EntryId, Result, Row, Span, Spans, Status};
use crate::sql;
use crate::sql::Sql;
use crate::store::{AckAction, Hold};

/// Tells which entries a transaction's own writes have caused. Triggers do not record that.
#[derive(Default)]
pub(crate) struct OwnEntries {
    /// Where no other session can write meanwhile: the units that each log had at the start.
    at_start: Vec<Spans>,
}

/// The units that have pending `entries`, as this session sees them.
pub(super) async fn units_in(connection: &mut Connection, entries: &Sql) -> Result<Spans> {
    units_where(connection, entries, &sql!("status = 0")).await
}

/// The units of the `entries` that meet the condition.
pub(super) async fn units_where(
    connection: &mut Connection,
    entries: &Sql,
    condition: &Sql,
) -> Result<Spans> {
    let (unit, mut spans) = (entry_unit(connection.dialect.as_ref()), Spans::default());
    let query = sql!(
        "SELECT DISTINCT {unit} FROM {entries} WHERE {condition} ORDER BY {unit}",
        unit,
        entries,
        condition
    );
    let add = |mut row: Fields| {
        spans.push(row.int());
        Ok(())
    };
    connection
        .for_each(&Query::integers(query, 1), add)
        .await
        .map(|()| spans)
}

pub(super) async fn committed_units(observer: &mut Connection, entries: &Sql) -> Result<Spans> {
    observer.begin_snapshot(&[]).await?;
    let committed = units_in(observer, entries).await?;
    observer.rollback().await.map(|()| committed)
}

impl OwnEntries {
    /// Comes first in the transaction.
    pub(crate) async fn begin(writer: &mut Connection, captures: &[Arc<Capture>]) -> Result<Self> {
        let (mut own, has_one_writer) = (
            Self::default(),
            writer.dialect.capabilities().has_one_writer,
        );
        for capture in captures.iter().filter(|_| has_one_writer) {
            own.at_start
                .push(units_in(writer, &capture.log.entries).await?);
        }
        Ok(own)
    }

    /// For each log, the units that the `writer` sees and another session, the `observer`, does not.
    pub(crate) async fn find(
        &self,
        writer: &mut Connection,
        observer: &mut Connection,
        captures: &[Arc<Capture>],
    ) -> Result<Vec<Spans>> {
        let mut found = Vec::new();
        for (position, capture) in captures.iter().enumerate() {
            let seen = units_in(writer, &capture.log.entries).await?;
            found.push(match self.at_start.get(position) {
                Some(before) => seen.without(before),
                None if seen.as_slice().is_empty() => seen,
                None => seen.without(&committed_units(observer, &capture.log.entries).await?),
            });
        }
        Ok(found)
    }
}

/// True for the entries of these units.
pub(crate) fn in_units(connection: &Connection, units: &Spans) -> Sql {
    connection.dialect.within(
        &sql!("{unit}", unit = entry_unit(connection.dialect.as_ref())),
        units.as_slice(),
    )
}

/// Takes the `own` units and some `others` out of a log, and leaves the tombstones that remaining entries need.
pub(crate) async fn remove_entries(
    writer: &mut Connection,
    capture: &Capture,
    own: &Spans,
    mut others: Vec<EntryId>,
    user: &str,
) -> Result<()> {
    if own.as_slice().is_empty() && others.is_empty() {
        return Ok(());
    }
    others.sort_unstable();
    let mut marks = BTreeMap::from_iter(others.iter().map(|entry| (*entry, Status::Processed)));
    let named = (!others.is_empty()).then(|| writer.dialect.is_one_of(&others));
    let leaving = Sql::any([in_units(writer, own)].into_iter().chain(named));
    marks.extend(
        tombstones::needed(writer, capture, &leaving, None)
            .await?
            .into_iter()
            .map(|entry| (entry, Status::Tombstone)),
    );
    mark_and_clear(writer, &capture.log, &marks, own, user).await
}

/// Deletes the tombstones that no entry needs any more. A failure leaves them for the next run.
pub(crate) async fn purge_tombstones(
    source: &mut Connection,
    capture: &Capture,
    near: Option<&[Row]>,
    user: &str,
) -> Result<()> {
    // The keys that `schema prepare` has noted look like tombstones that nothing needs.
    if capture.is_prepared() {
        return Ok(());
    }
    source.begin_snapshot(&[]).await?;
    let obsolete = tombstones::obsolete(source, capture, near).await?;
    source.rollback().await?;
    if obsolete.is_empty() {
        return Ok(());
    }
    let marks = obsolete
        .into_iter()
        .map(|entry| (entry, Status::Processed))
        .collect();
    let mut transaction = source.transaction().await?;
    mark_and_clear(
        &mut transaction,
        &capture.log,
        &marks,
        &Spans::default(),
        user,
    )
    .await?;
    transaction.commit().await
}

async fn mark_and_clear(
    writer: &mut Connection,
    log: &Log,
    marks: &BTreeMap<EntryId, Status>,
    whole: &Spans,
    user: &str,
) -> Result<()> {
    let clear = |from: Status| {
        move |units: &Span| AckAction::Clear {
            units: *units,
            from: from as i64,
        }
    };
    let processed = Spans::from_iter(
        marks
            .iter()
            .filter(|(_, status)| **status == Status::Processed)
            .map(|(entry, _)| entry.unit),
    );
    let actions = marks
        .iter()
        .map(|(entry, status)| AckAction::Mark(*entry, Hold::of(*status)))
        .chain(processed.as_slice().iter().map(clear(Status::Processed)))
        .chain(whole.as_slice().iter().map(clear(Status::Pending)));
    carry_out_now(writer, log, actions, user).await
}

/// Marks and clears entries within the caller's transaction.
pub(crate) async fn carry_out_now(
    writer: &mut Connection,
    log: &Log,
    actions: impl Iterator<Item = AckAction> + Send,
    user: &str,
) -> Result<()> {
    let acks = Vec::from_iter(actions.map(|action| log.address(action)));
    let (own, external): (Vec<_>, Vec<_>) =
        acks.into_iter().partition(|ack| ack.log == log.name.name);
    let dialect = writer.dialect.clone();
    writer
        .execute_all(statements(&Native, dialect.as_ref(), &log.name, &own, user))
        .await?;
    writer
        .execute_all(statements(
            log.kind.as_ref(),
            dialect.as_ref(),
            &log.name,
            &external,
            user,
        ))
        .await
}

/// A backlog of so many entries is worth indexing, although that makes each edit a little slower.
const LARGE_BACKLOG: u64 = 10_000;

/// Tidies the logs that the `selected` entries have left: [`purge_tombstones`] for their rows, and indexes for a large backlog.
pub(crate) async fn tidy_logs(
    source: &mut Connection,
    selected: &[Selected],
    user: &str,
) -> Result<()> {
    for Selected {
        capture,
        sharing,
        others,
        ..
    } in selected
    {
        let (log, is_large) = (&capture.log, *others >= LARGE_BACKLOG);
        if !log.key.is_empty() && (is_large || *others == 0) {
            let kinds = Sql::list([Sql::flag(is_held_plain()), pending_filter()]);
            let indexes = [("key", Sql::list(&log.key)), ("filter", kinds)];
            let statements = indexes.map(|(suffix, values)| {
                source
                    .dialect
                    .index_log(&log.name, suffix, &values, is_large)
            });
            source.try_each(statements.into_iter().flatten()).await;
        }
        if let Some(sharing) = sharing {
            purge_tombstones(source, capture, sharing.near.as_deref(), user).await?;
        }
    }
    Ok(())
}
