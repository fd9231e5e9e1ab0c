//! Stops reading a table bucket by bucket where no operator relies on it, so that the scan may split as it likes.

use firesteel_plan::{Patterns, Rule, TreeNode};
use firesteel_types::Result;

use crate::distribution::required_distribution;
use crate::{Operator, Scan, SparkPlan};

pub const DISABLE_UNNECESSARY_BUCKETED_SCAN: Rule<SparkPlan> =
    Rule::whole("DisableUnnecessaryBucketedScan", Patterns::ALL, |plan, _| disable(plan, false))
        .summary("Reads a bucketed table as a plain one unless a join, aggregate or window uses its buckets.");

/// `relied_on` says that an operator above needs a distribution, and that no exchange lies between.
fn disable(plan: &SparkPlan, relied_on: bool) -> Result<Option<SparkPlan>> {
    let relied_on = match plan.operator() {
        Operator::Scan(scan) if scan.buckets.is_some() && !relied_on => {
            return Ok(Some(plan.with_operator(Operator::Scan(Scan { buckets: None, ..scan.clone() }))));
        }
        Operator::Exchange { .. } => false,
        Operator::Join(join) => !join.algorithm.is_broadcast(),
        operator => relied_on || required_distribution(operator).is_some(),
    };
    plan.map_children(&mut |child| disable(child, relied_on))
}
