//! Database servers for the tests: one's own, else containers, else installed programs.

mod containers;
mod installed;
mod profile;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use self::containers::Containers;
pub(crate) use self::installed::{Installed, programs};
pub(crate) use self::profile::{Profile, REPLICATED};
use crate::engine::Engine;

/// Dropping it stops every server that was started under its name.
pub(crate) struct Servers {
    pub urls: BTreeMap<Engine, String>,
    skipped: BTreeSet<Engine>,
    containers: Option<Containers>,
    installed: Installed,
    is_kept: bool,
}

impl Servers {
    pub(crate) fn named(name: &str) -> Self {
        let name = format!("stageprop-test-{name}");
        let (containers, installed) = (Containers::find(&name), Installed::new(&name, Profile::Quick));
        Self { urls: BTreeMap::new(), skipped: BTreeSet::new(), containers, installed, is_kept: false }
    }

    pub(crate) fn start(&mut self, engines: &[Engine]) -> Result<()> {
        for engine in BTreeSet::from_iter(engines.iter().copied()) {
            let url = match (std::env::var(engine.variable()), &self.containers) {
                _ if !engine.has_driver() => None,
                (Ok(url), _) => Some(url),
                _ if engine == Engine::Sqlite => Some(engine.url(0)),
                (_, Some(containers)) => Some(engine.url(containers.start(engine)?)),
                (_, None) => self.installed.start(engine)?.map(|port| engine.url(port)),
            };
            match url {
                Some(url) => _ = self.urls.insert(engine, url),
                None => _ = self.skipped.insert(engine),
            }
        }
        Ok(())
    }

    pub(crate) fn warn_of_skipped(&self) {
        for engine in &self.skipped {
            eprintln!("*** SKIPPED {engine}: nothing was tested on it. To have it, {}.", engine.advice());
        }
    }

    pub(crate) fn leave_running(mut self) {
        self.is_kept = true;
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        for error in self.containers.iter().map(Containers::stop).chain([self.installed.stop()]).filter_map(Result::err)
        {
            eprintln!("a test server may still be running: {error:#}");
        }
    }
}
