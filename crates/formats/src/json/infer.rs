//! The type of JSON values that come with no schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_types::text::parse_integer;
use firesteel_types::{Conf, DataType, Result, StructField};

use super::{Kind, Node};
use crate::inference::{decimal_type, merge_flat};
use crate::{Options, TemporalFormats};

pub struct JsonInference {
    primitives_as_string: bool,
    prefers_decimal: bool,
    drop_null_fields: bool,
    /// Present if strings may be timestamps.
    temporal: Option<TemporalFormats>,
}

impl JsonInference {
    pub fn new(options: &Options, conf: &Conf) -> Result<Self> {
        Ok(Self {
            primitives_as_string: options.flag("primitivesAsString", false)?,
            prefers_decimal: options.flag("prefersDecimal", false)?,
            drop_null_fields: options.flag("dropFieldIfAllNull", false)?,
            temporal: options
                .flag("inferTimestamp", false)?
                .then(|| TemporalFormats::for_reading(options, conf))
                .transpose()?,
        })
    }

    /// The type of one value, with `void` wherever it tells nothing.
    pub fn infer(&self, node: Node) -> DataType {
        let text = node.source();
        match node.kind() {
            Kind::Null => DataType::Null,
            Kind::Array => {
                DataType::array(node.elements().fold(DataType::Null, |all, item| merge(&all, &self.infer(item))))
            }
            Kind::Object => {
                let fields =
                    node.fields().map(|(key, value)| (String::from_utf8_lossy(&key).into(), self.infer(value)));
                sorted_struct(fields.collect())
            }
            Kind::String => self.string(&node.string()),
            _ if self.primitives_as_string => DataType::String,
            Kind::Boolean(_) => DataType::Boolean,
            Kind::Integer if parse_integer(text).is_some() => DataType::Long,
            Kind::Float if !self.prefers_decimal => DataType::Double,
            Kind::Integer | Kind::Float => decimal_type(text).unwrap_or(DataType::Double),
        }
    }

    fn string(&self, text: &[u8]) -> DataType {
        let decimal = self.prefers_decimal.then(|| decimal_type(text)).flatten();
        let timestamp = || self.temporal.as_ref()?.parse(text, &DataType::Timestamp).map(|_| DataType::Timestamp);
        if text.is_empty() { DataType::Null } else { decimal.or_else(timestamp).unwrap_or(DataType::String) }
    }

    /// The final type, in which `void` is `string` and structs with no fields are left out.
    pub fn finish(&self, data_type: &DataType) -> Option<DataType> {
        match data_type {
            DataType::Null => (!self.drop_null_fields).then_some(DataType::String),
            DataType::Array(element) => self.finish(element).map(DataType::array),
            DataType::Struct(fields) => {
                let finish = |field: &StructField| {
                    Some(StructField::new(field.name.clone(), self.finish(&field.data_type)?, true))
                };
                let fields: Arc<[_]> =
                    fields.iter().filter(|field| !field.name.is_empty()).filter_map(finish).collect();
                (!fields.is_empty()).then_some(DataType::Struct(fields))
            }
            other => Some(other.clone()),
        }
    }
}

fn sorted_struct(mut fields: Vec<(Arc<str>, DataType)>) -> DataType {
    fields.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
    DataType::Struct(fields.into_iter().map(|(name, data_type)| StructField::new(name, data_type, true)).collect())
}

/// The type that holds the values of two inferred types.
pub fn merge(a: &DataType, b: &DataType) -> DataType {
    match (a, b) {
        _ if a == b => a.clone(),
        (DataType::Array(a), DataType::Array(b)) => DataType::array(merge(a, b)),
        (DataType::Struct(a), DataType::Struct(b)) => {
            let mut fields = BTreeMap::new();
            for field in a.iter().chain(&**b) {
                let merged = fields.entry(field.name.clone()).or_insert(DataType::Null);
                *merged = merge(merged, &field.data_type);
            }
            sorted_struct(fields.into_iter().collect())
        }
        _ => merge_flat(a, b),
    }
}
