//! What an undo stages, and what it does that other runs do not.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::obstacles::{Obstacles, obstacles};
use crate::adapter::{Connection, Fields, Query};
use crate::apply::{Applier, Rules};
use crate::changeset::RowOf;
use crate::inspect::{Detail, Families, Fault, Findings, Outcome, Policy};
use crate::mapping::{Catalog, Mapping};
use crate::model::{
    Action, Column, ConflictAction, Counts, Error, Generation, Ident, Key, Limit, Reason, Refusal,
    Result, RowId, RunReport, Spans, Table, TableCounts, TableName,
};
use crate::sql;
use crate::sql::Sql;
use crate::stage::{ROW, SOURCE_KEY, Stage, Staged, journal_number};
use crate::store::Store;
use crate::store::journal::{IMAGE, Journaled, NUMBER, RUN, Restored, UNDONE, typed_journal};

pub(crate) struct Undoing {
    run: i64,
    /// The staged rows that stand for changes of the source, each to be held.
    pub holds: Findings,
    /// The run's journals, as the history lists them.
    listed: Vec<Journaled>,
    /// By the position of the table in the stage.
    journals: Vec<StagedJournal>,
    /// Each staged row's number in its journal, and its key on the source.
    rows: Vec<JournalRow>,
    /// The rows that this undo leaves as the run wrote them.
    left: HashSet<RowId>,
    keyless: Vec<Keyless>,
}

struct StagedJournal {
    name: TableName,
    /// Its position in `listed`.
    entry: usize,
}

#[derive(Clone, Default)]
struct JournalRow {
    table: usize,
    number: i64,
    key: Option<u128>,
}

/// A table without a key, and the INSERT that brings back what cascaded away from it.
struct Keyless {
    table: String,
    insert: Sql,
}

/// Where a run's journals are: on the side that it wrote to.
pub(crate) struct Journals<'a> {
    pub store: &'a Store,
    pub catalog: &'a Catalog,
    pub run: i64,
    pub tables: &'a [Journaled],
}

impl Journals<'_> {
    /// One journaled table, and its journal.
    pub(crate) async fn open<'m>(
        &self,
        writer: &mut Connection,
        mapping: &'m Mapping,
        entry: &Journaled,
    ) -> Result<(&'m Table, Table)> {
        let journal = self
            .catalog
            .find(&self.store.own(Ident::new(&entry.journal)))
            .cloned();
        let journal = writer.describe(&Vec::from_iter(journal)).await?.pop();
        let (name, run) = (entry.table_name(), self.run);
        let source = mapping.of(&name).map(|map| &map.source.label);
        let table = mapping
            .table(&name)
            .filter(|_| entry.source.is_none() || entry.source.as_ref() == source);
        let table = table.ok_or_else(|| {
            Error::Refused(format!(
                "run {run} wrote to {name}, which the pipeline no longer reaches. Put it back \
                 first."
            ))
        })?;
        Ok((
            table,
            journal.ok_or_else(|| {
                Error::damaged(&format!("the journal {}", entry.journal), "it is gone")
            })?,
        ))
    }
}

/// Stages the opposite of what is left of a run.
pub(crate) async fn stage_reversal(
    writer: &mut Connection,
    mut mapping: Mapping,
    journals: Journals<'_>,
) -> Result<(Stage, Undoing)> {
    let (run, mut reversals, mut keyless) = (journals.run, Vec::new(), Vec::new());
    for (index, entry) in journals.tables.iter().enumerate() {
        let (table, journal) = journals.open(writer, &mapping, entry).await?;
        match mapping.reversal(table, &journal) {
            Some(map) => reversals.push((Arc::new(map), journal.name, index)),
            None => keyless.push(Keyless {
                table: entry.table.clone(),
                insert: reinsertion(writer, table, &journal, run),
            }),
        }
    }
    mapping.tables.retain(|map| {
        reversals
            .iter()
            .all(|(reversal, ..)| reversal.target.name != map.target.name)
    });
    mapping
        .tables
        .extend(reversals.iter().map(|(map, ..)| map.clone()));
    let mut stage = Stage::new(Arc::new(mapping));
    let mut undoing = Undoing {
        run,
        holds: Findings::default(),
        listed: journals.tables.to_vec(),
        journals: Vec::new(),
        rows: Vec::new(),
        left: HashSet::new(),
        keyless,
    };
    for (position, (map, name, entry)) in reversals.into_iter().enumerate() {
        stage.reverse(writer, &map, &name, run).await?;
        stage.tables[position]
            .labels
            .clone_from(&journals.tables[entry].labels);
        undoing
            .rows
            .resize(stage.actions.len(), JournalRow::default());
        undoing
            .learn(writer, &stage.tables[position], position)
            .await?;
        undoing.journals.push(StagedJournal { name, entry });
    }
    undoing.holds.families = Families::read(writer, &stage).await?.of_staged();
    Ok((stage, undoing))
}

