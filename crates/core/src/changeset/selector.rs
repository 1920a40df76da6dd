//! Grows a selection until it is whole, in the source's open snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::chain::{Chain, Direction, Edit};
use super::entries::{Aggregates, count, entry_ids, is_move, with_entries};
use super::log_counts::LogCounts;
use super::log_selection::{Ids, LogSelection, Reach};
use super::{Holds, Matched, Selected, Selection, matching};
use crate::adapter::{Connection, Fields, Query};
use crate::capture::Capture;
use crate::changelog::entry_unit;
use crate::mapping::Source;
use crate::model::{Criteria, EntryId, Kind, Result, Status};
use crate::sql;
use crate::sql::Sql;

/// So few entries of a larger log are named one by one, which spares most later queries a scan.
const FEW: u64 = 5000;

pub(crate) struct Selector {
    /// One for each log that has entries.
    pub(super) logs: Vec<LogSelection>,
    pub(super) criteria: Option<Criteria>,
    part: Option<usize>,
    pub(super) holds: Holds,
    pub(super) grows: Option<Direction>,
    /// It began with single entries, which may be held ones.
    names_entries: bool,
    /// It has entries beyond those that it began with.
    pub(super) has_grown: bool,
    /// A part leaves matching entries for the next.
    pub leaves_more: bool,
    /// The releases whose entries the covered ones depend on.
    pub builds_on: BTreeSet<i64>,
}

impl Selector {
    pub(crate) async fn new(
        source: &mut Connection,
        tables: &Source,
        captures: &[Arc<Capture>],
        selection: Selection,
    ) -> Result<Self> {
        let Selection {
            pending: criteria,
            part,
            holds,
            entries,
            grows,
            exclusions,
        } = selection;
        let asked = criteria.clone().unwrap_or_default();
        let matched = with_entries(source, matching(&asked, tables, captures)?).await?;
        let named_parts = tables.parts_of(&tables.named(&asked.tables)?);
        let loose = Criteria {
            tables: Vec::new(),
            keys: Vec::new(),
            scope: None,
            max_priority: None,
            ..asked
        };
        let excluded = exclusions.condition(source.dialect.as_ref());
        let counts = LogCounts::read(source, &matched, &exclusions).await?;
        let mut logs = Vec::new();
        for (Matched { capture, condition }, all) in matched
            .into_iter()
            .zip(counts)
            .filter(|(_, all)| all.entries > 0)
        {
            let own = entries
                .iter()
                .filter(|(table, _)| *table == capture.table.label);
            let mut log = LogSelection {
                dialect: source.dialect.clone(),
                all,
                matches: condition,
                matches_loosely: Sql::all(
                    matching(&loose, tables, std::slice::from_ref(&capture))?
                        .pop()
                        .map(|it| it.condition),
                ),
                is_named_part: named_parts.contains(&capture.table.label.as_str()),
                by_column: capture.log.has_images() && (grows.is_some() || criteria.is_none()),
                takes_matches: false,
                taken: own.map(|(_, entry)| *entry).collect(),
                needed: Ids::new(),
                borrowed: Ids::new(),
                excluded: (all.excluded > 0).then(|| excluded.clone()),
                withheld: Ids::new(),
                capture,
            };
            log.close(source, grows.map_or(Direction::Later, Direction::opposite))
                .await?;
            logs.push(log);
        }
        let mut selector = Self {
            logs,
            criteria,
            part,
            holds,
            grows,
            names_entries: !entries.is_empty(),
            has_grown: false,
            builds_on: BTreeSet::new(),
            leaves_more: false,
        };
        selector.take(source).await?;
        Ok(selector)
    }

    /// Takes the open entries that match, or a part of them.
    pub(crate) async fn take(&mut self, source: &mut Connection) -> Result<()> {
        self.logs
            .iter_mut()
            .for_each(|log| log.takes_matches = self.criteria.is_some() && log.all.matched > 0);
        self.leaves_more = false;
        if let Some(size) = self.part {
            self.take_part(source, size).await?;
        }
        self.list_ids_if_few(source).await?;
        self.widen(source).await
    }

