create table item (id int primary key, name varchar(9), n int);

create table price (item int primary key, cents int, foreign key (item) references item (id) on delete cascade on update cascade);

INSERT INTO item VALUES (1, 'pan', 0);

INSERT INTO item VALUES (3, 'bad', 0);

INSERT INTO item VALUES (5, 'lid', 0);

INSERT INTO item VALUES (6, 'mug', 0);

INSERT INTO price VALUES (6, 400);

INSERT INTO price VALUES (1, 110);

CREATE TABLE "public".stageprop_pipelines (
  pipeline varchar(64) NOT NULL,
  side varchar(32) NOT NULL,
  format_version integer NULL,
  installation varchar(32) NULL,
  place varchar(32) NULL,
  run_id bigint NULL,
  settled smallint NULL,
  token varchar(32) NULL,
  last_run bigint NULL,
  last_exception bigint NULL,
  PRIMARY KEY (pipeline, side)
);

CREATE TABLE "public".stageprop_tables (
  pipeline varchar(64) NOT NULL,
  capture_id varchar(32) NOT NULL,
  table_name text NULL,
  registration text NULL,
  PRIMARY KEY (pipeline, capture_id)
);

CREATE TABLE "public".stageprop_log_item_73e3bde508 (
  seq bigint NULL,
  txn bigint NULL,
  logged_at timestamp NULL,
  status smallint NULL,
  scope smallint NULL,
  priority smallint NULL,
  op varchar(1) NULL,
  filter_value text NULL,
  author text NULL,
  client text NULL,
  application text NULL,
  hold_id bigint NULL,
  cause_id bigint NULL,
  undone_run bigint NULL,
  changed_by text NULL,
  changed_at timestamp NULL,
  image_version integer NULL,
  k1 bigint NULL,
  o1 bigint NULL
);

CREATE FUNCTION "public".stageprop_273d72db75_insert() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 9dca1b59d515da44 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'I', new_rows."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0
  FROM new_rows;
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_insert() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_insert() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_insert AFTER INSERT ON "public"."item"
REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION "public".stageprop_273d72db75_insert();

CREATE FUNCTION "public".stageprop_273d72db75_delete() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 154526d6d7948fda */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'D', old_rows."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0
  FROM old_rows;
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_delete() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_delete() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_delete AFTER DELETE ON "public"."item"
REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION "public".stageprop_273d72db75_delete();

CREATE FUNCTION "public".stageprop_273d72db75_update() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop f62cf89a5ba98a1d */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'U', new_rows."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0
  FROM new_rows;
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_update() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_update() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_update AFTER UPDATE ON "public"."item"
REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION "public".stageprop_273d72db75_update();

