//! An entry that leaves the log stays as a tombstone while an earlier entry of its row remains.
//! Without it, the earlier entry would seem to have changed the later one's columns too.

use super::log_selection::unless;
use crate::adapter::{Connection, Fields, Query};
use crate::capture::Capture;
use crate::changelog::{Op, entry_unit, is_live};
use crate::model::{EntryId, Result, Row, Status};
use crate::sql;
use crate::sql::Sql;

/// Those of the `leaving` entries that must become tombstones. `near` has their keys, if they are few.
pub(crate) async fn needed(
    source: &mut Connection,
    capture: &Capture,
    leaving: &Sql,
    near: Option<&[Row]>,
) -> Result<Vec<EntryId>> {
    if !capture.log.has_images() {
        return Ok(Vec::new());
    }
    let leaving = &Sql::all([is_live(), leaving.clone()]);
    // Looking for any entry that stays is much quicker than sorting the log.
    let staying = sql!(
        "{entries} WHERE {stays}",
        entries = capture.log.entries,
        stays = unless(leaving)
    );
    if !source.any(staying).await? {
        return Ok(Vec::new());
    }
    find(
        source,
        capture,
        leaving,
        near,
        sql!("first_remaining < seq"),
    )
    .await
}

/// The tombstones that no entry needs any more.
pub(crate) async fn obsolete(
    source: &mut Connection,
    capture: &Capture,
    near: Option<&[Row]>,
) -> Result<Vec<EntryId>> {
    let is_tombstone = sql!("status = {tombstone}", tombstone = Status::Tombstone);
    let tombstones = sql!(
        "{rows} WHERE {is_tombstone}",
        rows = capture.log.with_tombstones,
        is_tombstone
    );
    if !source.any(tombstones).await? {
        return Ok(Vec::new());
    }
    find(
        source,
        capture,
        &is_tombstone,
        near,
        sql!("(first_remaining IS NULL OR first_remaining > seq)"),
    )
    .await
}

async fn find(
    source: &mut Connection,
    capture: &Capture,
    leaving: &Sql,
    near: Option<&[Row]>,
    wanted: Sql,
) -> Result<Vec<EntryId>> {
    let (dialect, log) = (source.dialect.clone(), &capture.log);
    let key = Vec::from_iter(log.key.iter().map(|column| column.of("l")));
    let exact = key
        .iter()
        .zip(&capture.table.key)
        .filter_map(|(value, column)| dialect.exact(value, &column.ty));
    let query = sql!(
        "SELECT unit_id, seq FROM (SELECT {unit} AS unit_id, seq, {is_leaving} AS is_leaving,\n  \
         MIN(CASE WHEN {is_leaving} = 0 AND {is_live} AND op NOT IN ({added}) THEN seq END) OVER (PARTITION BY {same_key}) AS first_remaining\n\
         FROM {entries} WHERE {near}) w WHERE is_leaving = 1 AND {wanted}",
        unit = entry_unit(dialect.as_ref()),
        is_leaving = Sql::flag(leaving),
        is_live = is_live(),
        added = Sql::list([Op::Columns, Op::Unknown]),
        same_key = Sql::list(key.iter().cloned().chain(exact)),
        entries = log.with_tombstones,
        near = Sql::all(near.map(|keys| dialect.among(key.clone(), keys))),
        wanted,
    );
    source
        .fetch(&Query::integers(query, 2), |mut row: Fields| row.entry_id())
        .await
}