fn reinsertion(target: &Connection, table: &Table, journal: &Table, run: i64) -> Sql {
    let is_written = |column: &&Column| {
        !matches!(
            column.generation,
            Generation::Computed | Generation::SealedIdentity
        ) && journal.columns.iter().any(|copy| copy.name == column.name)
    };
    let columns: Vec<Column> = table.columns.iter().filter(is_written).cloned().collect();
    let rows = sql!(
        "SELECT {columns} FROM {journal} j WHERE {RUN} = {run}",
        columns = Sql::list(&columns),
        journal = typed_journal(target.dialect.as_ref(), &journal.name, table, |it| {
            is_written(&it)
        }),
        RUN,
        run
    );
    target.dialect.insert(table, &columns, &rows)
}

impl Undoing {
    /// Notes where a table's rows came from, and which of their columns the run changed.
    async fn learn(
        &mut self,
        writer: &mut Connection,
        staged: &Staged,
        table: usize,
    ) -> Result<()> {
        let payload = Vec::from_iter(staged.map.columns.iter().enumerate().filter(|(_, it)| {
            staged
                .map
                .payload()
                .any(|own| own.target.name == it.target.name)
        }));
        let changed = payload.iter().map(|(_, it)| {
            let same = staged
                .dialect
                .same(&it.target.of("s"), &it.target.of("i"), &it.target.ty);
            sql!(", {flag}", flag = Sql::flag(sql!("NOT {same}", same)))
        });
        let query = sql!(
            "SELECT s.{ROW}, {number}, s.{SOURCE_KEY}{changed} FROM {name} s{images}",
            ROW,
            SOURCE_KEY,
            number = journal_number("s"),
            changed = Sql::join(changed, ""),
            name = staged.name,
            images = staged.images.as_ref().map(|images| sql!(
                " LEFT JOIN {images} i ON {on}",
                images,
                on = staged.same_location("i", "s")
            )),
        );
        let mut known: HashSet<Arc<[usize]>> = HashSet::new();
        let note = |mut row: Fields| {
            let (id, number, key) = (row.count() as RowId, row.int(), row.optional_text());
            let columns: Arc<[usize]> = payload
                .iter()
                .filter(|_| row.flag())
                .map(|(position, _)| *position)
                .collect();
            let columns = known.get(&columns).cloned().unwrap_or(columns);
            known.insert(columns.clone());
            let detail = Detail::Undone {
                run: self.run,
                columns,
            };
            self.holds.faults.extend(key.is_some().then_some((
                id,
                Fault {
                    reason: Reason::Undone,
                    outcome: Outcome::Hold,
                    detail,
                    is_error: false,
                },
            )));
            self.rows[id as usize] = JournalRow {
                table,
                number,
                key: key.map(|key| Key::stored(key).digest()),
            };
            Ok(())
        };
        writer.for_each(&Query::integers(query, 2), note).await
    }

    async fn leave(
        &mut self,
        writer: &mut Connection,
        stage: &mut Stage,
        rows: Vec<RowId>,
    ) -> Result<()> {
        for position in 0..self.journals.len() {
            let own = Vec::from_iter(
                rows.iter()
                    .copied()
                    .filter(|row| self.rows[*row as usize].table == position),
            );
            stage.omit(writer, position, &own).await?;
        }
        rows.iter()
            .for_each(|row| drop(self.holds.faults.remove(row)));
        self.left.extend(rows);
        Ok(())
    }

    /// Keeps the changes of some tables, or of the `named` rows, with the rest of their families.
    pub(crate) async fn narrow(
        &mut self,
        writer: &mut Connection,
        stage: &mut Stage,
        tables: &[&str],
        named: &[RowOf],
    ) -> Result<()> {
        let mut families = Families::read(writer, stage).await?;
        let numbers = Vec::from_iter(
            named
                .iter()
                .map(|row| families.add(&row.map, row.key.clone())),
        );
        families.complete(None, writer).await?;
        let (of_staged, keys): (HashMap<RowId, usize>, HashSet<u128>) = (
            families.of_staged(),
            named
                .iter()
                .map(|row| Key::new(&row.key.values).digest())
                .collect(),
        );
        let is_asked = |row: &RowId| {
            let JournalRow { table, key, .. } = &self.rows[*row as usize];
            tables.contains(&stage.tables[*table].map.source.label.as_str())
                && (named.is_empty() || key.is_some_and(|key| keys.contains(&key)))
        };
        let changes = || self.holds.faults.keys().copied();
        let asked = changes()
            .filter(is_asked)
            .filter_map(|row| of_staged.get(&row).copied());
        let chosen: HashSet<usize> = asked
            .chain(numbers.into_iter().map(|number| families.of(number)))
            .collect();
        let others = changes().filter(|row| {
            !is_asked(row)
                && of_staged
                    .get(row)
                    .is_none_or(|family| !chosen.contains(family))
        });
        let others = Vec::from_iter(others);
        if others.len() == self.holds.faults.len() {
            return Err(Error::Refused(format!(
                "run {0} has no such change left to undo. `stageprop history {0} --rows` lists \
                 its rows.",
                self.run
            )));
        }
        self.leave(writer, stage, others).await
    }

