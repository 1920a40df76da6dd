//! Reads the configuration file and the environment, and makes pipelines of them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use config::{Config, Environment, File, FileFormat};
use serde::Deserialize;
use stageprop_core::options::TargetSettings;
use stageprop_core::{Address, Pipeline, Settings, Side};

#[cfg(feature = "console")]
use crate::console::ConsoleSettings;
use crate::engines::engine_for;
use crate::failure::Failure;

const OVERRIDES: &str = "STAGEPROP_PIPELINES__";
/// For the configuration and for a password file.
const LARGEST_FILE: u64 = 1 << 20;
/// The deepest setting, `pipelines.shop.table.item.rename.name`, has six levels.
const DEEPEST_NESTING: usize = 8;
const PARSER_STACK: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(default)]
    pipelines: BTreeMap<String, Settings>,
    #[cfg_attr(not(feature = "console"), expect(dead_code))]
    #[serde(default)]
    console: ConsoleSettings,
}

/// A build without the console reads the same file.
#[cfg(not(feature = "console"))]
type ConsoleSettings = serde::de::IgnoredAny;

#[cfg(feature = "console")]
pub(crate) fn console(file: &Path) -> Result<ConsoleSettings, Failure> {
    Ok(read(file)?.console)
}

/// The pipelines that a command is to work on.
pub(crate) enum Choice<'a> {
    Named(&'a [String]),
    All,
    /// There must be exactly one.
    Only,
}

/// The chosen pipelines' names, each with its pipeline or the reason why it cannot be opened.
pub(crate) type Chosen = Vec<(String, Result<Pipeline, Failure>)>;

pub(crate) fn pipelines(file: &Path, choice: Choice) -> Result<Chosen, Failure> {
    let mut all = read(file)?.pipelines;
    let names = all
        .keys()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ");
    let shown = file.display();
    match choice {
        _ if all.is_empty() => {
            return Err(Failure::usage(format!(
                "{shown} has no [pipelines.NAME]. `stageprop init` writes one."
            )));
        }
        Choice::Named(wanted)
            if let Some(name) = wanted.iter().find(|name| !all.contains_key(*name)) =>
        {
            return Err(Failure::usage(format!(
                "{shown} has no pipeline `{name}`. Choose one of: {names}."
            )));
        }
        Choice::Only if all.len() > 1 => {
            return Err(Failure::usage(format!(
                "{shown} has several pipelines ({names}). Choose with `--pipeline`, which can be \
                 repeated."
            )));
        }
        Choice::Named(wanted) => all.retain(|name, _| wanted.contains(name)),
        Choice::All | Choice::Only => {}
    }
    let folder = file.parent().unwrap_or(Path::new(""));
    Ok(all
        .into_iter()
        .map(|(name, settings)| (name.clone(), open(&name, settings, folder)))
        .collect())
}

fn read(file: &Path) -> Result<Contents, Failure> {
    let shown = file.display();
    let overrides = overrides();
    let text = match read_small(file) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound && !overrides.is_empty() => String::new(),
        Err(error) => {
            let remedy = match error.kind() {
                ErrorKind::InvalidData => "Save it as UTF-8.",
                ErrorKind::FileTooLarge => {
                    "Name the right file with `--config`, or split its pipelines over several."
                }
                _ => "Write one with `stageprop init`, or name another with `--config`.",
            };
            return Err(Failure::usage(format!(
                "cannot read {shown}: {error}. {remedy}"
            )));
        }
    };
    // The parser recurses once for each level, and admits thousands of them.
    let vetted = std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK);
        parser
            .spawn_scoped(scope, || vet(file, &text, &overrides))
            .ok()?
            .join()
            .ok()
    });
    vetted.ok_or_else(|| {
        Failure::Refused("cannot start a thread. Raise the limits on threads and memory.".into())
    })??;
    let environment = Environment::with_prefix("STAGEPROP")
        .prefix_separator("_")
        .separator("__");
    Config::builder()
        .add_source(File::from_str(&text, FileFormat::Toml))
        .add_source(environment.source(Some(overrides)))
        .build()
        .and_then(Config::try_deserialize::<Contents>)
        .map_err(|error| Failure::usage(format!("{shown}: {error}")))
}

fn vet(file: &Path, text: &str, overrides: &config::Map<String, String>) -> Result<(), Failure> {
    let shown = file.display();
    // The parser's own rendering quotes the line, which may hold a password.
    let table = text.parse::<toml::Table>().map_err(|error| {
        let line = 1 + text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|b| *b == b'\n')
            .count();
        Failure::usage(format!(
            "{shown}, line {line}, is not valid TOML: {}.",
            error.message()
        ))
    })?;
    vet_shape(table, overrides).map_err(|problem| Failure::usage(format!("{shown}: {problem}")))
}

