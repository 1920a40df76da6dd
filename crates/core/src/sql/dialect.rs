use std::time::Duration;

use super::{
    Capabilities, EntryContext, EntryInsert, Joined, Sql, TableDefinition, Trigger, TriggerVersion,
};
use crate::model::{
    Column, ColumnDefault, ColumnType, EntryId, ForeignKey, Generation, Ident, InstalledTrigger,
    Kind, OnChange, Privilege, Snippet, Span, Spans, Table, TableName, Value,
};
use crate::sql;

/// What a column that stageprop creates is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Data,
    /// It is part of an index, so values that differ must compare as different.
    Key,
}

/// Spells statements for one engine. It is pure, and standard SQL wherever there is a default.
pub trait Dialect: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    // Values and comparisons

    /// A constant that equals the value exactly, whatever the session's settings.
    fn literal(&self, value: &Value) -> Sql;

    /// Gives a constant a column's type, where the engine would not infer it.
    fn cast(&self, constant: Sql, _ty: &ColumnType) -> Sql {
        constant
    }

    /// A number or a text of another type as a value of `ty`, with its collation.
    fn convert(&self, value: &Sql, ty: &ColumnType) -> Sql {
        let collation = ty
            .collation
            .as_ref()
            .map(|collation| sql!(" {collation}", collation));
        sql!(
            "CAST({value} AS {ty}){collation}",
            value,
            ty = ty.declared,
            collation
        )
    }

    /// The present moment, as a timestamp in UTC.
    fn now(&self) -> Sql;

    /// A form of the value under which only identical values are equal. None if `=` is already that strict.
    fn exact(&self, value: &Sql, ty: &ColumnType) -> Option<Sql>;

    /// A form of the value that the driver reads exactly.
    fn readable(&self, value: Sql, _ty: &ColumnType) -> Sql {
        value
    }

    /// For text in a character set with [`Quirk::ReadBack`](crate::model::Quirk::ReadBack): a form that the driver
    /// reads as text, or as bytes if the text has no exact form in Unicode.
    fn text_or_bytes(&self, value: Sql, ty: &ColumnType) -> Sql {
        self.readable(value, ty)
    }

    /// A form of a label under which different texts stay apart.
    fn groupable(&self, text: &Sql) -> Sql {
        text.clone()
    }

    /// `=`, but two NULLs are equal and the result is never NULL.
    fn not_distinct(&self, a: &Sql, b: &Sql) -> Sql {
        sql!(
            "({flag} = 1)",
            flag = Sql::flag(sql!("{a} = {b} OR {a} IS NULL AND {b} IS NULL", a, b))
        )
    }

    /// Whether two values of one type are identical. Never NULL.
    fn same(&self, a: &Sql, b: &Sql, ty: &ColumnType) -> Sql {
        let exact = |value: &Sql| self.exact(value, ty).unwrap_or_else(|| value.clone());
        self.not_distinct(&exact(a), &exact(b))
    }

    /// [`Self::same`] within a trigger, where the author's session may have changed what `=` means.
    fn same_in_trigger(&self, a: &Sql, b: &Sql, ty: &ColumnType) -> Sql {
        self.same(a, b, ty)
    }

    /// Whether a number lies in one of the ascending spans, in time that is logarithmic in their count.
    fn within(&self, number: &Sql, spans: &[Span]) -> Sql {
        match spans {
            [] => sql!("1 = 0"),
            [span] => sql!(
                "{number} BETWEEN {first} AND {last}",
                number,
                first = span.first,
                last = span.last
            ),
            _ => {
                let (low, high) = spans.split_at(spans.len() / 2);
                let middle = high.first().map(|span| span.first);
                let (low, high) = (self.within(number, low), self.within(number, high));
                sql!(
                    "({number} < {middle} AND {low} OR {number} >= {middle} AND {high})",
                    number,
                    middle,
                    low,
                    high
                )
            }
        }
    }

    // Types

    /// The engine's nearest type that holds every value of `kind`, or as many as it can.
    fn type_for(&self, kind: &Kind, purpose: Purpose) -> ColumnType;

    /// The type for the filter and the names that a log entry is labelled with. GROUP BY takes it.
    fn label_type(&self) -> ColumnType {
        self.type_for(&Kind::TEXT, Purpose::Data)
    }

    /// The type for a copy of a column on another server of this family, which may lack user-defined types.
    fn portable_type(&self, ty: &ColumnType, _purpose: Purpose) -> ColumnType {
        ty.clone()
    }

    /// What another engine's column must hold to take a column's values.
    fn carried_kind(&self, ty: &ColumnType) -> Kind {
        ty.kind.clone()
    }

    /// The type for a staged copy of a column. It stores and compares as the original does.
    fn staging_type(&self, ty: &ColumnType) -> ColumnType {
        ty.clone()
    }

    /// The type for a column's values in a log. It should survive a widening of the original.
    fn log_type(&self, ty: &ColumnType, purpose: Purpose) -> ColumnType;

    /// A [`Self::log_type`] in a larger character set, so that the application can convert its column under the triggers.
    fn in_unicode(&self, _ty: &ColumnType) -> Option<ColumnType> {
        None
    }

    /// How to read a value that is only to be written to the same type on the same engine.
    fn verbatim(&self, _kind: &Kind) -> Kind {
        Kind::Other
    }

    /// What a name from another engine becomes here.
    fn adopt_name(&self, name: &Ident) -> Ident {
        name.clone()
    }

    // DDL

    /// The clause that makes a column number its rows.
    fn identity_clause(&self) -> Sql {
        sql!(" GENERATED BY DEFAULT AS IDENTITY")
    }

    fn column_definition(&self, column: &Column) -> Sql {
        let default = column.default.as_ref().map(|default| match default {
            ColumnDefault::Literal(text) => sql!(
                " DEFAULT ({value})",
                value = self.literal(&text.as_str().into())
            ),
            ColumnDefault::Expression(expression) => sql!(" DEFAULT ({expression})", expression),
        });
        sql!(
            "{column} {ty}{collation}{null}{default}{identity}",
            column,
            ty = column.ty.declared,
            collation = column
                .ty
                .collation
                .as_ref()
                .map(|collation| sql!(" {collation}", collation)),
            null = if column.nullable {
                " NULL"
            } else {
                " NOT NULL"
            },
            default,
            identity = (column.generation == Generation::Identity).then(|| self.identity_clause())
        )
    }

    /// Gives some of a new table's columns other types, where the table would otherwise pass a limit on the size of a row or a key.
    fn fit_table(&self, _columns: &mut [Column], _key: &[Ident]) {}

    /// Such as ` ON DELETE CASCADE`.
    fn referential_action(&self, event: &'static str, action: OnChange) -> Option<Sql> {
        Some(sql!(
            " ON {event} {action}",
            event,
            action = action.keyword()
        ))
    }

    fn foreign_key_clause(&self, key: &ForeignKey) -> Sql {
        sql!(
            "FOREIGN KEY ({columns}) REFERENCES {parent} ({referenced}){delete}{update}",
            columns = Sql::list(&key.columns),
            parent = key.parent,
            referenced = Sql::list(&key.referenced),
            delete = self.referential_action("DELETE", key.on_delete),
            update = self.referential_action("UPDATE", key.on_update),
        )
    }

    fn primary_key_clause(&self, table: &TableDefinition) -> Option<Sql> {
        table.primary_key_clause()
    }

    /// What stands between the parentheses of CREATE TABLE.
    fn table_elements(&self, table: &TableDefinition) -> Sql {
        let columns = table
            .columns
            .iter()
            .map(|column| self.column_definition(column));
        let key = self.primary_key_clause(table);
        let references = table
            .foreign_keys
            .iter()
            .map(|key| self.foreign_key_clause(key));
        let checks = table
            .checks
            .iter()
            .map(|condition| sql!("CHECK ({condition})", condition));
        Sql::join(columns.chain(key).chain(references).chain(checks), ",\n  ")
    }

    fn create_table(&self, table: &TableDefinition) -> Sql {
        let temporary = table.temporary.then_some("TEMPORARY ");
        sql!(
            "CREATE {temporary}TABLE {name} (\n  {elements}\n)",
            temporary,
            name = table.name,
            elements = self.table_elements(table)
        )
    }

    /// None if the columns cannot be indexed.
    fn create_index(
        &self,
        name: &Ident,
        table: &TableName,
        columns: &[Column],
        unique: bool,
    ) -> Option<Sql> {
        let (unique, columns) = (unique.then_some("UNIQUE "), Sql::list(columns));
        Some(sql!(
            "CREATE {unique}INDEX {name} ON {table} ({columns})",
            unique,
            name,
            table,
            columns
        ))
    }

    /// Whether a foreign key can refer to the unique index that [`Self::create_index`] makes on these columns.
    fn can_be_referenced(&self, _columns: &[Column]) -> bool {
        true
    }

    fn add_column(&self, table: &TableName, column: &Column) -> Sql {
        sql!(
            "ALTER TABLE {table} ADD {column}",
            table,
            column = self.column_definition(column)
        )
    }

    /// Gives a column the type of `new`, and lets it be NULL if `new` may. It keeps all else. None if the engine cannot.
    fn alter_column(&self, table: &TableName, old: &Column, new: &Column) -> Option<Vec<Sql>>;

    /// Makes an empty table number its next row `next`.
    fn restart_numbering(&self, table: &TableName, column: &Ident, next: i128) -> Sql;

    /// A query that names what a table has beyond all that [`Table`] describes, one thing in each row.
    fn further_features(&self, table: &TableName) -> Sql;

    fn drop_table(&self, table: &TableName) -> Sql {
        sql!("DROP TABLE IF EXISTS {table}", table)
    }

    /// A query for the roles that may read `copy`, one of stageprop's tables, but not all rows of the `originals`.
    /// None where a new table is readable only by those who were granted it by name or by schema.
    fn excess_readers(&self, _copy: &TableName, _originals: &[TableName]) -> Option<Sql> {
        None
    }

    /// Takes all rights to `copy` from its [`Self::excess_readers`].
    fn restrict_access(&self, _copy: &TableName, _originals: &[TableName]) -> Option<Sql> {
        None
    }

    fn temporary_name(&self, name: &str) -> TableName {
        TableName::unqualified(Ident::new(name))
    }

    /// An index on a temporary table, of columns of any type. None if they cannot be indexed.
    fn index_temporary(&self, name: &Ident, table: &TableName, columns: &[Column]) -> Option<Sql> {
        self.create_index(name, table, columns, false)
    }

    fn drop_temporary(&self, table: &TableName) -> Sql {
        self.drop_table(table)
    }

    /// Empties a temporary table, outside a transaction.
    fn empty_temporary(&self, table: &TableName) -> Sql {
        sql!("TRUNCATE TABLE {table}", table)
    }

    /// Tells the planner how large a table has become, where it cannot know.
    fn analyze(&self, _table: &TableName, _columns: &[Column]) -> Option<Sql> {
        None
    }

    /// A query for the indexes and constraints of `tables` that can be set aside and brought back exactly.
    /// Each row has the statement that does the one, then the other, in the order in which they come back.
    ///
    /// Where DDL commits, it gives only those that no rows could keep from coming back. Bringing one back
    /// that is still there must succeed, or fail with [`ErrorClass::Exists`](crate::model::ErrorClass::Exists).
    fn detachable(&self, tables: &[TableName]) -> Sql;

    // Capture

    fn entry_context(&self) -> EntryContext;

    /// Gives the changes of the open transaction a filter, as an application would.
    fn set_filter(&self, filter: &str) -> Vec<Sql>;

    /// Ends [`Self::set_filter`] before the commit, where the filter would otherwise outlast the session.
    fn restore_filter(&self) -> Vec<Sql> {
        Vec::new()
    }

    /// The order of a new entry in the log. None: the log numbers its own rows.
    fn next_entry(&self, _entry: &EntryInsert, _version: TriggerVersion) -> Option<Sql> {
        None
    }

    /// Whether a log's row is one of `entries`, which are in order, in time that is logarithmic in their count.
    fn is_one_of(&self, entries: &[EntryId]) -> Sql {
        self.within(
            &sql!("seq"),
            Spans::from_iter(entries.iter().map(|entry| entry.seq)).as_slice(),
        )
    }

    /// A row's value as text, for a filter.
    fn as_text(&self, value: &Sql) -> Sql {
        sql!("CAST({value} AS text)", value)
    }

    /// Whether triggers can log the old values of these columns, as the `changed` and `all` rules need.
    fn can_log_values(&self, columns: &[Column]) -> bool {
        columns.len() <= 900
    }

    /// For a trigger's FROM: the `columns` of `row` under the name `alias`, with NULL for any that has been dropped since.
    /// None if a trigger cannot outlive a column that it names.
    fn surviving_columns(
        &self,
        _row: &'static str,
        _alias: &'static str,
        _columns: &[&Column],
    ) -> Option<Sql> {
        None
    }

    /// Whether a trigger goes on working after a column that it names is dropped.
    fn triggers_outlive_columns(&self) -> bool {
        self.surviving_columns("OLD", "kept", &[]).is_some()
    }

    fn create_log(&self, log: &TableDefinition) -> Vec<Sql> {
        vec![self.create_table(log)]
    }

    /// Makes a log that an earlier release created what [`Self::create_log`] makes today. It can be repeated.
    fn upgrade_log(&self, _log: &TableDefinition) -> Vec<Sql> {
        Vec::new()
    }

    /// Creates an index on some `values` of a log, or drops it again. It can be repeated.
    /// None where that would take further rights, or wait for authors' transactions.
    fn index_log(
        &self,
        _log: &TableName,
        _suffix: &str,
        _values: &Sql,
        _is_wanted: bool,
    ) -> Option<Sql> {
        None
    }

    /// Ranges in which [such an index](Self::index_log) finds all entries whose `value` is none of `texts`, and perhaps others.
    fn between_texts(&self, _value: &Sql, _texts: &[String]) -> Vec<Sql> {
        vec![Sql::all([])]
    }

    /// A query for the positions of those `logs` that take up any space. None where asking each log costs no more.
    fn occupied(&self, _logs: &[&TableName]) -> Option<Sql> {
        None
    }

    /// Frees the space of a log that no other session can see yet, so that it is not [occupied](Self::occupied).
    fn reclaim_log(&self, _log: &TableName) -> Option<Sql> {
        None
    }

    /// For a log that has no index: aggregates for the first and the last page with an entry that meets the condition.
    fn page_bounds(&self, _condition: &Sql) -> Option<[Sql; 2]> {
        None
    }

    /// The condition that an entry lies on these pages. It holds only within the snapshot that gave their bounds.
    fn on_pages(&self, _pages: Span) -> Option<Sql> {
        None
    }

    /// How a trigger adds entries without holding up other writers.
    fn insert_in_trigger(&self, insert: &EntryInsert) -> Sql {
        insert.statement()
    }

    /// A statement that fails if the installed trigger would, and changes nothing.
    fn prove_trigger(&self, _trigger: &Trigger, _table: &Table) -> Option<Sql> {
        None
    }

    /// Whether a user's trigger on the same table can keep `ours` from firing, or change a value after `ours` logged it.
    fn interferes(&self, _ours: &InstalledTrigger, _theirs: &InstalledTrigger) -> bool {
        false
    }

    fn drop_log(&self, log: &TableName) -> Vec<Sql> {
        vec![self.drop_table(log)]
    }

    fn create_trigger(&self, trigger: &Trigger) -> Vec<Sql>;

    fn drop_trigger(&self, name: &TableName) -> Sql {
        sql!("DROP TRIGGER IF EXISTS {name}", name)
    }

    /// Surrounds DDL that cannot be rolled back, so that no write to `tables` falls between its statements.
    fn without_writers(&self, _tables: &[TableName], statements: Vec<Sql>) -> Vec<Sql> {
        statements
    }

    /// The statement by which an administrator gives `grantee` a right. None if the engine has no rights.
    fn grant(&self, _privilege: &Privilege, _grantee: &Snippet) -> Option<Sql> {
        None
    }

    /// The statements as a script for the engine's own client.
    fn script(&self, statements: &[Sql]) -> String {
        statements
            .iter()
            .map(|statement| format!("{statement};\n"))
            .collect()
    }

    /// Ends a query in a trigger, to make it see the latest committed rows and keep them so.
    fn share_lock(&self) -> Option<Sql> {
        None
    }

    // Transactions

    /// Begins a transaction that reads `tables` as of one moment, and blocks no writer.
    fn begin_snapshot(&self, tables: &[TableName]) -> Vec<Sql>;

    /// Begins a transaction in which each statement sees what has been committed.
    fn begin_write(&self) -> Sql {
        sql!("START TRANSACTION")
    }

    fn savepoint(&self, depth: u8) -> Sql {
        sql!("SAVEPOINT stageprop_{depth}", depth)
    }

    fn release_savepoint(&self, depth: u8) -> Option<Sql> {
        Some(sql!("RELEASE SAVEPOINT stageprop_{depth}", depth))
    }

    fn rollback_to_savepoint(&self, depth: u8) -> Sql {
        sql!("ROLLBACK TO SAVEPOINT stageprop_{depth}", depth)
    }

    /// Puts off as many checks of constraints as the engine lets an ordinary user.
    fn relax_checks(&self) -> Option<Sql>;

    /// Ends [`Self::relax_checks`].
    fn enforce_checks(&self) -> Option<Sql>;

    /// Switches one foreign key and its actions off, or checks it and switches it on again, within a transaction.
    fn suspend_key(&self, _key: &ForeignKey, _off: bool) -> Option<Sql> {
        None
    }

    // Reading and writing

    /// The first rows of an ordered query.
    fn limit(&self, query: Sql, rows: usize) -> Sql {
        sql!("{query} LIMIT {rows}", query, rows)
    }

    /// Rows of integers as a table, to stand before an alias.
    fn integer_rows(&self, columns: &[&'static str], rows: &[Vec<i64>]) -> Sql;

    /// A statement that locks the rows until the transaction ends.
    /// Only where they are `deleted` need it keep out new rows that refer to them.
    /// None if the transaction already keeps other writers out.
    fn lock_rows(&self, rows: &Joined, deleted: bool) -> Option<Sql>;

    /// Keeps out new rows that refer to the `parents` by this key, where [`Self::lock_rows`] cannot.
    fn lock_children(&self, _parents: &Joined, _key: &ForeignKey) -> Option<Sql> {
        None
    }

    /// The rows `s` and `t`, to end the query of an INSERT. It locks each row `t` as an UPDATE would.
    /// The key must have an index.
    fn locked_for_update(&self, _rows: &Joined) -> Option<Sql> {
        None
    }

    /// An INSERT that writes the given values to identity columns too, and fails on any duplicate.
    fn insert(&self, table: &Table, columns: &[Column], query: &Sql) -> Sql {
        sql!(
            "INSERT INTO {table} ({columns}) {query}",
            table = table.name,
            columns = Sql::list(columns),
            query
        )
    }

    fn update(&self, rows: &Joined, assignments: &[(Ident, Sql)]) -> Sql {
        let set = Sql::assignments("", assignments);
        sql!(
            "UPDATE {table} AS t SET {set} FROM {driver} s WHERE {on}",
            table = rows.table,
            set,
            driver = rows.driver,
            on = rows.on
        )
    }

    fn delete(&self, rows: &Joined) -> Sql;

    /// Deletes no more than so many of the rows that meet the condition. That calls the table by its name without a schema.
    fn delete_at_most(&self, table: &TableName, condition: &Sql, rows: u64) -> Sql;

    /// Deletes the log entries that lie in `units` and have at least `status`, without waiting for any other entry.
    fn delete_entries(
        &self,
        log: &TableName,
        unit: &'static str,
        units: &[Span],
        status: i64,
    ) -> Vec<Sql> {
        let (first, last) = (
            units.first().map(|span| span.first),
            units.last().map(|span| span.last),
        );
        let within = self.within(&sql!("{unit}", unit), units);
        let rows = sql!(
            "{log} WHERE {unit} BETWEEN {first} AND {last} AND {within}",
            log,
            unit,
            first,
            last,
            within
        );
        vec![sql!(
            "DELETE FROM {rows} AND status >= {status}",
            rows,
            status
        )]
    }

    /// Has the server end this session once its transaction has been idle for so long.
    ///
    /// None if it cannot, or if authors would wait for a transaction that has deleted many entries.
    fn idle_limit(&self, _limit: Duration) -> Option<Sql> {
        None
    }

    /// See [`ConstraintMode`](super::ConstraintMode). The statements touch no row twice.
    fn combine(&self, statements: Vec<Sql>) -> Vec<Sql> {
        statements
    }

    /// Lets UPDATE set a [`Generation::FixedIdentity`] column, or forbids it again, within a transaction.
    fn unfix_identity(&self, _table: &TableName, _column: &Ident, _free: bool) -> Option<Sql> {
        None
    }

    /// A query for the next number that a column will get, and the step to the one after it. None if it gets no numbers.
    fn numbering(&self, table: &TableName, column: &Column) -> Option<Sql>;

    /// Moves a sequence past the values between `least` and `greatest`, and never backwards.
    fn advance_sequence(
        &self,
        _sequence: &TableName,
        _least: i128,
        _greatest: i128,
    ) -> Option<Sql> {
        None
    }
}
