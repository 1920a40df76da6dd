//! Streams a reader's rows into their staging table. The source reads on while the target writes.

use std::sync::Arc;

use super::convert::stored_problem;
use super::temporary::{self, Use};
use super::{Header, ROW, Stage, Staged};
use crate::adapter::Connection;
use crate::mapping::TableMap;
use crate::model::{Kind, Reason, Result, Row, Value};
use crate::select::{Change, Moves, Place, Problem, Reader};
use crate::sql;

impl Stage {
    /// Adds an empty staging table, and gives its place.
    pub(crate) async fn add(&mut self, target: &mut Connection, map: &Arc<TableMap>) -> Result<usize> {
        self.tables.push(Staged::create(target, map).await?);
        Ok(self.tables.len() - 1)
    }

    /// Adds a staging table with the reader's rows, and gives its place.
    pub(crate) async fn fill(
        &mut self,
        source: &mut Connection,
        target: &mut Connection,
        map: &Arc<TableMap>,
        reader: Reader,
    ) -> Result<usize> {
        let table = self.add(target, map).await?;
        self.pump(source, target, table, reader).await.map(|()| table)
    }

    pub(crate) async fn pump(
        &mut self,
        source: &mut Connection,
        target: &mut Connection,
        table: usize,
        reader: Reader,
    ) -> Result<()> {
        let (reading, mut batches) = source.stream(&reader.query);
        let writing = async {
            while let Some(batch) = batches.recv().await {
                self.push(target, table, reader.changes(batch)?, &reader.moves).await?;
            }
            Ok(())
        };
        tokio::try_join!(reading, writing)?;
        let staged = &mut self.tables[table];
        staged.fill_images(source, target, &reader).await?;
        staged.has_moves = !reader.moves.is_empty();
        staged.moves = reader.moves;
        staged.analyze(target).await
    }

    /// Gives the number of rows that have a problem.
    pub(crate) async fn push(
        &mut self,
        target: &mut Connection,
        table: usize,
        changes: Vec<Change>,
        moves: &Moves,
    ) -> Result<u64> {
        let (max_bytes, text) = (target.server().max_row_bytes, target.dialect.own_column("text", &Kind::TEXT));
        let (mut rows, mut problems) = (Vec::with_capacity(changes.len()), 0);
        for change in changes {
            let (retried, displaces) = (change.retried, matches!(change.place, Place::Former { displaces: true, .. }));
            let converted = self.tables[table].convert(change, max_bytes);
            let row = self.admit(table, converted.action)?;
            self.sure_rows += usize::from(converted.is_sure());
            self.retried.extend(retried.then_some(row));
            let staged = &mut self.tables[table];
            staged.displacing.extend(displaces.then_some(row));
            staged.groups.extend(moves.group(&converted.key).map(|group| (row, group)));
            problems += u64::from(converted.problem.is_some());
            rows.push(converted.into_row(row, 0, &text));
        }
        self.tables[table].write(target, &mut rows).await.map(|()| problems)
    }
}

impl Staged {
    /// Writes a batch. For a type that only the engine understands, the engine may yet refuse a value: then halve.
    pub(super) async fn write(&self, target: &mut Connection, rows: &mut [Row]) -> Result<()> {
        target.progress.add(rows.len());
        let columns = &self.columns();
        let mut parts = vec![rows];
        while let Some(part) = parts.pop() {
            let Err(error) = target.write(&self.name, columns, part).await else { continue };
            let error = error.into_row_error()?;
            self.index_rows(target).await?;
            let number =
                |row: Option<&Row>| target.dialect.literal(row.and_then(|row| row.first()).unwrap_or(&Value::Null));
            let (first, last) = (number(part.first()), number(part.last()));
            target
                .execute(&sql!(
                    "DELETE FROM {name} WHERE {ROW} BETWEEN {first} AND {last}",
                    name = self.name,
                    ROW,
                    first,
                    last
                ))
                .await?;
            if let [row] = part {
                let (at, data) = (Header::WIDTH, Header::WIDTH + self.at.len());
                let blank_from = if row[data..].iter().all(Value::is_null) { at } else { data };
                if row[blank_from..].iter().all(Value::is_null) {
                    return Err(error.on(target.side));
                }
                let json = self.row_json(&row[data..], &[]);
                if row[at - 1].is_null() {
                    let problem =
                        Problem { code: error.code, row: Some(json), ..Problem::new(Reason::BadValue, error.message) };
                    row[at - 1] = stored_problem(Some(&problem), &columns[at - 1]);
                }
                row[blank_from..].fill(Value::Null);
                parts.push(part);
            } else {
                let (front, back) = part.split_at_mut(part.len() / 2);
                parts.extend([back, front]);
            }
        }
        Ok(())
    }

    async fn fill_images(&mut self, source: &mut Connection, target: &mut Connection, reader: &Reader) -> Result<()> {
        let Some(query) = &reader.images else { return Ok(()) };
        let columns = self.image_columns();
        let images = temporary::provide(target, Use::Images, &self.map.target.name, columns.clone()).await?;
        let (reading, mut batches) = source.stream(query);
        let writing = async {
            while let Some(batch) = batches.recv().await {
                let mut rows = Vec::new();
                for row in batch {
                    let Some((key, values)) = reader.read_image(row.into())? else { continue };
                    // An old value that does not fit was never on the target.
                    let values =
                        self.map.payload().zip(values).map(|(column, value)| column.convert(value).unwrap_or_default());
                    rows.extend(self.convert_key(key).map(|key| key.into_iter().chain(values).collect()));
                }
                target.write(&images, &columns, &rows).await?;
            }
            Ok(())
        };
        tokio::try_join!(reading, writing)?;
        temporary::index(target, &images, &self.at).await?;
        target.execute_some(self.dialect.analyze(&images, &self.at)).await?;
        self.images = Some(images);
        Ok(())
    }
}
