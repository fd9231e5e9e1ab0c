//! Reads a table as fewer buckets, to match the other side of a join. When `m` divides `n`, bucket `i` of `n` lies
//! wholly within bucket `i % m` of `m`.

use firesteel_plan::{Patterns, Rule, RuleContext, TreeNode};
use firesteel_types::Conf;

use crate::distribution::shuffle_specs;
use crate::{BuildSide, JoinKey, Operator, Scan, SparkPlan};

pub const COALESCE_BUCKETS_IN_JOIN: Rule<SparkPlan> =
    Rule::bottom_up("CoalesceBucketsInJoin", Patterns::ALL, |plan, context| Ok(coalesce(plan, context)))
        .summary("Reads the side of a join that has more buckets as if it had the other's number.");

/// Merging more buckets than this into one would leave too few partitions to share out.
const MAX_RATIO: usize = 4;

fn coalesce(plan: &SparkPlan, context: &RuleContext) -> Option<SparkPlan> {
    let (Operator::Join(join), sides) = plan.parts() else { return None };
    if join.algorithm.is_broadcast() {
        return None;
    }
    let buckets = common_buckets(&join.keys, sides.try_into().ok()?, &context.conf)?;
    let coalesced = plan.transform_up(Patterns::ALL, &mut |node| {
        Ok(match node.operator() {
            Operator::Scan(scan) if scan.buckets != Some(buckets) => {
                Some(node.with_operator(Operator::Scan(Scan { buckets: Some(buckets), ..scan.clone() })))
            }
            _ => None,
        })
    });
    coalesced.ok()?
}

/// The number of buckets in which both sides can be read, if each only scans a table that is bucketed by the keys.
pub(crate) fn common_buckets(keys: &[JoinKey], sides: &[SparkPlan; 2], conf: &Conf) -> Option<usize> {
    let spec = |side: BuildSide| {
        let plan = Some(&sides[side.index()]).filter(|plan| only_scans_buckets(plan))?;
        shuffle_specs(plan, &keys.iter().map(|key| key.side(side).clone()).collect::<Vec<_>>()).pop()
    };
    let (left, right) = (spec(BuildSide::Left)?, spec(BuildSide::Right)?);
    let (fewer, more) = (left.partitions.min(right.partitions), left.partitions.max(right.partitions));
    let max_ratio = if conf.coalesce_buckets { MAX_RATIO } else { 1 };
    (left.keys == right.keys && more.is_multiple_of(fewer) && more <= fewer.saturating_mul(max_ratio)).then_some(fewer)
}

fn only_scans_buckets(mut plan: &SparkPlan) -> bool {
    while let (Operator::Filter(_) | Operator::Project(_), [input]) = plan.parts() {
        plan = input;
    }
    matches!(plan.operator(), Operator::Scan(Scan { buckets: Some(_), .. }))
}
