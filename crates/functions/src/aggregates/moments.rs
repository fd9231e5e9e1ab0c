//! Skewness and kurtosis, from central moments that are updated as in Pébay's one-pass formulas.

use firesteel_columns::fold::Accumulator;

use super::numbers::{floats, floats_state};
use crate::prelude::*;

struct CentralMoments {
    kurtosis: bool,
    /// The count, the mean, and the sums of the second, third and fourth powers of the distances from it.
    sums: [f64; 5],
}

impl CentralMoments {
    fn absorb(&mut self, [m, other_mean, b2, b3, b4]: [f64; 5]) {
        if m == 0.0 {
            return;
        }
        let [n, mean, a2, a3, a4] = self.sums;
        let distance = other_mean - mean;
        let step = distance / (n + m);
        let cross = distance * step * n * m;
        let third = a3 + b3 + cross * step * (n - m) + 3.0 * step * (n * b2 - m * a2);
        let fourth = a4
            + b4
            + cross * step * step * (n * n - n * m + m * m)
            + 6.0 * step * step * (n * n * b2 + m * m * a2)
            + 4.0 * step * (n * b3 - m * a3);
        self.sums = [n + m, mean + step * m, a2 + b2 + cross, third, fourth];
    }
}

impl Accumulator for CentralMoments {
    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        if let [Datum::Float(value)] = *arguments {
            self.absorb([1.0, value, 0.0, 0.0, 0.0]);
        }
        Ok(())
    }

    fn state(&self) -> Value {
        floats_state(self.sums)
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        floats(state).as_chunks().0.iter().for_each(|sums| self.absorb(*sums));
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        let [count, _, second, third, fourth] = self.sums;
        Ok(match self.kurtosis {
            _ if second == 0.0 => Value::Null,
            true => Value::Float(count * fourth / (second * second) - 3.0),
            false => Value::Float(count.sqrt() * third / (second * second * second).sqrt()),
        })
    }
}

/// The skewness, or the excess kurtosis, of a population. NULL if all values are equal.
#[aggregate("skewness | kurtosis(value: double) -> double")]
#[example("skewness(a), kurtosis(a) FROM VALUES (1), (3) t(a)" => "0.0, -2.0")]
fn shape(call: &Bound) -> Result<Expr> {
    let kurtosis = call.name == "kurtosis";
    call.opaque(call.arguments.clone(), DataType::Double, move || CentralMoments { kurtosis, sums: [0.0; 5] }).build()
}
