//! AES, with Spark's layout: the initialization vector, the ciphertext, and in GCM the tag.

use aes_gcm::aead::{Aead, Payload, consts};
use aes_gcm::aes::cipher::{BlockCipher, BlockDecrypt, BlockEncrypt, BlockSizeUser, KeyInit};
use aes_gcm::{AesGcm, aes};

use crate::prelude::*;

const BLOCK: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

impl Mode {
    fn new(mode: &str, padding: &str, aad: &[u8]) -> Result<Self> {
        let mode = match (&*mode.to_ascii_uppercase(), &*padding.to_ascii_uppercase()) {
            ("ECB", "PKCS" | "DEFAULT") => Self::Ecb,
            ("CBC", "PKCS" | "DEFAULT") => Self::Cbc,
            ("GCM", "NONE" | "DEFAULT") => Self::Gcm,
            _ => bail!("UNSUPPORTED_FEATURE.AES_MODE", "AES has no mode {mode} with the padding {padding}."),
        };
        if mode != Self::Gcm && !aad.is_empty() {
            bail!("UNSUPPORTED_FEATURE.AES_MODE_AAD", "Only GCM takes additional authenticated data.");
        }
        Ok(mode)
    }

    fn iv_length(self) -> usize {
        match self {
            Self::Ecb => 0,
            Self::Cbc => BLOCK,
            Self::Gcm => 12,
        }
    }
}

/// One message to encrypt or decrypt. `iv` has the mode's length.
struct Job<'a> {
    mode: Mode,
    encrypts: bool,
    iv: &'a [u8],
    payload: Payload<'a, 'a>,
}

impl Job<'_> {
    fn run(self, key: &[u8]) -> Result<Vec<u8>> {
        match key.len() {
            16 => self.with::<aes::Aes128>(key),
            24 => self.with::<aes::Aes192>(key),
            32 => self.with::<aes::Aes256>(key),
            other => bail!("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", "A key has 16, 24 or 32 bytes, not {other}."),
        }
        .ok_or_else(undecryptable)
    }

    fn with<C>(self, key: &[u8]) -> Option<Vec<u8>>
    where
        C: BlockCipher + BlockSizeUser<BlockSize = consts::U16> + BlockEncrypt + BlockDecrypt + KeyInit,
    {
        let cipher = C::new_from_slice(key).ok()?;
        let gcm = AesGcm::<C, consts::U12>::from;
        match (self.mode, self.encrypts) {
            (Mode::Gcm, true) => gcm(cipher).encrypt(self.iv.into(), self.payload).ok(),
            (Mode::Gcm, false) => gcm(cipher).decrypt(self.iv.into(), self.payload).ok(),
            (_, true) => Some(self.encrypt_blocks(&|block| cipher.encrypt_block(block.into()))),
            (_, false) => self.decrypt_blocks(&|block| cipher.decrypt_block(block.into())),
        }
    }

    fn chain(&self, block: &mut [u8; BLOCK], previous: &[u8]) {
        if self.mode == Mode::Cbc {
            block.iter_mut().zip(previous).for_each(|(byte, previous)| *byte ^= previous);
        }
    }

    fn encrypt_blocks(&self, encrypt: &dyn Fn(&mut [u8; BLOCK])) -> Vec<u8> {
        let (mut bytes, padding) = (self.payload.msg.to_vec(), BLOCK - self.payload.msg.len() % BLOCK);
        bytes.resize(bytes.len() + padding, padding as u8);
        let mut previous = self.iv;
        for block in bytes.as_chunks_mut().0 {
            self.chain(block, previous);
            encrypt(block);
            previous = block;
        }
        bytes
    }

    fn decrypt_blocks(&self, decrypt: &dyn Fn(&mut [u8; BLOCK])) -> Option<Vec<u8>> {
        let mut bytes = self.payload.msg.to_vec();
        let (blocks, []) = bytes.as_chunks_mut() else { return None };
        for (block, previous) in blocks.iter_mut().zip([self.iv].into_iter().chain(self.payload.msg.chunks(BLOCK))) {
            decrypt(block);
            self.chain(block, previous);
        }
        let Some(&padding) = bytes.last() else { return Some(bytes) };
        let kept = bytes.len().checked_sub(padding.into()).filter(|_| (1..=BLOCK).contains(&padding.into()))?;
        bytes.split_off(kept).iter().all(|byte| *byte == padding).then_some(bytes)
    }
}

fn undecryptable() -> Error {
    Error::new("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "The value cannot be decrypted with this key.")
}

/// The value, encrypted in the mode `GCM`, `CBC` or `ECB`. An empty `iv` is replaced by a random one.
#[scalar(
    "aes_encrypt(value: binary, key: binary, mode: string = 'GCM', padding: string = 'DEFAULT', iv: binary = '', \
     aad: binary = '') -> binary"
)]
#[example(
    "left(hex(aes_encrypt(X'00112233445566778899AABBCCDDEEFF', X'000102030405060708090A0B0C0D0E0F', 'ECB')), 8)"
        => "69C4E0D8"
)]
fn aes_encrypt(value: &[u8], key: &[u8], mode: &str, padding: &str, iv: &[u8], aad: &[u8]) -> Result<Vec<u8>> {
    let mode = Mode::new(mode, padding, aad)?;
    let (mut random, length) = ([0; BLOCK], mode.iv_length());
    let iv = match iv.len() {
        0 => getrandom::fill(&mut random[..length]).map(|()| &random[..length]).map_err(Error::internal)?,
        _ if length == 0 => bail!("UNSUPPORTED_FEATURE.AES_MODE_IV", "ECB takes no initialization vector."),
        given if given == length => iv,
        given => bail!("INVALID_PARAMETER_VALUE.AES_IV_LENGTH", "The IV must have {length} bytes, not {given}."),
    };
    Ok([iv, &Job { mode, encrypts: true, iv, payload: Payload { msg: value, aad } }.run(key)?].concat())
}

#[kernel]
fn decrypt(value: &[u8], key: &[u8], mode: &str, padding: &str, aad: &[u8]) -> Result<Vec<u8>> {
    let mode = Mode::new(mode, padding, aad)?;
    let (iv, msg) = value.split_at_checked(mode.iv_length()).ok_or_else(undecryptable)?;
    Job { mode, encrypts: false, iv, payload: Payload { msg, aad } }.run(key)
}

/// The reverse of `aes_encrypt`. `try_aes_decrypt` gives NULL if that fails.
#[function(
    "aes_decrypt | try_aes_decrypt(value: binary, key: binary, mode: string = 'GCM', padding: string = 'DEFAULT', \
     aad: binary = '') -> binary"
)]
#[example(
    "string(aes_decrypt(aes_encrypt('flint', repeat('k', 16)), repeat('k', 16)))" => "flint",
    "try_aes_decrypt(aes_encrypt('flint', repeat('k', 16)), repeat('x', 16))" => "NULL"
)]
fn aes_decrypt(call: &Bound) -> Result<Expr> {
    call.kernel(&DECRYPT, DataType::Binary).or_null_if(call.is_try()).build()
}
