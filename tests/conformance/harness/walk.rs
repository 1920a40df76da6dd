//! Makes each call of an operation fail in turn.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use super::{Call, Fault};
use crate::Trial;

/// The calls of a walk that one pair of engines fails: the `first`, and every `stride`th after it.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub first: usize,
    pub stride: usize,
}

impl Share {
    pub(crate) const ALL: Self = Self {
        first: 1,
        stride: 1,
    };

    /// Half of the pairs play each random schema, unless there is only one pair or all are to be tested.
    pub(crate) fn plays(self, seed: u64) -> bool {
        self.stride == 1 || seed % 2 == self.first as u64 % 2
    }
}

impl Trial {
    /// Has this pair of engines fail every call of a walk, rather than its share.
    pub(crate) fn take_every_call(&mut self) {
        self.share = Share::ALL;
    }
    /// Makes each call of an operation fail in turn. `play` gets the step, and a way to arm and disarm the fault.
    pub(crate) fn walk(&mut self, fault: Fault, play: impl FnMut(&mut Self, i64, &Fuse)) {
        self.walk_over(|_| true, fault, play);
    }

    /// [`Self::walk`] over the calls that may change something. A failed read leaves what a failure of the next write does.
    pub(crate) fn walk_writes(&mut self, fault: Fault, play: impl FnMut(&mut Self, i64, &Fuse)) {
        self.walk_over(
            |call| {
                ![
                    "SELECT",
                    "DESCRIBE",
                    "--",
                    "ROLLBACK",
                    "START",
                    "BEGIN",
                    "SET",
                    "LOCK TABLE",
                ]
                .iter()
                .any(|word| call.text.starts_with(word))
            },
            fault,
            play,
        );
    }

    fn walk_over(
        &mut self,
        counts: fn(&Call) -> bool,
        fault: Fault,
        mut play: impl FnMut(&mut Self, i64, &Fuse),
    ) {
        let fuse = Fuse::default();
        let calls_left = fuse.calls_left.clone();
        self.observe(move |call| {
            (counts(call) && calls_left.fetch_sub(1, Ordering::SeqCst) == 1).then_some(fault)
        });
        let Share { first, stride } = self.share;
        for (step, call) in (1..).zip((first as i64..).step_by(stride)) {
            fuse.call.set(call);
            play(self, step, &fuse);
            if !fuse.has_blown.take() {
                return assert!(call > 10, "the operation has only {call} calls");
            }
        }
    }
}

/// The fault of one step of a [`Trial::walk`].
#[derive(Default)]
pub(crate) struct Fuse {
    calls_left: Arc<AtomicI64>,
    call: Cell<i64>,
    has_blown: Cell<bool>,
}

impl Fuse {
    /// The fault is armed only during the operation.
    pub(crate) fn during<T>(&self, operation: impl FnOnce() -> T) -> T {
        self.calls_left.store(self.call.get(), Ordering::SeqCst);
        let outcome = operation();
        self.has_blown
            .set(self.calls_left.swap(0, Ordering::SeqCst) <= 0 || self.has_blown.get());
        outcome
    }
}
