//! Saying which entries a run covered and which it held, then clearing the log; and finishing that after a crash.

mod ahead;
mod clearing;
mod coverage;
mod describe;
mod ledger;
mod rejects;
mod touches;

pub(crate) use ahead::Ahead;
pub(crate) use clearing::settle;
pub(crate) use describe::{Portrait, portraits};
pub(crate) use ledger::Ledger;
pub(crate) use rejects::{Rejects, RejectsTable};
