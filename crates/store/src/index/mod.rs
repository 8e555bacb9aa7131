//! The RocksDB database: its options, the records in it, and what tells a damaged log from a torn one.

pub mod database;
pub mod lost;
pub mod records;
pub mod synced;
