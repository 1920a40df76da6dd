//! The PostgreSQL adapter of stageprop, for version 14 and later.

mod bulk;
mod catalog;
mod codec;
mod dialect;
mod error;
mod grants;
mod session;
mod triggers;
mod types;

pub use session::Postgres;
