use std::sync::Arc;

use crate::adapter::Connection;
use crate::mapping::{Catalog, storable};
use crate::model::{Column, Ident, Kind, MAIN, Result, Row, Side, TableName, digest};
use crate::sql;
use crate::sql::{Dialect, Sql, TableDefinition};

/// One pipeline's bookkeeping on one side. Pipelines share the tables.
#[derive(Clone)]
pub(crate) struct Store {
    pub pipeline: String,
    /// The name under which the records of one target are kept. For the main target it is the pipeline's.
    pub member: String,
    pub side: Side,
    pub schema: Option<Ident>,
    pub dialect: Arc<dyn Dialect>,
}

/// A bookkeeping table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetadataTable {
    Pipelines,
    Tables,
    Session,
    Runs,
    Exceptions,
    PendingAcks,
    LoadCheckpoints,
    Targets,
    Releases,
    ReleaseRows,
    Decisions,
    Policies,
    Deliveries,
    Events,
    Outbox,
}

const ON_SOURCE_SINCE_2: [MetadataTable; 4] = [
    MetadataTable::Targets,
    MetadataTable::Releases,
    MetadataTable::ReleaseRows,
    MetadataTable::Decisions,
];
const ON_TARGET_SINCE_2: [MetadataTable; 4] = [
    MetadataTable::Policies,
    MetadataTable::Deliveries,
    MetadataTable::Events,
    MetadataTable::Outbox,
];

pub(super) const NAME: Kind = Kind::varchar(64);
pub(super) const WORD: Kind = Kind::varchar(32);

impl MetadataTable {
    pub(crate) fn name(self) -> Ident {
        Ident::own(match self {
            Self::Pipelines => "stageprop_pipelines",
            Self::Tables => "stageprop_tables",
            Self::Session => "stageprop_session",
            Self::Runs => "stageprop_runs",
            Self::Exceptions => "stageprop_exceptions",
            Self::PendingAcks => "stageprop_claims",
            Self::LoadCheckpoints => "stageprop_scaffold",
            Self::Targets => "stageprop_targets",
            Self::Releases => "stageprop_releases",
            Self::ReleaseRows => "stageprop_release_rows",
            Self::Decisions => "stageprop_decisions",
            Self::Policies => "stageprop_policies",
            Self::Deliveries => "stageprop_deliveries",
            Self::Events => "stageprop_events",
            Self::Outbox => "stageprop_outbox",
        })
    }

    /// The first names the pipeline, and is the first of the key.
    fn columns(self) -> &'static [(&'static str, Kind)] {
        match self {
            Self::Pipelines => super::pairing::COLUMNS,
            Self::Tables => super::captures::COLUMNS,
            Self::Session => &[("filter", Kind::TEXT)],
            Self::Runs => super::runs::COLUMNS,
            Self::Exceptions => super::exceptions::COLUMNS,
            Self::PendingAcks => super::acks::COLUMNS,
            Self::LoadCheckpoints => super::checkpoints::COLUMNS,
            Self::ReleaseRows => super::release_rows::COLUMNS,
            Self::Targets
            | Self::Releases
            | Self::Decisions
            | Self::Policies
            | Self::Deliveries
            | Self::Events
            | Self::Outbox => super::documents::COLUMNS,
        }
    }
}

impl Store {
    pub(crate) fn new(
        pipeline: &str,
        connection: &Connection,
        catalog: &Catalog,
        schema: Option<&str>,
    ) -> Self {
        let (side, dialect) = (connection.side, connection.dialect.clone());
        Self {
            pipeline: pipeline.to_owned(),
            member: pipeline.to_owned(),
            side,
            schema: catalog.schema(schema),
            dialect,
        }
    }

    /// The same bookkeeping, as one of the pipeline's targets sees it.
    pub(crate) fn for_target(self, target: &str) -> Self {
        let member = match format!("{}/{target}", self.pipeline) {
            _ if target == MAIN => self.pipeline.clone(),
            name if name.len() <= 64 => name,
            name => format!("{name:.47}/{}", digest([&name])),
        };
        Self { member, ..self }
    }

    /// The name in a table's first column. All targets share what the source has, apart from the pairing.
    fn owner(&self, metadata: MetadataTable) -> &str {
        if self.side == Side::Target || metadata == MetadataTable::Pipelines {
            &self.member
        } else {
            &self.pipeline
        }
    }

    pub(crate) fn own(&self, name: Ident) -> TableName {
        TableName {
            schema: self.schema.clone(),
            name,
        }
    }

    pub(crate) fn table(&self, metadata: MetadataTable) -> TableName {
        self.own(metadata.name())
    }

    pub(crate) fn has(&self, metadata: MetadataTable, catalog: &Catalog) -> bool {
        catalog.find(&self.table(metadata)).is_some()
    }

