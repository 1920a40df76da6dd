mod copy;
mod shared;

use std::num::NonZeroUsize;
use std::sync::Arc;

use self::copy::{load_directly, load_staged};
use self::shared::{load_shared, note_loaded};
use crate::mapping::{
    Blueprint, Brief, Catalog, Mapping, SourceTable, blueprint, faulty_conditions,
};
use crate::model::{Error, Limit, LoadReport, Refusal, Result, RunReport};
use crate::ops::Pipeline;
use crate::ops::steps::approvals::refuse_if_approval_needed;
use crate::ops::steps::catalogs::{Catalogs, read_catalogs, read_mapping, sound_mapping};
use crate::ops::steps::context::RunContext;
use crate::ops::steps::create_tables::build;
use crate::ops::steps::load_checkpoints::clear_checkpoints;
use crate::ops::steps::open::{OpenPipeline, open_locked};
use crate::ops::steps::stage_tables::TableLoad;
use crate::sql;
use crate::store::RunKind;

const MOST_STREAMS: usize = 64;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Only these; all enabled tables if it is empty.
    pub tables: Vec<String>,
    /// Create the tables that the target lacks.
    pub create_tables: bool,
    /// Make a table that has rows equal to the source.
    pub replace: bool,
    /// Only count the rows and design the tables.
    pub dry_run: bool,
    pub max_errors: Option<Limit>,
    /// How many ranges of a table's keys are copied at once. The default is one.
    pub streams: Option<NonZeroUsize>,
    /// Set the indexes and constraints of empty tables aside meanwhile. In one stream it stages nothing, and so cannot resume.
    pub fast: bool,
}

impl LoadOptions {
    pub(crate) fn streams(&self) -> usize {
        self.streams.map_or(1, NonZeroUsize::get)
    }
}

impl Pipeline {
    /// Makes whole tables equal to one snapshot of the source, in one transaction, while the source stays writable.
    ///
    /// After a crash, the same load goes on from the ranges of keys that it had staged.
    pub async fn load(&mut self, options: &LoadOptions) -> Result<LoadReport> {
        if options.streams() > MOST_STREAMS {
            return Err(Error::Settings(format!(
                "a load takes at most {MOST_STREAMS} streams. Lower `--streams`."
            )));
        }
        match options.dry_run {
            true => {
                self.attempt(options, |cx, options| Box::pin(dry_run(cx, options)))
                    .await
            }
            false => {
                self.attempt(options, |cx, options| Box::pin(load(cx, options)))
                    .await
            }
        }
    }
}

async fn load(cx: &mut RunContext, options: &LoadOptions) -> Result<LoadReport> {
    let record = cx.record(RunKind::Load, None);
    let mut pipeline = open_locked(cx).await?;
    if let Some(run) = cx.take_committed() {
        note_loaded(cx, &pipeline).await?;
        return Ok(report(Blueprint::default(), run));
    }
    let name = &cx.endpoints.target_name;
    if !options.tables.is_empty()
        && pipeline
            .member(name)
            .is_some_and(|member| member.awaits_load)
    {
        return Err(Error::Refused(format!(
            "{name} takes no release until all its tables are loaded together. Leave out \
             `--table`."
        )));
    }
    let tables = pipeline.catalogs.chosen(&options.tables)?;
    let blueprint = design(cx, &pipeline.catalogs, &tables, options).await?;
    if !blueprint.tables.is_empty() {
        build(cx, &blueprint).await?;
        pipeline.catalogs.target = Catalog::read(&mut cx.target).await?;
    }
    let mapping = if blueprint.tables.is_empty() && options.tables.is_empty() {
        Error::all_of(pipeline.mapping.problems.clone())?;
        pipeline.mapping.clone()
    } else {
        sound_mapping(cx, &pipeline.catalogs.target, &tables).await?
    };
    let loads = match table_loads(cx, &mapping, options).await {
        Err(refusal) if refusal.is_refusal() => {
            return finish_last_load(cx, &pipeline, &mapping)
                .await?
                .ok_or(refusal);
        }
        loads => loads?,
    };
    if pipeline.is_shared {
        return Ok(report(
            blueprint,
            load_shared(cx, &pipeline, mapping, &loads, record, options).await?,
        ));
    }
    if !is_first_load(cx, &pipeline, &loads).await? {
        refuse_if_approval_needed(cx, &pipeline)?;
    }
    if options.fast
        && options.streams() == 1
        && let Some(run) =
            load_directly(cx, &pipeline, mapping.clone(), &loads, record.clone()).await?
    {
        return Ok(report(blueprint, run));
    }
    let outcome = load_staged(cx, &pipeline, mapping, &loads, record, options).await;
    // After a failure of a database, what is staged stays for the next attempt.
    if outcome
        .as_ref()
        .err()
        .is_none_or(|error| error.is_refusal() || matches!(error, Error::Stopped { .. }))
    {
        cx.target.rollback().await?;
        clear_checkpoints(&mut cx.target, pipeline.store()).await?;
    }
    outcome.map(|loaded| LoadReport {
        resumed: loaded.resumed,
        ..report(blueprint, loaded.run)
    })
}

