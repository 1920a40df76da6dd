//! The benchmark. It drives the binary and its peers from outside, and reads the results through the engines' own clients.

mod database;
mod lab;
mod peers;
mod pipeline;
mod product;
mod race;
mod workloads;

pub(crate) use lab::{Lab, Pair};
pub(crate) use workloads::Workload;
