use std::time::Duration;

use stageprop_core::model::{
    Column, ColumnType, Digits, EntryId, Ident, Kind, Privilege, Repertoire, Snippet, Span, Table,
    TableName, Value,
};
use stageprop_core::sql;
use stageprop_core::sql::{
    Actions, Capabilities, ConstraintMode, Dialect, EntryContext, EntryInsert, EntryUnit, Joined,
    Purpose, Sql, TableDefinition, Trigger, TriggerRows, TriggerVersion,
};

use crate::{codec, grants, triggers, types};

pub(crate) struct PostgresDialect {
    /// That of the database's encoding.
    pub repertoire: Repertoire,
}

/// An `E` string means the same whatever `standard_conforming_strings` is.
pub(crate) fn quote(text: &str) -> Sql {
    match text.contains('\\') {
        true => sql!(
            "E{quoted}",
            quoted = Sql::quoted(&text.replace('\\', "\\\\"))
        ),
        false => Sql::quoted(text),
    }
}

pub(crate) fn regclass(name: &TableName) -> Sql {
    sql!(
        "to_regclass({name})",
        name = quote(sql!("{name}", name).as_str())
    )
}

/// A log has no key, and a publication of all tables would forbid deleting from it.
fn replica_identity(log: &TableName) -> Sql {
    sql!("ALTER TABLE {log} REPLICA IDENTITY FULL", log)
}

