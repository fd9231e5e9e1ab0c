//! Single values: owned for literals and nested data, borrowed for a function's row.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{DataType, nested};

/// Months, days and microseconds, which do not convert to one another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct CalendarInterval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

/// An owned value. What it means depends on the [`DataType`] beside it.
///
/// `==` and `Hash` are by identity (`0.0` is not `-0.0`); [`Value::compare`] is SQL's order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// NULL, of any type.
    Null,
    /// A boolean.
    Boolean(bool),
    /// An integer, date, time, timestamp or ANSI interval.
    Int(i64),
    /// An unscaled decimal.
    Decimal(i128),
    /// A float or a double.
    Float(f64),
    /// A string or binary. As in Spark, a string need not be valid UTF-8.
    Bytes(Arc<[u8]>),
    /// A legacy interval.
    Interval(CalendarInterval),
    /// An array's elements.
    Array(Vec<Value>),
    /// A struct's fields.
    Struct(Vec<Value>),
    /// A map's entries, in order of insertion.
    Map(Vec<(Value, Value)>),
}

/// One cell as execution holds it. Generated code reads and writes this layout.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, u64)]
pub enum Datum<'a> {
    /// NULL.
    Null,
    /// A value of `Class::Int`, decimals and booleans included, that fits 64 bits.
    Int(i64),
    /// A decimal. It may be small enough for `Int`: read either with [`Datum::i128`].
    Wide(i128),
    /// A value of `Class::Float`.
    Float(f64),
    /// A value of `Class::Bytes`.
    Bytes(&'a [u8]),
}

/// Spark's order: NaN equals itself and exceeds everything else, and the zeros are equal.
#[inline]
pub fn compare_floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

/// One bit pattern for all floats that Spark holds equal.
#[inline]
pub fn normalize_float(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}

/// The accessors give zero or nothing for NULL; types were checked during analysis.
impl<'a> Datum<'a> {
    /// Whether it is NULL.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// An integer's value.
    #[inline]
    pub fn i64(self) -> i64 {
        self.i128() as i64
    }

    /// An integer's or unscaled decimal's value.
    #[inline]
    pub fn i128(self) -> i128 {
        match self {
            Self::Int(value) => value.into(),
            Self::Wide(value) => value,
            _ => 0,
        }
    }

    /// A float's value.
    #[inline]
    pub fn f64(self) -> f64 {
        if let Self::Float(value) = self { value } else { 0.0 }
    }

    /// A string's, binary's or encoded value's bytes.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    /// SQL's order within one class, NULL first. Encoded values must have normalized floats.
    #[inline]
    pub fn compare(self, other: Datum) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Datum::Null) => other.is_null().cmp(&self.is_null()),
            (Self::Float(a), Datum::Float(b)) => compare_floats(a, b),
            (Self::Bytes(a), Datum::Bytes(b)) => a.cmp(b),
            _ => self.i128().cmp(&other.i128()),
        }
    }

    /// The owned value of type `data_type`.
    pub fn to_value(self, data_type: &DataType) -> Value {
        match (self, data_type) {
            (Self::Null, _) => Value::Null,
            (Self::Float(value), _) => Value::Float(value),
            (Self::Bytes(bytes), _) if data_type.is_encoded() => nested::decode(bytes),
            (Self::Bytes(bytes), _) => Value::Bytes(bytes.into()),
            (_, DataType::Boolean) => Value::Boolean(self.i64() != 0),
            (_, DataType::Decimal(..)) => Value::Decimal(self.i128()),
            _ => Value::Int(self.i64()),
        }
    }
}

impl Value {
    /// A string.
    pub fn string(text: impl AsRef<str>) -> Self {
        Self::Bytes(text.as_ref().as_bytes().into())
    }

    /// Whether it is NULL.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text of a string that is valid UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Bytes(bytes) = self { std::str::from_utf8(bytes).ok() } else { None }
    }

    /// The execution form, if it needs no encoding.
    pub fn as_flat(&self) -> Option<Datum<'_>> {
        Some(match self {
            Self::Null => Datum::Null,
            Self::Boolean(value) => Datum::Int((*value).into()),
            Self::Int(value) => Datum::Int(*value),
            Self::Decimal(value) => i64::try_from(*value).map_or(Datum::Wide(*value), Datum::Int),
            Self::Float(value) => Datum::Float(*value),
            Self::Bytes(bytes) => Datum::Bytes(bytes),
            _ => return None,
        })
    }

    /// The execution form. Bytes are written over `buffer`, so the result outlives `self`.
    pub fn to_datum<'a>(&self, buffer: &'a mut Vec<u8>) -> Datum<'a> {
        buffer.clear();
        match self.as_flat() {
            Some(Datum::Null) => return Datum::Null,
            Some(Datum::Int(value)) => return Datum::Int(value),
            Some(Datum::Wide(value)) => return Datum::Wide(value),
            Some(Datum::Float(value)) => return Datum::Float(value),
            Some(Datum::Bytes(bytes)) => buffer.extend_from_slice(bytes),
            None => nested::encode(self, buffer),
        }
        Datum::Bytes(buffer)
    }

    /// SQL's order between values of one type, NULL first.
    pub fn compare(&self, other: &Self) -> Ordering {
        fn lists<T>(a: &[T], b: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Ordering {
            a.iter().zip(b).map(|(a, b)| compare(a, b)).find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        }
        match (self, other) {
            (Self::Array(a), Self::Array(b)) | (Self::Struct(a), Self::Struct(b)) => lists(a, b, Self::compare),
            (Self::Map(a), Self::Map(b)) => lists(a, b, |a, b| a.0.compare(&b.0).then_with(|| a.1.compare(&b.1))),
            (Self::Interval(a), Self::Interval(b)) => a.cmp(b),
            _ => match (self.as_flat(), other.as_flat()) {
                (Some(a), Some(b)) => a.compare(b),
                _ => other.is_null().cmp(&self.is_null()),
            },
        }
    }

    /// The one representative of all values that SQL holds equal to this: floats normalized, maps sorted.
    #[must_use]
    pub fn normalized(&self) -> Self {
        match self {
            Self::Float(value) => Self::Float(normalize_float(*value)),
            Self::Array(items) => Self::Array(items.iter().map(Self::normalized).collect()),
            Self::Struct(items) => Self::Struct(items.iter().map(Self::normalized).collect()),
            Self::Map(entries) => {
                let mut entries: Vec<_> = entries.iter().map(|(k, v)| (k.normalized(), v.normalized())).collect();
                entries.sort_by(|a, b| a.0.compare(&b.0));
                Self::Map(entries)
            }
            other => other.clone(),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Decimal(a), Self::Decimal(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Interval(a), Self::Interval(b)) => a == b,
            (Self::Array(a), Self::Array(b)) | (Self::Struct(a), Self::Struct(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_u8(2),
            Self::Boolean(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Decimal(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::Interval(interval) => interval.hash(state),
            Self::Array(items) | Self::Struct(items) => items.hash(state),
            Self::Map(entries) => entries.hash(state),
        }
    }
}
