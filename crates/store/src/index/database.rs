//! RocksDB's options, and its errors as faults.

use neuron_model::{Fault, Result};
use rocksdb::{BlockBasedOptions, Cache, DBCompressionType, LogLevel, Options};

pub fn index_options(cache: &Cache) -> Result<Options> {
    let mut blocks = BlockBasedOptions::default();
    blocks.set_bloom_filter(10.0, false);
    blocks.set_block_cache(cache);
    let mut options = Options::default();
    options.create_if_missing(true);
    options.set_block_based_table_factory(&blocks);
    // A RocksDB that has codecs would use one by default, and the bundled build could not read the result.
    options.set_compression_type(DBCompressionType::None);
    // What the log holds must fit the reserve when it is replayed on a full disk.
    options.set_write_buffer_size(2 << 20);
    options.set_log_level(LogLevel::Warn);
    options.set_keep_log_file_num(1);
    options.set_stats_dump_period_sec(0);
    options.set_max_file_opening_threads(1);
    // Preallocation would take the last free bytes of a nearly full disk.
    options.get_options_from_string("allow_fallocate=false").map_err(index_fault)
}

pub fn index_fault(error: rocksdb::Error) -> Fault {
    match error.kind() {
        rocksdb::ErrorKind::Corruption => Fault::BadRecord(error.into_string()),
        _ => Fault::Index(error.into_string()),
    }
}
