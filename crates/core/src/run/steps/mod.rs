//! What the operations are made of.

pub(super) mod choose;
pub(super) mod deliver;
pub(super) mod importer;
pub(super) mod job;
mod outcome;
mod rehearsal;
pub(super) mod rights;
pub(super) mod streams;
mod transport;
mod undoing;
mod verdict;
