use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use stageprop_core::{Address, Pipeline, Settings, Side};

use crate::arguments::Global;
use crate::configuration::{PasswordOf, complete};
use crate::engines::engine_for;
use crate::failure::{Exit, Failure};
use crate::output::{Page, Printer, Report, Subject, count};

const TEMPLATE: &str = include_str!("init.toml");

/// Connect to both databases, and write a commented configuration with no password in it
#[derive(Args)]
#[command(after_help = "Example:
  export STAGEPROP_SOURCE_PASSWORD=… STAGEPROP_TARGET_PASSWORD=…
  stageprop init --source postgres://editor@staging/shop --target mysql://publisher@live/shop")]
pub(crate) struct Init {
    /// The database that is edited
    #[arg(long, value_name = "URL")]
    source: String,
    /// The database that the edits go to
    #[arg(long, value_name = "URL")]
    target: String,
    /// The tables, or patterns with `*` [default: all of the default schema]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,
}

#[derive(Serialize)]
struct Written {
    file: PathBuf,
    tables: Vec<String>,
    /// The variables that must hold passwords from now on.
    password_variables: Vec<String>,
}

/// One side as the command line gave it.
struct End {
    side: Side,
    address: Address,
    variable: Option<String>,
}

impl Init {
    pub(super) async fn run(self, global: &Global, printer: Printer) -> Result<Exit, Failure> {
        let (file, name) = (
            &global.config,
            global.pipelines.last().map_or("main", String::as_str),
        );
        if file.exists() {
            let shown = file.display();
            return Err(Failure::Refused(format!(
                "{shown} exists. Edit it, or name another file with `--config`."
            )));
        }
        let (source, target) = (
            End::new(Side::Source, &self.source, file)?,
            End::new(Side::Target, &self.target, file)?,
        );
        let mut settings = Settings::new(source.address.clone(), target.address.clone());
        settings.tables.clone_from(&self.tables);
        let mut pipeline = Pipeline::new(
            name,
            settings,
            engine_for(&source.address)?,
            engine_for(&target.address)?,
        )?;
        let found = async {
            Ok::<_, Failure>((
                pipeline.tables().await?,
                pipeline.tables_without_old_values().await?,
            ))
        }
        .await;
        pipeline.close().await;
        let (tables, unloggable) = found?;
        let by_key = |table: &String| {
            format!(
                "\n[pipelines.{name}.table.{}]\nconflict_rule = \"key\"       # the source cannot log this table's old values\n",
                toml::Value::from(table.as_str())
            )
        };

        let listed = toml::Value::from(if self.tables.is_empty() {
            tables.clone()
        } else {
            self.tables
        });
        let text = format!(
            "[pipelines.{name}]\n{}{}tables = {listed}\n{TEMPLATE}{}",
            source.lines(),
            target.lines(),
            String::from_iter(unloggable.iter().map(by_key))
        );
        File::create_new(file)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| {
                Failure::Refused(format!("cannot write {}: {error}.", file.display()))
            })?;
        let password_variables = source.variable.into_iter().chain(target.variable).collect();
        Ok(printer.report(
            &Subject::named(name),
            &Written {
                file: file.clone(),
                tables,
                password_variables,
            },
        ))
    }
}

impl End {
    fn new(side: Side, url: &str, file: &Path) -> Result<Self, Failure> {
        let mut address =
            Address::parse(url).map_err(|why| Failure::usage(format!("--{side}: {why}")))?;
        let variable = format!("STAGEPROP_{}_PASSWORD", side.to_string().to_uppercase());
        let from_variable = address.user.is_some()
            && address.password().is_none()
            && std::env::var_os(&variable).is_some();
        // A path on the command line starts here, and one in the file starts at the file.
        let is_elsewhere = file.parent().is_some_and(|folder| folder != Path::new(""));
        let here = std::env::current_dir()
            .ok()
            .filter(|_| is_elsewhere)
            .unwrap_or_default();
        complete(
            &mut address,
            PasswordOf::Side(side),
            from_variable.then_some(&variable),
            None,
            &here,
        )?;
        Ok(Self {
            side,
            variable: address.password().is_some().then_some(variable),
            address,
        })
    }

    fn lines(&self) -> String {
        let (side, url) = (self.side, toml::Value::from(self.address.to_string()));
        let password = self
            .variable
            .as_ref()
            .map(|variable| format!("{side}_password_env = \"{variable}\"\n"));
        format!("{side} = {url}\n{}", password.unwrap_or_default())
    }
}

impl Report for Written {
    fn show(&self, page: &mut Page) {
        page.line(format_args!(
            "Wrote {} with {}.",
            self.file.display(),
            count(self.tables.len() as u64, "table")
        ));
        if !self.password_variables.is_empty() {
            page.line(format_args!(
                "Passwords are not written to the file. Set {} whenever you run stageprop.",
                self.password_variables.join(" and ")
            ));
        }
        page.line("Next, run `stageprop install`.");
        page.line(
            "If the target is empty, then run `stageprop load`, with `--create-tables` if it \
             lacks the tables.",
        );
        page.line(
            "If the target is already live, run `stageprop pull` instead, to make the source \
             equal to it.",
        );
    }
}
