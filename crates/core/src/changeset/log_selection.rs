//! One log's part in a selection, and the entries that its keys tie together.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Holds;
use super::chain::{Chain, Direction, Edit};
use super::chain_query::ChainQuery;
use super::entries::{KEYS_PER_QUERY, is_move, is_queued};
use super::log_counts::{Bounds, LogCounts};
use super::selection::Sharing;
use crate::adapter::{Connection, Fields, Query};
use crate::capture::Capture;
use crate::changelog::{entry_unit, is_live, nth};
use crate::mapping::{Identity, TableMap};
use crate::model::{Column, EntryId, Key, Result, Row, Spans};
use crate::sql;
use crate::sql::{Dialect, Sql};

pub(super) type Ids = BTreeSet<EntryId>;

pub(super) struct LogSelection {
    pub capture: Arc<Capture>,
    pub dialect: Arc<dyn Dialect>,
    pub all: LogCounts,
    /// True for the entries that meet the criteria.
    pub matches: Sql,
    /// The same, apart from the criteria that choose tables and keys.
    pub matches_loosely: Sql,
    /// Its rows are parts of those of a table that the criteria name.
    pub is_named_part: bool,
    /// Entries on different columns of one row are independent.
    pub by_column: bool,
    /// Every pending entry that matches is covered, without being named.
    pub takes_matches: bool,
    pub taken: Ids,
    /// The touches that are taken because another row needs them. Any other comes along unremarked.
    pub needed: Ids,
    /// Read with the covered entries of their keys, but left pending.
    pub borrowed: Ids,
    /// True for the embargoed and the undone entries, if there are any.
    pub excluded: Option<Sql>,
    /// The entries that must wait for excluded ones.
    pub withheld: Ids,
}

/// The entries that a condition may be true for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Pending,
    /// The held ones too.
    Any,
}

/// An entry that shares a key with others.
pub(super) struct Neighbour {
    pub id: EntryId,
    pub hold: Option<i64>,
    /// It was asked for, or is only a touch.
    pub is_requested: bool,
}

/// An entry that was found by its key.
#[derive(Clone, Copy)]
pub(super) struct Located {
    pub id: EntryId,
    pub is_closed: bool,
    pub hold: Option<i64>,
}

/// NOT would give NULL for an entry that has no filter.
pub(super) fn unless(condition: impl crate::sql::Fragment) -> Sql {
    sql!("{flag} = 0", flag = Sql::flag(condition))
}

impl LogSelection {
    pub(super) fn one_of(&self, ids: &Ids) -> Option<Sql> {
        let (first, last) = (
            ids.iter().map(|id| id.seq).min()?,
            ids.iter().map(|id| id.seq).max()?,
        );
        let exactly = self.dialect.is_one_of(&Vec::from_iter(ids.iter().copied()));
        Some(sql!(
            "(seq BETWEEN {first} AND {last} AND {exactly})",
            first,
            last,
            exactly
        ))
    }

    /// True for the entries that no selection may cover.
    pub(super) fn closed(&self) -> Option<Sql> {
        let parts: Vec<Sql> = self
            .excluded
            .iter()
            .cloned()
            .chain(self.one_of(&self.withheld))
            .collect();
        (!parts.is_empty()).then(|| Sql::any(parts))
    }

    /// True for the pending entries that match, whether they are open or not.
    pub(super) fn wanted(&self) -> Sql {
        sql!("(status = 0 AND {matches})", matches = self.matches)
    }

    /// Where the open entries lie, if the log has others to pass over.
    fn bounds(&self, reach: Reach) -> Option<Bounds> {
        self.all
            .bounds
            .filter(|_| reach == Reach::Pending || self.all.open_held == 0)
    }

    pub(super) fn open(&self, reach: Reach, condition: Sql) -> Sql {
        // The numbers let an engine pass over a backlog quickly.
        let between = self.bounds(reach).map(|Bounds { numbers, .. }| {
            sql!(
                "seq BETWEEN {first} AND {last}",
                first = numbers.first,
                last = numbers.last
            )
        });
        Sql::all(
            between
                .into_iter()
                .chain(self.closed().map(unless))
                .chain([condition]),
        )
    }

