//! A short, seeded run of the fuzz target that needs the whole engine.

#[path = "../../fuzz/damaged_parquet.rs"]
mod damaged_parquet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

#[test]
fn a_parquet_file_with_damaged_pages_is_read_or_refused() {
    assert!((0..8).all(|file| !damaged_parquet::query(&[file])), "a sound file was refused");
    let cases = std::env::var("PROPTEST_CASES").map_or(100, |cases| cases.parse().unwrap());
    let inputs = prop::collection::vec(any::<u8>(), 4..=13);
    let mut runner = TestRunner::deterministic();
    let refused =
        (0..cases).filter(|_| damaged_parquet::query(&inputs.new_tree(&mut runner).unwrap().current())).count();
    assert!(0 < refused && refused < cases, "{refused} of {cases} were refused");
}
