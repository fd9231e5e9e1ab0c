//! Sorting, top-k and merging against their naive definitions.

use firesteel_columns::{Facts, Strings, Values, Vector, Width};
use firesteel_resources::interrupt::{Interrupt, UNCHECKED_ROWS};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// A column's kind, how many distinct values it draws on, whether it has NULLs, and its direction.
type Shape = (u8, u64, bool, bool, bool);

fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    let distinct = prop::sample::select(vec![1, 3, 40, 5000, u64::MAX]);
    prop::collection::vec((0..7_u8, distinct, any::<bool>(), any::<bool>(), any::<bool>()), 1..4)
}

fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 31).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(17)
}

fn column((kind, distinct, nullable, ..): Shape, rows: usize, seed: u64) -> Vector {
    const FLOATS: [f64; 7] = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1.5];
    let draws = (0..rows as u64).map(|row| mix(mix(seed.wrapping_add(row)) % distinct));
    let text = |x: u64| (0..x % 23).map(|at| [0, b'a', 255][(x >> (8 + at)) as usize % 3]).collect::<Vec<_>>();
    let values: Values = match kind {
        0 => draws.map(|x| x as i8).collect::<Vec<_>>().into(),
        1 => draws.map(|x| x as i64 >> (x % 64)).collect::<Vec<_>>().into(),
        2 => draws.map(|x| i128::from(x as i64) << (x % 64)).collect::<Vec<_>>().into(),
        3 => draws.map(|x| i128::from(x as i16) * 8).collect::<Vec<_>>().into(),
        4 => draws.map(|x| *FLOATS.get(x as usize % 12).unwrap_or(&(x as i64 as f64))).collect::<Vec<_>>().into(),
        5 => draws.map(text).collect::<Strings>().into(),
        _ => draws.map(|x| format!("a prefix that all share {}", x % 100_000)).collect::<Strings>().into(),
    };
    let nulls = (0..rows as u64).map(|row| u8::from(mix(!seed ^ row).is_multiple_of(4)));
    Vector::new(values, nullable.then(|| nulls.collect::<Vec<_>>().into()))
}

/// The key columns, then the row numbers.
fn table(shapes: &[Shape], rows: usize, seed: u64) -> (BatchList, Vec<SortKey>) {
    let mut columns: Vec<_> = shapes.iter().zip(0..).map(|(&shape, n)| column(shape, rows, mix(seed ^ n))).collect();
    columns.push(Vector::new((0..rows as i64).collect::<Vec<_>>(), None));
    let facts = columns.iter().map(|column| Facts { lasting: false, ..Facts::measure(column) }).collect();
    let all = Batch::new(columns, rows);
    let batches = (0..rows).step_by(300).map(|start| all.slice(start, 300.min(rows - start))).collect();
    let key = |(column, &(.., ascending, nulls_first)): (usize, &Shape)| SortKey { column, ascending, nulls_first };
    (BatchList { facts, batches }, shapes.iter().enumerate().map(key).collect())
}

