use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use crate::engine::Engine;
use crate::process::{cargo, run};
use crate::servers::Servers;

/// Start the servers, run the unit tests and the conformance suite, and stop the servers
#[derive(Args)]
pub(crate) struct Test {
    /// The engines to test, as far as they can be had
    #[arg(long, value_delimiter = ',', default_values_t = Engine::value_variants().to_vec())]
    engines: Vec<Engine>,
    /// Fail if one of these cannot be had
    #[arg(long, value_delimiter = ',')]
    require: Vec<Engine>,
    /// Run each scenario on every pair, not only with each engine once as source and once as target
    #[arg(long)]
    all_pairs: bool,
    /// How many random histories to publish; without `--all-pairs`, each engine takes half of them
    #[arg(long, value_name = "N")]
    histories: Option<u32>,
    /// The first seed of the random tests
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Then test the console in a browser, which needs npm, psql and Chromium
    #[arg(long)]
    browser: bool,
    /// Run only the scenarios whose name has this in it, and no unit tests
    filter: Option<String>,
}

impl Test {
    pub(crate) fn run(self) -> Result<()> {
        let mut servers = Servers::named(&std::process::id().to_string());
        servers.start(&[&self.engines[..], &self.require].concat())?;
        if let Some(engine) = self
            .require
            .iter()
            .find(|engine| !servers.urls.contains_key(engine))
        {
            bail!(
                "{engine} is required, but cannot be had: {}",
                engine.advice()
            );
        }
        let mut test = cargo();
        test.args(["test", "--workspace", "--no-fail-fast"]);
        test.args(
            self.filter
                .iter()
                .flat_map(|filter| ["--test", "conformance", filter]),
        );
        test.env(
            "STAGEPROP_TEST_ENGINES",
            servers
                .urls
                .keys()
                .map(Engine::to_string)
                .collect::<Vec<_>>()
                .join(","),
        );
        test.envs(servers.variables());
        test.envs(self.all_pairs.then_some(("STAGEPROP_TEST_ALL_PAIRS", "1")));
        test.envs(
            self.histories
                .map(|count| ("STAGEPROP_TEST_HISTORIES", count.to_string())),
        );
        test.envs(
            self.seed
                .map(|seed| ("STAGEPROP_TEST_SEED", seed.to_string())),
        );
        let mut outcome = run(&mut test);
        if self.browser {
            outcome = outcome.and(test_console(&servers));
        }
        servers.warn_of_skipped();
        outcome
    }
}

/// It uses the binary that the Rust tests have built.
fn test_console(servers: &Servers) -> Result<()> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/console");
    for arguments in [
        &["ci", "--no-audit", "--no-fund"][..],
        &["run", "lint"],
        &["test"],
    ] {
        run(std::process::Command::new("npm")
            .args(arguments)
            .current_dir(&folder)
            .envs(servers.variables()))?;
    }
    Ok(())
}
