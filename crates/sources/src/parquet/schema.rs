//! The Spark types of a file's columns.

use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, FieldRef, Schema, TimeUnit};
use firesteel_types::{Conf, DataType, Error, MAX_PRECISION, Result, StructField};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;

/// How Arrow's reader should see a file. As in Spark, only Parquet's own types count, and INT96 is an instant.
pub(super) fn arrow_view(metadata: Arc<ParquetMetaData>) -> Result<ArrowReaderMetadata, ParquetError> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let view = ArrowReaderMetadata::try_new(metadata.clone(), options.clone())?;
    let is_int96 = view.parquet_schema().columns().iter().map(|leaf| leaf.physical_type() == Type::INT96);
    if !is_int96.clone().any(|is| is) {
        return Ok(view);
    }
    let mut leaves = is_int96;
    let fields: Vec<_> = view.schema().fields().iter().map(|field| with_instants(field, &mut leaves)).collect();
    ArrowReaderMetadata::try_new(metadata, options.with_schema(Arc::new(Schema::new(fields))))
}

/// Arrow's default for INT96 is nanoseconds, which reach only from 1677 to 2262.
fn with_instants(field: &FieldRef, is_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        Arrow::List(element) => Arrow::List(with_instants(element, is_int96)),
        Arrow::Map(entries, sorted) => Arrow::Map(with_instants(entries, is_int96), *sorted),
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(|field| with_instants(field, is_int96)).collect()),
        _ if is_int96.next() == Some(true) => Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// The columns of `left`, and then those that only `right` has.
pub(super) fn merge(left: &[StructField], right: &[StructField], conf: &Conf) -> Result<Vec<StructField>> {
    let mut merged = left.to_vec();
    for field in right {
        match merged.iter_mut().find(|known| conf.same_name(&known.name, &field.name)) {
            Some(known) => known.data_type = merge_types(&known.data_type, &field.data_type, &field.name, conf)?,
            None => merged.push(field.clone()),
        }
    }
    Ok(merged)
}

fn merge_types(left: &DataType, right: &DataType, name: &str, conf: &Conf) -> Result<DataType> {
    use DataType as T;
    let inner = |left, right| merge_types(left, right, name, conf);
    Ok(match (left, right) {
        (T::Array(left), T::Array(right)) => T::array(inner(left, right)?),
        (T::Map(a, x), T::Map(b, y)) => T::map(inner(a, b)?, inner(x, y)?),
        (T::Struct(left), T::Struct(right)) => T::Struct(merge(left, right, conf)?.into()),
        (T::Decimal(a, scale), T::Decimal(b, other)) if scale == other => {
            T::Decimal(*a.max(b).min(&MAX_PRECISION), *scale)
        }
        (T::Null, other) | (other, T::Null) => other.clone(),
        _ if left == right => left.clone(),
        _ => return Err(Error::new("CANNOT_MERGE_SCHEMAS", format!("`{name}` is both {left} and {right}"))),
    })
}
