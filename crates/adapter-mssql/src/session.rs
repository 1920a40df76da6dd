use std::sync::Arc;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use stageprop_core::adapter::{
    ConnectOptions, Engine, Fields, Liveness, Lock, Query, RowSink, Server, Session, fetch_one,
};
use stageprop_core::model::{
    Address, Column, DbError, DbResult, ErrorClass, Kind, Privilege, Row, Snippet, Table,
    TableName, TlsMode, Value,
};
use stageprop_core::sql::Sql;
use stageprop_core::{Side, sql};
use tiberius::error::Error;
use tiberius::{AuthMethod, Config, EncryptionLevel};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

use crate::codec::{self, quote};
use crate::dialect::SqlServerDialect;
use crate::error::classify;
use crate::{bulk, catalog, grants};

pub(crate) type Client = tiberius::Client<Compat<TcpStream>>;

/// A snapshot's isolation would outlast it.
const AFTERWARDS: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";

const OUTPUT_WARNING: &str = "SQL Server refuses OUTPUT without INTO on a table that has \
                              triggers. Before `install`, make sure that no application uses it; \
                              Entity Framework Core does unless the table is declared with \
                              HasTrigger.";
const UNSEEN_STALLS: &str = "stageprop may not see and end its own sessions, so a run whose \
    connection stalls could wait for good, or leave its locks behind. Have an administrator run, \
    in master: GRANT VIEW SERVER STATE, ALTER ANY CONNECTION TO the login.";

/// In the order of the columns of `sql/options.sql`.
const OPTION_WARNINGS: [(Side, &str); 4] = [
    (
        Side::Source,
        "the server's option `nested triggers` is off, so changes that your own triggers make are \
         not captured. Switch it on with sp_configure.",
    ),
    (
        Side::Source,
        "the source is a replication subscriber. Changes that arrive in a snapshot fire no \
         triggers, so make the publisher the source.",
    ),
    (
        Side::Target,
        "the target does not have READ_COMMITTED_SNAPSHOT, so readers wait for a run, and one \
         query can see a part of it. Have an administrator run: ALTER DATABASE CURRENT SET \
         READ_COMMITTED_SNAPSHOT ON",
    ),
    (
        Side::Target,
        "the target is read-only, so every run will fail. Connect to the primary.",
    ),
];

/// The engine for `mssql://` URLs.
#[derive(Clone, Copy, Debug, Default)]
pub struct SqlServer;

struct SqlServerSession {
    client: Client,
    server: Server,
    /// Babelfish takes every decimal of a bulk load for 16 bytes long, and would store garbage.
    misreads_bulk_decimals: bool,
    /// The database has DELAYED_DURABILITY = FORCED, so a commit returns before it is on disk.
    delays_commits: bool,
}

#[async_trait]
impl Engine for SqlServer {
    async fn connect(
        &self,
        address: &Address,
        options: &ConnectOptions,
    ) -> DbResult<Box<dyn Session>> {
        let mut client = open(address, options).await.map_err(classify)?;
        let timeout = sql!(
            "{millis}",
            millis = options.lock_timeout.as_millis().min(i32::MAX as u128) as u64
        );
        run(
            &mut client,
            &Sql::template(
                include_str!("sql/session.sql"),
                [(":lock_timeout", timeout)],
            ),
        )
        .await?;
        let mut row = run(&mut client, &Sql::trusted(include_str!("sql/server.sql"))).await?;
        let (user, schema, identity, host) = (row.text(), row.ident(), row.text(), row.text());
        let (is_babelfish, delays_commits) = (row.flag(), row.flag());
        let own = [
            (":number", sql!("{id}", id = row.int())),
            (":name", quote(&row.text())),
        ];
        let (sees_sessions, ends_sessions) = (row.flag(), row.flag());
        let server = Server {
            dialect: Arc::new(SqlServerDialect {
                stores_utf16: !is_babelfish,
            }),
            listings: catalog::LISTINGS,
            family: "mssql",
            user: Snippet(user),
            default_schema: Some(schema),
            instance: format!("{host}/{identity}"),
            identity,
            max_row_bytes: Server::MAX_ROW_BYTES,
            interrupt: (sees_sessions && ends_sessions)
                .then(|| Sql::template(include_str!("sql/interrupt.sql"), &own)),
            liveness: match sees_sessions {
                true => Liveness::Query(Sql::template(include_str!("sql/liveness.sql"), &own)),
                false => Liveness::Reachability,
            },
            commit_stamp: None,
        };
        Ok(Box::new(SqlServerSession {
            client,
            server,
            misreads_bulk_decimals: is_babelfish,
            delays_commits,
        }))
    }
}