impl Dialect for PostgresDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            name_limit: 63,
            transactional_ddl: true,
            adds_foreign_keys: true,
            actions: Actions::Any,
            needs_equal_key_types: false,
            writes_ignore_timeout: false,
            shared_temporaries: false,
            trigger_rows: TriggerRows::STANDARD,
            indexes_late: true,
            statement_rows: Some(triggers::STATEMENT_ROWS),
            entry_unit: EntryUnit::Transaction,
            constraint_mode: ConstraintMode::OneStatement,
            sorts_groups: false,
            packs_rows: true,
            lists_all_triggers: true,
            silent_cascades: false,
            silent_replace: false,
            fires_for_skipped_rows: false,
            triggers_need_creator: false,
            truncate_triggers: true,
            replaces_triggers: false,
            session_table: false,
            has_one_writer: false,
        }
    }

    fn literal(&self, value: &Value) -> Sql {
        if matches!(
            value,
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Decimal(_)
        ) {
            return Sql::trusted(value.to_string());
        }
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = codec::encode(value, &mut text);
        quote(&text)
    }

    fn cast(&self, constant: Sql, ty: &ColumnType) -> Sql {
        sql!("CAST({constant} AS {ty})", constant, ty = ty.declared)
    }

    fn idle_limit(&self, limit: Duration) -> Option<Sql> {
        Some(sql!(
            "SET idle_in_transaction_session_timeout = '{seconds}s'",
            seconds = limit.as_secs()
        ))
    }

    fn now(&self) -> Sql {
        sql!("(SELECT statement_timestamp() AT TIME ZONE 'UTC')")
    }

    fn exact(&self, value: &Sql, ty: &ColumnType) -> Option<Sql> {
        let is_loose = match ty.kind {
            // 1.0 equals 1.00, -0 equals 0, a month equals 30 days, and some types have no `=` at all.
            Kind::Decimal { digits: None, .. }
            | Kind::Float { .. }
            | Kind::Interval { .. }
            | Kind::Json { .. }
            | Kind::Other => true,
            // A column's own collation may be one that ignores case.
            Kind::Text(_) => ty.collation.is_some(),
            _ => false,
        };
        is_loose.then(|| sql!("({value}::text COLLATE \"C\")", value))
    }

    fn not_distinct(&self, a: &Sql, b: &Sql) -> Sql {
        sql!("({a} IS NOT DISTINCT FROM {b})", a, b)
    }

    fn within(&self, number: &Sql, spans: &[Span]) -> Sql {
        if spans.is_empty() {
            return Sql::any([]);
        }
        let ranges = spans
            .iter()
            .map(|span| sql!("[{first},{last}]", first = span.first, last = span.last));
        sql!(
            "{number}::bigint <@ '{{{ranges}}}'::int8multirange",
            number,
            ranges = Sql::join(ranges, ",")
        )
    }

    fn type_for(&self, kind: &Kind, _purpose: Purpose) -> ColumnType {
        types::type_for(kind, self.repertoire)
    }

    /// `money` is printed in the notation of a locale.
    fn readable(&self, value: Sql, ty: &ColumnType) -> Sql {
        if ty.declared.0 == "money" {
            sql!("{value}::numeric", value)
        } else {
            value
        }
    }

    fn carried_kind(&self, ty: &ColumnType) -> Kind {
        if ty.declared.0 == "money" {
            Kind::Decimal {
                digits: Some(Digits {
                    precision: 19,
                    scale: 2,
                }),
                special: false,
            }
        } else {
            ty.kind.clone()
        }
    }

    fn log_type(&self, ty: &ColumnType, _purpose: Purpose) -> ColumnType {
        types::widest(ty)
    }

    fn verbatim(&self, kind: &Kind) -> Kind {
        // These are smaller decoded than as text.
        if matches!(kind, Kind::Bool | Kind::Int(_) | Kind::Bytes { .. }) {
            kind.clone()
        } else {
            Kind::Other
        }
    }

    fn adopt_name(&self, name: &Ident) -> Ident {
        Ident::new(name.as_str().to_ascii_lowercase())
    }

    fn alter_column(&self, table: &TableName, old: &Column, new: &Column) -> Option<Vec<Sql>> {
        let mut statements = match (&old.ty.kind, &new.ty.kind) {
            (Kind::Enum(had), Kind::Enum(has)) => {
                let add = |label: &Ident| {
                    sql!(
                        "ALTER TYPE {ty} ADD VALUE IF NOT EXISTS {label}",
                        ty = old.ty.declared,
                        label = quote(label.as_str())
                    )
                };
                has.iter()
                    .filter(|label| !had.contains(label))
                    .map(add)
                    .collect()
            }
            _ if old.ty.declared == new.ty.declared => Vec::new(),
            _ => vec![sql!(
                "ALTER TABLE {table} ALTER {old} TYPE {ty}{collation}",
                table,
                old,
                ty = new.ty.declared,
                collation = new.ty.collation.as_ref().map(|it| sql!(" {it}", it))
            )],
        };
        statements.extend(
            (new.nullable && !old.nullable)
                .then(|| sql!("ALTER TABLE {table} ALTER {old} DROP NOT NULL", table, old)),
        );
        Some(statements)
    }

    fn restart_numbering(&self, table: &TableName, column: &Ident, next: i128) -> Sql {
        sql!(
            "ALTER TABLE {table} ALTER {column} RESTART WITH {next}",
            table,
            column,
            next
        )
    }

    fn further_features(&self, table: &TableName) -> Sql {
        Sql::template(
            include_str!("sql/features.sql"),
            [(":table", regclass(table))],
        )
    }

    fn temporary_name(&self, name: &str) -> TableName {
        TableName::new("pg_temp", name)
    }

    fn analyze(&self, table: &TableName, columns: &[Column]) -> Option<Sql> {
        Some(sql!(
            "ANALYZE {table} ({columns})",
            table,
            columns = Sql::list(columns)
        ))
    }

    fn detachable(&self, tables: &[TableName]) -> Sql {
        Sql::template(
            include_str!("sql/detachable.sql"),
            [(":tables", Sql::list(tables.iter().map(regclass)))],
        )
    }

    fn entry_context(&self) -> EntryContext {
        triggers::entry_context()
    }

    fn set_filter(&self, filter: &str) -> Vec<Sql> {
        vec![sql!(
            "SET LOCAL stageprop.filter = {filter}",
            filter = quote(filter)
        )]
    }

    fn next_entry(&self, entry: &EntryInsert, version: TriggerVersion) -> Option<Sql> {
        Some(triggers::next_entry(entry, version))
    }

    fn surviving_columns(
        &self,
        row: &'static str,
        alias: &'static str,
        columns: &[&Column],
    ) -> Option<Sql> {
        Some(triggers::surviving_columns(row, alias, columns))
    }

    fn create_log(&self, log: &TableDefinition) -> Vec<Sql> {
        vec![self.create_table(log), replica_identity(&log.name)]
    }

    /// Only the owner may alter a log, so one that is already right is left alone.
    fn upgrade_log(&self, log: &TableDefinition) -> Vec<Sql> {
        let block = sql!(
            "BEGIN IF (SELECT relreplident <> 'f' FROM pg_class WHERE oid = {oid}) THEN {alter}; END IF; END",
            oid = regclass(&log.name),
            alter = replica_identity(&log.name)
        );
        vec![sql!("DO {block}", block = triggers::dollar_quoted(&block))]
    }

    /// Planning a query costs far more for each table than asking for the size of its file.
    fn occupied(&self, logs: &[&TableName]) -> Option<Sql> {
        let logs = Sql::list(logs.iter().map(|log| regclass(log)));
        Some(sql!(
            "SELECT place - 1 FROM unnest(ARRAY[{logs}]) WITH ORDINALITY AS u (log, place) WHERE pg_relation_size(log) IS DISTINCT FROM 0",
            logs
        ))
    }

    fn reclaim_log(&self, log: &TableName) -> Option<Sql> {
        Some(sql!("TRUNCATE TABLE {log}", log))
    }

    fn page_bounds(&self, condition: &Sql) -> Option<[Sql; 2]> {
        Some(["MIN", "MAX"].map(|bound| {
            sql!(
                "({bound}(ctid) FILTER (WHERE {condition})::text::point)[0]::bigint",
                bound,
                condition
            )
        }))
    }

    fn on_pages(&self, pages: Span) -> Option<Sql> {
        Some(sql!(
            "ctid >= '({first},0)' AND ctid < '({end},0)'",
            first = pages.first,
            end = pages.last + 1
        ))
    }

    fn prove_trigger(&self, trigger: &Trigger, _table: &Table) -> Option<Sql> {
        triggers::proof(trigger)
    }

    fn excess_readers(&self, copy: &TableName, originals: &[TableName]) -> Option<Sql> {
        let values = [
            (":copy", regclass(copy)),
            (":originals", Sql::list(originals.iter().map(regclass))),
        ];
        (!originals.is_empty())
            .then(|| Sql::template(include_str!("sql/excess_readers.sql"), values))
    }

    /// A new table gets the schema's default privileges, but not the original's row security.
    fn restrict_access(&self, copy: &TableName, originals: &[TableName]) -> Option<Sql> {
        let block = sql!(
            "DECLARE reader text;\nBEGIN\nFOR reader IN\n{readers}\nLOOP EXECUTE {revoke} || reader; END LOOP;\nEND",
            readers = self.excess_readers(copy, originals)?,
            revoke = quote(sql!("REVOKE ALL ON {copy} FROM ", copy).as_str())
        );
        Some(sql!("DO {block}", block = triggers::dollar_quoted(&block)))
    }

    /// Two transactions can log at one position. A list of pairs would be searched row by row once it outgrew `work_mem`.
    fn is_one_of(&self, entries: &[EntryId]) -> Sql {
        const SHIFT: i128 = 1 << 64;
        let points = entries
            .iter()
            .map(|entry| i128::from(entry.unit) * SHIFT + i128::from(entry.seq));
        let ranges = Sql::join(points.map(|point| sql!("[{point},{point}]", point)), ",");
        sql!(
            "txn * {SHIFT} + seq <@ '{{{ranges}}}'::nummultirange",
            SHIFT,
            ranges
        )
    }

    fn create_trigger(&self, trigger: &Trigger) -> Vec<Sql> {
        triggers::create(trigger)
    }

    fn drop_trigger(&self, name: &TableName) -> Sql {
        sql!("DROP FUNCTION IF EXISTS {name}() CASCADE", name)
    }

    fn grant(&self, privilege: &Privilege, grantee: &Snippet) -> Option<Sql> {
        grants::statement(privilege, grantee)
    }

    fn begin_snapshot(&self, tables: &[TableName]) -> Vec<Sql> {
        // A TRUNCATE would empty a table even for an older snapshot, so the locks come before the first query takes one.
        let lock = (!tables.is_empty()).then(|| {
            sql!(
                "LOCK TABLE {tables} IN ACCESS SHARE MODE; ",
                tables = Sql::list(tables)
            )
        });
        vec![sql!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; {lock}SELECT 1",
            lock
        )]
    }

    fn relax_checks(&self) -> Option<Sql> {
        Some(sql!("SET CONSTRAINTS ALL DEFERRED"))
    }

    fn enforce_checks(&self) -> Option<Sql> {
        Some(sql!("SET CONSTRAINTS ALL IMMEDIATE"))
    }

    fn integer_rows(&self, columns: &[&'static str], rows: &[Vec<i64>]) -> Sql {
        let array = |place: usize| {
            sql!(
                "'{{{items}}}'::bigint[]",
                items = Sql::join(rows.iter().map(|row| row.get(place)), ",")
            )
        };
        let arrays = Sql::list((0..columns.len()).map(array));
        sql!(
            "(SELECT * FROM unnest({arrays}) AS u ({columns}))",
            arrays,
            columns = Sql::list(columns)
        )
    }

    fn lock_rows(&self, rows: &Joined, deleted: bool) -> Option<Sql> {
        Some(sql!(
            "SELECT COUNT(*) FROM (SELECT 1 FROM {driver} s JOIN {table} t ON {on} FOR {strength} OF t) locked",
            driver = rows.driver,
            table = rows.table,
            on = rows.on,
            strength = if deleted { "UPDATE" } else { "NO KEY UPDATE" },
        ))
    }

    /// LATERAL makes it probe the index. For a plain join, the planner may hash the whole table.
    fn locked_for_update(&self, rows: &Joined) -> Option<Sql> {
        Some(sql!(
            "{driver} s, LATERAL (SELECT * FROM {table} t WHERE {on} FOR NO KEY UPDATE) t",
            driver = rows.driver,
            table = rows.table,
            on = rows.on
        ))
    }

    fn insert(&self, table: &Table, columns: &[Column], query: &Sql) -> Sql {
        sql!(
            "INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE {query}",
            table = table.name,
            columns = Sql::list(columns),
            query
        )
    }

    fn delete(&self, rows: &Joined) -> Sql {
        sql!(
            "DELETE FROM {table} t USING {driver} s WHERE {on}",
            table = rows.table,
            driver = rows.driver,
            on = rows.on
        )
    }

    fn delete_at_most(&self, table: &TableName, condition: &Sql, rows: u64) -> Sql {
        sql!(
            "DELETE FROM {table} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM {table} WHERE {condition} LIMIT {rows})",
            table,
            condition,
            rows
        )
    }

    fn combine(&self, statements: Vec<Sql>) -> Vec<Sql> {
        if statements.len() < 2 {
            return statements;
        }
        let parts = statements
            .iter()
            .enumerate()
            .map(|(place, statement)| sql!("part{place} AS ({statement})", place, statement));
        vec![sql!(
            "WITH {parts}\nSELECT 1",
            parts = Sql::join(parts, ",\n")
        )]
    }

    fn unfix_identity(&self, table: &TableName, column: &Ident, free: bool) -> Option<Sql> {
        let when = if free { "BY DEFAULT" } else { "ALWAYS" };
        Some(sql!(
            "ALTER TABLE {table} ALTER {column} SET GENERATED {when}",
            table,
            column,
            when
        ))
    }

    fn numbering(&self, _table: &TableName, column: &Column) -> Option<Sql> {
        let sequence = column.sequence.as_ref()?;
        Some(sql!(
            "SELECT (last_value::numeric + is_called::int * seqincrement)::text, seqincrement::text FROM {sequence}, pg_sequence WHERE seqrelid = {oid}",
            sequence,
            oid = regclass(sequence)
        ))
    }

    /// The sequence stays on its own steps, so one that gives odd numbers goes on doing so.
    fn advance_sequence(&self, sequence: &TableName, least: i128, greatest: i128) -> Option<Sql> {
        Some(sql!(
            "SELECT setval(seqrelid, goal) FROM {sequence}, pg_sequence,\n  \
             LATERAL (SELECT CASE WHEN seqincrement > 0 THEN {greatest} ELSE {least} END) AS wanted (number),\n  \
             LATERAL (SELECT LEAST(GREATEST(number::numeric, seqmin), seqmax)) AS bounded (limited),\n  \
             LATERAL (SELECT (limited - (limited - last_value) % seqincrement)::bigint) AS in_step (goal)\n\
             WHERE seqrelid = {oid} AND sign(number::numeric - last_value) * sign(seqincrement) >= is_called::int",
            sequence,
            greatest,
            least,
            oid = regclass(sequence),
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn statements() {
        let dialect = Arc::new(PostgresDialect {
            repertoire: Repertoire::Unicode,
        });
        insta::assert_snapshot!(
            stageprop_core::specimen::statements(dialect, Some("public")).unwrap()
        );
    }
}
