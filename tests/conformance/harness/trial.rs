use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use stageprop_core::{Address, Engine, Pipeline, Settings, Side};

use super::faults::{Observed, Observer};
use super::{Call, Database, Fault, wait};
use crate::Share;
use crate::fixtures::Shared;

/// One scenario's two databases, and a pipeline between them.
pub(crate) struct Trial {
    pipeline: Option<Pipeline>,
    observer: Option<Observer>,
    /// Set while a hook is waiting for its call.
    hook_is_waiting: Arc<AtomicBool>,
    settings: toml::Table,
    pub share: Share,
    pub source: Database,
    pub target: Database,
    /// The databases of further targets, by name.
    pub further: BTreeMap<&'static str, Database>,
}

impl Trial {
    pub(crate) fn new(source: &Shared, target: &Shared, share: Share) -> Self {
        let (source, target) = (Database::new(source), Database::new(target));
        Self {
            pipeline: None,
            observer: None,
            hook_is_waiting: Arc::default(),
            settings: toml::Table::new(),
            share,
            source,
            target,
            further: BTreeMap::new(),
        }
    }

    #[track_caller]
    pub(crate) fn both(&mut self, script: &str) {
        self.source.run(script);
        self.target.run(script);
    }

    /// Adds to the pipeline's settings, or replaces those of the same name.
    pub(crate) fn configure(&mut self, settings: &str) {
        self.settings
            .extend(settings.parse::<toml::Table>().unwrap());
        self.disconnect();
    }

    /// Adds a target on the source's engine, with these tables and settings.
    pub(crate) fn add_target(&mut self, name: &'static str, tables: &str, settings: &str) {
        let (mut database, mut own) = (
            Database::new(&self.source.fixture),
            settings.parse::<toml::Table>().unwrap(),
        );
        database.run(tables);
        own.insert(
            "url".into(),
            database.fixture.publisher(&database.url).into(),
        );
        let targets = self
            .settings
            .entry("targets")
            .or_insert(toml::Table::new().into());
        targets
            .as_table_mut()
            .unwrap()
            .insert(name.into(), own.into());
        self.further.insert(name, database);
        self.disconnect();
    }

    /// Shows each of the pipeline's calls from now on to the observer.
    pub(crate) fn observe(
        &mut self,
        observer: impl FnMut(&Call) -> Option<Fault> + Send + 'static,
    ) {
        self.expect_hook_fired();
        self.observer = Some(Arc::new(Mutex::new(observer)));
        self.disconnect();
    }

    /// Does something, once, just before the pipeline makes the first call that `moment` picks.
    pub(crate) fn meanwhile(
        &mut self,
        moment: fn(&Call) -> bool,
        act: impl FnOnce() + Send + 'static,
    ) {
        self.hook(moment, move || {
            act();
            None
        });
    }

    /// Makes the first call that `moment` picks fail.
    pub(crate) fn fail_once(&mut self, moment: fn(&Call) -> bool, fault: Fault) {
        self.hook(moment, move || Some(fault));
    }

    /// The scenario fails unless some call is picked before the next observer is set, or the scenario ends.
    fn hook(
        &mut self,
        moment: fn(&Call) -> bool,
        act: impl FnOnce() -> Option<Fault> + Send + 'static,
    ) {
        let (mut act, is_waiting) = (Some(act), self.hook_is_waiting.clone());
        self.observe(move |call| {
            let act = act.take_if(|_| moment(call))?;
            is_waiting.store(false, Ordering::SeqCst);
            act()
        });
        self.hook_is_waiting.store(true, Ordering::SeqCst);
    }

    fn expect_hook_fired(&self) {
        assert!(
            std::thread::panicking() || !self.hook_is_waiting.load(Ordering::SeqCst),
            "a hook never fired"
        );
    }

    /// Gives the list that the pipeline's calls go to from now on.
    pub(crate) fn record_calls(&mut self) -> Arc<Mutex<Vec<Call>>> {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let list = calls.clone();
        self.observe(move |call| {
            list.lock().unwrap().push(call.clone());
            None
        });
        calls
    }

    pub(crate) fn disconnect(&mut self) {
        if let Some(pipeline) = self.pipeline.take() {
            wait(pipeline.close());
        }
    }

    pub(crate) fn pipeline(&mut self) -> &mut Pipeline {
        if self.pipeline.is_none() {
            let ends = [
                (&self.source, Side::Source),
                (&self.target, Side::Target),
                (&self.source, Side::Target),
            ];
            let engines = ends.map(|(database, side)| {
                match (database.fixture.engine(), self.observer.clone()) {
                    (engine, Some(observer)) => Arc::new(Observed {
                        engine,
                        side,
                        observer,
                    }) as Arc<dyn Engine>,
                    (engine, None) => engine,
                }
            });
            self.pipeline = Some(build(
                "shop",
                [&self.source, &self.target],
                self.settings.clone(),
                engines,
            ));
        }
        self.pipeline.as_mut().unwrap()
    }

    /// A pipeline that is not the trial's own.
    pub(crate) fn connect(name: &str, ends: [&Database; 2], settings: &str) -> Pipeline {
        build(
            name,
            ends,
            settings.parse().unwrap(),
            [0, 1, 0].map(|side| ends[side].fixture.engine()),
        )
    }

    /// Edits the source under a filter.
    #[track_caller]
    pub(crate) fn edit(&mut self, filter: &str, script: &str) {
        self.source.label(filter);
        self.source.run(script);
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.disconnect();
        self.expect_hook_fired();
    }
}

/// The engines are those of the source, of the main target, and of any further target.
fn build(
    name: &str,
    ends: [&Database; 2],
    mut settings: toml::Table,
    engines: [Arc<dyn Engine>; 3],
) -> Pipeline {
    for (side, database) in ["source", "target"].into_iter().zip(ends) {
        settings
            .entry(side)
            .or_insert(database.fixture.publisher(&database.url).into());
    }
    let ([source, target, further], settings): (_, Settings) =
        (engines, settings.try_into().unwrap());
    let main = settings.target.to_string();
    let engine_for = |address: &Address| {
        Ok::<_, stageprop_core::Error>(if address.to_string() == main {
            target.clone()
        } else {
            further.clone()
        })
    };
    Pipeline::with_engines(name, settings, source, engine_for).unwrap()
}
