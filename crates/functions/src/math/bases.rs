//! Integers as digits in other bases. Negative numbers show their 64-bit two's complement.

use crate::prelude::*;

fn write_digits(mut value: u64, base: u64, out: &mut Vec<u8>) {
    let start = out.len();
    loop {
        out.push(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[(value % base) as usize]);
        value /= base;
        if value == 0 {
            break out[start..].reverse();
        }
    }
}

/// The number in binary.
#[scalar("bin(n: bigint) -> string")]
#[example("bin(10)" => "1010")]
fn bin(n: i64, out: &mut Vec<u8>) {
    write_digits(n as u64, 2, out);
}

/// A number, or each byte of a string or binary, in hexadecimal.
#[scalar("hex(value: bigint|binary|string) -> string")]
#[example("hex(255), hex('Hi')" => "FF, 4869")]
fn hex(value: Datum, out: &mut Vec<u8>) {
    match value {
        Datum::Bytes(bytes) => crate::encodings::write_hex(bytes, out),
        number => write_digits(number.i64() as u64, 16, out),
    }
}

/// `digits`, read in base `from` up to the first that is not a digit, written in base `to`. The result is signed only
/// if `to` is negative.
#[scalar("conv(digits: string, from: int, to: int) -> string")]
#[example("conv('ff', 16, 2), conv('-1', 10, 16), conv('-1', 10, -16)" => "11111111, FFFFFFFFFFFFFFFF, -1")]
fn conv(digits: &str, from: i32, to: i32, context: &Context, out: &mut Vec<u8>) -> Result<Option<()>> {
    let digits = digits.trim_matches(' ');
    if digits.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.unsigned_abs()) {
        return Ok(None);
    }
    let (negative, digits) = digits.strip_prefix('-').map_or((false, digits), |digits| (true, digits));
    let mut digits = digits.chars().map_while(|digit| digit.to_digit(from as u32));
    let value = match digits.try_fold(0u64, |value, digit| value.checked_mul(from as u64)?.checked_add(digit.into())) {
        None if context.ansi => bail!("ARITHMETIC_OVERFLOW", "The number given to `conv` exceeds 64 bits."),
        value => value.unwrap_or(u64::MAX) as i64,
    };
    if to < 0 && (negative || value < 0) {
        out.push(b'-');
    }
    let magnitude = match (to < 0, negative) {
        (true, _) => value.unsigned_abs(),
        (false, true) if value < 0 => u64::MAX,
        (false, true) => -value as u64,
        (false, false) => value as u64,
    };
    write_digits(magnitude, to.unsigned_abs().into(), out);
    Ok(Some(()))
}
