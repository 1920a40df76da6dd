-- Makes values' text the same on every server. The driver has set the encoding, DateStyle and TimeZone.
SET intervalstyle = iso_8601;
SET extra_float_digits = 3;
SET bytea_output = hex;
SET lc_monetary = 'C';
SET array_nulls = on;
SET xmloption = content;
SET standard_conforming_strings = on;
SET default_transaction_isolation = 'read committed';
-- A policy that would hide rows raises an error instead.
SET row_security = off;
-- One side waits in its transaction while the other works.
SET statement_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_min_messages = error;
-- Compiling a statement that runs once costs more than it saves.
SET jit = off;
-- Staged rows are in key order, so probing an index costs less than the planner's defaults say.
SET random_page_cost = 1.1;
SET cpu_tuple_cost = 0.1;
-- A small sample tells enough about a staging table.
SET default_statistics_target = 10;
SET work_mem = '64MB';
SET temp_buffers = '128MB';
-- A commit that is reported must survive a crash, since the log is cleared on its word.
SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off';
