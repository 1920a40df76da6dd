//! Questions to the logs that need no consolidation.

use std::collections::HashSet;
use std::sync::Arc;

use super::Matched;
use crate::adapter::{Connection, Fields, Query};
use crate::capture::Capture;
use crate::changelog::{Log, Op, entry_unit, is_frozen, nth};
use crate::model::{Backlog, DateTime, EntryId, Key, Kind, Result, Row};
use crate::sql;
use crate::sql::Sql;

/// Engines limit the terms of a UNION.
const TABLES_PER_QUERY: usize = 100;

const MANY_LOGS: usize = 10;
/// Each page of keys costs one scan of the log, which has no index on them.
pub(super) const KEYS_PER_QUERY: usize = 5000;

/// An entry, as an exception describes it.
#[derive(Clone, Debug)]
pub(crate) struct LoggedEntry {
    pub key: Key,
    pub id: EntryId,
    pub time: Option<DateTime>,
    pub transaction: Option<i64>,
    pub user: Option<String>,
    pub client: Option<String>,
    pub application: Option<String>,
}

/// One query for many logs: each part is what follows `SELECT <its position>,`.
fn across(parts: impl Iterator<Item = Sql>) -> Vec<Sql> {
    let parts: Vec<Sql> = parts
        .enumerate()
        .map(|(position, rest)| sql!("SELECT {position}, {rest}", position, rest))
        .collect();
    parts
        .chunks(TABLES_PER_QUERY)
        .map(|parts| Sql::join(parts, "\nUNION ALL "))
        .collect()
}

pub(super) fn count_where(condition: Sql) -> Sql {
    sql!("COUNT(CASE WHEN {condition} THEN 1 END)", condition)
}

pub(super) fn is_move() -> Sql {
    sql!(
        "op IN ({certain}, {guessed})",
        certain = Op::KeyUpdate,
        guessed = Op::GuessedMove
    )
}

/// True for the entries that do not say what happened.
pub(super) fn is_doubtful() -> Sql {
    sql!(
        "op IN ({ops})",
        ops = Sql::list([
            Op::Touch,
            Op::GuessedDelete,
            Op::GuessedMove,
            Op::Unknown,
            Op::Columns,
            Op::Label
        ])
    )
}

/// True for the entries that no author made. They go with a selection that needs them, and are not remarked on.
pub(super) fn is_queued() -> Sql {
    sql!(
        "op IN ({ops})",
        ops = Sql::list([Op::Touch, Op::Unknown, Op::Columns])
    )
}

/// [`aggregate`] for requests whose values are conditions. It counts the entries that meet each.
pub(super) async fn count<const N: usize>(
    source: &mut Connection,
    logs: Vec<Aggregates<'_, N>>,
) -> Result<Vec<[u64; N]>> {
    // A condition may have a subquery, which not every engine takes within an aggregate.
    let name = |position| nth("stageprop_n", position);
    let flagged = Vec::from_iter(logs.into_iter().map(
        |Aggregates {
             entries,
             among,
             values,
         }| {
            let flags = values.iter().enumerate().map(|(position, condition)| {
                sql!(
                    "CASE WHEN {condition} THEN 1 END AS {name}",
                    condition,
                    name = name(position)
                )
            });
            sql!(
                "(SELECT {flags} FROM {entries} WHERE {among}) f",
                flags = Sql::list(flags),
                entries,
                among
            )
        },
    ));
    let requests = flagged.iter().map(|entries| Aggregates::<N> {
        entries,
        among: Sql::all([]),
        values: std::array::from_fn(|position| sql!("COUNT({name})", name = name(position))),
    });
    let counts = aggregate(source, requests.collect()).await?;
    Ok(counts
        .into_iter()
        .map(|own| own.map(i64::unsigned_abs))
        .collect())
}

/// Some of a log's entries, and the integers to be worked out from them.
pub(super) struct Aggregates<'a, const N: usize> {
    /// To follow FROM.
    pub entries: &'a Sql,
    pub among: Sql,
    pub values: [Sql; N],
}

