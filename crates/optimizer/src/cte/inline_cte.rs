//! A CTE is copied to its readers when there is one, when it is cheap, or when it reads an enclosing query or loop.
//! The others move to the root, to be computed once.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use rustc_hash::FxHashMap;

use crate::algebra::columns::rename;
use crate::algebra::definitions::*;
use crate::algebra::fresh::fresh_copy;

/// The most operators in a CTE that is copied for being cheap.
const MAX_CHEAP_OPERATORS: usize = 16;

pub const INLINE_CTE: Rule<Plan> = Rule::whole("InlineCTE", Patterns::CTE, inline)
    .summary("Copies a CTE that is cheap or read once to its readers, and leaves the others to be computed once.")
    .required();

fn inline(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let mut inliner = Inliner { context, readers: Default::default(), inlined: Default::default(), shared: Vec::new() };
    inliner.count_readers(plan);
    let query = inliner.rewrite(plan)?.unwrap_or_else(|| plan.clone());
    Ok(Some(with_definitions(inliner.shared, query)).filter(|new| new != plan))
}

struct Inliner<'a> {
    context: &'a RuleContext,
    readers: FxHashMap<ExprId, usize>,
    inlined: FxHashMap<ExprId, Plan>,
    shared: Definitions,
}

impl Inliner<'_> {
    fn readers(&self, id: ExprId) -> usize {
        self.readers.get(&id).copied().unwrap_or(0)
    }

    /// A definition that nothing reads counts for nothing.
    fn count_readers(&mut self, plan: &Plan) {
        with_stack(|| match plan.parts() {
            _ if !plan.contains(Patterns::CTE) => {}
            (K::CteRef { id, .. }, _) => *self.readers.entry(*id).or_default() += 1,
            (K::WithCte(ids), [definitions @ .., query]) => {
                self.count_readers(query);
                for (id, definition) in ids.iter().zip(definitions).rev() {
                    if self.readers(*id) > 0 {
                        self.count_readers(definition);
                    }
                }
            }
            (_, children) => children.iter().chain(subquery_plans(plan)).for_each(|child| self.count_readers(child)),
        })
    }

    fn rewrite(&mut self, plan: &Plan) -> Result<Option<Plan>> {
        match plan.parts() {
            _ if !plan.contains(Patterns::CTE) => Ok(None),
            (K::CteRef { id, output, .. }, _) => match self.inlined.get(id) {
                Some(definition) if self.readers(*id) == 1 => Ok(Some(rename(definition, output))),
                Some(definition) => Ok(Some(rename(&fresh_copy(definition, self.context)?, output))),
                None => Ok(None),
            },
            (K::WithCte(ids), [definitions @ .., query]) => with_stack(|| {
                ids.iter().zip(definitions).try_for_each(|(id, definition)| self.define(*id, definition))?;
                Ok(self.rewrite(query)?.or_else(|| Some(query.clone())))
            }),
            _ => {
                let below = plan.map_children(&mut |child| self.rewrite(child))?;
                let node = below.as_ref().unwrap_or(plan);
                Ok(map_subquery_plans(node, &mut |subquery| self.rewrite(subquery))?.or(below))
            }
        }
    }

    fn define(&mut self, id: ExprId, definition: &Plan) -> Result<()> {
        if self.readers(id) == 0 {
            return Ok(());
        }
        let definition = self.rewrite(definition)?.unwrap_or_else(|| definition.clone());
        if self.readers(id) == 1 || is_cheap(&definition) || !is_self_contained(&definition) {
            self.inlined.insert(id, definition);
        } else {
            self.shared.push((id, definition));
        }
        Ok(())
    }
}

/// Whether rows only stream through it. Then storing them saves little, and would keep its readers' filters out.
fn is_cheap(definition: &Plan) -> bool {
    let streams = |node: &Plan| {
        node.children().is_empty()
            || matches!(node.kind(), K::Project(_) | K::Filter(_) | K::SubqueryAlias(_) | K::Union | K::Join { .. })
    };
    // A recursion may end only by its reader's limit.
    let is_recursion =
        definition.contains(Patterns::UNION_LOOP) && !is_larger_than(definition, 4 * MAX_CHEAP_OPERATORS);
    let is_small = !definition.contains(Patterns::SUBQUERY) && !is_larger_than(definition, MAX_CHEAP_OPERATORS);
    definition.is_deterministic() && (is_recursion || is_small && definition.walk(Patterns::ALL).all(streams))
}
