//! Copies rows into the undo journal: before the run changes them, and as it leaves them.
//!
//! Rows that only follow a changed key are not copied, since they follow it back.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Pass;
use super::applier::JournalPlan;
use super::pass::TableRows;
use crate::adapter::Connection;
use crate::inspect::others_than_deleted;
use crate::mapping::{Mapping, TableMap};
use crate::model::{
    Action, Column, Error, ErrorClass, ForeignKey, OnChange, Result, Table, TableName,
};
use crate::sql;
use crate::sql::{Joined, Sql};
use crate::stage::{ACTION, ROW, SOURCE_KEY, Stage, Staged, action_in};
use crate::store::journal::{
    CHANGE, IMAGE, Image, Journaled, NUMBER, RUN, journaled_columns, typed_journal,
};

/// The journal of one attempt at a run.
pub(crate) struct Journal<'a> {
    stage: &'a Stage,
    run: i64,
    pages: Vec<Page<'a>>,
    /// With [`Action::Keep`] in a run with dependency cycles: an undo must know which rows did not follow.
    actions: &'static [Action],
    /// The number for the next row that a cascade reaches. Staged rows have lower ones.
    next: u64,
}

/// One table, and its journal.
struct Page<'a> {
    table: &'a Table,
    journal: TableName,
    key: Option<Vec<Column>>,
    is_used: bool,
    is_reached: bool,
}

/// Where the columns of a row of the journal come from.
struct Head {
    image: Sql,
    number: Sql,
    change: Option<Sql>,
    /// The alias of the row that has the values.
    row: &'static str,
    /// Set if that row has only the columns of a map.
    only: Option<Arc<TableMap>>,
}

impl Head {
    fn of_staged(image: Sql) -> Self {
        let change = sql!(
            "CASE WHEN s.{ACTION} <> {keep} THEN s.{SOURCE_KEY} END",
            ACTION,
            keep = Action::Keep,
            SOURCE_KEY
        );
        Self {
            image,
            number: sql!("s.{ROW}", ROW),
            change: Some(change),
            row: "t",
            only: None,
        }
    }
}

impl Page<'_> {
    /// Copies the rows of `from`.
    async fn copy(
        &mut self,
        target: &mut Connection,
        run: i64,
        head: Head,
        from: Sql,
    ) -> Result<u64> {
        target.progress.begin("journaling", None);
        let columns = || {
            journaled_columns(self.table).filter(|it| {
                head.only
                    .as_ref()
                    .is_none_or(|map| map.to(&it.name).is_some())
            })
        };
        let statement = sql!(
            "INSERT INTO {journal} ({RUN}, {IMAGE}, {NUMBER}, {named}{columns})\nSELECT {run}, {image}, {number}, {change}{values}\nFROM {from}",
            journal = self.journal,
            RUN,
            IMAGE,
            NUMBER,
            named = head.change.as_ref().map(|_| sql!("{CHANGE}, ", CHANGE)),
            columns = Sql::list(columns()),
            run,
            image = head.image,
            number = head.number,
            change = head
                .change
                .as_ref()
                .map(|change| sql!("{change}, ", change)),
            values = Sql::columns(head.row, columns()),
            from,
        );
        let count = target
            .execute(&statement)
            .await
            .map_err(|error| match error.class() {
                Some(ErrorClass::Unique) => Error::Refused(format!(
                    "rows of {} share a key on the target, so the run could not be undone. Remove \
                     the duplicates, or set `undo_days = 0`.",
                    self.table.name
                )),
                _ => error,
            })?;
        self.is_used |= count > 0;
        Ok(count)
    }
}

impl Page<'_> {
    /// Copies the staged rows of a table that has no key, since no row of the target is known to be theirs.
    async fn copy_staged(
        &mut self,
        target: &mut Connection,
        run: i64,
        staged: &Staged,
        action: Action,
        image: Image,
    ) -> Result<()> {
        let head = Head {
            row: "s",
            only: Some(staged.map.clone()),
            ..Head::of_staged(sql!("{image}", image))
        };
        self.copy(
            target,
            run,
            head,
            sql!(
                "{name} s WHERE {picks}",
                name = staged.name,
                picks = action_in("s", &[action])
            ),
        )
        .await
        .map(drop)
    }

    /// The journal, to stand before an alias.
    fn typed(&self, target: &Connection) -> Sql {
        typed_journal(target.dialect.as_ref(), &self.journal, self.table, |_| true)
    }
}

