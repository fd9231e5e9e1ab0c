use arrow::buffer::Buffer;
use firesteel_columns::{Vector, Width};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The encoding of some runs, and their values. A run is a repeated value if its flag is set, and else packed.
fn encode(runs: &[(bool, Vec<u32>)], width: usize) -> (Vec<u8>, Vec<i32>) {
    let (mut bytes, mut all) = (Vec::new(), Vec::new());
    for (repeated, values) in runs {
        let mut values: Vec<u64> = values.iter().map(|&value| u64::from(value) & ((1 << width) - 1)).collect();
        if *repeated {
            values = vec![values[0]; values.len()];
            bytes.extend([(values.len() * 2) as u8 | 0x80, (values.len() >> 6) as u8]);
            bytes.extend(&values[0].to_le_bytes()[..width.div_ceil(8)]);
        } else {
            values.resize(values.len().next_multiple_of(8), 0);
            bytes.push((values.len() / 8 * 2 + 1) as u8);
            let bit = |at: usize| (values[at / width] >> (at % width) & 1) as u8;
            bytes.extend(
                (0..values.len() / 8 * width).map(|byte| (0..8).map(|at| bit(8 * byte + at) << at).sum::<u8>()),
            );
        }
        all.extend(values.iter().map(|&value| value as i32));
    }
    (bytes, all)
}

fn runs() -> impl Strategy<Value = Vec<(bool, Vec<u32>)>> {
    prop::collection::vec((any::<bool>(), prop::collection::vec(any::<u32>(), 1..200)), 1..6)
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_stretch_of_any_width_unpacks(runs in runs(), width in 0..=32usize, skip in 0..100usize) {
        let (bytes, values) = encode(&runs, width);
        let hybrid = Hybrid::parse(Buffer::from_vec(bytes), width as u8, values.len()).unwrap();
        let skip = skip.min(values.len() / 2);
        prop_assert_eq!(hybrid.unpack(skip..values.len() - skip), &values[skip..values.len() - skip]);
        let offsets: Vec<_> = (0..(values.len() - skip) as u32).step_by(7).collect();
        let expected = values[skip..].iter().step_by(7).map(|value| (0..i32::MAX).contains(value).then_some(*value));
        prop_assert_eq!(hybrid.pick(skip, &offsets, None, i32::MAX), expected.collect::<Option<Vec<_>>>());
    }

    #[test]
    fn codes_spread_over_the_rows_that_have_values(runs in runs(), width in 1..4usize, skip in 0..100usize) {
        let (bytes, levels) = encode(&runs, width);
        let valid = (1 << width) - 1;
        let validity = Validity::parse(&bytes, valid as u8, levels.len()).unwrap();
        let levels: Vec<_> = levels.iter().map(|level| i32::from(*level == valid)).collect();
        let rank = |row: usize| levels[..row].iter().sum::<i32>();
        let rows = skip.min(levels.len())..levels.len();
        let codes: Vec<_> = (rank(rows.start)..rank(rows.end)).collect();
        let expected: Vec<_> = rows.clone().map(|row| if levels[row] == 1 { rank(row) } else { -1 }).collect();
        prop_assert_eq!(validity.count(), rank(levels.len()) as usize);
        prop_assert_eq!(validity.expand(rows, &codes, -1), expected);
    }

    #[test]
    fn levels_of_any_width_unpack_to_bytes(runs in runs(), width in 0..=8usize) {
        let (bytes, values) = encode(&runs, width);
        let expected: Vec<_> = values.iter().map(|value| *value as u8).collect();
        prop_assert_eq!(nesting::unpack_bytes(&bytes, width, values.len()), Some(expected));
    }

    #[test]
    fn snappy_agrees_with_another_decoder(
        pieces in prop::collection::vec(("[ab]{0,9}|[a-z]{50,300}", 1..40usize), 0..60),
        damage in prop::option::of((any::<prop::sample::Index>(), any::<u8>())),
    ) {
        let text: String = pieces.iter().map(|(piece, times)| piece.repeat(*times)).collect();
        let mut bytes = snap::raw::Encoder::new().compress_vec(text.as_bytes()).unwrap();
        if let Some((at, byte)) = damage {
            *at.get_mut(&mut bytes) = byte;
        }
        let mut out = b"levels".to_vec();
        let ours = snappy::decompress(&bytes, &mut out).map(|()| out.split_off(6));
        prop_assert_eq!(ours, snap::raw::Decoder::new().decompress_vec(&bytes).ok());
    }

    #[test]
    fn what_parses_has_every_value(bytes in prop::collection::vec(any::<u8>(), 0..80), width in 0..40u8, count in 0..300usize) {
        if let Some(validity) = Validity::parse(&bytes, width, count) {
            prop_assert_eq!(validity.expand(0..count, &[], 0).len(), count);
        }
        if let Some(hybrid) = Hybrid::parse(Buffer::from_vec(bytes), width, count) {
            prop_assert_eq!(hybrid.unpack(0..count).len(), count);
        }
    }
}

#[test]
fn integers_narrow_only_within_their_range() {
    let bytes: Vec<u8> = [-3i64, 100, 7].iter().flat_map(|value| value.to_le_bytes()).collect();
    let narrowed = Vector::new(plain::int64s(&bytes, 3, Width::I8, (-3, 100)).unwrap(), None);
    assert_eq!((narrowed.width(), &*narrowed.i64s()), (Width::I8, &[-3, 100, 7][..]));
    assert!(plain::int64s(&bytes, 3, Width::I8, (-3, 99)).is_none());
    assert!(plain::int64s(&bytes, 4, Width::I8, (-3, 100)).is_none());
}

#[test]
fn a_string_may_not_run_past_its_page() {
    let bytes = Buffer::from_vec(b"\x02\0\0\0ab\x05\0\0\0abcd".to_vec());
    assert_eq!(plain::strings(bytes.clone(), 1).unwrap().get(0), b"ab");
    assert!(plain::strings(bytes, 2).is_none());
}

#[test]
fn a_code_past_the_end_is_null() {
    let gathered = gather(&Vector::new(vec![10i16, 20], None), &[1, 2, 0], true);
    assert_eq!((gathered.get(0).i64(), gathered.is_null(1), gathered.get(2).i64()), (20, true, 10));
}
