//! zstd, with one compressor and one decompressor for each thread.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, Strategy};

/// The last level with zstd's fastest search; higher ones cost more time than they save space.
const LEVEL: i32 = 2;

fn compressor() -> std::io::Result<Compressor<'static>> {
    let mut compressor = Compressor::new(LEVEL)?;
    // A table that stays in the processor's cache. At some sizes the level alone would pick a slower search.
    compressor.set_parameter(CParameter::HashLog(14))?;
    compressor.set_parameter(CParameter::Strategy(Strategy::ZSTD_fast)).map(|()| compressor)
}

pub fn compress(raw: &[u8]) -> std::io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(raw))
}

/// Fails if the frame holds more than `len` bytes.
pub fn decompress(frame: &[u8], len: usize) -> std::io::Result<Vec<u8>> {
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, len))
}

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(compressor().expect("valid parameters"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}
