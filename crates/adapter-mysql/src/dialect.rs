use std::time::Duration;

use stageprop_core::model::{
    Column, ColumnDefault, ColumnType, Generation, Ident, InstalledTrigger, Kind, Privilege,
    Snippet, Span, TableName, Value,
};
use stageprop_core::sql;
use stageprop_core::sql::{
    Actions, Capabilities, ConstraintMode, Dialect, EntryContext, EntryInsert, EntryUnit, Joined,
    Purpose, Sql, TableDefinition, Trigger, TriggerRows,
};

use crate::types::{self, Flavour};
use crate::{codec, grants, triggers};

/// Triggers keep the mode that they were made in, so it admits every date that the application may have stored.
pub(crate) const SQL_MODE: &str = "ANSI_QUOTES,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,\
                                   ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";

/// Fewer entries are quicker deleted by their numbers.
const SHORTEST_RANGE: i64 = 50;

#[derive(Clone, Copy)]
pub(crate) struct MySqlDialect {
    pub flavour: Flavour,
    /// The server refuses a table without a primary key, even a temporary one.
    pub requires_keys: bool,
    /// The binary log has statements, not rows.
    pub logs_statements: bool,
}

pub(crate) fn quote(text: &str) -> Sql {
    Sql::quoted(&text.replace('\\', "\\\\").replace('\0', "\\0"))
}

/// The driver first, whatever the optimizer thinks: reading any other row of the table could wait for its lock.
fn join(rows: &Joined) -> Sql {
    let index = rows.strictly_by_key.then_some(" FORCE INDEX (PRIMARY)");
    sql!(
        "{driver} s STRAIGHT_JOIN {table} t{index} ON {on}",
        driver = rows.driver,
        table = rows.table,
        index,
        on = rows.on
    )
}

/// The columns for an index, each of them cut to a prefix if it is longer than `most`.
fn index_parts(columns: &[Column], most: u64) -> Sql {
    Sql::list(columns.iter().map(|column| {
        let length = match column.ty.kind {
            Kind::Text(text) => text.limit.map(|limit| limit.count()),
            Kind::Bytes { limit, .. } => limit,
            _ => return sql!("{column}", column),
        };
        let is_inline = column.ty.declared.0.contains('(');
        let prefix = length.unwrap_or(most).min(most);
        sql!(
            "{column}{prefix}",
            column,
            prefix = (!is_inline || Some(prefix) < length).then(|| sql!("({prefix})", prefix))
        )
    }))
}

