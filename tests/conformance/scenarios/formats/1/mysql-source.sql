create table item (id int primary key, name varchar(9), n int);

create table price (item int primary key, cents int, foreign key (item) references item (id) on delete cascade on update cascade);

INSERT INTO item VALUES (1, 'pan', 0);

INSERT INTO item VALUES (3, 'bad', 0);

INSERT INTO item VALUES (5, 'lid', 0);

INSERT INTO item VALUES (6, 'mug', 0);

INSERT INTO price VALUES (1, 110);

INSERT INTO price VALUES (6, 400);

CREATE TABLE "stageprop_format_source".stageprop_pipelines (
  pipeline varchar(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  side varchar(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  format_version int NULL,
  installation varchar(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NULL,
  place varchar(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NULL,
  run_id bigint NULL,
  settled smallint NULL,
  token varchar(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NULL,
  last_run bigint NULL,
  last_exception bigint NULL,
  PRIMARY KEY (pipeline, side)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE "stageprop_format_source".stageprop_tables (
  pipeline varchar(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  capture_id varchar(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  table_name longtext CHARACTER SET utf8mb4 NULL,
  registration longtext CHARACTER SET utf8mb4 NULL,
  PRIMARY KEY (pipeline, capture_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE "stageprop_format_source".stageprop_log_item_73e3bde508 (
  seq bigint NOT NULL AUTO_INCREMENT,
  txn bigint NULL,
  logged_at datetime(6) NULL,
  status smallint NULL,
  scope smallint NULL,
  priority smallint NULL,
  op varchar(1) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NULL,
  filter_value longtext CHARACTER SET utf8mb4 NULL,
  author longtext CHARACTER SET utf8mb4 NULL,
  client longtext CHARACTER SET utf8mb4 NULL,
  application longtext CHARACTER SET utf8mb4 NULL,
  hold_id bigint NULL,
  cause_id bigint NULL,
  undone_run bigint NULL,
  changed_by longtext CHARACTER SET utf8mb4 NULL,
  changed_at datetime(6) NULL,
  image_version int NULL,
  k1 bigint NULL,
  o1 bigint NULL,
  PRIMARY KEY (seq)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TRIGGER "stageprop_format_source".stageprop_273d72db75_insert AFTER INSERT ON "stageprop_format_source"."item" FOR EACH ROW
BEGIN /* stageprop 52558a90aa964762 */
INSERT INTO stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, logged_at, author, client, status)
  VALUES ('I', NEW."id", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0);
END;

CREATE TRIGGER "stageprop_format_source".stageprop_273d72db75_delete AFTER DELETE ON "stageprop_format_source"."item" FOR EACH ROW
BEGIN /* stageprop e7131432f0ec7fd4 */
INSERT INTO stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, logged_at, author, client, status)
  VALUES ('D', OLD."id", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0);
END;

CREATE TRIGGER "stageprop_format_source".stageprop_273d72db75_update AFTER UPDATE ON "stageprop_format_source"."item" FOR EACH ROW
BEGIN /* stageprop d1b1cbd67ea4a59b */
INSERT INTO stageprop_log_item_73e3bde508 (op, k1, scope, priority, filter_value, o1, logged_at, author, client, status)
  VALUES (CASE WHEN (OLD."id" <=> NEW."id") THEN 'U' ELSE 'K' END, NEW."id", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), CASE WHEN NOT (OLD."id" <=> NEW."id") THEN OLD."id" END, UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0);
END;

CREATE TABLE "stageprop_format_source".stageprop_log_price_451506785e (
  seq bigint NOT NULL AUTO_INCREMENT,
  txn bigint NULL,
  logged_at datetime(6) NULL,
  status smallint NULL,
  scope smallint NULL,
  priority smallint NULL,
  op varchar(1) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NULL,
  filter_value longtext CHARACTER SET utf8mb4 NULL,
  author longtext CHARACTER SET utf8mb4 NULL,
  client longtext CHARACTER SET utf8mb4 NULL,
  application longtext CHARACTER SET utf8mb4 NULL,
  hold_id bigint NULL,
  cause_id bigint NULL,
  undone_run bigint NULL,
  changed_by longtext CHARACTER SET utf8mb4 NULL,
  changed_at datetime(6) NULL,
  image_version int NULL,
  k1 bigint NULL,
  o1 bigint NULL,
  v_d7e0af1d31 bigint NULL,
  PRIMARY KEY (seq)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TRIGGER "stageprop_format_source".stageprop_d8ee08944f_insert AFTER INSERT ON "stageprop_format_source"."price" FOR EACH ROW
BEGIN /* stageprop e33bf1737f75f304 */
INSERT INTO stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, logged_at, author, client, status)
  VALUES ('I', NEW."item", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0);
END;

CREATE TRIGGER "stageprop_format_source".stageprop_d8ee08944f_delete AFTER DELETE ON "stageprop_format_source"."price" FOR EACH ROW
BEGIN /* stageprop 676e77bb938d7319 */
INSERT INTO stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, v_d7e0af1d31, image_version, logged_at, author, client, status)
  VALUES ('D', OLD."item", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), OLD."cents", 18655906, UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0);
END;

CREATE TRIGGER "stageprop_format_source".stageprop_d8ee08944f_update AFTER UPDATE ON "stageprop_format_source"."price" FOR EACH ROW
BEGIN /* stageprop 2af8976bfabdcd58 */
INSERT INTO stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, o1, v_d7e0af1d31, image_version, logged_at, author, client, status)
  VALUES (CASE WHEN (OLD."item" <=> NEW."item") THEN 'U' ELSE 'K' END, NEW."item", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), CASE WHEN NOT (OLD."item" <=> NEW."item") THEN OLD."item" END, OLD."cents", 18655906, UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0);
END;

CREATE TRIGGER "stageprop_format_source".stageprop_d8ee08944f_delete_82c8be3bbe BEFORE DELETE ON "stageprop_format_source"."item" FOR EACH ROW
BEGIN /* stageprop ad8f9be96fb51c39 */
INSERT INTO stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, logged_at, author, client, status)
  SELECT 'G', r."item", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0
  FROM "price" r
  WHERE r."item" = OLD."id" LOCK IN SHARE MODE;
END;

CREATE TRIGGER "stageprop_format_source".stageprop_d8ee08944f_update_82c8be3bbe BEFORE UPDATE ON "stageprop_format_source"."item" FOR EACH ROW
BEGIN /* stageprop b73205914f76606e */
INSERT INTO stageprop_log_price_451506785e (op, k1, scope, priority, filter_value, o1, logged_at, author, client, status)
  SELECT 'M', NEW."id", 0, 50, NULLIF(CONVERT(@stageprop_filter USING utf8mb4), ''), r."item", UTC_TIMESTAMP(6), SUBSTRING_INDEX(USER(), '@', 1), SUBSTRING_INDEX(USER(), '@', -1), 0
  FROM "price" r
  WHERE (NOT (OLD."id" <=> NEW."id") AND r."item" = OLD."id") LOCK IN SHARE MODE;
END;

INSERT INTO stageprop_log_item_73e3bde508 VALUES (1, NULL, '2026-12-26 10:57:01.567321', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (2, NULL, '2026-12-26 10:57:01.569495', 0, 0, 50, 'D', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (3, NULL, '2026-12-26 10:57:01.573501', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (4, NULL, '2026-12-26 10:57:01.928281', 0, 0, 50, 'I', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 5, NULL);

INSERT INTO stageprop_log_item_73e3bde508 VALUES (5, NULL, '2026-12-26 10:57:01.931350', 0, 0, 50, 'K', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 6, 4);

INSERT INTO stageprop_log_price_451506785e VALUES (1, NULL, '2026-12-26 10:57:01.569495', 0, 0, 50, 'G', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL, NULL);

INSERT INTO stageprop_log_price_451506785e VALUES (2, NULL, '2026-12-26 10:57:01.931350', 0, 0, 50, 'M', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 6, 4, NULL);

INSERT INTO stageprop_log_price_451506785e VALUES (3, NULL, '2026-12-26 10:57:01.932930', 0, 0, 50, 'U', NULL, 'stageprop', '127.0.0.1', NULL, NULL, NULL, NULL, NULL, NULL, 18655906, 1, NULL, 100);

INSERT INTO stageprop_pipelines VALUES ('shop', 'source', 1, '4a16a839d1e94141b31a398a0e8f65af', '7c34af459cd32070', 1, 1, 'a1a4d493389d490096c79380726387f0', 0, 0);

INSERT INTO stageprop_tables VALUES ('shop', '273d72db75719e48', 'item', '{"id":"273d72db75719e48","table":"item","log":"stageprop_log_item_73e3bde508","key":["id"],"design":"e81f275cd640509a","coverage":"1d76ac166eb4175a","installed":"b3a4a220ac96df55","columns":["id","name"],"condition":null,"target":null}');

INSERT INTO stageprop_tables VALUES ('shop', 'd8ee08944f6561b0', 'price', '{"id":"d8ee08944f6561b0","table":"price","log":"stageprop_log_price_451506785e","key":["item"],"design":"2d1000066de7941b","coverage":"6e9b364f79ab1ed2","installed":"42ec2ebaa74ea223","columns":["item","cents"],"condition":null,"target":null}');

