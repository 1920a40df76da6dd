-- The test suite's users. None is a superuser.
CREATE ROLE stageprop LOGIN CREATEDB PASSWORD 'Test-pass1';
CREATE ROLE stageprop_app LOGIN PASSWORD 'Test-pass1' ADMIN stageprop;
CREATE ROLE stageprop_odd LOGIN PASSWORD ' marlin:/?#@%41&=+;"''\$é東ﬁ ';
