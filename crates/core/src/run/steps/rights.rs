use std::sync::Arc;

use crate::capture::Captures;
use crate::mapping::{Mapping, TableMap};
use crate::model::{Generation, Privilege, Side, Table, TableName};
use crate::store::Store;

/// The rights that runs need on one side.
pub(crate) fn needs(store: &Store, captures: &Captures, mapping: &Mapping, journaled: &[&Table]) -> Vec<Privilege> {
    let shelves = store.shelves().into_iter().map(|shelf| store.table(shelf));
    let mut needs: Vec<Privilege> = Vec::new();
    let written: Vec<_> = if store.side == Side::Source {
        needs.push(Privilege::ReadSnapshots);
        needs.extend(captures.tables.iter().map(|capture| Privilege::Select(capture.table.table.name.clone())));
        let staglog = captures.staglog.iter().map(|staglog| staglog.name().clone());
        captures.tables.iter().map(|capture| capture.log.name.clone()).chain(staglog).chain(shelves).collect()
    } else {
        let is_mapped = |name: &TableName| mapping.tables.iter().any(|map| map.target.name == *name);
        let children = mapping.foreign_keys.iter().filter(|key| is_mapped(&key.parent) && !is_mapped(&key.child));
        needs.extend(crate::mapping::reachable(children.map(|key| &key.child), &[]).into_iter().map(Privilege::Select));
        let sequences =
            mapping.tables.iter().flat_map(|map| &map.columns).filter_map(|column| column.target.sequence.clone());
        needs.extend(
            sequences.map(Privilege::AdvanceSequence).chain([Privilege::CreateTemporaryTables, Privilege::TakeLocks]),
        );
        let is_fixed =
            |map: &&Arc<TableMap>| map.columns.iter().any(|it| it.target.generation == Generation::FixedIdentity);
        needs.extend(
            mapping.tables.iter().filter(is_fixed).map(|map| Privilege::WriteIdentity(map.target.name.clone())),
        );
        let journals = journaled.iter().map(|table| store.journal(table).name);
        mapping.tables.iter().map(|map| map.target.name.clone()).chain(journals).chain(shelves).collect()
    };
    needs.extend(written.into_iter().map(Privilege::Write));
    needs
}
