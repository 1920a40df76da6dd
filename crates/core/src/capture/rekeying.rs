//! Capture across a migration that renames or replaces a table's key.
//!
//! The triggers then name no column. Each write leaves a blank entry, which has a filter and no key.
//! Since that does not tell which rows were deleted, the table's keys are noted in the log beforehand.

use super::carry_over::old_positions;
use super::health::Capture;
use super::install::Installation;
use super::triggers::Design;
use crate::adapter::{Connection, Query};
use crate::changelog::{Op, in_type_of};
use crate::model::{Ident, Result, Status};
use crate::sql;
use crate::sql::Sql;
use crate::store::Registration;

/// The `application` of a noted key. Such an entry is stored as a tombstone, so that nothing publishes or counts it.
const NOTED: &str = "stageprop schema prepare";

/// True for the blank entries in the log of this registration.
pub(super) fn is_blank(registration: &Registration) -> Sql {
    let may_have_some = registration.design == Design::MINIMAL && !registration.key.is_empty();
    Sql::any(may_have_some.then(|| sql!("(op = {touch} AND k1 IS NULL)", touch = Op::Touch)))
}

impl Installation<'_> {
    fn is_noted(&self) -> Sql {
        sql!(
            "(status = {tombstone} AND application = {noted})",
            tombstone = Status::Tombstone,
            noted = self.store.dialect.text(NOTED)
        )
    }

    /// Comes before the triggers are replaced.
    pub(crate) async fn note_keys(&self, source: &mut Connection, capture: &Capture) -> Result<()> {
        let Capture { table, log, .. } = capture;
        let marks = [
            (
                Ident::own("status"),
                sql!("{status}", status = Status::Tombstone),
            ),
            (Ident::own("application"), self.store.dialect.text(NOTED)),
        ];
        let rows = sql!("{table} r", table = table.table.name);
        source
            .execute(&log.touch(self.store, table, rows, &marks))
            .await
            .map(drop)
    }

    /// Replaces a prepared table's blank entries by one for each of its rows, present or deleted, under each of their filters.
    /// It comes after the entries are carried over, and gives a note for the operator if there were any.
    pub(super) async fn replace_blanks(
        &self,
        source: &mut Connection,
        capture: &Capture,
        old: &Registration,
    ) -> Result<Option<String>> {
        let (Capture { table, log, .. }, dialect) = (capture, self.store.dialect.as_ref());
        let Some(old_log) = self
            .old_log(old)
            .filter(|_| !old.key.is_empty() && !table.is_keyless())
        else {
            return Ok(None);
        };
        let query = sql!(
            "SELECT DISTINCT {filter} FROM {old_log} WHERE {is_blank}",
            filter = dialect.groupable(&sql!("filter_value")),
            old_log,
            is_blank = is_blank(old)
        );
        let filters = source
            .fetch(&Query::texts(query, 1), |mut row| row.value())
            .await?;

        let pairs =
            table.key.iter().zip(&log.key).map(|(column, logged)| {
                (column.of("r"), in_type_of(dialect, &logged.of("l"), column))
            });
        let deleted = sql!(
            "{entries} WHERE {is_noted} AND NOT EXISTS (SELECT 1 FROM {table} r WHERE {same_key})",
            entries = log.with_tombstones,
            is_noted = self.is_noted(),
            table = table.table.name,
            same_key = dialect.key_match(pairs, &table.key)
        );
        let op = if log.has_images() {
            Op::Unknown
        } else {
            Op::Touch
        };
        for filter in &filters {
            let entry = [
                (Ident::own("op"), sql!("{op}", op)),
                (Ident::own("filter_value"), dialect.literal(filter)),
            ];
            let present = sql!("{table} r", table = table.table.name);
            source
                .execute(&log.touch(self.store, table, present, &entry))
                .await?;
            source
                .execute(&log.touch_logged(self.store, table, deleted.clone(), &entry))
                .await?;
        }
        let used_up = Sql::any([is_blank(old), self.is_noted()]);
        if source
            .any(sql!("{log} WHERE {used_up}", log = log.name, used_up))
            .await?
        {
            source
                .execute(&sql!(
                    "DELETE FROM {log} WHERE {used_up}",
                    log = log.name,
                    used_up
                ))
                .await?;
        }

        let mut note = format!(
            "{}: it was edited while its key could change, so all its rows are queued to be \
             made equal to the source.",
            table.label
        );
        if old_positions(capture, old).is_none() {
            note += " It now has another key, so rows that were deleted meanwhile are still on the \
                     target. `stageprop verify` finds them.";
        }
        Ok((!filters.is_empty()).then_some(note))
    }
}
