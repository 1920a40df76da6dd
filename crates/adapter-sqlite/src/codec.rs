//! Values to and from SQLite's storage classes. A column's kind says nothing about what it holds, so it is not asked.

use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Row as _, Sqlite, TypeInfo, ValueRef};
use stageprop_core::model::{Row, Value};

pub(crate) fn decode(row: &SqliteRow) -> sqlx::Result<Row> {
    let value = |place| {
        let raw = row.try_get_raw(place)?;
        Ok(match raw.type_info().name() {
            _ if raw.is_null() => Value::Null,
            "INTEGER" => row.try_get_unchecked::<i64, _>(place)?.into(),
            "REAL" => Value::Double(row.try_get_unchecked(place)?),
            "BLOB" => Value::Bytes(row.try_get_unchecked(place)?),
            // SQLite does not check that its text is UTF-8.
            _ => String::from_utf8(row.try_get_unchecked(place)?)
                .map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Text),
        })
    };
    (0..row.len()).map(value).collect()
}

type Statement<'q> = Query<'q, Sqlite, SqliteArguments>;

/// Core has already brought the value into one of the storage classes.
pub(crate) fn bind<'q>(statement: Statement<'q>, value: &Value) -> Statement<'q> {
    match value {
        Value::Null => statement.bind(None::<i64>),
        Value::Int(number) if let Ok(number) = i64::try_from(*number) => statement.bind(number),
        Value::Double(number) => statement.bind(*number),
        Value::Bytes(bytes) => statement.bind(bytes.as_slice()),
        Value::Text(text) => statement.bind(text.as_str()),
        other => statement.bind(other.to_string()),
    }
}
