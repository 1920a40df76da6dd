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
BEGIN /* stageprop bfd6e9b27ce5c8fe */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'I', new_rows."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0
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
BEGIN /* stageprop 441ce8fc7bdca7c5 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'D', old_rows."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0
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
BEGIN /* stageprop cb193d64e29c20b0 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'U', new_rows."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0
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
BEGIN /* stageprop f76fe9543d76b786 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, o1, seq, txn, logged_at, author, client, application, status)
  VALUES ('K', NEW."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), OLD."id", (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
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
BEGIN /* stageprop aecf15868e45a166 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  VALUES ('I', NEW."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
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
BEGIN /* stageprop 6e1f015e00ea473e */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  VALUES ('D', OLD."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
RETURN NULL;
END
$body$;

REVOKE ALL ON FUNCTION "public".stageprop_273d72db75_delete_replica() FROM PUBLIC;

DO $body$
BEGIN EXECUTE 'GRANT EXECUTE ON FUNCTION "public".stageprop_273d72db75_delete_replica() TO ' || (SELECT relowner::regrole FROM pg_class WHERE oid = '"public"."item"'::regclass); END
$body$;

CREATE TRIGGER stageprop_273d72db75_delete_replica AFTER DELETE ON "public"."item"
FOR EACH ROW EXECUTE FUNCTION "public".stageprop_273d72db75_delete_replica();

ALTER TABLE "public"."item" ENABLE REPLICA TRIGGER stageprop_273d72db75_delete_replica;

CREATE FUNCTION "public".stageprop_273d72db75_update_replica() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
BEGIN /* stageprop d109f8ecba1d3da9 */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, o1, seq, txn, logged_at, author, client, application, status)
  VALUES (CASE WHEN (OLD."id" IS NOT DISTINCT FROM NEW."id") THEN 'U' ELSE 'K' END, NEW."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), CASE WHEN NOT (OLD."id" IS NOT DISTINCT FROM NEW."id") THEN OLD."id" END, (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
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
BEGIN /* stageprop 0a328f945ac8a79e */
INSERT INTO "public".stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  SELECT 'D', r."id", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0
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
BEGIN /* stageprop d85ccb6ff6327185 */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, seq, txn, logged_at, author, client, application, status)
  VALUES ('I', NEW."item", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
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
BEGIN /* stageprop 6a3ef312f5b88e37 */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, v_d7e0af1d31, image_version, seq, txn, logged_at, author, client, application, status)
  VALUES ('D', OLD."item", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), OLD."cents", 18655906, (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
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
BEGIN /* stageprop 9bccccd17c23849f */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, o1, v_d7e0af1d31, image_version, seq, txn, logged_at, author, client, application, status)
  VALUES (CASE WHEN (OLD."item" IS NOT DISTINCT FROM NEW."item") THEN 'U' ELSE 'K' END, NEW."item", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), CASE WHEN NOT (OLD."item" IS NOT DISTINCT FROM NEW."item") THEN OLD."item" END, OLD."cents", 18655906, (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0);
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
BEGIN /* stageprop 99fe14dae8c5aa06 */
INSERT INTO "public".stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, v_d7e0af1d31, image_version, seq, txn, logged_at, author, client, application, status)
  SELECT 'D', r."item", 0, 50, NULLIF(current_setting('stageprop.filter', true), ''), r."cents", 18655906, (pg_current_wal_insert_lsn() - '0/0')::bigint, txid_current(), (statement_timestamp() AT TIME ZONE 'UTC'), session_user, host(inet_client_addr()), NULLIF(current_setting('application_name'), ''), 0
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

INSERT INTO stageprop_log_item_73e3bde508 VALUES (112862552, 1196, '2026-12-26 10:57:02.674571', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (112862840, 1197, '2026-12-26 10:57:02.677931', 0, 0, 50, 'D', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (112863248, 1198, '2026-12-26 10:57:02.679324', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 3, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (113005160, 1231, '2026-12-26 10:57:02.981940', 0, 0, 50, 'I', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 5, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (113005608, 1232, '2026-12-26 10:57:02.982953', 0, 0, 50, 'K', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 6, 4);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (113005752, 1232, '2026-12-26 10:57:02.982953', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, NULL, 6, NULL);

INSERT INTO stageprop_log_price_451506785e VALUES (112862976, 1197, '2026-12-26 10:57:02.677931', 0, 0, 50, 'D', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, 18655906, 2, NULL, 200);

INSERT INTO stageprop_log_price_451506785e VALUES (113005944, 1232, '2026-12-26 10:57:02.982953', 0, 0, 50, 'K', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, 18655906, 6, 4, 400);

INSERT INTO stageprop_log_price_451506785e VALUES (113006216, 1233, '2026-12-26 10:57:02.984013', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', 'application', NULL, NULL, NULL, NULL, NULL, 18655906, 1, NULL, 100);

INSERT INTO stageprop_pipelines VALUES ('shop', 'source', 1, '85d947d611d34f08923b36568c567ccb', '709edbe268cfd12b', 1, 1, 'f2b96ffe9d294cd282b62f3fcd6d2751', 0, 0);

INSERT INTO stageprop_tables VALUES ('shop', '273d72db75719e48', 'item', '{"id":"273d72db75719e48","table":"item","log":"stageprop_log_item_73e3bde508","key":["id"],"design":"3bfb7069f35ef7c4","coverage":"5b60dfabb9b75301","installed":"21e5e47d9d85c413","columns":["id","name"],"condition":null,"target":null}');

INSERT INTO stageprop_tables VALUES ('shop', 'd8ee08944f6561b0', 'price', '{"id":"d8ee08944f6561b0","table":"price","log":"stageprop_log_price_451506785e","key":["item"],"design":"fcf3ea501b00a7ad","coverage":"47a2bac33cec02c4","installed":"b1216bc99f22f59b","columns":["item","cents"],"condition":null,"target":null}');