async fn open(address: &Address, options: &ConnectOptions) -> tiberius::Result<Client> {
    let mut config = driver_options(address, options);
    match log_in(config.clone()).await {
        Err(Error::Protocol(refusal))
            if address.tls.mode == TlsMode::Prefer && refusal.contains("encryption") =>
        {
            config.encryption(EncryptionLevel::NotSupported);
        }
        Err(Error::Routing { host, port }) => {
            config.host(host);
            config.port(port);
        }
        outcome => return outcome,
    }
    log_in(config).await
}

async fn log_in(config: Config) -> tiberius::Result<Client> {
    let stream = TcpStream::connect(config.get_addr()).await?;
    stream.set_nodelay(true)?;
    Client::connect(config, stream.compat_write()).await
}

fn driver_options(address: &Address, options: &ConnectOptions) -> Config {
    let mut config = Config::new();
    config.host(&address.host);
    config.port(address.port.unwrap_or(1433));
    config.database(&address.database);
    config.application_name(&options.client);
    config.authentication(AuthMethod::sql_server(
        address.user.as_deref().unwrap_or_default(),
        address.password().unwrap_or_default(),
    ));
    config.command_timeout(None);
    let tls = &address.tls;
    config.encryption(if tls.mode == TlsMode::Disable {
        EncryptionLevel::NotSupported
    } else {
        EncryptionLevel::Required
    });
    match (tls.mode, &tls.root_certificate) {
        (TlsMode::Disable | TlsMode::Prefer | TlsMode::Require, _) => config.trust_cert(),
        (_, Some(authority)) => config.trust_cert_ca(authority.to_string_lossy()),
        (_, None) => {}
    }
    if let Some((certificate, key)) = tls.certificate.as_ref().zip(tls.key.as_ref()) {
        config.client_certificate(certificate, key);
    }
    config
}

fn decode(row: tiberius::Row, query: &Query) -> DbResult<Row> {
    let unreadable = || {
        DbError::new(
            ErrorClass::Other,
            "the server sent a date that no calendar has",
        )
    };
    let value = |(place, (data, kind))| match (
        codec::decode(data, kind).ok_or_else(unreadable)?,
        query.kinds.get(place),
    ) {
        (Value::Bytes(bytes), Some(Kind::Text(kind))) => Ok(codec::decode_utf16(bytes, kind)),
        (value, _) => Ok(value),
    };
    row.into_iter()
        .zip(query.each_kind())
        .enumerate()
        .map(value)
        .collect()
}

/// Runs a batch, and gives its last row. A prepared call would take its settings and temporary tables away with it.
async fn run(client: &mut Client, batch: &Sql) -> DbResult<Fields> {
    let rows = client
        .simple_query(batch.as_str())
        .await
        .map_err(classify)?
        .into_row_stream();
    let last = rows
        .try_fold(None, async |_, row| Ok(Some(row)))
        .await
        .map_err(classify)?;
    Ok(last
        .map(|row| decode(row, &Query::new(Sql::default(), [])))
        .transpose()?
        .unwrap_or_default()
        .into())
}

async fn stream(client: &mut Client, query: &Query, sink: &mut RowSink) -> DbResult<()> {
    let mut rows = client
        .simple_query(query.sql.as_str())
        .await
        .map_err(classify)?
        .into_row_stream();
    while let Some(row) = rows.try_next().await.map_err(classify)? {
        sink.push(decode(row, query)?).await?;
    }
    Ok(())
}

impl SqlServerSession {
    /// Some errors end or doom the transaction, savepoint or not.
    async fn with_fate(&mut self, mut error: DbError) -> DbError {
        if error.code.is_some() || error.class.blames_a_row() {
            let state = run(&mut self.client, &sql!("SELECT XACT_STATE()")).await;
            error.ended_transaction = state.map_or(true, |mut state| state.int() != 1);
        }
        error
    }

    async fn option_warnings(&mut self, side: Side) -> DbResult<Vec<String>> {
        let mut options = run(
            &mut self.client,
            &Sql::trusted(include_str!("sql/options.sql")),
        )
        .await?;
        let found = OPTION_WARNINGS
            .into_iter()
            .filter(|(own, _)| options.flag() && *own == side)
            .map(|(_, text)| text);
        let unseen = self.server.interrupt.is_none().then_some(UNSEEN_STALLS);
        Ok(found.chain(unseen).map(Into::into).collect())
    }

