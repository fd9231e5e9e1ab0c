//! Batches as bytes, so that pages can be written out and read back on the same machine.
//!
//! The form is the numbers of rows and columns, then for each column its width, its NULL flags if it has any, and its
//! payloads in native byte order. Strings are their lengths, then their bytes. Dictionary codes stay codes.
//! Arrays are their starts and ends, then the number of elements and a column of them. Structs are the number of fields,
//! then whether each is present, and a column if it is. Children are written decoded.

use std::io::{self, ErrorKind, Read, Write};

use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;

use crate::{Batch, Strings, Values, Vector, Width};

const WIDTHS: [Width; 9] =
    [Width::I8, Width::I16, Width::I32, Width::I64, Width::I128, Width::F64, Width::Str, Width::Struct, Width::List];

impl Batch {
    /// Writes the batch in many small pieces, so `out` should be buffered.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(bytemuck::bytes_of(&[self.rows, self.columns.len()]))?;
        self.columns.iter().try_for_each(|column| write_column(column, out))
    }

    /// The next batch that [`Batch::write_to`] wrote, or `None` at the end of `input`.
    pub fn read_from(input: &mut dyn Read) -> io::Result<Option<Self>> {
        let mut first = Vec::new();
        if input.take(1).read_to_end(&mut first)? == 0 {
            return Ok(None);
        }
        let header = read_values::<u64>(&mut first.chain(&mut *input), 2)?;
        let rows = header[0] as usize;
        let columns = (0..header[1]).map(|_| read_column(input, rows)).collect::<io::Result<_>>()?;
        Ok(Some(Self::new(columns, rows)))
    }
}

fn write_column(column: &Vector, out: &mut dyn Write) -> io::Result<()> {
    let nulls = column.nulls().filter(|_| column.has_nulls());
    out.write_all(&[column.width() as u8, nulls.is_some().into()])?;
    out.write_all(nulls.map_or(&[], |nulls| nulls))?;
    match column.values() {
        Values::Str(strings) => {
            let lengths: Vec<u32> = strings.iter().map(|text| text.len() as u32).collect();
            out.write_all(bytemuck::cast_slice(&lengths))?;
            strings.iter().try_for_each(|text| out.write_all(text))
        }
        Values::Struct(structs) => {
            out.write_all(&(structs.fields().len() as u64).to_ne_bytes())?;
            structs.fields().iter().try_for_each(|field| {
                out.write_all(&[field.is_some().into()])?;
                field.iter().try_for_each(|field| write_column(&field.decoded(), out))
            })
        }
        Values::List(lists) => {
            let lists = lists.trimmed(nulls);
            out.write_all(bytemuck::cast_slice(lists.starts()))?;
            out.write_all(bytemuck::cast_slice(lists.ends()))?;
            out.write_all(&(lists.elements().vector.len() as u64).to_ne_bytes())?;
            write_column(&lists.elements().decoded(), out)
        }
        _ => out.write_all(column.payload_bytes()),
    }
}

fn read_column(input: &mut dyn Read, rows: usize) -> io::Result<Vector> {
    let header = read_bytes(input, 2)?;
    let nulls = (header[1] != 0).then(|| read_values::<u8>(input, rows)).transpose()?;
    if nulls.iter().flatten().any(|&flag| flag > 1) {
        return Err(ErrorKind::InvalidData.into());
    }
    let values = match WIDTHS.get(usize::from(header[0])).ok_or(ErrorKind::InvalidData)? {
        Width::I8 => Values::I8(read_values(input, rows)?),
        Width::I16 => Values::I16(read_values(input, rows)?),
        Width::I32 => Values::I32(read_values(input, rows)?),
        Width::I64 => Values::I64(read_values(input, rows)?),
        Width::I128 => Values::I128(read_values(input, rows)?),
        Width::F64 => Values::F64(read_values(input, rows)?),
        Width::Str => {
            let lengths = read_values::<u32>(input, rows)?;
            let data = read_bytes(input, lengths.iter().map(|&length| length as usize).sum())?;
            let ranges = lengths.iter().scan(0, |end, &length| {
                let start = std::mem::replace(end, *end + length as usize);
                Some(start..*end)
            });
            Values::Str(Strings::from_ranges(Buffer::from_vec(data), ranges))
        }
        Width::Struct => {
            let count = read_values::<u64>(input, 1)?[0];
            let field = |_| (read_bytes(input, 1)?[0] != 0).then(|| read_column(input, rows)).transpose();
            return Ok(Vector::of_fields((0..count).map(field).collect::<io::Result<_>>()?, rows, nulls));
        }
        Width::List => {
            let starts = read_values::<i32>(input, rows)?;
            let ends = read_values::<i32>(input, rows)?;
            let count = read_values::<u64>(input, 1)?[0] as usize;
            if starts.iter().zip(&ends).any(|(&start, &end)| start < 0 || start > end || end as usize > count) {
                return Err(ErrorKind::InvalidData.into());
            }
            return Ok(Vector::of_spans(read_column(input, count)?, starts, ends, nulls));
        }
    };
    Ok(Vector::new(values, nulls))
}

/// Memory grows as bytes arrive, so a damaged length cannot ask for more than the input holds.
fn read_bytes(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20));
    if input.take(length as u64).read_to_end(&mut bytes)? < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes)
}

fn read_values<T: ArrowNativeType + bytemuck::Pod>(input: &mut dyn Read, count: usize) -> io::Result<ScalarBuffer<T>> {
    let bytes = read_bytes(input, count.saturating_mul(size_of::<T>()))?;
    Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect::<Vec<T>>().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Batch {
        let numbers = Vector::new(vec![7_i128, -1, 0], Some(vec![0, 0, 1].into()));
        let mut columns: Vec<_> = WIDTHS[..5].iter().map(|&width| numbers.with_width(width)).collect();
        columns.push(Vector::new(vec![0.5, f64::INFINITY, -0.0], None));
        columns.push(Vector::new(["", "short", "longer than a view holds"].into_iter().collect::<Strings>(), None));
        Batch::new(columns, 3)
    }

    #[test]
    fn batches_read_back_in_order() {
        let batches = [sample(), sample().slice(1, 0), Batch::new(Vec::new(), 5)];
        let mut bytes = Vec::new();
        batches.iter().for_each(|batch| batch.write_to(&mut bytes).unwrap());
        let mut input = &bytes[..];
        let read: Vec<_> = std::iter::from_fn(|| Batch::read_from(&mut input).unwrap()).collect();
        assert_eq!(read.len(), 3);
        assert_eq!(format!("{:?}", read[0]), format!("{:?}", batches[0]));
        assert_eq!([(read[1].rows, read[1].columns.len()), (read[2].rows, read[2].columns.len())], [(0, 7), (5, 0)]);
    }

    #[test]
    fn a_cut_batch_is_an_error() {
        let mut bytes = Vec::new();
        sample().write_to(&mut bytes).unwrap();
        for length in 1..bytes.len() {
            assert_eq!(Batch::read_from(&mut &bytes[..length]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        }
    }
}
