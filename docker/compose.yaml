# The servers of the test suite; `cargo xtask test` and `cargo xtask db up` start them.
# Their data is thrown away, so durability is off. Their zones are odd on purpose.
# Each gets a free port on loopback: `docker compose port SERVICE PORT` tells which.
name: stageprop-test

x-patient: &patient
  interval: 2s
  timeout: 10s
  retries: 150

services:
  postgres:
    image: postgres:17
    command: [postgres, --fsync=off, --timezone=Pacific/Chatham]
    environment:
      POSTGRES_PASSWORD: Test-pass1
    ports: ["127.0.0.1::5432"]
    tmpfs: [/var/lib/postgresql/data]
    volumes: ["./init/postgres.sql:/docker-entrypoint-initdb.d/users.sql:ro,z"]
    healthcheck:
      <<: *patient
      # Over TCP, which is closed while the scripts run.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stageprop, --dbname=postgres]

  mariadb:
    image: mariadb:11.4
    command: [--default-time-zone=-09:30, --innodb-flush-log-at-trx-commit=0, --max-allowed-packet=64M, --skip-ssl]
    environment:
      MARIADB_ROOT_PASSWORD: Test-pass1
    ports: ["127.0.0.1::3306"]
    tmpfs: [/var/lib/mysql]
    volumes: ["./init/mysql.sql:/docker-entrypoint-initdb.d/users.sql:ro,z"]
    healthcheck:
      <<: *patient
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]

  mysql:
    image: mysql:9
    command: [--default-time-zone=-09:30, --innodb-flush-log-at-trx-commit=0, --skip-log-bin]
    environment:
      MYSQL_ROOT_PASSWORD: Test-pass1
    ports: ["127.0.0.1::3306"]
    tmpfs: [/var/lib/mysql]
    volumes: ["./init/mysql.sql:/docker-entrypoint-initdb.d/users.sql:ro,z"]
    healthcheck:
      <<: *patient
      test: [CMD, mysql, --host=127.0.0.1, --user=stageprop, --password=Test-pass1, --execute=SELECT 1]

  mssql:
    image: mcr.microsoft.com/mssql/server:2022-latest
    environment:
      ACCEPT_EULA: "Y"
      MSSQL_PID: Developer
      MSSQL_SA_PASSWORD: Test-pass1
      SQLCMDPASSWORD: Test-pass1
      TZ: Pacific/Chatham
    ports: ["127.0.0.1::1433"]
    volumes: ["./init/mssql.sql:/init/users.sql:ro,z"]
    healthcheck:
      <<: *patient
      # The image runs no scripts, so the check makes the logins until one of them answers.
      test:
        - CMD-SHELL
        - >-
          PATH=$$PATH:/opt/mssql-tools18/bin;
          sqlcmd -C -b -U stageprop -Q 'SELECT 1' || { sqlcmd -C -U sa -i /init/users.sql; exit 1; }

  oracle:
    image: gvenzl/oracle-free:23-slim-faststart
    environment:
      ORACLE_PASSWORD: Test-pass1
      TZ: Pacific/Chatham
    ports: ["127.0.0.1::1521"]
    volumes: ["./init/oracle.sql:/container-entrypoint-initdb.d/users.sql:ro,z"]
    healthcheck:
      <<: *patient
      test: [CMD-SHELL, "echo exit | sqlplus -L -S 'stageprop_app/\"Test-pass1\"@//127.0.0.1/FREEPDB1'"]
