//! The two ends of a run's transaction on the target: a commit with its record, or a stop with its exceptions.

use std::sync::Arc;

use async_trait::async_trait;

use super::context::{Endpoints, RunContext};
use super::stop::{Tense, why_stopped};
use super::target_run::RunFacts;
use super::undoing::Undoing;
use crate::adapter::{Connection, Transaction};
use crate::apply::{Applied, Recorder, Rules};
use crate::commit::{ConcurrentPurge, Downstream, Holding, InDoubtCommit, Ledger};
use crate::inspect::{Findings, Outcome};
use crate::mapping::SourceTable;
use crate::model::{Counts, Error, EventKind, Result, RowId, RunReport};
use crate::sql;
use crate::sql::Sql;
use crate::stage::Stage;
use crate::store::{Pair, Pairing, Resolution, RunKind, RunOutcome};

/// A run that has committed, and both sides' records as it left them.
pub(crate) struct Committed {
    pub report: RunReport,
    pub pair: Pair,
}

pub(crate) struct RunRecorder<'a> {
    facts: &'a RunFacts<'a>,
    rules: &'a Rules,
    source: &'a mut Connection,
    commit: &'a mut Option<InDoubtCommit>,
    purge: &'a mut Option<ConcurrentPurge>,
    endpoints: &'a Endpoints,
    downstream: &'a mut Downstream,
    /// The rows do not go straight from the source into their tables.
    pub has_stage: bool,
    /// Of the transaction in hand.
    ledger: Ledger<'a>,
    /// The conflicts that this transaction has recorded as forced or ignored, each with its exception.
    overridden: Vec<(RowId, i64)>,
}

fn new_ledger<'a>(facts: &'a RunFacts<'a>, endpoints: &'a Endpoints) -> Ledger<'a> {
    let pipeline = facts.pipeline;
    let mut ledger = Ledger::new(
        pipeline.store(),
        &pipeline.captures,
        &facts.selected,
        &pipeline.pair.target,
        facts.record.kind == RunKind::Load,
    );
    ledger.holding = facts.holding.clone();
    ledger.embargo = &endpoints.settings.embargo;
    ledger
}

impl<'a> RunRecorder<'a> {
    /// Gives the target's connection back, for the applier to write with.
    pub(crate) fn new(
        facts: &'a RunFacts<'a>,
        rules: &'a Rules,
        cx: &'a mut RunContext,
        purge: &'a mut Option<ConcurrentPurge>,
        downstream: &'a mut Downstream,
    ) -> (Self, &'a mut Connection) {
        let RunContext {
            source,
            target,
            commit,
            endpoints,
            ..
        } = cx;
        (
            Self {
                facts,
                rules,
                source,
                commit,
                purge,
                endpoints,
                downstream,
                has_stage: true,
                ledger: new_ledger(facts, endpoints),
                overridden: Vec::new(),
            },
            target,
        )
    }

    /// Records the rows that are held, and what is to become of each covered entry.
    async fn record_entries(
        &mut self,
        target: &mut Connection,
        stage: &Stage,
        findings: &Findings,
    ) -> Result<()> {
        let (pipeline, store) = (self.facts.pipeline, self.facts.pipeline.store());
        let has_failed = |row: &RowId| {
            findings
                .faults
                .get(row)
                .is_some_and(|it| matches!(it.outcome, Outcome::Hold | Outcome::Accept))
        };
        let failed = self
            .overridden
            .iter()
            .filter(|(row, _)| has_failed(row))
            .map(|(_, exception)| *exception);
        store.retract(target, failed.collect()).await?;
        let released = self.ledger.mark_processed(self.source, target).await?;
        self.ledger.leave_tombstones(self.source, target).await?;
        let rows = findings
            .with(Outcome::Hold)
            .chain(findings.with(Outcome::Accept))
            .collect();
        self.ledger
            .record(self.source, target, stage, findings, rows, false)
            .await?;
        self.ledger
            .cover(self.source, target, self.purge.as_ref())
            .await?;
        if pipeline.pair.target.last_exception > 0 {
            let superseded_exceptions = self
                .ledger
                .superseded_exceptions(self.source, target)
                .await?;
            let resolution = if self.facts.record.kind == RunKind::Discard {
                Resolution::Discarded
            } else {
                Resolution::Retried
            };
            store
                .resolve(
                    target,
                    pipeline.next_run(),
                    self.superseded(stage, released, superseded_exceptions),
                    resolution,
                )
                .await?;
        }
        Ok(())
    }

