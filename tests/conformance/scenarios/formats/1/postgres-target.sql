create table item (id int primary key, name varchar(9), stock int default 0, check (name <> 'bad' or stock > 0));

create table price (item int primary key, cents int, foreign key (item) references item (id) on delete cascade on update cascade);

INSERT INTO item VALUES (3, 'jug', 0);

INSERT INTO item VALUES (4, 'mug', 0);

INSERT INTO item VALUES (1, 'pan', 0);

INSERT INTO price VALUES (1, 100);

INSERT INTO price VALUES (4, 400);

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

CREATE TABLE "public".stageprop_runs (
  pipeline varchar(64) NOT NULL,
  run_id bigint NOT NULL,
  kind varchar(32) NULL,
  outcome varchar(32) NULL,
  started_at timestamp NULL,
  finished_at timestamp NULL,
  run_by text NULL,
  message text NULL,
  entries bigint NULL,
  inserted bigint NULL,
  updated bigint NULL,
  deleted bigint NULL,
  held bigint NULL,
  conflicts bigint NULL,
  table_counts text NULL,
  undone_by bigint NULL,
  journal text NULL,
  PRIMARY KEY (pipeline, run_id)
);

CREATE TABLE "public".stageprop_exceptions (
  recvq varchar(64) NOT NULL,
  exception_id bigint NOT NULL,
  run_id bigint NULL,
  exception_time timestamp NULL,
  subname varchar(300) NULL,
  row_key text NULL,
  operation varchar(32) NULL,
  reason varchar(32) NULL,
  error_code varchar(32) NULL,
  error_text text NULL,
  is_applied varchar(1) NULL,
  resolution varchar(32) NULL,
  source_row text NULL,
  target_row text NULL,
  is_resolved varchar(1) NULL,
  text text NULL,
  conflict_rule varchar(1) NULL,
  src_commit_lsn bigint NULL,
  src_intentseq bigint NULL,
  src_trans_time timestamp NULL,
  src_trans_id bigint NULL,
  authid text NULL,
  authtoken text NULL,
  planname text NULL,
  hold_id bigint NULL,
  source_key text NULL,
  fingerprint varchar(32) NULL,
  PRIMARY KEY (recvq, exception_id)
);

CREATE INDEX stageprop_by_exception_time ON "public".stageprop_exceptions (exception_time);

CREATE INDEX stageprop_by_is_resolved ON "public".stageprop_exceptions (is_resolved);

CREATE INDEX stageprop_by_fingerprint ON "public".stageprop_exceptions (fingerprint);

CREATE TABLE "public".stageprop_claims (
  pipeline varchar(64) NOT NULL,
  claim_id bigint NOT NULL,
  log_table varchar(64) NULL,
  kind varchar(32) NULL,
  n1 bigint NULL,
  n2 bigint NULL,
  status smallint NULL,
  hold_id bigint NULL,
  cause_id bigint NULL,
  source_key text NULL,
  PRIMARY KEY (pipeline, claim_id)
);

CREATE TABLE "public".stageprop_scaffold (
  pipeline varchar(64) NOT NULL,
  part_id bigint NOT NULL,
  part text NULL,
  PRIMARY KEY (pipeline, part_id)
);

CREATE TABLE "public".stageprop_undo_931477fb_item_b36c3821a1 (
  stageprop_run bigint NOT NULL,
  stageprop_image smallint NOT NULL,
  stageprop_number bigint NOT NULL,
  stageprop_change text NULL,
  "id" integer NULL,
  "name" character varying(9) NULL,
  "stock" integer NULL,
  PRIMARY KEY (stageprop_run, stageprop_image, stageprop_number)
);

CREATE TABLE "public".stageprop_undo_931477fb_price_6e9022574b (
  stageprop_run bigint NOT NULL,
  stageprop_image smallint NOT NULL,
  stageprop_number bigint NOT NULL,
  stageprop_change text NULL,
  "item" integer NULL,
  "cents" integer NULL,
  PRIMARY KEY (stageprop_run, stageprop_image, stageprop_number)
);

INSERT INTO stageprop_claims VALUES ('shop', 1, 'stageprop_log_item_73e3bde508', 'mark', 759, 49274768, -2, 1, 1, NULL);

INSERT INTO stageprop_claims VALUES ('shop', 2, 'stageprop_log_item_73e3bde508', 'clear', 757, 759, 0, 0, 0, NULL);

INSERT INTO stageprop_claims VALUES ('shop', 3, 'stageprop_log_price_451506785e', 'clear', 758, 758, 0, 0, 0, NULL);

INSERT INTO stageprop_exceptions VALUES ('shop', 1, 2, '2026-12-26 19:24:03.220401', 'item', 'id=3', 'UPDATE', 'SQLERROR', '23514', 'new row for relation "item" violates check constraint "item_check": Failing row contains (3, bad, 0); name is ''bad''', 'N', NULL, '{"id":3,"name":"bad"}', '{"id":3,"name":"jug","stock":0}', 'N', 'UPDATE "public"."item" SET "id" = 3, "name" = ''bad'' WHERE "id" = 3', 'K', 49274768, 49274768, '2026-12-26 19:24:03.057710', 759, 'stageprop', '127.0.0.1', 'application', 1, '[{"int":3}]', 'ca907e436889b460');

INSERT INTO stageprop_pipelines VALUES ('shop', 'target', 1, '832aee978ec54692bfa523f833f56090', '9b2a5b06cd143c65', 2, 0, '3864ace3ee9a4bf9a99b22ee42236d10', 2, 1);

INSERT INTO stageprop_runs VALUES ('shop', 1, 'load', 'committed', '2026-12-26 19:24:02.976119', '2026-12-26 19:24:03.037631', 'publisher@host', NULL, 0, 7, 0, 0, 0, 0, '[{"table":"item","inserted":4,"updated":0,"deleted":0,"held":0,"conflicts":0},{"table":"price","inserted":3,"updated":0,"deleted":0,"held":0,"conflicts":0}]', NULL, NULL);

INSERT INTO stageprop_runs VALUES ('shop', 2, 'publish', 'committed', '2026-12-26 19:24:03.143822', '2026-12-26 19:24:03.223498', 'publisher@host', 'Spring', 4, 0, 1, 2, 1, 0, '[{"table":"item","inserted":0,"updated":1,"deleted":1,"held":1,"conflicts":0},{"table":"price","inserted":0,"updated":0,"deleted":1,"held":0,"conflicts":0}]', NULL, '[{"schema":"public","table":"item","source":"item","journal":"stageprop_undo_931477fb_item_b36c3821a1"},{"schema":"public","table":"price","source":"price","journal":"stageprop_undo_931477fb_price_6e9022574b"}]');

INSERT INTO stageprop_undo_931477fb_item_b36c3821a1 VALUES (2, 0, 0, '[{"int":1}]', 1, 'pot', 0);

INSERT INTO stageprop_undo_931477fb_item_b36c3821a1 VALUES (2, 1, 1, '[{"int":2}]', 2, 'cup', 0);

INSERT INTO stageprop_undo_931477fb_item_b36c3821a1 VALUES (2, 2, 0, '[{"int":1}]', 1, 'pan', 0);

INSERT INTO stageprop_undo_931477fb_price_6e9022574b VALUES (2, 1, 3, '[{"int":2}]', 2, 200);

