//! Deletes a large run's entries while it is still at work, in a transaction that commits only after the target's.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::clearing::deletions;
use super::coverage::units;
use crate::adapter::Connection;
use crate::model::{Result, Span, Status, TableName};
use crate::select::Selected;
use crate::sql::Sql;
use crate::store::{Claim, Pair, Pairing, Settlement, Store};

/// Fewer are cleared in less time than it takes to connect.
const ENTRIES_WORTH_A_SESSION: u64 = 10_000;
/// The spans are kept in memory.
const MOST_SPANS: usize = 50_000;
/// If this machine vanishes, the session's locks hold up every other run for so long.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const PENDING: i64 = Status::Pending as i64;

/// Dropping it rolls back. The run's claims are stored all the same, so a failure here only costs time.
pub(crate) struct Ahead {
    covered: Vec<Covered>,
    fate: watch::Sender<Fate>,
    deleting: JoinSet<Result<Option<Connection>>>,
}

#[derive(Clone)]
struct Covered {
    log: TableName,
    units: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Open,
    Commit,
    Rollback,
}

impl Ahead {
    /// `selected` has whole logs, and `session` connects to the source again. None where it would not pay.
    pub(crate) async fn start(
        source: &mut Connection,
        selected: &[Selected],
        session: impl Future<Output = Result<Connection>> + Send + 'static,
    ) -> Result<Option<Self>> {
        let Some(limit) = source.dialect.idle_limit(LONGEST_WAIT) else { return Ok(None) };
        if selected.iter().any(|selected| selected.capture.log.staglog.is_some())
            || selected.iter().map(|selected| selected.entries).sum::<u64>() < ENTRIES_WORTH_A_SESSION
        {
            return Ok(None);
        }
        let (mut covered, mut room) = (Vec::new(), MOST_SPANS);
        for selected in selected {
            let Some(units) = units(source, selected, room).await? else { return Ok(None) };
            room -= units.len();
            covered.push(Covered { log: selected.capture.log.name.clone(), units });
        }
        let ((fate, news), mut deleting) = (watch::channel(Fate::Open), JoinSet::new());
        deleting.spawn(delete(session, limit, covered.clone(), news));
        Ok(Some(Self { covered, fate, deleting }))
    }

    /// All that the run has to claim, as long as it holds no row.
    pub(super) fn claims(&self) -> Vec<Claim> {
        let claim = |log: &TableName, units| Claim {
            log: log.name.clone(),
            settlement: Settlement::Clear { units, from: PENDING },
        };
        self.covered.iter().flat_map(|it| it.units.iter().map(|units| claim(&it.log, *units))).collect()
    }

    /// After the target's commit. An error leaves it open whether the source has committed.
    pub(crate) async fn commit(self, store: &Store, pair: &mut Pair) -> Result<()> {
        let Some(mut source) = self.finish(Fate::Commit).await? else { return Ok(()) };
        let settled = Pairing { run: pair.target.run, settled: true, ..pair.source.clone() };
        store.advance(&mut source, &mut pair.source, settled).await?;
        source.commit().await?;
        source.close().await;
        Ok(())
    }

    /// Unlike dropping it, this waits until the entries are free again.
    pub(crate) async fn abandon(self) {
        if let Ok(Some(mut source)) = self.finish(Fate::Rollback).await {
            // A session that fails is rolled back by its server.
            let _ = source.rollback().await;
            source.close().await;
        }
    }

    async fn finish(mut self, fate: Fate) -> Result<Option<Connection>> {
        self.fate.send_replace(fate);
        self.deleting.join_next().await.and_then(Result::ok).unwrap_or(Ok(None))
    }
}

/// Gives None if the run is over before it has connected, as behind a pooler that is full.
async fn delete(
    session: impl Future<Output = Result<Connection>>,
    limit: Sql,
    covered: Vec<Covered>,
    mut fate: watch::Receiver<Fate>,
) -> Result<Option<Connection>> {
    let mut source = tokio::select! {
        source = session => source?,
        _ = fate.changed() => return Ok(None),
    };
    source.execute(&limit).await?;
    source.begin().await?;
    for Covered { log, units } in covered {
        for statement in deletions(source.dialect.as_ref(), &log, units, PENDING) {
            if *fate.borrow() != Fate::Rollback {
                source.execute(&statement).await?;
            }
        }
    }
    Ok(Some(source))
}