    /// Narrows the selection to the most urgent, then oldest, of its entries.
    async fn take_part(&mut self, source: &mut Connection, size: usize) -> Result<()> {
        let mut first = Vec::new();
        for (position, log) in self
            .logs
            .iter()
            .enumerate()
            .filter(|(_, log)| log.takes_matches)
        {
            let query = sql!(
                "SELECT priority, logged_at, seq, {unit} AS unit_id FROM {entries} WHERE {wanted} ORDER BY 1, 2, 3",
                unit = entry_unit(log.dialect.as_ref()),
                entries = log.capture.log.entries,
                wanted = log.open(Reach::Pending, log.wanted()),
            );
            let kinds = [Kind::BIGINT, Kind::TIMESTAMP, Kind::BIGINT, Kind::BIGINT];
            let query = Query::new(log.dialect.limit(query, size.saturating_add(1)), kinds);
            let read = |mut row: Fields| (row.int(), row.time(), row.int(), row.int(), position);
            first.extend(source.fetch(&query, read).await?);
            first.sort_unstable();
            first.truncate(size.saturating_add(1));
        }
        self.leaves_more = first.len() > size;
        if self.leaves_more {
            self.logs
                .iter_mut()
                .for_each(|log| log.takes_matches = false);
            for (.., seq, unit, position) in first.into_iter().take(size) {
                self.logs[position].taken.insert(EntryId { unit, seq });
            }
        }
        Ok(())
    }

    /// Gives up taking a part, and takes all that matches.
    pub(crate) async fn take_all(&mut self, source: &mut Connection) -> Result<()> {
        self.part = None;
        self.take(source).await
    }

    async fn list_ids_if_few(&mut self, source: &mut Connection) -> Result<()> {
        let is_few = |log: &&mut LogSelection| {
            log.takes_matches && log.all.matched <= FEW && !log.takes_all_pending()
        };
        for log in Vec::from_iter(self.logs.iter_mut().filter(is_few)) {
            log.taken
                .extend(entry_ids(source, &log.capture.log, &log.wanted()).await?);
            log.takes_matches = false;
        }
        Ok(())
    }

    fn frees_holds(&self) -> bool {
        !matches!(&self.holds, Holds::Only(holds) if holds.is_empty())
    }

    /// Which entries it may cover or borrow as it stands.
    fn reach(&self) -> Reach {
        if self.frees_holds() || self.names_entries || self.has_grown {
            Reach::Any
        } else {
            Reach::Pending
        }
    }

    pub(super) fn covered(&self, log: &LogSelection) -> Sql {
        log.open(self.reach(), log.asked(&self.holds, self.grows.is_some()))
    }

    pub(super) fn read(&self, log: &LogSelection) -> Sql {
        Sql::any(
            [self.covered(log)]
                .into_iter()
                .chain(log.one_of(&log.borrowed)),
        )
    }

    pub(super) fn may_cover(&self, log: &LogSelection) -> bool {
        log.takes_matches || !log.taken.is_empty() || self.frees_holds() && log.all.held > 0
    }

    /// With an external log, a filter publishes a shared row as it is now, and leaves the other filters' entries pending.
    fn borrows(&self, log: &LogSelection) -> bool {
        let by_filter =
            |criteria: &Criteria| criteria.filter.is_some() && !criteria.with_dependencies;
        log.capture.log.is_external() && self.criteria.as_ref().is_some_and(by_filter)
    }

