//! Streams rows into their table itself, with no stage between. Any surprise is left to the staged way.

use std::sync::Arc;

use super::{Stage, Staged};
use crate::adapter::Connection;
use crate::mapping::{ColumnMap, TableMap, Written};
use crate::model::{Action, Column, Kind, Result, Row};
use crate::select::passing_scan;

impl Stage {
    /// The table stands for its own stage afterwards. Gives false, with some rows written, if a value does not fit.
    pub(crate) async fn pour(&mut self, [source, target]: [&mut Connection; 2], map: &Arc<TableMap>) -> Result<bool> {
        let (place, staged) = (self.tables.len(), Staged::designed(target, map, map.target.name.clone()));
        let is_written: Vec<bool> = map.columns.iter().map(|column| column.written != Written::Never).collect();
        let written = map.columns.iter().filter(|column| column.written != Written::Never);
        let columns: Vec<Column> = written.map(|column| column.target.clone()).collect();
        let (query, max_bytes) = (passing_scan(source, map), target.server().max_row_bytes);
        // What only the engine understands may name its objects by number.
        let is_plain = |it: &ColumnMap| it.verbatim && it.written != Written::Never && it.source.ty.kind != Kind::Other;
        if source.dialect.capabilities().packs_rows && map.columns.iter().all(is_plain) {
            let rows = source.relay(&query.sql, target, &map.target.name, &columns).await?;
            self.tables.push(staged);
            return (0..rows).try_for_each(|_| self.admit(place, Action::Insert).map(drop)).map(|()| true);
        }
        let fitted = |row: Row| {
            let ((mut row, problem), mut is_written) = (staged.convert_values(row, max_bytes), is_written.iter());
            row.retain(|_| is_written.next() == Some(&true));
            problem.is_none().then_some(row)
        };
        let (reading, mut batches) = source.stream(&query);
        let writing = async {
            let mut outcome = Ok(true);
            // The rest is read all the same, since a query that is cut short may spoil the snapshot.
            while let Some(batch) = batches.recv().await {
                if matches!(outcome, Ok(true)) {
                    target.progress.add(batch.len());
                    batch.iter().try_for_each(|_| self.admit(place, Action::Insert).map(drop))?;
                    outcome = match batch.into_iter().map(fitted).collect::<Option<Vec<Row>>>() {
                        Some(rows) => target.write(&map.target.name, &columns, &rows).await.map(|()| true),
                        None => Ok(false),
                    };
                }
            }
            Ok(outcome)
        };
        let ((), outcome) = tokio::try_join!(reading, writing)?;
        self.tables.push(staged);
        outcome
    }
}
