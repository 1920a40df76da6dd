use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::{Engine, PASSWORD, USER};

/// What an installed server is set up for.
#[derive(Clone)]
pub(crate) enum Profile {
    /// For tests: no syncing, and odd defaults that a session must not inherit.
    Quick,
    /// For the tests of TLS. The user `stageprop_certified` logs in only with a certificate.
    Secure { certificates: PathBuf },
    /// For benchmarks: every commit is synced, and the user may set up replication.
    Durable { server_id: u8 },
}

/// The one database whose changes a durable MariaDB writes to its binary log.
pub(crate) const REPLICATED: &str = "replicated";

/// `PASSWORD`, hashed once. PostgreSQL's own 4,096 rounds make each login of an unoptimised build slow.
const QUICK_VERIFIER: &str = "SCRAM-SHA-256$1:c3RhZ2Vwcm9w$o5EvEz2vSs8R/\
                              KFo11Ic7+E3YuzlWmHzJxyGRzBr3xc=:\
                              XFnhdhn7KeFx9HoDlxeh2B21hQzUC2LMrXVVRzsDvSI=";

impl Profile {
    /// The server's options, without their dashes.
    pub(super) fn settings(&self, engine: Engine) -> Vec<String> {
        let settings = match (self, engine) {
            (Self::Quick, Engine::Postgres) => {
                "fsync=off full_page_writes=off wal_init_zero=off timezone=Pacific/Chatham".into()
            }
            (Self::Quick, _) => {
                let own = match engine {
                    // Its handshakes and helper threads take much of a short scenario's time.
                    Engine::Mysql => {
                        "tls-version= innodb-log-writer-threads=OFF \
                                      innodb-parallel-read-threads=1 innodb-ddl-threads=1 \
                                      performance-schema=OFF"
                    }
                    _ => "",
                };
                format!(
                    "skip-log-bin innodb-flush-log-at-trx-commit=0 innodb-flush-method=nosync \
                     innodb-doublewrite=0 default-time-zone=-09:30 max-allowed-packet=64M {own}"
                )
            }
            (Self::Secure { .. }, Engine::Postgres) => {
                "fsync=off ssl=on ssl_cert_file=../server.pem ssl_key_file=../server.key \
                 ssl_ca_file=../authority.pem hba_file=hba.conf"
                    .into()
            }
            (Self::Secure { .. }, _) => {
                "ssl-cert=../server.pem ssl-key=../server.key ssl-ca=../authority.pem".into()
            }
            // Vacuum and checkpoints come between the timed runs, not during one of them.
            (Self::Durable { .. }, Engine::Postgres) => {
                "shared_buffers=1GB work_mem=64MB maintenance_work_mem=256MB max_wal_size=8GB \
                 checkpoint_timeout=1h autovacuum=off jit=off wal_level=logical \
                 wal_retrieve_retry_interval=20ms track_commit_timestamp=on timezone=UTC"
                    .into()
            }
            (Self::Durable { server_id }, _) => {
                let replication = match engine {
                    Engine::Mariadb => &format!(
                        "log-bin=binlog binlog-format=row binlog-do-db={REPLICATED} \
                         slave-parallel-threads=2 skip-slave-start innodb-log-file-size=2G"
                    ),
                    _ => "skip-log-bin innodb-redo-log-capacity=2G",
                };
                format!(
                    "server-id={server_id} innodb-buffer-pool-size=2G local-infile \
                     max-allowed-packet=256M {replication}"
                )
            }
        };
        settings.split_whitespace().map(Into::into).collect()
    }

    /// Puts the files that the settings name into the server's folder.
    pub(super) fn furnish(&self, home: &Path) -> Result<()> {
        let Self::Secure { certificates } = self else {
            return Ok(());
        };
        for file in ["authority.pem", "server.pem", "server.key"] {
            fs::copy(certificates.join(file), home.join(file))?;
        }
        Ok(fs::write(
            home.join("hba.conf"),
            "hostssl all stageprop_certified all cert\nhostssl all all all scram-sha-256\n",
        )?)
    }

    /// What follows the engine's script in `docker/init`.
    pub(super) fn statements(&self, engine: Engine) -> String {
        match (self, engine) {
            (Self::Quick, Engine::Postgres) => format!(
                "ALTER ROLE {USER} PASSWORD '{QUICK_VERIFIER}';\nALTER ROLE {USER} SET quote_all_identifiers = on;\nALTER ROLE {USER} SET transform_null_equals = on;\n"
            ),
            (Self::Quick, _) => "SET GLOBAL sql_select_limit = 2, explicit_defaults_for_timestamp = OFF, sql_auto_is_null = ON;\n"
                .into(),
            (Self::Secure { .. }, Engine::Postgres) => {
                "CREATE ROLE stageprop_certified LOGIN;\n".into()
            }
            (Self::Secure { .. }, _) => format!(
                "CREATE USER stageprop_certified IDENTIFIED BY '{PASSWORD}' REQUIRE X509;\n\
     GRANT SELECT ON stageprop_home.* TO stageprop_certified;\n"
            ),
            (Self::Durable { .. }, Engine::Postgres) => format!("ALTER ROLE {USER} SUPERUSER;\n"),
            (Self::Durable { .. }, _) => format!("GRANT ALL ON *.* TO '{USER}'@'%';\n"),
        }
    }
}
