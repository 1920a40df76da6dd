//! Lists the entries that a selection has grown by, or has had to leave out.

use super::chain::Direction;
use super::entries::{Aggregates, count, is_queued};
use super::log_selection::{Ids, LogSelection, unless};
use super::selector::Selector;
use super::{Matched, list};
use crate::adapter::Connection;
use crate::model::{Entries, Result};
use crate::sql::Sql;

const LISTED: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocked {
    Any,
    /// Not excluded itself, but tied to an entry that is.
    Waiting,
}

impl Selector {
    async fn list(
        &self,
        source: &mut Connection,
        condition: impl Fn(&LogSelection) -> Option<Sql>,
    ) -> Result<Entries> {
        let matched = |log: &LogSelection| {
            Some(Matched {
                capture: log.capture.clone(),
                condition: condition(log)?,
            })
        };
        list(
            source,
            &Vec::from_iter(self.logs.iter().filter_map(matched)),
            LISTED,
        )
        .await
    }

    /// The covered entries that the criteria did not ask for.
    pub(crate) async fn dependencies(&self, source: &mut Connection) -> Result<Entries> {
        let is_narrow = self
            .criteria
            .as_ref()
            .is_some_and(|criteria| !criteria.is_everything());
        let unasked = |log: &LogSelection| {
            let is_news = Sql::any(
                [unless(is_queued())]
                    .into_iter()
                    .chain(log.one_of(&log.needed)),
            );
            let asked = if log.is_named_part {
                &log.matches_loosely
            } else {
                &log.matches
            };
            Sql::all([self.covered(log), unless(asked), is_news])
        };
        self.list(source, |log| {
            (is_narrow && self.has_grown && self.may_cover(log)).then(|| unasked(log))
        })
        .await
    }

    pub(crate) async fn borrowed(&self, source: &mut Connection) -> Result<Entries> {
        self.list(source, |log| log.one_of(&log.borrowed)).await
    }

    /// The embargoed or undone entries that share a row with one that was asked for.
    pub(crate) async fn blockers(&self, source: &mut Connection) -> Result<Entries> {
        let mut blocking = Vec::new();
        for log in &self.logs {
            let Some((excluded, waiting)) = log
                .excluded
                .as_ref()
                .zip(self.closed_of(log, Blocked::Waiting))
            else {
                continue;
            };
            let direction = self.grows.unwrap_or(Direction::Earlier);
            let neighbours: Ids = log
                .linked(source, &log.capture.log.entries, &waiting, |chain| {
                    chain.linked(direction, |edit| edit.head.is_inside)
                })
                .await?
                .iter()
                .map(|it| it.id)
                .collect();
            let condition = log
                .one_of(&neighbours)
                .map(|is_near| Sql::all([is_near, excluded.clone()]));
            blocking.extend(condition.map(|condition| Matched {
                capture: log.capture.clone(),
                condition,
            }));
        }
        list(source, &blocking, LISTED).await
    }

    /// The entries that were asked for, and are closed.
    pub(crate) async fn blocked(&self, source: &mut Connection, kind: Blocked) -> Result<Entries> {
        self.list(source, |log| self.closed_of(log, kind)).await
    }

    pub(crate) async fn count_blocked(&self, source: &mut Connection) -> Result<u64> {
        let (counted, others): (Vec<_>, Vec<_>) = self
            .logs
            .iter()
            .partition(|log| self.criteria.is_some() && log.withheld.is_empty());
        let known: u64 = counted.iter().map(|log| log.all.matched_excluded).sum();
        let requests = others.iter().filter_map(|log| {
            Some(Aggregates {
                entries: &log.capture.log.entries,
                among: self.closed_of(log, Blocked::Any)?,
                values: [Sql::all([])],
            })
        });
        Ok(known
            + count(source, requests.collect())
                .await?
                .iter()
                .flatten()
                .sum::<u64>())
    }

    fn closed_of(&self, log: &LogSelection, kind: Blocked) -> Option<Sql> {
        let asked = match self.criteria {
            Some(_) => log.wanted(),
            None => log.asked(&self.holds, self.grows.is_some()),
        };
        let own_fault = log
            .excluded
            .as_ref()
            .filter(|_| kind == Blocked::Waiting)
            .map(unless);
        Some(Sql::all(
            [asked, log.closed()?].into_iter().chain(own_fault),
        ))
    }
}
