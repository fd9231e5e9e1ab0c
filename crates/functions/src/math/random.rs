//! Random numbers. A seed gives the sequence that Spark gives its first partition.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};

use firesteel_columns::murmur3::{Murmur3, SparkHasher};

use crate::prelude::*;

/// Marsaglia's xorshift, with the shifts that Spark uses.
#[derive(Clone, Copy)]
pub(crate) struct Generator {
    state: u64,
    spare_gaussian: Option<f64>,
}

impl Generator {
    fn seeded(seed: i64) -> Self {
        const ARRAY_SEED: i32 = 0x3c07_4a61;
        let hash = |with| Murmur3::bytes(&seed.to_be_bytes(), with);
        let low = hash(ARRAY_SEED);
        Self { state: (hash(low) as u64) << 32 | u64::from(low as u32), spare_gaussian: None }
    }

    /// At most 32 random bits.
    pub fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    fn fraction(&mut self) -> f64 {
        (self.bits(26) << 27 | self.bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// The polar method, which makes two at a time.
    fn gaussian(&mut self) -> f64 {
        self.spare_gaussian.take().unwrap_or_else(|| {
            loop {
                let (x, y) = (2.0 * self.fraction() - 1.0, 2.0 * self.fraction() - 1.0);
                let square = x * x + y * y;
                if square < 1.0 && square != 0.0 {
                    let factor = (-2.0 * square.ln() / square).sqrt();
                    self.spare_gaussian = Some(y * factor);
                    break x * factor;
                }
            }
        })
    }
}

/// Where one call's numbers come from: a sequence of its own if it has a seed, and otherwise the thread's.
pub(crate) struct RandomSource(Option<Mutex<Generator>>);

impl RandomSource {
    /// `position` is where the call's seed is, if it has one.
    pub fn of(call: &Bound, position: usize) -> Result<Self> {
        let Some(seed) = call.arguments.get(position) else { return Ok(Self(None)) };
        if !seed.is_foldable() {
            bail!("SEED_EXPRESSION_IS_UNFOLDABLE", "The seed of {} must be a constant.", call.text());
        }
        let seed = call.constant(position)?.as_flat().map_or(0, Datum::i64);
        Ok(Self(Some(Generator::seeded(seed).into())))
    }

    pub fn draw<T>(&self, draw: impl FnOnce(&mut Generator) -> T) -> T {
        thread_local! {
            static UNSEEDED: Cell<Generator> = Generator::seeded(RandomState::new().hash_one(()) as i64).into();
        }
        if let Some(seeded) = &self.0 {
            return draw(&mut seeded.lock().unwrap_or_else(PoisonError::into_inner));
        }
        let mut generator = UNSEEDED.get();
        let drawn = draw(&mut generator);
        UNSEEDED.set(generator);
        drawn
    }
}

fn random_double(call: &Bound, seed: usize, draw: fn(&mut Generator) -> f64) -> Result<Expr> {
    let source = RandomSource::of(call, seed)?;
    let scalar = call.closure(DataType::Double, move |_, _| Ok(Datum::Float(source.draw(draw))));
    scalar.sees_nulls().never_null().infallible().nondeterministic().build()
}

/// A random number from 0 up to 1.
#[function("rand, random(seed?: exact int|bigint) -> double")]
#[example("rand() < 1" => "true")]
fn rand(call: &Bound) -> Result<Expr> {
    random_double(call, 0, Generator::fraction)
}

/// A random number from the standard normal distribution.
#[function("randn(seed?: exact int|bigint) -> double")]
#[example("abs(randn()) < 20" => "true")]
fn randn(call: &Bound) -> Result<Expr> {
    random_double(call, 0, Generator::gaussian)
}

/// A random number from `min` up to `max`, of their type.
#[function("uniform(min: exact numeric, max: exact numeric, seed?: exact int|bigint)")]
#[example("uniform(5, 10) BETWEEN 5 AND 9" => "true")]
fn uniform(call: &Bound) -> Result<Expr> {
    let bound = |position| firesteel_eval::fold(&call.cast(position, &DataType::Double));
    (0..call.arguments.len()).try_for_each(|position| call.constant(position).map(drop))?;
    let data_type = call.unified(&call.arguments[..2])?[0].data_type().clone();
    let (Value::Float(min), Value::Float(max)) = (bound(0)?, bound(1)?) else {
        return call.replaced_by(Expr::null(data_type));
    };
    let source = RandomSource::of(call, 2)?;
    let draw = call
        .closure(DataType::Double, move |_, _| Ok(Datum::Float(min + (max - min) * source.draw(Generator::fraction))));
    call.replaced_by(
        draw.sees_nulls().never_null().infallible().nondeterministic().build()?.cast(&data_type, call.conf),
    )
}

/// A string of `length` random digits and letters.
#[function("randstr(length: int, seed?: exact int|bigint) -> string")]
#[example("length(randstr(12))" => "12")]
fn randstr(call: &Bound) -> Result<Expr> {
    const ALPHABET: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let (length, source) = (call.constant(0)?.as_flat().map_or(0, Datum::i64), RandomSource::of(call, 1)?);
    if length < 0 {
        bail!("INVALID_PARAMETER_VALUE.LENGTH", "The length given to `randstr` must not be negative.");
    }
    let scalar = call.closure(DataType::String, move |_, out| {
        let pick = |generator: &mut Generator| (generator.bits(32) as i32).unsigned_abs() as usize % ALPHABET.len();
        source.draw(|generator| out.extend((0..length).map(|_| ALPHABET[pick(generator)])));
        Ok(Datum::Bytes(out))
    });
    scalar.sees_nulls().never_null().infallible().nondeterministic().build()
}
