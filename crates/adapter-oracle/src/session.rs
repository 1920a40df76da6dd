use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use stageprop_core::adapter::{
    ConnectOptions, Engine, Fields, Liveness, Lock, Query, RowSink, Server, Session, fetch_one,
};
use stageprop_core::model::{
    Address, Column, DbError, DbResult, ErrorClass, Ident, Privilege, Repertoire, Row, Table,
    TableName, Value,
};
use stageprop_core::sql;
use stageprop_core::sql::Sql;
use tokio::sync::mpsc;

use crate::codec::{self, quote};
use crate::dialect::{BEGINNING, OracleDialect};
use crate::driver::{self, Driver, Login, Open};
use crate::worker::Worker;
use crate::{bulk, catalog, error, grants, triggers, types};

/// Rows cross from the driver's thread in parcels of about this size.
const PARCEL_BYTES: usize = 256 << 10;
const LONGEST_WAIT: u64 = 1_000_000;
/// A snapshot knows its time only this well, so until then a retry would find a new table newer again.
const CLOCK_GRAIN: Duration = Duration::from_secs(3);

/// What `DBMS_LOCK.REQUEST` answers.
const GRANTED: i64 = 0;
const ALREADY_OWNED: i64 = 4;
/// What a package that the user may not run looks like.
const UNKNOWN_NAME: u32 = 904;

const UNSEEN_REDACTION: &str = "the source's user may not read REDACTION_COLUMNS, so stageprop \
                                cannot tell whether Data Redaction alters the values that it \
                                reads. If the database uses redaction, grant the user EXEMPT \
                                REDACTION POLICY.";
const UNSEEN_CHILDREN: &str = "Oracle hides the foreign keys of a table on which the target's \
                               user has no right, so a delete could cascade to such a table \
                               unseen. Grant the user SELECT on every table that refers to a \
                               published one.";

const UNSEEN_STALLS: &str = "stageprop may not see and end its own sessions, so a run whose \
    connection stalls could wait for good, or leave its locks behind. Grant the user \
    SELECT ON SYS.GV_$SESSION, and ALTER SYSTEM.";

/// The engine for `oracle://` URLs, by one of two drivers.
#[derive(Clone, Copy, Debug)]
pub struct Oracle(Open);

impl Oracle {
    /// Through Oracle's client library, which is loaded on the first connection.
    #[cfg(feature = "client")]
    pub const CLIENT: Self = Self(driver::client::open);

    /// Through Oracle's driver in pure Rust.
    #[cfg(feature = "thin")]
    pub const THIN: Self = Self(driver::thin::open);
}

struct OracleSession {
    worker: Worker,
    server: Server,
    repertoire: Repertoire,
    user: Ident,
    /// Oracle is always in a transaction, so outside one of core's the session commits each statement.
    in_transaction: bool,
}

#[async_trait]
impl Engine for Oracle {
    async fn connect(
        &self,
        address: &Address,
        options: &ConnectOptions,
    ) -> DbResult<Box<dyn Session>> {
        let worker = Worker::start(self.0, Login::new(address)?).await?;
        let lock_seconds = (options.lock_timeout.as_secs_f64().ceil() as u64).min(LONGEST_WAIT);
        let setup = [
            Sql::template(
                include_str!("sql/session.sql"),
                [(":lock_timeout", sql!("{lock_seconds}", lock_seconds))],
            ),
            sql!(
                "BEGIN DBMS_SESSION.SET_IDENTIFIER({client}); END;",
                client = quote(&format!("{:.64}", options.client))
            ),
        ];
        let mut row = worker.run(move |driver| introduce(driver, &setup)).await?;
        let (user, repertoire, database, born, host) = (
            row.ident(),
            types::repertoire(&row.text()),
            row.text(),
            row.text(),
            row.text(),
        );
        let (own, ends_sessions) = ([(":name", quote(&row.text()))], row.flag());
        let server = Server {
            dialect: Arc::new(OracleDialect {
                repertoire,
                user: user.clone(),
                lock_seconds,
            }),
            listings: catalog::LISTINGS,
            family: "oracle",
            user: sql!("{user}", user).into(),
            default_schema: Some(user.clone()),
            identity: format!("{database}/{user}/{born}"),
            instance: format!("{database}/{host}"),
            max_row_bytes: Server::MAX_ROW_BYTES,
            interrupt: ends_sessions
                .then(|| Sql::template(include_str!("sql/interrupt.sql"), &own)),
            liveness: Liveness::ClusterQuery(Sql::template(include_str!("sql/liveness.sql"), &own)),
            commit_stamp: None,
        };
        Ok(Box::new(OracleSession {
            worker,
            server,
            repertoire,
            user,
            in_transaction: false,
        }))
    }
}

