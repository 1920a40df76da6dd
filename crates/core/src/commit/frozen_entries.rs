//! Gives entries to a release, and takes them from it again, within a transaction on the source.

use std::sync::Arc;

use super::unlogged::{carry_out_now, in_units, remove_entries, units_where};
use crate::adapter::{Connection, Transaction};
use crate::capture::Capture;
use crate::changelog::{Native, is_frozen, is_live, portions};
use crate::changeset::{entry_ids, tombstones};
use crate::model::{EntryId, Result, Spans, Status};
use crate::sql;
use crate::sql::{EntryUnit, Sql};
use crate::store::{AckAction, Hold, StoredRelease};

/// Some entries of one log. They are named in a snapshot, since a search in a transaction would wait for authors.
pub(crate) struct FrozenEntries {
    pub capture: Arc<Capture>,
    named: Named,
}

/// How the entries are found again. Only an external log needs memory for each of them.
enum Named {
    /// Where each entry has a number of its own.
    ByNumber(Spans),
    /// Where entries carry their transaction's number. The condition names those transactions, so it matches no later entry.
    ByCondition(Sql),
    OneByOne(Vec<EntryId>),
}

#[derive(Clone, Copy)]
pub(crate) enum EntryState {
    Frozen(i64),
    Pending,
    Published,
}

fn belongs_to(release: i64) -> Sql {
    sql!(
        "{is_frozen} AND hold_id = {hold}",
        is_frozen = is_frozen(),
        hold = -release
    )
}

impl FrozenEntries {
    /// The entries that meet the condition in the open snapshot.
    pub(crate) async fn find(
        source: &mut Connection,
        capture: &Arc<Capture>,
        condition: &Sql,
    ) -> Result<Self> {
        let log = &capture.log;
        let named = match source.dialect.capabilities().entry_unit {
            _ if log.is_external() => Named::OneByOne(entry_ids(source, log, condition).await?),
            EntryUnit::Entry => {
                Named::ByNumber(units_where(source, &log.entries, condition).await?)
            }
            EntryUnit::Transaction => {
                let units = units_where(source, &log.entries, condition).await?;
                Named::ByCondition(Sql::all([
                    is_live(),
                    condition.clone(),
                    in_units(source, &units),
                ]))
            }
        };
        Ok(Self {
            capture: capture.clone(),
            named,
        })
    }

    pub(crate) async fn of_release(
        source: &mut Connection,
        captures: &[Arc<Capture>],
        release: &StoredRelease,
    ) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        source.begin_snapshot(&[]).await?;
        for capture in captures.iter().filter(|capture| {
            release
                .tables
                .iter()
                .any(|it| it.table == capture.table.label)
        }) {
            found.push(Self::find(source, capture, &belongs_to(release.id)).await?);
        }
        source.rollback().await.map(|()| found)
    }

    pub(crate) async fn set_state(
        self,
        transaction: &mut Transaction<'_>,
        state: EntryState,
        user: &str,
    ) -> Result<()> {
        let hold = match state {
            EntryState::Frozen(release) => Hold {
                id: -release,
                ..Hold::of(Status::Frozen)
            },
            EntryState::Pending => Hold::of(Status::Pending),
            EntryState::Published => return self.remove(transaction, user).await,
        };
        let (log, mark) = (&self.capture.log, |entry| AckAction::Mark(entry, hold));
        match self.named {
            Named::OneByOne(entries) => {
                carry_out_now(transaction, log, entries.into_iter().map(mark), user).await
            }
            Named::ByCondition(condition) => {
                let statement = Native::hold_where(
                    transaction.dialect.as_ref(),
                    &log.name,
                    &condition,
                    hold,
                    user,
                );
                transaction.execute(&statement).await.map(drop)
            }
            Named::ByNumber(numbers) => {
                for portion in portions(numbers.as_slice()) {
                    let entries = portion
                        .into_iter()
                        .flat_map(|span| span.first..=span.last)
                        .map(|seq| EntryId { unit: seq, seq });
                    carry_out_now(transaction, log, entries.map(mark), user).await?;
                }
                Ok(())
            }
        }
    }

    async fn remove(self, transaction: &mut Transaction<'_>, user: &str) -> Result<()> {
        let (capture, log) = (&self.capture, &self.capture.log);
        match self.named {
            Named::OneByOne(entries) => {
                remove_entries(transaction, capture, &Spans::default(), entries, user).await
            }
            Named::ByCondition(condition) => {
                leave_tombstones(transaction, capture, &condition, user).await?;
                transaction
                    .execute(&sql!(
                        "DELETE FROM {log} WHERE {condition}",
                        log = log.name,
                        condition
                    ))
                    .await
                    .map(drop)
            }
            Named::ByNumber(numbers) => {
                let leaving = in_units(transaction, &numbers);
                leave_tombstones(transaction, capture, &leaving, user).await?;
                // Every status but a tombstone's is at least this.
                let from = Status::Frozen as i64;
                let clears = numbers.as_slice().iter().map(|units| AckAction::Clear {
                    units: *units,
                    from,
                });
                carry_out_now(transaction, log, clears, user).await
            }
        }
    }
}

/// Turns the `leaving` entries that remaining ones need into tombstones.
async fn leave_tombstones(
    transaction: &mut Transaction<'_>,
    capture: &Capture,
    leaving: &Sql,
    user: &str,
) -> Result<()> {
    let needed = tombstones::needed(transaction, capture, leaving, None).await?;
    let marks = needed
        .into_iter()
        .map(|entry| AckAction::Mark(entry, Hold::of(Status::Tombstone)));
    carry_out_now(transaction, &capture.log, marks, user).await
}
