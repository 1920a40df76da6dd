use super::Sql;
use crate::model::{Ident, TableName};

/// A trigger as core wants it. The dialect only wraps the statements.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub name: Ident,
    pub table: TableName,
    /// The schema for whatever else the trigger needs, such as a function.
    pub state_schema: Option<Ident>,
    pub timing: Timing,
    pub event: Event,
    pub condition: Option<Sql>,
    pub firing: Firing,
    /// They name the changed rows as [`TriggerRows`](super::TriggerRows) says.
    pub statements: Vec<Sql>,
    /// A comment that must appear in the stored body, to tell which definition is installed.
    pub mark: Sql,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Insert,
    Update,
    Delete,
    /// Fires once for the statement.
    Truncate,
}

/// Only an engine with [`statement_rows`](super::Capabilities::statement_rows) is asked for any but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Firing {
    /// As the engine's triggers do, whoever writes.
    Always,
    /// Once for each statement of an ordinary session.
    Statement,
    /// For each row that an ordinary session writes.
    Row,
    /// For each row that replication writes, which fires no statement triggers.
    ReplicatedRow,
}

impl Trigger {
    /// Such as `AFTER INSERT`.
    pub fn moment(&self) -> Sql {
        Sql::trusted(format!("{:?} {:?}", self.timing, self.event).to_uppercase())
    }
}

/// Expressions for what a log entry records about the statement that caused it.
/// None may change what the application sees, or need a right that it lacks.
#[derive(Clone, Debug)]
pub struct EntryContext {
    pub transaction: Option<Sql>,
    pub user: Option<Sql>,
    pub client: Option<Sql>,
    pub application: Option<Sql>,
    /// The session's label for its changes.
    pub filter: Sql,
}
