//! Names exactly the entries that the run's snapshot saw. Never "up to number N": numbers are not in commit order.

use std::collections::{BTreeMap, BTreeSet};

use super::{ConcurrentPurge, Ledger};
use crate::adapter::{Connection, Fields, Query};
use crate::changelog::{Op, entry_unit};
use crate::changeset::{Selected, Sharing, entry_ids, logged_keys, tombstones};
use crate::model::{Key, Result, Span, Spans, Status};
use crate::sql;
use crate::sql::{EntryUnit, Sql};
use crate::store::{AckAction, Hold};

/// A unit is cleared whole, unless it can hold pending entries that the run left out.
fn clears_whole_units(source: &Connection, selected: &Selected) -> bool {
    selected.all_pending || source.dialect.capabilities().entry_unit == EntryUnit::Entry
}

impl Ledger<'_> {
    /// Marks the covered entries that clearing their unit would pass over. Gives the holds that they were under.
    pub(crate) async fn mark_processed(
        &mut self,
        source: &mut Connection,
        target: &mut Connection,
    ) -> Result<BTreeSet<i64>> {
        let mut holds = BTreeSet::new();
        for (position, selected) in self.selected.iter().enumerate() {
            let mut units = BTreeSet::new();
            let is_whole = clears_whole_units(source, selected);
            if is_whole && !selected.has_held {
                continue;
            }
            let log = &selected.from;
            let query = sql!(
                "SELECT {unit}, seq, CASE WHEN status < 0 THEN hold_id END FROM {log} WHERE {condition}{only_held}",
                unit = entry_unit(source.dialect.as_ref()),
                log,
                condition = selected.condition,
                only_held = is_whole.then_some(" AND status < 0"),
            );
            let mut mark = |mut row: Fields| {
                let entry = row.entry_id();
                holds.extend(row.optional_int());
                units.insert(entry.unit);
                AckAction::Mark(entry, Hold::of(Status::Processed))
            };
            self.ack_each(
                source,
                target,
                selected,
                &Query::integers(query, 3),
                |rows| rows.into_iter().map(&mut mark).collect(),
            )
            .await?;
            self.marked_units
                .extend((!is_whole).then_some((position, units)));
        }
        Ok(holds)
    }

    /// Keeps the covered entries that others still need as tombstones. It comes after [`Self::mark_processed`], and before the holds.
    pub(crate) async fn leave_tombstones(
        &mut self,
        source: &mut Connection,
        target: &mut Connection,
    ) -> Result<()> {
        for Selected {
            capture,
            condition,
            sharing,
            ..
        } in self.selected
        {
            let Some(Sharing { near, .. }) = sharing else {
                continue;
            };
            let needed = tombstones::needed(source, capture, condition, near.as_deref()).await?;
            let mark = |entry| {
                capture
                    .log
                    .address(AckAction::Mark(entry, Hold::of(Status::Tombstone)))
            };
            self.store
                .add_acks(
                    target,
                    &mut self.last_ack,
                    needed.into_iter().map(mark).collect(),
                )
                .await?;
        }
        Ok(())
    }

    /// Acknowledges the covered entries' units. It comes after the holds, which it then passes over.
    pub(crate) async fn cover(
        &mut self,
        source: &mut Connection,
        target: &mut Connection,
        purge: Option<&ConcurrentPurge>,
    ) -> Result<()> {
        if let Some(purge) = purge {
            return self
                .store
                .add_acks(target, &mut self.last_ack, purge.acks())
                .await;
        }
        for (position, selected) in self.selected.iter().enumerate() {
            if let Some(requeued) = &selected.requeued {
                // With old values in the log, the row must not overwrite what the target edits meanwhile.
                let is_checked =
                    selected.capture.log.has_images() && !selected.capture.table.is_keyless();
                let values = BTreeMap::from_iter(
                    is_checked.then(|| ("op".into(), Op::Unknown.letter().into())),
                );
                let touch = |mut row: Fields| AckAction::Add {
                    key: Key::new(&row.values(selected.capture.table.key.len())),
                    hold: Hold::default(),
                    undone: None,
                    values: values.clone(),
                };
                let query = logged_keys(source, &selected.capture, requeued);
                self.ack_each(source, target, selected, &query, |rows| {
                    rows.into_iter().map(touch).collect()
                })
                .await?;
            }
            let from = if clears_whole_units(source, selected) {
                Status::Pending
            } else {
                Status::Processed
            } as i64;
            let known = match self.marked_units.remove(&position) {
                Some(units) => Some(Spans::from_iter(units).as_slice().to_vec()),
                None => one_span(source, selected).await?.map(|span| vec![span]),
            };
            if let Some(spans) = known {
                let clear = |units| {
                    selected
                        .capture
                        .log
                        .address(AckAction::Clear { units, from })
                };
                self.store
                    .add_acks(
                        target,
                        &mut self.last_ack,
                        spans.into_iter().map(clear).collect(),
                    )
                    .await?;
                continue;
            }
            let query = units_in_order(source, selected);
            let clear = |rows: Vec<Fields>| {
                let spans: Spans = rows.into_iter().map(|mut row| row.int()).collect();
                spans
                    .as_slice()
                    .iter()
                    .map(|units| AckAction::Clear {
                        units: *units,
                        from,
                    })
                    .collect()
            };
            self.ack_each(source, target, selected, &query, clear)
                .await?;
        }
        Ok(())
    }

    /// The open exceptions that no hold ties to their entries, and whose last entry the run covers.
    pub(crate) async fn superseded_exceptions(
        &self,
        source: &mut Connection,
        target: &mut Connection,
    ) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        for Selected {
            capture,
            condition,
            all_pending,
            ..
        } in self.selected
        {
            let is_external = capture.log.is_external();
            if *all_pending && !is_external {
                continue;
            }
            let of_table = sql!(
                "subname = {label}",
                label = target.dialect.text(&capture.table.label)
            );
            let unheld = Sql::all(
                [of_table]
                    .into_iter()
                    .chain((!is_external).then(|| sql!("hold_id IS NULL"))),
            );
            let open = self.store.open_exceptions(target, unheld).await?;
            if !open.is_empty() {
                let last = source.dialect.within(
                    &sql!("seq"),
                    Spans::from_iter(open.iter().map(|it| it.last_entry)).as_slice(),
                );
                let covered =
                    entry_ids(source, &capture.log, &Sql::all([last, condition.clone()])).await?;
                let covered: BTreeSet<i64> = covered.into_iter().map(|entry| entry.seq).collect();
                ids.extend(
                    open.iter()
                        .filter(|it| covered.contains(&it.last_entry))
                        .map(|it| it.id),
                );
            }
        }
        Ok(ids)
    }

    async fn ack_each(
        &mut self,
        source: &mut Connection,
        target: &mut Connection,
        selected: &Selected,
        query: &Query,
        mut actions: impl FnMut(Vec<Fields>) -> Vec<AckAction>,
    ) -> Result<()> {
        let (reading, mut batches) = source.stream(query);
        let storing = async {
            while let Some(batch) = batches.recv().await {
                let ack = |action| selected.capture.log.address(action);
                let acks = actions(batch.into_iter().map(Fields::from).collect())
                    .into_iter()
                    .map(ack)
                    .collect();
                self.store
                    .add_acks(target, &mut self.last_ack, acks)
                    .await?;
            }
            Ok(())
        };
        tokio::try_join!(reading, storing).map(drop)
    }
}

