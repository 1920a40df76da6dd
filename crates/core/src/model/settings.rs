use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Address, DecimalMark, ErrorBudget, ImportMode, Snippet};

/// One pipeline's settings, as `docs/configuration.md` describes them.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    pub source: Address,
    pub target: Address,
    pub source_password_env: Option<String>,
    pub source_password_file: Option<PathBuf>,
    pub target_password_env: Option<String>,
    pub target_password_file: Option<PathBuf>,
    #[serde(default, deserialize_with = "list")]
    pub tables: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    pub exclude_tables: Vec<String>,
    pub target_schema: Option<String>,
    pub state_schema: Option<String>,
    #[serde(default = "yes")]
    pub enabled: bool,
    #[serde(default, deserialize_with = "choice")]
    pub conflict_rule: ConflictRule,
    #[serde(default, deserialize_with = "choice")]
    pub on_conflict: ConflictAction,
    #[serde(default)]
    pub max_errors: Limit,
    #[serde(default = "unlimited")]
    pub max_deletes: Limit,
    #[serde(default, deserialize_with = "list")]
    pub embargo: Vec<String>,
    #[serde(default = "five_seconds", with = "humantime_serde")]
    pub lock_timeout: Duration,
    #[serde(default = "thirty_seconds", with = "humantime_serde")]
    pub stall_timeout: Duration,
    #[serde(default, deserialize_with = "list")]
    pub accept_errors: Vec<String>,
    #[serde(default, deserialize_with = "choice")]
    pub outside_cascade: OutsideCascade,
    #[serde(default = "ninety")]
    pub history_days: u16,
    #[serde(default = "seven")]
    pub undo_days: u16,
    #[serde(default, deserialize_with = "choice")]
    pub log: LogKind,
    #[serde(default)]
    pub exempt_from_row_security: bool,
    #[serde(default)]
    pub approvals: u8,
    #[serde(default, deserialize_with = "list")]
    pub approvers: Vec<String>,
    #[serde(default, rename = "assert")]
    pub assertions: BTreeMap<String, String>,
    #[serde(default, rename = "webhook")]
    pub webhooks: BTreeMap<String, WebhookSettings>,
    pub audit_days: Option<u16>,
    #[serde(default)]
    pub targets: BTreeMap<String, TargetSettings>,
    #[serde(default)]
    pub table: BTreeMap<String, TableSettings>,
}

impl Settings {
    /// The defaults: every table of the source's default schema, stopping at any conflict or bad row.
    pub fn new(source: Address, target: Address) -> Self {
        Self {
            source,
            target,
            source_password_env: None,
            source_password_file: None,
            target_password_env: None,
            target_password_file: None,
            tables: Vec::new(),
            exclude_tables: Vec::new(),
            target_schema: None,
            state_schema: None,
            enabled: yes(),
            conflict_rule: ConflictRule::default(),
            on_conflict: ConflictAction::default(),
            max_errors: Limit::default(),
            max_deletes: unlimited(),
            embargo: Vec::new(),
            lock_timeout: five_seconds(),
            stall_timeout: thirty_seconds(),
            accept_errors: Vec::new(),
            outside_cascade: OutsideCascade::default(),
            history_days: ninety(),
            undo_days: seven(),
            log: LogKind::default(),
            exempt_from_row_security: false,
            approvals: 0,
            approvers: Vec::new(),
            assertions: BTreeMap::new(),
            webhooks: BTreeMap::new(),
            audit_days: None,
            targets: BTreeMap::new(),
            table: BTreeMap::new(),
        }
    }

    /// The names of the targets: `main` first, and each other after those that it waits for.
    pub fn target_names(&self) -> Result<Vec<String>, String> {
        if self.targets.contains_key(MAIN) {
            return Err(format!(
                "`targets.{MAIN}` is taken: that is the name of the pipeline's own `target`. \
                 Choose another name."
            ));
        }
        let mut names = vec![MAIN.to_owned()];
        loop {
            let mut open = self
                .targets
                .iter()
                .filter(|(name, _)| !names.contains(name))
                .peekable();
            let Some((first, _)) = open.peek().copied() else {
                return Ok(names);
            };
            let next = open.find(|(_, own)| own.after.iter().all(|other| names.contains(other)));
            let stuck = || {
                format!(
                    "`after` of the target {first} names a target that does not exist, or leads \
                     round in a circle. Correct it."
                )
            };
            names.push(next.ok_or_else(stuck)?.0.clone());
        }
    }

    /// The settings as one target sees them.
    pub(crate) fn for_target(&self, name: &str) -> Self {
        let Some(own) = self.targets.get(name).cloned() else {
            return self.clone();
        };
        Self {
            target: own.url,
            approvals: own.approvals.unwrap_or(self.approvals),
            approvers: if own.approvers.is_empty() {
                self.approvers.clone()
            } else {
                own.approvers
            },
            assertions: own.assertions.unwrap_or_else(|| self.assertions.clone()),
            target_schema: own.target_schema.or_else(|| self.target_schema.clone()),
            ..self.clone()
        }
    }
}

/// The name of a pipeline's own `target`.
pub const MAIN: &str = "main";

