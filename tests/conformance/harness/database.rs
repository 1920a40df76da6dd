use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::harness::wait;
use stageprop_core::model::InstalledTrigger;

use super::Client;
use crate::fixtures::Shared;

/// A database of a scenario's own, with one session on it. It is deleted when it is dropped.
pub(crate) struct Database {
    pub fixture: Shared,
    pub name: String,
    pub url: String,
    client: Client,
}

impl Database {
    pub(crate) fn new(fixture: &Shared) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        Self::named(
            fixture,
            format!(
                "stageprop_{}_{}",
                std::process::id(),
                MADE.fetch_add(1, Ordering::Relaxed)
            ),
        )
    }

    pub(crate) fn named(fixture: &Shared, name: String) -> Self {
        let url = fixture.create(&name);
        Self {
            client: Client::new(fixture.as_ref(), &url),
            fixture: fixture.clone(),
            name,
            url,
        }
    }

    pub(crate) fn another_session(&self) -> Client {
        Client::new(self.fixture.as_ref(), &self.url)
    }

    /// The URL for the user `stageprop_app`, who has no rights until it is given some.
    pub(crate) fn guest_url(&self) -> String {
        let mut url = url::Url::parse(&self.url).unwrap();
        url.set_username("stageprop_app").unwrap();
        url.into()
    }

    /// Gives the changes that this session makes from now on a filter.
    pub(crate) fn label(&mut self, filter: &str) {
        self.client.run(&self.fixture.label(filter));
    }

    /// Some engines list the triggers of the whole server, and so those of other scenarios.
    pub(crate) fn triggers_on(&mut self, table: &str) -> Vec<InstalledTrigger> {
        let table = self.describe(table).name;
        let mut triggers = wait(self.session().triggers()).unwrap();
        triggers.retain(|trigger| trigger.table.as_ref() == Some(&table));
        triggers
    }

    /// Drops those of a table's triggers whose names end like this.
    pub(crate) fn drop_triggers(&mut self, table: &str, ending: &str) {
        for InstalledTrigger { name, .. } in self.triggers_on(table) {
            if name.name.as_str().to_lowercase().ends_with(ending) {
                let statement = self.dialect().drop_trigger(&name);
                self.run(statement.as_str());
            }
        }
    }

    /// The name of a table's log.
    pub(crate) fn log_of(&mut self, table: &str) -> String {
        let prefix = format!("stageprop_log_{table}_");
        let mut names = self
            .tables()
            .into_iter()
            .map(|table| table.name.as_str().to_lowercase());
        names.find(|name| name.starts_with(&prefix)).expect("a log")
    }

    pub(crate) fn restore_from(&mut self, other: &mut Self) {
        self.disconnect();
        other.disconnect();
        self.fixture.copy(&other.name, &self.name);
    }
}

impl Deref for Database {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Database {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.client.disconnect();
        // A second panic would end the whole suite.
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            self.fixture.destroy(&self.name)
        }));
    }
}
