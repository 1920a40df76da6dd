//! The operations, one to a file, each made of the steps above.

mod check;
mod choose;
mod database;
mod deliver;
mod enqueue;
mod exceptions;
mod export;
mod history;
mod import;
mod importer;
mod install;
mod job;
mod load;
mod log;
mod outcome;
mod pipeline;
mod plan;
mod publish;
mod repair;
mod status;
mod streams;
mod sweep;
mod tag;
mod transport;
mod undo;
mod uninstall;
mod verdict;
mod verify;

pub use database::Database;
pub use enqueue::{EnqueueOptions, Rows};
pub use exceptions::{ExceptionFilter, Remedy, Which};
pub use load::LoadOptions;
pub use pipeline::{Interrupter, Pipeline};
pub use publish::PublishOptions;
pub use repair::RepairOptions;
pub use undo::UndoOptions;
