//! One column of values.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;
use firesteel_resources::interrupt;
use firesteel_types::{DataType, Datum, Result, Value};

use crate::nested::{concat_lists, concat_structs};
use crate::{Lists, Owner, Strings, Structs, VectorBuilder, Width};

/// A byte for each row that is 1 for NULL and 0 otherwise.
pub type Nulls = ScalarBuffer<u8>;

/// A column's payloads. An integer-like type may come in any width that holds its values.
#[derive(Clone, Debug)]
pub enum Values {
    I8(ScalarBuffer<i8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    I128(ScalarBuffer<i128>),
    F64(ScalarBuffer<f64>),
    Str(Strings),
    Struct(Structs),
    List(Lists),
}

/// The integer widths of [`Values`].
pub trait Int: ArrowNativeType + Ord + Into<i128> {
    const LEAST: Self;
    const GREATEST: Self;
    /// Keeps the low bits.
    fn truncate(value: i128) -> Self;
    fn wrap(buffer: ScalarBuffer<Self>) -> Values;

    #[inline]
    fn wide(self) -> i128 {
        self.into()
    }
}

macro_rules! int {
    ($($native:ty => $variant:ident),+) => {$(
        impl Int for $native {
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
            #[inline]
            fn truncate(value: i128) -> Self {
                value as Self
            }
            fn wrap(buffer: ScalarBuffer<Self>) -> Values {
                Values::$variant(buffer)
            }
        }
    )+};
}
int!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128);

/// Evaluates `$body` with `$buffer` bound to the payloads of whichever integer width `$values` has.
#[macro_export]
macro_rules! with_ints {
    ($values:expr, $buffer:ident => $body:expr $(, $pattern:pat => $other:expr)+ $(,)?) => {
        match $values {
            $crate::Values::I8($buffer) => $body,
            $crate::Values::I16($buffer) => $body,
            $crate::Values::I32($buffer) => $body,
            $crate::Values::I64($buffer) => $body,
            $crate::Values::I128($buffer) => $body,
            $($pattern => $other,)+
        }
    };
}

impl<T: Int> From<Vec<T>> for Values {
    fn from(values: Vec<T>) -> Self {
        T::wrap(values.into())
    }
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Self::F64(values.into())
    }
}

impl From<Strings> for Values {
    fn from(values: Strings) -> Self {
        Self::Str(values)
    }
}

/// Payloads, and which of them are NULL. A number under a NULL is arbitrary.
#[derive(Clone, Debug)]
pub struct Vector {
    values: Values,
    nulls: Option<Nulls>,
}

pub(crate) fn gather<T: ArrowNativeType>(values: &[T], rows: &[u32]) -> ScalarBuffer<T> {
    rows.iter().map(|&row| values.get(row as usize).copied().unwrap_or_default()).collect::<Vec<_>>().into()
}

impl Vector {
    /// In [`Vector::take_or_null`], the row number that gives NULL.
    pub const NO_ROW: u32 = u32::MAX;

    pub fn new(values: impl Into<Values>, nulls: Option<Nulls>) -> Self {
        let vector = Self { values: values.into(), nulls };
        // Generated code reads both by one row number.
        assert!(vector.nulls.as_ref().is_none_or(|nulls| nulls.len() == vector.len()));
        vector
    }