fn introduce(driver: &dyn Driver, setup: &[Sql]) -> DbResult<Fields> {
    for statement in setup {
        driver.execute(statement.as_str())?;
    }
    let mut first = Row::new();
    driver.query(include_str!("sql/server.sql"), false, &mut |row| {
        first = row;
        ControlFlow::Continue(())
    })?;
    Ok(first.into())
}

/// `DBMS_LOCK` takes a number below 2³⁰. Allocating one by name would commit.
fn lock_number(name: &str) -> u32 {
    name.bytes().fold(0_u32, |hash, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    }) >> 2
}

impl OracleSession {
    async fn change(
        &mut self,
        task: impl FnOnce(&dyn Driver) -> DbResult<u64> + Send + 'static,
    ) -> DbResult<u64> {
        let commits = !self.in_transaction;
        let work = move |driver: &dyn Driver| match task(driver) {
            Ok(changed) if commits => driver.commit().map(|()| changed),
            Err(error) if commits => driver.rollback().and(Err(error)),
            outcome => outcome,
        };
        self.worker.run(work).await
    }

    /// Whether the user may read one of the dictionary's views.
    async fn may_read(&mut self, view: &'static str) -> DbResult<bool> {
        match fetch_one(self, sql!("SELECT 1 FROM {view} WHERE 1 = 0", view)).await {
            Err(failure) if error::is(&failure, error::NO_SUCH_TABLE) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    async fn stall_warning(&mut self) -> DbResult<Option<&'static str>> {
        let is_watched = self.server.interrupt.is_some() && self.may_read("gv$session").await?;
        Ok((!is_watched).then_some(UNSEEN_STALLS))
    }

    async fn request_lock(&mut self, name: &str) -> DbResult<i64> {
        // Exclusive, with no wait, and kept past a commit.
        match fetch_one(
            self,
            sql!(
                "SELECT DBMS_LOCK.REQUEST({number}, 6, 0) FROM dual",
                number = lock_number(name)
            ),
        )
        .await
        {
            Err(failure) if error::is(&failure, UNKNOWN_NAME) => Err(DbError::new(
                ErrorClass::Denied,
                "the user may not run DBMS_LOCK, which keeps two runs apart",
            )),
            answer => Ok(answer?.int()),
        }
    }
}

#[async_trait]
impl Session for OracleSession {
    fn server(&self) -> &Server {
        &self.server
    }

    async fn execute(&mut self, statement: &Sql) -> DbResult<u64> {
        let statement = statement.to_string();
        self.in_transaction |= statement.starts_with(BEGINNING);
        self.change(move |driver| match statement.starts_with("SELECT") {
            // FOR UPDATE takes all its locks before the first row.
            true => driver
                .query(&statement, false, &mut |_| ControlFlow::Break(()))
                .map(|()| 0),
            // A trigger that does not compile is created all the same, and would fail every write of the application.
            false => driver.execute(&statement).inspect_err(|error| {
                let removal = triggers::removal(&statement)
                    .filter(|_| error::is(error, error::DOES_NOT_COMPILE));
                removal
                    .iter()
                    .for_each(|removal| _ = driver.execute(removal));
            }),
        })
        .await
    }

