//! Writes rows by bound INSERTs of many rows. LOAD DATA is often switched off, and turns errors into warnings.

use std::mem::discriminant;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Params, Value as Wire};
use stageprop_core::model::{Column, Row, TableName, Value};
use stageprop_core::sql::Sql;

use crate::codec;
use crate::types::Flavour;

/// The driver copies an array once more than it does a statement's values.
const LARGEST_IN_AN_ARRAY: usize = 64 << 10;

pub(crate) async fn write(
    connection: &mut Conn,
    flavour: Flavour,
    table: &TableName,
    columns: &[Column],
    rows: &[Row],
    max_bytes: usize,
) -> mysql_async::Result<()> {
    // Only for temporary tables, which have no triggers: some releases run those wrongly for an array.
    if flavour == Flavour::MariaDb
        && table.schema.is_none()
        && let Some(array) = array(rows)
    {
        return connection.exec_batch(Sql::bound_insert(table, columns, 1).as_str(), array).await;
    }
    for (statement, rows) in Sql::bound_inserts(table, columns, rows, max_bytes) {
        let values = rows.iter().flatten().map(codec::encode).collect();
        connection.exec_drop(statement.as_str(), Params::Positional(values)).await?;
    }
    Ok(())
}

/// The rows for MariaDB's array binding, which sends one type for all the values of a column.
fn array(rows: &[Row]) -> Option<Vec<Vec<Wire>>> {
    if rows.iter().any(|row| row.iter().map(Value::payload).sum::<usize>() > LARGEST_IN_AN_ARRAY) {
        return None;
    }
    let array: Vec<Vec<Wire>> = rows.iter().map(|row| row.iter().map(codec::encode).collect()).collect();
    let has_one_type = |place: usize| {
        let mut types = array.iter().filter_map(|row| row.get(place)).filter(|it| **it != Wire::NULL).map(discriminant);
        types.next().is_none_or(|first| types.all(|other| other == first))
    };
    (0..rows.first()?.len()).all(has_one_type).then_some(array)
}
