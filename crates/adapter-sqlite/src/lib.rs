//! The SQLite adapter of stageprop.

mod brake;
mod bulk;
mod catalog;
mod codec;
mod ddl;
mod dialect;
mod error;
mod grants;
mod lock;
mod session;
mod triggers;
mod types;

pub use session::Sqlite;