/// The covered entries, to follow FROM. With no condition, an index gives the first and the last at once.
fn entries(selected: &Selected) -> Sql {
    let condition =
        (!selected.covers_all).then(|| sql!(" WHERE {condition}", condition = selected.condition));
    sql!("{log}{condition}", log = selected.from, condition)
}

fn units_in_order(source: &Connection, selected: &Selected) -> Query {
    let (unit, entries) = (entry_unit(source.dialect.as_ref()), entries(selected));
    Query::integers(
        sql!(
            "SELECT DISTINCT {unit} FROM {entries} ORDER BY {unit}",
            unit,
            entries
        ),
        1,
    )
}

/// The covered entries' units, unless they make more than `most` spans.
pub(super) async fn units(
    source: &mut Connection,
    selected: &Selected,
    most: usize,
) -> Result<Option<Vec<Span>>> {
    let mut units = Vec::from_iter(one_span(source, selected).await?);
    if units.is_empty() {
        let (query, mut spans) = (units_in_order(source, selected), Spans::default());
        let add = |mut row: Fields| {
            if spans.as_slice().len() <= most {
                spans.push(row.int());
            }
            Ok(())
        };
        source.for_each(&query, add).await?;
        units.extend(spans.as_slice());
    }
    Ok(Some(units).filter(|units| units.len() <= most))
}

/// The entries' numbers, if they have no gap and so need not be listed.
async fn one_span(source: &mut Connection, selected: &Selected) -> Result<Option<Span>> {
    if source.dialect.capabilities().entry_unit != EntryUnit::Entry || selected.entries == 0 {
        return Ok(None);
    }
    let query = Query::integers(
        sql!(
            "SELECT MIN(seq), MAX(seq) FROM {entries}",
            entries = entries(selected)
        ),
        2,
    );
    let span = source
        .fetch(&query, |mut row| Span {
            first: row.int(),
            last: row.int(),
        })
        .await?
        .pop();
    Ok(span.filter(|span| span.last.abs_diff(span.first) + 1 == selected.entries))
}
