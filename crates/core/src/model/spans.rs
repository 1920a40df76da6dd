use serde::{Deserialize, Serialize};

/// The numbers from `first` to `last`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub first: i64,
    pub last: i64,
}

/// A set of numbers, as ascending runs with a gap between each two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spans(Vec<Span>);

impl Spans {
    /// Adds a number that is not below any added before.
    pub(crate) fn push(&mut self, number: i64) {
        match self.0.last_mut() {
            Some(span) if number <= span.last.saturating_add(1) => span.last = number,
            _ => self.0.push(Span {
                first: number,
                last: number,
            }),
        }
    }

    pub(crate) fn between(first: i64, last: i64) -> Self {
        Self(Vec::from_iter(
            (first <= last).then_some(Span { first, last }),
        ))
    }

    /// The numbers that `other` lacks.
    pub(crate) fn without(&self, other: &Self) -> Self {
        let (mut left, mut cuts) = (Vec::new(), other.0.iter().peekable());
        for &Span { mut first, last } in &self.0 {
            while let Some(cut) = cuts.peek().filter(|cut| cut.first <= last) {
                left.extend((cut.first > first).then(|| Span {
                    first,
                    last: cut.first - 1,
                }));
                first = first.max(cut.last.saturating_add(1));
                if cut.last > last {
                    break;
                }
                cuts.next();
            }
            left.extend((first <= last).then_some(Span { first, last }));
        }
        Self(left)
    }

    pub(crate) fn contains(&self, number: i64) -> bool {
        self.0
            .iter()
            .any(|span| (span.first..=span.last).contains(&number))
    }

    pub(crate) fn as_slice(&self) -> &[Span] {
        &self.0
    }
}

impl FromIterator<i64> for Spans {
    fn from_iter<I: IntoIterator<Item = i64>>(numbers: I) -> Self {
        let mut sorted: Vec<i64> = numbers.into_iter().collect();
        sorted.sort_unstable();
        let mut spans = Self::default();
        sorted.into_iter().for_each(|number| spans.push(number));
        spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_never_bridged() {
        let spans: Spans = [5, 1, 2, 2, 3, 7].into_iter().collect();
        let runs: Vec<_> = spans
            .as_slice()
            .iter()
            .map(|span| (span.first, span.last))
            .collect();
        assert_eq!(runs, [(1, 3), (5, 5), (7, 7)]);
    }

    #[test]
    fn a_difference_has_exactly_the_numbers_that_are_left() {
        let set = |bits: u32| Spans::from_iter((0..7).filter(|bit| bits >> bit & 1 == 1));
        for (a, b) in (0..128).flat_map(|a| (0..128).map(move |b| (a, b))) {
            assert_eq!(set(a).without(&set(b)), set(a & !b));
        }
    }
}
