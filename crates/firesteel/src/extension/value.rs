//! The Rust types that user functions take and give.

use firesteel_types::{DataType, Datum, Error, Result};

mod sealed {
    pub trait Sealed {}
}

/// A type that a function may take: `bool`, `i8`, `i16`, `i32`, `i64`, `f32`, `f64`, `&str`, `&[u8]`, or an `Option` of
/// one. Only an `Option` sees NULL: for the rest, a row with a NULL is skipped.
pub trait Argument: sealed::Sealed {
    /// The type as it borrows from one row.
    type Borrowed<'a>;
    #[doc(hidden)]
    const DATA_TYPE: DataType;
    #[doc(hidden)]
    const SEES_NULL: bool = false;
    /// `datum` is NULL only if `SEES_NULL`.
    #[doc(hidden)]
    fn read(datum: Datum<'_>) -> Result<Self::Borrowed<'_>>;
}

/// A type that a function may give: `bool`, `i8`, `i16`, `i32`, `i64`, `f32`, `f64`, `String`, `Vec<u8>`, an `Option`
/// of one for NULL, or a `Result` of one, whose error fails the query with `FAILED_EXECUTE_UDF`.
pub trait Output: sealed::Sealed {
    #[doc(hidden)]
    const DATA_TYPE: DataType;
    #[doc(hidden)]
    const NULLABLE: bool = false;
    #[doc(hidden)]
    fn write(self, out: &mut Vec<u8>) -> Result<Datum<'_>>;
}

macro_rules! plain {
    ($($rust:ty, $data_type:ident, $variant:ident, $read:expr;)+) => {$(
        impl sealed::Sealed for $rust {}

        impl Argument for $rust {
            type Borrowed<'a> = Self;
            const DATA_TYPE: DataType = DataType::$data_type;

            #[inline]
            fn read(datum: Datum<'_>) -> Result<Self> {
                let read: fn(Datum) -> Self = $read;
                Ok(read(datum))
            }
        }

        impl Output for $rust {
            const DATA_TYPE: DataType = DataType::$data_type;

            #[inline]
            fn write(self, _: &mut Vec<u8>) -> Result<Datum<'_>> {
                Ok(Datum::$variant(self.into()))
            }
        }
    )+};
}

plain! {
    bool, Boolean, Int, |datum| datum.i64() != 0;
    i8, Byte, Int, |datum| datum.i64() as i8;
    i16, Short, Int, |datum| datum.i64() as i16;
    i32, Integer, Int, |datum| datum.i64() as i32;
    i64, Long, Int, |datum| datum.i64();
    f32, Float, Float, |datum| datum.f64() as f32;
    f64, Double, Float, |datum| datum.f64();
}

macro_rules! bytes {
    ($($borrowed:ty, $owned:ty, $data_type:ident, $read:expr;)+) => {$(
        impl sealed::Sealed for &$borrowed {}
        impl sealed::Sealed for $owned {}

        impl Argument for &$borrowed {
            type Borrowed<'a> = &'a $borrowed;
            const DATA_TYPE: DataType = DataType::$data_type;

            #[inline]
            fn read(datum: Datum<'_>) -> Result<&$borrowed> {
                $read(datum.bytes())
            }
        }

        impl Output for $owned {
            const DATA_TYPE: DataType = DataType::$data_type;

            #[inline]
            fn write(self, out: &mut Vec<u8>) -> Result<Datum<'_>> {
                out.extend_from_slice(self.as_ref());
                Ok(Datum::Bytes(out))
            }
        }
    )+};
}

bytes! {
    str, String, String, utf8;
    [u8], Vec<u8>, Binary, Ok;
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes)
        .map_err(|_| Error::new("INVALID_UTF8_STRING", "A function was given a string that is not UTF-8."))
}

impl<T: sealed::Sealed> sealed::Sealed for Option<T> {}

impl<T: Argument> Argument for Option<T> {
    type Borrowed<'a> = Option<T::Borrowed<'a>>;
    const DATA_TYPE: DataType = T::DATA_TYPE;
    const SEES_NULL: bool = true;

    #[inline]
    fn read(datum: Datum<'_>) -> Result<Self::Borrowed<'_>> {
        (!datum.is_null()).then(|| T::read(datum)).transpose()
    }
}

impl<T: Output> Output for Option<T> {
    const DATA_TYPE: DataType = T::DATA_TYPE;
    const NULLABLE: bool = true;

    #[inline]
    fn write(self, out: &mut Vec<u8>) -> Result<Datum<'_>> {
        self.map_or(Ok(Datum::Null), |value| value.write(out))
    }
}

impl<T: sealed::Sealed, E> sealed::Sealed for Result<T, E> {}

impl<T: Output, E: std::fmt::Display> Output for Result<T, E> {
    const DATA_TYPE: DataType = T::DATA_TYPE;
    const NULLABLE: bool = T::NULLABLE;

    #[inline]
    fn write(self, out: &mut Vec<u8>) -> Result<Datum<'_>> {
        self.map_err(|error| Error::new("FAILED_EXECUTE_UDF", format!("A user function failed: {error}")))?.write(out)
    }
}

/// A tuple of one to six [`Argument`]s.
pub trait Arguments: sealed::Sealed {
    /// The tuple as it borrows from one row.
    type Borrowed<'a>;
    #[doc(hidden)]
    const ANY_SEES_NULL: bool;
    #[doc(hidden)]
    fn data_types() -> Vec<DataType>;
    /// `None` for a row that is skipped.
    #[doc(hidden)]
    fn read<'a>(row: &[Datum<'a>]) -> Result<Option<Self::Borrowed<'a>>>;
}

/// Calls a macro once for each number of arguments, with a type and a variable for each.
macro_rules! for_each_arity {
    ($then:ident) => {
        $then!(A a);
        $then!(A a, B b);
        $then!(A a, B b, C c);
        $then!(A a, B b, C c, D d);
        $then!(A a, B b, C c, D d, E e);
        $then!(A a, B b, C c, D d, E e, F f);
    };
}
pub(super) use for_each_arity;

macro_rules! tuple {
    ($($kind:ident $value:ident),+) => {
        impl<$($kind: Argument),+> sealed::Sealed for ($($kind,)+) {}

        impl<$($kind: Argument),+> Arguments for ($($kind,)+) {
            type Borrowed<'a> = ($($kind::Borrowed<'a>,)+);
            const ANY_SEES_NULL: bool = $($kind::SEES_NULL)||+;

            fn data_types() -> Vec<DataType> {
                vec![$($kind::DATA_TYPE),+]
            }

            #[inline]
            fn read<'a>(row: &[Datum<'a>]) -> Result<Option<Self::Borrowed<'a>>> {
                match *row {
                    [$($value),+] if $(($kind::SEES_NULL || !$value.is_null()))&&+ => Ok(Some(($($kind::read($value)?,)+))),
                    _ => Ok(None),
                }
            }
        }
    };
}

for_each_arity!(tuple);
