//! Estimates of joins.

use firesteel_plan::{JoinType::*, *};

use super::{Estimator, ValueEstimate};
use crate::algebra::predicates::as_join_key;

/// An anti join is taken to keep at least this share of its rows.
const LEAST_UNMATCHED: f64 = 0.1;

/// The two sides of an equality.
pub type KeyPair = (ValueEstimate, ValueEstimate);

/// One in how many pairs of rows are equal on a key.
///
/// The values of the side with the larger domain are taken to lie in the smaller one if they can, as the days of one
/// year lie among the few years of sales and not anywhere in a calendar.
fn rarity((a, b): &KeyPair) -> f64 {
    let (small, large) = if a.domain <= b.domain { (a, b) } else { (b, a) };
    if large.distinct <= small.domain { small.domain } else { large.domain }
}

/// The share of all pairs of rows that are equal on `keys`. Several keys between the same two tables are not
/// independent: together they identify a row of one or the other.
pub fn key_selectivity(keys: &[KeyPair]) -> f64 {
    let sources = |(a, b): &KeyPair| (a.source, b.source);
    let mut share = 1.0;
    for (at, key) in keys.iter().enumerate() {
        if keys[..at].iter().all(|earlier| sources(earlier) != sources(key)) {
            let together = keys[at..].iter().filter(|other| sources(other) == sources(key)).map(rarity);
            let (product, rarest) = together.fold((1.0, 1.0), |(product, most), one| (product * one, one.max(most)));
            share /= f64::min(product, (key.0.table_rows * key.1.table_rows).sqrt()).max(rarest);
        }
    }
    share
}

/// The rows that a join which is not inner gives for each left row, if an inner one would give `matches` for each.
pub fn match_rate(join_type: &JoinType, keys: &[KeyPair], matches: f64) -> f64 {
    let found = keys.iter().map(|key| key.1.distinct / rarity(key)).fold(matches.min(1.0), f64::min);
    match join_type {
        Inner => matches,
        LeftSemi => found,
        LeftAnti => (1.0 - found).max(LEAST_UNMATCHED),
        LeftOuter | RightOuter | FullOuter => matches.max(1.0),
        LeftSingle | Existence(_) => 1.0,
    }
}

impl Estimator {
    pub(super) fn join_rows(&self, join_type: &JoinType, conjuncts: &[Expr], left: &Plan, right: &Plan) -> f64 {
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        for conjunct in conjuncts {
            // The key of a `NOT IN` is the first operand of an `OR`.
            let equality = conjunct.disjuncts().first().filter(|_| *join_type == LeftAnti).unwrap_or(conjunct);
            match as_join_key(equality, left, right) {
                Some((a, b, _)) => keys.push((self.value(left, a), self.value(right, b))),
                None => others.push(conjunct.clone()),
            }
        }
        let mut share = key_selectivity(&keys);
        if !others.is_empty() {
            share *= self.selectivity_by_formula(&left.join(right, Inner, None), &others);
        }
        let (left_rows, right_rows) = (self.rows(left), self.rows(right));
        let rows = left_rows * match_rate(join_type, &keys, right_rows * share);
        match join_type {
            RightOuter => (left_rows * right_rows * share).max(right_rows),
            FullOuter => rows.max(right_rows),
            _ => rows,
        }
    }
}
