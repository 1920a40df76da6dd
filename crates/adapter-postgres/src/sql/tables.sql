-- One row for each wanted table. Lists are joined by the unit separator.
SELECT n.nspname, c.relname,
  (c.relkind = 'p')::int AS partitioned,
  (SELECT string_agg(pn.nspname || chr(31) || p.relname, chr(31) ORDER BY p.oid)
   FROM pg_partition_tree(c.oid) tree
   JOIN pg_class p ON p.oid = tree.relid AND p.relkind IN ('r', 'p')
   JOIN pg_namespace pn ON pn.oid = p.relnamespace
   WHERE tree.level > 0) AS partitions,
       EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid)::int AS inherits,
  EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.condeferrable)::int AS defers_checks,
  (SELECT string_agg(k.conname || chr(31) || COALESCE(pg_get_expr(k.conbin, k.conrelid), pg_get_constraintdef(k.oid)),
                     chr(31) ORDER BY k.conname)
   FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype IN ('c', 'x')) AS checks,
  (c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = c.oid))::int AS has_heirs
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND (n.nspname, c.relname) IN (:tables)