fn naive_order(pages: &BatchList, keys: &[SortKey]) -> Vec<i64> {
    let all = pages.concat(&Workers::new(1)).unwrap();
    let mut rows: Vec<_> = (0..all.rows).collect();
    rows.sort_by(|&a, &b| {
        let order = |key: &SortKey| key.compare(all.columns[key.column].get(a), all.columns[key.column].get(b));
        keys.iter().map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    rows.into_iter().map(|row| row as i64).collect()
}

fn check_sort(shapes: &[Shape], rows: usize, seed: u64, threads: usize) {
    let (pages, keys) = table(shapes, rows, seed);
    let sorted = sort(&pages, &keys, &Workers::new(threads)).unwrap();
    assert!(*sorted.column(keys.len()).unwrap().i64s() == naive_order(&pages, &keys), "{shapes:?}");
}

#[test]
fn nulls_go_where_the_key_says_in_either_direction() {
    let values = Vector::new(vec![2_i32, 9, 1], Some(vec![0, 1, 0].into()));
    let batch = Batch::new(vec![values], 3);
    let order = |ascending, nulls_first| {
        Order::of(&batch, &[SortKey { column: 0, ascending, nulls_first }], &Workers::new(1)).unwrap().rows(0..3)
    };
    let orders = [order(true, true), order(true, false), order(false, true), order(false, false)];
    assert_eq!(orders, [[1, 2, 0], [2, 0, 1], [1, 0, 2], [0, 2, 1]]);
}

#[test]
fn large_inputs_sort_on_one_thread_and_on_several() {
    check_sort(&[(1, u64::MAX, true, true, false)], 120_000, 1, 3);
    check_sort(&[(6, 3, false, false, true), (4, u64::MAX, true, true, true)], 60_000, 2, 2);
    check_sort(&[(0, 40, false, true, true), (5, 5000, false, true, true)], 60_000, 3, 1);
}

#[test]
fn one_thread_deals_out_more_words_than_it_may_sort_unchecked() {
    let mut words: Vec<_> = (0..=UNCHECKED_ROWS as u64).map(|row| mix(row) << 32 | row).collect();
    let mut expected = words.clone();
    let mut spare = words.clone();
    let one = Workers::new(1);
    let past = Interrupt { deadline: Some(std::time::Instant::now()), ..Interrupt::default() };
    assert!(past.watching(|| radix::sort_in_parallel(&mut words, &mut spare, 32, &one)).is_err());
    radix::sort_in_parallel(&mut words, &mut spare, 32, &one).unwrap();
    expected.sort_unstable();
    assert!(words == expected);
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn sort_is_the_stable_order(shapes in shapes(), rows in prop_oneof![0..8_usize, 0..1500_usize], seed: u64) {
        check_sort(&shapes, rows, seed, 2);
    }

    #[test]
    fn top_k_is_the_start_of_the_stable_order(
        shapes in shapes(), rows in 0..5000_usize, k in prop_oneof![0..20_usize, 0..2000_usize], seed: u64
    ) {
        let (pages, keys) = table(&shapes, rows, seed);
        let mut parts = vec![TopK::new(&pages.facts, &keys, k), TopK::new(&pages.facts, &keys, k)];
        let mut arrivals: Vec<_> = pages.batches.iter().zip(0..).collect();
        arrivals.sort_by_key(|(_, position)| mix(seed ^ position));
        for (batch, position) in arrivals {
            parts[usize::from(position % 4 == 0)].push(batch.clone(), position).unwrap();
        }
        let best = TopK::finish(parts).unwrap();
        prop_assert_eq!(&*best.columns[keys.len()].i64s(), &naive_order(&pages, &keys)[..k.min(rows)]);
    }

    #[test]
    fn merged_ranges_hold_exactly_the_equal_rows(shapes in shapes(), rows in (0..60_usize, 0..200_usize), seed: u64) {
        let null_safe: Vec<_> = shapes.iter().map(|shape| shape.3).collect();
        let shapes: Vec<_> = shapes.iter().map(|&(kind, distinct, nulls, ..)| (kind, distinct, nulls, true, true)).collect();
        let side = |rows, seed| {
            let (pages, keys) = table(&shapes, rows, seed);
            sort(&pages, &keys, &Workers::new(1)).unwrap().concat(&Workers::new(1)).unwrap()
        };
        let mut probe = side(rows.0, seed);
        let build = side(rows.1, !seed);
        probe.columns[0] = probe.columns[0].with_width(probe.columns[0].width().max(Width::I32));
        let keys: Vec<_> = (0..shapes.len()).collect();
        let (starts, ends) = merge_ranges(&probe, &keys, &build, &keys, &null_safe);
        for p in 0..probe.rows {
            let equal = |b: &u32| keys.iter().all(|&key| {
                let value = probe.columns[key].get(p);
                value.compare(build.columns[key].get(*b as usize)).is_eq() && (null_safe[key] || !value.is_null())
            });
            prop_assert!((0..build.rows as u32).filter(equal).eq(starts[p]..ends[p]));
        }
    }
}
