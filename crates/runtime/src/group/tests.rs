use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firesteel_columns::fold::{Fold, Pick};
use firesteel_columns::{Vector, Width};
use firesteel_resources::{MemoryBudget, Workers};
use firesteel_types::{DataType, Result, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn table(layout: Arc<GroupLayout>, dense: &[DenseKey], overflow: Option<Arc<dyn Overflow>>) -> Result<GroupTable> {
    GroupTable::new(&TableShape::new(layout, dense, 4)?, &MemoryBudget::new(usize::MAX), overflow)
}

/// Takes a table's groups whenever it grows.
#[derive(Default)]
struct Fragments(parking_lot::Mutex<Vec<(usize, Vec<u8>)>>);

impl Overflow for Fragments {
    fn is_wanted(&self, _: usize) -> bool {
        true
    }

    fn write(&self, partition: usize, fragment: &[u8]) -> Result<()> {
        self.0.lock().push((partition, fragment.to_vec()));
        Ok(())
    }
}

impl Fragments {
    /// In two passes over each partition.
    fn merge(&self, mut tables: Vec<GroupTable>) -> Vec<firesteel_columns::Batch> {
        tables.iter_mut().for_each(|table| table.spill().unwrap());
        let (shape, written) = (tables[0].shape(), self.0.lock());
        let merged = (0..2 * shape.partitions()).map(|task| {
            let fragments = written.iter().filter(|(it, _)| *it == task / 2).map(|(_, bytes)| Ok(bytes.clone()));
            let pass = Pass { number: task % 2, of: 2 };
            merge_fragments(shape, task / 2, pass, fragments, MemoryBudget::new(usize::MAX).reservation()).unwrap()
        });
        merged.collect()
    }
}

/// Each key's sum and count, with the keys shared out between two tables. `None` is NULL.
fn grouped(grouping: Grouping, dense: &[DenseKey], keys: &[Option<i64>]) -> BTreeMap<Option<i64>, (i64, i64)> {
    let states = vec![State::new(Fold::Sum, DataType::Long, Width::I64, false, false), State::row_count()];
    let layout = Arc::new(GroupLayout::new(grouping, &[(Width::I64, true)], states));
    let filled = |keys: &[Option<i64>]| {
        let mut table = table(layout.clone(), dense, None).unwrap();
        for keys in keys.chunks(1000) {
            let nulls: Vec<_> = keys.iter().map(|key| u8::from(key.is_none())).collect();
            let values = Vector::new(keys.iter().map(|key| key.unwrap_or(99)).collect::<Vec<_>>(), None);
            table
                .update(
                    &[values.clone().with_nulls(Some(nulls.into()))],
                    [vec![values], vec![]].into_iter().map(Ok),
                    keys.len(),
                )
                .unwrap();
        }
        table
    };
    let (first, second) = keys.split_at(keys.len() / 3);
    let mut groups = BTreeMap::new();
    for batch in merge(vec![filled(first), filled(second)], &Workers::new(2)).unwrap() {
        for row in 0..batch.rows {
            let [key, sum, count] = [0, 1, 2].map(|column| batch.columns[column].get(row));
            assert_eq!(groups.insert((!key.is_null()).then(|| key.i64()), (sum.i64(), count.i64())), None);
        }
    }
    groups
}

#[test]
fn an_array_and_a_hash_table_give_the_same_groups() {
    let keys = [Some(-2), None, Some(0), Some(-2), None, Some(-2)];
    let expected = BTreeMap::from([(None, (198, 2)), (Some(-2), (-6, 3)), (Some(0), (0, 1))]);
    assert_eq!(grouped(Grouping::Hash, &[], &keys), expected);
    assert_eq!(
        grouped(Grouping::Dense, &[DenseKey { low: -2, values: 3, stride: 1, nullable: true }], &keys),
        expected
    );
}

#[test]
fn groups_that_a_full_directory_forgot_are_merged() {
    let keys: Vec<_> = (0..150_000).map(|row| Some(row % 50_000)).collect();
    assert_eq!(grouped(Grouping::Hash, &[], &keys), (0..50_000).map(|key| (Some(key), (3 * key, 3))).collect());
}

fn counting(grouping: Grouping, key: Width, dense: &[DenseKey]) -> Result<GroupTable> {
    let layout = Arc::new(GroupLayout::new(grouping, &[(key, false)], vec![State::row_count()]));
    table(layout, dense, None)
}

#[test]
fn tables_that_differ_are_not_merged() {
    let hashed = |key| counting(Grouping::Hash, key, &[]).unwrap();
    let dense = |values| {
        counting(Grouping::Dense, Width::I8, &[DenseKey { low: 0, values, stride: 1, nullable: false }]).unwrap()
    };
    assert!(merge(vec![hashed(Width::I8), hashed(Width::Str)], &Workers::new(1)).is_err());
    assert!(merge(vec![dense(100), dense(2)], &Workers::new(1)).is_err());
    assert!(merge(vec![dense(2), dense(2)], &Workers::new(1)).unwrap().is_empty());
}

#[test]
fn a_dense_table_refuses_keys_that_cannot_index_it() {
    let key = DenseKey { low: 0, values: 4, stride: 1, nullable: false };
    for keys in [&[][..], &[DenseKey { stride: 0, ..key }], &[DenseKey { values: 1 << 61, ..key }]] {
        assert!(counting(Grouping::Dense, Width::I8, keys).is_err());
    }
    let mut table = counting(Grouping::Dense, Width::I8, &[key]).unwrap();
    let error = table.update(&[Vector::new(vec![4_i8], None)], [Ok(vec![])].into_iter(), 1).unwrap_err();
    assert_eq!(error.message(), stray_key().message());
}

#[test]
fn a_state_is_as_wide_as_its_fold_writes() {
    let width = |fold, width| State::new(fold, DataType::Long, width, false, false).field().width();
    assert_eq!(width(Fold::Count, Width::I8), Width::I64);
    assert_eq!(width(Fold::Sum, Width::I8), Width::I128);
    assert_eq!(width(Fold::Sum, Width::Str), Width::I128);
    assert_eq!(width(Fold::Min, Width::I8), Width::I8);
}

#[test]
fn a_table_keeps_one_hold_on_each_lender() {
    let owner: firesteel_columns::Owner = Arc::new(());
    let mut table = counting(Grouping::Hash, Width::Str, &[]).unwrap();
    table.keep_alive(&owner);
    table.keep_alive(&owner);
    assert_eq!(Arc::strong_count(&owner), 2);
}

/// Each key's first value, last value, value of the last least key, list and set, with the morsels dealt out by `tables`.
fn ordered_folds(grouping: Grouping, rows: &[[i64; 2]], tables: &[usize], spills: bool) -> BTreeMap<i64, Vec<Value>> {
    let array = DataType::array(DataType::Long);
    let pick = |pick| State::pick(pick, DataType::Long, Width::I64, Width::I64);
    let collection = |fold| State::new(fold, array.clone(), Width::I64, false, false);
    let picks = [Pick::First, Pick::Last, Pick::Least].map(pick);
    let states = [&picks[..], &[collection(Fold::List), collection(Fold::Set), State::row_count()]].concat();
    let layout = Arc::new(GroupLayout::new(grouping, &[(Width::I64, false)], states));
    let dense = [DenseKey { low: 0, values: 9, stride: 1, nullable: false }];
    let fragments = Arc::new(Fragments::default());
    let new_table = |_| table(layout.clone(), &dense, spills.then(|| fragments.clone() as _)).unwrap();
    let mut all: Vec<_> = (0..3).map(new_table).collect();
    for (number, (morsel, table)) in rows.chunks(rows.len().div_ceil(tables.len())).zip(tables).enumerate() {
        let column = |of: fn(&[i64; 2]) -> i64| Vector::new(morsel.iter().map(of).collect::<Vec<_>>(), None);
        let value = || vec![column(|row| row[1])];
        let inputs = [value(), value(), vec![column(|row| row[1] % 3), column(|row| row[1])], value(), value(), vec![]];
        all[*table].start_morsel(number);
        all[*table].update(&[column(|row| row[0])], inputs.into_iter().map(Ok), morsel.len()).unwrap();
    }
    let mut groups = BTreeMap::new();
    for batch in if spills { fragments.merge(all) } else { merge(all, &Workers::new(1)).unwrap() } {
        for row in 0..batch.rows {
            let results = batch.columns[1..6].iter().map(|column| column.get(row).to_value(&array));
            groups.insert(batch.columns[0].get(row).i64(), results.collect());
        }
    }
    groups
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn picks_and_collections_do_not_depend_on_which_table_saw_a_morsel(
        rows in prop::collection::vec([0..9_i64, 0..200_i64], 1..12_000),
        tables in prop::collection::vec(0..3_usize, 1..9),
        spills in any::<bool>(),
    ) {
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        rows.iter().for_each(|[key, value]| lists.entry(*key).or_default().push(*value));
        let expected: BTreeMap<_, _> = lists.into_iter().map(|(key, list)| {
            let least = list.iter().rev().min_by_key(|value| *value % 3).unwrap();
            let picks = [list[0], list[list.len() - 1], *least].map(Value::Int);
            let set = BTreeSet::from_iter(list.clone()).into_iter().collect();
            let arrays = [list, set].map(|values| Value::Array(values.into_iter().map(Value::Int).collect()));
            (key, [&picks[..], &arrays].concat())
        }).collect();
        prop_assert_eq!(&ordered_folds(Grouping::Hash, &rows, &tables, spills), &expected);
        prop_assert_eq!(&ordered_folds(Grouping::Dense, &rows, &tables, spills), &expected);
    }
}
