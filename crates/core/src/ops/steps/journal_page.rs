//! Reads what one run has journaled of one table.

use std::collections::BTreeMap;

use super::naming::Reviewed;
use super::undoing::Journals;
use crate::adapter::{Connection, Fields, Query};
use crate::inspect::{RowImages, column_plans};
use crate::mapping::{Identity, Mapping, TableMap, describe_key, describe_values};
use crate::model::{Effect, Kind, Labels, Result, Row, TableName};
use crate::sql;
use crate::sql::Sql;
use crate::store::journal::{CHANGE, IMAGE, Image, Journaled, NUMBER, RUN, UNDONE};

/// What one run has journaled of one table.
pub(crate) struct JournalPage<'a> {
    pub map: TableMap,
    journal: TableName,
    run: i64,
    labels: &'a [Labels],
    is_reversed: bool,
}

impl<'a> JournalPage<'a> {
    /// None for a table whose rows cannot be told apart.
    pub(crate) async fn open(
        connection: &mut Connection,
        journals: &Journals<'_>,
        mapping: &Mapping,
        entry: &'a Journaled,
    ) -> Result<Option<Self>> {
        let (table, journal) = journals.open(connection, mapping, entry).await?;
        let map = mapping.reversal(table, &journal);
        Ok(map.map(|map| Self {
            map,
            journal: journal.name,
            run: journals.run,
            labels: &entry.labels,
            is_reversed: false,
        }))
    }

    /// What an undo makes of the same rows. The editors of the source had no part in that.
    pub(crate) fn reversed(self) -> Self {
        Self {
            labels: &[],
            is_reversed: true,
            ..self
        }
    }

    /// To follow FROM.
    pub(crate) fn rows(&self) -> Sql {
        sql!(
            "{journal} WHERE {RUN} = {run}",
            journal = self.journal,
            RUN,
            run = self.run
        )
    }

    /// The rows that meet the condition, apart from those that did not change.
    pub(crate) async fn read(
        &self,
        connection: &mut Connection,
        condition: Sql,
    ) -> Result<Vec<Reviewed>> {
        #[derive(Default)]
        struct Found {
            before: Option<Row>,
            after: Option<Row>,
            key: Row,
            labels: Labels,
        }
        let (map, mut found) = (&self.map, BTreeMap::<i64, Found>::new());
        let columns = || {
            map.key
                .iter()
                .chain(&map.columns)
                .map(|column| &column.target)
        };
        let values = connection.dialect.values("", columns());
        let query = sql!(
            "SELECT {NUMBER}, {IMAGE}, {CHANGE}, {values} FROM {rows} AND {condition}",
            NUMBER,
            IMAGE,
            CHANGE,
            values,
            rows = self.rows(),
            condition
        );
        let note = |mut row: Fields| {
            let (own, is_after) = (
                found.entry(row.int()).or_default(),
                (row.int() % UNDONE == Image::After as i64) != self.is_reversed,
            );
            row.optional_text()
                .and_then(|key| Labels::of(&key, self.labels))
                .into_iter()
                .for_each(|labels| own.labels.add(labels));
            let key = row.values(map.key.len());
            own.key = if is_after || own.key.is_empty() {
                key
            } else {
                std::mem::take(&mut own.key)
            };
            *(if is_after {
                &mut own.after
            } else {
                &mut own.before
            }) = Some(row.rest());
            Ok(())
        };
        connection
            .for_each(
                &Query::new(query, [Kind::BIGINT, Kind::BIGINT, Kind::TEXT]).then(columns()),
                note,
            )
            .await?;
        let review = |Found {
                          before,
                          after,
                          key,
                          labels,
                      }| {
            let effect = match (&before, &after) {
                (None, _) => Effect::Insert,
                (_, None) => Effect::Delete,
                _ => Effect::Update,
            };
            let (columns, key) = (
                column_plans(map, before.as_ref(), after.as_ref()),
                Identity::on_target(&map.key, key).values,
            );
            let has_changed = columns.iter().any(|column| column.changed);
            has_changed.then(|| {
                let shown = match before.as_ref().or(after.as_ref()) {
                    Some(values) if key.is_empty() => describe_values(&map.columns, values),
                    _ => describe_key(&map.source.key, &key),
                };
                Reviewed::new(
                    shown,
                    effect,
                    columns,
                    labels,
                    RowImages::new(before, after),
                )
            })
        };
        Ok(found.into_values().filter_map(review).collect())
    }
}
