//! Which filters and authors each selected row has.

use std::collections::{BTreeMap, HashMap};

use super::Selected;
use crate::adapter::{Connection, Fields, Query};
use crate::changelog::{ORIGINS, nth};
use crate::model::{Key, Labels, Result, Row, Value};
use crate::sql;
use crate::sql::Sql;

#[derive(Default)]
pub(crate) struct RowLabels {
    /// Each different set of labels once.
    pub all: Vec<Labels>,
    /// Positions in `all`, by the digest of the key. It is empty if all rows have the same labels.
    by_key: HashMap<u128, usize>,
}

fn labels(row: &mut Fields) -> Labels {
    Labels {
        filters: row.optional_text().into_iter().collect(),
        authors: row.optional_text().into_iter().collect(),
        origins: row
            .text()
            .split_whitespace()
            .skip(ORIGINS.split_whitespace().count())
            .map(Into::into)
            .collect(),
    }
}

/// The labels of the first of the `rows`, unless another has different ones. Some engines would take far longer for DISTINCT.
async fn common_labels(
    source: &mut Connection,
    columns: &[Sql],
    rows: &Sql,
) -> Result<Option<Vec<Labels>>> {
    let dialect = source.dialect.clone();
    let named = columns.iter().enumerate().map(|(position, value)| {
        sql!(
            "{value} AS {name}",
            value,
            name = nth("stageprop_v", position)
        )
    });
    let query = dialect.limit(
        sql!("SELECT {named} FROM {rows}", named = Sql::list(named), rows),
        1,
    );
    let Some(first) = source
        .fetch(&Query::texts(query, columns.len()), Fields::rest)
        .await?
        .pop()
    else {
        return Ok(Some(Vec::new()));
    };
    let differences = columns
        .iter()
        .zip(&first)
        .map(|(column, value)| match value {
            Value::Null => sql!("{column} IS NOT NULL", column),
            value => sql!(
                "{column} IS NULL OR {column} <> {value}",
                column,
                value = dialect.literal(value)
            ),
        });
    let differs = source
        .any(sql!(
            "{rows} AND ({differs})",
            rows,
            differs = Sql::any(differences)
        ))
        .await?;
    Ok((!differs).then(|| vec![labels(&mut first.into())]))
}

impl RowLabels {
    pub(crate) async fn read(source: &mut Connection, selected: &Selected) -> Result<Self> {
        let (dialect, log) = (source.dialect.clone(), &selected.capture.log);
        let origins = sql!(
            "CASE WHEN application LIKE {pattern} THEN application END",
            pattern = dialect.text(&format!("{ORIGINS}%"))
        );
        let rows = sql!(
            "{entries} WHERE {condition}",
            entries = selected.from,
            condition = selected.condition
        );
        let [filter, author] =
            [sql!("filter_value"), sql!("author")].map(|label| dialect.groupable(&label));
        if let Some(all) = common_labels(source, &[filter, author, origins.clone()], &rows).await? {
            return Ok(Self {
                all,
                by_key: HashMap::new(),
            });
        }
        let (mut found, mut positions) = (Self::default(), BTreeMap::new());
        let query = sql!(
            "SELECT filter_value, author, {origins}{key} FROM {rows}",
            origins,
            key = dialect.values("", &log.key).appended(),
            rows
        );
        let note = |mut row: Fields| {
            let (mut labels, key) = (labels(&mut row), Key::new(&row.rest()).digest());
            found
                .by_key
                .get(&key)
                .into_iter()
                .for_each(|known| labels.add(&found.all[*known]));
            let position = positions.entry(labels).or_insert_with_key(|labels| {
                found.all.push(labels.clone());
                found.all.len() - 1
            });
            found.by_key.insert(key, *position);
            Ok(())
        };
        source
            .for_each(
                &Query::texts(query, 3).then(&selected.capture.table.key),
                note,
            )
            .await?;
        Ok(found)
    }

    pub(crate) fn of(&self, key: &Row) -> usize {
        if self.by_key.is_empty() {
            0
        } else {
            self.by_key
                .get(&Key::new(key).digest())
                .copied()
                .unwrap_or_default()
        }
    }
}