    async fn about_lock(&mut self, batch: &'static str, name: &str) -> DbResult<Fields> {
        run(
            &mut self.client,
            &Sql::template(batch, [(":name", quote(name))]),
        )
        .await
    }
}

#[async_trait]
impl Session for SqlServerSession {
    fn server(&self) -> &Server {
        &self.server
    }

    async fn execute(&mut self, statement: &Sql) -> DbResult<u64> {
        // Nothing may follow some kinds of DDL.
        let verb = statement
            .as_str()
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .to_uppercase();
        let count = ["INSERT", "UPDATE", "DELETE", "MERGE"]
            .contains(&verb.as_str())
            .then_some(";\nSELECT ROWCOUNT_BIG()");
        match run(
            &mut self.client,
            &sql!("{statement}{count}", statement, count),
        )
        .await
        {
            Ok(mut last) => Ok(last.count()),
            Err(error) => Err(self.with_fate(error).await),
        }
    }

    async fn read(&mut self, query: &Query, sink: &mut RowSink) -> DbResult<()> {
        match stream(&mut self.client, query, sink).await {
            Ok(()) => Ok(()),
            Err(error) => Err(self.with_fate(error).await),
        }
    }

    async fn write(&mut self, table: &TableName, columns: &[Column], rows: &[Row]) -> DbResult<()> {
        let is_misread = self.misreads_bulk_decimals
            && columns
                .iter()
                .any(|it| matches!(it.ty.kind, Kind::Decimal { .. }));
        match bulk::write(&mut self.client, table, columns, rows, !is_misread).await {
            Ok(()) => Ok(()),
            Err(error) => Err(self.with_fate(classify(error)).await),
        }
    }

    async fn commit(&mut self) -> DbResult<()> {
        let flush = self.delays_commits.then_some("EXEC sys.sp_flush_log; ");
        self.execute(&sql!(
            "COMMIT TRANSACTION; {flush}{AFTERWARDS}",
            flush,
            AFTERWARDS
        ))
        .await
        .map(drop)
    }

    async fn rollback(&mut self) -> DbResult<()> {
        self.execute(&sql!(
            "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; {AFTERWARDS}",
            AFTERWARDS
        ))
        .await
        .map(drop)
    }

    async fn try_lock(&mut self, name: &str) -> DbResult<Lock> {
        if self.holds_lock(name).await?
            || self
                .about_lock(include_str!("sql/lock.sql"), name)
                .await?
                .int()
                >= 0
        {
            return Ok(Lock::Taken);
        }
        // Only a user with VIEW SERVER STATE is told who.
        let holder = self
            .about_lock(include_str!("sql/lock_holder.sql"), name)
            .await
            .ok()
            .and_then(|mut row| row.optional_text());
        Ok(Lock::HeldBy(holder.unwrap_or_else(|| {
            format!("the session with the application lock {name}")
        })))
    }

    async fn holds_lock(&mut self, name: &str) -> DbResult<bool> {
        let query = sql!(
            "SELECT APPLOCK_MODE('public', {name}, 'Session')",
            name = quote(name)
        );
        Ok(fetch_one(self, query).await?.text() == "Exclusive")
    }

    async fn unlock(&mut self, name: &str) -> DbResult<()> {
        self.execute(&sql!(
            "EXEC sp_releaseapplock {name}, 'Session'",
            name = quote(name)
        ))
        .await
        .map(drop)
    }

    async fn describe(&mut self, names: &[TableName]) -> DbResult<Vec<Table>> {
        catalog::describe(self, names).await
    }

    async fn lacking(&mut self, privileges: &[Privilege]) -> DbResult<Vec<Privilege>> {
        grants::lacking(self, privileges).await
    }

    async fn capture_warnings(&mut self) -> DbResult<Vec<String>> {
        Ok([
            vec![OUTPUT_WARNING.into()],
            self.option_warnings(Side::Source).await?,
        ]
        .concat())
    }

    async fn write_warnings(&mut self) -> DbResult<Vec<String>> {
        self.option_warnings(Side::Target).await
    }

    async fn close(self: Box<Self>) {
        let _ = self.client.close().await;
    }
}