fn read_small(file: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    match std::fs::File::open(file)?
        .take(LARGEST_FILE + 1)
        .read_to_end(&mut bytes)? as u64
    {
        ..=LARGEST_FILE => std::io::read_to_string(&bytes[..]),
        _ => Err(std::io::Error::new(
            ErrorKind::FileTooLarge,
            "it is larger than 1 MiB",
        )),
    }
}

/// Refuses what would take the reader of the settings gigabytes: deep nesting, and a key such as `a[999999999]`.
fn vet_shape(table: toml::Table, overrides: &config::Map<String, String>) -> Result<(), String> {
    fn is_deeper(value: &toml::Value, levels: usize) -> bool {
        match value {
            toml::Value::Table(table) => table
                .values()
                .any(|inner| levels == 0 || is_deeper(inner, levels - 1)),
            toml::Value::Array(items) => items
                .iter()
                .any(|inner| levels == 0 || is_deeper(inner, levels - 1)),
            _ => false,
        }
    }
    let is_unusable = |name: &&String| {
        name.contains('[')
            || name.split("__").flat_map(|it| it.split('.')).count() > DEEPEST_NESTING
    };
    if let Some(name) = table.keys().chain(overrides.keys()).find(is_unusable) {
        return Err(format!(
            "{name:.100} is not the name of a setting. Remove it."
        ));
    }
    match is_deeper(&table.into(), DEEPEST_NESTING) {
        true => Err(format!(
            "its keys are nested more than {DEEPEST_NESTING} levels deep, and no setting is. \
             Remove those keys."
        )),
        false => Ok(()),
    }
}

/// Other variables with the product's prefix, such as one that holds a password, are not settings.
fn overrides() -> config::Map<String, String> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables
        .filter(|(name, _)| name.starts_with(OVERRIDES))
        .collect()
}

fn open(name: &str, mut settings: Settings, folder: &Path) -> Result<Pipeline, Failure> {
    let Settings {
        source,
        source_password_env: variable,
        source_password_file: file,
        ..
    } = &mut settings;
    complete(
        source,
        PasswordOf::Side(Side::Source),
        variable.as_deref(),
        file.as_deref(),
        folder,
    )?;
    let Settings {
        target,
        target_password_env: variable,
        target_password_file: file,
        ..
    } = &mut settings;
    complete(
        target,
        PasswordOf::Side(Side::Target),
        variable.as_deref(),
        file.as_deref(),
        folder,
    )?;
    for TargetSettings {
        url,
        password_env,
        password_file,
        ..
    } in settings.targets.values_mut()
    {
        complete(
            url,
            PasswordOf::FurtherTarget,
            password_env.as_deref(),
            password_file.as_deref(),
            folder,
        )?;
    }
    for file in settings
        .webhooks
        .values_mut()
        .filter_map(|webhook| webhook.secret_file.as_mut())
    {
        *file = folder.join(&file);
    }
    let source = engine_for(&settings.source)?;
    let mut pipeline = Pipeline::with_engines(name, settings, source, engine_for)?;
    pipeline.type_refusals();
    Ok(pipeline)
}

/// Whose password it is, which decides the names of its settings.
pub(crate) enum PasswordOf {
    Side(Side),
    FurtherTarget,
}

/// Gives an address its password, and its relative paths their folder.
pub(crate) fn complete(
    address: &mut Address,
    owner: PasswordOf,
    variable: Option<&str>,
    file: Option<&Path>,
    folder: &Path,
) -> Result<(), Failure> {
    address.anchor(folder);
    let (name, what) = match owner {
        PasswordOf::Side(side) => (format!("{side}_password"), format!("the {side}'s password")),
        PasswordOf::FurtherTarget => ("password".into(), "a further target's password".into()),
    };
    if let Some(password) = secret(&name, &what, variable, file, folder)? {
        address.set_password(password);
    }
    Ok(())
}

/// What the settings `NAME_env` or `NAME_file` lead to. None if neither is set.
pub(crate) fn secret(
    name: &str,
    what: &str,
    variable: Option<&str>,
    file: Option<&Path>,
    folder: &Path,
) -> Result<Option<String>, Failure> {
    let secret = match (variable, file.map(|file| folder.join(file))) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => Err(format!(
            "both {name}_env and {name}_file are set. Remove one."
        )),
        (Some(variable), None) => std::env::var(variable)
            .map_err(|_| format!("the variable {variable} is not set. Export {what} in it.")),
        (None, Some(file)) => read_small(&file)
            .map(|text| {
                text.trim_start_matches('\u{feff}')
                    .trim_end_matches(['\r', '\n'])
                    .to_owned()
            })
            .map_err(|error| format!("cannot read {}: {error}. Put {what} in it.", file.display())),
    };
    secret.map(Some).map_err(Failure::usage)
}

use std::io::Read;
