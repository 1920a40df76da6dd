//! Reads the system catalogs, by the queries in `sql/`.

use stageprop_core::adapter::{Fields, Session, fetch};
use stageprop_core::model::{
    Check, Column, ColumnDefault, ColumnType, DbResult, ForeignKey, Generation, Ident, IndexPart, InstalledTrigger,
    Kind, Privilege, Repertoire, Snippet, Table, TableName,
};
use stageprop_core::sql;
use stageprop_core::sql::Sql;

use crate::dialect::{quote, regclass};
use crate::types;

/// Stands between the items of a list in one field.
const SEPARATOR: char = '\u{1f}';

pub(crate) async fn list_tables(session: &mut dyn Session) -> DbResult<Vec<TableName>> {
    Ok(fetch(session, Sql::trusted(include_str!("sql/list_tables.sql")))
        .await?
        .iter_mut()
        .map(Fields::table_name)
        .collect())
}

pub(crate) async fn describe(
    session: &mut dyn Session,
    names: &[TableName],
    repertoire: Repertoire,
) -> DbResult<Vec<Table>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let pairs = names.iter().map(|name| {
        let schema = name.schema.as_ref().map_or("", Ident::as_str);
        sql!("({schema}, {name})", schema = quote(schema), name = quote(name.name.as_str()))
    });
    let pairs = Sql::list(pairs);
    let about = |query| Sql::template(query, [(":tables", pairs.clone())]);

    let mut tables: Vec<Table> =
        fetch(session, about(include_str!("sql/tables.sql"))).await?.iter_mut().map(table).collect();
    for mut row in fetch(session, about(include_str!("sql/columns.sql"))).await? {
        if let Some(table) = row.owner(&mut tables) {
            table.columns.push(column(row, repertoire));
        }
    }
    for mut row in fetch(session, about(include_str!("sql/indexes.sql"))).await? {
        if let Some(table) = row.owner(&mut tables) {
            let index = table.open_index(row.ident());
            (index.unique, index.primary, index.nulls_collide, index.ordered) =
                (row.flag(), row.flag(), row.flag(), row.flag());
            index.predicate = row.optional_text().map(Snippet);
            index.parts.push(IndexPart {
                column: row.optional_text().map(Ident::new),
                expression: row.optional_text().map(Snippet),
            });
        }
    }
    Ok(tables)
}

fn list(field: String) -> Vec<Ident> {
    if field.is_empty() { Vec::new() } else { field.split(SEPARATOR).map(Ident::new).collect() }
}

fn table(row: &mut Fields) -> Table {
    let (name, is_partitioned, partitions) = (row.table_name(), row.flag(), list(row.text()));
    let partitions =
        partitions.as_chunks().0.iter().map(|[schema, name]| TableName::new(schema.as_str(), name.as_str()));
    Table {
        partitions: is_partitioned.then(|| partitions.collect()),
        inherits: row.flag(),
        defers_checks: row.flag(),
        checks: list(row.text()).as_chunks().0.iter().map(check).collect(),
        unsupported: row
            .flag()
            .then(|| "has inheritance children, whose rows its key and triggers do not cover. Use partitions.".into()),
        ..Table::new(name)
    }
}

fn check([name, condition]: &[Ident; 2]) -> Check {
    Check { name: name.clone(), condition: Snippet(condition.to_string()) }
}

fn column(mut row: Fields, repertoire: Repertoire) -> Column {
    let name = row.ident();
    let kind = types::kind_of(&row.text(), row.int(), repertoire);
    let kind = row.optional_text().map_or(kind, |labels| Kind::Enum(list(labels)));
    let declared = row.text();
    let ty = ColumnType { collation: row.optional_text().map(Snippet), ..ColumnType::new(kind, declared) };
    Column {
        nullable: row.flag(),
        generation: match row.text().as_str() {
            "a" => Generation::FixedIdentity,
            "d" => Generation::Identity,
            "" => Generation::None,
            _ => Generation::Computed,
        },
        default: row.optional_text().and_then(|text| default(&text)),
        sequence: Some(row.table_name()).filter(|sequence| sequence.schema.is_some()),
        ..Column::new(name, ty)
    }
}

/// A constant is shown with a cast, such as `'new'::text`.
fn default(text: &str) -> Option<ColumnDefault> {
    match text.rsplit_once("::").map(|(constant, _)| ColumnDefault::parse(constant)) {
        Some(Some(ColumnDefault::Expression(_))) | None => ColumnDefault::parse(text),
        Some(constant) => constant,
    }
}

pub(crate) async fn foreign_keys(session: &mut dyn Session) -> DbResult<Vec<ForeignKey>> {
    let mut rows = fetch(session, Sql::trusted(include_str!("sql/foreign_keys.sql"))).await?;
    Ok(ForeignKey::merge(rows.iter_mut().map(Fields::foreign_key)))
}

pub(crate) async fn triggers(session: &mut dyn Session) -> DbResult<Vec<InstalledTrigger>> {
    Ok(fetch(session, Sql::trusted(include_str!("sql/triggers.sql"))).await?.iter_mut().map(Fields::trigger).collect())
}

pub(crate) async fn lacking(session: &mut dyn Session, privileges: &[Privilege]) -> DbResult<Vec<Privilege>> {
    let on = |kind: &'static str, name: &TableName, rights: &[&'static str]| {
        Sql::all(
            rights
                .iter()
                .map(|right| sql!("has_{kind}_privilege({oid}, '{right}')", kind, oid = regclass(name), right)),
        )
    };
    let tests = privileges.iter().enumerate().map(|(place, privilege)| {
        let has = match privilege {
            Privilege::Select(table) => on("table", table, &["SELECT"]),
            Privilege::Write(table) => on("table", table, &["SELECT", "INSERT", "UPDATE", "DELETE"]),
            Privilege::AdvanceSequence(sequence) => on("sequence", sequence, &["SELECT", "UPDATE"]),
            Privilege::Capture(table) => {
                sql!("pg_has_role((SELECT relowner FROM pg_class WHERE oid = {oid}), 'USAGE')", oid = regclass(table))
            }
            Privilege::CreateTables(schema) => sql!(
                "has_schema_privilege((SELECT oid FROM pg_namespace WHERE nspname = {schema}), 'CREATE')",
                schema = quote(schema.as_ref().map_or("", Ident::as_str)),
            ),
            Privilege::CreateTemporaryTables => sql!("has_database_privilege(current_database(), 'TEMPORARY')"),
            Privilege::WriteIdentity(_) | Privilege::ReadSnapshots | Privilege::TakeLocks => sql!("true"),
        };
        sql!("({place}, {has})", place, has)
    });
    let query = sql!("SELECT place FROM (VALUES {tests}) AS test (place, has) WHERE NOT has", tests = Sql::list(tests));
    Ok(fetch(session, query)
        .await?
        .iter_mut()
        .filter_map(|row| privileges.get(row.count() as usize).cloned())
        .collect())
}