CREATE FUNCTION "public".stageprop_273d72db75_move() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 5fd8587c7c8adabd */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, o1, seq, txn, logged_at, author, client, application, status)
  VALUES ('K', NEW."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), OLD."id", (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_move() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_move() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_move AFTER UPDATE ON "public"."item"
FOR EACH ROW WHEN (NOT (OLD."id" IS NOT DISTINCT FROM NEW."id")) EXECUTE FUNCTION "public".stageprop_273d72db75_move();

CREATE FUNCTION "public".stageprop_273d72db75_insert_replica() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 0571c9057aee9e3b */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  VALUES ('I', NEW."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_insert_replica() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_insert_replica() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_insert_replica AFTER INSERT ON "public"."item"
FOR EACH ROW EXECUTE FUNCTION "public".stageprop_273d72db75_insert_replica();

ALTER TABLE "public"."item" ENABLE REPLICA TRIGGER stageprop_273d72db75_insert_replica;

CREATE FUNCTION "public".stageprop_273d72db75_delete_replica() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 7f642999ff2c858c */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  VALUES ('D', OLD."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_delete_replica() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_delete_replica() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_delete_replica AFTER DELETE ON "public"."item"
REFERENCING OLD TABLE AS old_rows FOR EACH ROW EXECUTE FUNCTION "public".stageprop_273d72db75_delete_replica();

ALTER TABLE "public"."item" ENABLE REPLICA TRIGGER stageprop_273d72db75_delete_replica;

CREATE FUNCTION "public".stageprop_273d72db75_update_replica() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 0aaaf04556f63a9c */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, o1, seq, txn, logged_at, author, client, application, status)
  VALUES (CASE WHEN (OLD."id" IS NOT DISTINCT FROM NEW."id") THEN 'U' ELSE 'K' END, NEW."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), CASE WHEN NOT (OLD."id" IS NOT DISTINCT FROM NEW."id") THEN OLD."id" END, (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_update_replica() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_update_replica() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_update_replica AFTER UPDATE ON "public"."item"
FOR EACH ROW EXECUTE FUNCTION "public".stageprop_273d72db75_update_replica();

ALTER TABLE "public"."item" ENABLE REPLICA TRIGGER stageprop_273d72db75_update_replica;

CREATE FUNCTION "public".stageprop_273d72db75_truncate() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop a60278fca99d1d54 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'D', r."id", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0
  FROM "public"."item" r;
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_truncate() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_truncate() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_truncate BEFORE TRUNCATE ON "public"."item"
FOR EACH STATEMENT EXECUTE FUNCTION "public".stageprop_273d72db75_truncate();

ALTER TABLE "public"."item" ENABLE ALWAYS TRIGGER stageprop_273d72db75_truncate;

CREATE TABLE "public".stageprop_log_price_451506785e (
  seq bigint NULL,
  txn bigint NULL,
  logged_at timestamp NULL,
  status smallint NULL,
  scope smallint NULL,
  priority smallint NULL,
  op varchar(1) NULL,
  filter_value text NULL,
  author text NULL,
  client text NULL,
  application text NULL,
  hold_id bigint NULL,
  cause_id bigint NULL,
  undone_run bigint NULL,
  changed_by text NULL,
  changed_at timestamp NULL,
  image_version integer NULL,
  k1 bigint NULL,
  o1 bigint NULL,
  v_d7e0af1d31 bigint NULL
);

CREATE FUNCTION "public".stageprop_d8ee08944f_insert() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop cc21564bfa11ae5b */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  VALUES ('I', NEW."item", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_d8ee08944f_insert() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_d8ee08944f_insert() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."price"'::regclass); END
$body$;

CREATE TRIGGER stageprop_d8ee08944f_insert AFTER INSERT ON "public"."price"
FOR EACH ROW EXECUTE FUNCTION "public".stageprop_d8ee08944f_insert();

ALTER TABLE "public"."price" ENABLE ALWAYS TRIGGER stageprop_d8ee08944f_insert;

CREATE FUNCTION "public".stageprop_d8ee08944f_delete() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 05348fc4590b562d */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, v_d7e0af1d31, image_version, seq, txn, logged_at, author, client, application, status)
  VALUES ('D', OLD."item", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), OLD."cents", 18655906, (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_d8ee08944f_delete() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_d8ee08944f_delete() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."price"'::regclass); END
$body$;

CREATE TRIGGER stageprop_d8ee08944f_delete AFTER DELETE ON "public"."price"
FOR EACH ROW EXECUTE FUNCTION "public".stageprop_d8ee08944f_delete();

ALTER TABLE "public"."price" ENABLE ALWAYS TRIGGER stageprop_d8ee08944f_delete;

CREATE FUNCTION "public".stageprop_d8ee08944f_update() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 1151bd046bc6b77c */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, o1, v_d7e0af1d31, image_version, seq, txn, logged_at, author, client, application, status)
  VALUES (CASE WHEN (OLD."item" IS NOT DISTINCT FROM NEW."item") THEN 'U' ELSE 'K' END, NEW."item", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), CASE WHEN NOT (OLD."item" IS NOT DISTINCT FROM NEW."item") THEN OLD."item" END, OLD."cents", 18655906, (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_d8ee08944f_update() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_d8ee08944f_update() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."price"'::regclass); END
$body$;

CREATE TRIGGER stageprop_d8ee08944f_update AFTER UPDATE ON "public"."price"
FOR EACH ROW EXECUTE FUNCTION "public".stageprop_d8ee08944f_update();

ALTER TABLE "public"."price" ENABLE ALWAYS TRIGGER stageprop_d8ee08944f_update;

CREATE FUNCTION "public".stageprop_d8ee08944f_truncate() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop 7237aef407c9f2d1 */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, v_d7e0af1d31, image_version, seq, txn, logged_at, author, client, application, status)
  SELECT 'D', r."item", 0, 50, (SELECT NULLIF(current_setting('stageprop.filter', true), '')), r."cents", 18655906, (pg_current_wal_insert_lsn() - '0/0')::bigint, (SELECT txid_current()), (SELECT statement_timestamp() AT TIME ZONE 'UTC'), (SELECT session_user::text), (SELECT host(inet_client_addr())), (SELECT NULLIF(current_setting('application_name'), '')), 0
  FROM "public"."price" r;
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_d8ee08944f_truncate() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_d8ee08944f_truncate() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."price"'::regclass); END
$body$;

CREATE TRIGGER stageprop_d8ee08944f_truncate BEFORE TRUNCATE ON "public"."price"
FOR EACH STATEMENT EXECUTE FUNCTION "public".stageprop_d8ee08944f_truncate();

ALTER TABLE "public"."price" ENABLE ALWAYS TRIGGER stageprop_d8ee08944f_truncate;

INSERT INTO stageprop_log_item_73e3bde508 VALUES (49274072, 757, '2026-12-26 19:24:03.053818', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (49274360, 758, '2026-12-26 19:24:03.056615', 0, 0, 50, 'D', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (49274768, 759, '2026-12-26 19:24:03.057710', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 3, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (49412752, 794, '2026-12-26 19:24:03.232437', 0, 0, 50, 'I', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 5, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (49413200, 795, '2026-12-26 19:24:03.233584', 0, 0, 50, 'K', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 6, 4);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (49413344, 795, '2026-12-26 19:24:03.233584', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 6, NULL);

INSERT INTO stageprop_log_price_451506785e VALUES (49274496, 758, '2026-12-26 19:24:03.056615', 0, 0, 50, 'D', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, 18655906, 2, NULL, 200);

INSERT INTO stageprop_log_price_451506785e VALUES (49413536, 795, '2026-12-26 19:24:03.233584', 0, 0, 50, 'K', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, 18655906, 6, 4, 400);

INSERT INTO stageprop_log_price_451506785e VALUES (49413808, 796, '2026-12-26 19:24:03.234655', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, 18655906, 1, NULL, 100);

INSERT INTO stageprop_pipelines VALUES ('shop', 'source', 1, '832aee978ec54692bfa523f833f56090', 'a9055a585873bbfb', 1, 1, '3864ace3ee9a4bf9a99b22ee42236d10', 0, 0);

INSERT INTO stageprop_tables VALUES ('shop', '273d72db75719e48', 'item', '{"id":"273d72db75719e48","table":"item","log":"stageprop_log_item_73e3bde508","key":["id"],"design":"b52aff9721b6b3d5","coverage":"5b60dfabb9b75301","installed":"f82c7dea3a311e15","columns":["id","name"],"condition":null,"target":null}');

INSERT INTO stageprop_tables VALUES ('shop', 'd8ee08944f6561b0', 'price', '{"id":"d8ee08944f6561b0","table":"price","log":"stageprop_log_price_451506785e","key":["item"],"design":"bdb129f4211b5444","coverage":"47a2bac33cec02c4","installed":"2a8bfd3cf9becc77","columns":["item","cents"],"condition":null,"target":null}');

