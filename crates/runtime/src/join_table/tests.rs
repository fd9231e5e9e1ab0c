use firesteel_columns::Batch;
use proptest::prelude::*;

use super::*;

fn column(keys: &[Option<i64>]) -> Vector {
    let nulls: Vec<_> = keys.iter().map(|key| u8::from(key.is_none())).collect();
    Vector::new(keys.iter().map(|key| key.unwrap_or(7)).collect::<Vec<_>>(), Some(nulls.into()))
}

fn table(keys: &[Option<i64>], null_safe: bool) -> JoinTable {
    let columns = vec![column(keys)];
    let pages = BatchList { facts: vec![Facts::measure(&columns[0])], batches: vec![Batch::new(columns, keys.len())] };
    let usage = JoinUse {
        keys: &[(0, null_safe)],
        payload: &[true],
        merged: false,
        marked: false,
        only_marked: false,
        existence: false,
        intervals: None,
    };
    JoinTable::build(&pages, usage, &Workers::new(3)).unwrap()
}

#[test]
fn the_index_suits_the_keys() {
    let kind = |keys: &[i64]| table(&keys.iter().copied().map(Some).collect::<Vec<_>>(), false).kind;
    assert_eq!(kind(&[6, 4, 5]), IndexKind::Contiguous);
    assert_eq!(kind(&[4, 900]), IndexKind::Dense { unique: true });
    assert_eq!(kind(&[4, 5, 4]), IndexKind::Dense { unique: false });
    assert_eq!(kind(&[i64::MIN, i64::MAX]), IndexKind::Hash);
    assert_eq!(table(&[Some(5), None, Some(4), None], false).kind, IndexKind::Contiguous);
}

#[test]
fn a_build_side_of_many_pieces_is_grouped_by_key() {
    let rows = (1 << 18) + 2;
    let table = table(&(0..rows).rev().map(|row| Some(row / 2)).collect::<Vec<_>>(), false);
    assert!(table.columns[0].as_ref().unwrap().i64s().iter().copied().eq((0..rows).map(|row| row / 2)));
    assert_eq!(table.candidates(&[column(&[Some(1 << 16)])], &[false], 1), [(1 << 17, (1 << 17) + 2)]);
}

#[test]
fn each_index_of_many_pieces_finds_each_key() {
    const ROWS: i64 = 150_001;
    for stride in [1, 37, 1 << 40] {
        let keys: Vec<_> = (0..ROWS).map(|row| (row % 1000 != 7).then_some(row * 7919 % ROWS * stride)).collect();
        let table = table(&keys, false);
        let stored = table.column(0).unwrap();
        for (key, (start, end)) in keys.iter().zip(table.candidates(&[column(&keys)], &[false], keys.len())) {
            let matches = (start..end).filter(|row| Some(stored.get(*row as usize).i64()) == *key);
            assert_eq!(matches.count(), usize::from(key.is_some()));
        }
    }
}

#[test]
fn an_unmarked_table_refuses_to_be_marked() {
    let table = table(&[Some(1), Some(2)], false);
    assert_eq!(table.part(TablePart::Marks).unwrap_err().condition(), "INTERNAL_ERROR");
    assert_eq!(table.mark(&[0]).unwrap_err().condition(), "INTERNAL_ERROR");
}

#[test]
fn a_merged_run_stays_within_the_table() {
    let table = JoinTable { kind: IndexKind::Merged, ..table(&[Some(1), Some(2), Some(3)], false) };
    let bounds = [[1, 7, -1], [9, 8, 2]].map(|bounds| column(&bounds.map(Some)));
    assert_eq!(table.candidates(&bounds, &[false; 2], 3), [(1, 3), (3, 3), (2, 2)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_candidates_hold_every_match(
        built in prop::collection::vec(prop::option::weighted(0.9, -20i64..20), 0..60),
        stride in prop::sample::select(vec![1, 37, 1 << 40]),
        null_safe: bool,
    ) {
        let built: Vec<_> = built.into_iter().map(|key| key.map(|key| key * stride)).collect();
        let probes: Vec<_> = (-22..22).map(|key| Some(key * stride)).chain([None]).collect();
        let table = table(&built, null_safe);
        let stored = table.columns[0].as_ref().unwrap();
        for (probe, (start, end)) in probes.iter().zip(table.candidates(&[column(&probes)], &[null_safe], probes.len())) {
            let equal = |row: &u32| (!stored.is_null(*row as usize)).then(|| stored.get(*row as usize).i64()) == *probe;
            let expected = built.iter().filter(|key| *key == probe && (null_safe || key.is_some())).count();
            prop_assert_eq!((start..end).filter(equal).count(), expected);
            prop_assert!(table.kind == IndexKind::Hash || (end - start) as usize == expected);
        }
    }
}
