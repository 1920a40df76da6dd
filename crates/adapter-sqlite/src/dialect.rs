use std::collections::BTreeSet;

use stageprop_core::model::{
    Affinity, Column, ColumnType, Generation, Ident, InstalledTrigger, Kind, Table, TableName,
    Value,
};
use stageprop_core::sql;
use stageprop_core::sql::{
    Actions, Capabilities, ConstraintMode, Dialect, EntryContext, EntryUnit, Joined, Purpose, Sql,
    TableDefinition, Trigger, TriggerRows,
};

use crate::{triggers, types};

pub(crate) struct SqliteDialect;

/// It overrides a table's own ON CONFLICT, but also that of its triggers' statements, so it is used only where needed.
fn or_abort(resolves_conflicts: bool) -> Option<&'static str> {
    resolves_conflicts.then_some(" OR ABORT")
}

impl Dialect for SqliteDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            name_limit: 255,
            transactional_ddl: true,
            adds_foreign_keys: false,
            actions: Actions::Any,
            needs_equal_key_types: false,
            writes_ignore_timeout: false,
            shared_temporaries: false,
            trigger_rows: TriggerRows::STANDARD,
            indexes_late: false,
            statement_rows: None,
            entry_unit: EntryUnit::Entry,
            constraint_mode: ConstraintMode::Unchecked { cascades: true },
            sorts_groups: true,
            packs_rows: false,
            lists_all_triggers: true,
            silent_cascades: false,
            silent_replace: true,
            fires_for_skipped_rows: false,
            triggers_need_creator: false,
            truncate_triggers: false,
            replaces_triggers: false,
            session_table: true,
            has_one_writer: true,
        }
    }

    fn literal(&self, value: &Value) -> Sql {
        match value {
            Value::Null | Value::Int(_) | Value::Decimal(_) => Sql::trusted(value.to_string()),
            Value::Bool(flag) => sql!("{digit}", digit = u8::from(*flag)),
            Value::Real(number) => self.literal(&Value::Double((*number).into())),
            Value::Double(number) if number.is_nan() => sql!("NULL"),
            Value::Double(number) => Sql::trusted(format!("{number:e}").replace("inf", "9e999")),
            Value::Bytes(bytes) => sql!("X{digits}", digits = Sql::quoted(&hex::encode(bytes))),
            Value::Instant(moment) => Sql::quoted(&moment.to_string()),
            other => Sql::join(
                other.to_string().split('\0').map(Sql::quoted),
                " || char(0) || ",
            ),
        }
    }

    /// A cast to a number would make a date its year.
    fn convert(&self, value: &Sql, ty: &ColumnType) -> Sql {
        match (&ty.kind, ty.affinity) {
            (_, Some(Affinity::Text)) => self.as_text(value),
            (Kind::Int(_) | Kind::Decimal { .. }, _) => sql!("CAST({value} AS NUMERIC)", value),
            _ => value.clone(),
        }
    }

    fn now(&self) -> Sql {
        sql!("strftime('%Y-%m-%d %H:%M:%f', 'now')")
    }

    fn exact(&self, value: &Sql, ty: &ColumnType) -> Option<Sql> {
        // No pragma tells a column's collation, so any column that may be meant for text is taken to have one.
        let is_for_text = ty.affinity == Some(Affinity::Text)
            || matches!(ty.kind, Kind::Other | Kind::Uuid | Kind::Json { .. });
        is_for_text.then(|| sql!("{value} COLLATE BINARY", value))
    }

    fn not_distinct(&self, a: &Sql, b: &Sql) -> Sql {
        sql!("({a} IS {b})", a, b)
    }

    fn type_for(&self, kind: &Kind, _purpose: Purpose) -> ColumnType {
        types::type_for(kind)
    }

    fn portable_type(&self, ty: &ColumnType, _purpose: Purpose) -> ColumnType {
        if types::parse(&ty.declared.0, false).affinity == ty.affinity {
            ty.clone()
        } else {
            types::by_affinity(ty)
        }
    }

    fn staging_type(&self, ty: &ColumnType) -> ColumnType {
        types::by_affinity(ty)
    }

    fn log_type(&self, ty: &ColumnType, _purpose: Purpose) -> ColumnType {
        types::by_affinity(ty)
    }

    /// Without AUTOINCREMENT, a number is used again once its row is gone.
    fn identity_clause(&self) -> Sql {
        sql!(" PRIMARY KEY AUTOINCREMENT")
    }

    fn primary_key_clause(&self, table: &TableDefinition) -> Option<Sql> {
        table.primary_key_clause().filter(|_| {
            table
                .columns
                .iter()
                .all(|column| column.generation != Generation::Identity)
        })
    }

    fn empty_temporary(&self, table: &TableName) -> Sql {
        sql!("DELETE FROM {table}", table)
    }

    fn detachable(&self, tables: &[TableName]) -> Sql {
        Sql::template(
            include_str!("sql/detachable.sql"),
            [(
                ":tables",
                Sql::list(tables.iter().map(|table| Sql::quoted(table.name.as_str()))),
            )],
        )
    }

    fn entry_context(&self) -> EntryContext {
        triggers::entry_context()
    }

    /// All sessions share the filter, so the application's own is kept and put back.
    fn set_filter(&self, filter: &str) -> Vec<Sql> {
        vec![
            sql!(
                "CREATE TEMPORARY TABLE stageprop_filter_before AS SELECT filter FROM stageprop_session"
            ),
            sql!(
                "UPDATE stageprop_session SET filter = {filter}",
                filter = Sql::quoted(filter)
            ),
        ]
    }

    fn restore_filter(&self) -> Vec<Sql> {
        vec![
            sql!(
                "UPDATE stageprop_session SET filter = (SELECT filter FROM stageprop_filter_before)"
            ),
            sql!("DROP TABLE stageprop_filter_before"),
        ]
    }

    fn prove_trigger(&self, trigger: &Trigger, table: &Table) -> Option<Sql> {
        triggers::proof(trigger, table)
    }

    fn interferes(&self, ours: &InstalledTrigger, theirs: &InstalledTrigger) -> bool {
        triggers::interferes(ours, theirs)
    }

    fn index_log(
        &self,
        log: &TableName,
        suffix: &str,
        values: &Sql,
        is_wanted: bool,
    ) -> Option<Sql> {
        let name = Ident::new(format!("{}_{suffix}", log.name));
        Some(match is_wanted {
            true => sql!(
                "CREATE INDEX IF NOT EXISTS {name} ON {log} ({values})",
                name,
                log,
                values
            ),
            false => sql!("DROP INDEX IF EXISTS {name}", name),
        })
    }

    fn between_texts(&self, value: &Sql, texts: &[String]) -> Vec<Sql> {
        let texts = BTreeSet::from_iter(texts);
        let bounds = |operator: &'static str| {
            texts.iter().map(move |text| {
                Some(sql!(
                    "{value} {operator} {text}",
                    value,
                    operator,
                    text = self.literal(&text.as_str().into())
                ))
            })
        };
        let gaps = [None]
            .into_iter()
            .chain(bounds(">"))
            .zip(bounds("<").chain([None]));
        let gaps = gaps.map(|(above, below)| Sql::all(above.into_iter().chain(below)));
        let is_null = (!texts.is_empty()).then(|| sql!("{value} IS NULL", value));
        gaps.chain(is_null).collect()
    }

    fn create_trigger(&self, trigger: &Trigger) -> Vec<Sql> {
        triggers::create(trigger)
    }

    fn begin_snapshot(&self, _tables: &[TableName]) -> Vec<Sql> {
        // The snapshot is taken by the first read.
        vec![sql!("BEGIN"), sql!("SELECT 1 FROM sqlite_schema LIMIT 1")]
    }

    fn begin_write(&self) -> Sql {
        sql!("BEGIN IMMEDIATE")
    }

    /// No column limits a value's length or digits.
    fn alter_column(&self, _table: &TableName, old: &Column, new: &Column) -> Option<Vec<Sql>> {
        (old.nullable || !new.nullable).then(Vec::new)
    }

    fn restart_numbering(&self, table: &TableName, _column: &Ident, next: i128) -> Sql {
        sql!(
            "INSERT INTO sqlite_sequence (name, seq) VALUES ({name}, {last})",
            name = Sql::quoted(table.name.as_str()),
            last = next - 1
        )
    }

    fn further_features(&self, table: &TableName) -> Sql {
        Sql::template(
            include_str!("sql/features.sql"),
            [(":name", Sql::quoted(table.name.as_str()))],
        )
    }

    fn delete_at_most(&self, table: &TableName, condition: &Sql, rows: u64) -> Sql {
        sql!(
            "DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT {rows})",
            table,
            condition,
            rows
        )
    }

    fn numbering(&self, table: &TableName, column: &Column) -> Option<Sql> {
        if column.attributes.is_some() {
            // AUTOINCREMENT remembers the numbers of deleted rows.
            return Some(sql!(
                "SELECT COALESCE(MAX(seq), 0) + 1, 1 FROM sqlite_sequence WHERE name = {name}",
                name = Sql::quoted(table.name.as_str())
            ));
        }
        Some(sql!(
            "SELECT COALESCE(MAX({column}), 0) + 1, 1 FROM {table}",
            column,
            table
        ))
    }

    fn relax_checks(&self) -> Option<Sql> {
        Some(sql!("PRAGMA defer_foreign_keys = ON"))
    }

    fn enforce_checks(&self) -> Option<Sql> {
        Some(sql!("PRAGMA defer_foreign_keys = OFF"))
    }

    fn integer_rows(&self, columns: &[&'static str], rows: &[Vec<i64>]) -> Sql {
        let columns = columns
            .iter()
            .enumerate()
            .map(|(place, name)| sql!("value ->> {place} AS {name}", place, name));
        sql!(
            "(SELECT {columns} FROM json_each({rows}))",
            columns = Sql::list(columns),
            rows = Sql::quoted(&format!("{rows:?}"))
        )
    }

    fn lock_rows(&self, _rows: &Joined, _deleted: bool) -> Option<Sql> {
        None
    }

    fn insert(&self, table: &Table, columns: &[Column], query: &Sql) -> Sql {
        let or = or_abort(table.resolves_conflicts);
        sql!(
            "INSERT{or} INTO {table} ({columns}) {query}",
            or,
            table = table.name,
            columns = Sql::list(columns),
            query
        )
    }

    fn update(&self, rows: &Joined, assignments: &[(Ident, Sql)]) -> Sql {
        sql!(
            "UPDATE{or} {table} AS t SET {set} FROM {driver} s WHERE {on}",
            or = or_abort(rows.resolves_conflicts),
            table = rows.table,
            set = Sql::assignments("", assignments),
            driver = rows.driver,
            on = rows.on,
        )
    }

    fn delete(&self, rows: &Joined) -> Sql {
        let key: Vec<Ident> = match &rows.key[..] {
            [] => vec![Ident::own("rowid")],
            key => key.iter().map(|column| column.name.clone()).collect(),
        };
        // CROSS JOIN keeps the driver in the outer loop.
        sql!(
            "DELETE FROM {table} WHERE ({key}) IN (SELECT {found} FROM {driver} s CROSS JOIN {table} t ON {on})",
            table = rows.table,
            key = Sql::list(&key),
            found = Sql::list(key.iter().map(|column| sql!("t.{column}", column))),
            driver = rows.driver,
            on = rows.on,
        )
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn statements() {
        let dialect = Arc::new(SqliteDialect);
        insta::assert_snapshot!(stageprop_core::specimen::statements(dialect, None).unwrap());
    }
}
