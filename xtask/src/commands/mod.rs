mod bench;
mod db;
mod dist;
mod parse;
mod test;

pub(crate) use bench::Bench;
pub(crate) use db::Db;
pub(crate) use dist::Dist;
pub(crate) use parse::Parse;
pub(crate) use test::Test;
