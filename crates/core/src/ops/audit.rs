use std::collections::{BTreeMap, BTreeSet};

use super::Pipeline;
use super::steps::audit::uncopied_decisions;
use super::steps::naming::name_rows;
use super::steps::undoing::Journals;
use crate::adapter::{Connection, Query};
use crate::changeset::has_key;
use crate::mapping::Identity;
use crate::model::{AuditEvent, DateTime, Ident, Result, RowPlan, Side};
use crate::ops::steps::catalogs::{read_catalogs, read_stores, sound_mapping};
use crate::ops::steps::context::RunContext;
use crate::ops::steps::journal_page::JournalPage;
use crate::sql;
use crate::sql::Sql;
use crate::stage::Stage;
use crate::store::is_same_person;
use crate::store::journal::{NUMBER, RUN};

/// An event must meet every criterion that is set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditFilter {
    pub release: Option<String>,
    pub actor: Option<String>,
    /// A table and one of its keys: only the runs that changed that row, each with what it did.
    pub row: Option<(String, String)>,
    /// In UTC.
    pub since: Option<DateTime>,
    /// Only events with a lower id, to read the trail page by page.
    pub before: Option<i64>,
}

/// The events are read so many at a time, where some of them may not meet the filter.
const PAGE: usize = 1000;

impl Pipeline {
    /// The `most` latest events of this target, oldest first.
    pub async fn audit(&mut self, filter: &AuditFilter, most: usize) -> Result<Vec<AuditEvent>> {
        self.attempt(&(filter, most), |cx, (filter, most)| {
            Box::pin(audit(cx, filter, *most))
        })
        .await
    }
}

async fn audit(cx: &mut RunContext, filter: &AuditFilter, most: usize) -> Result<Vec<AuditEvent>> {
    let stores = read_stores(cx).await?;
    let store = &stores.target;
    let mut rows = match &filter.row {
        Some((table, key)) => Some(row_history(cx, table, key).await?),
        None => None,
    };
    let conditions = [
        filter
            .release
            .as_ref()
            .map(|name| store.has_name(&name.replace('\0', " "))),
        filter
            .since
            .map(|since| sql!("NOT ({older})", older = store.is_older_than(since))),
        rows.as_ref()
            .map(|rows| store.one_of("run_id", rows.keys().copied())),
    ];
    let is_by_actor = |event: &AuditEvent| {
        filter
            .actor
            .as_ref()
            .is_none_or(|actor| is_same_person(actor, &event.actor))
    };
    let (mut events, mut before) = (Vec::new(), filter.before.unwrap_or(i64::MAX));
    if filter.before.is_none() && rows.is_none() {
        let is_wanted = |it: &AuditEvent| {
            (filter.release.is_none() || it.release == filter.release)
                && DateTime::parse(&it.time) >= filter.since
        };
        let uncopied = uncopied_decisions(cx, &stores)
            .await?
            .into_iter()
            .rev()
            .map(|it| AuditEvent { id: 0, ..it.0 });
        events.extend(uncopied.filter(is_wanted).filter(is_by_actor));
    }
    while events.len() < most {
        let condition = Sql::all(
            conditions
                .iter()
                .flatten()
                .cloned()
                .chain([sql!("id < {before}", before)]),
        );
        let page: Vec<AuditEvent> = store
            .latest(
                &mut cx.target,
                condition,
                if filter.actor.is_some() {
                    PAGE
                } else {
                    most.min(PAGE)
                },
            )
            .await?;
        let Some(last) = page.last() else { break };
        before = last.id;
        events.extend(page.into_iter().filter(is_by_actor));
    }
    events.truncate(most);
    events.reverse();
    for event in &mut events {
        event.row = rows
            .as_mut()
            .zip(event.run)
            .and_then(|(rows, run)| rows.remove(&run));
    }
    Ok(events)
}

/// What each run that still has a journal did to one row, and what each undo of such a run put back.
async fn row_history(
    cx: &mut RunContext,
    table: &str,
    key: &str,
) -> Result<BTreeMap<i64, RowPlan>> {
    let catalogs = read_catalogs(cx).await?;
    let (tables, store) = (
        catalogs.source.named(&[table.into()])?,
        &catalogs.stores.target,
    );
    let stage =
        Stage::new(sound_mapping(cx, &catalogs.target, &catalogs.with_enabled(&tables)).await?);
    let (target, mut found) = (&mut cx.target, BTreeMap::new());
    let Some(map) = tables
        .first()
        .and_then(|table| stage.mapping.labelled(&table.label))
    else {
        return Ok(found);
    };
    let Some(key) =
        Identity::on_source(&map.key, map.source.parse_key(key)?).values_on(Side::Target, &map.key)
    else {
        return Ok(found);
    };
    let has_key = has_key(target.dialect.as_ref(), &map.target_key(), &key);
    let runs = store.journaled_runs(target).await?;
    let own = |run: &i64| {
        runs.get(run)?
            .iter()
            .find(|entry| entry.source.as_ref() == Some(&map.source.label))
    };
    for name in BTreeSet::from_iter(
        runs.keys()
            .filter_map(own)
            .map(|entry| entry.journal.as_str()),
    ) {
        let Some(journal) = catalogs.target.find(&store.own(Ident::new(name))) else {
            continue;
        };
        let query = sql!(
            "SELECT DISTINCT {RUN}, {NUMBER} FROM {journal} WHERE {has_key}",
            RUN,
            NUMBER,
            journal,
            has_key
        );
        for (run, number) in target
            .fetch(&Query::integers(query, 2), |mut row| (row.int(), row.int()))
            .await?
        {
            let Some(entry) = own(&run) else { continue };
            let journals = Journals {
                store,
                catalog: &catalogs.target,
                run,
                tables: &[],
            };
            let Some(page) = JournalPage::open(target, &journals, &stage.mapping, entry).await?
            else {
                continue;
            };
            let Some(row) = named_row(target, &stage, &page, number).await? else {
                continue;
            };
            found.insert(run, row);
            let whole = store.undoable(target, Some(run)).await?;
            if let Some(undo) = entry.restorer(number).or(whole.and_then(|it| it.undone_by)) {
                let row = named_row(target, &stage, &page.reversed(), number).await?;
                found.extend(row.map(|row| (undo, row)));
            }
        }
    }
    Ok(found)
}

/// None if the run left the row as it was.
async fn named_row(
    target: &mut Connection,
    stage: &Stage,
    page: &JournalPage<'_>,
    number: i64,
) -> Result<Option<RowPlan>> {
    let rows = page
        .read(target, sql!("{NUMBER} = {number}", NUMBER, number))
        .await?;
    Ok(name_rows(target, stage, &page.map, rows).await?.pop())
}
