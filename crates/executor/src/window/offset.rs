//! Functions that take their value from one other row: `lag`, `lead` and `nth_value`.

use std::ops::Range;

use firesteel_columns::{Vector, Width};
use firesteel_plan::Expr;
use firesteel_types::{Error, Result, Value};

use super::Compute;
use super::frame::Frames;
use super::groups::{Groups, Layout};
use super::rows::{Formula, WindowInput};

/// A column, and the rows of it that count.
pub(super) struct Candidates {
    pub column: Vector,
    /// When some rows do not count: those that do, and for each row how many of them come before it.
    sparse: Option<(Vec<u32>, Vec<u32>)>,
}

impl Candidates {
    pub fn new(column: Vector, ignore_nulls: bool, wanted: Option<&[bool]>) -> Self {
        let sparse = (wanted.is_some() || (ignore_nulls && column.has_nulls())).then(|| {
            let mut rows = Vec::new();
            let mut before = Vec::with_capacity(column.len() + 1);
            for row in 0..column.len() {
                before.push(rows.len() as u32);
                let counts = wanted.is_none_or(|wanted| wanted[row]) && !(ignore_nulls && column.is_null(row));
                rows.extend(counts.then_some(row as u32));
            }
            before.push(rows.len() as u32);
            (rows, before)
        });
        Self { column, sparse }
    }

    /// The `n`th row that counts in `range`, from its end if `n` is negative, or else [`Vector::NO_ROW`].
    #[inline]
    pub fn nth(&self, range: Range<usize>, n: i64) -> u32 {
        let among = |start: i64, end: i64| {
            Some(if n > 0 { start + n - 1 } else { end + n }).filter(|at| (start..end).contains(at))
        };
        let row = match &self.sparse {
            None => among(range.start as i64, range.end as i64).map(|row| row as u32),
            Some((rows, before)) => {
                among(before[range.start].into(), before[range.end].into()).map(|at| rows[at as usize])
            }
        };
        row.unwrap_or(Vector::NO_ROW)
    }
}

/// `lag` or `lead`.
pub(super) struct Shift<'a> {
    values: Candidates,
    offset: i64,
    default: Option<Formula>,
    partitions: &'a Groups,
    rows: &'a WindowInput<'a>,
}

impl<'a> Shift<'a> {
    pub fn new(
        arguments: &[Expr],
        direction: i64,
        ignore_nulls: bool,
        rows: &'a WindowInput,
        layout: &'a Layout,
    ) -> Result<Self> {
        let [value, offset, default] = arguments else {
            return Err(Error::internal("lag and lead take three arguments"));
        };
        Ok(Self {
            values: Candidates::new(rows.column(value, None)?, ignore_nulls, None),
            offset: rows.constant(offset)?.saturating_mul(direction),
            default: (default.as_literal() != Some(&Value::Null)).then(|| Formula::new(default)).transpose()?,
            partitions: &layout.partitions,
            rows,
        })
    }
}

impl Compute for Shift<'_> {
    fn compute(&self, stretch: Range<usize>) -> Result<Vector> {
        let source = |(row, partition): (usize, Range<usize>)| match self.offset {
            0 => row as u32,
            1.. => self.values.nth(row + 1..partition.end, self.offset),
            _ => self.values.nth(partition.start..row, self.offset),
        };
        let sources: Vec<_> = stretch.clone().zip(self.partitions.of_each(stretch.clone())).map(source).collect();
        let found = self.values.column.take_or_null(&sources);
        let Some(default) = &self.default else { return Ok(found) };
        let missing: Vec<_> = sources.iter().map(|&row| row == Vector::NO_ROW).collect();
        let defaults = self.rows.on_stretch(default, stretch, Some(&missing))?;
        let choices = missing.iter().zip(0..).map(|(&missing, at)| at + u32::from(missing) * sources.len() as u32);
        Ok(Vector::concat(Width::I8, [&found, &defaults])?.take(&choices.collect::<Vec<_>>()))
    }
}

pub(super) struct NthValue<'a> {
    values: Candidates,
    n: i64,
    frames: Frames<'a>,
}

impl<'a> NthValue<'a> {
    pub fn new(arguments: &[Expr], ignore_nulls: bool, frames: Frames<'a>, rows: &WindowInput) -> Result<Self> {
        let [value, n] = arguments else { return Err(Error::internal("nth_value takes two arguments")) };
        Ok(Self {
            values: Candidates::new(rows.column(value, None)?, ignore_nulls, None),
            n: rows.constant(n)?,
            frames,
        })
    }
}

impl Compute for NthValue<'_> {
    fn compute(&self, stretch: Range<usize>) -> Result<Vector> {
        let frames = self.frames.of(stretch)?;
        let sources = frames.iter().map(|frame| self.values.nth(frame.start as usize..frame.end as usize, self.n));
        Ok(self.values.column.take_or_null(&sources.collect::<Vec<_>>()))
    }
}
