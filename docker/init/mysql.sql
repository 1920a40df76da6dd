-- The test suite's users, for MySQL and MariaDB. None has a global right.
CREATE DATABASE IF NOT EXISTS stageprop_home;
CREATE USER IF NOT EXISTS 'stageprop'@'%' IDENTIFIED BY 'Test-pass1';
CREATE USER IF NOT EXISTS 'stageprop_app'@'%' IDENTIFIED BY 'Test-pass1';
GRANT ALL ON `stageprop\_%`.* TO 'stageprop'@'%' WITH GRANT OPTION;
SET NAMES utf8mb4;
CREATE USER IF NOT EXISTS 'stageprop_odd'@'%' IDENTIFIED BY ' marlin:/?#@%41&=+;"''\\$é東ﬁ ';
GRANT SELECT ON stageprop_home.* TO 'stageprop_odd'@'%';
