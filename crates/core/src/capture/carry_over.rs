//! Moves a table's entries to its new log, or refuses an install that would lose them.

use super::{Capture, Installation};
use crate::adapter::Connection;
use crate::changelog::{FIXED_COLUMNS, Log, nth};
use crate::model::{Column, Error, Ident, Result, plural};
use crate::sql;
use crate::sql::{EntryInsert, EntryUnit, Sql};
use crate::store::Registration;

/// For each column of the table's key, its position in the `old` key. None if the old entries do not have it.
pub(super) fn old_positions(capture: &Capture, old: &Registration) -> Option<Vec<usize>> {
    positions_given(
        capture,
        old,
        capture
            .table
            .settings
            .former_key
            .as_deref()
            .unwrap_or_default(),
    )
}

/// Whether only the user can tell if the key is the `old` one renamed, and has not said so yet.
fn is_in_doubt(capture: &Capture, old: &Registration) -> bool {
    capture.table.settings.former_key.is_none()
        && old_positions(capture, old).is_none()
        && positions_given(capture, old, &old.key).is_some()
}

/// [`old_positions`], if the key's columns once had the `former` names.
fn positions_given(capture: &Capture, old: &Registration, former: &[String]) -> Option<Vec<usize>> {
    let table = &capture.table;
    let position = |(position, column): (usize, &Column)| {
        let was_renamed = || {
            old.key.len() == table.key.len()
                && table.table.column(&old.key[position]).is_none()
                && !old.columns.iter().any(|name| column.name.resembles(name))
                && is_successor(capture, old, position, former)
        };
        old.key
            .iter()
            .position(|name| column.name.resembles(name))
            .or_else(|| was_renamed().then_some(position))
    };
    table.key.iter().enumerate().map(position).collect()
}

/// Whether the key's column at this `position` is the old key's under a new name.
///
/// Most catalogs show a renamed column just as they do another one in its place. Then only the settings can tell.
fn is_successor(capture: &Capture, old: &Registration, position: usize, former: &[String]) -> bool {
    let (table, name) = (&capture.table, &old.key[position]);
    let shape = super::migration::shape_of(table);
    let shapes = old
        .shape
        .columns
        .get(name)
        .zip(shape.columns.get(table.key[position].name.as_str()));
    let has_same_form = shapes.is_none_or(|(before, after)| before.form == after.form);
    let revisions = shapes.and_then(|(before, after)| before.revision.zip(after.revision));
    let has_same_number = revisions.is_some_and(|(before, after)| before.number == after.number);
    let is_declared = former
        .get(position)
        .is_some_and(|former| Ident::new(name).resembles(former));
    has_same_form && (has_same_number || is_declared)
}

fn question(capture: &Capture, old: &Registration) -> String {
    format!(
        "the key of {} has a new name, and may be the old key ({}) or another one. If its columns \
         were only renamed, give the table the setting `former_key = {:?}`. If not, give it \
         `former_key = []`. Then try again.",
        capture.table.label,
        old.key.join(", "),
        old.key
    )
}

