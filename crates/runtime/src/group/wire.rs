//! Numbers, byte strings and values as the bytes of a fragment, for the same process to read back.

use firesteel_types::{CalendarInterval, Error, Result, Value};

const NULL: u8 = 0;
const BOOLEAN: u8 = 1;
const INT: u8 = 2;
const DECIMAL: u8 = 3;
const FLOAT: u8 = 4;
const BYTES: u8 = 5;
const INTERVAL: u8 = 6;
const ARRAY: u8 = 7;
const STRUCT: u8 = 8;
const MAP: u8 = 9;

pub(super) fn damaged() -> Error {
    Error::internal("Spilled groups are damaged")
}

#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    #[inline]
    pub fn put<T: bytemuck::Pod>(&mut self, number: T) {
        self.0.extend_from_slice(bytemuck::bytes_of(&number));
    }

    /// The state of an accumulator has no type, so each value is tagged with its kind.
    pub fn put_value(&mut self, value: &Value) -> Result<()> {
        let mut tagged = |tag: u8, bytes: &[u8]| {
            self.0.push(tag);
            self.0.extend_from_slice(bytes);
        };
        match value {
            Value::Null => tagged(NULL, &[]),
            Value::Boolean(flag) => tagged(BOOLEAN, &[u8::from(*flag)]),
            Value::Int(number) => tagged(INT, &number.to_ne_bytes()),
            Value::Decimal(number) => tagged(DECIMAL, &number.to_ne_bytes()),
            Value::Float(number) => tagged(FLOAT, &number.to_ne_bytes()),
            Value::Bytes(bytes) => {
                tagged(BYTES, &bytes.len().to_ne_bytes());
                self.0.extend_from_slice(bytes);
            }
            Value::Interval(CalendarInterval { months, days, micros }) => {
                tagged(INTERVAL, &micros.to_ne_bytes());
                self.put([*months, *days]);
            }
            Value::Array(items) | Value::Struct(items) => {
                tagged(if matches!(value, Value::Array(_)) { ARRAY } else { STRUCT }, &items.len().to_ne_bytes());
                items.iter().try_for_each(|item| self.put_value(item))?;
            }
            Value::Map(entries) => {
                tagged(MAP, &entries.len().to_ne_bytes());
                entries.iter().flat_map(|(key, value)| [key, value]).try_for_each(|item| self.put_value(item))?;
            }
            _ => return Err(Error::internal("An aggregate's state cannot be spilled")),
        }
        Ok(())
    }
}

pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(damaged)
    }

    #[inline]
    pub fn get<T: bytemuck::Pod>(&mut self) -> Result<T> {
        self.bytes(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    pub fn value(&mut self) -> Result<Value> {
        Ok(match self.get::<u8>()? {
            NULL => Value::Null,
            BOOLEAN => Value::Boolean(self.get::<u8>()? != 0),
            INT => Value::Int(self.get()?),
            DECIMAL => Value::Decimal(self.get()?),
            FLOAT => Value::Float(self.get()?),
            BYTES => {
                let length = self.get()?;
                Value::Bytes(self.bytes(length)?.into())
            }
            INTERVAL => {
                Value::Interval(CalendarInterval { micros: self.get()?, months: self.get()?, days: self.get()? })
            }
            ARRAY => Value::Array(self.list(Self::value)?),
            STRUCT => Value::Struct(self.list(Self::value)?),
            MAP => Value::Map(self.list(|reader| Ok((reader.value()?, reader.value()?)))?),
            _ => return Err(damaged()),
        })
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.get::<usize>()?).map(|_| item(self)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_is_read_back_and_a_part_of_one_is_refused() {
        let interval = Value::Interval(CalendarInterval { months: 1, days: -2, micros: 3 });
        let numbers =
            vec![Value::Boolean(true), Value::Int(-1), Value::Decimal(1 << 100), Value::Float(-0.0), interval];
        let value = Value::Map(vec![(Value::string("key"), Value::Struct(vec![Value::Null, Value::Array(numbers)]))]);
        let mut writer = Writer::default();
        writer.put_value(&value).unwrap();
        assert_eq!(Reader(&writer.0).value().unwrap(), value);
        assert!((0..writer.0.len()).all(|length| Reader(&writer.0[..length]).value().is_err()));
    }
}
