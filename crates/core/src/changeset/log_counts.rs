//! Counts what the logs hold, before a selection reads any of it.
//!
//! A large log is mostly plain inserts, updates and deletes: open ones, embargoed ones or held ones.
//! Each of these kinds gets a quick count of its own, and only the other entries are looked at closely.

use super::criteria::{Exclusions, Matched};
use super::entries::{Aggregates, aggregate, count, count_where, is_doubtful, is_move};
use super::log_selection::unless;
use crate::adapter::Connection;
use crate::changelog::{
    Log, Op, is_frozen, is_held_plain, is_live, is_pending_plain, pending_filter,
};
use crate::model::{Result, Span};
use crate::sql;
use crate::sql::{Dialect, Sql};

/// What a whole log has.
#[derive(Clone, Copy, Default)]
pub(super) struct LogCounts {
    pub entries: u64,
    pub held: u64,
    /// The held entries that are not excluded.
    pub open_held: u64,
    pub moves: u64,
    pub doubtful: u64,
    pub tombstones: u64,
    pub frozen: u64,
    /// The entries that list their columns.
    pub listing: u64,
    pub excluded: u64,
    /// The pending entries that meet the criteria.
    pub matched: u64,
    /// Those of them that are excluded.
    pub matched_excluded: u64,
    /// Where the entries lie that are neither held nor excluded. None if there are no others.
    pub bounds: Option<Bounds>,
}

/// A stretch of a log.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub numbers: Span,
    /// Where the engine tells them.
    pub pages: Span,
}

/// What one quick pass over a log tells.
struct Outline {
    rows: u64,
    may_have_held: bool,
    /// Narrows the log down to where the entries outside the backlog lie.
    place: Option<Sql>,
}

/// The conditions by which the entries of any log are sorted into kinds.
struct Counter<'a> {
    dialect: &'a (dyn Dialect + 'static),
    is_excluded: Sql,
    /// True for the plain entries that are pending and under embargo, if there is an embargo.
    is_embargoed: Option<Sql>,
    /// True for all entries but the plain ones that are held or under embargo.
    is_outside_backlog: Sql,
}

impl LogCounts {
    pub(super) async fn read(
        source: &mut Connection,
        logs: &[Matched],
        exclusions: &Exclusions,
    ) -> Result<Vec<Self>> {
        let dialect = source.dialect.clone();
        let counter = Counter::new(dialect.as_ref(), exclusions);
        let are_mixed = counter.are_mixed(source, logs).await?;
        let unmixed = logs
            .iter()
            .zip(&are_mixed)
            .filter(|(_, is_mixed)| !**is_mixed);
        let requests = unmixed.map(|(log, _)| Aggregates {
            entries: &log.capture.log.with_tombstones,
            among: Sql::all([]),
            values: [Sql::all([]), log.condition.clone()],
        });
        let mut quick = count(source, requests.collect()).await?.into_iter();
        let mut all = Vec::new();
        for (log, is_mixed) in logs.iter().zip(are_mixed) {
            all.push(if is_mixed {
                counter.count_closely(source, log).await?
            } else {
                let [entries, matched] = quick.next().unwrap_or_default();
                Self {
                    entries,
                    matched,
                    ..Self::default()
                }
            });
        }
        Ok(all)
    }
}

