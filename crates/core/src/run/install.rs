use super::Pipeline;
use super::steps::job::{Job, Site};
use super::steps::rights::needs;
use crate::adapter::Connection;
use crate::capture::{Captures, Installation, Staglog};
use crate::mapping::{Catalog, Mapping};
use crate::model::{Error, InstallReport, Result, Side};
use crate::sql::Sql;
use crate::store::{Pairing, Shelf, Store};

/// How the two sides stand to each other before an install.
enum Standing {
    /// The pipeline is new, and a load is to follow.
    New,
    Paired,
    /// They are being paired anew, so nothing is known of what the target has.
    Reset,
}

impl Pipeline {
    /// Creates or refreshes capture on the source and bookkeeping on the target. It is safe to repeat.
    ///
    /// `reset` pairs the two sides anew after a restore or a copy, and queues every row.
    pub async fn install(&mut self, reset: bool) -> Result<InstallReport> {
        self.attempt(&reset, |job, reset| Box::pin(job.install(*reset))).await
    }

    /// The DDL and grants that [`Self::install`] needs on one side, as a script. It changes nothing.
    pub async fn install_script(&mut self, side: Side) -> Result<String> {
        self.attempt(&side, |job, side| Box::pin(job.install_script(*side))).await
    }
}

impl Job {
    async fn install(&mut self, reset: bool) -> Result<InstallReport> {
        let mut site = self.lock().await?;
        let captures = Captures::read(&mut self.source, &site.on_source, &site.source).await?;
        let mapping = self.vet(&site).await?;
        let on_source = site.on_source.pairing(&mut self.source, &site.source.catalog).await?;
        let on_target = site.on_target.pairing(&mut self.target, &site.catalog).await?;
        let standing = match (&on_source, &on_target) {
            _ if reset => Standing::Reset,
            (None, target) if target.as_ref().is_none_or(|target| target.run == 0) => Standing::New,
            _ => {
                let mut pair = self.pair(&site).await?;
                self.settle(&site, &mut pair).await?;
                Standing::Paired
            }
        };

        // The source's record comes last, so an install that is cut short can be run again.
        let installation = uuid::Uuid::new_v4().simple().to_string();
        let renew = |connection: &Connection, earlier: &Option<Pairing>| {
            (!matches!(standing, Standing::Paired)).then(|| Pairing::new(&installation, connection, earlier.as_ref()))
        };
        let (for_source, for_target) = (renew(&self.source, &on_source), renew(&self.target, &on_target));
        self.install_target(&site, &mapping, for_target).await?;
        // Two sides in one database share a table.
        site.source.catalog = Catalog::read(&mut self.source).await?;
        let installer = Installation { store: &site.on_source, catalog: &site.source.catalog, captures: &captures };
        match self.install_source(&installer, &standing, for_source).await {
            Ok(notes) => Ok(InstallReport {
                tables: site.source.tables.iter().map(|table| table.label.clone()).collect(),
                notes,
            }),
            Err(error) => {
                let _ = self.take_back(&installer, &site, on_source.is_none() && on_target.is_none()).await;
                Err(error)
            }
        }
    }

    async fn vet(&mut self, site: &Site) -> Result<Mapping> {
        let mapping = self.mapping(&site.catalog, &site.source.tables).await?;
        Error::all_of([site.source.problems.clone(), mapping.identical.clone()].concat())?;
        Ok(mapping)
    }

    fn target_ddl(&self, site: &Site, mapping: &Mapping) -> Vec<Sql> {
        let journals = site.on_target.journal_creation(&self.journaled(mapping), &site.catalog);
        [site.on_target.creation(&site.catalog), journals].concat()
    }

    async fn install_target(&mut self, site: &Site, mapping: &Mapping, record: Option<Pairing>) -> Result<()> {
        let (ddl, target, store) = (self.target_ddl(site, mapping), &mut self.target, &site.on_target);
        begin_with(target, ddl).await?;
        if let Some(record) = record {
            store.clear(target, Shelf::Claims).await?;
            store.forget_after(target, &site.catalog, record.last_run).await?;
            store.pair(target, &record).await?;
        }
        target.commit().await
    }

