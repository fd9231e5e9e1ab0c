//! A run of joins that may be done in any order, taken apart.
//!
//! A semi, anti, existence or left outer join treats each left row by itself, so it can be done at any point after the
//! columns that it reads are there.

use firesteel_plan::{JoinType::*, PlanKind as K, *};

use crate::algebra::columns::{Substitution, id_of};
use crate::algebra::predicates::{as_join_key, conjuncts_of, without_errors};

/// A set of items must fit in a `u128`.
const MAX_ITEMS: usize = 128;

pub struct Item {
    pub plan: Plan,
    /// Unless this is `Inner`, the item is the right side of a join of this type, with these conjuncts.
    pub join_type: JoinType,
    pub own_conjuncts: Vec<Expr>,
}

#[derive(Default)]
pub struct Region {
    pub items: Vec<Item>,
    /// Tested as soon as their columns are there.
    pub conjuncts: Vec<Expr>,
    /// Tested in order after all the joins, because they can fail.
    pub last: Vec<Expr>,
    /// The items' columns that projections between the joins had renamed.
    pub renamed: Substitution,
    joins: usize,
}

impl Region {
    /// The region whose top is the join `plan`, if there is a choice of order.
    pub fn of(plan: &Plan) -> Option<Self> {
        let mut region = Self::default();
        is_movable(plan).then(|| region.add(plan))?;
        (region.items.len() > 2).then_some(region)
    }

    fn add(&mut self, plan: &Plan) {
        with_stack(|| match plan.parts() {
            (K::Join { join_type, condition, .. }, [left, right]) if is_movable(plan) && self.joins + 1 < MAX_ITEMS => {
                self.joins += 1;
                self.add(left);
                if *join_type == Inner {
                    self.add(right);
                    conjuncts_of(condition)
                        .iter()
                        .for_each(|conjunct| self.add_conjunct(conjunct, Some([left, right])));
                } else {
                    let own_conjuncts = conjuncts_of(condition).iter().map(|test| self.renamed.apply(test)).collect();
                    self.items.push(Item { plan: right.clone(), join_type: join_type.clone(), own_conjuncts });
                }
            }
            (K::Filter(condition), [input]) if is_inside(plan) => {
                self.add(input);
                condition.conjuncts().iter().for_each(|conjunct| self.add_conjunct(conjunct, None));
            }
            (K::Project(list), [input]) if is_inside(plan) => {
                self.add(input);
                for item in list.iter().filter(|item| item.as_attribute().is_none()) {
                    let column = self.renamed.apply(item.unaliased());
                    id_of(item).into_iter().for_each(|id| self.renamed.insert(id, column.clone()));
                }
            }
            _ => self.items.push(Item { plan: plan.clone(), join_type: Inner, own_conjuncts: Vec::new() }),
        })
    }

    /// A join key that can fail is still needed as a key. It is safe as it stands if it was already computed for every
    /// row of an item. Otherwise a row on which it would fail now just matches nothing.
    fn add_conjunct(&mut self, conjunct: &Expr, sides: Option<[&Plan; 2]>) {
        let restated = self.renamed.apply(conjunct);
        let key = sides.and_then(|[left, right]| Some((as_join_key(conjunct, left, right)?, left, right)));
        match key {
            _ if !conjunct.can_fail() => self.conjuncts.push(restated),
            Some(((a, b, null_safe), left, right)) => {
                let is_safe = |operand: &Expr, side: &Plan| !operand.can_fail() || !is_inside(side);
                let as_it_stands = null_safe || (is_safe(a, left) && is_safe(b, right));
                self.conjuncts.push(without_errors(&restated).filter(|_| !as_it_stands).unwrap_or(restated));
            }
            None => self.last.push(restated),
        }
    }
}

fn is_movable(plan: &Plan) -> bool {
    match plan.kind() {
        K::Join { join_type: Inner, condition, hints: [None, None] } => condition.iter().all(Expr::is_deterministic),
        K::Join { join_type: LeftSemi | LeftAnti | LeftOuter | Existence(_), condition, hints: [None, None] } => {
            condition.iter().all(Expr::is_speculable)
        }
        _ => false,
    }
}

/// Whether it is a movable join, perhaps under filters and renamings.
fn is_inside(mut plan: &Plan) -> bool {
    loop {
        plan = match plan.parts() {
            (K::Filter(condition), [input]) if condition.is_deterministic() => input,
            (K::Project(list), [input]) if list.iter().all(|item| item.unaliased().as_attribute().is_some()) => input,
            _ => return is_movable(plan),
        }
    }
}