impl<'a> Counter<'a> {
    fn new(dialect: &'a (dyn Dialect + 'static), exclusions: &Exclusions) -> Self {
        let is_embargoed = exclusions
            .has_embargoed_filter(dialect)
            .map(|has_filter| Sql::all([has_filter, is_pending_plain()]));
        let by_index = dialect
            .between_texts(&pending_filter(), &exclusions.embargo)
            .into_iter()
            .map(|gap| Sql::all([unless(is_held_plain()), gap]));
        Self {
            dialect,
            is_excluded: exclusions.condition(dialect),
            is_outside_backlog: Sql::all(
                is_embargoed.iter().map(unless).chain([Sql::any(by_index)]),
            ),
            is_embargoed,
        }
    }

    /// For each log, whether it has any entry that is not open, pending and plain. It stops at the first.
    async fn are_mixed(&self, source: &mut Connection, logs: &[Matched]) -> Result<Vec<bool>> {
        let is_other = Sql::any(
            [unless(is_pending_plain())]
                .into_iter()
                .chain(self.is_embargoed.clone()),
        );
        let firsts = Vec::from_iter(logs.iter().map(|log| {
            let others = sql!(
                "SELECT 1 AS stageprop_one FROM {entries} WHERE {is_other}",
                entries = log.capture.log.with_tombstones,
                is_other
            );
            sql!("({first}) f", first = self.dialect.limit(others, 1))
        }));
        let requests = firsts.iter().map(|entries| Aggregates {
            entries,
            among: Sql::all([]),
            values: [sql!("COUNT(*)")],
        });
        let found = aggregate(source, requests.collect()).await?;
        Ok(found.into_iter().map(|[others]| others > 0).collect())
    }

    async fn outline(&self, source: &mut Connection, log: &Log) -> Result<Outline> {
        let pages = self.dialect.page_bounds(&self.is_outside_backlog);
        let Some([first, last]) = pages.filter(|_| !log.is_external()) else {
            return Ok(Outline {
                rows: source.count_rows(log.with_tombstones.clone()).await?,
                may_have_held: true,
                place: None,
            });
        };
        // With no index, each question would read the whole log again.
        let request = Aggregates {
            entries: &log.with_tombstones,
            among: Sql::all([]),
            values: [sql!("COUNT(*)"), sql!("MIN(status)"), first, last],
        };
        let [rows, lowest_status, first, last] = aggregate(source, vec![request])
            .await?
            .pop()
            .unwrap_or_default();
        Ok(Outline {
            rows: rows.unsigned_abs(),
            may_have_held: lowest_status < 0,
            place: self.dialect.on_pages(Span { first, last }),
        })
    }

    async fn count_closely(&self, source: &mut Connection, log: &Matched) -> Result<LogCounts> {
        let Outline {
            rows,
            may_have_held,
            place,
        } = self.outline(source, &log.capture.log).await?;
        let mut counts = self.outside_backlog(source, log, place).await?;
        let mut backlog = rows.saturating_sub(counts.entries + counts.tombstones);
        if backlog > 0 && may_have_held {
            backlog = backlog.saturating_sub(self.add_held(source, log, &mut counts).await?);
        }
        if let Some(is_embargoed) = self.is_embargoed.as_ref().filter(|_| backlog > 0) {
            let (rows, condition) = (&log.capture.log.with_tombstones, &log.condition);
            let matched = match *condition == Sql::all([]) {
                true => backlog,
                false => {
                    source
                        .count_rows(sql!(
                            "{rows} WHERE {condition} AND {is_embargoed}",
                            rows,
                            condition,
                            is_embargoed
                        ))
                        .await?
                }
            };
            counts.entries += backlog;
            counts.excluded += backlog;
            counts.matched += matched;
            counts.matched_excluded += matched;
        }
        counts
            .bounds
            .take_if(|_| counts.held + counts.excluded == 0);
        Ok(counts)
    }

    async fn outside_backlog(
        &self,
        source: &mut Connection,
        Matched { capture, condition }: &Matched,
        place: Option<Sql>,
    ) -> Result<LogCounts> {
        let (entries, condition) = match &capture.log.with_tombstones {
            // Its condition may have a subquery, which not every engine takes within an aggregate.
            entries if capture.log.is_external() => (
                sql!(
                    "(SELECT l.*, {flag} AS stageprop_matches FROM {entries}) l",
                    flag = Sql::flag(condition),
                    entries
                ),
                sql!("stageprop_matches = 1"),
            ),
            entries => (entries.clone(), condition.clone()),
        };
        let live = |condition: Sql| count_where(Sql::all([is_live(), condition]));
        let (wanted, is_held) = (
            sql!("status = 0 AND {condition}", condition),
            sql!("status < 0"),
        );
        let is_open = Sql::all([sql!("status >= 0"), unless(&self.is_excluded)]);
        let open = sql!("CASE WHEN {is_open} THEN seq END", is_open);
        let pages = self
            .dialect
            .page_bounds(&is_open)
            .filter(|_| !capture.log.is_external());
        let [first_page, last_page] = pages.unwrap_or([sql!("0"), sql!("0")]);
        let values = [
            live(Sql::all([])),
            live(is_held.clone()),
            live(Sql::all([is_held, unless(&self.is_excluded)])),
            live(is_move()),
            live(is_doubtful()),
            count_where(unless(is_live())),
            count_where(is_frozen()),
            live(sql!("op = {op}", op = Op::Columns)),
            live(self.is_excluded.clone()),
            count_where(wanted.clone()),
            count_where(Sql::all([wanted, self.is_excluded.clone()])),
            sql!("MIN({open})", open),
            sql!("MAX({open})", open),
            first_page,
            last_page,
        ];
        let request = Aggregates {
            entries: &entries,
            among: Sql::all(place.into_iter().chain([self.is_outside_backlog.clone()])),
            values,
        };
        let [counts @ .., first, last, first_page, last_page] = aggregate(source, vec![request])
            .await?
            .pop()
            .unwrap_or_default();
        let [
            entries,
            held,
            open_held,
            moves,
            doubtful,
            tombstones,
            frozen,
            listing,
            excluded,
            matched,
            matched_excluded,
        ] = counts.map(i64::unsigned_abs);
        let bounds = Some(Bounds {
            numbers: Span { first, last },
            pages: Span {
                first: first_page,
                last: last_page,
            },
        });
        Ok(LogCounts {
            entries,
            held,
            open_held,
            moves,
            doubtful,
            tombstones,
            frozen,
            listing,
            excluded,
            matched,
            matched_excluded,
            bounds,
        })
    }

    /// Adds the plain entries that are held, and gives their number.
    async fn add_held(
        &self,
        source: &mut Connection,
        log: &Matched,
        counts: &mut LogCounts,
    ) -> Result<u64> {
        let request = Aggregates {
            entries: &log.capture.log.with_tombstones,
            among: sql!(
                "status < 0 AND {flag} = 1",
                flag = Sql::flag(is_held_plain())
            ),
            values: [
                sql!("COUNT(*)"),
                count_where(is_frozen()),
                count_where(self.is_excluded.clone()),
            ],
        };
        let [held, frozen, excluded] = aggregate(source, vec![request])
            .await?
            .pop()
            .unwrap_or_default()
            .map(i64::unsigned_abs);
        counts.entries += held;
        counts.held += held;
        counts.open_held += held.saturating_sub(excluded);
        counts.frozen += frozen;
        counts.excluded += excluded;
        Ok(held)
    }
}