    /// The exceptions whose changes this run has taken up: released holds, and what stopped earlier runs.
    fn superseded(
        &self,
        stage: &Stage,
        released: impl IntoIterator<Item = i64>,
        superseded_exceptions: Vec<i64>,
    ) -> Sql {
        let (facts, store) = (self.facts, self.facts.pipeline.store());
        let whole = facts
            .selected
            .iter()
            .filter(|selected| selected.all_pending)
            .map(|selected| &selected.capture.table);
        let is_copy = matches!(facts.record.kind, RunKind::Load | RunKind::Repair)
            || facts.release.is_some() && facts.undoing.is_none();
        let copied = stage
            .tables
            .iter()
            .filter(|_| is_copy)
            .map(|staged| &staged.map.source);
        let labels = |tables: Vec<&Arc<SourceTable>>| {
            let labels: Vec<_> = tables
                .iter()
                .map(|table| vec![table.label.as_str().into()])
                .collect();
            store.dialect.among([sql!("subname")], &labels)
        };
        Sql::any([
            store.one_of("hold_id", released),
            store.one_of(
                "exception_id",
                facts.asked.iter().copied().chain(superseded_exceptions),
            ),
            sql!(
                "(hold_id IS NULL AND ({whole} OR src_commit_lsn IS NULL AND {copied}))",
                whole = labels(whole.collect()),
                copied = labels(copied.collect())
            ),
        ])
    }
}

