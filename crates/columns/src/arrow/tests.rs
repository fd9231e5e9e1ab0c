use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType as Arrow, Field, Int8Type, Int32Type};
use firesteel_types::{CalendarInterval, DataType, Result, StructField, Value};

use super::*;
use crate::{Vector, Width};

fn read(array: impl Array + 'static) -> Result<Vec<Value>> {
    let data_type = from_arrow_type(array.data_type())?;
    let vector = from_arrow(&(Arc::new(array) as ArrayRef), &data_type)?;
    assert_eq!(vector.width(), Width::of_type(&data_type));
    Ok((0..vector.len()).map(|row| vector.get(row).to_value(&data_type)).collect())
}

fn text(items: &[Option<&str>]) -> Vec<Value> {
    items.iter().map(|item| item.map_or(Value::Null, Value::string)).collect()
}

#[test]
fn every_type_survives_a_round_trip() {
    let pair = [StructField::new("a", DataType::Integer, false), StructField::new("a", DataType::String, true)];
    let one_pair = Value::Struct(vec![Value::Int(1), Value::Null]);
    let cases = [
        (DataType::Null, Value::Null),
        (DataType::Boolean, Value::Boolean(true)),
        (DataType::Byte, Value::Int(-128)),
        (DataType::Long, Value::Int(i64::MIN)),
        (DataType::Float, Value::Float(1.5)),
        (DataType::Double, Value::Float(-0.0)),
        (DataType::Decimal(5, 2), Value::Decimal(-99_999)),
        (DataType::Decimal(38, 0), Value::Decimal(10i128.pow(38) - 1)),
        (DataType::String, Value::string("longer than twelve bytes")),
        (DataType::Binary, Value::Bytes([0, 255].into())),
        (DataType::Date, Value::Int(-1)),
        (DataType::Timestamp, Value::Int(1)),
        (DataType::TimestampNtz, Value::Int(-1)),
        (DataType::Time(6), Value::Int(1000)),
        (DataType::YEAR_MONTH, Value::Int(13)),
        (DataType::DAY_TIME, Value::Int(7)),
        (DataType::CalendarInterval, Value::Interval(CalendarInterval { months: 1, days: -2, micros: 3 })),
        (DataType::Struct([].into()), Value::Struct(vec![])),
        (DataType::array(DataType::Struct(pair.into())), Value::Array(vec![one_pair, Value::Null])),
        (
            DataType::map(DataType::String, DataType::array(DataType::Double)),
            Value::Map(vec![(Value::string("b"), Value::Array(vec![])), (Value::string("a"), Value::Null)]),
        ),
    ];
    for (data_type, value) in cases {
        let values = [Value::Null, value.clone(), Value::Null, value];
        let array = to_arrow(&Vector::from_values(&data_type, &values), &data_type).unwrap();
        assert_eq!(array.data_type(), &to_arrow_type(&data_type));
        assert_eq!(from_arrow_type(array.data_type()).unwrap(), data_type);
        assert_eq!(read(array.slice(1, 3)).unwrap(), values[1..], "{data_type}");
        assert_eq!(read(array.slice(1, 0)).unwrap(), []);
    }
}

#[test]
fn common_forms_are_not_copied() {
    let numbers = Int64Array::from(vec![1, 2, 3]).slice(1, 2);
    let vector = from_arrow(&(Arc::new(numbers.clone()) as ArrayRef), &DataType::Long).unwrap();
    assert_eq!(vector.i64s().as_ptr(), numbers.values().as_ptr());
    let strings = StringArray::from(vec!["longer than twelve bytes"]);
    let vector = from_arrow(&(Arc::new(strings.clone()) as ArrayRef), &DataType::String).unwrap();
    assert_eq!(vector.get(0).bytes().as_ptr(), strings.value(0).as_ptr());
}