    /// A column of `data_type` that holds `values`.
    pub fn from_values<'a>(data_type: &DataType, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut builder = VectorBuilder::of_type(data_type, 0);
        values.into_iter().for_each(|value| builder.push_value(value));
        builder.finish()
    }

    /// `rows` copies of `value`.
    pub fn repeat(data_type: &DataType, value: &Value, rows: usize) -> Self {
        let one = Self::from_values(data_type, [value]);
        if rows == 1 { one } else { one.take(&vec![0; rows]) }
    }

    #[inline]
    pub fn values(&self) -> &Values {
        &self.values
    }

    #[inline]
    pub fn nulls(&self) -> Option<&Nulls> {
        self.nulls.as_ref()
    }

    pub fn with_nulls(self, nulls: Option<Nulls>) -> Self {
        Self::new(self.values, nulls)
    }

    /// Also NULL wherever `others` says so.
    pub fn or_null(self, others: Option<&Nulls>) -> Self {
        let nulls = match (&self.nulls, others) {
            (Some(own), Some(others)) => Some(own.iter().zip(others).map(|(a, b)| a | b).collect()),
            (own, others) => own.as_ref().or(others).cloned(),
        };
        self.with_nulls(nulls)
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_ints!(&self.values, v => v.len(), Values::F64(v) => v.len(), Values::Str(v) => v.len(),
            Values::Struct(v) => v.rows(), Values::List(v) => v.rows())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn width(&self) -> Width {
        match self.values {
            Values::I8(_) => Width::I8,
            Values::I16(_) => Width::I16,
            Values::I32(_) => Width::I32,
            Values::I64(_) => Width::I64,
            Values::I128(_) => Width::I128,
            Values::F64(_) => Width::F64,
            Values::Str(_) => Width::Str,
            Values::Struct(_) => Width::Struct,
            Values::List(_) => Width::List,
        }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls[row] != 0)
    }

    /// Whether any row really is NULL.
    pub fn has_nulls(&self) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.contains(&1))
    }

    #[inline]
    pub fn get(&self, row: usize) -> Datum<'_> {
        if self.is_null(row) {
            return Datum::Null;
        }
        match &self.values {
            Values::I8(v) => Datum::Int(v[row].into()),
            Values::I16(v) => Datum::Int(v[row].into()),
            Values::I32(v) => Datum::Int(v[row].into()),
            Values::I64(v) => Datum::Int(v[row]),
            Values::I128(v) => Datum::Wide(v[row]),
            Values::F64(v) => Datum::Float(v[row]),
            Values::Str(v) => Datum::Bytes(v.get(row)),
            Values::Struct(v) => Datum::Nested(v.get(row)),
            Values::List(v) => Datum::Nested(v.get(row)),
        }
    }

    fn ints<T: Int>(&self) -> Vec<T> {
        with_ints!(&self.values, v => v.iter().map(|x| T::truncate(x.wide())).collect(), _ => vec![T::default(); self.len()])
    }

    /// Boolean or tinyint payloads.
    pub fn i8s(&self) -> Cow<'_, [i8]> {
        if let Values::I8(v) = &self.values { Cow::Borrowed(v) } else { self.ints().into() }
    }

    /// Integer payloads as 64 bits, whatever their width here.
    pub fn i64s(&self) -> Cow<'_, [i64]> {
        if let Values::I64(v) = &self.values { Cow::Borrowed(v) } else { self.ints().into() }
    }

    /// Integer payloads as 128 bits, whatever their width here.
    pub fn i128s(&self) -> Cow<'_, [i128]> {
        if let Values::I128(v) = &self.values { Cow::Borrowed(v) } else { self.ints().into() }
    }

    pub fn f64s(&self) -> Option<&[f64]> {
        if let Values::F64(v) = &self.values { Some(v) } else { None }
    }

    pub fn strings(&self) -> Option<&Strings> {
        if let Values::Str(v) = &self.values { Some(v) } else { None }
    }

    /// The same integers in another width, which must hold them. Another flat class gives zeros or empty strings.
    pub fn with_width(&self, width: Width) -> Self {
        let values = match width {
            _ if width == self.width() => self.values.clone(),
            Width::I8 => self.ints::<i8>().into(),
            Width::I16 => self.ints::<i16>().into(),
            Width::I32 => self.ints::<i32>().into(),
            Width::I64 => self.ints::<i64>().into(),
            Width::I128 => self.ints::<i128>().into(),
            Width::F64 => vec![0.0; self.len()].into(),
            Width::Str => std::iter::repeat_n([], self.len()).collect::<Strings>().into(),
            // A width does not tell the children: see `Vector::plain`.
            Width::Struct | Width::List => self.values.clone(),
        };
        Self { values, nulls: self.nulls.clone() }
    }

    /// A run of rows, not copied.
    pub fn slice(&self, start: usize, len: usize) -> Self {
        let values = with_ints!(&self.values, v => Int::wrap(v.slice(start, len)),
            Values::F64(v) => Values::F64(v.slice(start, len)),
            Values::Str(v) => Values::Str(v.with_views(v.bits().slice(start, len))),
            Values::Struct(v) => Values::Struct(v.map(len, |field| field.slice(start, len))),
            Values::List(v) => Values::List(v.slice(start, len)));
        Self { values, nulls: self.nulls.as_ref().map(|nulls| nulls.slice(start, len)) }
    }

    /// The given rows, in that order. A row past the end gives zero or an empty value.
    pub fn take(&self, rows: &[u32]) -> Self {
        let values = with_ints!(&self.values, v => Int::wrap(gather(v, rows)),
            Values::F64(v) => Values::F64(gather(v, rows)),
            Values::Str(v) => Values::Str(v.with_views(gather(v.bits(), rows))),
            Values::Struct(v) => Values::Struct(v.map(rows.len(), |field| field.take(rows))),
            Values::List(v) => Values::List(v.take(rows)));
        Self { values, nulls: self.nulls.as_ref().map(|nulls| gather(nulls, rows)) }
    }

    /// As [`Vector::take`] for strictly ascending rows, with no copy when they are a run.
    pub fn select(&self, rows: &[u32]) -> Self {
        match rows {
            [first, .., last] if (last - first) as usize + 1 == rows.len() => self.slice(*first as usize, rows.len()),
            _ => self.take(rows),
        }
    }

    /// As [`Vector::take`], with NULL for [`Vector::NO_ROW`].
    pub fn take_or_null(&self, rows: &[u32]) -> Self {
        let nulls = rows.iter().map(|&row| u8::from(row == Self::NO_ROW || self.is_null(row as usize)));
        Self { values: self.clone().with_nulls(None).take(rows).values, nulls: Some(nulls.collect::<Vec<_>>().into()) }
    }

    /// The entries of this column that `codes` numbers. A NULL code gives NULL.
    pub fn lookup(&self, codes: &Self) -> Self {
        let rows: Vec<u32> = with_ints!(&codes.values, v => v.iter().map(|x| x.wide() as u32).collect(), _ => vec![]);
        self.take(&rows).or_null(codes.nulls())
    }

    /// `parts` end to end, in the widest of their widths and `width`. String bytes are shared.
    pub fn concat<'a>(width: Width, parts: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        fn join<T: ArrowNativeType>(parts: &[Vector], rows: usize) -> Result<ScalarBuffer<T>> {
            let mut all = arrow::buffer::MutableBuffer::with_capacity(rows * size_of::<T>());
            for part in parts {
                interrupt::check_if_many(rows)?;
                all.extend_from_slice(part.payload_bytes());
            }
            Ok(all.into())
        }
        let parts: Vec<_> = parts.into_iter().collect();
        let rows = parts.iter().map(|part| part.len()).sum();
        let width = parts.iter().map(|part| part.width()).fold(width, Width::max);
        let model = parts.iter().find(|part| part.width() == width);
        let widened = |part: &&Self| match model {
            // Only NULLs come in another class.
            Some(model) if width.is_nested() && part.width() != width => {
                model.take_or_null(&vec![Self::NO_ROW; part.len()])
            }
            _ => part.with_width(width),
        };
        let mut parts: Vec<_> =
            parts.iter().map(|part| interrupt::check_if_many(rows).map(|()| widened(part))).collect::<Result<_>>()?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let values = match width {
            Width::I8 => Values::I8(join(&parts, rows)?),
            Width::I16 => Values::I16(join(&parts, rows)?),
            Width::I32 => Values::I32(join(&parts, rows)?),
            Width::I64 => Values::I64(join(&parts, rows)?),
            Width::I128 => Values::I128(join(&parts, rows)?),
            Width::F64 => Values::F64(join(&parts, rows)?),
            Width::Str => {
                let mut owners: Vec<Owner> = parts.iter().filter_map(|p| Some(p.strings()?.owner().clone())).collect();
                owners.dedup_by(|a, b| Arc::ptr_eq(a, b));
                // SAFETY: the views are those of the parts, whose owners are all kept.
                Values::Str(unsafe { Strings::from_raw(join(&parts, rows)?, Arc::new(owners)) })
            }
            Width::Struct => Values::Struct(concat_structs(&parts, rows)?),
            Width::List => Values::List(concat_lists(&parts)?),
        };
        let nulls = parts.iter().any(Self::has_nulls).then(|| {
            let mut all = Vec::with_capacity(rows);
            for part in &parts {
                match &part.nulls {
                    Some(nulls) => all.extend_from_slice(nulls),
                    None => all.resize(all.len() + part.len(), 0),
                }
            }
            all.into()
        });
        Ok(Self::new(values, nulls))
    }

    /// The least and greatest integer that is not NULL.
    pub fn range(&self) -> Option<(i128, i128)> {
        fn of<T: Int>(values: &[T], nulls: Option<&Nulls>) -> Option<(i128, i128)> {
            let empty = (T::GREATEST, T::LEAST);
            let (low, high) = match nulls {
                None => values.iter().fold(empty, |(low, high), &x| (low.min(x), high.max(x))),
                Some(nulls) => values.iter().zip(nulls).fold(empty, |(low, high), (&x, &null)| {
                    (low.min(if null == 0 { x } else { T::GREATEST }), high.max(if null == 0 { x } else { T::LEAST }))
                }),
            };
            (low <= high).then(|| (low.wide(), high.wide()))
        }
        with_ints!(&self.values, v => of(v, self.nulls()), _ => None)
    }

    /// The payloads' memory, aligned for their width. A nested column has none of its own.
    #[inline]
    pub fn payload_bytes(&self) -> &[u8] {
        with_ints!(&self.values, v => v.inner(), Values::F64(v) => v.inner(), Values::Str(v) => v.bits().inner(), _ => &[])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_many_rows_stops_part_way() {
        let past = interrupt::Interrupt { deadline: Some(std::time::Instant::now()), ..Default::default() };
        let rows = Vector::new(vec![0_i8; interrupt::UNCHECKED_ROWS], None);
        let join = || Vector::concat(Width::I8, [&rows, &rows]).map(|all| all.len());
        assert_eq!(join().unwrap(), 2 * interrupt::UNCHECKED_ROWS);
        assert_eq!(past.watching(join).unwrap_err().condition(), interrupt::CANCELLED);
    }
}
