create table item (id int primary key, name varchar(9), n int);

create table price (item int primary key, cents int, foreign key (item) references item (id) on delete cascade on update cascade);

INSERT INTO item VALUES (1, 'pan', 0);

INSERT INTO item VALUES (3, 'bad', 0);

INSERT INTO item VALUES (6, 'mug', 0);

INSERT INTO item VALUES (5, 'lid', 0);

INSERT INTO price VALUES (1, 110);

INSERT INTO price VALUES (6, 400);

CREATE TABLE stageprop_pipelines (
  pipeline VARCHAR(64) NOT NULL,
  side VARCHAR(32) NOT NULL,
  format_version INTEGER NULL,
  installation VARCHAR(32) NULL,
  place VARCHAR(32) NULL,
  run_id INTEGER NULL,
  settled INTEGER NULL,
  token VARCHAR(32) NULL,
  last_run INTEGER NULL,
  last_exception INTEGER NULL,
  PRIMARY KEY (pipeline, side)
);

CREATE TABLE stageprop_tables (
  pipeline VARCHAR(64) NOT NULL,
  capture_id VARCHAR(32) NOT NULL,
  table_name TEXT NULL,
  registration TEXT NULL,
  PRIMARY KEY (pipeline, capture_id)
);

CREATE TABLE stageprop_session (
  filter TEXT NULL
);

CREATE TABLE stageprop_log_item_31e1a71411 (
  seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
  txn INTEGER NULL,
  logged_at DATETIME NULL,
  status INTEGER NULL,
  scope INTEGER NULL,
  priority INTEGER NULL,
  op VARCHAR(1) NULL,
  filter_value TEXT NULL,
  author TEXT NULL,
  client TEXT NULL,
  application TEXT NULL,
  hold_id INTEGER NULL,
  cause_id INTEGER NULL,
  undone_run INTEGER NULL,
  changed_by TEXT NULL,
  changed_at DATETIME NULL,
  image_version INTEGER NULL,
  k1 NUMERIC NULL,
  o1 NUMERIC NULL
);

CREATE TRIGGER stageprop_273d72db75_insert AFTER INSERT ON "item"
BEGIN /* stageprop 633136f5e5d04d00 */
INSERT INTO stageprop_log_item_31e1a71411 (op, k1, scope, priority, filter_value, logged_at, status)
  VALUES ('I', NEW."id", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0);
END;

CREATE TRIGGER stageprop_273d72db75_delete AFTER DELETE ON "item"
BEGIN /* stageprop f4aba7d7ab5fcecc */
INSERT INTO stageprop_log_item_31e1a71411 (op, k1, scope, priority, filter_value, logged_at, status)
  VALUES ('D', OLD."id", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0);
END;

CREATE TRIGGER stageprop_273d72db75_update AFTER UPDATE ON "item"
BEGIN /* stageprop 097f0e6e4a70b0ac */
INSERT INTO stageprop_log_item_31e1a71411 (op, k1, scope, priority, filter_value, o1, logged_at, status)
  VALUES (CASE WHEN (OLD."id" IS NEW."id") THEN 'U' ELSE 'K' END, NEW."id", 0, 50, (SELECT filter FROM stageprop_session), CASE WHEN NOT (OLD."id" IS NEW."id") THEN OLD."id" END, strftime('%Y-%m-%d %H:%M:%f', 'now'), 0);
END;

CREATE TRIGGER stageprop_273d72db75_replace BEFORE INSERT ON "item"
BEGIN /* stageprop 1414be274ae6b8d2 */
INSERT INTO stageprop_log_item_31e1a71411 (op, k1, scope, priority, filter_value, logged_at, status)
  SELECT 'G', r."id", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0
  FROM "item" r WHERE r."id" = NEW."id";
END;

CREATE TRIGGER stageprop_273d72db75_displace BEFORE UPDATE ON "item"
BEGIN /* stageprop 2291e71ac2b1db77 */
INSERT INTO stageprop_log_item_31e1a71411 (op, k1, scope, priority, filter_value, logged_at, status)
  SELECT 'G', r."id", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0
  FROM "item" r WHERE r."id" = NEW."id" AND NOT (r."id" IS OLD."id");
END;

CREATE TABLE stageprop_log_price_e733c75615 (
  seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
  txn INTEGER NULL,
  logged_at DATETIME NULL,
  status INTEGER NULL,
  scope INTEGER NULL,
  priority INTEGER NULL,
  op VARCHAR(1) NULL,
  filter_value TEXT NULL,
  author TEXT NULL,
  client TEXT NULL,
  application TEXT NULL,
  hold_id INTEGER NULL,
  cause_id INTEGER NULL,
  undone_run INTEGER NULL,
  changed_by TEXT NULL,
  changed_at DATETIME NULL,
  image_version INTEGER NULL,
  k1 NUMERIC NULL,
  o1 NUMERIC NULL,
  v_a85651ae07 NUMERIC NULL
);

