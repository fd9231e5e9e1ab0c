use firesteel_types::{DataType, StructField, Value, byte_form};
use proptest::prelude::*;

use crate::arrow::{from_arrow, to_arrow};
use crate::{Batch, Vector, Width};

/// `array<struct<n: bigint, tags: map<string, double>>>`
fn data_type() -> DataType {
    let tags = StructField::new("tags", DataType::map(DataType::String, DataType::Double), true);
    DataType::array(DataType::Struct([StructField::new("n", DataType::Long, true), tags].into()))
}

fn or_null(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::option::weighted(0.8, values).prop_map(|value| value.unwrap_or(Value::Null))
}

fn column() -> impl Strategy<Value = Vec<Value>> {
    let number = prop_oneof![-300i64..300, any::<i64>()].prop_map(Value::Int);
    let entry = ("[a\\x00]{0,14}".prop_map(Value::string), or_null((-2.0..2.0).prop_map(Value::Float)));
    let tags = prop::collection::vec(entry, 0..3).prop_map(Value::Map);
    let element = (or_null(number), or_null(tags)).prop_map(|(n, tags)| Value::Struct(vec![n, tags]));
    prop::collection::vec(or_null(prop::collection::vec(or_null(element), 0..4).prop_map(Value::Array)), 1..12)
}

fn values(vector: &Vector) -> Vec<Value> {
    (0..vector.len()).map(|row| vector.get(row).to_value(&data_type())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_form_of_a_selection_holds_its_values(all in column(), picks in prop::collection::vec(0..100u32, 0..20)) {
        let rows: Vec<_> = picks.iter().map(|pick| pick % all.len() as u32).collect();
        let expected: Vec<_> = rows.iter().map(|row| all[*row as usize].clone()).collect();
        let whole = Vector::from_values(&data_type(), &all);
        let picked = whole.take(&rows);
        let mut spilled = Vec::new();
        Batch::new(vec![picked.clone()], rows.len()).write_to(&mut spilled).unwrap();
        let forms = [
            picked.plain(&data_type()),
            picked.compact(),
            from_arrow(&to_arrow(&picked, &data_type()).unwrap(), &data_type()).unwrap(),
            Batch::read_from(&mut &spilled[..]).unwrap().unwrap().columns.remove(0),
        ];
        for form in &forms {
            prop_assert_eq!(&values(form), &expected);
            prop_assert_eq!(values(&Vector::concat(Width::List, [form, &whole, &picked]).unwrap()), [&expected[..], &all, &expected].concat());
        }
    }

    #[test]
    fn the_byte_form_sorts_as_the_values_do(all in column()) {
        let vector = Vector::from_values(&data_type(), &all);
        let forms = vector.byte_form();
        for (a, value) in all.iter().enumerate() {
            prop_assert_eq!(&forms.get(a).to_value(&data_type()), value);
            for (b, other) in all.iter().enumerate() {
                prop_assert_eq!(forms.get(a).compare(forms.get(b)), value.compare(other));
                prop_assert_eq!(vector.get(a).compare(vector.get(b)), value.compare(other));
            }
            let mut form = Vec::new();
            byte_form::encode_value(value, &mut form);
            prop_assert_eq!(&byte_form::decode(&form, &data_type()), value);
        }
    }
}

#[test]
fn a_large_map_gives_the_same_entries_once_it_is_indexed() {
    let map = |keys: std::ops::Range<i64>| Value::Map(keys.map(|key| (Value::Int(key % 150), Value::Null)).collect());
    let maps = Vector::from_values(&DataType::map(DataType::Long, DataType::Long), &[map(0..200), map(100..140)]);
    for key in 0..160 {
        let find = |row| maps.get(row).items().find(firesteel_types::Datum::Int(key));
        assert_eq!(find(0), (key < 150).then_some(key as usize));
        assert_eq!(find(1), (100..140).contains(&key).then(|| key as usize - 100));
    }
}

#[test]
fn rows_that_share_one_array_store_it_once() {
    let data_type = DataType::array(DataType::Long);
    let shared = Vector::repeat(&data_type, &Value::Array(vec![Value::Int(1); 1000]), 1000);
    assert_eq!(shared.plain(&data_type).compact().memory(), 1000 * 8 + 1000 * 8);
}