#[async_trait]
impl Recorder for RunRecorder<'_> {
    type Output = Committed;

    /// An undo's changes come from its journal, and a release's from its stored rows.
    fn origin(&mut self) -> Option<&mut Connection> {
        (self.facts.undoing.is_none() && self.facts.release.is_none()).then_some(&mut *self.source)
    }

    /// A held row keeps its entries, so none may be purged.
    async fn expect_failures(&mut self, _target: &mut Connection) -> Result<()> {
        ConcurrentPurge::abandon(self.purge).await;
        Ok(())
    }

    async fn begin(&mut self, transaction: &mut Transaction<'_>) -> Result<()> {
        (self.ledger, self.overridden) = (new_ledger(self.facts, self.endpoints), Vec::new());
        self.downstream.begin(transaction).await
    }

    /// Records what the run overrides or takes back, while the target still has those rows.
    async fn before_writing(
        &mut self,
        transaction: &mut Transaction<'_>,
        stage: &Stage,
        findings: &Findings,
    ) -> Result<()> {
        let mut rows: Vec<RowId> = findings
            .with(Outcome::Force)
            .chain(findings.with(Outcome::Ignore))
            .collect();
        rows.sort_unstable();
        self.overridden = rows
            .iter()
            .copied()
            .zip(self.ledger.last_exception + 1..)
            .collect();
        self.ledger
            .record(self.source, transaction, stage, findings, rows, false)
            .await?;
        if let Some(Undoing { holds, .. }) = &self.facts.undoing {
            let rows = holds.with(Outcome::Hold).collect();
            self.ledger
                .record(self.source, transaction, stage, holds, rows, false)
                .await?;
        }
        Ok(())
    }

    async fn commit(
        &mut self,
        mut transaction: Transaction<'_>,
        stage: &Stage,
        mut written: Applied,
    ) -> Result<Committed> {
        let (facts, pipeline) = (self.facts, self.facts.pipeline);
        transaction.progress.begin("committing", None);
        self.record_entries(&mut transaction, stage, &written.findings)
            .await?;
        self.source.rollback().await?;
        let (run, exceptions) = (
            Some(pipeline.next_run()),
            std::mem::take(&mut self.ledger.shown),
        );
        let mut report = RunReport {
            run,
            exceptions,
            ..facts.report(stage, &written.findings)
        };
        if let Some(undoing) = &facts.undoing {
            undoing.finish(&mut transaction, &mut report).await?;
            let (store, by) = (pipeline.store(), pipeline.next_run());
            undoing.record(&mut transaction, store, by).await?;
            undoing.record_rows(&mut transaction, store, by).await?;
        }
        if let Holding::InRelease(_, since) = &facts.holding {
            for journal in &mut written.journaled {
                let own = since
                    .iter()
                    .filter(|((table, _), _)| journal.source.as_ref() == Some(table));
                journal.held_since = own
                    .map(|((_, key), release)| (key.clone(), *release))
                    .collect();
            }
        }
        pipeline
            .store()
            .record_run(
                &mut transaction,
                &facts.record,
                RunOutcome::Committed,
                &report,
                &written.journaled,
            )
            .await?;
        report.notes.extend(written.warnings);
        self.downstream
            .relabel(&mut transaction, stage, &self.endpoints.user)
            .await?;
        for delivery in facts.release.iter().flat_map(|release| &release.deliveries) {
            pipeline.store().put(&mut transaction, delivery).await?;
        }
        if pipeline.pair.has_releases() {
            let event = facts.event(if facts.undoing.is_some() {
                EventKind::RunUndone
            } else {
                EventKind::RunPublished
            });
            self.endpoints
                .record_run(
                    &mut transaction,
                    pipeline.store(),
                    event,
                    &report,
                    Some(stage).filter(|_| self.has_stage),
                )
                .await?;
        }
        let mut pair = pipeline.pair.clone();
        pipeline
            .catalogs
            .stores
            .prepare_commit(
                &mut transaction,
                self.source,
                &mut pair,
                self.ledger.last_exception,
            )
            .await?;
        InDoubtCommit::commit(self.commit, transaction, facts.record.started, &report).await?;
        Ok(Committed { report, pair })
    }

    /// Records the exceptions in a transaction of their own.
    async fn stop(
        &mut self,
        target: &mut Connection,
        stage: &Stage,
        findings: Findings,
    ) -> Result<Committed> {
        let (facts, pipeline) = (self.facts, self.facts.pipeline);
        if let Some(undoing) = &facts.undoing {
            return Err(undoing.refusal(target, stage, &findings).await?.into());
        }
        let (mut transaction, mut ledger) = (
            target.transaction().await?,
            new_ledger(facts, self.endpoints),
        );
        let rows = findings
            .with(Outcome::Stop)
            .chain(findings.with(Outcome::Hold))
            .collect();
        ledger
            .record(self.source, &mut transaction, stage, &findings, rows, true)
            .await?;
        let whole = facts.report(stage, &findings);
        let counts = Counts {
            conflicts: whole.counts.conflicts,
            ..Counts::default()
        };
        let run = ledger.has_new_exceptions.then_some(pipeline.next_run());
        let report = RunReport {
            run,
            entries: whole.entries,
            counts,
            exceptions: ledger.shown,
            ..RunReport::default()
        };
        if let Some(last_run) = run {
            let before = &pipeline.pair.target;
            pipeline
                .store()
                .record_run(
                    &mut transaction,
                    &facts.record,
                    RunOutcome::Stopped,
                    &report,
                    &[],
                )
                .await?;
            let after = Pairing {
                last_run,
                last_exception: ledger.last_exception,
                ..before.clone()
            };
            pipeline
                .store()
                .advance(&mut transaction, &mut before.clone(), after)
                .await?;
            transaction.commit().await?;
        }
        let message = why_stopped(facts.record.kind, self.rules, stage, &findings, Tense::Past);
        Err(Error::Stopped {
            message,
            report: Box::new(report),
        })
    }
}