async fn is_first_load(
    cx: &mut RunContext,
    pipeline: &OpenPipeline,
    loads: &[TableLoad],
) -> Result<bool> {
    let labels = Vec::from_iter(loads.iter().map(|load| load.map.source.label.as_str()));
    let needs_answer = pipeline.policy.needed(cx.settings()) > 0;
    Ok(loads.iter().all(|load| load.onto_empty)
        && !(needs_answer
            && pipeline
                .store()
                .has_written(&mut cx.target, &labels)
                .await?))
}

/// The report of a load that committed, and was killed before it could say so.
async fn finish_last_load(
    cx: &mut RunContext,
    pipeline: &OpenPipeline,
    mapping: &Mapping,
) -> Result<Option<LoadReport>> {
    let store = &pipeline.catalogs.stores.target;
    let was_cut_short =
        pipeline.was_recovered || !store.checkpoints(&mut cx.target).await?.is_empty();
    let last = store.runs(&mut cx.target, None, 1).await?.pop();
    let Some(last) =
        last.filter(|run| was_cut_short && run.kind == "load" && run.outcome == "committed")
    else {
        return Ok(None);
    };
    for map in &mapping.tables {
        let was_loaded = last
            .tables
            .iter()
            .any(|table| table.table == map.source.label);
        if !was_loaded && cx.source.any(map.source.rows()).await? {
            return Ok(None);
        }
    }
    note_loaded(cx, pipeline).await?;
    let notes = vec![format!(
        "run {} had committed before it was cut short, and is now finished.",
        last.run
    )];
    let run = RunReport {
        run: Some(last.run),
        counts: last.counts,
        tables: last.tables,
        notes,
        ..RunReport::default()
    };
    Ok(Some(report(Blueprint::default(), run)))
}

async fn dry_run(cx: &mut RunContext, options: &LoadOptions) -> Result<LoadReport> {
    let catalogs = read_catalogs(cx).await?;
    Error::all_of(catalogs.source.problems.clone())?;
    let tables = catalogs.chosen(&options.tables)?;
    Error::all_of(faulty_conditions(&mut cx.source, &tables).await?)?;
    let blueprint = design(cx, &catalogs, &tables, options).await?;
    let mapping = read_mapping(cx, &catalogs.target, &tables).await?;
    if blueprint.tables.is_empty() {
        Error::all_of(mapping.problems.clone())?;
    }
    table_loads(cx, &mapping, options).await?;
    let mut report = report(blueprint, RunReport::default());
    for table in &tables {
        report.rows += cx.source.count_rows(table.rows()).await?;
    }
    Ok(report)
}

async fn design(
    cx: &mut RunContext,
    catalogs: &Catalogs,
    tables: &[Arc<SourceTable>],
    options: &LoadOptions,
) -> Result<Blueprint> {
    match options.create_tables {
        true => {
            blueprint(
                &mut cx.source,
                &mut cx.target,
                &cx.endpoints.settings,
                Brief {
                    tables: &catalogs.source.tables,
                    wanted: tables,
                    dropped: None,
                },
            )
            .await
        }
        false => Ok(Blueprint::default()),
    }
}

/// Refuses the tables that have rows, unless they are to be replaced.
async fn table_loads(
    cx: &mut RunContext,
    mapping: &Mapping,
    options: &LoadOptions,
) -> Result<Vec<TableLoad>> {
    let mut loads = Vec::new();
    for map in &mapping.tables {
        loads.push(TableLoad {
            map: map.clone(),
            onto_empty: !cx
                .target
                .any(sql!("{table}", table = map.target.name))
                .await?,
        });
    }
    let tables = Vec::from_iter(
        loads
            .iter()
            .filter(|it| !it.onto_empty && !options.replace)
            .map(|it| it.map.target.name.to_string()),
    );
    if tables.is_empty() {
        Ok(loads)
    } else {
        Err(Refusal::TablesNotEmpty { tables }.into())
    }
}

fn report(blueprint: Blueprint, run: RunReport) -> LoadReport {
    LoadReport {
        rows: run.counts.inserted + run.counts.updated,
        rejected: run.counts.held,
        resumed: 0,
        statements: blueprint
            .statements
            .iter()
            .map(ToString::to_string)
            .collect(),
        left_out: blueprint.left_out,
        run,
    }
}
