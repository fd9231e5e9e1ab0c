use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::fold::Fold;
use crate::{MemoryBudget, Vector, Width, Workers};

/// Each key's sum and count, with the keys shared out between two tables. `None` is NULL.
fn grouped(grouping: Grouping, dense: &[DenseKey], keys: &[Option<i64>]) -> BTreeMap<Option<i64>, (i64, i64)> {
    let states =
        vec![State::new(Fold::Sum, Width::I64, false, false), State::new(Fold::Count, Width::I64, false, false)];
    let layout = Arc::new(GroupLayout::new(grouping, &[(Width::I64, true)], states));
    let table = |keys: &[Option<i64>]| {
        let mut table = GroupTable::new(layout.clone(), dense, 4, MemoryBudget::new(usize::MAX).reservation()).unwrap();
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
    for batch in merge(vec![table(first), table(second)], Vec::new(), &Workers::new(2)).unwrap() {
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
