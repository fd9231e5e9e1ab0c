//! Arrays of floats as vectors. One that holds a NULL counts as NULL.

use firesteel_columns::fold::Accumulator;

use crate::prelude::*;

fn components(vector: Items) -> Option<Vec<f64>> {
    vector.iter().map(|item| if let Datum::Float(x) = item { Some(x) } else { None }).collect()
}

/// Sums are taken in doubles, and results are floats.
fn single(value: f64) -> f64 {
    (value as f32).into()
}

fn check_dimensions(a: usize, b: usize) -> Result<()> {
    if a != b {
        bail!("VECTOR_DIMENSION_MISMATCH", "One vector has {a} dimensions and another has {b}.");
    }
    Ok(())
}

fn sum_over_pairs(a: Items, b: Items, term: fn(f64, f64) -> f64) -> Result<Option<f64>> {
    check_dimensions(a.len(), b.len())?;
    let add = |sum: f64, (x, y): (Datum, Datum)| (!x.is_null() && !y.is_null()).then(|| sum + term(x.f64(), y.f64()));
    Ok(a.iter().zip(b.iter()).try_fold(0.0, add))
}

/// The sum of the products of the components.
#[scalar("vector_inner_product(a: exact array<float>, b: exact array<float>) -> float")]
#[example("vector_inner_product(array(2F, 3F), array(4F, 1F))" => "11.0")]
fn inner_product(a: Items, b: Items) -> Result<Option<f64>> {
    Ok(sum_over_pairs(a, b, |x, y| x * y)?.map(single))
}

/// The Euclidean distance.
#[scalar("vector_l2_distance(a: exact array<float>, b: exact array<float>) -> float")]
#[example("vector_l2_distance(array(1F, 1F), array(6F, 13F))" => "13.0")]
fn distance(a: Items, b: Items) -> Result<Option<f64>> {
    Ok(sum_over_pairs(a, b, |x, y| (x - y) * (x - y))?.map(|squares| single(squares.sqrt())))
}

/// The cosine of the angle between the vectors, or NULL if one has no length.
#[scalar("vector_cosine_similarity(a: exact array<float>, b: exact array<float>) -> float")]
#[example("vector_cosine_similarity(array(1F, 0F), array(3F, 4F))" => "0.6")]
fn cosine(a: Items, b: Items) -> Result<Option<f64>> {
    let product = |a: Items, b: Items| sum_over_pairs(a, b, |x, y| x * y);
    let (Some(ab), Some(aa), Some(bb)) = (product(a, b)?, product(a, a)?, product(b, b)?) else {
        return Ok(None);
    };
    Ok((aa * bb != 0.0).then(|| single(ab / (aa * bb).sqrt())))
}

fn magnitude(vector: Items, degree: f64) -> Result<Option<f64>> {
    let measure: fn(&[f64]) -> f64 = match degree {
        1.0 => |vector| vector.iter().fold(0.0, |sum, x| sum + x.abs()),
        2.0 => |vector| vector.iter().fold(0.0, |sum, x| sum + x * x).sqrt(),
        f64::INFINITY => |vector| vector.iter().fold(0.0, |most, x| x.abs().max(most)),
        _ => bail!("INVALID_VECTOR_NORM_DEGREE", "A norm's degree must be 1, 2 or infinity, not {degree}."),
    };
    Ok(components(vector).as_deref().map(measure))
}

/// The norm of degree 1, 2 or infinity.
#[scalar("vector_norm(vector: exact array<float>, degree: exact float = 2F) -> float")]
#[example("vector_norm(array(5F, -12F)), vector_norm(array(5F, -12F), 1F)" => "13.0, 17.0")]
fn norm(vector: Items, degree: f64) -> Result<Option<f64>> {
    Ok(magnitude(vector, degree)?.map(single))
}

/// The vector divided by its norm, or NULL if that is zero.
#[scalar("vector_normalize(vector: exact array<float>, degree: exact float = 2F) -> array<float>")]
#[example("vector_normalize(array(1F, 3F), 1F)" => "[0.25,0.75]")]
fn normalize(vector: Items, degree: f64, results: &mut VectorBuilder) -> Result<Option<()>> {
    let norm = magnitude(vector, degree)?.filter(|norm| *norm != 0.0 || vector.is_empty());
    Ok(norm.map(|norm| results.push_items(vector.iter().map(|x| Datum::Float(single(x.f64() / norm))))))
}

/// A running sum or mean, kept in floats as Spark keeps it.
struct Total {
    mean: bool,
    count: i64,
    components: Vec<f32>,
}

impl Total {
    fn absorb(&mut self, vector: Vec<f64>, count: i64) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        if self.count == 0 {
            self.components.resize(vector.len(), 0.0);
        }
        check_dimensions(self.components.len(), vector.len())?;
        self.count += count;
        let weight = count as f32 / self.count as f32;
        for (total, x) in self.components.iter_mut().zip(vector) {
            *total += if self.mean { (x as f32 - *total) * weight } else { x as f32 };
        }
        Ok(())
    }

    fn vector(&self) -> Value {
        Value::Array(self.components.iter().map(|x| Value::Float((*x).into())).collect())
    }
}

impl Accumulator for Total {
    fn memory(&self) -> usize {
        size_of_val(&self.components[..])
    }

    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        let [Datum::Nested(vector)] = arguments else { return Ok(()) };
        components(*vector).map_or(Ok(()), |vector| self.absorb(vector, 1))
    }

    fn state(&self) -> Value {
        Value::Struct(vec![self.vector(), Value::Int(self.count)])
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        if let Value::Struct(fields) = state
            && let [Value::Array(vector), Value::Int(count)] = &fields[..]
        {
            self.absorb(vector.iter().filter_map(Value::as_flat).map(Datum::f64).collect(), *count)?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok(if self.count == 0 { Value::Null } else { self.vector() })
    }
}

/// The sum or the mean of the vectors.
#[aggregate("vector_sum | vector_avg(vector: exact array<float>) -> array<float>")]
#[example("vector_sum(v), vector_avg(v) FROM VALUES (array(1F, 8F)), (array(2F, 0F)) t(v)" => "[3.0,8.0], [1.5,4.0]")]
fn total(call: &Bound) -> Result<Expr> {
    let mean = call.name == "vector_avg";
    let start = move || Total { mean, count: 0, components: Vec::new() };
    call.opaque(call.arguments.clone(), call.declared_type()?, start).build()
}