    async fn read(&mut self, query: &Query, sink: &mut RowSink) -> DbResult<()> {
        let (query, (parcels, mut arrivals)) = (query.clone(), mpsc::channel::<Vec<Row>>(1));
        let reading = self.worker.run(move |driver| {
            let (mut parcel, mut bytes) = (Vec::new(), 0);
            driver.query(
                query.sql.as_str(),
                query.kinds.iter().any(types::is_large),
                &mut |row| {
                    bytes += row
                        .iter()
                        .map(|value| size_of::<Value>() + value.payload())
                        .sum::<usize>();
                    parcel.push(
                        row.into_iter()
                            .zip(query.each_kind())
                            .map(|(value, kind)| codec::decode(value, kind))
                            .collect(),
                    );
                    if bytes < PARCEL_BYTES {
                        return ControlFlow::Continue(());
                    }
                    bytes = 0;
                    parcels
                        .blocking_send(std::mem::take(&mut parcel))
                        .map_or(ControlFlow::Break(()), ControlFlow::Continue)
                },
            )?;
            let _ = parcels.blocking_send(parcel);
            Ok(())
        });
        while let Some(parcel) = arrivals.recv().await {
            for row in parcel {
                sink.push(row).await?;
            }
        }
        let outcome = reading.await;
        if outcome
            .as_ref()
            .is_err_and(|failure| error::is(failure, error::TABLE_IS_NEWER))
        {
            tokio::time::sleep(CLOCK_GRAIN).await;
        }
        outcome
    }

    async fn write(&mut self, table: &TableName, columns: &[Column], rows: &[Row]) -> DbResult<()> {
        let batches = bulk::batches(table, columns, rows);
        let write = move |driver: &dyn Driver| {
            batches
                .iter()
                .try_for_each(|it| {
                    driver.execute_for_each(it.statement.as_str(), &it.slots, &it.rows)
                })
                .map(|()| 0)
        };
        self.change(write).await.map(drop)
    }

    async fn commit(&mut self) -> DbResult<()> {
        self.in_transaction = false;
        self.worker.run(|driver| driver.commit()).await
    }

    async fn rollback(&mut self) -> DbResult<()> {
        self.in_transaction = false;
        self.worker.run(|driver| driver.rollback()).await
    }

    async fn try_lock(&mut self, name: &str) -> DbResult<Lock> {
        if [GRANTED, ALREADY_OWNED].contains(&self.request_lock(name).await?) {
            return Ok(Lock::Taken);
        }
        // Only a user who may read the V$ views is told who.
        let number = lock_number(name);
        let query = Sql::template(
            include_str!("sql/lock_holder.sql"),
            [(":number", sql!("{number}", number))],
        );
        let holder = fetch_one(self, query)
            .await
            .ok()
            .and_then(|mut row| row.optional_text());
        Ok(Lock::HeldBy(holder.unwrap_or_else(|| {
            format!("the session with the user lock {number}")
        })))
    }

    async fn holds_lock(&mut self, name: &str) -> DbResult<bool> {
        Ok(self.request_lock(name).await? == ALREADY_OWNED)
    }

    async fn unlock(&mut self, name: &str) -> DbResult<()> {
        fetch_one(
            self,
            sql!(
                "SELECT DBMS_LOCK.RELEASE({number}) FROM dual",
                number = lock_number(name)
            ),
        )
        .await
        .map(drop)
    }

    async fn describe(&mut self, names: &[TableName]) -> DbResult<Vec<Table>> {
        let repertoire = self.repertoire;
        catalog::describe(self, names, repertoire).await
    }

    async fn lacking(&mut self, privileges: &[Privilege]) -> DbResult<Vec<Privilege>> {
        let user = self.user.clone();
        grants::lacking(self, &user, privileges).await
    }

    async fn capture_warnings(&mut self) -> DbResult<Vec<String>> {
        let redaction = (!self.may_read("redaction_columns").await?).then_some(UNSEEN_REDACTION);
        Ok(redaction
            .into_iter()
            .chain(self.stall_warning().await?)
            .map(Into::into)
            .collect())
    }

    async fn write_warnings(&mut self) -> DbResult<Vec<String>> {
        let mut sees_all = fetch_one(
            self,
            sql!("SELECT COUNT(*) FROM session_privs WHERE privilege = 'SELECT ANY TABLE'"),
        )
        .await?;
        let children = (!sees_all.flag()).then_some(UNSEEN_CHILDREN);
        Ok(children
            .into_iter()
            .chain(self.stall_warning().await?)
            .map(Into::into)
            .collect())
    }

    async fn close(self: Box<Self>) {
        self.worker.stop().await;
    }
}