impl Installation<'_> {
    /// Refuses if the new triggers and logs could not take over all that is unacknowledged.
    pub(crate) async fn refuse_losses(&self, source: &mut Connection) -> Result<()> {
        let mut problems = Vec::new();
        for capture in &self.captures.tables {
            problems.extend(self.lost_with_the_key(source, capture).await?);
            problems.extend(self.lost_with_the_name(source, capture).await?);
            problems.extend(self.lost_with_the_log(source, capture).await?);
        }
        Error::all_of(problems)
    }

    async fn lost_with_the_key(
        &self,
        source: &mut Connection,
        capture: &Capture,
    ) -> Result<Option<String>> {
        let Some(old) = capture
            .registered
            .as_ref()
            .filter(|old| old_positions(capture, old).is_none())
        else {
            return Ok(None);
        };
        let has_key = sql!(
            "NOT ({is_blank})",
            is_blank = super::rekeying::is_blank(old)
        );
        let count = self.count_entries(source, old, has_key).await?;
        // The keys that `schema prepare` has noted would be lost too.
        if (count > 0 || capture.is_prepared()) && is_in_doubt(capture, old) {
            return Ok(Some(question(capture, old)));
        }
        Ok((count > 0).then(|| {
            format!(
                "the key of {} has changed, and its log has {} under the old key ({}). Their \
                 deletes, filters and holds would be lost. Set the table's `key` to the old one, \
                 publish or discard them, and then change it. To give them up instead, empty {}.",
                old.table,
                plural(count, "entry"),
                old.key.join(", "),
                old.log
            )
        }))
    }

    async fn lost_with_the_name(
        &self,
        source: &mut Connection,
        capture: &Capture,
    ) -> Result<Option<String>> {
        let is_on_table = |old: &&Registration| {
            super::survey::is_on(old, &capture.table.table.name, &self.captures.triggers)
        };
        let (old, lost) = match (
            &capture.registered,
            self.captures.removed.iter().find(is_on_table),
        ) {
            // A prepared table takes its pending entries along. Exceptions and releases know it only by its name.
            (Some(old), _) if old.id != capture.id => (old, sql!("status < 0")),
            (None, Some(old)) => (old, Sql::all([])),
            _ => return Ok(None),
        };
        let count = self.count_entries(source, old, lost).await?;
        Ok((count > 0).then(|| {
            format!(
                "{} was renamed to {}, and its log has {} under the old name. Their deletes, \
                 filters and holds would be lost. Rename it back, publish or discard them, and \
                 rename it again. To give them up instead, empty {}.",
                old.table,
                capture.table.label,
                plural(count, "entry"),
                old.log
            )
        }))
    }

    async fn lost_with_the_log(
        &self,
        source: &mut Connection,
        capture: &Capture,
    ) -> Result<Option<String>> {
        let Some(old) = capture
            .registered
            .as_ref()
            .filter(|_| !capture.log.is_external())
        else {
            return Ok(None);
        };
        let kind = crate::changelog::addressee(source, self.store, &old.coverage).await?;
        let Some(name) = kind.external_table().and(kind.external_name()) else {
            return Ok(None);
        };
        let log = Log::new(self.store, &capture.table, &capture.id, kind);
        let count = source
            .count_rows(sql!("{entries} WHERE seq >= 0", entries = log.entries))
            .await?;
        Ok((count > 0).then(|| {
            format!(
                "{} has {} for {} that stageprop's own triggers would not take over. Set `log = \
                 \"{name}\"` again, publish or discard them, and then change it.",
                name.to_uppercase(),
                plural(count, "entry"),
                capture.table.label
            )
        }))
    }

    /// Copies the entries of the log that `old` names into the table's new one.
    pub(super) async fn carry_over(
        &self,
        source: &mut Connection,
        capture: &Capture,
        old: &Registration,
    ) -> Result<()> {
        // Authors may have added entries since `refuse_losses` looked.
        Error::all_of(Vec::from_iter(
            self.lost_with_the_key(source, capture).await?,
        ))?;
        let Some((from, positions)) = self.old_log(old).zip(old_positions(capture, old)) else {
            return Ok(());
        };
        let (dialect, log) = (&self.store.dialect, &capture.log);
        let described = source.describe(std::slice::from_ref(from)).await?;
        let has = |column: &&Column| {
            described
                .iter()
                .any(|old| old.column(column.name.as_str()).is_some())
        };

        // The new log may have entries already, and numbers them from 1. The old ones go below zero, in their order.
        let shift = match dialect.capabilities().entry_unit {
            EntryUnit::Entry => source
                .integers(sql!("SELECT MAX(seq) + 1 FROM {from}", from))
                .await?
                .pop()
                .unwrap_or(0),
            EntryUnit::Transaction => 0,
        };
        let mut values = vec![(Ident::own("seq"), sql!("seq - ({shift})", shift))];
        let kept = FIXED_COLUMNS
            .into_iter()
            .skip(1)
            .map(|(name, _)| Ident::own(name))
            .chain(
                log.images
                    .iter()
                    .map(|(_, image)| image)
                    .filter(has)
                    .map(|it| it.name.clone()),
            );
        values.extend(kept.map(|name| (name.clone(), sql!("{name}", name))));
        for (prefix, columns) in [("k", &log.key), ("o", &log.old_key)] {
            let old_value = |position: usize| sql!("{old}", old = nth(prefix, position));
            values.extend(columns.iter().zip(&positions).map(|(it, position)| {
                (it.name.clone(), dialect.cast(old_value(*position), &it.ty))
            }));
        }
        let insert = EntryInsert {
            log: log.name.clone(),
            values,
            from: Some(sql!("{from}", from)),
        };
        source.execute(&insert.statement()).await.map(drop)
    }
}
