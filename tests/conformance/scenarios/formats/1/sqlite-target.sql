create table item (id int primary key, name varchar(9), stock int default 0, check (name <> 'bad' or stock > 0));

create table price (item int primary key, cents int, foreign key (item) references item (id) on delete cascade on update cascade);

INSERT INTO item VALUES (1, 'pan', 0);

INSERT INTO item VALUES (3, 'jug', 0);

INSERT INTO item VALUES (4, 'mug', 0);

INSERT INTO price VALUES (1, 100);

INSERT INTO price VALUES (4, 400);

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

CREATE TABLE stageprop_runs (
  pipeline VARCHAR(64) NOT NULL,
  run_id INTEGER NOT NULL,
  kind VARCHAR(32) NULL,
  outcome VARCHAR(32) NULL,
  started_at DATETIME NULL,
  finished_at DATETIME NULL,
  run_by TEXT NULL,
  message TEXT NULL,
  entries INTEGER NULL,
  inserted INTEGER NULL,
  updated INTEGER NULL,
  deleted INTEGER NULL,
  held INTEGER NULL,
  conflicts INTEGER NULL,
  table_counts TEXT NULL,
  undone_by INTEGER NULL,
  journal TEXT NULL,
  PRIMARY KEY (pipeline, run_id)
);

CREATE TABLE stageprop_exceptions (
  recvq VARCHAR(64) NOT NULL,
  exception_id INTEGER NOT NULL,
  run_id INTEGER NULL,
  exception_time DATETIME NULL,
  subname VARCHAR(300) NULL,
  row_key TEXT NULL,
  operation VARCHAR(32) NULL,
  reason VARCHAR(32) NULL,
  error_code VARCHAR(32) NULL,
  error_text TEXT NULL,
  is_applied VARCHAR(1) NULL,
  resolution VARCHAR(32) NULL,
  source_row TEXT NULL,
  target_row TEXT NULL,
  is_resolved VARCHAR(1) NULL,
  text TEXT NULL,
  conflict_rule VARCHAR(1) NULL,
  src_commit_lsn INTEGER NULL,
  src_intentseq INTEGER NULL,
  src_trans_time DATETIME NULL,
  src_trans_id INTEGER NULL,
  authid TEXT NULL,
  authtoken TEXT NULL,
  planname TEXT NULL,
  hold_id INTEGER NULL,
  source_key TEXT NULL,
  fingerprint VARCHAR(32) NULL,
  PRIMARY KEY (recvq, exception_id)
);

CREATE INDEX stageprop_by_exception_time ON stageprop_exceptions (exception_time);

CREATE INDEX stageprop_by_is_resolved ON stageprop_exceptions (is_resolved);

CREATE INDEX stageprop_by_fingerprint ON stageprop_exceptions (fingerprint);

CREATE TABLE stageprop_claims (
  pipeline VARCHAR(64) NOT NULL,
  claim_id INTEGER NOT NULL,
  log_table VARCHAR(64) NULL,
  kind VARCHAR(32) NULL,
  n1 INTEGER NULL,
  n2 INTEGER NULL,
  status INTEGER NULL,
  hold_id INTEGER NULL,
  cause_id INTEGER NULL,
  source_key TEXT NULL,
  PRIMARY KEY (pipeline, claim_id)
);

CREATE TABLE stageprop_scaffold (
  pipeline VARCHAR(64) NOT NULL,
  part_id INTEGER NOT NULL,
  part TEXT NULL,
  PRIMARY KEY (pipeline, part_id)
);

CREATE TABLE stageprop_undo_931477fb_item_6cfe9a13e6 (
  stageprop_run INTEGER NOT NULL,
  stageprop_image INTEGER NOT NULL,
  stageprop_number INTEGER NOT NULL,
  stageprop_change TEXT NULL,
  "id" NUMERIC NULL,
  "name" TEXT NULL,
  "stock" NUMERIC NULL,
  PRIMARY KEY (stageprop_run, stageprop_image, stageprop_number)
);

