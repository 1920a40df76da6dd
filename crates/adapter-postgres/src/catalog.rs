//! Reads the system catalogs, by the queries in `sql/`.

use stageprop_core::adapter::{Fields, Listings, Session, fetch};
use stageprop_core::model::{
    Check, Column, ColumnDefault, ColumnType, DbResult, Generation, Ident, IndexPart, Kind, Repertoire, Snippet, Table,
    TableName,
};
use stageprop_core::sql;
use stageprop_core::sql::Sql;

use crate::dialect::quote;
use crate::types;

/// Stands between the items of a list in one field.
const SEPARATOR: char = '\u{1f}';

pub(crate) const LISTINGS: Listings = Listings {
    tables: include_str!("sql/list_tables.sql"),
    temporaries: None,
    foreign_keys: include_str!("sql/foreign_keys.sql"),
    triggers: include_str!("sql/triggers.sql"),
};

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
    let pairs = sql!("VALUES {pairs}", pairs = Sql::list(pairs));
    let about = |query| Sql::template(query, [(":tables", pairs.clone())]);

    let mut tables: Vec<Table> =
        fetch(session, about(include_str!("sql/tables.sql"))).await?.iter_mut().map(table).collect();
    session
        .for_each_table(about(include_str!("sql/columns.sql")), &mut tables, |table, row| {
            table.columns.push(column(row, repertoire))
        })
        .await?;
    let add = |table: &mut Table, mut row: Fields| {
        let index = table.open_index(row.ident());
        (index.unique, index.primary, index.nulls_collide, index.ordered) =
            (row.flag(), row.flag(), row.flag(), row.flag());
        index.predicate = row.optional_text().map(Snippet);
        index.parts.push(IndexPart {
            column: row.optional_text().map(Ident::new),
            expression: row.optional_text().map(Snippet),
        });
    };
    session.for_each_table(about(include_str!("sql/indexes.sql")), &mut tables, add).await?;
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
