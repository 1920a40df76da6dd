use super::Pipeline;
use super::install::remove_store;
use super::steps::job::Job;
use crate::capture::{Captures, Installation};
use crate::mapping::Catalog;
use crate::model::{Error, InstallReport, Result};
use crate::stage::drop_shared_temporaries;
use crate::store::Shelf;

impl Pipeline {
    /// Removes all that [`Self::install`] made. Without `force` it refuses while changes are unsettled.
    pub async fn uninstall(&mut self, force: bool) -> Result<InstallReport> {
        self.attempt(&force, |job, force| Box::pin(job.uninstall(*force))).await
    }
}

impl Job {
    async fn uninstall(&mut self, force: bool) -> Result<InstallReport> {
        let site = self.lock().await?;
        // A format that this release does not know is refused, whichever side has it.
        site.on_target.pairing(&mut self.target, &site.catalog).await?;
        let is_on_source = site.on_source.pairing(&mut self.source, &site.source.catalog).await?.is_some();
        if is_on_source && !force {
            let mut pair = self.pair(&site).await?;
            self.settle(&site, &mut pair).await?;
        }
        if site.on_target.has(Shelf::Scaffold, &site.catalog) {
            self.sweep(&site.on_target).await?;
        }
        let captures = Captures::read(&mut self.source, &site.on_source, &site.source).await?;
        let installer = Installation { store: &site.on_source, catalog: &site.source.catalog, captures: &captures };
        let everything = installer.everything();

        let is_atomic = self.source.dialect.capabilities().transactional_ddl;
        if is_atomic {
            self.source.begin().await?;
        }
        let mut unsettled = Vec::new();
        for registration in everything.iter().filter(|_| !force) {
            let count = installer.unsettled(&mut self.source, registration).await?;
            unsettled.extend((count > 0).then(|| {
                format!(
                    "{} has {count} unsettled entries. Publish them first, or give them up with `--force`.",
                    registration.table
                )
            }));
        }
        Error::all_of(unsettled)?;
        for registration in &everything {
            installer.remove(&mut self.source, registration).await?;
        }
        remove_store(&mut self.source, &site.on_source).await?;
        if is_atomic {
            self.source.commit().await?;
        }
        remove_store(&mut self.target, &site.on_target).await?;
        if !site.on_target.has(Shelf::Runs, &Catalog::read(&mut self.target).await?) {
            drop_shared_temporaries(&mut self.target).await?;
        }

        let registered = everything.into_iter().filter(|registration| !registration.installed.is_empty());
        Ok(InstallReport { tables: registered.map(|registration| registration.table).collect(), notes: Vec::new() })
    }
}