CREATE TABLE stageprop_undo_931477fb_price_d3c8607546 (
  stageprop_run INTEGER NOT NULL,
  stageprop_image INTEGER NOT NULL,
  stageprop_number INTEGER NOT NULL,
  stageprop_change TEXT NULL,
  "item" NUMERIC NULL,
  "cents" NUMERIC NULL,
  PRIMARY KEY (stageprop_run, stageprop_image, stageprop_number)
);

INSERT INTO stageprop_claims VALUES ('shop', 1, 'stageprop_log_item_31e1a71411', 'mark', 3, 3, -2, 1, 1, NULL);

INSERT INTO stageprop_claims VALUES ('shop', 2, 'stageprop_log_item_31e1a71411', 'clear', 1, 3, 0, 0, 0, NULL);

INSERT INTO stageprop_claims VALUES ('shop', 3, 'stageprop_log_price_e733c75615', 'clear', 1, 1, 0, 0, 0, NULL);

INSERT INTO stageprop_exceptions VALUES ('shop', 1, 2, '2026-12-26 10:57:00.733414', 'item', 'id=3', 'UPDATE', 'SQLERROR', '275', 'CHECK constraint failed: name <> ''bad'' or stock > 0; name is ''bad''', 'N', NULL, '{"id":3,"name":"bad"}', '{"id":3,"name":"jug","stock":0}', 'N', 'UPDATE "item" SET "id" = 3, "name" = ''bad'' WHERE "id" = 3', 'K', 3, 3, '2026-12-26 10:57:00.516000', NULL, NULL, NULL, NULL, 1, '[{"int":3}]', 'eeaad8308b5bfa1e');

INSERT INTO stageprop_pipelines VALUES ('shop', 'target', 1, '02385a0b8f194afcbe8c221331aae760', 'b39d5f9b3173ba3b', 2, 0, '0de0032379f243bda6627ef16971d4fe', 2, 1);

INSERT INTO stageprop_runs VALUES ('shop', 1, 'load', 'committed', '2026-12-26 10:57:00.446769', '2026-12-26 10:57:00.481390', 'publisher@host', NULL, 0, 7, 0, 0, 0, 0, '[{"table":"item","inserted":4,"updated":0,"deleted":0,"held":0,"conflicts":0},{"table":"price","inserted":3,"updated":0,"deleted":0,"held":0,"conflicts":0}]', NULL, NULL);

INSERT INTO stageprop_runs VALUES ('shop', 2, 'publish', 'committed', '2026-12-26 10:57:00.520563', '2026-12-26 10:57:00.737268', 'publisher@host', 'Spring', 4, 0, 1, 2, 1, 0, '[{"table":"item","inserted":0,"updated":1,"deleted":1,"held":1,"conflicts":0},{"table":"price","inserted":0,"updated":0,"deleted":1,"held":0,"conflicts":0}]', NULL, '[{"schema":null,"table":"item","source":"item","journal":"stageprop_undo_931477fb_item_6cfe9a13e6"},{"schema":null,"table":"price","source":"price","journal":"stageprop_undo_931477fb_price_d3c8607546"}]');

INSERT INTO stageprop_undo_931477fb_item_6cfe9a13e6 VALUES (2, 0, 0, '[{"int":1}]', 1, 'pot', 0);

INSERT INTO stageprop_undo_931477fb_item_6cfe9a13e6 VALUES (2, 1, 1, '[{"int":2}]', 2, 'cup', 0);

INSERT INTO stageprop_undo_931477fb_item_6cfe9a13e6 VALUES (2, 2, 0, '[{"int":1}]', 1, 'pan', 0);

INSERT INTO stageprop_undo_931477fb_price_d3c8607546 VALUES (2, 1, 3, '[{"int":2}]', 2, 200);

