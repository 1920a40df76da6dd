//! Development tasks: `cargo xtask --help`.

mod bench;
mod commands;
mod engine;
mod notices;
mod process;
mod servers;

use std::path::Path;

use clap::Parser;

/// Development tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Test(commands::Test),
    #[command(subcommand)]
    Db(commands::Db),
    Parse(commands::Parse),
    Bench(commands::Bench),
    Dist(commands::Dist),
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    process::catch_signals()?;
    match Task::parse() {
        Task::Test(test) => test.run(),
        Task::Db(db) => db.run(),
        Task::Parse(parse) => parse.run(),
        Task::Bench(bench) => bench.run(),
        Task::Dist(dist) => dist.run(),
    }
}
