use super::install::install_or_keep;
use crate::ops::steps::audit::record_alone;
use crate::ops::steps::create_tables::build;

use super::pipeline::Pipeline;
use crate::changelog::Op;
use crate::mapping::{Blueprint, Brief, Catalog, Dropped, SourceTable, blueprint, target_name};
use crate::model::{
    AuditEvent, Error, EventKind, InstallReport, Result, SchemaReport, Side, abridged, plural,
};
use crate::ops::steps::catalogs::{Catalogs, read_captures, read_catalogs, read_mapping};
use crate::ops::steps::context::RunContext;
use crate::ops::steps::installing::{capture_ddl, follow_migrations, replace_capture};
use crate::ops::steps::open::{lock, read_pair, recover};
use crate::sql;
use crate::sql::Sql;

const PUBLISHING_WAITS: &str = "edits are still captured, and publishing waits. After the \
    migration, run `stageprop schema apply`, or `stageprop install` if the target has been \
    migrated too.";
const NO_OLD_VALUES: &str = "meanwhile, old values are not logged, so a row that is updated will \
    be published as a conflict. Keep the time short.";
const NO_KEYS: &str = "if a table whose key is to change is edited meanwhile, all its rows will \
    be queued afterwards, under the filters of those edits. If the key's columns are only \
    renamed, list their old names in the table's `former_key` setting.";
const NO_CASCADES: &str = "meanwhile, a row that a cascade or a REPLACE removes may go unseen. \
    `stageprop verify` finds it afterwards.";

impl Pipeline {
    /// The DDL that the target needs to take all that the source publishes. It changes nothing.
    pub async fn plan_schema(&mut self) -> Result<SchemaReport> {
        self.attempt(&(), |cx, ()| {
            Box::pin(async {
                let catalogs = read_catalogs(cx).await?;
                design(cx, &catalogs).await.map(report)
            })
        })
        .await
    }

    /// Refreshes capture, runs the additive part of [`Self::plan_schema`], and queues the new tables' rows and the new columns' values.
    pub async fn apply_schema(&mut self) -> Result<SchemaReport> {
        self.attempt(&(), |cx, ()| Box::pin(apply(cx))).await
    }

    /// Leaves triggers that no migration of the source can break. Nothing is published until the next [`Self::install`] or [`Self::apply_schema`].
    ///
    /// `rekeyed` names the tables whose key the migration renames or replaces. Their triggers name no column at all.
    pub async fn prepare_schema(&mut self, rekeyed: &[String]) -> Result<InstallReport> {
        self.attempt(rekeyed, |cx, rekeyed| Box::pin(prepare(cx, rekeyed)))
            .await
    }
}

async fn design(cx: &mut RunContext, catalogs: &Catalogs) -> Result<Blueprint> {
    Error::all_of(catalogs.source.problems.clone())?;
    let captures = read_captures(cx, catalogs).await?;
    let dropped = captures
        .tables
        .iter()
        .map(|capture| {
            (
                capture.table.label.clone(),
                Dropped {
                    columns: capture.dropped_columns(),
                    successors: capture.successors(),
                },
            )
        })
        .collect();
    let brief = Brief {
        tables: &catalogs.source.tables,
        wanted: &catalogs.enabled(),
        dropped: Some(dropped),
    };
    let mut blueprint = blueprint(
        &mut cx.source,
        &mut cx.target,
        &cx.endpoints.settings,
        brief,
    )
    .await?;
    blueprint.refused.extend(captures.removed.iter().map(|it| {
        format!(
            "{}: it has left the pipeline. The target keeps its table until you drop it there.",
            it.table
        )
    }));
    Ok(blueprint)
}

fn report(
    Blueprint {
        statements,
        refinements,
        left_out,
        refused,
        ..
    }: Blueprint,
) -> SchemaReport {
    SchemaReport {
        statements: statements
            .iter()
            .chain(&refinements)
            .map(ToString::to_string)
            .collect(),
        left_out,
        refused,
        ..SchemaReport::default()
    }
}