    pub(crate) fn metadata_tables(&self) -> Vec<MetadataTable> {
        use MetadataTable::{
            Exceptions, LoadCheckpoints, PendingAcks, Pipelines, Runs, Session, Tables,
        };
        let session = self.dialect.capabilities().session_table.then_some(Session);
        match self.side {
            Side::Source => [Pipelines, Tables]
                .into_iter()
                .chain(session)
                .chain(ON_SOURCE_SINCE_2)
                .collect(),
            Side::Target => [Pipelines, Runs, Exceptions, PendingAcks, LoadCheckpoints]
                .into_iter()
                .chain(ON_TARGET_SINCE_2)
                .collect(),
        }
    }

    pub(super) fn columns(&self, metadata: MetadataTable) -> Vec<Column> {
        metadata
            .columns()
            .iter()
            .map(|(name, kind)| self.dialect.own_column(name, kind))
            .collect()
    }

    /// The DDL for the tables that this side lacks. They will hold values from the `originals`.
    pub(crate) fn creation(&self, catalog: &Catalog, originals: &[TableName]) -> Vec<Sql> {
        let missing = self
            .metadata_tables()
            .into_iter()
            .filter(|metadata| !self.has(*metadata, catalog));
        let restricted = |metadata| {
            self.create(metadata).into_iter().chain(
                self.dialect
                    .restrict_access(&self.table(metadata), originals),
            )
        };
        missing.flat_map(restricted).collect()
    }

    fn create(&self, metadata: MetadataTable) -> Vec<Sql> {
        let table = self.table(metadata);
        let definition = TableDefinition::new(table.clone(), self.columns(metadata));
        if metadata == MetadataTable::Session {
            return vec![
                self.dialect.create_table(&definition),
                sql!("INSERT INTO {table} VALUES (NULL)", table),
            ];
        }
        let indexed = definition.columns.iter().filter(|column| {
            metadata == MetadataTable::Exceptions
                && super::exceptions::INDEXED.contains(&column.name.as_str())
        });
        let indexes = indexed.filter_map(|column| {
            let name = Ident::own(format!("stageprop_by_{}", column.name));
            self.dialect
                .create_index(&name, &table, std::slice::from_ref(column), false)
        });
        [self
            .dialect
            .create_table(&definition.clone().keyed_by_first(
                if metadata == MetadataTable::ReleaseRows {
                    3
                } else {
                    2
                },
            ))]
        .into_iter()
        .chain(indexes)
        .collect()
    }

    /// `table WHERE …`, for this pipeline's rows.
    pub(super) fn mine(&self, metadata: MetadataTable) -> Sql {
        let (table, condition) = (self.table(metadata), self.is_mine(metadata));
        sql!("{table} WHERE {condition}", table, condition)
    }

    pub(super) fn is_mine(&self, metadata: MetadataTable) -> Sql {
        let owner = metadata.columns().first().map(|(name, _)| *name);
        let side = (metadata == MetadataTable::Pipelines).then(|| {
            sql!(
                " AND side = {side}",
                side = self.dialect.text(self.side.name())
            )
        });
        sql!(
            "{owner} = {pipeline}{side}",
            owner,
            pipeline = self.dialect.text(self.owner(metadata)),
            side
        )
    }

    /// Adds rows, given without the pipeline's name.
    pub(super) async fn append(
        &self,
        connection: &mut Connection,
        metadata: MetadataTable,
        rows: Vec<Row>,
    ) -> Result<()> {
        let columns = self.columns(metadata);
        let complete = |row: Row| {
            let values = [self.owner(metadata).into()].into_iter().chain(row);
            values
                .zip(&columns)
                .map(|(value, column)| storable(value, column))
                .collect()
        };
        connection
            .write(
                &self.table(metadata),
                &columns,
                &rows.into_iter().map(complete).collect::<Vec<Row>>(),
            )
            .await
    }

    pub(crate) async fn clear(
        &self,
        connection: &mut Connection,
        metadata: MetadataTable,
    ) -> Result<()> {
        connection
            .execute(&sql!("DELETE FROM {rows}", rows = self.mine(metadata)))
            .await
            .map(drop)
    }

    /// Removes the pipeline's rows, and the tables that no other pipeline uses.
    pub(crate) async fn remove(
        &self,
        connection: &mut Connection,
        catalog: &Catalog,
    ) -> Result<()> {
        for journal in self.journals(catalog) {
            connection
                .execute(&self.dialect.drop_table(journal))
                .await?;
        }
        let present: Vec<MetadataTable> = self
            .metadata_tables()
            .into_iter()
            .filter(|metadata| self.has(*metadata, catalog))
            .rev()
            .collect();
        for metadata in present
            .iter()
            .filter(|metadata| **metadata != MetadataTable::Session)
        {
            self.clear(connection, *metadata).await?;
        }
        for metadata in &present {
            let side = (*metadata != MetadataTable::Pipelines).then(|| {
                sql!(
                    " WHERE side = {side}",
                    side = self.dialect.text(self.side.name())
                )
            });
            let users = sql!(
                "{table}{side}",
                table = self.table(MetadataTable::Pipelines),
                side
            );
            if !present.contains(&MetadataTable::Pipelines) || !connection.any(users).await? {
                connection
                    .execute(&self.dialect.drop_table(&self.table(*metadata)))
                    .await?;
            }
        }
        Ok(())
    }
}
