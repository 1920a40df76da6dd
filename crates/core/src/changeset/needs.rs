//! Grows a selection by the entries of other rows that its own rows need.

use std::collections::HashMap;

use super::log_selection::{Ids, Located, LogSelection, Reach, unless};
use super::{Direction, Holds, Need, NeedKind, RowOf, Selector};
use crate::adapter::Connection;
use crate::changelog::is_frozen;
use crate::mapping::TableMap;
use crate::model::{Key, Result};
use crate::sql;
use crate::sql::Sql;

/// Entries of one row, and the position of their log.
#[derive(Default)]
struct Found {
    log: usize,
    entries: Vec<Located>,
}

/// What meeting some needs has done to a selection.
pub(crate) struct Growth {
    pub has_changed: bool,
    /// The rows that need a closed entry, and are withheld now.
    pub withheld: Vec<RowOf>,
}

impl Selector {
    fn log_of(&self, map: &TableMap) -> Option<usize> {
        self.logs
            .iter()
            .position(|log| log.capture.table.label == map.source.label)
    }

    /// Whether the table has changes outside the selection that a selected row could be waiting for.
    pub(crate) fn leaves_out(&self, map: &TableMap) -> bool {
        let log = self.log_of(map).map(|position| &self.logs[position]);
        let is_partial =
            |log: &LogSelection| log.all.entries > log.all.held && !log.takes_all_pending();
        self.criteria.is_some()
            && log
                .is_some_and(|log| is_partial(log) || log.closed().is_some() || log.all.frozen > 0)
    }

    pub(crate) fn has_held(&self, map: &TableMap) -> bool {
        self.log_of(map)
            .is_some_and(|position| self.logs[position].all.held > 0)
    }

    /// Takes the needed entries, and withholds the rows that need closed ones.
    pub(crate) async fn meet(&mut self, source: &mut Connection, needs: &[Need]) -> Result<Growth> {
        let (mut has_changed, mut stuck) = (false, Vec::new());
        for needs in needs
            .chunk_by(|a, b| std::mem::discriminant(&a.kind) == std::mem::discriminant(&b.kind))
        {
            for (need, Found { log, entries }) in
                needs.iter().zip(self.needed(source, needs).await?)
            {
                if entries.iter().any(|entry| entry.is_closed) {
                    stuck.push(need.dependent.clone());
                }
                for entry in entries.iter().filter(|entry| !entry.is_closed) {
                    if let Some(hold) = entry.hold.filter(|hold| *hold < 0) {
                        self.builds_on.insert(-hold);
                        continue;
                    }
                    self.logs[log].needed.insert(entry.id);
                    has_changed |= self.logs[log].taken.insert(entry.id);
                    if let Holds::Only(holds) = &mut self.holds {
                        holds.extend(entry.hold);
                    }
                }
            }
        }
        has_changed |= self.withhold(source, &stuck).await?;
        if has_changed {
            self.has_grown = true;
            self.widen(source).await?;
        }
        Ok(Growth {
            has_changed,
            withheld: stuck,
        })
    }

    /// Takes rows out of the selection, with the later entries that build on theirs. Tells whether any was in it.
    pub(crate) async fn withhold(
        &mut self,
        source: &mut Connection,
        rows: &[RowOf],
    ) -> Result<bool> {
        let mut has_changed = false;
        for Found { log, entries } in self
            .locate(source, rows.iter().collect(), Self::covered)
            .await?
        {
            entries
                .iter()
                .for_each(|entry| has_changed |= self.logs[log].withheld.insert(entry.id));
        }
        for log in self.logs.iter_mut().filter(|_| has_changed) {
            log.close(source, Direction::Later).await?;
        }
        Ok(has_changed)
    }

    /// For each of some needs of one kind, the entries outside the selection that would meet it.
    async fn needed(&self, source: &mut Connection, needs: &[Need]) -> Result<Vec<Found>> {
        let outside = |selector: &Self, log: &LogSelection| {
            let wanted = match needs.first().map(|need| &need.kind) {
                Some(NeedKind::Existence) => Sql::all([]),
                Some(NeedKind::SameFamily) if matches!(selector.holds, Holds::Matching) => {
                    log.open(Reach::Any, log.matches_loosely.clone())
                }
                Some(NeedKind::SameFamily) => log.open(
                    Reach::Any,
                    sql!("status = 0 AND {matches}", matches = log.matches_loosely),
                ),
                _ => Sql::any(
                    [sql!("status = 0"), is_frozen()]
                        .into_iter()
                        .chain(log.closed()),
                ),
            };
            Sql::all([wanted, unless(selector.read(log))])
        };
        let mut found = self
            .locate(
                source,
                needs.iter().map(|need| &need.needed).collect(),
                outside,
            )
            .await?;
        for (position, log) in self.logs.iter().enumerate() {
            let mut own = Vec::from_iter(
                needs
                    .iter()
                    .zip(&mut found)
                    .filter(|(need, it)| it.log == position && need.kind != NeedKind::SameFamily),
            );
            let ids: Ids = own
                .iter()
                .flat_map(|(_, it)| &it.entries)
                .map(|entry| entry.id)
                .collect();
            let changed = log.columns_of(source, &ids).await?;
            for (need, found) in &mut own {
                let is_needed = |at: &usize| match &need.kind {
                    NeedKind::Columns(names) => {
                        names.contains(&log.capture.table.columns[*at].name)
                    }
                    _ => false,
                };
                found.entries.retain(|entry| {
                    changed
                        .get(&entry.id)
                        .is_none_or(|columns| columns.iter().any(is_needed))
                });
            }
        }
        Ok(found)
    }

    /// For each row, its entries that meet the condition.
    async fn locate(
        &self,
        source: &mut Connection,
        rows: Vec<&RowOf>,
        condition: impl Fn(&Self, &LogSelection) -> Sql,
    ) -> Result<Vec<Found>> {
        let mut found: HashMap<usize, HashMap<Key, Vec<Located>>> = HashMap::new();
        for (position, log) in self.logs.iter().enumerate() {
            let own = || {
                rows.iter()
                    .filter(|row| row.map.source.label == log.capture.table.label)
            };
            let Some(first) = own().next() else { continue };
            let keys: HashMap<&Key, _> = own()
                .map(|row| (&row.key.meaning, row.key.values.clone()))
                .collect();
            let keys = keys.into_values().collect();
            found.insert(
                position,
                log.locate(source, &first.map, &condition(self, log), keys)
                    .await?,
            );
        }
        let entries_of = |row: &&RowOf| {
            let log = self.log_of(&row.map)?;
            Some(Found {
                log,
                entries: found.get(&log)?.get(&row.key.meaning)?.clone(),
            })
        };
        Ok(rows
            .iter()
            .map(|row| entries_of(row).unwrap_or_default())
            .collect())
    }
}