impl Dialect for MySqlDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            name_limit: 64,
            transactional_ddl: false,
            adds_foreign_keys: true,
            actions: Actions::Any,
            needs_equal_key_types: true,
            writes_ignore_timeout: false,
            shared_temporaries: false,
            trigger_rows: TriggerRows::STANDARD,
            indexes_late: false,
            statement_rows: None,
            entry_unit: EntryUnit::Entry,
            constraint_mode: ConstraintMode::Unchecked { cascades: false },
            sorts_groups: false,
            packs_rows: false,
            lists_all_triggers: false,
            silent_cascades: true,
            silent_replace: false,
            fires_for_skipped_rows: self.flavour == Flavour::MariaDb,
            triggers_need_creator: true,
            truncate_triggers: false,
            replaces_triggers: false,
            session_table: false,
            has_one_writer: false,
        }
    }

    fn literal(&self, value: &Value) -> Sql {
        match value {
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Decimal(_) => {
                Sql::trusted(value.to_string())
            }
            Value::Real(number) => self.literal(&Value::Double((*number).into())),
            Value::Double(number) if number.is_finite() => Sql::trusted(format!("{number:e}")),
            Value::Bytes(bytes) => sql!("X{digits}", digits = Sql::quoted(&hex::encode(bytes))),
            Value::Bits(bits) => sql!("b{bits}", bits = quote(bits)),
            other => quote(&codec::text(other)),
        }
    }

    fn convert(&self, value: &Sql, ty: &ColumnType) -> Sql {
        let plain = match ty.kind {
            Kind::Bool | Kind::Int(_) => "SIGNED",
            Kind::Decimal { .. } => return sql!("CAST({value} AS {ty})", value, ty = ty.declared),
            Kind::Date(_) => "DATE",
            Kind::Timestamp { .. } | Kind::Instant { .. } => "DATETIME(6)",
            _ => "CHAR",
        };
        // The character set belongs inside the cast, and the collation after it.
        match ty
            .collation
            .as_ref()
            .and_then(|clause| clause.0.split_once(" COLLATE "))
        {
            Some((set, name)) => {
                Sql::trusted(format!("CAST({value} AS CHAR {set}) COLLATE {name}"))
            }
            None => sql!("CAST({value} AS {plain})", value, plain),
        }
    }

    fn now(&self) -> Sql {
        sql!("UTC_TIMESTAMP(6)")
    }

    fn exact(&self, value: &Sql, ty: &ColumnType) -> Option<Sql> {
        let is_loose = matches!(
            ty.kind,
            Kind::Text(_) | Kind::Enum(_) | Kind::Set(_) | Kind::Json { .. } | Kind::Other
        );
        is_loose.then(|| sql!("CAST({value} AS BINARY)", value))
    }

    /// The first byte makes the result invalid as UTF-8, which is how the codec knows bytes from text.
    fn text_or_bytes(&self, value: Sql, ty: &ColumnType) -> Sql {
        let Some(charset) = types::charset(ty).map(Sql::trusted) else {
            return value;
        };
        let (text, bytes) = (self.as_text(&value), sql!("CAST({value} AS BINARY)", value));
        sql!(
            "IF(CAST(CONVERT({text} USING {charset}) AS BINARY) = {bytes}, CAST({text} AS \
             BINARY), CONCAT(X'ff', {bytes}))",
            text,
            charset,
            bytes
        )
    }

    fn groupable(&self, text: &Sql) -> Sql {
        sql!(
            "{text} COLLATE {collation}",
            text,
            collation = self.flavour.exact_collation()
        )
    }

    fn not_distinct(&self, a: &Sql, b: &Sql) -> Sql {
        sql!("({a} <=> {b})", a, b)
    }

    fn type_for(&self, kind: &Kind, purpose: Purpose) -> ColumnType {
        types::type_for(kind, purpose, self.flavour)
    }

    fn staging_type(&self, ty: &ColumnType) -> ColumnType {
        types::staging_type(ty)
    }

    /// Geometries and vectors are read as bytes.
    fn carried_kind(&self, ty: &ColumnType) -> Kind {
        if ty.kind == Kind::Other && !ty.declared.0.starts_with("inet") {
            Kind::BYTES
        } else {
            ty.kind.clone()
        }
    }

    fn log_type(&self, ty: &ColumnType, purpose: Purpose) -> ColumnType {
        types::log_type(ty, purpose)
    }

    fn in_unicode(&self, ty: &ColumnType) -> Option<ColumnType> {
        types::in_unicode(ty)
    }

    fn verbatim(&self, kind: &Kind) -> Kind {
        kind.clone()
    }

    fn identity_clause(&self) -> Sql {
        sql!(" AUTO_INCREMENT")
    }

    fn create_table(&self, table: &TableDefinition) -> Sql {
        sql!(
            "CREATE {temporary}TABLE {name} (\n  {elements}{key}\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
            key = (self.requires_keys && table.primary_key.is_empty())
                .then_some(",\n  stageprop_id bigint AUTO_INCREMENT PRIMARY KEY"),
            temporary = table.temporary.then_some("TEMPORARY "),
            name = table.name,
            elements = self.table_elements(table),
        )
    }

    fn create_index(
        &self,
        name: &Ident,
        table: &TableName,
        columns: &[Column],
        unique: bool,
    ) -> Option<Sql> {
        let most = if unique {
            types::INDEXABLE
        } else {
            (types::INDEXABLE - 68) / columns.len().max(1) as u64
        };
        let (unique, parts) = (unique.then_some("UNIQUE "), index_parts(columns, most));
        Some(sql!(
            "CREATE {unique}INDEX {name} ON {table} ({parts})",
            unique,
            name,
            table,
            parts
        ))
    }

    fn drop_temporary(&self, table: &TableName) -> Sql {
        sql!("DROP TEMPORARY TABLE IF EXISTS {table}", table)
    }

    fn empty_temporary(&self, table: &TableName) -> Sql {
        sql!("DELETE FROM {table}", table)
    }

    fn detachable(&self, tables: &[TableName]) -> Sql {
        let pair = |table: &TableName| {
            let schema = table.schema.as_ref().map(|schema| quote(schema.as_str()));
            sql!(
                "({schema}, {name})",
                schema,
                name = quote(table.name.as_str())
            )
        };
        Sql::template(
            include_str!("sql/detachable.sql"),
            [(":tables", Sql::list(tables.iter().map(pair)))],
        )
    }

    fn entry_context(&self) -> EntryContext {
        triggers::entry_context()
    }

    fn as_text(&self, value: &Sql) -> Sql {
        sql!("CONVERT({value} USING utf8mb4)", value)
    }

    fn set_filter(&self, filter: &str) -> Vec<Sql> {
        vec![sql!(
            "SET @stageprop_filter = {filter}",
            filter = quote(filter)
        )]
    }

    fn upgrade_log(&self, log: &TableDefinition) -> Vec<Sql> {
        let widened = log
            .columns
            .iter()
            .filter(|column| types::is_widened(&column.ty));
        let changes = Vec::from_iter(
            widened.map(|column| sql!("MODIFY {column}", column = self.column_definition(column))),
        );
        Vec::from_iter((!changes.is_empty()).then(|| {
            sql!(
                "ALTER TABLE {log} {changes}",
                log = log.name,
                changes = Sql::list(&changes)
            )
        }))
    }

    fn insert_in_trigger(&self, insert: &EntryInsert) -> Sql {
        match self.flavour {
            Flavour::MariaDb => triggers::insert_row_by_row(insert),
            Flavour::MySql => insert.statement(),
        }
    }

    fn interferes(&self, ours: &InstalledTrigger, theirs: &InstalledTrigger) -> bool {
        triggers::interferes(ours, theirs)
    }

    /// SETVAL passes over a value that would move the sequence back.
    fn can_log_values(&self, columns: &[Column]) -> bool {
        // A log keeps text in columns of which InnoDB admits 196 in one row.
        columns
            .iter()
            .filter(|it| {
                matches!(
                    it.ty.kind,
                    Kind::Text(_)
                        | Kind::Bytes { .. }
                        | Kind::Enum(_)
                        | Kind::Set(_)
                        | Kind::Json { .. }
                )
            })
            .count()
            <= 120
            && columns.len() <= 300
    }

    /// MODIFY drops whatever it does not repeat.
    fn alter_column(&self, table: &TableName, old: &Column, new: &Column) -> Option<Vec<Sql>> {
        let attributes = old
            .attributes
            .as_ref()
            .map(|attributes| sql!(" {attributes}", attributes));
        // ENUM and SET take a default only as a plain constant.
        let (default, rest) = match &new.default {
            Some(ColumnDefault::Literal(text))
                if !matches!(new.ty.kind, Kind::Bits { .. })
                    && !new.ty.declared.0.ends_with("text") =>
            {
                (Some(sql!(" DEFAULT {text}", text = quote(text))), None)
            }
            other => (None, other.clone()),
        };
        let definition = self.column_definition(&Column {
            default: rest,
            ..new.clone()
        });
        (old.generation != Generation::Computed).then(|| {
            vec![sql!(
                "ALTER TABLE {table} MODIFY {definition}{default}{attributes}",
                table,
                definition,
                default,
                attributes
            )]
        })
    }

    fn fit_table(&self, columns: &mut [Column], key: &[Ident]) {
        types::fit_table(columns, key);
    }

    fn restart_numbering(&self, table: &TableName, _column: &Ident, next: i128) -> Sql {
        sql!("ALTER TABLE {table} AUTO_INCREMENT = {next}", table, next)
    }

    fn further_features(&self, table: &TableName) -> Sql {
        let schema = table
            .schema
            .as_ref()
            .map_or(sql!("DATABASE()"), |schema| quote(schema.as_str()));
        Sql::template(
            include_str!("sql/features.sql"),
            [(":schema", schema), (":name", quote(table.name.as_str()))],
        )
    }

    fn delete_at_most(&self, table: &TableName, condition: &Sql, rows: u64) -> Sql {
        sql!(
            "DELETE FROM {table} WHERE {condition} LIMIT {rows}",
            table,
            condition,
            rows
        )
    }

    fn numbering(&self, table: &TableName, column: &Column) -> Option<Sql> {
        let text = |name: &Ident| self.literal(&name.as_str().into());
        // The counter is rounded up to the server's own series.
        (column.generation == Generation::Identity).then(|| {
            sql!(
                "SELECT n + MOD(MOD(o - n, step) + step, step), step FROM (SELECT CAST(COALESCE(auto_increment, 1) AS decimal(21)) AS n, \
         CAST(@@global.auto_increment_increment AS signed) AS step, CAST(@@global.auto_increment_offset AS signed) AS o \
         FROM information_schema.tables WHERE table_schema = {schema} AND table_name = {name}) counter",
                schema = table.schema.as_ref().map_or(sql!("DATABASE()"), text),
                name = text(&table.name)
            )
        })
    }

    fn advance_sequence(&self, sequence: &TableName, least: i128, greatest: i128) -> Option<Sql> {
        Some(sql!(
            "DO SETVAL({sequence}, {least}), SETVAL({sequence}, {greatest})",
            sequence,
            least,
            greatest
        ))
    }

    fn create_trigger(&self, trigger: &Trigger) -> Vec<Sql> {
        triggers::create(trigger)
    }

    fn without_writers(&self, tables: &[TableName], statements: Vec<Sql>) -> Vec<Sql> {
        let lock = sql!(
            "LOCK TABLES {tables}",
            tables = Sql::list(tables.iter().map(|table| sql!("{table} WRITE", table)))
        );
        [lock]
            .into_iter()
            .chain(statements)
            .chain([sql!("UNLOCK TABLES")])
            .collect()
    }

    fn grant(&self, privilege: &Privilege, grantee: &Snippet) -> Option<Sql> {
        grants::statement(privilege, grantee)
    }

    fn script(&self, statements: &[Sql]) -> String {
        let statements: String = statements
            .iter()
            .map(|statement| format!("{statement};;\n"))
            .collect();
        format!(
            "SET NAMES utf8mb4, sql_mode = '{SQL_MODE}';\nDELIMITER ;;\n{statements}DELIMITER ;\n"
        )
    }

    fn share_lock(&self) -> Option<Sql> {
        Some(sql!(" LOCK IN SHARE MODE"))
    }

    fn begin_snapshot(&self, _tables: &[TableName]) -> Vec<Sql> {
        vec![
            sql!("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"),
            sql!("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"),
        ]
    }

    fn relax_checks(&self) -> Option<Sql> {
        Some(sql!("SET foreign_key_checks = 0"))
    }

    fn enforce_checks(&self) -> Option<Sql> {
        Some(sql!("SET foreign_key_checks = 1"))
    }

    fn integer_rows(&self, columns: &[&'static str], rows: &[Vec<i64>]) -> Sql {
        let columns = columns
            .iter()
            .enumerate()
            .map(|(place, name)| sql!("{name} bigint PATH '$[{place}]'", name, place));
        sql!(
            "JSON_TABLE({rows}, '$[*]' COLUMNS ({columns}))",
            rows = Sql::quoted(&format!("{rows:?}")),
            columns = Sql::list(columns)
        )
    }

    fn lock_rows(&self, rows: &Joined, _deleted: bool) -> Option<Sql> {
        Some(sql!(
            "SELECT COUNT(*) FROM {join} FOR UPDATE",
            join = join(rows)
        ))
    }

    fn locked_for_update(&self, rows: &Joined) -> Option<Sql> {
        Some(sql!("{join} FOR UPDATE", join = join(rows)))
    }

    fn update(&self, rows: &Joined, assignments: &[(Ident, Sql)]) -> Sql {
        sql!(
            "UPDATE {join} SET {set}",
            join = join(rows),
            set = Sql::assignments("t.", assignments)
        )
    }

    fn delete(&self, rows: &Joined) -> Sql {
        sql!("DELETE t FROM {join}", join = join(rows))
    }

    fn idle_limit(&self, limit: Duration) -> Option<Sql> {
        (!self.logs_statements).then(|| {
            sql!(
                "SET SESSION wait_timeout = {seconds}",
                seconds = limit.as_secs()
            )
        })
    }

    /// A range reaches one entry past its end, and would wait if that one's author has not committed.
    /// So a long one ends before its own last entry, or is empty if that is gone, and all else goes by number.
    fn delete_entries(
        &self,
        log: &TableName,
        unit: &'static str,
        units: &[Span],
        status: i64,
    ) -> Vec<Sql> {
        let (mut statements, mut numbers) = (Vec::new(), Vec::new());
        for &Span { first, last } in units {
            if last - first < SHORTEST_RANGE {
                numbers.extend((first..last).map(|number| vec![number]));
            } else {
                let range = sql!(
                    "{unit} >= {first} AND {unit} < @stageprop_end AND status >= {status}",
                    unit,
                    first,
                    status
                );
                statements.push(sql!(
                    "SET @stageprop_end = (SELECT {unit} FROM {log} WHERE {unit} = {last})",
                    unit,
                    log,
                    last
                ));
                statements.push(sql!(
                    "DELETE t FROM {log} t FORCE INDEX (PRIMARY) WHERE {range}",
                    log,
                    range
                ));
            }
            numbers.push(vec![last]);
        }
        let on = sql!("t.{unit} = s.id AND t.status >= {status}", unit, status);
        statements.push(self.delete(&Joined {
            strictly_by_key: true,
            ..Joined::new(log, self.integer_rows(&["id"], &numbers), on)
        }));
        statements
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn statements() {
        let dialect = Arc::new(MySqlDialect {
            flavour: Flavour::MySql,
            requires_keys: false,
            logs_statements: false,
        });
        insta::assert_snapshot!(
            stageprop_core::specimen::statements(dialect, Some("shop")).unwrap()
        );
    }
}