/// A NULL comes back as 0.
pub(super) async fn aggregate<const N: usize>(
    source: &mut Connection,
    logs: Vec<Aggregates<'_, N>>,
) -> Result<Vec<[i64; N]>> {
    let each = |Aggregates {
                    entries,
                    among,
                    values,
                }: Aggregates<N>| {
        sql!(
            "{values} FROM {entries} WHERE {among}",
            values = Sql::list(values),
            entries,
            among
        )
    };
    let mut found = Vec::new();
    for query in across(logs.into_iter().map(each)) {
        let read = |mut row: Fields| {
            (
                row.int(),
                std::array::from_fn(|_| row.optional_int().unwrap_or_default()),
            )
        };
        found.extend(source.fetch(&Query::integers(query, N + 1), read).await?);
    }
    found.sort_by_key(|(position, _)| *position);
    Ok(found.into_iter().map(|(_, values)| values).collect())
}

/// Leaves out the empty logs, where there are so many that planning a count of each would take longer.
pub(super) async fn with_entries(
    source: &mut Connection,
    mut matched: Vec<Matched>,
) -> Result<Vec<Matched>> {
    let keep = |matched: Vec<Matched>, found: Vec<i64>| {
        Vec::from_iter(
            (0..)
                .zip(matched)
                .filter(|(position, _)| found.contains(position))
                .map(|(_, it)| it),
        )
    };
    let logs = Vec::from_iter(matched.iter().map(|it| &it.capture.log));
    if logs.len() >= MANY_LOGS
        && !logs.iter().any(|log| log.is_external())
        && let Some(query) = source
            .dialect
            .occupied(&Vec::from_iter(logs.iter().map(|log| &log.name)))
    {
        matched = keep(matched, source.integers(query).await?);
    }
    if matched.len() < MANY_LOGS {
        return Ok(matched);
    }
    let mut found = Vec::new();
    for part in Vec::from_iter((0..).zip(&matched)).chunks(TABLES_PER_QUERY) {
        let positions = Vec::from_iter(part.iter().map(|(position, _)| vec![*position]));
        let has_entries = part.iter().map(|(position, it)| {
            sql!(
                "(n.id = {position} AND EXISTS (SELECT 1 FROM {entries}))",
                position,
                entries = it.capture.log.with_tombstones
            )
        });
        let numbers = source.dialect.integer_rows(&["id"], &positions);
        let query = sql!(
            "SELECT n.id FROM {numbers} n WHERE {any}",
            numbers,
            any = Sql::any(has_entries)
        );
        found.extend(source.integers(query).await?);
    }
    Ok(keep(matched, found))
}

/// The unacknowledged entries by table and filter.
pub(crate) async fn backlog(
    source: &mut Connection,
    captures: &[Arc<Capture>],
) -> Result<Vec<Backlog>> {
    let (pending, held, now) = (
        count_where(sql!("status = 0")),
        count_where(sql!(
            "status < 0 AND NOT ({is_frozen})",
            is_frozen = is_frozen()
        )),
        source.dialect.now(),
    );
    let filter = source.dialect.groupable(&sql!("filter_value"));
    let each = |capture: &Arc<Capture>| {
        let oldest = "MIN(CASE WHEN status = 0 THEN logged_at END)";
        sql!(
            "{filter}, {pending}, {held}, {frozen}, {oldest}, {now} FROM {log} GROUP BY {filter}",
            filter,
            pending,
            held,
            frozen = count_where(is_frozen()),
            oldest,
            now,
            log = capture.log.entries
        )
    };
    let mut lines = Vec::new();
    for query in across(captures.iter().map(each)) {
        let query = Query::new(
            query,
            [
                Kind::BIGINT,
                Kind::TEXT,
                Kind::BIGINT,
                Kind::BIGINT,
                Kind::BIGINT,
                Kind::TIMESTAMP,
                Kind::TIMESTAMP,
            ],
        );
        let read = |mut row: Fields| {
            let table = &captures.get(row.count() as usize)?.table;
            Some(Backlog {
                table: table.label.clone(),
                enabled: table.enabled,
                filter: row.optional_text(),
                pending: row.count(),
                held: row.count(),
                frozen: row.count(),
                oldest_seconds: row
                    .time()
                    .zip(row.time())
                    .and_then(|(oldest, now)| now.seconds_since(oldest))
                    .map(|age| age.max(0.0)),
            })
        };
        lines.extend(source.fetch(&query, read).await?.into_iter().flatten());
    }
    lines.sort_by(|a, b| (&a.table, &a.filter).cmp(&(&b.table, &b.filter)));
    Ok(lines)
}

