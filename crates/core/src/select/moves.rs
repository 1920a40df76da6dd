//! Follows key changes in entry order, to learn which old row each new key is.

use std::collections::{HashMap, HashSet};

use petgraph::unionfind::UnionFind;

use super::history::{History, Mark, Past};
use crate::capture::OWN_OFFSET;
use crate::model::Key;

/// No entry has a lower number. The steps of undone runs have.
const FIRST_ENTRY: i64 = -OWN_OFFSET;

/// The keys that key changes involve. It is the one part of consolidation that is held in memory.
#[derive(Default)]
pub(crate) struct Moves {
    numbers: HashMap<Key, usize>,
    keys: Vec<Moved>,
    /// Keys that share an entry are settled or held as one.
    groups: UnionFind<usize>,
}

struct Moved {
    key: Key,
    /// The key at which the row that is here now began. None if that row is newer than the log.
    origin: Option<usize>,
    /// Each change of `origin`, with the entry that made it.
    arrivals: Vec<(i64, Option<usize>)>,
    history: History,
    /// A run that was undone took the row that was here away, whatever the counts say.
    has_left: bool,
    /// The row that began here is now at another key.
    vacated: bool,
}

/// A row that is to move on the target.
pub(super) struct Arrival<'a> {
    pub from: &'a Key,
    /// Both keys have a history that can be checked against the target.
    pub is_certain: bool,
}

impl Moves {
    fn number(&mut self, key: Key) -> usize {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            let origin = Some(self.groups.new_set());
            self.keys.push(Moved {
                key: key.clone(),
                origin,
                arrivals: Vec::new(),
                history: History::default(),
                has_left: false,
                vacated: false,
            });
            self.keys.len() - 1
        })
    }

    /// Takes key changes, old to new, that happened at once.
    pub(super) fn follow(&mut self, step: i64, changes: impl IntoIterator<Item = (Key, Key)>) {
        let (mut departures, mut arrivals) = (Vec::new(), Vec::new());
        for (old, new) in changes {
            let (old, new) = (self.number(old), self.number(new));
            self.groups.union(old, new);
            self.keys[old].has_left |= step < FIRST_ENTRY;
            departures.push((old, None));
            arrivals.push((new, self.keys[old].origin));
        }
        for (place, origin) in departures.into_iter().chain(arrivals) {
            self.keys[place].origin = origin;
            self.keys[place].arrivals.push((step, origin));
        }
    }

    pub(super) fn learn(&mut self, key: &Key, history: History) {
        if let Some(number) = self.numbers.get(key) {
            self.keys[*number].history = history;
        }
    }

    /// Drops the moves that the counts contradict.
    pub(super) fn conclude(&mut self) {
        let arrived: HashSet<usize> = (0..self.keys.len()).filter(|place| self.keys[*place].origin.is_some()).collect();
        for place in 0..self.keys.len() {
            let here = self.keys[place].history;
            let holds = |origin: &usize| {
                let there = self.keys[*origin].history;
                let never_left = there.is(Mark::Exists)
                    && there.inserts == 0
                    && !arrived.contains(origin)
                    && !self.keys[*origin].has_left;
                *origin != place
                    && here.is(Mark::Live)
                    && !never_left
                    && matches!(there.past(), Past::Existed | Past::Touched)
                    && here.past() != Past::Impossible
            };
            self.keys[place].origin = self.keys[place].origin.filter(holds);
            if let Some(origin) = self.keys[place].origin {
                self.keys[origin].vacated = true;
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    fn get(&self, key: &Key) -> Option<&Moved> {
        self.keys.get(*self.numbers.get(key)?)
    }

    pub(super) fn arrival(&self, key: &Key) -> Option<Arrival<'_>> {
        let here = self.get(key)?;
        let there = &self.keys[here.origin?];
        Some(Arrival {
            from: &there.key,
            is_certain: ![here.history.past(), there.history.past()].contains(&Past::Touched),
        })
    }

    pub(super) fn is_vacated(&self, key: &Key) -> bool {
        self.get(key).is_some_and(|moved| moved.vacated)
    }

    /// The first key of the row that was at `key` just before entry `seq`.
    pub(super) fn origin_at<'a>(&'a self, key: &'a Key, seq: i64) -> Option<&'a Key> {
        match self.get(key).and_then(|moved| moved.arrivals.iter().rfind(|(at, _)| *at < seq)) {
            Some((_, origin)) => origin.map(|origin| &self.keys[origin].key),
            None => Some(key),
        }
    }

    pub(crate) fn group(&self, key: &Key) -> Option<usize> {
        self.numbers.get(key).map(|number| self.groups.find(*number))
    }

    /// Each group's keys.
    pub(crate) fn members(&self) -> HashMap<usize, Vec<&Key>> {
        let mut members: HashMap<usize, Vec<&Key>> = HashMap::new();
        for (number, moved) in self.keys.iter().enumerate() {
            members.entry(self.groups.find(number)).or_default().push(&moved.key);
        }
        members
    }
}