    async fn install_source(
        &mut self,
        installer: &Installation<'_>,
        standing: &Standing,
        record: Option<Pairing>,
    ) -> Result<Vec<String>> {
        let (source, store) = (&mut self.source, installer.store);
        let ddl = source_ddl(source, installer).await?;
        begin_with(source, ddl).await?;
        let triggers = installer.captures.read_triggers(source).await?;
        let mut notes = Vec::new();
        for capture in &installer.captures.tables {
            let gap = match standing {
                Standing::New => None,
                Standing::Paired => Installation::gap(capture),
                Standing::Reset => Some("the two sides were paired anew"),
            };
            notes.extend(installer.register(source, capture, &triggers, gap).await?);
        }
        if let Some(record) = record {
            store.pair(source, &record).await?;
        }
        source.commit().await?;

        installer.drop_replaced_logs(source).await?;
        for stray in &installer.captures.strays {
            match installer.unsettled(source, stray).await? {
                0 => {
                    installer.remove(source, stray).await?;
                    store.unregister(source, &stray.id).await?;
                }
                count => notes.push(format!(
                    "{} is no longer in the pipeline, but keeps its triggers while {count} entries are unsettled. \
                     Put it back and publish them, or empty {}.",
                    stray.table, stray.log
                )),
            }
        }
        Ok(notes)
    }

    /// Leaves nothing of an install that failed.
    async fn take_back(&mut self, installer: &Installation<'_>, site: &Site, was_new: bool) -> Result<()> {
        self.source.rollback().await?;
        if !self.source.dialect.capabilities().transactional_ddl {
            installer.abandon(&mut self.source).await?;
        }
        if was_new {
            remove_store(&mut self.source, &site.on_source).await?;
            remove_store(&mut self.target, &site.on_target).await?;
        }
        Ok(())
    }

    async fn install_script(&mut self, side: Side) -> Result<String> {
        let site = self.survey().await?;
        let mapping = self.vet(&site).await?;
        let captures = Captures::read(&mut self.source, &site.on_source, &site.source).await?;
        let (connection, ddl, store) = match side {
            Side::Target => (&self.target, self.target_ddl(&site, &mapping), &site.on_target),
            Side::Source => {
                let installer =
                    Installation { store: &site.on_source, catalog: &site.source.catalog, captures: &captures };
                let ddl = source_ddl(&mut self.source, &installer).await?;
                (&self.source, ddl, &site.on_source)
            }
        };
        let (dialect, grantee) = (connection.dialect.clone(), connection.server().user.clone());
        let needs = needs(store, &captures, &mapping, &self.journaled(&mapping));
        let grants = needs.iter().filter_map(|privilege| dialect.grant(privilege, &grantee));
        Ok(dialect.script(&ddl.into_iter().chain(grants).collect::<Vec<_>>()))
    }
}

pub(super) async fn remove_store(connection: &mut Connection, store: &Store) -> Result<()> {
    let catalog = Catalog::read(connection).await?;
    store.remove(connection, &catalog).await
}

async fn source_ddl(source: &mut Connection, installer: &Installation<'_>) -> Result<Vec<Sql>> {
    let mut ddl = installer.store.creation(installer.catalog);
    let Store { dialect, .. } = installer.store;
    ddl.extend(installer.captures.lacks_staglog.then(|| dialect.create_table(&Staglog::definition(installer.store))));
    for capture in &installer.captures.tables {
        ddl.extend(installer.statements(source, capture).await?);
    }
    Ok(ddl)
}

/// Runs DDL, and leaves a transaction open. The DDL is part of it where the engine allows.
async fn begin_with(connection: &mut Connection, ddl: Vec<Sql>) -> Result<()> {
    let (before, within) =
        if connection.dialect.capabilities().transactional_ddl { (vec![], ddl) } else { (ddl, vec![]) };
    connection.execute_all(before).await?;
    connection.begin().await?;
    connection.execute_all(within).await
}
