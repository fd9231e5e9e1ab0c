//! Costs every way to run a join that hints and settings allow, and takes the cheapest.

use firesteel_plan::{JoinHint, JoinType};
use firesteel_types::Conf;

use super::join_keys::EquiJoin;
use crate::BuildSide::{Left, Right};
use crate::JoinAlgorithm::{BroadcastHash, BroadcastNestedLoop, ShuffledHash, SortMerge};
use crate::cost::{JoinSize, can_broadcast};
use crate::preparations::coalesce_buckets_in_join::common_buckets;
use crate::{BuildSide, Candidate, Join, JoinAlgorithm, SparkPlan};

type Method = (JoinAlgorithm, BuildSide);

/// Of two that cost the same, the earlier is taken.
const METHODS: [Method; 8] = [
    (BroadcastHash, Right),
    (BroadcastHash, Left),
    (ShuffledHash, Right),
    (ShuffledHash, Left),
    (SortMerge, Right),
    (SortMerge, Left),
    (BroadcastNestedLoop, Right),
    (BroadcastNestedLoop, Left),
];

/// When the two sides' hints differ, the earlier wins.
const HINTS: [JoinHint; 4] =
    [JoinHint::Broadcast, JoinHint::ShuffleMerge, JoinHint::ShuffleHash, JoinHint::ShuffleReplicateNl];

pub(super) fn select(
    join_type: &JoinType,
    equi: EquiJoin,
    hints: [Option<JoinHint>; 2],
    sides: &[SparkPlan; 2],
    conf: &Conf,
) -> Join {
    let possible: Vec<_> = METHODS.into_iter().filter(|method| is_possible(*method, join_type, &equi)).collect();
    let size = JoinSize {
        join_type,
        has_condition: equi.condition.is_some(),
        rows: sides.each_ref().map(SparkPlan::estimated_rows),
        colocated: common_buckets(&equi.keys, sides, conf).is_some(),
    };
    let allowed = hinted(&possible, hints).or_else(|| configured(&possible, sides, conf)).unwrap_or(possible);
    let costed = |(algorithm, build_side)| Candidate { algorithm, build_side, cost: size.cost(algorithm, build_side) };
    let mut candidates: Vec<_> = allowed.into_iter().map(costed).collect();
    candidates.sort_by_key(|candidate| candidate.cost);
    let (algorithm, build_side) = candidates.first().map_or(METHODS[0], |best| (best.algorithm, best.build_side));
    let EquiJoin { keys, condition, null_aware } = equi;
    Join {
        algorithm,
        join_type: join_type.clone(),
        build_side,
        keys,
        condition,
        null_aware,
        candidates: candidates.into(),
    }
}

fn is_possible((algorithm, side): Method, join_type: &JoinType, equi: &EquiJoin) -> bool {
    let streams_right = *join_type == JoinType::RightOuter;
    match (algorithm, side) {
        // One NULL anywhere on the right decides every row, so all rows must see the whole of it.
        _ if equi.null_aware => (algorithm, side) == (BroadcastHash, Right),
        (_, Left) if *join_type == JoinType::LeftSingle => false,
        (BroadcastNestedLoop, _) => equi.keys.is_empty(),
        (SortMerge, _) if (side == Left) != streams_right => false,
        _ => !equi.keys.is_empty(),
    }
}

/// Those of `methods` that pass, unless none does.
fn narrowed(methods: &[Method], test: impl Fn(Method) -> bool) -> Option<Vec<Method>> {
    Some(methods.iter().copied().filter(|method| test(*method)).collect::<Vec<_>>()).filter(|kept| !kept.is_empty())
}

fn hinted(methods: &[Method], hints: [Option<JoinHint>; 2]) -> Option<Vec<Method>> {
    HINTS.into_iter().filter(|hint| hints.contains(&Some(*hint))).find_map(|hint| {
        narrowed(methods, |(algorithm, side)| match hint {
            JoinHint::Broadcast => algorithm.is_broadcast() && hints[side.index()] == Some(hint),
            JoinHint::ShuffleHash => algorithm == ShuffledHash && hints[side.index()] == Some(hint),
            JoinHint::ShuffleMerge => algorithm == SortMerge,
            JoinHint::ShuffleReplicateNl => algorithm == BroadcastNestedLoop,
        })
    })
}

fn configured(methods: &[Method], sides: &[SparkPlan; 2], conf: &Conf) -> Option<Vec<Method>> {
    narrowed(methods, |(algorithm, side)| match algorithm {
        SortMerge | BroadcastNestedLoop => true,
        // Spark users turn broadcasting off in order to get a sort-merge join.
        ShuffledHash => conf.broadcast_threshold >= 0,
        BroadcastHash => can_broadcast(&sides[side.index()], sides[side.index()].estimated_rows(), conf),
    })
}
