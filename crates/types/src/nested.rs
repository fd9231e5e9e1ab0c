//! Nested values as bytes that compare as the values do.
//!
//! Execution treats an array, map or struct as one byte string, so it can be a group, join or sort key with no
//! code of its own. `-0.0` survives the encoding; keys go through [`Value::normalized`] first.

use crate::{CalendarInterval, Value};

// `END` sorts below every value, so a prefix sorts first; `NULL` sorts below the rest.
const END: u8 = 0;
const NULL: u8 = 1;
const FALSE: u8 = 2;
const TRUE: u8 = 3;
const INT: u8 = 4;
const DECIMAL: u8 = 5;
const FLOAT: u8 = 6;
const BYTES: u8 = 7;
const INTERVAL: u8 = 8;
const ARRAY: u8 = 9;
const STRUCT: u8 = 10;
const MAP: u8 = 11;

/// Maps a float's bits to an integer of the same order, and back.
#[inline]
pub fn ordered_bits(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// Appends the encoding of `value`.
pub fn encode(value: &Value, out: &mut Vec<u8>) {
    let int = |out: &mut Vec<u8>, value: i64| out.extend((value ^ i64::MIN).to_be_bytes());
    match value {
        Value::Null => out.push(NULL),
        Value::Boolean(value) => out.push(if *value { TRUE } else { FALSE }),
        Value::Int(value) => {
            out.push(INT);
            int(out, *value);
        }
        Value::Decimal(value) => {
            out.push(DECIMAL);
            out.extend((value ^ i128::MIN).to_be_bytes());
        }
        Value::Float(value) => {
            out.push(FLOAT);
            int(out, ordered_bits(if value.is_nan() { f64::NAN } else { *value }.to_bits() as i64));
        }
        Value::Bytes(bytes) => {
            out.push(BYTES);
            // A zero byte is followed by 255, and the end is two zeros.
            for piece in bytes.split_inclusive(|&byte| byte == 0) {
                out.extend_from_slice(piece);
                out.extend(piece.ends_with(&[0]).then_some(u8::MAX));
            }
            out.extend([0, 0]);
        }
        Value::Interval(interval) => {
            out.push(INTERVAL);
            for part in [interval.months.into(), interval.days.into(), interval.micros] {
                int(out, part);
            }
        }
        Value::Array(items) => encode_list(ARRAY, items.iter(), out),
        Value::Struct(items) => encode_list(STRUCT, items.iter(), out),
        Value::Map(entries) => encode_list(MAP, entries.iter().flat_map(|(key, value)| [key, value]), out),
    }
}

fn encode_list<'a>(tag: u8, items: impl Iterator<Item = &'a Value>, out: &mut Vec<u8>) {
    out.push(tag);
    items.for_each(|item| encode(item, out));
    out.push(END);
}

/// The value that [`encode`] wrote. Any other bytes give some value, never a panic.
pub fn decode(mut bytes: &[u8]) -> Value {
    next(&mut bytes).unwrap_or(Value::Null)
}

/// An array's elements, a struct's fields or a map's alternating keys and values, decoded as they are asked for.
pub fn items(bytes: &[u8]) -> impl Iterator<Item = Value> {
    let mut rest = bytes.get(1..).unwrap_or_default();
    std::iter::from_fn(move || next(&mut rest))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*head)
}

fn next(bytes: &mut &[u8]) -> Option<Value> {
    let int = |bytes: &mut &[u8]| take(bytes).map(|raw| i64::from_be_bytes(raw) ^ i64::MIN);
    let [tag] = take(bytes)?;
    Some(match tag {
        NULL => Value::Null,
        FALSE | TRUE => Value::Boolean(tag == TRUE),
        INT => Value::Int(int(bytes)?),
        DECIMAL => Value::Decimal(i128::from_be_bytes(take(bytes)?) ^ i128::MIN),
        FLOAT => Value::Float(f64::from_bits(ordered_bits(int(bytes)?) as u64)),
        BYTES => {
            let mut text = Vec::new();
            loop {
                let [byte] = take(bytes)?;
                if byte == 0 && take(bytes)? == [0] {
                    break Value::Bytes(text.into());
                }
                text.push(byte);
            }
        }
        INTERVAL => Value::Interval(CalendarInterval {
            months: int(bytes)? as i32,
            days: int(bytes)? as i32,
            micros: int(bytes)?,
        }),
        ARRAY => Value::Array(std::iter::from_fn(|| next(bytes)).collect()),
        STRUCT => Value::Struct(std::iter::from_fn(|| next(bytes)).collect()),
        MAP => Value::Map(std::iter::from_fn(|| Some((next(bytes)?, next(bytes)?))).collect()),
        _ => return None,
    })
}