/// Whether the journal's row `p` is one that the run deletes.
fn is_deleted(run: i64) -> Sql {
    sql!(
        "p.{RUN} = {run} AND p.{IMAGE} = {image}",
        RUN,
        run,
        IMAGE,
        image = Image::Deleted
    )
}

fn staged_rows(staged: &Staged, on: Sql, actions: &[Action], except: Action) -> Sql {
    let actions: Vec<Action> = actions
        .iter()
        .copied()
        .filter(|action| *action != except)
        .collect();
    let (name, table, picks) = (
        &staged.name,
        &staged.map.target.name,
        action_in("s", &actions),
    );
    sql!(
        "{name} s JOIN {table} t ON {on} WHERE {picks}",
        name,
        table,
        on,
        picks
    )
}

impl<'a> Journal<'a> {
    /// Without a plan, nothing is journaled.
    pub(crate) fn new(plan: Option<&JournalPlan>, stage: &'a Stage, has_cycles: bool) -> Self {
        let page = |table: &'a Table| {
            let plan = plan.filter(|plan| plan.tables.contains(&table.name))?;
            Some(Page {
                journal: plan.store.journal(table).name,
                key: stage.mapping.key_of(table),
                table,
                is_used: false,
                is_reached: false,
            })
        };
        let (run, pages) = (
            plan.map_or(0, |plan| plan.run),
            stage.mapping.described.iter().filter_map(page).collect(),
        );
        let actions: &[Action] = &[Action::Insert, Action::Update, Action::Delete, Action::Keep];
        let actions = if has_cycles { actions } else { &actions[..3] };
        Self {
            stage,
            run,
            pages,
            actions,
            next: stage.actions.len() as u64,
        }
    }

    fn page_of(&self, table: &TableName) -> Option<usize> {
        self.pages.iter().position(|page| page.table.name == *table)
    }

    /// The pass's tables that have rows with one of the journaled actions but `except`.
    fn busy<'p>(&self, pass: &'p Pass<'p>, except: Action) -> Vec<(usize, &'p TableRows<'p>)> {
        let parts = pass
            .parts
            .iter()
            .filter(|part| self.actions.iter().any(|it| *it != except && part.has(*it)));
        parts
            .filter_map(|part| Some((self.page_of(&part.staged.map.target.name)?, part)))
            .collect()
    }

    /// For an optimistic pass it locks the rows too, and gives false if some are not as their history says.
    pub(crate) async fn before(
        &mut self,
        target: &mut Connection,
        pass: &Pass<'_>,
    ) -> Result<bool> {
        let is_deleted = action_in("s", &[Action::Delete]);
        let image = sql!(
            "CASE WHEN {is_deleted} THEN {deleted} ELSE {before} END",
            is_deleted,
            deleted = Image::Deleted,
            before = Image::Before
        );
        for (position, part) in self.busy(pass, Action::Insert) {
            let staged = part.staged;
            if staged.is_keyless() {
                self.pages[position]
                    .copy_staged(target, self.run, staged, Action::Delete, Image::Deleted)
                    .await?;
                continue;
            }
            let mut from =
                staged_rows(staged, staged.is_at("s", "t"), self.actions, Action::Insert);
            if let Some(guard) = pass.guard(staged) {
                let changing = action_in("s", &[Action::Update, Action::Delete]);
                let is_expected = Sql::any([is_deleted.clone(), guard]);
                let expected = staged.joined(Sql::all([changing.clone(), is_expected.clone()]));
                from = match staged.dialect.locked_for_update(&expected) {
                    Some(locked) => locked,
                    None => {
                        target
                            .execute_some(staged.dialect.lock_rows(&staged.joined(changing), false))
                            .await?;
                        sql!("{from} AND {is_expected}", from, is_expected)
                    }
                };
            }
            let copied = self.pages[position]
                .copy(target, self.run, Head::of_staged(image.clone()), from)
                .await?;
            if pass.is_optimistic
                && copied != part.count(Action::Update) + part.count(Action::Delete)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// After [`Self::before`]: copies the rows outside the run that its deletes will cascade to, however indirectly.
    pub(crate) async fn before_cascades(
        &mut self,
        target: &mut Connection,
        pass: &Pass<'_>,
    ) -> Result<()> {
        let mapping: &'a Mapping = &self.stage.mapping;
        let deleting = pass.parts.iter().filter(|part| part.has(Action::Delete));
        let mut open: BTreeSet<usize> = deleting
            .filter_map(|part| self.page_of(&part.staged.map.target.name))
            .collect();
        let mut deleted = BTreeSet::new();
        let keys_to = |table: &'a Table| {
            mapping
                .foreign_keys
                .iter()
                .filter(|key| key.parent == table.name)
        };
        while let Some(parent) = open.pop_first() {
            deleted.insert(parent);
            for key in
                keys_to(self.pages[parent].table).filter(|key| key.on_delete == OnChange::Cascade)
            {
                open.extend(self.reach(target, parent, key, Image::Deleted).await?);
            }
        }
        for parent in deleted.iter().copied() {
            let clears = |key: &&ForeignKey| {
                matches!(key.on_delete, OnChange::SetNull | OnChange::SetDefault)
            };
            for key in keys_to(self.pages[parent].table).filter(clears) {
                self.reach(target, parent, key, Image::Before).await?;
            }
        }
        for child in 0..self.pages.len() {
            self.reach_keyless(target, &deleted, child).await?;
        }
        Ok(())
    }

    /// Copies the deleted parents' children that the journal lacks. Gives their page, if there were any.
    async fn reach(
        &mut self,
        target: &mut Connection,
        parent: usize,
        key: &ForeignKey,
        image: Image,
    ) -> Result<Option<usize>> {
        let Some(child) = self.page_of(&key.child) else {
            return Ok(None);
        };
        let (parent, page) = (&self.pages[parent], &self.pages[child]);
        let Some(own_key) = page.key.clone() else {
            return Ok(None);
        };
        let from = sql!(
            "{parents} p JOIN {table} t ON {refers}\n\
             WHERE {is_deleted} AND NOT EXISTS (SELECT 1 FROM {journal} j WHERE j.{RUN} = {run} AND {same_key})",
            parents = parent.typed(target),
            table = page.table.name,
            refers = key.joins("p", "t"),
            is_deleted = is_deleted(self.run),
            journal = page.typed(target),
            RUN,
            run = self.run,
            same_key = target
                .dialect
                .key_match(own_key.iter().map(|it| (it.of("j"), it.of("t"))), &own_key),
        );
        Ok(self
            .number(target, child, image, &own_key, from)
            .await?
            .then_some(child))
    }

    /// Rows that cannot be told apart are copied by one statement, so that none comes twice.
    async fn reach_keyless(
        &mut self,
        target: &mut Connection,
        deleted: &BTreeSet<usize>,
        child: usize,
    ) -> Result<()> {
        let page = &self.pages[child];
        let keys = self
            .stage
            .mapping
            .cascading_into(page.table)
            .filter(|key| key.on_delete == OnChange::Cascade);
        let keys = keys.filter_map(|key| {
            Some((
                key,
                &self.pages[self
                    .page_of(&key.parent)
                    .filter(|it| deleted.contains(it))?],
            ))
        });
        let keys: Vec<_> = keys.filter(|_| page.key.is_none()).collect();
        let Some((first, _)) = keys.first() else {
            return Ok(());
        };
        let goes = keys.iter().map(|(key, parent)| {
            let (is_deleted, refers) = (is_deleted(self.run), key.joins("p", "t"));
            sql!(
                "EXISTS (SELECT 1 FROM {parents} p WHERE {is_deleted} AND {refers})",
                parents = parent.typed(target),
                is_deleted,
                refers
            )
        });
        let from = sql!(
            "{table} t WHERE {goes} AND {unstaged}",
            table = page.table.name,
            unstaged = others_than_deleted(self.stage.of(&page.table.name), "t"),
            goes = Sql::any(goes)
        );
        let order = page.table.columns_named(&first.columns);
        self.number(target, child, Image::Deleted, &order, from)
            .await
            .map(drop)
    }

    /// Copies rows that are not staged. Tells whether there were any.
    async fn number(
        &mut self,
        target: &mut Connection,
        page: usize,
        image: Image,
        order: &[Column],
        from: Sql,
    ) -> Result<bool> {
        let number = sql!(
            "{next} + ROW_NUMBER() OVER (ORDER BY {order}) - 1",
            next = self.next,
            order = Sql::columns("t", order)
        );
        let head = Head {
            image: sql!("{image}", image),
            number,
            change: None,
            row: "t",
            only: None,
        };
        let count = self.pages[page].copy(target, self.run, head, from).await?;
        self.next += count;
        self.pages[page].is_reached |= count > 0;
        Ok(count > 0)
    }

    /// Forgets the staged rows that failed after they had been copied.
    pub(crate) async fn forget_skipped(&self, target: &mut Connection) -> Result<()> {
        for (page, staged) in self
            .pages
            .iter()
            .filter(|page| page.is_used)
            .filter_map(|it| Some((it, self.stage.of(&it.table.name)?)))
        {
            let images = Sql::list([Image::Before, Image::Deleted]);
            let on = sql!(
                "t.{RUN} = {run} AND t.{IMAGE} IN ({images}) AND t.{NUMBER} = s.{ROW}",
                RUN,
                run = self.run,
                IMAGE,
                images,
                NUMBER,
                ROW
            );
            let rows = Joined::new(
                &page.journal,
                sql!("{name}", name = staged.name),
                Sql::all([on, action_in("s", &[Action::Skip])]),
            );
            target.execute(&staged.dialect.delete(&rows)).await?;
        }
        Ok(())
    }

    /// Whether the pass has written its rows once, and nothing can have changed them since.
    fn is_undisturbed(target: &Connection, pass: &Pass<'_>) -> bool {
        // stageprop's own triggers write only to a log.
        let is_plain = |table: &Table| table.partitions.is_none() && !table.has_triggers;
        pass.is_optimistic
            && target.dialect.capabilities().lists_all_triggers
            && pass.stage.mapping.described.iter().all(is_plain)
    }

    /// The rows are read from the target, unless it can only have what the stage has. Gives where the run is journaled.
    pub(crate) async fn after(
        mut self,
        target: &mut Connection,
        pass: &Pass<'_>,
    ) -> Result<Vec<Journaled>> {
        let (run, after) = (self.run, || sql!("{after}", after = Image::After));
        let is_undisturbed = Self::is_undisturbed(target, pass);
        for (position, TableRows { staged, .. }) in self.busy(pass, Action::Delete) {
            if staged.is_keyless() {
                self.pages[position]
                    .copy_staged(target, run, staged, Action::Insert, Image::After)
                    .await?;
                continue;
            }
            let (row, from) = if is_undisturbed && staged.map.writes_every_column() {
                let picks = action_in("s", &[Action::Insert, Action::Update]);
                (
                    "s",
                    sql!("{name} s WHERE {picks}", name = staged.name, picks),
                )
            } else {
                (
                    "t",
                    staged_rows(
                        staged,
                        staged.has_arrived("s", "t"),
                        self.actions,
                        Action::Delete,
                    ),
                )
            };
            self.pages[position]
                .copy(
                    target,
                    run,
                    Head {
                        row,
                        ..Head::of_staged(after())
                    },
                    from,
                )
                .await?;
        }
        for page in self.pages.iter_mut().filter(|page| page.is_reached) {
            let reached = |alias: &'static str| {
                sql!(
                    "{alias}.{RUN} = {run} AND {alias}.{NUMBER} >= {first}",
                    alias,
                    RUN,
                    run,
                    NUMBER,
                    first = self.stage.actions.len()
                )
            };
            let (table, journal) = (page.table, page.journal.clone());
            if let Some(key) = &page.key {
                let on = target
                    .dialect
                    .key_match(key.iter().map(|it| (it.of("t"), it.of("j"))), key);
                let from = sql!(
                    "{journal} j JOIN {table} t ON {on} WHERE {reached}",
                    journal = page.typed(target),
                    table = table.name,
                    on,
                    reached = reached("j")
                );
                page.copy(
                    target,
                    run,
                    Head {
                        image: after(),
                        number: sql!("j.{NUMBER}", NUMBER),
                        change: None,
                        row: "t",
                        only: None,
                    },
                    from,
                )
                .await?;
                continue;
            }
            // Rows with the same references go or stay as one, and these stayed with a parent that was held.
            let references = self
                .stage
                .mapping
                .cascading_into(table)
                .flat_map(|key| table.columns_named(&key.columns));
            let same = Sql::all(
                references.map(|it| target.dialect.not_distinct(&it.of("s"), &it.of("t"))),
            );
            let stayed = Joined::new(
                &journal,
                sql!("{table}", table = table.name),
                Sql::all([reached("t"), same]),
            );
            target.execute(&target.dialect.delete(&stayed)).await?;
        }
        let describe = |page: &Page| Journaled {
            schema: page.table.name.schema.as_ref().map(ToString::to_string),
            table: page.table.name.name.to_string(),
            source: self
                .stage
                .mapping
                .of(&page.table.name)
                .map(|map| map.source.label.clone()),
            journal: page.journal.name.to_string(),
            held_since: Vec::new(),
            restored: Vec::new(),
            labels: self
                .stage
                .of(&page.table.name)
                .map(|staged| staged.labels.clone())
                .unwrap_or_default(),
        };
        Ok(self
            .pages
            .iter()
            .filter(|page| page.is_used)
            .map(describe)
            .collect())
    }
}
