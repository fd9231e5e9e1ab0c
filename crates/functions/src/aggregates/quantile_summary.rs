//! Approximate percentiles, by Greenwald and Khanna's summary. Its sizes are Spark's, and so are its answers for rows
//! that one task reads.

use std::sync::Arc;

use firesteel_columns::fold::Accumulator;
use firesteel_types::compare_floats;

use super::numbers::{floats, floats_state, to_double};
use super::percentiles::Percentages;
use crate::prelude::*;

/// Values are sorted into the summary this many at a time.
const BATCH: usize = 50_000;
/// A summary with this many samples is thinned.
const CROWDED: usize = 10_000;

#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    /// How much its least possible rank exceeds that of the sample before it.
    gap: f64,
    /// How much higher its rank may be.
    doubt: f64,
}

#[derive(Clone)]
struct Summary {
    /// How far off a rank may be, as a share of the count.
    error: f64,
    samples: Vec<Sample>,
    count: f64,
    waiting: Vec<f64>,
}

impl Summary {
    fn allowance(&self, count: f64) -> f64 {
        2.0 * self.error * count
    }

    fn admit_waiting(&mut self) {
        let mut values = std::mem::take(&mut self.waiting);
        values.sort_unstable_by(|a, b| compare_floats(*a, *b));
        let mut old = std::mem::take(&mut self.samples).into_iter().peekable();
        for (index, &value) in values.iter().enumerate() {
            self.samples.extend(std::iter::from_fn(|| old.next_if(|sample| sample.value <= value)));
            self.count += 1.0;
            let is_extreme = self.samples.is_empty() || (index + 1 == values.len() && old.peek().is_none());
            self.samples.push(Sample {
                value,
                gap: 1.0,
                doubt: if is_extreme { 0.0 } else { self.allowance(self.count).floor() },
            });
        }
        self.samples.extend(old);
    }

    /// Lets each sample stand for those before it as far as the error allows. The least and the greatest stay.
    fn thin(&mut self) {
        let allowance = self.allowance(self.count);
        let Some((&least, rest)) = self.samples.split_first() else { return };
        let mut kept: Vec<Sample> = Vec::new();
        for sample in rest.iter().rev() {
            match kept.last_mut() {
                Some(later) if sample.gap + later.gap + later.doubt < allowance => later.gap += sample.gap,
                _ => kept.push(*sample),
            }
        }
        self.samples = std::iter::once(least).chain(kept.into_iter().rev()).collect();
    }

    fn settle(&mut self) {
        if !self.waiting.is_empty() {
            self.admit_waiting();
            self.thin();
        }
    }

    fn merge(&mut self, other: Vec<Sample>) {
        self.settle();
        let counts = [self.count, other.iter().map(|sample| sample.gap).sum()];
        let sides = [std::mem::take(&mut self.samples), other];
        let mut taken = [0, 0];
        while let (Some(own), Some(other)) = (sides[0].get(taken[0]), sides[1].get(taken[1])) {
            let (side, sample) = if own.value < other.value { (0, own) } else { (1, other) };
            // Between two samples of the other summary, that one's error adds to its own.
            let added = if taken[1 - side] > 0 { self.allowance(counts[1 - side]).floor() } else { 0.0 };
            self.samples.push(Sample { doubt: sample.doubt + added, ..*sample });
            taken[side] += 1;
        }
        self.samples.extend(sides[0][taken[0]..].iter().chain(&sides[1][taken[1]..]));
        self.count = counts[0] + counts[1];
        if !counts.contains(&0.0) {
            self.thin();
        }
    }

    fn percentile(&self, share: f64) -> Option<f64> {
        let slack = (self.samples.iter().map(|sample| sample.gap + sample.doubt).fold(0.0, f64::max) / 2.0).floor();
        let (rank, mut least_rank) = ((share * self.count).ceil(), 0.0);
        let is_close = |sample: &&Sample| {
            least_rank += sample.gap;
            (least_rank + sample.doubt - slack..=least_rank + slack).contains(&rank)
        };
        let found = match share {
            _ if share <= self.error => self.samples.first(),
            _ if share >= 1.0 - self.error => None,
            _ => self.samples.iter().find(is_close),
        };
        found.or(self.samples.last()).map(|sample| sample.value)
    }
}

struct ApproximatePercentile {
    percentages: Arc<Percentages>,
    input: DataType,
    summary: Summary,
}

impl ApproximatePercentile {
    fn settled(&self) -> Summary {
        let mut summary = self.summary.clone();
        summary.settle();
        summary
    }
}

impl Accumulator for ApproximatePercentile {
    fn memory(&self) -> usize {
        size_of_val(&self.summary.samples[..]) + size_of_val(&self.summary.waiting[..])
    }

    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        let summary = &mut self.summary;
        summary.waiting.extend(arguments.first().and_then(|&value| to_double(value, &self.input)));
        if summary.waiting.len() >= BATCH {
            summary.admit_waiting();
            if summary.samples.len() >= CROWDED {
                summary.thin();
            }
        }
        Ok(())
    }

    fn state(&self) -> Value {
        floats_state(self.settled().samples.iter().flat_map(|sample| [sample.value, sample.gap, sample.doubt]))
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        self.summary.merge(
            floats(state).as_chunks().0.iter().map(|&[value, gap, doubt]| Sample { value, gap, doubt }).collect(),
        );
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        let summary = self.settled();
        Ok(if summary.count == 0.0 {
            Value::Null
        } else {
            self.percentages.result(|share| summary.percentile(share).unwrap_or(0.0))
        })
    }
}

/// A value whose rank is within `count / accuracy` of a `percentage` from 0 to 1, or one for each of an array of them.
#[aggregate(
    "percentile_approx, approx_percentile(value: numeric|date|timestamp|timestamp_ntz|year_month|day_time|time, \
     percentage: double|array<double>, accuracy: integral = 10000)"
)]
#[example("percentile_approx(id, array(0.25, 1)) FROM range(1, 9)" => "[2,8]")]
fn percentile_approx(call: &Bound) -> Result<Expr> {
    let input = call[0].data_type().clone();
    let percentages = Arc::new(Percentages::new(call, &call[1], input.clone())?);
    let Value::Int(accuracy @ 1..=0x7fff_ffff) = call.constant(2)? else {
        return Err(call.mismatch("VALUE_OUT_OF_RANGE", "the accuracy must be a positive int"));
    };
    let (result, error) = (percentages.result_type(), 1.0 / accuracy as f64);
    let start = move || {
        let summary = Summary { error, samples: Vec::new(), count: 0.0, waiting: Vec::new() };
        ApproximatePercentile { percentages: percentages.clone(), input: input.clone(), summary }
    };
    call.opaque(call.arguments.clone(), result, start).build()
}
