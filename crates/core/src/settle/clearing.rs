//! Carries out the last run's claims on the source. It can be stopped anywhere and begun again.

use std::collections::BTreeMap;

use super::touches::{Touch, add};
use crate::adapter::Connection;
use crate::capture::{STAGLOG, Staglog, entry_unit, update_entries};
use crate::mapping::Catalog;
use crate::model::{EntryId, Result, Span, Status, TableName};
use crate::sql::{Dialect, EntryUnit, Sql};
use crate::store::{Claim, Hold, Pair, Pairing, Settlement, Shelf, Store};

/// Keeps each transaction on the source short, where its locks could be in an author's way.
const ENTRIES_PER_TRANSACTION: i64 = 4000;

/// Does nothing if the last run is settled. The caller holds the lock.
pub(crate) async fn settle(
    source: &mut Connection,
    target: &mut Connection,
    stores: [&Store; 2],
    pair: &mut Pair,
    user: &str,
) -> Result<()> {
    if pair.target.settled {
        return Ok(());
    }
    let [on_source, on_target] = stores;
    let run = pair.target.run;
    if pair.source.run != run || !pair.source.settled {
        let mut clearing = Clearing { source, store: on_source, record: &mut pair.source, run, user, work: 0 };
        clearing.source.begin().await?;
        if clearing.carry_out(target, on_target, false).await? {
            // Adding is the one step that cannot be repeated, so it commits with the word that all is done.
            clearing.carry_out(target, on_target, true).await?;
        }
        clearing.commit(true).await?;
    }
    target.begin().await?;
    on_target.clear(target, Shelf::Claims).await?;
    let settled = Pairing { settled: true, ..pair.target.clone() };
    on_target.advance(target, &mut pair.target, settled).await?;
    target.commit().await
}

struct Clearing<'a> {
    source: &'a mut Connection,
    store: &'a Store,
    record: &'a mut Pairing,
    run: i64,
    user: &'a str,
    /// The entries changed in the open transaction.
    work: i64,
}

impl Clearing<'_> {
    async fn commit(&mut self, settled: bool) -> Result<()> {
        let after = Pairing { run: self.run, settled, ..self.record.clone() };
        self.store.advance(self.source, self.record, after).await?;
        self.source.commit().await
    }

    async fn execute(&mut self, statement: &Sql) -> Result<()> {
        if self.work >= ENTRIES_PER_TRANSACTION {
            self.commit(false).await?;
            self.source.begin().await?;
            self.work = 0;
        }
        self.work += self.source.execute(statement).await? as i64;
        Ok(())
    }

    /// Carries out either the claims that add entries or all the others. Tells whether any add entries.
    async fn carry_out(&mut self, target: &mut Connection, store: &Store, adding: bool) -> Result<bool> {
        let (mut after, mut any_add) = (0, false);
        loop {
            let (claims, is_last) = store.claims(target, &mut after).await?;
            let alike = |a: &Claim, b: &Claim| {
                a.log == b.log && std::mem::discriminant(&a.settlement) == std::mem::discriminant(&b.settlement)
            };
            for claims in claims.chunk_by(alike) {
                let is_add = claims.iter().any(|claim| matches!(claim.settlement, Settlement::Add { .. }));
                any_add |= is_add;
                if is_add == adding {
                    self.carry_out_alike(claims).await?;
                }
            }
            if is_last {
                return Ok(any_add);
            }
        }
    }

    async fn carry_out_alike(&mut self, claims: &[Claim]) -> Result<()> {
        let Some(log) = claims.first().map(|claim| self.store.own(claim.log.clone())) else { return Ok(()) };
        // Of two marks on one entry the later counts.
        let mut marks = BTreeMap::new();
        let mut clears: BTreeMap<i64, Vec<Span>> = BTreeMap::new();
        let mut touches = Vec::new();
        for claim in claims {
            match &claim.settlement {
                Settlement::Mark(entry, hold) => drop(marks.insert(*entry, *hold)),
                Settlement::Clear { units, from } => clears.entry(*from).or_default().push(*units),
                Settlement::Add { key, hold, undone } => {
                    touches.push(Touch { key: key.values()?, hold: *hold, undone: *undone })
                }
            }
        }
        if log.name.as_str() == STAGLOG {
            return self.settle_staglog(marks, clears.remove(&(Status::Pending as i64)).unwrap_or_default()).await;
        }
        add(self.source, &log, touches).await?;
        let dialect = self.source.dialect.clone();
        if !marks.is_empty() {
            let row = |(entry, hold): (EntryId, Hold)| vec![entry.unit, entry.seq, hold.status, hold.id, hold.cause];
            let (columns, rows) = (["status", "hold_id", "cause_id"], Vec::from_iter(marks.into_iter().map(row)));
            self.execute(&update_entries(dialect.as_ref(), &log, &columns, &rows, &[], self.user)).await?;
        }
        for (from, spans) in clears {
            for statement in deletions(dialect.as_ref(), &log, spans, from) {
                self.execute(&statement).await?;
            }
        }
        Ok(())
    }

    /// Its entries stay, and get the status instead.
    async fn settle_staglog(&mut self, marks: BTreeMap<EntryId, Hold>, processed: Vec<Span>) -> Result<()> {
        let (catalog, dialect) = (Catalog::read(self.source).await?, self.source.dialect.clone());
        let Some(staglog) = Staglog::find(self.source, self.store, &catalog).await? else { return Ok(()) };
        if !marks.is_empty() {
            let rows: Vec<Vec<i64>> = marks.into_iter().map(|(entry, hold)| vec![entry.seq, hold.status]).collect();
            self.execute(&staglog.settle(dialect.as_ref(), &rows, false)).await?;
        }
        for spans in portions(&processed) {
            let numbers = spans.iter().flat_map(|span| span.first..=span.last);
            let rows: Vec<Vec<i64>> = numbers.map(|number| vec![number, Status::Processed as i64]).collect();
            self.execute(&staglog.settle(dialect.as_ref(), &rows, true)).await?;
        }
        Ok(())
    }
}

/// The statements that delete the entries of these units whose status is at least `from`.
pub(super) fn deletions(dialect: &dyn Dialect, log: &TableName, units: Vec<Span>, from: i64) -> Vec<Sql> {
    let portions = match dialect.capabilities().entry_unit {
        EntryUnit::Entry => portions(&units),
        // Such a log has no index, and its locks are in nobody's way.
        EntryUnit::Transaction => vec![units],
    };
    portions.iter().flat_map(|units| dialect.delete_entries(log, entry_unit(dialect), units, from)).collect()
}

/// Cuts spans into lists of at most one transaction's entries.
fn portions(spans: &[Span]) -> Vec<Vec<Span>> {
    let mut portions: Vec<Vec<Span>> = Vec::new();
    let mut room = 0;
    for span in spans {
        let mut first = span.first;
        while first <= span.last {
            if room == 0 {
                portions.push(Vec::new());
                room = ENTRIES_PER_TRANSACTION;
            }
            let last = span.last.min(first + room - 1);
            portions.last_mut().into_iter().for_each(|portion| portion.push(Span { first, last }));
            room -= last - first + 1;
            first = last + 1;
        }
    }
    portions
}