CREATE TRIGGER stageprop_d8ee08944f_insert AFTER INSERT ON "price"
BEGIN /* stageprop 5f89bdf94e2c277f */
INSERT INTO stageprop_log_price_e733c75615 (op, k1, scope, priority, filter_value, logged_at, status)
  VALUES ('I', NEW."item", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0);
END;

CREATE TRIGGER stageprop_d8ee08944f_delete AFTER DELETE ON "price"
BEGIN /* stageprop 9363f8d94f7442cd */
INSERT INTO stageprop_log_price_e733c75615 (op, k1, scope, priority, filter_value, v_a85651ae07, image_version, logged_at, status)
  VALUES ('D', OLD."item", 0, 50, (SELECT filter FROM stageprop_session), OLD."cents", 125615504, strftime('%Y-%m-%d %H:%M:%f', 'now'), 0);
END;

CREATE TRIGGER stageprop_d8ee08944f_update AFTER UPDATE ON "price"
BEGIN /* stageprop c4c3cbd334937f65 */
INSERT INTO stageprop_log_price_e733c75615 (op, k1, scope, priority, filter_value, o1, v_a85651ae07, image_version, logged_at, status)
  VALUES (CASE WHEN (OLD."item" IS NEW."item") THEN 'U' ELSE 'K' END, NEW."item", 0, 50, (SELECT filter FROM stageprop_session), CASE WHEN NOT (OLD."item" IS NEW."item") THEN OLD."item" END, OLD."cents", 125615504, strftime('%Y-%m-%d %H:%M:%f', 'now'), 0);
END;

CREATE TRIGGER stageprop_d8ee08944f_replace BEFORE INSERT ON "price"
BEGIN /* stageprop 1c6bbbaf7fb12981 */
INSERT INTO stageprop_log_price_e733c75615 (op, k1, scope, priority, filter_value, logged_at, status)
  SELECT 'G', r."item", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0
  FROM "price" r WHERE r."item" = NEW."item";
END;

CREATE TRIGGER stageprop_d8ee08944f_displace BEFORE UPDATE ON "price"
BEGIN /* stageprop a2302bdbce968f03 */
INSERT INTO stageprop_log_price_e733c75615 (op, k1, scope, priority, filter_value, logged_at, status)
  SELECT 'G', r."item", 0, 50, (SELECT filter FROM stageprop_session), strftime('%Y-%m-%d %H:%M:%f', 'now'), 0
  FROM "price" r WHERE r."item" = NEW."item" AND NOT (r."item" IS OLD."item");
END;

INSERT INTO stageprop_log_item_31e1a71411 VALUES (1, NULL, '2026-12-26 10:57:00.513', 0, 0, 50, 'U', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL);

INSERT INTO stageprop_log_item_31e1a71411 VALUES (2, NULL, '2026-12-26 10:57:00.515', 0, 0, 50, 'D', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, NULL);

INSERT INTO stageprop_log_item_31e1a71411 VALUES (3, NULL, '2026-12-26 10:57:00.516', 0, 0, 50, 'U', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, NULL);

INSERT INTO stageprop_log_item_31e1a71411 VALUES (4, NULL, '2026-12-26 10:57:00.742', 0, 0, 50, 'I', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 5, NULL);

INSERT INTO stageprop_log_item_31e1a71411 VALUES (5, NULL, '2026-12-26 10:57:00.744', 0, 0, 50, 'K', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 6, 4);

INSERT INTO stageprop_log_price_e733c75615 VALUES (1, NULL, '2026-12-26 10:57:00.515', 0, 0, 50, 'D', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 125615504, 2, NULL, 200);

INSERT INTO stageprop_log_price_e733c75615 VALUES (2, NULL, '2026-12-26 10:57:00.744', 0, 0, 50, 'K', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 125615504, 6, 4, 400);

INSERT INTO stageprop_log_price_e733c75615 VALUES (3, NULL, '2026-12-26 10:57:00.745', 0, 0, 50, 'U', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 125615504, 1, NULL, 100);

INSERT INTO stageprop_pipelines VALUES ('shop', 'source', 1, '02385a0b8f194afcbe8c221331aae760', 'eb7b7237d70a8222', 1, 1, '0de0032379f243bda6627ef16971d4fe', 0, 0);

INSERT INTO stageprop_session VALUES (NULL);

INSERT INTO stageprop_tables VALUES ('shop', '273d72db75719e48', 'item', '{"id":"273d72db75719e48","table":"item","log":"stageprop_log_item_31e1a71411","key":["id"],"design":"03d2c29b8c56afa2","coverage":"907cb40a04d2d397","installed":"a02da51cd72f47d2","columns":["id","name"],"condition":null,"target":null}');

INSERT INTO stageprop_tables VALUES ('shop', 'd8ee08944f6561b0', 'price', '{"id":"d8ee08944f6561b0","table":"price","log":"stageprop_log_price_e733c75615","key":["item"],"design":"9de054c1f99f4a3d","coverage":"5c31ea7d510ab518","installed":"f658581261deb865","columns":["item","cents"],"condition":null,"target":null}');

