//! The decoder of Parquet pages.
#![no_main]

mod damaged_parquet;

libfuzzer_sys::fuzz_target!(
    // The `parquet` crate may panic on a corrupt page, which the engine turns into an error. Only a panic that escapes is
    // a finding, so the hook that aborts at any panic is put back to one that prints.
    init: drop(std::panic::take_hook()),
    |input: &[u8]| {
        damaged_parquet::query(input);
    }
);
