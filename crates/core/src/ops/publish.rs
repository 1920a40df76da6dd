use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;

use super::Pipeline;
use super::steps::freeze::Frozen;
use crate::apply::{Applier, Strategy};
use crate::changeset::Selected;
use crate::commit::ConcurrentPurge;
use crate::inspect::Findings;
use crate::model::{Error, Refusal, Result, RunReport, Side};
use crate::ops::steps::context::RunContext;
use crate::ops::steps::generated::{deliver, generate, vet_whole};
use crate::ops::steps::open::{OpenPipeline, open_to_write};
use crate::ops::steps::progress_of_releases::lacking_releases;
use crate::ops::steps::publish_options::PublishOptions;
use crate::ops::steps::select::{select_pending, stage_selection};
use crate::ops::steps::target_run::TargetRun;
use crate::store::RunKind;

impl Pipeline {
    /// Applies the selected pending changes to the target, in one transaction unless they are to go in parts.
    pub async fn publish(&mut self, options: &PublishOptions) -> Result<RunReport> {
        if options.expect.is_some() && options.batch.is_some() {
            return Err(Error::Settings(
                "`--expect` is about one transaction. Leave out `--batch`.".into(),
            ));
        }
        let (mut whole, mut options) = (RunReport::default(), options.clone());
        let budget = options.max_errors.unwrap_or(self.settings().max_errors);
        loop {
            options.max_errors = Some(budget.less(whole.errors));
            let arguments = (&options, whole.runs.is_empty());
            match self
                .attempt(&arguments, |cx, (options, is_first)| {
                    Box::pin(publish(cx, options, *is_first))
                })
                .await
            {
                Ok(part) if part.leaves_more => whole = whole.with(part),
                Ok(part) if options.batch.is_none() && whole.runs.is_empty() => return Ok(part),
                Ok(part) => return Ok(whole.with(part)),
                Err(error) if options.batch.is_none() && whole.runs.is_empty() => {
                    return Err(error);
                }
                Err(Error::Unsettled { report, cause }) if !report.leaves_more => {
                    return Err(Error::Unsettled {
                        report: Box::new(whole.with(*report)),
                        cause,
                    });
                }
                Err(Error::Unsettled { report, cause }) => {
                    return Err(Error::Partly {
                        report: Box::new(whole.with(*report)),
                        cause,
                    });
                }
                Err(error) if whole.runs.is_empty() => return Err(error),
                Err(error) => {
                    return Err(Error::Partly {
                        report: Box::new(whole),
                        cause: Box::new(error),
                    });
                }
            }
        }
    }
}

async fn publish(
    cx: &mut RunContext,
    options: &PublishOptions,
    is_first: bool,
) -> Result<RunReport> {
    let record = cx.record(RunKind::Publish, options.message.clone());
    let pipeline = open_to_write(cx).await?;
    if let Some(report) = cx.take_committed() {
        return Ok(report);
    }
    if pipeline.is_shared {
        return publish_shared(cx, &pipeline, options, is_first).await;
    }
    if is_first && options.batch.is_some() {
        vet_whole(cx, &pipeline, options, true).await?;
    }
    let selector = select_pending(
        cx,
        &pipeline,
        &options.criteria,
        options.batch.map(NonZeroUsize::get),
    )
    .await?;
    let takes_everything = selector.takes_everything();
    let selection =
        stage_selection(cx, &pipeline, selector, &options.criteria, options.policy()).await?;
    let mut run = TargetRun {
        rules: options.rules(cx),
        ..TargetRun::covering(cx, &pipeline, selection, record)
    };
    if run.facts.selected.is_empty() {
        let applier = Applier {
            stage: &mut run.stage,
            rules: &run.rules,
            journal: None,
        };
        applier.vet(&mut cx.target, &Findings::default()).await?;
        let notes = run.facts.notes;
        return match options.require_changes && is_first {
            true => Err(Refusal::NothingSelected { notes }.into()),
            false => Ok(RunReport {
                notes,
                ..RunReport::default()
            }),
        };
    }
    let is_hopeful = !pipeline.follows_a_stop();
    // The source is busy while it is read, and idle while the target is written.
    let mut purge = match takes_everything && is_hopeful {
        true => start_purge(cx, &run.facts.selected).await?,
        false => None,
    };
    let outcome = run
        .write_with(cx, is_hopeful.then_some(Strategy::Optimistic), &mut purge)
        .await;
    ConcurrentPurge::abandon(&mut purge).await;
    outcome
}

/// One part of a publish to one of several targets: the first generated release that it lacks, or else a new one.
async fn publish_shared(
    cx: &mut RunContext,
    pipeline: &OpenPipeline,
    options: &PublishOptions,
    is_first: bool,
) -> Result<RunReport> {
    let (store, name) = (
        &pipeline.catalogs.stores.source,
        cx.endpoints.target_name.clone(),
    );
    if let Some(release) = lacking_releases(&mut cx.source, store, &name)
        .await?
        .first()
    {
        if cx.endpoints.awaited_target(release).is_some() && !is_first {
            return Ok(RunReport::default());
        }
        let earlier = PublishOptions {
            expect: None,
            message: None,
            ..options.clone()
        };
        return deliver(cx, pipeline, release, &earlier, true).await;
    }

    let Frozen {
        release,
        notes,
        leaves_more,
    } = generate(cx, pipeline, options, is_first).await?;
    // Another target's run may have frozen the changes meanwhile.
    match (
        lacking_releases(&mut cx.source, store, &name)
            .await?
            .first(),
        release,
    ) {
        (Some(first), own) => {
            let leaves_more = leaves_more || own.is_some_and(|own| own.id != first.id);
            let mut report = deliver(cx, pipeline, first, options, leaves_more).await?;
            report.notes.extend(notes);
            Ok(report)
        }
        (None, _) if options.require_changes && is_first => {
            Err(Refusal::NothingSelected { notes }.into())
        }
        (None, _) => Ok(RunReport {
            notes,
            ..RunReport::default()
        }),
    }
}

async fn start_purge(
    cx: &mut RunContext,
    selected: &[Selected],
) -> Result<Option<ConcurrentPurge>> {
    let endpoints = cx.endpoints.clone();
    if endpoints.last_purge_was_rolled_back.load(Ordering::Relaxed) {
        return Ok(None);
    }
    let purge = ConcurrentPurge::start(&mut cx.source, selected, async move {
        endpoints.connect(Side::Source).await
    })
    .await?;
    cx.endpoints
        .last_purge_was_rolled_back
        .store(purge.is_some(), Ordering::Relaxed);
    Ok(purge)
}