    /// The open entries and perhaps others, to follow FROM. It passes over a backlog without reading it.
    pub(super) fn open_entries(&self, reach: Reach) -> Sql {
        let log = &self.capture.log;
        let bounds = self.bounds(reach).filter(|_| !log.is_external());
        match bounds.and_then(|bounds| self.dialect.on_pages(bounds.pages)) {
            Some(on_pages) => sql!(
                "(SELECT * FROM {log} WHERE {on_pages} AND {is_live}) l",
                log = log.name,
                on_pages,
                is_live = is_live()
            ),
            None => log.entries.clone(),
        }
    }

    /// True for the entries that are covered, or would be if they were open.
    pub(super) fn asked(&self, holds: &Holds, frees_waiting: bool) -> Sql {
        let held = match holds {
            _ if self.all.held == 0 => None,
            Holds::All => Some(sql!("status < 0")),
            Holds::Matching => Some(sql!("(status < 0 AND {matches})", matches = self.matches)),
            Holds::Only(holds) if holds.is_empty() => None,
            Holds::Only(holds) => {
                let spans = Spans::from_iter(holds.iter().copied());
                let named = |column: &'static str| {
                    self.dialect
                        .within(&sql!("{column}", column), spans.as_slice())
                };
                let waiting =
                    frees_waiting.then(|| Sql::all([named("cause_id"), self.matches.clone()]));
                Some(Sql::all([
                    sql!("status < 0"),
                    Sql::any([named("hold_id")].into_iter().chain(waiting)),
                ]))
            }
        };
        Sql::any(
            self.takes_matches
                .then(|| self.wanted())
                .into_iter()
                .chain(held)
                .chain(self.one_of(&self.taken)),
        )
    }

    pub(super) fn takes_all_pending(&self) -> bool {
        self.takes_matches && self.all.matched == self.all.entries - self.all.held
    }

    pub(super) fn covers_all(&self) -> bool {
        self.takes_all_pending() && self.all.held == 0 && self.closed().is_none()
    }

    /// The number of covered entries, if the log's counts tell it. None of them is then held, or a change of a key.
    pub(super) fn known_count(&self, reach: Reach) -> Option<u64> {
        let is_plain = (reach == Reach::Pending || self.all.open_held == 0) && self.all.moves == 0;
        let is_unlisted =
            self.taken.is_empty() && self.borrowed.is_empty() && self.withheld.is_empty();

        (self.takes_matches && is_plain && is_unlisted)
            .then(|| self.all.matched - self.all.matched_excluded)
    }

    /// Withholds every entry that lies in this direction from a closed one.
    pub(super) async fn close(
        &mut self,
        source: &mut Connection,
        direction: Direction,
    ) -> Result<()> {
        while let Some(closed) = self.closed() {
            let near = self
                .near(
                    source,
                    &self.open_entries(Reach::Any),
                    &self.open(Reach::Any, Sql::all([])),
                    &closed,
                )
                .await?;
            let neighbours = self
                .linked_near(source, &closed, near, |chain| {
                    chain.linked(direction, |edit| edit.head.is_inside)
                })
                .await?;
            self.withheld
                .extend(neighbours.iter().map(|neighbour| neighbour.id));
            if neighbours.is_empty() || self.all.moves == 0 {
                break;
            }
        }
        Ok(())
    }

    /// The columns in which an entry may have a key, each with the condition that it does.
    fn sides(&self) -> impl Iterator<Item = (&[Column], Sql)> {
        let log = &self.capture.log;
        [(&log.key[..], Sql::all([]))]
            .into_iter()
            .chain((self.all.moves > 0).then(|| (&log.old_key[..], is_move())))
    }

    /// Those of the [`Self::neighbours`] that `pick` gives for their chain, or all of them where rows go whole.
    /// The entries that are `inside` lie among the `entries`.
    pub(super) async fn linked(
        &self,
        source: &mut Connection,
        entries: &Sql,
        inside: &Sql,
        pick: impl Fn(&Chain) -> Vec<&Edit> + Send,
    ) -> Result<Vec<Neighbour>> {
        let near = self.near(source, entries, inside, &unless(inside)).await?;
        self.linked_near(source, inside, near, pick).await
    }

    async fn linked_near(
        &self,
        source: &mut Connection,
        inside: &Sql,
        near: Option<Vec<Row>>,
        pick: impl Fn(&Chain) -> Vec<&Edit> + Send,
    ) -> Result<Vec<Neighbour>> {
        let neighbours = self.neighbours(source, inside, near.as_deref()).await?;
        if !self.by_column || neighbours.is_empty() {
            return Ok(neighbours);
        }
        let query = ChainQuery {
            beside: Sql::all([is_live(), unless(inside)]),
            requested: self.is_requested(),
            near: near.as_deref(),
            has_moves: self.all.moves > 0,
            ..ChainQuery::of(&self.capture, Sql::all([is_live(), inside.clone()]))
        };
        let mut found = Vec::new();
        let picked = &mut found;
        let mut note = move |chain: Chain| {
            let heads = pick(&chain)
                .into_iter()
                .map(|edit| &edit.head)
                .filter(|head| !head.is_inside);
            picked.extend(heads.map(|head| Neighbour {
                id: head.id,
                hold: head.hold,
                is_requested: head.is_requested,
            }));
        };
        query.read(source, &mut note).await?;
        Ok(found)
    }

    fn is_requested(&self) -> Sql {
        Sql::any([is_queued(), self.matches.clone()])
    }

    /// The keys of the `entries` that are `inside`, or else of all that are `outside`, if either are few.
    async fn near(
        &self,
        source: &mut Connection,
        entries: &Sql,
        inside: &Sql,
        outside: &Sql,
    ) -> Result<Option<Vec<Row>>> {
        match self.few_keys(source, entries, inside).await? {
            None => {
                self.few_keys(source, &self.capture.log.entries, outside)
                    .await
            }
            few => Ok(few),
        }
    }

    /// Whether the `covered` rows need more than consolidation.
    pub(super) async fn sharing(
        &self,
        source: &mut Connection,
        reach: Reach,
        covered: &Sql,
    ) -> Result<Option<Sharing>> {
        let mut is_shared = self.all.tombstones + self.all.listing > 0;
        if !is_shared && self.by_column && !self.covers_all() {
            let near = self
                .near(source, &self.open_entries(reach), covered, &unless(covered))
                .await?;
            is_shared = !self
                .neighbours(source, covered, near.as_deref())
                .await?
                .is_empty();
        }
        if !is_shared {
            return Ok(None);
        }
        let near = if self.covers_all() {
            None
        } else {
            self.few_keys(source, &self.open_entries(reach), covered)
                .await?
        };
        Ok(Some(Sharing {
            near,
            has_moves: self.all.moves > 0,
        }))
    }

    /// The other entries that share a key with those that are `inside`.
    ///
    /// It sorts rather than joins: a log has no index, and often no statistics, so a join could be quadratic.
    async fn neighbours(
        &self,
        source: &mut Connection,
        inside: &Sql,
        few: Option<&[Row]>,
    ) -> Result<Vec<Neighbour>> {
        let (log, key, dialect) = (&self.capture.log, &self.capture.table.key, &self.dialect);
        if few.is_some_and(<[Row]>::is_empty) {
            return Ok(Vec::new());
        }
        let names = || (0..key.len()).map(|position| nth("stageprop_k", position));
        let sides = self.sides().map(|(columns, has_key)| {
            let near =
                few.map(|keys| dialect.among(columns.iter().map(|column| column.of("l")), keys));
            sql!(
                "SELECT {unit} AS unit_id, seq, CASE WHEN status < 0 THEN hold_id END AS held_by, {is_requested} AS is_requested, \
                 {is_inside} AS is_inside{key} FROM {entries} WHERE {wanted}",
                unit = entry_unit(dialect.as_ref()),
                is_requested = Sql::flag(self.is_requested()),
                is_inside = Sql::flag(inside),
                key = Sql::list(columns.iter().zip(names()).map(|(column, name)| sql!(
                    "{column} AS {name}",
                    column,
                    name
                )))
                .appended(),
                entries = log.entries,
                wanted = Sql::all([has_key].into_iter().chain(near)),
            )
        });
        let known: Vec<Sql> = names().map(|name| sql!("{name}", name)).collect();
        let exact = known
            .iter()
            .zip(key)
            .filter_map(|(value, column)| dialect.exact(value, &column.ty));
        let query = sql!(
            "SELECT unit_id, seq, held_by, is_requested FROM (\n\
             SELECT unit_id, seq, held_by, is_requested, is_inside, MAX(is_inside) OVER ({partition}) AS is_tied\n\
             FROM ({sides}) e) w WHERE is_tied = 1 AND is_inside = 0",
            partition = (!key.is_empty()).then(|| sql!(
                "PARTITION BY {key}",
                key = Sql::list(known.iter().cloned().chain(exact))
            )),
            sides = Sql::join(sides, " UNION ALL "),
        );
        let read = |mut row: Fields| Neighbour {
            id: row.entry_id(),
            hold: row.optional_int().filter(|hold| *hold != 0),
            is_requested: row.flag(),
        };
        source.fetch(&Query::integers(query, 4), read).await
    }

    /// The keys of the `entries` that are `inside`, unless they are too many for one query to name.
    async fn few_keys(
        &self,
        source: &mut Connection,
        entries: &Sql,
        inside: &Sql,
    ) -> Result<Option<Vec<Row>>> {
        if self.capture.table.is_keyless() {
            return Ok(None);
        }
        let mut keys = Vec::new();
        for (columns, has_key) in Vec::from_iter(self.sides()) {
            let key = self.dialect.values("", columns);
            let query = sql!(
                "SELECT {key} FROM {entries} WHERE {inside} AND {has_key}",
                key,
                entries,
                inside,
                has_key
            );
            let query = Query::new(self.dialect.limit(query, KEYS_PER_QUERY + 1), [])
                .then(&self.capture.table.key);
            keys.extend(source.fetch(&query, Fields::rest).await?);
        }
        Ok(Some(keys).filter(|keys| keys.len() <= KEYS_PER_QUERY))
    }

    /// The entries that meet the condition and have one of `keys`, or perhaps another, by the key's meaning.
    pub(super) async fn locate(
        &self,
        source: &mut Connection,
        map: &TableMap,
        condition: &Sql,
        keys: Vec<Row>,
    ) -> Result<HashMap<Key, Vec<Located>>> {
        let mut found: HashMap<Key, Vec<Located>> = HashMap::new();
        for page in keys.chunks(KEYS_PER_QUERY) {
            for (columns, has_key) in Vec::from_iter(self.sides()) {
                let query = sql!(
                    "SELECT {unit}, seq, {is_closed}, CASE WHEN status < 0 THEN hold_id END{key} FROM {entries} WHERE {among} AND {has_key} AND {condition}",
                    unit = entry_unit(self.dialect.as_ref()),
                    is_closed = Sql::flag(Sql::any(self.closed())),
                    key = self.dialect.values("", columns).appended(),
                    entries = self.capture.log.entries,
                    among = self
                        .dialect
                        .among(columns.iter().map(|column| column.of("l")), page),
                    has_key,
                    condition,
                );
                let note = |mut row: Fields| {
                    let entry = Located {
                        id: row.entry_id(),
                        is_closed: row.flag(),
                        hold: row.optional_int().filter(|hold| *hold != 0),
                    };
                    found
                        .entry(Identity::on_source(&map.key, row.rest()).meaning)
                        .or_default()
                        .push(entry);
                };
                source
                    .fetch(&Query::integers(query, 4).then(&map.source.key), note)
                    .await?;
            }
        }
        Ok(found)
    }

    /// The columns that each of the entries changed. One that concerns its whole row is left out.
    pub(super) async fn columns_of(
        &self,
        source: &mut Connection,
        entries: &Ids,
    ) -> Result<HashMap<EntryId, Vec<usize>>> {
        let mut found = HashMap::new();
        let Some(inside) = self.one_of(entries).filter(|_| self.by_column) else {
            return Ok(found);
        };
        let near = self
            .few_keys(source, &self.capture.log.entries, &inside)
            .await?;
        let query = ChainQuery {
            near: near.as_deref(),
            has_moves: self.all.moves > 0,
            ..ChainQuery::of(&self.capture, inside)
        };
        let mut note = |chain: Chain| {
            let edits = chain.edits.iter().filter(|_| !chain.is_tied);
            found.extend(edits.filter_map(|edit| Some((edit.head.id, edit.columns()?))));
        };
        query.read(source, &mut note).await?;
        Ok(found)
    }
}