#[test]
fn encodings_are_looked_through() {
    let items = [Some("a"), Some("a"), None, Some("longer than twelve bytes"), Some("a")];
    assert_eq!(read(LargeStringArray::from(items.to_vec())).unwrap(), text(&items));
    assert_eq!(read(StringViewArray::from(items.to_vec())).unwrap(), text(&items));
    assert_eq!(read(items.into_iter().collect::<DictionaryArray<Int8Type>>().slice(1, 4)).unwrap(), text(&items[1..]));
    assert_eq!(read(items.into_iter().collect::<RunArray<Int32Type>>().slice(1, 4)).unwrap(), text(&items[1..]));
    let keys = Int8Array::new(vec![1, 99, 0].into(), Some(vec![true, false, true].into()));
    let numbers = DictionaryArray::new(keys, Arc::new(Int32Array::from(vec![None, Some(7)])));
    assert_eq!(read(numbers).unwrap(), [Value::Int(7), Value::Null, Value::Null]);
}

#[test]
fn units_and_signs_are_converted() {
    assert_eq!(read(UInt8Array::from(vec![255])).unwrap(), [Value::Int(255)]);
    assert_eq!(read(UInt64Array::from(vec![u64::MAX])).unwrap(), [Value::Decimal(u64::MAX.into())]);
    assert_eq!(read(TimestampSecondArray::from(vec![2])).unwrap(), [Value::Int(2_000_000)]);
    assert_eq!(read(TimestampNanosecondArray::from(vec![-1])).unwrap(), [Value::Int(-1)]);
    assert_eq!(read(Date64Array::from(vec![-1])).unwrap(), [Value::Int(-1)]);
    assert_eq!(read(Time32SecondArray::from(vec![1])).unwrap(), [Value::Int(1_000_000_000)]);
    let hundreds = Decimal128Array::from(vec![12]).with_precision_and_scale(2, -2).unwrap();
    assert_eq!(read(hundreds).unwrap(), [Value::Decimal(1200)]);
    assert_eq!(read(TimestampSecondArray::from(vec![i64::MAX])).unwrap_err().condition(), "ARITHMETIC_OVERFLOW");
    assert_eq!(read(Time32SecondArray::from(vec![86_400])).unwrap_err().condition(), "ARITHMETIC_OVERFLOW");
}

#[test]
fn a_decimal_beyond_its_precision_is_an_error_unless_it_is_under_a_null() {
    let hidden = || Some(NullBuffer::from(vec![true, false]));
    for (precision, large) in [(3, 1000), (3, 1 << 64), (20, -(10i128.pow(20)))] {
        let decimals =
            |valid| Decimal128Array::new(vec![5, large].into(), valid).with_data_type(Arrow::Decimal128(precision, 0));
        assert_eq!(read(decimals(None)).unwrap_err().condition(), "NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION");
        assert_eq!(read(decimals(hidden())).unwrap(), [Value::Decimal(5), Value::Null]);
        let field = Arc::new(Field::new("x", Arrow::Decimal128(precision, 0), true));
        let list =
            ListArray::new(field.clone(), OffsetBuffer::from_lengths([1, 1]), Arc::new(decimals(None)), hidden());
        assert_eq!(read(list).unwrap(), [Value::Array(vec![Value::Decimal(5)]), Value::Null]);
        let structs = StructArray::new([field].into(), vec![Arc::new(decimals(None))], hidden());
        assert_eq!(read(structs).unwrap(), [Value::Struct(vec![Value::Decimal(5)]), Value::Null]);
    }
}

#[test]
fn bytes_that_are_not_utf8_are_replaced() {
    let vector = Vector::from_values(&DataType::String, &[Value::Bytes([b'a', 0xff].into())]);
    assert_eq!(to_arrow(&vector, &DataType::String).unwrap().as_string::<i32>().value(0), "a\u{fffd}");
}

#[test]
fn only_lossless_widening_fits() {
    let fit = |from, to| fits(&from, &to, MissingFields::Refused);
    assert!(fit(DataType::Integer, DataType::Long) && !fit(DataType::Long, DataType::Integer));
    assert!(fit(DataType::Integer, DataType::Decimal(12, 2)) && !fit(DataType::Integer, DataType::Decimal(11, 2)));
    assert!(
        fit(DataType::Decimal(5, 1), DataType::Decimal(6, 2)) && !fit(DataType::Decimal(5, 1), DataType::Decimal(5, 2))
    );
    assert!(!fit(DataType::Long, DataType::Double) && !fit(DataType::Integer, DataType::Date));
}