    /// Tries the undo, and leaves out the rows that came by a cascade and cannot come back yet.
    /// If it is `partial`, it leaves out the changes that fail too, and gives them.
    pub(crate) async fn leave_what_fails(
        &mut self,
        writer: &mut Connection,
        stage: &mut Stage,
        rules: &Rules,
        partial: bool,
    ) -> Result<Obstacles> {
        let on_conflict = rules
            .conflicts
            .on_conflict
            .filter(|it| *it == ConflictAction::Force)
            .or(Some(ConflictAction::Hold));
        let lenient = Rules {
            conflicts: Policy {
                on_conflict,
                ..rules.conflicts
            },
            max_errors: Limit::Unlimited,
            max_deletes: Limit::Unlimited,
            ..rules.clone()
        };
        let mut findings = Applier {
            stage,
            rules: &lenient,
            journal: None,
        }
        .try_out(writer, None)
        .await?;
        findings.faults.retain(|row, fault| {
            fault.outcome == Outcome::Hold && (partial || !self.holds.faults.contains_key(row))
        });
        let failed = Vec::from_iter(findings.faults.keys().copied());
        findings
            .faults
            .retain(|row, _| self.holds.faults.contains_key(row) || self.left.is_empty());
        let found = obstacles(writer, stage, &findings, "after the run").await?;
        self.leave(writer, stage, failed).await?;
        Ok(Obstacles {
            total: findings.faults.len() as u64,
            ..found
        })
    }

    /// Nothing of the run will be left.
    pub(crate) fn is_whole(&self) -> bool {
        self.left.is_empty()
    }

    pub(crate) fn has_work(&self, stage: &Stage) -> bool {
        self.left.is_empty() || stage.actions.iter().any(|action| *action != Action::Skip)
    }

    /// The last writes of the undo, which `report` is of.
    pub(crate) async fn finish(
        &self,
        writer: &mut Connection,
        report: &mut RunReport,
    ) -> Result<()> {
        if !self.left.is_empty() {
            return self.mark_undone(writer).await;
        }
        for Keyless { table, insert } in &self.keyless {
            let counts = Counts {
                inserted: writer.execute(insert).await?,
                ..Counts::default()
            };
            report.counts += counts;
            report.tables.push(TableCounts {
                table: table.clone(),
                counts,
            });
        }
        Ok(())
    }

    /// The numbers in its journal of the rows of one table that this undo puts back.
    fn restored(&self, table: usize) -> Spans {
        (0..)
            .zip(&self.rows)
            .filter(|(id, row)| row.table == table && !self.left.contains(id))
            .map(|(_, row)| row.number)
            .collect()
    }

    /// Keeps the next undo of the run away from the rows that this one has put back.
    async fn mark_undone(&self, writer: &mut Connection) -> Result<()> {
        for (position, journal) in self.journals.iter().enumerate() {
            let numbers = self.restored(position);
            let is_done = writer
                .dialect
                .within(&sql!("{NUMBER}", NUMBER), numbers.as_slice());
            let statement = sql!(
                "UPDATE {journal} SET {IMAGE} = {IMAGE} + {UNDONE} WHERE {RUN} = {run} AND {IMAGE} < {UNDONE} AND {is_done}",
                journal = journal.name,
                IMAGE,
                UNDONE,
                RUN,
                run = self.run,
                is_done,
            );
            writer.execute(&statement).await?;
        }
        Ok(())
    }

    /// Notes in the history that the run is undone, if nothing of it is left.
    pub(crate) async fn record(
        &self,
        target: &mut Connection,
        store: &Store,
        by: i64,
    ) -> Result<()> {
        if self.left.is_empty() {
            store.record_undoing(target, self.run, by).await
        } else {
            Ok(())
        }
    }

    /// Notes in the history which rows a partial undo has put back, for the audit trail of a row.
    pub(crate) async fn record_rows(
        &self,
        target: &mut Connection,
        store: &Store,
        by: i64,
    ) -> Result<()> {
        if self.is_whole() {
            return Ok(());
        }
        let mut listed = self.listed.clone();
        for (position, journal) in self.journals.iter().enumerate() {
            let rows = self.restored(position);
            if !rows.as_slice().is_empty() {
                listed[journal.entry].restored.push(Restored { by, rows });
            }
        }
        store.record_journals(target, self.run, &listed).await
    }

    /// An undo that cannot be done records nothing, so the message names the rows.
    pub(crate) async fn refusal(
        &self,
        writer: &mut Connection,
        stage: &Stage,
        findings: &Findings,
    ) -> Result<Refusal> {
        let Obstacles { total, rows } = obstacles(writer, stage, findings, "after the run").await?;
        Ok(Refusal::UndoBlocked {
            run: self.run,
            total,
            rows,
            edited: findings.with(Outcome::Stop).next().is_some(),
        })
    }
}