/// A further target of a pipeline. What it leaves out is as the pipeline has it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TargetSettings {
    pub url: Address,
    pub password_env: Option<String>,
    pub password_file: Option<PathBuf>,
    #[serde(default, deserialize_with = "list")]
    pub after: Vec<String>,
    pub approvals: Option<u8>,
    #[serde(default, deserialize_with = "list")]
    pub approvers: Vec<String>,
    #[serde(rename = "assert")]
    pub assertions: Option<BTreeMap<String, String>>,
    pub target_schema: Option<String>,
}

/// A receiver of events.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WebhookSettings {
    pub url: String,
    pub secret_env: Option<String>,
    pub secret_file: Option<PathBuf>,
    /// All types if it is empty.
    #[serde(default, deserialize_with = "list")]
    pub events: Vec<String>,
}

/// One table's settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TableSettings {
    pub target: Option<String>,
    #[serde(deserialize_with = "list")]
    pub key: Vec<String>,
    /// The names that the key's columns had before a migration renamed them. An empty list says that the key is another.
    #[serde(deserialize_with = "given_list")]
    pub former_key: Option<Vec<String>>,
    pub keyless: bool,
    #[serde(deserialize_with = "list")]
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub insert_only: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub lossy: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub overwrite: Vec<String>,
    pub display: Option<String>,
    pub belongs_to: BTreeMap<String, Vec<String>>,
    pub rename: BTreeMap<String, String>,
    pub types: BTreeMap<String, Snippet>,
    #[serde(rename = "where")]
    pub condition: Option<Snippet>,
    pub enabled: Option<bool>,
    #[serde(deserialize_with = "choice")]
    pub conflict_rule: Option<ConflictRule>,
    #[serde(deserialize_with = "choice")]
    pub on_conflict: Option<ConflictAction>,
    #[serde(deserialize_with = "choice")]
    pub scope: Scope,
    pub scope_column: Option<String>,
    pub filter_column: Option<String>,
    pub priority: Option<u8>,
}

/// How much of a target row must be as the source had it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ConflictRule {
    #[default]
    Key,
    Changed,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ConflictAction {
    #[default]
    Stop,
    Force,
    Ignore,
    Hold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OutsideCascade {
    #[default]
    Refuse,
    Allow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Site = 0,
    Merchant = 1,
}

/// Where the entries come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogKind {
    #[default]
    Native,
    /// The table STAGLOG, which the user's own triggers or application write.
    Staglog,
}

impl LogKind {
    /// Whether stageprop's own triggers write the entries. Only those record old values, and a session's filter.
    pub(crate) fn has_own_triggers(self) -> bool {
        self == Self::Native
    }

    /// Whether a table of this name is some kind of log, which no pattern is to match.
    pub(crate) fn names_a_log(table: &super::Ident) -> bool {
        table.resembles("staglog")
    }
}

macro_rules! parse_as_in_the_file {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = de::value::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::deserialize(text.into_deserializer())
            }
        }
    )*};
}

parse_as_in_the_file!(
    ConflictRule,
    ConflictAction,
    Scope,
    DecimalMark,
    ErrorBudget,
    ImportMode
);

/// A count, or `"unlimited"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    AtMost(u64),
    Unlimited,
}

impl Limit {
    pub(crate) fn admits(self, count: u64) -> bool {
        !matches!(self, Self::AtMost(most) if count > most)
    }

    pub(crate) fn plus(self, more: u64) -> Self {
        match self {
            Self::AtMost(most) => Self::AtMost(most.saturating_add(more)),
            Self::Unlimited => self,
        }
    }

    pub(crate) fn less(self, spent: u64) -> Self {
        match self {
            Self::AtMost(most) => Self::AtMost(most.saturating_sub(spent)),
            Self::Unlimited => self,
        }
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self::AtMost(0)
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "unlimited" => Ok(Self::Unlimited),
            _ => text
                .parse()
                .map(Self::AtMost)
                .map_err(|_| format!("`{text}` is neither a count nor \"unlimited\"")),
        }
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        word(serde_json::Value::deserialize(from)?)?
            .parse()
            .map_err(de::Error::custom)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(most) => most.fmt(f),
            Self::Unlimited => f.write_str("unlimited"),
        }
    }
}

/// A list, or text with commas, which is all that an environment variable can hold.
fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    match serde_json::Value::deserialize(from)? {
        serde_json::Value::Array(items) => items.into_iter().map(word).collect(),
        one => Ok(word(one)?
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(Into::into)
            .collect()),
    }
}

/// One of an enum's words. Unlike the file's own reader, serde lists the words when it is given another.
fn choice<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(from: D) -> Result<T, D::Error> {
    T::deserialize(serde_json::Value::deserialize(from)?).map_err(de::Error::custom)
}

fn word<E: de::Error>(value: serde_json::Value) -> Result<String, E> {
    match value {
        serde_json::Value::String(text) => Ok(text),
        serde_json::Value::Number(number) => Ok(number.to_string()),
        _ => Err(E::custom("expected text or a number")),
    }
}

fn yes() -> bool {
    true
}

fn unlimited() -> Limit {
    Limit::Unlimited
}

fn seven() -> u16 {
    7
}

fn ninety() -> u16 {
    90
}

pub(crate) fn thirty_seconds() -> Duration {
    Duration::from_secs(30)
}

pub(crate) fn five_seconds() -> Duration {
    Duration::from_secs(5)
}

fn given_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    list(deserializer).map(Some)
}
