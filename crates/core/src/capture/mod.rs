//! Triggers: what they record, installing them, and checking them.

mod carry_over;
mod cascades;
mod ddl;
mod gaps;
mod health;
mod install;
mod migration;
mod probe;
mod rekeying;
mod removal;
mod replace;
mod survey;
mod triggers;
mod writes;

pub(crate) use gaps::Gap;
pub(crate) use health::Capture;
pub(crate) use install::Installation;
pub(crate) use survey::Captures;
