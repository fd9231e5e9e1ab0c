//! Between a kernel's Rust types and the cells that execution holds.

use firesteel_types::{CalendarInterval, Datum, Items, Value};

/// A type that a kernel can take. The datum is never NULL.
pub(crate) trait FromDatum<'a> {
    fn from_datum(datum: Datum<'a>) -> Self;
}

/// A type that a kernel can return.
pub(crate) trait IntoDatum<'a> {
    fn into_datum(self, out: &'a mut Vec<u8>) -> Datum<'a>;
}

/// An argument, unless it is NULL or was left out.
#[inline(always)]
pub(crate) fn read<'a, T: FromDatum<'a>>(arguments: &[Datum<'a>], position: usize) -> Option<T> {
    match arguments.get(position) {
        None | Some(Datum::Null) => None,
        Some(datum) => Some(T::from_datum(*datum)),
    }
}

/// An integer or an unscaled decimal, in the narrowest form that holds it.
#[inline]
pub(crate) fn exact<'a>(value: i128) -> Datum<'a> {
    i64::try_from(value).map_or(Datum::Wide(value), Datum::Int)
}

macro_rules! from_datum {
    (<$a:lifetime> |$datum:ident| $($type:ty => $value:expr,)+) => {$(
        impl<$a> FromDatum<$a> for $type {
            #[inline]
            fn from_datum($datum: Datum<$a>) -> Self {
                $value
            }
        }
    )+};
}

from_datum! {
    <'a> |datum|
    bool => datum.i64() != 0,
    i32 => datum.i64() as i32,
    i64 => datum.i64(),
    i128 => datum.i128(),
    f64 => datum.f64(),
    &'a [u8] => datum.bytes(),
    Datum<'a> => datum,
    Items<'a> => datum.items(),
    CalendarInterval => CalendarInterval::from_bytes(datum.bytes()),
}

macro_rules! into_datum {
    (<$a:lifetime> |$self:ident, $out:ident| $($type:ty => $datum:expr,)+) => {$(
        impl<$a> IntoDatum<$a> for $type {
            #[inline]
            #[allow(unused_variables)]
            fn into_datum($self, $out: &$a mut Vec<u8>) -> Datum<$a> {
                $datum
            }
        }
    )+};
}

into_datum! {
    <'a> |self, out|
    bool => Datum::Int(self.into()),
    i32 => Datum::Int(self.into()),
    i64 => Datum::Int(self),
    i128 => exact(self),
    f64 => Datum::Float(self),
    &'a [u8] => Datum::Bytes(self),
    &'a str => Datum::Bytes(self.as_bytes()),
    Datum<'a> => self,
    // The function wrote its result.
    () => Datum::Bytes(out),
    Vec<u8> => {
        *out = self;
        Datum::Bytes(out)
    },
    String => self.into_bytes().into_datum(out),
    Value => self.to_datum(out),
    // An array, for a function that is too rare to need a builder.
    Vec<Value> => Value::Array(self).to_datum(out),
    CalendarInterval => Value::Interval(self).to_datum(out),
}