/// The values are queued before the DDL runs. So a run that is killed leaves nothing that the next one would take for done.
async fn apply(cx: &mut RunContext) -> Result<SchemaReport> {
    let catalogs = lock(cx).await?;
    read_pair(cx, &catalogs).await?;
    let mut blueprint = design(cx, &catalogs).await?;
    let mut notes = install_or_keep(cx, false).await?.notes;
    let catalogs = read_catalogs(cx).await?;
    notes.extend(queue_missing(cx, &catalogs, &blueprint).await?);
    let (refinements, mut deferred) = (std::mem::take(&mut blueprint.refinements), Vec::new());
    let store = &catalogs.stores.target;
    if !blueprint.statements.is_empty() || !refinements.is_empty() {
        let statements = Vec::from_iter(
            blueprint
                .statements
                .iter()
                .chain(&refinements)
                .map(ToString::to_string),
        );
        let event = AuditEvent {
            details: abridged(statements.join("; "), 3000),
            ..cx.event(EventKind::SchemaChanged, Side::Target)
        };
        // Not every engine can commit DDL together with a row, and no change may go unrecorded.
        record_alone(cx, store, event).await?;
        build(cx, &blueprint).await?;
    }
    for statement in refinements {
        match cx.target.execute(&statement).await {
            Err(Error::Database { error, .. }) if !error.class.is_transient() => {
                deferred.push(format!("{statement}: {error}"))
            }
            outcome => blueprint.refinements.push(outcome.map(|_| statement)?),
        }
    }
    let target = Catalog::read(&mut cx.target).await?;
    let problems = read_mapping(cx, &target, &catalogs.enabled())
        .await?
        .problems;
    Ok(SchemaReport {
        deferred,
        problems,
        notes,
        ..report(blueprint)
    })
}

/// Queues the rows and values that the target is about to get a place for, unless the log has them already.
async fn queue_missing(
    cx: &mut RunContext,
    catalogs: &Catalogs,
    blueprint: &Blueprint,
) -> Result<Vec<String>> {
    // With several targets, another one's run may have moved them from the log into a release, which this one will get.
    if !cx.settings().targets.is_empty() {
        return Ok(Vec::new());
    }
    let (store, mut notes) = (&catalogs.stores.source, Vec::new());
    for capture in read_captures(cx, catalogs)
        .await?
        .tables
        .iter()
        .filter(|capture| capture.table.enabled)
    {
        let (table, log) = (&capture.table, &capture.log);
        let is_new = catalogs
            .target
            .find(&target_name(
                table,
                cx.settings(),
                cx.source.server(),
                &catalogs.target,
            ))
            .is_none();
        let columns = blueprint.new_columns.get(&table.label);
        let listed = sql!(
            "{entries} WHERE op IN ({ops})",
            entries = log.entries,
            ops = Sql::list([Op::Unknown, Op::Columns])
        );
        if !is_new && (columns.is_none() || cx.source.any(listed).await?) {
            continue;
        }
        let rows = match columns {
            Some(columns) => {
                capture
                    .queue_columns(&mut cx.source, store, &Vec::from_iter(columns), false)
                    .await?
            }
            None => capture.queue_rows(&mut cx.source, store).await?,
        };
        notes.extend((rows > 0).then(|| {
            format!(
                "{}: {} queued for the next publish.",
                table.label,
                plural(rows, "row")
            )
        }));
    }
    Ok(notes)
}

async fn prepare(cx: &mut RunContext, rekeyed: &[String]) -> Result<InstallReport> {
    let catalogs = lock(cx).await?;
    let mut rekeyed = if rekeyed.is_empty() {
        Vec::new()
    } else {
        catalogs.source.named(rekeyed)?
    };
    rekeyed.retain(|table| !table.is_keyless() && catalogs.source.log.has_own_triggers());
    let mut pair = read_pair(cx, &catalogs).await?;
    recover(cx, &catalogs, &mut pair).await?;
    follow_migrations(cx, &catalogs).await?;
    let mut captures = read_captures(cx, &catalogs).await?;
    let is_rekeyed = |table: &SourceTable| rekeyed.iter().any(|it| it.label == table.label);
    Error::all_of(captures.problems_of(|capture| {
        !capture.is_prepared() || is_rekeyed(&capture.table) && !capture.is_undisturbed()
    }))?;
    captures
        .tables
        .retain(|capture| !capture.is_prepared() || is_rekeyed(&capture.table));
    captures.minimise(&catalogs.stores.source, &catalogs.source, is_rekeyed);
    let installer = catalogs.installation(&captures);
    for capture in captures
        .tables
        .iter()
        .filter(|capture| is_rekeyed(&capture.table))
    {
        installer.note_keys(&mut cx.source, capture).await?;
    }
    let ddl = capture_ddl(&mut cx.source, &installer).await?;
    replace_capture(&mut cx.source, &installer, ddl, |_| None, None).await?;
    let capabilities = cx.source.dialect.capabilities();
    let notes = [
        (true, PUBLISHING_WAITS),
        (
            captures.tables.iter().any(|it| it.log.has_images()),
            NO_OLD_VALUES,
        ),
        (!rekeyed.is_empty(), NO_KEYS),
        (
            capabilities.silent_cascades || capabilities.silent_replace,
            NO_CASCADES,
        ),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies);
    Ok(InstallReport {
        tables: catalogs.source.labels(),
        notes: notes.map(|(_, note)| note.into()).collect(),
    })
}
