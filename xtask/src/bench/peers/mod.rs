//! What stageprop is compared with.

mod bucardo;
pub(super) mod copiers;
pub(super) mod floor;
mod replication;

pub(super) use bucardo::Bucardo;
pub(super) use replication::{Replica, first_copy};

/// A peer that is not installed is passed over aloud.
pub(super) fn is_installed(program: &str) -> bool {
    let is_there = crate::servers::programs(program).next().is_some();
    if !is_there {
        eprintln!("*** SKIPPED {program}: it is not installed.");
    }
    is_there
}
