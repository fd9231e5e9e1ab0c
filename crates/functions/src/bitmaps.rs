//! Sets of integers as buckets of bits, for exact distinct counts.

use firesteel_columns::fold::Accumulator;

use crate::prelude::*;

const BYTES: usize = 4096;
const BITS: i64 = 8 * BYTES as i64;

/// The bucket of 32,768 integers that holds `n`.
#[scalar("bitmap_bucket_number(n: bigint) -> bigint")]
#[example("bitmap_bucket_number(32769)" => "2")]
fn bitmap_bucket_number(n: i64) -> i64 {
    if n > 0 { 1 + (n - 1) / BITS } else { n / BITS }
}

/// The position of `n` within its bucket.
#[scalar("bitmap_bit_position(n: bigint) -> bigint")]
#[example("bitmap_bit_position(32770)" => "1")]
fn bitmap_bit_position(n: i64) -> i64 {
    if n > 0 { (n - 1) % BITS } else { -(n % BITS) }
}

/// The number of bits that are set.
#[scalar("bitmap_count(bitmap: exact binary) -> bigint")]
#[example("bitmap_count(X'0703')" => "5")]
fn bitmap_count(bitmap: &[u8]) -> i64 {
    bitmap.iter().map(|byte| i64::from(byte.count_ones())).sum()
}

struct Bitmap {
    bytes: Vec<u8>,
    intersects: bool,
}

impl Accumulator for Bitmap {
    fn memory(&self) -> usize {
        self.bytes.len()
    }

    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        match arguments.first() {
            Some(Datum::Int(position @ 0..BITS)) => self.bytes[*position as usize / 8] |= 1 << (position % 8),
            Some(Datum::Int(position)) => bail!("INVALID_BITMAP_POSITION", "A bitmap has no position {position}."),
            Some(Datum::Bytes(other)) => {
                for (byte, other) in self.bytes.iter_mut().zip(other.iter().chain(std::iter::repeat(&0))) {
                    *byte = if self.intersects { *byte & other } else { *byte | other };
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn state(&self) -> Value {
        Value::Bytes(self.bytes[..].into())
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        self.update(state.as_flat().as_slice())
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.state())
    }
}

/// The union or the intersection of the bitmaps.
#[aggregate("bitmap_or_agg | bitmap_and_agg(bitmap: exact binary) -> binary")]
#[example("bitmap_count(bitmap_or_agg(b)), bitmap_count(bitmap_and_agg(b)) FROM VALUES (X'03'), (X'06') t(b)" => "3, 1")]
fn combine(call: &Bound) -> Result<Expr> {
    let intersects = call.name == "bitmap_and_agg";
    let start = move || Bitmap { bytes: vec![if intersects { u8::MAX } else { 0 }; BYTES], intersects };
    call.opaque(call.arguments.clone(), DataType::Binary, start).build()
}

/// The bitmap in which these positions are set.
#[aggregate("bitmap_construct_agg(position: bigint) -> binary")]
#[example("bitmap_count(bitmap_construct_agg(n)) FROM VALUES (4), (900), (4) t(n)" => "2")]
fn construct(call: &Bound) -> Result<Expr> {
    combine(call)
}