/// The entries that meet `condition` and whose new key is one of `keys`.
pub(crate) async fn entries_of(
    source: &mut Connection,
    capture: &Capture,
    condition: &Sql,
    keys: &[&Key],
) -> Result<Vec<LoggedEntry>> {
    let mut entries = Vec::new();
    for page in keys.chunks(KEYS_PER_QUERY) {
        let wanted: HashSet<&Key> = page.iter().copied().collect();
        let values = page
            .iter()
            .map(|key| key.values())
            .collect::<Result<Vec<Row>>>()?;
        let query = sql!(
            "SELECT 0{key}, {unit}, seq, logged_at, txn, author, CASE WHEN op <> {listing} THEN client END, application \
             FROM {log} WHERE {condition} AND {among}",
            listing = Op::Columns,
            key = source.dialect.values("", &capture.log.key).appended(),
            unit = entry_unit(source.dialect.as_ref()),
            log = capture.log.entries,
            condition,
            among = source
                .dialect
                .among(capture.log.key.iter().map(|column| column.of("l")), &values),
        );
        let mut query = Query::integers(query, 1).then(&capture.table.key);
        query.kinds.extend([
            Kind::BIGINT,
            Kind::BIGINT,
            Kind::TIMESTAMP,
            Kind::BIGINT,
            Kind::TEXT,
            Kind::TEXT,
            Kind::TEXT,
        ]);
        let read = |mut row: Fields| LoggedEntry {
            key: Key::new(&row.values(1 + capture.log.key.len())[1..]),
            id: row.entry_id(),
            time: row.time(),
            transaction: row.optional_int(),
            user: row.optional_text(),
            client: row.optional_text(),
            application: row.optional_text(),
        };
        entries.extend(
            source
                .fetch(&query, read)
                .await?
                .into_iter()
                .filter(|entry| wanted.contains(&entry.key)),
        );
    }
    Ok(entries)
}

/// Every key, new or old, of the entries that meet `condition`. A key may come more than once.
pub(crate) fn logged_keys(source: &Connection, capture: &Capture, condition: &Sql) -> Query {
    let log = &capture.log;
    if capture.table.is_keyless() {
        // The one row stands for the empty key.
        return Query::integers(
            source.dialect.limit(
                sql!(
                    "SELECT 0 FROM {entries} WHERE {condition}",
                    entries = log.entries,
                    condition
                ),
                1,
            ),
            1,
        );
    }
    let query = sql!(
        "SELECT {new} FROM {entries} WHERE {condition} UNION ALL SELECT {old} FROM {entries} WHERE {condition} AND {moved}",
        new = source.dialect.values("", &log.key),
        old = source.dialect.values("", &log.old_key),
        entries = log.entries,
        condition,
        moved = is_move(),
    );
    Query::new(query, []).then(&capture.table.key)
}

/// The entries that meet `condition`, as far as is needed to name them.
pub(crate) async fn entry_ids(
    source: &mut Connection,
    log: &Log,
    condition: &Sql,
) -> Result<Vec<EntryId>> {
    let unit = entry_unit(source.dialect.as_ref());
    let query = sql!(
        "SELECT {unit}, seq FROM {entries} WHERE {condition}",
        unit,
        entries = log.entries,
        condition
    );
    source
        .fetch(&Query::integers(query, 2), |mut row| row.entry_id())
        .await
}

/// No more rows than this can be deleted by publishing the entries.
pub(crate) async fn possible_deletes(source: &mut Connection, matched: &[Matched]) -> Result<u64> {
    let requests = matched.iter().map(|Matched { capture, condition }| {
        let may_delete = sql!(
            "op NOT IN ({insert}, {update})",
            insert = Op::Insert,
            update = Op::Update
        );
        let counted = [Sql::all(
            capture.table.condition().is_none().then_some(may_delete),
        )];
        Aggregates {
            entries: &capture.log.entries,
            among: sql!("status <= 0 AND {condition}", condition),
            values: counted,
        }
    });
    Ok(count(source, requests.collect())
        .await?
        .iter()
        .flatten()
        .sum())
}
