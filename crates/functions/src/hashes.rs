//! Hashes and digests.

use firesteel_runtime::murmur3::{self, Murmur3, SparkHasher};
use sha2::Digest;
use sha2::digest::core_api::BlockSizeUser;

use crate::encodings::write_hex;
use crate::prelude::*;

pub(crate) struct XxHash64;

impl SparkHasher for XxHash64 {
    type Hash = i64;

    fn int(value: i32, seed: i64) -> i64 {
        Self::bytes(&value.to_le_bytes(), seed)
    }

    fn long(value: i64, seed: i64) -> i64 {
        Self::bytes(&value.to_le_bytes(), seed)
    }

    fn bytes(bytes: &[u8], seed: i64) -> i64 {
        twox_hash::XxHash64::oneshot(seed as u64, bytes) as i64
    }
}

fn row_hash<H: SparkHasher<Hash: From<i32> + Into<i64>>>(call: &Bound) -> Result<Expr> {
    let types: Vec<_> = call.arguments.iter().map(|argument| argument.data_type().clone()).collect();
    if types.iter().any(|data_type| data_type.exists(&|inner| matches!(inner, DataType::Map(..)))) {
        return Err(call.mismatch("HASH_MAP_TYPE", "a map cannot be hashed, since equal maps may differ in order"));
    }
    let scalar = call.closure(call.declared_type()?, move |row, _| {
        let hash = row.iter().zip(&types).fold(murmur3::SEED.into(), |seed, (datum, data_type)| match datum {
            Datum::Bytes(bytes) if !data_type.is_encoded() => H::bytes(bytes, seed),
            _ => H::value(&datum.to_value(data_type), data_type, seed),
        });
        Ok(Datum::Int(hash.into()))
    });
    scalar.sees_nulls().never_null().infallible().build()
}

/// Spark's 32-bit Murmur3 hash of the values, bit for bit.
#[function("hash(first: any, rest...: any) -> int")]
#[example("hash(1), hash(NULL)" => "-559580957, 42")]
fn hash(call: &Bound) -> Result<Expr> {
    row_hash::<Murmur3>(call)
}

/// Spark's 64-bit xxHash of the values, bit for bit.
#[function("xxhash64(first: any, rest...: any) -> bigint")]
#[example("xxhash64(1)" => "-6698625589789238999")]
fn xxhash64(call: &Bound) -> Result<Expr> {
    row_hash::<XxHash64>(call)
}

/// The CRC-32 checksum.
#[scalar("crc32(bytes: binary) -> bigint")]
#[example("crc32('123456789')" => "3421780262")]
fn crc32(bytes: &[u8]) -> i64 {
    crc32fast::hash(bytes).into()
}

fn write_digest<D: Digest>(bytes: &[u8], out: &mut Vec<u8>) {
    write_hex(&D::digest(bytes), out);
    out.make_ascii_lowercase();
}

/// The MD5 digest, in hexadecimal.
#[scalar("md5(bytes: binary) -> string")]
#[example("md5('abc')" => "900150983cd24fb0d6963f7d28e17f72")]
fn md5(bytes: &[u8], out: &mut Vec<u8>) {
    write_digest::<md5::Md5>(bytes, out);
}

/// The SHA-1 digest, in hexadecimal.
#[scalar("sha1, sha(bytes: binary) -> string")]
#[example("sha1('abc')" => "a9993e364706816aba3e25717850c26c9cd0d89d")]
fn sha1(bytes: &[u8], out: &mut Vec<u8>) {
    write_digest::<sha1::Sha1>(bytes, out);
}

/// The SHA-2 digest of 224, 256 (or 0), 384 or 512 bits, in hexadecimal. NULL for any other length.
#[scalar("sha2(bytes: binary, bits: int) -> string")]
#[example("sha2('abc', 224), sha2('abc', 1)" => "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7, NULL")]
fn sha2(bytes: &[u8], bits: i32, out: &mut Vec<u8>) -> Option<()> {
    match bits {
        224 => write_digest::<sha2::Sha224>(bytes, out),
        0 | 256 => write_digest::<sha2::Sha256>(bytes, out),
        384 => write_digest::<sha2::Sha384>(bytes, out),
        512 => write_digest::<sha2::Sha512>(bytes, out),
        _ => return None,
    }
    Some(())
}

/// RFC 2104.
fn keyed<D: Digest + BlockSizeUser>(key: &[u8], message: &[u8]) -> Vec<u8> {
    let mut key = if key.len() > D::block_size() { D::digest(key).to_vec() } else { key.to_vec() };
    key.resize(D::block_size(), 0);
    let start = |pad: u8| D::new_with_prefix(key.iter().map(|byte| byte ^ pad).collect::<Vec<_>>());
    start(0x5C).chain_update(start(0x36).chain_update(message).finalize()).finalize().to_vec()
}

/// The message's authentication code, by `SHA-224`, `SHA-256`, `SHA-384`, `SHA-512`, `SHA-1` or `MD5`.
#[scalar("hmac(key: binary, message: binary, algorithm: string = 'SHA-256') -> binary")]
#[example("hex(hmac('Jefe', 'what do ya want for nothing?', 'MD5'))" => "750C783E6AB0B503EAA86E310A5DB738")]
fn hmac(key: &[u8], message: &[u8], algorithm: &str) -> Result<Vec<u8>> {
    let keyed = match &*algorithm.to_ascii_uppercase().replacen("SHA-", "SHA", 1) {
        "SHA224" => keyed::<sha2::Sha224>,
        "SHA256" => keyed::<sha2::Sha256>,
        "SHA384" => keyed::<sha2::Sha384>,
        "SHA512" => keyed::<sha2::Sha512>,
        "SHA1" => keyed::<sha1::Sha1>,
        "MD5" => keyed::<md5::Md5>,
        _ => bail!("INVALID_PARAMETER_VALUE.HMAC_ALGORITHM", "`hmac` has no algorithm '{algorithm}'."),
    };
    if key.is_empty() {
        bail!("INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR", "The key given to `hmac` is empty.");
    }
    Ok(keyed(key, message))
}
