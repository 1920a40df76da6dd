-- One row for each column of each foreign key. MariaDB would join these views row by row,
-- so the actions are read first into a table of their own, which DISTINCT forces.
SELECT k.constraint_name, k.table_schema, k.table_name, k.column_name,
  k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name, r.on_delete, r.on_update
FROM information_schema.key_column_usage k
-- MariaDB shows the actions only to a user with a right, beyond SELECT, on the whole database.
LEFT JOIN (
  SELECT DISTINCT constraint_schema AS owner, table_name AS child, constraint_name AS name,
    delete_rule AS on_delete, update_rule AS on_update
  FROM information_schema.referential_constraints
  WHERE constraint_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
) r ON r.owner = k.table_schema AND r.child = k.table_name AND r.name = k.constraint_name
WHERE k.referenced_table_name IS NOT NULL
  AND k.table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
ORDER BY k.table_schema, k.table_name, k.constraint_name, k.ordinal_position