    /// The edits of a chain that go with the covered ones.
    fn companions<'a>(&self, chain: &'a Chain, direction: Direction) -> Vec<&'a Edit> {
        let is_pending = |edit: &Edit| edit.head.status == Status::Pending as i64;
        let mut seeds = Ids::new();
        if self.criteria.is_some() {
            // A part of a publish does not end in the middle of a row's history.
            seeds.extend(
                chain
                    .edits
                    .iter()
                    .filter(|edit| {
                        is_pending(edit) && edit.head.is_requested && self.part.is_some()
                    })
                    .map(|edit| edit.head.id),
            );
        } else {
            // A failed change is tried again together with the edits that may have mended it.
            let has_failed =
                |edit: &Edit| edit.head.is_inside && edit.head.status != Status::Undone as i64;
            seeds.extend(
                chain
                    .linked(Direction::Later, has_failed)
                    .iter()
                    .map(|edit| edit.head.id),
            );
        }
        chain.linked(direction, |edit| {
            edit.head.is_inside || seeds.contains(&edit.head.id)
        })
    }

    /// Adds the entries that go with the covered ones of their rows.
    pub(super) async fn widen(&mut self, source: &mut Connection) -> Result<()> {
        let Some(direction) = self.grows else {
            return Ok(());
        };
        let mut is_open = true;
        while std::mem::take(&mut is_open) {
            for position in 0..self.logs.len() {
                let log = &self.logs[position];
                if !self.may_cover(log) || log.takes_all_pending() && log.all.open_held == 0 {
                    continue;
                }
                let neighbours = log
                    .linked(
                        source,
                        &log.open_entries(self.reach()),
                        &self.read(log),
                        |chain| self.companions(chain, direction),
                    )
                    .await?;
                let borrows = self.borrows(log);
                let log = &mut self.logs[position];
                for neighbour in neighbours {
                    if let Some(hold) = neighbour.hold.filter(|hold| *hold < 0) {
                        self.builds_on.insert(-hold);
                        continue;
                    }
                    self.has_grown = true;
                    let is_new = match (&mut self.holds, neighbour.hold) {
                        _ if borrows && !neighbour.is_requested => {
                            log.borrowed.insert(neighbour.id)
                        }
                        (Holds::Only(holds), Some(hold)) => holds.insert(hold),
                        _ => log.taken.insert(neighbour.id),
                    };
                    is_open |= is_new && (log.all.moves > 0 || neighbour.hold.is_some());
                }
            }
        }
        Ok(())
    }

    /// The tables that have covered or requeued entries. `requeues_closed`: the run writes around the closed keys.
    pub(crate) async fn selected(
        &self,
        source: &mut Connection,
        requeues_closed: bool,
    ) -> Result<Vec<Selected>> {
        let reach = self.reach();
        let logs: Vec<&LogSelection> = self.logs.iter().filter(|log| self.may_cover(log)).collect();
        let requests = logs
            .iter()
            .filter(|log| !log.covers_all() && log.known_count(reach).is_none())
            .map(|log| {
                let (covered, held) = (self.covered(log), sql!("status < 0"));
                let counted = match log.borrowed.is_empty() {
                    true => [Sql::all([]), held, is_move()],
                    false => [covered.clone(), Sql::all([covered, held]), is_move()],
                };
                Aggregates {
                    entries: &log.capture.log.entries,
                    among: self.read(log),
                    values: counted,
                }
            });
        let mut counts = count(source, requests.collect()).await?.into_iter();
        let mut sharings = Vec::new();
        for log in &logs {
            sharings.push(log.sharing(source, reach, &self.read(log)).await?);
        }
        let selected = logs.into_iter().zip(sharings).map(|(log, sharing)| {
            let [entries, held, moves] = match log.known_count(reach) {
                _ if log.covers_all() => [log.all.entries, 0, log.all.moves],
                Some(entries) => [entries, 0, 0],
                None => counts.next().unwrap_or_default(),
            };
            // With no condition to test, an engine reads faster, and knows how many rows to expect.
            let (from, read) = match log.covers_all() && sharing.is_none() {
                true => (log.capture.log.with_tombstones.clone(), Sql::all([])),
                false => (log.open_entries(reach), self.read(log)),
            };
            Selected {
                capture: log.capture.clone(),
                from,
                others: log.all.entries.saturating_sub(entries),
                condition: self.covered(log),
                read,
                requeued: log
                    .one_of(&log.borrowed)
                    .or(log.closed().filter(|_| requeues_closed)),
                all_pending: entries - held == log.all.entries - log.all.held,
                entries,
                has_held: held > 0,
                has_moves: moves > 0,
                is_ordinary: log.all.held == 0 && log.all.doubtful == 0,
                covers_all: log.covers_all(),
                sharing,
            }
        });
        Ok(selected
            .filter(|selected| selected.entries > 0 || selected.requeued.is_some())
            .collect())
    }

    pub(crate) fn has_frozen(&self) -> bool {
        self.logs.iter().any(|log| log.all.frozen > 0)
    }

    /// Whether it takes every entry of every log.
    pub(crate) fn takes_everything(&self) -> bool {
        self.logs.iter().all(LogSelection::covers_all)
    }
}
